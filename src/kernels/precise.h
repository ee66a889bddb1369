/* Vector loops for a Gram matrix in double-double. */
#ifndef LR_PRECISE_H
#define LR_PRECISE_H

#include "kernels/kernels.h"

/* Columns of double-doubles. Their rows are padded with zeros. */
typedef struct {
    lr_mat high, low;
} lr_dd_mat;

/* The weighted products of `cols` columns with the first `rows` of them, and the squares of the
   others. They lie row by row, each from its cell on the diagonal. */
typedef struct {
    size_t rows, cols, count;
    lr_dd *cells;
} lr_precise_gram;

static inline lr_dd *lr_gram_cell(const lr_precise_gram *gram, size_t i, size_t j) {
    const size_t row = lr_min(lr_min(i, j), gram->rows);
    return gram->cells + (row * gram->cols - row * (row + 1) / 2 + lr_max(i, j));
}

/* One of zeros. Check the arena's status before using it. */
static inline lr_precise_gram lr_take_precise_gram(lr_arena *arena, size_t rows, size_t cols) {
    const size_t count = (rows + 1) * cols - rows * (rows + 1) / 2;
    return (lr_precise_gram){rows, cols, count, lr_take_zeros(arena, count, sizeof(lr_dd))};
}

typedef struct {
    /* Adds the products of a's columns to the first gram->count cells, to about 100 bits, and
       widens each column's range to hold its values. The low parts, the weights and the ranges may
       be absent. `scratch` holds LR_PAD values for each column. */
    void (*gram)(const lr_dd_mat *a, const double *weights, const lr_precise_gram *gram,
                 lr_tally *ranges, double *scratch, lr_ahead *ahead);
    /* y += a x */
    void (*axpy)(lr_dd a, const lr_dd *x, lr_dd *y, size_t count);
    /* The same, but a sum that is under `cancelled` times its term becomes 0. */
    void (*eliminate)(lr_dd a, const lr_dd *x, lr_dd *y, size_t count, double cancelled);
    /* The sum of table[at[k]] values[k]. */
    lr_dd (*dot)(const lr_dd *table, const uint32_t *at, const lr_dd *values, size_t count);
    /* (high, low) = a (b - shift), for `rows` padded rows. The high part of a may be NULL, for 1,
       and the low part of either, for 0. */
    void (*multiply)(const double *a, const double *a_low, const double *b, const double *b_low,
                     double shift, size_t rows, double *high, double *low);
} lr_precise_set;

LR_DECLARE_KERNELS(lr_precise_set, lr_precise_kernels)

/* Adds `count` sums to `to`, and clears them. */
static inline void lr_move_sums(lr_dd *from, lr_dd *to, size_t count) {
    lr_precise_kernels()->axpy(lr_dd_of(1), from, to, count);
    memset(from, 0, count * sizeof *from);
}

#endif
