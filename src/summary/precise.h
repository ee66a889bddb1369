/* A Gram matrix in double-double. Squaring the data costs half of its 32 digits, so its Cholesky
   factor is as good as Householder's in double. */
#ifndef LR_REDUCE_PRECISE_H
#define LR_REDUCE_PRECISE_H

#include "base/parallel.h"
#include "kernels/precise.h"

/* A matrix of zeros. Check the arena's status before using it. */
lr_precise_gram lr_take_precise_gram(lr_arena *arena, size_t rows, size_t cols);

static inline lr_dd *lr_precise_cell(const lr_precise_gram *gram, size_t i, size_t j) {
    return gram->cells + lr_min(i, j) * gram->cols + lr_max(i, j);
}

/* Adds `count` sums to `to`, and clears them. */
void lr_move_sums(lr_dd *from, lr_dd *to, size_t count);

/* The same for a whole matrix. */
void lr_move_gram(const lr_precise_gram *from, const lr_precise_gram *to);

/* Writes [R Z] and the squares that it leaves of the columns beside R, as lr_reduction has them.
   `lengths` has the length of each column before anything was taken from it: where no more than the
   rounding of that is left, R has a row of zeros. The matrix is left holding [R Z] in
   double-double. */
linreg_status lr_precise_cholesky(const lr_precise_gram *gram, const double *lengths,
                                  const lr_run *run, lr_mat factor, double *leftover);

#endif
