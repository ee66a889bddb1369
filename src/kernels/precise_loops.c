/* The family of precise.h. Its sums are anchored, as simd_dd.h explains. */
#include "kernels/precise.h"

#include "kernels/ahead.h"
#include "kernels/simd_dd.h"

enum {
    PAIRS = LANES == 8 ? 6 : 4 /* of columns at once: enough to hide the wait for each sum */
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

/* At least twice the root of a column's weighted squares, in each lane. By Cauchy and Schwarz, the
   product of two such roots is an anchor for the columns' products. */
INLINE vec measure(const double *x, const double *weights, size_t rows, lr_tally *range) {
    /* Even and odd vectors have their own figures, so that neither waits for itself. */
    vec squares[2] = {{0}}, least[2] = {{0}}, most[2] = {{0}};
    for (size_t first = 0; first < rows; first += (size_t)2 * LANES) {
        UNROLLED for (size_t k = 0; k < 2; k++) {
            const size_t i = first + k * LANES;
            if (LANES == LR_PAD && i == rows)
                break;
            const vec value = in_register(load(x + i));
            squares[k] =
                multiply_add(weights ? value * load(weights + i) : value, value, squares[k]);
            least[k] = lesser(least[k], value);
            most[k] = greater(most[k], value);
        }
    }
    if (range) {
        range->least = -most_of(greater(-lesser(least[0], least[1]), splat(-range->least)));
        range->most = most_of(greater(greater(most[0], most[1]), splat(range->most)));
    }
    /* Halving the bits halves the exponent, and follows the root's tangent, within 7% above it. */
    return (vec)(((vec_bits)(squares[0] + squares[1]) >> 1) + 0x2008000000000000);
}

/* The products of column i, weighted, with `count` columns from j. */
INLINE void sum_pairs(const lr_dd_mat *a, bool has_low, const double *weights, const double *roots,
                      size_t i, size_t j, size_t count, vec_dd *sums, uintptr_t ahead) {
    const double *own = lr_col(a->high, i), *others[PAIRS];
    const vec root = load(roots + i * LR_PAD);
    vec_dd sum[PAIRS];
    UNROLLED for (size_t k = 0; k < count; k++) {
        others[k] = pinned(lr_col(a->high, j + k));
        sum[k] = alone(root * load(roots + (j + k) * LR_PAD));
    }
    for (size_t row = 0; row < a->high.rows; row += LANES) {
        vec_dd b = alone(in_register(load(own + row)));
        if (has_low)
            b.lo = load(lr_col(a->low, i) + row);
        if (weights)
            b = times(load(weights + row), b);
        lr_fetch(ahead + row * sizeof(double));
        UNROLLED for (size_t k = 0; k < count; k++) {
            const vec other = in_register(load(others[k] + row));
            const vec hi = multiply_add(other, b.hi, sum[k].hi);
            vec rest = product_less(other, b.hi, hi - sum[k].hi);
            if (has_low || weights)
                rest = multiply_add(other, b.lo, rest);
            if (has_low)
                rest = multiply_add(load(lr_col(a->low, j + k) + row), b.hi, rest);
            sum[k] = (vec_dd){hi, sum[k].lo + rest};
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++) {
        sums[k] = (vec_dd){sum[k].hi - root * load(roots + (j + k) * LR_PAD), sum[k].lo};
    }
}

static __attribute__((noinline)) void sum_some_pairs(const lr_dd_mat *a, const double *weights,
                                                     const double *roots, size_t i, size_t j,
                                                     size_t count, vec_dd *sums, uintptr_t ahead) {
    UNROLLED for (size_t constant = PAIRS; constant > 0; constant--) {
        if (count == constant && a->low.values)
            sum_pairs(a, true, weights, roots, i, j, constant, sums, ahead);
        else if (count == constant && weights)
            sum_pairs(a, false, weights, roots, i, j, constant, sums, ahead);
        else if (count == constant)
            sum_pairs(a, false, NULL, roots, i, j, constant, sums, ahead);
    }
}

static void gram(const lr_dd_mat *a, const double *weights, const lr_precise_gram *gram,
                 lr_tally *ranges, double *roots, lr_ahead *ahead) {
    const size_t rows = a->high.rows;
    for (size_t j = 0; j < gram->cols; j++) {
        lr_tally *range = ranges ? ranges + j : NULL;
        store(roots + j * LR_PAD, weights ? measure(lr_col(a->high, j), weights, rows, range)
                                          : measure(lr_col(a->high, j), NULL, rows, range));
    }
    vec_dd sums[LANES + PAIRS]; /* which wait until they fill a vector's lanes */
    size_t done = 0, waiting = 0;
    for (size_t i = 0; done + waiting < gram->count; i++) {
        const size_t end = i < gram->rows ? gram->cols : i + 1;
        for (size_t j = i, count; j < end; j += count) {
            count = end - j > PAIRS ? lr_min(PAIRS, (end - j + 1) / 2) : end - j;
            sum_some_pairs(a, weights, roots, i, j, count, sums + waiting,
                           claim_ahead(ahead, rows * sizeof(double), a->high.values));
            for (waiting += count; waiting >= LANES; done += LANES) {
                add_each(sums, LANES, gram->cells + done);
                waiting -= LANES;
                for (size_t k = 0; k < waiting; k++)
                    sums[k] = sums[k + LANES];
            }
        }
    }
    if (waiting > 0)
        add_each(sums, waiting, gram->cells + done);
}

INLINE void add_multiple(lr_dd a, const lr_dd *x, lr_dd *y, size_t count, double cancelled) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vec_dd term = product((vec_dd){splat(a.hi), splat(a.lo)}, load_dds(x + i));
        const vec_dd sum = add_dds(load_dds(y + i), term);
        const vec_bits lost = (vec_bits)(magnitude(sum.hi) < cancelled * magnitude(term.hi));
        store_dds(y + i, cancelled > 0 ? (vec_dd){choose(lost, splat(0), sum.hi),
                                                  choose(lost, splat(0), sum.lo)}
                                       : sum);
    }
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
