/* What the files that make, open and read views share. */
#ifndef LR_VIEW_KIND_H
#define LR_VIEW_KIND_H

#include "kernels/cells.h"
#include "rows/view.h"

typedef union {
    linreg_matrix matrix;
    lr_view view;
} lr_both_forms;

/* lr_view_read_list() and lr_view_mark() for the two kinds of view that rows/derived.c computes,
   once their selections have been undone. */
void lr_read_computed(const lr_view *view, lr_row_list rows, size_t col, const double *scales,
                      const double *shifts, lr_mat to);
void lr_mark_computed(const lr_view *view, lr_row_list rows, size_t count, size_t col, size_t cols,
                      uint64_t *marks);

/* No array of doubles has more elements than this. */
#define LR_MOST_ELEMENTS ((size_t)PTRDIFF_MAX / sizeof(double))

/* The rows and columns of the caller's array. */
static inline size_t lr_source_rows(const lr_view *view) {
    return view->depth ? view->selections[0].among : view->rows;
}

static inline size_t lr_source_cols(const lr_view *view) {
    return view->picks ? view->picked[0].among : view->cols;
}

/* The column of the caller's array that is a view's column. Once names have been matched it may be
   LR_ABSENT_COLUMN or LR_AMBIGUOUS_COLUMN. */
static inline size_t lr_source_column(const lr_view *view, size_t col) {
    for (size_t step = view->picks; step-- > 0;)
        col = view->picked[step].list[col];
    return col;
}

/* Part k of a join or a stack. */
static inline const lr_view *lr_part_of(const lr_view *view, size_t k) {
    return &((const lr_both_forms *)view->values)[k].view;
}

/* The one problem of a column that is LINREG_ERROR_UNSUPPORTED. It is known by its address. */
extern const char lr_unknown_type[];

static inline lr_cells lr_listed_cells(linreg_type type, const void *first, ptrdiff_t stride,
                                       lr_row_list from) {
    const ptrdiff_t start = from.rows ? 0 : (ptrdiff_t)from.first * stride;
    return (lr_cells){type, (const char *)first + start, stride, from.rows};
}

static inline bool lr_is_long(linreg_type type) {
    return type == LINREG_TYPE_I64 || type == LINREG_TYPE_U64;
}

/* Reads 64-bit integers, which doubles can't hold, as ids. */
static inline void lr_read_long_ids(lr_cells cells, size_t count, lr_ids *ids) {
    ids->type = cells.type == LINREG_TYPE_U64 ? LR_UNSIGNED_IDS : LR_SIGNED_IDS;
    for (uint64_t i = 0, zero = ids->type.zero, bits; i < count; i++) {
        memcpy(&bits, lr_cell_at(cells, i), sizeof bits);
        ids->keys[i] = bits + zero;
    }
}

#endif
