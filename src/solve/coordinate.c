/* Coordinate descent for the lasso and the elastic net (Friedman, Hastie and Tibshirani, 2010).

   An iteration sweeps once over the features that are in the model or should be, and then several
   times over the active set: those that stayed. Extrapolating from the last few sweeps (Anderson's
   method, as in Bertrand and Massias, 2021) keeps correlated features from making it crawl. */
#include "linalg/linalg.h"
#include "solve/search.h"

enum {
    USUAL_ITERATIONS = 10000,
    ROUNDS = 2, /* of extrapolation, in an iteration */
    SWEEPS = 6  /* in a round */
};

static const double usual_tolerance = 1e-7;

typedef struct {
    const lr_search *search;
    /* For each feature and target: the L1 factor, and the violation of optimality to allow. */
    lr_mat lassos, slacks;
    size_t *active, count;
    double *history; /* the active coefficients before a round, and after each of its sweeps */
} coordinates;

static double soft_threshold(double value, double threshold) {
    return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

/* How far a coefficient is from its condition for optimality. */
static double violation(double w, double gradient, double lasso) {
    return fabs(w == 0 ? soft_threshold(gradient, lasso) : gradient - copysign(lasso, w));
}

static bool is_optimal(const coordinates *c, const lr_point *point, size_t j, double noise) {
    const lr_search *search = c->search;
    const double off =
        violation(point->w[j], point->gradient[j], lr_col(c->lassos, point->target)[j]);
    return off <= lr_col(c->slacks, point->target)[j] || off * search->per_length[j] <= noise;
}

static void evaluate(const coordinates *c, lr_point *point) {
    const double *lassos = lr_col(c->lassos, point->target);
    lr_evaluate(c->search, point);
    const double noise = lr_gradient_noise(c->search, point);
    point->converged = true;
    for (size_t j = 0; j < c->search->features; j++) {
        if (point->w[j] != 0)
            point->loss += 2 * lassos[j] * fabs(point->w[j]);
        point->converged = point->converged && is_optimal(c, point, j, noise);
    }
}

/* Minimises over each active coefficient in turn. Sparse columns change the residual without their
   shifts, so it drifts along the roots; `drift` is its product with them, and is returned. */
static double sweep(const coordinates *c, lr_point *point, double drift) {
    const lr_search *search = c->search;
    const lr_operator *op = search->op;
    const double *lassos = lr_col(c->lassos, point->target);
    for (size_t k = 0; k < c->count; k++) {
        const size_t j = c->active[k];
        const double shift = op->roots ? op->shifts[j] : 0, old = point->w[j];
        const double product = op->form == LR_BY_GRAM
                                   ? op->residual[j]
                                   : lr_line_dot(&op->lines, j, op->residual) - shift * drift;
        const double alone = product + op->lengths[j] * op->lengths[j] * old;
        point->w[j] = soft_threshold(alone, lassos[j]) * search->per_curvature[j];
        if (point->w[j] != old) {
            lr_line_add(&op->lines, j, old - point->w[j], op->residual);
            drift += (old - point->w[j]) * shift * op->moments.weight;
        }
    }
    return drift;
}

static void activate(coordinates *c, const lr_point *point) {
    const double *lassos = lr_col(c->lassos, point->target);
    c->count = 0;
    for (size_t j = 0; j < c->search->features; j++)
        if (point->w[j] != 0 ||
            (fabs(point->gradient[j]) > lassos[j] && c->search->per_length[j] > 0))
            c->active[c->count++] = j;
}

static void drop_zeros(coordinates *c, const double *w) {
    size_t kept = 0;
    for (size_t k = 0; k < c->count; k++)
        if (w[c->active[k]] != 0)
            c->active[kept++] = c->active[k];
    c->count = kept;
}

static double *remembered(const coordinates *c, size_t sweeps) {
    return c->history + sweeps * c->count;
}

static void remember(const coordinates *c, size_t sweeps, const double *w) {
    for (size_t k = 0; k < c->count; k++)
        remembered(c, sweeps)[k] = w[c->active[k]];
}

/* Makes the residual afresh, and returns the loss. */
static double refresh(const coordinates *c, const lr_point *point) {
    const double *lassos = lr_col(c->lassos, point->target);
    double loss = lr_operator_residual(c->search->op, point->target, point->w);
    for (size_t k = 0; k < c->count; k++) {
        const size_t j = c->active[k];
        const double size = fabs(point->w[j]);
        loss += size * (c->search->ridges[j] * size + 2 * lassos[j]);
    }
    return loss;
}

/* Finds the mix of the sweeps' moves that is shortest among those whose shares add up to 1. */
static bool find_shares(const coordinates *c, double shares[SWEEPS]) {
    double products[SWEEPS][SWEEPS] = {{0}}, moves[SWEEPS], total = 0;
    for (size_t k = 0; k < c->count; k++)
        for (size_t a = 0; a < SWEEPS; a++) {
            moves[a] = (remembered(c, a + 1)[k] - remembered(c, a)[k]) *
                       c->search->op->lengths[c->active[k]];
            for (size_t b = 0; b <= a; b++)
                products[a][b] += moves[a] * moves[b];
        }
    for (size_t a = 0; a < SWEEPS; a++) {
        products[a][a] *= 1 + 1e-13; /* the moves are often dependent */
        shares[a] = 1;
    }
    const lr_mat factor = lr_mat_of(products[0], SWEEPS, SWEEPS);
    if (!lr_cholesky(factor))
        return false;
    lr_solve_left(factor, LR_TRANSPOSED, lr_mat_of(shares, SWEEPS, 1));
    lr_solve_left(factor, LR_AS_IS, lr_mat_of(shares, SWEEPS, 1));
    for (size_t a = 0; a < SWEEPS; a++)
        total += shares[a];
    for (size_t a = 0; a < SWEEPS; a++)
        shares[a] /= total;
    return true;
}

/* Jumps to that mix of the sweeps' results if it lowers the loss. No coefficient crosses 0. */
static void extrapolate(const coordinates *c, lr_point *point) {
    const double before = refresh(c, point), *last = remembered(c, SWEEPS);
    double shares[SWEEPS];
    if (!find_shares(c, shares))
        return;
    for (size_t k = 0; k < c->count; k++) {
        double mix = last[k];
        for (size_t a = 0; a < SWEEPS; a++)
            mix += shares[a] * (remembered(c, a + 1)[k] - last[k]);
        point->w[c->active[k]] = mix * last[k] > 0 ? mix : 0;
    }
    if (refresh(c, point) < before)
        return;
    for (size_t k = 0; k < c->count; k++)
        point->w[c->active[k]] = last[k];
    refresh(c, point);
}

static linreg_status iterate(void *solver, lr_point *point) {
    coordinates *c = solver;
    activate(c, point);
    lr_operator_residual(c->search->op, point->target, point->w);
    double drift = sweep(c, point, 0);
    for (size_t round = 0; round < ROUNDS; round++) {
        drop_zeros(c, point->w);
        remember(c, 0, point->w);
        for (size_t done = 1; done <= SWEEPS; done++) {
            drift = sweep(c, point, drift);
            remember(c, done, point->w);
        }
        extrapolate(c, point);
        drift = 0;
    }
    evaluate(c, point);
    return LINREG_OK;
}

/* The tolerance is a fraction of the largest gradient at w = 0. It must hold in the caller's units,
   and for standardised features too, so that one in large units can't hide the others. */
static void set_up_target(const coordinates *c, lr_point *point) {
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

linreg_status lr_coordinate_descent(lr_arena *arena, lr_search *search) {
    coordinates c = {.search = search};
    c.lassos = lr_take_mat(arena, search->features, search->targets);
    c.slacks = lr_take_mat(arena, search->features, search->targets);
    c.active = lr_take(arena, search->features, sizeof *c.active);
    c.history = lr_take(arena, search->features, (SWEEPS + 1) * sizeof *c.history);
    LR_TRY(arena->status);
    for (size_t t = 0; t < search->targets; t++) {
        set_up_target(&c, &search->points[t]);
        evaluate(&c, &search->points[t]);
    }
    return lr_search_run(search, USUAL_ITERATIONS, iterate, &c);
}
