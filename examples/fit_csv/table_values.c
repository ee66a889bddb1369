/* Finds what kind each column is, and reads those of numbers or dates. */
#include "table_private.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *noun, *ways[WAY_EITHER], *options;
} words[] = {
    [CELL_NUMBER] = {"finite number",
                     {"", "a decimal point", "a decimal comma"},
                     "--decimal point or --decimal comma"},
    [CELL_DATE] = {"real date with a four-digit year",
                   {"", "the day first", "the month first"},
                   "--dates dmy or --dates mdy"},
};

static bool is_one_way(int ways) {
    return ways != 0 && ways != WAY_EITHER;
}

static cell_kind commonest_kind(const size_t *counts) {
    cell_kind kind = counts[CELL_DATE] > counts[CELL_NUMBER] ? CELL_DATE : CELL_NUMBER;
    return counts[CELL_TEXT] > counts[kind] ? CELL_TEXT : kind;
}

void table_survey(table *t) {
    for (size_t i = 0; i < t->rows; i++) {
        if (i % 4096 == 0)
            table_progress("Checking cells", (double)i / (double)t->rows);
        for (size_t j = 0; j < t->width; j++) {
            cell_form form = cell_examine(t, t->records[i].cells[j]);
            t->columns[j].counts[form.kind]++;
            if (is_one_way(form.ways))
                t->columns[j].shown[form.kind] |= form.ways;
        }
    }
    for (table_column *column = t->columns; column < t->columns + t->width; column++) {
        column->kind = column->categorized ? CELL_TEXT : commonest_kind(column->counts);
        if (!column->dropped)
            t->shown[column->kind] |= column->shown[column->kind];
    }
}

/* The way that the user gave, or else that the column's own cells show; or 0. */
static int known_way(const table *t, const table_column *column) {
    if (column->kind == CELL_NUMBER && t->format.decimal)
        return t->format.decimal == '.' ? WAY_POINT : WAY_COMMA;
    if (column->kind == CELL_DATE && t->format.date_order)
        return t->format.date_order == 'd' ? WAY_DAY_FIRST : WAY_MONTH_FIRST;
    return is_one_way(column->shown[column->kind]) ? column->shown[column->kind] : 0;
}

/* Settles a cell that reads two ways, in a column that doesn't show which. */
static int settle(table *t, const table_column *column, size_t row, int usual_way) {
    const char *text = table_text(t, row, column->index);
    int shown = t->shown[column->kind];
    if (column->kind == CELL_NUMBER && t->format.delimiter == ',' && !(shown & WAY_COMMA) &&
        !strchr(text, ',') && usual_way != WAY_COMMA)
        return WAY_POINT; /* 1.234 between commas */
    int way = shown ? shown : usual_way;
    if (!is_one_way(way))
        table_stop(t, "line %zu, column \"%.60s\": \"%.60s\" can be read in two ways. Pass %s.",
                   table_line(t, row), column->name, text, words[column->kind].options);
    table_note("Column \"%.60s\": \"%.60s\" is read with %s, like %s.", column->name, text,
               words[column->kind].ways[way], shown ? "the other columns" : "the fitted file");
    return way;
}

_Noreturn static void stop_stray(table *t, const table_column *column, size_t row) {
    const char *text = table_text(t, row, column->index), *advice = cell_advice(text);
    if (!*advice && row == 0)
        advice = " If it is a line of units, delete it.";
    table_stop(t,
               "line %zu, column \"%.60s\": \"%.60s\" is not a %s. Mend it, or see --missing, "
               "--categories and --drop.%s",
               table_line(t, row), column->name, text, words[column->kind].noun, advice);
}

/* A bare amount may stand among dollars, but 0.12 among percentages could be either. */
static void check_unit(table *t, table_column *column, size_t row, const char *unit) {
    const char *before = column->unit;
    unit = unit ? unit : "";
    if (before && strcmp(before, unit) != 0 &&
        ((*before && *unit) || *before == '%' || *unit == '%'))
        table_stop(t,
                   "line %zu, column \"%.60s\": \"%.60s\" has %s %s sign, unlike %s. Write them "
                   "all one way.",
                   table_line(t, row), column->name, table_text(t, row, column->index),
                   *unit ? "a" : "no", *unit ? unit : before,
                   column->unit_is_fitted ? "the fitted file" : "the cells before");
    if (!before || (*unit && !*before)) {
        column->unit = unit;
        column->unit_is_fitted = false;
    }
}

static double read_value(table *t, table_column *column, size_t row, int usual_way) {
    const char *text = table_text(t, row, column->index);
    cell_form form = cell_examine(t, text);
    if (form.kind == CELL_MISSING)
        return NAN;
    if (form.kind != column->kind || form.ways == 0)
        stop_stray(t, column, row);
    check_unit(t, column, row, form.unit);
    if (!column->way && form.ambiguous)
        column->way = settle(t, column, row, usual_way);
    if (!column->way && is_one_way(form.ways))
        column->way = form.ways;
    if (column->way && !(form.ways & column->way))
        table_stop(t,
                   "line %zu, column \"%.60s\": \"%.60s\" has %s, but the column is read with %s.",
                   table_line(t, row), column->name, text, words[form.kind].ways[form.ways],
                   words[form.kind].ways[column->way]);
    int way = column->way ? column->way : WAY_POINT;
    double value = form.kind == CELL_DATE ? date_days(text, way) : cell_number(text, way);
    if (!isfinite(value))
        stop_stray(t, column, row);
    return value;
}

void table_read_values(table *t, table_column *column, int usual_way) {
    column->way = known_way(t, column);
    column->values = table_allocate(t, t->rows, sizeof(double));
    for (size_t i = 0; i < t->rows; i++) {
        if (i % 4096 == 0)
            table_progress("Converting", ((double)column->index + (double)i / (double)t->rows) /
                                             (double)t->width);
        column->values[i] = read_value(t, column, i, usual_way);
    }
    if (column->kind == CELL_DATE)
        table_note("Column \"%.60s\" holds dates, taken as days since 1970-01-01.", column->name);
    if (column->unit && *column->unit)
        table_note("Column \"%.60s\" is read without its %s sign.", column->name, column->unit);
}
