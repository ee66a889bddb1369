/* The inverse of D^T W D, by blocks. For a group, let G be the Gram matrix of its block z, and C
   the products of the other nodes' indicators d with z. Eliminating the groups leaves the Schur
   complement

       S = sum of w d d^T  -  sum over the groups of C G^+ C^T,

   which is small enough to write out. Then a point's variance is z^T G^+ z + e^T S^+ e, where
   e = d - C G^+ z. Leaving out some rows changes only the groups that they are in, and so S only
   at those groups' nodes. */
#include "effects/inference.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"

#include <stdlib.h>

enum {
    LOOK_AHEAD = 16, /* rows */
    QUEUE = 128,     /* columns of a product by BLAS */
    /* BLAS is about the square of this faster than a loop over scattered nodes. */
    SPARSE = 5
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

static void close_group(lr_effects_hat *hat) {
    for (; hat->count > 0; hat->count--) {
        hat->is_touched[hat->touched[hat->count - 1]] = false;
        for (size_t a = 0; a < hat->panel->cells.block; a++)
            lr_col(products_of(hat), hat->touched[hat->count - 1])[a] = 0;
    }
}

/* Makes C that of a group. `row` is scratch. */
static void open_group(lr_effects_hat *hat, size_t group, entry row, const lr_mat *schur) {
    const lr_panel_cells *cells = &hat->panel->cells;
    close_group(hat);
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

/* Vectors v that wait for sign v v^T to be added to the upper triangle of hat->work. */
typedef struct {
    double sign;
    lr_mat columns; /* it has room for QUEUE */
} queue;

static queue take_queue(lr_arena *arena, size_t nodes, double sign) {
    return (queue){sign, lr_mat_of(lr_take(arena, nodes, QUEUE * sizeof(double)), nodes, 0)};
}

static void flush(const lr_effects_hat *hat, queue *waiting) {
    if (waiting->columns.cols > 0)
        lr_add_square(waiting->sign, waiting->columns, LR_AS_IS, hat->work);
    waiting->columns.cols = 0;
}

/* Adds the square of v = C root. One with few nodes doesn't wait, and goes in both triangles. */
static void add_square(const lr_effects_hat *hat, const double *root, queue *waiting) {
    const lr_mat c = products_of(hat);
    const uint32_t *nodes = hat->touched;
    const bool sparse = SPARSE * hat->count <= c.cols;
    double *v = lr_col(waiting->columns, waiting->columns.cols);
    if (!sparse)
        memset(v, 0, c.cols * sizeof *v);
    for (size_t i = 0; i < hat->count; i++)
        v[sparse ? i : nodes[i]] = dot(root, lr_col(c, nodes[i]), c.rows);
    for (size_t i = 0; sparse && i < hat->count; i++) {
        double *column = lr_col(hat->work, nodes[i]);
        const double factor = waiting->sign * v[i];
        for (size_t j = 0; j < hat->count; j++)
            column[nodes[j]] += factor * v[j];
    }
    if (!sparse && ++waiting->columns.cols == QUEUE)
        flush(hat, waiting);
}

/* Adds C G^+ C^T, as one square for each column of the Cholesky factor of G^+. */
static void add_group(const lr_effects_hat *hat, const double *inverse, queue *waiting) {
    const size_t block = hat->panel->cells.block;
    double roots[LR_MOST_BLOCK][LR_MOST_BLOCK];
    for (size_t a = 0; a < block; a++) {
        double *root = memcpy(roots[a], inverse + a * block, block * sizeof(double));
        for (size_t earlier = 0; earlier < a; earlier++)
            lr_axpy(-roots[earlier][a], roots[earlier], root, block);
        const double scale = root[a] > 0 ? 1 / sqrt(root[a]) : 0;
        for (size_t b = 0; b < block; b++)
            root[b] *= b < a ? 0 : scale;
        add_square(hat, root, waiting);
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
    queue eliminated = take_queue(arena, nodes, -1);
    LR_TRY(arena->status);
    double work = 0;
    for (size_t group = 0; nodes > 0 && group < panel->cells.groups; group++) {
        open_group(hat, group, row, &hat->schur);
        add_group(hat, inverse_of(panel, group), &eliminated);
        LR_TRY(count_work(arena, 8 * (double)(block * hat->count * hat->count + 8), &work));
    }
    flush(hat, &eliminated);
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

/* It fills both triangles, with zeros for the dependent nodes. */
linreg_status lr_invert_effects_hat(lr_arena *arena, lr_effects_hat *hat) {
    const lr_mat r = hat->work, inverse = hat->inverse = lr_take_mat(arena, r.rows, r.cols);
    LR_TRY(arena->status);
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
    LR_TRY(lr_invert_effects_hat(arena, hat));
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat inverse = hat->inverse, solved = lr_take_mat(arena, panel->cells.block, nodes);
    size_t *heads = lr_take_zeros(arena, panel->cells.groups, sizeof *heads);
    size_t *links = lr_take(arena, points.length, sizeof *links);
    entry point = take_entry(arena, panel);
    LR_TRY(arena->status);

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
    queue restored, eliminated; /* the groups as they were, and as they are left */
} removal;

/* Takes some rows out of their group, and eliminates it afresh. */
static void shrink_group(removal *job, const left_out *rows, size_t count) {
    lr_effects_hat *hat = job->hat;
    const lr_panel *panel = hat->panel;
    const size_t block = panel->cells.block, others = panel->cells.others;
    const double *inverse = inverse_of(panel, rows->group), *own = job->row.values + others;
    double gram[LR_MOST_BLOCK * LR_MOST_BLOCK], squares[LR_MOST_BLOCK], fit[LR_MOST_BLOCK];
    open_group(hat, rows->group, job->row, NULL);
    add_group(hat, inverse, &job->restored);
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
    add_group(hat, gram, &job->eliminated);
    for (size_t j = 0; j < job->z.cols; j++) {
        solve_block(gram, block, lr_col(job->own, j), fit);
        for (size_t i = 0; i < job->z.cols; i++)
            lr_col(job->out, j)[i] += dot(fit, lr_col(job->own, i), block);
        for (const uint32_t *node = hat->touched; node < hat->touched + hat->count; node++)
            lr_col(job->others, j)[*node] -= dot(fit, lr_col(products_of(hat), *node), block);
    }
}

/* Lists the nodes of the rows' groups and clears hat->work there, if they are few and S has its
   inverse. Otherwise `*nodes` is NULL, and hat->work is S. */
static linreg_status start_update(lr_arena *arena, lr_effects_hat *hat, const left_out *rows,
                                  size_t count, uint32_t **nodes, size_t *listed) {
    const lr_panel_cells *cells = &hat->panel->cells;
    const size_t most = hat->work.rows / SPARSE;
    const bool inverted = hat->inverse.rows > 0;
    close_group(hat);
    for (size_t i = 0; inverted && i < count && hat->count <= most; i++) {
        const size_t group = rows[i].group, end = cells->starts[group + 1] * cells->others;
        if (i > 0 && group == rows[i - 1].group)
            continue;
        for (size_t k = cells->starts[group] * cells->others; k < end; k++)
            touch(hat, cells->nodes[k]);
    }
    *nodes = NULL;
    *listed = 0;
    if (!inverted || hat->count > most) {
        lr_mat_copy(hat->schur, hat->work);
        return LINREG_OK;
    }
    *nodes = lr_take(arena, hat->count, sizeof **nodes);
    LR_TRY(arena->status);
    for (const uint32_t *i = hat->touched; i < hat->touched + hat->count; i++) {
        for (const uint32_t *j = hat->touched; j < hat->touched + hat->count; j++)
            lr_col(hat->work, *i)[*j] = 0;
        if (lr_col(hat->inverse, *i)[*i] > 0) /* a dependent node keeps an effect of 0 */
            (*nodes)[(*listed)++] = *i;
    }
    return LINREG_OK;
}

/* out += b^T a^+ b, from the factor of a. It spoils b. */
static void add_solved(lr_mat factor, const bool *dependent, lr_mat b, lr_mat out) {
    for (size_t j = 0; j < b.cols; j++) {
        double *sums = lr_col(b, j);
        lr_forward_solve(factor, sums);
        for (size_t node = 0; node < b.rows; node++)
            sums[node] = dependent[node] ? 0 : sums[node];
    }
    lr_gemm(1, b, LR_TRANSPOSED, b, LR_AS_IS, 1, out);
}

/* Where S changes by U and the sums b are 0 but at a few nodes, let R^T R be the part of S^+ at
   those. By Woodbury's identity, b^T (S + U)^+ b = (R b)^T (I + R U R^T)^+ (R b). */
static linreg_status add_locally(lr_arena *arena, const removal *job, const uint32_t *nodes,
                                 size_t count) {
    const lr_effects_hat *hat = job->hat;
    const size_t width = count + job->z.cols;
    const lr_mat r = lr_take_mat(arena, count, count), inner = lr_take_mat(arena, count, count);
    const lr_mat given = lr_take_mat(arena, count, width),
                 turned = lr_take_mat(arena, count, width);
    double *floors = lr_take(arena, count, sizeof *floors);
    bool *dependent = lr_take(arena, count, sizeof *dependent);
    LR_TRY(arena->status);
    for (size_t j = 0; j < width; j++)
        for (size_t i = 0; i < count; i++)
            lr_col(given, j)[i] = (j < count ? lr_col(hat->work, nodes[j])
                                             : lr_col(job->others, j - count))[nodes[i]];
    for (size_t j = 0; j < count; j++)
        for (size_t i = 0; i <= j; i++)
            lr_col(r, j)[i] = lr_col(hat->inverse, nodes[j])[nodes[i]];
    (void)lr_cholesky_skipping(r, NULL, dependent);
    for (size_t j = 0; j < count; j++) {
        lr_col(r, j)[j] *= !dependent[j];
        memset(lr_col(r, j) + j + 1, 0, (count - j - 1) * sizeof(double));
        lr_col(inner, j)[j] = 1;
        floors[j] = least_pivot;
    }
    lr_gemm(1, r, LR_AS_IS, given, LR_AS_IS, 0, turned);
    lr_gemm(1, lr_cols(turned, 0, count), LR_AS_IS, r, LR_TRANSPOSED, 1, inner);
    (void)lr_cholesky_skipping(inner, floors, dependent);
    add_solved(inner, dependent, lr_cols(turned, count, job->z.cols), job->out);
    return LINREG_OK;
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
                   take_entry(arena, panel),
                   take_queue(arena, panel->first_group, 1),
                   take_queue(arena, panel->first_group, -1)};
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
    uint32_t *nodes;
    size_t count;
    LR_TRY(start_update(arena, hat, sorted, z.rows, &nodes, &count));
    for (size_t first = 0, end = 0; first < z.rows; first = end) {
        while (end < z.rows && sorted[end].group == sorted[first].group)
            end++;
        shrink_group(&job, sorted + first, end - first);
        const size_t squares = panel->cells.block * hat->count * hat->count;
        LR_TRY(count_work(arena, 16 * (double)(squares + (end - first) * z.cols), &hat->flops));
    }
    if (!nodes) {
        flush(hat, &job.restored);
        flush(hat, &job.eliminated);
        LR_TRY(factor(arena, hat));
        add_solved(hat->work, hat->dependent, job.others, out);
    } else if (count > 0) {
        LR_TRY(add_locally(arena, &job, nodes, count));
    }
    const double size = (double)(nodes ? count : panel->first_group);
    LR_TRY(count_work(arena, 1e5 + (5 * size + 100) * size * size, &hat->flops));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
