/* The family of kernels that convert single columns of the caller's cells. */
#ifndef LR_CELLS_H
#define LR_CELLS_H

#include "kernels/family.h"

#include <linreg/matrix.h>

/* Cell i is at first + i * stride, or unless `rows` is NULL at first + rows[i] * stride. It may
   have any alignment. */
typedef struct {
    linreg_type type;
    const char *first;
    ptrdiff_t stride;
    const size_t *rows;
} lr_cells;

static inline size_t lr_type_size(linreg_type type) {
    switch (type) {
    case LINREG_TYPE_I8:
    case LINREG_TYPE_U8:
        return 1;
    case LINREG_TYPE_I16:
    case LINREG_TYPE_U16:
        return 2;
    case LINREG_TYPE_F32:
    case LINREG_TYPE_I32:
    case LINREG_TYPE_U32:
        return 4;
    default:
        return 8;
    }
}

static inline const char *lr_cell_at(lr_cells cells, size_t i) {
    return cells.first + (ptrdiff_t)(cells.rows ? cells.rows[i] : i) * cells.stride;
}

/* *Marks* are a bit for each row, from the lowest of the first word. */
static inline void lr_set_mark(uint64_t *marks, size_t i, bool set) {
    marks[i / 64] |= (uint64_t)set << i % 64;
}

/* Clears the first mark in word `*i / 64` or later, and gives its row. Start `i` at 0. Returns
   false if there is none among `count` rows. */
static inline bool lr_pop_mark(uint64_t *marks, size_t count, size_t *i) {
    for (size_t word = *i / 64; word * 64 < count; word++) {
        if (marks[word] == 0)
            continue;
        *i = word * 64 + (size_t)__builtin_ctzll(marks[word]);
        marks[word] &= marks[word] - 1;
        return true;
    }
    return false;
}

/* Sets the cells that are marked. A branch for each mark would be mispredicted, so a word's first
 * two stores are always made, to a spare cell if it has fewer marks. */
static inline void lr_fill_marked(double value, const uint64_t *marks, size_t count, double *to) {
    double spare, *cells[2] = {&spare};
    uint64_t any = 0;
    for (size_t first = 0; first < count; first += 64)
        any |= marks[first / 64];
    for (size_t first = 0; any && first < count; first += 64)
        for (uint64_t left = marks[first / 64], stores = 0; stores < 2 || left;
             stores++, left &= left - 1) {
            cells[1] = to + first + (__builtin_ctzll(left | (uint64_t)1 << 63) & -(left != 0));
            *cells[left != 0] = value;
        }
}

static inline bool lr_is_floating(linreg_type type) {
    return type == LINREG_TYPE_F64 || type == LINREG_TYPE_F32;
}

typedef struct {
    /* to[i] = from[i] * scale - shift. */
    void (*convert)(lr_cells from, size_t count, double scale, double shift, double *to);
    /* to[i] = from[i] + 2^63. Returns false unless all are whole numbers below 2^51 in size. */
    bool (*keys)(const double *from, size_t count, uint64_t *to);
    /* to[i] = from[i] if it is a whole number below `levels`, or else UINT32_MAX. Returns whether
       all were. */
    bool (*levels)(const double *from, size_t count, size_t levels, uint32_t *to);
    /* Marks the cells that are NaN, which must be doubles or floats. */
    void (*mark_nans)(lr_cells from, size_t count, uint64_t *marks);
    /* to = a + b, or with another of the symbols - * /. `to` may be `a`. */
    void (*arithmetic)(char symbol, const double *a, const double *b, size_t count, double *to);
} lr_cell_kernel_set;

LR_DECLARE_KERNELS(lr_cell_kernel_set, lr_cell_kernels)

static inline void lr_mark_doubles(const double *cells, size_t count, uint64_t *marks) {
    const lr_cells from = {LINREG_TYPE_F64, (const char *)cells, sizeof(double), NULL};
    lr_cell_kernels()->mark_nans(from, count, marks);
}

#endif
