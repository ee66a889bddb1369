/* The active-set method of Osborne, Presnell and Turlach (2000), which is Lawson and Hanson's for
   non-negative least squares with a sign for each member.

   With the members' signs held and all
   other coefficients at their kinks, the objective is a quadratic, and one Newton step finds its
   least. If a coefficient reaches 0 or a bound on the way, the step stops there, that member
   leaves, and another step is taken. Then the feature that most violates its condition for
   optimality enters. Each entry lowers the objective, so no set comes twice, and the method ends at
   the answer.

   A column that depends on the members enters with a tiny pivot. Newton's step then runs along the
   dependence, where only the penalty changes, until a member leaves: an exchange, as in the simplex
   method. Also as there, all features are priced only now and then, and in between just those that
   were violators.

   It starts from the features that coordinate descent has found. But if those far outnumber the
   rows they say little, and it is quicker to come down from a large penalty, as LARS does. */
#include "solvers/active_set.h"

#include "solvers/members.h"

#include <float.h>

enum {
    MOST_MEMBERS = 4000, /* their factor takes 122 MiB */
    MOST_FULL_STEPS = 4, /* all but the first only mend rounding */
    ENTRIES_A_MEMBER = 50
};

typedef struct {
    lr_members m;
    lr_subset candidates;
    double *gradients; /* A^T r, for each candidate */
    size_t entries_left;
    double *own_lassos; /* kept while larger ones stand in for them */
} active_set;

/* Without a ridge, the answer needs no more features than there are rows. */
static size_t most_needed(const lr_search *search) {
    return lr_has_ridge(&search->problem->penalty)
               ? search->features
               : lr_min(search->features, search->op->vectors.length);
}

static size_t count_used(const lr_lasso *lasso, const lr_search_point *point) {
    size_t count = 0;
    for (size_t j = 0; j < lasso->search->features; j++)
        count += !lr_is_at_kink(lr_kinks_of(lasso, point, j), point->w[j]);
    return count;
}

/* A cell of the factor is read several times faster than one of a sparse column. */
double lr_active_set_cost(const lr_lasso *lasso, const lr_search_point *point) {
    const lr_search *search = lasso->search;
    const lr_vectors *columns = &search->op->vectors;
    size_t count = 0, cells = 0;
    for (size_t j = 0; j < search->features; j++)
        if (lr_is_active(lasso, point, j)) {
            count++;
            cells += lr_vector_cells(columns, j);
        }
    const double members = (double)lr_min(count, most_needed(search));
    const double cells_each = (double)cells / (double)lr_max(count, 1);
    return members < MOST_MEMBERS
               ? members * (members * (members / (columns->starts ? 16 : 3) + cells_each) +
                            (double)columns->length)
               : INFINITY;
}

/* Keeps the candidates that still violate their conditions, and takes the worst out of them.
   Returns SIZE_MAX if there is none. */
static size_t take_worst(active_set *a) {
    size_t *features = a->candidates.features, count = 0, worst = 0;
    double most = 0;
    for (size_t k = 0; k < a->candidates.count; k++) {
        const size_t j = features[k];
        const double violation = fabs(lr_member_violation(&a->m, j, a->gradients[k]));
        if (!(violation > a->m.lasso->allowed[j]))
            continue;
        if (violation * a->m.search->per_length[j] > most) {
            most = violation * a->m.search->per_length[j];
            worst = count;
        }
        features[count++] = j;
    }
    if (count == 0)
        return SIZE_MAX;
    const size_t feature = features[worst];
    features[worst] = features[--count];
    a->candidates.count = count;
    return feature;
}

static void list_candidates(active_set *a) {
    const lr_subset members = a->m.factor.members;
    const size_t features = a->m.search->features;
    size_t *list = a->candidates.features, count = 0;
    for (size_t j = 0; j < features; j++)
        list[j] = j;
    for (size_t k = 0; k < members.count; k++)
        list[members.features[k]] = SIZE_MAX;
    for (size_t j = 0; j < features; j++)
        if (list[j] != SIZE_MAX && !isinf(a->m.lassos[j]))
            list[count++] = j;
    a->candidates.count = count;
    for (size_t k = 0; k < count; k++)
        a->gradients[k] =
            a->m.point->gradient[list[k]] + a->m.search->ridges[list[k]] * a->m.point->w[list[k]];
}

static bool can_go_on(const active_set *a) {
    return a->entries_left > 0 && a->m.factor.members.count < a->m.factor.r.rows &&
           a->m.search->op->pulse.status == LINREG_OK;
}

/* Lets in the violators at an evaluated point, one by one. Returns whether any entered. */
static bool enter_violators(active_set *a) {
    lr_operator *op = a->m.search->op;
    const size_t before = a->entries_left;
    list_candidates(a);
    for (size_t j = take_worst(a); j != SIZE_MAX && can_go_on(a); j = take_worst(a)) {
        a->entries_left -= lr_enter_member(&a->m, j);
        lr_operator_dots(op, a->candidates, op->residual, a->gradients);
    }
    return a->entries_left < before;
}

static void search_sets(active_set *a) {
    for (;;) {
        lr_lasso_measure(a->m.lasso, a->m.point);
        const bool settled = lr_settle_members(&a->m, MOST_FULL_STEPS);
        lr_lasso_evaluate(a->m.lasso, a->m.point);
        if (a->m.point->converged || !can_go_on(a))
            return;
        if (enter_violators(a))
            continue;
        if (settled &&
            lr_lasso_slopes(a->m.lasso, a->m.point, a->m.factor.members, a->m.signs, a->m.step))
            lr_lasso_accept(a->m.lasso, a->m.point);
        return;
    }
}

/* Lowers the L1 factors by halves from where every coefficient is 0, and lets in the violators at
   each. */
static void follow_path(active_set *a) {
    double *own = a->own_lassos;
    const lr_search *search = a->m.search;
    const double *at_zero = lr_col(search->op->at_zero, a->m.point->target);
    double top = 1;
    for (size_t j = 0; j < search->features; j++) {
        own[j] = a->m.lassos[j];
        a->m.point->w[j] = lr_clamp(lr_kinks_of(a->m.lasso, a->m.point, j), 0, 0);
        if (own[j] > 0)
            top = fmax(top, fabs(at_zero[j]) / own[j]);
    }
    lr_operator_residual(search->op, a->m.point->target, a->m.point->w, search->op->residual);
    for (int halvings = ilogb(fmin(top, DBL_MAX)); halvings > 0 && can_go_on(a); halvings--) {
        for (size_t j = 0; j < search->features; j++)
            a->m.lassos[j] = ldexp(own[j], halvings);
        lr_lasso_measure(a->m.lasso, a->m.point);
        lr_settle_members(&a->m, 1);
        lr_lasso_evaluate(a->m.lasso, a->m.point);
        enter_violators(a);
    }
    memcpy(a->m.lassos, own, search->features * sizeof(double));
}

linreg_status lr_solve_by_active_set(lr_arena *arena, const lr_lasso *lasso,
                                     lr_search_point *point) {
    const lr_search *search = lasso->search;
    const size_t features = search->features;
    const size_t capacity = lr_min(most_needed(search), MOST_MEMBERS) + 1;
    const lr_mark mark = lr_arena_mark(arena);
    active_set a = {.entries_left = ENTRIES_A_MEMBER * capacity};
    a.candidates.features = lr_take(arena, features, sizeof(size_t));
    a.gradients = lr_take(arena, features, sizeof(double));
    a.own_lassos = lr_take(arena, features, sizeof(double));
    double *start = lr_take(arena, features, sizeof *start);
    LR_TRY(lr_members_init(arena, lasso, point, capacity, &a.m));
    const double start_loss = point->loss;
    memcpy(start, point->w, features * sizeof(double));
    if (count_used(lasso, point) > search->op->vectors.length * 3 / 2)
        follow_path(&a);
    else
        lr_take_members(&a.m);
    search_sets(&a);
    if (!point->converged && !(point->loss <= start_loss)) {
        memcpy(point->w, start, features * sizeof(double));
        lr_operator_residual(search->op, point->target, point->w, search->op->residual);
        lr_lasso_evaluate(lasso, point);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
