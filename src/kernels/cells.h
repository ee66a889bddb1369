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

typedef struct {
    /* to[i] = from[i] * scale - shift. */
    void (*convert)(lr_cells from, size_t count, double scale, double shift, double *to);
    /* to[i] = from[i] + 2^63. Returns false unless all are whole numbers below 2^51 in size. */
    bool (*keys)(const double *from, size_t count, uint64_t *to);
    /* to[i] = from[i] if it is a whole number below `levels`, or else UINT32_MAX. Returns whether
       all were. */
    bool (*levels)(const double *from, size_t count, size_t levels, uint32_t *to);
    /* marks[i] becomes NaN where cells[i] is. */
    void (*mark_nans)(const double *cells, size_t count, double *marks);
    /* Replaces NaNs by 0, and counts them. */
    size_t (*clear_nans)(double *cells, size_t count);
} lr_cell_kernel_set;

LR_DECLARE_KERNELS(lr_cell_kernel_set, lr_cell_kernels)

#endif
