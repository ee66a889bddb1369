/* Coordinate descent for the lasso and the elastic net (Friedman, Hastie and Tibshirani, 2010).

   An iteration has three parts.

   1. It sweeps a few times over the features that are in the model or should be, and moves each
      coefficient to its own best value, which is a soft threshold, cut off at its bounds. That
 finds most of the active set and its signs quickly, but crawls to the last digits where features
 are correlated.
   2. With the signs held the loss is a quadratic, so it goes on by conjugate gradients on the
      active coefficients. Those that pass 0 or a bound on the way are put back there, all at once.
   3. It checks every feature against the conditions for optimality (lasso.c).

   Nearly dependent columns slow all of that without limit. The active-set method (active_set.c)
   doesn't mind them, but must factor the active columns. So it takes over once the iterations have
   cost as much as that factor would, which at worst doubles the cost of the better choice. */
#include "solvers/active_set.h"

enum {
    USUAL_ITERATIONS = 1000,
    SWEEPS = 4,
    MOST_ROUNDS = 4,
    OLDEST = 56 /* the iteration at which the conjugate steps stop growing, at about 2,000 */
};

typedef struct {
    lr_arena *arena;
    lr_lasso lasso;
    lr_subset active;
    double *spent; /* for each target, the cells read since the active-set method last ran, less its
                      own */
    /* For conjugate gradients, by place in the active set: */
    double *signs, *slopes, *direction;
    double *image;                  /* A times the direction */
    double *start, *start_residual; /* w and r before them */
} coordinates;

static void activate(coordinates *c, const lr_search_point *point) {
    const lr_search *search = c->lasso.search;
    c->active.count = 0;
    for (size_t j = 0; j < search->features; j++)
        if (lr_is_active(&c->lasso, point, j))
            c->active.features[c->active.count++] = j;
}

/* Minimises over each active coefficient in turn. Sparse columns change the residual without their
   shifts, so it drifts along the roots, and `drift` is its product with them. */
static void sweep(const coordinates *c, lr_search_point *point) {
    const lr_search *search = c->lasso.search;
    lr_operator *op = search->op;

    const double weight = op->roots ? op->moments.weight : 0;
    double drift = 0;
    for (size_t k = 0; k < c->active.count; k++) {
        const size_t j = c->active.features[k];
        if (!lr_pulse_add(&op->pulse, 1 + 2 * lr_vector_cells(&op->vectors, j)))
            return;
        const double old = point->w[j];
        const double alone = lr_vector_dot(&op->vectors, j, op->residual) - op->shifts[j] * drift +
                             op->lengths[j] * op->lengths[j] * old;
        const lr_kinks kinks = lr_kinks_of(&c->lasso, point, j);
        point->w[j] =
            lr_clamp(kinks, 0, lr_soft_threshold(alone, kinks.lasso) * search->per_curvature[j]);
        if (point->w[j] != old)
            lr_vector_add(&op->vectors, j, old - point->w[j], op->residual);
        drift += (old - point->w[j]) * op->shifts[j] * weight;
    }
    lr_operator_centre(op, op->residual);
}

/* Drops the coefficients that are at a kink, and notes the others' signs. */
static void drop_held(coordinates *c, const lr_search_point *point) {
    const double *w = point->w;
    const size_t before = c->active.count;
    size_t *features = c->active.features, count = 0;
    for (size_t k = 0; k < before; k++)
        if (!lr_is_at_kink(lr_kinks_of(&c->lasso, point, features[k]), w[features[k]])) {
            c->signs[count] = copysign(1, w[features[k]]);
            features[count++] = features[k];
        }
    c->active.count = count;
}

/* Turns the direction towards the slopes, each over its curvature. `before` is what this returned
   last time, the slopes' squared length in that measure, or infinity for a fresh start. */
static double turn(const coordinates *c, double before) {
    const double *per_curvature = c->lasso.search->per_curvature;
    const size_t *features = c->active.features;
    double squares = 0;
    for (size_t k = 0; k < c->active.count; k++)
        squares += c->slopes[k] * c->slopes[k] * per_curvature[features[k]];
    const double keep = squares / before;
    for (size_t k = 0; k < c->active.count; k++)
        c->direction[k] = c->slopes[k] * per_curvature[features[k]] + keep * c->direction[k];
    return squares;
}

/* Sets the image, and returns the loss's curvature along the direction. */
static double find_curvature(const coordinates *c) {
    const lr_search *search = c->lasso.search;
    const size_t rows = search->op->vectors.length;
    memset(c->image, 0, rows * sizeof(double));
    lr_operator_add(search->op, c->active, 1, c->direction, c->image);
    double curvature = lr_kernels()->dot(c->image, c->image, rows);
    for (size_t k = 0; k < c->active.count; k++)
        curvature += search->ridges[c->active.features[k]] * c->direction[k] * c->direction[k];
    return curvature;
}

/* Minimises the quadratic that the objective is while the signs hold, heedless of them. */
static void conjugate_gradients(const coordinates *c, lr_search_point *point, size_t steps) {
    lr_operator *op = c->lasso.search->op;
    double before = INFINITY;
    for (; steps > 0 && op->pulse.status == LINREG_OK; steps--) {
        if (lr_lasso_slopes(&c->lasso, point, c->active, c->signs, c->slopes))
            return;
        const double squares = turn(c, before), step = squares / find_curvature(c);
        if (!isfinite(step))
            return;
        for (size_t k = 0; k < c->active.count; k++)
            point->w[c->active.features[k]] += step * c->direction[k];
        lr_kernels()->axpy(-step, c->image, op->residual, op->vectors.length);
        before = squares;
    }
}

/* Puts back the coefficients that have passed a kink, and drops them. Returns whether any had. */
static bool project(coordinates *c, lr_search_point *point) {
    lr_operator *op = c->lasso.search->op;
    const size_t before = c->active.count;
    for (size_t k = 0; k < before; k++) {
        double *w = &point->w[c->active.features[k]];
        const double kept =
            lr_clamp(lr_kinks_of(&c->lasso, point, c->active.features[k]), c->signs[k], *w);
        c->slopes[k] = *w - kept;
        *w = kept;
    }
    lr_operator_add(op, c->active, 1, c->slopes, op->residual);
    drop_held(c, point);
    return c->active.count < before;
}

/* A projection can raise the loss, and the next round may mend that. If none does, all are undone.
 */
static void polish(coordinates *c, lr_search_point *point, size_t steps) {
    const lr_search *search = c->lasso.search;
    const size_t rows = search->op->vectors.length;
    lr_lasso_measure(&c->lasso, point);
    const double start_loss = point->loss;
    memcpy(c->start, point->w, search->features * sizeof(double));
    memcpy(c->start_residual, search->op->residual, rows * sizeof(double));
    bool projected = true;
    for (size_t round = 0; round < MOST_ROUNDS && projected; round++) {
        conjugate_gradients(c, point, steps);
        projected = project(c, point);
        lr_lasso_measure(&c->lasso, point);
        if (point->loss <= start_loss * (1 + 1e-13)) /* to within rounding */
            return;
    }
    memcpy(point->w, c->start, search->features * sizeof(double));
    memcpy(search->op->residual, c->start_residual, rows * sizeof(double));
}

/* Early iterations take few conjugate steps, because the active set is still changing. */
static void descend(coordinates *c, lr_search_point *point) {
    const lr_search *search = c->lasso.search;
    activate(c, point);
    lr_operator_residual(search->op, point->target, point->w, search->op->residual);
    for (size_t done = 0; done < SWEEPS; done++) {
        sweep(c, point);
        drop_held(c, point);
    }
    const size_t age = lr_min(search->iterations + 1, OLDEST);
    polish(c, point, 8 * age + age * age / 2);
    lr_lasso_evaluate(&c->lasso, point);
}

static linreg_status iterate(void *solver, lr_search_point *point) {
    coordinates *c = solver;
    const lr_search *search = c->lasso.search;
    double *spent = &c->spent[point->target];
    const uint64_t before = search->op->pulse.cells;
    if (*spent > lr_active_set_cost(&c->lasso, point)) {
        const linreg_status status = lr_solve_by_active_set(c->arena, &c->lasso, point);
        *spent = -(double)(search->op->pulse.cells - before); /* one that failed has to wait */
        return status;
    }
    descend(c, point);
    *spent += (double)(search->op->pulse.cells - before);
    return LINREG_OK;
}

static linreg_status coordinate_descent(lr_arena *arena, lr_search *search) {
    lr_operator *op = search->op;
    coordinates c = {.arena = arena};
    c.active.features = lr_take(arena, search->features, sizeof(size_t));
    c.spent = lr_take_zeros(arena, search->targets, sizeof(double));
    c.signs = lr_take(arena, search->features, sizeof(double));
    c.slopes = lr_take(arena, search->features, sizeof(double));
    c.direction = lr_take_zeros(arena, search->features, sizeof(double));
    c.start = lr_take(arena, search->features, sizeof(double));
    c.start_residual = lr_take(arena, op->vectors.length, sizeof(double));
    c.image = lr_take(arena, op->vectors.length, sizeof(double));
    LR_TRY(lr_lasso_init(arena, search, &c.lasso));
    for (size_t t = 0; t < search->targets; t++) {
        lr_operator_residual(op, t, search->points[t].w, op->residual);
        lr_lasso_evaluate(&c.lasso, &search->points[t]);
    }
    return lr_search_run(search, USUAL_ITERATIONS, iterate, &c);
}

const lr_method lr_coordinate_descent = {
    .id = LINREG_METHOD_COORDINATE_DESCENT,
    .name = "coordinate descent",
    .solver = LINREG_SOLVER_AUTO,

    .tall = LR_BY_TRIANGLE,
    .wide = LR_BY_DENSE_COLUMNS,
    .sparse = LR_BY_SPARSE_COLUMNS,
    .iterate = coordinate_descent,
};
