/* Solving a tile's normal equations. Part of tiles_loops.c.

   The first step of elimination centres the sums. The others are Gauss-Jordan steps on the upper
   triangle, the forward half of the sweep operator (Goodnight, The American Statistician 33, 1979).
   They leave in column k its regression c on the terms before it, and as its pivot d the squares of
   what is left of it. So the inverse of the Gram matrix is the sum of (-c, 1)(-c, 1)^T / d, and a
   target's column holds its coefficients.

   Normal equations lose the square of the condition number, which double-double can spare up to
   about 1e6. A pivot that is nothing but rounding marks a dependent feature, and is passed over.
   Every fit in between is given up, by a NaN in its rank. */
#ifndef LR_TILES_SOLVE_H
#define LR_TILES_SOLVE_H

#include "kernels/tiles_dd.h"

INLINE lr_lanes_dd *column_cells(const lr_tile_plan *plan, const lr_tile *tile, size_t column) {
    return tile->cells + lr_first_cell(plan->features, column);
}

/* Where a column's product with itself is among its cells. */
INLINE size_t own_cell(const lr_tile_plan *plan, size_t column) {
    return lr_min(column, plan->features + 1);
}

INLINE size_t column_count(const lr_tile_plan *plan) {
    return 1 + plan->features + plan->targets;
}

INLINE void give_up_unless(lr_tile *tile, size_t at, vec_bits sound) {
    store(tile->rank + at, nan_where(~sound, load(tile->rank + at)));
}

/* Turns the records, which run along the sums, into cells, which run across the fits. */
INLINE void gather_records(const lr_tile_plan *plan, lr_tile *tile) {
    const size_t record_cells = plan->record_cells, *places = plan->cells;
    const double *records = tile->records;
    lr_lanes_dd *cells = tile->cells;
    for (size_t first = 0; 2 * first < record_cells; first += LANES)
        EACH_VECTOR(at) {
            vec hi[LANES], lo[LANES];
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                hi[k] = load(records + (at + k) * record_cells + 2 * first);
                lo[k] = load(records + (at + k) * record_cells + 2 * first + LANES);
            }
            transpose_square(hi);
            transpose_square(lo);
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                store_dd(cells + places[first + k], at, (vec_dd){hi[k], lo[k]});
            }
        }
    if (!plan->weighted)
        EACH_VECTOR(at) {
            store_dd(cells, at, alone(load(tile->rows + at)));
        }
}

INLINE vec_dd origin_of(const lr_tile_plan *plan, const lr_tile *tile, size_t at, size_t j) {
#define ORIGIN(lane, place) tile->origins[at + (lane)][place]
    const vec hi = {EACH_LANE(ORIGIN, j)};
    return (vec_dd){hi, plan->powers ? (vec){EACH_LANE(ORIGIN, plan->width + j)} : (vec){0}};
#undef ORIGIN
}

INLINE void subtract_product(lr_lanes_dd *from, const lr_lanes_dd *a, const lr_lanes_dd *b) {
    UNROLLED EACH_VECTOR(at) {
        store_dd(from, at,
                 plus_product(load_dd(from, at), negated(load_dd(a, at)), load_dd(b, at)));
    }
}

INLINE void normalise(lr_lanes_dd *a) {
    UNROLLED EACH_VECTOR(at) {
        store_dd(a, at, normalised(load_dd(a, at)));
    }
}

/* Takes column k out of each later one. Those are taken from the last, so that row k is still
   undivided where it is needed. */
INLINE void take_out(const lr_tile_plan *plan, lr_tile *tile, size_t k) {
    const size_t features = plan->features, count = column_count(plan);
    const lr_lanes_dd *pivots = column_cells(plan, tile, k);
    const double *reciprocal = tile->columns[k].reciprocal;
    for (size_t j = k + 1; j < count; j++)
        normalise(column_cells(plan, tile, j) + k);
    for (size_t j = count; --j > k;) {
        lr_lanes_dd *cells = column_cells(plan, tile, j), multiple;
        UNROLLED EACH_VECTOR(at) {
            store_dd(
                &multiple, at,
                quotient(load_dd(cells + k, at), load_dd(pivots + k, at), load(reciprocal + at)));
        }
        for (size_t i = 1; i < k; i++)
            subtract_product(cells + i, pivots + i, &multiple);
        for (size_t i = k + 1; i < j && i <= features; i++)
            subtract_product(cells + i, column_cells(plan, tile, i) + k, &multiple);
        subtract_product(cells + own_cell(plan, j), cells + k, &multiple);
        cells[k] = multiple;
    }
}

/* The mean is the origin and the regression on the ones. Without an intercept the origin is 0, and
   the ones haven't been taken out. */
INLINE void find_mean(const lr_tile_plan *plan, lr_tile *tile, size_t j) {
    const lr_lanes_dd *cells = column_cells(plan, tile, j);
    EACH_VECTOR(at) {
        const vec_dd mean = plan->intercept
                                ? plus(origin_of(plan, tile, at, j - 1), load_dd(cells, at))
                                : quotient(load_dd(cells, at), load_dd(tile->cells, at),
                                           load(tile->columns->reciprocal + at));
        store_dd(&tile->columns[j].mean, at, normalised(mean));
    }
}

/* A constant is exactly 0 about the origin. A feature that varies by little more than its own
   rounding may count as constant too, which the ordinary fit must decide. */
INLINE void measure_column(const lr_tile_plan *plan, lr_tile *tile, size_t j) {
    lr_tile_column *column = &tile->columns[j];
    const lr_lanes_dd *own = column_cells(plan, tile, j) + own_cell(plan, j);
    EACH_VECTOR(at) {
        const vec_dd total = normalised(load_dd(own, at));
        const vec reach = load(column->reach + at), mean = load(column->mean.hi + at);
        const vec noise = 0x1p-90 * load(tile->cells->hi + at) * mean * mean + 0x1p-60 * reach;
        store_dd(&column->total, at, total);
        store(column->length + at, total.hi);
        give_up_unless(tile, at, (vec_bits)(reach == 0) | (vec_bits)(total.hi > noise));
        give_up_unless(tile, at, (vec_bits)(reach < 0x1p300));
    }
}

INLINE void add_penalty(const lr_tile_plan *plan, lr_tile *tile, size_t j) {
    lr_tile_column *column = &tile->columns[j];
    lr_lanes_dd *own = column_cells(plan, tile, j) + j;
    EACH_VECTOR(at) {
        const vec total = load(column->total.hi + at);
        vec ridge = only((vec_bits)(total != 0), splat(plan->ridge));
        if (plan->ridge_by_weight)
            ridge *= load(tile->cells->hi + at);
        if (plan->standardize)
            ridge *= total * load(tile->columns->reciprocal + at);
        store(column->ridge + at, ridge);
        store(column->length + at, total + ridge);
        store_dd(own, at, plus(load_dd(own, at), alone(ridge)));
    }
}

static void centre(const lr_tile_plan *plan, lr_tile *tile) {
    const size_t count = column_count(plan);
    gather_records(plan, tile);
    EACH_VECTOR(at) {
        const vec weight = load(tile->cells->hi + at);
        store(tile->columns->reciprocal + at, only((vec_bits)(weight != 0), 1 / weight));
        store(tile->columns->length + at, splat(plan->intercept));
        store(tile->rank + at, splat(plan->intercept));
    }
    for (size_t j = 1; j < count; j++)
        memcpy(tile->columns[j].reach, column_cells(plan, tile, j)[own_cell(plan, j)].hi,
               sizeof(lr_lanes));
    if (plan->intercept)
        take_out(plan, tile, 0);
    for (size_t j = 1; j < count; j++) {
        find_mean(plan, tile, j);
        measure_column(plan, tile, j);
        if (plan->ridge > 0 && j <= plan->features)
            add_penalty(plan, tile, j);
    }
}

/* Decides whether feature k has a pivot, and adds its share to the variances. The limit is under
   lr_rank_noise() of the features that make it up, and well over the rounding of the sums. */
INLINE void choose_pivot(const lr_tile_plan *plan, lr_tile *tile, size_t k) {
    lr_lanes_dd *cells = column_cells(plan, tile, k);
    lr_tile_column *columns = tile->columns;
    for (size_t i = 1; i <= k; i++)
        normalise(cells + i);
    EACH_VECTOR(at) {
        const vec pivot = load(cells[k].hi + at), length = load(columns[k].length + at);
        vec size = length;
        for (size_t i = 1; i < k; i++)
            size += load(cells[i].hi + at) * load(columns[i].length + at) * load(cells[i].hi + at);
        const vec_bits aside = (vec_bits)(length == 0);
        const vec_bits kept = ~aside & (vec_bits)(pivot > 0x1p-93 * size);
        const vec_bits dependent = (vec_bits)(magnitude(pivot) <= 0x1p-93 * size);
        const vec reciprocal = only(kept, 1 / pivot);
        store(tile->rank + at, load(tile->rank + at) + only(kept, splat(1)));
        give_up_unless(tile, at, plan->ridge > 0 ? aside | kept : aside | kept | dependent);
        store(columns[k].reciprocal + at, reciprocal);
        store(columns[k].variance + at, reciprocal);
        for (size_t i = 1; i < k; i++) {
            const vec c = load(cells[i].hi + at);
            store(columns[i].variance + at, load(columns[i].variance + at) + c * reciprocal * c);
        }
    }
}

/* Gives up where too many digits are lost, or where the ordinary fit might find a lower rank: by
   its tolerance, or by the rounding of features that are far from 0. Its errors lose the
   condition number, and a batch's are to agree with them, so with errors the limit is lower. */
INLINE void judge_condition(const lr_tile_plan *plan, lr_tile *tile) {
    const double most = plan->errors ? 0x1p32 : 0x1p46;
    const double tolerance = plan->rank_tolerance * plan->rank_tolerance;
    EACH_VECTOR(at) {
        vec inflation = {0}, offsets = {0};
        for (size_t j = 1; j <= plan->features; j++) {
            const lr_tile_column *column = &tile->columns[j];
            const vec variance = load(column->variance + at), mean = load(column->mean.hi + at);
            inflation += variance * greater(load(column->reach + at), load(column->length + at));
            offsets += mean * variance * mean;
        }
        const vec noise = 0x1p-99 * load(tile->cells->hi + at) * offsets + tolerance * inflation;
        store(tile->inflation + at, inflation);
        store(tile->intercept_bound + at, load(tile->columns->reciprocal + at) + offsets);
        give_up_unless(tile, at, (vec_bits)(inflation < most) & (vec_bits)(noise < 0x1p-8));
    }
}

#endif
