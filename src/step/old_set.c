/* A primal active-set method. Each variable is basic, free or held (active_set.h).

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
#include "step/tableau.h"

#include "linalg/linalg.h"

enum {
    CACHED_COLUMNS = 64
};

/* A variable's column has its factor in the tableau times a basic column added to it. With a larger
   factor, the rounding error of that would swamp the column itself. */
static const double largest_factor = 8;

/* At the start, a variable is held unless its column lies this far from the span of the free
   ones. */
static const double least_distance = 0x1p-10;

/* A slope under this fraction of the L1 factor leaves a duality gap of under twice as much. */
static const double least_exchange_slope = 0x1p-30;

/* The *face* is least squares in the free variables, as a QR factorisation that follows them.
   Column j of t is what a unit of variable j does to the fit, once the basic variables have
   followed, and the last column is the residual. Its rows are rotated so that the columns in `free`
   make an upper triangle, U. */
typedef struct {
    lr_mat t;
    double *noise; /* the length that rounding can give to each column */
    size_t *free, count;
} face_factor;

static double *face_residual(const face_factor *face) {
    return lr_col(face->t, face->t.cols - 1);
}

/* The rows of a column down to its last that isn't 0. */
static size_t count_rows(const double *column, size_t rows) {
    while (rows > 1 && column[rows - 1] == 0)
        rows--;
    return rows;
}

/* Fills in the columns, all but the residual, from those of a. None is free yet. */
static void face_start(face_factor *face, const lr_tableau *tableau, lr_mat a,
                       const double *noise) {
    lr_mat_copy(a, face->t);
    face->count = 0;
    memcpy(face->noise, noise, a.cols * sizeof(double));
    for (size_t first = 0; first < a.cols; first += CACHED_COLUMNS) {
        for (size_t i = 0; i < tableau->rows; i++) {
            const size_t basic = tableau->basic[i], rows = count_rows(lr_col(a, basic), a.rows);
            for (size_t j = first; j < lr_min(first + CACHED_COLUMNS, a.cols); j++) {
                const double factor = lr_tableau_row(tableau, i)[j].hi;
                if (factor == 0)
                    continue;
                lr_kernels()->axpy(-factor, lr_col(a, basic), lr_col(face->t, j), rows);
                face->noise[j] = hypot(face->noise[j], factor * noise[basic]);
            }
        }
    }
}

/* v = U^-1 v */
static void face_back_solve(const face_factor *face, double *v) {
    for (size_t k = face->count; k-- > 0;) {
        const double *column = lr_col(face->t, face->free[k]);
        v[k] /= column[k];
        lr_kernels()->axpy(-v[k], column, v, k);
    }
}

/* v = U^-T v */
static void face_forward_solve(const face_factor *face, double *v) {
    for (size_t k = 0; k < face->count; k++) {
        const double *column = lr_col(face->t, face->free[k]);
        v[k] = (v[k] - lr_kernels()->dot(column, v, k)) / column[k];
    }
}

/* The distance of column j from the span of the free columns, or 0 if that is only rounding error.
   `work` has a value for each free column. A combination of the free columns brings their rounding
   with it. */
static double face_distance(const face_factor *face, size_t j, double *work) {
    const double *column = lr_col(face->t, j);
    const double length = lr_norm(column + face->count, face->t.rows - face->count);
    if (!(length > face->noise[j]))
        return 0;
    memcpy(work, column, face->count * sizeof(double));
    face_back_solve(face, work);
    for (size_t k = 0; k < face->count; k++)
        work[k] *= face->noise[face->free[k]];
    return length > hypot(face->noise[j], lr_norm(work, face->count)) ? length : 0;
}

/* Frees column j by Householder's reflection, on no more rows than the column reaches. The
   features' own factor is a triangle, so freeing them in their order costs nothing. */
static void face_add(face_factor *face, const lr_tableau *tableau, size_t j) {
    const lr_kernel_set *kernels = lr_kernels();
    const size_t first = face->count;
    double *v = lr_col(face->t, j) + first;
    const size_t rows = count_rows(v, face->t.rows - first);
    face->free[face->count++] = j;
    if (rows == 1)
        return;
    const double length = copysign(lr_norm(v, rows), v[0]);
    for (size_t i = 0; i < rows; i++)
        v[i] /= length;
    v[0] += 1;
    /* The free columns are 0 in these rows. Those that came in their order are easily passed
       over. */
    for (size_t other = 0, k = 0; other < face->t.cols; other++) {
        const bool is_free = k < first && face->free[k] == other;
        k += is_free;
        if (is_free || other == j ||
            (other < tableau->variables && tableau->roles[other] == LR_BASIC))
            continue;
        double *column = lr_col(face->t, other) + first;
        const double product = kernels->dot(v, column, rows);
        if (product != 0)
            kernels->axpy(-product / v[0], v, column, rows);
    }
    memset(v, 0, rows * sizeof(double));
    v[0] = -length;
}

/* Givens' rotation of rows k and k + 1 that zeroes the second in column j. */
static void rotate(lr_mat t, size_t k, size_t j) {
    double *pair = lr_col(t, j) + k;
    const double length = hypot(pair[0], pair[1]), c = pair[0] / length, s = pair[1] / length;
    for (size_t other = 0; other < t.cols; other++) {
        double *cells = lr_col(t, other) + k;
        const double upper = cells[0];
        cells[0] = c * upper + s * cells[1];
        cells[1] = c * cells[1] - s * upper;
    }
    pair[1] = 0;
}

/* Takes the column at a place in `free` out of the triangle. */
static void face_drop(face_factor *face, size_t place) {
    face->count--;
    for (size_t k = place; k < face->count; k++) {
        face->free[k] = face->free[k + 1];
        rotate(face->t, k, face->free[k]);
    }
}

typedef struct {
    const lr_old_quadratic *objective;
    lr_tableau *tableau;
    face_factor face;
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
    for (size_t j = 0; j < tableau->variables; j++)
        if (tableau->roles[j] == LR_FREE && fabs(cells[j].hi) > *largest) {
            *largest = fabs(cells[j].hi);
            best = j;
        }
    return best;
}

/* Exchanges basic and free variables until no free one has a large factor. Says whether it made any
   exchange. */
static bool balance(lr_tableau *tableau) {
    bool exchanged = false;
    for (size_t row = 0; row < tableau->rows;) {
        double largest;
        const size_t j = largest_free(tableau, row, &largest);
        if (largest > largest_factor) {
            lr_tableau_pivot(tableau, row, j, LR_FREE);
            exchanged = true;
        }
        row = largest > largest_factor ? 0 : row + 1;
    }
    return exchanged;
}

/* Factors the face afresh. A free variable that adds no more than `least` to the others is held. */
static void factor_face(search *at, double least) {
    const lr_old_quadratic *objective = at->objective;
    lr_tableau *tableau = at->tableau;
    double *residual = face_residual(&at->face);
    lr_mat_clear(at->face.t);
    face_start(&at->face, tableau, objective->a, objective->noise);
    for (size_t i = 0; i < objective->a.rows; i++)
        residual[i] = objective->residual ? objective->residual[i] : 0;
    for (size_t j = 0; j < tableau->variables; j++) {
        const double moved = lr_dd_subtract(tableau->w[j], at->start[j]).hi;
        lr_kernels()->axpy(-moved, lr_col(objective->a, j), residual, objective->a.rows);
        if (at->linear)
            at->gradient[j] = lr_tableau_reduce(tableau, at->linear, j).hi;
    }
    for (size_t j = 0; j < tableau->variables; j++) {
        if (tableau->roles[j] == LR_FREE && face_distance(&at->face, j, at->work) > least)
            face_add(&at->face, tableau, j);
        else if (tableau->roles[j] == LR_FREE)
            tableau->roles[j] = LR_HELD;
    }
}

/* Keeps variable j to the side of 0 that has this sign, where its penalty is linear. */
static void take_side(const search *at, size_t j, double sign) {
    const lr_old_quadratic *objective = at->objective;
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
    for (size_t j = 0; j < tableau->variables; j++)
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

/* Notes the bound that variable j moves towards, if it comes before the first so far. */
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
    const face_factor *face = &at->face;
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
        if (fabs(move) > LR_SUM_ERROR * terms)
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
        face_drop(&at->face, first->place);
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
    const face_factor *face = &at->face;
    double *residual = face_residual(face), *change = at->work;
    for (size_t k = 0; k < face->count; k++)
        change[k] = at->gradient[face->free[k]];
    if (at->linear)
        face_forward_solve(face, change);
    for (size_t k = 0; k < face->count; k++)
        at->step[k] = change[k] += residual[k];
    face_back_solve(face, at->step);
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
        memset(at->barred, 0, tableau->variables * sizeof(bool));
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
                                               face_residual(&at->face) + first, t.rows - first);
}

/* Moves a variable that is held at 0 to its other side, if the slope there points away from 0.
   Returns the slope on the side that it then has. */
static double choose_side(const search *at, size_t j, double slope) {
    const double sign = at->tableau->lower[j] == 0 ? -1 : 1;
    const double change = -2 * sign * at->objective->lassos[j];
    if (!(sign * (slope + change) > 0 && at->lower[j] < 0 && at->upper[j] > 0))
        return slope;
    take_side(at, j, sign);
    at->gradient[j] = lr_tableau_reduce(at->tableau, at->linear, j).hi;
    return slope_along(at, j);
}

/* The size of each held variable's slope, or 0 if it has no room to go that way. */
static void find_slopes(const search *at, double *slopes) {
    for (size_t j = 0; j < at->tableau->variables; j++) {
        slopes[j] = 0;
        if (at->tableau->roles[j] != LR_HELD || at->barred[j])
            continue;
        double slope = slope_along(at, j);
        if (at->objective->lassos && at->objective->lassos[j] > 0 && at->tableau->w[j].hi == 0)
            slope = choose_side(at, j, slope);
        if (lr_can_move(at->tableau, j, slope > 0) &&
            fabs(slope) > LR_SUM_ERROR * fabs(at->gradient[j]))
            slopes[j] = fabs(slope);
    }
}

/* Whether a column that depends on the free ones would lower the L1 penalty in their place. If so,
   what is left of it becomes a tiny pivot. A correction needs no exchange, since the first solve
   has made them all. */
static bool can_exchange(const search *at, size_t j, double slope) {
    const face_factor *face = &at->face;
    const lr_old_quadratic *objective = at->objective;
    if (!objective->lassos || objective->gradient || face->count == face->t.rows)
        return false;
    const size_t rest = face->t.rows - face->count;
    double *column = lr_col(face->t, j) + face->count;
    const double pivot = fmax(least_distance * face->noise[j], 1 / LR_LARGE);
    const double noise =
        (pivot + lr_norm(column, rest)) * lr_norm(face_residual(face), face->t.rows);
    if (!(slope > least_exchange_slope * objective->lassos[j] + 2 * noise))
        return false;
    memset(column, 0, rest * sizeof(double));
    column[0] = pivot;
    return true;
}

/* The variable to free next, or LINREG_NOWHERE. Where several bounds meet, steps can stall in a
   cycle, and Bland's rule of taking the first ends it. */
static size_t choose_variable(const search *at) {
    const size_t variables = at->tableau->variables;
    double *slopes = at->step;
    size_t best = LINREG_NOWHERE;
    find_slopes(at, slopes);
    for (size_t j = 0; j < variables; j++)
        if (slopes[j] > 0 && (best == LINREG_NOWHERE || slopes[j] > slopes[best]))
            best = j;
    for (size_t tried = at->stalls > variables; best != LINREG_NOWHERE && tried <= variables;
         tried++) {
        const size_t j = tried == 0 ? best : tried - 1;
        const double distance = slopes[j] > 0 ? face_distance(&at->face, j, at->work) : 0;
        if (distance > 0 ? slopes[j] > distance * at->objective->least_gain
                         : slopes[j] > 0 && can_exchange(at, j, slopes[j]))
            return j;
    }
    return LINREG_NOWHERE;
}

static linreg_status descend(const lr_arena *arena, search *at) {
    lr_tableau *tableau = at->tableau;
    size_t freed = LINREG_NOWHERE;
    for (size_t steps = 0; steps < 1000 + 100 * tableau->variables; steps++) {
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
            face_add(&at->face, tableau, freed);
    }
    return LR_FAIL(LINREG_ERROR_LIMIT, "the constraints are too nearly dependent to be solved");
}

linreg_status lr_minimise_within(lr_arena *arena, const lr_old_quadratic *objective,
                                 lr_tableau *tableau) {
    const size_t variables = tableau->variables;
    const lr_mark mark = lr_arena_mark(arena);
    search at = {.objective = objective, .tableau = tableau};
    const size_t spare_row = objective->lassos != NULL; /* for the pivot of an exchange */
    at.face.t = lr_take_mat(arena, objective->a.rows + spare_row, variables + 1);
    at.lower = lr_take(arena, variables, sizeof(double));
    at.upper = lr_take(arena, variables, sizeof(double));
    if (objective->gradient || objective->lassos)
        at.linear = lr_take(arena, variables, sizeof(lr_dd));
    at.face.noise = lr_take(arena, variables, sizeof(double));
    at.face.free = lr_take(arena, variables, sizeof(size_t));
    at.start = lr_take(arena, variables, sizeof(lr_dd));
    at.gradient = lr_take_zeros(arena, variables, sizeof(double));
    at.step = lr_take(arena, variables, sizeof(double));
    at.work = lr_take(arena, variables, sizeof(double));
    at.barred = lr_take_zeros(arena, variables, sizeof(bool));
    LR_TRY(arena->status);
    memcpy(at.start, tableau->w, variables * sizeof(lr_dd));
    memcpy(at.lower, tableau->lower, variables * sizeof(double));
    memcpy(at.upper, tableau->upper, variables * sizeof(double));
    LR_TRY(lr_tableau_satisfy(arena, tableau));
    for (size_t j = 0; at.linear && j < variables; j++)
        take_side(&at, j, tableau->w[j].hi < 0 || at.upper[j] <= 0 ? -1 : 1);
    choose_roles(tableau);
    factor_face(&at, least_distance);
    LR_TRY(descend(arena, &at));
    bool too_low;
    if (lr_tableau_follow(tableau, &too_low) != LINREG_NOWHERE) { /* by rounding */
        memcpy(tableau->lower, at.lower, variables * sizeof(double));
        memcpy(tableau->upper, at.upper, variables * sizeof(double));
        LR_TRY(lr_tableau_satisfy(arena, tableau));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
