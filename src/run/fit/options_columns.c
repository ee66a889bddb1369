/* The options that name columns: those of x, one at a time or from a table, the targets and the
   clusters. Also the names that the options then make. */
#include "rows/levels.h"
#include "run/fit/options.h"
#include "terms/formula.h"
#include "terms/names.h"

#include <linreg.h>

/* Moves a list into its buffer, with room for `more`. */
static lr_attribute *make_room(linreg_options *options, size_t buffer, const lr_attribute *items,
                               size_t count, size_t more) {
    return lr_options_buffer(options, buffer, (count + more) * sizeof *items, items,
                             count * sizeof *items);
}

static linreg_status add_attribute(linreg_options *options, size_t buffer,
                                   const lr_attribute **items, size_t *count, lr_attribute added) {
    LR_TRY(lr_check_name(added.name, *count));
    const lr_attribute *copy = lr_copy_attribute(options->store, &added);
    lr_attribute *list = copy ? make_room(options, buffer, *items, *count, 1) : NULL;
    if (!list)
        return LINREG_ERROR_MEMORY;
    list[(*count)++] = *copy;
    *items = list;
    return LINREG_OK;
}

static linreg_status add_column(linreg_options *options, lr_attribute column) {
    lr_design *design = &options->problem.design;
    return add_attribute(options, LR_COLUMNS_BUFFER, &design->attributes, &design->columns, column);
}

static linreg_status add_name(linreg_options *options, size_t buffer, lr_attribute_list *list,
                              const char *name) {
    if (strnlen(name, LR_MOST_NAME + 1) > LR_MOST_NAME)
        return LR_FAIL(LINREG_ERROR_LIMIT, "the name of a %s is longer than the limit of %d bytes",
                       buffer == LR_TARGETS_BUFFER ? "target" : "cluster", LR_MOST_NAME);
    return add_attribute(options, buffer, &list->items, &list->count, (lr_attribute){.name = name});
}

linreg_status linreg_options_add_target(linreg_options *options, const char *name) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    return add_name(options, LR_TARGETS_BUFFER, &options->problem.design.target_names, name);
}

linreg_status linreg_options_add_cluster(linreg_options *options, const char *column) {
    LR_REQUIRE(options);
    LR_REQUIRE(column);
    lr_attribute_list *clusters = &options->problem.design.cluster_names;
    for (size_t k = 0; k < clusters->count; k++)
        if (strcmp(clusters->items[k].name, column) == 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "\"%.200s\" is a cluster already", column);
    return add_name(options, LR_CLUSTERS_BUFFER, clusters, column);
}

linreg_status linreg_options_add_numeric(linreg_options *options, const char *name, size_t degree) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    LR_TRY(lr_check_range("the degree", (double)degree, 0, LR_MOST_DEGREE));
    return add_column(options, (lr_attribute){name, .degree = degree});
}

linreg_status linreg_options_add_category(linreg_options *options, const char *name,
                                          const char *const *levels, size_t count) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    LR_REQUIRE(levels);
    LR_ARENA(arena);
    lr_attribute category = {.name = name};
    if (count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the category \"%.200s\" has no levels", name);
    if (count > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the category \"%.200s\" has %zu levels, and the limit is %d", name, count,
                       LR_MOST_FEATURES);
    for (size_t level = 0; level < count; level++)
        if (!levels[level])
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "level %zu of \"%.200s\" is NULL", level, name);
    LR_TRY(lr_add_levels(arena, &category, levels, count));
    for (size_t level = 0; level < count; level++)
        if (lr_level_of_text(&category, lr_text_of(levels[level])) != level)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "the category \"%.200s\" has the level \"%.200s\" twice", name,
                           levels[level]);
    return add_column(options, category);
}

/* A column that a table adds or changes. It is kept apart until nothing more can fail. */
typedef struct {
    size_t place; /* among the options' columns */
    lr_attribute attribute;
    const char **names; /* of its new levels, for which it has room */
    size_t count;
} change;

static linreg_status prepare(lr_arena *arena, const linreg_options *options, const lr_view *table,
                             size_t col, change *made) {
    const lr_design *design = &options->problem.design;
    const lr_attribute *known =
        made->place < design->columns ? &design->attributes[made->place] : NULL;
    if (!known) {
        char room[LR_ID_TEXT];
        const char *name = lr_view_name(table, col);
        const lr_attribute added = {name ? name : lr_numbered_name(made->place, room),
                                    .roles = lr_roles_of(table, col)};
        LR_TRY(lr_check_name(added.name, col));
        known = lr_copy_attribute(options->store, &added);
        LR_TRY(options->store->status);
    }
    lr_attribute *attribute = &made->attribute;
    *attribute = *known;
    LR_TRY(lr_list_new_levels(arena, options->store, table, col, attribute, &made->names,
                              &made->count));
    attribute->degree = made->count > 0 ? 0 : attribute->degree;
    return lr_reserve_levels(options->store, attribute, made->names, made->count);
}

/* A column with no name is the one in its own place, if the widths are the same. One whose name
   several columns have changes nothing, since none of them can be used. */
linreg_status linreg_options_add_columns(linreg_options *options, linreg_matrix table) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_ARENA(arena);
    lr_view view;
    LR_TRY(lr_open_any_view(arena, &table, "the table", &view));
    if (lr_view_is_numeric(&view) || view.cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the table has no named columns: make it with linreg_arrow()");
    LR_TRY(lr_check_columns(view.cols));
    options->store->status = LINREG_OK;
    lr_design *design = &options->problem.design;
    const size_t known = design->columns;
    change *changes = lr_take(arena, view.cols, sizeof *changes), *end = changes;
    bool *changed = lr_take_zeros(arena, known + view.cols, sizeof *changed);
    lr_column_index index;
    LR_TRY(lr_index_columns(arena, design, &index));
    size_t columns = known;
    for (size_t col = 0; col < view.cols; col++) {
        const char *name = lr_view_name(&view, col);
        size_t place = name                 ? lr_column_named(&index, lr_text_of(name))
                       : known == view.cols ? col
                                            : LR_ABSENT_COLUMN;
        place = place == LR_ABSENT_COLUMN ? columns++ : place;
        if (place == LR_AMBIGUOUS_COLUMN || changed[place])
            continue;
        changed[place] = true;
        end->place = place;
        LR_TRY(prepare(arena, options, &view, col, end++));
    }
    lr_attribute *list =
        make_room(options, LR_COLUMNS_BUFFER, design->attributes, known, columns - known);
    LR_TRY(options->store->status);
    for (change *made = changes; made < end; made++) {
        lr_append_levels(&made->attribute, made->names, made->count);
        list[made->place] = made->attribute;
    }
    design->attributes = list;
    design->columns = columns;
    return LINREG_OK;
}

linreg_status linreg_options_formula_names(linreg_options *options, size_t *count,
                                           const char *const **names, const unsigned **uses) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_REQUIRE(count);
    LR_REQUIRE(names);
    LR_REQUIRE(uses);
    LR_ARENA(arena);
    lr_formula_names found = {0};
    if (options->problem.design.formula)
        LR_TRY(lr_check_formula(arena, options->problem.design.formula, false, &found));
    size_t bytes = 1 + found.count * (sizeof(char *) + sizeof(unsigned) + 1);
    for (size_t k = 0; k < found.count; k++)
        bytes += found.names[k].length;
    lr_layout room = {lr_options_buffer(options, LR_NAMES_BUFFER, bytes, NULL, 0), 0};
    if (!room.memory)
        return LINREG_ERROR_MEMORY;
    memset(room.memory, 0, bytes);
    const char **list = (const char **)lr_place_bytes(&room, found.count * sizeof *list);
    unsigned *bits = lr_place_bytes(&room, found.count * sizeof *bits);
    for (size_t k = 0; k < found.count; k++) {
        const lr_text name = found.names[k];
        list[k] = memcpy(lr_place_bytes(&room, name.length + 1), name.bytes, name.length);
        bits[k] = (found.uses[k] & LR_USE_NUMBER ? LINREG_USE_NUMBER : 0U) |
                  (found.uses[k] & LR_USE_ID ? LINREG_USE_LEVELS : 0U) |
                  (found.uses[k] & LR_USE_TARGET ? LINREG_USE_TARGET : 0U);
    }
    *count = found.count;
    *names = list;
    *uses = bits;
    return LINREG_OK;
}

linreg_status linreg_options_features(linreg_options *options, size_t *count,
                                      const char *const **names) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_REQUIRE(count);
    LR_ARENA(arena);
    lr_design design = options->problem.design;
    if (design.columns == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the options describe no columns");
    LR_TRY(lr_apply_formula(arena, &design));
    /* Columns that are only absorbed or clustered by make no features, and need no levels here. */
    unsigned char *uses = lr_take(arena, lr_all_columns(&design), 1);
    LR_TRY(arena->status);
    for (size_t j = 0; j < lr_all_columns(&design); j++)
        uses[j] = lr_use_of(&design, j) & LR_USE_LEVELS;
    design.uses = uses;
    LR_TRY(lr_design_complete(&design));
    if (names) {
        lr_layout room = {NULL, 0};
        lr_place_names(&room, &design);
        room = (lr_layout){lr_options_buffer(options, LR_NAMES_BUFFER, room.used, NULL, 0), 0};
        if (!room.memory)
            return LINREG_ERROR_MEMORY;
        *names = lr_place_names(&room, &design).terms + 1;
    }
    *count = design.features;
    return LINREG_OK;
}
