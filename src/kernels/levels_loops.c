/* The family of levels.h. A block lies by columns and a table by rows, so squares of cells are
   transposed on their way between the two. */
#include "kernels/levels.h"

#include "kernels/ahead.h"
#include "kernels/simd_dd.h"

enum {
    LOOK_AHEAD = 48 /* rows */
};

/* A large table is read at random, so the line with column j is asked for some way ahead of row i.
 */
INLINE void fetch_rows(lr_by_level table, lr_row_levels levels, size_t i, size_t j) {
    const size_t later = levels.first + i + LOOK_AHEAD;
    if (j % LR_PAD > 0 || later + LANES > levels.length)
        return;
    for (size_t list = 0; list < levels.count; list++) {
        UNROLLED for (size_t k = 0; k < LANES; k++) {
            __builtin_prefetch(table.values + levels.lists[list][later + k] * table.stride + j);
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
        for (size_t j = 0; j < a.cols; j += LANES) {
            fetch_rows(table, levels, i, j);
            const uintptr_t line = claim_ahead(&next, sizeof(vec) * LANES, a.values);
            vec square[LANES];
            UNROLLED for (size_t k = 0; k < LANES; k++) {
                lr_fetch(line + k * sizeof(vec));
            }
            load_rows(a, i, j, weights ? load(weights + i) : splat(1), square);
            for (size_t list = 0; list < levels.count; list++) {
                const uint32_t *at = levels.lists[list] + levels.first + i;
                const double *values = values_at(levels, list, i);
                UNROLLED for (size_t k = 0; k < LANES; k++) {
                    double *to = table.values + at[i + k < a.rows ? k : 0] * table.stride + j;
                    store(to, load(to) + (values ? square[k] * values[k] : square[k]));
                }
            }
        }
    }
}

static void add_exactly(lr_dd_mat a, lr_row_levels levels, lr_by_level table, double *table_low) {
    for (size_t i = 0; i < a.high.rows; i += LANES) {
        for (size_t j = 0; j < a.high.cols; j += LANES) {
            fetch_rows(table, levels, i, j);
            fetch_rows((lr_by_level){table_low, table.stride}, levels, i, j);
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
                fetch_rows(table, levels, i, j);
                take_square(table, table_low, levels, a, low, i, j, cols);
            }
        }
    }
}

/* v = U P U^T v */
INLINE void solve_block(const double *factor, size_t block, vec *v) {
    for (size_t a = block; a-- > 0;)
        for (size_t i = 0; i < a; i++)
            v[a] += v[i] * factor[a * block + i];
    for (size_t a = 0; a < block; a++) {
        v[a] *= factor[a * block + a];
        for (size_t i = 0; i < a; i++)
            v[i] += v[a] * factor[a * block + i];
    }
}

INLINE void fit_blocks(const lr_graph_cells *cells, size_t block, lr_by_level table,
                       double *squares, double *products) {
    const size_t stride = table.stride, step = cells->groups * stride;
    for (size_t group = 0; group < cells->groups; group++) {
        for (size_t j = 0; j < stride; j += LANES) {
            double *sums = table.values + group * stride;
            vec fit[LR_MOST_BLOCK];
            for (size_t a = 0; a < block; a++)
                fit[a] = load(sums + a * step + j);
            solve_block(cells->factors + group * block * block, block, fit);
            for (size_t a = 0; a < block; a++, sums += step) {
                for (size_t i = j; products && i < stride; i++)
                    store(products + i * stride + j,
                          load(products + i * stride + j) + fit[a] * sums[i]);
                store(squares + j, load(squares + j) + fit[a] * load(sums + j));
                store(sums + j, fit[a]);
            }
        }
    }
}

static void fit_groups(const lr_graph_cells *cells, lr_by_level table, double *squares,
                       double *products) {
    if (cells->shape.block == 1)
        fit_blocks(cells, 1, table, squares, products);
    else
        fit_blocks(cells, cells->shape.block, table, squares, products);
}

INLINE vec sum_at(const lr_graph_cells *cells, lr_cell_shape shape, size_t cell, lr_by_level in) {
    vec sum = splat(-0.0);
    for (size_t k = 0; k < shape.others; k++)
        sum = sum + load(in.values + cells->nodes[cell * shape.others + k] * in.stride) *
                        lr_cell_value(cells, shape, cell, k);
    return sum;
}

/* One vector of each row. Without slopes, t is taken less that of the first cell. That keeps a
   constant exactly, and the digits of light cells beside a heavy one. */
INLINE void on_group(lr_cell_operation kind, const lr_graph_cells *cells, lr_cell_shape shape,
                     size_t group, lr_by_level in, double *out) {
    const size_t start = cells->starts[group], end = cells->starts[group + 1];
    const size_t own = group * in.stride, step = cells->groups * in.stride;
    if (end - start < (kind == LR_SCHUR && !shape.sloped ? 2 : 1))
        return;
    const bool fits = kind != LR_FROM_GROUPS;
    const vec base = fits && !shape.sloped ? sum_at(cells, shape, start, in) : splat(0);
    vec fit[LR_MOST_BLOCK];
    for (size_t a = 0; a < shape.block; a++)
        fit[a] = fits ? splat(0) : load(in.values + own + a * step);
    for (size_t c = start + !shape.sloped; fits && c < end; c++) {
        const vec t = (sum_at(cells, shape, c, in) - base) * cells->weights[c];
        for (size_t a = 0; a < shape.block; a++)
            fit[a] += t * lr_cell_value(cells, shape, c, shape.others + a);
    }
    if (fits)
        solve_block(cells->factors + group * shape.block * shape.block, shape.block, fit);
    for (size_t a = 0; kind == LR_TO_GROUPS && a < shape.block; a++)
        store(out + own + a * step, load(out + own + a * step) - base - fit[a]);
    for (size_t c = start; kind != LR_TO_GROUPS && c < end; c++) {
        vec left = fits ? sum_at(cells, shape, c, in) - base : splat(0);
        for (size_t a = 0; a < shape.block; a++)
            left -= fit[a] * lr_cell_value(cells, shape, c, shape.others + a);
        for (size_t k = 0; k < shape.others; k++) {
            double *to = out + cells->nodes[c * shape.others + k] * in.stride;
            const double factor = cells->weights[c] * lr_cell_value(cells, shape, c, k);
            store(to, multiply_add(splat(factor), left, load(to)));
        }
    }
}

INLINE void on_groups(lr_cell_operation kind, lr_graph_cells cells, lr_cell_shape shape,
                      size_t first, size_t end, lr_by_level in, double *out) {
    for (size_t j = 0; j < in.stride; j += LANES)
        for (size_t group = first; group < end; group++)
            on_group(kind, &cells, shape, group, (lr_by_level){in.values + j, in.stride}, out + j);
}

static void on_cells(lr_cell_operation kind, const lr_graph_cells *cells, size_t first, size_t end,
                     lr_by_level in, double *out) {
    const lr_cell_shape shape = cells->shape, constants = {shape.others, 1, false},
                        pair = {1, 1, false};
    if (shape.sloped)
        on_groups(kind, *cells, shape, first, end, in, out);
    else if (shape.others > 1)
        on_groups(kind, *cells, constants, first, end, in, out);
    else if (kind == LR_SCHUR)
        on_groups(LR_SCHUR, *cells, pair, first, end, in, out);
    else
        on_groups(kind, *cells, pair, first, end, in, out);
}

static void solve_factor(const lr_pivot *pivots, size_t count, lr_by_level table) {
    for (double *values = table.values; values < table.values + table.stride; values += LANES) {
        for (size_t turn = 0; turn < count; turn++) {
            const lr_pivot pivot = pivots[turn];
            const vec own = load(values + pivot.node * table.stride);
            for (size_t k = 0; k < pivot.degree; k++) {
                double *to = values + pivot.edges[k].node * table.stride;
                store(to, multiply_add(splat(pivot.edges[k].weight), own, load(to)));
            }
            store(values + pivot.node * table.stride, own * pivot.inverse);
        }
        for (size_t turn = count; turn-- > 0;) {
            const lr_pivot pivot = pivots[turn];
            vec sum = load(values + pivot.node * table.stride);
            for (size_t k = 0; k < pivot.degree; k++)
                sum = multiply_add(splat(pivot.edges[k].weight),
                                   load(values + pivot.edges[k].node * table.stride), sum);
            store(values + pivot.node * table.stride, sum);
        }
    }
}

const lr_level_set LR_KERNELS_OF(lr_level_kernels) = {LANES,      add_rows, add_exactly, take_rows,
                                                      fit_groups, on_cells, solve_factor};
