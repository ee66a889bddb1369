/* Chooses the columns and the rows of a fit, and makes x and y of them. */
#include "table_private.h"

#include <fnmatch.h>

static void read_column(table *t, table_column *column) {
    if (!column->is_read && column->kind == CELL_TEXT) {
        table_read_levels(t, column, t->rows);
    } else if (!column->is_read) {
        table_read_values(t, column, 0);
        column_forget_text(column);
    }
}

static void read_numbers(table *t, table_column *column, const char *role) {
    if (column->categorized)
        table_stop(t, "\"%.60s\" is %s, so it can't be a category.", column->name, role);
    read_column(t, column);
    if (column->kind == CELL_TEXT) {
        table_advise(column);
        table_stop(t, "line %zu, column \"%.60s\": \"%.60s\" is text, but %s must be numbers.",
                   table_line(t, column->first[CELL_TEXT]), column->name, column->first_text, role);
    }
    if (column->counts[CELL_MISSING] == t->rows)
        table_stop(t, "\"%.60s\" is %s, but has no values.", column->name, role);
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

/* Whether a column that the user didn't ask for is fit to use. If it isn't, a note says why. */
static bool is_useful(table *t, table_column *column) {
    const size_t missing = column->counts[CELL_MISSING], present = t->rows - missing;
    const size_t most = 2 * present / 3 < MOST_LEVELS ? 2 * present / 3 : MOST_LEVELS;
    const bool unnamed = t->format.header == 'y' && !*column->heading;
    bool is_index = (unnamed && column->index == 0) ||
                    strcasecmp(column->heading, "rownames") == 0 ||
                    strcasecmp(column->heading, "Unnamed: 0") == 0;
    if (!is_index && missing > present) {
        table_note("Left out \"%.60s\": it is missing in %zu of %zu row%s.", column->name, missing,
                   t->rows, plural(t->rows));
        return false;
    }
    if (!is_index && column->kind == CELL_TEXT && !table_read_levels(t, column, most)) {
        table_note("Left out \"%.60s\": like an identifier, it is text with too many distinct "
                   "values (over %zu), such as \"%.60s\".",
                   column->name, most, column->first_text);
        table_advise(column);
        return false;
    }
    if (!is_index)
        read_column(t, column);
    if (is_index || (unnamed && counts_rows(t, column))) {
        table_note("Left out \"%.60s\": it is an index of the rows.", column->name);
        return false;
    }
    if (is_identifier(t, column))
        table_note("Left out \"%.60s\": it looks like an identifier. To fit it, name it in --use "
                   "or the formula.",
                   column->name);
    return !is_identifier(t, column);
}

static void choose_inputs(table *t) {
    t->inputs = table_allocate(t, t->width + 3, sizeof(table_column *));
    for (table_column *column = t->columns; column < t->columns + t->width; column++) {
        const bool asked = column->used || column->is_id;
        if (column == t->target || (column->dropped && !column->is_id) ||
            (!asked && (t->choosing || column == t->weights || column == t->groups)))
            continue;
        if (asked || column->categorized || is_useful(t, column))
            read_column(t, t->inputs[t->input_count++] = column);
    }
    if (t->input_count == 0)
        table_stop(t, "no column is left to fit \"%.60s\" on. Name some with --use.",
                   t->target->name);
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
    return column ? linreg_column(LINREG_TYPE_F64, column->values, t->kept, sizeof(double))
                  : linreg_none();
}

table_data table_prepare(table *t, const char *target) {
    t->target = table_find(t, target);
    for (table_column *column = t->columns; column < t->columns + t->width; column++)
        column->categorized |=
            (column->is_id && !column->used && column != t->time) || column == t->groups;
    table_survey(t);
    table_drop_summaries(t);
    read_numbers(t, t->target, "a target");
    if (t->weights)
        read_numbers(t, t->weights, "a column of weights");
    if (t->time)
        read_numbers(t, t->time, "a column of times");
    choose_inputs(t);
    size_t count = t->input_count; /* The other columns in use follow those of x. */
    t->inputs[count++] = t->target;
    if (t->weights && (!t->weights->used || t->weights->dropped) && !t->weights->is_id)
        t->inputs[count++] = t->weights;
    if (t->groups && !t->groups->is_id)
        read_column(t, t->inputs[count++] = t->groups);
    const bool *gone = choose_rows(t, count);
    for (size_t k = 0; k < count; k++)
        table_refuse_codes(t, t->inputs[k], gone);
    size_t *lines = table_allocate(t, t->kept + 1, sizeof *lines);
    linreg_matrix *views = table_allocate(t, count, sizeof *views);
    for (size_t i = 0, row = 0; i < t->rows; row += !gone[i++])
        lines[row] = table_line(t, i);
    for (size_t k = 0; k < count; k++) {
        table_column *input = t->inputs[k];
        for (size_t i = 0, row = 0; i < t->rows && t->kept < t->rows; row += !gone[i++])
            input->values[row] = input->values[i];
        if (input->kind == CELL_TEXT) {
            table_sort_levels(t, input);
            table_note_levels(t, input);
        }
        views[k] = view_of(t, input);
    }
    show_progress("", 1);
    const bool is_line = t->input_count == 1 && t->inputs[0]->kind != CELL_TEXT;
    return (table_data){.rows = t->kept,
                        .columns = t->input_count,
                        .x = linreg_join(views, t->input_count),
                        .y = view_of(t, t->target),
                        .weights = view_of(t, t->weights),
                        .groups = view_of(t, t->groups),
                        .x_values = is_line ? t->inputs[0]->values : NULL,
                        .y_values = t->target->values,
                        .target = t->target->name,
                        .lines = lines,
                        .group_names = t->groups ? t->groups->levels : NULL,
                        .group_count = t->groups ? t->groups->level_count : 0};
}

table_input table_input_of(const table *t, size_t column) {
    const table_column *c = t->inputs[column];
    const char *unit = c->kind == CELL_TEXT ? NULL : c->kind == CELL_DATE ? TABLE_DAYS : c->unit;
    return (table_input){c->name, unit, c->way, t->format.delimiter};
}

void table_rename(table *t, size_t column, const char *name) {
    t->inputs[column]->name = table_copy(t, name);
}

void table_describe(const table *t, linreg_options *options) {
    for (size_t k = 0; k < t->input_count; k++) {
        const table_column *input = t->inputs[k];
        if (input->kind == CELL_TEXT)
            CHECK(linreg_options_add_category(options, input->name, input->levels,
                                              input->level_count));
        else /* The powers of 0 and 1 are themselves. */
            CHECK(linreg_options_add_numeric(options, input->name, input->is_flag ? 1 : 0));
    }
}
