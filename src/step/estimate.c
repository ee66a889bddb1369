#include "step/estimate.h"

/* The factor of both parts of a penalty, on the sum of squares with scaled weights. */
static double strength(const lr_penalty *penalty, const lr_moments *moments, size_t feature) {
    const lr_moments *original = moments->original ? moments->original : moments;
    const double rows = original->weight * (moments->weight_scale / original->weight_scale);
    return penalty->alpha * lr_penalty_factor(penalty, feature) *
           (penalty->kind == LR_PENALTY_RIDGE ? moments->weight_scale : rows);
}

/* What the penalty sees of a coefficient of 1 in scaled units, but for the target's scale. */
static double unit(const lr_problem *problem, const lr_moments *moments, size_t feature) {
    if (!problem->penalty.standardize)
        return moments->columns[feature].scale;
    if (moments->original)
        return unit(problem, moments->original, feature) *
               (moments->columns[feature].scale / moments->original->columns[feature].scale);
    const double *spreads = moments->stage ? moments->stage->spreads : moments->spreads;
    if (spreads)
        return spreads[feature] * moments->columns[feature].scale;
    return lr_column_length(moments, feature, problem->design.intercept) / sqrt(moments->weight);
}

double lr_ridge_factor(const lr_problem *problem, const lr_moments *moments, size_t feature) {
    const lr_penalty *penalty = &problem->penalty;
    const double per_unit = unit(problem, moments, feature);
    if (penalty->alpha == 0 || penalty->l1_ratio == 1 || per_unit == 0)
        return 0;
    return strength(penalty, moments, feature) * (1 - penalty->l1_ratio) * per_unit * per_unit;
}

double lr_lasso_factor(const lr_problem *problem, const lr_moments *moments, size_t feature,
                       size_t target) {
    const lr_penalty *penalty = &problem->penalty;
    const double per_unit = unit(problem, moments, feature);
    if (!lr_has_l1(penalty) || per_unit == 0)
        return 0;
    return strength(penalty, moments, feature) * penalty->l1_ratio * per_unit *
           moments->columns[moments->features + target].scale;
}

linreg_status lr_estimate_init(lr_arena *arena, const lr_moments *moments, linreg_method method,
                               lr_estimate *estimate) {
    const size_t targets = moments->targets;
    *estimate = (lr_estimate){.method = method, .converged = true};
    estimate->coefficients = lr_take_zeros(arena, moments->features * targets, sizeof(lr_dd));
    estimate->offsets = lr_take_zeros(arena, targets, sizeof(double));
    estimate->residual_squares = lr_take_zeros(arena, targets, sizeof(double));
    estimate->bounds = lr_take_zeros(arena, targets, sizeof(lr_error_bounds));
    return arena->status;
}

lr_dd lr_estimate_at(const lr_estimate *estimate, const lr_moments *moments, bool intercept,
                     size_t target, const double *point) {
    const size_t features = moments->features;
    const lr_dd *w = estimate->coefficients + target * features;
    lr_dd sum = lr_dd_of(estimate->offsets[target]);
    if (estimate->intercepts) {
        sum = estimate->intercepts[target];
        intercept = false; /* so nothing is measured from the means */
    }
    for (size_t j = 0; j < features; j++) {
        if (w[j].hi == 0)
            continue;
        lr_dd distance = lr_dd_of(point ? point[j] : 0);
        if (intercept)
            distance = lr_dd_subtract(distance, moments->columns[j].mean);
        sum = lr_dd_add(sum, lr_dd_multiply(w[j], distance));
    }
    return intercept ? lr_dd_add(sum, moments->columns[features + target].mean) : sum;
}

linreg_status lr_check_forced(size_t feature, double w) {
    if (fabs(w) < LR_HUGE)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_LIMIT,
                   "the constraints force the coefficient of feature %zu so far from the "
                   "data that the residuals overflow",
                   feature);
}
