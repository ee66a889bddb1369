/* From a tile's eliminated equations to its fits' figures. Part of tiles_loops.c.

   The sum of products of columns i and j is off by at most u sqrt(reach_i reach_j), where u grows
   with the root of the rows. That bounds the error of every figure, and what can't be vouched for
   to the last digits is left to a pass over the rows or to the ordinary fit. */
#ifndef LR_TILES_FIGURES_H
#define LR_TILES_FIGURES_H

#include "kernels/tiles_dependent.h"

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

/* Bounds a target's errors, and gives 0 to each coefficient that is under its bound. The reach
   becomes that of the target and all its fitted terms. */
INLINE void bound_coefficients(const lr_tile_plan *plan, lr_tile *tile, size_t j) {
    lr_lanes_dd *w = column_cells(plan, tile, j);
    lr_tile_column *columns = tile->columns;
    for (size_t i = 1; i <= plan->features + 1; i++)
        normalise(w + i);
    EACH_VECTOR(at) {
        vec reach = load(columns[j].reach + at);
        for (size_t i = 1; i <= plan->features; i++)
            reach += load(w[i].hi + at) * load(columns[i].reach + at) * load(w[i].hi + at);
        const vec doubt = u_squared(tile, at) * (1 + load(tile->inflation + at)) * reach;
        store(columns[j].reach + at, reach);
        store(columns[j].doubt + at, doubt);
        for (size_t i = 1; i <= plan->features; i++) {
            const vec bound = doubt * load(columns[i].variance + at);
            const vec_bits real = is_real(tile, at, load(w[i].hi + at), bound);
            if (plan->ridge == 0)
                store_dd(w + i, at, only_dd(real, load_dd(w + i, at)));
        }
    }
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

static void eliminate(const lr_tile_plan *plan, lr_tile *tile) {
    const size_t features = plan->features;
    for (size_t k = 1; k <= features; k++) {
        choose_pivot(plan, tile, k);
        take_out(plan, tile, k);
    }
    judge_condition(plan, tile);
    for (size_t j = features + 1; j < column_count(plan); j++)
        bound_coefficients(plan, tile, j);
    if (plan->errors && plan->intercept)
        find_intercept_variance(plan, tile);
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
            const vec bound = load(tile->columns[j].doubt + at) * load(tile->intercept_bound + at);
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
        const vec_dd pull = times(-load(tile->columns[i].ridge + at), load_dd(w + i, at));
        squares = normalised(plus_product(squares, pull, load_dd(w + i, at)));
    }
    return squares;
}

static void conclude(const lr_tile_plan *plan, lr_tile *tile, size_t target,
                     const lr_tile_figures *figures) {
    const size_t j = 1 + plan->features + target;
    const lr_tile_column *columns = tile->columns;
    const double weight_unit = 1 / sqrt(plan->weight_scale);
    write_estimates(plan, tile, j, figures);
    EACH_VECTOR(at) {
        const vec rank = load(tile->rank + at), df = load(tile->rows + at) - rank;
        const vec error = root(u_squared(tile, at)) * load(columns[j].reach + at);
        const vec_bits saturated = plan->ridge > 0 ? (vec_bits){0} : (vec_bits)(df == 0);
        const vec_dd left = only_dd(~saturated, residual_squares(plan, tile, j, at));
        const vec explained = normalised(plus(load_dd(&columns[j].total, at), negated(left))).hi;
        const vec squares = nan_where(~saturated & ~(vec_bits)(left.hi >= 0x1p40 * error), left.hi);
        store(*figures->residual + at, root(squares) * weight_unit);
        store(*figures->odds + at, only((vec_bits)(explained > error), explained) / squares);
        give_up_unless(tile, at, (vec_bits)(error < 0x1p300));
        if (!plan->errors)
            continue;
        const vec variance = squares / df, mean = load(columns[j].mean.hi + at);
        const vec offset = plan->intercept ? load(tile->cells->hi + at) * mean * mean : (vec){0};
        store(*figures->size + at, root(load(columns[j].total.hi + at) + offset) * weight_unit);
        for (size_t i = 0; i <= plan->features; i++) {
            const vec_bits aside = (vec_bits)(load(columns[i].length + at) == 0);
            const vec factor = nan_where(aside, load(columns[i].variance + at));
            store(figures->errors[i] + at, root(factor * variance));
        }
    }
}

#endif
