/* LSMR (Fong and Saunders, 2011), for least squares and ridge on sparse rows.

   It solves for a correction to w, in the variables z = w / units, with the matrix
   [A; sqrt(ridge)] * units. *Even* units, which give its columns length 1, make it converge
   soonest. But where columns are dependent it finds the shortest z, so there the units must be
   those of the norm that is to be least. */
#include "base/random.h"
#include "iterative/search.h"

enum {
    USUAL_ITERATIONS = 10000,
    PROBE_ITERATIONS = 300
};

/* A ridge with less than this share of the curvature is too weak to settle what dependent columns
   leave open. The error of w is about the tolerance over that share, so the tolerance
   follows it. */
static const double weak_share = 0.01, tolerance_per_share = 1e-10;

/* One target's recurrences, under the paper's names. */
typedef struct {
    const double *units;
    double *u, *u_ridge; /* -beta u, for A's rows and, over sqrt(ridge), for the ridge's */
    double *v;
    double *along, *h, *h_bar; /* v, h and h_bar, times the units */
    double alpha, beta, alpha_bar, rho, rho_bar, c_bar, s_bar;
    double zeta_bar, goal; /* |zeta_bar| is the length of the gradient for z */
    double gradient_norm;  /* at the last start */
} recurrence;

typedef struct {
    const lr_search *search;
    double ridge_share; /* of a column's curvature, on average */
    double *even_units, *product;
    recurrence *recurrences;
} lsmr;

static double *take_features(lr_arena *arena, const lr_search *search) {
    return lr_take_zeros(arena, search->features, sizeof(double));
}

static recurrence take_recurrence(lr_arena *arena, const lr_search *search) {
    recurrence r = {.u = lr_take(arena, search->op->vectors.count, sizeof(double)),
                    .gradient_norm = INFINITY};
    r.u_ridge = take_features(arena, search);
    r.v = take_features(arena, search);
    r.along = take_features(arena, search);
    r.h = take_features(arena, search);
    r.h_bar = take_features(arena, search);
    return r;
}

static double inverse_or_zero(double value) {
    return value > 0 ? 1 / value : 0;
}

/* A step of Golub and Kahan's bidiagonalisation, which finds the next beta, u, alpha and v. */
static void bidiagonalise(const lsmr *l, recurrence *r, const double *from, double keep) {
    const size_t features = l->search->features;
    const double *ridges = l->search->ridges;
    double squares = lr_operator_exchange(l->search->op, from, keep, r->u, l->product);
    for (size_t j = 0; j < features; j++) {
        r->u_ridge[j] = keep * r->u_ridge[j] - from[j];
        squares += ridges[j] * r->u_ridge[j] * r->u_ridge[j];
    }
    const double beta = r->beta = sqrt(squares), per_beta = inverse_or_zero(beta);
    for (size_t j = 0; j < features; j++)
        r->v[j] =
            -r->units[j] * (l->product[j] + ridges[j] * r->u_ridge[j]) * per_beta - beta * r->v[j];
    r->alpha = sqrt(lr_kernels()->dot(r->v, r->v, features));
    const double per_alpha = inverse_or_zero(r->alpha);
    for (size_t j = 0; j < features; j++) {
        r->v[j] *= per_alpha;
        r->along[j] = r->units[j] * r->v[j];
    }
}

/* Starts from the residual at w. As u holds that negated, the correction comes out negated too. */
static void restart(const lsmr *l, recurrence *r, const double *units, size_t target,
                    const double *w) {
    const lr_operator *op = l->search->op;
    const size_t bytes = l->search->features * sizeof(double);
    if (target == LR_NO_TARGET)
        memset(r->u, 0, op->vectors.count * sizeof(double));
    else
        memcpy(r->u, lr_col(op->targets, target), op->vectors.count * sizeof(double));
    memset(r->u_ridge, 0, bytes);
    memset(r->v, 0, bytes);
    memset(r->h_bar, 0, bytes);
    r->units = units;
    bidiagonalise(l, r, w, 1);
    memcpy(r->h, r->along, bytes);
    r->alpha_bar = r->alpha;
    r->zeta_bar = r->alpha * r->beta;
    r->rho = r->rho_bar = r->c_bar = 1;
    r->s_bar = 0;
}

/* One iteration: two plane rotations turn the bidiagonal's new column into a move of w. */
static void advance(const lsmr *l, recurrence *r, double *w) {
    if (r->zeta_bar == 0)
        return;
    bidiagonalise(l, r, r->along, -r->alpha / r->beta);
    const double rho = hypot(r->alpha_bar, r->beta), theta = r->beta / rho * r->alpha;
    const double rho_bar = hypot(r->c_bar * rho, theta);
    const double keep_bar = r->s_bar * rho * rho / (r->rho * r->rho_bar), keep = theta / rho;
    r->alpha_bar *= r->alpha / rho;
    r->c_bar *= rho / rho_bar;
    r->s_bar = theta / rho_bar;
    r->rho = rho;
    r->rho_bar = rho_bar;
    const double step = r->c_bar * r->zeta_bar / (rho * rho_bar);
    r->zeta_bar *= -r->s_bar;
    for (size_t j = 0; j < l->search->features; j++) {
        r->h_bar[j] = r->h[j] - keep_bar * r->h_bar[j];
        w[j] -= step * r->h_bar[j];
        r->h[j] = r->along[j] - keep * r->h[j];
    }
}

/* The recurrences only estimate the gradient. Here it is computed, and if it is still too steep
   they start again, with the goal of shrinking it by what is lacking. Uneven units are kept while
   they gain, since a move in others makes w longer. */
static void review(const lsmr *l, lr_search_point *point) {
    const lr_search *search = l->search;
    recurrence *r = &l->recurrences[point->target];
    lr_evaluate(search, point);
    const double tolerance = tolerance_per_share * fmax(l->ridge_share, weak_share);
    const double goal = lr_gradient_goal(search, point, tolerance, INFINITY);
    const double gradient_norm = lr_gradient_norm(search, point->gradient);
    point->converged = gradient_norm <= goal;
    if (point->converged)
        return;
    const double *units = gradient_norm < r->gradient_norm / 4 ? r->units : l->even_units;
    r->gradient_norm = gradient_norm;
    restart(l, r, units, point->target, point->w);
    r->goal = r->zeta_bar * goal / gradient_norm / 2;
    if (units == l->even_units)
        return;
    /* Uneven units hide the gradients of the short columns, so aim as much lower. */
    for (size_t j = 0; j < search->features; j++)
        if (units[j] > 0)
            r->goal = fmin(r->goal, goal * units[j] / l->even_units[j]);
    r->goal = fmax(r->goal, 1e-17 * r->zeta_bar);
}

static linreg_status iterate(void *solver, lr_search_point *point) {
    const lsmr *l = solver;
    recurrence *r = &l->recurrences[point->target];
    advance(l, r, point->w);
    if (fabs(r->zeta_bar) <= r->goal)
        review(l, point);
    else if (l->search->controls->run.progress)
        lr_evaluate(l->search, point);
    return LINREG_OK;
}

static double ridge_share(const lr_search *search) {
    double shares = 0, unknowns = 0;
    for (size_t j = 0; j < search->features; j++) {
        shares += search->ridges[j] * search->per_curvature[j];
        unknowns += search->per_curvature[j] > 0;
    }
    return unknowns > 0 ? shares / unknowns : 1;
}

/* Solves A w = 0 from a random w, which falls to 0 unless the columns are dependent. */
static linreg_status probe(const lsmr *l, double *w, bool *independent) {
    const lr_search *search = l->search;
    recurrence *r = &l->recurrences[0];
    uint64_t random = 0;
    size_t unknowns = 0;
    for (size_t j = 0; j < search->features; j++) {
        w[j] = l->even_units[j] * ((double)lr_random(&random) * 0x1p-63 - 1);
        unknowns += l->even_units[j] > 0;
    }
    *independent = false;
    if (unknowns + search->op->intercept > search->op->vectors.count)
        return LINREG_OK;
    restart(l, r, l->even_units, LR_NO_TARGET, w);
    for (size_t k = 1; k <= PROBE_ITERATIONS && !*independent && fabs(r->zeta_bar) > 1e-10; k++) {
        advance(l, r, w);
        *independent = true;
        for (size_t j = 0; j < search->features; j++)
            *independent = *independent && fabs(w[j]) <= 1e-5 * l->even_units[j];
        LR_TRY(lr_report_part(&search->controls->run, LINREG_STAGE_REDUCE, k, PROBE_ITERATIONS));
    }
    return LINREG_OK;
}

/* The caller's units, over the largest column's. Returns whether they are far from even. */
static bool find_callers_units(const lsmr *l, double *units) {
    const lr_search *search = l->search;
    const lr_column *columns = search->op->moments.columns;
    double least_scale = INFINITY, shortest = INFINITY, longest = 0;
    for (size_t j = 0; j < search->features; j++)
        if (l->even_units[j] > 0)
            least_scale = fmin(least_scale, columns[j].scale);
    for (size_t j = 0; j < search->features; j++) {
        units[j] = l->even_units[j] > 0 ? least_scale / columns[j].scale : 0;
        if (l->even_units[j] > 0) {
            shortest = fmin(shortest, units[j] / l->even_units[j]);
            longest = fmax(longest, units[j] / l->even_units[j]);
        }
    }
    return longest > 2 * shortest;
}

/* A start may hold a part that the data says nothing of, so the shortest w is sought from 0. */
static linreg_status choose_units(lr_arena *arena, const lsmr *l, const double **units) {
    const lr_search *search = l->search;
    const lr_penalty *penalty = &search->problem->penalty;
    *units = l->even_units;
    if (l->ridge_share >= weak_share)
        return LINREG_OK;
    for (size_t t = 0; t < search->targets; t++)
        memset(search->points[t].w, 0, search->features * sizeof(double));
    if (lr_is_penalised(penalty) && penalty->standardize)
        return LINREG_OK;
    double *callers = take_features(arena, search), *scratch = take_features(arena, search);
    LR_TRY(arena->status);
    bool independent = false;
    if (find_callers_units(l, callers))
        LR_TRY(probe(l, scratch, &independent));
    *units = independent ? l->even_units : callers;
    return LINREG_OK;
}

static linreg_status least_squares_minres(lr_arena *arena, lr_search *search) {
    lsmr l = {.search = search, .ridge_share = ridge_share(search)};
    l.even_units = take_features(arena, search);
    l.product = take_features(arena, search);
    l.recurrences = lr_take(arena, search->targets, sizeof *l.recurrences);
    for (size_t t = 0; t < search->targets && arena->status == LINREG_OK; t++)
        l.recurrences[t] = take_recurrence(arena, search);
    LR_TRY(arena->status);
    for (size_t j = 0; j < search->features; j++)
        l.even_units[j] = sqrt(search->per_curvature[j]);
    const double *units;
    LR_TRY(choose_units(arena, &l, &units));
    for (size_t t = 0; t < search->targets; t++) {
        l.recurrences[t].units = units;
        review(&l, &search->points[t]);
    }
    LR_TRY(lr_search_run(search, USUAL_ITERATIONS, iterate, &l));
    for (size_t t = 0; t < search->targets; t++)
        if (!search->points[t].converged)
            lr_evaluate(search, &search->points[t]);
    return LINREG_OK;
}

const lr_method lr_lsmr = {
    .id = LINREG_METHOD_LSMR,
    .name = "LSMR",
    .solver = LINREG_SOLVER_AUTO,
    .sparse = LR_BY_SPARSE_ROWS,
    .iterate = least_squares_minres,
};
