/* See rotations.h. */
#include "kernels/rotations.h"
#include "kernels/simd.h"

/* (r, x) becomes (cosine r + sine x, cosine x - sine r). With the versine, 1 - cosine, the new r is
   the old plus a correction, which is added by Kahan's compensated summation. So the error is a
   rounding of the correction, which is small when r holds many rows, and not of r. */
static void rotate(double *high, double *low, double *x, size_t k, size_t width) {
    const double length = copysign(sqrt(high[k] * high[k] + x[k] * x[k]), high[k]);
    const vec cosine = splat(high[k] / length), sine = splat(x[k] / length);
    const vec versine = sine * (x[k] / (length + high[k]));
    for (size_t j = k / LANES * LANES; j < width; j += LANES) {
        const vec r = load(high + j), row = load(x + j);
        const vec correction = multiply_add(sine, row, multiply_add(-versine, r, load(low + j)));
        const vec sum = r + correction;
        store(high + j, sum);
        store(low + j, correction - (sum - r));
        store(x + j, multiply_add(-sine, r, cosine * row));
    }
}

static void multiply(lr_dd factor, double *high, double *low, size_t count) {
    const vec by = splat(factor.hi), by_low = splat(factor.lo);
    for (size_t j = 0; j < count; j += LANES) {
        const vec r = load(high + j), product = r * by;
        const vec rest = product_less(r, by, product) + (r * by_low + load(low + j) * by);
        const vec sum = product + rest;
        store(high + j, sum);
        store(low + j, rest - (sum - product));
    }
}

const lr_rotation_set LR_KERNELS_OF(lr_rotations) = {.rotate = rotate, .multiply = multiply};
