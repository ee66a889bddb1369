/* Some of a view's columns. The view keeps all that it held, and its kind moves aside. */
#include "rows/view_kind.h"

linreg_matrix linreg_select_columns(linreg_matrix view, const size_t *columns, size_t count) {
    lr_both_forms made = {view};
    lr_view *picked = &made.view;
    if (!lr_operations_of(picked->kind) || picked->picks > LR_MOST_SELECTIONS)
        return view;
    if (picked->picks == 0)
        picked->picked_kind = (uint16_t)picked->kind;
    if (picked->picks < LR_MOST_SELECTIONS) { /* else only the count tells, and it is refused */
        picked->picked[picked->picks].columns = columns;
        picked->picked[picked->picks].among = picked->cols;
    }
    picked->kind = LR_VIEW_PICKED;
    picked->picks++;
    picked->cols = count;
    return made.matrix;
}

/* The view with all its columns, and the same rows. */
static lr_view whole_of(const lr_view *view) {
    lr_view whole = *view;
    whole.kind = view->picked_kind;
    whole.cols = view->picked[0].among;
    whole.picks = 0;
    return whole;
}

static linreg_status check_list(const size_t *columns, size_t count, size_t among,
                                const char *name) {
    if (!columns && count > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the list of columns selected from %s is NULL", name);
    if (count > LR_MOST_ELEMENTS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "no list can select %zu columns from %s", count, name);
    for (size_t j = 0; j < count; j++)
        if (columns[j] >= among)
            return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, columns[j],
                              "entry %zu of the selection from %s is column %zu, but there are "
                              "only %zu columns",
                              j, name, columns[j], among);
    return LINREG_OK;
}

static linreg_status check_picked(const lr_view *view, const char *name) {
    if (view->picks > LR_MOST_SELECTIONS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "columns were selected from %s more than twice: combine the lists", name);
    const lr_view whole = whole_of(view);
    if (whole.kind == LR_VIEW_PICKED || !lr_operations_of(whole.kind))
        return lr_refuse_view(name);
    LR_TRY(lr_operations_of(whole.kind)->check(&whole, name));
    for (size_t step = 0; step < view->picks; step++)
        LR_TRY(check_list(view->picked[step].columns,
                          step + 1 < view->picks ? view->picked[step + 1].among : view->cols,
                          view->picked[step].among, name));
    return LINREG_OK;
}

static size_t source_column(const lr_view *view, size_t col) {
    for (size_t step = view->picks; step-- > 0;)
        col = view->picked[step].columns[col];
    return col;
}

static lr_view picked_inner(const lr_view *view, size_t *col) {
    lr_view whole = whole_of(view);
    whole.rows = lr_source_rows(view);
    whole.depth = 0;
    *col = source_column(view, *col);
    return whole;
}

/* Columns that follow each other are read together. */
static void read_picked(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                        const double *shifts, lr_mat to) {
    const lr_view whole = whole_of(view);
    for (size_t j = 0, count; j < to.cols; j += count) {
        const size_t source = source_column(view, col + j);
        for (count = 1;
             j + count < to.cols && source_column(view, col + j + count) == source + count;)
            count++;
        lr_operations_of(whole.kind)
            ->read(&whole, from, source, scales + j, shifts + j, lr_cols(to, j, count));
    }
}

const lr_view_operations lr_picked_view = {
    .check = check_picked, .read = read_picked, .inner = picked_inner};
