/* Sparse matrices in compressed rows. Entries of the same cell add up. */
#include "rows/view_kind.h"

static linreg_matrix sparse(lr_view_kind kind, const double *values, const void *row_starts,
                            const void *columns, size_t entries, size_t rows, size_t cols) {
    lr_both_forms made = {lr_make_view(kind, values, rows, cols, 0, 0)};
    made.view.row_starts = row_starts;
    made.view.columns = columns;
    made.view.entries = entries;
    return made.matrix;
}

linreg_matrix linreg_csr(const double *values, const int32_t *row_starts, const int32_t *columns,
                         size_t entries, size_t rows, size_t cols) {
    return sparse(LR_VIEW_CSR32, values, row_starts, columns, entries, rows, cols);
}

linreg_matrix linreg_csr_i64(const double *values, const int64_t *row_starts,
                             const int64_t *columns, size_t entries, size_t rows, size_t cols) {
    return sparse(LR_VIEW_CSR64, values, row_starts, columns, entries, rows, cols);
}

static linreg_status check_sparse_row(const lr_view *view, const char *name, size_t row) {
    const size_t start = lr_row_start(view, row), end = lr_row_start(view, row + 1);
    if (start > end || end > view->entries)
        return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, row, LINREG_NOWHERE,
                          "row %zu of %s runs from entry %td to %td, but row starts must rise from "
                          "0 to at most the %zu entries",
                          row, name, (ptrdiff_t)start, (ptrdiff_t)end, view->entries);
    for (size_t entry = start; entry < end; entry++) {
        const size_t col = lr_entry_column(view, entry);
        if (col >= view->cols)
            return LR_FAIL_AT(
                LINREG_ERROR_ARGUMENT, row, col > PTRDIFF_MAX ? LINREG_NOWHERE : col,
                "entry %zu of %s, in row %zu, has column %td, but there are %zu columns", entry,
                name, row, (ptrdiff_t)col, view->cols);
    }
    return LINREG_OK;
}

/* Only the selected rows are checked, so that a few rows of a large matrix cost little. */
static linreg_status open_sparse(lr_arena *arena, lr_view *view, const char *name) {
    (void)arena;
    if (!view->row_starts && lr_source_rows(view) > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the row starts of %s are NULL", name);
    if (view->entries > 0 && (!view->values || !view->columns))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the %s of %s are NULL",
                       view->values ? "columns" : "values", name);
    if (lr_source_rows(view) > LR_MOST_ELEMENTS || view->entries > LR_MOST_ELEMENTS ||
        view->cols > LR_MOST_ELEMENTS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "%s is %zu x %zu with %zu entries, which is past what memory can hold", name,
                       lr_source_rows(view), view->cols, view->entries);
    for (size_t i = 0; i < view->rows; i++)
        LR_TRY(check_sparse_row(view, name, lr_source_row(view, i)));
    return LINREG_OK;
}

static double sparse_cell(const lr_view *view, size_t row, size_t col) {
    double sum = 0;
    for (size_t k = lr_row_start(view, row); k < lr_row_start(view, row + 1); k++)
        if (lr_entry_column(view, k) == col)
            sum += ((const double *)view->values)[k];
    return sum;
}

static void read_sparse(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                        const double *shifts, lr_mat to) {
    lr_mat_clear(to);
    for (size_t i = 0; i < to.rows; i++) {
        const size_t row = lr_listed_row(from, i), end = lr_row_start(view, row + 1);
        for (size_t k = lr_row_start(view, row); k < end; k++) {
            const size_t j = lr_entry_column(view, k) - col;
            if (j < to.cols)
                lr_col(to, j)[i] += ((const double *)view->values)[k];
        }
    }
    for (size_t j = 0; j < to.cols; j++)
        lr_kernels()->copy(lr_col(to, j), false, to.rows, scales[j], shifts[j], lr_col(to, j));
}

static void mark_sparse(const lr_view *view, lr_row_list from, size_t count, size_t col,
                        size_t cols, uint64_t *marks) {
    for (size_t i = 0; i < count; i++) {
        const size_t row = lr_listed_row(from, i), end = lr_row_start(view, row + 1);
        for (size_t k = lr_row_start(view, row); k < end; k++)
            if (isnan(((const double *)view->values)[k]) && lr_entry_column(view, k) - col < cols)
                lr_set_mark(marks, i, true);
    }
}

const lr_view_operations lr_sparse_view = {
    .open = open_sparse, .cell = sparse_cell, .read = read_sparse, .mark = mark_sparse};
