/* Order statistics without sorting, and sorting by counting. */
#ifndef LR_ORDER_H
#define LR_ORDER_H

#include "base/memory.h"

/* The value that sorting would put at `rank`, from 0. It leaves none larger before that place,
   and none smaller after it. */
double lr_select(double *values, size_t count, size_t rank);

/* The median of at least one value, which it reorders. */
double lr_median(double *values, size_t count);

/* Lists the rows by their groups, and in their own order within each: group g has those from
   order[starts[g]] up to order[starts[g + 1]]. A row whose id is `groups` or more is left out. Both
   arrays borrow from the arena. */
linreg_status lr_counting_sort(lr_arena *arena, const uint32_t *ids, size_t rows, size_t groups,
                               size_t **starts, size_t **order);

#endif
