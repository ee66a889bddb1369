/* When the lasso has converged.

   The objective is P = |r|^2 + sum (ridge_j w_j^2 + 2 lasso_j |w_j|). At its minimum, the gradient
   of each coefficient is lasso_j times its sign, or at most lasso_j if it is 0. At a bound, only a
   gradient that points inwards counts. Let v_j be the violations of that. The duality gap at r / (1
   + d) bounds P's excess over its minimum, and with e = LR_MOST_EXCESS it has three parts:

   - The features with |v_j| <= d lasso_j add at most 2 d L, where L is the L1 part of P. That is
     kept within e P / 2.
   - Any other must have a ridge, and adds at most (|v_j| + d lasso_j)^2 / ridge_j. Their sum is
     kept within e P / 8. A feature with no penalty has its gradient brought down to rounding.
   - Computing r = b - A w leaves errors in proportion to |b|, and where one row is huge they swamp
     the gradient. But any vector will do for the dual, at the price of its squared distance from r.
     The running residual is exact for a b that is off by those errors, and its gradient can be
     driven down until only the rounding of a_j . r is left. With d^2 <= e / 16, and the two
     residuals within sqrt(e P / 8) of each other, that price is at most 3 e P / 8. */
#include "solvers/lasso_optimality.h"

#include <float.h>

/* Beside the gap, the default meets this tolerance, which matters to nearly dependent features. */
static const double usual_tolerance = 1e-7;

/* Unlike fmax() and fmin(), these are inlined. */
static double larger(double a, double b) {
    return a > b ? a : b;
}

static double smaller(double a, double b) {
    return a < b ? a : b;
}

/* A tolerance is a fraction of the largest gradient at w = 0. It must hold in the caller's units,
   and for standardised features too, so that one in large units can't hide the others. */
static void set_slacks(const lr_lasso *lasso) {
    const lr_search *search = lasso->search;
    const lr_column *columns = lasso->op->moments.columns;
    const double given = search->controls->tolerance, *lengths = lasso->op->lengths;
    const double *at_zero = lr_col(lasso->op->at_zero, lasso->point->target);
    double raw = 0, standard = 0;
    for (size_t j = 0; j < search->features; j++)
        if (search->per_length[j] > 0) {
            raw = larger(raw, fabs(at_zero[j]) / columns[j].scale);
            standard = larger(standard, fabs(at_zero[j]) * search->per_length[j]);
        }
    for (size_t j = 0; j < search->features; j++)
        lasso->slacks[j] = (given > 0 ? given : usual_tolerance) *
                           smaller(raw * columns[j].scale, standard * lengths[j]);
}

/* Scales are powers of 2, so a coefficient at its bound here is at the caller's. */
static void set_bounds(const lr_lasso *lasso) {
    const lr_constraints *constraints = &lasso->search->problem->constraints;
    const lr_column *columns = lasso->op->moments.columns;
    const double y_scale = columns[lasso->search->features + lasso->point->target].scale;
    for (size_t j = 0; j < lasso->search->features; j++) {
        lr_kinks *kinks = &lasso->kinks[j];
        *kinks = (lr_kinks){0, -INFINITY, INFINITY};
        if (constraints->bounded) {
            kinks->lower = lr_unscale(lr_lower_bounds(constraints)[j], y_scale, columns[j].scale);
            kinks->upper = lr_unscale(lr_upper_bounds(constraints)[j], y_scale, columns[j].scale);
        }
    }
}

linreg_status lr_lasso_init(lr_arena *arena, const lr_search *search, size_t target,
                            lr_lasso *lasso) {
    *lasso = (lr_lasso){search, search->op, &search->points[target], .checked = 0};
    lasso->kinks = lr_take(arena, search->features, sizeof(lr_kinks));
    lasso->residual = lr_take(arena, search->op->vectors.length, sizeof(double));
    lasso->working.features = lr_take(arena, search->features, sizeof(size_t));
    lasso->slacks = lr_take(arena, search->features, sizeof(double));
    lasso->allowed = lr_take(arena, search->features, sizeof(double));
    LR_TRY(arena->status);
    set_slacks(lasso);
    set_bounds(lasso);
    return LINREG_OK;
}

void lr_lasso_screen(lr_lasso *lasso, double share) {
    const double *gradient = lasso->point->gradient, *w = lasso->point->w;
    size_t count = 0;
    for (size_t j = 0; j < lasso->search->features; j++) {
        lasso->working.features[count] = j;
        const double spare = (1 - share) * lasso->kinks[j].lasso;
        count +=
            w[j] != 0 || (fabs(gradient[j]) + spare > lasso->kinks[j].lasso &&
                          lr_violation(lasso, j, gradient[j] + copysign(spare, gradient[j])) != 0);
    }
    lasso->working.count = count;
}

/* The tolerance's slack, tightened to what the gap needs as far as rounding allows. A sparse column
   is held without its shift, which adds to its rounding. */
static double allowance(const lr_lasso *lasso, size_t j, double residual, double root_weight) {
    const lr_operator *op = lasso->op;
    const double slack = larger(lasso->slacks[j], lasso->limits.noise * op->lengths[j]);
    if (lasso->limits.relative == 0)
        return slack;
    const double ridge = lasso->search->ridges[j];
    const double needed = larger(lasso->limits.relative * lasso->kinks[j].lasso,
                                 ridge > 0 ? sqrt(lasso->limits.share * ridge) : 0);
    const double held = op->lengths[j] + root_weight * fabs(op->shifts[j]);
    const double noise = 8 * DBL_EPSILON * (held * residual + ridge * fabs(lasso->point->w[j]));
    return larger(smaller(slack, needed), noise);
}

void lr_lasso_measure(lr_lasso *lasso) {
    const lr_search *search = lasso->search;
    const lr_operator *op = lasso->op;
    lr_search_point *point = lasso->point;
    double l1_part = 0, l2_part = 0, terms = 0;
    for (size_t k = 0; k < lasso->working.count; k++) {
        const size_t j = lasso->working.features[k];
        const double w = point->w[j];
        l1_part += isinf(lasso->kinks[j].lasso) ? 0 : 2 * lasso->kinks[j].lasso * fabs(w);
        l2_part += search->ridges[j] * w * w;
        terms += (w * op->lengths[j]) * (w * op->lengths[j]);
    }
    point->squares = lr_kernels()->dot(lasso->residual, lasso->residual, op->vectors.length) +
                     op->leftover[point->target];
    point->loss = point->squares + l1_part + l2_part;
    const double gap = LR_MOST_EXCESS * point->loss;
    lasso->limits.noise =
        4 * DBL_EPSILON * (op->lengths[search->features + point->target] + sqrt(terms));
    lasso->limits.share = gap / 32 / (double)search->features;
    /* A loss that is all rounding is as low as it can be. */
    const bool by_gap = search->controls->tolerance == 0 && sqrt(point->loss) > lasso->limits.noise;
    lasso->limits.relative = by_gap ? smaller(gap / (4 * l1_part), sqrt(LR_MOST_EXCESS / 16)) : 0;
    const double residual = sqrt(point->squares), root_weight = sqrt(op->moments.weight);
    for (size_t k = 0; k < lasso->working.count; k++) {
        const size_t j = lasso->working.features[k];
        lasso->allowed[j] = allowance(lasso, j, residual, root_weight);
    }
}

typedef struct {
    const lr_lasso *lasso;
    const size_t *features;
    size_t count, task_features;
} products;

static void multiply(void *context, size_t task, size_t worker, size_t slot) {
    const products *job = context;
    const lr_vectors columns = job->lasso->op->vectors;
    const size_t first = task * job->task_features,
                 end = lr_min(first + job->task_features, job->count);
    (void)worker;
    (void)slot;
    for (size_t k = first; k < end; k++)
        job->lasso->point->gradient[job->features[k]] =
            lr_vector_dot(&columns, job->features[k], job->lasso->residual);
}

/* Sets some features' gradients. Memory limits this, so it goes faster on several threads. */
static void find_gradient(const lr_lasso *lasso, const size_t *features, size_t count) {
    enum {
        TASK_CELLS = 1 << 16,
        TASKS_A_WORKER = 2,
        TASKS_A_REPORT = 128
    };
    lr_operator *op = lasso->op;
    const size_t cells = 1 + lr_lasso_cells(lasso) / lr_max(lasso->search->features, 1);
    products job = {lasso, .task_features = 1 + TASK_CELLS / cells};
    for (size_t first = 0; first < count && op->arena->status == LINREG_OK; first += job.count) {
        job.features = features + first;
        job.count = lr_min(count - first, TASKS_A_REPORT * job.task_features);
        const size_t tasks = lr_divide_up(job.count, job.task_features);
        const size_t most = lr_min(lr_max(tasks / TASKS_A_WORKER, 1), LR_MOST_WORKERS);
        (void)lr_parallel(
            &(lr_loop){tasks, lr_min(op->run->threads, most), multiply, .context = &job}, NULL);
        lr_operator_count(op, job.count * cells);
    }
}

bool lr_check_working(lr_lasso *lasso) {
    bool allowed = true;
    lr_operator_centre(lasso->op, lasso->residual);
    lr_lasso_measure(lasso);
    find_gradient(lasso, lasso->working.features, lasso->working.count);
    for (size_t k = 0; k < lasso->working.count; k++) {
        const size_t j = lasso->working.features[k];
        allowed &= fabs(lr_violation(lasso, j, lasso->point->gradient[j])) <= lasso->allowed[j];
    }
    return allowed;
}

bool lr_check_others(lr_lasso *lasso) {
    /* Features within a tenth of entering join the violators, so that this is seldom repeated. */
    const double margin = 0.9;
    const double residual = sqrt(lasso->point->squares), root = sqrt(lasso->op->moments.weight);
    const uint64_t before = lasso->op->cells;
    size_t *others = lasso->working.features + lasso->working.count; /* there is just room */
    const size_t last = lasso->search->features - lasso->working.count - 1;
    lasso->backwards = !lasso->backwards;
    size_t count = 0;
    for (size_t j = 0, k = 0; j < lasso->search->features; j++)
        if (k < lasso->working.count && lasso->working.features[k] == j)
            k++;
        else
            others[lasso->backwards ? last - count++ : count++] = j;
    find_gradient(lasso, others, count);
    lasso->checked = lasso->op->cells;
    lasso->checking += lasso->checked - before;
    bool allowed = true;
    for (size_t k = 0; k < count; k++) {
        const double violation =
            fabs(lr_violation(lasso, others[k], lasso->point->gradient[others[k]]));
        allowed &= violation == 0 || violation <= allowance(lasso, others[k], residual, root);
    }
    if (!allowed) {
        lr_lasso_screen(lasso, margin);
        lr_lasso_measure(lasso);
    }
    return allowed;
}

bool lr_check_afresh(lr_lasso *lasso) {
    lr_operator_residual(lasso->op, lasso->point->target, lasso->point->w, lasso->residual);
    lr_lasso_screen(lasso, 1);
    const bool allowed = lr_check_working(lasso);
    return lr_check_others(lasso) && allowed;
}

void lr_lasso_accept(lr_lasso *lasso) {
    lr_search_point *point = lasso->point;
    const size_t rows = lasso->op->vectors.length;
    const double squares =
        lr_operator_residual(lasso->op, point->target, point->w, lasso->op->residual);
    point->loss += squares - point->squares;
    point->squares = squares;
    lr_kernels()->axpy(-1, lasso->residual, lasso->op->residual, rows);
    const double strayed = lr_kernels()->dot(lasso->op->residual, lasso->op->residual, rows);
    point->converged =
        strayed <= LR_MOST_EXCESS / 8 * point->loss || sqrt(strayed) <= 16 * lasso->limits.noise;
    if (!point->converged)
        lr_kernels()->axpy(1, lasso->op->residual, lasso->residual, rows);
}
