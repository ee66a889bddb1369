/* The equalities as a simplex tableau, and least squares within them and the bounds. */
#ifndef LR_TABLEAU_H
#define LR_TABLEAU_H

#include "summary/moments.h"
#include "terms/problem.h"

/* A basic variable follows from the equalities. The others are free to move, or held. */
typedef enum {
    LR_HELD,
    LR_FREE,
    LR_BASIC
} lr_role;

/* Row i says: the sum over j of row[j] w[j] is row[variables]. Its basic variable has a factor of
   1, which is 0 in the other rows. Variable j is the caller's coefficient times 2^exponents[j], so
   the bounds stay exact. */
typedef struct {
    const lr_problem *problem;
    const int *exponents;
    const size_t *owners;   /* the feature whose constraints each variable has, or LINREG_NOWHERE */
    size_t variables, rows; /* a row for each equality that doesn't follow from earlier ones */
    lr_dd *cells;
    size_t *basic;
    unsigned char *roles;
    double *lower, *upper;
    lr_dd *w;
} lr_tableau;

static inline lr_dd *lr_tableau_row(const lr_tableau *tableau, size_t row) {
    return tableau->cells + row * (tableau->variables + 1);
}

/* Completes a tableau that has its fields up to `variables`. It eliminates `count` rows of `ties`,
   which are like its own but in the caller's units, and then the equalities, or refuses one that
   contradicts those before it. The result is only for copying, and borrows from the arena. */
linreg_status lr_tableau_init(lr_arena *arena, const lr_dd *ties, size_t count,
                              lr_tableau *tableau);

/* A tableau to work on, with its bounds and a w of 0, whose variables are 2^shift times larger. */
linreg_status lr_tableau_copy(lr_arena *arena, const lr_tableau *from, int shift,
                              lr_tableau *tableau);

/* Makes a variable the basic one of a row, and gives the old one a role. */
void lr_tableau_pivot(lr_tableau *tableau, size_t row, size_t variable, lr_role leaving);

/* What a linear function gains by a unit of variable j, once the basic variables have followed. */
lr_dd lr_tableau_reduce(const lr_tableau *tableau, const lr_dd *factors, size_t j);

/* Works out the basic variables from the others. Returns the row of the lowest-numbered one that is
   past a bound by more than rounding, or LINREG_NOWHERE. All are left within their bounds. */
size_t lr_tableau_follow(lr_tableau *tableau, bool *too_low);

/* Moves w to meet every constraint, or refuses a bound that can't hold with the rest. */
linreg_status lr_tableau_satisfy(const lr_arena *arena, lr_tableau *tableau);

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

/* For a move d of the variables, the objective is |residual - a d|^2 - 2 gradient . d, plus
   2 lassos . |w|. A first solve has the residual, and a correction the gradient, which it knows
   more exactly. */
typedef struct {
    lr_mat a;
    const double *noise;    /* the length that rounding can give to each column of a */
    const double *residual; /* or NULL */
    const lr_dd *gradient;  /* or NULL */
    const double *lassos;   /* or NULL */
    double least_gain;      /* a smaller change in the fit is only rounding */
} lr_old_quadratic;

/* Moves the tableau's w, which need not be feasible, to a minimum. Where there are many, dependent
   variables stay where they were. The arena is for scratch alone. */
linreg_status lr_minimise_within(lr_arena *arena, const lr_old_quadratic *objective,
                                 lr_tableau *tableau);

/* The same with no equality or L1 penalty, for an a with few rows and a gradient. The objective has
   a ridge beside it, |roots d|^2, whose gradient is in that one. Every root is positive. */
linreg_status lr_minimise_wide(lr_arena *arena, const lr_old_quadratic *objective,
                               const double *roots, lr_tableau *tableau);

#endif
