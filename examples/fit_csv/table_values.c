/* Finds what kind each column is, and reads those of numbers or dates. */
#include "table_private.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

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

/* As "QX 30188" and "85123A" are, but not "about 12", "12 kg" or "12K". */
static bool is_code(const char *text) {
    if (!isalpha((unsigned char)*text))
        return fnmatch("[0-9][0-9][0-9][0-9]*[A-Z]", text, 0) == 0 && !strchr(text, ' ');
    return strpbrk(text, "0123456789") && fnmatch("*[a-z][a-z]*", text, 0) != 0;
}

/* A column is of the kind that most of its cells are. But bare digits are codes too, if most of the
 * text beside them is; and they are dates if all can be, as 20240131 can. */
static void survey(table *t, table_column *column) {
    size_t *counts = column->counts, codes = 0;
    bool bare = true, compact = true;
    const char *text = column->text.bytes;
    for (size_t i = 0; i < t->rows; i++, text = next_cell(text)) {
        const cell_form form = cell_examine(t, text);
        if (counts[form.kind]++ == 0)
            column->first[form.kind] = i;
        if (form.kind == CELL_TEXT && !column->first_text)
            column->first_text = text;
        column->shown[form.kind] |= is_one_way(form.ways) ? form.ways : 0;
        column->ambiguous |= form.ambiguous;
        codes += form.kind == CELL_TEXT && is_code(text);
        if (form.kind == CELL_NUMBER && bare) {
            bare = !text[strspn(text, "0123456789")];
            compact = compact && bare && date_examine(text).ways;
        }
    }
    column->kind = counts[CELL_DATE] > counts[CELL_NUMBER] || (compact && counts[CELL_NUMBER] > 2)
                       ? CELL_DATE
                       : CELL_NUMBER;
    const size_t values =
        counts[CELL_DATE] > counts[CELL_NUMBER] ? counts[CELL_DATE] : counts[CELL_NUMBER];
    if (column->categorized || counts[CELL_TEXT] > values ||
        (column->kind == CELL_NUMBER && bare && codes > 1 && 2 * codes > counts[CELL_TEXT]))
        column->kind = CELL_TEXT;
}

void table_survey(table *t) {
    table_drop_summaries(t);
    for (table_column *column = t->columns; column < t->columns + t->width; column++) {
        table_progress("Checking cells", (double)column->index / (double)t->width);
        survey(t, column);
        t->shown[column->kind] |= column->dropped ? 0 : column->shown[column->kind];
    }
}

const char *cell_advice(const char *text) {
    if (fnmatch("[0-9]:[0-5][0-9]*", text + (isdigit((unsigned char)*text) && text[1] != ':'), 0) ==
        0)
        return " A time needs its date, as in 2020-01-31 08:15, or write it as a number of hours.";
    return fnmatch("([0-9]*)", text, 0) == 0 ? " Write a negative amount without brackets." : "";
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
static int settle(table *t, const table_column *column, size_t row, const char *text,
                  int usual_way) {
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

_Noreturn static void stop_stray(table *t, const table_column *column, size_t row,
                                 const char *text) {
    const char *advice = cell_advice(text);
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
    if (unit == before)
        return;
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

/* Checks a cell, and settles the way if it can. It gives NaN if the cell is missing, the days of a
 * date, or 0 for a number. */
static double read_cell(table *t, table_column *column, size_t row, const char *text,
                        int usual_way) {
    cell_form form = cell_examine(t, text);
    if (form.kind == CELL_MISSING)
        return NAN;
    if (form.kind == CELL_NUMBER && column->kind == CELL_DATE)
        form = date_examine(text);
    if (form.kind != column->kind || form.ways == 0)
        stop_stray(t, column, row, text);
    if (!column->way && form.ambiguous)
        column->way = settle(t, column, row, text, usual_way);
    if (!column->way && is_one_way(form.ways))
        column->way = form.ways;
    if (column->way && !(form.ways & column->way))
        table_stop(t,
                   "line %zu, column \"%.60s\": \"%.60s\" has %s, but the column is read with %s.",
                   table_line(t, row), column->name, text, words[form.kind].ways[form.ways],
                   words[form.kind].ways[column->way]);
    return form.kind == CELL_DATE ? date_days(text, column->way ? column->way : WAY_DAY_FIRST) : 0;
}

/* Once the way is settled, or can't matter, only a cell that is no number needs a closer look. */
static double read_value(table *t, table_column *column, size_t row, const char *text,
                         int usual_way) {
    const char *unit = NULL;
    double value = NAN;
    if (column->kind == CELL_NUMBER &&
        (column->way || !(column->ambiguous || column->shown[CELL_NUMBER])))
        value = cell_number(text, column->way ? column->way : WAY_POINT, &unit);
    if (isnan(value)) {
        value = read_cell(t, column, row, text, usual_way);
        if (isnan(value) || column->kind == CELL_DATE)
            return value;
        value = cell_number(text, column->way ? column->way : WAY_POINT, &unit);
    }
    if (number_is_mark(t, value, column->way ? column->way : WAY_POINT))
        return NAN;
    if (isinf(value))
        stop_stray(t, column, row, text);
    check_unit(t, column, row, unit);
    return value;
}

void table_read_values(table *t, table_column *column, int usual_way) {
    table_progress("Converting", (double)column->index / (double)t->width);
    column->way = known_way(t, column);
    column->values = table_allocate(t, t->rows, sizeof(double));
    column->counts[CELL_MISSING] = 0;
    column->is_flag = true;
    const char *text = column->text.bytes;
    for (size_t i = 0; i < t->rows; i++, text = next_cell(text)) {
        const double value = column->values[i] = read_value(t, column, i, text, usual_way);
        if (isnan(value) && column->counts[CELL_MISSING]++ == 0)
            column->first[CELL_MISSING] = i;
        column->is_flag &= isnan(value) || value == 0 || value == 1;
        if (!column->example && !isnan(value)) {
            column->example = table_copy(t, text);
            column->example_value = value;
        }
    }
    if (column->kind == CELL_DATE)
        table_note("Column \"%.60s\" holds dates, taken as days since 1970-01-01.", column->name);
    if (column->unit && *column->unit)
        table_note("Column \"%.60s\" is read without its %s sign.", column->name, column->unit);
}
