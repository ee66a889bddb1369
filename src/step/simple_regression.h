/* The commonest fit of all, a straight line with an intercept, by the shortest way. */
#ifndef LR_SIMPLE_REGRESSION_H
#define LR_SIMPLE_REGRESSION_H

#include "step/solve.h"
#include "summary/sums.h"

static inline bool lr_is_simple_regression(const lr_problem *problem) {
    return problem->design.features == 1 && problem->targets == 1 && problem->design.intercept &&
           !lr_is_penalised(&problem->penalty) && !lr_is_constrained(problem);
}

/* Gives such a problem a solution that is as good as a refined one, if its data is ordinary.
   Otherwise `*solved` is false, and the general route should take over. The solution borrows from
   the arena, and serves only to make a model. */
linreg_status lr_simple_regression(lr_arena *arena, const lr_sums *sums, const lr_problem *problem,
                                   lr_solution *solution, bool *solved);

#endif
