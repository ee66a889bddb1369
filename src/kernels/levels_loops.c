/* The family of levels.h. A block lies by columns and a table by rows, so squares of cells are
   transposed on their way between the two. */
#include "kernels/levels.h"

#include "kernels/ahead.h"
#include "kernels/simd_dd.h"

enum {
    LOOK_AHEAD = 48 /* rows */
};

/* A large table is read at random, so its rows are asked for some way ahead of row i. */
INLINE void fetch_rows(lr_by_level table, lr_row_levels levels, size_t i) {
    const size_t later = levels.first + i + LOOK_AHEAD;
    for (size_t list = 0; list < levels.count && later + LANES <= levels.length; list++) {
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            __builtin_prefetch(table.values + levels.lists[list][later + k] * table.stride);
        }
    }
}

/* The values of a list at row i of a block; or NULL if they are all 1. */
INLINE const double *values_at(lr_row_levels levels, size_t list, size_t i) {
    return levels.values && levels.values[list] ? levels.values[list] + levels.first + i : NULL;
}

/* The square of cells from (i, j), each row times its factor, as rows. */
INLINE void load_rows(lr_mat a, size_t i, size_t j, vec factors, vec square[LANES]) {
    UNROLLED for (size_t k = 0; k < LANES; k++) {
        square[k] = j + k < a.cols ? load(lr_col(a, j + k) + i) * factors : splat(0);
    }
    transpose_square(square);
}

static void add_rows(lr_mat a, const double *weights, lr_row_levels levels, lr_by_level table,
                     lr_ahead *ahead) {
    lr_ahead next = *ahead; /* a copy can stay in registers */
    for (size_t i = 0; i < a.rows; i += LANES) {
        fetch_rows(table, levels, i);
        for (size_t line = 0; line < LANES; line++)
            lr_fetch(claim_ahead(&next, 64, a.values));
        for (size_t j = 0; j < a.cols; j += LANES) {
            vec square[LANES];
            load_rows(a, i, j, weights ? load(weights + i) : splat(1), square);
            for (size_t list = 0; list < levels.count; list++) {
                const uint32_t *at = levels.lists[list] + levels.first + i;
                const double *values = values_at(levels, list, i);
                UNROLLED for (size_t k = 0; k < LANES; k++) {
                    double *to = table.values + at[k] * table.stride + j;
                    store(to, load(to) + (values ? square[k] * values[k] : square[k]));
                }
            }
        }
    }
}

static void add_exactly(lr_dd_mat a, lr_row_levels levels, lr_by_level table, double *table_low) {
    for (size_t i = 0; i < a.high.rows; i += LANES) {
        fetch_rows(table, levels, i);
        fetch_rows((lr_by_level){table_low, table.stride}, levels, i);
        for (size_t j = 0; j < a.high.cols; j += LANES) {
            vec high[LANES], low[LANES];
            load_rows(a.high, i, j, splat(1), high);
            load_rows(a.low, i, j, splat(1), low);
            for (size_t list = 0; list < levels.count; list++) {
                const double *values = values_at(levels, list, i);
                UNROLLED for (size_t k = 0; k < LANES; k++) {
                    const size_t at = levels.lists[list][levels.first + i + k] * table.stride + j;
                    const vec_dd row = {high[k], low[k]};
                    const vec_dd term = values ? times(splat(values[k]), row) : row;
                    const vec_dd sum = two_sum(load(table.values + at), term.hi);
                    const vec rest = sum.lo + (load(table_low + at) + term.lo),
                              whole = sum.hi + rest;
                    store(table.values + at, whole);
                    store(table_low + at, rest - (whole - sum.hi));
                }
            }
        }
    }
}

INLINE void look_up(const double *table, size_t stride, const uint32_t *at, vec square[LANES]) {
    UNROLLED for (size_t k = 0; k < LANES; k++) {
        square[k] = load(table + at[k] * stride);
    }
    transpose_square(square);
}

/* The square of cells from row i, in `cols` columns from j. */
INLINE void take_square(lr_by_level table, const double *table_low, lr_row_levels levels,
                        lr_dd_mat a, lr_mat low, size_t i, size_t j, size_t cols) {
    vec_dd rest[LANES];
    vec square[LANES];
    UNROLLED for (size_t k = 0; k < cols; k++) {
        rest[k] = (vec_dd){load(lr_col(a.high, j + k) + i),
                           j + k < a.low.cols ? load(lr_col(a.low, j + k) + i) : splat(0)};
    }
    for (size_t list = 0; list < levels.count; list++) {
        const uint32_t *at = levels.lists[list] + levels.first + i;
        const double *values = values_at(levels, list, i);
        look_up(table.values + j, table.stride, at, square);
        UNROLLED for (size_t k = 0; k < cols; k++) {
            if (!values)
                continue;
            const vec_dd product = times(load(values), alone(square[k]));
            square[k] = product.hi;
            rest[k].lo -= product.lo;
        }
        UNROLLED for (size_t k = 0; k < cols; k++) {
            const vec_dd less = two_sum(rest[k].hi, -square[k]);
            rest[k] = (vec_dd){less.hi, rest[k].lo + less.lo};
        }
        if (!table_low)
            continue;
        look_up(table_low + j, table.stride, at, square);
        UNROLLED for (size_t k = 0; k < cols; k++) {
            rest[k].lo -= values ? square[k] * load(values) : square[k];
        }
    }
    UNROLLED for (size_t k = 0; k < cols; k++) {
        const vec_dd sum = two_sum(rest[k].hi, rest[k].lo);
        store(lr_col(a.high, j + k) + i, sum.hi);
        if (low.values)
            store(lr_col(low, j + k) + i, sum.lo);
    }
}

static void take_rows(lr_by_level table, const double *table_low, lr_row_levels levels, lr_dd_mat a,
                      lr_mat low) {
    for (size_t j = 0; j < a.high.cols; j += LANES) {
        UNROLLED for (size_t cols = LANES; cols > 0; cols--) {
            if (cols != lr_min(LANES, a.high.cols - j))
                continue;
            for (size_t i = 0; i < a.high.rows; i += LANES) {
                if (j == 0)
                    fetch_rows(table, levels, i);
                take_square(table, table_low, levels, a, low, i, j, cols);
            }
        }
    }
}

static void spread(const lr_edge *edges, size_t count, const double *row, lr_by_level table) {
    for (size_t j = 0; j < table.stride; j += LANES) {
        const vec value = load(row + j);
        for (size_t k = 0; k < count; k++) {
            double *to = table.values + edges[k].node * table.stride + j;
            store(to, multiply_add(splat(edges[k].weight), value, load(to)));
        }
    }
}

static void gather(const lr_edge *edges, size_t count, lr_by_level table, double *row) {
    for (size_t j = 0; j < table.stride; j += LANES) {
        vec sum = load(row + j);
        for (size_t k = 0; k < count; k++)
            sum = multiply_add(splat(edges[k].weight),
                               load(table.values + edges[k].node * table.stride + j), sum);
        store(row + j, sum);
    }
}

/* One or two vectors of a table's row. */
typedef struct {
    vec of[2];
} strip;

/* What the loops over cells are compiled for. */
typedef struct {
    size_t others, vectors, stride;
} shape;

INLINE strip sum_at(const uint32_t *nodes, const double *table, shape size) {
    strip sum = {{splat(-0.0), splat(-0.0)}};
    for (size_t k = 0; k < size.others; k++) {
        UNROLLED for (size_t v = 0; v < size.vectors; v++) {
            sum.of[v] += load(table + nodes[k] * size.stride + v * LANES);
        }
    }
    return sum;
}

INLINE void add_at(const uint32_t *nodes, double factor, strip term, double *table, shape size) {
    for (size_t k = 0; k < size.others; k++) {
        double *to = table + nodes[k] * size.stride;
        UNROLLED for (size_t v = 0; v < size.vectors; v++) {
            store(to + v * LANES, multiply_add(splat(factor), term.of[v], load(to + v * LANES)));
        }
    }
}

INLINE strip less(strip a, strip b) {
    return (strip){{a.of[0] - b.of[0], a.of[1] - b.of[1]}};
}

/* A group's mean of t - base, where `base` is the t of its first cell. Working from that cell keeps
   a constant exactly, and the digits of light cells beside a heavy one. */
INLINE strip mean_from(lr_panel_cells cells, size_t group, const double *in, strip base,
                       shape size) {
    strip mean = {{splat(0), splat(0)}};
    for (size_t c = cells.starts[group] + 1; c < cells.starts[group + 1]; c++) {
        const strip t = less(sum_at(cells.nodes + c * size.others, in, size), base);
        UNROLLED for (size_t v = 0; v < size.vectors; v++) {
            mean.of[v] = multiply_add(splat(cells.weights[c]), t.of[v], mean.of[v]);
        }
    }
    return (strip){{mean.of[0] * cells.inverses[group], mean.of[1] * cells.inverses[group]}};
}

typedef enum {
    SCHUR,
    PUSH_MEANS,
    PULL_MEANS
} operation;

INLINE void on_group(operation kind, lr_panel_cells cells, size_t group, const double *in,
                     double *out, shape size) {
    const size_t start = cells.starts[group], end = cells.starts[group + 1];
    const shape single = {1, size.vectors, size.stride};
    const uint32_t own = (uint32_t)group;
    if (end - start < (kind == SCHUR ? 2 : 1))
        return;
    if (kind == PUSH_MEANS) {
        const strip mean = sum_at(&own, in, single);
        for (size_t c = start; c < end; c++)
            add_at(cells.nodes + c * size.others, -cells.weights[c], mean, out, size);
        return;
    }
    const strip base = sum_at(cells.nodes + start * size.others, in, size);
    const strip mean = mean_from(cells, group, in, base, size);
    if (kind == PULL_MEANS) {
        add_at(&own, -1, base, out, single);
        add_at(&own, -1, mean, out, single);
        return;
    }
    for (size_t c = start; c < end; c++) {
        const uint32_t *nodes = cells.nodes + c * size.others;
        add_at(nodes, cells.weights[c], less(less(sum_at(nodes, in, size), base), mean), out, size);
    }
}

INLINE void on_strip(operation kind, lr_panel_cells cells, size_t first, size_t end,
                     const double *in, double *out, size_t vectors, size_t stride) {
    if (cells.others == 1)
        for (size_t group = first; group < end; group++)
            on_group(kind, cells, group, in, out, (shape){1, vectors, stride});
    else
        for (size_t group = first; group < end; group++)
            on_group(kind, cells, group, in, out, (shape){cells.others, vectors, stride});
}

INLINE vec sloped_sum(lr_panel_cells cells, size_t cell, lr_by_level in) {
    const double *values = cells.values + cell * (cells.others + cells.block);
    vec sum = splat(0);
    for (size_t k = 0; k < cells.others; k++)
        sum = multiply_add(splat(values[k]),
                           load(in.values + cells.nodes[cell * cells.others + k] * in.stride), sum);
    return sum;
}

/* The coefficients of t on a group's block. */
INLINE void fit_block(lr_panel_cells cells, size_t group, lr_by_level in, vec *fit) {
    const size_t block = cells.block;
    vec sums[LR_MOST_BLOCK];
    for (size_t a = 0; a < block; a++)
        sums[a] = fit[a] = splat(0);
    for (size_t c = cells.starts[group]; c < cells.starts[group + 1]; c++) {
        const double *own = cells.values + c * (cells.others + block) + cells.others;
        const vec t = sloped_sum(cells, c, in) * cells.weights[c];
        for (size_t a = 0; a < block; a++)
            sums[a] = multiply_add(splat(own[a]), t, sums[a]);
    }
    const double *inverse = cells.inverses + group * block * block;
    for (size_t a = 0; a < block; a++)
        for (size_t b = 0; b < block; b++)
            fit[a] = multiply_add(splat(inverse[a * block + b]), sums[b], fit[a]);
}

/* As on_group(), with slopes, for one vector of each row. */
INLINE void on_block(operation kind, lr_panel_cells cells, size_t group, lr_by_level in,
                     double *out) {
    vec fit[LR_MOST_BLOCK];
    if (kind != PUSH_MEANS)
        fit_block(cells, group, in, fit);
    for (size_t a = 0; kind != SCHUR && a < cells.block; a++) {
        const size_t at = (a * cells.groups + group) * in.stride;
        if (kind == PUSH_MEANS)
            fit[a] = load(in.values + at);
        else
            store(out + at, load(out + at) - fit[a]);
    }
    for (size_t c = cells.starts[group]; kind != PULL_MEANS && c < cells.starts[group + 1]; c++) {
        const double *values = cells.values + c * (cells.others + cells.block);
        vec left = kind == SCHUR ? sloped_sum(cells, c, in) : splat(0);
        for (size_t a = 0; a < cells.block; a++)
            left = multiply_add(splat(-values[cells.others + a]), fit[a], left);
        for (size_t k = 0; k < cells.others; k++) {
            double *to = out + cells.nodes[c * cells.others + k] * in.stride;
            store(to, multiply_add(splat(cells.weights[c] * values[k]), left, load(to)));
        }
    }
}

INLINE void on_groups(operation kind, const lr_panel_cells *cells, size_t first, size_t end,
                      lr_by_level in, double *out) {
    size_t j = 0;
    for (; cells->values && j < in.stride; j += LANES)
        for (size_t group = first; group < end; group++)
            on_block(kind, *cells, group, (lr_by_level){in.values + j, in.stride}, out + j);
    for (; j + LANES < in.stride; j += (size_t)2 * LANES)
        on_strip(kind, *cells, first, end, in.values + j, out + j, 2, in.stride);
    if (j < in.stride)
        on_strip(kind, *cells, first, end, in.values + j, out + j, 1, in.stride);
}

static void schur(const lr_panel_cells *cells, size_t first, size_t end, lr_by_level in,
                  double *out) {
    on_groups(SCHUR, cells, first, end, in, out);
}

static void push_means(const lr_panel_cells *cells, size_t first, size_t end, lr_by_level means,
                       double *out) {
    on_groups(PUSH_MEANS, cells, first, end, means, out);
}

static void pull_means(const lr_panel_cells *cells, size_t first, size_t end, lr_by_level in,
                       double *out) {
    on_groups(PULL_MEANS, cells, first, end, in, out);
}

const lr_level_set LR_KERNELS_OF(lr_level_kernels) = {
    LANES, add_rows, add_exactly, take_rows, spread, gather, schur, push_means, pull_means};
