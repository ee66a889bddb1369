#include "base/order.h"

#include "base/parallel.h"
#include "base/random.h"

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

/* The counts lie two places on, so that each group's next free place ends as the next one's start.
 */
linreg_status lr_counting_sort(lr_arena *arena, const uint32_t *ids, size_t rows, size_t groups,
                               size_t **starts, size_t **order) {
    const size_t step = (size_t)1 << 20;
    size_t *next = *starts = lr_take_zeros(arena, groups + 3, sizeof(size_t));
    size_t *listed = *order = lr_take(arena, rows, sizeof(size_t));
    LR_TRY(arena->status);
    for (size_t row = 0; row < rows; row++)
        next[lr_min(ids[row], groups) + 2]++;
    for (size_t group = 0; group <= groups; group++)
        next[group + 1] += next[group];
    for (size_t first = 0; first < rows; first += step) {
        const size_t end = lr_min(first + step, rows);
        LR_TRY(lr_progress(arena, 10 * (double)(end - first)));
        for (size_t row = first; row < end; row++)
            listed[next[lr_min(ids[row], groups) + 1]++] = row;
    }
    return LINREG_OK;
}
