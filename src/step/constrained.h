/* The step for a problem that lr_needs_active_set(). Coefficients are in scaled units, by feature.
 */
#ifndef LR_CONSTRAINED_H
#define LR_CONSTRAINED_H

#include "step/system.h"

/* As lr_system_factor() on the system's own rows, but it fills in an estimate's coefficients, or
   refuses constraints that can't all hold. The rank, the states and the factor are those of the
   data stacked on the equalities. */
linreg_status lr_solve_constrained(lr_arena *arena, lr_system *system, const lr_estimate *estimate);

/* As lr_system_correct(). */
linreg_status lr_correct_constrained(lr_arena *arena, const lr_system *system, size_t target,
                                     const lr_dd *gradient, lr_correction *correction);

/* Fills in W, basic x basic, such that under the equalities the basis's covariance is sigma^2 W W^T
   in unit coordinates. */
linreg_status lr_restriction(lr_arena *arena, const lr_system *system, lr_mat w);

#endif
