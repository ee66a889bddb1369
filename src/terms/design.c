#include "terms/design.h"

#include "terms/layout.h"
#include "terms/parts.h"

lr_variable lr_design_expansion(const lr_design *design, size_t column) {
    const size_t levels = lr_levels_of(design, column);
    if (levels == 0)
        return (lr_variable){column, LR_POWERS, .first = 1, lr_degree_of(design, column)};
    const size_t first = column == design->full_category ? 0 : 1;
    return (lr_variable){column, LR_LEVELS, .first = first, levels - first};
}

linreg_status lr_check_columns(size_t columns) {
    if (columns <= LR_MOST_FEATURES)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_LIMIT, "x has %zu columns, and the limit is %d", columns,
                   LR_MOST_FEATURES);
}

linreg_status lr_check_name(const char *name, size_t column) {
    if (strnlen(name, LR_MOST_NAME + 1) <= LR_MOST_NAME)
        return LINREG_OK;
    return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, column,
                      "the name of column %zu is longer than the limit of %d bytes", column,
                      LR_MOST_NAME);
}

static void count_columns(lr_design *design) {
    design->parts = design->columns;
    design->features = design->attributes ? 0 : design->columns * design->degree;
    design->plain = design->attributes || design->degree == 1;
    design->powers = !design->plain;
    for (size_t j = 0; design->attributes && j < design->columns; j++) {
        const bool category = design->attributes[j].levels > 0;
        if (category && !design->intercept && design->full_category == LINREG_NOWHERE)
            design->full_category = j;
        const size_t count = lr_design_expansion(design, j).count;
        design->features += count;
        design->powers |= !category && count > 1;
        design->plain &= !category && count == 1;
    }
}

static void survey_table(lr_design *design) {
    design->plain = design->parts == design->columns && design->absorbed.count == 0;
    design->powers = false;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        size_t degree = 0;
        for (size_t v = 0; v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            degree += variable.coding == LR_LEVELS ? 0 : variable.first + variable.count - 1;
        }
        design->powers |= degree > 1;
        design->plain &= lr_part_is_column(design, &part) &&
                         lr_part_variable(design, &part, 0).column == part.first;
    }
}

/* The bytes that a variable adds to the names of all its own features, or a few more. */
static double name_bytes(const lr_design *design, lr_variable variable) {
    const lr_attribute *attribute = &design->attributes[variable.column];
    size_t bytes = variable.count * (strlen(attribute->name) + 4);
    for (size_t k = 0; variable.coding == LR_LEVELS && !attribute->keys && k < variable.count; k++)
        bytes += strlen(attribute->level_names[variable.first + k]);
    return (double)bytes;
}

/* An interaction repeats its levels' names, so that a short formula could ask for any amount. */
static linreg_status check_name_bytes(const lr_design *design) {
    double bytes = 0;
    for (lr_design_part part = {0}; design->attributes && lr_next_part(design, &part);) {
        for (size_t v = 0; part.count > 0 && v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            bytes += name_bytes(design, variable) * (double)part.count / (double)variable.count;
        }
        if (bytes > 0x1p30)
            return LR_FAIL(LINREG_ERROR_LIMIT, "the terms' names pass the limit of 1 GiB");
    }
    return LINREG_OK;
}

static linreg_status check_table(const lr_design *design) {
    char text[LR_COLUMN_TEXT];
    for (size_t j = 0; j < design->columns; j++)
        if (lr_lacks_levels(design, j) && lr_use_of(design, j) & (LR_USE_LEVELS | LR_USE_ABSORBED))
            return LR_FAIL_AT(LINREG_ERROR_UNSUPPORTED, LINREG_NOWHERE, j,
                              "only a fit in memory can find the levels of %s: describe it as a "
                              "category",
                              lr_column_text(design, j, text));
    if (design->parts == 0 && !design->intercept)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the formula leaves no term and no intercept");
    return design->features > LR_MOST_FEATURES ? LINREG_OK : check_name_bytes(design);
}

linreg_status lr_design_complete(lr_design *design) {
    LR_TRY(lr_check_columns(design->columns));
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        LR_TRY(lr_check_name(design->attributes[j].name, j));
    design->full_category = LINREG_NOWHERE;
    if (design->table) {
        LR_TRY(check_table(design));
        survey_table(design);
    } else {
        count_columns(design);
    }
    if (design->features > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the columns expand to %s%zu features, and the limit is %d",
                       design->table ? "at least " : "", design->features, LR_MOST_FEATURES);
    return LINREG_OK;
}

static bool same_names(lr_attribute_list a, lr_attribute_list b) {
    bool same = a.count == b.count;
    for (size_t k = 0; same && k < a.count; k++)
        same = strcmp(a.items[k].name, b.items[k].name) == 0;
    return same;
}

static bool same_table(const lr_design *a, const lr_design *b) {
    if (!a->table || !b->table)
        return !a->table && !b->table;
    bool same = a->parts == b->parts && lr_variable_count(a) == lr_variable_count(b);
    for (size_t k = 0; same && k < a->parts; k++)
        same = a->table[k].order == b->table[k].order;
    for (size_t v = 0; same && v < lr_variable_count(a); v++) {
        const lr_variable p = a->variables[v], q = b->variables[v];
        same = p.column == q.column && p.coding == q.coding && p.first == q.first &&
               p.count == q.count;
    }
    return same;
}

const char *lr_design_difference(const lr_design *a, const lr_design *b) {
    if (!same_table(a, b))
        return "formula";
    if (!same_names(a->target_names, b->target_names))
        return "targets' names";
    return a->skip_missing != b->skip_missing ? "choice to skip missing cells" : NULL;
}

static const lr_attribute *place_attributes(lr_layout *room, const lr_attribute *attributes,
                                            size_t count) {
    if (!attributes)
        return NULL;
    void *memory = lr_place(room, lr_attributes_size(attributes, count), 1);
    return memory ? lr_attributes_copy(attributes, count, memory) : NULL;
}

static void place_table(lr_layout *room, lr_design *design) {
    design->variables =
        lr_place_copy(room, design->variables, lr_variable_count(design), sizeof(lr_variable));
    design->table = lr_place_copy(room, design->table, design->parts, sizeof(lr_design_part));
    design->uses = lr_place_copy(room, design->uses, design->columns, 1);
    lr_column_list *lists[] = {&design->absorbed, &design->clusters};
    for (size_t k = 0; k < 2; k++)
        lists[k]->columns = lr_place_copy(room, lists[k]->columns, lists[k]->count, sizeof(size_t));
}

/* Points a design to copies of all that it borrows, or with no memory only counts their bytes. */
static void place_design(lr_layout *room, lr_design *design) {
    design->attributes = place_attributes(room, design->attributes, design->columns);
    design->origins = lr_place_copy(room, design->origins, design->columns, sizeof(double));
    lr_attribute_list *lists[] = {&design->target_names, &design->cluster_names};
    for (size_t k = 0; k < 2; k++)
        lists[k]->items = place_attributes(room, lists[k]->items, lists[k]->count);
    design->formula = lr_place_text(room, design->formula);
    for (size_t k = 0; k < LR_INDEXES; k++)
        design->index_names[k] = lr_place_text(room, design->index_names[k]);
    place_table(room, design);
}

static bool borrows(const lr_design *design) {
    return design->attributes || design->origins || design->table || design->target_names.items ||
           design->cluster_names.items;
}

size_t lr_design_size(const lr_design *design) {
    if (!borrows(design))
        return 0;
    lr_layout room = {NULL, 0};
    lr_design copy = *design;
    place_design(&room, &copy);
    return lr_round_up(room.used, sizeof(double));
}

lr_design lr_design_copy(const lr_design *design, void *memory) {
    if (!borrows(design))
        return *design;
    lr_layout room = {memory, 0};
    lr_design copy = *design;
    place_design(&room, &copy);
    return copy;
}
