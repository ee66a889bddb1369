#include "run/fit/training.h"

#include "rows/derived.h"
#include "rows/levels.h"

#include "run/fit/options.h"
#include "summary/sums.h"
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

/* The samples take turns in one array, which is given back before the fit. */
typedef struct {
    lr_arena *arena;
    const lr_dataset *data;
    double *values;
} sampling;

static linreg_status take_sample(void *context, size_t column, double **values, size_t *count) {
    sampling *job = context;
    const lr_dataset *data = job->data;
    job->values = job->values ? job->values : lr_take(job->arena, data->rows, sizeof(double));
    LR_TRY(job->arena->status);
    *values = job->values;
    *count = 0;
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, data->rows - first);
        double cells[LR_STEP], weights[LR_STEP];
        lr_read_expression(data, column, first, rows, cells);
        lr_read_weights(data, first, rows, 1, weights);
        for (size_t i = 0; i < rows; i++) {
            if (weights[i] > 0 && isfinite(cells[i]))
                job->values[(*count)++] = cells[i];
            else if (weights[i] > 0 && !(data->design.uses[column] & LR_USE_OPTIONAL))
                LR_TRY(lr_check_derived(data, first + i, column));
        }
        LR_TRY(lr_progress_at(job->arena, 10 * LR_STEP, 0, 1));
    }
    return LINREG_OK;
}

/* One column may wait for another, as in poly(scale(x), 2), so they learn in rounds. An expression
   can tell which rows it lacks only once it is ready. */
static linreg_status learn_bases(lr_arena *arena, lr_training *training) {
    lr_design *design = &training->problem.design;
    lr_dataset *data = &training->data;
    LR_ARENA(scratch);
    scratch->run = arena->run;
    const lr_sampler sampler = {take_sample, &(sampling){scratch, data, NULL}};
    design->period = data->design.period;
    for (;;) {
        bool learns = false, recounts = false;
        for (size_t j = design->columns; j < lr_all_columns(design); j++) {
            const unsigned flags = data->design.nodes[lr_derived_of(&data->design, j)->root].flags;
            recounts |= flags & LR_WAITS && flags & (LR_TOLERATES | LR_LAGS);
            learns |= lr_wants_sample(design, j);
        }
        lr_update_design(data, design);
        if (recounts) {
            LR_TRY(lr_count_and_mark_rows(arena, data));
            LR_TRY(lr_require_rows(data));
        }
        if (!learns)
            return LINREG_OK;
        LR_TRY(lr_learn_formula(arena, &sampler, design));
    }
}

/* Binding has checked the inputs. This checks the columns that only a fit reads. */
static linreg_status check_ids(const lr_dataset *data) {
    const lr_design *design = &data->design;
    for (size_t j = 0; design->table && j < design->columns; j++) {
        if (!(design->uses[j] & (LR_USE_CLUSTER | LR_USE_FIT_ONLY)))
            continue;
        const lr_column_facts facts = lr_view_describe(&data->x, j);
        LR_TRY(lr_check_facts(&facts, "x", j,
                              design->attributes ? design->attributes[j].name : NULL,
                              !(design->uses[j] & LR_USE_NUMBER)));
    }
    return LINREG_OK;
}

static bool lacks_levels(const lr_design *design) {
    bool lacking = false;
    for (size_t j = 0; design->table && j < design->columns; j++)
        lacking |= lr_lacks_levels(design, j);
    return lacking;
}

/* Learns the levels and the bases from the rows that are present, and counts the features again. */
static linreg_status learn_design(lr_arena *arena, lr_training *training) {
    lr_design *design = &training->problem.design;
    if (lacks_levels(design)) {
        lr_attribute *attributes;
        LR_TRY(own_attributes(arena, NULL, design, &attributes));
        LR_TRY(lr_find_levels(arena, &training->data, &training->controls.run, attributes));
        LR_TRY(lr_apply_formula(arena, design));
    }
    LR_TRY(learn_bases(arena, training));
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

/* Whether a fit will start by adding up the rows as they are. */
static bool adds_up(const lr_training *training) {
    const lr_problem *problem = &training->problem;
    return training->controls.solver == LINREG_SOLVER_AUTO && training->controls.refine &&
           !lr_is_robust(problem) && !lr_has_l1(&problem->penalty) &&
           problem->design.absorbed.count == 0 && problem->design.endogenous == 0;
}

linreg_status lr_open_training_for(lr_arena *arena, const linreg_options *options,
                                   const linreg_matrix *x, const linreg_matrix *y,
                                   const linreg_matrix *weights, bool one_fit,
                                   lr_training *training) {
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
    LR_TRY(lr_options_begin(options, width_of(&data->x, options->problem.design.columns),
                            width_of(&data->y, options->problem.design.target_names.count),
                            &training->problem));
    if (!design->attributes && describes_itself(&data->x))
        LR_TRY(describe_table(arena, &data->x, design));
    LR_TRY(lr_apply_formula(arena, design));
    const bool learns = design->derived_count > 0 || lacks_levels(design);
    if (!learns)
        LR_TRY(lr_design_complete(design));
    LR_TRY(lr_bind_dataset(arena, design, true, data));

    training->problem.targets = data->targets;
    data->design.own_gaps = design->own_gaps &= design->skip_missing && data->targets > 1;
    LR_TRY(check_ids(data));
    LR_TRY(one_fit && !learns && adds_up(training) ? lr_count_and_add_up(arena, data)
                                                   : lr_count_and_mark_rows(arena, data));
    LR_TRY(lr_require_rows(data));
    if (design->table)
        LR_TRY(learn_design(arena, training));
    return lr_check_problem(&training->problem);
}
