/* The levels of a category. */
#include "table_private.h"

#include <ctype.h>

/* A level's length, without the ".0" that pandas gives to whole numbers in a column with gaps. */
static size_t key_length(const char *text) {
    const size_t whole = strspn(text, "-" DIGITS);
    return whole && !strcmp(text + whole, ".0") ? whole : strlen(text);
}

/* The slot of a text in a hash table that holds the levels' numbers, from 1. */
static size_t *slot_of(size_t *slots, size_t size, const char **levels, const char *text) {
    const size_t length = key_length(text);
    uint64_t hash = 0;
    for (size_t k = 0; k < length; k++)
        hash = (hash ^ (unsigned char)text[k]) * 0x9e3779b97f4a7c15;
    size_t at = (size_t)((hash >> 32) * size >> 32);
    while (slots[at] && (strncmp(levels[slots[at] - 1], text, length) != 0 ||
                         key_length(levels[slots[at] - 1]) != length))
        at = at + 1 < size ? at + 1 : 0;
    return &slots[at];
}

bool table_read_levels(table *t, table_column *column, size_t most) {
    const size_t known = column->level_count, room = known + (most < t->rows ? most : t->rows) + 2;
    const char **levels = table_allocate(t, room, sizeof *levels), *text = column->text.bytes;
    size_t *slots = allocate(2 * room, sizeof *slots), count = 0;
    for (; count < known; count++)
        *slot_of(slots, 2 * room, levels, levels[count] = column->levels[count]) = count + 1;
    column->is_read = true;
    column->counts[CELL_MISSING] = 0;
    for (size_t i = 0; i < t->rows && count - known <= most; i++, text = next_cell(text)) {
        size_t *slot = slot_of(slots, 2 * room, levels, text);
        const bool missing = !*slot && cell_examine(t, text).kind == CELL_MISSING &&
                             !(column->na_levels && strcmp(text, "NA") == 0);
        if (missing && column->counts[CELL_MISSING]++ == 0)
            column->first[CELL_MISSING] = i;
        if (!*slot && !missing) {
            levels[count++] = text;
            *slot = count;
        }
        column->values[i] = missing ? NAN : (double)*slot - 1;
    }
    free(slots);
    column->levels = levels;
    column->level_count = count;
    return count - known <= most;
}

typedef struct {
    const char *name;
    double key;
    size_t number;
} level;

/* Codes come first, by value, so that 2 is before 10. Then come words, and then missing cells. */
static double sort_key(const char *text) {
    char *end = NULL;
    const double code = isdigit((unsigned char)text[*text == '-']) ? strtod(text, &end) : 0;
    return end && !*end ? code : strcmp(text, MISSING_LEVEL) == 0 ? INFINITY : 1e308;
}

static int compare_levels(const void *a, const void *b) {
    const level *first = a, *second = b;
    return first->key == second->key  ? strcmp(first->name, second->name)
           : first->key < second->key ? -1
                                      : 1;
}

static void note_levels(const table *t, const table_column *c) {
    const char **levels = c->levels;
    const size_t count = c->level_count;
    const bool is_term = c->used || !(c->is_id || c == t->groups);
    table_note(
        is_term ? "Column \"%.60s\" is a category of %zu level%s, with \"%.60s\" as the baseline."
                : "Column \"%.60s\" is a category of %zu level%s.",
        c->name, count, plural(count), levels[0]);
    if (strcmp(levels[count - 1], MISSING_LEVEL) == 0)
        table_note("  Its missing cells are the level " MISSING_LEVEL ".");
    if (c->na_levels)
        table_note("  NA is one of them. If it marks a missing cell, pass --missing NA.");
    if (is_term && count > 2 && 2 * count >= t->kept)
        table_note("  That is a level for every row or two, as an identifier has. See --drop.");
    /* "Male" and "male" may be a slip, but "Aa" and "aa" are not, so they are never merged. */
    for (size_t i = 0, found = 0; i < count && count <= MOST_LEVELS; i++)
        for (size_t k = i + 1; k < count && !found; k++)
            if ((found = strcasecmp(levels[i], levels[k]) == 0))
                table_note("  \"%.60s\" and \"%.60s\" differ only in case.", levels[i], levels[k]);
    if (c->counts[CELL_NUMBER] && !c->categorized)
        table_note("  It has numbers too, beside text such as \"%.60s\".", c->first_text);
    if (*cell_advice(c->first_text) && !c->categorized)
        table_note("  \"%.60s\" is read as text.%s", c->first_text, cell_advice(c->first_text));
}

void table_sort_levels(table *t, table_column *column, const bool *gone) {
    const size_t missing = column->level_count;
    double *values = column->values, *places = table_doubles(t, missing + 1);
    level *sorted = table_allocate(t, missing + 1, sizeof *sorted);
    column->levels[missing] = MISSING_LEVEL;
    column->level_count = 0;
    for (size_t i = 0; i < t->rows; i++) {
        const size_t k = isnan(values[i]) ? missing : (size_t)values[i];
        if (!gone[i] && places[k]++ == 0)
            sorted[column->level_count++] =
                (level){column->levels[k], sort_key(column->levels[k]), k};
    }
    qsort(sorted, column->level_count, sizeof *sorted, compare_levels);
    for (size_t k = 0; k < column->level_count; k++) {
        column->levels[k] = sorted[k].name;
        places[sorted[k].number] = 1 + (double)k;
    }
    for (size_t i = 0; i < t->rows; i++) {
        const double place = places[isnan(values[i]) ? missing : (size_t)values[i]];
        values[i] = place > 0 ? place - 1 : NAN;
    }
    note_levels(t, column);
}
