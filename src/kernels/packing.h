/* Kernels that copy the caller's cells into a block. Part of block_loops.c. */
#ifndef LR_PACKING_H
#define LR_PACKING_H

#include "kernels/ahead.h"

INLINE double cell(const void *values, bool floats, ptrdiff_t at) {
    return floats ? ((const float *)values)[at] : ((const double *)values)[at];
}

INLINE vec cells(const void *values, bool floats, ptrdiff_t at) {
    return floats ? load_f32((const float *)values + at) : load((const double *)values + at);
}

INLINE void copy_as(const void *from, bool floats, size_t count, double scale, double shift,
                    double *to) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i, cells(from, floats, (ptrdiff_t)i) * scale - shift);
    for (; i < count; i++)
        to[i] = cell(from, floats, (ptrdiff_t)i) * scale - shift;
}

static void copy(const void *from, bool floats, size_t count, double scale, double shift,
                 double *to) {
    if (floats)
        copy_as(from, true, count, scale, shift, to);
    else
        copy_as(from, false, count, scale, shift, to);
}

static void fill(double value, double *to, size_t count) {
    size_t i = 0;
    for (; i < count && (uintptr_t)(to + i) % sizeof(vec) != 0; i++)
        to[i] = value;
    for (; i + LANES <= count; i += LANES)
        store(to + i, splat(value));
    for (; i < count; i++)
        to[i] = value;
}

INLINE ptrdiff_t row_offset(lr_rows from, size_t row) {
    return from.offsets ? from.offsets[row] : (ptrdiff_t)row * from.stride;
}

/* LANES rows from `row`: whole squares of cells, then the last few columns one by one. */
INLINE void transpose_strip(lr_rows from, bool floats, const double *scales, const double *shifts,
                            size_t row, lr_mat to) {
    ptrdiff_t at[LANES];
    UNROLLED for (size_t k = 0; k < LANES; k++) {
        at[k] = row_offset(from, row + k);
    }
    size_t j = 0;
    for (; to.cols >= LANES && j + LANES / 2 < to.cols; j += LANES) {
        j = lr_min(j, to.cols - LANES); /* the last square may overlap the one before */
        vec square[LANES];
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            square[k] = cells(from.values, floats, at[k] + (ptrdiff_t)j);
        }
        transpose_square(square);
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            store(lr_col(to, j + k) + row, square[k] * scales[j + k] - shifts[j + k]);
        }
    }
#define GATHER(lane, col) cell(from.values, floats, at[lane] + (ptrdiff_t)(col))
    for (; j < to.cols; j++)
        store(lr_col(to, j) + row, (vec){EACH_LANE(GATHER, j)} * scales[j] - shifts[j]);
#undef GATHER
}

INLINE void transpose_as(lr_rows from, bool floats, const double *scales, const double *shifts,
                         lr_mat to) {
    size_t i = 0;
    for (; i + LANES <= to.rows; i += LANES)
        transpose_strip(from, floats, scales, shifts, i, to);
    for (; i < to.rows; i++)
        for (size_t j = 0; j < to.cols; j++)
            lr_col(to, j)[i] =
                cell(from.values, floats, row_offset(from, i) + (ptrdiff_t)j) * scales[j] -
                shifts[j];
}

static void transpose(lr_rows from, const double *scales, const double *shifts, lr_mat to) {
    if (from.floats)
        transpose_as(from, true, scales, shifts, to);
    else
        transpose_as(from, false, scales, shifts, to);
}

#endif
