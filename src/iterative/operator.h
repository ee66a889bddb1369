/* The data as iterative solvers see it: A, the features, and b, a target, both centred if there is
   an intercept, in scaled units, and with each row multiplied by the root of its weight. Least
   squares minimises |b - A w|^2. */
#ifndef LR_OPERATOR_H
#define LR_OPERATOR_H

#include "direct/method.h"
#include "iterative/vectors.h"
#include "reduce/moments.h"

/* In place of a target: b = 0. */
#define LR_NO_TARGET SIZE_MAX

typedef struct {
    lr_form form; /* for LR_BY_GRAM the vectors are A^T A, and the targets A^T b */
    const lr_dataset *data;
    lr_moments moments;
    bool intercept;
    double *lengths; /* of each column of [A b]; 0 for a feature that doesn't vary */
    lr_mat at_zero;  /* A^T b, for each target */

    /* Centring would fill a sparse matrix, so A is what is held less roots * shifts^T. */
    lr_vectors vectors;
    lr_mat targets;
    double *roots, *shifts;

    double *residual;    /* see lr_operator_residual() */
    double cancellation; /* of the Gram matrix */
    /* For reading blocks: */
    lr_block block;
    lr_frame frame;
    size_t *sources;
} lr_operator;

/* Prepares a dataset that has rows present, or fails at its first bad cell. The sparse forms need a
   sparse x and a plain design. The result borrows the dataset, and from the arena. */
linreg_status lr_operator_init(lr_arena *arena, const lr_dataset *data, bool intercept,
                               lr_form form, const lr_run *run, lr_operator *op);

/* The part of that which gives the moments and the sparse rows. */
linreg_status lr_operator_copy_sparse(lr_arena *arena, const lr_run *run, lr_operator *op);

/* Reads into op->block as many as fit of rows[first] to rows[end - 1]. NULL lists every row. */
void lr_operator_read(lr_operator *op, const size_t *rows, size_t first, size_t end);

/* With r = b - A w, sets the gradient to A^T r, which points downhill, and returns |r|^2. */
double lr_operator_gradient(lr_operator *op, size_t target, const double *w, double *gradient);

/* The same over `count` rows, for blocks or sparse rows. NULL lists the first ones. Blocks number
   their rows as the dataset does, while sparse rows are only those that are present. */
double lr_operator_batch(lr_operator *op, size_t target, const size_t *rows, size_t count,
                         const double *w, double *gradient);

/* For sparse rows: replaces u by factor * u - A w, sets `product` to A^T u, and returns |u|^2. */
double lr_operator_exchange(const lr_operator *op, const double *w, double factor, double *u,
                            double *product);

/* For columns, sets op->residual to r; for the Gram matrix, to A^T r. Returns |r|^2. */
double lr_operator_residual(lr_operator *op, size_t target, const double *w);

/* Returns `squares`, which is |r|^2 as computed above; but where the Gram matrix has left it few
   digits, computes it again from the data. The gradient is scratch. */
double lr_operator_confirm(lr_operator *op, size_t target, const double *w, double squares,
                           double *gradient);

#endif
