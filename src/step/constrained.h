/* Least squares or ridge under bounds and equalities, for a system from restricted.h. Coefficients
   are in scaled units, by feature, and the arena is for scratch alone. */
#ifndef LR_CONSTRAINED_H
#define LR_CONSTRAINED_H

#include "step/system.h"

/* Finds features x targets coefficients from the reduction, or refuses constraints that can't all
   hold. */
linreg_status lr_solve_constrained(lr_arena *arena, const lr_system *system, lr_dd *coefficients);

/* Corrects a target's coefficients. `moved` comes with X^T r, centred if there is an intercept and
   0 for a feature that is set aside, and leaves with the new ones. `*size` gets the length of the
   change in the fitted values. */
linreg_status lr_correct_constrained(lr_arena *arena, const lr_system *system, size_t target,
                                     const lr_dd *coefficients, lr_dd *moved, double *size);

#endif
