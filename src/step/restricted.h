/* The rank and the covariance of least squares under equalities. */
#ifndef LR_RESTRICTED_H
#define LR_RESTRICTED_H

#include "step/system.h"

/* For the tableau: the power of 2 that takes each of a target's coefficients from the caller's
   units to near unit coordinates. A feature that has no effect on the objective gets a tiny unit,
   so that it is the first to take up an equality. */
void lr_unit_exponents(const lr_problem *problem, const lr_moments *moments, size_t target,
                       int *exponents);

/* The same for a problem with constraints as lr_system_init(), whose `w` it leaves unsolved. The
   rank, the states and the factor are those of the data stacked on the equalities. */
linreg_status lr_restricted_system_init(lr_arena *arena, const lr_reduction *reduction,
                                        const lr_problem *problem, lr_system *system, lr_mat *w);

/* Fills in W, basic x basic, such that the basis's covariance is sigma^2 W W^T in unit coordinates.
   The arena is for scratch alone. */
linreg_status lr_restriction(lr_arena *arena, const lr_system *system, lr_mat w);

#endif
