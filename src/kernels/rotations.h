/* The family of kernels for a factor whose values have low parts. */
#ifndef LR_ROTATIONS_H
#define LR_ROTATIONS_H

#include "kernels/kernels.h"

typedef struct {
    /* Rotates a row x with the factor's row high + low, so that x[k] becomes 0. It may change the
       values from k rounded down to LR_PAD, up to the padded `width`. */
    void (*rotate)(double *high, double *low, double *x, size_t k, size_t width);
    /* Multiplies a padded number of values by a factor, in double-double. */
    void (*multiply)(lr_dd factor, double *high, double *low, size_t count);
} lr_rotation_set;

LR_DECLARE_KERNELS(lr_rotation_set, lr_rotations)

#endif
