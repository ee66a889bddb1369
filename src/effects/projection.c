/* The normal equations of the indicators alone, for several columns at once.

   1. The groups' block is diagonal, so their means eliminate it exactly. With one absorbed column
      that is all.
   2. What is left for the other nodes is the Schur complement S, which for two columns is a graph's
      Laplacian. It is never formed: a product with it takes each group's mean from its cells.
   3. Conjugate gradients solve with S, preconditioned by its diagonal. On a well-mixed panel each
      step gains a digit or two. If they are slow, they start again with the approximate Cholesky
      factor of laplacian.c.
   4. Each group's mean loses what the other nodes explain. */
#include "effects/projection.h"

enum {
    MOST_DIAGONAL_STEPS = 48
};

/* The state of one column's iteration. Sizes are squared lengths of fitted values. */
typedef struct {
    double explained; /* by the groups, and the steps so far */
    double residual;  /* r . z, which estimates what is left to explain */
    double least;     /* residual so far */
    bool done;
} progress;

typedef struct {
    lr_projection *projection;
    size_t stride, length;  /* length = nodes x stride */
    double *x, *r, *p, *q;  /* q is S p, and then the preconditioned residual */
    double *dots, *factors; /* for each column */
    progress *columns;
} solver;

static void dot_columns(const solver *job, const double *a, const double *b) {
    double *restrict dots = memset(job->dots, 0, job->stride * sizeof(double));
    for (size_t row = 0; row < job->length; row += job->stride)
        for (size_t j = 0; j < job->stride; j++)
            dots[j] += a[row + j] * b[row + j];
}

/* Makes the next direction from the residual. */
static void turn(const solver *job) {
    const lr_laplacian *factor = &job->projection->factor;
    for (size_t row = 0, node = 0; row < job->length; row += job->stride, node++) {
        const double scale = factor->pivots ? 1 : job->projection->panel->diagonal[node];
        for (size_t j = row; j < row + job->stride; j++)
            job->q[j] = job->r[j] * scale;
    }
    if (factor->pivots)
        lr_laplacian_solve(factor, (lr_by_level){job->q, job->stride});
    dot_columns(job, job->r, job->q);
    for (size_t j = 0; j < job->stride; j++) {
        progress *column = &job->columns[j];
        job->factors[j] = column->done ? 0 : job->dots[j] / column->residual;
        column->residual = job->dots[j];
    }
    for (size_t row = 0; row < job->length; row += job->stride)
        for (size_t j = 0; j < job->stride; j++)
            job->p[row + j] = job->q[row + j] + job->factors[j] * job->p[row + j];
}

static void advance(const solver *job) {
    memset(job->q, 0, job->length * sizeof(double));
    lr_add_to_nodes(&job->projection->pass, lr_level_kernels()->schur, job->p, job->q);
    dot_columns(job, job->p, job->q);
    for (size_t j = 0; j < job->stride; j++) {
        progress *column = &job->columns[j];
        column->done |= !(job->dots[j] > 0);
        job->factors[j] = column->done ? 0 : column->residual / job->dots[j];
        column->explained += job->factors[j] * column->residual;
    }
    for (size_t row = 0; row < job->length; row += job->stride) {
        for (size_t j = 0; j < job->stride; j++) {
            job->x[row + j] += job->factors[j] * job->p[row + j];
            job->r[row + j] -= job->factors[j] * job->q[row + j];
        }
    }
}

/* Returns the worst relative error of the columns that go on, or 0 if none does. S is singular, and
   rounding puts a little of the right side outside its range. Once only that is left the residual
   rises again, so a column that is nearly there stops at such a rise. */
static double review(const solver *job, double tolerance) {
    double worst = 0;
    job->projection->reached = true;
    for (progress *column = job->columns; column < job->columns + job->stride; column++) {
        const double whole = column->explained + column->residual;
        const bool reached = column->residual <= tolerance * tolerance * whole;
        const bool rises = column->least < 0x1p-60 * whole && column->residual > 16 * column->least;
        column->least = fmin(column->least, column->residual);
        column->done |= reached || rises || !isfinite(whole);
        job->projection->reached &= reached;
        worst = column->done ? worst : fmax(worst, sqrt(column->residual / whole));
    }
    return worst;
}

/* Solves S x = b from x = 0, unless the diagonal proves too `*slow`. */
static linreg_status iterate(solver *job, const double *b, const double *sizes, double tolerance,
                             bool *slow) {
    lr_projection *projection = job->projection;
    memset(job->x, 0, job->length * sizeof(double));
    memset(job->p, 0, job->length * sizeof(double));
    memcpy(job->r, b, job->length * sizeof(double));
    for (size_t j = 0; j < job->stride; j++)
        job->columns[j] = (progress){sizes[j], INFINITY, INFINITY, false};
    for (size_t steps = 0;; steps++, projection->steps++) {
        turn(job);
        const double error = review(job, tolerance);
        if (error == 0 || projection->steps >= projection->most_steps)
            return LINREG_OK;
        const double done = fmax(log(error) / log(tolerance), 0);
        *slow = !projection->factor.pivots && (double)steps > 8 + done * MOST_DIAGONAL_STEPS;
        if (*slow)
            return LINREG_OK;
        LR_TRY(lr_report(projection->run, (linreg_progress){LINREG_STAGE_REDUCE, done, 0, NAN}));
        advance(job);
    }
}

static linreg_status open_solver(lr_arena *arena, lr_projection *projection, solver *job) {
    const size_t stride = projection->pass.stride, length = projection->pass.length;
    *job = (solver){projection, stride, .length = length};
    double **tables[] = {&job->x, &job->r, &job->p, &job->q};
    for (size_t k = 0; k < 4; k++)
        *tables[k] = lr_take(arena, length, sizeof(double));
    job->dots = lr_take(arena, stride, sizeof(double));
    job->factors = lr_take(arena, stride, sizeof(double));
    job->columns = lr_take(arena, stride, sizeof(progress));
    return arena->status;
}

/* Replaces the right side `b` by the solution, and adds what that explains to the squared sizes. */
static linreg_status solve_others(lr_arena *arena, lr_projection *projection, double tolerance,
                                  lr_by_level b, double *sizes) {
    const lr_mark mark = lr_arena_mark(arena);
    solver job;
    bool slow = false;
    LR_TRY(open_solver(arena, projection, &job));
    LR_TRY(iterate(&job, b.values, sizes, tolerance, &slow));
    if (!slow)
        memcpy(b.values, job.x, job.length * sizeof(double));
    for (size_t j = 0; !slow && j < b.stride; j++)
        sizes[j] = job.columns[j].explained + job.columns[j].residual;
    lr_arena_rewind(arena, mark);
    if (!slow)
        return LINREG_OK;
    LR_TRY(lr_laplacian_init(arena, projection->panel, projection->run, &projection->factor));
    return solve_others(arena, projection, tolerance, b, sizes);
}

linreg_status lr_project(lr_arena *arena, lr_projection *projection, double tolerance,
                         lr_by_level sums, double *sizes) {
    const lr_panel *panel = projection->panel;
    const lr_cells *cells = &panel->cells;
    const lr_by_level means = {sums.values + panel->first_group * sums.stride, sums.stride};
    memset(sizes, 0, sums.stride * sizeof(double));
    memset(sums.values + panel->spare * sums.stride, 0, sums.stride * sizeof(double));
    for (size_t group = 0; group < cells->groups; group++) {
        double *restrict row = means.values + group * means.stride;
        const double inverse = cells->inverses[group];
        for (size_t j = 0; j < means.stride; j++) {
            sizes[j] += row[j] * (row[j] * inverse);
            row[j] *= inverse;
        }
    }
    projection->reached = true;
    if (cells->others > 0) {
        lr_cell_pass *pass = &projection->pass;
        if (!pass->cells)
            LR_TRY(lr_cell_pass_init(arena, panel, sums.stride, projection->run->threads, pass));
        lr_add_to_nodes(pass, lr_level_kernels()->push_means, means.values, sums.values);
        LR_TRY(solve_others(arena, projection, tolerance, sums, sizes));
        lr_add_to_groups(pass, lr_level_kernels()->pull_means, sums.values, means.values);
    }
    for (size_t j = 0; j < sums.stride; j++)
        sizes[j] = sqrt(sizes[j]);
    return LINREG_OK;
}
