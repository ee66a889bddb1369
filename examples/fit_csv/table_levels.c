/* The levels of a category. */
#include "table_private.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Codes come first, by value, so that 2 is before 10. Then come words, and then missing cells. */
static double sort_key(const char *text) {
    if (!isdigit((unsigned char)text[*text == '-']))
        return strcmp(text, MISSING_LEVEL) == 0 ? INFINITY : 1e308;
    char *end;
    double code = strtod(text, &end);
    return *end ? 1e308 : code;
}

static int compare_levels(const void *a, const void *b) {
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    int order = strcmp(first, second);
    if (order == 0)
        return 0;
    double gap = sort_key(first) - sort_key(second);
    return gap < 0 ? -1 : gap > 0 ? 1 : order;
}

static const char **find(level_set levels, const char *text) {
    return (const char **)bsearch(&text, levels.names, levels.count, sizeof text, compare_levels);
}

/* Sorts the first `count` names, and returns how many are left without the repeats. */
static size_t sort_distinct(const char **names, size_t count) {
    qsort(names, count, sizeof *names, compare_levels);
    size_t distinct = 0;
    for (size_t k = 0; k < count; k++)
        if (distinct == 0 || strcmp(names[k], names[distinct - 1]) != 0)
            names[distinct++] = names[k];
    return distinct;
}

static const char *level_text(const table *t, const char *text) {
    return cell_is_missing(t, text) ? MISSING_LEVEL : text;
}

/* New texts queue behind the sorted ones, and join them when they are as many. */
level_set table_levels(table *t, size_t column, const bool *wanted, size_t most) {
    level_set levels = {table_allocate(t, t->rows, sizeof(char *)), 0};
    size_t count = 0;
    for (size_t i = 0; i < t->rows && levels.count <= most; i++) {
        const char *text = level_text(t, t->records[i].cells[column]);
        if ((wanted && !wanted[i]) || find(levels, text))
            continue;
        levels.names[count++] = text;
        if (count > 2 * levels.count)
            count = levels.count = sort_distinct(levels.names, count);
    }
    levels.count = sort_distinct(levels.names, count);
    return levels;
}

double table_level_of(const table *t, level_set levels, const char *text) {
    const char **found = find(levels, level_text(t, text));
    return found ? (double)(found - levels.names) : NAN;
}

/* Ignores letter case and spaces. */
static int compare_loosely(const void *a, const void *b) {
    const unsigned char *first = *(const unsigned char *const *)a;
    const unsigned char *second = *(const unsigned char *const *)b;
    for (;; first++, second++) {
        while (isspace(*first))
            first++;
        while (isspace(*second))
            second++;
        if (!*first || tolower(*first) != tolower(*second))
            return tolower(*first) - tolower(*second);
    }
}

/* "Male" and "male" may be a slip, but "Aa" and "aa" are not, so they are never merged. */
static void note_twins(table *t, const table_column *column) {
    size_t count = column->levels.count;
    const char **names = table_allocate(t, count, sizeof *names);
    memcpy(names, column->levels.names, count * sizeof *names);
    qsort(names, count, sizeof *names, compare_loosely);
    for (size_t k = 1; k < count; k++) {
        if (compare_loosely(&names[k - 1], &names[k]) == 0) {
            table_note(
                "  \"%.60s\" and \"%.60s\" differ only in case or spaces, but are two levels.",
                names[k - 1], names[k]);
            return;
        }
    }
}

void table_note_levels(table *t, const table_column *column) {
    level_set levels = column->levels;
    table_note("Column \"%.60s\" is a category of %zu level%s, with \"%.60s\" as the baseline.",
               column->name, levels.count, plural(levels.count), levels.names[0]);
    if (find(levels, MISSING_LEVEL))
        table_note("  Its missing cells are the level " MISSING_LEVEL ".");
    note_twins(t, column);
    table_advise(t, column);
    for (size_t i = 0; i < t->rows && column->counts[CELL_NUMBER] && !column->categorized; i++) {
        const char *text = table_text(t, i, column->index);
        if (cell_examine(t, text).kind == CELL_TEXT) {
            table_note("  It has numbers too, but mostly text such as \"%.60s\" on line %zu.", text,
                       table_line(t, i));
            return;
        }
    }
}
