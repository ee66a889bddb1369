/* The data as iterative solvers see it: A, the features, and b, a target, both centred if there is
   an intercept, in scaled units, and with each row multiplied by the root of its weight. Least
   squares minimises |b - A w|^2.

   Every product counts its work as progress. After a cancellation, which shows in the arena's
   status, its result means nothing. */
#ifndef LR_OPERATOR_H
#define LR_OPERATOR_H

#include "kernels/kernels.h"
#include "solvers/sparse_rows.h"
#include "step/method.h"
#include "summary/reduce.h"

/* A private matrix as column vectors, for the solvers that read one column at a time. */
typedef struct {
    size_t count, length, stride;
    double *values;
    bool triangular; /* then vector j has only zeros past its place j */
    /* Sparse vector j has the entries from starts[j] to starts[j + 1]. Dense vectors have no
       starts, and lie `stride` apart. */
    size_t *starts;
    uint32_t *indices;
} lr_vectors;

static inline lr_vectors lr_dense_vectors(lr_mat a) {
    return (lr_vectors){.count = a.cols, .length = a.rows, .stride = a.stride, .values = a.values};
}

/* How many cells a product with a vector reads. */
static inline size_t lr_vector_cells(const lr_vectors *vectors, size_t vector) {
    if (vectors->starts)
        return vectors->starts[vector + 1] - vectors->starts[vector];
    return vectors->triangular ? vector + 1 : vectors->length;
}

/* vector . v */
static inline double lr_vector_dot(const lr_vectors *vectors, size_t vector, const double *v) {
    if (!vectors->starts)
        return lr_kernels()->dot(vectors->values + vector * vectors->stride, v,
                                 lr_vector_cells(vectors, vector));
    const double *values = vectors->values;
    const uint32_t *indices = vectors->indices;
    const size_t end = vectors->starts[vector + 1];
    size_t k = vectors->starts[vector];
    double even = 0, odd = 0; /* two sums, so that neither waits for the other */
    for (; k + 1 < end; k += 2) {
        even += values[k] * v[indices[k]];
        odd += values[k + 1] * v[indices[k + 1]];
    }
    return (k < end ? even + values[k] * v[indices[k]] : even) + odd;
}

/* v += factor * vector */
static inline void lr_vector_add(const lr_vectors *vectors, size_t vector, double factor,
                                 double *v) {
    if (!vectors->starts) {
        lr_kernels()->axpy(factor, vectors->values + vector * vectors->stride, v,
                           lr_vector_cells(vectors, vector));
        return;
    }
    for (size_t k = vectors->starts[vector]; k < vectors->starts[vector + 1]; k++)
        v[vectors->indices[k]] += factor * vectors->values[k];
}

/* In place of a target: b = 0. */
#define LR_NO_TARGET SIZE_MAX

typedef struct {
    lr_form form;
    const lr_dataset *data;
    lr_moments moments;
    bool intercept;
    lr_arena *arena;
    const lr_run *run;
    uint64_t cells;  /* that products have read */
    double *lengths; /* of each column of [A b]; 0 for a feature that doesn't vary */
    lr_mat at_zero;  /* A^T b, for each target */
    lr_mat targets;  /* b, unless the form is blocks */
    double *shifts;  /* what is still to be taken from each column of [A b], as it is read */

    /* For columns. A triangle is R of A = QR, with Q^T b as its targets. */
    lr_vectors vectors;
    double *leftover; /* what a triangle leaves out of each |b|^2; otherwise 0 */
    double *roots;    /* for sparse columns, where A is the vectors less roots * shifts^T */
    double *residual; /* see lr_operator_residual() */

    /* For sparse rows: */
    lr_sparse_rows rows;

    /* For reading blocks: */
    lr_block block;
    lr_frame frame;
    size_t *sources;
} lr_operator;

/* Prepares a dataset that has rows present, or fails at its first bad cell. The sparse forms need a
   sparse x and a plain design. The result borrows the dataset and from the arena, and can't be
   moved. */
linreg_status lr_operator_init(lr_arena *arena, const lr_dataset *data, bool intercept,
                               lr_form form, const lr_run *run, lr_operator *op);

/* The same for the rows of a square reduction, which it borrows and overwrites. It has no dataset.
 */
linreg_status lr_operator_of_reduction(lr_arena *arena, const lr_reduction *reduction,
                                       bool intercept, const lr_run *run, lr_operator *op);

/* Counts some work, and says whether to go on. Only on the caller's thread. */
static inline bool lr_operator_count(lr_operator *op, size_t cells) {
    op->cells += cells;
    return lr_progress(op->arena, 3 * (double)cells) == LINREG_OK;
}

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

/* The rest is for columns. Their vectors of rows are kept centred, that is, orthogonal to the roots
   if there is an intercept, so that a product with one needs no shift. */

/* Sets r = b - A w, and returns |r|^2 with the leftover. */
double lr_operator_residual(lr_operator *op, size_t target, const double *w, double *r);

/* Centres v again, after sparse vectors were added to it without their shifts. */
void lr_operator_centre(lr_operator *op, double *v);

/* Some features, for products with their columns alone. */
typedef struct {
    size_t *features; /* NULL for the first `count` */
    size_t count;
} lr_subset;

/* v += factor * the sum over k of amounts[k] * the subset's column k. */
void lr_operator_add(lr_operator *op, lr_subset subset, double factor, const double *amounts,
                     double *v);

/* products[k] = the subset's column k . v */
void lr_operator_dots(lr_operator *op, lr_subset subset, const double *v, double *products);

#endif
