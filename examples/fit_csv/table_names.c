/* Names the columns, and finds the ones that the user chooses. */
#include "table_private.h"

#include <stdlib.h>
#include <strings.h>

enum {
    MOST_LISTED = 200
};

static int compare_headings(const void *a, const void *b) {
    const char *first = (*(table_column *const *)a)->heading;
    const char *second = (*(table_column *const *)b)->heading;
    int order = strcasecmp(first, second);
    return order ? order : strcmp(first, second);
}

static void name_by_number(table *t, table_column *column) {
    size_t size = strlen(column->heading) + 32;
    char *name = table_allocate(t, size, 1);
    if (*column->heading)
        snprintf(name, size, "%s (column %zu)", column->heading, column->index + 1);
    else
        snprintf(name, size, "column %zu", column->index + 1);
    column->name = name;
    column->by_number = true;
}

void table_name_columns(table *t) {
    table_column **sorted = table_allocate(t, t->width, sizeof(table_column *));
    for (size_t j = 0; j < t->width; j++)
        sorted[j] = &t->columns[j];
    qsort(sorted, t->width, sizeof(table_column *), compare_headings);
    for (size_t k = 0; k < t->width; k++) {
        bool repeated = (k > 0 && compare_headings(&sorted[k], &sorted[k - 1]) == 0) ||
                        (k + 1 < t->width && compare_headings(&sorted[k], &sorted[k + 1]) == 0);
        sorted[k]->name = sorted[k]->heading;
        if (repeated || !*sorted[k]->heading)
            name_by_number(t, sorted[k]);
    }
    t->by_heading = sorted;
}

/* The first place in by_heading that doesn't sort before `heading`. */
static size_t lower_bound(const table *t, const char *heading) {
    size_t low = 0, high = t->width;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcasecmp(t->by_heading[middle]->heading, heading) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Letter case matters only where it tells two columns apart. */
table_column *table_find_heading(table *t, const char *heading) {
    table_column **alike = t->by_heading + lower_bound(t, heading);
    size_t count = 0;
    for (; alike + count < t->by_heading + t->width; count++) {
        if (strcasecmp(alike[count]->heading, heading) != 0)
            break;
        if (strcmp(alike[count]->heading, heading) == 0 && !alike[count]->by_number)
            return alike[count];
    }
    if (count > 1 && *heading)
        table_stop(t,
                   "columns %zu and %zu are both called \"%.60s\". Rename one, or give a number.",
                   alike[0]->index + 1, alike[1]->index + 1, heading);
    return count == 1 ? alike[0] : NULL;
}

table_column *table_find(table *t, const char *name_or_number) {
    table_column *column = table_find_heading(t, name_or_number);
    if (column)
        return column;
    char *end;
    unsigned long number = strtoul(name_or_number, &end, 10);
    if (!*end && number >= 1 && number <= t->width)
        return &t->columns[number - 1];
    for (size_t j = 0; j < t->width; j++)
        if (strcasecmp(t->columns[j].name, name_or_number) == 0)
            return &t->columns[j];
    table_stop_unknown(t, name_or_number);
}

void table_stop_unknown(table *t, const char *name) {
    bool is_ascii = true;
    for (const char *c = name; *c; c++)
        is_ascii &= !(*c & 0x80);
    table_note("The columns, by number and name:");
    for (size_t j = 0; j < t->width && j < MOST_LISTED; j++)
        table_note("%5zu  %.200s", j + 1, t->columns[j].name);
    if (t->width > MOST_LISTED)
        table_note("  and %zu more", t->width - MOST_LISTED);
    table_stop(t, "it has no column \"%.200s\".%s%s", name,
               t->width == 1 ? " If spaces separate its cells, pass --delimiter space." : "",
               is_ascii ? ""
                        : " If the name looks garbled, give the column's number, or "
                          "save the file as \"CSV UTF-8\".");
}

/* Takes the next column from a list, or NULL at its end. A name with commas must come last. */
static table_column *next_listed(table *t, char **list) {
    char *name = *list + strspn(*list, ", ");
    if (!*name)
        return NULL;
    table_column *column = table_find_heading(t, name);
    *list = name + (column ? strlen(name) : strcspn(name, ","));
    if (**list)
        *(*list)++ = '\0';
    return column ? column : table_find(t, name);
}

void table_use(table *t, const char *columns) {
    t->choosing = true;
    char *list = table_copy(t, columns);
    for (table_column *column; (column = next_listed(t, &list));)
        column->used = true;
}

void table_drop(table *t, const char *columns) {
    char *list = table_copy(t, columns);
    for (table_column *column; (column = next_listed(t, &list));)
        column->dropped = true;
}

void table_categorize(table *t, const char *columns) {
    char *list = table_copy(t, columns);
    for (table_column *column; (column = next_listed(t, &list));)
        column->categorized = true;
}

bool table_has(table *t, const char *heading) {
    return table_find_heading(t, heading) != NULL;
}

table_choice table_assign(table *t, const char *name, table_role role) {
    table_column *column = table_find(t, name);
    column->used |= role == TABLE_TERM;
    column->is_id |= role == TABLE_ID;
    column->dropped |= role == TABLE_DROPPED;
    t->weights = role == TABLE_WEIGHTS ? column : t->weights;
    t->groups = role == TABLE_GROUPS ? column : t->groups;
    return (table_choice){column->name, column->index, column->used, column->dropped};
}
