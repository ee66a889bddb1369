/* The active-set method of Osborne, Presnell and Turlach (2000), which is Lawson and Hanson's for
   non-negative least squares with a sign for each member.

   With the members' signs held and all other coefficients at 0, the objective is a quadratic, and
   one Newton step finds its least. If a coefficient reaches 0 on the way, the step stops there,
   that member leaves, and another step is taken. Then the feature that most violates its condition
   for optimality enters, with the sign of its gradient. Each entry lowers the objective, so no set
   comes twice, and the method ends at the answer.

   A column that depends on the members enters with a tiny pivot. Newton's step then runs along the
   dependence, where only the penalty changes, until a member leaves: an exchange, as in the simplex
   method. Also as there, all features are priced only now and then, and in between just those that
   were violators.

   It starts from the features that coordinate descent has found. But if those far outnumber the
   rows they say little, and it is quicker to come down from a large penalty, as LARS does. */
#include "iterative/active_set.h"

#include "iterative/subset_factor.h"

#include <float.h>
#include <stdlib.h>

enum {
    MOST_MEMBERS = 4000, /* their factor takes 122 MiB */
    MOST_FULL_STEPS = 4, /* all but the first only mend rounding */
    ENTRIES_A_MEMBER = 50
};

typedef struct {
    double size;
    size_t feature;
} ranked;

typedef struct {
    const lr_lasso *lasso;
    const lr_search *search;
    double *lassos;
    lr_search_point *point;
    lr_subset_factor factor;
    double *signs, *step; /* for each member; the sign is 0 if it has no penalty */
    lr_subset candidates;
    double *gradients; /* for each candidate */
    size_t entries_left;
    /* Scratch for the two ways to start: */
    ranked *order;
    double *own_lassos;
} active_set;

/* Without a ridge, the answer needs no more features than there are rows. */
static size_t most_needed(const lr_search *search) {
    const lr_penalty *penalty = &search->problem->penalty;
    const bool has_ridge = penalty->alpha > 0 && penalty->l1_ratio < 1;
    return has_ridge ? search->features : lr_min(search->features, search->op->vectors.length);
}

static size_t count_used(const lr_search *search, const double *w) {
    size_t count = 0;
    for (size_t j = 0; j < search->features; j++)
        count += w[j] != 0;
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

static void append(active_set *a, size_t j, double sign) {
    a->signs[a->factor.members.count] = a->lassos[j] > 0 ? sign : 0;
    lr_subset_append(&a->factor, j);
}

static int larger_first(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size)
                              : (a->feature > b->feature) - (a->feature < b->feature);
}

/* The first members are the largest coefficients whose columns are independent. The rest go to 0.
 */
static void take_members(active_set *a) {
    ranked *order = a->order;
    lr_operator *op = a->search->op;
    double *w = a->point->w;
    size_t count = 0;
    for (size_t j = 0; j < a->search->features; j++)
        if (w[j] != 0)
            order[count++] = (ranked){fabs(w[j]) * op->lengths[j], j};
    qsort(order, count, sizeof *order, larger_first);
    for (size_t k = 0; k < count && op->pulse.status == LINREG_OK; k++) {
        const size_t j = order[k].feature;
        if (k + 1 < a->factor.r.rows && lr_subset_project(&a->factor, j))
            append(a, j, copysign(1, w[j]));
        else
            w[j] = 0;
    }
    lr_operator_residual(op, a->point->target, w, op->residual);
    lr_lasso_measure(a->lasso, a->point);
}

/* Shortens the step to where the first member reaches 0, and returns that one's place; or SIZE_MAX
   if none does. */
static size_t first_to_zero(const active_set *a, double *length) {
    size_t blocker = SIZE_MAX;
    for (size_t k = 0; k < a->factor.members.count; k++) {
        const double room = fabs(a->point->w[a->factor.members.features[k]]);
        const double speed = -a->signs[k] * a->step[k];
        if (room < *length * speed) {
            *length = room / speed;
            blocker = k;
        }
    }
    return blocker;
}

/* Takes Newton's step from the slopes in a->step. Returns whether it went all the way. */
static bool take_newton_step(active_set *a) {
    lr_operator *op = a->search->op;
    const lr_subset members = a->factor.members;
    double *w = a->point->w, length = 1;
    lr_subset_solve(&a->factor, a->step);
    const size_t blocker = first_to_zero(a, &length);
    lr_operator_add(op, members, -length, a->step, op->residual);
    for (size_t k = 0; k < members.count; k++) {
        const double moved = w[members.features[k]] + length * a->step[k];
        w[members.features[k]] = k == blocker || moved * a->signs[k] < 0 ? 0 : moved;
    }
    if (blocker == SIZE_MAX)
        return true;
    memmove(a->signs + blocker, a->signs + blocker + 1,
            (members.count - blocker - 1) * sizeof(double));
    lr_subset_remove(&a->factor, blocker);
    return false;
}

/* Minimises over the members, with up to `full_steps` steps that no member stops. Returns whether
   their slopes were then seen to be small enough. */
static bool settle(active_set *a, size_t full_steps) {
    while (full_steps > 0 && a->search->op->pulse.status == LINREG_OK) {
        if (lr_lasso_slopes(a->lasso, a->point, a->factor.members, a->signs, a->step))
            return true;
        full_steps -= take_newton_step(a);
    }
    return false;
}

/* The gradient that the feature last projected has once the members' slopes are exactly 0. It is
   free of their rounding, which a nearly dependent column would magnify. */
static double reduced_gradient(const active_set *a, bool independent) {
    const lr_operator *op = a->search->op;
    const lr_subset_factor *f = &a->factor;
    double sum = independent ? lr_kernels()->dot(f->rest, op->residual, op->vectors.length) : 0;
    for (size_t k = 0; k < f->members.count; k++) {
        const size_t j = f->members.features[k];
        sum += f->shares[k] * (a->search->ridges[j] * a->point->w[j] + a->signs[k] * a->lassos[j]);
    }
    return sum;
}

/* Lets a feature in, unless its violation was only rounding. */
static bool enter(active_set *a, size_t j) {
    const bool independent = lr_subset_project(&a->factor, j);
    const double violation = lr_soft_threshold(reduced_gradient(a, independent), a->lassos[j]);
    if (2 * fabs(violation) <= a->lasso->allowed[j])
        return false;
    append(a, j, copysign(1, violation));
    a->entries_left--;
    settle(a, 1);
    return true;
}

/* Keeps the candidates that still violate their conditions, and takes the worst out of them.
   Returns SIZE_MAX if there is none. */
static size_t take_worst(active_set *a) {
    size_t *features = a->candidates.features, count = 0, worst = 0;
    double most = 0;
    for (size_t k = 0; k < a->candidates.count; k++) {
        const size_t j = features[k];
        const double violation = fabs(a->gradients[k]) - a->lassos[j];
        if (!(violation > a->lasso->allowed[j]))
            continue;
        if (violation * a->search->per_length[j] > most) {
            most = violation * a->search->per_length[j];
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
    const lr_subset members = a->factor.members;
    memcpy(a->gradients, a->point->gradient, a->search->features * sizeof(double));
    for (size_t k = 0; k < members.count; k++)
        a->gradients[members.features[k]] = 0;
    for (size_t j = 0; j < a->search->features; j++)
        a->candidates.features[j] = j;
    a->candidates.count = a->search->features;
}

static bool can_go_on(const active_set *a) {
    return a->entries_left > 0 && a->factor.members.count < a->factor.r.rows &&
           a->search->op->pulse.status == LINREG_OK;
}

/* Lets in the violators at an evaluated point, one by one. Returns whether any entered. */
static bool enter_violators(active_set *a) {
    lr_operator *op = a->search->op;
    bool entered = false;
    list_candidates(a);
    for (size_t j = take_worst(a); j != SIZE_MAX && can_go_on(a); j = take_worst(a)) {
        entered |= enter(a, j);
        lr_operator_dots(op, a->candidates, op->residual, a->gradients);
    }
    return entered;
}

static void search_sets(active_set *a) {
    for (;;) {
        lr_lasso_measure(a->lasso, a->point);
        const bool settled = settle(a, MOST_FULL_STEPS);
        lr_lasso_evaluate(a->lasso, a->point);
        if (a->point->converged || !can_go_on(a))
            return;
        if (enter_violators(a))
            continue;
        if (settled && lr_lasso_slopes(a->lasso, a->point, a->factor.members, a->signs, a->step))
            lr_lasso_accept(a->lasso, a->point);
        return;
    }
}

/* Lowers the L1 factors by halves from where every coefficient is 0, and lets in the violators at
   each. */
static void follow_path(active_set *a) {
    double *own = a->own_lassos;
    const lr_search *search = a->search;
    const double *at_zero = lr_col(search->op->at_zero, a->point->target);
    double top = 1;
    for (size_t j = 0; j < search->features; j++) {
        own[j] = a->lassos[j];
        a->point->w[j] = 0;
        if (own[j] > 0)
            top = fmax(top, fabs(at_zero[j]) / own[j]);
    }
    lr_operator_residual(search->op, a->point->target, a->point->w, search->op->residual);
    for (int halvings = ilogb(fmin(top, DBL_MAX)); halvings > 0 && can_go_on(a); halvings--) {
        for (size_t j = 0; j < search->features; j++)
            a->lassos[j] = ldexp(own[j], halvings);
        lr_lasso_measure(a->lasso, a->point);
        settle(a, 1);
        lr_lasso_evaluate(a->lasso, a->point);
        enter_violators(a);
    }
    memcpy(a->lassos, own, search->features * sizeof(double));
}

linreg_status lr_solve_by_active_set(lr_arena *arena, const lr_lasso *lasso,
                                     lr_search_point *point) {
    const lr_search *search = lasso->search;
    const size_t features = search->features;
    const size_t capacity = lr_min(most_needed(search), MOST_MEMBERS) + 1;
    const lr_mark mark = lr_arena_mark(arena);
    active_set a = {.lasso = lasso,
                    .search = search,
                    .lassos = lr_col(lasso->lassos, point->target),
                    .point = point,
                    .entries_left = ENTRIES_A_MEMBER * capacity};
    a.signs = lr_take(arena, capacity, sizeof(double));
    a.step = lr_take(arena, capacity, sizeof(double));
    a.candidates.features = lr_take(arena, features, sizeof(size_t));
    a.gradients = lr_take(arena, features, sizeof(double));
    a.order = lr_take(arena, features, sizeof *a.order);
    a.own_lassos = lr_take(arena, features, sizeof(double));
    double *start = lr_take(arena, features, sizeof *start);
    LR_TRY(lr_subset_factor_init(arena, search, capacity, &a.factor));
    const double start_loss = point->loss;
    memcpy(start, point->w, features * sizeof(double));
    if (count_used(search, point->w) > search->op->vectors.length * 3 / 2)
        follow_path(&a);
    else
        take_members(&a);
    search_sets(&a);
    if (!point->converged && !(point->loss <= start_loss)) {
        memcpy(point->w, start, features * sizeof(double));
        lr_operator_residual(search->op, point->target, point->w, search->op->residual);
        lr_lasso_evaluate(lasso, point);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
