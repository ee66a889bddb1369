#include "terms/names.h"

#include "base/os/text.h"

static void append(lr_layout *room, const char *text) {
    lr_append(room, lr_text_of(text));
}

/* What tells a variable's feature k from its others: "[level]", "[2]", "^2" or nothing. */
static void append_choice(lr_layout *room, const lr_design *design, lr_variable variable,
                          size_t k) {
    char digits[LR_ID_TEXT];
    /* The features of a call are numbered, while those of a column are its powers. */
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
    char digits[LR_ID_TEXT];
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        const size_t column = variable.label ? variable.label : variable.column;
        if (column < design->columns || !lr_derived_of(design, column)->is_unnamed) {
            append(room, v > 0 ? ":" : "");
            append(room, lr_column_name(design, column, digits));
        }
        if (k != LINREG_NOWHERE) {
            append_choice(room, design, variable, k % variable.count);
            k /= variable.count;
        }
    }
    lr_place_text(room, "");
    return name;
}

const char *lr_write_part_name(lr_layout *room, const lr_design *design,
                               const lr_design_part *part) {
    return write_name(room, design, part, LINREG_NOWHERE);
}

static void set_name(const char **list, size_t k, const char *name) {
    if (list)
        list[k] = name;
}

/* With no table the parts are the columns, and in a plain design so are the features. */
lr_names lr_place_names(lr_layout *room, const lr_design *design) {
    const bool shared = design->plain && !design->table;
    char digits[LR_ID_TEXT];
    lr_names names;
    names.terms = (const char **)lr_place(room, 1 + design->features, sizeof(char *));
    names.columns = (const char **)lr_place(room, lr_all_columns(design), sizeof(char *));
    names.parts = design->table ? (const char **)lr_place(room, design->parts, sizeof(char *))
                                : names.columns;
    set_name(names.terms, 0, "(Intercept)");
    for (size_t j = 0; j < lr_all_columns(design); j++) {
        const char *name = lr_place_text(room, lr_column_name(design, j, digits));
        set_name(names.columns, j, name);
        set_name(shared ? names.terms : NULL, 1 + j, name);
    }
    for (lr_design_part part = {0}; !shared && lr_next_part(design, &part);) {
        if (design->table)
            set_name(names.parts, part.next - 1, lr_write_part_name(room, design, &part));
        for (size_t k = 0; k < part.count; k++)
            set_name(names.terms, 1 + part.first + k, write_name(room, design, &part, k));
    }
    return names;
}

linreg_status lr_index_columns(lr_arena *arena, const lr_design *design, lr_column_index *index) {
    const size_t described = design->attributes ? design->columns : 0;
    *index = (lr_column_index){{.arena = arena}, lr_take(arena, described, sizeof(size_t))};
    LR_TRY(arena->status);
    for (size_t j = 0, number; j < described; j++) {
        const size_t known = index->names.count;
        LR_TRY(lr_number_text(&index->names, lr_text_of(design->attributes[j].name), &number));
        index->columns[number] = number < known ? LR_AMBIGUOUS_COLUMN : j;
    }
    return LINREG_OK;
}

size_t lr_column_named(const lr_column_index *index, lr_text name) {
    const size_t number = lr_find_text(&index->names, name);
    return number == LINREG_NOWHERE ? LR_ABSENT_COLUMN : index->columns[number];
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
