/* Factoring the reduced problem, by the route that its shape and rank call for. */
#ifndef LR_FACTOR_H
#define LR_FACTOR_H

#include "step/system.h"

/* Factors a reduction and solves it. `w` gets the active coefficients in unit coordinates, a column
   for each target. All of it borrows from the arena. */
linreg_status lr_system_init(lr_arena *arena, const lr_reduction *reduction,
                             const lr_problem *problem, bool substitutes, lr_system *system,
                             lr_mat *w);

/* Solves the normal equations: replaces a gradient in unit coordinates by the step that zeroes it.
   `*size` gets the length of the change that the step makes to the fitted values. */
linreg_status lr_system_step(lr_arena *arena, const lr_system *system, double *v, double *size);

#endif
