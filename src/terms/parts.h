/* Questions about a design's parts: which columns make them, and which contain which. */
#ifndef LR_PARTS_H
#define LR_PARTS_H

#include "terms/design.h"

/* The first column of x that a column or a node reads, or LINREG_NOWHERE for a constant. */
size_t lr_first_input(const lr_design *design, size_t column);
size_t lr_node_input(const lr_design *design, size_t index);

/* How many of a part's variables are not categories. */
size_t lr_count_numbers(const lr_design *design, const lr_design_part *part);

/* Whether a column's expression has a power or a product of numbers. */
bool lr_is_curved(const lr_design *design, size_t column);

/* The most numbers that a part multiplies together, where such an expression counts as two. */
size_t lr_part_degree(const lr_design *design, const lr_design_part *part);

static inline bool lr_part_is_curved(const lr_design *design, const lr_design_part *part) {
    return lr_part_degree(design, part) > 1;
}

/* The whole power that a column is of `*base`, as I(t^2) is of t. Any column is its own first. */
size_t lr_power_of(const lr_design *design, size_t column, size_t *base);

/* Whether a formula only compares a column of x with some of its levels, and if so marks those in
   `named`, which starts as false for each level. A model has no need of the others' names. It is
   false if a call recodes the column, as relevel() does, since that is built from every name. */
bool lr_find_named_levels(const lr_design *design, size_t column, bool *named);

/* The part that holds a feature. It steps through the parts before it. */
lr_design_part lr_part_of_feature(const lr_design *design, size_t feature);

/* Whether `outer` has every variable of `inner` and more, as a:b has those of a. */
bool lr_part_contains(const lr_design *design, const lr_design_part *outer,
                      const lr_design_part *inner);

#endif
