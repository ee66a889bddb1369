/* The end of reweighting where more than half of the rows fit exactly. */
#ifndef LR_EXACT_HALF_H
#define LR_EXACT_HALF_H

#include "loss/plane.h"

/* A row's residual as if its weight were 1. */
static inline double lr_standard_residual(const lr_plane *plane, size_t row) {
    const double size = fabs(plane->residuals[row]);
    return plane->weights ? size * sqrt(plane->weights[row]) : size;
}

/* Lists those of the rows present, and counts them. */
size_t lr_list_standard_residuals(const lr_plane *plane, double *out);

/* Moves the plane onto the half of the rows that are nearest to it, if they fit exactly and no
   other row is within `margin`. Otherwise it is left as it was. `work` has a value for each row. */
linreg_status lr_try_exact_half(lr_plane *plane, double margin, double *work, bool *exact);

#endif
