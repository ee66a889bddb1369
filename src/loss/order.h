/* The least few of many numbers, without sorting them all. */
#ifndef LR_ORDER_H
#define LR_ORDER_H

#include <stddef.h>

/* The value that sorting would put at `rank`, from 0. It leaves none larger before that place. */
double lr_select(double *values, size_t count, size_t rank);

/* The median of at least one value, which it reorders. */
double lr_median(double *values, size_t count);

typedef struct {
    double key;
    size_t row;
} lr_keyed;

/* Makes a binary heap in place. */
void lr_heap_make(lr_keyed *heap, size_t count);

/* Takes the item with the least key out of a heap that has some. */
lr_keyed lr_heap_pop(lr_keyed *heap, size_t *count);

#endif
