/* The cluster jackknife without refits (MacKinnon, Nielsen and Webb, 2023). Let A hold a cluster's
   whitened points and r its residuals, each times the root of its row's share of the weight. The
   Gram matrix of all the rows is the identity, so without the cluster the whitened estimates are
   less by

       d = (I - A^T A)^-1 A^T r = A^T (I - A A^T)^-1 r,

   of which the smaller system is solved.

   Absorbed effects are fitted afresh too, which adds a term to [A r]^T [A r] unless they are nested
   in the clusters. If the matrix is singular, the other clusters leave some direction open, and
   every estimate that changes along it has no variance.

   A pass lists the rows [A r] cluster by cluster. With few clusters and no absorbed effects, it
   adds up their products instead. */
#include "infer/sandwich.h"

#include "effects/inference.h"
#include "infer/influence.h"
#include "infer/points.h"
#include "kernels/scores.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "rows/sort.h"

enum {
    MOST_PRODUCTS = 1 << 15, /* of all the clusters, so that they stay in the second cache */

    FEW_CLUSTERS = 16 /* inverting the effects' matrix costs as much as leaving out a few */
};

typedef struct {
    const lr_sample *sample;
    const lr_grouping *clusters;
    size_t size;
    size_t cells;          /* of all the clusters' products */
    lr_sorted_rows sorted; /* by their clusters */
    uint32_t *places;      /* of each row in that order */
    lr_mat rows;           /* [A r]^T of all the clusters, in that order */
    lr_mat products;       /* of one cluster */
    double *floors;        /* the least pivots that are more than rounding */
    bool *skipped;
    lr_schur *effects; /* NULL if nothing was absorbed */
    lr_mat open;       /* the directions that one cluster leaves open */
    double *moved;     /* the most that each estimate has changed along one of those */
} jackknife;

/* The block's [A r], but for the roots of the shares. */
static lr_mat with_residuals(const lr_influence *rows) {
    lr_mat_copy(rows->residuals, lr_cols(rows->points, rows->points.cols, 1));
    return lr_part(rows->points, 0, 0, rows->count, rows->points.cols + 1);
}

static void keep_rows(void *context, lr_influence *rows) {
    const jackknife *job = context;
    const lr_mat own = with_residuals(rows);
    (void)lr_kernels()->take_roots(rows->shares, rows->points.rows);
    lr_score_kernels()->scale(own, rows->shares, own, rows->ahead);
    lr_store_rows(own, job->places + rows->first, job->rows);
}

static lr_mat all_products(const jackknife *job, double *sums) {
    return lr_mat_of(sums, lr_round_up(job->size + 1, LR_PAD),
                     job->clusters->count * (job->size + 1));
}

static void add_products(void *context, lr_influence *rows) {
    const jackknife *job = context;
    lr_score_kernels()->add_outer_products(with_residuals(rows), rows->shares,
                                           job->clusters->ids + rows->first,
                                           all_products(job, rows->sums), rows->ahead);
}

/* Replaces v by (I - products)^-1 v, with 0 for each dependent column. Returns how many are. */
static size_t solve(const jackknife *job, size_t size, double *v) {
    const lr_mat r = lr_part(job->products, 0, 0, size, size);
    for (size_t k = 0; k < size; k++)
        for (size_t i = 0; i <= k; i++)
            lr_col(r, k)[i] = (i == k) - lr_col(r, k)[i];
    const size_t dependent = lr_cholesky_skipping(r, job->floors, job->skipped);
    lr_forward_solve(r, v);
    for (size_t k = 0; k < size; k++)
        v[k] = job->skipped[k] ? 0 : v[k];
    lr_back_solve(r, v);
    return dependent;
}

/* Each dependent column gives an open direction. */
static linreg_status note_open(lr_arena *arena, jackknife *job, size_t count) {
    lr_mat *open = &job->open;
    open->rows = count;
    lr_mat_clear(*open);
    for (size_t k = 0, i = 0; k < job->size; k++)
        if (job->skipped[k])
            lr_col(*open, k)[i++] = 1;
    lr_solve_right(*open, lr_part(job->products, 0, 0, job->size, job->size), LR_TRANSPOSED);
    LR_TRY(lr_apply_bread(arena, job->sample->model, *open));
    for (size_t k = 0; k < job->size; k++)
        job->moved[k] = fmax(job->moved[k], lr_norm(lr_col(*open, k), count));
    return LINREG_OK;
}

/* Writes d from a cluster's products. */
static linreg_status solve_products(lr_arena *arena, jackknife *job, double *d) {
    memcpy(d, lr_col(job->products, job->size), job->size * sizeof(double));
    const size_t dependent = solve(job, job->size, d);
    return dependent > 0 ? note_open(arena, job, dependent) : LINREG_OK;
}

/* Writes d for the cluster that has `count` places from `first`. */
static linreg_status leave_out(lr_arena *arena, jackknife *job, size_t first, size_t count,
                               double *d) {
    const size_t size = job->size;
    const lr_mat cluster = lr_cols(job->rows, first, count);
    double *v = lr_col(job->products, size);
    if (count < size && !job->effects) {
        const lr_mat a = lr_part(cluster, 0, 0, size, count);
        lr_gemm(1, a, LR_TRANSPOSED, a, LR_AS_IS, 0, lr_part(job->products, 0, 0, count, count));
        for (size_t i = 0; i < count; i++)
            v[i] = lr_col(cluster, i)[size];
        if (solve(job, count, v) == 0) {
            lr_gemv(1, a, LR_AS_IS, v, 0, d);
            return LINREG_OK;
        }
    }
    lr_mat_clear(job->products);
    lr_syrk(cluster, LR_AS_IS, job->products);
    if (job->effects)
        LR_TRY(lr_add_without_rows(arena, job->effects, job->sorted.order + first, cluster,
                                   job->products));
    return solve_products(arena, job, d);
}

/* Both ways write each cluster's d as a column of `changes`. */
static linreg_status by_products(lr_arena *arena, jackknife *job, lr_mat changes) {
    lr_pass pass = {job->sample, LR_NEEDS_WHITENING | LR_NEEDS_RESIDUALS, add_products, job,
                    .cells = job->cells};
    LR_TRY(lr_run_pass(arena, &pass));
    for (size_t id = 0; id < changes.cols; id++) {
        job->products = lr_cols(all_products(job, pass.sums), id * (job->size + 1), job->size + 1);
        LR_TRY(solve_products(arena, job, lr_col(changes, id)));
    }
    return LINREG_OK;
}

/* Lists the rows by their clusters, and within those by the groups of any absorbed effects. */
static linreg_status sort_rows(lr_arena *arena, jackknife *job, const lr_within *within) {
    const size_t rows = job->sample->data.rows;
    uint32_t *ids = job->clusters->ids;
    lr_sorted_rows by_group = {0};
    if (within)
        LR_TRY(lr_sort_rows(arena, within->graph.rows.lists[within->graph.count - 1], rows,
                            within->graph.spare, false, &by_group));
    if (by_group.order && !(ids = lr_take(arena, rows, sizeof *ids)))
        return arena->status;
    for (size_t k = 0; by_group.order && k < rows; k++)
        ids[k] = job->clusters->ids[by_group.order[k]];
    LR_TRY(lr_sort_rows(arena, ids, rows, job->clusters->count, true, &job->sorted));
    for (size_t k = 0, *order = job->sorted.order; k < rows; k++) {
        order[k] = by_group.order ? by_group.order[order[k]] : order[k];
        job->places[order[k]] = (uint32_t)k;
    }
    return LINREG_OK;
}

static linreg_status by_rows(lr_arena *arena, jackknife *job, lr_mat changes) {
    const size_t rows = job->sample->data.rows, size = job->size;
    lr_pass pass = {job->sample, LR_NEEDS_WHITENING | LR_NEEDS_RESIDUALS, keep_rows,
                    .context = job};
    const lr_within *within = lr_within_of(job->sample->whole);
    if (within)
        LR_TRY(lr_schur_new(arena, &within->graph, changes.cols > FEW_CLUSTERS, &job->effects));
    job->places = lr_take(arena, rows, sizeof *job->places);
    job->rows = lr_mat_of(lr_take(arena, rows, (size + 1) * sizeof(double)), size + 1, rows);
    job->products = lr_take_mat(arena, size + 1, size + 1);
    LR_TRY(sort_rows(arena, job, within));
    LR_TRY(lr_run_pass(arena, &pass));
    for (size_t id = 0; id < changes.cols; id++) {
        const size_t first = job->sorted.starts[id], end = job->sorted.starts[id + 1];
        if (end > first)
            LR_TRY(leave_out(arena, job, first, end - first, lr_col(changes, id)));
        LR_TRY(lr_progress(arena, (double)((end - first + size) * (size * size + 100))));
    }
    return LINREG_OK;
}

linreg_status lr_jackknife(lr_arena *arena, const lr_sample *sample, const lr_grouping *clusters,
                           lr_mat root) {
    const size_t size = root.cols, side = lr_round_up(size + 1, LR_PAD);
    jackknife job = {sample, clusters, size, .cells = clusters->count * side * (size + 1)};
    const lr_mat changes = lr_take_mat(arena, size, clusters->count - 1);
    const lr_mat transposed = lr_take_mat(arena, changes.cols, size);
    job.floors = lr_take(arena, size, sizeof(double));
    job.skipped = lr_take(arena, size, sizeof(bool));
    job.moved = lr_take_zeros(arena, size, sizeof(double));
    job.open = lr_take_mat(arena, size, size);
    LR_TRY(arena->status);
    /* A pivot must be far above the whitening's error, and so must a change to count as one. */
    const double error = lr_factor_error(sample->model);
    lr_kernels()->fill(fmin(1e5 * error, 1e-4), job.floors, size);
    const bool few = job.cells <= MOST_PRODUCTS && !sample->model->effects;
    LR_TRY(few ? by_products(arena, &job, changes) : by_rows(arena, &job, changes));
    lr_transpose(changes, transposed);
    LR_TRY(lr_qr_update(arena, root, transposed, false, NULL));
    LR_TRY(lr_apply_bread(arena, sample->model, root));
    for (size_t k = 0; k < size; k++)
        if (job.moved[k] > 1e7 * error)
            lr_kernels()->fill(NAN, lr_col(root, k), size);
    return LINREG_OK;
}
