/* A private copy of a matrix as vectors, which are its rows or its columns, for the solvers that
   read it many times. */
#ifndef LR_VECTORS_H
#define LR_VECTORS_H

#include "data/dataset.h"
#include "kernels/kernels.h"

typedef struct {
    size_t count, length, stride;
    double *values;
    /* Sparse vector i has the entries from starts[i] to starts[i + 1], no two with the same index.
       Dense vectors have no starts, and lie `stride` apart. */
    size_t *starts;
    uint32_t *indices;
} lr_vectors;

static inline lr_vectors lr_dense_vectors(lr_mat a) {
    return (lr_vectors){.count = a.cols, .length = a.rows, .stride = a.stride, .values = a.values};
}

/* The rows that are present in a dataset with a sparse x, in an order of their own. Nothing is
   scaled but the weights. */
typedef struct {
    lr_vectors x;
    lr_mat y;
    double *weights;
} lr_sparse_rows;

/* Lists the `data->present` rows of positive weight. */
void lr_list_present(const lr_dataset *data, size_t *rows);

/* Copies them, adding up entries in the same cell, or fails at the first cell that isn't finite. */
linreg_status lr_copy_sparse_rows(lr_arena *arena, const lr_dataset *data, lr_sparse_rows *copy);

/* Turns sparse rows into sparse columns. */
linreg_status lr_transpose_vectors(lr_arena *arena, lr_vectors rows, lr_vectors *columns);

/* vector . v */
static inline double lr_vector_dot(const lr_vectors *vectors, size_t vector, const double *v) {
    if (!vectors->starts)
        return lr_kernels()->dot(vectors->values + vector * vectors->stride, v, vectors->length);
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
        lr_kernels()->axpy(factor, vectors->values + vector * vectors->stride, v, vectors->length);
        return;
    }
    for (size_t k = vectors->starts[vector]; k < vectors->starts[vector + 1]; k++)
        v[vectors->indices[k]] += factor * vectors->values[k];
}

#endif
