#include "terms/problem.h"

#include <math.h>
#include <string.h>

linreg_status lr_check_bounds(const double *lower, const double *upper, size_t features,
                              bool *bounded) {
    *bounded = false;
    for (size_t j = 0; j < features; j++) {
        const double least = lower ? lower[j] : -INFINITY, most = upper ? upper[j] : INFINITY;
        if (!(least <= most) || least == INFINITY || most == -INFINITY)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "the bounds of feature %zu can't hold: no number is from %g to %g", j,
                           least, most);
        *bounded |= isfinite(least) || isfinite(most);
    }
    return LINREG_OK;
}

linreg_status lr_check_equality(const double *factors, size_t features, double value) {
    for (size_t j = 0; j < features; j++)
        if (!isfinite(factors[j]))
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "factors[%zu] is %g, but must be finite", j,
                           factors[j]);
    if (!isfinite(value))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the value is %g, but must be finite", value);
    return LINREG_OK;
}

/* What a problem has that only unconstrained least squares takes; or NULL. */
static const char *unusual_part(const lr_problem *problem) {
    if (lr_has_l1(&problem->penalty))
        return "an L1 penalty";
    return problem->design.absorbed.count > 0 ? "absorbed columns" : NULL;
}

static linreg_status check_constraints(const lr_problem *problem) {
    const char *part = problem->rank_tolerance > 0 ? "a rank tolerance" : unusual_part(problem);
    if (part)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "bounds and equalities can't be combined with %s: they are solved exactly, "
                       "on the factor of least squares or ridge",
                       part);
    return LINREG_OK;
}

static linreg_status check_loss(const lr_problem *problem) {
    const char *part = lr_is_penalised(&problem->penalty) ? "a penalty"
                       : lr_is_constrained(problem)       ? "bounds or equalities"
                                                          : unusual_part(problem);
    if (part)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED, "only the squared loss can be combined with %s",
                       part);
    return LINREG_OK;
}

/* Known variances and the sandwiches rest on the normal equations. */
static linreg_status check_covariance(const lr_problem *problem) {
    if (problem->covariance == LINREG_COVARIANCE_CLASSICAL ||
        problem->covariance == LINREG_COVARIANCE_NONE)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                   "that covariance is one of least squares, and doesn't hold under %s",
                   lr_is_robust(problem) ? "another loss" : "bounds");
}

linreg_status lr_check_problem(const lr_problem *problem) {
    const lr_constraints *constraints = &problem->constraints;
    if (constraints->values && constraints->features != problem->design.features)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the bounds and equalities are for %zu features, but the model has %zu",
                       constraints->features, problem->design.features);
    if (lr_is_robust(problem))
        LR_TRY(check_loss(problem));
    if (lr_is_constrained(problem))
        LR_TRY(check_constraints(problem));
    return lr_is_robust(problem) || constraints->bounded ? check_covariance(problem) : LINREG_OK;
}

bool lr_same_constraints(const lr_problem *a, const lr_problem *b) {
    if (!lr_is_constrained(a) || !lr_is_constrained(b))
        return lr_is_constrained(a) == lr_is_constrained(b);
    const lr_constraints *one = &a->constraints, *other = &b->constraints;
    bool same = one->features == other->features && one->equalities == other->equalities;
    for (size_t k = 0; same && k < lr_constraint_cells(one); k++)
        same = one->values[k] == other->values[k];
    return same;
}

static size_t constraint_bytes(const lr_problem *problem) {
    return lr_constraint_cells(&problem->constraints) * sizeof(double);
}

size_t lr_problem_size(const lr_problem *problem) {
    return constraint_bytes(problem) + lr_design_size(&problem->design);
}

lr_problem lr_problem_copy(const lr_problem *problem, void *memory) {
    const size_t bytes = constraint_bytes(problem);
    lr_problem copy = *problem;
    if (problem->constraints.values)
        copy.constraints.values = memcpy(memory, problem->constraints.values, bytes);
    copy.design = lr_design_copy(&problem->design, (char *)memory + bytes);
    return copy;
}
