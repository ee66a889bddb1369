#include "kernels/scores.h"

#include "kernels/ahead.h"

enum {
    LEAD = 32 /* how many rows ahead their sums are fetched */
};

static void find_residuals(const lr_score_rule *rule, lr_mat x, const double *y,
                           const double *weights, double *r) {
    enum {
        CHAINS = LR_PAD / LANES
    };
    for (size_t i = 0; i < x.rows; i += LR_PAD) {
        vec sums[CHAINS];
        UNROLLED for (size_t k = 0; k < CHAINS; k++) {
            sums[k] = rule->constant - load(y + i + k * LANES);
        }
        for (size_t j = 0; j < x.cols; j++) {
            UNROLLED for (size_t k = 0; k < CHAINS; k++) {
                sums[k] = multiply_add(splat(rule->slopes[j]), load(lr_col(x, j) + i + k * LANES),
                                       sums[k]);
            }
        }
        UNROLLED for (size_t k = 0; k < CHAINS; k++) {
            const vec shares = -rule->share * (weights ? load(weights + i + k * LANES) : splat(1));
            store(r + i + k * LANES, sums[k] * shares);
        }
    }
}

static void score(const lr_score_rule *rule, lr_mat x, const double *y, const double *weights,
                  lr_mat scores, lr_ahead *ahead) {
    const double *r = scores.values;
    find_residuals(rule, x, y, weights, scores.values);
    for (size_t k = 1; k < scores.cols; k++) {
        const double *from = lr_col(x, rule->order[k - 1]);
        double *to = lr_col(scores, k);
        const uintptr_t next = claim_ahead(k % 3 ? NULL : ahead, x.rows * sizeof(double), r);
        for (size_t i = 0; i < x.rows; i += LANES) {
            lr_fetch(next + i * sizeof(double));
            store(to + i, load(r + i) * load(from + i));
        }
    }
}

static void subtract(const double *a, const double *b, size_t count, double *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[i] = a[i] - b[i];
}

#define IN_ODD_GROUP(lane, step) ((lane) & (step) ? -1 : 0)

/* In each halving, the lanes of an odd group gain the total of the even group before it. */
static double running_sums(double start, const double *changes, size_t count, double *sums) {
    vec before = splat(start);
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        vec partial = load(changes + i), total = partial;
        UNROLLED for (int halving = 0; halving < HALVINGS; halving++) {
            const int step = 1 << halving;
            const vec even = even_groups(total, total, step);
            partial += choose((vec_bits){EACH_LANE(IN_ODD_GROUP, step)}, even, splat(0));
            total = even + odd_groups(total, total, step);
        }
        store(sums + i, before + partial);
        before += total;
    }
    double last = before[0];
    for (; i < count; i++)
        sums[i] = last += changes[i];
    return last;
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

const lr_score_kernel_set LR_KERNELS_OF(lr_score_kernels) = {LANES, score, subtract, running_sums,
                                                             scatter};
