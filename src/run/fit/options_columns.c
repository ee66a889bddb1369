/* Describing the columns of x: one at a time, or from a table. */
#include "rows/levels.h"
#include "run/fit/options.h"
#include "terms/compile.h"

#include <linreg/table.h>
#include <stdio.h>

/* Makes room for `more`, so that adding them can't fail. */
static linreg_status reserve(lr_arena *store, lr_owned_attributes *list, size_t more) {
    size_t capacity = list->capacity;
    lr_attribute *items = lr_grow(store, list->items, sizeof *items, list->count + more, &capacity);
    LR_TRY(store->status);
    *list = (lr_owned_attributes){items, list->count, capacity};
    return LINREG_OK;
}

linreg_status lr_add_attribute(linreg_options *options, lr_owned_attributes *list,
                               const lr_attribute *attribute) {
    LR_TRY(lr_check_name(attribute->name, list->count));
    options->store->status = LINREG_OK;
    const lr_attribute *copy = lr_copy_attribute(options->store, attribute);
    LR_TRY(reserve(options->store, list, 1));
    list->items[list->count++] = *copy;
    return LINREG_OK;
}

linreg_status linreg_options_add_numeric(linreg_options *options, const char *name, size_t degree) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    LR_TRY(lr_check_range("the degree", (double)degree, 0, LR_MOST_DEGREE));
    return lr_add_attribute(options, &options->columns,
                            &(lr_attribute){.name = name, .degree = degree});
}

static linreg_status index_levels(lr_arena *arena, lr_attribute *category,
                                  const char *const *levels, size_t count) {
    const char *name = category->name;
    if (count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the category \"%.200s\" has no levels", name);
    if (count > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the category \"%.200s\" has %zu levels, and the limit is %d", name, count,
                       LR_MOST_FEATURES);
    for (size_t level = 0; level < count; level++)
        if (!levels[level])
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "level %zu of \"%.200s\" is NULL", level, name);
    LR_TRY(lr_add_levels(arena, category, levels, count));
    for (size_t level = 0; level < count; level++)
        if (lr_level_of_text(category, lr_text_of(levels[level])) != level)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "the category \"%.200s\" has the level \"%.200s\" twice", name,
                           levels[level]);
    return LINREG_OK;
}

linreg_status linreg_options_add_category(linreg_options *options, const char *name,
                                          const char *const *levels, size_t count) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    LR_REQUIRE(levels);
    LR_HOLD_FLOATS();
    LR_ARENA(arena);
    lr_attribute category = {.name = name};
    LR_TRY(index_levels(arena, &category, levels, count));
    return lr_add_attribute(options, &options->columns, &category);
}

/* A column that a table adds or changes. It is kept apart until nothing more can fail. */
typedef struct {
    size_t place; /* among the options' columns; or LINREG_NOWHERE to change nothing */
    lr_attribute attribute;
    const char **names; /* of its new levels, for which it has room */
    size_t count;
} change;

static linreg_status prepare(lr_arena *arena, const linreg_options *options, const lr_view *table,
                             size_t col, change *made) {
    lr_attribute *attribute = &made->attribute;
    if (made->place < options->columns.count) {
        *attribute = options->columns.items[made->place];
    } else {
        char unnamed[32];
        (void)snprintf(unnamed, sizeof unnamed, "x%zu", made->place);
        const char *name = lr_view_name(table, col);
        *attribute = (lr_attribute){name ? name : unnamed, .roles = lr_roles_of(table, col)};
        LR_TRY(lr_check_name(attribute->name, col));
        const lr_attribute *copy = lr_copy_attribute(options->store, attribute);
        LR_TRY(options->store->status);
        *attribute = *copy;
    }
    LR_TRY(lr_list_new_levels(arena, options->store, table, col, attribute, &made->names,
                              &made->count));
    attribute->degree = made->count > 0 ? 0 : attribute->degree;
    return lr_reserve_levels(options->store, attribute, made->names, made->count);
}

/* A column with no name is the one in its own place, if the widths are the same. */
static linreg_status add_columns(lr_arena *arena, linreg_options *options,
                                 const linreg_matrix *matrix) {
    lr_owned_attributes *known = &options->columns;
    lr_view table;
    LR_TRY(lr_open_any_view(arena, matrix, "the table", &table));
    if (lr_view_is_numeric(&table) || table.cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the table has no named columns: make it with linreg_arrow()");
    LR_TRY(lr_check_columns(table.cols));
    options->store->status = LINREG_OK;
    lr_design design = {.columns = known->count, .attributes = known->items};
    change *changes = lr_take(arena, table.cols, sizeof *changes);
    bool *changed = lr_take_zeros(arena, known->count, sizeof *changed);
    lr_compiler scope;
    LR_TRY(lr_open_compiler(arena, "", &design, &scope));
    size_t added = 0;
    for (size_t col = 0; col < table.cols; col++) {
        const char *name = lr_view_name(&table, col), *problem = NULL;
        size_t place = col;
        if (name && known->count > 0)
            problem = lr_find_column(&scope, lr_text_of(name), &place);
        if (known->count == 0 ||
            (name ? problem && place != LINREG_NOWHERE : known->count != table.cols))
            place = known->count + added++;
        else if (place != LINREG_NOWHERE && changed[place])
            place = LINREG_NOWHERE; /* several have the name, so that none of them can be used */
        else if (place != LINREG_NOWHERE)
            changed[place] = true;
        changes[col].place = place;
        if (place != LINREG_NOWHERE)
            LR_TRY(prepare(arena, options, &table, col, &changes[col]));
    }
    LR_TRY(reserve(options->store, known, added));
    for (change *made = changes; made < changes + table.cols; made++) {
        if (made->place == LINREG_NOWHERE)
            continue;
        lr_append_levels(&made->attribute, made->names, made->count);
        known->items[made->place] = made->attribute;
    }
    known->count += added;
    return LINREG_OK;
}

linreg_status linreg_options_add_columns(linreg_options *options, linreg_matrix table) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_ARENA(arena);
    return add_columns(arena, options, &table);
}
