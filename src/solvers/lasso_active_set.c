/* The active-set method of Osborne, Presnell and Turlach (2000), which is Lawson and Hanson's for
   non-negative least squares with a sign for each member.

   With the members' signs held and all other coefficients at their kinks, the objective is a
   quadratic, and one Newton step finds its minimum. If a coefficient reaches 0 or a bound on the
   way, the step stops there, that member leaves, and another step is taken. Then the features that
   most violate their conditions for optimality enter. Each entry lowers the objective, so no set
   comes twice, and the method ends at the answer.

   The steps use R, the Cholesky factor of the members' Gram matrix plus their ridges. Along a
   lasso's path it changes by only a few columns from one alpha to the next. Every step starts from
   the gradient of the residual itself, so it also mends the rounding errors of the one before.

   A column that depends on the members enters with a tiny pivot. Newton's step then runs along the
   dependence, where only the penalty changes, until a member leaves: an exchange, as in the simplex
   method. */
#include "solvers/lasso_active_set.h"

#include "linalg/triangle.h"

#include <float.h>
#include <stdlib.h>

enum {
    MOST_MEMBERS = 4000, /* their factor takes 122 MiB */
    MOST_FULL_STEPS = 4, /* all but the first only mend rounding */
    MOST_PROJECTIONS = 6,
    ROUNDS_A_MEMBER = 50,
    WIDEST_BLOCK = 32,    /* columns that enter together */
    BLOCK_CELLS = 1 << 16 /* so that they stay in the cache */
};

/* A pivot from the Gram matrix is the root of a difference. Down to this share of its column's
   length, it keeps 10 digits. */
static const double least_pivot = 1e-3;

typedef struct {
    double size;
    size_t feature;
} candidate;

struct lr_active_set {
    lr_lasso *lasso;
    lr_subset members;
    bool *is_member;
    lr_mat r;     /* it has room for as many members as it has rows */
    double alpha; /* of the ridges in R */
    bool careful; /* the Gram matrix has failed, so all pivots come from projections */
    /* For each member: its sign, or 0 if it has no penalty; half the objective's slope, pointing
       downhill; Newton's step; and how far it has moved since the residual was changed. */
    double *signs, *slopes, *step, *changes;
    candidate *candidates;
    lr_mat block, products; /* columns that are entering, and their columns of R */
    /* The latest projection: a column is the members' columns times `shares`, plus `rest`. */
    double *shares, *rest;
    double *start; /* w before a run */
};

/* The factor. */

static bool goes_on(const lr_active_set *a) {
    return a->lasso->op->arena->status == LINREG_OK && a->members.count < a->r.rows;
}

/* v = (R^T R)^-1 v */
static void solve(const lr_active_set *a, double *v) {
    const lr_mat r = lr_part(a->r, 0, 0, a->members.count, a->members.count);
    lr_operator_count(a->lasso->op, r.rows * r.rows);
    lr_cholesky_solve(r, v);
}

/* Makes a member of the feature whose column of R has just been written. */
static void append(lr_active_set *a, size_t j) {
    const lr_search_point *point = a->lasso->point;
    const double sign = copysign(1, point->w[j] != 0 ? point->w[j] : point->gradient[j]);
    a->signs[a->members.count] = a->lasso->kinks[j].lasso > 0 ? sign : 0;
    a->members.features[a->members.count++] = j;
    a->is_member[j] = true;
}

/* Without a member's column, each later one has a cell below the diagonal, which a rotation of two
   rows takes away. The shares and the step hold the rotations' cosines and sines. */
static void remove_member(lr_active_set *a, size_t place) {
    double *cosines = a->shares, *sines = a->step;
    a->is_member[a->members.features[place]] = false;
    a->members.count--;
    lr_operator_count(a->lasso->op, (a->members.count - place) * a->members.count);
    for (size_t k = place; k < a->members.count; k++) {
        const double *from = lr_col(a->r, k + 1);
        double *to = lr_col(a->r, k), upper = from[place];
        memcpy(to, from, place * sizeof(double));
        for (size_t i = place; i < k; i++) {
            to[i] = cosines[i] * upper + sines[i] * from[i + 1];
            upper = cosines[i] * from[i + 1] - sines[i] * upper;
        }
        to[k] = hypot(upper, from[k + 1]);
        cosines[k] = upper / to[k];
        sines[k] = from[k + 1] / to[k];
        a->members.features[k] = a->members.features[k + 1];
        a->signs[k] = a->signs[k + 1];
        a->slopes[k] = a->slopes[k + 1];
        a->changes[k] = a->changes[k + 1];
    }
}

static void remove_all(lr_active_set *a) {
    while (a->members.count > 0)
        remove_member(a, a->members.count - 1);
}

/* One step of forward substitution: row i of the new columns of R, from `first` up to `end`. */
static void substitute(const lr_active_set *a, size_t i, size_t first, size_t end) {
    const lr_vectors *columns = &a->lasso->op->vectors;
    const size_t j = a->members.features[i];
    const double *above = lr_col(a->r, i);
    for (size_t b = first; b < end; b++) {
        double *column = lr_col(a->products, b);
        const double product = lr_vector_dot(columns, j, lr_col(a->block, b));
        column[i] = (product - lr_kernels()->dot(above, column, i)) / above[i];
    }
    lr_operator_count(a->lasso->op, (end - first) * (lr_vector_cells(columns, j) + i) /
                                        2); /* most are in the cache */
}

static double squared_length(const lr_active_set *a, size_t j) {
    return 1 / a->lasso->search->per_curvature[j];
}

/* Appends those of a block of candidates that are well clear of the members, by Cholesky's method.
   The members' columns are read once for the whole block. A tiny pivot would magnify the errors of
   all that follow, so then it appends none. */
static void append_block(lr_active_set *a, const candidate *candidates, size_t count) {
    for (size_t k = 0; k < a->members.count; k++)
        if (pow(lr_col(a->r, k)[k] / least_pivot, 2) < squared_length(a, a->members.features[k]))
            return;
    lr_mat_clear(lr_cols(a->block, 0, count));
    for (size_t b = 0; b < count; b++) {
        lr_vector_add(&a->lasso->op->vectors, candidates[b].feature, 1, lr_col(a->block, b));
        lr_operator_centre(a->lasso->op, lr_col(a->block, b));
    }
    for (size_t i = 0; i < a->members.count && goes_on(a); i++)
        substitute(a, i, 0, count);
    for (size_t b = 0; b < count && goes_on(a); b++) {
        const size_t j = candidates[b].feature, size = a->members.count;
        double *column = lr_col(a->products, b);
        const double squares = squared_length(a, j) - lr_kernels()->dot(column, column, size);
        if (!(squares > least_pivot * least_pivot * squared_length(a, j)))
            continue;
        column[size] = sqrt(squares);
        memcpy(lr_col(a->r, size), column, (size + 1) * sizeof(double));
        append(a, j);
        substitute(a, size, b + 1, count);
    }
}

/* Sets the rest from the shares, and returns its length with a row for each ridge. It is not
   updated, because early shares can be huge and would leave their rounding behind. */
static double find_rest(const lr_active_set *a, size_t j) {
    lr_operator *op = a->lasso->op;
    const double *ridges = a->lasso->search->ridges;
    memset(a->rest, 0, op->vectors.length * sizeof(double));
    lr_vector_add(&op->vectors, j, 1, a->rest);
    lr_operator_add(op, a->members, -1, a->shares, a->rest);
    double squares = lr_kernels()->dot(a->rest, a->rest, op->vectors.length) + ridges[j];
    for (size_t k = 0; k < a->members.count; k++)
        squares += ridges[a->members.features[k]] * a->shares[k] * a->shares[k];
    return sqrt(squares);
}

/* Writes the next column of R for any feature, and returns whether that is independent of the
   members beyond the data's own rounding. This is Gram-Schmidt against Q = A R^-1, which is never
   stored. The projection is repeated while it takes away most of what is left (Daniel, Gragg,
   Kaufman and Stewart, 1976), and the pivot is the length of the rest, as good as QR's. */
static bool project(const lr_active_set *a, size_t j) {
    lr_operator *op = a->lasso->op;
    const size_t count = a->members.count, *members = a->members.features;
    memset(a->shares, 0, count * sizeof(double));
    double length = find_rest(a, j), before = INFINITY;
    const double least = DBL_EPSILON * length;
    for (int done = 0; done < MOST_PROJECTIONS && length < before / 2 && length > least; done++) {
        before = length;
        lr_operator_dots(op, a->members, a->rest, a->step);
        for (size_t k = 0; k < count; k++)
            a->step[k] -= a->lasso->search->ridges[members[k]] * a->shares[k];
        solve(a, a->step);
        lr_kernels()->axpy(1, a->step, a->shares, count);
        length = find_rest(a, j);
    }
    double *column = lr_col(a->r, count), noise = lr_column_noise(&op->moments, j, op->intercept);
    memset(column, 0, count * sizeof(double));
    for (size_t k = 0; k < count; k++) {
        lr_kernels()->axpy(a->shares[k], lr_col(a->r, k), column, k + 1);
        noise =
            hypot(noise, a->shares[k] * lr_column_noise(&op->moments, members[k], op->intercept));
    }
    column[count] = fmax(length, least);
    return length > noise;
}

/* Newton's steps. */

static double penalty_slope(const lr_active_set *a, size_t k) {
    const size_t j = a->members.features[k];
    return a->lasso->search->ridges[j] * a->lasso->point->w[j] +
           a->signs[k] * a->lasso->kinks[j].lasso;
}

/* Sets the slopes from the gradient, and returns whether all are well within what is allowed. */
static bool find_slopes(const lr_active_set *a) {
    bool settled = true;
    for (size_t k = 0; k < a->members.count; k++) {
        const size_t j = a->members.features[k];
        a->slopes[k] = a->lasso->point->gradient[j] - penalty_slope(a, k);
        settled &= 2 * fabs(a->slopes[k]) <= a->lasso->allowed[j];
    }
    return settled;
}

/* The kink that member k meets next as it takes its step. It may be infinite. */
static double kink_ahead(const lr_active_set *a, size_t k) {
    const lr_kinks kinks = a->lasso->kinks[a->members.features[k]];
    return lr_clamp(kinks, a->signs[k], copysign(INFINITY, a->step[k]));
}

/* Goes along Newton's step until a member reaches a kink, and returns that one's place; or SIZE_MAX
   if none does. The slopes shrink in proportion, so the data isn't read. */
static size_t advance(const lr_active_set *a) {
    const size_t *members = a->members.features;
    double *w = a->lasso->point->w, length = 1;
    size_t blocker = SIZE_MAX;
    memcpy(a->step, a->slopes, a->members.count * sizeof(double));
    solve(a, a->step);
    for (size_t k = 0; k < a->members.count; k++) {
        const double room = fabs(kink_ahead(a, k) - w[members[k]]), speed = fabs(a->step[k]);
        if (room <= length * speed && speed > 0) {
            length = room / speed;
            blocker = k;
        }
    }
    for (size_t k = 0; k < a->members.count; k++) {
        const size_t j = members[k];
        w[j] = k == blocker ? kink_ahead(a, k)
                            : lr_clamp(a->lasso->kinks[j], a->signs[k], w[j] + length * a->step[k]);
        a->changes[k] += length * a->step[k];
        a->slopes[k] *= 1 - length;
    }
    return blocker;
}

/* Minimises over the members, from a gradient that is up to date. */
static void minimise(lr_active_set *a) {
    lr_operator *op = a->lasso->op;
    (void)find_slopes(a);
    memset(a->changes, 0, a->members.count * sizeof(double));
    for (size_t k = advance(a); k != SIZE_MAX && op->arena->status == LINREG_OK; k = advance(a)) {
        lr_vector_add(&op->vectors, a->members.features[k], -a->changes[k], a->lasso->residual);
        remove_member(a, k);
    }
    lr_operator_add(op, a->members, -1, a->changes, a->lasso->residual);
}

/* Entries. */

static int larger_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size)
                              : (a->feature > b->feature) - (a->feature < b->feature);
}

/* The violation that the feature last projected has once the members' slopes are exactly 0. It is
   free of their rounding, which a nearly dependent column would magnify. */
static double reduced_violation(const lr_active_set *a, size_t j, bool independent) {
    const size_t rows = a->lasso->op->vectors.length;
    double product = independent ? lr_kernels()->dot(a->rest, a->lasso->residual, rows) : 0;
    for (size_t k = 0; k < a->members.count; k++)
        product += a->shares[k] * penalty_slope(a, k);
    a->lasso->point->gradient[j] = product;
    return fabs(lr_violation(a->lasso, j, product));
}

/* Lets in a block of the worst violators, or if none of those moves, the worst whose violation is
   more than rounding. Returns whether any entered. */
static bool enter_violators(lr_active_set *a) {
    lr_lasso *lasso = a->lasso;
    size_t count = 0;
    for (size_t k = 0; k < lasso->working.count; k++) {
        const size_t j = lasso->working.features[k];
        const double violation = fabs(lr_violation(lasso, j, lasso->point->gradient[j]));
        if (!a->is_member[j] && violation > lasso->allowed[j])
            a->candidates[count++] = (candidate){violation * lasso->search->per_length[j], j};
    }
    qsort(a->candidates, count, sizeof(candidate), larger_first);
    const size_t before = a->members.count, width = a->careful ? 0 : lr_min(count, a->block.cols);
    double were[WIDEST_BLOCK];
    if (width > 0)
        append_block(a, a->candidates, width);
    for (size_t b = 0; b < width; b++)
        were[b] = lasso->point->w[a->candidates[b].feature];
    if (a->members.count > before)
        minimise(a);
    for (size_t b = 0; b < width; b++)
        if (lasso->point->w[a->candidates[b].feature] != were[b] || a->members.count != before)
            return true;
    for (size_t b = 0; b < count && goes_on(a); b++) {
        const size_t j = a->candidates[b].feature;
        if (2 * reduced_violation(a, j, project(a, j)) > lasso->allowed[j]) {
            append(a, j);
            for (size_t k = 0; k + 1 < a->members.count; k++)
                lasso->point->gradient[a->members.features[k]] = penalty_slope(a, k);
            minimise(a);
            return true;
        }
    }
    return false;
}

/* Minimises over the working features, and unless `roughly` over all the others too. */
static void search_sets(lr_active_set *a, bool roughly) {
    lr_lasso *lasso = a->lasso;
    size_t full_steps = 0;
    for (size_t round = 0; round < ROUNDS_A_MEMBER * a->r.rows; round++) {
        const bool allowed = lr_check_working(lasso), settled = find_slopes(a);
        if (!allowed && !settled && full_steps++ < (roughly ? 1 : MOST_FULL_STEPS)) {
            minimise(a);
            continue;
        }
        full_steps = 0;
        if (!allowed && !goes_on(a))
            return;
        if (!allowed && enter_violators(a))
            continue;
        if (roughly)
            return;
        if (!lr_check_others(lasso) && (!goes_on(a) || enter_violators(a)))
            continue;
        if (allowed || settled)
            lr_lasso_accept(lasso);
        return;
    }
}

/* Starting. */

static bool is_stale(const lr_active_set *a, const lr_penalty *penalty) {
    return lr_has_ridge(penalty) ? a->alpha != penalty->alpha : a->alpha != 0;
}

/* Makes members of the coefficients that are between kinks, the largest first. One whose column
   depends on the others goes to 0. */
static void take_members(lr_active_set *a) {
    lr_lasso *lasso = a->lasso;
    double *w = lasso->point->w;
    size_t count = 0;
    for (size_t k = a->members.count; k-- > 0;) {
        const size_t j = a->members.features[k];
        a->signs[k] = lasso->kinks[j].lasso > 0 ? copysign(1, w[j]) : 0;
        if (lr_is_at_kink(lasso, j))
            remove_member(a, k);
    }
    for (size_t k = 0; k < lasso->working.count; k++) {
        const size_t j = lasso->working.features[k];
        if (!a->is_member[j] && !lr_is_at_kink(lasso, j))
            a->candidates[count++] = (candidate){fabs(w[j]) * lasso->op->lengths[j], j};
    }
    qsort(a->candidates, count, sizeof(candidate), larger_first);
    for (size_t b = 0; b < count && !a->careful && goes_on(a); b += a->block.cols)
        append_block(a, a->candidates + b, lr_min(count - b, a->block.cols));
    for (size_t b = 0; b < count; b++) {
        const size_t j = a->candidates[b].feature;
        if (a->is_member[j])
            continue;
        if (goes_on(a) && project(a, j)) {
            append(a, j);
            continue;
        }
        const double held = lr_clamp(lasso->kinks[j], 0, 0);
        lr_vector_add(&lasso->op->vectors, j, w[j] - held, lasso->residual);
        w[j] = held;
    }
}

/* Coefficients that far outnumber the rows say little of the answer. Then it is quicker to come
   down from a large penalty, as LARS does, halving the L1 factors each time. */
static void descend_from_zero(lr_active_set *a) {
    lr_lasso *lasso = a->lasso;
    const double *at_zero = lr_col(lasso->op->at_zero, lasso->point->target);
    const size_t features = lasso->search->features;
    double top = 1, largest = 1;
    remove_all(a);
    for (size_t j = 0; j < features; j++) {
        const double factor = lasso->kinks[j].lasso;
        lasso->point->w[j] = lr_clamp(lasso->kinks[j], 0, 0);
        top = factor > 0 ? fmax(top, fabs(at_zero[j]) / factor) : top;
        largest = isinf(factor) ? largest : fmax(largest, factor);
    }
    const int halvings = ilogb(fmin(top, DBL_MAX / 2 / largest + 1)); /* so that none overflows */
    for (int done = 0; done <= halvings; done++) {
        for (size_t j = 0; j < features; j++)
            lasso->kinks[j].lasso = ldexp(lasso->kinks[j].lasso, done ? -1 : halvings);
        (void)lr_check_afresh(lasso);
        if (done < halvings)
            search_sets(a, true);
    }
}

/* Without a ridge, the answer needs no more features than there are rows. */
static size_t most_needed(const lr_search *search) {
    return search->problem->penalty.l1_ratio < 1
               ? search->features
               : lr_min(search->features, search->op->vectors.length);
}

static linreg_status new_active_set(lr_arena *arena, const lr_search *search,
                                    lr_active_set **method) {
    const size_t capacity = lr_min(most_needed(search), MOST_MEMBERS) + 1;
    const size_t rows = search->op->vectors.length;
    const size_t width = lr_min(lr_min(1 + BLOCK_CELLS / rows, WIDEST_BLOCK), capacity);
    lr_active_set *a = *method = lr_take_zeros(arena, 1, sizeof *a);
    LR_TRY(arena->status);
    a->members.features = lr_take(arena, capacity, sizeof(size_t));
    a->is_member = lr_take_zeros(arena, search->features, sizeof(bool));
    a->r = lr_mat_of(lr_take(arena, capacity, capacity * sizeof(double)), capacity, capacity);
    a->signs = lr_take(arena, capacity, sizeof(double));
    a->slopes = lr_take_zeros(arena, capacity, sizeof(double));
    a->step = lr_take(arena, capacity, sizeof(double));
    a->changes = lr_take_zeros(arena, capacity, sizeof(double));
    a->candidates = lr_take(arena, search->features, sizeof(candidate));
    a->block = lr_take_mat(arena, rows, width);
    a->products = lr_take_mat(arena, capacity, width);
    a->shares = lr_take(arena, capacity, sizeof(double));
    a->rest = lr_take(arena, rows, sizeof(double));
    a->start = lr_take(arena, search->features, sizeof(double));
    return arena->status;
}

/* Counts the coefficients between kinks, and of those the ones that R already has. */
static size_t count_free(const lr_active_set *a, const lr_lasso *lasso, size_t *known,
                         size_t *cells) {
    const bool has_factor = a && !is_stale(a, &lasso->search->problem->penalty);
    size_t count = *known = *cells = 0;
    for (size_t k = 0; k < lasso->working.count; k++) {
        const size_t j = lasso->working.features[k];
        if (lr_is_at_kink(lasso, j))
            continue;
        count++;
        *known += has_factor && a->is_member[j];
        *cells += lr_vector_cells(&lasso->op->vectors, j);
    }
    return count;
}

double lr_active_set_cost(const lr_active_set *method, const lr_lasso *lasso) {
    size_t known, cells;
    const size_t count = count_free(method, lasso, &known, &cells);
    const double members = (double)lr_min(count, most_needed(lasso->search));
    const double entries = fdim(members, (double)known);
    const double exits = known > 0 ? (double)(method->members.count - known) : 0;
    const double triangle = members * members / 4;
    const double columns = (double)cells * members / (double)lr_max(count, 1);
    return members < MOST_MEMBERS ? entries * (columns / 2 + (double)lasso->op->vectors.length) +
                                        (entries + 2 * exits) * triangle
                                  : INFINITY;
}

linreg_status lr_solve_by_active_set(lr_arena *arena, lr_active_set **method, lr_lasso *lasso) {
    const lr_search *search = lasso->search;
    const lr_penalty *penalty = &search->problem->penalty;
    lr_search_point *point = lasso->point;
    if (!*method)
        LR_TRY(new_active_set(arena, search, method));
    lr_active_set *a = *method;
    a->lasso = lasso;
    size_t known, cells;
    const size_t count = count_free(a, lasso, &known, &cells);
    if (known == 0)
        remove_all(a);
    a->alpha = lr_has_ridge(penalty) ? penalty->alpha : 0;
    const double start_loss = point->loss;
    memcpy(a->start, point->w, search->features * sizeof(double));
    if (known == 0 && count > lasso->op->vectors.length * 3 / 2)
        descend_from_zero(a);
    else
        take_members(a);
    if (search->iterations == 0 && known == count) /* the last alpha's gradient still holds */
        minimise(a);
    search_sets(a, false);
    if (point->converged)
        return LINREG_OK;
    a->careful = true;
    remove_all(a);
    lr_lasso_measure(lasso);
    if (!(point->loss <= start_loss)) {
        memcpy(point->w, a->start, search->features * sizeof(double));
        (void)lr_check_afresh(lasso);
    }
    return LINREG_OK;
}
