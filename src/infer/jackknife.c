/* The cluster jackknife without refits (MacKinnon, Nielsen and Webb, 2023). Let A hold a cluster's
   whitened points and r its residuals, each times the root of its row's share of the weight. The
   Gram matrix of all the rows is the identity, so without the cluster the whitened estimates are
   less by

       d = (I - A^T A)^-1 A^T r = A^T (I - A A^T)^-1 r,

   of which the smaller system is solved.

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
    lr_mat products;        /* of one cluster */
    double *floors;         /* the least pivots that are more than rounding */
    bool *skipped;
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

static linreg_status add_effects(lr_arena *arena, jackknife *job, lr_mat cluster, size_t first) {
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat columns = lr_take_mat(arena, cluster.cols, cluster.rows);
    LR_TRY(arena->status);
    lr_transpose(cluster, columns);
    LR_TRY(lr_add_without_rows(arena, &job->effects, job->order + first, columns, job->products));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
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
    lr_mat *open = &job->open.whitened;
    open->rows = count;
    lr_mat_clear(*open);
    for (size_t k = 0, i = 0; k < job->size; k++)
        if (job->skipped[k])
            lr_col(*open, k)[i++] = 1;
    lr_solve_right(*open, lr_part(job->products, 0, 0, job->size, job->size), LR_TRANSPOSED);
    LR_TRY(lr_apply_bread(arena, &job->open));
    for (size_t k = 0; k < job->size; k++)
        job->moved[k] = fmax(job->moved[k], lr_norm(lr_col(*open, k), count));
    return LINREG_OK;
}

/* Writes d for the cluster that has `count` places from `first`. */
static linreg_status leave_out(lr_arena *arena, jackknife *job, size_t first, size_t count,
                               double *d) {
    const size_t size = job->size;
    const lr_mat cluster = lr_mat_of(job->rows + first * (size + 1), size + 1, count);
    double *v = lr_col(job->products, size);
    if (count < size && !job->effects.panel) {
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
    if (job->effects.panel)
        LR_TRY(add_effects(arena, job, cluster, first));
    memcpy(d, v, size * sizeof(double));
    const size_t dependent = solve(job, size, d);
    return dependent > 0 ? note_open(arena, job, dependent) : LINREG_OK;
}

static linreg_status read_rows(lr_arena *arena, jackknife *job, const lr_grouping *clusters) {
    const size_t rows = job->sample->data.rows, size = job->size;
    job->places = lr_take(arena, rows, sizeof(size_t));
    job->rows = lr_take(arena, rows, (size + 1) * sizeof(double));
    job->products = lr_take_mat(arena, size + 1, size + 1);
    job->floors = lr_take(arena, size, sizeof(double));
    job->skipped = lr_take(arena, size, sizeof(bool));
    job->moved = lr_take_zeros(arena, size, sizeof(double));
    LR_TRY(lr_points_room(arena, job->sample->model, size, &job->open));
    LR_TRY(lr_sort_by_group(arena, clusters, rows, &job->order));
    lr_kernels()->fill(fmin(1e5 * lr_factor_error(job->sample->model), 1e-4), job->floors, size);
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
    lr_mat changes = lr_take_mat(arena, size, PANEL), panel = lr_take_mat(arena, PANEL, size);
    LR_TRY(lr_points_room(arena, sample->model, size, &sums));
    if (sample->model->effects)
        LR_TRY(lr_effects_hat_init(arena, &lr_within_of(sample->whole)->panel, &job.effects));
    LR_TRY(read_rows(arena, &job, clusters));
    double work = 0;
    changes.cols = 0;
    for (size_t first = 0, end = 0; first < rows; first = end) {
        const uint32_t id = clusters->ids[job.order[first]];
        while (end < rows && clusters->ids[job.order[end]] == id)
            end++;
        if (id + 1 < clusters->count)
            LR_TRY(leave_out(arena, &job, first, end - first, lr_col(changes, changes.cols++)));
        LR_TRY(lr_pace(arena, (double)((end - first + size) * (size * size + 100)), &work));
        if (changes.cols == PANEL || end == rows) {
            panel.rows = changes.cols;
            lr_transpose(changes, panel);
            LR_TRY(lr_absorb_rows(arena, sums.whitened, panel, false, NULL));
            changes.cols = 0;
        }
    }
    LR_TRY(lr_apply_bread(arena, &sums));
    lr_mat_copy(sums.whitened, root);
    for (size_t k = 0; k < size; k++)
        if (job.moved[k] > 1e7 * lr_factor_error(sample->model))
            lr_kernels()->fill(NAN, lr_col(root, k), size);
    return LINREG_OK;
}
