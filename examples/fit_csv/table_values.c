/* Finds what kind each column is, and reads those of numbers or dates. */
#include "table_private.h"

#include <ctype.h>
#include <fnmatch.h>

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

/* Such as -12.5. Once a column has shown its way, this quick look is all that they need. */
static bool is_plain(const char *text) {
    text += *text == '-';
    text += strspn(text, DIGITS);
    return *text == '.' && text[1] && !text[1 + strspn(text + 1, DIGITS)];
}

/* As "QX 30188" and "85123A" are, but not "about 12", "12 kg" or "12K". */
static bool is_code(const char *text) {
    if (!isalpha((unsigned char)*text))
        return fnmatch("[0-9][0-9][0-9][0-9]*[A-Z]", text, 0) == 0 && !strchr(text, ' ');
    return strpbrk(text, DIGITS) && fnmatch("*[a-z][a-z]*", text, 0) != 0;
}

static bool is_compact_date(const char *text) {
    return (!strncmp(text, "19", 2) || !strncmp(text, "20", 2)) &&
           (strlen(text) == 6 || strlen(text) == 8) && date_examine(text).ways;
}

/* Such as 2008-09, which alone would be a month. */
static bool is_season(const char *text) {
    return strlen(text) == 7 && text[4] == '-' &&
           strtol(text + 5, NULL, 10) == (strtol(text, NULL, 10) + 1) % 100;
}

/* A column is of the kind that most of its cells are. But bare digits are codes too, if most of the
 * text beside them is several codes; and dates, if most are like 20240131 or all like 202401. */
static void survey(table *t, table_column *column) {
    size_t *counts = column->counts, codes = 0, compact = 0;
    bool bare = true, varied = false, seasons = true, has_days = false;
    const char *text = column->text.bytes;
    for (size_t i = 0; i < t->rows; i++, text = next_cell(text)) {
        const bool known = column->shown[CELL_NUMBER] && !t->format.missing_count && is_plain(text);
        const cell_form form = known ? (cell_form){.kind = CELL_NUMBER} : cell_examine(t, text);
        if (counts[form.kind]++ == 0)
            column->first[form.kind] = i;
        if (form.kind == CELL_TEXT && !column->first_text)
            column->first_text = text;
        if (form.ambiguous && !column->ambiguous[form.kind])
            column->ambiguous[form.kind] = i + 1;
        if (form.ways != WAY_EITHER && !column->shown[form.kind])
            column->shown[form.kind] = form.ways;
        codes += form.kind == CELL_TEXT && is_code(text);
        varied |= form.kind == CELL_TEXT && strcmp(text, column->first_text) != 0;
        seasons = seasons && (form.kind == CELL_MISSING || is_season(text));
        bare = bare && (form.kind != CELL_NUMBER || !text[strspn(text, DIGITS)]);
        if (bare && form.kind == CELL_NUMBER && is_compact_date(text) && compact++ == 0)
            has_days = strlen(text) == 8;
    }
    const cell_kind most = counts[CELL_DATE] > counts[CELL_NUMBER] ? CELL_DATE : CELL_NUMBER;
    const bool dated = bare && compact > 2 && (has_days ? 2 : 1) * compact >= counts[CELL_NUMBER];
    column->kind = dated ? CELL_DATE : most;
    if (column->categorized || counts[CELL_TEXT] > counts[most] || (seasons && most == CELL_DATE) ||
        (column->kind == CELL_NUMBER && bare && varied && codes > 1 &&
         2 * codes > counts[CELL_TEXT]))
        column->kind = CELL_TEXT;
    column->first_text = column->first_text ? column->first_text : column->text.bytes;
}

void table_survey(table *t) {
    table_drop_summaries(t);
    for (table_column *column = t->columns; column < t->columns + t->width; column++) {
        show_progress("Checking cells", (double)column->index / (double)t->width);
        survey(t, column);
        t->shown[column->kind] |= column->dropped ? 0 : column->shown[column->kind];
    }
}

const char *cell_advice(const char *text) {
    static const char *const advice[][3] = {
        {"[0-9]:[0-5][0-9]*", "[0-9][0-9]:[0-5][0-9]*",
         " A time needs its date, as in 2020-01-31 08:15, or write it as a number of hours."},
        {"([0-9]*)", NULL, " Write a negative amount without brackets."},
        {"[\x80\xa3\xa5][0-9]*", "*[0-9 ]\x80", " For that sign, save the file as \"CSV UTF-8\"."}};
    for (size_t k = 0; k < sizeof advice / sizeof *advice; k++)
        if (!fnmatch(advice[k][0], text, 0) || (advice[k][1] && !fnmatch(advice[k][1], text, 0)))
            return advice[k][2];
    const size_t digits = strspn(text, DIGITS ".,");
    return digits && text[digits] == ' ' && !strpbrk(text + digits + 1, " " DIGITS)
               ? " To fit it as a number, remove its unit."
               : "";
}

/* The way that the user gave; or that the column's own cells show; or, if a cell reads two ways,
 * that the other columns show. It is 0 if it makes no difference. */
static int choose_way(table *t, const table_column *column, int usual_way) {
    const cell_kind kind = column->kind;
    const int given = kind == CELL_DATE ? t->format.date_order : t->format.decimal;
    if (given)
        return given == '.' || given == 'd' ? WAY_POINT : WAY_COMMA;
    if (column->shown[kind] || !column->ambiguous[kind])
        return column->shown[kind];
    const size_t row = column->ambiguous[kind] - 1;
    const char *text = table_text(t, row, column->index);
    const int shown = t->shown[kind], way = shown ? shown : usual_way;
    if (kind == CELL_NUMBER && t->format.delimiter == ',' && !((shown | usual_way) & WAY_COMMA) &&
        !strchr(text, ','))
        return WAY_POINT; /* 1.234 between commas */
    if (!way || way == WAY_EITHER)
        table_stop(t, PLACE " can be read in two ways. Pass %s.", table_line(t, row), column->name,
                   text, words[kind].options);
    table_note("Column \"%.60s\": \"%.60s\" is read with %s, like %s.", column->name, text,
               words[kind].ways[way], shown ? "the other columns" : "the fitted file");
    return way;
}

/* A bare amount may stand among dollars, but 0.12 among percentages could be either. */
static void check_unit(table *t, table_column *column, size_t row, const char *unit) {
    const char *before = column->unit;
    if (before && unit != before && strcmp(before, unit) != 0 &&
        ((*before && *unit) || *before == '%' || *unit == '%'))
        table_stop(t, PLACE " has %s %s sign, unlike %s. Write them all one way.",
                   table_line(t, row), column->name, table_text(t, row, column->index),
                   *unit ? "a" : "no", *unit ? unit : before,
                   column->unit_is_fitted ? "the fitted file" : "the cells before");
    if (!before || (*unit && !*before)) {
        column->unit = unit;
        column->unit_is_fitted = false;
    }
}

static double read_value(table *t, table_column *column, size_t row, const char *text) {
    const int way = column->way ? column->way : WAY_POINT;
    const char *unit = "", *const *ways = words[column->kind].ways;
    const double value =
        column->kind == CELL_DATE ? date_days(text, way) : cell_number(text, way, &unit);
    const bool is_number = column->kind == CELL_NUMBER && isfinite(value);
    const cell_form form = is_number ? (cell_form){.kind = CELL_NUMBER} : cell_examine(t, text);
    if (form.kind == CELL_MISSING || (is_number && number_is_mark(t, value, way)))
        return NAN;
    if (isnan(value) && form.kind == column->kind && form.ways)
        table_stop(t, PLACE " has %s, but the column is read with %s.", table_line(t, row),
                   column->name, text, ways[form.ways], ways[way]);
    if (!isfinite(value))
        table_stop(t, PLACE " is not a %s. Mend it, or see --missing, --categories and --drop.%s",
                   table_line(t, row), column->name, text, words[column->kind].noun,
                   *cell_advice(text) || row ? cell_advice(text)
                                             : " If it is a line of units, delete it.");
    if (is_number)
        check_unit(t, column, row, unit);
    return value;
}

void table_read_values(table *t, table_column *column, int usual_way) {
    show_progress("Converting", (double)column->index / (double)t->width);
    column->way = choose_way(t, column, usual_way);
    column->values = table_allocate(t, t->rows, sizeof(double));
    column->counts[CELL_MISSING] = 0;
    column->is_flag = true;
    const char *text = column->text.bytes;
    for (size_t i = 0; i < t->rows; i++, text = next_cell(text)) {
        const double value = column->values[i] = read_value(t, column, i, text);
        if (isnan(value) && column->counts[CELL_MISSING]++ == 0)
            column->first[CELL_MISSING] = i;
        column->is_flag &= isnan(value) || value == 0 || value == 1;
        if (!column->example && !isnan(value)) {
            column->example = table_copy(t, text);
            column->example_value = value;
        }
    }
    if (column->kind == CELL_DATE)
        table_note("Column \"%.60s\" holds dates, taken as " TABLE_DAYS ".", column->name);
    if (column->unit && *column->unit)
        table_note("Column \"%.60s\" is read without its %s sign.", column->name, column->unit);
}
