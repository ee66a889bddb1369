/* The effects that fit some columns best, from those columns' sums by level. */
#ifndef LR_PROJECTION_H
#define LR_PROJECTION_H

#include "effects/cell_pass.h"
#include "effects/laplacian.h"

/* What one solution leaves for the next. */
typedef struct {
    const lr_panel *panel;
    const lr_run *run;
    size_t most_steps, steps; /* of conjugate gradients, over all solutions */
    lr_laplacian factor;      /* it has no pivots while the diagonal serves */
    bool reached;             /* the last solution met its tolerance */
    lr_cell_pass pass;        /* private */
} lr_projection;

/* Solves D^T W D a = sums in place, for a table with a row for each node. The error in D a is
   about `tolerance` times its length. `sizes` gets that length, for each of the stride's columns.
   Every table must have the same stride. The projection borrows from the arena. */
linreg_status lr_project(lr_arena *arena, lr_projection *projection, double tolerance,
                         lr_by_level sums, double *sizes);

#endif
