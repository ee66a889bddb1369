/* A stage changes the rows on their way into a block, so that all that reads blocks works on the
   changed rows. Taking out absorbed effects is one, and fitting endogenous features another. */
#ifndef LR_STAGE_H
#define LR_STAGE_H

#include "rows/block.h"

typedef struct lr_stage {
    /* Changes a block in place, and its low parts if it has any. Any thread can call it. Returns
       false at a value that it can't use. */
    bool (*apply)(const struct lr_stage *stage, const lr_dataset *data, lr_block *block);
    /* NULL, or the design that rows are read by, if it has more features than the stage leaves. */
    const lr_design *source;
    /* The coordinates that it works in, for the source's features and all the targets. With no
       scales, they are the reader's own. */
    lr_frame frame;
    size_t first_target; /* the column of y that the frame's targets start at */
    size_t spare;        /* columns that it needs in a block, after those of the source */
    bool removes_shifts; /* the frame's shifts cancel in its results */
    bool has_low;        /* blocks have low parts for all their columns, the targets too */

    /* For each feature and target, in the caller's units. `means` is NULL if the stage keeps them.
     */
    const double *means; /* before the stage */
    const double *sizes; /* the root mean square before the stage, which sets its rounding error */
    const double *spreads;    /* the same about the mean, if there is an intercept */
    const double *errors;     /* a bound on the root mean square of the stage's own error */
    struct lr_within *within; /* the absorbed effects that it takes out; or NULL */
} lr_stage;

#endif
