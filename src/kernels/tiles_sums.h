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
        const vec half = 0.5 * magnitude(from);
        vec_bits near = (vec_bits)(half >= 0);
        for (size_t i = 0; i < count; i++)
            near &= (vec_bits)(magnitude(load(rows + i * plan->row_cells + j) - from) <= half);
        store(origin + j, only(near, from));
    }
}

/* Writes a vector of a shifted row's part in both its places. The vectors of a row must be written
   from the last, whose padding the second copy then covers. */
INLINE void store_twice(size_t values, double *to, vec a) {
    store(to, a);
    store(to + values, a);
}

/* Writes a vector of a packed row less the origin, exactly, as a shifted row; if `plain`, only its
   high part. Returns it. */
INLINE vec_dd shift(const lr_tile_plan *plan, bool plain, const double *row, double weight,
                    const double *origin, double *to) {
    const size_t width = plan->width, values = plan->features + plan->targets + 1;
    vec_dd z = two_sum(load(row), -load(origin));
    if (plain) {
        store_twice(values, to, z.hi);
        return z;
    }
    if (plan->lows)
        z = two_sum(z.hi, z.lo + (load(row + width) - load(origin + width)));
    store_twice(values, to, z.hi);
    store_twice(values, to + 2 * width, z.lo);
    if (plan->weighted) {
        const vec_dd product = times(splat(weight), z);
        store(to + 4 * width, product.hi);
        store(to + 6 * width, product.lo);
    }
    return z;
}

/* Shifts some rows, and writes twice each column's weighted length in the shifted row after them:
   the product of two of those is an anchor. Says whether every low part is 0. */
INLINE bool shift_rows(const lr_tile_plan *plan, bool plain, const double *rows,
                       const double *weights, size_t count, const double *origin, double *to) {
    const size_t width = plan->width;
    double *lengths = to + (size_t)LR_MOST_ADDED * 8 * width;
    vec_bits lows = {0};
    for (size_t j = width; j > 0;) {
        vec squares = {0};
        j -= LANES;
        for (size_t i = 0; i < count; i++) {
            const double weight = !plain && plan->weighted ? weights[i] : 1;
            const vec_dd z = shift(plan, plain, rows + i * plan->row_cells + j, weight, origin + j,
                                   to + i * 8 * width + j);
            squares += z.hi * weight * z.hi;
            lows |= (vec_bits)z.lo;
        }
        store_twice(plan->features + plan->targets + 1, lengths + j, 2 * root(squares));
    }
    return !any((vec_bits)((vec)lows != 0));
}

/* Repeats a statement for the strips from `first`, `group` at a time, whose sums stay in registers.
 */
enum {
    MOST_STRIPS = 4
};
#define EACH_GROUP(plan, statement)                                                                \
    for (size_t first = 0, left; (left = (plan)->strip_count - first) > 0;                         \
         first += lr_min(left, MOST_STRIPS)) {                                                     \
        if (left >= MOST_STRIPS) {                                                                 \
            const size_t group = MOST_STRIPS;                                                      \
            statement;                                                                             \
        } else if (left == 3) {                                                                    \
            const size_t group = 3;                                                                \
            statement;                                                                             \
        } else if (left == 2) {                                                                    \
            const size_t group = 2;                                                                \
            statement;                                                                             \
        } else {                                                                                   \
            const size_t group = 1;                                                                \
            statement;                                                                             \
        }                                                                                          \
    }

/* Adds the shifted rows to `group` strips from strip `first`. */
INLINE void add_strips(const lr_tile_plan *plan, bool plain, size_t first, size_t group,
                       const double *from, const double *z, size_t count, double *to) {
    const size_t width = plan->width, weighted = !plain && plan->weighted ? 4 * width : 0;
    const lr_strip *strips = plan->strips + first;
    const double *lengths = z + (size_t)LR_MOST_ADDED * 8 * width;
    vec anchors[MOST_STRIPS];
    vec_dd sums[MOST_STRIPS];
    UNROLLED for (size_t k = 0; k < group; k++) {
        anchors[k] = load(lengths + strips[k].first) * load(lengths + strips[k].second);
        sums[k] = (vec_dd){anchors[k], {0}};
    }
    for (const double *end = z + count * 8 * width; z < end; z += 8 * width) {
        UNROLLED for (size_t k = 0; k < group; k++) {
            const double *left = z + weighted + strips[k].first, *right = z + strips[k].second;
            const vec a = in_register(load(left)), b = in_register(load(right));
            const vec hi = multiply_add(a, b, sums[k].hi);
            if (plain)
                sums[k] = (vec_dd){hi, sums[k].lo + product_less(a, b, hi - sums[k].hi)};
            else
                sums[k] = anchored_add_dd_product(sums[k], (vec_dd){a, load(left + 2 * width)},
                                                  (vec_dd){b, load(right + 2 * width)});
        }
    }
    UNROLLED for (size_t k = 0; k < group; k++) {
        const size_t at = (first + k) * 2 * LANES;
        const vec_dd sum = {sums[k].hi - anchors[k], sums[k].lo};
        store_pair(to + at, LANES, normalised(plus(load_pair(from + at, LANES), sum)));
    }
}

/* Here and below, a copy of the plan can't be changed by a store, and so stays in registers. */
static void add_rows(const lr_tile_plan *given, const double *from, const double *rows,
                     const double *weights, size_t count, const double *origin, double *scratch,
                     double *to) {
    const lr_tile_plan plan = *given;
    if (!plan.weighted && !plan.lows &&
        shift_rows(&plan, true, rows, weights, count, origin, scratch)) {
        EACH_GROUP(&plan, add_strips(&plan, true, first, group, from, scratch, count, to))
    } else {
        shift_rows(&plan, false, rows, weights, count, origin, scratch);
        EACH_GROUP(&plan, add_strips(&plan, false, first, group, from, scratch, count, to))
    }
}

/* A scan of `group` strips from strip `first`. Anchors would make a sum's rounding depend on later
   rows, so there are none. */
INLINE void scan_strips(const lr_tile_plan *plan, lr_scan scan, size_t first, size_t group,
                        const double *z) {
    const size_t width = plan->width, at = first * 2 * LANES, pair = (size_t)2 * LANES;
    const size_t weighted = plan->weighted ? 4 * width : 0;
    const ptrdiff_t step = scan.direction * (ptrdiff_t)plan->record_cells;
    lr_strip strips[MOST_STRIPS];
    vec_dd sums[MOST_STRIPS];
    UNROLLED for (size_t k = 0; k < group; k++) {
        strips[k] = plan->strips[first + k];
        sums[k] = load_pair(scan.from + at + k * pair, LANES);
    }
    for (size_t i = 0; i < scan.count; i++, z += 8 * width) {
        const double *addend = scan.addends ? scan.addends[i] + at : NULL;
        double *to = scan.records + (ptrdiff_t)i * step + at;
        UNROLLED for (size_t k = 0; k < group; k++) {
            sums[k] = plus_product(sums[k], load_pair(z + weighted + strips[k].first, 2 * width),
                                   load_pair(z + strips[k].second, 2 * width));
            store_pair(to + k * pair, LANES,
                       addend ? plus(load_pair(addend + k * pair, LANES), sums[k]) : sums[k]);
        }
    }
    UNROLLED for (size_t k = 0; k < group; k++) {
        store_pair(scan.total + at + k * pair, LANES, normalised(sums[k]));
    }
}

static void scan_rows(const lr_tile_plan *given, const lr_scan *scan, const double *rows,
                      const double *weights, const double *origin, double *scratch) {
    const lr_tile_plan plan = *given;
    const ptrdiff_t direction = scan->direction, step = direction * (ptrdiff_t)plan.row_cells;
    for (size_t j = plan.width, count = scan->count; j > 0;) {
        j -= LANES;
        for (size_t i = 0; i < count; i++)
            shift(&plan, false, rows + (ptrdiff_t)i * step + j, weights[(ptrdiff_t)i * direction],
                  origin + j, scratch + i * 8 * plan.width + j);
    }
    EACH_GROUP(&plan, scan_strips(&plan, *scan, first, group, scratch))
}

static void add_records(const lr_tile_plan *plan, const double *a, const double *b, double *to) {
    for (size_t k = 0, end = plan->record_cells; k < end; k += (size_t)2 * LANES)
        store_pair(to + k, LANES, plus(load_pair(a + k, LANES), load_pair(b + k, LANES)));
}

#endif
