/* Householder reflectors, applied one at a time by our own kernels.

   From about 90 x 90, LAPACK's factorisations enter OpenBLAS's pool, where callers must take turns,
   and up to about twice that size the pool saves no time. These stand in for them there. They keep
   LAPACK's forms, and don't pass the gate. */
#ifndef LR_REFLECTORS_H
#define LR_REFLECTORS_H

#include "linalg/linalg.h"

/* Whether applying so many reflectors to a is too little work for the pool to help. */
static inline bool lr_few_reflections(size_t reflectors, lr_mat a) {
    return lr_reflection_flops(reflectors, a) <= 2e7;
}

/* As lr_qr() and lr_apply_q(). */
void lr_reflect_to_triangle(lr_mat a, double *tau, size_t *order);
void lr_apply_reflectors(lr_mat a, const double *tau, lr_op op, lr_mat b);

/* Replaces a, which isn't wide, by the upper bidiagonal Q^T a P, and b by Q^T b. P leaves the first
   row alone, and for the others it is `right`, of a.cols - 1 rows and columns, with `tau`. `work`
   holds a column of a. */
void lr_bidiagonalize(lr_mat a, lr_mat b, lr_mat right, double *tau, double *work);

#endif
