/* The equalities as a simplex tableau, and a point that meets them and the bounds. */
#ifndef LR_TABLEAU_H
#define LR_TABLEAU_H

#include "base/dd.h"
#include "terms/problem.h"

/* A basic variable follows from the equalities. The others are free to move, or held. */
typedef enum {
    LR_HELD,
    LR_FREE,
    LR_BASIC
} lr_role;

/* Row i says: the sum over j of row[j] w[j] is row[features]. Its basic variable has a factor of 1,
   which is 0 in the other rows. Variable j is the caller's coefficient times 2^exponents[j], so the
   bounds stay exact. */
typedef struct {
    const lr_problem *problem;
    size_t features, rows; /* a row for each equality that doesn't follow from earlier ones */
    lr_dd *cells;
    size_t *basic;
    unsigned char *roles;
    double *lower, *upper;
    lr_dd *w;
} lr_tableau;

static inline lr_dd *lr_tableau_row(const lr_tableau *tableau, size_t row) {
    return tableau->cells + row * (tableau->features + 1);
}

/* Eliminates the equalities, or refuses one that contradicts those before it. w is 0. The tableau
   borrows from the arena. */
linreg_status lr_tableau_init(lr_arena *arena, const lr_problem *problem, const int *exponents,
                              lr_tableau *tableau);

/* Makes a variable the basic one of a row, and gives the old one a role. */
void lr_tableau_pivot(lr_tableau *tableau, size_t row, size_t variable, lr_role leaving);

/* What a linear function gains by a unit of variable j, once the basic variables have followed.
   `*terms` gets the sum of the sizes of what was added up. */
lr_dd lr_tableau_reduce(const lr_tableau *tableau, const lr_dd *factors, size_t j, double *terms);

/* Works out the basic variables from the others. Returns the row of the lowest-numbered one that is
   past a bound by more than rounding, or LINREG_NOWHERE. All are left within their bounds. */
size_t lr_tableau_follow(lr_tableau *tableau, bool *too_low);

/* Moves w to meet every constraint, or refuses a bound that can't hold with the rest. */
linreg_status lr_tableau_satisfy(lr_tableau *tableau);

/* Whether variable j has room to rise, or to fall. */
static inline bool lr_can_move(const lr_tableau *tableau, size_t j, bool up) {
    return up ? tableau->w[j].hi < tableau->upper[j] : tableau->w[j].hi > tableau->lower[j];
}

static inline void lr_keep_in_bounds(const lr_tableau *tableau, size_t j) {
    if (!lr_can_move(tableau, j, true))
        tableau->w[j] = lr_dd_of(tableau->upper[j]);
    if (!lr_can_move(tableau, j, false))
        tableau->w[j] = lr_dd_of(tableau->lower[j]);
}

#endif
