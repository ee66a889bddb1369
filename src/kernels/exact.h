/* Kernels that add up a block in double-double, for refinement. Part of block_loops.c. */
#ifndef LR_EXACT_H
#define LR_EXACT_H

#include "kernels/packing.h"
#include "kernels/simd_dd.h"

/* Independent sums that are kept going at once. */
enum {
    CHAINS = LANES == 2 ? 2 : 4
};

/* The residuals of `count` vectors of rows from row i. */
INLINE void residual_strip(lr_mat x, lr_mat x_low, const double *y, const lr_dd *w, lr_dd b,
                           size_t i, size_t count, double *r, double *r_low, lr_ahead *ahead) {
    vec anchor[CHAINS];
    vec_dd sum[CHAINS];
    UNROLLED for (size_t k = 0; k < count; k++) {
        anchor[k] = magnitude(load(y + i + k * LANES)) + fabs(b.hi);
    }
    for (size_t j = 0; j < x.cols; j++) {
        UNROLLED for (size_t k = 0; k < count; k++) {
            const vec value = load(lr_col(x, j) + i + k * LANES);
            anchor[k] = multiply_add(magnitude(value), splat(fabs(w[j].hi)), anchor[k]);
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++) {
        anchor[k] *= 4;
        sum[k] = anchored_add(alone(anchor[k]), (vec_dd){splat(b.hi), splat(b.lo)});
        sum[k] = anchored_add(sum[k], alone(-load(y + i + k * LANES)));
    }
    for (size_t j = 0; j < x.cols; j++) {
        const uintptr_t next = claim_ahead(ahead, count * sizeof(vec) / 2, y);
        UNROLLED for (size_t k = 0; k < count; k++) {
            const vec value = load(lr_col(x, j) + i + k * LANES);
            if (k * sizeof(vec) / 2 % 64 == 0)
                lr_fetch(next + k * sizeof(vec) / 2);
            sum[k] = anchored_add_product(sum[k], value, splat(w[j].hi), splat(w[j].lo));
            if (x_low.values)
                sum[k].lo += load(lr_col(x_low, j) + i + k * LANES) * w[j].hi;
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++) {
        const vec_dd residual = two_sum(anchor[k] - sum[k].hi, -sum[k].lo);
        store(r + i + k * LANES, residual.hi);
        store(r_low + i + k * LANES, residual.lo);
    }
}

static void residuals(lr_mat x, lr_mat x_low, const double *y, const lr_dd *w, lr_dd b, double *r,
                      double *r_low, lr_ahead *ahead) {
    const size_t strip = (size_t)CHAINS * LANES;
    lr_ahead next = ahead ? *ahead : (lr_ahead){0}; /* a copy can stay in registers */
    size_t i = 0;
    for (; !x_low.values && i + strip <= x.rows; i += strip)
        residual_strip(x, (lr_mat){0}, y, w, b, i, CHAINS, r, r_low, &next);
    for (; i < x.rows; i += LANES)
        residual_strip(x, x_low, y, w, b, i, 1, r, r_low, NULL);
    if (ahead)
        *ahead = next;
}

static double weigh_residuals(const double *weights, size_t rows, double *r, double *r_low,
                              lr_dd *sum, lr_ahead *ahead) {
    const uintptr_t next_rows = claim_ahead(ahead, rows * sizeof(double), r);
    vec squares = {0};
    vec_dd total = {{0}, {0}};
    for (size_t i = 0; i < rows; i += LANES) {
        lr_fetch(next_rows + i * sizeof(double));
        const vec residual = load(r + i);
        vec_dd weighted = {residual, load(r_low + i)};
        if (weights) {
            weighted = times(load(weights + i), weighted);
            store(r + i, weighted.hi);
            store(r_low + i, weighted.lo);
        }
        squares = multiply_add(weighted.hi, residual, squares);
        total = loose_add(total, weighted);
    }
    add_each(&total, 1, sum);
    return sum_of(squares);
}

/* The gradient of `count` columns from column j. */
INLINE void gradient_group(lr_mat x, lr_mat x_low, const double *r, const double *r_low, size_t j,
                           size_t count, vec_dd *sums, lr_ahead *ahead) {
    vec anchor[CHAINS];
    vec_dd sum[CHAINS];
    uintptr_t next[CHAINS / 2];
    UNROLLED for (size_t k = 0; k < count; k++) {
        anchor[k] = splat(0);
        if (k % 2 == 0)
            next[k / 2] = claim_ahead(ahead, x.rows * sizeof(double), r);
    }
    for (size_t i = 0; i < x.rows; i += LANES) {
        UNROLLED for (size_t k = 0; k < count; k++) {
            const vec value = load(lr_col(x, j + k) + i);
            anchor[k] = multiply_add(magnitude(value), magnitude(load(r + i)), anchor[k]);
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++) {
        anchor[k] *= 4;
        sum[k] = alone(anchor[k]);
    }
    for (size_t i = 0; i < x.rows; i += LANES) {
        UNROLLED for (size_t k = 0; k < count; k++) {
            const vec value = load(lr_col(x, j + k) + i);
            if (k % 2 == 0)
                lr_fetch(next[k / 2] + i * sizeof(double));
            sum[k] = anchored_add_product(sum[k], value, load(r + i), load(r_low + i));
            if (x_low.values)
                sum[k].lo += load(lr_col(x_low, j + k) + i) * load(r + i);
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++) {
        sums[k] = (vec_dd){sum[k].hi - anchor[k], sum[k].lo};
    }
}

static void gradient(lr_mat x, lr_mat x_low, const double *r, const double *r_low, lr_dd *gradient,
                     lr_ahead *ahead) {
    for (size_t first = 0; first < x.cols; first += LANES) {
        const size_t count = lr_min(LANES, x.cols - first);
        vec_dd sums[LANES];
        size_t k = 0;
        for (; !x_low.values && k + CHAINS <= count; k += CHAINS)
            gradient_group(x, (lr_mat){0}, r, r_low, first + k, CHAINS, sums + k, ahead);
        for (; k < count; k++)
            gradient_group(x, x_low, r, r_low, first + k, 1, sums + k, ahead);
        add_each(sums, count, gradient + first);
    }
}

#endif
