/* The kernel that adds up a narrow block's Gram matrix in double-double. Part of block_loops.c. */
#ifndef LR_EXACT_GRAM_H
#define LR_EXACT_GRAM_H

#include "kernels/packing.h"
#include "kernels/simd_dd.h"

enum {
    PAIRS = LANES == 8 ? 6 : 4 /* of columns at once: enough to hide the wait for each sum */
};

/* A column, the same times the weights, and twice the root of its weighted squares in each lane. By
   Cauchy and Schwarz, the product of two such roots is an anchor for the columns' products. */
typedef struct {
    vec root;
    const double *plain, *weighted;
} exact_column;

/* `room` takes the weighted column, and `low` further on what rounding took from it. */
INLINE exact_column prepare_column(const double *x, const double *weights, size_t rows,
                                   double *room, size_t low, lr_tally *range, uintptr_t ahead) {
    vec squares[2] = {{0}}, least[2] = {{0}}, most[2] = {{0}};
    for (size_t first = 0; first < rows; first += LR_PAD) {
        if (weights)
            lr_fetch(ahead + first * sizeof(double));
        UNROLLED for (size_t k = 0; k < LR_PAD / LANES; k++) {
            const size_t i = first + k * LANES;
            const vec value = load(x + i);
            const vec_dd weighted = weights ? times(load(weights + i), alone(value)) : alone(value);
            if (weights) {
                store(room + i, weighted.hi);
                store(room + low + i, weighted.lo);
            }
            squares[k % 2] = multiply_add(weighted.hi, value, squares[k % 2]);
            least[k % 2] = lesser(least[k % 2], value);
            most[k % 2] = greater(most[k % 2], value);
        }
    }
    range->least = -most_of(greater(-lesser(least[0], least[1]), splat(-range->least)));
    range->most = most_of(greater(greater(most[0], most[1]), splat(range->most)));
    return (exact_column){2 * root(squares[0] + squares[1]), x, weights ? room : x};
}

/* `low` is 0 without weights. */
INLINE void add_pairs(const exact_column *const *pairs, size_t count, size_t rows, size_t low,
                      double *sums, uintptr_t ahead) {
    const double *left[PAIRS], *right[PAIRS];
    vec_dd sum[PAIRS];
    UNROLLED for (size_t k = 0; k < count; k++) {
        left[k] = pinned(pairs[2 * k]->plain);
        right[k] = pinned(pairs[2 * k + 1]->weighted);
        sum[k] = alone(pairs[2 * k]->root * pairs[2 * k + 1]->root);
    }
    for (size_t i = 0; i < rows; i += LANES) {
        lr_fetch(ahead + i * sizeof(double));
        UNROLLED for (size_t k = 0; k < count; k++) {
            const vec a = in_register(load(left[k] + i)), b = in_register(load(right[k] + i));
            const vec hi = multiply_add(a, b, sum[k].hi), rest = product_less(a, b, hi - sum[k].hi);
            sum[k] = (vec_dd){
                hi, sum[k].lo + (low ? multiply_add(a, load(right[k] + low + i), rest) : rest)};
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++, sums += 2 * LR_PAD) {
        const vec_dd total =
            two_sum(load(sums), sum[k].hi - pairs[2 * k]->root * pairs[2 * k + 1]->root);
        const vec_dd kept = two_sum(total.hi, total.lo + (sum[k].lo + load(sums + LR_PAD)));
        store(sums, kept.hi);
        store(sums + LR_PAD, kept.lo);
    }
}

static __attribute__((noinline)) void add_some_pairs(const exact_column *const *pairs, size_t count,
                                                     size_t rows, size_t low, double *sums,
                                                     uintptr_t ahead) {
    UNROLLED for (size_t constant = PAIRS; constant > 0; constant--) {
        if (count == constant && low)
            add_pairs(pairs, constant, rows, low, sums, ahead);
        else if (count == constant)
            add_pairs(pairs, constant, rows, 0, sums, ahead);
    }
}

static void exact_gram(lr_mat a, const double *weights, const lr_exact_sums *to, lr_ahead *ahead) {
    exact_column columns[LR_MOST_EXACT_WIDTH + 1];
    const exact_column *pairs[(LR_MOST_EXACT_WIDTH + 1) * (LR_MOST_EXACT_WIDTH + 2)];
    const size_t low = weights ? to->room.stride : 0, bytes = a.rows * sizeof(double);
    size_t count = 0;
    for (size_t j = 0; j <= a.cols; j++) {
        const double *x = j < a.cols ? lr_col(a, j) : to->ones;
        if (weights)
            columns[j] = prepare_column(x, weights, a.rows, lr_col(to->room, 2 * j), low,
                                        &to->ranges[j], claim_ahead(j ? NULL : ahead, bytes, x));
        else if (j < a.cols)
            columns[j] = prepare_column(x, NULL, a.rows, NULL, 0, &to->ranges[j], 0);
        else
            columns[j] = (exact_column){2 * root(splat((double)a.rows / LANES)), x, x};
        for (size_t i = 0; i < j + (weights || j < a.cols); i++, count++) {
            pairs[2 * count] = &columns[i];
            pairs[2 * count + 1] = &columns[j];
        }
    }
    for (size_t done = 0, step; done < count; done += step) {
        step = count - done > PAIRS + 1 ? PAIRS : count - done > PAIRS ? PAIRS - 1 : count - done;
        add_some_pairs(pairs + 2 * done, step, a.rows, low, to->lanes + done * 2 * LR_PAD,
                       claim_ahead(ahead, bytes, a.values));
    }
}

static void collect_exact(double *lanes, size_t count, lr_dd *totals) {
    for (size_t k = 0; k < count; k++, lanes += 2 * LR_PAD) {
        totals[k] = lr_dd_add(totals[k], exact_sum_of((vec_dd){load(lanes), load(lanes + LR_PAD)}));
        store(lanes, splat(0));
        store(lanes + LR_PAD, splat(0));
    }
}

#endif
