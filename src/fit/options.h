/* What linreg_options holds, and the solvers' parameters that come from it. */
#ifndef LR_OPTIONS_H
#define LR_OPTIONS_H

#include "data/training.h"

struct linreg_options {
    lr_problem problem;   /* without its columns and targets; see lr_options_problem() */
    lr_controls controls; /* 0 threads is the BLAS's number, and the start is the options' own */

    lr_attribute *attributes; /* `described` of them, with room for `capacity` */
    size_t described, capacity;
    void **attribute_memory; /* what each one's text lives in */
};

/* The options themselves, or the defaults for NULL. */
const linreg_options *lr_options_or_defaults(const linreg_options *options);

/* The problem for an x of `columns` and a y of `targets`. It borrows from the options. */
linreg_status lr_options_problem(const linreg_options *options, size_t columns, size_t targets,
                                 lr_problem *problem);

/* Refuses a setting that is outside its range, or NaN. */
linreg_status lr_check_range(const char *name, double value, double least, double most);

/* The run, with the number of threads settled. */
lr_run lr_options_run(const linreg_options *options);

#endif
