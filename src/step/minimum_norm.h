/* The minimum-norm solution, where features are dependent. */
#ifndef LR_MINIMUM_NORM_H
#define LR_MINIMUM_NORM_H

#include "step/system.h"

/* Prepares the projection from C. */
linreg_status lr_minimum_norm_init(lr_arena *arena, lr_system *system);

/* Or prepares it from independent rows, in unit coordinates, which it borrows. The caller fills in
   the Cholesky factor of their Gram matrix in the caller's units, and their condition. */
linreg_status lr_minimum_norm_of_rows(lr_arena *arena, lr_system *system, lr_mat rows);

/* Replaces a solution in unit coordinates by the shortest with the same fitted values. */
linreg_status lr_minimise_norm(lr_arena *arena, const lr_system *system, double *w);

/* How far the errors in C may have moved a shortest solution, in unit coordinates. */
double lr_minimum_norm_error(const lr_system *system, const double *w);

#endif
