/* Reading the cells of a view that has been checked. */
#include "data/view_kind.h"

double lr_view_cell(const lr_view *view, size_t row, size_t col) {
    return lr_operations_of(view->kind)->cell(view, lr_source_row(view, row), col);
}

/* The rows of the caller's array that are `count` rows of a view, up to LR_STEP of them. */
static lr_row_list source_list(const lr_view *view, lr_row_list from, size_t count,
                               size_t room[LR_STEP]) {
    for (size_t step = view->depth; step-- > 0;) {
        const size_t *chosen = view->selections[step].rows;
        for (size_t i = 0; from.rows && i < count; i++)
            room[i] = chosen[from.rows[i]];
        from = (lr_row_list){0, from.rows ? room : chosen + from.first};
    }
    return from;
}

static void read_selected(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                          const double *shifts, lr_mat to) {
    size_t room[LR_STEP];
    for (size_t done = 0; done < to.rows; done += LR_STEP) {
        const size_t count = lr_min(LR_STEP, to.rows - done);
        lr_operations_of(view->kind)
            ->read(view, source_list(view, from, count, room), col, scales, shifts,
                   lr_part(to, done, 0, count, to.cols));
        from.first += count;
    }
}

void lr_view_read_list(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to) {
    if (to.rows == 0 || to.cols == 0)
        return;
    if (view->depth > 0)
        read_selected(view, from, col, scales, shifts, to);
    else
        lr_operations_of(view->kind)->read(view, from, col, scales, shifts, to);
}

void lr_view_copy(const lr_view *view, size_t first, size_t col, lr_mat to) {
    static const double ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    enum {
        WIDTH = sizeof ones / sizeof *ones
    };
    static const double zeros[WIDTH] = {0};
    for (size_t j = 0; j < to.cols; j += WIDTH)
        lr_view_read_columns(view, first, col + j, ones, zeros,
                             lr_cols(to, j, lr_min(WIDTH, to.cols - j)));
}

size_t lr_view_ahead(const lr_view *view, size_t first, size_t count, lr_ahead *links,
                     size_t room) {
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (count == 0 || room == 0 || view->depth > 0 || !operations || !operations->ahead)
        return 0;
    return operations->ahead(view, first, count, links, room);
}

linreg_status lr_check_finite(const lr_view *view, const char *name, size_t row, size_t col,
                              double value) {
    if (isfinite(value))
        return LINREG_OK;
    const size_t source = lr_source_row(view, row);
    return LR_FAIL_AT(LINREG_ERROR_NOT_FINITE, source, col, "%s[%zu, %zu] is %s", name, source, col,
                      isnan(value) ? "NaN" : "infinite");
}

lr_view lr_view_columns(const lr_view *view, size_t first, size_t count) {
    lr_view part = *view;
    part.values = (const char *)view->values +
                  (ptrdiff_t)first * view->col_stride * (view->kind == LR_VIEW_F32 ? 4 : 8);
    part.cols = count;
    return part;
}
