/* Order statistics, without sorting. */
#ifndef LR_ORDER_H
#define LR_ORDER_H

#include <stddef.h>

/* The value that sorting would put at `rank`, from 0. It leaves none larger before that place,
   and none smaller after it. */
double lr_select(double *values, size_t count, size_t rank);

/* The median of at least one value, which it reorders. */
double lr_median(double *values, size_t count);

#endif
