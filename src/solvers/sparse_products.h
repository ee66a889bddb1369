/* A residual and its gradient, from one reading of sparse rows. */
#ifndef LR_SPARSE_PRODUCTS_H
#define LR_SPARSE_PRODUCTS_H

#include "solvers/sparse_rows.h"

typedef struct {
    const lr_sparse_rows *x;
    size_t tasks, workers;
    size_t *firsts; /* each task's first row, and the end */
    struct lr_sparse_slot *slots;
} lr_sparse_multiplier;

/* Shares out the rows, in a way that doesn't depend on the threads. It borrows x, and from the
   arena. */
linreg_status lr_sparse_multiplier_init(lr_arena *arena, const lr_sparse_rows *x, size_t threads,
                                        lr_sparse_multiplier *multiplier);

/* r = factor * b - A w, and gradient = A^T r. */
typedef struct {
    const double *w;
    double factor;
    const double *b; /* NULL for zeros */
    double *r;       /* NULL if it isn't wanted; it may be b */
    double *gradient;
} lr_sparse_product;

/* Takes all the rows, on several threads where that pays, and returns |r|^2. */
double lr_multiply_sparse(const lr_sparse_multiplier *multiplier, lr_sparse_product product,
                          lr_pulse *pulse);

/* The same for `count` listed rows, on this thread. */
double lr_multiply_listed(const lr_sparse_multiplier *multiplier, lr_sparse_product product,
                          const size_t *rows, size_t count, lr_pulse *pulse);

#endif
