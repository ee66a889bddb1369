/* The rows in whitened coordinates: a 1 for the intercept, and R^-T times the independent features.
   There the columns are orthogonal and of size 1, whatever the data's units and condition. */
#ifndef LR_WHITENED_H
#define LR_WHITENED_H

#include "loss/plane.h"

static inline size_t lr_whitened_terms(const lr_plane *plane) {
    return plane->data.design.intercept + plane->solution->system.basic;
}

/* Writes the listed rows into q, whose stride is padded. */
linreg_status lr_whiten_rows(const lr_plane *plane, lr_some_rows list, lr_mat q);

/* Each row's length, which is what an error in the fit is multiplied by there. */
linreg_status lr_whitened_lengths(const lr_plane *plane, float *lengths);

/* The sum of the rows, each times its weight and pulls[1 + sides[row]]. */
linreg_status lr_whitened_sum(const lr_plane *plane, const signed char *sides,
                              const double pulls[3], double *sum);

/* Moves the plane by d. Dependent features share the move as they do in least squares. */
linreg_status lr_move_whitened(lr_plane *plane, const double *d);

#endif
