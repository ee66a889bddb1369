/* Vector loops for a Gram matrix in double-double. */
#ifndef LR_PRECISE_H
#define LR_PRECISE_H

#include "kernels/kernels.h"

/* Columns of double-doubles. Their rows are padded with zeros. */
typedef struct {
    lr_mat high, low;
} lr_dd_mat;

/* The weighted products of `cols` columns with the first `rows` of them. */
typedef struct {
    size_t rows, cols;
    lr_dd *cells;   /* row-major, on and above the diagonal */
    lr_dd *squares; /* of every column */
} lr_precise_gram;

typedef struct {
    /* Adds the products of a's columns. The weights may be NULL. `scratch` holds two of a's columns
       and one value for each. */
    void (*gram)(lr_dd_mat a, const double *weights, const lr_precise_gram *gram, double *scratch,
                 lr_ahead *ahead);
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
