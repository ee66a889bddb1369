/* Ridge with fewer rows than features. */
#ifndef LR_WIDE_RIDGE_H
#define LR_WIDE_RIDGE_H

#include "step/system.h"

/* Factors and solves [A Z], the active features in unit coordinates beside the targets. The penalty
   is not among the rows. */
linreg_status lr_solve_wide_ridge(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w);

/* Rotates [A Z] so that its last rows hold only the noise of A, and cuts those off. It reorders the
 * features. */
linreg_status lr_cut_to_rank(lr_arena *arena, lr_system *system, lr_mat *rows);

/* lr_system_step(), for a system that was factored so. */
linreg_status lr_wide_ridge_step(lr_arena *arena, const lr_system *system, double *v, double *size);

#endif
