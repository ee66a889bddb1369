/* LSMR (Fong and Saunders, 2011), for least squares and ridge on sparse rows.

   Golub and Kahan's bidiagonalisation builds a Krylov space with one pass over the entries a step,
   and LSMR takes the point in it with the shortest gradient (lsmr_steps.c). A *run* of such steps
   finds a correction to w from the residual there. When its recurrences say that it has arrived,
   the gradient is computed afresh, and if they can't be trusted another run starts.

   By default the goal is a gradient of at most t |r|, for features of length 1. Then w is the exact
   answer for a matrix within t of A (Stewart, 1977), and the loss is within t^2 / e of its least,
   as a fraction, where e is the Hessian's least eigenvalue. So t is 1e-10 under a strong ridge,
   which bounds e, and otherwise 1e-12. It falls to 1e-14 if the steps meet a small eigenvalue, or
   if a weak ridge leaves room for one. Columns so long that even that isn't enough must be
   independent, or else the search can't vouch for its answer.

   In exact arithmetic a run ends within as many steps as the matrix has rank. Rounding makes it
   find the same directions again and again, which on ill-conditioned data delays it without limit.
   So a slow search keeps its directions, if they fit in memory, and makes each new one orthogonal
   to them.

   A run works in units of its own. *Even* units, which give the columns length 1, make it converge
   soonest. But where columns are dependent it finds the answer that is shortest in its units, so
   there they must be those of the norm that is to be least. */
#include "base/random.h"
#include "solvers/lsmr_steps.h"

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

/* Whether that is enough for a Hessian with this least eigenvalue: it is, down to 1e-20. */
static bool can_bound_loss(double eigenvalue) {
    return LR_MOST_EXCESS * eigenvalue >= least_tolerance * least_tolerance;
}

/* One target's run, and what was known at its start. */
typedef struct {
    lr_lsmr_run run;
    double gradient_norm, residual, zeta, noise;
    double first_gradient; /* at w = 0 */
    double callers_goal;
    double zeta_a_gradient; /* a zeta_bar this small makes sure of a gradient's norm of 1 */
} target_run;

typedef struct {
    lr_arena *arena;
    const lr_search *search;
    double ridge_share; /* of a column's curvature, on average */
    double tolerance;
    double *even_units, *scratch;
    target_run *runs;
} lsmr;

static double *take_features(lr_arena *arena, const lr_search *search) {
    return lr_take_zeros(arena, search->features, sizeof(double));
}

/* The error of w is about t over the ridge's share, so t follows that from 1e-10 down to 1e-12. It
   goes lower where that is needed to bound the loss by the ridge alone. */
static double usual_tolerance(const lsmr *l) {
    const double share = lr_least_ridge_share(l->search);
    const double for_w = fmax(fmin(1e-10 * l->ridge_share, 1e-8 * sqrt(share)), 1e-12);
    return share > 0 ? fmin(for_w, sqrt(LR_MOST_EXCESS * share)) : for_w;
}

/* The gradient's norm at which to stop, where the root of the loss is `residual`. It need not vouch
   for an excess that is all rounding, and can't be below the rounding of A^T r. */
static double goal(const lsmr *l, const target_run *t, double residual) {
    if (l->search->controls->tolerance > 0)
        return t->callers_goal;
    const double tolerance =
        fmax(fmin(l->tolerance, 1e-8 * sqrt(t->run.least_eigenvalue)), least_tolerance);
    const double rounding = 4 * DBL_EPSILON * sqrt((double)l->search->features) * residual;
    return fmax(tolerance * fmin(t->first_gradient, residual), fmax(1e-8 * t->noise, rounding));
}

static bool run_has_arrived(const lsmr *l, const target_run *t) {
    return fabs(t->run.zeta_bar) <= t->zeta_a_gradient * goal(l, t, t->run.residual);
}

/* Where one row is huge, a computed gradient is all the rounding of b - A w. A run's recurrences
   don't have that fault: they are right for a b that is off by that rounding, to within their own,
   which is in proportion to the residual that they started from. */
static bool has_converged(const lsmr *l, const target_run *t, const lr_search_point *point,
                          double gradient_norm) {
    const double residual = sqrt(point->loss), wanted = goal(l, t, residual);
    if (gradient_norm <= wanted || l->search->controls->tolerance > 0)
        return gradient_norm <= wanted;
    const bool run_vouches =
        isfinite(t->residual) && run_has_arrived(l, t) && 4 * DBL_EPSILON * t->residual <= wanted;
    return gradient_norm <= lr_gradient_noise(l->search, point) &&
           (run_vouches || residual <= t->noise);
}

/* Uneven units are kept while they gain, since a move in others makes w longer. They hide the
   gradients of the short columns, so the run must aim as much lower. */
static void restart(const lsmr *l, target_run *t, const lr_search_point *point,
                    double gradient_norm) {
    const double *units = gradient_norm < t->gradient_norm / 4 ? t->run.units : l->even_units;
    lr_lsmr_start(&t->run, units, point);
    t->gradient_norm = gradient_norm;
    t->residual = t->run.residual;
    t->zeta = t->run.zeta_bar;
    t->zeta_a_gradient = t->zeta / gradient_norm / 2;
    for (size_t j = 0; j < l->search->features; j++)
        if (units[j] > 0)
            t->zeta_a_gradient = fmin(t->zeta_a_gradient, units[j] / l->even_units[j]);
}

static void review(const lsmr *l, lr_search_point *point) {
    target_run *t = &l->runs[point->target];
    lr_lsmr_evaluate(&t->run, point);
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
    target_run *t = &l->runs[point->target];
    const size_t features = l->search->features;
    const size_t room = lr_min(features, MOST_BASIS_CELLS / l->search->targets / features);
    t->run.basis = lr_mat_of(lr_take(l->arena, room, features * sizeof(double)), features, room);
    LR_TRY(l->arena->status);
    t->gradient_norm = INFINITY; /* a run that is cut short says nothing against its units */
    review(l, point);
    return LINREG_OK;
}

static linreg_status iterate(void *solver, lr_search_point *point) {
    const lsmr *l = solver;
    target_run *t = &l->runs[point->target];
    const lr_lsmr_run *run = &t->run;
    lr_lsmr_step(&t->run, point->w, l->scratch);
    point->loss = run->residual * run->residual;
    if (l->search->iterations == patience(l->search))
        return keep_directions(l, point);
    const bool is_spent = run->is_exhausted || fabs(run->zeta_bar) <= 1e-17 * t->zeta ||
                          run->residual <= fmin(t->noise / 16, t->residual / 4);
    if (is_spent || run_has_arrived(l, t))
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
   even units are given as 0 take no part. Each run lowers the gradient by 10 digits, and so sees
   eigenvalues that much smaller. */
static linreg_status probe(const lsmr *l, const double *units, size_t runs, double *w,
                           bool *independent) {
    const lr_search *search = l->search;
    lr_lsmr_run *run = &l->runs[0].run;
    uint64_t random = 0;
    size_t unknowns = 0, steps = 0;
    for (size_t j = 0; j < search->features; j++) {
        w[j] = units[j] * ((double)lr_random(&random) * 0x1p-63 - 1);
        unknowns += units[j] > 0;
    }
    *independent = false;
    if (unknowns + search->op->intercept > search->op->rows.rows)
        return LINREG_OK;
    for (double largest = 1; runs > 0 && !*independent; runs--) {
        lr_search_point point = {.target = LR_NO_TARGET, .w = w, .gradient = l->scratch};
        lr_lsmr_evaluate(run, &point);
        if (!can_bound_loss(point.loss / (largest * largest)))
            break;
        lr_lsmr_start(run, units, &point);
        const double aim = 1e-10 * fmin(fabs(run->zeta_bar), 1);
        while (steps < PROBE_ITERATIONS && !*independent && fabs(run->zeta_bar) > aim) {
            lr_lsmr_step(run, w, l->scratch);
            LR_TRY(search->op->pulse.status);
            largest = 0;
            for (size_t j = 0; j < search->features; j++)
                largest = fabs(w[j]) > largest * units[j] ? fabs(w[j]) / units[j] : largest;
            *independent = largest <= 1e-5;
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
static linreg_status can_vouch(lr_arena *arena, const lsmr *l, bool *vouches) {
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
    *vouches = true;
    if (count < 2 || search->controls->tolerance > 0)
        return LINREG_OK;
    LR_TRY(probe(l, units, 3, scratch, vouches));
    if (!*vouches || can_bound_loss(l->runs[0].run.least_eigenvalue * others))
        return LINREG_OK;
    return probe(l, l->even_units, 3, scratch, vouches);
}

static linreg_status least_squares_minres(lr_arena *arena, lr_search *search) {
    lsmr l = {.arena = arena, .search = search, .ridge_share = ridge_share(search)};
    l.even_units = take_features(arena, search);
    l.tolerance = usual_tolerance(&l);
    l.scratch = take_features(arena, search);
    l.runs = lr_take(arena, search->targets, sizeof *l.runs);
    for (size_t t = 0; t < search->targets && arena->status == LINREG_OK; t++)
        l.runs[t] = (target_run){.run = lr_take_lsmr_run(arena, search),
                                 .gradient_norm = INFINITY,
                                 .residual = INFINITY,
                                 .first_gradient = lr_first_gradient(search, &search->points[t])};
    LR_TRY(arena->status);
    for (size_t j = 0; j < search->features; j++)
        l.even_units[j] = sqrt(search->per_curvature[j]);
    const double *units;
    bool vouches;
    LR_TRY(choose_units(arena, &l, &units));
    LR_TRY(can_vouch(arena, &l, &vouches));
    for (size_t t = 0; t < search->targets; t++) {
        l.runs[t].run.units = units;
        review(&l, &search->points[t]);
    }
    LR_TRY(lr_search_run(search, USUAL_ITERATIONS, iterate, &l));
    for (size_t t = 0; t < search->targets; t++) {
        if (!search->points[t].converged)
            lr_evaluate(search, &search->points[t]);
        search->points[t].converged &= vouches;
    }
    return LINREG_OK;
}

const lr_method lr_lsmr = {
    .id = LINREG_METHOD_LSMR,
    .name = "LSMR",
    .solver = LINREG_SOLVER_AUTO,
    .sparse = LR_BY_SPARSE_ROWS,
    .iterate = least_squares_minres,
};
