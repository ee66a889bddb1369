/* Reads a second table in the terms of the one that was fitted. */
#include "table_private.h"

#include <math.h>

#define ONE_COLUMN "If it is one column with decimal commas, pass --delimiter."

/* With no header, the second table has the same columns in the same order, or all but the target.
 */
static table_column *match_by_place(const table *prepared, const table_column *input,
                                    table *other) {
    if (other->width > 1 && other->format.delimiter != prepared->format.delimiter)
        table_stop(other, "with no header, it needs the fitted file's delimiter. " ONE_COLUMN);
    if (other->width == prepared->width)
        return &other->columns[input->index];
    if (other->width + 1 != prepared->width)
        table_stop(other, "it needs the fitted file's %zu columns, or all but the target, not %zu.",
                   prepared->width, other->width);
    return &other->columns[input->index - (input->index > prepared->target)];
}

static table_column *match_column(const table *prepared, const table_column *input, table *other) {
    if (prepared->format.header == 'n')
        return match_by_place(prepared, input, other);
    if (other->format.header == 'n')
        table_stop(other, "it needs a header, since its columns are matched by name. " ONE_COLUMN);
    if (input->name != input->heading)
        table_stop(other, "\"%.60s\" has no name of its own to match. Name it in both files.",
                   input->name);
    table_column *column = table_find_heading(other, input->heading);
    if (!column)
        table_stop_unknown(other, input->heading);
    return column;
}

/* Fills one column of x, whose cells are `stride` apart. */
static void fill(const table_column *input, table *other, table_column *column, double *x,
                 size_t stride) {
    size_t gaps = 0, first = 0;
    for (size_t i = 0; i < other->rows; i++) {
        x[i * stride] =
            input->kind == CELL_TEXT
                ? table_level_of(other, input->levels, table_text(other, i, column->index))
                : column->values[i];
        if (isnan(x[i * stride]) && gaps++ == 0)
            first = i;
    }
    if (gaps == 0)
        return;
    const char *text = table_text(other, first, column->index);
    table_note("%s: line %zu, column \"%.60s\": \"%.60s\" is %s. Rows that this column leaves with "
               "no prediction: %zu.",
               other->path, table_line(other, first), column->name, text,
               cell_is_missing(other, text) ? "missing" : "a level that the fit has not seen",
               gaps);
}

const double *table_match(const table *prepared, table *other) {
    size_t columns = prepared->input_count;
    double *x = table_allocate(other, other->rows, columns * sizeof *x);
    bool written_alike = other->width == 1 || other->format.delimiter == prepared->format.delimiter;
    for (size_t k = 0; k < columns; k++) /* so that a last row of the level "Average" stays */
        if (prepared->inputs[k]->kind == CELL_TEXT)
            match_column(prepared, prepared->inputs[k], other)->categorized = true;
    table_drop_summaries(other);
    table_survey(other);
    for (size_t k = 0; k < columns; k++) {
        const table_column *input = prepared->inputs[k];
        table_column *column = match_column(prepared, input, other);
        if (column->used) /* as "a" would be, for both "a" and "A" */
            table_stop_unknown(other, input->name);
        column->used = true;
        column->kind = input->kind;
        column->unit = input->unit;
        column->unit_is_fitted = true;
        if (input->kind != CELL_TEXT)
            table_read_values(other, column, written_alike ? input->way : 0);
        fill(input, other, column, x + k, columns);
    }
    table_progress("", 1);
    return x;
}
