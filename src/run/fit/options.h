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

/* What can be set again has a buffer in the store, which is used again unless it is too small. */
enum {
    LR_FORMULA_BUFFER = LR_INDEXES, /* after one for each index's name */
    LR_COMMENT_BUFFER,
    LR_FACTORS_BUFFER,
    LR_START_BUFFER,
    LR_CONSTRAINTS_BUFFER,
    LR_NAMES_BUFFER, /* the list of names that was given out last */
    LR_BUFFERS
};

struct linreg_options {
    lr_problem problem;   /* it lacks the lists below */
    lr_controls controls; /* 0 threads is the BLAS's number */

    double half_life; /* these two are for batches */
    size_t min_rows;

    lr_owned_attributes columns, targets, clusters;
    lr_arena *store; /* of all that the options point to; a change first clears its status */
    struct {
        void *bytes;
        size_t capacity;
    } buffers[LR_BUFFERS];
};

/* So many bytes of a buffer, or NULL. What it held stays readable where it was. */
void *lr_options_buffer(linreg_options *options, size_t buffer, size_t bytes);

/* Points `*own` to a copy in a buffer, or to NULL for NULL. */
linreg_status lr_keep_text(linreg_options *options, size_t buffer, const char *text,
                           const char **own);
linreg_status lr_keep_reals(linreg_options *options, size_t buffer, const double *reals,
                            size_t count, double **own);

/* The options themselves, or the defaults for NULL. */
const linreg_options *lr_options_or_defaults(const linreg_options *options);

/* The problem for an x of `columns` and a y of `targets`, with its formula not yet applied. It
   borrows from the options. */
linreg_status lr_options_begin(const linreg_options *options, size_t columns, size_t targets,
                               lr_problem *problem);

/* Refuses a setting that is outside its range, or NaN. */
linreg_status lr_check_range(const char *name, double value, double least, double most);

/* The run, with the number of threads settled. */
lr_run lr_options_run(const linreg_options *options);

#endif
