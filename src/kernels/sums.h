/* Kernels that add up a block in plain double. Part of block_loops.c. */
#ifndef LR_SUMS_H
#define LR_SUMS_H

#include "kernels/packing.h"

#include <float.h>

static double dot(const double *a, const double *b, size_t count) {
    vec sums[4] = {{0}};
    size_t i = 0;
    for (; i + (size_t)4 * LANES <= count; i += (size_t)4 * LANES) {
        UNROLLED for (size_t k = 0; k < 4; k++) {
            sums[k] = multiply_add(load(a + i + k * LANES), load(b + i + k * LANES), sums[k]);
        }
    }
    for (; i + LANES <= count; i += LANES)
        sums[0] = multiply_add(load(a + i), load(b + i), sums[0]);
    double sum = i ? sum_of((sums[0] + sums[1]) + (sums[2] + sums[3])) : 0;
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void axpy(double a, const double *x, double *y, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(y + i, multiply_add(splat(a), load(x + i), load(y + i)));
    for (; i < count; i++)
        y[i] += a * x[i];
}

/* The logarithms cost one call for many rows: multiply the significands and add the exponents. */
static void tally_weights(const double *weights, size_t rows, lr_weight_tally *tally,
                          lr_ahead *ahead) {
    const size_t stretch = 1024 - LR_PAD; /* few enough for the product to stay finite */
    const uintptr_t next = claim_ahead(ahead, rows * sizeof(double), weights);
    for (size_t first = 0; first < rows; first += stretch) {
        vec product = splat(1), most = splat(tally->most);
        vec_bits exponent = {0}, present = {0}, sound = ~(vec_bits){0};
        for (size_t i = first; i < lr_min(first + stretch, rows); i += LANES) {
            const vec w = load(weights + i);
            lr_fetch(next + i * sizeof(double));
            const vec_bits positive = (vec_bits)(w > 0), small = positive & (vec_bits)(w < 1);
            const vec_bits normal =
                (vec_bits)choose(small, w * 0x1p64, choose(positive, w, splat(1)));
            sound &= (vec_bits)(w >= 0) & (vec_bits)(w <= DBL_MAX);
            present -= positive;
            most = greater(most, w);
            exponent += (normal >> 52) - 1023 - (small & 64);
            product *= (vec)((normal & 0xfffffffffffff) | (vec_bits)splat(1));
        }
        double significand = 1;
        int64_t twos = 0;
        for (int k = 0; k < LANES; k++) {
            significand *= product[k];
            twos += exponent[k];
            tally->present += (double)present[k];
            tally->refused |= !sound[k];
        }
        tally->logs += log(significand) + (double)twos * log(2);
        tally->most = most_of(most);
    }
}

/* A row's squares add up to NaN just if one of its cells is NaN. Rows go 8 vectors at a time, and
 * where fewer are left the last one repeats. */
static size_t clear_absent(lr_mat a, double *weights, uint64_t *marks) {
    size_t marked = 0;
    for (size_t first = 0; first < a.rows; first += (size_t)8 * LANES) {
        uint64_t missing = 0, absent = 0;
        size_t at[8];
        vec sums[8];
        UNROLLED for (size_t k = 0; k < 8; k++) {
            at[k] = lr_min(k * LANES, a.rows - LANES - first);
            sums[k] = weights ? load(weights + first + at[k]) : splat(1);
            absent |= weights ? lane_bits((vec_bits)(sums[k] == 0)) << at[k] : 0;
            sums[k] = magnitude(sums[k]);
        }
        for (size_t j = 0; marks && j < a.cols; j++) {
            UNROLLED for (size_t k = 0; k < 8; k++) {
                const vec cells = load(lr_col(a, j) + first + at[k]);
                sums[k] = multiply_add(cells, cells, sums[k]);
            }
        }
        if (marks) {
            UNROLLED for (size_t k = 0; k < 8; k++) {
                missing |= lane_bits(is_nan(sums[k])) << at[k];
            }
            marks[first / 64] |= missing << first % 64;
            marked += (size_t)__builtin_popcountll(missing);
        }
        for (absent |= missing; absent; absent &= absent - 1) {
            const size_t i = first + (size_t)__builtin_ctzll(absent);
            for (size_t j = 0; j < a.cols; j++)
                lr_col(a, j)[i] = 0;
            if (weights)
                weights[i] = 0;
        }
    }
    return marked;
}

static double take_roots(double *weights, size_t rows) {
    vec sum = {0};
    for (size_t i = 0; i < rows; i += LANES) {
        sum += load(weights + i);
        store(weights + i, root(load(weights + i)));
    }
    return sum_of(sum);
}

/* Columns are taken a few at a time, so that one's additions fill the wait for another's. */
enum {
    TALLY_GROUP = LANES / 2
};

INLINE void tally_group(lr_mat a, size_t count, const double *roots, lr_tally *tallies,
                        lr_ahead *ahead) {
    vec sum[TALLY_GROUP], squares[TALLY_GROUP], least[TALLY_GROUP], most[TALLY_GROUP];
    UNROLLED for (size_t k = 0; k < count; k++) {
        sum[k] = squares[k] = splat(0);
        least[k] = splat(tallies[k].least);
        most[k] = splat(tallies[k].most);
    }
    const uintptr_t next = claim_ahead(ahead, a.rows * sizeof(double), a.values);
    for (size_t i = 0; i < a.rows; i += LANES) {
        lr_fetch(next + i * sizeof(double));
        UNROLLED for (size_t k = 0; k < count; k++) {
            vec value = load(lr_col(a, k) + i);
            least[k] = lesser(least[k], value);
            most[k] = greater(most[k], value);
            if (roots) {
                value *= load(roots + i);
                store(lr_col(a, k) + i, value);
            }
            sum[k] = roots ? multiply_add(value, load(roots + i), sum[k]) : sum[k] + value;
            squares[k] = multiply_add(value, value, squares[k]);
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++) {
        tallies[k].sum += sum_of(sum[k]);
        tallies[k].squares += sum_of(squares[k]);
        tallies[k].least = -most_of(-least[k]);
        tallies[k].most = most_of(most[k]);
    }
}

static void tally(lr_mat a, const double *roots, lr_tally *tallies, lr_ahead *ahead) {
    size_t j = 0;
    for (; roots && j + TALLY_GROUP <= a.cols; j += TALLY_GROUP)
        tally_group(lr_cols(a, j, TALLY_GROUP), TALLY_GROUP, roots, tallies + j, ahead);
    for (; j + TALLY_GROUP <= a.cols; j += TALLY_GROUP)
        tally_group(lr_cols(a, j, TALLY_GROUP), TALLY_GROUP, NULL, tallies + j, ahead);
    for (; j < a.cols; j++)
        tally_group(lr_cols(a, j, 1), 1, roots, tallies + j, ahead);
}

#endif
