/* Views side by side. */
#include "rows/view_kind.h"

enum {
    MOST_NESTING = 8,
    MOST_COLUMNS = 1 << 24
};

static lr_view part_of(const lr_view *join, size_t k) {
    return (lr_both_forms){((const linreg_matrix *)join->values)[k]}.view;
}

/* How deep a view's joins lie within each other. */
static size_t nesting_of(const lr_view *view) {
    const size_t kind = view->kind == LR_VIEW_PICKED ? view->picked_kind : view->kind;
    return kind == LR_VIEW_JOIN ? view->nesting : 0;
}

linreg_matrix linreg_join(const linreg_matrix *parts, size_t count) {
    lr_both_forms made = {lr_make_view(LR_VIEW_JOIN, parts, 0, 0, 0, 0)};
    lr_view *join = &made.view;
    join->parts = count;
    join->nesting = 1;
    join->all_single = true;
    for (size_t k = 0; parts && count <= MOST_COLUMNS && k < count; k++) {
        const lr_view part = part_of(join, k);
        join->rows = join->cols == 0 ? part.rows : join->rows;
        join->cols += lr_min(part.cols, MOST_COLUMNS + 1);
        join->nesting = lr_max(join->nesting, nesting_of(&part) + 1);
        join->all_single &= part.cols == 1;
    }
    return made.matrix;
}

static linreg_status refuse_changed(const char *name) {
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "the parts of %s have changed since they were joined",
                   name);
}

static linreg_status check_part(const lr_view *join, size_t k, const char *name, size_t *cols) {
    lr_view part = part_of(join, k);
    if (nesting_of(&part) >= join->nesting || (join->all_single && part.cols != 1))
        return refuse_changed(name);
    LR_TRY(lr_view_open_any((const linreg_matrix *)join->values + k, name, &part));
    *cols += lr_min(part.cols, MOST_COLUMNS + 1);
    if (part.kind == LR_VIEW_NONE)
        return LINREG_OK;
    if (part.cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "part %zu of %s has no columns", k, name);
    if (part.rows != lr_source_rows(join))
        return LR_FAIL(LINREG_ERROR_SHAPE, "part %zu of %s has %zu rows, but the first has %zu", k,
                       name, part.rows, lr_source_rows(join));
    return LINREG_OK;
}

static linreg_status check_join(const lr_view *join, const char *name) {
    if (!join->values && join->parts > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the list of the parts of %s is NULL", name);
    if (join->parts > MOST_COLUMNS || join->cols > MOST_COLUMNS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%s joins more than the limit of %d columns", name,
                       MOST_COLUMNS);
    if (join->nesting > MOST_NESTING)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%s has joins within joins more than %d deep", name,
                       MOST_NESTING);
    size_t cols = 0;
    for (size_t k = 0; k < join->parts; k++)
        LR_TRY(check_part(join, k, name, &cols));
    return cols == join->cols ? LINREG_OK : refuse_changed(name);
}

/* Returns the number of a column's part, and leaves its number within that part. */
static size_t locate(const lr_view *join, size_t *col) {
    size_t k = join->all_single ? *col : 0;
    *col -= k;
    for (size_t cols; *col >= (cols = part_of(join, k).cols); k++)
        *col -= cols;
    return k;
}

static lr_view join_inner(const lr_view *join, size_t *col) {
    return part_of(join, locate(join, col));
}

static void read_join(const lr_view *join, lr_row_list from, size_t col, const double *scales,
                      const double *shifts, lr_mat to) {
    for (size_t k = locate(join, &col), j = 0; j < to.cols; k++, col = 0) {
        const lr_view part = part_of(join, k);
        const size_t cols = lr_min(part.cols - col, to.cols - j);
        lr_view_read_list(&part, from, col, scales + j, shifts + j, lr_cols(to, j, cols));
        j += cols;
    }
}

static size_t join_ahead(const lr_view *join, size_t first, size_t count, lr_ahead *links,
                         size_t room) {
    size_t used = 0;
    for (size_t k = 0; k < join->parts && used < room; k++) {
        const lr_view part = part_of(join, k);
        used += lr_view_ahead(&part, first, count, links + used, room - used);
    }
    return used;
}

const lr_view_operations lr_join_view = {
    .check = check_join, .read = read_join, .ahead = join_ahead, .inner = join_inner};
