/* Gauss-Jordan elimination of the equalities, in double-double so that pivots leave no drift.

   A sum counts as 0 when it is only the rounding of its own terms. That test has no units, so
   0.1 + 0.2 meets 0.3, and a factor of 1e-18 beside one of 1 is still a factor.

   A feasible point comes from the simplex method with no objective. A basic variable that is past a
   bound is held there, and a variable with room takes over its row. If none has room, the row
   proves that the constraints can't all hold. */
#include "step/tableau.h"
#include "kernels/precise.h"

#include <limits.h>

/* The caller's factors and values may each have come through a few roundings. */
static const double rounding = 16 * LR_SUM_ERROR;

void lr_tableau_pivot(lr_tableau *tableau, size_t row, size_t variable) {
    lr_dd *pivots = lr_tableau_row(tableau, row);
    const lr_dd pivot = pivots[variable];
    for (size_t j = 0; j <= tableau->variables; j++)
        pivots[j] = lr_dd_divide(pivots[j], pivot);
    for (size_t i = 0; i < tableau->rows; i++) {
        lr_dd *cells = lr_tableau_row(tableau, i);
        const lr_dd factor = cells[variable];
        if (i != row && factor.hi != 0)
            lr_precise_kernels()->eliminate(lr_dd_scale(factor, -1), pivots, cells,
                                            tableau->variables + 1, rounding);
    }
    tableau->is_basic[tableau->basic[row]] = false;
    tableau->is_basic[variable] = true;
    tableau->basic[row] = variable;
}

static lr_dd shifted(lr_dd a, int exponent) {
    return (lr_dd){ldexp(a.hi, exponent), ldexp(a.lo, exponent)};
}

/* Brings a row from the caller's units to the variables', with its largest factor near 1. */
static void scale_row(const lr_tableau *tableau, lr_dd *row) {
    int largest = INT_MIN;
    for (size_t j = 0; j < tableau->variables; j++)
        if (row[j].hi != 0 && ilogb(row[j].hi) - tableau->exponents[j] > largest)
            largest = ilogb(row[j].hi) - tableau->exponents[j];
    for (size_t j = 0; largest > INT_MIN && j <= tableau->variables; j++)
        row[j] = shifted(row[j], -largest - (j < tableau->variables ? tableau->exponents[j] : 0));
}

static linreg_status check_value(lr_dd value, size_t index) {
    if (isinf(value.hi))
        return LR_FAIL(LINREG_ERROR_LIMIT, "the value of equality %zu is too large for the data",
                       index);
    return LINREG_OK;
}

/* Takes in the row after the last. `terms` is scratch, for the sizes of what makes each cell. */
static linreg_status add_equality(lr_tableau *tableau, size_t index, double *terms) {
    const size_t variables = tableau->variables;
    lr_dd *row = lr_tableau_row(tableau, tableau->rows);
    scale_row(tableau, row);
    LR_TRY(check_value(row[variables], index));
    for (size_t j = 0; j <= variables; j++)
        terms[j] = fabs(row[j].hi);
    for (size_t i = 0; i < tableau->rows; i++) {
        const lr_dd factor = row[tableau->basic[i]], *cells = lr_tableau_row(tableau, i);
        if (factor.hi == 0)
            continue;
        lr_precise_kernels()->axpy(lr_dd_scale(factor, -1), cells, row, variables + 1);
        for (size_t j = 0; j <= variables; j++)
            terms[j] += fabs(factor.hi * cells[j].hi);
    }
    size_t best = 0;
    for (size_t j = 0; j <= variables; j++) {
        row[j] = fabs(row[j].hi) > rounding * terms[j] ? row[j] : lr_dd_of(0);
        best = j < variables && fabs(row[j].hi) > fabs(row[best].hi) ? j : best;
    }
    if (row[best].hi == 0 && row[variables].hi != 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the constraints can't all hold: equality %zu %s",
                       index, index > 0 ? "contradicts those before it" : "has no factor but 0");
    tableau->basic[tableau->rows] = best;
    if (row[best].hi != 0)
        lr_tableau_pivot(tableau, tableau->rows++, best);
    return LINREG_OK;
}

static void take_rows(lr_arena *arena, size_t rows, lr_tableau *tableau) {
    tableau->cells = lr_take(arena, rows * (tableau->variables + 1), sizeof(lr_dd));
    tableau->basic = lr_take(arena, rows, sizeof(size_t));
    tableau->is_basic = lr_take_zeros(arena, tableau->variables, sizeof(bool));
}

linreg_status lr_tableau_init(lr_arena *arena, const lr_dd *ties, size_t count,
                              lr_tableau *tableau) {
    const lr_constraints *constraints = &tableau->problem->constraints;
    const size_t variables = tableau->variables;
    take_rows(arena, lr_min(count + constraints->equalities, variables + 1), tableau);
    double *terms = lr_take(arena, variables + 1, sizeof(double));
    LR_TRY(arena->status);
    for (size_t k = 0; k < count; k++) {
        memcpy(lr_tableau_row(tableau, tableau->rows), ties + k * (variables + 1),
               (variables + 1) * sizeof(lr_dd));
        LR_TRY(add_equality(tableau, 0, terms));
    }
    for (size_t index = 0; index < constraints->equalities; index++) {
        const double *given = lr_equality(constraints, index);
        lr_dd *row = lr_tableau_row(tableau, tableau->rows);
        for (size_t j = 0; j < variables; j++)
            row[j] = lr_dd_of(tableau->owners[j] == LINREG_NOWHERE ? 0 : given[tableau->owners[j]]);
        row[variables] = lr_dd_of(given[constraints->features]);
        LR_TRY(lr_progress(arena, 50 * (double)(tableau->rows * variables)));
        LR_TRY(add_equality(tableau, index, terms));
    }
    return LINREG_OK;
}

linreg_status lr_tableau_copy(lr_arena *arena, const lr_tableau *from, int shift,
                              lr_tableau *tableau) {
    const lr_constraints *constraints = &from->problem->constraints;
    const size_t variables = from->variables;
    *tableau = *from;
    take_rows(arena, from->rows, tableau);
    tableau->lower = lr_take(arena, variables, sizeof(double));
    tableau->upper = lr_take(arena, variables, sizeof(double));
    tableau->w = lr_take_zeros(arena, variables, sizeof(lr_dd));
    LR_TRY(arena->status);
    memcpy(tableau->cells, from->cells, from->rows * (variables + 1) * sizeof(lr_dd));
    memcpy(tableau->basic, from->basic, from->rows * sizeof(size_t));
    memcpy(tableau->is_basic, from->is_basic, variables * sizeof(bool));
    for (size_t i = 0; i < from->rows; i++) {
        lr_dd *value = lr_tableau_row(tableau, i) + variables;
        *value = shifted(*value, shift);
        LR_TRY(check_value(*value, i));
    }
    for (size_t j = 0; j < variables; j++) {
        const int exponent = from->exponents[j] + shift;
        const size_t owner = from->owners[j];
        const bool bounded = constraints->bounded && owner != LINREG_NOWHERE;
        tableau->lower[j] =
            bounded ? ldexp(lr_lower_bounds(constraints)[owner], exponent) : -INFINITY;
        tableau->upper[j] =
            bounded ? ldexp(lr_upper_bounds(constraints)[owner], exponent) : INFINITY;
    }
    return LINREG_OK;
}

/* What a row makes of its basic variable, which is put on a bound that only rounding parts it from,
   and under an L1 penalty likewise at 0. */
static double basic_value(const lr_tableau *tableau, size_t row) {
    const lr_dd *cells = lr_tableau_row(tableau, row);
    const size_t basic = tableau->basic[row];
    lr_dd value = cells[tableau->variables];
    double terms = fabs(value.hi);
    for (size_t j = 0; j < tableau->variables; j++) {
        if (j == basic || cells[j].hi == 0)
            continue;
        const lr_dd term = lr_dd_multiply(cells[j], tableau->w[j]);
        value = lr_dd_subtract(value, term);
        terms += fabs(term.hi);
    }
    if (lr_has_l1(&tableau->problem->penalty) && fabs(value.hi) <= rounding * terms)
        value = lr_dd_of(0);
    const double above = value.hi - tableau->lower[basic], below = tableau->upper[basic] - value.hi;
    if (fmin(above, below) >= -rounding * terms && fmin(above, below) <= LR_ROUNDOFF * terms)
        value = lr_dd_of(above < below ? tableau->lower[basic] : tableau->upper[basic]);
    tableau->w[basic] = value;
    return value.hi;
}

/* Whether variable j has room to rise, or to fall. */
static bool can_move(const lr_tableau *tableau, size_t j, bool up) {
    return up ? tableau->w[j].hi < tableau->upper[j] : tableau->w[j].hi > tableau->lower[j];
}

static void keep_in_bounds(const lr_tableau *tableau, size_t j) {
    if (!can_move(tableau, j, true))
        tableau->w[j] = lr_dd_of(tableau->upper[j]);
    if (!can_move(tableau, j, false))
        tableau->w[j] = lr_dd_of(tableau->lower[j]);
}

size_t lr_tableau_follow(lr_tableau *tableau, bool *too_low) {
    size_t found = LINREG_NOWHERE;
    for (size_t j = 0; j < tableau->variables; j++)
        keep_in_bounds(tableau, j);
    for (size_t i = 0; i < tableau->rows; i++) {
        const size_t basic = tableau->basic[i];
        const double value = basic_value(tableau, i);
        if ((value < tableau->lower[basic] || value > tableau->upper[basic]) &&
            (found == LINREG_NOWHERE || basic < tableau->basic[found])) {
            found = i;
            *too_low = value < tableau->lower[basic];
        }
        keep_in_bounds(tableau, basic);
    }
    return found;
}

/* A variable that can move a row's basic one the way that it must go: the one with the largest
   factor, or by Bland's rule, which can't cycle, the first. */
static size_t find_room(const lr_tableau *tableau, size_t row, bool too_low, bool bland) {
    const lr_dd *cells = lr_tableau_row(tableau, row);
    size_t best = LINREG_NOWHERE;
    for (size_t j = 0; j < tableau->variables; j++)
        if (!tableau->is_basic[j] && cells[j].hi != 0 &&
            can_move(tableau, j, too_low == (cells[j].hi < 0)) &&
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

linreg_status lr_tableau_satisfy(lr_arena *arena, lr_tableau *tableau) {
    const size_t patience = 4 * tableau->variables;

    for (size_t pivots = 0; pivots <= 1000 * patience; pivots++) {
        bool too_low = false;
        const size_t row = lr_tableau_follow(tableau, &too_low);
        if (row == LINREG_NOWHERE)
            return LINREG_OK;
        const size_t variable = find_room(tableau, row, too_low, pivots > patience);
        if (variable == LINREG_NOWHERE)
            return refuse_bound(tableau->problem, tableau->owners[tableau->basic[row]], too_low);
        LR_TRY(lr_progress(arena, 50 * (double)(tableau->rows * tableau->variables)));
        lr_tableau_pivot(tableau, row, variable);
    }
    return LR_FAIL(LINREG_ERROR_LIMIT, "the equalities are too nearly dependent to be solved");
}
