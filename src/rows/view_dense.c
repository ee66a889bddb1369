/* Matrices of doubles or floats, with a stride for rows and one for columns. */
#include "rows/view_kind.h"

linreg_matrix linreg_row_major(const double *values, size_t rows, size_t cols) {
    return lr_make_view(LR_VIEW_F64, values, rows, cols, (ptrdiff_t)cols, 1);
}

linreg_matrix linreg_col_major(const double *values, size_t rows, size_t cols) {
    return lr_make_view(LR_VIEW_F64, values, rows, cols, 1, (ptrdiff_t)rows);
}

linreg_matrix linreg_vector(const double *values, size_t rows) {
    return lr_make_view(LR_VIEW_F64, values, rows, 1, 1, 1);
}

linreg_matrix linreg_strided(const double *values, size_t rows, size_t cols, ptrdiff_t row_stride,
                             ptrdiff_t col_stride) {
    return lr_make_view(LR_VIEW_F64, values, rows, cols, row_stride, col_stride);
}

linreg_matrix linreg_row_major_f32(const float *values, size_t rows, size_t cols) {
    return lr_make_view(LR_VIEW_F32, values, rows, cols, (ptrdiff_t)cols, 1);
}

linreg_matrix linreg_strided_f32(const float *values, size_t rows, size_t cols,
                                 ptrdiff_t row_stride, ptrdiff_t col_stride) {
    return lr_make_view(LR_VIEW_F32, values, rows, cols, row_stride, col_stride);
}

const double *lr_single_row(const linreg_matrix *matrix, size_t cols) {
    const lr_both_forms given = {*matrix};
    const lr_view *view = &given.view;
    const bool single = view->kind == LR_VIEW_F64 && view->depth == 0 && view->rows == 1;
    return single && view->cols == cols && view->col_stride == 1 ? view->values : NULL;
}

static linreg_status open_dense(lr_arena *arena, lr_view *view, const char *name) {
    (void)arena;
    const size_t rows = lr_source_rows(view);
    size_t cells;
    if (!view->values && rows > 0 && view->cols > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the values of %s are NULL", name);
    if (__builtin_mul_overflow(rows, view->cols, &cells) || cells > LR_MOST_ELEMENTS ||
        !lr_is_addressable(rows, view->row_stride) ||
        !lr_is_addressable(view->cols, view->col_stride))
        return LR_FAIL(
            LINREG_ERROR_LIMIT,
            "%s is %zu x %zu with strides %td and %td, which is past what memory can hold", name,
            rows, view->cols, view->row_stride, view->col_stride);
    return LINREG_OK;
}

static const void *element(const lr_view *view, ptrdiff_t at) {
    if (view->kind == LR_VIEW_F32)
        return (const float *)view->values + at;
    return (const double *)view->values + at;
}

static double dense_cell(const lr_view *view, size_t row, size_t col) {
    const void *cell =
        element(view, (ptrdiff_t)row * view->row_stride + (ptrdiff_t)col * view->col_stride);
    return view->kind == LR_VIEW_F32 ? *(const float *)cell : *(const double *)cell;
}

static void read_dense(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to) {
    ptrdiff_t offsets[LR_STEP];
    for (size_t i = 0; from.rows && i < to.rows; i++)
        offsets[i] = (ptrdiff_t)from.rows[i] * view->row_stride;
    const ptrdiff_t start = (from.rows ? 0 : (ptrdiff_t)from.first * view->row_stride) +
                            (ptrdiff_t)col * view->col_stride;
    const lr_kernel_set *kernels = lr_kernels();
    lr_rows rows = {element(view, start), from.rows ? offsets : NULL, view->row_stride,
                    view->kind == LR_VIEW_F32};
    const bool contiguous_columns = !from.rows && view->row_stride == 1;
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

static size_t dense_ahead(const lr_view *view, size_t first, size_t count, size_t col, size_t cols,
                          lr_ahead *links, size_t room) {
    (void)room;
    const ptrdiff_t size = view->kind == LR_VIEW_F32 ? sizeof(float) : sizeof(double);
    const char *start =
        element(view, (ptrdiff_t)first * view->row_stride + (ptrdiff_t)col * view->col_stride);
    const size_t length = count * (size_t)view->row_stride * (size_t)size;
    if (view->row_stride == 1 && view->cols > 1)
        *links = (lr_ahead){start, view->col_stride * size, cols, length, 0, NULL};
    else if ((view->col_stride == 1 || view->cols == 1) && view->row_stride > 0 &&
             (size_t)view->row_stride <= 2 * cols)
        *links = (lr_ahead){start, 0, 1, length, 0, NULL};
    else
        return 0;
    return 1;
}

static void mark_dense(const lr_view *view, lr_row_list from, size_t count, size_t col, size_t cols,
                       uint64_t *marks) {
    const linreg_type type = view->kind == LR_VIEW_F32 ? LINREG_TYPE_F32 : LINREG_TYPE_F64;
    if (view->row_stride != 1)
        lr_mark_by_reading(view, from, count, col, cols, marks);
    for (size_t j = col; view->row_stride == 1 && j < col + cols; j++)
        lr_cell_kernels()->mark_nans(lr_listed_cells(type,
                                                     element(view, (ptrdiff_t)j * view->col_stride),
                                                     (ptrdiff_t)lr_type_size(type), from),
                                     count, marks);
}

const lr_view_operations lr_dense_view = {.open = open_dense,
                                          .cell = dense_cell,
                                          .read = read_dense,
                                          .ahead = dense_ahead,
                                          .mark = mark_dense};
