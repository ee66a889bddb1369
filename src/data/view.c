/* Making views, and checking them. */
#include "data/view.h"

_Static_assert(sizeof(linreg_matrix) == 128, "the size of a view is part of the ABI");
_Static_assert(sizeof(lr_view) <= sizeof(linreg_matrix), "a view must fit in its public form");

typedef union {
    linreg_matrix matrix;
    lr_view view;
} both_forms;

_Static_assert(offsetof(lr_view, col_stride) == 5 * sizeof(uint64_t), "dense() writes six words");

/* Word by word, since clearing and then copying the struct would take as long as predicting a row.
 */
static linreg_matrix dense(lr_view_kind kind, const void *values, size_t rows, size_t cols,
                           ptrdiff_t row_stride, ptrdiff_t col_stride) {
    return (linreg_matrix){{kind, (uintptr_t)values, rows, cols, (uint64_t)row_stride,
                            (uint64_t)col_stride, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
}

static linreg_matrix sparse(lr_view_kind kind, const double *values, const void *row_starts,
                            const void *columns, size_t entries, size_t rows, size_t cols) {
    both_forms made = {dense(kind, values, rows, cols, 0, 0)};
    made.view.row_starts = row_starts;
    made.view.columns = columns;
    made.view.entries = entries;
    return made.matrix;
}

linreg_matrix linreg_row_major(const double *values, size_t rows, size_t cols) {
    return dense(LR_VIEW_F64, values, rows, cols, (ptrdiff_t)cols, 1);
}

linreg_matrix linreg_col_major(const double *values, size_t rows, size_t cols) {
    return dense(LR_VIEW_F64, values, rows, cols, 1, (ptrdiff_t)rows);
}

linreg_matrix linreg_vector(const double *values, size_t rows) {
    return dense(LR_VIEW_F64, values, rows, 1, 1, 1);
}

linreg_matrix linreg_strided(const double *values, size_t rows, size_t cols, ptrdiff_t row_stride,
                             ptrdiff_t col_stride) {
    return dense(LR_VIEW_F64, values, rows, cols, row_stride, col_stride);
}

linreg_matrix linreg_row_major_f32(const float *values, size_t rows, size_t cols) {
    return dense(LR_VIEW_F32, values, rows, cols, (ptrdiff_t)cols, 1);
}

linreg_matrix linreg_strided_f32(const float *values, size_t rows, size_t cols,
                                 ptrdiff_t row_stride, ptrdiff_t col_stride) {
    return dense(LR_VIEW_F32, values, rows, cols, row_stride, col_stride);
}

linreg_matrix linreg_csr(const double *values, const int32_t *row_starts, const int32_t *columns,
                         size_t entries, size_t rows, size_t cols) {
    return sparse(LR_VIEW_CSR32, values, row_starts, columns, entries, rows, cols);
}

linreg_matrix linreg_csr_i64(const double *values, const int64_t *row_starts,
                             const int64_t *columns, size_t entries, size_t rows, size_t cols) {
    return sparse(LR_VIEW_CSR64, values, row_starts, columns, entries, rows, cols);
}

linreg_matrix linreg_none(void) {
    return (linreg_matrix){{0}};
}

linreg_matrix linreg_select_rows(linreg_matrix view, const size_t *rows, size_t count) {
    both_forms made = {view};
    if (made.view.kind == LR_VIEW_NONE || made.view.depth > LR_MOST_SELECTIONS)
        return view;
    if (made.view.depth < LR_MOST_SELECTIONS) { /* else only the depth tells, and it is refused */
        made.view.selections[made.view.depth].rows = rows;
        made.view.selections[made.view.depth].among = made.view.rows;
    }
    made.view.depth++;
    made.view.rows = count;
    return made.matrix;
}

/* No array of doubles has more elements than this. */
static const size_t most_elements = PTRDIFF_MAX / sizeof(double);

static size_t source_rows(const lr_view *view) {
    return view->depth ? view->selections[0].among : view->rows;
}

static linreg_status check_selections(const lr_view *view, const char *name) {
    for (size_t step = 0; step < view->depth; step++) {
        const size_t *rows = view->selections[step].rows, among = view->selections[step].among;
        const size_t count = step + 1 < view->depth ? view->selections[step + 1].among : view->rows;
        if (!rows && count > 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "the list of rows selected from %s is NULL",
                           name);
        if (count > most_elements)
            return LR_FAIL(LINREG_ERROR_LIMIT, "no list can select %zu rows from %s", count, name);
        for (size_t i = 0; i < count; i++)
            if (rows[i] >= among)
                return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, rows[i], LINREG_NOWHERE,
                                  "entry %zu of the selection from %s is row %zu, but there are "
                                  "only %zu rows",
                                  i, name, rows[i], among);
    }
    return LINREG_OK;
}

/* Whether `count` elements, `stride` apart, can be in one array. */
static bool is_addressable(size_t count, ptrdiff_t stride) {
    const size_t step = stride < 0 ? -(size_t)stride : (size_t)stride;
    size_t span;
    return count <= 1 ||
           (!__builtin_mul_overflow(count - 1, step, &span) && span <= most_elements / 2);
}

static linreg_status check_dense(const lr_view *view, const char *name) {
    const size_t rows = source_rows(view);
    size_t cells;
    if (!view->values && rows > 0 && view->cols > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the values of %s are NULL", name);
    if (__builtin_mul_overflow(rows, view->cols, &cells) || cells > most_elements ||
        !is_addressable(rows, view->row_stride) || !is_addressable(view->cols, view->col_stride))
        return LR_FAIL(
            LINREG_ERROR_LIMIT,
            "%s is %zu x %zu with strides %td and %td, which is past what memory can hold", name,
            rows, view->cols, view->row_stride, view->col_stride);
    return LINREG_OK;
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
static linreg_status check_sparse(const lr_view *view, const char *name) {
    if (!view->row_starts && source_rows(view) > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the row starts of %s are NULL", name);
    if (view->entries > 0 && (!view->values || !view->columns))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the %s of %s are NULL",
                       view->values ? "columns" : "values", name);
    if (source_rows(view) > most_elements || view->entries > most_elements ||
        view->cols > most_elements)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "%s is %zu x %zu with %zu entries, which is past what memory can hold", name,
                       source_rows(view), view->cols, view->entries);
    for (size_t i = 0; i < view->rows; i++)
        LR_TRY(check_sparse_row(view, name, lr_source_row(view, i)));
    return LINREG_OK;
}

linreg_status lr_view_open(const linreg_matrix *matrix, const char *name, lr_view *view) {
    memcpy(view, matrix, sizeof *view);
    if (view->kind == LR_VIEW_NONE) {
        *view = (lr_view){0};
        return LINREG_OK;
    }
    if (view->kind > LR_VIEW_CSR64)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s was not made by a call in linreg/matrix.h", name);
    if (view->depth > LR_MOST_SELECTIONS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "rows were selected from %s more than twice: combine the lists", name);
    LR_TRY(check_selections(view, name));
    return lr_view_is_sparse(view) ? check_sparse(view, name) : check_dense(view, name);
}

lr_view lr_view_select(const lr_view *view, const size_t *rows, size_t count, size_t *sources) {
    lr_view selected = *view;
    if (view->kind == LR_VIEW_NONE)
        return selected;
    for (size_t i = 0; view->depth > 0 && i < count; i++)
        sources[i] = lr_source_row(view, rows[i]);
    selected.selections[0].among = source_rows(view);
    selected.selections[0].rows = view->depth > 0 ? sources : rows;
    selected.depth = 1;
    selected.rows = count;
    return selected;
}

size_t lr_matrix_cols(const linreg_matrix *matrix) {
    const both_forms given = {*matrix};
    return given.view.kind <= LR_VIEW_CSR64 ? given.view.cols : 0;
}

const double *lr_single_row(const linreg_matrix *matrix, size_t cols) {
    const both_forms given = {*matrix};
    const lr_view *view = &given.view;
    const bool single = view->kind == LR_VIEW_F64 && view->depth == 0 && view->rows == 1;
    return single && view->cols == cols && view->col_stride == 1 ? view->values : NULL;
}
