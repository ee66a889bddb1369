/* A private copy of a matrix as lines, which are its rows or its columns, for the solvers that read
   it many times. */
#ifndef LR_VECTORS_H
#define LR_VECTORS_H

#include "data/dataset.h"
#include "kernels/kernels.h"

typedef struct {
    size_t count, length, stride;
    double *values;
    /* Sparse line i has the entries from starts[i] to starts[i + 1], no two with the same index.
       Dense lines have no starts, and lie `stride` apart. */
    size_t *starts;
    uint32_t *indices;
} lr_lines;

static inline lr_lines lr_dense_lines(lr_mat a) {
    return (lr_lines){.count = a.cols, .length = a.rows, .stride = a.stride, .values = a.values};
}

/* The rows that are present in a dataset with a sparse x, in an order of their own. Nothing is
   scaled but the weights. */
typedef struct {
    lr_lines x;
    lr_mat y;
    double *weights;
} lr_sparse_rows;

/* Lists the `data->present` rows of positive weight. */
void lr_list_present(const lr_dataset *data, size_t *rows);

/* Copies them, adding up entries in the same cell, or fails at the first cell that isn't finite. */
linreg_status lr_copy_sparse_rows(lr_arena *arena, const lr_dataset *data, lr_sparse_rows *copy);

/* Turns sparse rows into sparse columns. */
linreg_status lr_transpose_lines(lr_arena *arena, lr_lines rows, lr_lines *columns);

/* line . v */
static inline double lr_line_dot(const lr_lines *lines, size_t line, const double *v) {
    if (!lines->starts)
        return lr_kernels()->dot(lines->values + line * lines->stride, v, lines->length);
    const double *values = lines->values;
    const uint32_t *indices = lines->indices;
    const size_t end = lines->starts[line + 1];
    size_t k = lines->starts[line];
    double even = 0, odd = 0; /* two sums, so that neither waits for the other */
    for (; k + 1 < end; k += 2) {
        even += values[k] * v[indices[k]];
        odd += values[k + 1] * v[indices[k + 1]];
    }
    return (k < end ? even + values[k] * v[indices[k]] : even) + odd;
}

/* v += factor * line */
static inline void lr_line_add(const lr_lines *lines, size_t line, double factor, double *v) {
    if (!lines->starts) {
        lr_kernels()->axpy(factor, lines->values + line * lines->stride, v, lines->length);
        return;
    }
    for (size_t k = lines->starts[line]; k < lines->starts[line + 1]; k++)
        v[lines->indices[k]] += factor * lines->values[k];
}

#endif
