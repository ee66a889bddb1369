#include "run/fit/training.h"

#include "rows/derived.h"
#include "rows/levels.h"
#include "run/fit/learn.h"
#include "run/fit/options.h"
#include "terms/formula.h"

#include <stdio.h>

/* Gives a design attributes of its own in the arena, which can be changed. Columns that are not
   described take their names from `table`, if there is one. */
static linreg_status own_attributes(lr_arena *arena, const lr_view *table, lr_design *design,
                                    lr_attribute **attributes) {
    enum {
        NAME_BYTES = 12
    };
    LR_TRY(lr_check_columns(design->columns));
    *attributes = lr_take_zeros(arena, design->columns, sizeof **attributes);
    const bool named = table && lr_view_has_names(table);
    char *names = lr_take(arena, design->attributes ? 0 : design->columns, NAME_BYTES);
    LR_TRY(arena->status);
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        (*attributes)[j] = design->attributes[j];
    for (size_t j = 0; !design->attributes && j < design->columns; j++) {
        (void)snprintf(names + j * NAME_BYTES, NAME_BYTES, "x%u", (unsigned)j);
        const char *own = named ? lr_view_name(table, j) : NULL;
        (*attributes)[j].name = own ? own : names + j * NAME_BYTES;
        (*attributes)[j].roles = table ? lr_roles_of(table, j) : 0;
    }
    design->attributes = *attributes;
    return LINREG_OK;
}

static linreg_status describe_column(lr_arena *arena, const lr_view *table, const lr_design *design,
                                     size_t column, lr_attribute *attribute) {
    char text[LR_COLUMN_TEXT];
    const char **names;
    size_t count;
    LR_TRY(lr_list_new_levels(arena, arena, table, column, attribute, &names, &count));
    LR_TRY(lr_add_levels(arena, attribute, names, count));
    if (attribute->levels > 0 || !(lr_view_describe(table, column).kinds & LR_CELLS_TEXT) ||
        !(lr_use_of(design, column) & LR_USE_NUMBER))
        return LINREG_OK;
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                      "%s of x can't be a category: it has no text that could name a level, or "
                      "more than the limit of %d",
                      lr_column_text(design, column, text), LR_MOST_FEATURES);
}

/* Whether a view is a table: it has names, or is an Arrow struct, or holds what only a category
 * can. */
static bool describes_itself(const lr_view *x) {
    if (lr_view_is_numeric(x))
        return false;
    bool table = lr_view_has_names(x) || lr_view_is_struct(x);
    for (size_t j = 0; !table && j < x->cols; j++)
        table = lr_view_describe(x, j).kinds & LR_CELLS_TEXT;
    return table;
}

/* Only the columns in use are searched for levels, and ids are left for the fit to find, but for
   those of a factor() whose dictionary gives them an order. */
static linreg_status describe_table(lr_arena *arena, const lr_view *table, lr_design *design) {
    lr_attribute *attributes;
    LR_TRY(own_attributes(arena, table, design, &attributes));
    lr_design first = *design; /* which takes every column as a number */
    LR_TRY(lr_apply_formula(arena, &first));
    for (size_t j = 0; j < design->columns; j++)
        if (lr_use_of(&first, j) & LR_USE_NUMBER ||
            (lr_use_of(&first, j) & LR_USE_LEVELS &&
             lr_view_describe(table, j).kinds & LR_CELLS_ENTRIES))
            LR_TRY(describe_column(arena, table, &first, j, &attributes[j]));
        else if (!lr_use_of(&first, j) &&
                 lr_view_describe(table, j).kinds & (LR_CELLS_TEXT | LR_CELLS_ENTRIES))
            attributes[j].roles |= LR_ROLE_CATEGORY;
    return LINREG_OK;
}

/* Finds the levels of the columns that need them, and counts the features again. */
static linreg_status find_ids(lr_arena *arena, lr_training *training) {
    lr_design *design = &training->problem.design;
    const lr_dataset *data = &training->data;
    for (size_t k = 0; k < design->clusters.count; k++) {
        const size_t column = design->clusters.columns[k];
        const lr_column_facts facts = lr_view_describe(&data->x, column);
        LR_TRY(lr_check_facts(&facts, "x", column, design->cluster_names.items[k].name, true));
    }
    for (size_t j = 0; design->instrument_parts > 0 && j < design->columns; j++) {
        const lr_column_facts facts = lr_view_describe(&data->x, j);
        if (lr_use_of(design, j) & LR_USE_FIT_ONLY)
            LR_TRY(lr_check_facts(&facts, "x", j,
                                  design->attributes ? design->attributes[j].name : NULL,
                                  !(lr_use_of(design, j) & LR_USE_NUMBER)));
    }
    bool lacking = false;
    for (size_t j = 0; j < design->columns; j++)
        lacking |= lr_lacks_levels(design, j);
    if (lacking) {
        lr_attribute *attributes;
        LR_TRY(own_attributes(arena, NULL, design, &attributes));
        LR_TRY(lr_find_levels(arena, data, &training->controls.run, attributes));
        LR_TRY(lr_apply_formula(arena, design));
    }
    LR_TRY(lr_learn_bases(arena, training));
    LR_TRY(lr_design_complete(design));
    lr_update_design(&training->data, design);
    return LINREG_OK;
}

/* The columns that a view has once it is bound to so many described ones. */
static size_t width_of(const lr_view *view, size_t described) {
    return described > 0 && view->cols > 0 && (view->holds_inputs || lr_view_has_names(view))
               ? described
               : view->cols;
}

linreg_status lr_open_training(lr_arena *arena, const linreg_options *options,
                               const linreg_matrix *x, const linreg_matrix *y,
                               const linreg_matrix *weights, lr_training *training) {
    LR_TRY(arena->status);
    options = lr_options_or_defaults(options);
    if (options->half_life > 0)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "only linreg_fit_rolling() takes a half-life: give other fits weights");
    training->controls = options->controls;
    training->controls.run = lr_options_run(options);
    arena->run = &training->controls.run;
    lr_design *design = &training->problem.design;
    lr_dataset *data = &training->data;
    LR_TRY(lr_open_views(arena, x, y, weights, data));
    LR_TRY(lr_options_begin(options, width_of(&data->x, options->columns.count),
                            width_of(&data->y, options->targets.count), &training->problem));
    if (!design->attributes && describes_itself(&data->x))
        LR_TRY(describe_table(arena, &data->x, design));
    LR_TRY(lr_apply_formula(arena, design));
    if (!design->table)
        LR_TRY(lr_design_complete(design));
    LR_TRY(lr_bind_dataset(arena, design, true, data));

    training->problem.targets = data->targets;
    data->design.own_gaps = design->own_gaps &= design->skip_missing && data->targets > 1;
    LR_TRY(lr_count_and_mark_rows(arena, data));
    LR_TRY(lr_require_rows(data));
    if (design->table)
        LR_TRY(find_ids(arena, training));
    return lr_check_problem(&training->problem);
}
