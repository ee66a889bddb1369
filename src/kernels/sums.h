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
static void tally_weights(const double *weights, size_t rows, lr_weight_tally *tally) {
    const size_t stretch = (size_t)512 * LANES; /* few enough for the product to stay finite */
    const vec_bits one = (vec_bits)splat(1);
    for (size_t first = 0; first < rows; first += stretch) {
        vec product = splat(1), most = splat(tally->most);
        vec_bits exponent = {0}, present = {0}, sound = ~(vec_bits){0};
        for (size_t i = first; i < lr_min(first + stretch, rows); i += LANES) {
            const vec w = load(weights + i);
            const vec_bits positive = (vec_bits)(w > 0), small = positive & (vec_bits)(w < 1);
            const vec_bits normal =
                (vec_bits)choose(small, w * 0x1p64, choose(positive, w, splat(1)));
            sound &= (vec_bits)(w >= 0) & (vec_bits)(w <= DBL_MAX);
            present -= positive;
            most = greater(most, w);
            exponent += (normal >> 52) - 1023 - (small & 64);
            product *= (vec)((normal & 0xfffffffffffff) | one);
        }
        for (int k = 0; k < LANES; k++) {
            tally->present += (double)present[k];
            tally->logs += log(product[k]) + (double)exponent[k] * log(2);
            tally->refused |= !sound[k];
        }
        tally->most = most_of(most);
    }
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
        fetch(next + i * sizeof(double));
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

INLINE void tally_columns(lr_mat a, const double *roots, lr_tally *tallies, lr_ahead *ahead) {
    size_t j = 0;
    for (; j + TALLY_GROUP <= a.cols; j += TALLY_GROUP)
        tally_group(lr_cols(a, j, TALLY_GROUP), TALLY_GROUP, roots, tallies + j, ahead);
    for (; j < a.cols; j++)
        tally_group(lr_cols(a, j, 1), 1, roots, tallies + j, ahead);
}

static void tally(lr_mat a, const double *roots, lr_tally *tallies, lr_ahead *ahead) {
    if (roots)
        tally_columns(a, roots, tallies, ahead);
    else
        tally_columns(a, NULL, tallies, ahead);
}

/* A tile of the Gram matrix is up to LANES x TILE_WIDTH dot products, each in a register of its
   own, which fills the register file. Each loaded vector then serves several multiplications. */
enum {
    TILE_WIDTH = LANES == 2 ? 5 : 3,
    STRIP = 8 /* with fewer columns to serve, the second cache can't keep up */
};

INLINE void gram_tile(lr_mat a, size_t i, size_t height, size_t j, lr_mat gram, uintptr_t ahead) {
    const double *left[LANES], *right[TILE_WIDTH]; /* the columns' ends, so that k counts up to 0 */
    vec sums[TILE_WIDTH][LANES];
    UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
        const size_t col = lr_min(j + c, a.cols - 1);
        right[c] = pinned(lr_col(a, col) + a.rows);
        __builtin_prefetch(lr_col(gram, col) + i, 1);
        UNROLLED for (size_t r = 0; r < LANES; r++) {
            sums[c][r] = splat(0);
        }
    }
    UNROLLED for (size_t r = 0; r < height; r++) {
        left[r] = pinned(lr_col(a, i + r) + a.rows);
    }
    for (ptrdiff_t k = -(ptrdiff_t)a.rows; k != 0; k += LANES) {
        vec across[TILE_WIDTH];
        fetch(ahead + (a.rows + (size_t)k) * sizeof(double));
        UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
            across[c] = load(right[c] + k);
            if (LANES == 8) /* a line a step is more than the processor fetches by itself */
                __builtin_prefetch(right[c] + k + 32);
        }
        UNROLLED for (size_t r = 0; r < height; r++) {
            const vec down = in_register(load(left[r] + k));
            UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
                sums[c][r] = multiply_add(down, across[c], sums[c][r]);
            }
        }
    }
    UNROLLED for (size_t c = 0; c < TILE_WIDTH; c++) {
        if (j + c < a.cols)
            store(lr_col(gram, j + c) + i, load(lr_col(gram, j + c) + i) + sum_each(sums[c]));
    }
}

/* The whole tiles get a function to themselves, since they need every register. */
static __attribute__((noinline)) void whole_tile(const lr_mat *a, size_t i, size_t j,
                                                 const lr_mat *gram, uintptr_t ahead) {
    gram_tile(*a, i, LANES, j, *gram, ahead);
}

static __attribute__((noinline)) void short_tile(const lr_mat *a, size_t i, size_t height, size_t j,
                                                 const lr_mat *gram, uintptr_t ahead) {
    UNROLLED for (size_t constant = LANES - 1; constant > 0; constant--) {
        if (height == constant)
            gram_tile(*a, i, constant, j, *gram, ahead);
    }
}

/* Rows `top` to top + STRIP of the Gram matrix, from column `first` up to `end`. */
static void gram_strip(lr_mat a, size_t top, size_t first, size_t end, lr_mat gram,
                       lr_ahead *ahead) {
    for (size_t j = first; j < end; j += TILE_WIDTH) {
        const size_t bottom = lr_min(lr_min(gram.rows, j + TILE_WIDTH), top + STRIP);
        for (size_t i = top; i < bottom; i += LANES) {
            const uintptr_t next = claim_ahead(ahead, a.rows * sizeof(double), lr_col(a, i));
            if (bottom - i >= LANES)
                whole_tile(&a, i, j, &gram, next);
            else
                short_tile(&a, i, bottom - i, j, &gram, next);
        }
    }
}

/* A strip's own columns stay in the first cache, while a band of others passes through the second.
 */
static void gram(lr_mat a, lr_mat gram, lr_ahead *ahead) {
    const size_t band = (size_t)TILE_WIDTH * 32;
    for (size_t first = 0; first < a.cols; first += band) {
        const size_t end = lr_min(first + band, a.cols);
        for (size_t top = 0; top < lr_min(gram.rows, end); top += STRIP) {
            /* A strip that starts inside the band ends its tiles at the band's edge. */
            const size_t lead = end < a.cols && top > first ? (top - first) % TILE_WIDTH : 0;
            gram_strip(a, top, lr_max(first, top - lead), end, gram, ahead);
        }
    }
}

#endif
