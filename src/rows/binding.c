/* Binding views to a design's columns. This is the one place that decides which column of a view is
   which, and whether a category's cells are its levels' positions or their values. */
#include "rows/dataset.h"

#include "rows/derived.h"
#include "rows/view_kind.h"

#include <string.h>

void lr_view_pick(lr_view *view, size_t *columns, size_t count) {
    for (size_t j = 0; j < count; j++)
        if (columns[j] < view->cols)
            columns[j] = lr_source_column(view, columns[j]);
    view->picked[0] = (lr_selection){columns, lr_source_cols(view)};
    view->picks = 1;
    view->cols = count;
}

static bool is_in_place(lr_attribute_list wanted, const lr_view *view) {
    bool same = view->cols == wanted.count;
    for (size_t j = 0; same && j < view->cols; j++) {
        const char *own = lr_view_name(view, j), *name = wanted.items[j].name;
        same = !own || (name && strcmp(own, name) == 0);
    }
    return same;
}

/* A hash table of the wanted names, with two slots for each. A slot has the first column of a name,
   plus 1, or is 0. An lr_numbering is larger, and would allocate for a few hundred columns. */
static uint32_t *slot_of(uint32_t *slots, lr_attribute_list wanted, const char *name) {
    size_t at = lr_hash_text(lr_text_of(name)) % (2 * wanted.count);
    while (slots[at] && strcmp(wanted.items[slots[at] - 1].name, name) != 0)
        at = at + 1 < 2 * wanted.count ? at + 1 : 0;
    return &slots[at];
}

/* Gives the columns that no name has claimed to the view's unnamed ones, in order. */
static linreg_status place_unnamed(const lr_view *view, const char *name, size_t unnamed,
                                   size_t *sources, size_t count) {
    size_t left = 0;
    for (size_t j = 0; j < count; j++)
        left += sources[j] == LR_ABSENT_COLUMN;
    if (left != unnamed)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "%s has %zu columns with no name, but its names leave %zu to be found", name,
                       unnamed, left);
    for (size_t col = 0, j = 0; col < view->cols; col++) {
        if (lr_view_name(view, col))
            continue;
        while (sources[j] != LR_ABSENT_COLUMN)
            j++;
        sources[j] = col;
    }
    return LINREG_OK;
}

linreg_status lr_match_names(lr_arena *arena, lr_attribute_list wanted, const char *name,
                             lr_view *view) {
    if (wanted.count == 0 || !lr_view_has_names(view) || is_in_place(wanted, view))
        return LINREG_OK;
    size_t *sources = lr_take(arena, wanted.count, sizeof *sources), unnamed = 0;
    const lr_mark mark = lr_arena_mark(arena);
    uint32_t *slots = lr_take_zeros(arena, wanted.count, 2 * sizeof *slots);
    LR_TRY(arena->status);
    for (size_t j = wanted.count; j-- > 0;) {
        sources[j] = LR_ABSENT_COLUMN;
        if (wanted.items[j].name)
            *slot_of(slots, wanted, wanted.items[j].name) = (uint32_t)j + 1;
    }
    for (size_t col = 0; col < view->cols; col++) {
        const char *own = lr_view_name(view, col);
        const uint32_t held = own ? *slot_of(slots, wanted, own) : 0;
        unnamed += !own;
        if (held)
            sources[held - 1] = sources[held - 1] == LR_ABSENT_COLUMN ? col : LR_AMBIGUOUS_COLUMN;
    }
    for (size_t j = 0; j < wanted.count; j++) /* for a name that is wanted twice */
        if (sources[j] == LR_ABSENT_COLUMN && wanted.items[j].name)
            sources[j] = sources[*slot_of(slots, wanted, wanted.items[j].name) - 1];
    lr_arena_rewind(arena, mark);
    if (unnamed > 0)
        LR_TRY(place_unnamed(view, name, unnamed, sources, wanted.count));
    lr_view_pick(view, sources, wanted.count);
    return LINREG_OK;
}

/* Spreads a view of the inputs alone over all of a design's columns. */
static linreg_status place_inputs(lr_arena *arena, const lr_design *design, lr_view *x) {
    size_t inputs = 0;
    for (size_t j = 0; j < design->columns; j++)
        inputs += lr_is_input(design, j);
    if (x->cols != inputs)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu columns, but the model has %zu inputs",
                       x->cols, inputs);
    if (inputs == design->columns)
        return LINREG_OK;
    size_t *sources = lr_take(arena, design->columns, sizeof *sources);
    LR_TRY(arena->status);
    for (size_t j = 0, col = 0; j < design->columns; j++)
        sources[j] = lr_is_input(design, j) ? col++ : LR_ABSENT_COLUMN;
    lr_view_pick(x, sources, design->columns);
    return LINREG_OK;
}

/* Plain numbers are always positions, unless the levels were found among numbers. Text and a
   dictionary's entries are always values. Arrow's numbers are values if any level could be one. */
static linreg_status find_meaning(const lr_attribute *attribute, size_t column, unsigned kinds,
                                  bool *by_value) {
    kinds &= ~(unsigned)LR_CELLS_TIMES;
    unsigned values = LR_CELLS_TEXT | LR_CELLS_ENTRIES;
    if (lr_has_numeric_levels(attribute))
        values |= LR_CELLS_NUMBERS | LR_CELLS_TRUTHS;
    *by_value = kinds & values;
    if (*by_value && kinds & ~values && attribute->levels > 0 && !attribute->keys)
        return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                          "column %zu (\"%.200s\") of x holds its levels' positions in some parts, "
                          "and their values in others",
                          column, attribute->name);
    return LINREG_OK;
}

static linreg_status bind_cells(lr_arena *arena, bool with_targets, lr_dataset *data) {
    const lr_design *design = &data->design;
    bool *by_value = NULL;
    if (design->attributes && (design->table || !design->plain))
        data->by_value = by_value = lr_take_zeros(arena, design->columns, sizeof *by_value);
    LR_TRY(arena->status);
    for (size_t j = 0; j < design->columns; j++) {
        const unsigned use = lr_use_of(design, j);
        if (!use)
            continue;
        const lr_column_facts facts = lr_view_describe(&data->x, j);
        const char *label = design->attributes ? design->attributes[j].name : NULL;
        if (lr_is_input(design, j) || (with_targets && use & LR_USE_TARGET))
            LR_TRY(lr_check_facts(&facts, "x", j, label, !(use & LR_USE_NUMBER)));
        if (by_value && use & (LR_USE_ID | LR_USE_INDEX))
            LR_TRY(find_meaning(&design->attributes[j], j, facts.kinds, &by_value[j]));
    }
    return LINREG_OK;
}

static linreg_status bind_columns(lr_arena *arena, bool with_targets, lr_dataset *data) {
    const lr_design *design = &data->design;
    lr_view *x = &data->x;
    const bool by_name = design->attributes && lr_view_has_names(x);
    if (x->cols == 0 && !x->holds_inputs)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "x is empty: it has no columns");
    if (by_name)
        LR_TRY(lr_match_names(arena, (lr_attribute_list){design->attributes, design->columns}, "x",
                              x));
    else if (x->holds_inputs)
        LR_TRY(place_inputs(arena, design, x));
    if (x->cols != design->columns)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu columns, but the model takes %zu", x->cols,
                       design->columns);
    return lr_view_is_numeric(x) ? LINREG_OK : bind_cells(arena, with_targets, data);
}

static linreg_status bind_targets(lr_arena *arena, lr_dataset *data) {
    const lr_attribute_list names = data->design.target_names;
    lr_view *y = &data->y;
    if (data->design.left.count > 0)
        return y->kind == LR_VIEW_NONE
                   ? LINREG_OK
                   : LR_FAIL(LINREG_ERROR_ARGUMENT,
                             "the formula has a left side, so y must be linreg_none()");
    if (y->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "y is empty: it has no columns");
    if (names.count > 0)
        LR_TRY(lr_match_names(arena, names, "y", y));
    if (y->rows != data->x.rows)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu rows, but y has %zu", data->x.rows, y->rows);
    if (y->cols > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "y has %zu columns, and the limit is %d", y->cols,
                       LR_MOST_TARGETS);
    for (size_t k = 0; !lr_view_is_numeric(y) && k < y->cols; k++) {
        const lr_column_facts facts = lr_view_describe(y, k);
        LR_TRY(lr_check_facts(&facts, "y", k, k < names.count ? names.items[k].name : NULL, false));
    }
    return LINREG_OK;
}

/* Only described columns are known by their names. Another that is a target would fit itself. */
static linreg_status check_apart(const lr_dataset *data) {
    const lr_design *design = &data->design;
    for (size_t k = 0; k < design->target_names.count; k++)
        for (size_t j = 0; j < design->columns; j++) {
            const char *name = lr_view_name(&data->x, j);
            if (name && lr_use_of(design, j) &&
                strcmp(name, design->target_names.items[k].name) == 0)
                return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, j,
                                  "column %zu of x is the target \"%.200s\": to leave it out, "
                                  "describe the columns with linreg_options_add_columns()",
                                  j, name);
        }
    return LINREG_OK;
}

linreg_status lr_bind_dataset(lr_arena *arena, const lr_design *design, bool with_targets,
                              lr_dataset *data) {
    data->design = *design;
    data->first_target = 0;
    data->by_value = NULL;
    LR_TRY(bind_columns(arena, with_targets, data));
    if (with_targets)
        LR_TRY(bind_targets(arena, data));
    data->rows = data->x.rows;
    data->targets = data->y.cols;
    if (with_targets && !design->attributes)
        LR_TRY(check_apart(data));
    return lr_derive_columns(arena, with_targets, data);
}
