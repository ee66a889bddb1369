/* Gauss-Jordan elimination of the equalities, in double-double so that pivots leave no drift.

   A sum counts as 0 when it is only the rounding of its own terms. That test has no units, so
   0.1 + 0.2 meets 0.3, and a factor of 1e-18 beside one of 1 is still a factor.

   A feasible point comes from the simplex method with no objective. A basic variable that is past a
   bound is held there, and a variable with room takes over its row. If none has room, the row
   proves that the constraints can't all hold. */
#include "step/tableau.h"

#include <limits.h>

static const double rounding = 0x1p-46;

lr_dd lr_tableau_reduce(const lr_tableau *tableau, const lr_dd *factors, size_t j, double *terms) {
    lr_dd sum = factors[j];
    *terms = fabs(sum.hi);
    for (size_t i = 0; i < tableau->rows; i++) {
        const lr_dd factor = factors[tableau->basic[i]];
        if (factor.hi == 0)
            continue;
        const lr_dd term = lr_dd_multiply(factor, lr_tableau_row(tableau, i)[j]);
        sum = lr_dd_subtract(sum, term);
        *terms += fabs(term.hi);
    }
    return sum;
}

static void eliminate(lr_tableau *tableau, size_t row, size_t variable) {
    lr_dd *pivots = lr_tableau_row(tableau, row);
    const lr_dd pivot = pivots[variable];
    for (size_t j = 0; j <= tableau->features; j++)
        pivots[j] = lr_dd_divide(pivots[j], pivot);
    for (size_t i = 0; i < tableau->rows; i++) {
        lr_dd *cells = lr_tableau_row(tableau, i);
        const lr_dd factor = cells[variable];
        for (size_t j = 0; i != row && factor.hi != 0 && j <= tableau->features; j++) {
            const lr_dd rest = lr_dd_subtract(cells[j], lr_dd_multiply(factor, pivots[j]));
            cells[j] = fabs(rest.hi) > rounding * fabs(cells[j].hi) ? rest : lr_dd_of(0);
        }
    }
    tableau->basic[row] = variable;
    tableau->roles[variable] = LR_BASIC;
}

void lr_tableau_pivot(lr_tableau *tableau, size_t row, size_t variable, lr_role leaving) {
    tableau->roles[tableau->basic[row]] = (unsigned char)leaving;
    eliminate(tableau, row, variable);
}

/* An equality in the variables' units, with its largest factor near 1. */
static void scale_equality(const double *given, const int *exponents, size_t features, lr_dd *to) {
    int largest = INT_MIN;
    for (size_t j = 0; j < features; j++)
        if (given[j] != 0 && ilogb(given[j]) - exponents[j] > largest)
            largest = ilogb(given[j]) - exponents[j];
    largest = largest == INT_MIN ? 0 : largest;
    for (size_t j = 0; j <= features; j++)
        to[j] = lr_dd_of(ldexp(given[j], -largest - (j < features ? exponents[j] : 0)));
}

static linreg_status add_equality(lr_tableau *tableau, size_t index, const lr_dd *scaled) {
    const size_t features = tableau->features;
    if (isinf(scaled[features].hi))
        return LR_FAIL(LINREG_ERROR_LIMIT, "the value of equality %zu is too large for the data",
                       index);
    lr_dd *row = lr_tableau_row(tableau, tableau->rows);
    size_t best = 0;
    for (size_t j = 0; j <= features; j++) {
        double terms;
        const lr_dd rest = lr_tableau_reduce(tableau, scaled, j, &terms);
        row[j] = fabs(rest.hi) > rounding * terms ? rest : lr_dd_of(0);
        best = j < features && fabs(row[j].hi) > fabs(row[best].hi) ? j : best;
    }
    if (row[best].hi != 0)
        eliminate(tableau, tableau->rows++, best);
    else if (row[features].hi != 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the constraints can't all hold: equality %zu %s",
                       index, index > 0 ? "contradicts those before it" : "has no factor but 0");
    return LINREG_OK;
}

linreg_status lr_tableau_init(lr_arena *arena, const lr_problem *problem, const int *exponents,
                              lr_tableau *tableau) {
    const lr_constraints *constraints = &problem->constraints;
    const size_t features = problem->design.features;
    const size_t most_rows = lr_min(constraints->equalities, features + 1);
    *tableau = (lr_tableau){.problem = problem, .features = features};
    tableau->cells = lr_take(arena, most_rows * (features + 1), sizeof(lr_dd));
    tableau->basic = lr_take(arena, most_rows, sizeof(size_t));
    tableau->roles = lr_take_zeros(arena, features, 1);
    tableau->lower = lr_take(arena, features, sizeof(double));
    tableau->upper = lr_take(arena, features, sizeof(double));
    tableau->w = lr_take_zeros(arena, features, sizeof(lr_dd));
    lr_dd *scaled = lr_take(arena, features + 1, sizeof(lr_dd));
    LR_TRY(arena->status);
    for (size_t j = 0; j < features; j++) {
        tableau->lower[j] =
            constraints->bounded ? ldexp(lr_lower_bounds(constraints)[j], exponents[j]) : -INFINITY;
        tableau->upper[j] =
            constraints->bounded ? ldexp(lr_upper_bounds(constraints)[j], exponents[j]) : INFINITY;
    }
    for (size_t index = 0; index < constraints->equalities; index++) {
        scale_equality(lr_equality(constraints, index), exponents, features, scaled);
        LR_TRY(add_equality(tableau, index, scaled));
    }
    return LINREG_OK;
}

/* What a row makes of its basic variable, which is put on a bound that only rounding parts it from.
 */
static double basic_value(const lr_tableau *tableau, size_t row) {
    const lr_dd *cells = lr_tableau_row(tableau, row);
    const size_t basic = tableau->basic[row];
    lr_dd value = cells[tableau->features];
    double terms = fabs(value.hi);
    for (size_t j = 0; j < tableau->features; j++) {
        if (j == basic || cells[j].hi == 0)
            continue;
        const lr_dd term = lr_dd_multiply(cells[j], tableau->w[j]);
        value = lr_dd_subtract(value, term);
        terms += fabs(term.hi);
    }
    const double above = value.hi - tableau->lower[basic], below = tableau->upper[basic] - value.hi;
    if (fmin(above, below) >= -rounding * terms && fmin(above, below) <= 0x1p-53 * terms)
        value = lr_dd_of(above < below ? tableau->lower[basic] : tableau->upper[basic]);
    tableau->w[basic] = value;
    return value.hi;
}

size_t lr_tableau_follow(lr_tableau *tableau, bool *too_low) {
    size_t found = LINREG_NOWHERE;
    for (size_t i = 0; i < tableau->rows; i++) {
        const size_t basic = tableau->basic[i];
        const double value = basic_value(tableau, i);
        if ((value < tableau->lower[basic] || value > tableau->upper[basic]) &&
            (found == LINREG_NOWHERE || basic < tableau->basic[found])) {
            found = i;
            *too_low = value < tableau->lower[basic];
        }
        lr_keep_in_bounds(tableau, basic);
    }
    return found;
}

/* A variable that can move a row's basic one the way that it must go: the one with the largest
   factor, or by Bland's rule, which can't cycle, the first. */
static size_t find_room(const lr_tableau *tableau, size_t row, bool too_low, bool bland) {
    const lr_dd *cells = lr_tableau_row(tableau, row);
    size_t best = LINREG_NOWHERE;
    for (size_t j = 0; j < tableau->features; j++)
        if (tableau->roles[j] != LR_BASIC && cells[j].hi != 0 &&
            lr_can_move(tableau, j, too_low == (cells[j].hi < 0)) &&
            (best == LINREG_NOWHERE || (!bland && fabs(cells[j].hi) > fabs(cells[best].hi))))
            best = j;
    return best;
}

static linreg_status refuse_bound(const lr_problem *problem, size_t feature, bool lower) {
    const lr_constraints *constraints = &problem->constraints;
    char text[LR_FEATURE_TEXT];
    lr_describe_feature(&problem->design, feature, text);
    return LR_FAIL(LINREG_ERROR_ARGUMENT,
                   "the constraints can't all hold: %s and the other bounds break the %s bound of "
                   "%g on feature %zu, %s",
                   constraints->equalities > 1 ? "the equalities" : "equality 0",
                   lower ? "lower" : "upper",
                   (lower ? lr_lower_bounds(constraints) : lr_upper_bounds(constraints))[feature],
                   feature, text);
}

linreg_status lr_tableau_satisfy(lr_tableau *tableau) {
    const size_t patience = 4 * tableau->features;
    for (size_t j = 0; j < tableau->features; j++)
        lr_keep_in_bounds(tableau, j);
    for (size_t pivots = 0; pivots < 1000 * patience; pivots++) {
        bool too_low = false;
        const size_t row = lr_tableau_follow(tableau, &too_low);
        if (row == LINREG_NOWHERE)
            return LINREG_OK;
        const size_t variable = find_room(tableau, row, too_low, pivots > patience);
        if (variable == LINREG_NOWHERE)
            return refuse_bound(tableau->problem, tableau->basic[row], too_low);
        lr_tableau_pivot(tableau, row, variable, LR_HELD);
    }
    return LR_FAIL(LINREG_ERROR_LIMIT, "the equalities are too nearly dependent to be solved");
}
