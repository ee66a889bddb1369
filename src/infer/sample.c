#include "infer/sample.h"

#include "effects/inference.h"

#include <float.h>

enum {
    WHOLE_ROWS = 64 /* rounding never leaves so many whole by chance */
};

static void write_slopes(const lr_sample *sample, size_t t, double *slopes) {
    const double *w = sample->model->coefficients + (sample->data.first_target + t) * sample->y;
    const double *scales = sample->frame.scales;
    slopes[0] = sample->lows[sample->y + t];
    for (size_t j = 0; j < sample->y; j++) {
        slopes[1 + j] = ldexp(w[j], ilogb(scales[sample->y + t]) - ilogb(scales[j]));
        slopes[0] -= slopes[1 + j] * sample->lows[j];
    }
}

linreg_status lr_choose_targets(lr_arena *arena, lr_sample *sample, size_t first, size_t count) {
    const linreg_model *model = sample->model;
    const size_t features = sample->y = model->problem.design.features;
    sample->data = *sample->whole;
    sample->data.first_target = first;
    sample->data.targets = count;
    sample->frame = lr_take_frame(arena, features + count);
    sample->frame.weight_scale = sample->data.weight_scale;
    sample->share = 1 / (model->mean_weight * sample->data.weight_scale) / (double)model->rows;
    sample->lows = lr_take_zeros(arena, features + count, sizeof(double));
    sample->slopes = lr_take_mat(arena, 1 + features, count);
    LR_TRY(arena->status);
    for (size_t column = 0; column < features + count; column++) {
        const size_t j = column < features ? column : column + first;
        const double scale = lr_unit_scale(fmax(fabs(model->means[j]), model->deviations[j]));
        sample->frame.scales[column] = scale;
        sample->frame.shifts[column] = lr_has_constant(model) ? model->means[j] * scale : 0;
        sample->lows[column] = lr_has_constant(model) ? model->means_low[j] * scale : 0;
    }
    for (size_t t = 0; t < count; t++)
        write_slopes(sample, t, lr_col(sample->slopes, t));
    return LINREG_OK;
}

linreg_status lr_open_sample(lr_arena *arena, const linreg_model *model,
                             const lr_training *training, bool with_leverages, lr_sample *sample) {
    const lr_dataset *data = &training->data;
    const lr_within *within = lr_within_of(data);
    *sample = (lr_sample){model, data, .run = &training->controls.run};
    LR_TRY(lr_choose_targets(arena, sample, data->first_target, data->targets));
    if (within)
        LR_TRY(lr_find_singletons(arena, within, &sample->singletons, &sample->singleton_count));
    if (!within || !with_leverages)
        return LINREG_OK;
    double *leverages = lr_take(arena, data->rows, sizeof(double));
    LR_TRY(arena->status);
    sample->effect_leverages = leverages;
    return lr_effect_leverages(arena, &within->graph, leverages);
}

linreg_status lr_take_axes(lr_arena *arena, const linreg_model *model, lr_mat *axes) {
    *axes = lr_take_mat(arena, lr_dimensions(model), lr_dimensions(model));
    LR_TRY(arena->status);
    for (size_t k = lr_has_constant(model) ? 0 : 1; k < axes->cols; k++)
        lr_col(*axes, k)[k] = 1;
    return LINREG_OK;
}

linreg_status lr_whiten_sums(lr_arena *arena, const lr_sample *sample, lr_mat rows) {
    for (size_t k = 1; k < rows.cols; k++) {
        const size_t j = sample->model->order[k - 1];
        const double spread = lr_sample_spread(sample, j);
        for (size_t i = 0; i < rows.rows; i++)
            lr_col(rows, k)[i] = (lr_col(rows, k)[i] - sample->lows[j] * rows.values[i]) / spread;
    }
    return lr_whiten_rows(arena, sample->model, rows);
}

/* The error is in proportion to the size of the terms that cancel to leave the residual. */
double lr_residual_error(const lr_sample *sample, size_t target) {
    const double digits = sample->model->fits[sample->data.first_target + target].digits;
    double square = pow(lr_sample_spread(sample, sample->y + target), 2);
    for (size_t j = 0; j < sample->y; j++)
        square += pow(lr_col(sample->slopes, target)[1 + j] * lr_sample_spread(sample, j), 2);
    return (DBL_EPSILON + pow(10, -digits)) * sqrt(square);
}

/* Most residuals are over a tenth of their root mean square. */
bool lr_has_accurate_residuals(const lr_sample *sample) {
    bool accurate = true;
    for (size_t t = 0; t < sample->data.targets; t++)
        accurate &=
            lr_residual_error(sample, t) <= LR_TOLERATED_ERROR * lr_sample_residual(sample, t) / 10;
    return accurate;
}

/* A Gram matrix squares the condition number. Its sums have some 8 roundings. */
double lr_factor_error(const linreg_model *model) {
    const double squared = model->method == LINREG_METHOD_GRAM ? model->condition : 1;
    return 8 * DBL_EPSILON * model->condition * squared;
}

linreg_status lr_mark_whole_numbers(lr_arena *arena, const lr_dataset *data, linreg_model *model) {
    bool is_whole = false;
    for (size_t t = 0; t < data->targets; t++)
        is_whole |= model->fits[t].residual == 0;
    if (!is_whole || !lr_model_is_classical(model) || data->stage || model->residual_df <= 0)
        return LINREG_OK;
    const size_t width = lr_dataset_width(data);
    const lr_frame frame = lr_take_frame(arena, width);
    lr_block block;
    LR_TRY(lr_block_init(arena, data, 1, &block));
    for (size_t row = 0, seen = 0; is_whole && row < data->rows && seen < WHOLE_ROWS; row++) {
        if (!lr_row_is_present(data, row))
            continue;
        (void)lr_block_read(&block, data, &frame, row, 1);
        for (size_t j = 0; j < width; j++)
            is_whole &= fabs(*lr_col(block.values, j)) < 1 / DBL_EPSILON &&
                        fmod(*lr_col(block.values, j), 1) == 0;
        seen++;
    }
    if (is_whole)
        memset(model->exact, true, width);
    return LINREG_OK;
}
