#include "infer/sample.h"

#include "effects/inference.h"

#include <float.h>

static void frame_column(lr_sample *sample, size_t column, size_t j) {
    const linreg_model *model = sample->model;
    const double scale = lr_unit_scale(fmax(fabs(model->means[j]), model->deviations[j]));
    sample->frame.scales[column] = scale;
    if (lr_has_constant(model)) {
        sample->frame.shifts[column] = model->means[j] * scale;
        sample->lows[column] = model->means_low[j] * scale;
    }
}

linreg_status lr_sample_init(lr_arena *arena, lr_sample *sample, size_t target, size_t targets) {
    sample->target = target;
    sample->targets = targets;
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

linreg_status lr_describe_effects(lr_arena *arena, lr_sample *sample, bool with_leverages) {
    const lr_within *within = lr_within_of(sample->whole);
    if (!within)
        return LINREG_OK;
    LR_TRY(lr_find_singletons(arena, within, &sample->singletons, &sample->singleton_count));
    if (!with_leverages)
        return LINREG_OK;
    double *leverages = lr_take(arena, sample->whole->rows, sizeof(double));
    LR_TRY(arena->status);
    sample->effect_leverages = leverages;
    return lr_effect_leverages(arena, within, leverages);
}

double lr_sample_slope(const lr_sample *sample, size_t target, size_t j) {
    const size_t features = sample->model->problem.design.features;
    return ldexp(sample->model->coefficients[(sample->target + target) * features + j],
                 ilogb(sample->frame.scales[sample->y + target]) - ilogb(sample->frame.scales[j]));
}

/* The error is in proportion to the size of the terms that cancel to leave the residual. */
double lr_residual_error(const lr_sample *sample, size_t target) {
    const linreg_model *model = sample->model;
    const size_t features = model->problem.design.features, own = sample->target + target;
    double square =
        pow(lr_model_spread(model, features + own) * sample->frame.scales[sample->y + target], 2);
    for (size_t j = 0; j < features; j++)
        square += pow(lr_sample_slope(sample, target, j) * lr_sample_spread(sample, j), 2);
    return (DBL_EPSILON + pow(10, -model->fits[own].digits)) * sqrt(square);
}

bool lr_has_accurate_residuals(const lr_sample *sample) {
    const double residual =
        sample->model->fits[sample->target].residual * sample->frame.scales[sample->y];
    return lr_residual_error(sample, 0) <= LR_TOLERATED_ERROR / 10 * residual;
}

double lr_factor_error(const linreg_model *model) {
    const double squared = model->method == LINREG_METHOD_GRAM ? model->condition : 1;
    return 8 * DBL_EPSILON * model->condition * squared;
}
