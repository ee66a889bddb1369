/* The table of the kinds of view, and what they all share: opening, and selecting rows. */
#include "rows/view_kind.h"

_Static_assert(sizeof(linreg_matrix) == 128, "the size of a view is part of the ABI");
_Static_assert(sizeof(lr_view) <= sizeof(linreg_matrix), "a view must fit in its public form");

static const lr_view_operations *const kinds[] = {
    [LR_VIEW_F64] = &lr_dense_view,       [LR_VIEW_F32] = &lr_dense_view,
    [LR_VIEW_CSR32] = &lr_sparse_view,    [LR_VIEW_CSR64] = &lr_sparse_view,
    [LR_VIEW_COLUMN] = &lr_column_view,   [LR_VIEW_JOIN] = &lr_join_view,
    [LR_VIEW_PICKED] = &lr_picked_view,   [LR_VIEW_ARROW] = &lr_arrow_view,
    [LR_VIEW_STACK] = &lr_stack_view,     [LR_VIEW_MISSING] = &lr_missing_view,
    [LR_VIEW_DERIVED] = &lr_derived_view, [LR_VIEW_TARGETS] = &lr_targets_view,
};

const lr_view_operations *lr_operations_of(size_t kind) {
    return kind < sizeof kinds / sizeof(void *) ? kinds[kind] : NULL;
}

linreg_matrix linreg_none(void) {
    return (linreg_matrix){{0}};
}

linreg_matrix linreg_select_rows(linreg_matrix view, const size_t *rows, size_t count) {
    lr_both_forms made = {view};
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

static linreg_status check_selections(const lr_view *view, const char *name) {
    for (size_t step = 0; step < view->depth; step++) {
        const size_t *rows = view->selections[step].rows, among = view->selections[step].among;
        const size_t count = step + 1 < view->depth ? view->selections[step + 1].among : view->rows;
        if (!rows && count > 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "the list of rows selected from %s is NULL",
                           name);
        if (count > LR_MOST_ELEMENTS)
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

linreg_status lr_refuse_view(const char *name) {
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s was not made by a call in linreg/matrix.h", name);
}

linreg_status lr_open_any_view(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                               lr_view *view) {
    memcpy(view, matrix, sizeof *view);
    if (view->kind == LR_VIEW_NONE) {
        lr_view_clear(view);
        return LINREG_OK;
    }
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (!operations || !operations->open)
        return lr_refuse_view(name);
    if (view->depth > LR_MOST_SELECTIONS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "rows were selected from %s more than twice: combine the lists", name);
    LR_TRY(check_selections(view, name));
    return operations->open(arena, view, name);
}

const char lr_unknown_type[] = "has a type that can't be read", lr_absent_column[] = "is absent";

linreg_status lr_check_facts(const lr_column_facts *facts, const char *name, size_t col,
                             const char *label, bool text_allowed) {
    const char *problem = facts->problem;
    label = label ? label : facts->name ? facts->name : "";
    if (problem == lr_absent_column)
        return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, col, "%s has no column \"%.200s\"",
                          name, label);
    if (problem == lr_unknown_type)
        return LR_FAIL_AT(LINREG_ERROR_UNSUPPORTED, LINREG_NOWHERE, col,
                          "column %zu (\"%.200s\") of %s %s: its Arrow type is \"%.*s\"", col,
                          label, name, problem, (int)lr_min(facts->type.length, 100),
                          facts->type.bytes);
    if (!problem && facts->kinds & LR_CELLS_TEXT && !text_allowed)
        problem = "holds text, where a number is needed";
    if (problem)
        return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, col,
                          "column %zu (\"%.200s\") of %s %s", col, label, name, problem);
    return LINREG_OK;
}

linreg_status lr_open_view(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                           lr_view *view) {
    LR_TRY(lr_open_any_view(arena, matrix, name, view));
    for (size_t j = 0; !lr_view_is_numeric(view) && j < view->cols; j++) {
        const lr_column_facts facts = lr_view_describe(view, j);
        LR_TRY(lr_check_facts(&facts, name, j, NULL, false));
    }
    return LINREG_OK;
}

linreg_status linreg_matrix_shape(linreg_matrix view, size_t *rows, size_t *cols) {
    LR_REQUIRE(rows);
    LR_REQUIRE(cols);
    LR_ARENA(arena);
    lr_view opened;
    LR_TRY(lr_open_any_view(arena, &view, "the view", &opened));
    *rows = opened.rows;
    *cols = opened.cols;
    return LINREG_OK;
}

lr_view lr_view_select(const lr_view *view, const size_t *rows, size_t count, size_t *sources) {
    lr_view selected = *view;
    if (view->kind == LR_VIEW_NONE)
        return selected;
    for (size_t i = 0; view->depth > 0 && i < count; i++)
        sources[i] = lr_source_row(view, rows[i]);
    selected.selections[0].among = lr_source_rows(view);
    selected.selections[0].rows = view->depth > 0 ? sources : rows;
    selected.depth = 1;
    selected.rows = count;
    return selected;
}
