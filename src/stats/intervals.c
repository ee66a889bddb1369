/* Confidence intervals for the terms, and intervals at new points. */
#include "stats/applies.h"
#include "stats/distributions.h"
#include "stats/overall.h"
#include "stats/points.h"
#include "stats/terms.h"

linreg_status linreg_model_term_intervals(const linreg_model *model, size_t target, double level,
                                          double *lower, double *upper, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_GIVES_CLASSICAL));
    LR_TRY(lr_check_confidence(level));
    const size_t terms = 1 + model->problem.design.features;
    LR_TRY(lr_check_output("lower", lower, length, terms, 1));
    LR_TRY(lr_check_output("upper", upper, length, terms, 1));
    LR_TRY(lr_standard_errors(model, target, upper));
    const double t = lr_t_critical(level, lr_residual_df(model));
    for (size_t term = 0; term < terms; term++) {
        const double estimate = lr_term_estimate(model, target, term), reach = t * upper[term];
        lower[term] = estimate - reach;
        upper[term] = estimate + reach;
    }
    return LINREG_OK;
}

/* The variance of what the interval covers, in the units of points.h. */
static double variance_covered(const lr_points *points, linreg_interval kind, size_t row) {
    if (kind == LINREG_INTERVAL_CONFIDENCE)
        return points->variances[row];
    const double share = lr_point_share(points, row);
    return share > 0 ? points->variances[row] + 1 / share : NAN;
}

static linreg_status find_intervals(lr_arena *arena, const linreg_model *model,
                                    const lr_dataset *data, linreg_interval kind, double t,
                                    double *lower, double *upper) {
    lr_points points;
    LR_TRY(lr_points_init(arena, model, data, data->rows, &points));
    LR_TRY(lr_predict_rows(model, data, 0, data->rows, lower));
    for (size_t first = 0; first < data->rows; first += points.block.count) {
        (void)lr_points_read(&points, data, first, data->rows);
        lr_points_mask(&points);
        for (size_t i = 0; i < points.block.count; i++) {
            const double multiple = t * sqrt(variance_covered(&points, kind, i));
            for (size_t target = 0; target < model->problem.targets; target++) {
                const double reach = multiple * lr_error_of_mean(model, target);
                *upper++ = *lower + reach;
                *lower++ -= reach;
            }
        }
    }
    return LINREG_OK;
}

linreg_status linreg_predict_intervals(const linreg_model *model, linreg_interval kind,
                                       double level, linreg_matrix x, linreg_matrix weights,
                                       double *lower, double *upper, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)kind > LINREG_INTERVAL_PREDICTION)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no kind of interval %d", (int)kind);
    LR_TRY(lr_check_model(model, 0, LR_GIVES_CLASSICAL));
    LR_TRY(lr_check_confidence(level));
    lr_dataset data;
    LR_TRY(lr_dataset_open(&model->problem.design, &x, NULL,
                           kind == LINREG_INTERVAL_PREDICTION ? &weights : NULL, &data));
    LR_TRY(lr_require_rows(&data));
    LR_TRY(lr_check_output("lower", lower, length, data.rows, model->problem.targets));
    LR_TRY(lr_check_output("upper", upper, length, data.rows, model->problem.targets));
    lr_arena arena;
    lr_arena_init(&arena);
    const double t = lr_t_critical(level, lr_residual_df(model));
    const linreg_status status = find_intervals(&arena, model, &data, kind, t, lower, upper);
    lr_arena_free(&arena);
    return status;
}
