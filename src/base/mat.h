/* The library's own matrices: column-major, as LAPACK has them, and passed by value. */
#ifndef LR_MAT_H
#define LR_MAT_H

#include "base/memory.h"

#include <string.h>

typedef struct {
    double *values;
    size_t rows, cols;
    size_t stride; /* from one column to the next; at least 1 and at least `rows` */
} lr_mat;

static inline double *lr_col(lr_mat a, size_t col) {
    return a.values + col * a.stride;
}

static inline lr_mat lr_mat_of(double *values, size_t rows, size_t cols) {
    return (lr_mat){values, rows, cols, lr_max(rows, 1)};
}

/* The rows x cols part of a whose first cell is (row, col). */
static inline lr_mat lr_part(lr_mat a, size_t row, size_t col, size_t rows, size_t cols) {
    return (lr_mat){a.values && rows && cols ? lr_col(a, col) + row : a.values, rows, cols,
                    a.stride};
}

static inline lr_mat lr_cols(lr_mat a, size_t col, size_t cols) {
    return lr_part(a, 0, col, a.rows, cols);
}

/* A matrix of zeros. Check the arena's status before using it. */
static inline lr_mat lr_take_mat(lr_arena *arena, size_t rows, size_t cols) {
    return lr_mat_of(lr_take_zeros(arena, lr_max(rows, 1), cols * sizeof(double)), rows, cols);
}

/* GCC would expand a short memcpy() into a string instruction, which is slow to start. */
static inline void lr_mat_copy(lr_mat from, lr_mat to) {
    for (size_t j = 0; j < from.cols; j++)
        memmove(lr_col(to, j), lr_col(from, j), from.rows * sizeof(double));
}

static inline void lr_mat_clear(lr_mat a) {
    for (size_t j = 0; j < a.cols; j++)
        memset(lr_col(a, j), 0, a.rows * sizeof(double));
}

#endif
