/* Reads a second table in the terms of a model. */
#include "table_private.h"

#include <math.h>
#include <stdlib.h>

#define ONE_COLUMN "If it is one column with decimal commas, pass --delimiter."

/* With no header, the second table has the same columns in the same order, or all but the target.
 */
static table_column *match_fitted(const table *fitted, const table_column *input, table *t) {
    if (fitted->format.header == 'y' && input->name != input->heading)
        table_stop(t, "\"%.60s\" has no name of its own to match. Name it in both files.",
                   input->name);
    if (fitted->format.header == 'y')
        return table_find_heading(t, input->heading);
    if (t->width > 1 && t->format.delimiter != fitted->format.delimiter)
        table_stop(t, "with no header, it needs the fitted file's delimiter. " ONE_COLUMN);
    if (t->width != fitted->width && t->width + 1 != fitted->width)
        table_stop(t, "it needs the fitted file's %zu columns, or all but the target, not %zu.",
                   fitted->width, t->width);
    return &t->columns[input->index - (t->width < fitted->width && input > fitted->target)];
}

/* A saved model knows its columns by their names, which end in any unit. Those from a file with no
 * header are "column 3" and so on, and the file's width is not known. */
static table_column *match_saved(const linreg_model *model, size_t k, table_column *input,
                                 table *t) {
    char *name = table_copy(t, linreg_model_column_name(model, k)), *open = strrchr(name, '(');
    table_column *column = table_find_heading(t, name);
    *input = (table_column){
        .name = name, .unit = "", .kind = linreg_model_levels(model, k) ? CELL_TEXT : CELL_NUMBER};
    if (!column && open > name && open[-1] == ' ' && strchr(open, ')')) {
        char amount[16];
        snprintf(amount, sizeof amount, "1%.*s", (int)strcspn(open + 1, ")"), open + 1);
        const bool is_date = strcmp(open, "(" DAYS ")") == 0;
        if (is_date || strcmp(open, "(number)") == 0 ||
            cell_number(amount, WAY_POINT, &input->unit) == 1) {
            input->kind = is_date ? CELL_DATE : CELL_NUMBER;
            open[-1] = '\0';
            column = table_find_heading(t, name);
        }
    }
    if (column || t->format.header == 'y' || strncmp(name, "column ", 7) != 0)
        return column;
    if (t->width == linreg_model_columns(model))
        return &t->columns[k];
    table_note("The model's \"%.60s\" is taken from that place, as in the fitted file.", name);
    return table_find(t, name);
}

/* A level that the model lacks is NaN, like a missing cell, unless those are a level. */
static void read_levels(table *t, table_column *column, const linreg_model *model, size_t k) {
    const size_t known = column->level_count = linreg_model_levels(model, k);
    column->levels = table_allocate(t, known, sizeof *column->levels);
    for (size_t level = 0; level < known; level++)
        column->levels[level] = linreg_model_level_name(model, k, level);
    table_read_levels(t, column, t->rows);
    const double gap =
        strcmp(column->levels[known - 1], MISSING_LEVEL) == 0 ? (double)known - 1 : NAN;
    for (double *value = column->values; value < column->values + t->rows; value++)
        *value = isnan(*value) ? gap : *value < (double)known ? *value : NAN;
}

static void note_gaps(const table *t, const table_column *column) {
    size_t gaps = 0, first = 0;
    for (size_t i = 0; i < t->rows; i++)
        first = isnan(column->values[i]) && gaps++ == 0 ? i : first;
    const char *text = gaps ? table_text(t, first, column->index) : "";
    if (gaps)
        table_note("%s: line %zu, column \"%.60s\": \"%.60s\" is %s. Rows that this column leaves "
                   "with no prediction: %zu.",
                   t->path, table_line(t, first), column->name, text,
                   column->kind == CELL_TEXT && cell_examine(t, text).kind != CELL_MISSING
                       ? "a level that the fit has not seen"
                       : "missing",
                   gaps);
}

const double *const *table_match(table *t, const linreg_model *model, const bool *needed,
                                 const table *fitted) {
    const size_t count = linreg_model_columns(model);
    table_column *inputs = table_allocate(t, count, sizeof *inputs);
    t->inputs = table_allocate(t, count, sizeof(table_column *));
    for (size_t k = 0; k < count; k++) {
        if (!needed[k])
            continue;
        if (fitted)
            inputs[k] = *fitted->inputs[k];
        table_column *column = t->inputs[k] = fitted ? match_fitted(fitted, fitted->inputs[k], t)
                                                     : match_saved(model, k, &inputs[k], t);
        if (!column && t->format.header == 'n')
            table_stop(t, "it needs a header, since its columns are matched by name. " ONE_COLUMN);
        if (!column || column->used) /* as "a" would be, for both "a" and "A" */
            table_stop_unknown(t, inputs[k].name);
        column->used = true;
        column->categorized = inputs[k].kind == CELL_TEXT; /* so a last row of "Average" stays */
    }
    table_drop_summaries(t);
    table_survey(t);
    const bool alike = fitted && (t->width == 1 || t->format.delimiter == fitted->format.delimiter);
    const double **x = table_allocate(t, count, sizeof *x),
                 *zeros = table_allocate(t, t->rows, sizeof *zeros);
    for (size_t k = 0; k < count; k++) {
        table_column *column = t->inputs[k];
        x[k] = zeros;
        if (!column)
            continue;
        column->kind = inputs[k].kind;
        column->unit = inputs[k].unit;
        column->unit_is_fitted = true;
        if (column->kind == CELL_TEXT)
            read_levels(t, column, model, k);
        else
            table_read_values(t, column, alike ? inputs[k].way : 0);
        note_gaps(t, column);
        x[k] = column->values;
    }
    return x;
}
