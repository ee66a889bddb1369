/* Adding rows to a fit's normal equations. Part of tiles_loops.c.

   The vectors run along a row, not across fits, so it makes no difference how long the fits are or
   how they overlap. */
#ifndef LR_TILES_SUMS_H
#define LR_TILES_SUMS_H

#include "kernels/tiles_dd.h"

INLINE vec_dd load_pair(const double *from, size_t apart) {
    return (vec_dd){load(from), load(from + apart)};
}

INLINE void store_pair(double *to, size_t apart, vec_dd a) {
    store(to, a.hi);
    store(to + apart, a.lo);
}

/* Writes the columns of `from` along rows, with `padding` after them. Values under `least` but for
   0 become NaN. */
INLINE void pack_part(const lr_tile_plan *plan, lr_mat from, double padding, double least,
                      double *to) {
    const size_t width = plan->width, row_cells = plan->row_cells;
    for (size_t j = 0; j < width; j += LANES)
        for (size_t i = 0; i < from.rows; i += LANES) {
            vec square[LANES];
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                const vec v = j + k < from.cols ? load(lr_col(from, j + k) + i) : splat(padding);
                square[k] = nan_where((vec_bits)(v != 0) & (vec_bits)(magnitude(v) < least), v);
            }
            transpose_square(square);
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                store(to + (i + k) * row_cells + j, square[k]);
            }
        }
}

static void pack(const lr_tile_plan *plan, lr_mat values, lr_mat low, double *rows) {
    pack_part(plan, values, 1, 0x1p-150, rows);
    if (plan->lows)
        pack_part(plan, low, 0, 0, rows + plan->width);
}

/* An origin that some rows are not within a factor of 2 of gains little, and subtracting it may
   round (Sterbenz). So it becomes 0. */
static void trim_origin(const lr_tile_plan *plan, const double *rows, size_t count,
                        double *origin) {
    for (size_t j = 0; j < plan->width; j += LANES) {
        const vec from = load(origin + j);
        vec farthest = {0};
        for (size_t i = 0; i < count; i++)
            farthest = greater(farthest, magnitude(load(rows + i * plan->row_cells + j) - from));
        store(origin + j, only((vec_bits)(2 * farthest <= magnitude(from)), from));
    }
}

/* Writes a vector of a packed row less the origin, exactly, as a shifted row. Returns it. */
INLINE vec_dd shift(size_t width, bool weighted, bool has_lows, const double *row, double weight,
                    const double *origin, double *to) {
    vec_dd z = two_sum(load(row), -load(origin));
    if (has_lows)
        z = two_sum(z.hi, z.lo + (load(row + width) - load(origin + width)));
    store_pair(to, width, z);
    if (weighted)
        store_pair(to + 2 * width, width, times(splat(weight), z));
    return z;
}

/* Shifts some rows, and writes twice each column's weighted length in the shifted row after them:
   the product of two of those is an anchor. Says whether every value is a plain double. */
INLINE bool shift_rows(const lr_tile_plan *plan, bool weighted, bool has_lows, const double *rows,
                       const double *weights, size_t count, const double *origin, double *to) {
    const size_t width = plan->width, row_cells = plan->row_cells;
    double *lengths = to + (size_t)LR_MOST_ADDED * 4 * width;
    vec_bits lows = {0};
    lengths[2 * width] = 2 * sqrt((double)count);
    for (size_t j = 0; j < width; j += LANES) {
        vec squares = {0};
        for (size_t i = 0; i < count; i++) {
            const double weight = weighted ? weights[i] : 1;
            const vec_dd z = shift(width, weighted, has_lows, rows + i * row_cells + j, weight,
                                   origin + j, to + i * 4 * width + j);
            squares += z.hi * weight * z.hi;
            lows |= (vec_bits)z.lo;
        }
        store(lengths + j, 2 * root(squares));
        if (weighted)
            store(lengths + 2 * width + j, 2 * root(squares));
    }
    return !weighted && !any((vec_bits)((vec)lows != 0));
}

enum {
    MOST_STRIPS = 5 /* whose sums stay in registers */
};

/* Adds the shifted rows to `group` strips from strip `first`. */
INLINE void add_strips(const lr_tile_plan *plan, bool plain, size_t first, size_t group,
                       const double *from, const double *z, size_t count, double *to) {
    const size_t width = plan->width;
    const lr_strip *strips = plan->strips + first;
    const double *lengths = z + (size_t)LR_MOST_ADDED * 4 * width;
    vec anchors[MOST_STRIPS];
    vec_dd sums[MOST_STRIPS];
    UNROLLED for (size_t k = 0; k < group; k++) {
        anchors[k] = lengths[strips[k].factor] * load(lengths + strips[k].first);
        sums[k] = (vec_dd){anchors[k], {0}};
    }
    for (const double *end = z + count * 4 * width; z < end; z += 4 * width) {
        const double *low = pinned(z + width);
        UNROLLED for (size_t k = 0; k < group; k++) {
            const vec a = splat(z[strips[k].factor]), b = in_register(load(z + strips[k].first));
            const vec hi = multiply_add(a, b, sums[k].hi);
            if (plain)
                sums[k] = (vec_dd){hi, sums[k].lo + product_less(a, b, hi - sums[k].hi)};
            else
                sums[k] =
                    anchored_add_dd_product(sums[k], (vec_dd){a, splat(low[strips[k].factor])},
                                            (vec_dd){b, load(low + strips[k].first)});
        }
    }
    UNROLLED for (size_t k = 0; k < group; k++) {
        const size_t at = (first + k) * 2 * LANES;
        const vec_dd sum = {sums[k].hi - anchors[k], sums[k].lo};
        store_pair(to + at, LANES, normalised(plus(load_pair(from + at, LANES), sum)));
    }
}

INLINE void add_shifted(const lr_tile_plan *plan, bool plain, const double *from, const double *z,
                        size_t count, double *to) {
    size_t k = 0;
    for (; k + MOST_STRIPS <= plan->strip_count; k += MOST_STRIPS)
        add_strips(plan, plain, k, MOST_STRIPS, from, z, count, to);
    for (; k + 3 <= plan->strip_count; k += 3)
        add_strips(plan, plain, k, 3, from, z, count, to);
    for (; k < plan->strip_count; k++)
        add_strips(plan, plain, k, 1, from, z, count, to);
}

static void add_rows(const lr_tile_plan *plan, const double *from, const double *rows,
                     const double *weights, size_t count, const double *origin, double *scratch,
                     double *to) {
    const bool plain =
        plan->weighted || plan->lows
            ? shift_rows(plan, plan->weighted, plan->lows, rows, weights, count, origin, scratch)
            : shift_rows(plan, false, false, rows, weights, count, origin, scratch);
    if (plain)
        add_shifted(plan, true, from, scratch, count, to);
    else
        add_shifted(plan, false, from, scratch, count, to);
}

/* A scan of `group` strips from strip `first`. Anchors would make a sum's rounding depend on later
   rows, so there are none. */
INLINE void scan_strips(const lr_tile_plan *plan, lr_scan scan, size_t first, size_t group,
                        const double *z) {
    const size_t width = plan->width, at = first * 2 * LANES, pair = (size_t)2 * LANES;
    const ptrdiff_t step = scan.direction * (ptrdiff_t)plan->record_cells;
    const lr_strip *strips = plan->strips + first;
    vec_dd sums[MOST_STRIPS];
    UNROLLED for (size_t k = 0; k < group; k++) {
        sums[k] = load_pair(scan.from + at + k * pair, LANES);
    }
    for (size_t i = 0; i < scan.count; i++, z += 4 * width) {
        const double *low = pinned(z + width), *addend = scan.addends ? scan.addends[i] + at : NULL;
        double *to = scan.records + (ptrdiff_t)i * step + at;
        UNROLLED for (size_t k = 0; k < group; k++) {
            const vec_dd a = {splat(z[strips[k].factor]), splat(low[strips[k].factor])};
            const vec_dd b = {load(z + strips[k].first), load(low + strips[k].first)};
            sums[k] = plus_product(sums[k], a, b);
            store_pair(to + k * pair, LANES,
                       addend ? plus(load_pair(addend + k * pair, LANES), sums[k]) : sums[k]);
        }
    }
    UNROLLED for (size_t k = 0; k < group; k++) {
        store_pair(scan.total + at + k * pair, LANES, normalised(sums[k]));
    }
}

static void scan_rows(const lr_tile_plan *plan, const lr_scan *scan, const double *rows,
                      const double *weights, const double *origin, double *scratch) {
    const size_t width = plan->width, count = scan->count;
    const bool weighted = plan->weighted, has_lows = plan->lows;
    const ptrdiff_t direction = scan->direction, step = direction * (ptrdiff_t)plan->row_cells;
    for (size_t j = 0; j < width; j += LANES)
        for (size_t i = 0; i < count; i++)
            shift(width, weighted, has_lows, rows + (ptrdiff_t)i * step + j,
                  weights[(ptrdiff_t)i * direction], origin + j, scratch + i * 4 * width + j);
    size_t k = 0;
    for (; k + MOST_STRIPS <= plan->strip_count; k += MOST_STRIPS)
        scan_strips(plan, *scan, k, MOST_STRIPS, scratch);
    for (; k < plan->strip_count; k++)
        scan_strips(plan, *scan, k, 1, scratch);
}

static void add_records(const lr_tile_plan *plan, const double *a, const double *b, double *to) {
    for (size_t k = 0, end = plan->record_cells; k < end; k += (size_t)2 * LANES)
        store_pair(to + k, LANES, plus(load_pair(a + k, LANES), load_pair(b + k, LANES)));
}

#endif
