/* The effects that fit some columns best, from those columns' sums by level. */
#ifndef LR_PROJECTION_H
#define LR_PROJECTION_H

#include "effects/laplacian.h"

enum {
    LR_MOST_STEPS = 20000 /* of conjugate gradients, unless the options say otherwise */
};

/* A first solution aims a little above the rounding of its sums. */
#define LR_FIRST_TOLERANCE 0x1p-43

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
   about `tolerance` times its length. Unless `sizes` is NULL it gets that length, for each of the
   stride's columns. Unless `products` is NULL it gets the stride x stride matrix (D a)^T W (D a).
   The projection borrows from the arena. */
linreg_status lr_project(lr_arena *arena, lr_projection *projection, double tolerance,
                         lr_by_level sums, double *sizes, double *products);

/* For tables of the nodes that are no groups: adds the Schur complement times `in` to `out`. */
linreg_status lr_add_schur_product(lr_arena *arena, const lr_projection *projection, lr_by_level in,
                                   double *out);

#endif
