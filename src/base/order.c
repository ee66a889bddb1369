#include "base/order.h"

#include "base/random.h"

#include <stdbool.h>

/* Moves the values below the pivot, or up to it, to the front, and counts them. It has no branch,
   since half of them would be mispredicted. */
static size_t partition(double *values, size_t count, double pivot, bool inclusive) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += inclusive ? !(value > pivot) : value < pivot;
    }
    return front;
}

/* Hoare's quickselect. */
double lr_select(double *values, size_t count, size_t rank) {
    for (uint64_t state = 0;;) {
        const double pivot = values[lr_random_below(&state, count)];
        size_t front = partition(values, count, pivot, false);
        if (rank < front) {
            count = front;
            continue;
        }
        if (front == 0) { /* the pivot is the least, and may be there many times */
            front = partition(values, count, pivot, true);
            if (rank < front)
                return pivot;
        }
        values += front;
        count -= front;
        rank -= front;
    }
}

double lr_median(double *values, size_t count) {
    const double upper = lr_select(values, count, count / 2);
    if (count % 2 == 1)
        return upper;
    double lower = values[0];
    for (size_t i = 1; i < count / 2; i++)
        lower = values[i] > lower ? values[i] : lower;
    return (lower + upper) / 2;
}
