/* Gradient descent and mini-batch stochastic gradient descent (SGD).

   Both move w_j by step * gradient_j / length_j^2, which is the same as descending on standardised
   features: the textbook's rate on the mean squared error is half of that step. Gradient descent
   takes the gradient of all the rows. SGD shuffles them for each pass, and moves after each batch.

   When they choose their own step they divide by length_j^2 + ridge_j, so that a penalty can't slow
   them. Gradient descent then takes nine tenths of the step that lowers the loss most (Dai and
   Yuan, 2003). SGD corrects each batch by the whole gradient from the start of its pass (Johnson
   and Zhang's SVRG, 2013), and undoes any pass that raises the loss.

   A gradient can be small far from the answer, where one huge row has made the columns nearly
   parallel. So unless the caller sets a tolerance, a small gradient only prompts a check of how far
   the loss is above its minimum. */
#include "base/random.h"
#include "solvers/search.h"

enum {
    USUAL_ITERATIONS = 10000,
    USUAL_PASSES = 1000,
    USUAL_BATCH = 32,
    MOST_STEPS = 1000 /* of conjugate gradients, in a check of the excess */
};

/* A given rate diverges if a step raises the loss by this fraction, which rounding can't
   explain. */
static const double most_rise = 1e-8;

/* The root of an excess within this many times the residual's rounding error counts as 0. */
static const double noise_margin = 256;

/* When to stop by default. */
typedef struct {
    double gradient; /* as a fraction of the residual, and of the gradient at w = 0 */
    double excess;   /* of the loss over its minimum, as a fraction of the loss */
} goals;

static const goals descent_goals = {1e-7, LR_MOST_EXCESS}, stochastic_goals = {1e-3, 1e-4};

/* What is kept for each target. */
typedef struct {
    size_t next_check; /* the first iteration at which to check the excess */
    /* For SGD: */
    double step, worst_loss;
    uint64_t random;
} schedule;

typedef struct {
    const lr_search *search;
    double rate;
    goals goals;
    schedule *schedules;
    lr_mat work;
    double *direction, *scratch; /* two of its columns */
    /* For SGD: */
    size_t rows, batch;
    size_t *order;
} descent;

/* Whether the loss is at most `allowed` above its minimum. With gradient g and Hessian H, the
   excess is g^T H^-1 g. Conjugate gradients on H d = g add that up term by term (Hestenes and
   Stiefel, 1952), and what they have yet to add is at most |their residual|^2 over H's least
   eigenvalue. A ridge gives a bound on that eigenvalue. Without one it is taken as
   LR_LEAST_EIGENVALUE, for features of length 1, far below where descent can still move. */
static bool excess_is_within(const lr_search *search, const lr_search_point *point, double allowed,
                             lr_mat work) {
    const size_t features = search->features;
    const double share = lr_ridge_shares(search).least;
    const double eigenvalue = share > 0 ? share : LR_LEAST_EIGENVALUE;
    double *slopes = lr_col(work, 0), *direction = lr_col(work, 1), *changes = lr_col(work, 2);
    double before = INFINITY;
    memcpy(slopes, point->gradient, features * sizeof(double));
    memset(direction, 0, features * sizeof(double));
    for (size_t done = 0; done < MOST_STEPS && allowed >= 0; done++) {
        double squares = 0;
        for (size_t j = 0; j < features; j++)
            squares += slopes[j] * slopes[j] * search->per_curvature[j];
        if (squares <= eigenvalue * allowed || search->op->arena->status != LINREG_OK)
            return true;
        for (size_t j = 0; j < features; j++)
            direction[j] = slopes[j] * search->per_curvature[j] + squares / before * direction[j];
        lr_search_point along = {.target = LR_NO_TARGET, .w = direction, .gradient = changes};
        lr_evaluate(search, &along); /* its loss is the curvature, and its gradient -H direction */
        lr_kernels()->axpy(squares / along.loss, changes, slopes, features);
        allowed -= squares / along.loss * squares;
        before = squares;
    }
    return false;
}

/* A check of the excess costs several passes, so those that fail grow ever rarer. */
static void check_convergence(const descent *d, lr_search_point *point) {
    const lr_search *search = d->search;
    const lr_norms norms = lr_measure_point(search, point);
    const double goal = d->goals.gradient * fmin(norms.first_gradient, sqrt(point->loss));
    size_t *next_check = &d->schedules[point->target].next_check;
    point->converged = search->controls->tolerance > 0 && norms.gradient <= norms.callers_goal;
    if (search->controls->tolerance > 0 || !(norms.gradient <= fmax(goal, norms.gradient_noise)) ||
        search->iterations < *next_check)
        return;
    *next_check = search->iterations + search->iterations / 4;
    const double rounding = noise_margin * norms.residual_noise;
    const double allowed = fmax(d->goals.excess * point->loss, rounding * rounding);
    point->converged = point->loss <= allowed || excess_is_within(search, point, allowed, d->work);
}

static linreg_status start(lr_arena *arena, const lr_search *search, goals usual, descent *d) {
    *d = (descent){.search = search, .rate = search->controls->learning_rate, .goals = usual};
    d->schedules = lr_take_zeros(arena, search->targets, sizeof(schedule));
    d->work = lr_take_mat(arena, search->features, 3);
    LR_TRY(arena->status);
    d->direction = lr_col(d->work, 0);
    d->scratch = lr_col(d->work, 1);
    for (size_t t = 0; t < search->targets; t++) {
        lr_evaluate(search, &search->points[t]);
        check_convergence(d, &search->points[t]);
    }
    return LINREG_OK;
}

static double per_unit(const descent *d, size_t j) {
    const lr_search *search = d->search;
    return d->rate > 0 ? search->per_length[j] * search->per_length[j] : search->per_curvature[j];
}

static void move(const descent *d, double step, const double *gradient, double *w) {
    for (size_t j = 0; j < d->search->features; j++)
        w[j] += step * per_unit(d, j) * gradient[j];
}

/* The step along the gradient that lowers the loss most. */
static double best_step(const descent *d, const lr_search_point *point) {
    const lr_search *search = d->search;
    double slope = 0, curvature = 0;
    for (size_t j = 0; j < search->features; j++) {
        d->direction[j] = per_unit(d, j) * point->gradient[j];
        slope += d->direction[j] * point->gradient[j];
        curvature += search->ridges[j] * d->direction[j] * d->direction[j];
    }
    curvature += lr_operator_gradient(search->op, LR_NO_TARGET, d->direction, d->scratch);
    return curvature > 0 ? slope / curvature : 1;
}

static double loss_at_zero(const lr_search *search, const lr_search_point *point) {
    return pow(search->op->lengths[search->features + point->target], 2);
}

static linreg_status check_loss(const descent *d, const lr_search_point *point, double most) {
    LR_TRY(d->search->op->arena->status);
    if (d->rate == 0 || point->loss <= most)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_DIVERGED,
                   "the loss grew at iteration %zu, because the learning rate %g is too large: "
                   "lower it, or set it to 0 to let the solver choose",
                   d->search->iterations + 1, d->rate);
}

/* Stopping short of the best step breaks the zigzag of steepest descent. A fixed step that ever
   raises a quadratic loss, by more than rounding, goes on to diverge. */
static linreg_status descend(void *solver, lr_search_point *point) {
    const descent *d = solver;
    const double before = point->loss;
    move(d, d->rate > 0 ? 2 * d->rate : 0.9 * best_step(d, point), point->gradient, point->w);
    lr_evaluate(d->search, point);
    check_convergence(d, point);
    return check_loss(d, point, before + most_rise * (before + loss_at_zero(d->search, point)));
}

linreg_status lr_gradient_descent(lr_arena *arena, lr_search *search) {
    descent d;
    LR_TRY(start(arena, search, descent_goals, &d));
    return lr_search_run(search, USUAL_ITERATIONS, descend, &d);
}

/* The Fisher-Yates shuffle, with reports on the way. Each swap may wait for memory. */
static void shuffle_rows(const descent *d, uint64_t *random) {
    lr_operator_list(d->search->op, d->order);
    for (size_t left = d->rows; left > 1 && lr_progress(d->search->op->arena, 50) == LINREG_OK;
         left--) {
        const size_t pick = lr_random_below(random, left), row = d->order[pick];
        d->order[pick] = d->order[left - 1];
        d->order[left - 1] = row;
    }
}

/* Moves v by each batch's gradient, which stands in for that of all the rows, plus `known` if there
   is one. When the step is ours, a short last batch moves less. */
static void pass_over_batches(const descent *d, schedule *plan, size_t target, const double *known,
                              double *v) {
    const lr_search *search = d->search;
    shuffle_rows(d, &plan->random);
    for (size_t first = 0; first < d->rows && search->op->arena->status == LINREG_OK;
         first += d->batch) {
        const size_t count = lr_min(d->batch, d->rows - first);
        const double share = (double)count / (double)d->rows;
        lr_operator_batch(search->op, target, d->order + first, count, v, d->scratch);
        for (size_t j = 0; j < search->features; j++)
            d->scratch[j] += share * ((known ? known[j] : 0) - search->ridges[j] * v[j]);
        const size_t stands_for = d->rate > 0 ? count : d->batch;
        move(d, plan->step * (double)d->rows / (double)stands_for, d->scratch, v);
    }
}

static linreg_status pass_at_given_rate(void *solver, lr_search_point *point) {
    const descent *d = solver;
    schedule *plan = &d->schedules[point->target];
    pass_over_batches(d, plan, point->target, NULL, point->w);
    lr_evaluate(d->search, point);
    check_convergence(d, point);
    return check_loss(d, point, plan->worst_loss);
}

/* The whole gradient at the start of a pass is known, so the batches need only estimate how it has
   changed, and their noise dies away with the moves. A pass that raises the loss is undone, and
   halves the step. */
static linreg_status pass_at_own_rate(void *solver, lr_search_point *point) {
    const descent *d = solver;
    schedule *plan = &d->schedules[point->target];
    const size_t features = d->search->features;
    const double before = point->loss;
    memset(d->direction, 0, features * sizeof(double));
    pass_over_batches(d, plan, LR_NO_TARGET, point->gradient, d->direction);
    memcpy(d->scratch, point->w, features * sizeof(double));
    lr_kernels()->axpy(1, d->direction, point->w, features);
    lr_evaluate(d->search, point);
    if (point->loss <= before * (1 + LR_LOSS_ERROR)) {
        plan->step *= 1.05;
    } else {
        plan->step /= 2;
        memcpy(point->w, d->scratch, features * sizeof(double));
        lr_evaluate(d->search, point);
    }
    check_convergence(d, point);
    return LINREG_OK;
}

/* Every step touches every coefficient, so a sparse batch should hold about as many entries. */
static size_t usual_batch(const lr_operator *op) {
    if (op->form != LR_BY_SPARSE_ROWS)
        return USUAL_BATCH;
    return lr_max(USUAL_BATCH, op->rows.cols * op->rows.rows / lr_max(op->rows.entries, 1));
}

/* A batch's curvature is about that of all the rows, plus features / batch. */
linreg_status lr_stochastic_descent(lr_arena *arena, lr_search *search) {
    const lr_operator *op = search->op;
    const size_t batch = search->controls->batch_size;
    descent d;
    LR_TRY(start(arena, search, stochastic_goals, &d));
    d.rows = op->data->present;
    d.batch = lr_min(batch ? batch : usual_batch(op), d.rows);
    d.order = lr_take(arena, d.rows, sizeof(size_t));
    LR_TRY(arena->status);
    const double noise = (double)search->features / (double)d.batch;
    for (size_t t = 0; t < search->targets; t++) {
        const lr_search_point *point = &search->points[t];
        d.schedules[t] =
            (schedule){0, d.rate > 0 ? 2 * d.rate : 0.5 / (1 / best_step(&d, point) + noise),
                       10 * fmax(point->loss, loss_at_zero(search, point)), search->controls->seed};
    }
    return lr_search_run(search, USUAL_PASSES, d.rate > 0 ? pass_at_given_rate : pass_at_own_rate,
                         &d);
}
