#include "terms/design.h"

#include "base/os/text.h"
#include "terms/layout.h"

lr_variable lr_design_expansion(const lr_design *design, size_t column) {
    const size_t levels = lr_levels_of(design, column);
    if (levels == 0)
        return (lr_variable){column, LR_POWERS, .first = 1, lr_degree_of(design, column)};
    const size_t first = column == design->full_category ? 0 : 1;
    return (lr_variable){column, LR_LEVELS, .first = first, levels - first};
}

const char *lr_numbered_name(size_t column, char room[LR_ID_TEXT]) {
    char *digits = room + (lr_write_id(column, LR_UNSIGNED_IDS, room).bytes - room);
    *--digits = 'x';
    return digits;
}

const char *lr_column_name(const lr_design *design, size_t column, char room[LR_ID_TEXT]) {
    const lr_attribute *attribute = lr_attribute_of(design, column);
    return attribute ? attribute->name : lr_numbered_name(column, room);
}

const char *lr_column_text(const lr_design *design, size_t column, char text[LR_COLUMN_TEXT]) {
    const lr_attribute *attribute = lr_attribute_of(design, column);
    if (column >= design->columns)
        lr_format(text, LR_COLUMN_TEXT, "\"%.100s\"", attribute->name);
    else if (attribute)
        lr_format(text, LR_COLUMN_TEXT, "column %zu (\"%.100s\")", column, attribute->name);
    else
        lr_format(text, LR_COLUMN_TEXT, "column %zu", column);
    return text;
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
    design->plain = design->parts == design->columns && design->absorbed.count == 0 &&
                    design->derived_count == 0;
    design->powers = false;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        size_t degree = 0;
        for (size_t v = 0; v < part.order; v++)
            degree += lr_highest_power(lr_part_variable(design, &part, v));
        design->powers |= degree > 1;
        design->plain &= lr_part_is_column(design, &part) &&
                         lr_part_variable(design, &part, 0).column == part.first;
    }
}

lr_design lr_with_instruments(const lr_design *design) {
    lr_design all = *design;
    all.parts += all.instrument_parts;
    all.features += all.instruments;
    all.endogenous = all.instruments = all.instrument_parts = 0;
    if (all.table)
        survey_table(&all);
    return all;
}

/* The bytes that a variable adds to the names of all its own features, or a few more. */
static double name_bytes(const lr_design *design, lr_variable variable) {
    const lr_attribute *attribute = lr_attribute_of(design, variable.column);
    char room[LR_ID_TEXT];
    const char *name =
        lr_column_name(design, variable.label ? variable.label : variable.column, room);
    size_t bytes = variable.count * (strlen(name) + 4);
    for (size_t k = 0; variable.coding != LR_POWERS && attribute->level_names && k < variable.count;
         k++)
        bytes += strlen(attribute->level_names[variable.first + k]);
    return (double)bytes;
}

/* An interaction repeats its levels' names, so that a short formula could ask for any amount. */
static linreg_status check_name_bytes(const lr_design *design) {
    double bytes = 0;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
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
        if (lr_lacks_levels(design, j) &&
            lr_use_of(design, j) & (LR_USE_LEVELS | LR_USE_ABSORBED) &&
            !lr_is_instrument_only(design, j))
            return LR_FAIL_AT(LINREG_ERROR_UNSUPPORTED, LINREG_NOWHERE, j,
                              "only a fit in memory can find the levels of %s: describe it as a "
                              "category, or list them, as in factor(k, levels = 1:3)",
                              lr_column_text(design, j, text));
    for (size_t j = design->columns; j < lr_all_columns(design); j++) {
        const lr_derived *derived = lr_derived_of(design, j);
        if (derived->waits && lr_wants_sample(design, j) && !lr_is_instrument_only(design, j))
            return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                           "only a fit in memory can find the %s of %s: %s", derived->basis->learns,
                           lr_column_text(design, j, text), derived->basis->instead);
    }
    if (design->parts == 0 && !design->intercept && design->slopes.count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the formula leaves no term and no intercept");
    const lr_design all = lr_with_instruments(design);
    return all.features > LR_MOST_FEATURES ? LINREG_OK : check_name_bytes(&all);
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
    if (design->features + design->instruments > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the columns expand to %s%zu features, and the limit is %d",
                       design->table ? "at least " : "", design->features + design->instruments,
                       LR_MOST_FEATURES);
    return LINREG_OK;
}

static bool same_name(const lr_attribute *a, const lr_attribute *b) {
    return strcmp(a->name, b->name) == 0;
}

/* The same spelling is the same computation, in a stream, which learns nothing. */
static bool same_table(const lr_design *a, const lr_design *b) {
    bool same = a->parts == b->parts && lr_variable_count(a) == lr_variable_count(b) &&
                a->derived_count == b->derived_count && a->offset == b->offset &&
                a->left.count == b->left.count;
    for (size_t k = 0; same && k < a->derived_count; k++)
        same = same_name(&a->derived[k].attribute, &b->derived[k].attribute);
    for (size_t k = 0; same && k < a->left.count; k++)
        same = a->left.columns[k] == b->left.columns[k];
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
    if (!a->table != !b->table || (a->table && !same_table(a, b)))
        return "formula";
    bool same = a->target_names.count == b->target_names.count;
    for (size_t k = 0; same && k < a->target_names.count; k++)
        same = same_name(&a->target_names.items[k], &b->target_names.items[k]);
    return !same                                ? "targets' names"
           : a->skip_missing != b->skip_missing ? "choice to skip missing cells"
                                                : NULL;
}

static void place_derived(lr_layout *room, lr_design *design) {
    lr_derived *copies =
        lr_place_copy(room, design->derived, design->derived_count, sizeof *copies);
    for (size_t k = 0; k < design->derived_count; k++) {
        lr_derived copy = design->derived[k];
        const lr_attribute *attribute = lr_place_attributes(room, &copy.attribute, 1);
        lr_reals *lists[] = {&copy.learnt, &copy.table};
        for (size_t i = 0; i < 2; i++)
            lists[i]->values =
                lr_place_copy(room, lists[i]->values, lists[i]->count, sizeof(double));
        if (copies) {
            copy.attribute = *attribute;
            copies[k] = copy;
        }
    }
    design->derived = copies;
    design->nodes = lr_place_copy(room, design->nodes, design->node_count, sizeof(lr_node));
}

static void place_table(lr_layout *room, lr_design *design) {
    design->variables =
        lr_place_copy(room, design->variables, lr_variable_count(design), sizeof(lr_variable));
    design->table = lr_place_copy(room, design->table, design->parts + design->instrument_parts,
                                  sizeof(lr_design_part));
    design->uses = lr_place_copy(room, design->uses, lr_all_columns(design), 1);
    design->slopes.items =
        lr_place_copy(room, design->slopes.items, design->slopes.count, sizeof(lr_slope));
    design->slopes_only =
        lr_place_copy(room, design->slopes_only, design->absorbed.count, sizeof(bool));
    lr_column_list *lists[] = {&design->absorbed, &design->clusters, &design->left};
    for (size_t k = 0; k < 3; k++)
        lists[k]->columns = lr_place_copy(room, lists[k]->columns, lists[k]->count, sizeof(size_t));
    place_derived(room, design);
}

void lr_place_design(lr_layout *room, lr_design *design) {
    design->attributes = lr_place_attributes(room, design->attributes, design->columns);
    design->origins = lr_place_copy(room, design->origins, design->columns, sizeof(double));
    design->lowerings =
        lr_place_copy(room, design->lowerings, design->lowering_count, sizeof(lr_lowering));
    lr_attribute_list *lists[] = {&design->target_names, &design->cluster_names};
    for (size_t k = 0; k < 2; k++)
        lists[k]->items = lr_place_attributes(room, lists[k]->items, lists[k]->count);
    design->formula = lr_place_text(room, design->formula);
    for (size_t k = 0; k < LR_INDEXES; k++)
        design->index_names[k] = lr_place_text(room, design->index_names[k]);
    if (design->table)
        place_table(room, design);
}
