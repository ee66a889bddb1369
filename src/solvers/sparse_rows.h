/* The present rows of a sparse x, read where the caller has them. */
#ifndef LR_SPARSE_ROWS_H
#define LR_SPARSE_ROWS_H

#include "step/vectors.h"
#include "summary/moments.h"

/* Row i of A is roots[i] * (its entries * factors - shifts). Centring would fill the matrix, so the
   shifts are applied to each product instead. Entries in the same cell add up. */
typedef struct {
    size_t rows, cols, entries;
    const double *values;
    const void *starts, *columns;
    bool has_64_bits; /* in those two */
    bool centred;
    double weight;   /* of all the rows */
    size_t *sources; /* each row's place in the caller's arrays; NULL if that is its own number */
    double *roots;   /* of the scaled weights; NULL if there are none */
    double *factors, *shifts;
    size_t workers;
    double *pairs; /* scratch for products */
} lr_sparse_rows;

/* Gives A, b and the moments of a dataset with a sparse x, or fails at its first bad cell. The
   results borrow the dataset, and from the arena. */
linreg_status lr_open_sparse_rows(lr_arena *arena, const lr_dataset *data, size_t threads,
                                  lr_sparse_rows *x, lr_mat *b, lr_moments *moments);

/* Copies A as compressed columns, without the shifts. They borrow from the arena. */
linreg_status lr_transpose_sparse(lr_arena *arena, const lr_sparse_rows *x, lr_vectors *columns);

/* r = factor * b - A w, and gradient = A^T r. */
typedef struct {
    const double *w;
    double factor;
    const double *b; /* NULL for zeros */
    double *r;       /* NULL if it isn't wanted; it may be b */
    double *gradient;
    const size_t *list; /* of `count` rows to take; or NULL, for all */
    size_t count;
} lr_sparse_product;

/* Returns |r|^2. A cancellation is left in the arena's status. */
double lr_multiply_sparse(lr_arena *arena, const lr_sparse_rows *x, lr_sparse_product product);

#endif
