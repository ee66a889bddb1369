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

bool lr_same_constraints(const lr_problem *a, const lr_problem *b) {
    if (!lr_is_constrained(a) || !lr_is_constrained(b))
        return lr_is_constrained(a) == lr_is_constrained(b);
    const lr_constraints *one = &a->constraints, *other = &b->constraints;
    bool same = one->features == other->features && one->equalities == other->equalities;
    for (size_t k = 0; same && k < lr_constraint_cells(one); k++)
        same = one->values[k] == other->values[k];
    return same;
}

void lr_place_problem(lr_layout *room, lr_problem *problem) {
    lr_constraints *constraints = &problem->constraints;
    lr_penalty *penalty = &problem->penalty;
    constraints->values =
        lr_place_copy(room, constraints->values, lr_constraint_cells(constraints), sizeof(double));
    penalty->factors = lr_place_copy(room, penalty->factors, penalty->features, sizeof(double));
    problem->comment = lr_place_text(room, problem->comment);
    lr_place_design(room, &problem->design);
}
