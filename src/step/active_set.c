/* A primal active-set method. Each variable is basic, free or held (tableau.h).

   1. Find a feasible point, and free the variables that are between their bounds.
   2. Step to the least-squares solution in the free variables. If a bound is in the way, stop
   there, hold that variable, and step again. A basic variable first hands its row to a free one.
   3. Free the held variable whose slope away from its bound is steepest, and go back to 2. If there
      is none, the conditions of Karush, Kuhn and Tucker hold.

   With bounds alone that is Lawson and Hanson's NNLS, in "Solving Least Squares Problems" (1974).
   The roles are those of the reduced-gradient method. The free columns are always independent, so
   the matrix may have any rank.

   An L1 penalty is linear while no variable changes sign. So each variable is kept to one side of
   0, as by a bound, and one that is held at 0 takes whichever side its gradient points to. A
   dependent column may then lower the penalty alone. It enters with a tiny pivot, and the step runs
   along the dependence until another variable leaves, as in the simplex method. */
#include "step/active_set.h"

#include "base/parallel.h"
#include "kernels/kernels.h"
#include "linalg/linalg.h"
#include "step/face.h"

typedef struct {
    const lr_quadratic *objective;
    lr_tableau *tableau;
    lr_face face;
    lr_dd *start;
    double *lower, *upper; /* the bounds, where the tableau's are cut off at 0 */
    lr_dd *linear;    /* the objective's own gradient less the penalty's; NULL if it has neither */
    double *gradient; /* that, once the basic variables have followed */
    double *step, *work; /* a value for each variable */
    bool *barred;        /* it was freed, and rounding sent it the wrong way */
    size_t stalls;       /* steps in a row that went nowhere */
} search;

/* The free variable with the largest factor in a row, and that factor's size. */
static size_t largest_free(const lr_tableau *tableau, size_t row, double *largest) {
    const lr_dd *cells = lr_tableau_row(tableau, row);
    size_t best = 0;
    *largest = 0;
    for (size_t j = 0; j < tableau->features; j++)
        if (tableau->roles[j] == LR_FREE && fabs(cells[j].hi) > *largest) {
            *largest = fabs(cells[j].hi);
            best = j;
        }
    return best;
}

/* Exchanges basic and free variables until no free one has a large factor, which would drown its
   own column in a basic one's. Says whether it made any exchange. */
static bool balance(lr_tableau *tableau) {
    bool exchanged = false;
    for (size_t row = 0; row < tableau->rows;) {
        double largest;
        const size_t j = largest_free(tableau, row, &largest);
        if (largest > 8) {
            lr_tableau_pivot(tableau, row, j, LR_FREE);
            exchanged = true;
        }
        row = largest > 8 ? 0 : row + 1;
    }
    return exchanged;
}

/* Factors the face afresh. A free variable that adds no more than `least` to the others is held. */
static void factor_face(search *at, double least) {
    const lr_quadratic *objective = at->objective;
    lr_tableau *tableau = at->tableau;
    double *residual = lr_face_residual(&at->face), terms;
    lr_mat_clear(at->face.t);
    lr_face_start(&at->face, tableau, objective->a, objective->noise);
    for (size_t i = 0; i < objective->a.rows; i++)
        residual[i] = objective->residual ? objective->residual[i] : 0;
    for (size_t j = 0; j < tableau->features; j++) {
        const double moved = lr_dd_subtract(tableau->w[j], at->start[j]).hi;
        lr_kernels()->axpy(-moved, lr_col(objective->a, j), residual, objective->a.rows);
        if (at->linear)
            at->gradient[j] = lr_tableau_reduce(tableau, at->linear, j, &terms).hi;
    }
    for (size_t j = 0; j < tableau->features; j++) {
        if (tableau->roles[j] == LR_FREE && lr_face_novelty(&at->face, j, at->work) > least)
            lr_face_add(&at->face, tableau, j);
        else if (tableau->roles[j] == LR_FREE)
            tableau->roles[j] = LR_HELD;
    }
}

/* Keeps variable j to the side of 0 that has this sign, where its penalty is linear. */
static void take_side(const search *at, size_t j, double sign) {
    const lr_quadratic *objective = at->objective;
    const double lasso = objective->lassos ? objective->lassos[j] : 0;
    at->linear[j] = lr_dd_add(objective->gradient ? objective->gradient[j] : lr_dd_of(0),
                              lr_dd_of(-sign * lasso));
    at->tableau->lower[j] = lasso > 0 && sign > 0 ? fmax(at->lower[j], 0) : at->lower[j];
    at->tableau->upper[j] = lasso > 0 && sign < 0 ? fmin(at->upper[j], 0) : at->upper[j];
}

static bool is_inside(const lr_tableau *tableau, size_t j) {
    return lr_can_move(tableau, j, true) && lr_can_move(tableau, j, false);
}

static void choose_roles(lr_tableau *tableau) {
    for (size_t j = 0; j < tableau->features; j++)
        if (tableau->roles[j] != LR_BASIC)
            tableau->roles[j] = is_inside(tableau, j) ? LR_FREE : LR_HELD;
    for (size_t row = 0; row < tableau->rows; row++) {
        double largest;
        const size_t j = largest_free(tableau, row, &largest);
        if (largest > 0 && !is_inside(tableau, tableau->basic[row]))
            lr_tableau_pivot(tableau, row, j, LR_HELD);
    }
    balance(tableau);
}

/* The first bound in the way of a step. */
typedef struct {
    double fraction, bound;
    size_t variable, place; /* its row if it is basic, or its place among the free */
} obstacle;

static void meet(const lr_tableau *tableau, size_t j, size_t place, double move, obstacle *first) {
    const double bound = move > 0 ? tableau->upper[j] : tableau->lower[j];
    if (move == 0 || isinf(bound))
        return;
    const double fraction = lr_dd_subtract(lr_dd_of(bound), tableau->w[j]).hi / move;
    if (fraction < first->fraction || (fraction == first->fraction && j < first->variable))
        *first = (obstacle){fraction, bound, j, place};
}

static obstacle find_obstacle(const search *at) {
    const lr_tableau *tableau = at->tableau;
    const lr_face *face = &at->face;
    obstacle first = {.fraction = 1, .variable = LINREG_NOWHERE};
    for (size_t k = 0; k < face->count; k++)
        meet(tableau, face->free[k], k, at->step[k], &first);
    for (size_t row = 0; row < tableau->rows; row++) {
        double move = 0, terms = 0;
        for (size_t k = 0; k < face->count; k++) {
            const double term = lr_tableau_row(tableau, row)[face->free[k]].hi * at->step[k];
            move -= term;
            terms += fabs(term);
        }
        if (fabs(move) > 0x1p-50 * terms)
            meet(tableau, tableau->basic[row], row, move, &first);
    }
    return first;
}

static void hold(search *at, const obstacle *first) {
    lr_tableau *tableau = at->tableau;
    bool too_low;
    tableau->w[first->variable] = lr_dd_of(first->bound);
    if (tableau->roles[first->variable] == LR_FREE) {
        tableau->roles[first->variable] = LR_HELD;
        lr_face_drop(&at->face, first->place);
        lr_tableau_follow(tableau, &too_low);
        return;
    }
    double largest;
    lr_tableau_pivot(tableau, first->place, largest_free(tableau, first->place, &largest), LR_HELD);
    balance(tableau);
    lr_tableau_follow(tableau, &too_low);
    factor_face(at, 0);
}

/* Steps toward the minimum on the face, U step = residual + U^-T gradient, and returns the variable
   that stopped it, or LINREG_NOWHERE. */
static size_t take_step(search *at) {
    lr_tableau *tableau = at->tableau;
    const lr_face *face = &at->face;
    double *residual = lr_face_residual(face), *change = at->work;
    for (size_t k = 0; k < face->count; k++)
        change[k] = at->gradient[face->free[k]];
    if (at->linear)
        lr_face_forward_solve(face, change);
    for (size_t k = 0; k < face->count; k++)
        at->step[k] = change[k] += residual[k];
    lr_face_back_solve(face, at->step);
    const obstacle first = find_obstacle(at);
    for (size_t k = 0; k < face->count; k++) {
        const size_t j = face->free[k];
        tableau->w[j] = lr_dd_add(tableau->w[j], lr_dd_of(first.fraction * at->step[k]));
        lr_keep_in_bounds(tableau, j);
        residual[k] -= first.fraction * change[k];
    }
    const bool gained = first.fraction * lr_norm(change, face->count) > at->objective->least_gain;
    at->stalls = gained ? 0 : at->stalls + 1;
    if (gained)
        memset(at->barred, 0, tableau->features * sizeof(bool));
    bool too_low;
    if (first.variable == LINREG_NOWHERE)
        lr_tableau_follow(tableau, &too_low);
    else
        hold(at, &first);
    return first.variable;
}

/* The downhill slope along a held variable. At the minimum on a face, the free rows' residual is 0
   but for the linear term's share. */
static double slope_along(const search *at, size_t j) {
    const lr_mat t = at->face.t;
    const size_t first = at->linear ? 0 : at->face.count;
    return at->gradient[j] + lr_kernels()->dot(lr_col(t, j) + first,
                                               lr_face_residual(&at->face) + first, t.rows - first);
}

/* Moves a variable that is held at 0 to its other side, if the slope there points away from 0.
   Returns the slope on the side that it then has. */
static double choose_side(const search *at, size_t j, double slope) {
    const double sign = at->tableau->lower[j] == 0 ? -1 : 1;
    const double change = -2 * sign * at->objective->lassos[j];
    if (!(sign * (slope + change) > 0 && at->lower[j] < 0 && at->upper[j] > 0))
        return slope;
    double terms;
    take_side(at, j, sign);
    at->gradient[j] = lr_tableau_reduce(at->tableau, at->linear, j, &terms).hi;
    return slope_along(at, j);
}

/* The size of each held variable's slope, or 0 if it has no room to go that way. */
static void find_slopes(const search *at, double *slopes) {
    for (size_t j = 0; j < at->tableau->features; j++) {
        slopes[j] = 0;
        if (at->tableau->roles[j] != LR_HELD || at->barred[j])
            continue;
        double slope = slope_along(at, j);
        if (at->objective->lassos && at->objective->lassos[j] > 0 && at->tableau->w[j].hi == 0)
            slope = choose_side(at, j, slope);
        if (lr_can_move(at->tableau, j, slope > 0) && fabs(slope) > 0x1p-50 * fabs(at->gradient[j]))
            slopes[j] = fabs(slope);
    }
}

/* Whether a column that the free ones can make would lower the L1 penalty in their place. If so,
   what is left of it becomes a tiny pivot. A slope under 2^-30 of the L1 factor leaves a duality
   gap of under 2^-29 of the objective. A correction starts from the right columns. */
static bool can_exchange(const search *at, size_t j, double slope) {
    const lr_face *face = &at->face;
    const lr_quadratic *objective = at->objective;
    if (!objective->lassos || objective->gradient || face->count == face->t.rows)
        return false;
    const size_t rest = face->t.rows - face->count;
    double *column = lr_col(face->t, j) + face->count;
    const double pivot = fmax(0x1p-10 * face->noise[j], 0x1p-100);
    const double noise =
        (pivot + lr_norm(column, rest)) * lr_norm(lr_face_residual(face), face->t.rows);
    if (!(slope > 0x1p-30 * objective->lassos[j] + 2 * noise))
        return false;
    memset(column, 0, rest * sizeof(double));
    column[0] = pivot;
    return true;
}

/* The variable to free next, or LINREG_NOWHERE. Where several bounds meet, steps can stall in a
   cycle, and Bland's rule of taking the first ends it. */
static size_t choose_variable(const search *at) {
    const size_t features = at->tableau->features;
    double *slopes = at->step;
    size_t best = LINREG_NOWHERE;
    find_slopes(at, slopes);
    for (size_t j = 0; j < features; j++)
        if (slopes[j] > 0 && (best == LINREG_NOWHERE || slopes[j] > slopes[best]))
            best = j;
    for (size_t tried = at->stalls > features; best != LINREG_NOWHERE && tried <= features;
         tried++) {
        const size_t j = tried == 0 ? best : tried - 1;
        const double novelty = slopes[j] > 0 ? lr_face_novelty(&at->face, j, at->work) : 0;
        if (novelty > 0 ? slopes[j] > novelty * at->objective->least_gain
                        : slopes[j] > 0 && can_exchange(at, j, slopes[j]))
            return j;
    }
    return LINREG_NOWHERE;
}

static linreg_status descend(const lr_arena *arena, search *at) {
    lr_tableau *tableau = at->tableau;
    size_t freed = LINREG_NOWHERE;
    for (size_t steps = 0; steps < 1000 + 100 * tableau->features; steps++) {
        if (steps % 16 == 15)
            LR_TRY(lr_heartbeat(arena, 100 * (double)(at->face.t.rows * at->face.t.cols)));
        const size_t stopped = take_step(at);
        if (freed != LINREG_NOWHERE && at->stalls > 0 &&
            (stopped == freed || stopped == LINREG_NOWHERE))
            at->barred[freed] = true;
        freed = LINREG_NOWHERE;
        if (stopped != LINREG_NOWHERE)
            continue;
        freed = choose_variable(at);
        if (freed == LINREG_NOWHERE)
            return LINREG_OK;
        tableau->roles[freed] = LR_FREE;
        if (balance(tableau))
            factor_face(at, 0);
        else
            lr_face_add(&at->face, tableau, freed);
    }
    return LR_FAIL(LINREG_ERROR_LIMIT, "the constraints are too nearly dependent to be solved");
}

linreg_status lr_minimise_within(lr_arena *arena, const lr_quadratic *objective,
                                 lr_tableau *tableau) {
    const size_t features = tableau->features;
    const lr_mark mark = lr_arena_mark(arena);
    search at = {.objective = objective, .tableau = tableau};
    const size_t spare_row = objective->lassos != NULL; /* for the pivot of an exchange */
    at.face.t = lr_take_mat(arena, objective->a.rows + spare_row, features + 1);
    at.lower = lr_take(arena, features, sizeof(double));
    at.upper = lr_take(arena, features, sizeof(double));
    if (objective->gradient || objective->lassos)
        at.linear = lr_take(arena, features, sizeof(lr_dd));
    at.face.noise = lr_take(arena, features, sizeof(double));
    at.face.free = lr_take(arena, features, sizeof(size_t));
    at.start = lr_take(arena, features, sizeof(lr_dd));
    at.gradient = lr_take_zeros(arena, features, sizeof(double));
    at.step = lr_take(arena, features, sizeof(double));
    at.work = lr_take(arena, features, sizeof(double));
    at.barred = lr_take_zeros(arena, features, sizeof(bool));
    LR_TRY(arena->status);
    memcpy(at.start, tableau->w, features * sizeof(lr_dd));
    memcpy(at.lower, tableau->lower, features * sizeof(double));
    memcpy(at.upper, tableau->upper, features * sizeof(double));
    LR_TRY(lr_tableau_satisfy(tableau));
    for (size_t j = 0; at.linear && j < features; j++)
        take_side(&at, j, tableau->w[j].hi < 0 || at.upper[j] <= 0 ? -1 : 1);
    choose_roles(tableau);
    factor_face(&at, 0x1p-10); /* nearly dependent variables wait until the gradient asks */
    LR_TRY(descend(arena, &at));
    bool too_low;
    if (lr_tableau_follow(tableau, &too_low) != LINREG_NOWHERE) { /* by rounding */
        memcpy(tableau->lower, at.lower, features * sizeof(double));
        memcpy(tableau->upper, at.upper, features * sizeof(double));
        LR_TRY(lr_tableau_satisfy(tableau));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
