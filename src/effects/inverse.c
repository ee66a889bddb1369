/* The inverse of D^T W D, by blocks. For a group, let G be the Gram matrix of its block z, and C
   the products of the other nodes' indicators d with z. With G^+ = L L^T and V = C L, eliminating
   the groups leaves the Schur complement

       S = sum of w d d^T  -  sum over the groups of V V^T,

   which is small enough to write out. Then a point's variance is |q|^2 + e^T S^+ e, where q = L^T z
   and e = d - V q. Leaving out some rows changes only the groups that they are in, and so S only at
   those groups' nodes. */
#include "effects/inference.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "rows/sort.h"

enum {
    LOOK_AHEAD = 16, /* rows */
    QUEUE = 128,     /* columns of a product by BLAS */
    /* BLAS is about SPARSE^2 times as fast as a loop over scattered nodes. */
    SPARSE = 5
};

/* A pivot of S that is under this share of its node's weight is the rounding of a 0. That rounding
   can be u times the weight of all the nodes. */
static const double least_pivot = 0x1p-36;

/* A list of nodes that knows where in it each one is, and is emptied by setting its count to 0. */
typedef struct {
    uint32_t *nodes, *slots;
    size_t count;
} node_set;

/* The upper triangle of S at some of its nodes, as it is added up. */
typedef struct {
    lr_mat sum;
    lr_mat queues[2]; /* vectors v that wait for v v^T to be taken from it, and to be added */
} partial_schur;

struct lr_schur {
    const lr_graph *graph;
    lr_mat whole, inverse;
    node_set kept; /* the nodes that a partial sum is of */
    /* The group at hand: its other nodes, and for each a column of C^T and one of V^T. */
    node_set touched;
    lr_mat c, v;
    double *values; /* of one row, by place */
    uint32_t *nodes;
};

/* Returns whether the node is new. */
static bool include(node_set *set, uint32_t node) {
    if (set->slots[node] < set->count && set->nodes[set->slots[node]] == node)
        return false;
    set->slots[node] = (uint32_t)set->count;
    set->nodes[set->count++] = node;
    return true;
}

static double *touch(lr_schur *job, uint32_t node) {
    if (include(&job->touched, node))
        memset(lr_col(job->c, job->touched.slots[node]), 0, job->c.rows * sizeof(double));
    return lr_col(job->c, job->touched.slots[node]);
}

static double weight_of(const lr_graph *graph, size_t row) {
    return graph->row_weights ? graph->row_weights[row] : 1;
}

static void read_row(const lr_schur *job, size_t row) {
    for (size_t k = 0; k < job->graph->count; k++) {
        job->nodes[k] = job->graph->rows.lists[k][row];
        job->values[k] = lr_row_value(job->graph, k, row);
    }
}

/* Adds a row with these nodes and the job's values to C, and its w d d^T to any partial sum. */
static inline void add_row(lr_schur *job, const uint32_t *nodes, double weight,
                           const partial_schur *part) {
    const lr_cell_shape shape = job->graph->cells.shape;
    const uint32_t *slots = job->kept.slots;
    for (size_t k = 0; k < shape.others; k++) {
        const double weighted = weight * job->values[k];
        lr_axpy(weighted, job->values + shape.others, touch(job, nodes[k]), shape.block);
        for (size_t l = 0; part && l < shape.others; l++)
            lr_col(part->sum, slots[nodes[k]])[slots[nodes[l]]] += weighted * job->values[l];
    }
}

/* Makes C that of a group. */
static void open_group(lr_schur *job, size_t group, const partial_schur *part) {
    const lr_graph_cells *cells = &job->graph->cells;
    job->touched.count = 0;
    if (cells->shape.others == 0)
        return;
    for (size_t cell = cells->starts[group]; cell < cells->starts[group + 1]; cell++) {
        for (size_t k = 0; k < job->graph->count; k++)
            job->values[k] = lr_cell_value(cells, cells->shape, cell, k);
        add_row(job, cells->nodes + cell * cells->shape.others, cells->weights[cell], part);
    }
}

/* out = L^T in, for each column of the block's length, where L = U sqrt(P). */
static void whiten(const double *factor, lr_mat in, lr_mat out) {
    for (size_t a = 0; a < in.rows; a++, factor += in.rows) {
        const double root = sqrt(factor[a]);
        for (size_t j = 0; j < in.cols; j++)
            lr_col(out, j)[a] = root * (lr_col(in, j)[a] + lr_dot(factor, lr_col(in, j), a));
    }
}

static void flush(partial_schur *part, bool added) {
    if (part->queues[added].cols > 0)
        lr_add_square(added ? 1 : -1, part->queues[added], LR_AS_IS, part->sum);
    part->queues[added].cols = 0;
}

/* Finds V for a factor, and adds V V^T to a partial sum or takes it away. */
static linreg_status add_group(lr_arena *arena, const lr_schur *job, const double *factor,
                               bool added, partial_schur *part) {
    const size_t count = job->touched.count;
    const uint32_t *nodes = job->touched.nodes, *slots = job->kept.slots;
    const bool sparse = SPARSE * count <= part->sum.rows;
    whiten(factor, lr_cols(job->c, 0, count), job->v);
    for (size_t a = 0; a < job->v.rows; a++) {
        lr_mat *queue = &part->queues[added];
        double *waiting = lr_col(*queue, queue->cols);
        if (factor[a * job->v.rows + a] == 0)
            continue;
        if (!sparse)
            memset(waiting, 0, queue->rows * sizeof(double));
        for (size_t i = 0; i < count; i++)
            waiting[sparse ? i : slots[nodes[i]]] = lr_col(job->v, i)[a];
        for (size_t i = 0; sparse && i < count; i++) {
            double *column = lr_col(part->sum, slots[nodes[i]]);
            const double multiple = added ? waiting[i] : -waiting[i];
            for (size_t j = 0; j < count; j++)
                column[slots[nodes[j]]] += multiple * waiting[j];
        }
        if (!sparse && ++queue->cols == QUEUE)
            flush(part, added);
    }
    return lr_progress(arena, 8 * (double)(job->v.rows * (count * count + 8)));
}

/* Starts a sum of zeros for the nodes that are kept, which are first made all of them if asked. */
static linreg_status start_sum(lr_arena *arena, lr_schur *job, bool all, partial_schur *part) {
    for (uint32_t node = 0; all && node < job->graph->first_group; node++)
        job->kept.nodes[node] = job->kept.slots[node] = node;
    const size_t count = job->kept.count = all ? job->graph->first_group : job->kept.count;
    part->sum = lr_take_mat(arena, count, count);
    for (size_t k = 0; k < 2; k++)
        part->queues[k] = lr_mat_of(lr_take(arena, count, QUEUE * sizeof(double)), count, 0);
    return lr_progress(arena, (double)(count * count));
}

/* Replaces a matrix of the kept nodes by its Cholesky factor. `*skipped` marks those that depend on
   the ones before them, by `least` of their weights. */
static linreg_status factor(lr_arena *arena, const lr_schur *job, double least, lr_mat a,
                            bool **skipped) {
    double *floors = lr_take(arena, a.rows, sizeof *floors);
    *skipped = lr_take(arena, a.rows, sizeof **skipped);
    LR_TRY(lr_progress(arena, (double)(a.rows * a.rows * a.rows + 1000)));
    for (size_t k = 0; k < a.rows; k++)
        floors[k] = least * job->graph->weights[job->kept.nodes[k]];
    (void)lr_cholesky_skipping(a, floors, *skipped);
    return LINREG_OK;
}

/* Adds the inverse of such a matrix, which it overwrites, to the upper triangle of `out`. A node
   that is skipped has zeros. */
static linreg_status add_inverse(lr_arena *arena, const lr_schur *job, double least, lr_mat a,
                                 lr_mat out) {
    bool *skipped;
    LR_TRY(factor(arena, job, least, a, &skipped));
    LR_TRY(lr_progress(arena, (double)(a.rows * a.rows * a.rows)));
    lr_invert_triangle(a);
    for (size_t j = 0; j < a.cols; j++) {
        const size_t length = skipped[j] ? 0 : j + 1;
        memset(lr_col(a, j) + length, 0, (a.rows - length) * sizeof(double));
    }
    LR_TRY(lr_progress(arena, (double)(a.rows * a.rows * a.rows)));
    lr_syrk(a, LR_AS_IS, out);
    return LINREG_OK;
}

linreg_status lr_schur_new(lr_arena *arena, const lr_graph *graph, bool inverted,
                           lr_schur **schur) {
    const size_t nodes = graph->first_group, block = graph->cells.shape.block;
    if (nodes > LR_MOST_OTHER_LEVELS)
        return LR_FAIL(
            LINREG_ERROR_LIMIT,
            "leverages, intervals and the jackknife write out the absorbed columns other than "
            "the largest: those have %zu levels, and the limit is %d",
            nodes, LR_MOST_OTHER_LEVELS);
    lr_schur *job = *schur = lr_take(arena, 1, sizeof *job);
    uint32_t *lists = lr_take_zeros(arena, 4 * nodes + graph->count, sizeof *lists);
    LR_TRY(arena->status);
    *job = (lr_schur){graph,
                      .kept = {lists, lists + nodes, 0},
                      .touched = {lists + 2 * nodes, lists + 3 * nodes, 0},
                      .c = lr_take_mat(arena, block, nodes),
                      .v = lr_take_mat(arena, block, nodes),
                      .values = lr_take(arena, graph->count, sizeof(double)),
                      .nodes = lists + 4 * nodes};
    partial_schur part;
    LR_TRY(start_sum(arena, job, true, &part));
    for (size_t group = 0; nodes > 0 && group < graph->cells.groups; group++) {
        open_group(job, group, &part);
        LR_TRY(add_group(arena, job, lr_group_factor(graph, group), false, &part));
    }
    flush(&part, false);
    job->whole = part.sum;
    if (!inverted)
        return LINREG_OK;
    job->inverse = lr_take_mat(arena, nodes, nodes);
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(start_sum(arena, job, true, &part));
    lr_mat_copy(job->whole, part.sum);
    LR_TRY(add_inverse(arena, job, least_pivot, part.sum, job->inverse));
    lr_arena_rewind(arena, mark);
    for (size_t j = 0; j < nodes; j++)
        for (size_t i = 0; i < j; i++)
            lr_col(job->inverse, i)[j] = lr_col(job->inverse, j)[i];
    return LINREG_OK;
}

/* Replaces C^T by (S^+ V)^T at the touched nodes, and writes V^T S^+ V. */
static void solve_group(const lr_schur *job, const double *factor, lr_mat square) {
    const size_t count = job->touched.count, block = square.rows;
    whiten(factor, lr_cols(job->c, 0, count), job->v);
    lr_mat_clear(square);
    for (size_t i = 0; i < count; i++) {
        const double *inverse = lr_col(job->inverse, job->touched.nodes[i]);
        for (size_t a = 0; a < block; a++) {
            double sum = 0;
            for (size_t j = 0; j < count; j++)
                sum += inverse[job->touched.nodes[j]] * lr_col(job->v, j)[a];
            lr_col(job->c, i)[a] = sum;
            lr_axpy(sum, lr_col(job->v, i), lr_col(square, a), block);
        }
    }
}

/* At the job's row, once its group is solved. */
static double variance_at(const lr_schur *job, const double *factor, lr_mat square) {
    const size_t others = job->graph->cells.shape.others, block = square.rows;
    double q[LR_MOST_BLOCK], rest = 0;
    whiten(factor, lr_mat_of(job->values + others, block, 1), lr_mat_of(q, block, 1));
    for (size_t a = 0; a < block; a++)
        rest += q[a] * lr_dot(lr_col(square, a), q, block);
    for (size_t k = 0; k < others; k++) {
        double sum = -2 * lr_dot(lr_col(job->c, job->touched.slots[job->nodes[k]]), q, block);
        for (size_t l = 0; l < others; l++)
            sum += job->values[l] * lr_col(job->inverse, job->nodes[k])[job->nodes[l]];
        rest += job->values[k] * sum;
    }
    return lr_dot(q, q, block) + fmax(rest, 0);
}

linreg_status lr_effect_leverages(lr_arena *arena, const lr_graph *graph, double *out) {
    const lr_cell_shape shape = graph->cells.shape;
    const lr_row_levels rows = graph->rows;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat square = lr_take_mat(arena, shape.block, shape.block);
    uint32_t *groups = lr_take(arena, rows.length, sizeof *groups);
    lr_sorted_rows sorted;
    lr_schur *job;
    LR_TRY(lr_schur_new(arena, graph, true, &job));
    for (size_t i = 0; i < rows.length; i++) {
        out[i] = 0;
        groups[i] = rows.lists[shape.others][i] - (uint32_t)graph->first_group;
        for (size_t k = 0; k < shape.others; k++)
            groups[i] = rows.lists[k][i] == graph->spare ? UINT32_MAX : groups[i];
    }
    LR_TRY(lr_sort_rows(arena, groups, rows.length, graph->cells.groups, true, &sorted));
    for (size_t group = 0; group < graph->cells.groups; group++) {
        const size_t *first = sorted.order + sorted.starts[group];
        const size_t *end = sorted.order + sorted.starts[group + 1];
        if (first == end)
            continue;
        open_group(job, group, NULL);
        for (const size_t *row = first; row < end; row++)
            for (size_t k = 0; k < shape.others; k++)
                touch(job, rows.lists[k][*row]);
        solve_group(job, lr_group_factor(graph, group), square);
        LR_TRY(lr_progress(arena, 8 * (double)(job->touched.count * job->touched.count)));
        for (const size_t *row = first; row < end; row++) {
            read_row(job, *row);
            out[*row] =
                weight_of(graph, *row) * variance_at(job, lr_group_factor(graph, group), square);
            LR_TRY(lr_progress(arena, 100));
        }
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

typedef struct {
    partial_schur left; /* of S, without the rows */
    lr_mat own, others; /* B^T for a group's block, and for the kept nodes */
    lr_mat out;
} removal;

/* Takes the first rows out of their group, as far as they are in it, and eliminates it afresh. */
static linreg_status shrink_group(lr_arena *arena, lr_schur *job, removal *sums,
                                  const size_t **rows, lr_mat *z) {
    const lr_graph *graph = job->graph;
    const size_t block = graph->cells.shape.block, others = graph->cells.shape.others;
    const uint32_t *groups = graph->rows.lists[others], own = groups[**rows];
    const size_t group = own - graph->first_group;
    const double *factor = lr_group_factor(graph, group);
    double gram[LR_MOST_BLOCK * LR_MOST_BLOCK], squares[LR_MOST_BLOCK];
    open_group(job, group, NULL);
    LR_TRY(add_group(arena, job, factor, true, &sums->left));
    for (size_t b = 0; b < block; b++) {
        for (size_t a = 0; a < b; a++)
            gram[b * block + a] = factor[a * block + b];
        gram[b * block + b] = graph->weights[lr_group_node(graph, group, b)];
        /* A difference of sums has more rounding than a sum. */
        squares[b] = factor[b * block + b] > 0 ? 1024 * gram[b * block + b] : INFINITY;
    }
    lr_mat_clear(sums->own);
    for (; z->cols > 0 && groups[**rows] == own; ++*rows, z->values += z->stride, z->cols--) {
        const double weight = weight_of(graph, **rows), root = sqrt(weight);
        const double *values = job->values + others;
        for (size_t k = 0; z->cols > LOOK_AHEAD && k < graph->count; k++)
            __builtin_prefetch(graph->rows.lists[k] + (*rows)[LOOK_AHEAD]);
        read_row(job, **rows);
        add_row(job, job->nodes, -weight, &sums->left);
        for (size_t b = 0; b < block; b++) {
            lr_axpy(-weight * values[b], values, gram + b * block, b + 1);
            lr_axpy(root * values[b], z->values, lr_col(sums->own, b), z->rows);
        }
        for (size_t k = 0; k < others; k++)
            lr_axpy(root * job->values[k], z->values,
                    lr_col(sums->others, job->kept.slots[job->nodes[k]]), z->rows);
        LR_TRY(lr_progress(arena, (double)(graph->count * (z->rows + 20))));
    }
    lr_factor_block(gram, block, squares);
    LR_TRY(add_group(arena, job, gram, false, &sums->left));
    for (size_t b = block; b-- > 0;) { /* its sums become q = L^T sums */
        double *q = lr_col(sums->own, b);
        for (size_t a = 0; a < b; a++)
            lr_axpy(gram[b * block + a], lr_col(sums->own, a), q, z->rows);
        lr_kernels()->copy(q, false, z->rows, sqrt(gram[b * block + b]), 0, q);
        for (size_t j = 0; j < z->rows; j++)
            lr_axpy(q[j], q, lr_col(sums->out, j), z->rows);
        for (size_t i = 0; i < job->touched.count; i++)
            lr_axpy(-lr_col(job->v, i)[b], q,
                    lr_col(sums->others, job->kept.slots[job->touched.nodes[i]]), z->rows);
    }
    return LINREG_OK;
}

/* Keeps the nodes of the rows' groups, and says whether they are few. */
static bool keep_few_nodes(lr_schur *job, const size_t *rows, size_t count) {
    const lr_graph *graph = job->graph;
    const size_t others = graph->cells.shape.others, most = job->inverse.rows / 2;
    const uint32_t *groups = graph->rows.lists[others];
    job->kept.count = 0;
    for (size_t i = 0; i < count && job->kept.count < most; i++) {
        const size_t *start = graph->cells.starts + (groups[rows[i]] - graph->first_group);
        if (i == 0 || groups[rows[i]] != groups[rows[i - 1]])
            for (size_t k = start[0] * others; k < start[1] * others; k++)
                include(&job->kept, graph->cells.nodes[k]);
    }
    return job->kept.count < most;
}

/* Eliminating the nodes that aren't kept from S leaves the inverse of the kept part of S^+. A node
   that has zeros there keeps its effect of 0 by a weight that nothing can match. */
static linreg_status start_from_inverse(lr_arena *arena, const lr_schur *job, lr_mat sum) {
    const uint32_t *nodes = job->kept.nodes;
    const lr_mat part = lr_take_mat(arena, sum.rows, sum.cols);
    LR_TRY(arena->status);
    for (size_t j = 0; j < part.cols; j++) {
        for (size_t i = 0; i <= j; i++)
            lr_col(part, j)[i] = lr_col(job->inverse, nodes[j])[nodes[i]];
        lr_col(sum, j)[j] = lr_col(part, j)[j] > 0 ? 0 : 0x1p200;
    }
    return add_inverse(arena, job, 0, part, sum);
}

linreg_status lr_add_without_rows(lr_arena *arena, lr_schur *job, const size_t *rows, lr_mat z,
                                  lr_mat out) {
    const lr_mark mark = lr_arena_mark(arena);
    const bool few = keep_few_nodes(job, rows, z.cols);
    removal sums = {.own = lr_take_mat(arena, z.rows, job->graph->cells.shape.block), .out = out};
    LR_TRY(start_sum(arena, job, !few, &sums.left));
    sums.others = lr_take_mat(arena, z.rows, job->kept.count);
    LR_TRY(few ? start_from_inverse(arena, job, sums.left.sum) : arena->status);
    if (!few)
        lr_mat_copy(job->whole, sums.left.sum);
    while (z.cols > 0)
        LR_TRY(shrink_group(arena, job, &sums, &rows, &z));
    flush(&sums.left, true);
    flush(&sums.left, false);
    bool *skipped;
    LR_TRY(factor(arena, job, least_pivot, sums.left.sum, &skipped));
    lr_solve_right(sums.others, sums.left.sum, LR_AS_IS);
    for (size_t k = 0; k < job->kept.count; k++)
        if (skipped[k])
            lr_mat_clear(lr_cols(sums.others, k, 1));
    lr_gemm(1, sums.others, LR_AS_IS, sums.others, LR_TRANSPOSED, 1, out);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
