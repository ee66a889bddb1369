#include "terms/names.h"

#include <stdio.h>

static void append(lr_layout *room, const char *text) {
    lr_append(room, lr_text_of(text));
}

static void append_number(lr_layout *room, size_t number) {
    char digits[LR_ID_TEXT];
    append(room, lr_write_id(number, LR_UNSIGNED_IDS, digits).bytes);
}

static const char *close_name(lr_layout *room, const char *name) {
    if (room->memory)
        room->memory[room->used] = '\0';
    room->used++;
    return name;
}

static void append_column(lr_layout *room, const lr_design *design, size_t column) {
    char digits[LR_ID_TEXT];
    append(room, lr_column_name(design, column, digits));
}

/* A variable as a formula has it: "age", "log(age)", "I(age^2)" or "factor(year)". */
static void append_variable(lr_layout *room, const lr_design *design, lr_variable variable,
                            size_t v) {
    const size_t column = variable.label ? variable.label : variable.column;
    if (column >= design->columns && lr_derived_of(design, column)->is_unnamed)
        return;
    append(room, v > 0 ? ":" : "");
    append_column(room, design, column);
}

/* What tells a variable's feature k from its others: "[level]", "[2]", "^2" or nothing. */
static void append_choice(lr_layout *room, const lr_design *design, lr_variable variable,
                          size_t k) {
    char digits[LR_ID_TEXT];
    const bool called = variable.label || variable.column >= design->columns;
    if (variable.coding != LR_POWERS && lr_levels_of(design, variable.column) > 0) {
        append(room, "[");
        append(room,
               lr_level_name(lr_attribute_of(design, variable.column), variable.first + k, digits));
        append(room, "]");
    } else if (called ? variable.count > 1 : k > 0) {
        append(room, called ? "[" : "^");
        append_number(room, k + 1);
        append(room, called ? "]" : "");
    }
}

const char *lr_write_part_name(lr_layout *room, const lr_design *design,
                               const lr_design_part *part) {
    const char *name = lr_place_bytes(room, 0);
    for (size_t v = 0; v < part->order; v++)
        append_variable(room, design, lr_part_variable(design, part, v), v);
    return close_name(room, name);
}

/* The same for the part's feature k, such as "wool[B]:tension[M]". */
static const char *write_feature_name(lr_layout *room, const lr_design *design,
                                      const lr_design_part *part, size_t k) {
    const char *name = lr_place_bytes(room, 0);
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        append_variable(room, design, variable, v);
        append_choice(room, design, variable, k % variable.count);
        k /= variable.count;
    }
    return close_name(room, name);
}

void lr_write_names(lr_layout *room, const lr_design *design, const char **columns,
                    const char **terms) {
    if (room->memory)
        terms[0] = "(Intercept)";
    const bool same = design->plain && !design->table;
    for (size_t column = 0; column < lr_all_columns(design); column++) {
        const char *name = lr_place_bytes(room, 0);
        append_column(room, design, column);
        if (close_name(room, name))
            columns[column] = name;
        if (name && same)
            terms[1 + column] = name;
    }
    for (lr_design_part part = {0}; !same && lr_next_part(design, &part);) {
        for (size_t k = 0; k < part.count; k++) {
            const char *name = write_feature_name(room, design, &part, k);
            if (name)
                terms[1 + part.first + k] = name;
        }
    }
}

static void describe_in_formula(const lr_design *design, const lr_design_part *part, size_t k,
                                char text[LR_FEATURE_TEXT]) {
    char name[LR_FEATURE_TEXT - 20];
    lr_layout room = {NULL, 0};
    write_feature_name(&room, design, part, k);
    if (room.used > sizeof name)
        (void)snprintf(text, LR_FEATURE_TEXT, "feature %zu", part->first + k);
    else
        (void)snprintf(text, LR_FEATURE_TEXT, "the term \"%s\"",
                       write_feature_name(&(lr_layout){name, 0}, design, part, k));
}

void lr_describe_feature(const lr_design *design, size_t feature, char text[LR_FEATURE_TEXT]) {
    const lr_design_part part = lr_part_of_feature(design, feature);
    const size_t k = feature - part.first;
    if (design->table) {
        describe_in_formula(design, &part, k, text);
        return;
    }
    const lr_variable variable = lr_part_variable(design, &part, 0);
    char which[120] = "", column[LR_COLUMN_TEXT];
    if (design->attributes && variable.coding == LR_LEVELS)
        (void)snprintf(which, sizeof which, "level \"%.100s\" of ",
                       design->attributes[variable.column].level_names[variable.first + k]);
    else if (k > 0)
        (void)snprintf(which, sizeof which, "power %zu of ", k + 1);
    (void)snprintf(text, LR_FEATURE_TEXT, "%s%s of x", which,
                   lr_column_text(design, variable.column, column));
}
