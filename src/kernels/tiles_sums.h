/* Adding rows to a fit's normal equations. Part of tiles_loops.c.

   Products are made with a row in each lane, for as many cells at once as a vector has lanes.
   Adding up the lanes, or transposing them, then gives vectors that run along a record. So it makes
   no difference how long the fits are or how they overlap. Only short groups, for which that last
   step would cost the most, have a fit in each lane. */
#ifndef LR_TILES_SUMS_H
#define LR_TILES_SUMS_H

#include "kernels/ahead.h"
#include "kernels/simd_dd.h"
#include "kernels/tiles.h"

/* Arithmetic where no bound on the terms is known beforehand. */

/* a where the mask of a comparison holds, and 0 elsewhere. */
INLINE vec only(vec_bits mask, vec a) {
    return (vec)(mask & (vec_bits)a);
}

INLINE vec_dd only_dd(vec_bits mask, vec_dd a) {
    return (vec_dd){only(mask, a.hi), only(mask, a.lo)};
}

/* Every bit set is a NaN. */
INLINE vec nan_where(vec_bits mask, vec a) {
    return (vec)(mask | (vec_bits)a);
}

INLINE bool any(vec_bits mask) {
    return sum_of(only(mask, splat(1))) > 0;
}

INLINE vec_dd negated(vec_dd a) {
    return (vec_dd){-a.hi, -a.lo};
}

/* The sums below leave a low part that is small only beside their terms. This makes it small beside
   the high part, as a factor's must be. If it was the larger, one rounding of it is lost. */
INLINE vec_dd normalised(vec_dd a) {
    const vec hi = a.hi + a.lo;
    return (vec_dd){hi, a.lo - (hi - a.hi)};
}

INLINE vec_dd product_of(vec_dd a, vec_dd b) {
    const vec_dd part = times(a.hi, b);
    return (vec_dd){part.hi, multiply_add(a.lo, b.hi, part.lo)};
}

/* sum + a b. It is Knuth's two-sum, in which the product's own error comes along at no cost. */
INLINE vec_dd plus_product(vec_dd sum, vec_dd a, vec_dd b) {
    const vec hi = sum.hi + a.hi * b.hi, part = hi - sum.hi;
    const vec rest = product_less(a.hi, b.hi, part);
    const vec lo = multiply_add(a.lo, b.hi, multiply_add(a.hi, b.lo, rest));
    return (vec_dd){hi, sum.lo + (lo + (sum.hi - (hi - part)))};
}

INLINE vec_dd load_cells(const double *record, size_t cells) {
    return (vec_dd){load(record), load(record + cells)};
}

INLINE void store_cells(double *record, size_t cells, vec_dd a) {
    store(record, a.hi);
    store(record + cells, a.lo);
}

/* The rows. */

INLINE vec_dd load_rows(const lr_tile_rows *rows, size_t j, size_t i) {
    return (vec_dd){load(lr_col(rows->high, j) + i),
                    j < rows->low.cols ? load(lr_col(rows->low, j) + i) : splat(0)};
}

/* Columns are taken from the last, so those before each are still as they were given. */
static void change_basis(const lr_tile_plan *plan, const lr_dd *basis, lr_tile_rows *given,
                         lr_mat low) {
    const lr_tile_rows rows = *given;
    for (size_t j = rows.high.cols; j-- > 0;) {
        const lr_dd *a = basis + lr_first_cell(plan->features, 1 + j);
        const size_t before = lr_min(j, plan->features);
        for (size_t i = 0; i < rows.high.rows; i += LANES) {
            vec_dd sum = loose_add(load_rows(&rows, j, i), (vec_dd){splat(-a->hi), splat(-a->lo)});
            for (size_t k = 0; k < before; k++)
                if (a[1 + k].hi != 0)
                    sum = plus_product(sum, (vec_dd){splat(-a[1 + k].hi), splat(-a[1 + k].lo)},
                                       load_rows(&rows, k, i));
            sum = two_sum(sum.hi, sum.lo);
            store(lr_col(rows.high, j) + i, sum.hi);
            store(lr_col(low, j) + i, sum.lo);
        }
    }
    given->low = low;
}

/* The mask of the first `count` lanes. */
INLINE vec_bits first_lanes(size_t count) {
    static const double numbers[LR_PAD] = {0, 1, 2, 3, 4, 5, 6, 7};
    return (vec_bits)(load(numbers) < (double)(int)count);
}

/* 2^x to about a rounding, by Taylor's series about the nearest whole number, which the low bits
   of `biased` hold as an exponent. It is NaN where its square might be out of range. */
INLINE vec decay_of(vec x) {
    const double rounder = 0x1.8p52 + 1023, log_of_2 = 0x1.62e42fefa39efp-1;
    const vec biased = x + rounder, z = (x - (biased - rounder)) * log_of_2;
    vec sum = splat(1);
    for (int k = 13; k > 0; k--)
        sum = multiply_add(sum, z * (1.0 / k), splat(1));
    const vec power = (vec)(((vec_bits)biased & 2047) << 52);
    return nan_where((vec_bits)(magnitude(x) > 500), sum * power);
}

/* Writes the factors of each vector of rows in turn, with zeros in the spare lanes. Unless
   `lengths` is NULL it gets twice each factor's weighted length, so that the product of two is an
   anchor. */
INLINE void write_factors(const lr_tile_plan *plan, const lr_tile_rows *rows, vec_dd *factors,
                          vec *lengths) {
    const size_t columns = 1 + rows->high.cols, vectors = lr_divide_up(rows->count, LANES);
    const size_t stride = plan->factors, weighted = plan->weighted ? columns : 0;
    vec weights[LR_MOST_ADDED / LANES], total = {0};
    vec_bits present[LR_MOST_ADDED / LANES];
    for (size_t v = 0; v < vectors; v++) {
        vec w = rows->weights ? load(rows->weights + rows->first + v * LANES) : splat(1);
        w = nan_where((vec_bits)(w < plan->least_weight), w);
        present[v] = first_lanes(rows->count - v * LANES);
        if (plan->decayed) {
            const vec decay =
                decay_of((load(rows->times + v * LANES) - rows->now) * plan->decay_rate);
            factors[v * stride + 2 * columns] = (vec_dd){only(present[v], decay), {0}};
            w *= decay;
        }
        total += weights[v] = only(present[v], w);
        factors[v * stride] = (vec_dd){only(present[v], splat(1)), {0}};
        factors[v * stride + weighted] = (vec_dd){weights[v], {0}};
    }
    if (lengths)
        lengths[0] = lengths[weighted] = splat(2 * sqrt(sum_of(total)));
    for (size_t j = 1; j < columns; j++) {
        const lr_dd origin = rows->origin[j - 1];
        const double least = plan->least_value;
        vec squares = {0};
        for (size_t v = 0; v < vectors; v++) {
            const vec_dd x = load_rows(rows, j - 1, rows->first + v * LANES);
            const vec_bits tiny = (vec_bits)(x.hi != 0) & (vec_bits)(magnitude(x.hi) < least);
            vec_dd z = two_sum(nan_where(tiny, x.hi), splat(-origin.hi));
            if (j <= rows->low.cols)
                z = two_sum(z.hi, z.lo + (x.lo - origin.lo));
            factors[v * stride + j] = z = only_dd(present[v], z);
            const vec_dd left = weighted ? times(weights[v], z) : z;
            if (weighted)
                factors[v * stride + weighted + j] = left;
            squares = multiply_add(left.hi, z.hi, squares);
        }
        if (lengths)
            lengths[j] = lengths[weighted + j] = splat(2 * sqrt(sum_of(squares)));
    }
    for (size_t j = weighted + columns; j < stride && (lengths || plan->moments); j++) {
        const size_t cell = j - (weighted + columns + plan->decayed); /* none for the decays */
        vec squares = {0};
        for (vec_dd *row = factors; row < factors + vectors * stride; row += stride) {
            if (cell < plan->products)
                row[j] = product_of(row[plan->pairs[cell].left], row[plan->pairs[cell].right]);
            squares += row[j].hi * row[j].hi;
        }
        if (lengths)
            lengths[j] = splat(2 * sqrt(sum_of(squares)));
    }
}

INLINE uintptr_t fetch_two_lines(uintptr_t address) {
    lr_fetch(address);
    lr_fetch(address + LR_CACHE_LINE);
    return address + 2 * (uintptr_t)LR_CACHE_LINE;
}

/* Adds up the products of a vector's worth of cells, lane by lane. */
INLINE void sum_products(const lr_factor_pair *pairs, const vec_dd *row, size_t rows, size_t stride,
                         const vec *lengths, bool lows, lr_ahead *ahead, vec hi[LANES],
                         vec lo[LANES]) {
    uintptr_t next = claim_ahead(ahead, rows * 2 * LR_CACHE_LINE, row);
    UNROLLED for (size_t k = 0; k < LANES; k++) {
        hi[k] = lengths[pairs[k].left] * lengths[pairs[k].right];
        lo[k] = splat(0);
    }
    for (; rows-- > 0; row += stride) {
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            const vec_dd *a = row + pairs[k].left, *b = row + pairs[k].right;
            const vec a_hi = in_register(a->hi), b_hi = in_register(b->hi);
            const vec sum = multiply_add(a_hi, b_hi, hi[k]),
                      rest = product_less(a_hi, b_hi, sum - hi[k]);
            lo[k] += lows ? multiply_add(a->lo, b_hi, multiply_add(a_hi, b->lo, rest)) : rest;
            hi[k] = sum;
        }
        next = fetch_two_lines(next);
    }
    UNROLLED for (size_t k = 0; k < LANES; k++) {
        hi[k] -= lengths[pairs[k].left] * lengths[pairs[k].right];
    }
}

/* Under one anchor, the lanes' high parts add up exactly. */
static void add_rows(const lr_tile_plan *plan, const lr_tile_rows *rows, double *sums) {
    const size_t stride = plan->factors, cells = plan->cells,
                 vectors = lr_divide_up(rows->count, LANES);
    vec *lengths = rows->scratch;
    vec_dd *factors = (vec_dd *)(lengths + stride);
    write_factors(plan, rows, factors, lengths);
    for (size_t first = 0; first < cells; first += LANES) {
        vec hi[LANES], lo[LANES];
        sum_products(plan->pairs + first, factors, vectors, stride, lengths, true, rows->ahead, hi,
                     lo);
        const vec_dd sum = {sum_each(hi), sum_each(lo)};
        store_cells(sums + first, cells,
                    normalised(loose_add(load_cells(sums + first, cells), sum)));
    }
}

/* Turns a column of some groups to run across them, less an origin that it returns. That is 0
   unless all of a group's values are near its first, so no subtraction rounds (Sterbenz). A tiny
   value does harm only where there is no larger. */
INLINE vec turn_column(const lr_tile_plan *plan, const double *values, const size_t *firsts,
                       size_t most, vec_dd *factors, size_t j, vec *length) {
    const size_t stride = plan->factors;
    vec first = {0}, far[2] = {{0}, {0}}, squares[2] = {{0}, {0}};
    for (size_t i = 0; i < most; i += LANES) {
        vec square[LANES];
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            square[k] = load(values + firsts[k] + i);
        }
        transpose_square(square);
        first = i == 0 ? *square : first;
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            vec_dd *row = factors + (i + k) * stride;
            row[j].hi = square[k];
            far[k % 2] =
                greater(only((vec_bits)row->lo & INT64_MAX, square[k] - first), far[k % 2]);
        }
    }
    const vec furthest = greater(far[0], far[1]), size = magnitude(first) + furthest;
    const vec_bits tiny = (vec_bits)(size != 0) & (vec_bits)(size < plan->least_value);
    const vec_bits near = (vec_bits)(furthest <= 0.5 * magnitude(first));
    const vec origin = nan_where(tiny, plan->intercept ? only(near, first) : splat(0));
    for (size_t i = 0; i < most; i += 2) {
        UNROLLED for (size_t k = 0; k < 2; k++) {
            vec_dd *row = factors + (i + k) * stride;
            row[j].hi = only((vec_bits)row->lo, row[j].hi - origin);
            squares[k] = multiply_add(row[j].hi, row[j].hi, squares[k]);
        }
    }
    *length = 2 * root(squares[0] + squares[1]);
    return origin;
}

/* The factors have no low parts, so that of the ones holds each row's mask. */
static void add_groups(const lr_tile_plan *plan, const lr_tile_rows *rows, const size_t *firsts,
                       lr_tile *tile) {
    const size_t stride = plan->factors, cells = plan->cells;
    vec *lengths = rows->scratch;
    vec_dd *factors = (vec_dd *)(lengths + stride);
    for (size_t at = 0; at < tile->count; at += LANES) {
        const vec counts = only(first_lanes(tile->count - at), load(tile->rows + at));
        const size_t most = (size_t)(int)most_of(counts);
        for (size_t i = 0; i < lr_round_up(most, LANES); i++) {
            const vec_bits present = (vec_bits)(counts > (double)(int)i);
            factors[i * stride] = (vec_dd){only(present, splat(1)), (vec)present};
        }
        *lengths = 2 * root(counts);
        for (size_t j = 1; j < stride; j++) {
            const vec origin = turn_column(plan, lr_col(rows->high, j - 1), firsts + at, most,
                                           factors, j, lengths + j);
            for (size_t k = 0; k < lr_min(LANES, tile->count - at); k++)
                tile->origins[at + k][j - 1].hi = origin[k];
        }
        for (size_t first = 0; first < cells; first += LANES) {
            vec hi[LANES], lo[LANES];
            sum_products(plan->pairs + first, factors, most, stride, lengths, false, rows->ahead,
                         hi, lo);
            transpose_square(hi);
            transpose_square(lo);
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                store_cells(tile->records + (at + k) * 2 * cells + first, cells,
                            (vec_dd){hi[k], lo[k]});
            }
        }
    }
}

/* Anchors would make a sum's rounding depend on later rows, so a scan has none. */
INLINE void scan(const lr_tile_plan *plan, const lr_tile_rows *rows, bool backwards, double *sums,
                 double *const *records) {
    const vec_dd *factors = rows->scratch;
    const size_t count = rows->count;
    const size_t stride = plan->factors, cells = plan->cells, vectors = lr_divide_up(count, LANES);
    for (size_t first = 0; first < cells; first += LANES) {
        const lr_factor_pair *pairs = plan->pairs + first;
        vec_dd sum = load_cells(sums + first, cells);
        uintptr_t next = claim_ahead(rows->ahead, vectors * 2 * LR_CACHE_LINE, factors);
        /* Backwards the spare lanes come first, and their steps wrap around to 0. */
        size_t step = backwards ? count - vectors * LANES : 0;
        for (size_t v = 0; v < vectors; v++) {
            const vec_dd *row = factors + (backwards ? vectors - 1 - v : v) * stride;
            vec hi[LANES], lo[LANES];
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                const vec_dd product = product_of(row[pairs[k].left], row[pairs[k].right]);
                hi[k] = product.hi;
                lo[k] = product.lo;
            }
            next = fetch_two_lines(next);
            transpose_square(hi);
            transpose_square(lo);
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                const size_t i = backwards ? LANES - 1 - k : k;
                sum = loose_add(sum, (vec_dd){hi[i], lo[i]});
                if (step < count)
                    store_cells(records[step] + first, cells, sum);
                step++;
            }
        }
        store_cells(sums + first, cells, normalised(sum));
    }
}

static void scan_rows(const lr_tile_plan *plan, const lr_tile_rows *rows, bool backwards,
                      double *sums, double *const *records) {
    write_factors(plan, rows, rows->scratch, NULL);
    if (backwards)
        scan(plan, rows, true, sums, records);
    else
        scan(plan, rows, false, sums, records);
}

#endif
