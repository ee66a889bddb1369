/* Confidence intervals for the terms, and intervals at new points. */
#include "infer/applies.h"
#include "infer/distributions.h"
#include "infer/terms.h"
#include "model/effects.h"

linreg_status linreg_model_term_intervals(const linreg_model *model, size_t target, double level,
                                          double *lower, double *upper, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_WITH(ERRORS)));
    LR_TRY(lr_check_confidence(level));
    const size_t terms = 1 + model->problem.design.features;
    LR_TRY(lr_check_output("lower", lower, length, terms, 1));
    LR_TRY(lr_check_output("upper", upper, length, terms, 1));
    LR_TRY(lr_standard_errors(lr_covariance_of(model, target), upper));
    const double t = lr_t_critical(level, lr_covariance_of(model, target).df);
    for (size_t term = 0; term < terms; term++) {
        const double estimate = lr_term_estimate(model, target, term), margin = t * upper[term];
        lower[term] = estimate - margin;
        upper[term] = estimate + margin;
    }
    return LINREG_OK;
}

/* The variance of a new observation, in the units of points.h. */
static double variance_of_new(const lr_sample *sample, const lr_block *block, size_t row) {
    const double share = (block->weights ? block->weights[row] : 1) * lr_share_of_weight(sample);
    return share > 0 ? 1 / share : NAN;
}

static linreg_status find_intervals(lr_arena *arena, lr_sample *sample, linreg_interval kind,
                                    const double *of_effects, double level, double *lower,
                                    double *upper) {
    const linreg_model *model = sample->model;
    const double t = lr_t_critical(level, lr_covariance_of(model, 0).df);
    lr_block block;
    lr_points points;
    LR_TRY(lr_sample_init(arena, sample, 0, 0));
    double *variances = lr_take(arena, lr_block_rows(&sample->data), sizeof(double));
    LR_TRY(lr_points_init(arena, sample, &block, &points));
    LR_TRY(lr_predict_rows(model, sample->whole, 0, sample->data.rows, lower));
    for (size_t first = 0; first < sample->data.rows; first += points.count) {
        lr_points_read(&points, sample, &block, first);
        lr_points_mask(&points);
        if (of_effects)
            lr_kernels()->axpy(1, of_effects + first, points.variances, points.count);
        for (size_t i = 0; kind == LINREG_INTERVAL_PREDICTION && i < points.count; i++)
            points.variances[i] += variance_of_new(sample, &block, i);
        for (size_t target = 0; target < model->problem.targets; target++) {
            const lr_covariance covariance = lr_covariance_of(model, target);
            LR_TRY(lr_variances(arena, &covariance, &points, variances));
            for (size_t i = 0; i < points.count; i++) {
                const size_t cell = (first + i) * model->problem.targets + target;
                const double margin = t * sqrt(variances[i]) * covariance.unit;
                upper[cell] = lower[cell] + margin;
                lower[cell] -= margin;
            }
        }
    }
    return LINREG_OK;
}

static linreg_status check_interval(const linreg_model *model, linreg_interval kind) {
    if ((unsigned)kind > LINREG_INTERVAL_PREDICTION)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no kind of interval %d", (int)kind);
    const bool of_new = kind == LINREG_INTERVAL_PREDICTION;
    return lr_check_model(model, 0,
                          LR_WITH(ERRORS) | (of_new ? LR_WITH(PREDICTION_INTERVALS) : 0) |
                              (model && model->effects ? LR_WITH(ABSORBED_INTERVALS) : 0));
}

linreg_status linreg_predict_intervals(const linreg_model *model, linreg_interval kind,
                                       double level, linreg_matrix x, linreg_matrix weights,
                                       double *lower, double *upper, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(check_interval(model, kind));
    LR_TRY(lr_check_confidence(level));
    lr_dataset data;
    LR_ARENA(arena);
    LR_TRY(lr_open_dataset(arena, &model->problem.design, &x, NULL,
                           kind == LINREG_INTERVAL_PREDICTION ? &weights : NULL, &data));
    if (data.rows == 0)
        return LINREG_OK;
    LR_TRY(lr_check_output("lower", lower, length, data.rows, model->problem.targets));
    LR_TRY(lr_check_output("upper", upper, length, data.rows, model->problem.targets));
    double *of_effects = NULL;
    if (model->effects)
        LR_TRY(lr_effects_at(arena, model, &data, &of_effects));
    lr_sample sample = {model, .whole = &data};
    return find_intervals(arena, &sample, kind, of_effects, level, lower, upper);
}
