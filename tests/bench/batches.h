/* Many small fits: their data, and what people write in place of a library. */
#ifndef BENCH_BATCHES_H
#define BENCH_BATCHES_H

#include "problem.h"

enum {
    GROUP_COLS = 3,
    WINDOW_COLS = 5,
    MOST_TERMS = 6
};

typedef struct {
    problem data; /* row-major */
    size_t count, length;
    int32_t *groups; /* of each row; or NULL for windows */
    bool shuffled;
    size_t *starts, *ends; /* of windows, or of the groups once their rows are in order */
} workload;

/* Each writes count x (1 + cols) terms. The first two sort shuffled rows by counting. */
void dgels_by_group(const workload *work, double *terms);
void normal_equations_by_group(const workload *work, double *terms);
void updated_normal_equations(const workload *work, double *terms);

#endif
