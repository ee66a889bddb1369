#include "terms/parts.h"

size_t lr_count_numbers(const lr_design *design, const lr_design_part *part) {
    size_t numbers = 0;
    for (size_t v = 0; v < part->order; v++)
        numbers += lr_part_variable(design, part, v).coding != LR_LEVELS;
    return numbers;
}

size_t lr_power_of(const lr_design *design, size_t column, size_t *base) {
    const lr_derived *derived = lr_derived_of(design, column);
    const size_t power = derived && derived->basis == &lr_number_basis
                             ? lr_whole_power(design->nodes, derived->root, base)
                             : 0;
    *base = power > 0 ? *base : column;
    return lr_max(power, 1);
}

bool lr_is_curved(const lr_design *design, size_t column) {
    const lr_derived *derived = lr_derived_of(design, column);
    return derived && design->nodes[derived->root].flags & LR_CURVES;
}

size_t lr_part_degree(const lr_design *design, const lr_design_part *part) {
    size_t degree = 0;
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(design, part, v);
        degree += variable.coding == LR_POWERS
                      ? lr_highest_power(variable) + lr_is_curved(design, variable.column)
                      : !lr_levels_of(design, variable.column);
    }
    return degree;
}

bool lr_find_named_levels(const lr_design *design, size_t column, bool *named) {
    bool compared = false, coded = lr_use_of(design, column) & LR_USE_ABSORBED;
    for (const lr_derived *own = design->derived; own < design->derived + design->derived_count;
         own++) {
        const lr_node *root = &design->nodes[own->root];
        if (root->kind != LR_NODE_LEVEL || root->column != column || own->table.count == 0)
            continue;
        compared = true;
        coded |= own->basis != &lr_member_basis;
        for (size_t level = 0; level + 1 < own->table.count; level++)
            named[level] |= own->table.values[level] != 0;
    }
    for (lr_design_part part = {0}; compared && lr_next_part(design, &part);)
        for (size_t v = 0; v < part.order; v++)
            coded |= lr_part_variable(design, &part, v).column == column;
    return compared && !coded;
}

lr_design_part lr_part_of_feature(const lr_design *design, size_t feature) {
    lr_design_part part = {0};
    while (part.first + part.count <= feature && lr_next_part(design, &part)) {
    }
    return part;
}

size_t lr_node_input(const lr_design *design, size_t index) {
    const lr_node *node = &design->nodes[index];
    if (node->kind == LR_NODE_COLUMN || node->kind == LR_NODE_LEVEL)
        return lr_first_input(design, node->column);
    size_t column = LINREG_NOWHERE;
    for (size_t k = 0; k < node->count && column == LINREG_NOWHERE; k++)
        column = lr_node_input(design, node->operands[k]);
    return column;
}

size_t lr_first_input(const lr_design *design, size_t column) {
    return column < design->columns ? column
                                    : lr_node_input(design, lr_derived_of(design, column)->root);
}

size_t lr_feature_column(const lr_design *design, size_t feature) {
    const lr_design_part part = lr_part_of_feature(design, feature);
    return lr_first_input(design, lr_part_variable(design, &part, 0).column);
}

/* A category is the same variable with or without a feature for its baseline. */
static bool same_variable(lr_variable a, lr_variable b) {
    return a.column == b.column && a.coding == b.coding &&
           (a.coding == LR_LEVELS || (a.first == b.first && a.count == b.count));
}

bool lr_part_contains(const lr_design *design, const lr_design_part *outer,
                      const lr_design_part *inner) {
    bool contains = outer->order > inner->order;
    for (size_t v = 0; contains && v < inner->order; v++) {
        contains = false;
        for (size_t w = 0; w < outer->order; w++)
            contains |= same_variable(lr_part_variable(design, inner, v),
                                      lr_part_variable(design, outer, w));
    }
    return contains;
}
