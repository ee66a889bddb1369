/* Describing the columns of x: one at a time, or from a table. */
#include "rows/levels.h"
#include "run/fit/options.h"
#include "terms/parser.h"

#include <linreg/table.h>
#include <stdio.h>
#include <stdlib.h>

/* One allocation holds the attributes and, after them, the list of their memory. */
linreg_status lr_reserve_attributes(lr_owned_attributes *list, size_t more) {
    if (list->count + more <= list->capacity)
        return LINREG_OK;
    const size_t capacity = lr_max(2 * list->capacity + 8, list->count + more);
    lr_attribute *items = lr_allocate(capacity, sizeof(lr_attribute) + sizeof(void *));
    if (!items)
        return LINREG_ERROR_MEMORY;
    void **memory = (void **)(items + capacity);
    for (size_t j = 0; j < list->count; j++) {
        items[j] = list->items[j];
        memory[j] = list->memory[j];
    }
    free(list->items);
    *list = (lr_owned_attributes){items, memory, list->count, capacity};
    return LINREG_OK;
}

linreg_status lr_add_attribute(lr_owned_attributes *list, const lr_attribute *attribute) {
    LR_TRY(lr_check_name(attribute->name, list->count));
    LR_TRY(lr_reserve_attributes(list, 1));
    void *memory = lr_allocate(lr_attributes_size(attribute, 1), 1);
    if (!memory)
        return LINREG_ERROR_MEMORY;
    list->items[list->count] = *lr_attributes_copy(attribute, 1, memory);
    list->memory[list->count++] = memory;
    return LINREG_OK;
}

void lr_free_attributes(lr_owned_attributes *list) {
    for (size_t j = 0; j < list->count; j++)
        free(list->memory[j]);
    free(list->items);
}

linreg_status linreg_options_add_numeric(linreg_options *options, const char *name, size_t degree) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    LR_TRY(lr_check_range("the degree", (double)degree, 0, LR_MOST_DEGREE));
    return lr_add_attribute(&options->columns, &(lr_attribute){.name = name, .degree = degree});
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static linreg_status check_levels(const char *name, const char *const *levels, size_t count) {
    if (count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the category \"%.200s\" has no levels", name);
    if (count > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the category \"%.200s\" has %zu levels, and the limit is %d", name, count,
                       LR_MOST_FEATURES);
    for (size_t level = 0; level < count; level++)
        if (!levels[level])
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "level %zu of \"%.200s\" is NULL", level, name);
    const char **sorted = lr_allocate(count, sizeof *sorted);
    if (!sorted)
        return LINREG_ERROR_MEMORY;
    qsort(memcpy(sorted, levels, count * sizeof *sorted), count, sizeof *sorted, compare_texts);
    const char *repeated = NULL;
    for (size_t k = 1; k < count && !repeated; k++)
        repeated = strcmp(sorted[k - 1], sorted[k]) == 0 ? sorted[k] : NULL;
    free(sorted);
    if (repeated)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the category \"%.200s\" has the level \"%.200s\" twice", name, repeated);
    return LINREG_OK;
}

linreg_status linreg_options_add_category(linreg_options *options, const char *name,
                                          const char *const *levels, size_t count) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    LR_REQUIRE(levels);
    LR_TRY(check_levels(name, levels, count));
    return lr_add_attribute(&options->columns,
                            &(lr_attribute){.name = name, .levels = count, .level_names = levels});
}

/* The columns that a table adds or changes. They are kept apart until nothing more can fail. */
typedef struct {
    lr_owned_attributes made;
    size_t *places; /* of each among the options' columns */
    size_t added;
} changes;

/* NULL for a column that has no name. */
static const char *name_of(const lr_view *table, size_t col) {
    const char *name = lr_view_describe(table, col).name;
    return name && (*name || lr_view_has_names(table)) ? name : NULL;
}

static linreg_status note_column(lr_arena *arena, const lr_view *table, size_t col, size_t place,
                                 lr_attribute attribute, changes *found) {
    const size_t levels = attribute.levels;
    const bool is_new = attribute.name == NULL;
    char unnamed[32];
    (void)snprintf(unnamed, sizeof unnamed, "x%zu", place);
    const char *name = name_of(table, col);
    attribute.name = name ? name : unnamed;
    LR_TRY(lr_check_name(attribute.name, col));
    LR_TRY(lr_add_levels(arena, table, col, &attribute));
    if (!is_new && attribute.levels == levels)
        return LINREG_OK;
    found->places[found->made.count] = place;
    found->added += is_new;
    return lr_add_attribute(&found->made, &attribute);
}

/* A column with no name is the one in its own place, if the widths are the same. */
static linreg_status find_changes(lr_arena *arena, const lr_owned_attributes *known,
                                  const lr_view *table, changes *found) {
    const lr_design design = {.columns = known->count, .attributes = known->items};
    lr_scope scope;
    found->places = lr_take(arena, table->cols, sizeof(size_t));
    LR_TRY(lr_open_scope(arena, &design, &scope));
    for (size_t col = 0; col < table->cols; col++) {
        const char *name = name_of(table, col), *problem = NULL;
        size_t place = col;
        if (name)
            LR_TRY(lr_find_column(&scope, lr_text_of(name), &place, &problem));
        if (problem && place == LINREG_NOWHERE)
            continue; /* several have the name, so that none of them can be used */
        const bool is_new = name ? problem != NULL : known->count != table->cols;
        const lr_mark mark = lr_arena_mark(arena);
        LR_TRY(note_column(arena, table, col, is_new ? known->count + found->added : place,
                           is_new ? (lr_attribute){0} : known->items[place], found));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}

/* Swaps the new attributes in, and leaves those that they replace to be freed. */
static void commit(lr_owned_attributes *list, changes *found) {
    for (size_t k = 0; k < found->made.count; k++) {
        const size_t place = found->places[k];
        void *replaced = place < list->count ? list->memory[place] : NULL;
        list->items[place] = found->made.items[k];
        list->memory[place] = found->made.memory[k];
        found->made.memory[k] = replaced;
    }
    list->count += found->added;
}

linreg_status linreg_options_add_columns(linreg_options *options, linreg_matrix table) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    lr_view view;
    LR_TRY(lr_view_open_any(&table, "the table", &view));
    if (lr_view_is_numeric(&view) || view.cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the table has no named columns: make it with linreg_arrow()");
    LR_TRY(lr_check_columns(view.cols));
    lr_arena arena;
    lr_arena_init(&arena);
    changes found = {0};
    linreg_status status = find_changes(&arena, &options->columns, &view, &found);
    if (status == LINREG_OK)
        status = lr_reserve_attributes(&options->columns, found.added);
    if (status == LINREG_OK)
        commit(&options->columns, &found);
    lr_free_attributes(&found.made);
    lr_arena_free(&arena);
    return status;
}
