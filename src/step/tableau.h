/* Equalities as a simplex tableau, and a point that meets them within its bounds. */
#ifndef LR_TABLEAU_H
#define LR_TABLEAU_H

#include "summary/moments.h"
#include "terms/problem.h"

/* Row i says: the sum over j of row[j] w[j] is row[variables]. Its *basic* variable has a factor of
   1, which is 0 in the other rows, and so follows from those that aren't basic. Variable j is the
   caller's coefficient times 2^exponents[j], so the bounds stay exact. */
typedef struct {
    const lr_problem *problem;
    const int *exponents;
    const size_t *owners;   /* the feature whose constraints each variable has, or LINREG_NOWHERE */
    size_t variables, rows; /* a row for each equality that doesn't follow from earlier ones */
    lr_dd *cells;
    size_t *basic;
    bool *is_basic;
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

/* Makes a variable the basic one of a row. */
void lr_tableau_pivot(lr_tableau *tableau, size_t row, size_t variable);

/* Brings every variable within its bounds, and works out the basic ones from the others. Returns
   the row of the lowest-numbered one that this put past a bound by more than rounding, or
   LINREG_NOWHERE. */
size_t lr_tableau_follow(lr_tableau *tableau, bool *too_low);

/* Moves w to meet every constraint, or refuses a bound that can't hold with the rest. */
linreg_status lr_tableau_satisfy(lr_arena *arena, lr_tableau *tableau);

#endif
