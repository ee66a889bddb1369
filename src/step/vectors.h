/* A matrix as column vectors, dense or sparse, for the solvers that read one column at a time. */
#ifndef LR_VECTORS_H
#define LR_VECTORS_H

#include "base/parallel.h"
#include "kernels/kernels.h"

typedef struct {
    size_t count, length, stride;
    double *values;
    bool triangular; /* then vector j has only zeros past its place j */
    /* Sparse vector j has the entries from starts[j] to starts[j + 1]. Dense vectors have no
       starts, and lie `stride` apart. */
    size_t *starts;
    uint32_t *indices;
    /* NULL; or the vectors are stored without centring, and stand for their parts orthogonal to
       these roots of the weights, whose squares add up to `weight`. A product with a vector that is
       centred needs no correction. */
    const double *roots;
    double weight;
    lr_arena *arena; /* that hears of the work */
    uint64_t cells;  /* that have been read */
} lr_vectors;

/* Some of the vectors. */
typedef struct {
    size_t *features; /* NULL for the first `count` */
    size_t count;
} lr_subset;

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

/* Counts some work, and says whether to go on. After a cancellation, which the arena remembers,
   loops end early with results that mean nothing. */
static inline bool lr_count_cells(lr_vectors *vectors, size_t cells) {
    vectors->cells += cells;
    return lr_progress(vectors->arena, 3 * (double)cells) == LINREG_OK;
}

/* Centres v again, after lr_vector_add(). */
static inline void lr_vectors_centre(lr_vectors *vectors, double *v) {
    const double *roots = vectors->roots;
    if (roots && lr_count_cells(vectors, vectors->length / 2))
        lr_kernels()->axpy(-lr_kernels()->dot(roots, v, vectors->length) / vectors->weight, roots,
                           v, vectors->length);
}

/* v += factor * the sum over k of amounts[k] * the subset's vector k, centred. */
static inline void lr_vectors_add(lr_vectors *vectors, lr_subset subset, double factor,
                                  const double *amounts, double *v) {
    for (size_t k = 0; k < subset.count; k++) {
        const size_t j = subset.features ? subset.features[k] : k;
        if (amounts[k] != 0 && lr_count_cells(vectors, 1 + lr_vector_cells(vectors, j)))
            lr_vector_add(vectors, j, factor * amounts[k], v);
    }
    lr_vectors_centre(vectors, v);
}

/* products[k] = the subset's vector k . v */
static inline void lr_vectors_dot(lr_vectors *vectors, lr_subset subset, const double *v,
                                  double *products) {
    for (size_t k = 0; k < subset.count; k++) {
        const size_t j = subset.features ? subset.features[k] : k;
        const bool goes_on = lr_count_cells(vectors, 1 + lr_vector_cells(vectors, j));
        products[k] = goes_on ? lr_vector_dot(vectors, j, v) : 0;
    }
}

#endif
