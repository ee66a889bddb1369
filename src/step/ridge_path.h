/* The closed form at many alphas, for little more than the cost of one. */
#ifndef LR_RIDGE_PATH_H
#define LR_RIDGE_PATH_H

#include "step/solve.h"

/* Solves a reduction that has rows, without refinement, at each of `count` positive alphas, which
   stand in for the problem's own. `coefficients` is features x (count x targets), in scaled units,
   with the targets of each alpha side by side. They are NaN at an alpha that is left to lr_solve():
   under constraints, among too few others, or where the rank is in doubt. The arena is for scratch
   alone. */
linreg_status lr_solve_alphas(lr_arena *arena, const lr_reduction *reduction,
                              const lr_problem *problem, const double *alphas, size_t count,
                              lr_mat coefficients);

#endif
