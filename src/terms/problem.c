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

static size_t comment_bytes(const lr_problem *problem) {
    return problem->comment ? lr_round_up(strlen(problem->comment) + 1, sizeof(double)) : 0;
}

size_t lr_problem_size(const lr_problem *problem) {
    return constraint_bytes(problem) + problem->penalty.features * sizeof(double) +
           comment_bytes(problem) + lr_design_size(&problem->design);
}

lr_problem lr_problem_copy(const lr_problem *problem, void *memory) {
    const size_t bytes = constraint_bytes(problem);
    lr_problem copy = *problem;
    if (problem->constraints.values)
        copy.constraints.values = memcpy(memory, problem->constraints.values, bytes);
    char *next = (char *)memory + bytes;
    const size_t factor_bytes = problem->penalty.features * sizeof(double);
    if (problem->penalty.factors)
        copy.penalty.factors = memcpy(next, problem->penalty.factors, factor_bytes);
    next += factor_bytes;
    if (problem->comment)
        copy.comment = memcpy(next, problem->comment, strlen(problem->comment) + 1);
    copy.design = lr_design_copy(&problem->design, next + comment_bytes(problem));
    return copy;
}
