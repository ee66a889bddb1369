/* Coordinate descent for the lasso and the elastic net (Friedman, Hastie and Tibshirani, 2010).

   An iteration sweeps a few times over the features that are in the model or should be. That finds
   the active set and its signs quickly, but crawls to the last digits where features are
   correlated. So it goes on by conjugate gradients, since with the signs held the loss is a
   quadratic. */
#include "iterative/search.h"

enum {
    USUAL_ITERATIONS = 1000,
    SWEEPS = 4,
    MOST_POLISH = 512
};

static const double usual_tolerance = 1e-7;

typedef struct {
    const lr_search *search;
    /* For each feature and target: the L1 factor, and the violation of optimality to allow. */
    lr_mat lassos, slacks;
    size_t *active, count;
    /* For conjugate gradients, by feature: the slope, a direction, and how that changes it. */
    double *slopes, *direction, *changes;
} coordinates;

static double soft_threshold(double value, double threshold) {
    return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

/* How far a coefficient is from its condition for optimality. */
static double violation(double w, double gradient, double lasso) {
    return w == 0 ? soft_threshold(gradient, lasso) : gradient - copysign(lasso, w);
}

static bool is_small(const coordinates *c, size_t target, size_t j, double off, double noise) {
    return fabs(off) <= lr_col(c->slacks, target)[j] ||
           fabs(off) * c->search->per_length[j] <= noise;
}

static void evaluate(const coordinates *c, lr_search_point *point) {
    const double *lassos = lr_col(c->lassos, point->target);
    lr_evaluate(c->search, point);
    const double noise = lr_gradient_noise(c->search, point);
    point->converged = true;
    for (size_t j = 0; j < c->search->features; j++) {
        if (point->w[j] != 0)
            point->loss += 2 * lassos[j] * fabs(point->w[j]);
        const double off = violation(point->w[j], point->gradient[j], lassos[j]);
        point->converged = point->converged && is_small(c, point->target, j, off, noise);
    }
}

/* The next two work on op->residual. Sparse columns change it without their shifts, so it drifts
   along the roots, and `drift` is its product with them. */

static double product_with(const lr_operator *op, size_t j, double drift) {
    if (op->form == LR_BY_GRAM)
        return op->residual[j];
    return lr_vector_dot(&op->vectors, j, op->residual) - op->shifts[j] * drift;
}

static void add_column(const lr_operator *op, size_t j, double factor, double *drift) {
    lr_vector_add(&op->vectors, j, factor, op->residual);
    if (op->roots)
        *drift += factor * op->shifts[j] * op->moments.weight;
}

static void activate(coordinates *c, const lr_search_point *point) {
    const double *lassos = lr_col(c->lassos, point->target);
    c->count = 0;
    for (size_t j = 0; j < c->search->features; j++)
        if (c->search->per_length[j] > 0 &&
            (point->w[j] != 0 || fabs(point->gradient[j]) > lassos[j]))
            c->active[c->count++] = j;
}

/* Minimises over each active coefficient in turn. */
static void sweep(const coordinates *c, lr_search_point *point, double *drift) {
    const lr_operator *op = c->search->op;
    const double *lassos = lr_col(c->lassos, point->target);
    for (size_t k = 0; k < c->count; k++) {
        const size_t j = c->active[k];
        const double old = point->w[j];
        const double alone = product_with(op, j, *drift) + op->lengths[j] * op->lengths[j] * old;
        point->w[j] = soft_threshold(alone, lassos[j]) * c->search->per_curvature[j];
        if (point->w[j] != old)
            add_column(op, j, old - point->w[j], drift);
    }
}

/* Returns whether there were any. */
static bool drop_zeros(coordinates *c, const double *w) {
    const size_t before = c->count;
    c->count = 0;
    for (size_t k = 0; k < before; k++)
        if (w[c->active[k]] != 0)
            c->active[c->count++] = c->active[k];
    return c->count < before;
}

/* Sets the changes, and returns the loss's curvature along the direction. */
static double find_changes(const coordinates *c) {
    const lr_operator *op = c->search->op;
    double drift = 0, curvature = 0;
    memset(op->residual, 0, op->vectors.length * sizeof(double));
    for (size_t k = 0; k < c->count; k++)
        add_column(op, c->active[k], c->direction[c->active[k]], &drift);
    for (size_t k = 0; k < c->count; k++) {
        const size_t j = c->active[k];
        c->changes[j] = product_with(op, j, drift) + c->search->ridges[j] * c->direction[j];
        curvature += c->changes[j] * c->direction[j];
    }
    return curvature;
}

/* Moves by `step` along the direction, or until a coefficient reaches 0. */
static void advance(const coordinates *c, double step, double *w) {
    size_t blocker = SIZE_MAX;
    for (size_t k = 0; k < c->count; k++) {
        const size_t j = c->active[k];
        const double room = -w[j] / c->direction[j];
        if (room > 0 && room < step) {
            step = room;
            blocker = j;
        }
    }
    for (size_t k = 0; k < c->count && isfinite(step); k++) {
        const size_t j = c->active[k];
        w[j] = j == blocker ? 0 : w[j] + step * c->direction[j];
        c->slopes[j] -= step * c->changes[j];
    }
}

/* The slopes' squared length over the curvatures, or 0 if all are well within their slacks. */
static double measure_slopes(const coordinates *c, const lr_search_point *point, double noise) {
    const lr_search *search = c->search;
    double squares = 0;
    bool settled = true;
    for (size_t k = 0; k < c->count; k++) {
        const size_t j = c->active[k];
        squares += c->slopes[j] * c->slopes[j] * search->per_curvature[j];
        settled = settled && is_small(c, point->target, j, 4 * c->slopes[j], noise);
    }
    return settled ? 0 : squares;
}

/* Conjugate gradients on the active coefficients. They start afresh when one leaves the model. */
static void polish(coordinates *c, lr_search_point *point, size_t steps) {
    const double noise = lr_gradient_noise(c->search, point);
    double before = INFINITY;
    for (; steps > 0; steps--) {
        const double squares = measure_slopes(c, point, noise);
        if (squares == 0)
            return;
        for (size_t k = 0; k < c->count; k++) {
            const size_t j = c->active[k];
            c->direction[j] =
                c->slopes[j] * c->search->per_curvature[j] + squares / before * c->direction[j];
        }
        const double curvature = find_changes(c);
        advance(c, curvature > 0 ? squares / curvature : INFINITY, point->w);
        before = drop_zeros(c, point->w) ? INFINITY : squares;
    }
}

/* Early iterations polish little, because the active set is still changing. */
static linreg_status iterate(void *solver, lr_search_point *point) {
    coordinates *c = solver;
    const lr_search *search = c->search;
    const double *lassos = lr_col(c->lassos, point->target), *w = point->w;
    double drift = 0;
    activate(c, point);
    lr_operator_residual(search->op, point->target, w);
    for (size_t done = 0; done < SWEEPS; done++) {
        sweep(c, point, &drift);
        drop_zeros(c, w);
    }
    for (size_t k = 0; k < c->count; k++) {
        const size_t j = c->active[k];
        c->slopes[j] = product_with(search->op, j, drift) - search->ridges[j] * w[j] -
                       copysign(lassos[j], w[j]);
    }
    polish(c, point, lr_min(8 * (search->iterations + 1), MOST_POLISH));
    evaluate(c, point);
    return LINREG_OK;
}

/* The tolerance is a fraction of the largest gradient at w = 0. It must hold in the caller's units,
   and for standardised features too, so that one in large units can't hide the others. */
static void set_up_target(const coordinates *c, lr_search_point *point) {
    const lr_search *search = c->search;
    const lr_operator *op = search->op;
    const lr_column *columns = op->moments.columns;
    const double given = search->controls->tolerance,
                 tolerance = given > 0 ? given : usual_tolerance;
    const double *at_zero = lr_col(op->at_zero, point->target);
    double *lassos = lr_col(c->lassos, point->target), raw = 0, standard = 0;
    for (size_t j = 0; j < search->features; j++)
        if (search->per_length[j] > 0) {
            lassos[j] = lr_lasso_factor(search->problem, &op->moments, j, point->target);
            point->w[j] = isinf(lassos[j]) ? 0 : point->w[j];
            raw = fmax(raw, fabs(at_zero[j]) / columns[j].scale);
            standard = fmax(standard, fabs(at_zero[j]) * search->per_length[j]);
        }
    for (size_t j = 0; j < search->features; j++)
        lr_col(c->slacks, point->target)[j] =
            tolerance * fmin(raw * columns[j].scale, standard * op->lengths[j]);
}

static linreg_status coordinate_descent(lr_arena *arena, lr_search *search) {
    coordinates c = {.search = search};
    c.lassos = lr_take_mat(arena, search->features, search->targets);
    c.slacks = lr_take_mat(arena, search->features, search->targets);
    c.active = lr_take(arena, search->features, sizeof *c.active);
    c.slopes = lr_take(arena, search->features, sizeof(double));
    c.direction = lr_take_zeros(arena, search->features, sizeof(double));
    c.changes = lr_take(arena, search->features, sizeof(double));
    LR_TRY(arena->status);
    for (size_t t = 0; t < search->targets; t++) {
        set_up_target(&c, &search->points[t]);
        evaluate(&c, &search->points[t]);
    }
    return lr_search_run(search, USUAL_ITERATIONS, iterate, &c);
}

const lr_method lr_coordinate_descent = {
    .id = LINREG_METHOD_COORDINATE_DESCENT,
    .name = "coordinate descent",
    .solver = LINREG_SOLVER_AUTO,
    .abilities = LR_TAKES_L1,
    .tall = LR_BY_GRAM,
    .wide = LR_BY_DENSE_COLUMNS,
    .sparse = LR_BY_SPARSE_COLUMNS,
    .iterate = coordinate_descent,
};
