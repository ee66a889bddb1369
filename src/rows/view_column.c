/* One column of any numeric type. Its stride counts bytes. */
#include "rows/view_kind.h"

linreg_matrix linreg_column(linreg_type type, const void *first, size_t rows, ptrdiff_t stride) {
    lr_both_forms made = {lr_make_view(LR_VIEW_COLUMN, first, rows, 1, stride, 0)};
    made.view.type = (size_t)type;
    return made.matrix;
}

static linreg_status open_column(lr_arena *arena, lr_view *view, const char *name) {
    (void)arena;
    const size_t rows = lr_source_rows(view);
    if (view->type > LINREG_TYPE_U64)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "a column of %s has the type %d, which there isn't",
                       name, (int)view->type);
    if (!view->values && rows > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the values of a column of %s are NULL", name);
    if (rows > LR_MOST_ELEMENTS || !lr_is_addressable(rows, view->row_stride))
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "a column of %s has %zu rows, %td bytes apart, which is past what memory "
                       "can hold",
                       name, rows, view->row_stride);
    return LINREG_OK;
}

static lr_cells cells_of(const lr_view *view, lr_row_list from) {
    return lr_listed_cells((linreg_type)view->type, view->values, view->row_stride, from);
}

static void read_column(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                        const double *shifts, lr_mat to) {
    (void)col;
    lr_cell_kernels()->convert(cells_of(view, from), to.rows, *scales, *shifts, to.values);
}

static size_t column_ahead(const lr_view *view, size_t first, size_t count, size_t col, size_t cols,
                           lr_ahead *links, size_t room) {
    (void)col;
    (void)cols;
    (void)room;
    if (view->row_stride <= 0 || view->row_stride > 64)
        return 0;
    *links = (lr_ahead){.span = cells_of(view, (lr_row_list){first, NULL}).first,
                        .spans = 1,
                        .length = count * (size_t)view->row_stride};
    return 1;
}

static void mark_column(const lr_view *view, lr_row_list from, size_t count, size_t col,
                        size_t cols, uint64_t *marks) {
    (void)col;
    (void)cols;
    if (lr_is_floating((linreg_type)view->type))
        lr_cell_kernels()->mark_nans(cells_of(view, from), count, marks);
}

static bool column_ids(const lr_view *view, lr_row_list from, size_t count, size_t col,
                       lr_ids *ids) {
    (void)col;
    return lr_read_long_ids(cells_of(view, from), count, ids);
}

const lr_view_operations lr_column_view = {.open = open_column,
                                           .read = read_column,
                                           .ahead = column_ahead,
                                           .mark = mark_column,
                                           .ids = column_ids};
