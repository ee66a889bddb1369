/* LSMR (Fong and Saunders, 2011), for least squares and ridge on sparse rows.

   Golub and Kahan's bidiagonalisation builds a Krylov space with one pass over the entries a step.
   LSQR (Paige and Saunders, 1982) takes the point in it with the least loss, and LSMR the one with
   the shortest gradient. LSQR's gradients are orthogonal, so LSMR's point is the mean of LSQR's so
   far, each weighted by 1 / its squared gradient, and is computed here as that.

   It is restarted: a *cycle* of steps finds a correction to w from the residual there. When its
   recurrences say that it has arrived, the gradient is computed afresh, and if they can't be
   trusted another cycle starts.

   By default the goal is a gradient of at most t |r|, for features of length 1. Then w is the exact
   answer for a matrix within t of A (Stewart, 1977), and the loss is within t^2 / e of its minimum,
   as a fraction, where e is the Hessian's least eigenvalue. So t is 1e-10 under a strong ridge,
   which bounds e, and falls with the ridge to 1e-14, or to the rounding of the gradient. Without
   one, a smaller e is a dependence. Columns so long that even that isn't enough must be
   independent, or else the answer can't be said to have converged.

   In exact arithmetic a cycle ends within as many steps as the matrix has rank. Rounding makes it
   find the same directions again and again, which on ill-conditioned data delays it without limit.
   So a slow search keeps its directions, if they fit in memory, and makes each new one orthogonal
   to them.

   A cycle works in units of its own. *Even* units, which give the columns length 1, make it
   converge soonest. But where columns are dependent it finds the answer that is shortest in its
   units, so there they must be those of the norm that is to be least. */
#include "base/random.h"
#include "linalg/triangle.h"
#include "solvers/search.h"

#include <float.h>

enum {
    USUAL_ITERATIONS = 10000,
    PROBE_ITERATIONS = 300,
    MOST_BASIS_CELLS = 1 << 23 /* 64 MiB */
};

/* A ridge with less than this share of the curvature is too weak to settle what dependent columns
   leave open. */
static const double weak_share = 0.01;

/* The range of t. Its lower end is 45 roundings. */
static const double most_tolerance = 1e-10, least_tolerance = 1e-14;

/* The most error that is to be left in the fitted values, over the residual. */
static const double fitted_error = 1e-8;

/* A residual within this many times its rounding error counts as 0. */
static const double noise_margin = 16;

/* A cycle that has lowered its gradient by this factor is past what double can resolve. */
static const double most_progress = 1e-17;

/* The rounding error of a gradient, over the column's length and the residual's, with room for the
   shifts of sparse columns. */
static const double gradient_rounding = 4 * LR_SUM_ERROR;

/* Each cycle of a probe lowers the gradient by the first factor. The columns are independent once
   every coefficient has fallen from about 1 to the second. */
static const double probe_progress = 1e-10, probe_goal = 1e-5;

/* ---- One cycle ---- */

/* It solves for a correction to w in the variables z = w / units, with the matrix
   [A; sqrt(ridge)] * units. The Greek names are Paige and Saunders's. Since a product subtracts, v
   and all that is made of it are held negated. */
typedef struct {
    const lr_search *search;
    const double *units, *ridge_roots;
    double *u, *u_ridge; /* beta u, for A's rows and for the ridge's */
    double *v;
    /* Times the units: v, LSQR's direction, and how far LSQR's point is ahead of w. */
    double *along, *direction, *lead;
    double alpha, beta, rho_bar, phi_bar;
    double lag;                            /* how much higher the loss is than LSQR's */
    double gradient, residual;             /* its length for z, and the root of the loss */
    double start_gradient, start_residual; /* the same when the cycle started */
    /* If this has room, each v is kept in it, and the later ones are made orthogonal to them. */
    lr_mat basis;
    size_t kept;
    bool is_exhausted; /* the latest v lay among those, or the latest step was refused */
} lsmr_cycle;

static void reorthogonalise(lsmr_cycle *c) {
    const lr_kernel_set *kernels = lr_kernels();
    const size_t features = c->search->features;
    double taken = 0;
    for (size_t k = 0;
         k < c->kept && lr_progress(c->search->op->arena, 4 * (double)features) == LINREG_OK; k++) {
        const double share = kernels->dot(lr_col(c->basis, k), c->v, features);
        kernels->axpy(-share, lr_col(c->basis, k), c->v, features);
        taken += share * share;
    }
    c->is_exhausted = taken > 0 && taken > kernels->dot(c->v, c->v, features);
}

/* The second half of a step of the bidiagonalisation. From u's squared length, and its product with
   the matrix before the units, this finds beta, alpha and v. */
static void find_v(lsmr_cycle *c, double squares, const double *product) {
    const size_t features = c->search->features;
    const double beta = c->beta = sqrt(squares), per_beta = beta > 0 ? 1 / beta : 0;
    for (size_t j = 0; j < features; j++)
        c->v[j] = -c->units[j] * product[j] * per_beta - beta * c->v[j];
    reorthogonalise(c);
    c->alpha = sqrt(lr_kernels()->dot(c->v, c->v, features));
    const double per_alpha = c->alpha > 0 ? 1 / c->alpha : 0;
    for (size_t j = 0; j < features; j++) {
        c->v[j] *= per_alpha;
        c->along[j] = c->units[j] * c->v[j];
    }
    if (c->kept < c->basis.cols)
        memcpy(lr_col(c->basis, c->kept++), c->v, features * sizeof(double));
}

/* A step of the bidiagonalisation, in one pass over the rows. */
static void bidiagonalise(lsmr_cycle *c, double *product) {
    const lr_operator *op = c->search->op;
    const double keep = -c->alpha / c->beta;
    double squares = lr_multiply_sparse(
        op->arena, &op->rows, (lr_sparse_product){c->along, keep, c->u, c->u, .gradient = product});
    for (size_t j = 0; j < c->search->features; j++) {
        c->u_ridge[j] = keep * c->u_ridge[j] - c->ridge_roots[j] * c->along[j];
        product[j] += c->ridge_roots[j] * c->u_ridge[j];
    }
    squares += lr_dot(c->u_ridge, c->u_ridge, c->search->features);
    find_v(c, squares, product);
}

/* Whether LSQR's step would move w far for a slope that is only rounding error. It would then be
   taking the rounding of a dependence for data, and would follow that without limit. Its direction
   changes the fit by rho, and the step changes it by phi. */
static bool follows_rounding(const lsmr_cycle *c, double rho, double phi, double *scratch) {
    const size_t features = c->search->features;
    for (size_t j = 0; j < features; j++)
        scratch[j] = c->direction[j] * c->search->op->lengths[j];
    const double singular_value = rho / sqrt(lr_dot(scratch, scratch, features));
    return fabs(phi) * singular_value <= gradient_rounding * c->residual &&
           fabs(phi) / singular_value > fitted_error * c->residual;
}

/* A Givens rotation turns the bidiagonal's new column into LSQR's step, and w goes part of the way
   to where that leads. Each step of LSQR is conjugate to all before, so their lags add up. */
static void take_step(lsmr_cycle *c, double *w, double *scratch) {
    if (c->gradient == 0)
        return;
    bidiagonalise(c, scratch);
    const double rho = hypot(c->rho_bar, c->beta), cosine = c->rho_bar / rho, sine = c->beta / rho;
    const double phi = cosine * c->phi_bar, step = phi / rho, turn = sine * c->alpha / rho;
    if (follows_rounding(c, rho, phi, scratch)) {
        c->is_exhausted = true;
        return;
    }
    c->rho_bar = -cosine * c->alpha;
    c->phi_bar *= sine;
    const double theirs = fabs(c->phi_bar * c->rho_bar), both = hypot(c->gradient, theirs);
    const double taken = pow(c->gradient / both, 2), left = pow(theirs / both, 2);
    c->gradient *= theirs / both;
    c->lag = left * left * (c->lag + phi * phi);
    c->residual = sqrt(c->phi_bar * c->phi_bar + c->lag);
    for (size_t j = 0; j < c->search->features; j++) {
        const double direction = c->direction[j], lead = c->lead[j] + step * direction;
        c->direction[j] = c->along[j] - turn * direction;
        c->lead[j] = left * lead;
        w[j] -= taken * lead;
    }
}

/* Does what lr_evaluate() does, but keeps the residual for a start. It ends the cycle. */
static void evaluate(const lsmr_cycle *c, lr_search_point *point) {
    const lr_operator *op = c->search->op;
    const double *b = point->target == LR_NO_TARGET ? NULL : lr_col(op->targets, point->target);
    if (b && lr_is_zero(point->w, op->rows.cols)) { /* the operator has this product already */
        memcpy(c->u, b, op->rows.rows * sizeof(double));
        memcpy(point->gradient, lr_col(op->at_zero, point->target), op->rows.cols * sizeof(double));
        point->squares = lr_kernels()->dot(b, b, op->rows.rows);
    } else {
        point->squares = lr_multiply_sparse(
            op->arena, &op->rows,
            (lr_sparse_product){point->w, 1, b, c->u, .gradient = point->gradient});
    }
    lr_add_ridge(c->search, point);
}

/* Starts from the point that was just evaluated so. */
static void start_cycle(lsmr_cycle *c, const double *units, const lr_search_point *point) {
    for (size_t j = 0; j < c->search->features; j++) {
        c->u_ridge[j] = -c->ridge_roots[j] * point->w[j];
        c->v[j] = c->lead[j] = 0;
    }
    c->units = units;
    c->kept = 0;
    find_v(c, point->loss, point->gradient);
    memcpy(c->direction, c->along, c->search->features * sizeof(double));
    c->rho_bar = c->alpha;
    c->phi_bar = c->residual = c->start_residual = c->beta;
    c->gradient = c->start_gradient = c->alpha * c->beta;
    c->lag = 0;
}

/* ---- When to restart, and when to stop ---- */

typedef struct {
    lsmr_cycle cycle;
    lr_norms norms;  /* at its start */
    double per_norm; /* a gradient for z that is this short makes sure of a norm of 1 */
} target_cycle;

typedef struct {
    const lr_search *search;
    double tolerance;
    double *even_units, *scratch;
    target_cycle *targets;
} lsmr;

/* The gradient's norm at which to stop, where the root of the loss is `residual`. It need not bound
   an excess that is all rounding error, and can't be below the rounding of A^T r. */
static double goal(const lsmr *l, const target_cycle *t, double residual) {
    if (l->search->controls->tolerance > 0)
        return t->norms.callers_goal;
    const double rounding = 4 * DBL_EPSILON * sqrt((double)l->search->features) * residual;
    return fmax(l->tolerance * fmin(t->norms.first_gradient, residual),
                fmax(fitted_error * noise_margin * t->norms.residual_noise, rounding));
}

static bool has_arrived(const lsmr *l, const target_cycle *t) {
    return t->cycle.gradient <= t->per_norm * goal(l, t, t->cycle.residual);
}

/* Where one row is huge, a computed gradient is all the rounding of b - A w. A cycle's recurrences
   don't have that fault: they are right for a b that is off by that rounding, to within their own,
   which is in proportion to the residual that they started from. */
static bool has_converged(const lsmr *l, const target_cycle *t, double residual) {
    const double norm = t->norms.gradient, wanted = goal(l, t, residual);
    if (norm <= wanted || l->search->controls->tolerance > 0)
        return norm <= wanted;
    const bool by_cycle = 4 * DBL_EPSILON * t->cycle.start_residual <= wanted && has_arrived(l, t);
    return norm <= t->norms.gradient_noise &&
           (by_cycle || residual <= noise_margin * t->norms.residual_noise);
}

/* Computes the true gradient, and restarts unless that has converged. Uneven units are kept while
   they gain, since a move in others makes w longer. They hide the gradients of the short columns,
   so the cycle must aim as much lower. */
static void review(const lsmr *l, lr_search_point *point) {
    target_cycle *t = &l->targets[point->target];
    const double before = t->norms.gradient;
    evaluate(&t->cycle, point);
    t->norms = lr_measure_point(l->search, point);
    point->converged = has_converged(l, t, sqrt(point->loss));
    if (point->converged)
        return;
    const double *units = t->norms.gradient < before / 4 ? t->cycle.units : l->even_units;
    start_cycle(&t->cycle, units, point);
    t->per_norm = t->cycle.gradient / t->norms.gradient / 2;
    for (size_t j = 0; j < l->search->features; j++)
        if (units[j] > 0 && units[j] < t->per_norm * l->even_units[j])
            t->per_norm = units[j] / l->even_units[j];
}

/* The iteration at which to start keeping directions: when the search has cost about as much as
   that will. It is SIZE_MAX if they don't fit. */
static size_t patience(const lr_search *search) {
    const lr_sparse_rows *x = &search->op->rows;
    const size_t rank = lr_min(x->rows, x->cols);
    if (rank > MOST_BASIS_CELLS / search->targets / x->cols)
        return SIZE_MAX;
    const size_t break_even = rank * rank * x->cols / (4 * (x->entries + x->rows + x->cols));
    return lr_max(rank, lr_min(break_even, USUAL_ITERATIONS / 2));
}

static linreg_status iterate(void *solver, lr_search_point *point) {
    const lsmr *l = solver;
    const lr_search *search = l->search;
    target_cycle *t = &l->targets[point->target];
    lsmr_cycle *c = &t->cycle;
    take_step(c, point->w, l->scratch);
    point->loss = c->residual * c->residual;
    bool is_spent = c->is_exhausted || c->gradient <= most_progress * c->start_gradient ||
                    c->residual <= fmin(t->norms.residual_noise, c->start_residual / 4);
    if (search->iterations == patience(search)) {
        const size_t features = search->features;
        const size_t room = lr_min(features, MOST_BASIS_CELLS / search->targets / features);
        c->basis =
            lr_mat_of(lr_take(search->op->arena, room, features * sizeof(double)), features, room);
        LR_TRY(search->op->arena->status);
        t->norms.gradient = INFINITY; /* a cycle cut short says nothing against its units */
        is_spent = true;
    }
    if (is_spent || has_arrived(l, t))
        review(l, point);
    return LINREG_OK;
}

/* ---- Dependent columns ---- */

/* Solves A w = 0 from a random w, which falls to 0 unless the columns are dependent. Those whose
   even units are given as 0 take no part. Each cycle lowers the gradient by 10 digits, and so sees
   eigenvalues that much smaller. Returns 0 if w stays, and otherwise about the least eigenvalue:
   the least ratio on the way of the loss to w's square. */
static double probe(const lsmr *l, const double *units, size_t cycles, double *w) {
    const lr_search *search = l->search;
    lsmr_cycle *c = &l->targets->cycle;
    uint64_t random = 0;
    size_t unknowns = 0, steps = 0;
    for (size_t j = 0; j < search->features; j++) {
        w[j] = units[j] * ((double)lr_random(&random) * 0x1p-63 - 1);
        unknowns += units[j] > 0;
    }
    if (unknowns + search->op->intercept > search->op->rows.rows)
        return 0;
    for (double eigenvalue = 1; cycles > 0 && eigenvalue >= LR_LEAST_EIGENVALUE; cycles--) {
        lr_search_point point = {.target = LR_NO_TARGET, .w = w, .gradient = l->scratch};
        evaluate(c, &point);
        start_cycle(c, units, &point);
        while (c->gradient > probe_progress * fmin(c->start_gradient, 1) && !c->is_exhausted &&
               steps++ < PROBE_ITERATIONS && search->op->arena->status == LINREG_OK) {
            take_step(c, w, l->scratch);
            double largest = 0;
            for (size_t j = 0; j < search->features; j++)
                largest = fabs(w[j]) > largest * units[j] ? fabs(w[j]) / units[j] : largest;
            if (largest <= probe_goal)
                return eigenvalue;
            eigenvalue = fmin(eigenvalue, pow(c->residual / largest, 2));
        }
    }
    return 0;
}

/* The units in which to find the shortest w: the caller's, over the largest column's, unless the
   columns are independent. Where they are about even, a probe would cost more than it saves. */
static const double *choose_units(const lsmr *l, double *callers, double *scratch) {
    const lr_column *columns = l->search->op->moments.columns;
    const double *even = l->even_units;
    double least_scale = INFINITY, shortest = INFINITY, longest = 0;
    for (size_t j = 0; j < l->search->features; j++)
        if (even[j] > 0)
            least_scale = fmin(least_scale, columns[j].scale);
    for (size_t j = 0; j < l->search->features; j++) {
        callers[j] = even[j] > 0 ? least_scale / columns[j].scale : 0;
        if (even[j] > 0) {
            shortest = fmin(shortest, callers[j] / even[j]);
            longest = fmax(longest, callers[j] / even[j]);
        }
    }
    return longest > 2 * shortest && probe(l, even, 1, scratch) > 0 ? even : callers;
}

/* Where a column's ridge is too weak to bound the loss at the least tolerance, only the data can.
   If such columns have a least eigenvalue e, and the others' ridges a least share s, the Hessian's
   is about e s or more. Failing that, all the columns must be independent. */
static bool can_bound_loss(const lsmr *l, double *units, double *scratch) {
    const lr_search *search = l->search;
    size_t count = 0;
    double others = 1;
    for (size_t j = 0; j < search->features; j++) {
        const double share = search->ridges[j] * search->per_curvature[j];
        const bool is_weak = share > 0 && share < LR_LEAST_EIGENVALUE;
        units[j] = is_weak ? l->even_units[j] : 0;
        count += is_weak;
        others = share >= LR_LEAST_EIGENVALUE && share < others ? share : others;
    }
    if (count < 2)
        return true;
    const double eigenvalue = probe(l, units, 3, scratch);
    return eigenvalue * others >= LR_LEAST_EIGENVALUE ||
           (eigenvalue > 0 && probe(l, l->even_units, 3, scratch) > 0);
}

/* ---- The whole ---- */

static linreg_status open_solver(lr_arena *arena, const lr_search *search, lsmr *l) {
    const size_t features = search->features;
    *l = (lsmr){.search = search};
    l->even_units = lr_take(arena, features, sizeof(double));
    l->scratch = lr_take(arena, features, sizeof(double));
    double *ridge_roots = lr_take(arena, features, sizeof(double));
    l->targets = lr_take(arena, search->targets, sizeof *l->targets);
    LR_TRY(arena->status);
    for (size_t j = 0; j < features; j++) {
        l->even_units[j] = sqrt(search->per_curvature[j]);
        ridge_roots[j] = sqrt(search->ridges[j]);
    }
    for (size_t t = 0; t < search->targets; t++) {
        const lr_mat room = lr_take_mat(arena, features, 5);
        double *u = lr_take(arena, search->op->rows.rows, sizeof *u);
        LR_TRY(arena->status);
        l->targets[t] = (target_cycle){.norms.gradient = INFINITY};
        l->targets[t].cycle = (lsmr_cycle){search,
                                           .ridge_roots = ridge_roots,
                                           .u = u,
                                           .u_ridge = lr_col(room, 0),
                                           .v = lr_col(room, 1),
                                           .along = lr_col(room, 2),
                                           .direction = lr_col(room, 3),
                                           .lead = lr_col(room, 4)};
    }
    return LINREG_OK;
}

/* The error of w is about t over the ridge's mean share, and that of the fitted values at most t
   over the root of its least. A start may hold a part that the data says nothing of, so under a
   weak ridge the shortest w is sought from 0. */
linreg_status lr_lsmr(lr_arena *arena, lr_search *search) {
    const lr_penalty *penalty = &search->problem->penalty;
    const lr_shares shares = lr_ridge_shares(search);
    double *callers = lr_take(arena, search->features, sizeof(double));
    double *scratch = lr_take(arena, search->features, sizeof(double));
    lsmr l;
    LR_TRY(open_solver(arena, search, &l));
    l.tolerance = fmax(
        fmin(most_tolerance * fmax(shares.mean, weak_share), fitted_error * sqrt(shares.least)),
        least_tolerance);
    const bool is_bounded = search->controls->tolerance > 0 || can_bound_loss(&l, callers, scratch);
    const bool is_weak = shares.mean < weak_share;
    const double *units = is_weak && !(lr_is_penalised(penalty) && penalty->standardize)
                              ? choose_units(&l, callers, scratch)
                              : l.even_units;
    for (size_t t = 0; t < search->targets; t++) {
        if (is_weak)
            memset(search->points[t].w, 0, search->features * sizeof(double));
        l.targets[t].cycle.units = units;
        l.targets[t].cycle.start_residual = INFINITY; /* it has had no cycle */
        review(&l, &search->points[t]);
    }
    LR_TRY(lr_search_run(search, USUAL_ITERATIONS, iterate, &l));
    for (size_t t = 0; t < search->targets; t++) {
        if (!search->points[t].converged)
            lr_evaluate(search, &search->points[t]);
        search->points[t].converged &= is_bounded;
    }
    return LINREG_OK;
}
