/* The formula, targets and clusters, and the features that they make. */
#include "run/fit/options.h"
#include "terms/formula.h"
#include "terms/names.h"

#include <linreg/formula.h>
#include <linreg/table.h>

linreg_status linreg_options_set_formula(linreg_options *options, const char *formula) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_ARENA(arena);
    if (formula)
        LR_TRY(lr_check_formula(arena, formula, true, &(lr_formula_names){0}));
    return lr_keep_text(options, LR_FORMULA_BUFFER, formula, &options->problem.design.formula);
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
    lr_layout room = {lr_options_buffer(options, LR_NAMES_BUFFER, bytes), 0};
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

static linreg_status add_name(linreg_options *options, lr_owned_attributes *list, const char *name,
                              const char *what) {
    if (strnlen(name, LR_MOST_NAME + 1) > LR_MOST_NAME)
        return LR_FAIL(LINREG_ERROR_LIMIT, "the name of a %s is longer than the limit of %d bytes",
                       what, LR_MOST_NAME);
    return lr_add_attribute(options, list, &(lr_attribute){.name = name});
}

linreg_status linreg_options_add_target(linreg_options *options, const char *name) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    return add_name(options, &options->targets, name, "target");
}

linreg_status linreg_options_add_cluster(linreg_options *options, const char *column) {
    LR_REQUIRE(options);
    LR_REQUIRE(column);
    for (size_t k = 0; k < options->clusters.count; k++)
        if (strcmp(options->clusters.items[k].name, column) == 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "\"%.200s\" is a cluster already", column);
    return add_name(options, &options->clusters, column, "cluster");
}

static const char **place_names(lr_layout *room, const lr_design *design) {
    const char **terms = (const char **)lr_place(room, 1 + design->features, sizeof(char *));
    lr_write_names(room, design,
                   (const char **)lr_place(room, lr_all_columns(design), sizeof(char *)), terms);
    return terms;
}

/* Columns that are only absorbed or clustered by make no features, and so need no levels here. */
static linreg_status open_features(lr_arena *arena, const linreg_options *options,
                                   lr_problem *problem) {
    if (options->columns.count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the options describe no columns");
    lr_design *design = &problem->design;
    LR_TRY(lr_options_begin(options, options->columns.count, options->targets.count, problem));
    LR_TRY(lr_apply_formula(arena, design));
    unsigned char *uses = lr_take(arena, lr_all_columns(design), 1);
    LR_TRY(arena->status);
    for (size_t j = 0; j < lr_all_columns(design); j++)
        uses[j] = lr_use_of(design, j) & LR_USE_LEVELS;
    design->uses = uses;
    return lr_design_complete(design);
}

linreg_status linreg_options_features(linreg_options *options, size_t *count,
                                      const char *const **names) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_REQUIRE(count);
    LR_ARENA(arena);
    lr_problem problem;
    LR_TRY(open_features(arena, options, &problem));
    if (names) {
        lr_layout room = {NULL, 0};
        place_names(&room, &problem.design);
        room = (lr_layout){lr_options_buffer(options, LR_NAMES_BUFFER, room.used), 0};
        if (!room.memory)
            return LINREG_ERROR_MEMORY;

        *names = place_names(&room, &problem.design) + 1;
    }
    *count = problem.design.features;
    return LINREG_OK;
}
