/* Names the columns, and finds the ones that the user chooses. */
#include "table_private.h"

#define MOST_LISTED 200

static int compare_headings(const void *a, const void *b) {
    const char *first = (*(table_column *const *)a)->heading;
    const char *second = (*(table_column *const *)b)->heading;
    int order = strcasecmp(first, second);
    return order ? order : strcmp(first, second);
}

void table_name_columns(table *t) {
    table_column **sorted = table_allocate(t, t->width, sizeof(table_column *));
    for (size_t j = 0; j < t->width; j++)
        sorted[j] = &t->columns[j];
    qsort(sorted, t->width, sizeof(table_column *), compare_headings);
    for (size_t k = 0; k < t->width; k++) {
        bool repeated = (k > 0 && compare_headings(&sorted[k], &sorted[k - 1]) == 0) ||
                        (k + 1 < t->width && compare_headings(&sorted[k], &sorted[k + 1]) == 0);
        table_column *c = sorted[k];
        c->by_number = repeated || !*c->heading;
        c->name = c->by_number ? table_printf(t, *c->heading ? "%s (column %zu)" : "%scolumn %zu",
                                              c->heading, c->index + 1)
                               : c->heading;
    }
    t->by_heading = sorted;
}

static int compare_key(const void *heading, const void *column) {
    return strcasecmp(heading, (*(table_column *const *)column)->heading);
}

/* Letter case matters only where it tells two columns apart. */
table_column *table_find_heading(table *t, const char *heading) {
    table_column **alike =
        bsearch(heading, t->by_heading, t->width, sizeof(table_column *), compare_key);
    while (alike && alike > t->by_heading && compare_key(heading, alike - 1) == 0)
        alike--;
    size_t count = 0;
    for (;
         alike && alike + count < t->by_heading + t->width && !compare_key(heading, alike + count);
         count++)
        if (strcmp(alike[count]->heading, heading) == 0 && !alike[count]->by_number)
            return alike[count];
    if (count > 1 && *heading)
        table_stop(t,
                   "columns %zu and %zu are both called \"%.60s\". Rename one, or give a number.",
                   alike[0]->index + 1, alike[1]->index + 1, heading);
    return count == 1 ? alike[0] : NULL;
}

table_column *table_find(table *t, const char *name_or_number) {
    table_column *column = table_find_heading(t, name_or_number);
    char *end;
    unsigned long number = strtoul(name_or_number, &end, 10);
    if (column || (!*end && number >= 1 && number <= t->width))
        return column ? column : &t->columns[number - 1];
    for (size_t j = 0; j < t->width; j++)
        if (strcasecmp(t->columns[j].name, name_or_number) == 0)
            return &t->columns[j];
    table_stop_unknown(t, name_or_number);
}

table_column *table_find_named(table *t, const char *name) {
    const bool constant = !strcmp(name, "pi") || (*name && strchr("TF.", *name) && !name[1]);
    return constant ? table_find_heading(t, name) : table_find(t, name);
}

void table_stop_unknown(table *t, const char *name) {
    table_note("The columns, by number and name:");
    for (size_t j = 0; j < t->width && j < MOST_LISTED; j++)
        table_note("%5zu  %.200s", j + 1, t->columns[j].name);
    const char *garbled = "If a name looks garbled, give the column's number, or save as UTF-8.";
    table_stop(t, "it has no column \"%.200s\", of %zu. %s", name, t->width,
               t->width == 1 ? "If spaces separate its cells, pass --delimiter space." : garbled);
}

/* A name with commas must come last in its list. */
void table_assign_listed(table *t, const char *columns, table_role role) {
    t->choosing |= role == TABLE_TERM;
    for (char *name = table_copy(t, columns), *end; *(name += strspn(name, ", ")); name = end) {
        end = name + (table_has(t, name) ? strlen(name) : strcspn(name, ","));
        if (*end)
            *end++ = '\0';
        table_assign(t, name, role);
    }
}

bool table_has(table *t, const char *heading) {
    return table_find_heading(t, heading) != NULL;
}

table_choice table_assign(table *t, const char *name, table_role role) {
    table_column *column = table_find(t, name);
    column->used |= role == TABLE_TERM;
    column->categorized |= role == TABLE_CATEGORY;
    column->is_id |= role == TABLE_ID || role == TABLE_TIME;
    t->time = role == TABLE_TIME ? column : t->time;
    column->dropped |= role == TABLE_DROPPED;
    t->weights = role == TABLE_WEIGHTS ? column : t->weights;
    t->groups = role == TABLE_GROUPS ? column : t->groups;
    return (table_choice){column->name, column->index, column->used};
}

bool table_assign_named(table *t, const char *name, unsigned uses) {
    table_column *column = table_find_named(t, name);
    if (!column)
        return false;
    if (column->dropped && uses)
        table_stop(t, "a formula can't both name \"%.60s\" and drop it.", name);
    column->name = table_copy(t, name);
    column->used |= (uses & (LINREG_USE_NUMBER | LINREG_USE_TARGET)) != 0;
    column->is_id |= (uses & LINREG_USE_LEVELS) != 0;
    column->is_spare = !uses;
    column->is_left = uses & LINREG_USE_TARGET;
    return true;
}
