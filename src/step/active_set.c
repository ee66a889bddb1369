/* A primal active-set method. Each variable is basic, free or held (tableau.h).

   1. Find a feasible point, and free the variables that are between their bounds.
   2. Step to the least-squares solution in the free variables. If a bound is in the way, stop
   there, hold that variable, and step again. A basic variable first hands its row to a free one.
   3. Free the held variable that the gradient pulls hardest from its bound, and go back to 2. If
      there is none, the conditions of Karush, Kuhn and Tucker hold.

   With bounds alone that is Lawson and Hanson's NNLS, in "Solving Least Squares Problems" (1974).
   The roles are those of the reduced-gradient method. The free columns are always independent, so
   the matrix may have any rank. */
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
    double *gradient;    /* the objective's own, once the basic variables have followed */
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
    lr_face_start(&at->face, tableau, objective->a, objective->noise);
    for (size_t i = 0; i < objective->a.rows; i++)
        residual[i] = objective->residual ? objective->residual[i] : 0;
    for (size_t j = 0; j < tableau->features; j++) {
        const double moved = lr_dd_subtract(tableau->w[j], at->start[j]).hi;
        lr_kernels()->axpy(-moved, lr_col(objective->a, j), residual, objective->a.rows);
        if (objective->gradient)
            at->gradient[j] = lr_tableau_reduce(tableau, objective->gradient, j, &terms).hi;
    }
    for (size_t j = 0; j < tableau->features; j++) {
        if (tableau->roles[j] == LR_FREE && lr_face_novelty(&at->face, j, at->work) > least)
            lr_face_add(&at->face, tableau, j);
        else if (tableau->roles[j] == LR_FREE)
            tableau->roles[j] = LR_HELD;
    }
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
    if (at->objective->gradient)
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

/* How hard the objective pulls each held variable in a direction where it has room. At the minimum
   on a face, the free rows' residual is 0 but for the gradient's share. */
static void find_pulls(const search *at, double *pulls) {
    const lr_mat t = at->face.t;
    const size_t first = at->objective->gradient ? 0 : at->face.count;
    const double *residual = lr_face_residual(&at->face) + first;
    for (size_t j = 0; j < at->tableau->features; j++) {
        pulls[j] = 0;
        if (at->tableau->roles[j] != LR_HELD || at->barred[j])
            continue;
        const double pull =
            at->gradient[j] + lr_kernels()->dot(lr_col(t, j) + first, residual, t.rows - first);
        if (lr_can_move(at->tableau, j, pull > 0) && fabs(pull) > 0x1p-50 * fabs(at->gradient[j]))
            pulls[j] = fabs(pull);
    }
}

/* The variable to free next, or LINREG_NOWHERE. Where several bounds meet, steps can stall in a
   cycle, and Bland's rule of taking the first ends it. */
static size_t choose_variable(const search *at) {
    const size_t features = at->tableau->features;
    double *pulls = at->step;
    size_t best = LINREG_NOWHERE;
    find_pulls(at, pulls);
    for (size_t j = 0; j < features; j++)
        if (pulls[j] > 0 && (best == LINREG_NOWHERE || pulls[j] > pulls[best]))
            best = j;
    for (size_t tried = at->stalls > features; best != LINREG_NOWHERE && tried <= features;
         tried++) {
        const size_t j = tried == 0 ? best : tried - 1;
        const double novelty = pulls[j] > 0 ? lr_face_novelty(&at->face, j, at->work) : 0;
        if (novelty > 0 && pulls[j] > novelty * at->objective->least_gain)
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
    at.face.t = lr_take_mat(arena, objective->a.rows, features + 1);
    at.face.noise = lr_take(arena, features, sizeof(double));
    at.face.free = lr_take(arena, features, sizeof(size_t));
    at.start = lr_take(arena, features, sizeof(lr_dd));
    at.gradient = lr_take_zeros(arena, features, sizeof(double));
    at.step = lr_take(arena, features, sizeof(double));
    at.work = lr_take(arena, features, sizeof(double));
    at.barred = lr_take_zeros(arena, features, sizeof(bool));
    LR_TRY(arena->status);
    memcpy(at.start, tableau->w, features * sizeof(lr_dd));
    LR_TRY(lr_tableau_satisfy(tableau));
    choose_roles(tableau);
    factor_face(&at, 0x1p-10); /* nearly dependent variables wait until the gradient asks */
    LR_TRY(descend(arena, &at));
    lr_arena_rewind(arena, mark);
    return lr_tableau_satisfy(tableau); /* in case rounding took a basic variable past its bound */
}
