/* The normal equations of the indicators alone, for several columns at once.

   1. The groups' part is block diagonal, so each group's own fit, which without slopes is its mean,
      eliminates it exactly. With one absorbed column that is all.
   2. What is left for the other nodes is the Schur complement S, which for two columns is a graph's
      Laplacian. It is never formed: a product with it takes each group's mean from its cells.
   3. Conjugate gradients solve with S, preconditioned by its diagonal. On a well-mixed panel each
      step gains a digit or two. If they are slow, they start again with the approximate Cholesky
      factor of laplacian.c, and go back if that doesn't pay for its cost.
   4. Each group's mean loses what the other nodes explain. */
#include "effects/projection.h"

enum {
    /* The factor is tried if the diagonal would take more steps. It knows only pairs of columns, so
       with more it is less likely to pay. */
    MOST_DIAGONAL_STEPS = 48,
    MOST_STEPS_OF_MANY = 400,
    TRIAL_STEPS = 8, /* before a preconditioner is judged */
    FACTOR_COST = 3, /* of a step with the factor, in steps with the diagonal */
    CELLS_A_TASK = 1 << 16,
    MOST_TASKS = 16
};

/* One of the kernels on the cells, over all the groups, on several threads where that pays. */
typedef struct {
    const lr_panel_cells *cells;
    size_t stride, length; /* of a table for the nodes that are no groups */
    size_t tasks, workers;
    double *slots; /* such a table for each; NULL where the tasks can add straight to `out` */
    void (*kernel)(const lr_panel_cells *cells, size_t first, size_t end, lr_by_level in,
                   double *out);
    double *in, *out;
} cell_pass;

/* A task has a whole table of its own to clear and add up, so it must have many more cells. */
static linreg_status plan_pass(lr_arena *arena, const lr_projection *projection, size_t stride,
                               cell_pass *pass) {
    const lr_panel_cells *cells = &projection->panel->cells;
    const size_t nodes = projection->panel->first_group;
    const size_t worth = cells->starts[cells->groups] / lr_max(CELLS_A_TASK, 16 * nodes);
    const size_t tasks = lr_max(lr_min(worth, MOST_TASKS), 1);
    *pass = (cell_pass){cells, stride, nodes * stride, tasks,
                        .workers = lr_min(projection->run->threads, tasks)};
    if (tasks > 1)
        pass->slots = lr_take(arena, lr_loop_slots(pass->workers), pass->length * sizeof(double));
    return arena->status;
}

static void work(void *context, size_t task, size_t worker, size_t slot) {
    const cell_pass *pass = context;
    const size_t groups = pass->cells->groups, each = lr_divide_up(groups, pass->tasks);
    double *out = pass->slots
                      ? memset(pass->slots + slot * pass->length, 0, pass->length * sizeof(double))
                      : pass->out;
    (void)worker;
    pass->kernel(pass->cells, task * each, lr_min((task + 1) * each, groups),
                 (lr_by_level){pass->in, pass->stride}, out);
}

static void collect(void *context, size_t slot) {
    const cell_pass *pass = context;
    if (pass->slots)
        lr_kernels()->axpy(1, pass->slots + slot * pass->length, pass->out, pass->length);
}

/* With no callback, it can't be cancelled. */
static void run_pass(cell_pass pass, double *in, double *out) {
    pass.in = in;
    pass.out = out;
    (void)lr_parallel(
        &(lr_loop){pass.tasks, pass.workers, work, collect, &pass, LINREG_STAGE_REDUCE}, NULL);
}

/* The state of one column's iteration. Sizes are squared lengths of fitted values. */
typedef struct {
    double explained; /* by the groups, and the steps so far */
    double residual;  /* r . z, which estimates what is left to explain */
    double least;     /* residual so far */
    bool done;
} progress;

typedef struct {
    lr_projection *projection;
    cell_pass schur;
    size_t stride, length;  /* length = nodes x stride */
    double *x, *r, *p, *q;  /* q is S p, and then the preconditioned residual */
    double *spare;          /* another such table, if the factor has trends */
    double *dots, *factors; /* for each column */
    progress *columns;
} solver;

static void dot_columns(const solver *job, const double *a, const double *b) {
    double *restrict dots = memset(job->dots, 0, job->stride * sizeof(double));
    for (size_t row = 0; row < job->length; row += job->stride)
        for (size_t j = 0; j < job->stride; j++)
            dots[j] += a[row + j] * b[row + j];
}

static bool uses_factor(const lr_projection *projection) {
    return projection->factor.pivots && !projection->diagonal_only;
}

/* Makes the next direction from the residual. */
static void turn(const solver *job) {
    const lr_laplacian *factor = &job->projection->factor;
    const bool factored = uses_factor(job->projection);
    for (size_t row = 0, node = 0; !factored && row < job->length; row += job->stride, node++) {
        const double scale = job->projection->panel->diagonal[node];
        for (size_t j = row; j < row + job->stride; j++)
            job->q[j] = job->r[j] * scale;
    }
    if (factored)
        lr_laplacian_solve(factor, (lr_by_level){job->r, job->stride}, job->spare, job->q);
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
    run_pass(job->schur, job->p, job->q);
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

/* Whether the other preconditioner should be tried, after so many steps have done this share of the
   way. */
static bool is_slow(lr_projection *projection, size_t steps, double error, double done) {
    const lr_panel *panel = projection->panel;
    size_t large = 0; /* terms with so many levels that they can be poorly mixed */
    for (size_t k = 0; k < panel->count; k++)
        large += panel->terms[k].levels > MOST_DIAGONAL_STEPS;
    const double most =
        large > 2 && !projection->factor.pivots ? MOST_STEPS_OF_MANY : MOST_DIAGONAL_STEPS;
    if (projection->diagonal_only || (double)steps <= TRIAL_STEPS + done * most)
        return false;
    const double rate = -log(error) / (double)steps;
    if (!projection->factor.pivots) {
        projection->diagonal_rate = rate;
        return true;
    }
    projection->diagonal_only = panel->cells.others > 1 && projection->factor.trends.cols == 0 &&
                                rate < FACTOR_COST * projection->diagonal_rate;
    return projection->diagonal_only;
}

/* Solves S x = b from x = 0, unless the preconditioner proves too `*slow`. */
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
        *slow = is_slow(projection, steps, error, done);
        if (*slow)
            return LINREG_OK;
        LR_TRY(lr_report(projection->run, (linreg_progress){LINREG_STAGE_REDUCE, done, 0, NAN}));
        advance(job);
    }
}

static linreg_status open_solver(lr_arena *arena, lr_projection *projection, cell_pass pass,
                                 solver *job) {
    pass.kernel = lr_level_kernels()->schur;
    *job = (solver){projection, pass, pass.stride, .length = pass.length};
    double **tables[] = {&job->x, &job->r, &job->p, &job->q};
    for (size_t k = 0; k < 4; k++)
        *tables[k] = lr_take(arena, pass.length, sizeof(double));
    if (projection->factor.trends.cols > 0)
        job->spare = lr_take(arena, pass.length, sizeof(double));
    job->dots = lr_take(arena, pass.stride, sizeof(double));
    job->factors = lr_take(arena, pass.stride, sizeof(double));
    job->columns = lr_take(arena, pass.stride, sizeof(progress));
    return arena->status;
}

/* products += a b^T, for two rows of a table. */
static void add_outer(const double *restrict a, const double *restrict b, size_t stride,
                      double *restrict products) {
    for (size_t j = 0; products && j < stride; j++)
        for (size_t i = 0; i < stride; i++)
            products[j * stride + i] += a[i] * b[j];
}

/* Replaces the right side `b` by the solution, and adds what that explains to the squared sizes and
   to the products. */
static linreg_status solve_others(lr_arena *arena, lr_projection *projection, cell_pass pass,
                                  double tolerance, double *b, double *sizes, double *products) {
    const lr_panel *panel = projection->panel;
    const lr_mark mark = lr_arena_mark(arena);
    solver job;
    bool slow = false;
    projection->diagonal_only |= lr_is_slope(&panel->terms[panel->largest]);
    LR_TRY(open_solver(arena, projection, pass, &job));
    LR_TRY(iterate(&job, b, sizes, tolerance, &slow));
    for (size_t row = 0; !slow && row < job.length; row += job.stride) {
        add_outer(b + row, job.x + row, job.stride, products);
        memcpy(b + row, job.x + row, job.stride * sizeof(double));
    }
    for (size_t j = 0; !slow && j < job.stride; j++)
        sizes[j] = job.columns[j].explained + job.columns[j].residual;
    lr_arena_rewind(arena, mark);
    if (!slow)
        return LINREG_OK;
    if (!projection->factor.pivots)
        LR_TRY(lr_laplacian_init(arena, panel, projection->run, &projection->factor));
    return solve_others(arena, projection, pass, tolerance, b, sizes, products);
}

/* Replaces a group's sums by its own fit. `sums` is scratch for them. */
static void fit_group(const lr_panel_cells *cells, size_t group, lr_by_level table, double *sums,
                      double *sizes, double *products) {
    const size_t block = cells->block, stride = table.stride;
    for (size_t a = 0; a < block; a++)
        memcpy(sums + a * stride, table.values + (a * cells->groups + group) * stride,
               stride * sizeof(double));
    for (size_t a = 0; a < block; a++) {
        const double *inverse = cells->inverses + (group * block + a) * block;
        double *restrict fit = table.values + (a * cells->groups + group) * stride;
        for (size_t b = 0; b < block; b++)
            for (size_t j = 0; j < stride; j++)
                fit[j] = (b > 0 ? fit[j] : 0) + inverse[b] * sums[b * stride + j];
        for (size_t j = 0; j < stride; j++)
            sizes[j] += fit[j] * sums[a * stride + j];
        add_outer(fit, sums + a * stride, stride, products);
    }
}

linreg_status lr_project(lr_arena *arena, lr_projection *projection, double tolerance,
                         lr_by_level sums, double *sizes, double *products) {
    const lr_panel *panel = projection->panel;
    const lr_panel_cells *cells = &panel->cells;
    const lr_by_level means = {sums.values + panel->first_group * sums.stride, sums.stride};
    double *scratch = lr_take(arena, cells->block + 1, sums.stride * sizeof(double));
    LR_TRY(arena->status);
    sizes = sizes ? sizes : scratch + cells->block * sums.stride;
    memset(sizes, 0, sums.stride * sizeof(double));
    memset(sums.values + panel->spare * sums.stride, 0, sums.stride * sizeof(double));
    for (size_t group = 0; group < cells->groups; group++)
        fit_group(cells, group, means, scratch, sizes, products);
    projection->reached = true;
    if (cells->others > 0) {
        cell_pass pass;
        LR_TRY(plan_pass(arena, projection, sums.stride, &pass));
        pass.kernel = lr_level_kernels()->push_means;
        run_pass(pass, means.values, sums.values);
        LR_TRY(solve_others(arena, projection, pass, tolerance, sums.values, sizes, products));
        pass.kernel = lr_level_kernels()->pull_means;
        pass.slots = NULL;
        run_pass(pass, sums.values, means.values);
    }
    for (size_t j = 0; j < sums.stride; j++)
        sizes[j] = sqrt(fmax(sizes[j], 0));
    return LINREG_OK;
}

linreg_status lr_add_schur_product(lr_arena *arena, const lr_projection *projection, lr_by_level in,
                                   double *out) {
    cell_pass pass;
    LR_TRY(plan_pass(arena, projection, in.stride, &pass));
    pass.kernel = lr_level_kernels()->schur;
    run_pass(pass, in.values, out);
    return LINREG_OK;
}
