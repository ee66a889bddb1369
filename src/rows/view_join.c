/* Views side by side, and what they share with stacks. */
#include "rows/view_kind.h"

enum {
    MOST_NESTING = 8,
    MOST_COLUMNS = 1 << 24
};

static bool is_composite(const lr_view *view) {
    const size_t kind = view->kind == LR_VIEW_PICKED ? view->picked_kind : view->kind;
    return kind == LR_VIEW_JOIN || kind == LR_VIEW_STACK;
}

linreg_matrix lr_make_composite(lr_view_kind kind, const linreg_matrix *parts, size_t count) {
    lr_both_forms made = {lr_make_view(kind, parts, 0, 0, 0, 0)};
    made.view.parts = count;
    made.view.nesting = 1;
    for (size_t k = 0; parts && count <= LR_MOST_PARTS && k < count; k++) {
        const lr_view part = lr_part_of(&made.view, k);
        if (!is_composite(&part))
            continue;
        made.view.nesting =
            (uint32_t)lr_max(made.view.nesting, lr_min(part.nesting, MOST_NESTING) + 1);
        made.view.has_stack |= part.has_stack;
    }
    return made.matrix;
}

linreg_status lr_check_composite(const lr_view *composite, const char *name) {
    if (!composite->values && composite->parts > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the list of the parts of %s is NULL", name);
    if (composite->parts > LR_MOST_PARTS || composite->cols > MOST_COLUMNS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%s has more than the limit of %d columns or parts",
                       name, MOST_COLUMNS);
    if (composite->nesting > MOST_NESTING)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%s has joins or stacks within others more than %d deep",
                       name, MOST_NESTING);
    return LINREG_OK;
}

linreg_status lr_refuse_changed(const char *name) {
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "the parts of %s have changed since its view was made",
                   name);
}

linreg_status lr_open_part(lr_arena *arena, const lr_view *composite, size_t k, const char *name,
                           lr_view *part) {
    *part = lr_part_of(composite, k);
    if (is_composite(part) &&
        (part->nesting >= composite->nesting || part->has_stack > composite->has_stack))
        return lr_refuse_changed(name);
    LR_TRY(lr_open_any_view(arena, (const linreg_matrix *)composite->values + k, name, part));
    if (part->kind != LR_VIEW_NONE && part->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "part %zu of %s has no columns", k, name);
    return LINREG_OK;
}

linreg_matrix linreg_join(const linreg_matrix *parts, size_t count) {
    lr_both_forms made = {lr_make_composite(LR_VIEW_JOIN, parts, count)};
    lr_view *join = &made.view;
    join->all_single = true;
    for (size_t k = 0; parts && count <= LR_MOST_PARTS && k < count; k++) {
        const lr_view part = lr_part_of(join, k);
        join->rows = join->cols == 0 ? part.rows : join->rows;
        join->cols += lr_min(part.cols, MOST_COLUMNS + 1);
        join->all_single &= part.cols == 1;
    }
    return made.matrix;
}

/* Only opening a stack changes it, so other joins read the caller's own list. */
static linreg_status open_join(lr_arena *arena, lr_view *join, const char *name) {
    LR_TRY(lr_check_composite(join, name));
    lr_both_forms *opened = join->has_stack ? lr_take(arena, join->parts, sizeof *opened) : NULL;
    if (join->has_stack)
        LR_TRY(arena->status);
    size_t cols = 0;
    for (size_t k = 0; k < join->parts; k++) {
        lr_view part;
        LR_TRY(lr_open_part(arena, join, k, name, &part));
        if (join->all_single && part.cols != 1)
            return lr_refuse_changed(name);
        if (part.kind != LR_VIEW_NONE && part.rows != lr_source_rows(join))
            return LR_FAIL(LINREG_ERROR_SHAPE, "part %zu of %s has %zu rows, but the first has %zu",
                           k, name, part.rows, lr_source_rows(join));
        cols += lr_min(part.cols, MOST_COLUMNS + 1);
        if (opened)
            opened[k].view = part;
    }
    join->values = opened ? opened : join->values;
    return cols == join->cols ? LINREG_OK : lr_refuse_changed(name);
}

/* Returns the number of a column's part, and leaves its number within that part. */
static size_t locate(const lr_view *join, size_t *col) {
    size_t k = join->all_single ? *col : 0;
    *col -= k;
    for (size_t cols; *col >= (cols = lr_part_of(join, k).cols); k++)
        *col -= cols;
    return k;
}

static lr_view join_piece(const lr_view *join, size_t k, size_t *col) {
    (void)k;
    return lr_part_of(join, locate(join, col));
}

static void read_join(const lr_view *join, lr_row_list from, size_t col, const double *scales,
                      const double *shifts, lr_mat to) {
    for (size_t k = locate(join, &col), j = 0; j < to.cols; k++, col = 0) {
        const lr_view part = lr_part_of(join, k);
        const size_t cols = lr_min(part.cols - col, to.cols - j);
        lr_view_read_list(&part, from, col, scales + j, shifts + j, lr_cols(to, j, cols));
        j += cols;
    }
}

static size_t join_ahead(const lr_view *join, size_t first, size_t count, size_t col, size_t cols,
                         lr_ahead *links, size_t room) {
    size_t used = 0;
    for (size_t k = locate(join, &col); cols > 0 && used < room; k++, col = 0) {
        const lr_view part = lr_part_of(join, k);
        const size_t own = lr_min(part.cols - col, cols);
        used += lr_view_columns_ahead(&part, first, count, col, own, links + used, room - used);
        cols -= own;
    }
    return used;
}

const lr_view_operations lr_join_view = {
    .open = open_join, .read = read_join, .ahead = join_ahead, .piece = join_piece};
