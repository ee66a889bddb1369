/* Confidence intervals for the terms, and intervals at new points. */
#include "infer/applies.h"
#include "infer/covariance.h"
#include "infer/distributions.h"
#include "infer/sample.h"
#include "model/effects.h"

static linreg_status check_level(double level) {
    if (level > 0 && level < 1)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "the level is %g, but must lie between 0 and 1", level);
}

linreg_status linreg_model_term_intervals(const linreg_model *model, size_t target, double level,
                                          double *lower, double *upper, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_WITH(ERRORS)));
    LR_TRY(check_level(level));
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

/* Reads a block of rows as points. A bad cell gives a variance of NaN. */
static void read_points(const lr_sample *sample, lr_block *block, size_t first, lr_points *points) {
    const size_t count = points->count = lr_min(block->capacity, sample->data.rows - first);
    lr_sample_read(sample, block, first, count);
    lr_kernels()->fill(lr_has_constant(sample->model), points->whitened.values, count);
    lr_kernels()->fill(0, points->variances, count);
    for (size_t j = 0; j < block->values.cols; j++) {
        const double factor = 1 / (lr_divisor(sample->model, j) * sample->frame.scales[j]);
        double *u = lr_col(points->standardized, j);
        for (size_t i = 0; i < count; i++) {
            u[i] = (lr_col(block->values, j)[i] - sample->lows[j]) * factor;
            points->variances[i] += 0 * u[i];
        }
    }
}

/* `lower` has the predictions. A new observation adds the variance 1 / its share of the weight. */
static linreg_status widen(lr_arena *arena, const lr_sample *sample, bool of_new,
                           const double *of_effects, double level, double *lower, double *upper) {
    const linreg_model *model = sample->model;
    const size_t capacity = lr_block_rows(&sample->data), targets = model->problem.targets;
    const double t = lr_t_critical(level, lr_covariance_of(model, 0).df);
    double *errors = lr_take(arena, capacity, sizeof(double));
    lr_block block;
    lr_points points;
    LR_TRY(lr_points_init(arena, model, capacity, &points));
    LR_TRY(lr_block_init(arena, &sample->data, capacity, &block));
    points.are_rows = true;
    for (size_t first = 0; first < sample->data.rows; first += capacity) {
        read_points(sample, &block, first, &points);
        LR_TRY(lr_whiten(arena, &points));
        lr_points_mask(&points);
        for (size_t i = 0; i < points.count; i++) {
            const double share = (block.weights ? block.weights[i] : 1) * sample->share;
            points.variances[i] += of_effects ? of_effects[first + i] : 0;
            points.variances[i] += !of_new ? 0 : share > 0 ? 1 / share : NAN;
        }
        for (size_t target = 0; target < targets; target++) {
            LR_TRY(lr_find_errors(arena, lr_covariance_of(model, target), &points, errors));
            for (size_t i = 0; i < points.count; i++) {
                const size_t cell = (first + i) * targets + target;
                upper[cell] = lower[cell] + t * errors[i];
                lower[cell] -= t * errors[i];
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
    LR_REQUIRE(model);
    const bool of_new = kind == LINREG_INTERVAL_PREDICTION;
    LR_TRY(lr_check_model(model, 0,
                          LR_WITH(ERRORS) | (of_new ? LR_WITH(PREDICTION_INTERVALS) : 0) |
                              (model->effects ? LR_WITH(ABSORBED_INTERVALS) : 0)));
    LR_TRY(check_level(level));
    lr_dataset data;
    LR_ARENA(arena);
    LR_TRY(
        lr_open_dataset(arena, &model->problem.design, &x, NULL, of_new ? &weights : NULL, &data));
    if (data.rows == 0)
        return LINREG_OK;
    LR_TRY(lr_check_output("lower", lower, length, data.rows, model->problem.targets));
    LR_TRY(lr_check_output("upper", upper, length, data.rows, model->problem.targets));
    double *of_effects = NULL;
    if (model->effects)
        LR_TRY(lr_effects_at(arena, model, &data, &of_effects));
    lr_sample sample = {model, .whole = &data};
    LR_TRY(lr_choose_targets(arena, &sample, 0, 0));
    LR_TRY(lr_predict_rows(model, &data, 0, data.rows, lower));
    return widen(arena, &sample, of_new, of_effects, level, lower, upper);
}
