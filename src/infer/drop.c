/* Dropping a feature asks whether its coefficient is 0, which is a contrast. If the feature is part
   of a dependence, that contrast isn't estimable: it has a *gap* in each relation that it is in.
   Then the others make up for the feature, and dropping it loses nothing. Gaussian elimination
   takes its gaps out of the features that follow, and one that is left with none lowers the
   rank. */
#include "infer/drop.h"

#include "linalg/linalg.h"
#include "terms/origins.h"

/* A gap that cancels to this share of what went into it is 0. */
static const double least_gap = 1e-8;

static double less_unless_cancelled(double a, double b) {
    return fabs(a - b) > least_gap * fabs(a) ? a - b : 0;
}

/* Writes u_D - C^T u_B after a contrast, which it first scales by a power of 2 so that u is near 1.
   A stand-in's coefficient is 0 by definition. Returns false if no other feature is named. */
static bool write_gaps(const linreg_model *model, double *contrast) {
    const size_t features = model->problem.design.features, basic = model->factor.rows;
    double *gaps = contrast + 1 + features, scale = 0;
    for (size_t place = 0; place < features; place++) {
        const size_t j = model->order[place];
        if (contrast[1 + j] == 0 || lr_stands_in(model, j)) {
            contrast[1 + j] = 0;
            continue;
        }
        scale = scale > 0 ? scale : 1 / lr_unit_scale(lr_divisor(model, j));
        const double u = (contrast[1 + j] *= scale) / lr_divisor(model, j);
        for (size_t k = 0; place < basic && k < features - basic; k++)
            gaps[k] = less_unless_cancelled(gaps[k], u * lr_col(model->factor, basic + k)[place]);
        if (place >= basic)
            gaps[place - basic] = less_unless_cancelled(gaps[place - basic], -u);
    }
    return scale > 0;
}

/* Powers that were fitted about an origin make a reported term a sum of several. Those that an
   earlier step `dropped` add nothing to the test, and would only cancel. */
static void turn_to_fitted(const lr_design *design, bool *dropped, double *contrast) {
    lr_contrast_to_fitted(design, contrast);
    size_t named = 0, last = 0;
    for (size_t term = 0; term <= design->features; term++) {
        contrast[term] = dropped[term] ? 0 : contrast[term];
        named += contrast[term] != 0;
        last = contrast[term] != 0 ? term : last;
    }
    dropped[last] |= named == 1;
}

/* Takes a step's largest gap out of the later steps. Returns false if it has none. */
static bool eliminate(lr_mat steps, size_t terms, size_t step) {
    const double *own = lr_col(steps, step);
    size_t pivot = terms;
    for (size_t k = pivot; k < steps.rows; k++)
        pivot = fabs(own[k]) > fabs(own[pivot]) ? k : pivot;
    if (steps.rows == terms || own[pivot] == 0)
        return false;
    for (size_t later = step + 1; later < steps.cols; later++) {
        double *other = lr_col(steps, later);
        const double ratio = other[pivot] / own[pivot];
        if (ratio == 0)
            continue;
        lr_kernels()->axpy(-ratio, own, other, terms);
        for (size_t k = terms; k < steps.rows; k++)
            other[k] = less_unless_cancelled(other[k], ratio * own[k]);
    }
    return true;
}

linreg_status lr_drops_init(lr_arena *arena, const linreg_model *model, size_t steps,
                            lr_drops *drops) {
    const size_t features = model->problem.design.features;
    const size_t length = 1 + 2 * features - model->factor.rows;
    if (steps * length > LR_MOST_CELLS / 4)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%zu features of %zu are too many to drop in turn",
                       steps, features);
    *drops = (lr_drops){lr_take_mat(arena, length, steps), 0, lr_take(arena, steps, sizeof(double)),
                        lr_take(arena, steps, sizeof(size_t))};
    return arena->status;
}

/* R times the standardised coefficients of the basis, with those of the dependent features folded
   in. Any that no contrast involves is left out, since it would only add rounding. */
static void whiten_coefficients(const lr_covariance *covariance, const lr_points *contrasts,
                                double *whitened) {
    const linreg_model *model = covariance->model;
    const size_t features = model->problem.design.features, basic = model->factor.rows;
    const double *w = model->coefficients + covariance->target * features;
    for (size_t k = 0; k < basic; k++) {
        if (lr_norm(lr_col(contrasts->standardized, model->order[k]), contrasts->count) == 0)
            continue;
        double coefficient = w[model->order[k]] * lr_model_spread(model, model->order[k]);
        for (size_t other = basic; other < features; other++)
            coefficient += lr_col(model->factor, other)[k] *
                           (w[model->order[other]] * lr_model_spread(model, model->order[other]));
        lr_kernels()->axpy(coefficient, lr_col(model->factor, k), whitened + 1, k + 1);
    }
}

linreg_status lr_find_effects(lr_arena *arena, const lr_covariance *covariance, lr_drops *drops) {
    const linreg_model *model = covariance->model;
    const lr_design *design = &model->problem.design;
    const lr_mat steps = drops->contrasts;
    const size_t terms = 1 + design->features, most = lr_min(steps.cols, model->factor.rows);
    bool *dropped = lr_take_zeros(arena, terms, sizeof(bool));
    double work = 0;
    bool *named = lr_take(arena, steps.cols, sizeof(bool));
    double *whitened = lr_take_zeros(arena, lr_dimensions(model), sizeof(double));
    const double *w = model->coefficients + covariance->target * design->features;
    lr_points contrasts;
    LR_TRY(lr_contrasts_init(arena, model, most, &contrasts));
    for (size_t step = 0; step < steps.cols; step++) {
        named[step] = write_gaps(model, lr_col(steps, step));
        if (design->origins)
            turn_to_fitted(design, dropped, lr_col(steps, step));
    }
    for (size_t step = 0; step < steps.cols && drops->count < most; step++) {
        LR_TRY(lr_pace(arena, (double)((steps.rows - terms) * steps.rows), &work));
        if (!named[step] || eliminate(steps, terms, step))
            continue;
        drops->steps[drops->count] = step;
        drops->effects[drops->count++] =
            lr_kernels()->dot(lr_col(steps, step) + 1, w, design->features);
        lr_add_contrast(&contrasts, lr_col(steps, step));
    }
    LR_TRY(lr_before_product(arena, model, contrasts.count));
    lr_whiten(&contrasts);
    whiten_coefficients(covariance, &contrasts, whitened);
    return lr_decorrelate(arena, covariance, &contrasts, whitened, drops->effects);
}

linreg_status lr_drop_every_feature(lr_arena *arena, const lr_covariance *covariance,
                                    lr_drops *drops) {
    const size_t features = covariance->model->problem.design.features;
    LR_TRY(lr_drops_init(arena, covariance->model, features, drops));
    for (size_t step = 0; step < features; step++)
        lr_col(drops->contrasts, step)[features - step] = 1;
    return lr_find_effects(arena, covariance, drops);
}
