/* Some of a view's columns. The view keeps all that it held, with its old kind in `picked_kind`. */
#include "rows/view_kind.h"

#include <math.h>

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

static linreg_status open_picked(lr_arena *arena, lr_view *view, const char *name) {
    if (view->picks > LR_MOST_SELECTIONS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "columns were selected from %s more than twice: combine the lists", name);
    lr_view whole = whole_of(view);
    const lr_view_operations *operations = lr_operations_of(whole.kind);
    if (whole.kind == LR_VIEW_PICKED || !operations || !operations->open)
        return lr_refuse_view(name);
    LR_TRY(operations->open(arena, &whole, name));
    whole.kind = LR_VIEW_PICKED;
    whole.cols = view->cols;
    whole.picks = view->picks;
    *view = whole;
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

void lr_view_pick(lr_view *view, size_t *columns, size_t count) {
    if (view->kind == LR_VIEW_PICKED) {
        for (size_t j = 0; j < count; j++)
            if (columns[j] < view->cols)
                columns[j] = source_column(view, columns[j]);
    } else {
        view->picked_kind = (uint16_t)view->kind;
        view->picked[0].among = view->cols;
    }
    view->kind = LR_VIEW_PICKED;
    view->picks = 1;
    view->picked[0].columns = columns;
    view->cols = count;
}

static lr_view picked_piece(const lr_view *view, size_t k, size_t *col) {
    (void)k;
    lr_view whole = whole_of(view);
    whole.rows = lr_source_rows(view);
    whole.depth = 0;
    *col = source_column(view, *col);
    whole.kind = *col < whole.cols ? whole.kind : LR_VIEW_MISSING;
    return whole;
}

/* How many of the `most` columns from `col` follow each other in the whole view too. */
static size_t count_adjacent(const lr_view *view, size_t col, size_t most) {
    const size_t source = source_column(view, col);
    size_t count = 1;
    while (count < most && source < view->picked[0].among &&
           source_column(view, col + count) == source + count)
        count++;
    return count;
}

static void read_picked(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                        const double *shifts, lr_mat to) {
    for (size_t j = 0, count; j < to.cols; j += count) {
        size_t source = col + j;
        const lr_view whole = picked_piece(view, 0, &source);
        count = count_adjacent(view, col + j, to.cols - j);
        lr_view_read_list(&whole, from, source, scales + j, shifts + j, lr_cols(to, j, count));
    }
}

static size_t picked_ahead(const lr_view *view, size_t first, size_t count, size_t col, size_t cols,
                           lr_ahead *links, size_t room) {
    size_t used = 0;
    for (size_t j = 0, adjacent, tries = 0; j < cols && tries < room; j += adjacent, tries++) {
        size_t source = col + j;
        const lr_view whole = picked_piece(view, 0, &source);
        adjacent = count_adjacent(view, col + j, cols - j);
        used += lr_view_columns_ahead(&whole, first, count, source, adjacent, links + used,
                                      room - used);
    }
    return used;
}

const lr_view_operations lr_picked_view = {
    .open = open_picked, .read = read_picked, .ahead = picked_ahead, .piece = picked_piece};

/* A column that binding didn't find has only its problem. Where that doesn't matter, as for
   clusters after the fit, no row counts as missing for it. */

static void read_missing(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                         const double *shifts, lr_mat to) {
    (void)view, (void)from, (void)col, (void)scales, (void)shifts;
    lr_kernels()->fill(NAN, to.values, to.rows);
}

static lr_column_facts describe_missing(const lr_view *view, size_t col) {
    (void)view;
    return (lr_column_facts){.problem = col == LR_ABSENT_COLUMN ? lr_absent_column
                                                                : "shares its name with another"};
}

const lr_view_operations lr_missing_view = {.read = read_missing, .describe = describe_missing};
