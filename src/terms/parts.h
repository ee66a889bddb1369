/* Reading the table of terms: which columns make each feature, and which features belong together.

       for (lr_design_part part = {0}; lr_next_part(design, &part);)
           for (size_t v = 0; v < part.order; v++)
               ... lr_part_variable(design, &part, v) ...
*/
#ifndef LR_PARTS_H
#define LR_PARTS_H

#include "terms/design.h"

/* Steps to the next part, or from a zeroed one to the first. Returns false after the last. */
static inline bool lr_next_part(const lr_design *design, lr_design_part *part) {
    const size_t k = part->next;
    if (k == design->parts)
        return false;
    if (design->table)
        *part = design->table[k];
    else
        *part = (lr_design_part){part->first + part->count, lr_design_expansion(design, k).count, 1,
                                 k, k + 1};
    return true;
}

static inline lr_variable lr_part_variable(const lr_design *design, const lr_design_part *part,
                                           size_t v) {
    return design->table ? design->variables[part->start + v]
                         : lr_design_expansion(design, part->start);
}

/* What is taken from a variable's column before its powers are made. */
static inline double lr_origin_of(const lr_design *design, lr_variable variable) {
    return design->origins && variable.coding == LR_POWERS && variable.column < design->columns
               ? design->origins[variable.column]
               : 0;
}

/* Whether a part's one feature is a column as it stands. */
static inline bool lr_part_is_column(const lr_design *design, const lr_design_part *part) {
    const lr_variable variable = lr_part_variable(design, part, 0);
    return part->order == 1 && variable.coding == LR_POWERS && variable.first == 1 &&
           variable.count == 1 && lr_origin_of(design, variable) == 0;
}

/* The first column of x that a column or a node reads, or LINREG_NOWHERE for a constant. */
size_t lr_first_input(const lr_design *design, size_t column);
size_t lr_node_input(const lr_design *design, size_t index);

/* How many of a part's variables are not categories. */
size_t lr_count_numbers(const lr_design *design, const lr_design_part *part);

/* The part that holds a feature. It steps through the parts before it. */
lr_design_part lr_part_of_feature(const lr_design *design, size_t feature);

/* Whether `outer` has every variable of `inner` and more, as a:b has those of a. */
bool lr_part_contains(const lr_design *design, const lr_design_part *outer,
                      const lr_design_part *inner);

#endif
