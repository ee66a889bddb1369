#include "infer/sample.h"

#include "effects/within.h"

#include <float.h>

static void frame_column(lr_sample *sample, size_t column, size_t j) {
    const linreg_model *model = sample->model;
    const double scale = lr_unit_scale(fmax(fabs(model->means[j]), model->deviations[j]));
    sample->frame.scales[column] = scale;
    if (model->problem.design.intercept) {
        sample->frame.shifts[column] = model->means[j] * scale;
        sample->lows[column] = model->means_low[j] * scale;
    }
}

/* Effects are taken out of all the targets together, and leave every column with a mean of 0. */
static linreg_status frame_within(lr_arena *arena, lr_sample *sample) {
    sample->data = *sample->whole;
    sample->y = sample->data.design.features + sample->target;
    sample->frame = sample->within->frame;
    sample->lows = lr_take_zeros(arena, lr_dataset_width(&sample->data), sizeof(double));
    return arena->status;
}

linreg_status lr_sample_init(lr_arena *arena, lr_sample *sample) {
    if (sample->within)
        return frame_within(arena, sample);
    const size_t features = sample->model->problem.design.features;
    sample->data = *sample->whole;
    sample->data.first_target = sample->target;
    sample->data.targets = sample->targets;
    sample->y = features;
    sample->frame = lr_take_frame(arena, features + sample->targets);
    sample->frame.weight_scale = sample->data.weight_scale;
    sample->lows = lr_take_zeros(arena, features + sample->targets, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < features + sample->targets; j++)
        frame_column(sample, j, j < features ? j : j + sample->target);
    return LINREG_OK;
}

void lr_sample_read(const lr_sample *sample, lr_block *block, size_t first, size_t count) {
    (void)lr_block_read(block, &sample->data, &sample->frame, first, count);
    if (sample->within)
        lr_within_take_out(sample->within, block, (lr_mat){0});
    else
        lr_block_round(block);
}

linreg_status lr_sample_report(const lr_sample *sample, size_t done) {
    return sample->run ? lr_report_part(sample->run, sample->stage, done, sample->data.rows)
                       : LINREG_OK;
}

double lr_sample_slope(const lr_sample *sample, size_t target, size_t j) {
    const size_t features = sample->model->problem.design.features;
    return ldexp(sample->model->coefficients[(sample->target + target) * features + j],
                 ilogb(sample->frame.scales[sample->y + target]) - ilogb(sample->frame.scales[j]));
}

double lr_sample_size(const lr_sample *sample, size_t target) {
    const size_t features = sample->model->problem.design.features;
    double size = lr_model_spread(sample->model, features + sample->target + target) *
                  sample->frame.scales[sample->y + target];
    for (size_t j = 0; j < features; j++)
        size = hypot(size, lr_sample_slope(sample, target, j) * lr_sample_spread(sample, j));
    return size;
}

double lr_residual_blur(const lr_sample *sample, size_t target) {
    const double digits = sample->model->fits[sample->target + target].digits;
    return (DBL_EPSILON + pow(10, -digits)) * lr_sample_size(sample, target);
}

/* Whether `measured` units are the model's figure, but for rounding and for underflow. */
static bool matches(double measured, double unit, double figure) {
    return fabs(measured - figure / unit) <= (1e-4 * figure + 4 * DBL_TRUE_MIN) / unit + 1e-14;
}

linreg_status lr_require_training_spreads(const lr_sample *sample, const double *squares) {
    static const char advice[] = "pass the x, y and weights that the model was fitted to";
    const linreg_model *model = sample->model;
    const size_t features = model->problem.design.features;
    const double shares = squares[lr_dataset_width(&sample->data)];
    if (!matches(shares, model->mean_weight, model->mean_weight))
        return LR_FAIL(LINREG_ERROR_SHAPE, "the weights don't add up as at the fit: %s", advice);
    for (size_t j = 0; j < features; j++) {
        const double spread = lr_model_spread(model, j);
        if (model->states[j] == LINREG_STATE_CONSTANT ||
            matches(sqrt(squares[j] / shares), spread, spread))
            continue;
        const size_t column = lr_feature_column(&model->problem.design, j);
        return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, column,
                          "column %zu of x is not spread as at the fit: %s", column, advice);
    }
    if (matches(sqrt(squares[sample->y] / shares), 1 / sample->frame.scales[sample->y],
                lr_model_spread(model, features + sample->target)))
        return LINREG_OK;
    return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, sample->target,
                      "column %zu of y is not spread as at the fit: %s", sample->target, advice);
}
