/* Least squares within bounds and equalities. */
#ifndef LR_DIRECT_ACTIVE_SET_H
#define LR_DIRECT_ACTIVE_SET_H

#include "base/mat.h"
#include "step/tableau.h"

/* For a move d of the variables, the objective is |residual - a d|^2 - 2 gradient . d, plus
   2 lassos . |w|. A first solve has the residual, and a correction the gradient, which it knows
   more exactly. */
typedef struct {
    lr_mat a;
    const double *noise;    /* the length that rounding can give to each column of a */
    const double *residual; /* or NULL */
    const lr_dd *gradient;  /* or NULL */
    const double *lassos;   /* or NULL */
    double least_gain;      /* a smaller change in the fit is only rounding */
} lr_quadratic;

/* Moves the tableau's w, which need not be feasible, to a minimum. Where there are many, dependent
   variables stay where they were. The arena is for scratch alone. */
linreg_status lr_minimise_within(lr_arena *arena, const lr_quadratic *objective,
                                 lr_tableau *tableau);

#endif
