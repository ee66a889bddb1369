/* The normal equations of the absorbed terms alone, for several columns at once.

   1. The groups' part is block diagonal, so each group's own fit, which without slopes is its mean,
      eliminates it exactly. With one absorbed column that is all.
   2. What is left for the other nodes is the Schur complement S, which for two columns is a graph's
      Laplacian. It is never formed: a product with it takes each group's fit from its cells.
   3. Conjugate gradients solve with S, preconditioned by its diagonal. On a well-mixed graph each
      step gains a digit or two. If they are slow, they go on with the approximate Cholesky factor
   of laplacian.c, and go back if that doesn't pay for its cost.
   4. Each group's fit loses what the other nodes explain. */
#include "effects/projection.h"

#include "linalg/triangle.h"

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

/* The state of one column's iteration. Sizes are squared lengths of fitted values. */
typedef struct {
    double explained; /* by the groups, and the steps so far */
    double residual;  /* r . z, which estimates what is left to explain */
    double least;     /* residual so far */
    bool done;
} progress;

typedef struct {
    lr_projection *projection;
    size_t stride, length;  /* of a table of the nodes that are no groups: nodes x stride */
    double *x, *r, *p, *q;  /* q is S p, and then the preconditioned residual */
    double *spare;          /* another such table */
    double *dots, *factors; /* for each column */
    progress *columns;

    /* A pass over the cells, on several threads where that pays. */
    lr_loop loop;
    double *slots; /* a table for each; NULL where the tasks can write straight to `out` */
    lr_cell_operation operation;
    double *in, *out;
} solver;

static void work(void *context, size_t task, size_t worker, size_t slot) {
    const solver *job = context;
    const lr_graph_cells *cells = &job->projection->graph->cells;
    const size_t each = lr_divide_up(cells->groups, job->loop.tasks);
    double *out = job->slots ? job->slots + slot * job->length : job->out;
    (void)worker;
    if (job->slots)
        memset(out, 0, job->length * sizeof(double));
    lr_level_kernels()->on_cells(job->operation, cells, task * each,
                                 lr_min((task + 1) * each, cells->groups),
                                 (lr_by_level){job->in, job->stride}, out);
}

static void collect(void *context, size_t slot) {
    const solver *job = context;
    if (job->slots)
        lr_kernels()->axpy(1, job->slots + slot * job->length, job->out, job->length);
}

static void pass_over_cells(solver *job, lr_cell_operation operation, double *in, double *out) {
    job->operation = operation;
    job->in = in;
    job->out = out;
    (void)lr_parallel(&job->loop, NULL); /* it fails only by cancellation */
}

static void dot_columns(const solver *job, const double *a, const double *b) {
    double *restrict dots = memset(job->dots, 0, job->stride * sizeof(double));
    for (size_t row = 0; row < job->length; row += job->stride)
        for (size_t j = 0; j < job->stride; j++)
            dots[j] += a[row + j] * b[row + j];
}

/* Makes the next direction from the residual. */
static void turn(const solver *job) {
    const lr_projection *projection = job->projection;
    const bool factored = projection->factor.pivots && !projection->diagonal_only;
    for (size_t row = 0, node = 0; !factored && row < job->length; row += job->stride, node++) {
        const double scale = projection->graph->diagonal[node];
        for (size_t j = row; j < row + job->stride; j++)
            job->q[j] = job->r[j] * scale;
    }
    if (factored)
        lr_laplacian_solve(&projection->factor, (lr_by_level){job->r, job->stride}, job->spare,
                           job->q);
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

static void advance(solver *job) {
    memset(job->q, 0, job->length * sizeof(double));
    pass_over_cells(job, LR_SCHUR, job->p, job->q);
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
   way, and gained the logarithm `gain`. */
static bool is_slow(lr_projection *projection, size_t steps, double done, double gain) {
    const lr_graph *graph = projection->graph;
    size_t large = 0; /* terms with so many levels that they can be poorly mixed */
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        large += term->levels > MOST_DIAGONAL_STEPS;
        /* The groups of a Laplacian have constants. */
        projection->diagonal_only |= term->first == graph->first_group && term->power > 0;
    }
    const double most =
        large > 2 && !projection->factor.pivots ? MOST_STEPS_OF_MANY : MOST_DIAGONAL_STEPS;
    if (projection->diagonal_only || (double)steps <= TRIAL_STEPS + done * most)
        return false;
    if (!projection->factor.pivots) {
        projection->diagonal_rate = gain / (double)steps;
        return true;
    }
    projection->diagonal_only = graph->cells.shape.others > 1 &&
                                projection->factor.trends.cols == 0 &&
                                gain / (double)steps < FACTOR_COST * projection->diagonal_rate;
    return projection->diagonal_only;
}

/* Goes on from x and its residual r, until it is done or the preconditioner proves too `*slow`. */
static linreg_status iterate(lr_arena *arena, solver *job, double tolerance, bool *slow) {
    lr_projection *projection = job->projection;
    const lr_graph *graph = projection->graph;
    const size_t entries = graph->cells.starts[graph->cells.groups] * graph->count;
    for (progress *column = job->columns; column < job->columns + job->stride; column++)
        *column = (progress){column->explained, INFINITY, INFINITY, false};
    memset(job->p, 0, job->length * sizeof(double));
    double first = 0;
    for (size_t steps = 0;; steps++, projection->steps++) {
        turn(job);
        const double error = review(job, tolerance);
        first = steps == 0 ? error : first;
        const bool ends = error == 0 || projection->steps >= projection->most_steps;
        const double done = ends ? 1 : fmax(log(error / first) / log(tolerance / first), 0);
        *slow = !ends && is_slow(projection, steps, done, log(first / error));
        if (ends || *slow)
            return LINREG_OK;
        arena->fraction = done;
        LR_TRY(lr_progress(arena, (double)(entries * job->stride + 10 * job->length)));
        advance(job);
    }
}

/* A task has a whole table of its own to clear and add up, so it must have many more cells. */
static linreg_status open_solver(lr_arena *arena, lr_projection *projection, size_t stride,
                                 solver *job) {
    const lr_graph_cells *cells = &projection->graph->cells;
    const size_t nodes = projection->graph->first_group;
    const size_t worth = cells->starts[cells->groups] / lr_max(CELLS_A_TASK, 16 * nodes);
    size_t tasks = 1; /* a power of 2, which most numbers of threads divide */
    while (2 * tasks <= lr_min(worth, MOST_TASKS))
        tasks *= 2;
    const size_t workers = lr_min(projection->run->threads, tasks);
    *job = (solver){projection, stride, nodes * stride,
                    .loop = {tasks, workers, work, collect, job, LINREG_STAGE_REDUCE}};
    double **tables[] = {&job->x, &job->r, &job->p, &job->q, &job->spare};
    for (size_t k = 0; k < sizeof tables / sizeof *tables; k++)
        *tables[k] = lr_take(arena, job->length, sizeof(double));
    job->dots = lr_take(arena, stride, sizeof(double));
    job->factors = lr_take(arena, stride, sizeof(double));
    job->columns = lr_take(arena, stride, sizeof(progress));
    if (tasks > 1)
        job->slots = lr_take(arena, lr_loop_slots(workers), job->length * sizeof(double));
    return arena->status;
}

/* Steps 2 to 4. What the other nodes explain is added to the squares and the products. */
static linreg_status solve_others(lr_arena *arena, lr_projection *projection, double tolerance,
                                  lr_by_level table, double *squares, double *products) {
    const lr_mark mark = lr_arena_mark(arena);
    const bool had_factor = projection->factor.pivots;
    const size_t stride = table.stride, nodes = projection->graph->first_group;
    solver job;
    LR_TRY(open_solver(arena, projection, stride, &job));
    pass_over_cells(&job, LR_FROM_GROUPS, table.values + job.length, table.values);
    memset(job.x, 0, job.length * sizeof(double));
    memcpy(job.r, table.values, job.length * sizeof(double));
    for (size_t j = 0; j < stride; j++)
        job.columns[j].explained = squares[j];
    for (bool slow = true; slow;) {
        LR_TRY(iterate(arena, &job, tolerance, &slow));
        if (slow && !projection->factor.pivots)
            LR_TRY(lr_laplacian_init(arena, projection->graph, &projection->factor));
    }
    for (size_t j = 0; j < stride; j++)
        squares[j] = job.columns[j].explained + job.columns[j].residual;
    for (size_t node = 0; products && node < nodes; node++)
        for (size_t j = 0; j < stride; j++)
            lr_axpy(job.x[node * stride + j], table.values + node * stride, products + j * stride,
                    stride);
    memcpy(table.values, job.x, job.length * sizeof(double));
    job.slots = NULL; /* no two tasks share a group */
    pass_over_cells(&job, LR_TO_GROUPS, table.values, table.values + job.length);
    if (had_factor || !projection->factor.pivots)
        lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_project(lr_arena *arena, lr_projection *projection, double tolerance,
                         lr_by_level sums, double **squares, double *products) {
    const lr_graph *graph = projection->graph;
    double *own = lr_take_zeros(arena, sums.stride, sizeof(double));
    LR_TRY(arena->status);
    if (squares)
        *squares = own;
    memset(sums.values + graph->spare * sums.stride, 0, sums.stride * sizeof(double));
    lr_level_kernels()->fit_groups(
        &graph->cells, (lr_by_level){sums.values + graph->first_group * sums.stride, sums.stride},
        own, products);
    projection->reached = true;
    return graph->first_group > 0 ? solve_others(arena, projection, tolerance, sums, own, products)
                                  : LINREG_OK;
}
