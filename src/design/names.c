#include "design/names.h"

#include <stdio.h>

static void append(lr_layout *room, const char *text) {
    for (; *text; text++, room->used++)
        if (room->memory)
            room->memory[room->used] = *text;
}

static void append_number(lr_layout *room, size_t number) {
    char digits[24], *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    append(room, first);
}

static const char *close_name(lr_layout *room, const char *name) {
    if (room->memory)
        room->memory[room->used] = '\0';
    room->used++;
    return name;
}

/* "age", or "x3" if the columns are not described. */
static void append_column(lr_layout *room, const lr_design *design, size_t column) {
    append(room, design->attributes ? design->attributes[column].name : "x");
    if (!design->attributes)
        append_number(room, column);
}

/* A variable as a formula has it: "age", "log(age)", "I(age^2)" or "factor(year)". */
static void append_variable(lr_layout *room, const lr_design *design, lr_variable variable) {
    static const char *const functions[] = {
        [LR_POWERS] = "I(", [LR_LOG] = "log(", [LR_SQRT] = "sqrt(", [LR_LEVELS] = "factor("};
    append(room, variable.wrapped ? functions[variable.coding] : "");
    append_column(room, design, variable.column);
    if (variable.wrapped && variable.coding == LR_POWERS) {
        append(room, "^");
        append_number(room, variable.first);
    }
    append(room, variable.wrapped ? ")" : "");
}

/* What tells a variable's feature k from its others: "^2", "[level]" or nothing. */
static void append_choice(lr_layout *room, const lr_design *design, lr_variable variable,
                          size_t k) {
    if (variable.coding == LR_LEVELS) {
        append(room, "[");
        append(room, design->attributes[variable.column].level_names[variable.first + k]);
        append(room, "]");
    } else if (k > 0) {
        append(room, "^");
        append_number(room, variable.first + k);
    }
}

const char *lr_write_part_name(lr_layout *room, const lr_design *design,
                               const lr_design_part *part) {
    const char *name = lr_place(room, 0, 0);
    for (size_t v = 0; v < part->order; v++) {
        append(room, v > 0 ? ":" : "");
        append_variable(room, design, lr_part_variable(design, part, v));
    }
    return close_name(room, name);
}

const char *lr_write_feature_name(lr_layout *room, const lr_design *design,
                                  const lr_design_part *part, size_t k) {
    const char *name = lr_place(room, 0, 0);
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        append(room, v > 0 ? ":" : "");
        append_variable(room, design, variable);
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
    for (size_t column = 0; column < design->columns; column++) {
        const char *name = lr_place(room, 0, 0);
        append_column(room, design, column);
        if (close_name(room, name))
            columns[column] = name;
        if (name && same)
            terms[1 + column] = name;
    }
    for (lr_design_part part = {0}; !same && lr_next_part(design, &part);) {
        for (size_t k = 0; k < part.count; k++) {
            const char *name = lr_write_feature_name(room, design, &part, k);
            if (name)
                terms[1 + part.first + k] = name;
        }
    }
}

static void describe_in_formula(const lr_design *design, const lr_design_part *part, size_t k,
                                char text[LR_FEATURE_TEXT]) {
    char name[LR_FEATURE_TEXT - 20];
    lr_layout room = {NULL, 0};
    lr_write_feature_name(&room, design, part, k);
    if (room.used > sizeof name)
        (void)snprintf(text, LR_FEATURE_TEXT, "feature %zu", part->first + k);
    else
        (void)snprintf(text, LR_FEATURE_TEXT, "the term \"%s\"",
                       lr_write_feature_name(&(lr_layout){name, 0}, design, part, k));
}

void lr_describe_feature(const lr_design *design, size_t feature, char text[LR_FEATURE_TEXT]) {
    const lr_design_part part = lr_part_of_feature(design, feature);
    const size_t k = feature - part.first;
    if (design->table) {
        describe_in_formula(design, &part, k, text);
        return;
    }
    const lr_variable variable = lr_part_variable(design, &part, 0);
    const lr_attribute *attribute =
        design->attributes ? &design->attributes[variable.column] : NULL;
    char which[120] = "", name[120] = "";
    if (attribute && variable.coding == LR_LEVELS)
        (void)snprintf(which, sizeof which, "level \"%.100s\" of ",
                       attribute->level_names[variable.first + k]);
    else if (k > 0)
        (void)snprintf(which, sizeof which, "power %zu of ", k + 1);
    if (attribute)
        (void)snprintf(name, sizeof name, " (\"%.100s\")", attribute->name);
    (void)snprintf(text, LR_FEATURE_TEXT, "%scolumn %zu%s of x", which, variable.column, name);
}
