/* The lasso and the elastic net, at one alpha or along a path (Friedman, Hastie and Tibshirani,
   2010). Tall data comes as the triangular factor of its Gram matrix, and wide data as columns.

   Each alpha starts from the last one's answer, and works on a *working set*: the features in the
   model, and those that the strong rule (Tibshirani and others, 2012) expects to enter. Once they
   are optimal, all the others are checked, and any violator joins them.

   An iteration of *descent* has two parts.

   1. A sweep moves each working coefficient to its own best value, which is a soft threshold, cut
      off at its bounds. That finds the active features and their signs quickly, but would crawl to
      the last digits where features are correlated.
   2. With the signs held the loss is a quadratic, so it goes on by conjugate gradients on the
      active coefficients. Those that pass 0 or a bound on the way are put back there, all at once.

   Nearly dependent columns slow both without limit. The active-set method (step/active_set.c)
   doesn't mind them, but must factor the active columns. So it takes over once descent has cost as
   much as that factor would, and keeps the path for as long as it costs less than descent last
   did. */
#include "solvers/search.h"
#include "step/active_set.h"

#include <float.h>
#include <stdatomic.h>

enum {
    USUAL_ITERATIONS = 1000,
    MOST_ROUNDS = 4,   /* of conjugate gradients and a projection, in an iteration */
    OLDEST = 56,       /* the iteration at which the conjugate steps stop growing, at about 2,000 */
    WORK_A_CHECK = 16, /* times its own cost, after which the other features are checked anyway */
    MOST_MEMBERS = 4000, /* of the active set, whose factor then takes 122 MiB */
    MOVES_A_MEMBER = 50,
    TASK_CELLS = 1 << 16, /* of a check, on one thread */
    QUIET_TASKS = 1024    /* a check with more reports between them */
};

/* Beside the gap, the default meets this tolerance, which matters to nearly dependent features. */
static const double usual_tolerance = 1e-7;

/* Conjugate gradients stop for another sweep once the squared slopes have fallen this far. */
static const double enough_progress = 1e-2;

/* Along a dependence a conjugate step has no limit, and the way back would leave nothing but
   rounding in the running residual. A step of this many times the root of the loss leaves 8 digits.
 */
static const double longest_step = 1e8;

/* Features that would enter under this share of their L1 factor join the violators, so that a check
   of all is seldom repeated. */
static const double near_entering = 0.9;

/* What the targets share, and what is kept from one alpha to the next. */
typedef struct {
    struct lasso *lassos;
    double last_alpha, root_weight;
    double *noise;
    lr_active_set set; /* it has no problem before its first run */
    double set_alpha;  /* of the ridges in its factor */
    /* For conjugate gradients: the active features, and by their places their sides, slopes over
       curvatures and direction; and A times that. */
    lr_subset active;
    double *sides, *slopes, *direction, *image;
    double *start, *start_residual; /* w and r, to go back to */
} solver;

/* One target's problem. */
typedef struct lasso {
    lr_quadratic q;
    solver *s;
    const lr_search *search;
    lr_search_point *point;
    bool *is_working;
    double *slacks;             /* for each feature, the violation that the tolerance allows */
    double root_loss, noise;    /* the second is the length of the rounding errors in b - A w */
    double relative, ridge_gap; /* d, or 0 if the gap doesn't matter; and a ridge's share of it */

    /* In cells read: when the other features were last checked, and what all such checks cost. */
    uint64_t checked, checking;
    bool backwards; /* alternate checks go backwards, to start with what is still in the cache */
    /* The residual at the last such check, how far it had moved from the one before, and a bound on
       each feature's gradient there. By Cauchy and Schwarz, that grows by its length times the
       move. */
    double *checked_residual, moved, *ceilings;
    /* The work, in cells read, that may be spent on the active-set method. Descent adds its own
       cost, and that method adds what it saved over descent, which may be negative. */
    double credit;
    double passes; /* of descent over the working set, at the last alpha that it had */
} lasso;

/* When it has converged.

   The objective is P = |r|^2 + sum (ridge_j w_j^2 + 2 lasso_j |w_j|). At its minimum, the gradient
   of each coefficient is lasso_j times its sign, or at most lasso_j if it is 0. At a bound, only a
   gradient that points inwards counts. Let v_j be the violations of that. The duality gap at
   r / (1 + d) bounds P's excess over its minimum, and with e = LR_MOST_EXCESS it has three parts:

   - The features with |v_j| <= d lasso_j add at most 2 d L, where L is the L1 part of P. That is
     kept within e P / 2.
   - Any other must have a ridge, and adds at most (|v_j| + d lasso_j)^2 / ridge_j. Their sum is
     kept within e P / 8. A feature with no penalty has its gradient brought down to rounding.
   - Computing r = b - A w leaves errors in proportion to |b|, and where one row is huge they swamp
     the gradient. But any vector will do for the dual, at the price of its squared distance from r.
     The running residual is exact for a b that is off by those errors, and its gradient can be
     driven down until only the rounding of a_j . r is left. With d^2 <= e / 16, and the two
     residuals within sqrt(e P / 8) of each other, that price is at most 3 e P / 8. */

/* Unlike fmax() and fmin(), these are inlined. */
static double larger(double a, double b) {
    return a > b ? a : b;
}

static double smaller(double a, double b) {
    return a < b ? a : b;
}

/* The tolerance's slack, tightened to what the gap needs as far as rounding allows. That is
   measured by the loss, since free features can take the residual itself to 0. A sparse column is
   held without its shift, which adds to its rounding. */
static double allowance(const lasso *t, size_t j) {
    const lr_operator *op = t->search->op;
    const double slack = larger(t->slacks[j], t->noise * op->lengths[j]), ridge = t->q.ridges[j];
    if (t->relative == 0)
        return slack;
    const double needed =
        larger(t->relative * t->q.coordinates[j].lasso, ridge > 0 ? sqrt(t->ridge_gap * ridge) : 0);
    const double held = op->lengths[j] + t->s->root_weight * fabs(op->shifts[j]);
    const double terms = held * t->root_loss + ridge * fabs(t->q.w[j]);
    return larger(smaller(slack, needed), 2 * LR_SUM_ERROR * terms);
}

/* Sets the point's squares and loss, and the violations to allow. */
static void measure(lasso *t) {
    const lr_quadratic *q = &t->q;
    const size_t features = t->search->features;
    lr_search_point *point = t->point;
    double l1_part = 0, l2_part = 0, terms = 0;
    for (size_t k = 0; k < q->working.count; k++) {
        const size_t j = q->working.features[k];
        const double w = q->w[j], factor = q->coordinates[j].lasso;
        l1_part += isinf(factor) ? 0 : 2 * factor * fabs(w);
        l2_part += q->ridges[j] * w * w;
        terms += (w * q->lengths[j]) * (w * q->lengths[j]);
    }
    point->squares = lr_kernels()->dot(q->residual, q->residual, q->columns->length) +
                     t->search->op->leftover[point->target];
    point->loss = point->squares + l1_part + l2_part;
    const double gap = LR_MOST_EXCESS * point->loss;
    t->root_loss = sqrt(point->loss);
    t->noise = LR_SUM_ERROR * (q->lengths[features + point->target] + sqrt(terms));
    t->ridge_gap = gap / 32 / (double)features;
    /* A loss that is all rounding is as low as it can be. */
    const bool by_gap = t->search->controls->tolerance == 0 && t->root_loss > t->noise;
    t->relative = by_gap ? smaller(gap / (4 * l1_part), sqrt(LR_MOST_EXCESS / 16)) : 0;
    for (size_t k = 0; k < q->working.count; k++)
        q->allowed[q->working.features[k]] = allowance(t, q->working.features[k]);
}

/* Makes the working set of the features that are not 0, and those that would leave it if their L1
   factors were only `share` of what they are. */
static void screen(lasso *t, double share) {
    lr_quadratic *q = &t->q;
    size_t count = 0;
    for (size_t j = 0; j < t->search->features; j++) {
        const double factor = q->coordinates[j].lasso, gradient = q->gradient[j];
        const double raised = gradient + copysign((1 - share) * factor, gradient);
        q->working.features[count] = j;
        t->is_working[j] =
            q->w[j] != 0 || (fabs(raised) > factor && lr_violation(q, j, raised) != 0);
        count += t->is_working[j];
    }
    q->working.count = count;
}

/* How many cells all the columns have. */
static size_t all_cells(const lr_vectors *columns) {
    return columns->starts ? columns->starts[columns->count]
                           : columns->count * columns->length / (columns->triangular ? 2 : 1);
}

typedef struct {
    const lasso *t;
    lr_subset subset;
    size_t task_features, tasks;
    atomic_bool violated;
} check_job;

static void check_task(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker, (void)slot;
    check_job *job = context;
    const lr_quadratic q = job->t->q;
    const lr_vectors columns = *q.columns;
    const size_t *listed = job->subset.features;
    const bool backwards = !listed && job->t->backwards;
    const size_t first = (backwards ? job->tasks - 1 - task : task) * job->task_features;
    for (size_t k = first; k < lr_min(first + job->task_features, job->subset.count); k++) {
        const size_t j = listed ? listed[k] : k;
        double *ceiling = &job->t->ceilings[j];
        *ceiling += q.lengths[j] * job->t->moved;
        if (!listed && (job->t->is_working[j] || *ceiling < near_entering * q.coordinates[j].lasso))
            continue;
        q.gradient[j] = lr_vector_dot(&columns, j, q.residual);
        *ceiling = listed ? INFINITY : fabs(q.gradient[j]);
        const double violation = fabs(lr_violation(&q, j, q.gradient[j]));
        if (violation != 0 && !(violation <= allowance(job->t, j)))
            job->violated = true;
    }
}

/* Sets the gradients of the working features, or with no list of those others that may
   be near entering. Returns whether
   their violations are allowed. Memory limits this, so it goes faster on several threads. */
static bool check(const lasso *t, lr_subset subset) {
    lr_vectors *columns = t->q.columns;
    const size_t cells = 1 + all_cells(columns) / lr_max(columns->count, 1);
    check_job job = {t, subset, .task_features = 1 + TASK_CELLS / cells};
    job.tasks = lr_divide_up(subset.count, job.task_features);
    const size_t most = lr_min(lr_max(job.tasks / 2, 1), LR_MOST_WORKERS);
    const lr_loop loop = {job.tasks, lr_min(t->search->controls->run.threads, most), check_task,
                          .context = &job, LINREG_STAGE_REFINE};
    lr_arena *arena = columns->arena;
    if (lr_count_cells(columns, subset.count * cells))
        arena->status = lr_parallel(&loop, job.tasks > QUIET_TASKS ? arena->run : NULL);
    return !job.violated;
}

static bool check_working(lasso *t) {
    lr_vectors_centre(t->q.columns, t->q.residual);
    measure(t);
    return check(t, t->q.working);
}

/* After that, the same for all the others. A violator joins the working set. */
static bool check_others(lasso *t) {
    const uint64_t before = t->q.columns->cells;
    const size_t rows = t->q.columns->length;
    lr_kernels()->axpy(-1, t->q.residual, t->checked_residual, rows);
    t->moved = sqrt(lr_kernels()->dot(t->checked_residual, t->checked_residual, rows));
    memcpy(t->checked_residual, t->q.residual, rows * sizeof(double));
    t->backwards = !t->backwards;
    const bool allowed = check(t, (lr_subset){NULL, t->search->features});
    t->checked = t->q.columns->cells;
    t->checking += t->checked - before;
    if (!allowed) {
        screen(t, near_entering);
        measure(t);
    }
    return allowed;
}

/* Makes both checks, after w was set anew. */
static bool check_afresh(lasso *t) {
    lr_operator_residual(t->search->op, t->point->target, t->q.w, t->q.residual);
    screen(t, 1);
    const bool allowed = check_working(t);
    return check_others(t) && allowed;
}

/* For a point whose violations are all allowed: says that it has converged, unless the running
   residual has strayed from b - A w, and then it starts that afresh. */
static void accept(lasso *t) {
    const lr_kernel_set *kernels = lr_kernels();
    const size_t rows = t->q.columns->length;
    lr_search_point *point = t->point;
    double *r = t->s->image;
    const double squares = lr_operator_residual(t->search->op, point->target, t->q.w, r);
    point->loss += squares - point->squares;
    point->squares = squares;
    kernels->axpy(-1, t->q.residual, r, rows);
    const double strayed = kernels->dot(r, r, rows);
    point->converged =
        strayed <= LR_MOST_EXCESS / 8 * point->loss || sqrt(strayed) <= 16 * t->noise;
    if (!point->converged)
        kernels->axpy(1, r, t->q.residual, rows);
}

/* Descent. */

/* Minimises over each working coefficient in turn. Sparse columns change the residual without their
   shifts, so it drifts along the roots, and `drift` is its product with them. */
static void sweep(const lasso *t) {
    const lr_quadratic *q = &t->q;
    const double weight = q->columns->roots ? q->columns->weight : 0;
    const double *shifts = t->search->op->shifts;
    double drift = 0;
    for (size_t k = 0; k < q->working.count; k++) {
        const size_t j = q->working.features[k];
        const lr_coordinate c = q->coordinates[j];
        const double old = q->w[j];
        if (!lr_count_cells(q->columns, 1 + (old == 0 ? 1 : 2) * lr_vector_cells(q->columns, j)))
            return;
        const double alone = lr_vector_dot(q->columns, j, q->residual) - shifts[j] * drift +
                             q->lengths[j] * q->lengths[j] * old;
        q->w[j] = lr_clamp(c, 0, lr_soft_threshold(alone, c.lasso) * t->search->per_curvature[j]);
        if (q->w[j] != old)
            lr_vector_add(q->columns, j, old - q->w[j], q->residual);
        drift += (old - q->w[j]) * shifts[j] * weight;
    }
    lr_vectors_centre(q->columns, q->residual);
}

/* Makes active the features in `from` that are between breakpoints. */
static void activate(const lasso *t, lr_subset from) {
    solver *s = t->s;
    s->active.count = 0;
    for (size_t k = 0; k < from.count; k++) {
        const size_t j = from.features[k];
        if (lr_is_at_breakpoint(t->q.coordinates[j], t->q.w[j]))
            continue;
        s->sides[s->active.count] = lr_side(t->q.coordinates[j], t->q.w[j]);
        s->active.features[s->active.count++] = j;
    }
}

/* Sets the active slopes over their curvatures, and in `image` A times those, while each column is
   in the cache. Returns the slopes' squared length, or 0 if all are well within what is allowed. */
static double find_slopes(const lasso *t, double *image) {
    const lr_quadratic *q = &t->q;
    const solver *s = t->s;
    double squares = 0;
    bool settled = true;
    memset(image, 0, q->columns->length * sizeof *image);
    for (size_t k = 0; k < s->active.count; k++) {
        const size_t j = s->active.features[k];
        if (!lr_count_cells(q->columns, 1 + 2 * lr_vector_cells(q->columns, j)))
            return 0;
        const double slope = lr_vector_dot(q->columns, j, q->residual) - q->ridges[j] * q->w[j] -
                             s->sides[k] * q->coordinates[j].lasso;
        settled &= fabs(slope) <= 0.9 * q->allowed[j];
        s->slopes[k] = slope * t->search->per_curvature[j];
        squares += slope * s->slopes[k];
        lr_vector_add(q->columns, j, s->slopes[k], image);
    }
    lr_vectors_centre(q->columns, image);
    return settled ? 0 : squares;
}

/* Minimises the quadratic that the objective is while the signs hold, heedless of them. Returns
   whether it has reached the minimum. */
static bool conjugate_gradients(const lasso *t, size_t steps, double longest) {
    const lr_quadratic *q = &t->q;
    const solver *s = t->s;
    const size_t rows = q->columns->length;
    double before = INFINITY, first = 0, *newest = s->image + rows;
    for (size_t done = 0; done < steps && before > enough_progress * first; done++) {
        const double squares = find_slopes(t, newest), keep = squares / before;
        if (squares == 0)
            return true;
        for (size_t i = 0; i < rows; i++)
            s->image[i] = newest[i] + (done ? keep * s->image[i] : 0);
        double curvature = lr_kernels()->dot(s->image, s->image, rows), terms = 0;
        for (size_t k = 0; k < s->active.count; k++) {
            const double d = s->direction[k] = s->slopes[k] + (done ? keep * s->direction[k] : 0);
            curvature += q->ridges[s->active.features[k]] * d * d;
            terms += pow(d * q->lengths[s->active.features[k]], 2);
        }
        const double step = squares / curvature;
        if (!(step * sqrt(terms) <= longest))
            break;
        for (size_t k = 0; k < s->active.count; k++)
            q->w[s->active.features[k]] += step * s->direction[k];
        lr_kernels()->axpy(-step, s->image, q->residual, rows);
        before = squares;
        first = done ? first : squares;
    }
    return false;
}

/* Puts back the coefficients that have passed a breakpoint. Returns whether any had. */
static bool project(const lasso *t) {
    const lr_quadratic *q = &t->q;
    solver *s = t->s;
    const size_t before = s->active.count;
    for (size_t k = 0; k < before; k++) {
        const size_t j = s->active.features[k];
        const double kept = lr_clamp(q->coordinates[j], s->sides[k], q->w[j]);
        s->slopes[k] = q->w[j] - kept;
        q->w[j] = kept;
    }
    lr_vectors_add(q->columns, s->active, 1, s->slopes, q->residual);
    activate(t, s->active);
    return s->active.count < before;
}

/* A projection can raise the loss, and the next round may mend that. If none does, all are undone.
   Returns whether the active coefficients are at their minimum. */
static bool polish(lasso *t, size_t steps) {
    const lr_quadratic *q = &t->q;
    const size_t bytes = q->columns->length * sizeof(double);
    measure(t);
    const double start_loss = t->point->loss;
    for (size_t k = 0; k < q->working.count; k++)
        t->s->start[k] = q->w[q->working.features[k]];
    memcpy(t->s->start_residual, q->residual, bytes);
    activate(t, q->working);
    bool projected = true;
    for (size_t round = 0; round < MOST_ROUNDS && projected; round++) {
        const bool settled = conjugate_gradients(t, steps, longest_step * sqrt(start_loss));
        projected = project(t);
        measure(t);
        if (t->point->loss <= start_loss * (1 + LR_LOSS_ERROR))
            return settled && !projected;
    }
    for (size_t k = 0; k < q->working.count; k++)
        q->w[q->working.features[k]] = t->s->start[k];
    memcpy(q->residual, t->s->start_residual, bytes);
    measure(t);
    return false;
}

/* Early iterations take few conjugate steps, because the active features are still changing. A
   working set that is slow to settle may be the wrong one, so the others are checked meanwhile. */
static void descend(lasso *t) {
    const size_t age = lr_min(t->search->iterations + 1, OLDEST);
    sweep(t);
    const bool settled = polish(t, 8 * age + age * age / 2);
    const bool overdue =
        (t->q.columns->cells - t->checked) / WORK_A_CHECK > all_cells(t->q.columns);
    if (!settled && !overdue)
        return;
    const bool allowed = check_working(t);
    if ((allowed || overdue) && check_others(t) && allowed)
        accept(t);
}

/* The active-set method. */

/* Minimises over the working features, and unless `roughly` over all the others too. */
static void search_sets(lasso *t, bool roughly) {
    lr_active_set *set = &t->s->set;
    set->is_rough = roughly;
    set->full_steps = 0;
    for (size_t moves = 0; moves < MOVES_A_MEMBER * set->r.rows; moves++) {
        const bool allowed = check_working(t);
        if (!allowed && lr_active_set_move(set))
            continue;
        const bool settled = allowed || set->settled;
        if (roughly || (!allowed && !lr_has_room(set)))
            return;
        if (!check_others(t) && (!lr_has_room(set) || lr_active_set_move(set)))
            continue;
        if (settled)
            accept(t);
        return;
    }
}

/* Coefficients that far outnumber the rows say little of the answer. Then it is quicker to come
   down from a large penalty, as LARS does, halving the L1 factors each time. */
static void come_down_from_zero(lasso *t) {
    const double *at_zero = lr_col(t->search->op->at_zero, t->point->target);
    lr_coordinate *coordinates = t->q.coordinates;
    double top = 1, largest = 1;
    for (size_t j = 0; j < t->search->features; j++) {
        const double factor = coordinates[j].lasso;
        t->q.w[j] = lr_clamp(coordinates[j], 0, 0);
        top = factor > 0 ? fmax(top, fabs(at_zero[j]) / factor) : top;
        largest = isinf(factor) ? largest : fmax(largest, factor);
    }
    const int halvings = ilogb(fmin(top, DBL_MAX / 2 / largest + 1)); /* so that none overflows */
    for (int done = 0; done <= halvings; done++) {
        for (size_t j = 0; j < t->search->features; j++)
            coordinates[j].lasso = ldexp(coordinates[j].lasso, done ? -1 : halvings);
        (void)check_afresh(t);
        if (done < halvings)
            search_sets(t, true);
    }
}

/* Without a ridge, the answer needs no more features than there are rows. */
static size_t most_needed(const lasso *t) {
    const size_t features = t->search->features;
    return t->search->problem->penalty.l1_ratio < 1 ? features
                                                    : lr_min(features, t->q.columns->length);
}

static double ridge_alpha(const lasso *t) {
    const lr_penalty *penalty = &t->search->problem->penalty;
    return lr_has_ridge(penalty) ? penalty->alpha : 0;
}

static double cells_of(const lr_vectors *columns, lr_subset subset) {
    size_t cells = 0;
    for (size_t k = 0; k < subset.count; k++)
        cells += 1 + lr_vector_cells(columns, subset.features[k]);
    return (double)cells;
}

/* About how many cells it would read to bring the factor up to date with the active features, of
   which it has `*known` already. Infinite if they are too many. */
static double cost_of_factor(const lasso *t, size_t *known) {
    const solver *s = t->s;
    activate(t, t->q.working);
    *known = 0;
    for (size_t k = 0; s->set.q && s->set_alpha == ridge_alpha(t) && k < s->active.count; k++)
        *known += s->set.is_member[s->active.features[k]];
    const double members = (double)lr_min(s->active.count, most_needed(t));
    const double entries = fdim(members, (double)*known), triangle = members * members / 4;
    const double exits = *known > 0 ? (double)(s->set.members.count - *known) : 0;
    const double columns =
        cells_of(t->q.columns, s->active) * members / (double)lr_max(s->active.count, 1);
    return members < MOST_MEMBERS ? entries * (columns / 2 + (double)t->q.columns->length) +
                                        (entries + 2 * exits) * triangle
                                  : INFINITY;
}

/* Moves to the answer. If that needs too many features or moves, it leaves the point no worse. */
static linreg_status solve_by_active_set(lasso *t, size_t known) {
    const lr_operator *op = t->search->op;
    const size_t bytes = t->search->features * sizeof(double);
    solver *s = t->s;
    for (size_t j = 0; !s->set.q && j < t->search->features; j++)
        s->noise[j] = lr_column_noise(&op->moments, j, op->intercept);
    if (!s->set.q)
        LR_TRY(lr_active_set_init(op->vectors.arena, &t->q,
                                  lr_min(most_needed(t), MOST_MEMBERS) + 1, &s->set));
    s->set.q = &t->q;
    s->set_alpha = ridge_alpha(t);
    const double start_loss = t->point->loss;
    memcpy(s->start, t->q.w, bytes);
    if (known == 0)
        lr_drop_members(&s->set);
    if (known == 0 && s->active.count > op->vectors.length * 3 / 2)
        come_down_from_zero(t);
    else
        lr_take_members(&s->set);
    if (t->search->iterations == 0 && known == s->active.count)
        lr_minimise_members(&s->set); /* the last alpha's gradient still holds */
    search_sets(t, false);
    if (t->point->converged)
        return LINREG_OK;
    s->set.careful = true;
    lr_drop_members(&s->set);
    measure(t);
    if (!(t->point->loss <= start_loss)) {
        memcpy(t->q.w, s->start, bytes);
        (void)check_afresh(t);
    }
    return LINREG_OK;
}

/* One iteration, by either. Both check the other features alike, so that isn't counted. After the
   active-set method fails, descent must earn back its cost. */
static linreg_status iterate(void *context, lr_search_point *point) {
    lasso *t = &((solver *)context)->lassos[point->target];
    const lr_vectors *columns = t->q.columns;
    const uint64_t before = columns->cells - t->checking;
    const double pass = 1 + (double)columns->length + cells_of(columns, t->q.working);
    size_t known;
    const bool factors = t->credit > cost_of_factor(t, &known);
    if (factors)
        LR_TRY(solve_by_active_set(t, known));
    else
        descend(t);
    const double cost = (double)(columns->cells - t->checking - before);
    if (factors) {
        t->credit = point->converged ? t->credit + t->passes * pass - cost : -cost;
    } else {
        t->credit += cost;
        t->passes = (t->search->iterations > 0 ? t->passes : 0) + cost / pass;
    }
    return columns->arena->status;
}

/* Starting. */

/* Sets the L1 factors, and brings each coefficient within its bounds, or as near to 0 as they allow
   if it can't move. The strong rule supposes that no gradient changes faster than its L1 factor
   does. After a long step that would keep every feature, so it stops at a half. */
static linreg_status start_alpha(lasso *t, bool is_first) {
    const lr_search *search = t->search;
    const double ratio = search->problem->penalty.alpha / t->s->last_alpha;
    bool moved = is_first;
    for (size_t j = 0; j < search->features; j++) {
        lr_coordinate *c = &t->q.coordinates[j];
        if (!is_first && isnormal(c->lasso * ratio))
            c->lasso *= ratio;
        else if (search->per_length[j] > 0)
            c->lasso = lr_lasso_factor(search->problem, &search->op->moments, j, t->point->target);
        else
            c->lasso = INFINITY;
        const double kept = lr_clamp(*c, 0, isinf(c->lasso) ? 0 : t->q.w[j]);
        if (kept == t->q.w[j])
            continue;
        LR_TRY(lr_check_forced(j, kept));
        t->q.w[j] = kept;
        moved = true;
    }
    screen(t, moved ? 1 : fmax(2 - 1 / ratio, 0.5));
    t->credit /= 2; /* a factor soon goes out of date, so only recent costs can pay for one */
    if (!moved)
        measure(t);
    else if (check_afresh(t))
        accept(t);
    return t->q.columns->arena->status;
}

/* A tolerance is a fraction of the largest gradient at w = 0. It must hold in the caller's units,
   and for standardised features too, so that one in large units can't hide the others. */
static void set_slacks(const lasso *t) {
    const lr_search *search = t->search;
    const lr_column *columns = search->op->moments.columns;
    const double given = search->controls->tolerance;
    const double *at_zero = lr_col(search->op->at_zero, t->point->target);
    double raw = 0, standard = 0;
    for (size_t j = 0; j < search->features; j++)
        if (search->per_length[j] > 0) {
            raw = larger(raw, fabs(at_zero[j]) / columns[j].scale);
            standard = larger(standard, fabs(at_zero[j]) * search->per_length[j]);
        }
    for (size_t j = 0; j < search->features; j++)
        t->slacks[j] = (given > 0 ? given : usual_tolerance) *
                       smaller(raw * columns[j].scale, standard * t->q.lengths[j]);
}

static linreg_status new_lasso(lr_arena *arena, const lr_search *search, size_t target, lasso *t) {
    const size_t features = search->features;
    lr_operator *op = search->op;
    solver *s = search->kept;
    lr_search_point *point = &search->points[target];
    *t = (lasso){.q = {&op->vectors, search->ridges, op->lengths, s->noise, .w = point->w,
                       .gradient = point->gradient},
                 s,
                 search,
                 point};
    t->q.coordinates = lr_take_zeros(arena, features, sizeof(lr_coordinate));
    t->q.residual = lr_take(arena, op->vectors.length, sizeof(double));
    t->q.working.features = lr_take(arena, features, sizeof(size_t));
    t->q.allowed = lr_take(arena, features, sizeof(double));
    t->checked_residual = lr_take_zeros(arena, op->vectors.length, sizeof(double));
    t->ceilings = lr_take_zeros(arena, features, sizeof(double));
    t->is_working = lr_take(arena, features, sizeof(bool));
    t->slacks = lr_take(arena, features, sizeof(double));
    LR_TRY(arena->status);
    set_slacks(t);
    for (size_t j = 0; j < features; j++)
        lr_scaled_bounds(search->problem, &op->moments, j, target, &t->q.coordinates[j].lower,
                         &t->q.coordinates[j].upper);
    return LINREG_OK;
}

static linreg_status new_solver(lr_arena *arena, lr_search *search) {
    const size_t features = search->features, rows = search->op->vectors.length;
    solver *s = search->kept = lr_take_zeros(arena, 1, sizeof *s);
    LR_TRY(arena->status);
    s->root_weight = sqrt(search->op->moments.weight);
    s->lassos = lr_take(arena, search->targets, sizeof(lasso));
    s->noise = lr_take(arena, features, sizeof(double));
    s->active.features = lr_take(arena, features, sizeof(size_t));
    s->sides = lr_take(arena, features, sizeof(double));
    s->slopes = lr_take(arena, features, sizeof(double));
    s->direction = lr_take(arena, features, sizeof(double));
    s->start = lr_take(arena, features, sizeof(double));
    s->image = lr_take(arena, rows, 2 * sizeof(double));
    s->start_residual = lr_take(arena, rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t k = 0; k < search->targets; k++)
        LR_TRY(new_lasso(arena, search, k, &s->lassos[k]));
    return LINREG_OK;
}

linreg_status lr_coordinate_descent(lr_arena *arena, lr_search *search) {
    const bool is_first = !search->kept;
    if (is_first)
        LR_TRY(new_solver(arena, search));
    solver *s = search->kept;

    for (size_t k = 0; k < search->targets; k++)
        LR_TRY(start_alpha(&s->lassos[k], is_first));
    s->last_alpha = search->problem->penalty.alpha;
    return lr_search_run(search, USUAL_ITERATIONS, iterate, s);
}
