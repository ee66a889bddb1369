/* Chooses the columns and the rows of a fit, and makes x and y of them. */
#include "table_private.h"

#include <fnmatch.h>

static void read_column(table *t, table_column *column) {
    if (!column->is_read && column->kind == CELL_TEXT)
        table_read_levels(t, column, t->rows);
    else if (!column->is_read)
        table_read_values(t, column, 0);
}

static void read_numbers(table *t, table_column *column, const char *role) {
    if (column && column->categorized)
        table_stop(t, "\"%.60s\" is %s, so it can't be a category.", column->name, role);
    if (column && column->kind == CELL_TEXT)
        table_stop(t, PLACE " is text, but %s must be numbers.%s",
                   table_line(t, column->first[CELL_TEXT]), column->name, column->first_text, role,
                   cell_advice(column->first_text));
    if (column)
        read_column(t, column);
}

/* Whether a column goes up by one from row to row, from 0 or 1. */
static bool counts_rows(const table *t, const table_column *column) {
    bool rises = column->kind == CELL_NUMBER && (column->values[0] == 0 || column->values[0] == 1);
    for (size_t i = 1; i < t->rows && rises; i++)
        rises = column->values[i] == column->values[i - 1] + 1;
    return rises;
}

/* Whole numbers under a name such as firm_id; or a count of the rows, unless the table has nothing
 * else to fit on. */
static bool is_identifier(const table *t, const table_column *c) {
    bool named = !strcasecmp(c->name, "id") || !fnmatch("*[a-z]I[Dd]", c->name, 0) ||
                 !fnmatch("?ID", c->name, 0) || !fnmatch("*[ ._][Ii][Dd]", c->name, 0) ||
                 !fnmatch("[Ii][Dd][ ._]*", c->name, 0);
    for (size_t i = 0; i < t->rows && named; i++)
        named = !(c->values[i] > floor(c->values[i]));
    return named ? c->kind == CELL_NUMBER && !c->is_flag
                 : t->rows >= 10 && t->width > 2 && counts_rows(t, c);
}

/* Why a column that the user didn't ask for is left out, or NULL if it is fit to use. */
static const char *objection_to(table *t, table_column *c) {
    const size_t missing = c->counts[CELL_MISSING], present = t->rows - missing;
    const size_t most = 2 * present / 3 < MOST_LEVELS ? 2 * present / 3 : MOST_LEVELS;
    const bool unnamed = t->format.header == 'y' && !*c->heading;
    if ((unnamed && (c->index == 0 || counts_rows(t, c))) || !strcasecmp(c->heading, "rownames") ||
        !strcasecmp(c->heading, "Unnamed: 0"))
        return "it is an index of the rows.";
    if (missing > present)
        return table_printf(t, "it is missing in %zu of %zu rows.", missing, t->rows);
    if (c->kind == CELL_TEXT && !table_read_levels(t, c, most))
        return table_printf(
            t, "like an identifier, it has too many distinct texts, such as \"%.60s\".%s",
            c->first_text, cell_advice(c->first_text));
    read_column(t, c);
    return is_identifier(t, c) ? "it looks like an identifier. To fit it, name it in --use." : NULL;
}

static void choose_inputs(table *t) {
    t->inputs = table_allocate(t, t->width + 3, sizeof(table_column *));
    for (table_column *column = t->columns; column < t->columns + t->width; column++) {
        const bool asked = column->used || column->is_id;
        const bool spare = column->is_spare && !asked;
        if (spare) {
            table_column *blank = t->inputs[t->input_count++] = table_allocate(t, 1, sizeof *blank);
            *blank = (table_column){column->index, .name = column->name, .unit = ""};
            blank->values = table_doubles(t, t->rows);
        }
        if (spare || (column == t->target && !column->is_left) ||
            (column->dropped && !column->is_id) ||
            (!asked && (t->choosing || column == t->weights || column == t->groups)))
            continue;
        const char *objection = asked || column->categorized ? NULL : objection_to(t, column);
        if (objection)
            table_note("Left out \"%.60s\": %s", column->name, objection);
        else
            read_column(t, t->inputs[t->input_count++] = column);
    }
    if (t->input_count == 0)
        table_stop(t, "no column is left to fit on. Name some with --use.");
}

/* Where gaps in categories are levels, a gap in a number, an id or a group still costs its row. */
static bool costs_rows(const table *t, const table_column *column, bool gaps_are_levels) {
    return column->counts[CELL_MISSING] &&
           (!gaps_are_levels || column->kind != CELL_TEXT || column->is_id || column == t->groups);
}

/* Marks the rows with a missing cell in the first `count` inputs, and counts the others. */
static size_t mark_gaps(const table *t, size_t count, bool gaps_are_levels, bool *gone) {
    size_t kept = 0;
    memset(gone, 0, t->rows * sizeof *gone);
    for (table_column **input = t->inputs; input < t->inputs + count; input++)
        for (size_t i = 0; i < t->rows && costs_rows(t, *input, gaps_are_levels); i++)
            gone[i] |= isnan((*input)->values[i]) != 0;
    for (size_t i = 0; i < t->rows; i++)
        kept += !gone[i];
    return kept;
}

/* Where a third of the rows have a gap in some category, it usually means "none", and is kept. */
static const bool *choose_rows(table *t, size_t count) {
    bool *gone = table_allocate(t, t->rows, sizeof *gone);
    const size_t complete = mark_gaps(t, count, false, gone);
    const bool gaps_are_levels = 3 * complete < 2 * mark_gaps(t, count, true, gone);
    if (gaps_are_levels)
        table_note("Only %zu of %zu rows are complete, so in a category a missing cell is a level.",
                   complete, t->rows);
    t->kept = mark_gaps(t, count, gaps_are_levels, gone);
    if (t->kept < t->rows)
        table_note("Left out %zu of %zu row%s for missing cells:", t->rows - t->kept, t->rows,
                   plural(t->rows));
    for (table_column **input = t->inputs; input < t->inputs + count; input++)
        if (costs_rows(t, *input, gaps_are_levels))
            table_note("  \"%.60s\" lacks %zu, first on line %zu.", (*input)->name,
                       (*input)->counts[CELL_MISSING],
                       table_line(t, (*input)->first[CELL_MISSING]));
    if (t->kept == 0)
        table_stop(t, "every row has a missing cell. Leave some columns out with --drop.");
    return gone;
}

static linreg_matrix view_of(const table *t, const table_column *column) {
    return column ? linreg_vector(column->values, t->rows) : linreg_none();
}

static void describe(const table_column *c, const char *name, linreg_options *options) {
    if (c->kind == CELL_TEXT)
        CHECK(linreg_options_add_category(options, name, c->levels, c->level_count));
    else /* The powers of 0 and 1 are themselves. */
        CHECK(linreg_options_add_numeric(options, name, c->is_flag ? 1 : 0));
}

/* The library evaluates the expression on copies of the columns that it names, since those that the
 * fit uses are read afresh from the rows that are left. */
static void keep_rows(table *t, const char *expression) {
    const char *const *names;
    const unsigned *uses;
    size_t count, columns = 0, left_out = 0;
    CHECK(linreg_options_new(&t->options));
    if (linreg_options_set_formula(t->options, table_printf(t, "I(%s)", expression)) ||
        linreg_options_formula_names(t->options, &count, &names, &uses))
        table_stop(t, "--where: %s.", linreg_last_error());
    linreg_matrix *views = table_allocate(t, count, sizeof *views);
    for (size_t k = 0; k < count; k++) {
        if (!table_find_named(t, names[k]))
            continue;
        table_column copy = *table_find(t, names[k]);
        copy.values = table_doubles(t, t->rows);
        copy.kind = uses[k] & LINREG_USE_LEVELS ? CELL_TEXT : copy.kind;
        read_column(t, &copy);
        describe(&copy, names[k], t->options);
        views[columns++] = linreg_vector(copy.values, t->rows);
    }
    double *truths = table_doubles(t, t->rows);
    bool *gone = table_allocate(t, t->rows, sizeof *gone);
    if (linreg_evaluate(expression, linreg_join(views, columns), t->options, truths, t->rows))
        table_stop(t, "--where: %s.", linreg_last_error());
    for (size_t i = 0; i < t->rows; i++)
        left_out += gone[i] = !(fabs(truths[i]) > 0);
    if (left_out == t->rows)
        table_stop(t, "--where is true of no row.");
    table_note("--where left out %zu of %zu rows.", left_out, t->rows);
    table_remove_rows(t, gone);
}

table_data table_prepare_where(table *t, const char *target, const char *expression) {
    t->target = table_find(t, target);
    for (table_column *column = t->columns; column < t->columns + t->width; column++)
        column->categorized |=
            (column->is_id && !column->used && column != t->time) || column == t->groups;
    table_survey(t);
    table_drop_summaries(t);
    if (expression)
        keep_rows(t, expression);
    read_numbers(t, t->target->is_left ? NULL : t->target, "a target");
    read_numbers(t, t->weights, "a column of weights");
    read_numbers(t, t->time, "a column of times");
    choose_inputs(t);
    size_t count = t->input_count; /* The other columns in use follow those of x. */
    if (!t->target->is_left)
        t->inputs[count++] = t->target;
    if (t->weights && (!t->weights->used || t->weights->dropped) && !t->weights->is_id)
        t->inputs[count++] = t->weights;
    if (t->groups && !t->groups->is_id)
        read_column(t, t->inputs[count++] = t->groups);
    const bool *gone = choose_rows(t, count);
    size_t *complete = table_allocate(t, t->kept + 1, sizeof *complete);
    linreg_matrix *views = table_allocate(t, count, sizeof *views);
    for (size_t i = 0, row = 0; i < t->rows; row += !gone[i++])
        complete[row] = i;
    for (size_t k = 0; k < count; k++) {
        table_refuse_codes(t, t->inputs[k], gone);
        if (t->inputs[k]->kind == CELL_TEXT)
            table_sort_levels(t, t->inputs[k], gone);
        views[k] = view_of(t, t->inputs[k]);
    }
    show_progress("", 1);
    return (table_data){.rows = t->rows,
                        .complete = t->kept,
                        .columns = t->input_count,
                        .x = linreg_join(views, t->input_count),
                        .y = view_of(t, t->target),
                        .weights = view_of(t, t->weights),
                        .groups = view_of(t, t->groups),
                        .x_values = t->inputs[0]->values,
                        .weight_values = t->weights ? t->weights->values : NULL,
                        .y_values = t->target->values,
                        .target = t->target->name,
                        .complete_rows = complete,
                        .group_names = t->groups ? t->groups->levels : NULL,
                        .group_count = t->groups ? t->groups->level_count : 0};
}

table_input table_input_of(const table *t, size_t column) {
    const table_column *c = t->inputs[column];
    const char *unit = c->kind == CELL_TEXT ? NULL : c->kind == CELL_DATE ? TABLE_DAYS : c->unit;
    return (table_input){c->name, unit, c->values, c->way, t->format.delimiter};
}

void table_describe(const table *t, linreg_options *options) {
    CHECK(linreg_options_set_skip_missing(options, t->kept < t->rows));
    for (size_t k = 0; k < t->input_count; k++)
        describe(t->inputs[k], t->inputs[k]->name, options);
}
