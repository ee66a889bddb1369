/* Finding a covariance that is estimated from the rows' own scores. */
#ifndef LR_SANDWICH_H
#define LR_SANDWICH_H

#include "infer/dependence.h"
#include "rows/training.h"

/* One target's sandwich. The bread is that of the sample's model. */
typedef struct {
    const lr_sample *sample;
    const lr_dependence *dependence;
    /* A row's score is its features times its multiplier. With NULL, that is its share of the
       weight times its residual, which HC2 and HC3 adjust for its leverage. */
    const double *multipliers;
    double unit;     /* of the roots: a usual size for the standard error of the mean */
    lr_mat roots;    /* room for the result, as lr_sandwich_roots() has it */
    size_t lone_row; /* gets the first row with leverage 1, if that leaves the roots NaN */
} lr_root_job;

/* The arena is for scratch alone. */
linreg_status lr_find_roots(lr_arena *arena, lr_root_job *job);

/* Gives a model a sandwich of zeros, and finds the dependence of its training rows. `sample` gets
   those rows, for the first target. Both borrow from the arena. */
linreg_status lr_start_sandwich(lr_arena *arena, const lr_training *training, linreg_model *model,
                                lr_sample *sample, lr_dependence *dependence);

/* Works out the figures that are kept with a target's roots, once it has those. */
linreg_status lr_finish_sandwich(lr_arena *arena, linreg_model *model, size_t target);

/* Does all that for a least-squares model, if its problem asks for a sandwich. The arena is for
   scratch alone. */
linreg_status lr_add_sandwich(lr_arena *arena, const lr_training *training, linreg_model *model);

/* jackknife.c: writes a root of the sum of squares of what the estimates lose with each cluster, in
   the frame's units. The column of an estimate that some cluster alone determines is NaN. */
linreg_status lr_jackknife(lr_arena *arena, const lr_sample *sample, const lr_grouping *clusters,
                           lr_mat root);

#endif
