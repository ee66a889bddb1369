/* Solving a tile's normal equations. See family.h for how this file is compiled.

   The first step of elimination centres the sums. The others are Gauss-Jordan steps on the upper
   triangle, the forward half of the sweep operator (Goodnight, The American Statistician 33, 1979).
   They leave in column k its regression c on the terms before it, and as its pivot d the squares of
   what is left of it. So the inverse of the Gram matrix is the sum of (-c, 1)(-c, 1)^T / d, and a
   target's column holds its coefficients.

   Normal equations lose the square of the condition number, which double-double can spare up to
   about 1e6. A pivot that is nothing but rounding marks a dependent feature, and is passed over.
   Every fit in between is given up, by a NaN in its rank. It may come back in a better basis (see
   run/batch/tile.c), which is solved in the same way and then turned back into the features.

   The sum of products of columns i and j is off by at most u sqrt(g_i g_j), where g is the gross
   squares and u grows with the root of the rows. That bounds the error of every figure, and what
   can't be vouched for to the last digits is left to the ordinary fit. */
#include "kernels/tiles_sums.h"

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
}

INLINE vec_dd origin_of(const lr_tile_plan *plan, const lr_tile *tile, size_t at, size_t j) {
#define ORIGIN(lane, place) tile->origins[at + (lane)][place]
    const vec hi = {EACH_LANE(ORIGIN, j)};
    return (vec_dd){hi, plan->lows ? (vec){EACH_LANE(ORIGIN, plan->width + j)} : (vec){0}};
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
        const vec gross = load(column->gross + at), mean = load(column->mean.hi + at);
        const vec noise = 0x1p-90 * load(tile->cells->hi + at) * mean * mean + 0x1p-60 * gross;
        store_dd(&column->total, at, total);
        store(column->length + at, total.hi);
        give_up_unless(tile, at, (vec_bits)(gross == 0) | (vec_bits)(total.hi > noise));
        give_up_unless(tile, at, (vec_bits)(gross < 0x1p300));
    }
}

INLINE void add_penalty(const lr_tile_plan *plan, lr_tile *tile, size_t j) {
    lr_tile_column *column = &tile->columns[j];
    lr_lanes_dd *own = column_cells(plan, tile, j) + j;
    EACH_VECTOR(at) {
        const vec total = load(column->total.hi + at);
        vec ridge = only((vec_bits)(total != 0), load(tile->penalty + at));
        if (plan->ridge_by_weight)
            ridge *= load(tile->cells->hi + at);
        if (plan->standardize)
            ridge *= total * load(tile->columns->reciprocal + at);
        store(column->ridge + at, ridge);
        store(column->length + at, total + ridge);
        store_dd(own, at, plus(load_dd(own, at), alone(ridge)));
    }
}

static void centre(const lr_tile_plan *given, lr_tile *restrict tile) {
    const lr_tile_plan copy = *given, *plan = &copy;
    const size_t count = column_count(plan);
    gather_records(plan, tile);
    EACH_VECTOR(at) {
        const vec weight = load(tile->cells->hi + at);
        store(tile->columns->reciprocal + at, only((vec_bits)(weight != 0), 1 / weight));
        store(tile->columns->length + at, splat(plan->intercept));
        store(tile->rank + at, splat(plan->intercept));
    }
    for (size_t j = 1; j < count; j++)
        memcpy(tile->columns[j].gross, column_cells(plan, tile, j)[own_cell(plan, j)].hi,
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

/* Decides whether feature k has a pivot. The limit is under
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
    }
}

/* Adds column k's share to the diagonal of the inverse. */
INLINE void add_variances(const lr_tile_plan *plan, lr_tile *tile, size_t k) {
    const lr_lanes_dd *cells = column_cells(plan, tile, k);
    lr_tile_column *columns = tile->columns;
    EACH_VECTOR(at) {
        const vec reciprocal = load(columns[k].reciprocal + at);
        store(columns[k].variance + at, reciprocal);
        for (size_t i = 1; i < k; i++) {
            const vec c = load(cells[i].hi + at);
            store(columns[i].variance + at, load(columns[i].variance + at) + c * reciprocal * c);
        }
    }
}

/* Gives up where too many digits are lost, or where the ordinary fit might find a lower rank: by
   its tolerance, or by the rounding of features that are far from 0. */
INLINE void judge_condition(const lr_tile_plan *plan, lr_tile *tile) {
    const double most = 0x1p46;
    const double tolerance = plan->rank_tolerance * plan->rank_tolerance;
    EACH_VECTOR(at) {
        vec inflation = {0}, offsets = {0};
        for (size_t j = 1; j <= plan->features; j++) {
            const lr_tile_column *column = &tile->columns[j];
            const vec variance = load(column->variance + at), mean = load(column->mean.hi + at);
            inflation += variance * greater(load(column->gross + at), load(column->length + at));
            offsets += mean * variance * mean;
        }
        const vec noise = 0x1p-99 * load(tile->cells->hi + at) * offsets + tolerance * inflation;
        store(tile->inflation + at, inflation);
        store(tile->intercept_bound + at, load(tile->columns->reciprocal + at) + offsets);
        give_up_unless(tile, at, (vec_bits)(inflation < most) & (vec_bits)(noise < 0x1p-8));
    }
}

/* A dependent feature's column holds its exact regression c on the terms before it, so (c, -1) is
   a null vector. Those are made orthogonal by modified Gram-Schmidt, in the caller's units, and
   taking them out of the coefficients leaves the shortest solution. */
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

INLINE vec u_squared(const lr_tile *tile, size_t at) {
    return 0x1p-200 * load(tile->rows + at);
}

/* Whether an estimate is over its own error bound. The fit is given up unless the estimate has 14
   digits, or is under the bound in a fit that is well conditioned. */
INLINE vec_bits is_real(lr_tile *tile, size_t at, vec estimate, vec squared_bound) {
    const vec square = estimate * estimate;
    const vec_bits real = (vec_bits)(square > squared_bound);
    const vec_bits zero = ~real & (vec_bits)(load(tile->inflation + at) < 0x1p20);
    give_up_unless(tile, at, zero | (vec_bits)(0x1p-92 * square >= squared_bound));
    return real;
}

/* Bounds a target's errors. The gross squares become those of it and all its fitted terms. */
INLINE void bound_errors(const lr_tile_plan *plan, lr_tile *tile, size_t j) {
    lr_lanes_dd *w = column_cells(plan, tile, j);
    lr_tile_column *columns = tile->columns;
    for (size_t i = 1; i <= plan->features + 1; i++)
        normalise(w + i);
    EACH_VECTOR(at) {
        vec gross = load(columns[j].gross + at);
        for (size_t i = 1; i <= plan->features; i++)
            gross += load(w[i].hi + at) * load(columns[i].gross + at) * load(w[i].hi + at);
        store(columns[j].gross + at, gross);
        store(columns[j].error_bound + at,
              u_squared(tile, at) * (1 + load(tile->inflation + at)) * gross);
    }
}

/* Gives 0 to each of a target's coefficients that is under its bound. */
INLINE void find_zeros(const lr_tile_plan *plan, lr_tile *tile, size_t j) {
    lr_lanes_dd *w = column_cells(plan, tile, j);
    EACH_VECTOR(at) {
        for (size_t i = 1; i <= plan->features; i++) {
            const vec bound =
                load(tile->columns[j].error_bound + at) * load(tile->columns[i].variance + at);
            const vec_bits real = is_real(tile, at, load(w[i].hi + at), bound);
            if (plan->ridge == 0)
                store_dd(w + i, at, only_dd(real, load_dd(w + i, at)));
        }
    }
}

/* Column j was summed as z_j = x_j - sum a_ij x_i, and holds its regression c on the z's before it.
   So that of x_j has a_mj + c_m - sum c_i a_mi for x_m, and the pivot is the same. The total
   follows by writing that in the pivots' own columns, which are orthogonal. */
INLINE void restore_column(const lr_tile_plan *plan, lr_tile *tile, size_t j, size_t at) {
    const size_t own = own_cell(plan, j);
    const lr_lanes_dd *a = tile->basis + lr_first_cell(plan->features, j);
    lr_lanes_dd *c = column_cells(plan, tile, j);
    lr_lanes_dd *rest = tile->basis + lr_first_cell(plan->features, column_count(plan));
    lr_tile_column *columns = tile->columns;
    vec_dd mean = plus(load_dd(&columns[j].mean, at), load_dd(a, at)), total = load_dd(c + own, at);
    for (size_t m = 1; m < own; m++) {
        vec_dd sum = plus(load_dd(a + m, at), load_dd(c + m, at));
        for (size_t i = m + 1; i < own; i++)
            sum = plus_product(sum, negated(load_dd(c + i, at)),
                               load_dd(tile->basis + lr_first_cell(plan->features, i) + m, at));
        store_dd(c + m, at, normalised(sum));
        store_dd(rest + m, at, sum);
        mean = plus_product(mean, load_dd(a + m, at), load_dd(&columns[m].mean, at));
    }
    for (size_t k = own; --k > 0;) {
        const lr_lanes_dd *earlier = column_cells(plan, tile, k);
        const vec_dd part = normalised(load_dd(rest + k, at));
        const vec_dd product = plus_product(alone(splat(0)), part, load_dd(earlier + k, at));
        total = plus_product(total, normalised(product), part);
        for (size_t m = 1; m < k; m++)
            store_dd(rest + m, at,
                     plus_product(load_dd(rest + m, at), part, load_dd(earlier + m, at)));
    }
    mean = normalised(mean);
    total = normalised(total);
    store_dd(&columns[j].mean, at, mean);
    store_dd(&columns[j].total, at, total);
    const vec about_mean =
        plan->intercept ? load(tile->cells->hi + at) * mean.hi * mean.hi : splat(0);
    store(columns[j].squares + at, total.hi + about_mean);
}

/* Each z_j was rounded to 2^-104 of the terms that made it. That moves a target's fitted values
   directly, through its coefficients, and by chance products with its residuals. A feature must be
   constant or clearly independent: any other is for the ordinary fit to judge. */
INLINE void restore_features(const lr_tile_plan *plan, lr_tile *tile, size_t at) {
    const double rounding = 0x1p-208;
    lr_tile_column *columns = tile->columns;
    vec offsets = {0}, tilt = {0};
    for (size_t j = 1; j < column_count(plan); j++) {
        const lr_lanes_dd *a = tile->basis + lr_first_cell(plan->features, j);
        const lr_lanes_dd *c = column_cells(plan, tile, j);
        const size_t own = own_cell(plan, j);
        vec size = {0}, carried = {0};
        for (size_t i = 1; i < own; i++) {
            size += load(a[i].hi + at) * load(columns[i].squares + at) * load(a[i].hi + at);
            carried += load(c[i].hi + at) * load(columns[i].noise + at) * load(c[i].hi + at);
        }
        restore_column(plan, tile, j, at);
        size += load(columns[j].squares + at);
        const vec reciprocal = load(columns[j].reciprocal + at), left = load(c[own].hi + at);
        if (j > plan->features) {
            const vec noise = rounding * size + carried;
            store(columns[j].noise + at, noise);
            store(columns[j].error_bound + at, load(columns[j].error_bound + at) + noise +
                                                   tilt * magnitude(left) / load(tile->rows + at));
            continue;
        }
        const vec_bits constant = (vec_bits)(load(columns[j].total.hi + at) == 0);
        const vec_bits clear = (vec_bits)(reciprocal * left * left > load(a[own].hi + at) * size);
        give_up_unless(tile, at, constant | clear);
        store(columns[j].noise + at, rounding * size);
        tilt += rounding * size * reciprocal;
        const vec c0 = intercept_of(plan, tile, j, at).hi;
        offsets += c0 * reciprocal * c0;
    }
    store(tile->intercept_bound + at, load(columns->reciprocal + at) + offsets);
}

/* The intercept's variance, from each feature's regression on those before it. */
INLINE void find_intercept_variance(const lr_tile_plan *plan, lr_tile *tile) {
    EACH_VECTOR(at) {
        vec variance = load(tile->columns->reciprocal + at);
        for (size_t k = 1; k <= plan->features; k++) {
            const vec_dd c = intercept_of(plan, tile, k, at);
            store_dd(column_cells(plan, tile, k), at, c);
            variance += c.hi * load(tile->columns[k].reciprocal + at) * c.hi;
        }
        store(tile->columns->variance + at, variance);
    }
}

static void eliminate(const lr_tile_plan *given, lr_tile *restrict tile) {
    const lr_tile_plan copy = *given, *plan = &copy;
    const size_t features = plan->features;
    for (size_t k = 1; k <= features; k++) {
        choose_pivot(plan, tile, k);
        add_variances(plan, tile, k);
        take_out(plan, tile, k);
    }
    judge_condition(plan, tile);
    for (size_t j = features + 1; j < column_count(plan); j++)
        bound_errors(plan, tile, j);
    if (tile->basis) {
        EACH_VECTOR(at) {
            restore_features(plan, tile, at);
        }
        for (size_t k = 1; k <= features; k++)
            add_variances(plan, tile, k);
    }
    for (size_t j = features + 1; j < column_count(plan); j++)
        find_zeros(plan, tile, j);
    if (plan->errors && plan->intercept)
        find_intercept_variance(plan, tile);
    else
        memset(tile->columns->variance, 0, sizeof(lr_lanes));
    EACH_VECTOR(at) {
        const vec full = splat((double)(features + plan->intercept));
        if (any((vec_bits)(load(tile->rank + at) < full)))
            shorten_solutions(plan, tile, at);
    }
}

/* The estimates. Predictions add the low parts. Without powers it is enough to keep their sum at
   the means, which is what cancels for timestamps. */
INLINE void write_estimates(const lr_tile_plan *plan, lr_tile *tile, size_t j,
                            const lr_tile_figures *figures) {
    lr_lanes_dd *w = column_cells(plan, tile, j);
    EACH_VECTOR(at) {
        vec_dd b = {{0}, {0}};
        if (plan->intercept) {
            b = intercept_of(plan, tile, j, at);
            const vec bound =
                load(tile->columns[j].error_bound + at) * load(tile->intercept_bound + at);
            b = only_dd(is_real(tile, at, b.hi, bound), b);
        }
        store_dd(w, at, b);
        vec low = b.lo, offsets = {0};
        for (size_t i = 0; i <= plan->features; i++) {
            const vec mean = load(tile->columns[i].mean.hi + at);
            store(figures->estimates[i] + at, load(w[i].hi + at) + 0.0); /* turns -0 into 0 */
            if (plan->powers)
                store(figures->lows[i] + at, load(w[i].lo + at));
            else if (i > 0)
                low += load(w[i].lo + at) * mean;
            offsets += magnitude(load(w[i].hi + at) * mean);
        }
        if (!plan->intercept) /* so that 0 predicts 0, unless the terms cancel */
            low = only((vec_bits)(offsets > 16 * root(load(tile->columns[j].total.hi + at) *
                                                      load(tile->columns->reciprocal + at))),
                       low);
        store(figures->lows[0] + at, low);
    }
}

/* What elimination leaves of a target's squares has the penalty in it. */
INLINE vec_dd residual_squares(const lr_tile_plan *plan, const lr_tile *tile, size_t j, size_t at) {
    const lr_lanes_dd *w = column_cells(plan, tile, j);
    vec_dd squares = load_dd(w + plan->features + 1, at);
    for (size_t i = 1; plan->ridge > 0 && i <= plan->features; i++) {
        const vec_dd gradient = times(-load(tile->columns[i].ridge + at), load_dd(w + i, at));
        squares = normalised(plus_product(squares, gradient, load_dd(w + i, at)));
    }
    return squares;
}

/* Writes a target's errors. Where its residuals may be only the rounding of y, a t needs a rule,
   unless the estimate is far above that rounding, or is 0 in an exact fit. */
INLINE void write_errors(const lr_tile_plan *plan, lr_tile *tile, size_t j, size_t at, vec left,
                         const lr_tile_figures *figures) {
    const lr_tile_column *columns = tile->columns;
    const vec variance = left / (load(tile->rows + at) - load(tile->rank + at));
    const vec mean = load(columns[j].mean.hi + at), total = load(columns[j].total.hi + at);
    const vec rounding = 0x1p-96 * load(tile->cells->hi + at) * mean * mean + 0x1p-80 * total;
    const vec_bits exact =
        (vec_bits)(variance >= 0) & (vec_bits)(left <= rounding) & (vec_bits)(total > 0);
    for (size_t i = 0; i <= plan->features; i++) {
        const vec_bits aside = (vec_bits)(load(columns[i].length + at) == 0);
        const vec factor = nan_where(aside, load(columns[i].variance + at));
        const vec estimate = load(figures->estimates[i] + at);
        store(figures->errors[i] + at, root(factor * variance));
        if (any(exact))
            give_up_unless(tile, at,
                           ~exact | ~(vec_bits)(estimate * estimate <= rounding * factor) |
                               ((vec_bits)(estimate == 0) & (vec_bits)(left == 0)));
    }
}

/* The residual squares must keep 40 bits above their error, so a fit that is exact, or nearly, is
   given up. In a basis that has taken the fit out of y it needn't be, and residuals that are within
   that basis's rounding are 0. A fit with no degrees of freedom has none. */
static void conclude(const lr_tile_plan *plan, lr_tile *tile, size_t target,
                     const lr_tile_figures *figures) {
    const size_t j = 1 + plan->features + target;
    const lr_tile_column *columns = tile->columns;
    const double weight_unit = 1 / sqrt(plan->weight_scale);
    write_estimates(plan, tile, j, figures);
    EACH_VECTOR(at) {
        const vec error = root(u_squared(tile, at)) * load(columns[j].gross + at);
        const vec noise = load(columns[j].noise + at);
        vec_dd left = residual_squares(plan, tile, j, at);
        vec_bits none = (vec_bits)(load(tile->rows + at) == load(tile->rank + at));
        none = plan->ridge > 0 ? (vec_bits){0}
                               : none | (vec_bits)(magnitude(left.hi) + error < 16 * noise);
        left = only_dd(~none, left);
        const vec explained = normalised(plus(load_dd(&columns[j].total, at), negated(left))).hi;
        const vec least = error + 2 * root(noise * load(columns[j].total.hi + at));
        store(*figures->residual + at, root(left.hi) * weight_unit);
        const vec real = only((vec_bits)(explained > least), explained);
        store(*figures->r2 + at, real / (real + left.hi));
        give_up_unless(tile, at,
                       (vec_bits)(error < 0x1p300) &
                           (none | (vec_bits)(left.hi >= 0x1p40 * error + 0x1p80 * noise)));
        if (plan->errors)
            write_errors(plan, tile, j, at, left.hi, figures);
    }
}

const lr_tile_kernel_set LR_KERNELS_OF(lr_tile_kernels) = {
    .lanes = LANES,
    .pack = pack,
    .trim_origin = trim_origin,
    .add_rows = add_rows,
    .scan_rows = scan_rows,
    .add_records = add_records,
    .centre = centre,
    .eliminate = eliminate,
    .conclude = conclude,
};
