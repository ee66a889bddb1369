/* What a linreg_matrix holds, and reading its cells. data/view_kind.h has what a kind provides. */
#ifndef LR_VIEW_H
#define LR_VIEW_H

#include "kernels/kernels.h"

#include <linreg/matrix.h>

/* A zeroed linreg_matrix is LR_VIEW_NONE. */
typedef enum {
    LR_VIEW_NONE,
    LR_VIEW_F64,
    LR_VIEW_F32,
    LR_VIEW_CSR32,
    LR_VIEW_CSR64
} lr_view_kind;

enum {
    LR_MOST_SELECTIONS = 2,
    LR_STEP = 256 /* rows that are worked on at a time, on the stack */
};

typedef struct {
    size_t kind; /* an lr_view_kind */
    const void *values;
    size_t rows, cols; /* rows after selection */
    union {
        struct {
            ptrdiff_t row_stride, col_stride;
        };
        struct {
            const void *row_starts, *columns;
            size_t entries;
        };
    };
    size_t depth; /* how many times rows were selected */
    /* Each selection picks from `among` rows. The first picks from the caller's array. */
    struct {
        const size_t *rows;
        size_t among;
    } selections[LR_MOST_SELECTIONS];
} lr_view;

/* Unpacks a matrix and checks its pointers, sizes, selections and sparse structure, so that its
   cells can be read with no more checks. It may have no rows. Messages call it `name`. */
linreg_status lr_view_open(const linreg_matrix *matrix, const char *name, lr_view *view);

/* The columns of a matrix that has not been opened, or 0 if it is not a view. */
size_t lr_matrix_cols(const linreg_matrix *matrix);

/* The cells of such a matrix if it is one row of `cols` doubles side by side; or else NULL. */
const double *lr_single_row(const linreg_matrix *matrix, size_t cols);

static inline bool lr_view_is_sparse(const lr_view *view) {
    return view->kind == LR_VIEW_CSR32 || view->kind == LR_VIEW_CSR64;
}

/* The row of the caller's array that is a view's row. */
static inline size_t lr_source_row(const lr_view *view, size_t row) {
    for (size_t step = view->depth; step-- > 0;)
        row = view->selections[step].rows[row];
    return row;
}

/* The first entry of a sparse source row. The next row's first entry ends it. */
static inline size_t lr_row_start(const lr_view *view, size_t source_row) {
    return (size_t)(view->kind == LR_VIEW_CSR32 ? ((const int32_t *)view->row_starts)[source_row]
                                                : ((const int64_t *)view->row_starts)[source_row]);
}

static inline size_t lr_entry_column(const lr_view *view, size_t entry) {
    return (size_t)(view->kind == LR_VIEW_CSR32 ? ((const int32_t *)view->columns)[entry]
                                                : ((const int64_t *)view->columns)[entry]);
}

/* One cell of any view. For a sparse one it searches the row. */
double lr_view_cell(const lr_view *view, size_t row, size_t col);

/* The rows from `first` on; or unless `rows` is NULL, up to LR_STEP listed ones. */
typedef struct {
    size_t first;
    const size_t *rows;
} lr_row_list;

static inline size_t lr_listed_row(lr_row_list list, size_t i) {
    return list.rows ? list.rows[i] : list.first + i;
}

/* to(i, j) = view(listed row i, col + j) * scales[j] - shifts[j]. */
void lr_view_read_list(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to);

/* The same for the rows from `first`. */
static inline void lr_view_read_columns(const lr_view *view, size_t first, size_t col,
                                        const double *scales, const double *shifts, lr_mat to) {
    lr_view_read_list(view, (lr_row_list){first, NULL}, col, scales, shifts, to);
}

/* The same for all of a view's columns. */
static inline void lr_view_read(const lr_view *view, size_t first, const double *scales,
                                const double *shifts, lr_mat to) {
    lr_view_read_columns(view, first, 0, scales, shifts, to);
}

/* to(i, j) = view(first + i, col + j). */
void lr_view_copy(const lr_view *view, size_t first, size_t col, lr_mat to);

static inline void lr_view_read_column(const lr_view *view, size_t col, size_t first, size_t count,
                                       double *to) {
    lr_view_copy(view, first, col, lr_mat_of(to, count, 1));
}

/* Writes up to `room` links to the memory that reading some rows will touch, and counts them. */
size_t lr_view_ahead(const lr_view *view, size_t first, size_t count, lr_ahead *links, size_t room);

/* Some of a view's rows, as a view. It borrows `rows`, or if the view is a selection already,
   `sources`, which is room for `count` row numbers. A view of nothing stays so. */
lr_view lr_view_select(const lr_view *view, const size_t *rows, size_t count, size_t *sources);

/* Some of the columns of a dense view, as a view. */
lr_view lr_view_columns(const lr_view *view, size_t first, size_t count);

/* Fails with "name[row, col] is NaN" or "is infinite" if the value is, for a view's row. */
linreg_status lr_check_finite(const lr_view *view, const char *name, size_t row, size_t col,
                              double value);

#endif
