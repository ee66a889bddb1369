/* The inverse of D^T W D, by blocks. For a group, let G be the Gram matrix of its block z, and C
   the products of the other nodes' indicators d with z. Eliminating the groups leaves the Schur
   complement

       S = sum of w d d^T  -  sum over the groups of C G^+ C^T,

   which is small enough to write out. Then a point's variance is z^T G^+ z + e^T S^+ e, where
   e = d - C G^+ z. Leaving out some rows changes only the groups that they are in. */
#include "effects/inference.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"

#include <stdlib.h>

enum {
    LOOK_AHEAD = 16 /* rows */
};

/* A pivot of S that is under this share of its node's weight is the rounding of a 0. That rounding
   can be u times the weight of all the nodes. */
static const double least_pivot = 0x1p-36;

static lr_mat products_of(const lr_effects_hat *hat) {
    return lr_mat_of(hat->products, hat->panel->cells.block, hat->schur.rows);
}

/* The nodes and values of a row or a cell: the others', and then the block's. */
typedef struct {
    uint32_t *nodes;
    double *values, weight;
} entry;

static entry take_entry(lr_arena *arena, const lr_panel *panel) {
    return (entry){lr_take(arena, panel->count, sizeof(uint32_t)),
                   lr_take(arena, panel->count, sizeof(double)), 1};
}

static void read_point(const lr_panel *panel, lr_row_levels points, size_t i, entry *point) {
    for (size_t k = 0; k < panel->count; k++) {
        const size_t term = lr_cell_term(panel, k);
        point->nodes[k] = points.lists[term][i];
        point->values[k] = points.values && points.values[term] ? points.values[term][i] : 1;
    }
}

static void touch(lr_effects_hat *hat, uint32_t node) {
    if (!hat->is_touched[node])
        hat->touched[hat->count++] = node;
    hat->is_touched[node] = true;
}

/* Adds an entry to C, and unless `schur` is NULL its w d d^T to that. */
static void add_entry(lr_effects_hat *hat, entry row, const lr_mat *schur) {
    const lr_panel_cells *cells = &hat->panel->cells;
    for (size_t k = 0; k < cells->others; k++) {
        const double weighted = row.weight * row.values[k];
        touch(hat, row.nodes[k]);
        for (size_t a = 0; a < cells->block; a++)
            lr_col(products_of(hat), row.nodes[k])[a] += weighted * row.values[cells->others + a];
        for (size_t l = 0; schur && l < cells->others; l++)
            lr_col(*schur, row.nodes[k])[row.nodes[l]] += weighted * row.values[l];
    }
}

/* Makes C that of a group. `row` is scratch. */
static void open_group(lr_effects_hat *hat, size_t group, entry row, const lr_mat *schur) {
    const lr_panel_cells *cells = &hat->panel->cells;
    for (; hat->count > 0; hat->count--) {
        hat->is_touched[hat->touched[hat->count - 1]] = false;
        lr_mat_clear(lr_cols(products_of(hat), hat->touched[hat->count - 1], 1));
    }
    for (size_t cell = cells->others ? cells->starts[group] : 0;
         cells->others && cell < cells->starts[group + 1]; cell++) {
        for (size_t k = 0; k < hat->panel->count; k++)
            row.values[k] = lr_cell_value(cells, cell, k);
        add_entry(hat,
                  (entry){cells->nodes + cell * cells->others, row.values, cells->weights[cell]},
                  schur);
    }
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

/* out = G^+ v */
static void solve_block(const double *inverse, size_t block, const double *v, double *out) {
    for (size_t a = 0; a < block; a++)
        out[a] = dot(inverse + a * block, v, block);
}

/* schur += sign C G^+ C^T */
static void add_group(const lr_effects_hat *hat, const double *inverse, double sign, lr_mat schur) {
    const lr_mat c = products_of(hat);
    for (const uint32_t *i = hat->touched; i < hat->touched + hat->count; i++) {
        double fit[LR_MOST_BLOCK];
        solve_block(inverse, c.rows, lr_col(c, *i), fit);
        for (const uint32_t *j = hat->touched; j < hat->touched + hat->count; j++)
            lr_col(schur, *i)[*j] += sign * dot(fit, lr_col(c, *j), c.rows);
    }
}

static const double *inverse_of(const lr_panel *panel, size_t group) {
    return panel->cells.inverses + group * panel->cells.block * panel->cells.block;
}

/* Reports now and then, as work adds up. */
static linreg_status count_work(const lr_arena *arena, double flops, double *total) {
    *total += flops;
    const double due = *total > 1e8 ? *total : 0;
    *total -= due;
    return lr_heartbeat(arena, due);
}

linreg_status lr_effects_hat_init(lr_arena *arena, const lr_panel *panel, lr_effects_hat *hat) {
    const size_t nodes = panel->first_group, block = panel->cells.block;
    if (nodes > LR_MOST_OTHER_LEVELS)
        return LR_FAIL(
            LINREG_ERROR_LIMIT,
            "leverages, intervals and the jackknife write out the absorbed columns other than "
            "the largest: those have %zu levels, and the limit is %d",
            nodes, LR_MOST_OTHER_LEVELS);
    *hat = (lr_effects_hat){panel, lr_take_mat(arena, nodes, nodes),
                            .work = lr_take_mat(arena, nodes, nodes)};
    hat->touched = lr_take(arena, nodes, sizeof(uint32_t));
    hat->is_touched = lr_take_zeros(arena, nodes, sizeof(bool));
    hat->products = lr_take_zeros(arena, nodes, block * sizeof(double));
    hat->floors = lr_take(arena, nodes, sizeof(double));
    hat->dependent = lr_take(arena, nodes, sizeof(bool));
    const entry row = take_entry(arena, panel);
    LR_TRY(arena->status);
    double work = 0;
    for (size_t group = 0; nodes > 0 && group < panel->cells.groups; group++) {
        open_group(hat, group, row, &hat->schur);
        add_group(hat, inverse_of(panel, group), -1, hat->work);
        LR_TRY(count_work(arena, 8 * (double)(hat->count * hat->count + 8), &work));
    }
    for (size_t node = 0; node < nodes; node++) {
        hat->floors[node] = least_pivot * lr_col(hat->schur, node)[node];
        lr_kernels()->axpy(1, lr_col(hat->work, node), lr_col(hat->schur, node), nodes);
    }
    return LINREG_OK;
}

/* Replaces hat->work by its Cholesky factor, and marks the nodes that depend on those before them.
 */
static linreg_status factor(const lr_arena *arena, const lr_effects_hat *hat) {
    const double nodes = (double)hat->work.rows;
    LR_TRY(lr_heartbeat(arena, nodes * nodes * nodes));
    (void)lr_cholesky_skipping(hat->work, hat->floors, hat->dependent);
    return lr_heartbeat(arena, nodes * nodes * nodes);
}

/* Sets `inverse` to S^+, in both triangles. */
static linreg_status invert(const lr_arena *arena, const lr_effects_hat *hat, lr_mat inverse) {
    const lr_mat r = hat->work;
    lr_mat_copy(hat->schur, r);
    LR_TRY(factor(arena, hat));
    lr_invert_triangle(r);
    for (size_t j = 0; j < r.cols; j++) {
        const size_t kept = hat->dependent[j] ? 0 : j + 1;
        memset(lr_col(r, j) + kept, 0, (r.rows - kept) * sizeof(double));
    }
    LR_TRY(lr_heartbeat(arena, (double)r.rows * (double)(r.rows * r.rows)));
    lr_syrk(r, LR_AS_IS, inverse);
    for (size_t j = 0; j < r.cols; j++)
        for (size_t i = 0; i < j; i++)
            lr_col(inverse, i)[j] = lr_col(inverse, j)[i];
    return LINREG_OK;
}

/* The variance at a point of the open group. `solved` has S^+ C for the nodes that are touched, and
   `square` has C^T S^+ C. */
static double variance_at(const lr_effects_hat *hat, entry point, const double *block_inverse,
                          lr_mat inverse, lr_mat solved, const double *square) {
    const size_t others = hat->panel->cells.others, block = solved.rows;
    double fit[LR_MOST_BLOCK], through[LR_MOST_BLOCK];
    solve_block(block_inverse, block, point.values + others, fit);
    solve_block(square, block, fit, through);
    double rest = dot(fit, through, block);
    for (size_t k = 0; k < others; k++) {
        rest -= 2 * point.values[k] * dot(lr_col(solved, point.nodes[k]), fit, block);
        for (size_t l = 0; l < others; l++)
            rest +=
                point.values[k] * point.values[l] * lr_col(inverse, point.nodes[k])[point.nodes[l]];
    }
    return dot(fit, point.values + others, block) + fmax(rest, 0);
}

/* Fills in those two for the open group. */
static void solve_products(const lr_effects_hat *hat, lr_mat inverse, lr_mat solved,
                           double *square) {
    const lr_mat c = products_of(hat);
    memset(square, 0, c.rows * c.rows * sizeof(double));
    for (const uint32_t *i = hat->touched; i < hat->touched + hat->count; i++) {
        for (size_t a = 0; a < c.rows; a++) {
            double sum = 0;
            for (const uint32_t *j = hat->touched; j < hat->touched + hat->count; j++)
                sum += lr_col(inverse, *i)[*j] * lr_col(c, *j)[a];
            lr_col(solved, *i)[a] = sum;
            for (size_t b = 0; b < c.rows; b++)
                square[a * c.rows + b] += sum * lr_col(c, *i)[b];
        }
    }
}

/* The points are visited by group. `heads` has 1 more than each group's first, and `links` the same
   for the next after each point. */
linreg_status lr_effect_variances(lr_arena *arena, lr_effects_hat *hat, lr_row_levels points,
                                  double *out) {
    const lr_panel *panel = hat->panel;
    const size_t nodes = panel->first_group;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat inverse = lr_take_mat(arena, nodes, nodes),
                 solved = lr_take_mat(arena, panel->cells.block, nodes);
    size_t *heads = lr_take_zeros(arena, panel->cells.groups, sizeof *heads);
    size_t *links = lr_take(arena, points.length, sizeof *links);
    entry point = take_entry(arena, panel);
    LR_TRY(arena->status);
    LR_TRY(invert(arena, hat, inverse));
    for (size_t i = points.length; i-- > 0;) {
        out[i] = 0;
        if (points.lists[0][i] == panel->spare)
            continue;
        links[i] = heads[points.lists[panel->largest][i] - nodes];
        heads[points.lists[panel->largest][i] - nodes] = i + 1;
    }
    double work = 0, square[LR_MOST_BLOCK * LR_MOST_BLOCK];
    for (size_t group = 0; group < panel->cells.groups; group++) {
        if (heads[group] == 0)
            continue;
        open_group(hat, group, point, NULL);
        for (size_t next = heads[group]; next > 0; next = links[next - 1])
            for (size_t k = 0; k < panel->cells.others; k++)
                touch(hat, points.lists[lr_cell_term(panel, k)][next - 1]);
        solve_products(hat, inverse, solved, square);
        for (size_t next = heads[group]; next > 0; next = links[next - 1]) {
            work += 200;
            read_point(panel, points, next - 1, &point);
            out[next - 1] =
                variance_at(hat, point, inverse_of(panel, group), inverse, solved, square);
        }
        LR_TRY(count_work(arena, 8 * (double)(hat->count * hat->count), &work));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_effect_leverages(lr_arena *arena, const lr_within *within, double *out) {
    const lr_panel *panel = &within->panel;
    const lr_mark mark = lr_arena_mark(arena);
    lr_effects_hat hat;
    LR_TRY(lr_effects_hat_init(arena, panel, &hat));
    LR_TRY(lr_effect_variances(arena, &hat, lr_panel_rows_from(panel, 0), out));
    for (size_t i = 0; panel->row_weights && i < panel->rows; i++)
        out[i] *= panel->row_weights[i];
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* A row that is left out, and its place among those. */
typedef struct {
    size_t group, row, place;
} left_out;

static int by_group(const void *left, const void *right) {
    const left_out *a = left, *b = right;
    return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                                : (a->place > b->place) - (a->place < b->place);
}

typedef struct {
    lr_effects_hat *hat;
    lr_mat z, out;
    lr_mat own, others; /* the sums of z for a group's block, and for the other nodes */
    entry row;
} removal;

/* Takes some rows out of their group, and eliminates it afresh. */
static void shrink_group(removal *job, const left_out *rows, size_t count) {
    lr_effects_hat *hat = job->hat;
    const lr_panel *panel = hat->panel;
    const size_t block = panel->cells.block, others = panel->cells.others;
    const double *inverse = inverse_of(panel, rows->group), *own = job->row.values + others;
    double gram[LR_MOST_BLOCK * LR_MOST_BLOCK], squares[LR_MOST_BLOCK], fit[LR_MOST_BLOCK];
    open_group(hat, rows->group, job->row, NULL);
    add_group(hat, inverse, 1, hat->work);
    memcpy(gram, inverse, block * block * sizeof(double));
    memset(squares, 0, sizeof squares);
    lr_invert_gram(gram, block, squares);
    for (size_t a = 0; a < block; a++) /* a difference of sums has more rounding than a sum */
        squares[a] = gram[a * block + a] > 0 ? 1024 * gram[a * block + a] : INFINITY;
    lr_mat_clear(job->own);
    for (const left_out *row = rows; row < rows + count; row++) {
        const double weight = panel->row_weights ? panel->row_weights[row->row] : 1,
                     root = sqrt(weight);
        for (size_t k = 0; row + LOOK_AHEAD < rows + count && k < panel->count; k++)
            __builtin_prefetch(panel->nodes[k] + row[LOOK_AHEAD].row);
        read_point(panel, lr_panel_rows_from(panel, 0), row->row, &job->row);
        job->row.weight = -weight;
        add_entry(hat, job->row, &hat->work);
        for (size_t a = 0; a < block; a++)
            for (size_t b = 0; b < block; b++)
                gram[a * block + b] -= weight * own[a] * own[b];
        for (size_t j = 0; j < job->z.cols; j++) {
            const double z = root * lr_col(job->z, j)[row->place];
            for (size_t k = 0; k < others; k++)
                lr_col(job->others, j)[job->row.nodes[k]] += z * job->row.values[k];
            for (size_t a = 0; a < block; a++)
                lr_col(job->own, j)[a] += z * own[a];
        }
    }
    lr_invert_gram(gram, block, squares);
    add_group(hat, gram, -1, hat->work);
    for (size_t j = 0; j < job->z.cols; j++) {
        solve_block(gram, block, lr_col(job->own, j), fit);
        for (size_t i = 0; i < job->z.cols; i++)
            lr_col(job->out, j)[i] += dot(fit, lr_col(job->own, i), block);
        for (const uint32_t *node = hat->touched; node < hat->touched + hat->count; node++)
            lr_col(job->others, j)[*node] -= dot(fit, lr_col(products_of(hat), *node), block);
    }
}

linreg_status lr_add_without_rows(lr_arena *arena, lr_effects_hat *hat, const size_t *rows,
                                  lr_mat z, lr_mat out) {
    const lr_panel *panel = hat->panel;
    const lr_mark mark = lr_arena_mark(arena);
    removal job = {hat,
                   z,
                   out,
                   lr_take_mat(arena, panel->cells.block, z.cols),
                   lr_take_mat(arena, panel->first_group, z.cols),
                   take_entry(arena, panel)};
    left_out *sorted = lr_take(arena, z.rows, sizeof *sorted);
    LR_TRY(arena->status);
    bool one_group = true;
    for (size_t i = 0; i < z.rows; i++) {
        sorted[i] =
            (left_out){panel->nodes[panel->largest][rows[i]] - panel->first_group, rows[i], i};
        one_group &= sorted[i].group == sorted->group;
    }
    if (!one_group)
        qsort(sorted, z.rows, sizeof *sorted, by_group);
    lr_mat_copy(hat->schur, hat->work);
    double work = 0;
    for (size_t first = 0, end = 0; first < z.rows; first = end) {
        while (end < z.rows && sorted[end].group == sorted[first].group)
            end++;
        shrink_group(&job, sorted + first, end - first);
        LR_TRY(count_work(arena, 16 * (double)(hat->count * hat->count + (end - first) * z.cols),
                          &work));
    }
    LR_TRY(factor(arena, hat));
    for (size_t j = 0; j < z.cols; j++) {
        double *sums = lr_col(job.others, j);
        lr_forward_solve(hat->work, sums);
        for (size_t node = 0; node < job.others.rows; node++)
            sums[node] = hat->dependent[node] ? 0 : sums[node];
    }
    lr_gemm(1, job.others, LR_TRANSPOSED, job.others, LR_AS_IS, 1, out);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
