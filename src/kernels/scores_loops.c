#include "kernels/scores.h"

#include "kernels/ahead.h"

enum {
    LEAD = 32, /* how many rows ahead their sums are fetched */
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

static void scale(const double *from, const double *factors, size_t count, double *to,
                  lr_ahead *ahead) {
    const uintptr_t next = claim_ahead(ahead, count * sizeof(double), factors);
    for (size_t i = 0; i < count; i += LANES) {
        lr_fetch(next + i * sizeof(double));
        store(to + i, load(factors + i) * load(from + i));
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

/* LANES rows from row i, a square of cells at a time. The last columns repeat into the padding. */
INLINE void scatter_strip(lr_mat rows, size_t i, const uint32_t *ids, double *sums, size_t stride) {
    double *to[LANES];
    UNROLLED for (size_t k = 0; k < LANES; k++) {
        to[k] = sums + ids[i + k] * stride;
    }
    for (size_t j = 0; j < rows.cols; j += LANES) {
        vec square[LANES];
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            square[k] = load(lr_col(rows, lr_min(j + k, rows.cols - 1)) + i);
        }
        transpose_square(square);
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            store(to[k] + j, load(to[k] + j) + square[k]);
        }
    }
}

static void scatter(lr_mat rows, const uint32_t *ids, size_t listed, double *sums, size_t stride,
                    lr_ahead *ahead) {
    size_t i = 0;
    for (; i + LANES <= rows.rows; i += LANES) {
        const size_t bytes = LANES * rows.cols * sizeof(double) * 3 / 4;
        const uintptr_t next = claim_ahead(ahead, bytes, rows.values);
        for (size_t line = 0; line < bytes; line += 64)
            lr_fetch(next + line);
        for (size_t k = i + LEAD; k < i + LEAD + LANES && k < listed; k++) {
            __builtin_prefetch(sums + ids[k] * stride, 1);
            __builtin_prefetch(sums + ids[k] * stride + rows.cols - 1, 1);
        }
        scatter_strip(rows, i, ids, sums, stride);
    }
    for (; i < rows.rows; i++)
        for (size_t j = 0; j < rows.cols; j++)
            sums[ids[i] * stride + j] += lr_col(rows, j)[i];
}

/* Row i's cells from column j, once each square of cells has been transposed where it lies. */
INLINE const double *turned_row(lr_mat rows, size_t i, size_t j) {
    return lr_col(rows, j + i % LANES) + i / LANES * LANES;
}

/* The rows of one id are linked, so that their products are added up in the registers. Adding each
   to its matrix would take several times as long. */
static void scatter_products(lr_mat rows, const double *factors, const uint32_t *ids, size_t count,
                             uint32_t *links, double *sums, lr_ahead *ahead) {
    const size_t side = lr_round_up(rows.cols, LR_PAD);
    uint32_t *latest = memset(links + rows.rows, 0xff, count * sizeof *links);
    lr_ahead next = *ahead; /* a copy can stay in registers */
    for (uint32_t i = 0; i < rows.rows; i++) {
        links[i] = latest[ids[i]];
        latest[ids[i]] = i;
    }
    for (size_t j = 0; j < rows.cols; j += LANES) {
        for (size_t i = 0; i < rows.rows; i += LANES) {
            vec square[LANES];
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                square[k] = load(lr_col(rows, j + k) + i);
            }
            transpose_square(square);
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                store(lr_col(rows, j + k) + i, square[k]);
            }
        }
        for (size_t top = 0; top <= j; top += LANES) {
            for (size_t id = 0; id < count; id++) {
                double *to = sums + (id * side + j) * side + top;
                vec square[LANES];
                UNROLLED for (size_t k = 0; k < LANES; k++) {
                    square[k] = load(to + k * side);
                }
                for (uint32_t i = latest[id]; i != UINT32_MAX; i = links[i]) {
                    const vec own = load(turned_row(rows, i, top)) * factors[i];
                    lr_fetch(claim_ahead(&next, LR_CACHE_LINE, factors));
                    UNROLLED for (size_t k = 0; k < LANES; k++) {
                        square[k] = multiply_add(splat(turned_row(rows, i, j)[k]), own, square[k]);
                    }
                }
                UNROLLED for (size_t k = 0; k < LANES; k++) {
                    store(to + k * side, square[k]);
                }
            }
        }
    }
}

const lr_score_kernel_set LR_KERNELS_OF(lr_score_kernels) = {
    LANES, residuals, whiten, scale, windows, scatter, scatter_products};
