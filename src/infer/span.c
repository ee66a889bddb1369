/* Which points lie in the span of the training data, where a prediction or a contrast is estimable.
 */
#include "infer/points.h"
#include "terms/parts.h"

#include <float.h>

/* The length of error that the rank rule overlooks in a feature of length 1, with a margin. An
   offset makes it larger, since the caller's values were rounded before they were centred. */
static double noise_of(const linreg_model *model, size_t j) {
    const double from_zero = hypot(model->means[j], model->deviations[j]);
    const double noise =
        lr_rank_noise(model->problem.design.features, from_zero / lr_model_spread(model, j), 1);
    return 4 * (noise + model->problem.rank_tolerance);
}

static double scale_of_constant(const linreg_model *model, size_t j) {
    return lr_unit_scale(fmax(fabs(model->means[j]), model->deviations[j]));
}

/* A constant must have its value, to within rounding or as much as a training row may differ. */
static void mask_by_constant(lr_points *points, size_t j) {
    const linreg_model *model = points->model;
    const double scale = scale_of_constant(model, j), *gaps = lr_col(points->standardized, j);
    const double allowed = 8 * DBL_EPSILON * fabs(model->means[j] * scale) +
                           2 * sqrt((double)model->rows) * (model->deviations[j] * scale);
    for (size_t i = 0; i < points->count; i++)
        if (fabs(gaps[i]) > allowed * fabs(points->whitened.values[i]))
            points->variances[i] = NAN;
}

/* With an empty baseline, a category's indicators added up to 1 in every row. At the baseline they
   add up to 0, which is 1 less than their means do. */
static void mask_by_baseline(lr_points *points, size_t stand_in) {
    const linreg_model *model = points->model;
    const lr_design_part part = lr_part_of_feature(&model->problem.design, stand_in);
    for (size_t i = 0; part.order == 1 && !points->exponents && i < points->count; i++) {
        double gap = model->problem.design.intercept ? 0 : -1;
        for (size_t j = part.first; j < part.first + part.count; j++)
            gap += lr_col(points->standardized, j)[i] * (model->states[j] == LINREG_STATE_CONSTANT
                                                             ? 1 / scale_of_constant(model, j)
                                                             : lr_model_spread(model, j));
        if (gap < -0.5)
            points->variances[i] = NAN;
    }
}

/* The feature in this place of the order must be the combination c of the basis that it was in
   training. There it was so but for a column e no longer than the noise, all of which one row may
   hold. And e blurs c by R^-1 e, which moves the combination at a point by up to |e| |a|. */
static void mask_by_combination(lr_points *points, size_t place) {
    const linreg_model *model = points->model;
    const double *c = lr_col(model->factor, place), *ones = points->whitened.values;
    double *gaps = lr_col(points->standardized, model->order[place]);
    double noise = noise_of(model, model->order[place]);
    for (size_t k = 0; k < model->factor.rows; k++) {
        if (c[k] == 0)
            continue;
        noise += fabs(c[k]) * noise_of(model, model->order[k]);
        lr_kernels()->axpy(-c[k], lr_col(points->standardized, model->order[k]), gaps,
                           points->count);
    }
    for (size_t i = 0; i < points->count; i++) {
        const double size = points->exponents ? ones[i] * ones[i] : 1;
        if (fabs(gaps[i]) > noise * sqrt((double)model->rows * size + points->variances[i]))
            points->variances[i] = NAN;
    }
}

void lr_points_mask(lr_points *points) {
    const linreg_model *model = points->model;
    const size_t basic = model->factor.rows, features = model->problem.design.features;
    for (size_t place = basic; place < features; place++) {
        if (lr_stands_in(model, model->order[place]))
            mask_by_baseline(points, model->order[place]);
        else if (model->states[model->order[place]] == LINREG_STATE_CONSTANT)
            mask_by_constant(points, model->order[place]);
    }
    for (size_t place = basic; place < features; place++)
        if (model->states[model->order[place]] != LINREG_STATE_CONSTANT)
            mask_by_combination(points, place);
}
