#include "kernels/scores.h"

#include "kernels/ahead.h"

enum {
    CHAINS = LR_PAD / LANES
};

static void residuals(lr_mat x, const double *y, const double *slopes, double *r) {
    for (size_t i = 0; i < x.rows; i += LR_PAD) {
        vec sums[CHAINS];
        UNROLLED for (size_t k = 0; k < CHAINS; k++) {
            sums[k] = slopes[0] - load(y + i + k * LANES);
        }
        for (size_t j = 0; j < x.cols; j++) {
            UNROLLED for (size_t k = 0; k < CHAINS; k++) {
                sums[k] =
                    multiply_add(splat(slopes[1 + j]), load(lr_col(x, j) + i + k * LANES), sums[k]);
            }
        }
        UNROLLED for (size_t k = 0; k < CHAINS; k++) {
            store(r + i + k * LANES, -sums[k]);
        }
    }
}

/* `chains` vectors of rows from row i, for the LANES columns of a from `first`. */
INLINE void whiten_tile(lr_mat x, const size_t *order, lr_mat t, size_t i, size_t chains,
                        size_t first, lr_mat a, double *squares) {
    vec sums[2 * CHAINS][LANES];
    UNROLLED for (size_t c = 0; c < chains; c++) {
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            sums[c][k] = splat(t.values[first + k]);
        }
    }
    for (size_t j = 1; j < t.cols; j++) {
        const double *column = lr_col(x, order[j - 1]) + i, *factors = lr_col(t, j) + first;
        UNROLLED for (size_t c = 0; c < chains; c++) {
            const vec values = load(column + c * LANES);
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                sums[c][k] = multiply_add(splat(factors[k]), values, sums[c][k]);
            }
        }
    }
    UNROLLED for (size_t c = 0; c < chains; c++) {
        vec square = first > 0 ? load(squares + i + c * LANES) : splat(0);
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            store(lr_col(a, first + k) + i + c * LANES, sums[c][k]);
            square = multiply_add(sums[c][k], sums[c][k], square);
        }
        store(squares + i + c * LANES, square);
    }
}

static void whiten(lr_mat x, const size_t *order, lr_mat t, bool lower, lr_mat a, double *squares,
                   lr_ahead *ahead) {
    enum {
        WIDE = LANES == 8 ? 2 : CHAINS /* as many as the registers hold */
    };
    for (size_t first = 0; first < t.cols; first += LANES) {
        lr_mat used = t;
        used.cols = lower ? lr_min(first + LANES, t.cols) : t.cols;
        size_t i = 0;
        for (; i + (size_t)WIDE * LANES <= x.rows; i += (size_t)WIDE * LANES) {
            const size_t bytes = sizeof(double) * WIDE * LANES * LANES / 2;
            const uintptr_t next = claim_ahead(ahead, bytes, squares);
            for (size_t line = 0; line < bytes; line += LR_CACHE_LINE)
                lr_fetch(next + line);
            whiten_tile(x, order, used, i, WIDE, first, a, squares);
        }
        if (i < x.rows)
            whiten_tile(x, order, used, i, CHAINS, first, a, squares);
    }
}

static void scale(lr_mat from, const double *factors, lr_mat to, lr_ahead *ahead) {
    const uintptr_t next = claim_ahead(ahead, from.rows * sizeof(double) * 2, factors);
    for (size_t i = 0; i < from.rows; i += LANES) {
        const vec factor = load(factors + i);
        lr_fetch(next + 2 * i * sizeof(double));
        lr_fetch(next + (2 * i + LANES) * sizeof(double));
        for (size_t j = 0; j < from.cols; j++)
            store(lr_col(to, j) + i, factor * load(lr_col(from, j) + i));
    }
}

/* Each lane takes the one `step` before it, or else a lane of the second vector. */
#define EARLIER(lane, step) ((lane) >= (step) ? (lane) - (step) : LANES + (lane))
#define LAST(lane, unused) (LANES - 1)

/* Each sum is the last one, plus the value that enters, less the one that leaves. Within a vector
   those changes are added up over spans that double. */
static void windows(const double *values, size_t window, size_t count, double *sums,
                    lr_ahead *ahead) {
    const uintptr_t next = claim_ahead(ahead, count * sizeof(double), values);
    const double *leaving = values - window;
    double start = 0;
    for (size_t i = 0; i < window; i++)
        start += leaving[i];
    vec before = splat(start);
    for (size_t i = 0; i < count; i += LANES) {
        vec changes = load(values + i) - load(leaving + i);
        lr_fetch(next + i * sizeof(double));
        UNROLLED for (int halving = 0; halving < HALVINGS; halving++) {
            changes += BUTTERFLY(changes, splat(0), EARLIER, 1 << halving);
        }
        store(sums + i, before + changes);
        before += SHUFFLE(changes, changes, LAST, 0);
    }
}

static void add_outer_products(lr_mat rows, const double *factors, const uint32_t *ids, lr_mat sums,
                               lr_ahead *ahead) {
    for (size_t top = 0; top < rows.cols; top += LANES) {
        for (size_t i = 0; i < rows.rows; i += LANES) {
            const uintptr_t next = claim_ahead(ahead, sizeof(vec) * LANES / 2, factors);
            vec square[LANES];
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                square[k] = load(lr_col(rows, top + k) + i) * load(factors + i);
            }
            transpose_square(square);
            double *to[LANES];
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                lr_fetch(next + k * sizeof(vec) / 2);
                to[k] = lr_col(sums, ids[lr_min(i + k, rows.rows - 1)] * rows.cols) + top;
            }
            for (size_t j = top; j < rows.cols; j++) {
                UNROLLED for (size_t k = 0; k < LANES; k++) {
                    double *cell = to[k] + j * sums.stride;
                    store(cell, multiply_add(splat(lr_col(rows, j)[i + k]), square[k], load(cell)));
                }
            }
        }
    }
}

const lr_score_kernel_set LR_KERNELS_OF(lr_score_kernels) = {residuals, whiten, scale, windows,
                                                             add_outer_products};
