#include "infer/points.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"

#include <float.h>
#include <limits.h>

/* A constant's deviation is under a few roundings of its mean, and an indicator's is over 2^-26 of
   it until one row in 2^52 differs. */
static const double least_variation = 1e-8;

/* The mask must pass every training row, so it allows this many times what the rank rule overlooks:
   twice for the two sides of a difference, and twice for the estimate of the rule's own noise. */
static const double margin = 4;

double lr_anchor_offset(const linreg_model *model, size_t j) {
    if (!model->problem.design.intercept)
        return 0;
    return (model->means[j] - lr_anchor(model, j) + model->means_low[j]) /
           lr_model_spread(model, j);
}

bool lr_stands_in(const linreg_model *model, size_t j) {
    return model->states[j] == LINREG_STATE_CONSTANT &&
           (model->deviations[j] > least_variation * fabs(model->means[j]) ||
            (!model->problem.design.intercept && model->means[j] != 0));
}

/* Zeros at the start of u stay zeros, which saves two thirds of the work for the terms' errors. */
static void solve_by_factor(const linreg_model *model, lr_op op, lr_mat rows) {
    size_t first = 0;
    while (op == LR_AS_IS && first < rows.cols && lr_is_zero(lr_col(rows, first), rows.rows))
        first++;
    const size_t rest = rows.cols - first;
    lr_solve_right(lr_cols(rows, first, rest), lr_part(model->factor, first, first, rest, rest),
                   op);
}

/* rows = rows op(W). What cancels to rounding is something that the equalities fix, and so is 0. */
static linreg_status restrict_rows(lr_arena *arena, lr_mat w, lr_op op, lr_mat rows) {
    const lr_mat copy = lr_take_mat(arena, rows.rows, rows.cols);
    double *sizes = lr_take_zeros(arena, w.rows, sizeof(double)); /* of the rows of W */
    LR_TRY(arena->status);
    lr_mat_copy(rows, copy);
    lr_gemm(1, copy, LR_AS_IS, w, op, 0, rows);
    for (size_t c = 0; c < w.cols; c++)
        for (size_t k = 0; k < w.rows; k++)
            sizes[k] += fabs(lr_col(w, c)[k]);
    for (size_t i = 0; op == LR_AS_IS && i < rows.rows; i++) {
        double terms = 0, left = 0;
        for (size_t k = 0; k < rows.cols; k++) {
            terms += fabs(lr_col(copy, k)[i]) * sizes[k];
            left += fabs(lr_col(rows, k)[i]);
        }
        if (left < LR_CANCELLED * terms)
            lr_mat_clear(lr_part(rows, i, 0, 1, rows.cols));
    }
    return LINREG_OK;
}

/* Multiplies all but the first column by op(R^-1), or by what takes its place. */
static linreg_status divide_rows(lr_arena *arena, const linreg_model *model, lr_op op,
                                 lr_mat rows) {
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat slopes = lr_cols(rows, 1, model->factor.rows);
    LR_TRY(lr_before_product(arena, model, rows.rows));
    if (model->restriction.values)
        LR_TRY(restrict_rows(arena, model->restriction, op, slopes));
    else
        solve_by_factor(model, op, slopes);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_whiten_rows(lr_arena *arena, const linreg_model *model, lr_mat rows) {
    return divide_rows(arena, model, LR_AS_IS, rows);
}

linreg_status lr_apply_bread(lr_arena *arena, const linreg_model *model, lr_mat rows) {
    LR_TRY(divide_rows(arena, model, LR_TRANSPOSED, rows));
    for (size_t k = 1; k < rows.cols && !model->effects; k++)
        lr_axpy(-lr_anchor_offset(model, model->order[k - 1]), lr_col(rows, k), rows.values,
                rows.rows);
    return LINREG_OK;
}

linreg_status lr_whiten(lr_arena *arena, lr_points *points) {
    const linreg_model *model = points->model;
    const size_t count = points->whitened.rows = points->standardized.rows = points->count;
    for (size_t k = 0; k < model->factor.rows; k++)
        lr_mat_copy(lr_cols(points->standardized, model->order[k], 1),
                    lr_cols(points->whitened, 1 + k, 1));
    LR_TRY(lr_whiten_rows(arena, model, points->whitened));
    for (size_t k = 0; k < points->whitened.cols; k++) {
        const double *a = lr_col(points->whitened, k);
        for (size_t i = 0; i < count; i++)
            points->variances[i] += a[i] * a[i];
    }
    return LINREG_OK;
}

double lr_divisor(const linreg_model *model, size_t j) {
    if (model->states[j] != LINREG_STATE_CONSTANT)
        return lr_model_spread(model, j);
    return 1 / lr_unit_scale(fmax(fabs(model->means[j]), model->deviations[j]));
}

linreg_status lr_points_init(lr_arena *arena, const linreg_model *model, size_t capacity,
                             lr_points *points) {
    *points = (lr_points){.model = model};
    points->standardized = lr_take_mat(arena, capacity, model->problem.design.features);
    points->whitened = lr_take_mat(arena, capacity, lr_dimensions(model));
    points->variances = lr_take(arena, capacity, sizeof(double));
    points->exponents = lr_take_zeros(arena, capacity, sizeof(int));
    return arena->status;
}

/* A spread may have underflowed to 0, or overflowed, and there ilogb() gives the ends of int. */
static int power_of(double value) {
    return ilogb(fmin(fmax(fabs(value), DBL_TRUE_MIN), DBL_MAX));
}

/* The power of 2 that brings a contrast's largest standardised factor near 1. */
static int exponent_of(const linreg_model *model, double one, const double *factors) {
    int most = one != 0 ? power_of(one) : INT_MIN;
    for (size_t j = 0; j < model->problem.design.features; j++) {
        const int exponent =
            factors[j] != 0 ? power_of(factors[j]) - power_of(lr_divisor(model, j)) : INT_MIN;
        most = exponent > most ? exponent : most;
    }
    return most == INT_MIN ? 0 : most;
}

/* The intercept has taken in the constant features, so they matter only to a contrast that names
   them. A baseline's coefficient is 0 by definition, and never matters. */
static bool matters(const linreg_model *model, size_t j, double factor) {
    return model->states[j] != LINREG_STATE_CONSTANT || (factor != 0 && !lr_stands_in(model, j));
}

void lr_add_contrast(lr_points *points, const double *contrast) {
    const linreg_model *model = points->model;
    const size_t i = points->count++;
    const double given = model->problem.design.intercept ? contrast[0] : 0;
    const int exponent = points->exponents[i] = exponent_of(model, given, contrast + 1);
    const double one = points->whitened.values[i] = ldexp(given, -exponent);
    points->variances[i] = one != 0 && model->effects ? NAN : 0;
    for (size_t j = 0; j < model->problem.design.features; j++) {

        if ((one == 0 && contrast[1 + j] == 0) || !matters(model, j, contrast[1 + j]))
            continue;
        const double centred = fma(-one, model->means[j], ldexp(contrast[1 + j], -exponent));
        lr_col(points->standardized, j)[i] =
            (centred - one * model->means_low[j]) / lr_divisor(model, j);
    }
}

void lr_transpose(lr_mat from, lr_mat to) {
    for (size_t k = 0; k < from.cols; k++)
        for (size_t i = 0; i < from.rows; i++)
            lr_col(to, i)[k] = lr_col(from, k)[i];
}

/* The rest finds which points lie in the span of the training data, where they are estimable. */

/* The length of error that the rank rule overlooks in a feature of length 1, with a margin. An
   offset makes it larger, since the caller's values were rounded before they were centred. */
static double noise_of(const linreg_model *model, size_t j) {
    const double from_zero = lr_rounded_size(model, j);
    const double noise =
        lr_rank_noise(model->problem.design.features, from_zero / lr_model_spread(model, j), 1);
    return margin * (noise + model->problem.rank_tolerance);
}

/* A constant must have its value, to within rounding or as much as a training row may differ. */
static void mask_by_constant(lr_points *points, size_t j) {
    const linreg_model *model = points->model;
    const double scale = 1 / lr_divisor(model, j), *gaps = lr_col(points->standardized, j);
    const double allowed =
        margin * (2 * DBL_EPSILON * (lr_rounded_size(model, j) * scale) +
                  sqrt((double)model->rows) / 2 * (model->deviations[j] * scale));
    for (size_t i = 0; i < points->count; i++)
        if (fabs(gaps[i]) > allowed * fabs(points->whitened.values[i]))
            points->variances[i] = NAN;
}

/* The feature in this place of the order must be the combination c of the basis that it was in
   training. There it was so but for a column e no longer than the noise, all of which one row may
   hold. And e changes c by R^-1 e, which changes the combination at a point by up to |e| |a|. */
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
        const double size = points->are_rows ? 1 : ones[i] * ones[i];
        if (fabs(gaps[i]) > noise * sqrt((double)model->rows * size + points->variances[i]))
            points->variances[i] = NAN;
    }
}

void lr_points_mask(lr_points *points) {
    const linreg_model *model = points->model;
    const size_t basic = model->factor.rows, features = model->problem.design.features;
    for (size_t place = basic; place < features; place++) {
        if (model->states[model->order[place]] != LINREG_STATE_CONSTANT)
            mask_by_combination(points, place);
        else if (!lr_stands_in(model, model->order[place]))
            mask_by_constant(points, model->order[place]);
    }
}
