/* The commonest fit of all, a straight line with an intercept, in one pass. */
#ifndef LR_SIMPLE_REGRESSION_H
#define LR_SIMPLE_REGRESSION_H

#include "direct/solve.h"

/* Gives a solution that is as good as a refined one, for an unpenalised line with an intercept, if
   its data is ordinary. Otherwise `*solved` is false, and the general route should take over. The
   solution borrows from the arena, and serves only to make a model. */
linreg_status lr_simple_regression(lr_arena *arena, const lr_dataset *data,
                                   const lr_problem *problem, const lr_run *run,
                                   lr_solution *solution, bool *solved);

#endif
