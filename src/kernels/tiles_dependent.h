/* Dependent features in a tile. Part of tiles_loops.c.

   A dependent feature's column holds its exact regression c on the terms before it, so (c, -1) is
   a null vector. Those are made orthogonal by modified Gram-Schmidt, in the caller's units, and
   taking them out of the coefficients leaves the shortest solution. */
#ifndef LR_TILES_DEPENDENT_H
#define LR_TILES_DEPENDENT_H

#include "kernels/tiles_solve.h"

INLINE vec_bits is_dependent(const lr_tile *tile, size_t k, size_t at) {
    const lr_tile_column *column = &tile->columns[k];
    return (vec_bits)(load(column->reciprocal + at) == 0) &
           (vec_bits)(load(column->length + at) != 0);
}

/* The intercept of the regression that column j holds: its mean, less the means that it is fitted
   with. */
INLINE vec_dd intercept_of(const lr_tile_plan *plan, const lr_tile *tile, size_t j, size_t at) {
    const lr_lanes_dd *cells = column_cells(plan, tile, j);
    vec_dd sum = load_dd(&tile->columns[j].mean, at);
    for (size_t i = 1, end = own_cell(plan, j); i < end; i++)
        sum =
            plus_product(sum, negated(load_dd(cells + i, at)), load_dd(&tile->columns[i].mean, at));
    return normalised(sum);
}

/* Whether an entry of a null vector is real, given its square and that of the whole. One that is
   neither clearly so nor clearly rounding gives the fit up. */
INLINE vec_bits takes_part(lr_tile *tile, size_t at, vec_bits dependent, vec square, vec whole,
                           double clear) {
    const vec_bits real = (vec_bits)(square > clear * whole);
    give_up_unless(tile, at, ~dependent | real | (vec_bits)(square <= 0x1p-96 * whole));
    return dependent & real;
}

/* Makes column k a null vector, with exact zeros where a feature takes no part. Features in very
   different units would make such vectors nearly parallel. */
INLINE void make_null_vector(const lr_tile_plan *plan, lr_tile *tile, size_t k, size_t at) {
    const vec_bits dependent = is_dependent(tile, k, at);
    lr_lanes_dd *cells = column_cells(plan, tile, k);
    const lr_tile_column *columns = tile->columns;
    vec size = load(columns[k].length + at), offsets = {0};
    for (size_t i = 1; i < k; i++)
        size += load(cells[i].hi + at) * load(columns[i].length + at) * load(cells[i].hi + at);
    for (size_t i = 1; i < k; i++) {
        const vec_dd c = load_dd(cells + i, at);
        const vec square = c.hi * load(columns[i].length + at) * c.hi;
        const vec_bits real = takes_part(tile, at, dependent, square, size, 0x1p-48);
        give_up_unless(tile, at, ~real | (vec_bits)(magnitude(c.hi) < 0x1p28));
        store_dd(cells + i, at, only_dd(~dependent | real, c));
        offsets += magnitude(only(real, c.hi * load(columns[i].mean.hi + at)));
    }
    store_dd(cells + k, at, choose_dd(dependent, alone(splat(-1)), load_dd(cells + k, at)));
    if (!plan->intercept)
        return;
    const vec_dd c = intercept_of(plan, tile, k, at);
    const vec whole = offsets * offsets + size * load(columns->reciprocal + at);
    const vec_bits real = takes_part(tile, at, dependent, c.hi * c.hi, whole, 0x1p-80);
    store_dd(cells, at, only_dd(~dependent | real, c));
}

/* Takes null vector k out of column j, in the lanes of the mask. */
INLINE void project(const lr_tile_plan *plan, lr_tile *tile, size_t k, size_t j, size_t at,
                    vec_bits mask) {
    const lr_lanes_dd *null = column_cells(plan, tile, k);
    lr_lanes_dd *cells = column_cells(plan, tile, j);
    vec_dd squares = {{0}, {0}}, products = {{0}, {0}};
    for (size_t i = 1; i <= k; i++) {
        squares = plus_product(squares, load_dd(null + i, at), load_dd(null + i, at));
        products = plus_product(products, load_dd(null + i, at), load_dd(cells + i, at));
    }
    const vec_dd multiple = quotient(normalised(products), squares, 1 / squares.hi);
    for (size_t i = 1; i <= k; i++) {
        const vec_dd before = load_dd(cells + i, at);
        const vec_dd after = plus_product(before, negated(multiple), load_dd(null + i, at));
        store_dd(cells + i, at, choose_dd(mask, normalised(after), before));
    }
}

/* No term in a null vector is estimable. */
INLINE void spoil_variances(const lr_tile_plan *plan, lr_tile *tile, size_t k, size_t at) {
    const lr_lanes_dd *null = column_cells(plan, tile, k);
    for (size_t i = plan->intercept ? 0 : 1; i <= k; i++) {
        double *variance = tile->columns[i].variance + at;
        const vec_bits real = is_dependent(tile, k, at) & (vec_bits)(load(null[i].hi + at) != 0);
        store(variance, nan_where(real, load(variance)));
    }
}

INLINE void shorten_solutions(const lr_tile_plan *plan, lr_tile *tile, size_t at) {
    const size_t features = plan->features;
    for (size_t k = 1; k <= features; k++)
        if (any(is_dependent(tile, k, at))) {
            make_null_vector(plan, tile, k, at);
            spoil_variances(plan, tile, k, at);
        }
    for (size_t k = 1; k <= features; k++) {
        const vec_bits dependent = is_dependent(tile, k, at);
        for (size_t j = k + 1; any(dependent) && j < column_count(plan); j++) {
            const vec_bits mask = j > features ? dependent : dependent & is_dependent(tile, j, at);
            if (any(mask))
                project(plan, tile, k, j, at, mask);
        }
    }
}

#endif
