/* A private matrix as column vectors, for the solvers that read one column at a time. */
#ifndef LR_VECTORS_H
#define LR_VECTORS_H

#include "kernels/kernels.h"
#include "solvers/sparse_rows.h"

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

#endif
