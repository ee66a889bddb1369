#include "terms/names.h"

#include "base/os/text.h"

static void append(lr_layout *room, const char *text) {
    lr_append(room, lr_text_of(text));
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
        append(room, lr_write_id(k + 1, LR_UNSIGNED_IDS, digits).bytes);
        append(room, called ? "]" : "");
    }
}

/* The name of a part's feature k, such as "wool[B]:I(age^2)"; or with LINREG_NOWHERE the part's. */
static const char *write_name(lr_layout *room, const lr_design *design, const lr_design_part *part,
                              size_t k) {
    const char *name = lr_place_bytes(room, 0);
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        const size_t column = variable.label ? variable.label : variable.column;
        if (column < design->columns || !lr_derived_of(design, column)->is_unnamed) {
            append(room, v > 0 ? ":" : "");
            append_column(room, design, column);
        }
        if (k != LINREG_NOWHERE) {
            append_choice(room, design, variable, k % variable.count);
            k /= variable.count;
        }
    }
    return close_name(room, name);
}

const char *lr_write_part_name(lr_layout *room, const lr_design *design,
                               const lr_design_part *part) {
    return write_name(room, design, part, LINREG_NOWHERE);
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
            const char *name = write_name(room, design, &part, k);
            if (name)
                terms[1 + part.first + k] = name;
        }
    }
}

void lr_describe_feature(const lr_design *design, size_t feature, char text[LR_FEATURE_TEXT]) {
    const lr_design_part part = lr_part_of_feature(design, feature);
    const lr_variable variable = lr_part_variable(design, &part, 0);
    const size_t k = feature - part.first;
    char name[LR_FEATURE_TEXT - LR_COLUMN_TEXT - 8] = "", column[LR_COLUMN_TEXT];
    lr_layout room = {NULL, 0};
    write_name(&room, design, &part, k);
    if (variable.coding == LR_LEVELS)
        lr_format(name, sizeof name, "level \"%.100s\" of ",
                  lr_level_name(lr_attribute_of(design, variable.column),
                                variable.first + k % variable.count, column));
    else if (k > 0)
        lr_format(name, sizeof name, "power %zu of ", k + 1);
    if (!design->table)
        lr_format(text, LR_FEATURE_TEXT, "%s%s of x", name,
                  lr_column_text(design, variable.column, column));
    else if (room.used > sizeof name)
        lr_format(text, LR_FEATURE_TEXT, "feature %zu", feature);
    else
        lr_format(text, LR_FEATURE_TEXT, "the term \"%s\"",
                  write_name(&(lr_layout){name, 0}, design, &part, k));
}
