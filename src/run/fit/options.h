/* What linreg_options holds, and the solvers' parameters that come from it. */
#ifndef LR_OPTIONS_H
#define LR_OPTIONS_H

#include "rows/training.h"

/* Attributes that are added one at a time. They live in the options' store. */
typedef struct {
    lr_attribute *items;
    size_t count, capacity;
} lr_owned_attributes;

/* Adds a copy to one of the options' lists. */
linreg_status lr_add_attribute(linreg_options *options, lr_owned_attributes *list,
                               const lr_attribute *attribute);

struct linreg_options {
    lr_problem problem;   /* it owns its texts and arrays, and lacks the lists below */
    lr_controls controls; /* 0 threads is the BLAS's number, and the start is the options' own */

    double half_life; /* these two are for batches */
    size_t min_rows;

    lr_owned_attributes columns, targets, clusters;
    lr_arena *store;     /* NULL until something is described */
    void *feature_names; /* what linreg_options_features() gave last */
};

/* These replace what the options own by a copy, or by NULL. */
linreg_status lr_keep_text(const char **own, const char *text);
linreg_status lr_keep_reals(double **own, const double *reals, size_t count);

/* The options themselves, or the defaults for NULL. */
const linreg_options *lr_options_or_defaults(const linreg_options *options);

/* The problem for an x of `columns` and a y of `targets`, with its formula not yet applied. It
   borrows from the options. */
linreg_status lr_options_begin(const linreg_options *options, size_t columns, size_t targets,
                               lr_problem *problem);

/* The same, complete, for where there is no data: it refuses a column whose levels would have to be
   found. It borrows from the arena too. */
linreg_status lr_options_open(lr_arena *arena, const linreg_options *options, size_t columns,
                              size_t targets, lr_problem *problem);

/* Refuses a setting that is outside its range, or NaN. */
linreg_status lr_check_range(const char *name, double value, double least, double most);

/* The run, with the number of threads settled. */
lr_run lr_options_run(const linreg_options *options);

#endif
