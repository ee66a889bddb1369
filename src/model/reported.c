#include "model/reported.h"

#include "terms/origins.h"

/* The rows of the reduction's factor stand for the centred rows of the data. So they turn into
   powers of x just as the means do, and the lengths of the columns then give the deviations. */
static void report_moments(const lr_reduction *reduction, const bool *shifted, lr_dd *terms,
                           linreg_model *model) {
    const lr_design *design = &model->problem.design;
    terms[0] = lr_dd_of(1);
    for (size_t j = 0; j < design->features; j++)
        terms[1 + j] = (lr_dd){model->means[j], model->means_low[j]};
    lr_shift_terms(design, design->origins, 1, terms);
    for (size_t j = 0; j < design->features; j++) {
        model->reported.means[j] = terms[1 + j].hi;
        model->reported.deviations[j] = shifted[1 + j] ? 0 : model->deviations[j];
    }
    const double root_weight = sqrt(reduction->moments.weight);
    terms[0] = lr_dd_of(0);
    for (size_t i = 0; i < reduction->factor.rows; i++) {
        for (size_t j = 0; j < design->features; j++)
            terms[1 + j] = lr_dd_of(lr_col(reduction->factor, j)[i] / root_weight /
                                    reduction->moments.columns[j].scale);
        lr_shift_terms(design, design->origins, 1, terms);
        for (size_t j = 0; j < design->features; j++)
            if (shifted[1 + j] && terms[1 + j].hi != 0)
                model->reported.deviations[j] =
                    hypot(model->reported.deviations[j], terms[1 + j].hi);
    }
}

/* Turns one target's coefficients, and the bounds on their errors. In an exact fit, one that is
   within its bound is 0. */
static linreg_status report_target(const lr_solution *solution, size_t target, const bool *involved,
                                   lr_dd *terms, linreg_model *model) {
    const lr_design *design = &model->problem.design;
    const lr_moments *moments = &solution->system.reduction.moments;
    const lr_error_bounds bounds = solution->estimate.bounds[target];
    const size_t features = design->features;
    const double scale = moments->columns[features + target].scale;
    lr_dd *errors = terms + 1 + features;
    terms[0] = design->intercept
                   ? lr_dd_scale(lr_estimate_at(&solution->estimate, moments, true, target, NULL),
                                 1 / scale)
                   : lr_dd_of(0);
    errors[0] = lr_dd_of(bounds.intercept / scale);
    for (size_t j = 0; j < features; j++) {
        const lr_dd w = solution->estimate.coefficients[target * features + j];
        const double unit = moments->columns[j].scale, length = solution->system.lengths[j];
        terms[1 + j] = (lr_dd){lr_unscale(w.hi, unit, scale), lr_unscale(w.lo, unit, scale)};
        errors[1 + j] =
            lr_dd_of(length > 0 ? lr_unscale(bounds.coefficient / length, unit, scale) : 0);
    }
    lr_shift_coefficients(design, design->origins, -1, terms);
    lr_shift_coefficients(design, design->origins, 0, errors);
    for (size_t j = 0; solution->system.program && j < features; j++) { /* it has not cancelled */
        const lr_dd w = lr_reported_coefficient(
            &solution->system, target, solution->estimate.coefficients + target * features, j);
        terms[1 + j] = lr_dd_of(lr_unscale(w.hi, moments->columns[j].scale, scale) + 0.0);
    }
    double size = 0, error = 0;
    for (size_t term = 0; term <= features; term++) {
        const size_t cell = target * features + term - 1;
        double *reported =
            term > 0 ? &model->reported.coefficients[cell] : &model->reported.intercepts[target];
        const bool zero = bounds.exact && fabs(terms[term].hi) <= errors[term].hi;
        *reported = term > 0 && !involved[term] ? model->coefficients[cell]
                    : zero                      ? 0
                                                : terms[term].hi;
        if (!isfinite(*reported))
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "the coefficient of a power overflows: centre x, or rescale y");
        const double deviation = term > 0 ? model->reported.deviations[term - 1] : 0;
        size = hypot(size, *reported * deviation);
        error = hypot(error, involved[term] ? errors[term].hi * deviation : 0);
    }
    if (error > 0 && !solution->system.program)
        model->fits[target].digits =
            fmin(model->fits[target].digits, fmax(-log10(0x1p-53 + error / size), 0));
    return LINREG_OK;
}

linreg_status lr_report_terms(const lr_solution *solution, linreg_model *model) {
    const lr_design *design = &model->problem.design;
    const size_t features = design->features, targets = model->problem.targets;
    LR_ARENA(arena);
    lr_dd *terms = lr_take(arena, 1 + features, 2 * sizeof *terms);
    /* The terms that have a shifted column, and those too that they lower to. */
    bool *shifted = lr_take_zeros(arena, 1 + features, sizeof *shifted),
         *involved = lr_take_zeros(arena, 1 + features, sizeof *involved);
    LR_TRY(arena->status);
    for (size_t k = 0; k < design->lowering_count; k++) {
        const lr_lowering step = design->lowerings[k];
        if (design->origins[step.column] != 0)
            shifted[step.from] = involved[step.from] = involved[step.to] = true;
    }
    memcpy(model->reported.means + features, model->means + features, targets * sizeof(double));
    memcpy(model->reported.deviations + features, model->deviations + features,
           targets * sizeof(double));
    report_moments(&solution->system.reduction, shifted, terms, model);
    for (size_t target = 0; target < targets; target++)
        LR_TRY(report_target(solution, target, involved, terms, model));
    return LINREG_OK;
}
