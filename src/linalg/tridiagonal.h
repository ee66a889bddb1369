/* The reduction of a symmetric matrix, on the terms of linalg.h. */
#ifndef LR_TRIDIAGONAL_H
#define LR_TRIDIAGONAL_H

#include "linalg/linalg.h"

/* a = Q T Q^T. T has `diagonal`, and `beside` on either side of it. */
typedef struct {
    lr_mat reflectors;
    double *tau, *diagonal, *beside;
} lr_tridiagonal;

/* Takes a square matrix's upper triangle, with one row at least. The result borrows from the arena
   and from a, which is spoilt. */
linreg_status lr_tridiagonalize(lr_arena *arena, lr_mat a, lr_tridiagonal *form);

/* b = op(Q) b. */
linreg_status lr_tridiagonal_rotate(lr_arena *arena, const lr_tridiagonal *form, lr_op op,
                                    lr_mat b);

#endif
