/* What each kind of view provides. A new kind is a file view_NAME.c with its public call and its
   operations, a value of lr_view_kind, and a row of the table in view.c. */
#ifndef LR_VIEW_KIND_H
#define LR_VIEW_KIND_H

#include "data/view.h"

/* Selections are undone before these are called, so their rows are those of the caller's array. */
typedef struct {
    /* Checks all that reading relies on. Messages call the view `name`. */
    linreg_status (*check)(const lr_view *view, const char *name);
    double (*cell)(const lr_view *view, size_t row, size_t col);
    /* As lr_view_read_list(). */
    void (*read)(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                 const double *shifts, lr_mat to);
    /* As lr_view_ahead(), with room for at least one link; or NULL. */
    size_t (*ahead)(const lr_view *view, size_t first, size_t count, lr_ahead *links, size_t room);
} lr_view_operations;

extern const lr_view_operations lr_dense_view, lr_sparse_view;

/* NULL for LR_VIEW_NONE, and for a number that is no kind. */
const lr_view_operations *lr_operations_of(size_t kind);

typedef union {
    linreg_matrix matrix;
    lr_view view;
} lr_both_forms;

_Static_assert(offsetof(lr_view, col_stride) == 5 * sizeof(uint64_t),
               "a view opens with six words");

/* Word by word, since clearing and then copying the struct would take as long as predicting a row.
 */
static inline linreg_matrix lr_make_view(lr_view_kind kind, const void *values, size_t rows,
                                         size_t cols, ptrdiff_t row_stride, ptrdiff_t col_stride) {
    return (linreg_matrix){{kind, (uintptr_t)values, rows, cols, (uint64_t)row_stride,
                            (uint64_t)col_stride, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
}

/* No array of doubles has more elements than this. */
#define LR_MOST_ELEMENTS ((size_t)PTRDIFF_MAX / sizeof(double))

/* The rows of the caller's array. */
static inline size_t lr_source_rows(const lr_view *view) {
    return view->depth ? view->selections[0].among : view->rows;
}

#endif
