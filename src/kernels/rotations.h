/* The family of kernels for rows whose values have low parts. Lengths are padded. */
#ifndef LR_ROTATIONS_H
#define LR_ROTATIONS_H

#include "kernels/kernels.h"

/* A plane rotation. The versine is 1 - cosine, computed without cancelling. */
typedef struct {
    double cosine, sine, versine;
} lr_rotation;

typedef struct {
    /* (r, x) becomes (cosine r + sine x, cosine x - sine r), where r is high + low. */
    void (*rotate)(const lr_rotation *by, double *high, double *low, double *x, size_t count);
    /* Multiplies high + low by a factor, in double-double. */
    void (*multiply)(lr_dd factor, double *high, double *low, size_t count);
} lr_rotation_set;

LR_DECLARE_KERNELS(lr_rotation_set, lr_rotations)

#endif
