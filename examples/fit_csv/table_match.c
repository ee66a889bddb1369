/* Reads a second table in the terms of a model. */
#include "../helpers/levels.h"
#include "table_private.h"

#define ONE_COLUMN "If it is one column with decimal commas, pass --delimiter."

/* A column that had no heading is called such as "column 3". A file with no header has each in that
 * place, or lacks the fitted file's target, or has just the model's inputs. */
static table_column *match(table *t, const table *fitted, const char *name, size_t k,
                           size_t count) {
    if (t->format.header == 'y' && (!fitted || fitted->format.header == 'y'))
        return table_find_heading(t, name);
    size_t place = strncmp(name, "column ", 7) ? 0 : strtoul(name + 7, NULL, 10);
    if (place == 0)
        table_stop(t, "it needs a header, since its columns are matched by name. " ONE_COLUMN);
    if (t->width > 1 && fitted && t->format.delimiter != fitted->format.delimiter)
        table_stop(t, "with no header, it needs the fitted file's delimiter. " ONE_COLUMN);
    if (fitted && t->width + 1 == fitted->width)
        place -= place > fitted->target->index;
    place = t->width == count ? k + 1 : place;
    return place <= t->width ? &t->columns[place - 1] : NULL;
}

/* In a file of release 1.1, a column's name ends in its unit, as in "cut (%)". */
static table_input split_unit(table *t, table_input input) {
    static const char units[] =
        " (" TABLE_DAYS ") (number) (%) ($) (\u20ac) (\u00a3) (\u00a5) (\u20b9)";
    const char *open = strrchr(input.name, '(');
    if (!open || open == input.name || !strstr(units, open - 1) || table_has(t, input.name))
        return input;
    const int length = open[1] == 'n' ? 0 : (int)strcspn(open + 1, ")");
    input.name = table_printf(t, "%.*s", (int)(open - 1 - input.name), input.name);
    input.unit = table_printf(t, "%.*s", length, open + 1);
    return input;
}

/* A level that the model lacks is NaN, like a missing cell, unless those are a level. Of a
 * panel's units it keeps none, and any numbers will do. */
static void read_levels(table *t, table_column *column, const linreg_model *model, size_t k) {
    const size_t known = column->level_count = linreg_model_levels(model, k);
    column->levels = table_allocate(t, known, sizeof *column->levels);
    double *cells = table_allocate(t, known, sizeof *cells);
    for (size_t level = 0; level < known; level++) {
        column->levels[level] = linreg_model_level_name(model, k, level);
        cells[level] = level_value(model, k, column->levels[level]);
    }
    table_read_levels(t, column, t->rows);
    const bool has_gaps = known && strcmp(column->levels[known - 1], MISSING_LEVEL) == 0;
    for (double *value = column->values; known && value < column->values + t->rows; value++)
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

linreg_matrix table_match(table *t, const linreg_model *model, table_input *inputs,
                          const table *fitted) {
    size_t count;
    const size_t *places = linreg_model_inputs(model, &count);
    t->inputs = table_allocate(t, count, sizeof(table_column *));
    for (size_t k = 0; k < count; k++) {
        const table_input input = inputs[places[k]] = split_unit(t, inputs[places[k]]);
        table_column *column = t->inputs[k] = match(t, fitted, input.name, k, count);
        if (!column || column->used) /* as "a" would be, for both "a" and "A" */
            table_stop_unknown(t, input.name);
        column->used = column->unit_is_fitted = true;
        column->categorized = !(column->unit = input.unit);
    }
    table_survey(t);
    table_drop_summaries(t);
    linreg_matrix *views = table_allocate(t, count, sizeof *views);
    for (size_t k = 0; k < count; k++) {
        const table_input input = inputs[places[k]];
        table_column *column = t->inputs[k];
        if (input.unit) {
            column->kind = strcmp(input.unit, TABLE_DAYS) == 0 ? CELL_DATE : CELL_NUMBER;
            const bool alike = t->width == 1 || t->format.delimiter == input.delimiter;
            table_read_values(t, column, alike || column->kind == CELL_DATE ? input.way : 0);
            table_refuse_codes(t, column, table_allocate(t, t->rows, sizeof(bool)));
        } else {
            read_levels(t, column, model, places[k]);
        }
        note_gaps(t, column);
        views[k] = linreg_vector(column->values, t->rows);
    }
    return linreg_inputs(count ? linreg_join(views, count)
                               : linreg_row_major(t->columns->values, t->rows, 0));
}
