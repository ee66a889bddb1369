/* Multiplying out the numbers of a design's part. */
#ifndef LR_EXPAND_H
#define LR_EXPAND_H

#include "base/mat.h"
#include "rows/dataset.h"

enum {
    LR_COLUMNS_A_VARIABLE = 5 /* of room, in lr_multiply_out() */
};

/* Takes a product of a part's numbers, in double-double, which belongs to `feature` in a row whose
   levels are the part's first. `low` may be NULL, for 0. With no numbers both are, and it is 1. */
typedef void (*lr_product_sink)(void *context, const double *high, const double *low,
                                size_t feature);

/* Hands over every product of one feature of each of a part's numbers, in the features' order.
   `room` has `count` rows and their padding, and LR_COLUMNS_A_VARIABLE columns for each variable.
   It sets `lacking` for each row where a number is not finite, and then returns false; but not for
   the powers of a lone column of x, which show that themselves. It allocates nothing. */
bool lr_multiply_out(const lr_dataset *data, const lr_design_part *part, size_t first, lr_mat room,
                     bool *lacking, lr_product_sink sink, void *context);

#endif
