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

/* Of many values, the pivot is a sample's at a little nearer to the middle than the rank, so that
   the partition after next leaves only a few (Floyd and Rivest, 1975). */
static double choose_pivot(const double *values, size_t count, size_t rank, uint64_t *state) {
    enum {
        SAMPLE = 512,
        MARGIN = 24 /* two standard errors of a rank in it */
    };
    if (count < 16 * SAMPLE)
        return values[lr_random_below(state, count)];
    double sample[SAMPLE];
    for (size_t k = 0; k < SAMPLE; k++)
        sample[k] = values[lr_random_below(state, count)];
    const size_t place = rank / (count / SAMPLE + 1);
    return lr_select(sample, SAMPLE, 2 * place < SAMPLE ? place + MARGIN : place - MARGIN);
}

/* Hoare's quickselect. */
double lr_select(double *values, size_t count, size_t rank) {
    for (uint64_t state = 0;;) {
        const double pivot = choose_pivot(values, count, rank, &state);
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
