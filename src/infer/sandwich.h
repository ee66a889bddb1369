/* Finding a covariance that is estimated from the rows' own scores. */
#ifndef LR_SANDWICH_H
#define LR_SANDWICH_H

#include "infer/dependence.h"

/* Writes into zeros the roots of a sample's first target, and to their right the others'. The bread
   is that of the sample's model, and a row's score is its point times its multiplier. With NULL,
   that is its share of the weight times its residual, which HC2 and HC3 adjust for its leverage,
   and the roots are in the classical unit. If a row of leverage 1 leaves them NaN, `lone_row` gets
   the caller's number for the first. The arena is for scratch alone. */
linreg_status lr_find_roots(lr_arena *arena, const lr_sample *sample,
                            const lr_dependence *dependence, const double *multipliers,
                            lr_mat roots, size_t *lone_row);

/* Gives a model a sandwich of zeros, and finds the dependence of its training rows. `sample` gets
   those rows. Both borrow from the arena. */
linreg_status lr_start_sandwich(lr_arena *arena, const lr_training *training, linreg_model *model,
                                lr_sample *sample, lr_dependence *dependence);

/* Does both for a least-squares model, if its problem asks for a sandwich. The arena is for scratch
   alone. */
linreg_status lr_add_sandwich(lr_arena *arena, const lr_training *training, linreg_model *model);

/* jackknife.c: writes into zeros a root of the sum of squares of what the estimates lose with each
   cluster, in the frame's units. The column of an estimate that some cluster alone determines is
   NaN. */
linreg_status lr_jackknife(lr_arena *arena, const lr_sample *sample, const lr_grouping *clusters,
                           lr_mat root);

#endif
