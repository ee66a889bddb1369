/* Reads a second table in the terms of a model. */
#include "../helpers/levels.h"
#include "table_private.h"

#define ONE_COLUMN "If it is one column with decimal commas, pass --delimiter."

/* With no header, the second table has the fitted one's columns in order, or all but the target. */
static table_column *match_by_place(table *t, const table *fitted, const table_column *input) {
    if (t->width > 1 && t->format.delimiter != fitted->format.delimiter)
        table_stop(t, "with no header, it needs the fitted file's delimiter. " ONE_COLUMN);
    if (t->width != fitted->width && t->width + 1 != fitted->width)
        table_stop(t, "it needs the fitted file's %zu columns, or all but the target, not %zu.",
                   fitted->width, t->width);
    return &t->columns[input->index - (t->width < fitted->width && input > fitted->target)];
}

/* A saved model doesn't know its file's width, only that a column with no name was "column 3". */
static table_column *match_by_name(table *t, const char *name, size_t k, size_t count) {
    if (t->format.header == 'n' && strncmp(name, "column ", 7) != 0)
        table_stop(t, "it needs a header, since its columns are matched by name. " ONE_COLUMN);
    if (t->format.header == 'n' && t->width != count)
        table_note("The model's \"%.60s\" is taken from the same place in this file.", name);
    if (t->format.header == 'n')
        return t->width == count ? &t->columns[k] : table_find(t, name);
    return table_find_heading(t, name);
}

/* A level that the model lacks is NaN, like a missing cell, unless those are a level. */
static void read_levels(table *t, table_column *column, const linreg_model *model, size_t k) {
    const size_t known = column->level_count = linreg_model_levels(model, k);
    column->levels = table_allocate(t, known, sizeof *column->levels);
    double *cells = table_allocate(t, known, sizeof *cells);
    for (size_t level = 0; level < known; level++) {
        column->levels[level] = linreg_model_level_name(model, k, level);
        cells[level] = level_value(model, k, column->levels[level]);
    }
    table_read_levels(t, column, t->rows);
    const bool has_gaps = strcmp(column->levels[known - 1], MISSING_LEVEL) == 0;
    for (double *value = column->values; value < column->values + t->rows; value++)
        *value = isnan(*value) && has_gaps ? cells[known - 1]
                 : *value < (double)known  ? cells[(size_t)*value]
                                           : NAN;
}

static void note_gaps(const table *t, const table_column *column) {
    size_t gaps = 0, first = 0;
    for (size_t i = 0; i < t->rows; i++)
        first = isnan(column->values[i]) && gaps++ == 0 ? i : first;
    const char *text = gaps ? table_text(t, first, column->index) : "";
    const bool unseen = column->kind == CELL_TEXT && cell_examine(t, text).kind != CELL_MISSING;
    if (gaps)
        table_note("%s: " PLACE " is %s. Rows that this column leaves with no prediction: %zu.",
                   t->path, table_line(t, first), column->name, text,
                   unseen ? "a level that the fit has not seen" : "missing", gaps);
}

linreg_matrix table_match(table *t, const linreg_model *model, const table_input *inputs,
                          const table *fitted) {
    const size_t count = linreg_model_columns(model);
    t->inputs = table_allocate(t, count, sizeof(table_column *));
    for (size_t k = 0; k < count; k++) {
        if (!inputs[k].name)
            continue;
        table_column *column = t->inputs[k] = fitted && fitted->format.header == 'n'
                                                  ? match_by_place(t, fitted, fitted->inputs[k])
                                                  : match_by_name(t, inputs[k].name, k, count);
        if (!column || column->used) /* as "a" would be, for both "a" and "A" */
            table_stop_unknown(t, inputs[k].name);
        column->used = column->unit_is_fitted = true;
        column->categorized = !(column->unit = inputs[k].unit);
    }
    table_survey(t);
    table_drop_summaries(t);
    linreg_matrix *views = table_allocate(t, count, sizeof *views);
    for (size_t k = 0; k < count; k++) {
        static const double unused = 0;
        table_column *column = t->inputs[k];
        if (column && column->categorized) {
            read_levels(t, column, model, k);
        } else if (column) {
            column->kind = strcmp(column->unit, TABLE_DAYS) == 0 ? CELL_DATE : CELL_NUMBER;
            const bool alike = column->kind == CELL_DATE || t->width == 1 ||
                               t->format.delimiter == inputs[k].delimiter;
            table_read_values(t, column, alike ? inputs[k].way : 0);
            table_refuse_codes(t, column, table_allocate(t, t->rows, sizeof(bool)));
        }
        if (column)
            note_gaps(t, column);
        views[k] = linreg_column(LINREG_TYPE_F64, column ? column->values : &unused, t->rows,
                                 column ? sizeof(double) : 0);
    }
    return linreg_join(views, count);
}
