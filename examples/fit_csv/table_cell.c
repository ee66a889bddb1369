/* Tells what a cell holds, and reads numbers such as -1.5e3, $1,200.50, 1.200,5, ($30), 12%,
 * 1.2M and 5 kg. */
#include "table_private.h"

#include <ctype.h>
#include <fnmatch.h>

static const char *const minuses[] = {"-", "\u2212", NULL};
static const char *const units[] = {"%", "$", "\u20ac", "\u00a3", "\u00a5", "\u20b9", NULL};
static const char *const spaces[] = {" ", "\u00a0", "\u202f", NULL};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Steps over one of `choices`, and returns it; or NULL. */
static inline const char *take(const char **at, const char *const *choices) {
    for (; **at && !is_digit(**at) && *choices; choices++) {
        if (**at == **choices &&
            (!(*choices)[1] || strncmp(*at, *choices, strlen(*choices)) == 0)) {
            *at += strlen(*choices);
            return *choices;
        }
    }
    return NULL;
}

static inline size_t take_digits(const char **at, number *n) {
    const char *c = *at;
    const size_t before = n->length;
    size_t length = before;
    uint64_t whole = n->whole;
    for (; is_digit(*c) && length < LONGEST_NUMBER; c++) {
        whole = 10 * whole + (uint64_t)(*c - '0');
        n->digits[length++] = *c;
    }
    *at = c;
    n->whole = whole;
    return (n->length = length) - before;
}

/* Thousands come in threes, each after `separator`, an apostrophe or a space. In India, commas part
 * the digits before the last three into twos. */
static void take_groups(const char **at, char separator, number *n) {
    for (const char *group = *at;; *at = group) {
        if (*group == separator || *group == '\'')
            group++;
        else if (!take(&group, spaces))
            return;
        const char *last = group;
        while (**at == ',' && strspn(last, DIGITS) == 2 && last[2] == ',')
            last += 3;
        if (strspn(last, DIGITS) != 3)
            return;
        n->has_groups = take_digits(&group, n);
    }
}

static bool take_magnitude(const char **at, int way, number *n) {
    const char mark = way == WAY_POINT ? '.' : ',';
    const size_t digits = take_digits(at, n);
    if (digits >= 1 && digits <= 3 && n->digits[0] != '0' && **at && **at != mark)
        take_groups(at, way == WAY_POINT ? ',' : '.', n);
    if ((n->has_mark = **at == mark)) {
        ++*at;
        n->decimals = take_digits(at, n);
    }
    const char *c = *at;
    if ((*c == 'e' || *c == 'E') && is_digit(c[1 + (c[1] == '+' || c[1] == '-')]))
        n->exponent = (long)fmax(fmin((double)strtol(c + 1, (char **)at, 10), 9999), -9999);
    return n->length > 0;
}

/* K and M scale a number. So do B and T, but 12B alone is more often a seat or a flat. */
static void take_suffix(const char **at, number *n) {
    static const char *const suffixes[] = {"K", "k", "M", "B", "bn", "T", NULL};
    const char *end = *at, *suffix = take(&end, suffixes);
    if (!suffix || isalnum((unsigned char)*end) ||
        (strpbrk(suffix, "BT") && !n->has_mark && !n->unit))
        return;
    n->exponent += strchr("Kk", *suffix) ? 3 : *suffix == 'M' ? 6 : *suffix == 'T' ? 12 : 9;
    n->scaled = true;
    *at = end;
}

/* One word that ends a number, as in "5 kg", "23.0 p" and "4.1*". These are labels instead: "4WD",
 * "0x1A", "2nd", "1. Low" and "1 Low". */
static bool is_tag(const char *at, const number *n) {
    const bool joined = is_digit(at[-1]) && !n->has_mark;
    if (strchr(at, ' ') || (n->has_mark && !n->decimals) || !fnmatch("[A-Z][a-z][a-z]*", at, 0))
        return false;
    if (joined && (isupper((unsigned char)*at) || !fnmatch("[a-z]*[0-9]*", at, 0) ||
                   !fnmatch("[snrt][tdh]", at, 0)))
        return false;
    return isalpha((unsigned char)*at) || strchr("*([", *at) || *at & 0x80;
}

/* Accountants write zero as a dash beside a currency sign, and a negative amount in brackets. A
 * bare dash or (3) may mean something else. */
static bool parse(const char *at, int way, number *n) {
    memset(n, 0, offsetof(number, digits));
    char sign = 0;
    while (!is_digit(*at) && *at) {
        if (!sign && (*at == '+' || *at == '('))
            sign = *at++;
        else if (!sign && take(&at, minuses))
            sign = '-';
        else if (n->unit ? !take(&at, spaces) : !(n->unit = take(&at, units)))
            break;
    }
    const bool has_digits = take_magnitude(&at, way, n);
    bool open = sign == '(';
    if (has_digits && *at)
        take_suffix(&at, n);
    while (*at && !n->tag) {
        if (open && *at == ')')
            open = *at++ != ')';
        else if (!take(&at, spaces) && (n->unit || !(n->unit = take(&at, units))))
            n->tag = at;
    }
    if (n->tag && (!has_digits || !is_tag(n->tag, n)))
        return false;
    n->negative = has_digits && sign && sign != '+';
    if (!has_digits)
        return sign == '-' && n->unit && *n->unit != '%';
    return !open && (sign != '(' || n->unit || n->has_mark || n->has_groups);
}

/* Up to 15 digits, and their power of ten, are exact in a double, so their quotient rounds once. */
static double value_of(number *n) {
    static const double tens[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (n->length <= 15 && n->exponent == 0)
        return (n->negative ? -1 : 1) * (double)n->whole / tens[n->decimals];
    snprintf(n->digits + n->length, sizeof n->digits - n->length, "e%ld",
             n->exponent - (long)n->decimals);
    return (n->negative ? -1 : 1) * strtod(n->digits, NULL);
}

double cell_number(const char *text, int way, number *n) {
    return parse(text, way, n) ? value_of(n) : NAN;
}

/* A mark such as -9.5 is valid in one way only, and then stands for -9,5 too. */
bool number_is_mark(const table *t, double value, int way) {
    for (size_t k = 0; k < t->format.missing.count; k++)
        if (value == t->marks[k][isnan(t->marks[k][way - 1]) ? 2 - way : way - 1])
            return true;
    return false;
}

static bool is_mark(const table *t, const char *text) {
    static const char *const marks[] = {"",    "?",   ".",    "..",   ":",
                                        "NaN", "N/A", "#N/A", "null", MISSING_LEVEL};
    for (size_t k = 0; k < t->format.missing.count; k++)
        if (strcmp(text, t->format.missing.items[k]) == 0)
            return true;
    for (size_t k = 0; k < sizeof marks / sizeof *marks && *text != '-' && !is_digit(*text); k++)
        if (strcasecmp(text, marks[k]) == 0)
            return true;
    return (*text == 'N' && strcmp(text, "NA") == 0) || /* but not Na */
           (t->format.flags && strncmp(text, ": ", 2) == 0);
}

cell_form cell_examine(const table *t, const char *text) {
    if (is_mark(t, text))
        return (cell_form){.kind = CELL_MISSING};
    number point, comma;
    cell_form form = {CELL_NUMBER, parse(text, WAY_POINT, &point) ? WAY_POINT : 0, false, false};
    if (form.ways && !point.has_mark && !point.has_groups)
        form.ways = WAY_EITHER;
    else if ((!form.ways || !point.has_mark || point.decimals == 3) &&
             parse(text, WAY_COMMA, &comma))
        form.ways |= WAY_COMMA;
    form.tagged = form.ways && (form.ways & WAY_POINT ? point.tag : comma.tag);
    if (!form.ways || (form.tagged && date_examine(text).ways)) /* as "2020 Q1" is */
        return date_examine(text);
    form.ambiguous =
        form.ways == WAY_EITHER && (point.has_mark || point.has_groups) && strpbrk(text, ".,");
    const int way = form.ways & WAY_POINT ? WAY_POINT : WAY_COMMA;
    if (t->format.missing.count && !form.ambiguous &&
        number_is_mark(t, value_of(way == WAY_POINT ? &point : &comma), way))
        form.kind = CELL_MISSING;
    return form;
}
