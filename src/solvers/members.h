/* The members of the active-set method: the features whose coefficients may leave 0, with their
   signs. Every call moves the point, and keeps op->residual as its running residual. */
#ifndef LR_MEMBERS_H
#define LR_MEMBERS_H

#include "solvers/lasso.h"
#include "solvers/subset_factor.h"

typedef struct {
    const lr_lasso *lasso;
    const lr_search *search;
    lr_search_point *point;
    double *lassos; /* the point's target's */
    lr_subset_factor factor;
    double *signs, *step;    /* for each member; the sign is 0 if it has no penalty */
    struct lr_ranked *order; /* scratch */
} lr_members;

/* Makes room for `capacity` members, and has none. It borrows from the arena. */
linreg_status lr_members_init(lr_arena *arena, const lr_lasso *lasso, lr_search_point *point,
                              size_t capacity, lr_members *m);

/* The first members are the largest coefficients whose columns are independent. The rest go to 0.
 */
void lr_take_members(lr_members *m);

/* Minimises over the members, with up to `full_steps` steps that no member stops. Returns whether
   their slopes were then seen to be small enough. */
bool lr_settle_members(lr_members *m, size_t full_steps);

/* The violation of a feature that is no member, from its column's product with the residual. */
static inline double lr_member_violation(const lr_members *m, size_t j, double product) {
    const double w = m->point->w[j];
    return lr_violation(lr_kinks_of(m->lasso, m->point, j), w, product - m->search->ridges[j] * w);
}

/* Lets a feature in, unless its violation was only rounding, and minimises again. */
bool lr_enter_member(lr_members *m, size_t j);

#endif
