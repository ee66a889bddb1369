/* The data as iterative solvers see it: A, the features, and b, a target, both centred if there is
   an intercept, in scaled units, and with each row multiplied by the root of its weight. Least
   squares minimises |b - A w|^2.

   Every product counts its work as progress. After a cancellation, which shows in the arena's
   status, its result means nothing. */
#ifndef LR_OPERATOR_H
#define LR_OPERATOR_H

#include "solvers/sparse_rows.h"
#include "step/method.h"
#include "step/vectors.h"
#include "summary/reduce.h"

/* In place of a target: b = 0. */
#define LR_NO_TARGET SIZE_MAX

typedef struct {
    lr_form form;
    const lr_dataset *data;
    lr_moments moments;
    bool intercept;
    lr_arena *arena;
    double *lengths; /* of each column of [A b]; 0 for a feature that doesn't vary */
    lr_mat at_zero;  /* A^T b, for each target */
    lr_mat targets;  /* b, unless the form is blocks */
    /* For columns. A factor is R of A = QR, with Q^T b as its targets. */
    lr_vectors vectors;
    double *leftover; /* what a factor leaves out of each |b|^2; otherwise 0 */

    double *shifts;   /* what a sparse vector still has of its mean; otherwise 0 */
    double *residual; /* scratch */

    /* For sparse rows: */
    lr_sparse_rows rows;

    /* For reading blocks: */
    lr_block block;
    lr_frame frame;
    size_t *sources;
} lr_operator;

/* Prepares a training's rows, or fails at the first bad cell. The sparse forms need a sparse x and
   a plain design. Unless `summary` is NULL it is the triangle, and the operator has no dataset. The
   result borrows both and from the arena, and can't be moved. */
linreg_status lr_operator_init(lr_arena *arena, const lr_training *training, lr_form form,
                               const lr_reduction *summary, lr_operator *op);

/* Lists the `data->present` rows that are present, by the numbers that lr_operator_batch() takes.
 */
void lr_operator_list(const lr_operator *op, size_t *rows);

/* With r = b - A w, sets the gradient to A^T r, which points downhill, and returns |r|^2. */
double lr_operator_gradient(lr_operator *op, size_t target, const double *w, double *gradient);

/* The same over `count` listed rows, for blocks or sparse rows. NULL lists all the dataset's. */
double lr_operator_batch(lr_operator *op, size_t target, const size_t *rows, size_t count,
                         const double *w, double *gradient);

/* Returns `squares`, which is |r|^2 as computed above; but where a triangle may have left it few
   digits, computes it again from the data. The gradient is scratch. */
double lr_operator_confirm(lr_operator *op, size_t target, const double *w, double squares,
                           double *gradient);

/* For columns: sets r = b - A w, and returns |r|^2 with the leftover. */
double lr_operator_residual(lr_operator *op, size_t target, const double *w, double *r);

#endif
