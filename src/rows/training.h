/* All that a solver is given: what to fit, how, and to which rows. */
#ifndef LR_TRAINING_H
#define LR_TRAINING_H

#include "base/parallel.h"
#include "rows/dataset.h"
#include "terms/problem.h"

/* The options that say how a problem is solved. See linreg/options.h. */
typedef struct {
    linreg_solver solver;
    bool refine;
    lr_run run;
    /* 0 leaves each of these four to the solver. */
    double learning_rate, tolerance;
    size_t batch_size, iterations;
    uint64_t seed;
    lr_mat start; /* features x targets coefficients in the caller's units; or with no values */
} lr_controls;

typedef struct {
    lr_problem problem;
    lr_controls controls;
    lr_dataset data; /* it has the problem's design, and rows present */
} lr_training;

#endif
