/* What linreg_options holds. */
#ifndef LR_OPTIONS_H
#define LR_OPTIONS_H

#include "rows/training.h"

/* What can be set again, or added to, has a buffer. That is used again unless it is too small. */
enum {
    LR_FORMULA_BUFFER = LR_INDEXES, /* after one for each index's name */
    LR_COMMENT_BUFFER,
    LR_FACTORS_BUFFER,
    LR_START_BUFFER,
    LR_CONSTRAINTS_BUFFER,
    LR_COLUMNS_BUFFER,
    LR_TARGETS_BUFFER,
    LR_CLUSTERS_BUFFER,
    LR_NAMES_BUFFER, /* the list of names that was given out last */
    LR_BUFFERS
};

struct linreg_options {
    lr_problem problem; /* its design has only what is given, and the columns that are described */
    lr_controls controls; /* 0 threads is the BLAS's number */

    double half_life; /* these two are for batches */
    size_t min_rows;

    lr_arena *store; /* of all that the options point to; a change first clears its status */
    struct {
        void *bytes;
        size_t capacity;
    } buffers[LR_BUFFERS];
};

/* Gives a buffer of at least `room` bytes, which starts with a copy of `length` bytes of
   `contents`; or NULL. What the buffer held stays readable where it was. */
void *lr_options_buffer(linreg_options *options, size_t buffer, size_t room, const void *contents,
                        size_t length);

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
