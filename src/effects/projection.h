/* The effects that fit some columns best, from those columns' sums by level. */
#ifndef LR_PROJECTION_H
#define LR_PROJECTION_H

#include "effects/laplacian.h"

enum {
    LR_MOST_STEPS = 20000 /* of conjugate gradients, unless the options say otherwise */
};

/* What one solution leaves for the next. */
typedef struct {
    const lr_panel *panel;
    const lr_run *run;
    size_t most_steps, steps; /* of conjugate gradients, over all solutions */
    lr_laplacian factor;      /* it has no pivots until the diagonal proves slow */
    bool diagonal_only;       /* the factor doesn't apply, or proved no better */
    double diagonal_rate;     /* the logarithm of what a step with the diagonal gained */
    bool reached;             /* the last solution met its tolerance */
} lr_projection;

/* Solves D^T W D a = sums in place, for a table with a row for each node. The error in D a is
   about `tolerance` times its length. `sizes` gets that length, for each of the stride's columns.
   Unless `products` is NULL it gets the stride x stride matrix (D a)^T W (D a). The projection
   borrows from the arena. */
linreg_status lr_project(lr_arena *arena, lr_projection *projection, double tolerance,
                         lr_by_level sums, double *sizes, double *products);

/* For a table of the nodes that are no groups: leaves only the part of each column that the groups
   can cancel on every row. */
linreg_status lr_project_to_null(lr_arena *arena, lr_projection *projection, double tolerance,
                                 lr_by_level table);

#endif
