#include "model/assemble.h"

#include "step/constrained.h"
#include "terms/origins.h"

/* The prediction at the means as the model holds them, without their low parts. */
static double at_rounded_means(const lr_estimate *estimate, const lr_moments *moments,
                               bool intercept, size_t target) {
    const lr_dd *w = estimate->coefficients + target * moments->features;
    const lr_dd y = moments->columns[moments->features + target].mean;
    lr_dd sum = intercept ? (lr_dd){y.hi, y.lo + estimate->offsets[target]} : lr_dd_of(0);
    if (estimate->intercepts) {
        sum = estimate->intercepts[target];
        intercept = false; /* so nothing is measured from the means */
    }
    for (size_t j = 0; j < moments->features; j++) {
        if (w[j].hi == 0)
            continue;
        const lr_dd mean = moments->columns[j].mean;
        if (intercept)
            sum.lo -= w[j].hi * mean.lo;
        else
            sum = lr_dd_add(sum, lr_dd_multiply(w[j], lr_dd_of(mean.hi)));
    }
    return sum.hi + sum.lo;
}

static linreg_status describe_target(const lr_moments *moments, const lr_estimate *estimate,
                                     size_t target, linreg_model *model) {
    const size_t features = moments->features;
    const bool intercept = model->problem.design.intercept;
    const double scale = moments->columns[features + target].scale;
    const double at_means = at_rounded_means(estimate, moments, intercept, target);
    double offsets = 0, spreads = 0;
    for (size_t j = 0; j < features; j++) {
        const lr_column *column = &moments->columns[j];
        const double w = estimate->coefficients[target * features + j].hi;
        model->coefficients[target * features + j] = 0;
        if (w == 0)
            continue;
        offsets += fabs(w * column->mean.hi);
        spreads += fabs(w * column->norm);
        const double coefficient = lr_unscale(w, column->scale, scale) + 0.0; /* turns -0 into 0 */
        model->coefficients[target * features + j] = coefficient;
        if (!isfinite(coefficient))
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "the coefficient of %.200s overflows: rescale it or y",
                           model->term_names[1 + j]);
    }
    /* Predict about the means where the terms of b + w.x, and so their rounding errors, would be
       larger than the prediction by over 16 times its spread. */
    model->centred |= offsets > fabs(at_means) + 16 * spreads / sqrt(moments->weight);
    const double b = intercept ? lr_estimate_at(estimate, moments, true, target, NULL).hi : 0;
    model->intercepts[target] = fabs(b) <= estimate->bounds[target].intercept ? 0 : b / scale;
    model->fits[target] = (lr_target_fit){
        .at_means = at_means / scale,
        .residual = sqrt(estimate->residual_squares[target] / moments->weight) / scale,
        .digits = NAN};
    if (estimate->scales) {
        const lr_scale robust = estimate->scales[target];
        model->fits[target].scale = robust.scale / sqrt(moments->weight_scale) / scale;
        model->fits[target].error_of_mean = robust.deviation / sqrt(moments->weight) / scale;
    }
    if (!isfinite(model->intercepts[target]))
        return LR_FAIL(LINREG_ERROR_LIMIT, "the intercept overflows: centre x, or rescale y");
    return LINREG_OK;
}

linreg_status lr_model_take_estimate(const lr_moments *moments, const lr_estimate *estimate,
                                     linreg_model *model) {
    model->iterations = estimate->iterations;
    model->converged = estimate->converged;
    model->centred = false;
    for (size_t target = 0; target < moments->targets; target++)
        LR_TRY(describe_target(moments, estimate, target, model));
    return LINREG_OK;
}

static linreg_status describe_estimate(const lr_moments *moments, const lr_estimate *estimate,
                                       linreg_model *model) {
    model->method = estimate->method;
    model->figures = lr_figures_of(&model->problem, model->method);
    model->condition = NAN;
    const double rows = (double)moments->rows, root_weight = sqrt(moments->weight);
    model->rows = moments->rows;
    model->mean_weight = moments->weight / rows / moments->weight_scale;
    model->log_weights =
        moments->log_weights - (model->mean_weight == 1 ? 0 : rows * log(model->mean_weight));
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        const lr_column *column = &moments->columns[j];
        const double unit = 1 / column->scale;
        model->means[j] = column->mean.hi * unit;
        model->means_low[j] = column->mean.lo * unit;
        model->exact[j] = column->exact;
        model->deviations[j] = column->norm / root_weight * unit;
    }
    return lr_model_take_estimate(moments, estimate, model);
}

/* Marks the coefficients that are at a bound, if there are bounds. Scaling is exact unless a bound
   underflows, and then the coefficient is put back on it. */
static void mark_bounds(linreg_model *model) {
    const lr_constraints *constraints = &model->problem.constraints;
    if (!constraints->bounded)
        return;
    const double *lower = lr_lower_bounds(constraints), *upper = lr_upper_bounds(constraints);
    for (size_t target = 0; target < model->problem.targets; target++) {
        double *w = model->reported.coefficients + target * constraints->features;
        for (size_t j = 0; j < constraints->features; j++) {
            if (w[j] > lower[j] && w[j] < upper[j])
                continue;
            w[j] = (w[j] <= lower[j] ? lower[j] : upper[j]) + 0.0; /* turns -0 into 0 */
            model->states[j] = LINREG_STATE_AT_BOUND;
        }
    }
}

/* Keeps the root of the covariance under equalities, if there are any. */
static linreg_status keep_restriction(const lr_system *system, linreg_model *model) {
    if (!lr_is_restricted(model))
        return LINREG_OK;
    LR_TRY(lr_make_restriction(model));
    LR_ARENA(arena);
    return lr_restriction(arena, system, model->restriction);
}

linreg_status lr_model_of_estimate(const lr_problem *problem, const lr_moments *moments,
                                   const lr_estimate *estimate, linreg_model **model) {
    LR_TRY(lr_model_new(problem, 0, model));
    for (size_t j = 0; j < moments->features; j++)
        if (!lr_column_varies(moments, j, problem->design.intercept))
            (*model)->states[j] = LINREG_STATE_CONSTANT;
    LR_TRY(lr_keep_model_if(describe_estimate(moments, estimate, *model), model));
    mark_bounds(*model);
    return lr_keep_model_if(lr_model_find_empty_cells(*model), model);
}

/* Powers that were fitted about origins are turned back into the terms that the caller asked
   for. */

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
    const lr_dd *solved = solution->estimate.reported; /* directly, with no cancellation */
    for (size_t j = 0; solved && j < features; j++)
        terms[1 + j] = lr_dd_of(
            lr_unscale(solved[target * features + j].hi, moments->columns[j].scale, scale) + 0.0);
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
    if (error > 0 && !solved)
        model->fits[target].digits =
            fmin(model->fits[target].digits, fmax(-log10(LR_ROUNDOFF + error / size), 0));
    return LINREG_OK;
}

/* Fills in model->reported, and lowers the digits by what that costs. The model has origins, and is
   otherwise complete. It fails if a coefficient overflows. */
static linreg_status report_terms(const lr_solution *solution, linreg_model *model) {
    const lr_design *design = &model->problem.design;
    const size_t features = design->features, targets = model->problem.targets;
    LR_ARENA(arena);
    lr_dd *terms = lr_take(arena, 1 + features, 2 * sizeof *terms);
    /* The terms that have a shifted column, and those that they lower to. */
    bool *involved = lr_take_zeros(arena, 1 + features, sizeof *involved);
    LR_TRY(arena->status);
    for (size_t k = 0; k < design->lowering_count; k++) {
        const lr_lowering step = design->lowerings[k];
        if (design->origins[step.column] != 0)
            involved[step.from] = involved[step.to] = true;
    }
    memcpy(model->reported.means + features, model->means + features, targets * sizeof(double));
    memcpy(model->reported.deviations + features, model->deviations + features,
           targets * sizeof(double));
    LR_TRY(lr_reported_moments(arena, &solution->system, model->reported.means,
                               model->reported.deviations));
    for (size_t target = 0; target < targets; target++)
        LR_TRY(report_target(solution, target, involved, terms, model));
    return LINREG_OK;
}

static linreg_status describe_solution(const lr_solution *solution, linreg_model *model) {
    const lr_system *system = &solution->system;
    const lr_moments *moments = &system->reduction.moments;
    LR_TRY(describe_estimate(moments, &solution->estimate, model));
    model->rank = system->basic - system->restrictions + system->problem->design.intercept;
    model->residual_df = (double)model->rows - (double)model->rank;
    model->condition = system->condition;
    memcpy(model->states, system->states, moments->features);
    for (size_t target = 0; target < moments->targets; target++)
        model->fits[target].digits = solution->digits[target];
    if (model->problem.design.origins)
        LR_TRY(report_terms(solution, model));
    if (!(model->figures & LR_KEEPS_FACTOR))
        return LINREG_OK;
    memcpy(model->order, system->order, moments->features * sizeof(size_t));
    lr_mat_copy(system->factor, model->factor);
    for (size_t target = 0; target < moments->targets; target++)
        model->fits[target].explained =
            sqrt(solution->explained_squares[target] / moments->weight) /
            moments->columns[moments->features + target].scale;
    return LINREG_OK;
}

linreg_status lr_model_of_solution(const lr_solution *solution, linreg_model **model) {
    const lr_system *system = &solution->system;
    const unsigned figures = lr_figures_of(system->problem, solution->estimate.method);
    const size_t basic = figures & LR_KEEPS_FACTOR ? system->basic : 0;
    LR_TRY(lr_model_new(system->problem, basic, model));
    LR_TRY(lr_keep_model_if(describe_solution(solution, *model), model));
    mark_bounds(*model);
    LR_TRY(lr_keep_model_if(keep_restriction(system, *model), model));
    return lr_keep_model_if(lr_model_find_empty_cells(*model), model);
}
