/* The family of precise.h. Its sums are anchored, as simd_dd.h explains. */
#include "kernels/precise.h"

#include "kernels/ahead.h"
#include "kernels/simd_dd.h"

enum {
    TILE = 4 /* products that are added up at once */
};

INLINE vec_dd load_dd(const double *high, const double *low, size_t i) {
    return (vec_dd){load(high + i), low ? load(low + i) : splat(0)};
}

INLINE vec_dd product(vec_dd a, vec_dd b) {
    const vec_dd part = times(a.hi, b);
    return (vec_dd){part.hi, multiply_add(a.lo, b.hi, part.lo)};
}

static void multiply(const double *a, const double *a_low, const double *b, const double *b_low,
                     double shift, size_t rows, double *high, double *low) {
    for (size_t i = 0; i < rows; i += LANES) {
        vec_dd value = load_dd(b, b_low, i);
        if (shift != 0) {
            const vec_dd moved = two_sum(value.hi, splat(-shift));
            value = two_sum(moved.hi, moved.lo + value.lo);
        }
        if (a)
            value = product(load_dd(a, a_low, i), value);
        store(high + i, value.hi);
        store(low + i, value.lo);
    }
}

static double length_of(const double *column, const double *weights, size_t rows) {
    vec even = {0}, odd = {0};
    for (size_t i = 0; i < rows; i += LANES) {
        const vec value = load(column + i), last = even;
        even = multiply_add(weights ? value * load(weights + i) : value, value, odd);
        odd = last;
    }
    return sqrt(sum_of(even + odd));
}

/* Adds the products of a weighted column with `count` columns of a from j. By Cauchy and Schwarz
   the columns' lengths bound them, and under one anchor the lanes add up exactly. */
INLINE void add_tile(const double *high, const double *low, double length, lr_dd_mat a,
                     const double *lengths, size_t j, size_t count, lr_dd *to, lr_ahead *ahead) {
    const uintptr_t next = claim_ahead(ahead, 2 * a.high.rows * sizeof(double), a.high.values);
    vec_dd sums[TILE];
    UNROLLED for (size_t k = 0; k < count; k++) {
        sums[k] = alone(splat(4 * length * lengths[j + k]));
    }
    for (size_t i = 0; i < a.high.rows; i += LANES) {
        const vec_dd value = {load(high + i), load(low + i)};
        lr_fetch(next + 2 * i * sizeof(double));
        UNROLLED for (size_t k = 0; k < count; k++) {
            const vec_dd other = {load(lr_col(a.high, j + k) + i), load(lr_col(a.low, j + k) + i)};
            sums[k] = anchored_add_dd_product(sums[k], value, other);
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++) {
        const vec rest = sums[k].hi - 4 * length * lengths[j + k];
        to[k] = lr_dd_add(to[k], (lr_dd){sum_of(rest), sum_of(sums[k].lo)});
    }
}

static void gram(lr_dd_mat a, const double *weights, const lr_precise_gram *gram, double *scratch,
                 lr_ahead *ahead) {
    const size_t rows = a.high.rows;
    double *lengths = scratch + 2 * rows;
    for (size_t j = 0; j < gram->cols; j++)
        lengths[j] = length_of(lr_col(a.high, j), weights, rows);
    for (size_t i = 0; i < gram->cols; i++) {
        const double *high = lr_col(a.high, i), *low = lr_col(a.low, i);
        if (weights) {
            multiply(weights, NULL, high, low, 0, rows, scratch, scratch + rows);
            high = scratch;
            low = scratch + rows;
        }
        if (i >= gram->rows) {
            add_tile(high, low, lengths[i], a, lengths, i, 1, gram->squares + i, ahead);
            continue;
        }
        lr_dd *row = gram->cells + i * gram->cols;
        for (size_t j = i; j < gram->cols; j += TILE) {
            UNROLLED for (size_t count = TILE; count > 0; count--) {
                if (count == lr_min(TILE, gram->cols - j))
                    add_tile(high, low, lengths[i], a, lengths, j, count, row + j, ahead);
            }
        }
        gram->squares[i] = row[i];
    }
}

/* Two vectors of double-doubles, with their high parts in one and their low parts in the other; and
   back again. */
INLINE vec_dd regroup(vec a, vec b) {
    return (vec_dd){even_groups(a, b, 1), odd_groups(a, b, 1)};
}

INLINE void axpy_step(lr_dd a, const double *x, double *y, double cancelled) {
    const vec_dd term =
        product((vec_dd){splat(a.hi), splat(a.lo)}, regroup(load(x), load(x + LANES)));
    const vec_dd old = regroup(load(y), load(y + LANES)), sum = two_sum(old.hi, term.hi);
    const vec_dd total = two_sum(sum.hi, sum.lo + (old.lo + term.lo));
    const vec_bits lost = (vec_bits)(magnitude(total.hi) < cancelled * magnitude(term.hi));
    const vec_dd stored =
        cancelled > 0 ? regroup(choose(lost, splat(0), total.hi), choose(lost, splat(0), total.lo))
                      : regroup(total.hi, total.lo);
    store(y, stored.hi);
    store(y + LANES, stored.lo);
}

INLINE void add_multiple(lr_dd a, const lr_dd *x, lr_dd *y, size_t count, double cancelled) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        axpy_step(a, (const double *)(x + i), (double *)(y + i), cancelled);
    for (; i < count; i++) {
        const lr_dd term = lr_dd_multiply(a, x[i]), sum = lr_dd_add(y[i], term);
        y[i] = cancelled > 0 && fabs(sum.hi) < cancelled * fabs(term.hi) ? lr_dd_of(0) : sum;
    }
}

static void axpy(lr_dd a, const lr_dd *x, lr_dd *y, size_t count) {
    add_multiple(a, x, y, count, 0);
}

static void eliminate(lr_dd a, const lr_dd *x, lr_dd *y, size_t count, double cancelled) {
    add_multiple(a, x, y, count, cancelled);
}

/* It is here for the fused multiplication, which is a call in the baseline set. */
static lr_dd dot(const lr_dd *table, const uint32_t *at, const lr_dd *values, size_t count) {
    lr_dd sum = {0, 0};
    for (size_t k = 0; k < count; k++) {
        const lr_dd a = table[at[k]], b = values[k], term = lr_two_product(a.hi, b.hi);
        const lr_dd next = lr_two_sum(sum.hi, term.hi);
        sum = (lr_dd){next.hi, sum.lo + (next.lo + (term.lo + (a.hi * b.lo + a.lo * b.hi)))};
    }
    return lr_two_sum(sum.hi, sum.lo);
}

const lr_precise_set LR_KERNELS_OF(lr_precise_kernels) = {gram, axpy, eliminate, dot, multiply};
