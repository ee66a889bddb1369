/* What linreg_options holds, and the solvers' parameters that come from it. */
#ifndef LR_OPTIONS_H
#define LR_OPTIONS_H

#include "direct/estimate.h"

struct linreg_options {
    lr_problem problem;
    size_t degree;
    lr_attribute *attributes; /* `described` of them, with room for `capacity` */
    size_t described, capacity;
    void **attribute_memory; /* what each one's text lives in */

    linreg_solver solver;
    bool refine;
    lr_run run; /* 0 threads is OpenBLAS's number */

    /* 0 leaves each of these four to the solver. */
    double learning_rate, tolerance;
    size_t batch_size, iterations;
    uint64_t seed;
    double *start; /* start_features x start_targets coefficients, in the caller's units; or NULL */
    size_t start_features, start_targets;
};

/* The options themselves, or the defaults for NULL. */
const linreg_options *lr_options_or_defaults(const linreg_options *options);

/* The design for an x of `columns`. It borrows the options' attributes. */
linreg_status lr_options_design(const linreg_options *options, size_t columns, lr_design *design);

/* The run, with the number of threads settled. */
lr_run lr_options_run(const linreg_options *options);

#endif
