/* Chooses the columns and the rows of a fit, and makes x and y of them. */
#include "table_private.h"

#include "helpers/check.h"

#include <math.h>
#include <string.h>

enum {
    MOST_LEVELS = 1000 /* unless the user asks for the column */
};

static bool is_missing(const table *t, const table_column *column, size_t row) {
    return column->values ? isnan(column->values[row])
                          : cell_is_missing(t, table_text(t, row, column->index));
}

static void read_target(table *t, table_column *target) {
    if (target->categorized)
        table_stop(t, "the target \"%.60s\" can't be a category.", target->name);
    if (target->kind == CELL_TEXT) {
        size_t row = table_first_text(t, target);
        table_advise(t, target);
        table_stop(t,
                   "line %zu, column \"%.60s\": \"%.60s\" is text, but a target must be numbers.",
                   table_line(t, row), target->name, table_text(t, row, target->index));
    }
    if (target->counts[CELL_MISSING] == t->rows)
        table_stop(t, "the target \"%.60s\" has no values.", target->name);
    table_read_values(t, target, 0);
}

/* Whether a column that the user didn't ask for is fit to use. If it isn't, a note says why. */
static bool is_useful(table *t, const table_column *column) {
    size_t missing = column->counts[CELL_MISSING], present = t->rows - missing;
    if (table_labels_rows(t, column)) {
        table_note("Left out \"%.60s\": it is an index of the rows.", column->name);
        return false;
    }
    if (missing > present) {
        table_note("Left out \"%.60s\": it is missing in %zu of %zu row%s.", column->name, missing,
                   t->rows, plural(t->rows));
        return false;
    }
    if (column->kind != CELL_TEXT)
        return true;
    size_t most = 2 * present / 3 < MOST_LEVELS ? 2 * present / 3 : MOST_LEVELS;
    if (table_levels(t, column->index, NULL, most + 1).count - (missing > 0) <= most)
        return true;
    size_t row = table_first_text(t, column);
    table_note("Left out \"%.60s\": it is text with too many distinct values (over %zu in %zu "
               "cell%s), such as \"%.60s\" on line %zu.",
               column->name, most, present, plural(present), table_text(t, row, column->index),
               table_line(t, row));
    table_advise(t, column);
    return false;
}

static void choose_inputs(table *t) {
    t->inputs = table_allocate(t, t->width, sizeof(table_column *));
    for (table_column *column = t->columns; column < t->columns + t->width; column++) {
        if (column->index == t->target || column->dropped || (t->choosing && !column->used))
            continue;
        if (!column->used && !column->categorized && !is_useful(t, column))
            continue;
        if (column->kind != CELL_TEXT)
            table_read_values(t, column, 0);
        t->inputs[t->input_count++] = column;
    }
    if (t->input_count == 0)
        table_stop(t, "no column is left to fit \"%.60s\" on.", t->columns[t->target].name);
}

/* Marks the rows with no missing cell, and counts them. */
static size_t mark_complete(const table *t, bool with_categories, bool *kept) {
    size_t count = 0;
    for (size_t i = 0; i < t->rows; i++) {
        kept[i] = !is_missing(t, &t->columns[t->target], i);
        for (size_t k = 0; k < t->input_count && kept[i]; k++)
            if (t->inputs[k]->counts[CELL_MISSING] && (with_categories || t->inputs[k]->values))
                kept[i] = !is_missing(t, t->inputs[k], i);
        count += kept[i];
    }
    return count;
}

static void note_missing(const table *t, const table_column *column) {
    if (column->counts[CELL_MISSING] == 0)
        return;
    size_t row = 0;
    while (!is_missing(t, column, row))
        row++;
    table_note("  \"%.60s\" lacks %zu, first on line %zu.", column->name,
               column->counts[CELL_MISSING], table_line(t, row));
}

/* Where a third of the rows have a gap in some category, it usually means "none", and is kept. */
static size_t choose_rows(table *t, bool *kept) {
    size_t complete = mark_complete(t, true, kept), count = mark_complete(t, false, kept);
    bool gaps_are_levels = 3 * complete < 2 * count;
    if (gaps_are_levels)
        table_note("Only %zu of %zu rows are complete, so in a category a missing cell is a level.",
                   complete, t->rows);
    else
        count = mark_complete(t, true, kept);
    if (count == t->rows)
        return count;
    table_note("Left out %zu of %zu row%s for missing cells:", t->rows - count, t->rows,
               plural(t->rows));
    note_missing(t, &t->columns[t->target]);
    for (size_t k = 0; k < t->input_count; k++)
        if (!gaps_are_levels || t->inputs[k]->values)
            note_missing(t, t->inputs[k]);
    if (count == 0)
        table_stop(t, "every row has a missing cell. Leave some columns out with --drop.");
    return count;
}

/* Totals with no label, or with one in another language. A few rows may add up by chance. */
static void warn_of_totals(const table *t, const double *y) {
    double sum = 0, last = y[t->rows - 1];
    for (size_t i = 0; i + 1 < t->rows; i++)
        sum += isnan(y[i]) ? 0 : y[i];
    if (t->rows > 4 && fabs(sum - last) < 1e-4 * fabs(last))
        table_note("On line %zu the target is the sum of those above. If that is a row of totals, "
                   "delete it.",
                   table_line(t, t->rows - 1));
}

static table_data gather(table *t, const bool *kept, size_t rows) {
    size_t columns = t->input_count;
    double *x = table_allocate(t, rows, columns * sizeof *x),
           *y = table_allocate(t, rows, sizeof *y);
    for (size_t i = 0, row = 0; i < t->rows; i++) {
        if (!kept[i])
            continue;
        for (size_t k = 0; k < columns; k++) {
            const table_column *input = t->inputs[k];
            x[row * columns + k] =
                input->values ? input->values[i]
                              : table_level_of(t, input->levels, table_text(t, i, input->index));
        }
        y[row++] = t->columns[t->target].values[i];
    }
    return (table_data){rows, columns, linreg_row_major(x, rows, columns), linreg_vector(y, rows),
                        x,    y,       t->columns[t->target].name};
}

table_data table_prepare(table *t, const char *target) {
    table_column *column = table_find(t, target);
    t->target = column->index;
    table_drop_summaries(t);
    table_survey(t);
    read_target(t, column);
    choose_inputs(t);
    bool *kept = table_allocate(t, t->rows, sizeof *kept);
    size_t rows = choose_rows(t, kept);
    for (size_t k = 0; k < t->input_count; k++) {
        if (t->inputs[k]->kind == CELL_TEXT) {
            t->inputs[k]->levels = table_levels(t, t->inputs[k]->index, kept, SIZE_MAX);
            table_note_levels(t, t->inputs[k]);
        }
    }
    table_warn_of_summaries(t, kept);
    if (kept[t->rows - 1])
        warn_of_totals(t, column->values);
    table_progress("", 1);
    return gather(t, kept, rows);
}

/* What the reader took off a column's cells to make numbers of them, or NULL. */
static const char *unit_of(const table_column *column) {
    if (column->kind == CELL_DATE)
        return "days since 1970-01-01";
    return column->unit && *column->unit ? column->unit : NULL;
}

bool table_name_units(table *t) {
    bool any = false;
    for (size_t k = 0; k < t->input_count; k++) {
        table_column *input = t->inputs[k];
        const char *unit = unit_of(input);
        if (!unit)
            continue;
        size_t size = strlen(input->name) + strlen(unit) + sizeof " ()", row = 0;
        char *name = table_allocate(t, size, 1);
        snprintf(name, size, "%s (%s)", input->name, unit);
        input->name = name;
        while (is_missing(t, input, row))
            row++;
        table_note("The saved model takes \"%.90s\" as a plain number: for \"%.60s\", give %.15g.",
                   name, table_text(t, row, input->index), input->values[row]);
        any = true;
    }
    return any;
}

void table_describe(const table *t, linreg_options *options) {
    for (size_t k = 0; k < t->input_count; k++) {
        const table_column *input = t->inputs[k];
        level_set levels = input->levels;
        if (input->kind == CELL_TEXT)
            CHECK(linreg_options_add_category(options, input->name, levels.names, levels.count));
        else
            CHECK(linreg_options_add_numeric(options, input->name, 0));
    }
}
