/* The lasso and the elastic net, at one alpha or along a path (Friedman, Hastie and Tibshirani,
   2010). Tall data comes as the triangular factor of its Gram matrix, and wide data as columns.

   Each alpha starts from the last one's answer, and works on a *working set*: the features in the
   model, and those that the strong rule (Tibshirani and others, 2012) expects to enter. Once they
   are optimal, all the others are checked (lasso_optimality.c), and any violator joins them.

   An iteration of *descent* has two parts.

   1. A sweep moves each working coefficient to its own best value, which is a soft threshold, cut
      off at its bounds. That finds the active features and their signs quickly, but would crawl to
      the last digits where features are correlated.
   2. With the signs held the loss is a quadratic, so it goes on by conjugate gradients on the
      active coefficients. Those that pass 0 or a bound on the way are put back there, all at once.

   Nearly dependent columns slow both without limit. The active-set method (lasso_active_set.c)
   doesn't mind them, but must factor the active columns. So it takes over once descent has cost as
   much as that factor would, and keeps the path for as long as it costs less than descent last
   did. */
#include "solvers/lasso_active_set.h"

enum {
    USUAL_ITERATIONS = 1000,
    MOST_ROUNDS = 4,
    OLDEST = 56 /* the iteration at which the conjugate steps stop growing, at about 2,000 */
};

/* Conjugate gradients stop for another sweep once the squared slopes have fallen this far. */
static const double enough_progress = 1e-2;

typedef struct {
    lr_lasso lasso;
    /* The work, in cells read, that may be spent on the active-set method. Descent adds its own
       cost, and that method adds what it saved over descent, which may be negative. */
    double credit;
    /* How often descent has read the working set at this alpha, or at the last that it had. */
    double passes;
} target;

typedef struct {
    lr_arena *arena;
    double last_alpha;
    target *targets;
    lr_active_set *active_set;
    /* For conjugate gradients: the active features, and by their places their signs, slopes over
       curvatures, direction and values at the start. */
    lr_subset active;
    double *signs, *slopes, *direction, *start;
    double *image, *start_residual; /* A times the direction, and r at the start */
} solver;

/* Descent. */

/* Minimises over each working coefficient in turn. Sparse columns change the residual without their
   shifts, so it drifts along the roots, and `drift` is its product with them. */
static void sweep(const lr_lasso *lasso) {
    lr_operator *op = lasso->op;
    const double weight = op->roots ? op->moments.weight : 0;
    double *w = lasso->point->w, drift = 0;
    for (size_t k = 0; k < lasso->working.count; k++) {
        const size_t j = lasso->working.features[k];
        const lr_kinks kinks = lasso->kinks[j];
        const double old = w[j];
        if (!lr_operator_count(op, 1 + (old == 0 ? 1 : 2) * lr_vector_cells(&op->vectors, j)))
            return;
        const double alone = lr_vector_dot(&op->vectors, j, lasso->residual) -
                             op->shifts[j] * drift + op->lengths[j] * op->lengths[j] * old;
        w[j] = lr_clamp(kinks, 0,
                        lr_soft_threshold(alone, kinks.lasso) * lasso->search->per_curvature[j]);
        if (w[j] != old)
            lr_vector_add(&op->vectors, j, old - w[j], lasso->residual);
        drift += (old - w[j]) * op->shifts[j] * weight;
    }
    lr_operator_centre(op, lasso->residual);
}

/* Makes the active set of the features in `from` that are between kinks, and notes their signs. */
static void activate(solver *s, const lr_lasso *lasso, lr_subset from) {
    s->active.count = 0;
    for (size_t k = 0; k < from.count; k++)
        if (!lr_is_at_kink(lasso, from.features[k])) {
            s->signs[s->active.count] = copysign(1, lasso->point->w[from.features[k]]);
            s->active.features[s->active.count++] = from.features[k];
        }
}

/* Sets the active slopes over their curvatures, and in the operator's residual A times those, while
   each column is in the cache. Returns the slopes' squared length, or 0 if all are within what is
   allowed. */
static double find_slopes(const solver *s, const lr_lasso *lasso) {
    lr_operator *op = lasso->op;
    const lr_search *search = lasso->search;
    double squares = 0;
    bool settled = true;
    memset(lasso->op->residual, 0, op->vectors.length * sizeof(double));
    for (size_t k = 0; k < s->active.count; k++) {
        const size_t j = s->active.features[k];
        if (!lr_operator_count(op, 1 + 2 * lr_vector_cells(&op->vectors, j)))
            return 0;
        const double slope = lr_vector_dot(&op->vectors, j, lasso->residual) -
                             search->ridges[j] * lasso->point->w[j] -
                             s->signs[k] * lasso->kinks[j].lasso;
        settled &= fabs(slope) <= 0.9 * lasso->allowed[j];
        s->slopes[k] = slope * search->per_curvature[j];
        squares += slope * s->slopes[k];
        lr_vector_add(&op->vectors, j, s->slopes[k], lasso->op->residual);
    }
    lr_operator_centre(op, lasso->op->residual);
    return settled ? 0 : squares;
}

/* Minimises the quadratic that the objective is while the signs hold, heedless of them. Returns
   whether it has reached the minimum. */
static bool conjugate_gradients(const solver *s, const lr_lasso *lasso, size_t steps) {
    const size_t rows = lasso->op->vectors.length;
    double before = INFINITY, first = 0;
    for (size_t done = 0; done < steps && before > enough_progress * first; done++) {
        const double squares = find_slopes(s, lasso), keep = squares / before;
        if (squares == 0)
            return true;
        for (size_t i = 0; i < rows; i++)
            s->image[i] = lasso->op->residual[i] + (done ? keep * s->image[i] : 0);
        double curvature = lr_kernels()->dot(s->image, s->image, rows);
        for (size_t k = 0; k < s->active.count; k++) {
            const double d = s->direction[k] = s->slopes[k] + (done ? keep * s->direction[k] : 0);
            curvature += lasso->search->ridges[s->active.features[k]] * d * d;
        }
        const double step = squares / curvature;
        if (!isfinite(step))
            break;
        for (size_t k = 0; k < s->active.count; k++)
            lasso->point->w[s->active.features[k]] += step * s->direction[k];
        lr_kernels()->axpy(-step, s->image, lasso->residual, rows);
        before = squares;
        first = done ? first : squares;
    }
    return false;
}

/* Puts back the coefficients that have passed a kink, and drops them. Returns whether any had. */
static bool project(solver *s, const lr_lasso *lasso) {
    const size_t before = s->active.count;
    for (size_t k = 0; k < before; k++) {
        double *w = &lasso->point->w[s->active.features[k]];
        const double kept = lr_clamp(lasso->kinks[s->active.features[k]], s->signs[k], *w);
        s->slopes[k] = *w - kept;
        *w = kept;
    }
    lr_operator_add(lasso->op, s->active, 1, s->slopes, lasso->residual);
    activate(s, lasso, s->active);
    return s->active.count < before;
}

/* A projection can raise the loss, and the next round may mend that. If none does, all are undone.
   Returns whether the active coefficients are at their minimum. */
static bool polish(solver *s, lr_lasso *lasso, size_t steps) {
    const size_t bytes = lasso->op->vectors.length * sizeof(double);
    double *w = lasso->point->w;
    lr_lasso_measure(lasso);
    const double start_loss = lasso->point->loss;
    for (size_t k = 0; k < lasso->working.count; k++)
        s->start[k] = w[lasso->working.features[k]];
    memcpy(s->start_residual, lasso->residual, bytes);
    activate(s, lasso, lasso->working);
    bool projected = true;
    for (size_t round = 0; round < MOST_ROUNDS && projected; round++) {
        const bool settled = conjugate_gradients(s, lasso, steps);
        projected = project(s, lasso);
        lr_lasso_measure(lasso);
        if (lasso->point->loss <= start_loss * (1 + LR_LOSS_ERROR))
            return settled && !projected;
    }
    for (size_t k = 0; k < lasso->working.count; k++)
        w[lasso->working.features[k]] = s->start[k];
    memcpy(lasso->residual, s->start_residual, bytes);
    lr_lasso_measure(lasso);
    return false;
}

static double cells_of(const lr_vectors *columns, lr_subset subset) {
    size_t cells = 1 + columns->length;
    for (size_t k = 0; k < subset.count; k++)
        cells += 1 + lr_vector_cells(columns, subset.features[k]);
    return (double)cells;
}

/* Early iterations take few conjugate steps, because the active set is still changing. A working
   set that is slow to settle may be the wrong one, so the others are also checked whenever that
   would add only a small share to the work. */
static void descend(solver *s, lr_lasso *lasso) {
    enum {
        WORK_A_CHECK = 16
    };
    const size_t age = lr_min(lasso->search->iterations + 1, OLDEST);
    sweep(lasso);
    const bool settled = polish(s, lasso, 8 * age + age * age / 2);
    const bool overdue = (lasso->op->cells - lasso->checked) / WORK_A_CHECK > lr_lasso_cells(lasso);
    if (!settled && !overdue)
        return;
    const bool allowed = lr_check_working(lasso);
    if (!allowed && !overdue)
        return;
    if (lr_check_others(lasso) && allowed)
        lr_lasso_accept(lasso);
}

/* The choice between the two. */

static linreg_status iterate(void *context, lr_search_point *point) {
    solver *s = context;
    target *t = &s->targets[point->target];
    lr_lasso *lasso = &t->lasso;
    const uint64_t before = lasso->op->cells - lasso->checking;
    const double pass = cells_of(&lasso->op->vectors, lasso->working);
    const bool factors = t->credit > lr_active_set_cost(s->active_set, lasso);
    if (factors)
        LR_TRY(lr_solve_by_active_set(s->arena, &s->active_set, lasso));
    else
        descend(s, lasso);
    /* Both check the other features alike. After the active-set method fails, descent must earn
       back its cost. */
    const double cost = (double)(lasso->op->cells - lasso->checking - before);
    if (factors) {
        t->credit = point->converged ? t->credit + t->passes * pass - cost : -cost;
    } else {
        t->credit += cost;
        t->passes = (lasso->search->iterations > 0 ? t->passes : 0) + cost / pass;
    }
    return LINREG_OK;
}

/* Starting an alpha. */

/* Sets the L1 factors, and brings each coefficient within its bounds, or as near to 0 as they allow
   if it can't move. `*moved` says whether that changed any. */
static linreg_status set_factors(const lr_lasso *lasso, bool *moved) {
    const lr_search *search = lasso->search;
    for (size_t j = 0; j < search->features; j++) {
        double *w = &lasso->point->w[j];
        const double factor = lasso->kinks[j].lasso =
            search->per_length[j] == 0
                ? INFINITY
                : lr_lasso_factor(search->problem, &lasso->op->moments, j, lasso->point->target);
        const double kept = lr_clamp(lasso->kinks[j], 0, isinf(factor) ? 0 : *w);
        if (kept != *w) {
            LR_TRY(lr_check_forced(j, kept));
            *w = kept;
            *moved = true;
        }
    }
    return LINREG_OK;
}

/* The strong rule supposes that no gradient changes faster than its L1 factor does. After a long
   step that would keep every feature, so it stops at a half. */
static linreg_status start_alpha(const solver *s, target *t, bool is_first) {
    lr_lasso *lasso = &t->lasso;
    bool moved = is_first;
    LR_TRY(set_factors(lasso, &moved));
    lr_lasso_screen(
        lasso, moved ? 1 : fmax(2 - s->last_alpha / lasso->search->problem->penalty.alpha, 0.5));
    t->credit /= 2; /* a factor soon goes out of date, so only recent costs can pay for one */
    if (!moved)
        lr_lasso_measure(lasso);
    else if (lr_check_afresh(lasso))
        lr_lasso_accept(lasso);
    return LINREG_OK;
}

static linreg_status new_solver(lr_arena *arena, lr_search *search) {
    const size_t features = search->features, rows = search->op->vectors.length;
    solver *s = search->kept = lr_take(arena, 1, sizeof *s);
    LR_TRY(arena->status);
    *s = (solver){arena, .targets = lr_take_zeros(arena, search->targets, sizeof(target))};
    s->active.features = lr_take(arena, features, sizeof(size_t));
    s->signs = lr_take(arena, features, sizeof(double));
    s->slopes = lr_take(arena, features, sizeof(double));
    s->direction = lr_take(arena, features, sizeof(double));
    s->start = lr_take(arena, features, sizeof(double));
    s->image = lr_take(arena, rows, sizeof(double));
    s->start_residual = lr_take(arena, rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t k = 0; k < search->targets; k++)
        LR_TRY(lr_lasso_init(arena, search, k, &s->targets[k].lasso));
    return LINREG_OK;
}

static linreg_status solve(lr_arena *arena, lr_search *search) {
    const bool is_first = !search->kept;
    if (is_first)
        LR_TRY(new_solver(arena, search));
    solver *s = search->kept;
    for (size_t k = 0; k < search->targets; k++)
        LR_TRY(start_alpha(s, &s->targets[k], is_first));
    s->last_alpha = search->problem->penalty.alpha;
    return lr_search_run(search, USUAL_ITERATIONS, iterate, s);
}

const lr_method lr_coordinate_descent = {
    .id = LINREG_METHOD_COORDINATE_DESCENT,
    .name = "coordinate descent",
    .solver = LINREG_SOLVER_AUTO,
    .tall = LR_BY_TRIANGLE,
    .wide = LR_BY_DENSE_COLUMNS,
    .sparse = LR_BY_SPARSE_COLUMNS,
    .iterate = solve,
};
