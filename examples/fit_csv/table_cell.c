/* Tells what a cell holds, and reads numbers such as -1.5e3, $1,200.50, 1.200,5 and 12%. */
#include "table_private.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_NUMBER = 400
};

static const char *const minuses[] = {"-", "\u2212", NULL};
static const char *const units[] = {"%", "$", "\u20ac", "\u00a3", "\u00a5", NULL};
static const char *const spaces[] = {" ", "\u00a0", "\u202f", NULL};

/* A number as strtod() wants it. */
typedef struct {
    char text[LONGEST_NUMBER + 1];
    size_t length;
    const char *unit;
} plain_number;

/* Steps over one of `choices`, and returns it; or NULL. */
static inline const char *take(const char **at, const char *const *choices) {
    if (!**at || isdigit((unsigned char)**at))
        return NULL;
    for (; *choices; choices++) {
        if (**at == **choices && strncmp(*at, *choices, strlen(*choices)) == 0) {
            *at += strlen(*choices);
            return *choices;
        }
    }
    return NULL;
}

static size_t copy_digits(const char **at, plain_number *number) {
    size_t count = 0;
    for (; isdigit((unsigned char)**at); count++)
        number->text[number->length++] = *(*at)++;
    return count;
}

static bool copy_sign(const char **at, plain_number *number) {
    bool plus = **at == '+';
    *at += plus;
    if (!plus && !take(at, minuses))
        return false;
    number->text[number->length++] = plus ? '+' : '-';
    return true;
}

/* Thousands come in threes, each after `separator`, an apostrophe or a space. */
static void copy_thousands(const char **at, char separator, plain_number *number) {
    for (;;) {
        const char *group = *at;
        if (*group == separator || *group == '\'')
            group++;
        else if (!take(&group, spaces))
            return;
        if (strspn(group, "0123456789") != 3)
            return;
        copy_digits(&group, number);
        *at = group;
    }
}

static bool copy_magnitude(const char **at, int way, plain_number *number) {
    bool leading_zero = **at == '0';
    size_t digits = copy_digits(at, number);
    if (digits >= 1 && digits <= 3 && !leading_zero)
        copy_thousands(at, way == WAY_POINT ? ',' : '.', number);
    if (**at == (way == WAY_POINT ? '.' : ',')) {
        number->text[number->length++] = '.';
        ++*at;
        digits += copy_digits(at, number);
    }
    if (digits == 0 || (**at != 'e' && **at != 'E'))
        return digits > 0;
    number->text[number->length++] = *(*at)++;
    copy_sign(at, number);
    return copy_digits(at, number) > 0;
}

static bool simplify(const char *at, int way, plain_number *number) {
    if (strlen(at) > LONGEST_NUMBER)
        return false;
    number->length = 0;
    bool has_sign = copy_sign(&at, number);
    number->unit = take(&at, units);
    if (number->unit) {
        take(&at, spaces);
        if (!has_sign)
            copy_sign(&at, number);
    }
    if (!copy_magnitude(&at, way, number))
        return false;
    number->text[number->length] = '\0';
    if (*at && !number->unit) {
        take(&at, spaces);
        number->unit = take(&at, units);
    }
    return *at == '\0';
}

double cell_number(const char *text, int way) {
    plain_number number;
    return simplify(text, way, &number) ? strtod(number.text, NULL) : NAN;
}

bool cell_is_missing(const table *t, const char *text) {
    static const char *const marks[] = {"", "?", ".", "NaN", "N/A", "#N/A", "null", MISSING_LEVEL};
    if (t->format.missing && strcmp(text, t->format.missing) == 0)
        return true;
    if (isdigit((unsigned char)text[0]) || text[0] == '-')
        return false;
    for (size_t k = 0; k < sizeof marks / sizeof *marks; k++)
        if (strcasecmp(text, marks[k]) == 0)
            return true;
    return strcmp(text, "NA") == 0; /* but not Na */
}

cell_form cell_examine(const table *t, const char *text) {
    if (cell_is_missing(t, text))
        return (cell_form){.kind = CELL_MISSING};
    cell_form form = {.kind = CELL_NUMBER};
    plain_number number;
    for (int way = WAY_POINT; way <= WAY_COMMA; way++) {
        if (simplify(text, way, &number)) {
            form.ways |= way;
            form.unit = number.unit;
        }
    }
    form.ambiguous = form.ways == WAY_EITHER && strpbrk(text, ".,");
    return form.ways ? form : date_examine(text);
}
