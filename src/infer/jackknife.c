/* The cluster jackknife without refits (MacKinnon, Nielsen and Webb, 2023). Let A hold a cluster's
   whitened points and r its residuals, each times the root of its row's share of the weight. The
   Gram matrix of all the rows is the identity, so without the cluster the whitened estimates are
   less by

       d = (I - A^T A)^-1 A^T r.

   Absorbed effects are fitted afresh too, which adds a term to [A r]^T [A r] unless they are nested
   in the clusters. If the matrix is singular, the other clusters leave some direction open, and
   every estimate that changes along it has no variance. */
#include "infer/sandwich.h"

#include "effects/inference.h"
#include "infer/influence.h"
#include "infer/points.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"

enum {
    PANEL = 256 /* clusters that QR takes at a time */
};

typedef struct {
    const lr_sample *sample;
    size_t size;
    size_t *order, *places; /* the rows by their clusters, and each one's place in that list */
    double *rows;           /* [A r] of all the clusters, row-major in that order */
    lr_mat products, copy;  /* of one cluster's columns */
    double *tau, *solution;
    size_t *pivots;
    lr_effects_hat effects; /* with no panel if nothing was absorbed */
    lr_points open;         /* the directions that one cluster leaves open */
    double *moved;          /* the most that each estimate has changed along one of those */
} jackknife;

static linreg_status keep_rows(void *context, lr_influence *rows, size_t part) {
    const jackknife *job = context;
    (void)part;
    for (size_t i = 0; i < rows->block->count; i++) {
        double *row = job->rows + job->places[rows->block->first + i] * (job->size + 1);
        const double root = sqrt(rows->shares[i]);
        for (size_t k = 0; k < job->size; k++)
            row[k] = root * lr_col(rows->points, k)[i];
        row[job->size] = root * rows->residuals.values[i];
    }
    return LINREG_OK;
}

/* Solves by Cholesky's method, unless a pivot is small enough to cost 6 digits. */
static bool solve_directly(const jackknife *job, double *d) {
    lr_mat_copy(lr_part(job->products, 0, 0, job->size, job->size), job->copy);
    bool definite = lr_cholesky(job->copy);
    for (size_t k = 0; definite && k < job->size; k++)
        definite = lr_col(job->copy, k)[k] > 1e-3;
    if (definite) {
        lr_forward_solve(job->copy, d);
        lr_back_solve(job->copy, d);
    }
    return definite;
}

/* Pivoted QR leaves the dependent columns last. Each gives an open direction, and counts as 0. */
static linreg_status solve_with_pivots(lr_arena *arena, jackknife *job, double *d) {
    const size_t size = job->size;
    const double least = 1e5 * lr_factor_error(job->sample->model);
    for (size_t k = 0; k < size; k++)
        for (size_t i = 0; i < size; i++)
            lr_col(job->copy, k)[i] = lr_col(job->products, lr_max(i, k))[lr_min(i, k)];
    LR_TRY(lr_qr(arena, job->copy, job->tau, job->pivots));
    memcpy(job->solution, d, size * sizeof(double));
    LR_TRY(
        lr_apply_q(arena, job->copy, job->tau, LR_TRANSPOSED, lr_mat_of(job->solution, size, 1)));
    size_t rank = 0;
    while (rank < size && fabs(lr_col(job->copy, rank)[rank]) > fmin(least, 1e-4))
        rank++;
    const lr_mat r = lr_part(job->copy, 0, 0, rank, rank);
    lr_mat *open = &job->open.whitened;
    open->rows = size - rank;
    lr_back_solve(r, job->solution);
    lr_solve_left(r, LR_AS_IS, lr_part(job->copy, 0, rank, rank, open->rows));
    for (size_t k = 0; k < size; k++) {
        d[job->pivots[k]] = k < rank ? job->solution[k] : 0;
        for (size_t i = 0; i < open->rows; i++)
            lr_col(*open, job->pivots[k])[i] =
                k < rank ? -lr_col(job->copy, rank + i)[k] : k == rank + i;
    }
    LR_TRY(lr_apply_bread(arena, &job->open));
    for (size_t k = 0; k < size; k++)
        job->moved[k] = fmax(job->moved[k], lr_norm(lr_col(*open, k), open->rows));
    return LINREG_OK;
}

static linreg_status add_effects(lr_arena *arena, jackknife *job, lr_mat cluster, size_t first) {
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat columns = lr_take_mat(arena, cluster.cols, cluster.rows);
    LR_TRY(arena->status);
    lr_transpose(cluster, columns);
    LR_TRY(lr_add_without_rows(arena, &job->effects, job->order + first, columns, job->products));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Writes d for the cluster that has `count` places from `first`. */
static linreg_status leave_out(lr_arena *arena, jackknife *job, size_t first, size_t count,
                               lr_mat out) {
    const size_t size = job->size;
    lr_mat_clear(job->products);
    const lr_mat cluster = lr_mat_of(job->rows + first * (size + 1), size + 1, count);
    lr_syrk(cluster, LR_AS_IS, job->products);
    if (job->effects.panel)
        LR_TRY(add_effects(arena, job, cluster, first));
    for (size_t k = 0; k < size; k++)
        for (size_t i = 0; i <= k; i++)
            lr_col(job->products, k)[i] = (i == k) - lr_col(job->products, k)[i];
    double *d = lr_col(job->products, size);
    if (!solve_directly(job, d))
        LR_TRY(solve_with_pivots(arena, job, d));
    for (size_t k = 0; k < size; k++)
        *lr_col(out, k) = d[k];
    return LINREG_OK;
}

static linreg_status read_rows(lr_arena *arena, jackknife *job, const lr_grouping *clusters) {
    const size_t rows = job->sample->data.rows, size = job->size;
    job->places = lr_take(arena, rows, sizeof(size_t));
    job->rows = lr_take(arena, rows, (size + 1) * sizeof(double));
    job->products = lr_take_mat(arena, size + 1, size + 1);
    job->copy = lr_take_mat(arena, size, size);
    job->tau = lr_take(arena, size, sizeof(double));
    job->solution = lr_take(arena, size, sizeof(double));
    job->pivots = lr_take(arena, size, sizeof(size_t));
    job->moved = lr_take_zeros(arena, size, sizeof(double));
    LR_TRY(lr_points_room(arena, job->sample->model, size, &job->open));
    LR_TRY(lr_sort_by_group(arena, clusters, rows, &job->order));
    for (size_t k = 0; k < rows; k++)
        job->places[job->order[k]] = k;
    lr_pass pass = {job->sample, LR_NEEDS_POINTS, .visit = keep_rows, .context = job,
                    .threaded = true};
    LR_TRY(lr_plan_pass(arena, &pass));
    return lr_run_pass(&pass);
}

linreg_status lr_jackknife(lr_arena *arena, const lr_sample *sample, const lr_grouping *clusters,
                           lr_mat root) {
    const size_t rows = sample->data.rows, size = root.cols;
    jackknife job = {sample, .size = size};
    lr_points sums;
    lr_mat panel = lr_take_mat(arena, PANEL, size);
    LR_TRY(lr_points_room(arena, sample->model, size, &sums));
    if (sample->model->effects)
        LR_TRY(lr_effects_hat_init(arena, &lr_within_of(sample->whole)->panel, &job.effects));
    LR_TRY(read_rows(arena, &job, clusters));
    double work = 0;
    panel.rows = 0;
    for (size_t first = 0, end = 0; first < rows; first = end) {
        const uint32_t id = clusters->ids[job.order[first]];
        while (end < rows && clusters->ids[job.order[end]] == id)
            end++;
        if (id + 1 < clusters->count)
            LR_TRY(leave_out(arena, &job, first, end - first,
                             lr_part(panel, panel.rows++, 0, 1, size)));
        LR_TRY(lr_pace(arena, (double)((end - first + size) * (size * size + 100)), &work));
        if (panel.rows == PANEL || end == rows) {
            LR_TRY(lr_absorb_rows(arena, sums.whitened, panel, false, NULL));
            panel.rows = 0;
        }
    }
    LR_TRY(lr_apply_bread(arena, &sums));
    lr_mat_copy(sums.whitened, root);
    for (size_t k = 0; k < size; k++)
        if (job.moved[k] > 1e7 * lr_factor_error(sample->model))
            lr_kernels()->fill(NAN, lr_col(root, k), size);
    return LINREG_OK;
}
