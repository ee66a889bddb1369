/* Reading the cells of a view that has been checked. */
#include "data/view.h"
#include "kernels/kernels.h"

static const void *element(const lr_view *view, ptrdiff_t at) {
    if (view->kind == LR_VIEW_F32)
        return (const float *)view->values + at;
    return (const double *)view->values + at;
}

double lr_view_cell(const lr_view *view, size_t row, size_t col) {
    const size_t source = lr_source_row(view, row);
    if (lr_view_is_sparse(view)) {
        double sum = 0;
        for (size_t k = lr_row_start(view, source); k < lr_row_start(view, source + 1); k++)
            if (lr_entry_column(view, k) == col)
                sum += ((const double *)view->values)[k];
        return sum;
    }
    const void *cell =
        element(view, (ptrdiff_t)source * view->row_stride + (ptrdiff_t)col * view->col_stride);
    return view->kind == LR_VIEW_F32 ? *(const float *)cell : *(const double *)cell;
}

static void read_sparse(const lr_view *view, size_t first, const double *scales,
                        const double *shifts, lr_mat to) {
    lr_mat_clear(to);
    for (size_t i = 0; i < to.rows; i++) {
        const size_t source = lr_source_row(view, first + i), end = lr_row_start(view, source + 1);
        for (size_t k = lr_row_start(view, source); k < end; k++)
            lr_col(to, lr_entry_column(view, k))[i] += ((const double *)view->values)[k];
    }
    for (size_t j = 0; j < to.cols; j++)
        lr_kernels()->copy(lr_col(to, j), false, to.rows, scales[j], shifts[j], lr_col(to, j));
}

/* Dense rows that start at element `start` plus their offsets, or without offsets a stride apart.
 */
static void read_rows(const lr_view *view, ptrdiff_t start, const ptrdiff_t *offsets,
                      const double *scales, const double *shifts, lr_mat to) {
    const lr_kernel_set *kernels = lr_kernels();
    lr_rows rows = {element(view, start), offsets, view->row_stride, view->kind == LR_VIEW_F32};
    const bool contiguous_columns = !offsets && view->row_stride == 1;
    if (view->col_stride == 1 && !contiguous_columns) {
        kernels->transpose(rows, scales, shifts, to);
        return;
    }
    for (size_t j = 0; j < to.cols; j++) {
        rows.values = element(view, start + (ptrdiff_t)j * view->col_stride);
        if (contiguous_columns)
            kernels->copy(rows.values, rows.floats, to.rows, scales[j], shifts[j], lr_col(to, j));
        else
            kernels->transpose(rows, scales + j, shifts + j, lr_cols(to, j, 1));
    }
}

static void read_selected(const lr_view *view, size_t first, const double *scales,
                          const double *shifts, lr_mat to) {
    enum {
        STEP = 256
    };
    ptrdiff_t offsets[STEP];
    for (size_t done = 0; done < to.rows; done += STEP) {
        const size_t count = lr_min(STEP, to.rows - done);
        const size_t *rows = view->selections[view->depth - 1].rows + first + done;
        const size_t *sources = view->depth > 1 ? view->selections[0].rows : NULL;
        for (size_t i = 0; i < count; i++)
            offsets[i] = (ptrdiff_t)(sources ? sources[rows[i]] : rows[i]) * view->row_stride;
        read_rows(view, 0, offsets, scales, shifts, lr_part(to, done, 0, count, to.cols));
    }
}

void lr_view_read(const lr_view *view, size_t first, const double *scales, const double *shifts,
                  lr_mat to) {
    if (to.rows == 0 || to.cols == 0)
        return;
    if (lr_view_is_sparse(view))
        read_sparse(view, first, scales, shifts, to);
    else if (view->depth > 0)
        read_selected(view, first, scales, shifts, to);
    else
        read_rows(view, (ptrdiff_t)first * view->row_stride, NULL, scales, shifts, to);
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
    part.values = element(view, (ptrdiff_t)first * view->col_stride);
    part.cols = count;
    return part;
}
