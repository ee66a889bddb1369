/* The Frisch-Newton method of Portnoy and Koenker, "The Gaussian Hare and the Laplacian Tortoise"
   (1997), with Mehrotra's predictor and corrector.

   Each residual is split as above - below, both positive. Each row has a dual a between 0 and 1,
   and the sum of cost (a - 1 + quantile) q must balance the pull. At the minimum a below = 0 and
   (1 - a) above = 0. Newton's method holds both products at a value mu that falls to 0, and each of
   its steps is a weighted least-squares fit. */
#include "loss/interior_point.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "loss/order.h"

enum {
    MOST_STEPS = 60,
    CHUNK = 256
};

/* A value of each kind for each row. */
typedef struct {
    double *a, *below, *above;
} point;

typedef struct {
    const lr_program *program;
    size_t rows;
    double unit; /* of y: a typical residual */
    point at, step;
    double *weights, *work;
    double *balance, *d_step; /* what the sum of cost a q must be, and the step of d */
    lr_mat gram, chunk;
} path;

/* A gross y would slow the method down, and only its sign matters. */
static void start(path *p) {
    const lr_program *program = p->program;
    const size_t terms = program->q.cols;
    for (size_t i = 0; i < p->rows; i++)
        p->work[i] = fabs(program->y[i]);
    p->unit = fmax(lr_select(p->work, p->rows, p->rows - 1 - p->rows / 4), 0x1p-1022);
    const double a = lr_norm(program->pull, terms) > 0 ? 0.5 : 1 - program->quantile;
    for (size_t i = 0; i < p->rows; i++) {
        const double size = fmin(fabs(program->y[i]) / p->unit, 0x1p16);
        p->at.a[i] = fmin(fmax(a, 0x1p-20), 1 - 0x1p-20);
        p->at.above[i] = 0.5 + (program->y[i] > 0 ? size : 0);
        p->at.below[i] = 0.5 + (program->y[i] > 0 ? 0 : size);
    }
    memcpy(p->balance, program->pull, terms * sizeof(double));
    lr_gemv(1 - program->quantile, program->q, LR_TRANSPOSED, program->costs, -1, p->balance);
}

static bool factor(const path *p) {
    const lr_mat q = p->program->q;
    const point at = p->at;
    for (size_t i = 0; i < p->rows; i++) {
        p->weights[i] =
            at.a[i] * (1 - at.a[i]) / (at.below[i] * (1 - at.a[i]) + at.above[i] * at.a[i]);
        p->work[i] = sqrt(p->weights[i] * p->program->costs[i]);
    }
    lr_mat_clear(p->gram);
    for (size_t first = 0; first < p->rows; first += CHUNK) {
        lr_mat chunk = p->chunk;
        chunk.rows = lr_round_up(lr_min(CHUNK, p->rows - first), LR_PAD);
        for (size_t j = 0; j < q.cols; j++)
            for (size_t i = 0; i < chunk.rows; i++)
                lr_col(chunk, j)[i] = lr_col(q, j)[first + i] * p->work[first + i];
        lr_kernels()->gram(chunk, p->gram, &(lr_ahead){0});
    }
    return lr_cholesky(p->gram);
}

/* Newton's step toward products of mu, less the second-order terms of the step before. */
static void find_step(const path *p, double mu) {
    const lr_program *program = p->program;
    const point at = p->at, step = p->step;
    for (size_t i = 0; i < p->rows; i++) {
        step.below[i] = (mu - step.a[i] * step.below[i]) / at.a[i] - at.below[i];
        step.above[i] = (mu + step.a[i] * step.above[i]) / (1 - at.a[i]) - at.above[i];
    }
    for (size_t i = 0; i < p->rows; i++)
        p->work[i] =
            program->costs[i] * (at.a[i] + p->weights[i] * (step.below[i] - step.above[i]));
    memcpy(p->d_step, p->balance, program->q.cols * sizeof(double));
    lr_gemv(1, program->q, LR_TRANSPOSED, p->work, -1, p->d_step);
    lr_forward_solve(p->gram, p->d_step);
    lr_back_solve(p->gram, p->d_step);
    lr_gemv(1, program->q, LR_AS_IS, p->d_step, 0, p->work);
    for (size_t i = 0; i < p->rows; i++)
        step.a[i] = p->weights[i] * (step.below[i] - step.above[i] - p->work[i]);
    for (size_t i = 0; i < p->rows; i++) {
        step.below[i] -= at.below[i] * step.a[i] / at.a[i];
        step.above[i] += at.above[i] * step.a[i] / (1 - at.a[i]);
    }
}

/* How much of a step keeps a, and the parts of the residuals, inside their ranges. */
typedef struct {
    double dual, primal;
} lengths;

static lengths find_lengths(const path *p) {
    const point at = p->at, step = p->step;
    lengths most = {2, 2};
    for (size_t i = 0; i < p->rows; i++) {
        const double a = at.a[i] + most.dual * step.a[i];
        if (a < 0 || a > 1)
            most.dual = ((a > 1) - at.a[i]) / step.a[i];
        if (at.below[i] + most.primal * step.below[i] < 0)
            most.primal = -at.below[i] / step.below[i];
        if (at.above[i] + most.primal * step.above[i] < 0)
            most.primal = -at.above[i] / step.above[i];
    }
    return (lengths){fmin(0.9995 * most.dual, 1), fmin(0.9995 * most.primal, 1)};
}

/* The duality gap after some of the step. */
static double gap_after(const path *p, lengths taken) {
    const point at = p->at, step = p->step;
    for (size_t i = 0; i < p->rows; i++) {
        const double a = at.a[i] + taken.dual * step.a[i];
        p->work[i] = a * (at.below[i] + taken.primal * step.below[i]) +
                     (1 - a) * (at.above[i] + taken.primal * step.above[i]);
    }
    return lr_kernels()->dot(p->work, p->program->costs, p->rows);
}

/* Residuals near 0 lie about a typical one over the rows apart, so a gap below that tells them
   apart. In an exact fit they all vanish with the gap. */
static bool is_near(const path *p, double gap) {
    for (size_t i = 0; i < p->rows; i++) {
        const double size = fabs(p->at.above[i] - p->at.below[i]);
        p->work[i] = size < 1 ? size + 0x1p-26 : 1;
    }
    return !(gap > 0.1 * lr_kernels()->dot(p->work, p->program->costs, p->rows) / (double)p->rows);
}

static linreg_status follow(const path *p) {
    const lr_program *program = p->program;
    const lr_kernel_set *kernels = lr_kernels();
    double cost = 0;
    for (size_t i = 0; i < p->rows; i++)
        cost += program->costs[i];
    for (int steps = 0; steps < MOST_STEPS && lr_has_iterations(program); steps++) {
        const double gap = gap_after(p, (lengths){0, 0});
        if (is_near(p, gap) || !factor(p))
            break;
        memset(p->step.a, 0, p->rows * sizeof(double));
        find_step(p, 0);
        const double shrinkage = fmin(gap_after(p, find_lengths(p)) / gap, 1);
        find_step(p, shrinkage * shrinkage * shrinkage * gap / (2 * cost));
        const lengths taken = find_lengths(p);
        if (!(lr_norm(p->d_step, program->q.cols) < 0x1p100))
            break; /* the rows can't balance the pull */
        kernels->axpy(taken.dual, p->step.a, p->at.a, p->rows);
        kernels->axpy(taken.primal, p->step.below, p->at.below, p->rows);
        kernels->axpy(taken.primal, p->step.above, p->at.above, p->rows);
        kernels->axpy(taken.primal * p->unit, p->d_step, program->d, program->q.cols);
        LR_TRY(lr_plane_count(program->plane, program->limit));
    }
    return LINREG_OK;
}

linreg_status lr_interior_point(const lr_program *program) {
    lr_arena *arena = program->plane->arena;
    const size_t terms = program->q.cols;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat room = lr_take_mat(arena, program->q.stride, 8);
    path p = {.program = program, .rows = program->q.rows};
    p.balance = lr_take(arena, terms, sizeof(double));
    p.d_step = lr_take(arena, terms, sizeof(double));
    p.gram = lr_take_mat(arena, lr_round_up(terms, LR_PAD), terms);
    p.chunk = lr_take_mat(arena, CHUNK + LR_PAD, terms);
    LR_TRY(arena->status);
    p.gram.rows = terms;
    p.at = (point){lr_col(room, 0), lr_col(room, 1), lr_col(room, 2)};
    p.step = (point){lr_col(room, 3), lr_col(room, 4), lr_col(room, 5)};
    p.weights = lr_col(room, 6);
    p.work = lr_col(room, 7);
    start(&p);
    LR_TRY(follow(&p));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
