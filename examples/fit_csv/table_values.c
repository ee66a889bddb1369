/* Finds what kind each column is, and reads those of numbers or dates. */
#include "table_private.h"

#include <ctype.h>
#include <fnmatch.h>

#define CURRENCIES "$ \u20ac \u00a3 \u00a5 \u20b9"

static const struct {
    const char *noun, *ways[WAY_EITHER], *options;
} words[] = {
    [CELL_NUMBER] = {"finite number",
                     {"", "a decimal point", "a decimal comma"},
                     "--decimal point or --decimal comma"},
    [CELL_DATE] = {"real date, such as 2024-01-31",
                   {"", "the day first", "the month first"},
                   "--dates dmy or --dates mdy"},
};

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

/* Whether all of a column's text is in capitals, and some is two letters like NA. */
static bool has_capital_codes(const table *t, const table_column *column) {
    bool pair = false;
    const char *text = column->text.bytes;
    for (size_t i = 0; i < t->rows; i++, text = next_cell(text)) {
        if (text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
            return false;
        pair |= strlen(text) == 2 && strcmp(text, "NA") != 0 && strcmp(text, "NO") != 0;
    }
    return pair;
}

/* A column is of the kind that most of its cells are. But bare digits are codes too, if most of the
 * text beside them is several codes; and dates, if most are like 20240131 or all like 202401. */
static void survey(table *t, table_column *column) {
    memset(column->counts, 0, offsetof(table_column, way) - offsetof(table_column, counts));
    size_t *counts = column->counts, codes = 0, compact = 0;
    bool bare = true, varied = false, seasons = true, has_days = false;
    const char *text = column->text.bytes;
    for (size_t i = 0; i < t->rows; i++, text = next_cell(text)) {
        const cell_form form = cell_examine(t, text);
        if (counts[form.kind]++ == 0)
            column->first[form.kind] = i;
        column->na_levels += form.kind == CELL_MISSING && strcmp(text, "NA") == 0;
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

/* A first reading, with NaN for what is no number. It refuses nothing, since the column or the
 * row may not be used. */
static void read_roughly(table *t, table_column *column) {
    const int shown =
        column->shown[CELL_NUMBER] ? column->shown[CELL_NUMBER] : t->shown[CELL_NUMBER];
    const int way =
        (t->format.decimal ? t->format.decimal : shown) == WAY_COMMA ? WAY_COMMA : WAY_POINT;
    const char *text = column->text.bytes;
    number n;
    for (size_t i = 0; i < t->rows; i++, text = next_cell(text)) {
        const double value = cell_number(text, way, &n);
        column->values[i] = !isfinite(value) || number_is_mark(t, value, way) ? NAN : value;
    }
}

/* NA is missing in every column if the user says so, or if it stands among numbers or dates. */
void table_survey(table *t) {
    table_column *const end = t->columns + t->width;
    bool na_is_mark = false;
    for (size_t k = 0; k < t->format.missing.count; k++)
        na_is_mark |= strcmp(t->format.missing.items[k], "NA") == 0;
    memset(t->shown, 0, sizeof t->shown);
    for (table_column *column = t->columns; column < end; column++) {
        show_progress("Checking cells", (double)column->index / (double)t->width);
        survey(t, column);
        t->shown[column->kind] |= column->dropped ? 0 : column->shown[column->kind];
        na_is_mark |= column->na_levels && !column->counts[CELL_TEXT];
    }
    for (table_column *column = t->columns; column < end; column++) {
        column->values = column->values ? column->values : table_doubles(t, t->rows);
        if (column->kind == CELL_NUMBER)
            read_roughly(t, column);
        if (column->na_levels && (na_is_mark || !has_capital_codes(t, column)))
            column->na_levels = 0;
        column->counts[CELL_MISSING] -= column->na_levels;
    }
}

const char *cell_advice(const char *text) {
    static const char *const advice[][2] = {
        {"[0-9]*:[0-5][0-9]*",
         " A time needs its date, as in 2020-01-31 08:15, or write it in hours."},
        {"([0-9]*)", " Write a negative amount without brackets."},
        {"[\x80\xa3\xa5][0-9]*", " For that sign, save the file as \"CSV UTF-8\"."}};
    for (size_t k = 0; k < sizeof advice / sizeof *advice; k++)
        if (fnmatch(advice[k][0], text, 0) == 0)
            return advice[k][1];
    return "";
}

/* The way that the user gave; or that the column's own cells show; or, if a cell reads two ways,
 * that the other columns show. It is 0 if it makes no difference. */
static int choose_way(table *t, const table_column *column, int usual_way) {
    const cell_kind kind = column->kind;
    const int given = kind == CELL_DATE ? t->format.dates : t->format.decimal;
    if (given || column->shown[kind] || !column->ambiguous[kind])
        return given ? given : column->shown[kind];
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

/* A bare amount may stand among dollars. But 0.12 among percentages could be either, and "23.0 p"
 * among bare numbers may have a flag or a unit. */
static void check_unit(table *t, table_column *column, size_t row, const number *n) {
    const char *before = column->unit, *sign = n->unit ? n->unit : "";
    const char *unit = n->tag && !t->format.flags ? n->tag : sign;
    if (before && (*before || *unit) && strcmp(before, unit) != 0 &&
        ((*before && *unit) || !strstr(CURRENCIES, *unit ? unit : before)))
        table_stop(t,
                   PLACE " has %s \"%.60s\", unlike %s. Mend it, or see --flags and --categories.",
                   table_line(t, row), column->name, table_text(t, row, column->index),
                   *unit ? "the unit or flag" : "no", *unit ? unit : before,
                   column->unit_is_fitted ? "the fitted file" : "the cells before");
    if (!before || (*unit && !*before)) {
        column->unit = table_copy(t, unit);
        column->unit_is_fitted = false;
    }
}

static double read_value(table *t, table_column *column, size_t row, const char *text) {
    const int way = column->way ? column->way : WAY_POINT;
    const char *const *ways = words[column->kind].ways;
    number n;
    double value = cell_number(text, way, &n);
    if (column->kind == CELL_DATE)
        read_date(text, way, &value);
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
                   cell_advice(text));
    if (is_number)
        check_unit(t, column, row, &n);
    if (is_number && n.scaled && column->scaled++ == 0)
        table_note("Column \"%.60s\": \"%.60s\" is read as %.15g.", column->name, text, value);
    return value;
}

void table_read_values(table *t, table_column *column, int usual_way) {
    show_progress("Converting", (double)column->index / (double)t->width);
    column->way = choose_way(t, column, usual_way);
    column->counts[CELL_MISSING] = 0;
    column->is_read = column->is_flag = true;
    const char *text = column->text.bytes;
    for (size_t i = 0; i < t->rows; i++, text = next_cell(text)) {
        const double value = column->values[i] = read_value(t, column, i, text);
        if (isnan(value) && column->counts[CELL_MISSING]++ == 0)
            column->first[CELL_MISSING] = i;
        column->is_flag &= isnan(value) || value == 0 || value == 1;
    }
    if (column->kind == CELL_DATE)
        table_note("Column \"%.60s\" holds dates, taken as " TABLE_DAYS ".", column->name);
    else if (column->unit && *column->unit)
        table_note("Column \"%.60s\" is read without its \"%.60s\".", column->name, column->unit);
}

/* Such as -9, 99, -99.99, 9998 and -888: the usual marks of a missing cell. */
static bool looks_like_mark(double value) {
    const double size = fabs(value), power = pow(10, ceil(log10(size))), rest = power - size;
    const double place = pow(10, round(log10(rest))), digit = 9 * size / (power - 1);
    return (value < 0 ? size >= 9 : size > 90) && size < 1e12 &&
           ((rest < 1.5 && fabs(rest / place - 1) < 1e-3) ||
            (size > 700 && (rest == 2 || rest == 3 || digit == 7 || digit == 8)));
}

/* Such a value is refused if it is further from the others than they are spread, or if it is below
 * 0 and they are not. A least value that is negative and repeated has three times as far to go. */
void table_refuse_codes(table *t, const table_column *column, const bool *gone) {
    double least = 0, low = INFINITY, high = -INFINITY;
    size_t repeats = 0, others = 0;
    for (size_t i = 0; i < t->rows && column->kind == CELL_NUMBER && !t->format.as_is; i++) {
        const double value = gone[i] ? NAN : column->values[i];
        repeats = value < least ? 0 : repeats + (value == least && value < 0);
        least = value < least ? value : least;
    }
    for (size_t i = 0; i < t->rows && column->kind == CELL_NUMBER && !t->format.as_is; i++) {
        const double value = gone[i] ? NAN : column->values[i];
        if ((value < low || value > high) && !(repeats && value == least) &&
            !looks_like_mark(value)) {
            low = fmin(low, value);
            high = fmax(high, value);
        }
        others += value >= low && value <= high;
    }
    for (size_t i = 0; i < t->rows && others > 2; i++) {
        const double value = column->values[i], gap = value < low ? low - value : value - high;
        if (!gone[i] && gap > 0 &&
            (looks_like_mark(value) ? gap > high - low || (value < -9 && low >= 0)
                                    : gap > 3 * (high - low) && high > low && repeats < others))
            table_stop(t,
                       "line %zu, column \"%.60s\": %.15g lies far outside the rest. Pass "
                       "--missing %.15g, or --as-is if it is data.",
                       table_line(t, i), column->name, value, value);
    }
}
