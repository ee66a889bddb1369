/* LSMR (Fong and Saunders, 2011), for least squares and ridge on sparse rows.

   Golub and Kahan's bidiagonalisation builds a Krylov space with one pass over the entries a step,
   and LSMR takes the point in it with the shortest gradient. It is restarted: a *cycle* of such
   steps finds a correction to w from the residual there. When its recurrences say that it has
   arrived, the gradient is computed afresh, and if they can't be trusted another cycle starts.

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

/* No gradient is asked to be under this fraction of the residual, which is 45 roundings. */
static const double least_tolerance = 1e-14;

/* A cycle that has lowered its gradient by this factor is past what double can resolve. */
static const double most_progress = 1e-17;

/* Each cycle of a probe lowers the gradient by the first factor. The columns are independent once
   every coefficient has fallen from about 1 to the second. */
static const double probe_progress = 1e-10, probe_goal = 1e-5;

/* Whether a gradient above rounding error can bound the loss, if this is the least eigenvalue. */
static bool can_bound_loss(double eigenvalue) {
    return eigenvalue >= LR_LEAST_EIGENVALUE;
}

/* The recurrences that estimate the residual's length. */
typedef struct {
    double beta_dot, beta_dot_dot, rho_dot, tau_tilde, theta_tilde, zeta;
} residual_terms;

/* One cycle, under the names in Fong and Saunders's paper. It solves for a correction to w, in the
   variables z = w / units, with the matrix [A; sqrt(ridge)] * units. */
typedef struct {
    const lr_search *search;
    const double *units;
    double *u, *u_ridge; /* -beta u, for A's rows and, over sqrt(ridge), for the ridge's */
    double *v;
    double *along, *h, *h_bar; /* v, h and h_bar, times the units */
    double alpha, beta, alpha_bar, rho, rho_bar, c_bar, s_bar;
    double zeta_bar; /* its size is the length of the gradient for z */
    residual_terms for_residual;
    double residual; /* the root of the loss */
    /* The least that any step of any cycle has met, for features of length 1; at most 1. */
    double least_eigenvalue;
    /* If this has room, each v is kept in it, and the later ones are made orthogonal to them. */
    lr_mat basis;
    size_t kept;
    bool is_exhausted; /* the latest v lay among those */
} lsmr_cycle;

/* Check the arena's status before using it. */
static lsmr_cycle take_cycle(lr_arena *arena, const lr_search *search) {
    lsmr_cycle cycle = {.search = search, .least_eigenvalue = 1};
    cycle.u = lr_take(arena, search->op->rows.rows, sizeof(double));
    cycle.u_ridge = lr_take(arena, search->features, sizeof(double));
    cycle.v = lr_take(arena, search->features, sizeof(double));
    cycle.along = lr_take(arena, search->features, sizeof(double));
    cycle.h = lr_take(arena, search->features, sizeof(double));
    cycle.h_bar = lr_take(arena, search->features, sizeof(double));
    return cycle;
}

static double inverse_or_zero(double value) {
    return value > 0 ? 1 / value : 0;
}

static void reorthogonalise(lsmr_cycle *r) {
    const lr_kernel_set *kernels = lr_kernels();
    const size_t features = r->search->features;
    double taken = 0;
    for (size_t k = 0; k < r->kept && lr_pulse_add(&r->search->op->pulse, 2 * features); k++) {
        const double share = kernels->dot(lr_col(r->basis, k), r->v, features);
        kernels->axpy(-share, lr_col(r->basis, k), r->v, features);
        taken += share * share;
    }
    r->is_exhausted = taken > 0 && taken > kernels->dot(r->v, r->v, features);
}

/* The second half of a step of the bidiagonalisation. From u's squared length, and its product with
   the matrix before the units, this finds beta, alpha and v. */
static void find_v(lsmr_cycle *r, double squares, const double *product) {
    const size_t features = r->search->features;
    const double beta = r->beta = sqrt(squares), per_beta = inverse_or_zero(beta);
    for (size_t j = 0; j < features; j++)
        r->v[j] = -r->units[j] * product[j] * per_beta - beta * r->v[j];
    reorthogonalise(r);
    r->alpha = sqrt(lr_kernels()->dot(r->v, r->v, features));
    const double per_alpha = inverse_or_zero(r->alpha);
    for (size_t j = 0; j < features; j++) {
        r->v[j] *= per_alpha;
        r->along[j] = r->units[j] * r->v[j];
    }
    if (r->kept < r->basis.cols)
        memcpy(lr_col(r->basis, r->kept++), r->v, features * sizeof(double));
}

/* A step of Golub and Kahan's bidiagonalisation, in one pass over the rows. */
static void bidiagonalise(lsmr_cycle *r, double *product) {
    lr_operator *op = r->search->op;
    const double *ridges = r->search->ridges, keep = -r->alpha / r->beta;
    double squares = lr_multiply_sparse(
        &op->multiplier, (lr_sparse_product){r->along, keep, r->u, r->u, product}, &op->pulse);
    for (size_t j = 0; j < r->search->features; j++) {
        r->u_ridge[j] = keep * r->u_ridge[j] - r->along[j];
        product[j] += ridges[j] * r->u_ridge[j];
        squares += ridges[j] * r->u_ridge[j] * r->u_ridge[j];
    }
    find_v(r, squares, product);
}

/* Does what lr_evaluate() does, but keeps the residual for a start. It ends the cycle. */
static void evaluate(lsmr_cycle *cycle, lr_search_point *point) {
    lr_operator *op = cycle->search->op;
    const double *b = point->target == LR_NO_TARGET ? NULL : lr_col(op->targets, point->target);
    if (b &&
        lr_is_zero(point->w, cycle->search->features)) { /* the operator has this product already */
        memcpy(cycle->u, b, op->rows.rows * sizeof(double));
        memcpy(point->gradient, lr_col(op->at_zero, point->target), op->rows.cols * sizeof(double));
        point->loss = point->squares = lr_kernels()->dot(b, b, op->rows.rows);
        return;
    }
    point->squares = lr_multiply_sparse(
        &op->multiplier, (lr_sparse_product){point->w, 1, b, cycle->u, point->gradient},
        &op->pulse);
    lr_add_ridge(cycle->search, point);
}

/* Starts from the point that was just evaluated so. As u holds the residual negated, the correction
   comes out negated too. */
static void start_cycle(lsmr_cycle *cycle, const double *units, const lr_search_point *point) {
    const size_t features = cycle->search->features;
    for (size_t j = 0; j < features; j++) {
        cycle->u_ridge[j] = -point->w[j];
        cycle->v[j] = cycle->h_bar[j] = 0;
    }
    cycle->units = units;
    cycle->kept = 0;
    find_v(cycle, point->loss, point->gradient);
    memcpy(cycle->h, cycle->along, features * sizeof(double));
    cycle->alpha_bar = cycle->alpha;
    cycle->zeta_bar = cycle->alpha * cycle->beta;
    cycle->rho = cycle->rho_bar = cycle->c_bar = 1;
    cycle->s_bar = 0;
    cycle->for_residual = (residual_terms){.beta_dot_dot = cycle->beta, .rho_dot = 1};
    cycle->residual = cycle->beta;
}

/* A third rotation gives the residual's length. c and s are the first rotation's. */
static void update_residual(lsmr_cycle *r, double c, double s, double theta_bar, double zeta) {
    residual_terms *t = &r->for_residual;
    const double rho_tilde = hypot(t->rho_dot, theta_bar);
    const double c_tilde = t->rho_dot / rho_tilde, s_tilde = theta_bar / rho_tilde;
    const double tau_tilde = (t->zeta - t->theta_tilde * t->tau_tilde) / rho_tilde;
    t->beta_dot = c_tilde * c * t->beta_dot_dot - s_tilde * t->beta_dot;
    t->beta_dot_dot *= -s;
    t->tau_tilde = tau_tilde;
    t->theta_tilde = s_tilde * r->rho_bar;
    t->rho_dot = c_tilde * r->rho_bar;
    t->zeta = zeta;
    const double tau_dot = (zeta - t->theta_tilde * tau_tilde) / t->rho_dot;
    r->residual = hypot(t->beta_dot - tau_dot, t->beta_dot_dot);
}

/* Two Givens rotations turn the bidiagonal's new column into a step in w. */
static void take_step(lsmr_cycle *cycle, double *w, double *scratch) {
    if (cycle->zeta_bar == 0)
        return;
    bidiagonalise(cycle, scratch);
    const double rho = hypot(cycle->alpha_bar, cycle->beta);
    const double c = cycle->alpha_bar / rho, s = cycle->beta / rho;
    const double theta = s * cycle->alpha, theta_bar = cycle->s_bar * rho;
    const double rho_bar = hypot(cycle->c_bar * rho, theta);
    const double keep_bar = theta_bar * rho / (cycle->rho * cycle->rho_bar), keep = theta / rho;
    cycle->alpha_bar = c * cycle->alpha;
    cycle->c_bar *= rho / rho_bar;
    cycle->s_bar = theta / rho_bar;
    cycle->rho = rho;
    cycle->rho_bar = rho_bar;
    const double zeta = cycle->c_bar * cycle->zeta_bar, step = zeta / (rho * rho_bar);
    cycle->zeta_bar *= -cycle->s_bar;
    update_residual(cycle, c, s, theta_bar, zeta);
    const double *lengths = cycle->search->op->lengths;
    for (size_t j = 0; j < cycle->search->features; j++) {
        cycle->h_bar[j] = cycle->h[j] - keep_bar * cycle->h_bar[j];
        scratch[j] = cycle->h_bar[j] * lengths[j];
        w[j] -= step * cycle->h_bar[j];
        cycle->h[j] = cycle->along[j] - keep * cycle->h[j];
    }
    /* The Hessian takes h_bar to a vector of length rho rho_bar. */
    const double length = sqrt(lr_kernels()->dot(scratch, scratch, cycle->search->features));
    cycle->least_eigenvalue = fmin(cycle->least_eigenvalue, rho * rho_bar / length);
}

/* One target's cycle, and what was known at its start. */
typedef struct {
    lsmr_cycle cycle;
    double gradient_norm, residual, zeta, noise;
    double first_gradient; /* at w = 0 */
    double callers_goal;
    double zeta_per_gradient; /* a zeta_bar this small makes sure of a gradient's norm of 1 */
} target_cycle;

typedef struct {
    lr_arena *arena;
    const lr_search *search;
    double ridge_share; /* of a column's curvature, on average */
    double tolerance;
    double *even_units, *scratch;
    target_cycle *cycles;
} lsmr;

static double *take_features(lr_arena *arena, const lr_search *search) {
    return lr_take_zeros(arena, search->features, sizeof(double));
}

/* The error of w is about t over the ridge's share, so t follows that from 1e-10 down to 1e-12. It
   goes lower where that is needed to bound the loss by the ridge alone. */
static double usual_tolerance(const lsmr *l) {
    const double share = lr_least_ridge_share(l->search);
    const double for_w = fmax(fmin(1e-10 * l->ridge_share, 1e-8 * sqrt(share)), 1e-12);
    return fmin(for_w, sqrt(LR_MOST_EXCESS * share));
}

/* The gradient's norm at which to stop, where the root of the loss is `residual`. It need not bound
   an excess that is all rounding error, and can't be below the rounding of A^T r. */
static double goal(const lsmr *l, const target_cycle *t, double residual) {
    if (l->search->controls->tolerance > 0)
        return t->callers_goal;

    /* The error of w grows as the steps meet smaller eigenvalues. */
    const double tolerance =
        fmax(fmin(l->tolerance, 1e-8 * sqrt(t->cycle.least_eigenvalue)), least_tolerance);
    const double rounding = 4 * DBL_EPSILON * sqrt((double)l->search->features) * residual;
    return fmax(tolerance * fmin(t->first_gradient, residual), fmax(1e-8 * t->noise, rounding));
}

static bool cycle_has_arrived(const lsmr *l, const target_cycle *t) {
    return fabs(t->cycle.zeta_bar) <= t->zeta_per_gradient * goal(l, t, t->cycle.residual);
}

/* Where one row is huge, a computed gradient is all the rounding of b - A w. A cycle's recurrences
   don't have that fault: they are right for a b that is off by that rounding, to within their own,
   which is in proportion to the residual that they started from. */
static bool has_converged(const lsmr *l, const target_cycle *t, const lr_search_point *point,
                          double gradient_norm) {
    const double residual = sqrt(point->loss), wanted = goal(l, t, residual);
    if (gradient_norm <= wanted || l->search->controls->tolerance > 0)
        return gradient_norm <= wanted;
    const bool cycle_converged =
        isfinite(t->residual) && cycle_has_arrived(l, t) && 4 * DBL_EPSILON * t->residual <= wanted;
    return gradient_norm <= lr_gradient_noise(l->search, point) &&
           (cycle_converged || residual <= t->noise);
}

/* Uneven units are kept while they gain, since a move in others makes w longer. They hide the
   gradients of the short columns, so the cycle must aim as much lower. */
static void restart(const lsmr *l, target_cycle *t, const lr_search_point *point,
                    double gradient_norm) {
    const double *units = gradient_norm < t->gradient_norm / 4 ? t->cycle.units : l->even_units;
    start_cycle(&t->cycle, units, point);
    t->gradient_norm = gradient_norm;
    t->residual = t->cycle.residual;
    t->zeta = t->cycle.zeta_bar;
    t->zeta_per_gradient = t->zeta / gradient_norm / 2;
    for (size_t j = 0; j < l->search->features; j++)
        if (units[j] > 0)
            t->zeta_per_gradient = fmin(t->zeta_per_gradient, units[j] / l->even_units[j]);
}

/* Computes the true gradient, and restarts unless that has converged. */
static void review(const lsmr *l, lr_search_point *point) {
    target_cycle *t = &l->cycles[point->target];
    evaluate(&t->cycle, point);
    t->noise = 16 * lr_residual_noise(l->search, point);
    t->callers_goal = lr_callers_goal(l->search, point);
    const double gradient_norm = lr_gradient_norm(l->search, point->gradient);
    point->converged = has_converged(l, t, point, gradient_norm);
    if (!point->converged)
        restart(l, t, point, gradient_norm);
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

static linreg_status keep_directions(const lsmr *l, lr_search_point *point) {
    target_cycle *t = &l->cycles[point->target];
    const size_t features = l->search->features;
    const size_t room = lr_min(features, MOST_BASIS_CELLS / l->search->targets / features);
    t->cycle.basis = lr_mat_of(lr_take(l->arena, room, features * sizeof(double)), features, room);
    LR_TRY(l->arena->status);
    t->gradient_norm = INFINITY; /* a cycle that is cut short says nothing against its units */
    review(l, point);
    return LINREG_OK;
}

static linreg_status iterate(void *solver, lr_search_point *point) {
    const lsmr *l = solver;
    target_cycle *t = &l->cycles[point->target];
    const lsmr_cycle *cycle = &t->cycle;
    take_step(&t->cycle, point->w, l->scratch);
    point->loss = cycle->residual * cycle->residual;
    if (l->search->iterations == patience(l->search))
        return keep_directions(l, point);
    const bool is_spent = cycle->is_exhausted || fabs(cycle->zeta_bar) <= most_progress * t->zeta ||
                          cycle->residual <= fmin(t->noise / 16, t->residual / 4);
    if (is_spent || cycle_has_arrived(l, t))
        review(l, point);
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

/* Solves A w = 0 from a random w, which falls to 0 unless the columns are dependent. Those whose
   even units are given as 0 take no part. Each cycle lowers the gradient by 10 digits, and so sees
   eigenvalues that much smaller. */
static linreg_status probe(const lsmr *l, const double *units, size_t cycles, double *w,
                           bool *independent) {
    const lr_search *search = l->search;
    lsmr_cycle *cycle = &l->cycles[0].cycle;
    uint64_t random = 0;
    size_t unknowns = 0, steps = 0;
    for (size_t j = 0; j < search->features; j++) {
        w[j] = units[j] * ((double)lr_random(&random) * 0x1p-63 - 1);
        unknowns += units[j] > 0;
    }
    *independent = false;
    if (unknowns + search->op->intercept > search->op->rows.rows)
        return LINREG_OK;
    for (double largest = 1; cycles > 0 && !*independent; cycles--) {
        lr_search_point point = {.target = LR_NO_TARGET, .w = w, .gradient = l->scratch};
        evaluate(cycle, &point);
        if (!can_bound_loss(point.loss / (largest * largest)))
            break;
        start_cycle(cycle, units, &point);
        const double aim = probe_progress * fmin(fabs(cycle->zeta_bar), 1);
        while (steps < PROBE_ITERATIONS && !*independent && fabs(cycle->zeta_bar) > aim) {
            take_step(cycle, w, l->scratch);
            LR_TRY(search->op->pulse.status);
            largest = 0;
            for (size_t j = 0; j < search->features; j++)
                largest = fabs(w[j]) > largest * units[j] ? fabs(w[j]) / units[j] : largest;
            *independent = largest <= probe_goal;
            LR_TRY(lr_report_part(&search->controls->run, LINREG_STAGE_REDUCE, ++steps,
                                  PROBE_ITERATIONS));
        }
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
        LR_TRY(probe(l, l->even_units, 1, scratch, &independent));
    *units = independent ? l->even_units : callers;
    return LINREG_OK;
}

/* Where a column's ridge is too weak to bound the loss at the least tolerance, only the data can.
   If such columns have a least eigenvalue e, and the others' ridges a least share s, the Hessian's
   is about e s or more. Failing that, all the columns must be independent. */
static linreg_status can_certify(lr_arena *arena, const lsmr *l, bool *certified) {
    const lr_search *search = l->search;
    double *units = take_features(arena, search), *scratch = take_features(arena, search);
    LR_TRY(arena->status);
    size_t count = 0;
    double others = 1;
    for (size_t j = 0; j < search->features; j++) {
        const double share = search->ridges[j] * search->per_curvature[j];
        if (share > 0 && !can_bound_loss(share)) {
            units[j] = l->even_units[j];
            count++;
        } else if (share > 0) {
            others = fmin(others, share);
        }
    }
    *certified = true;
    if (count < 2 || search->controls->tolerance > 0)
        return LINREG_OK;
    LR_TRY(probe(l, units, 3, scratch, certified));
    if (!*certified || can_bound_loss(l->cycles[0].cycle.least_eigenvalue * others))
        return LINREG_OK;
    return probe(l, l->even_units, 3, scratch, certified);
}

static linreg_status solve_by_lsmr(lr_arena *arena, lr_search *search) {
    lsmr l = {.arena = arena, .search = search, .ridge_share = ridge_share(search)};
    l.even_units = take_features(arena, search);
    l.tolerance = usual_tolerance(&l);
    l.scratch = take_features(arena, search);
    l.cycles = lr_take(arena, search->targets, sizeof *l.cycles);
    for (size_t t = 0; t < search->targets && arena->status == LINREG_OK; t++)
        l.cycles[t] =
            (target_cycle){.cycle = take_cycle(arena, search),
                           .gradient_norm = INFINITY,
                           .residual = INFINITY,
                           .first_gradient = lr_first_gradient(search, &search->points[t])};
    LR_TRY(arena->status);
    for (size_t j = 0; j < search->features; j++)
        l.even_units[j] = sqrt(search->per_curvature[j]);
    const double *units;
    bool certified;
    LR_TRY(choose_units(arena, &l, &units));
    LR_TRY(can_certify(arena, &l, &certified));
    for (size_t t = 0; t < search->targets; t++) {
        l.cycles[t].cycle.units = units;
        review(&l, &search->points[t]);
    }
    LR_TRY(lr_search_run(search, USUAL_ITERATIONS, iterate, &l));
    for (size_t t = 0; t < search->targets; t++) {
        if (!search->points[t].converged)
            lr_evaluate(search, &search->points[t]);
        search->points[t].converged &= certified;
    }
    return LINREG_OK;
}

const lr_method lr_lsmr = {
    .id = LINREG_METHOD_LSMR,
    .name = "LSMR",
    .solver = LINREG_SOLVER_AUTO,
    .sparse = LR_BY_SPARSE_ROWS,
    .iterate = solve_by_lsmr,
};
