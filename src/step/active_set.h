/* Least squares with bounds and an L1 penalty, and the active-set method that solves it. */
#ifndef LR_ACTIVE_SET_H
#define LR_ACTIVE_SET_H

#include "step/vectors.h"

/* A variable w stays from `lower` to `upper`, and adds 2 lasso |w - zero| - 2 linear w to the
   objective. That is linear between its *breakpoints*: the bounds, and `zero` if `lasso` is
   positive. An infinite `lasso` keeps it where it is. */
typedef struct {
    double lasso, zero, linear, lower, upper;
} lr_coordinate;

/* The objective |b - A w|^2 + the sum of ridge_j w_j^2 + the coordinates' terms, and a point. */
typedef struct {
    lr_vectors *columns; /* of A */
    const double *ridges, *lengths;
    const double *noise; /* the length that rounding can give to each column */
    lr_coordinate *coordinates;
    double *w;
    double *residual;  /* b - A w, computed once and then changed by each move of w */
    lr_subset working; /* in rising order, the variables that may move */
    /* For each of those, its column's product with the residual, and the violation to allow. The
       caller brings them up to date. */
    double *gradient, *allowed;

    /* Under equalities, variable basic[i] has no column. It falls by ties(i, j) for each unit that
       variable j rises, and must not pass a breakpoint. */
    lr_mat ties;
    const size_t *basic;

    double least_gain; /* a smaller change in A w is only rounding */
    /* A dependent column takes the place of others if it saves over this share of their penalty. */
    double least_saving;
} lr_quadratic;

static inline double lr_soft_threshold(double value, double threshold) {
    return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

static inline bool lr_is_at_breakpoint(lr_coordinate c, double w) {
    return (w == c.zero && c.lasso > 0) || w == c.lower || w == c.upper;
}

/* The side of `zero` that has the sign of `offset`; or 0 if the sides are alike. */
static inline double lr_side(lr_coordinate c, double offset) {
    return c.lasso > 0 ? copysign(1, offset) : 0;
}

/* The nearest value to w that is within the bounds, and on this side. */
static inline double lr_clamp(lr_coordinate c, double side, double w) {
    w = (w - c.zero) * side < 0 ? c.zero : w;
    return w < c.lower ? c.lower : w > c.upper ? c.upper : w;
}

/* How far a variable is from its condition for optimality, given its column's product with the
   residual. Its sign is the way to move. */
static inline double lr_violation(const lr_quadratic *q, size_t j, double product) {
    const lr_coordinate c = q->coordinates[j];
    const double w = q->w[j], slope = product + (c.linear - q->ridges[j] * w);
    const double excess =
        w == c.zero ? lr_soft_threshold(slope, c.lasso) : slope - copysign(c.lasso, w - c.zero);
    return (excess > 0 ? w < c.upper : w > c.lower) && !isinf(c.lasso) ? excess : 0;
}

/* The largest tie that a member may have. The rounding error of a basic variable's column, times a
   larger one, would swamp the member's own. */
#define LR_LARGEST_TIE 8

/* The state of the method. It may be kept while the L1 factors or the target change. */
typedef struct {
    lr_quadratic *q;
    bool careful;      /* every pivot comes from a projection, and none from the Gram matrix */
    bool stalled;      /* many pivots in a row have left the point where it was */
    bool is_rough;     /* violators enter after one full step, whatever rounding it has left */
    size_t full_steps; /* in a row, so far */

    lr_subset members;
    bool *is_member;
    double *sides;   /* of each member and basic variable, by its number */
    double *margins; /* likewise; the caller sets those of basic variables */
    bool settled;    /* the members were at their minimum before the last move */
    /* If the last move ended at an equality, its row and the variable that should become basic in
       it; and otherwise SIZE_MAX. `blocked` says that the old one has reached a breakpoint. */
    size_t row, entering;
    bool blocked;

    lr_mat r; /* it has room for as many members as it has rows */

    /* For each member: half the objective's slope, pointing downhill; Newton's step, which the
       basic variables' follow; and how far it has moved since the residual was changed. */
    double *slopes, *step, *changes;
    struct lr_candidate *candidates;
    lr_mat block, products; /* columns that are entering, and their columns of R */
    /* The latest projection: a column is the members' columns times `shares`, plus `rest`. */
    double *shares, *rest;
} lr_active_set;

/* Makes an empty set with room for `capacity` members. It borrows from the arena. */
linreg_status lr_active_set_init(lr_arena *arena, lr_quadratic *q, size_t capacity,
                                 lr_active_set *set);

/* Whether there is room for another member, and the call has not been cancelled. */
static inline bool lr_has_room(const lr_active_set *set) {
    return set->q->columns->arena->status == LINREG_OK && set->members.count < set->r.rows;
}

void lr_drop_members(lr_active_set *set);

/* Makes the members those working variables that are between breakpoints. One whose column depends
   on the others, or that has no room, goes as near to 0 as it can. */
void lr_take_members(lr_active_set *set);

/* Minimises over the members, from a gradient that is up to date for them. */
void lr_minimise_members(lr_active_set *set);

/* From a gradient that is up to date, minimises over the members, or if they are at their minimum
   lets in violators. Returns false if neither could be done. */
bool lr_active_set_move(lr_active_set *set);

/* wide_bounds.c: moves a w of 0 to the minimum, for dense columns with few rows, a positive ridge
   on each, and no L1 penalty or equality. The arena is for scratch alone. */
linreg_status lr_minimise_wide(lr_arena *arena, const lr_quadratic *q);

#endif
