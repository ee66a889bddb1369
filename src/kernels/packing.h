/* Kernels that copy the caller's cells into a block. Part of block_loops.c. */
#ifndef LR_PACKING_H
#define LR_PACKING_H

#include "kernels/ahead.h"

INLINE double cell(const void *values, bool floats, ptrdiff_t at) {
    return floats ? ((const float *)values)[at] : ((const double *)values)[at];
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

enum {
    HALF = LANES / 2
};

/* HALF cells from each of two places. */
INLINE vec two_halves(const void *values, bool floats, ptrdiff_t low, ptrdiff_t high) {
    const double *doubles = values;
    const float *narrow = values;
#if LANES == 8
    if (floats)
        return _mm512_cvtps_pd(_mm256_insertf128_ps(
            _mm256_castps128_ps256(_mm_loadu_ps(narrow + low)), _mm_loadu_ps(narrow + high), 1));
    return _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(doubles + low)),
                              _mm256_loadu_pd(doubles + high), 1);
#else
#define PLACE(lane, cells) cells[(lane) < HALF ? low + (lane) : high + (lane)-HALF]
    return floats ? (vec){EACH_LANE(PLACE, narrow)} : (vec){EACH_LANE(PLACE, doubles)};
#undef PLACE
#endif
}

/* LANES cells side by side. A load across two lines that aren't in the first cache takes three
 * times as long, and by halves only every other one crosses. */
INLINE vec cells(const void *values, bool floats, ptrdiff_t at) {
    return floats       ? load_f32((const float *)values + at)
           : LANES == 8 ? two_halves(values, false, at, at + HALF)
                        : load((const double *)values + at);
}

static void copy(const void *from, bool floats, size_t count, double scale, double shift,
                 double *to) {
    size_t i = 0;
    for (; !floats && i + LANES <= count; i += LANES)
        store(to + i, load((const double *)from + i) * scale - shift);
    for (; i < count; i++)
        to[i] = cell(from, floats, (ptrdiff_t)i) * scale - shift;
}

INLINE ptrdiff_t row_offset(lr_rows from, size_t row) {
    return from.offsets ? from.offsets[row] : (ptrdiff_t)row * from.stride;
}

/* HALF columns of LANES rows, whose cells lie side by side. The rows are paired so that no shuffle
   overwrites its operand. */
INLINE void read_half_square(lr_rows from, size_t row, vec *columns) {
    vec v[HALF];
    UNROLLED for (size_t k = 0; k < HALF; k++) {
        const size_t first = row + k / 2 * 4 + k % 2;
        v[k] = two_halves(from.values, from.floats, row_offset(from, first),
                          row_offset(from, first + lr_min(HALF, 2)));
    }
    UNROLLED for (size_t k = 0; k < HALF; k++) {
        columns[k] = HALF == 1 ? v[0]
                     : k % 2   ? odd_groups(v[k - 1], v[k], 1)
                               : even_groups(v[k], v[(k + 1) % HALF], 1);
    }
#if LANES == 8
    UNROLLED for (size_t k = 0; k < 2; k++) {
        const vec a = columns[k], b = columns[k + 2];
        columns[k] = _mm512_shuffle_f64x2(a, b, 0x88);
        columns[k + 2] = _mm512_shuffle_f64x2(a, b, 0xdd);
    }
#endif
}

/* Fills `count` columns, which is 1 or HALF, in a whole number of vectors of rows from `first`. */
INLINE void read_columns(lr_rows from, size_t j, size_t count, size_t first, size_t end,
                         const double *scales, const double *shifts, lr_mat to) {
    vec scale[HALF], shift[HALF], columns[HALF];
    UNROLLED for (size_t k = 0; k < count; k++) {
        scale[k] = splat(scales[j + k]);
        shift[k] = splat(-shifts[j + k]);
    }
    from.values =
        (const char *)from.values + (ptrdiff_t)j * from.col_stride * (from.floats ? 4 : 8);
#define GATHER(lane, row) cell(from.values, from.floats, row_offset(from, (row) + (lane)))
    for (size_t i = first; i < end; i += LANES) {
        if (count > 1)
            read_half_square(from, i, columns);
        else if (!from.offsets && from.stride == 1)
            columns[0] = cells(from.values, from.floats, (ptrdiff_t)i);
        else
            columns[0] = (vec){EACH_LANE(GATHER, i)};
        UNROLLED for (size_t k = 0; k < count; k++) {
            store(lr_col(to, j + k) + i, multiply_add(columns[k], scale[k], shift[k]));
        }
    }
#undef GATHER
}

INLINE void read_as(lr_rows from, const double *scales, const double *shifts, lr_mat to) {
    const size_t whole = to.rows / LANES * LANES;
    const bool by_rows = from.col_stride == 1 && to.cols >= HALF;
    for (size_t j = 0; !by_rows && j < to.cols; j++)
        read_columns(from, j, 1, 0, whole, scales, shifts, to);
    /* A strip's lines stay in the first cache until all their columns have been read. */
    const size_t strip = to.cols > 128 ? 16 : 64;
    for (size_t i = 0; by_rows && i < whole; i += strip)
        for (size_t j = 0; j < to.cols; j += HALF) /* the last few may overlap those before */
            read_columns(from, lr_min(j, to.cols - HALF), HALF, i, lr_min(i + strip, whole), scales,
                         shifts, to);
}

/* The rows that fill whole vectors. It is apart so that a few rows needn't wait for it to start. */
static __attribute__((noinline)) void read_vectors(const lr_rows *from, const double *scales,
                                                   const double *shifts, const lr_mat *to) {
    const lr_rows own = *from;
    if (own.floats)
        read_as((lr_rows){own.values, own.offsets, own.stride, own.col_stride, true}, scales,
                shifts, *to);
    else if (own.offsets)
        read_as((lr_rows){own.values, own.offsets, 0, own.col_stride, false}, scales, shifts, *to);
    else if (own.stride == 1)
        read_as((lr_rows){own.values, NULL, 1, own.col_stride, false}, scales, shifts, *to);
    else
        read_as((lr_rows){own.values, NULL, own.stride, own.col_stride, false}, scales, shifts,
                *to);
}

static void read_rows(const lr_rows *from, const double *scales, const double *shifts,
                      const lr_mat *to) {
    if (to->rows >= LANES)
        read_vectors(from, scales, shifts, to);
    for (size_t j = 0; to->rows % LANES != 0 && j < to->cols; j++)
        for (size_t i = to->rows / LANES * LANES; i < to->rows; i++)
            lr_col(*to, j)[i] = cell(from->values, from->floats,
                                     row_offset(*from, i) + (ptrdiff_t)j * from->col_stride) *
                                    scales[j] -
                                shifts[j];
}

#endif
