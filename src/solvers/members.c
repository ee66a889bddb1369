/* The Newton steps of the active-set method. active_set.c has the whole algorithm. */
#include "solvers/members.h"

#include <stdlib.h>

typedef struct lr_ranked {
    double size;
    size_t feature;
} ranked;

linreg_status lr_members_init(lr_arena *arena, const lr_lasso *lasso, lr_search_point *point,
                              size_t capacity, lr_members *m) {
    *m = (lr_members){.lasso = lasso,
                      .search = lasso->search,
                      .point = point,
                      .lassos = lr_col(lasso->lassos, point->target)};
    m->signs = lr_take(arena, capacity, sizeof(double));
    m->step = lr_take(arena, capacity, sizeof(double));
    m->order = lr_take(arena, m->search->features, sizeof(ranked));
    return lr_subset_factor_init(arena, m->search, capacity, &m->factor);
}

static void append(lr_members *m, size_t j, double sign) {
    m->signs[m->factor.members.count] = m->lassos[j] > 0 ? sign : 0;
    lr_subset_append(&m->factor, j);
}

static int larger_first(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size)
                              : (a->feature > b->feature) - (a->feature < b->feature);
}

void lr_take_members(lr_members *m) {
    ranked *order = m->order;
    lr_operator *op = m->search->op;
    double *w = m->point->w;
    size_t count = 0;
    for (size_t j = 0; j < m->search->features; j++)
        if (!lr_is_at_kink(lr_kinks_of(m->lasso, m->point, j), w[j]))
            order[count++] = (ranked){fabs(w[j]) * op->lengths[j], j};
    qsort(order, count, sizeof *order, larger_first);
    for (size_t k = 0; k < count && op->pulse.status == LINREG_OK; k++) {
        const size_t j = order[k].feature;
        if (k + 1 < m->factor.r.rows && lr_subset_project(&m->factor, j))
            append(m, j, copysign(1, w[j]));
        else
            w[j] = lr_clamp(lr_kinks_of(m->lasso, m->point, j), 0, 0);
    }
    lr_operator_residual(op, m->point->target, w, op->residual);
    lr_lasso_measure(m->lasso, m->point);
}

/* The kink that member k meets next as it takes its step. It may be infinite. */
static double kink_ahead(const lr_members *m, size_t k) {
    const lr_kinks kinks = lr_kinks_of(m->lasso, m->point, m->factor.members.features[k]);
    return lr_clamp(kinks, m->signs[k], copysign(INFINITY, m->step[k]));
}

/* Shortens the step to where the first member reaches a kink, and returns that one's place; or
   SIZE_MAX if none does. */
static size_t first_to_stop(const lr_members *m, double *length) {
    size_t blocker = SIZE_MAX;
    for (size_t k = 0; k < m->factor.members.count; k++) {
        const double room = fabs(kink_ahead(m, k) - m->point->w[m->factor.members.features[k]]);
        const double speed = fabs(m->step[k]);
        if (room < *length * speed) {
            *length = room / speed;
            blocker = k;
        }
    }
    return blocker;
}

/* Takes Newton's step from the slopes in m->step. Returns whether it went all the way. */
static bool take_newton_step(lr_members *m) {
    lr_operator *op = m->search->op;
    const lr_subset members = m->factor.members;
    double *w = m->point->w, length = 1;
    lr_subset_solve(&m->factor, m->step);
    const size_t blocker = first_to_stop(m, &length);
    lr_operator_add(op, members, -length, m->step, op->residual);
    for (size_t k = 0; k < members.count; k++) {
        const size_t j = members.features[k];
        w[j] = k == blocker ? kink_ahead(m, k)
                            : lr_clamp(lr_kinks_of(m->lasso, m->point, j), m->signs[k],
                                       w[j] + length * m->step[k]);
    }
    if (blocker == SIZE_MAX)
        return true;
    memmove(m->signs + blocker, m->signs + blocker + 1,
            (members.count - blocker - 1) * sizeof(double));
    lr_subset_remove(&m->factor, blocker);
    return false;
}

bool lr_settle_members(lr_members *m, size_t full_steps) {
    while (full_steps > 0 && m->search->op->pulse.status == LINREG_OK) {
        if (lr_lasso_slopes(m->lasso, m->point, m->factor.members, m->signs, m->step))
            return true;
        full_steps -= take_newton_step(m);
    }
    return false;
}

/* The gradient that the feature last projected has once the members' slopes are exactly 0. It is
   free of their rounding, which a nearly dependent column would magnify. */
static double reduced_gradient(const lr_members *m, bool independent) {
    const lr_operator *op = m->search->op;
    const lr_subset_factor *f = &m->factor;
    double sum = independent ? lr_kernels()->dot(f->rest, op->residual, op->vectors.length) : 0;
    for (size_t k = 0; k < f->members.count; k++) {
        const size_t j = f->members.features[k];
        sum += f->shares[k] * (m->search->ridges[j] * m->point->w[j] + m->signs[k] * m->lassos[j]);
    }
    return sum;
}

bool lr_enter_member(lr_members *m, size_t j) {
    const bool independent = lr_subset_project(&m->factor, j);
    const double violation = lr_member_violation(m, j, reduced_gradient(m, independent));
    if (2 * fabs(violation) <= m->lasso->allowed[j])
        return false;
    append(m, j, copysign(1, m->point->w[j] != 0 ? m->point->w[j] : violation));
    lr_settle_members(m, 1);
    return true;
}
