/* Bounds, equalities and an L1 penalty, from a summary.

   They change nothing in the pass over the rows, since |y - X w|^2 is |z - R w|^2 plus a constant
   for every w. Equalities are a change of variables: the tableau gives the basic ones in terms of
   the others, and the active-set method moves those. When a basic variable reaches a breakpoint it
   hands its row to another, and the method starts again, as in Wolfe's reduced-gradient method. A
   pass of refinement does all this again from the exact gradient.

   With origins, the penalty and the constraints are on reported coefficients w = T v, where v are
   those that are fitted (terms/origins.h). Each w that isn't its v becomes one more variable, with
   no data, which an equality ties to them. Pivoting then works in whichever of the two is better
   conditioned.

   For the rank an equality is one more row, with no noise. So it can identify what the data alone
   can't, as when the effects of all of a category's levels add up to 0.

   If the columns of N span the steps that keep the equalities, the covariance is N (N^T X^T X N)^-1
   N^T. That is W W^T for W = N U^-1, where U is the triangle of X N. N comes from elimination, not
   from a projection, so a small variance beside a large one keeps its digits. */
#include "step/constrained.h"

#include "base/random.h"
#include "kernels/precise.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/active_set.h"
#include "step/tableau.h"
#include "terms/origins.h"

/* The exponent of the unit of a variable that has neither data nor a ridge. It is tiny, so that
   such a variable is the first to take up an equality. */
enum {
    NO_EFFECT = -200
};

/* Solving on the rows' side magnifies rounding errors by the sum of each feature's squares over its
   ridge. Up to the first factor 10 digits are left, and up to the second another solve makes up for
   it. */
static const double harmless_wide_loss = 0x1p20, most_wide_loss = 0x1p30;

/* Up to this condition number, each Newton step on a Gram matrix gains at least 6 digits. */
static const double most_gram_condition = 1e5;

/* Beside the length of the fit, the change that is only rounding, in a first solve and in a
   correction. A coefficient of an exact fit comes within `round_off_gain` of its true value. */
static const double least_gain = 4 * LR_ROUNDOFF, least_corrected_gain = 512 * LR_DD_SUM_ERROR;
static const double round_off_gain = 0x1p19 * LR_DD_SUM_ERROR;

/* A start that is this many times as far from 0 as the answer leaves its own rounding behind, so
   the method starts again from where it ended. */
static const double furthest_start = 16;

/* Exchanges that save under this share of the L1 penalty leave a duality gap of twice as much. */
static const double least_saving = 0x1p-30;

/* The reduced problem, as a quadratic programme. A variable is a coefficient in scaled units times
   its unit, a power of 2 that brings its column near length 1. The features' own variables come
   first, and then the tied ones. */
typedef struct lr_program {
    size_t features;
    lr_mat a, z;
    double *units, *ridges, *noise; /* the last two in the variables' units */
    bool wide, solves_twice;
    lr_tableau tableau; /* for the first target */
} program;

/* Gives each reported coefficient to a variable, and writes the rows that tie the new ones. */
static linreg_status tie_reported(lr_arena *arena, const lr_design *design, lr_tableau *tableau,
                                  lr_dd **ties) {
    const size_t features = design->features;
    size_t *owners = lr_take(arena, 2 * features, sizeof(size_t)), variables = features;
    LR_TRY(arena->status);
    for (size_t j = 0; j < features; j++)
        owners[j] = j;
    for (size_t k = 0; design->origins && k < design->lowering_count; k++) {
        const lr_lowering step = design->lowerings[k];
        if (step.to == 0 || design->origins[step.column] == 0 ||
            owners[step.to - 1] == LINREG_NOWHERE)
            continue;
        owners[step.to - 1] = LINREG_NOWHERE;
        owners[variables++] = step.to - 1;
    }
    tableau->owners = owners;
    tableau->variables = variables;
    *ties = lr_take_zeros(arena, variables - features, (variables + 1) * sizeof(lr_dd));
    LR_TRY(arena->status);
    for (size_t k = features; k < variables; k++) {
        lr_dd *row = *ties + (k - features) * (variables + 1);
        row[1 + owners[k]] = lr_dd_of(1);
        lr_shift_terms(design, design->origins, -1, row);
        memmove(row, row + 1, (features + 1) * sizeof *row); /* the intercept takes no part */
        row[k] = lr_dd_of(-1);
    }
    return LINREG_OK;
}

static linreg_status open_program(lr_arena *arena, const lr_system *system, program *small) {
    const lr_problem *problem = system->problem;
    const lr_moments *moments = &system->reduction.moments;
    const bool intercept = problem->design.intercept;
    const lr_mat data = system->rows.factor;
    lr_dd *ties;
    *small = (program){moments->features, .z = lr_cols(data, moments->features, moments->targets),
                       .tableau.problem = problem};
    LR_TRY(tie_reported(arena, &problem->design, &small->tableau, &ties));
    const size_t variables = small->tableau.variables, *owners = small->tableau.owners;
    small->a = lr_take_mat(arena, data.rows, variables);
    small->units = lr_take(arena, variables, sizeof(double));
    small->ridges = lr_take(arena, variables, sizeof(double));
    small->noise = lr_take(arena, variables, sizeof(double));
    int *exponents = lr_take(arena, variables, sizeof(int));
    LR_TRY(arena->status);
    double wide_loss = 0;
    for (size_t k = 0; k < variables; k++) {
        const size_t j = k < small->features ? k : owners[k];
        const bool varies = k == j && lr_column_varies(moments, j, intercept);
        const double ridge =
            owners[k] == j ? fmin(lr_ridge_factor(problem, moments, j), LR_HUGE_SQUARE) : 0;
        const double own = varies ? lr_column_length(moments, j, intercept) : 0;
        const double length = fmax(own, sqrt(ridge));
        const double noise =
            varies ? fmax(lr_column_noise(moments, j, intercept), problem->rank_tolerance * length)
                   : 0;
        const int exponent = length > 0 ? ilogb(length) : NO_EFFECT;
        const double unit = small->units[k] = ldexp(1, exponent);
        exponents[k] = exponent + ilogb(moments->columns[small->features].scale) -
                       ilogb(moments->columns[j].scale);
        small->ridges[k] = ridge / unit / unit;
        small->noise[k] = (noise + LR_SUM_ERROR * sqrt(ridge)) / unit;
        wide_loss += own * own / ridge;
        if (varies)
            lr_kernels()->copy(lr_col(data, j), false, data.rows, 1 / unit, 0, lr_col(small->a, k));
    }
    small->tableau.exponents = exponents;
    LR_TRY(lr_tableau_init(arena, ties, variables - small->features, &small->tableau));
    small->wide = wide_loss < most_wide_loss && 2 * data.rows < variables &&
                  small->tableau.rows == 0 && !lr_has_l1(&problem->penalty);
    small->solves_twice = small->wide && wide_loss > harmless_wide_loss;
    return LINREG_OK;
}

/* Minimising. The active-set method sees each variable's move from where the tableau has it, so
   that a correction can be far under the coefficients' last digits. */

typedef struct {
    const program *small;
    lr_tableau tableau;
    /* At `start` the residual is z, or 0 if that is NULL, and the objective has this gradient
       besides. A first solve has the one, and a correction the other, which it knows better. */
    lr_dd *start, *gradient;
    const double *z;
    double fit; /* the length of the target's column */
    lr_quadratic q;
    lr_vectors columns;
    lr_mat basics; /* the basic variables' columns */
    double *lengths, *noise;
    lr_dd *linear;
    lr_active_set set;
    size_t moves_left;
    bool *barred; /* it became basic to leave a breakpoint, and rounding sent it back */
} search;

static bool is_between_breakpoints(const search *at, size_t j) {
    const double w = at->tableau.w[j].hi;
    return w > at->tableau.lower[j] && w < at->tableau.upper[j] &&
           (w != 0 || at->q.coordinates[j].lasso == 0);
}

/* Pivots until no variable between breakpoints has a large factor; and `at_first` until none has
   any in the row of a basic one that is at a breakpoint. */
static void balance(search *at, bool at_first) {
    lr_tableau *tableau = &at->tableau;
    for (size_t row = 0; row < tableau->rows && lr_count_cells(&at->columns, tableau->variables);) {
        const lr_dd *cells = lr_tableau_row(tableau, row);
        const bool is_held = at_first && !is_between_breakpoints(at, tableau->basic[row]);
        double largest = is_held ? 0 : LR_LARGEST_TIE;
        size_t best = LINREG_NOWHERE;
        for (size_t j = 0; j < tableau->variables; j++)
            if (fabs(cells[j].hi) > largest && is_between_breakpoints(at, j)) {
                largest = fabs(cells[j].hi);
                best = j;
            }
        if (best != LINREG_NOWHERE)
            lr_tableau_pivot(tableau, row, best);
        row = best != LINREG_NOWHERE ? 0 : row + 1;
    }
}

/* Column j becomes what a unit of variable j does to the fit, once the basic variables have
   followed. Their ridges are rows of it. */
static void eliminate_from_columns(search *at) {
    const program *small = at->small;
    const lr_tableau *tableau = &at->tableau;
    const lr_mat a = lr_mat_of(at->columns.values, at->columns.length, tableau->variables);
    lr_mat_clear(lr_part(a, small->a.rows, 0, a.rows - small->a.rows, a.cols));
    lr_mat_copy(small->a, a);
    memcpy(at->noise, small->noise, a.cols * sizeof(double));
    for (size_t i = 0; i < tableau->rows; i++) {
        const size_t basic = tableau->basic[i];
        if (a.rows > small->a.rows)
            lr_col(a, basic)[small->a.rows + i] = sqrt(small->ridges[basic]);
        lr_mat_copy(lr_cols(a, basic, 1), lr_cols(at->basics, i, 1));
        for (size_t j = 0; j < a.cols; j++) {
            const double tie = lr_col(at->q.ties, j)[i] = lr_tableau_row(tableau, i)[j].hi;
            at->noise[j] += fabs(tie) * small->noise[basic];
        }
    }
    lr_count_cells(&at->columns, a.rows * a.cols * (1 + tableau->rows));
    lr_gemm(-1, at->basics, LR_AS_IS, at->q.ties, LR_AS_IS, 1, a);
    for (size_t j = 0; j < a.cols; j++)
        at->lengths[j] = lr_norm(lr_col(a, j), a.rows);
}

/* Writes the rest of the problem in the moves. A basic variable stays on one side of 0, where its
   L1 penalty is linear. */
static void eliminate_from_terms(search *at) {
    const lr_tableau *tableau = &at->tableau;
    const lr_mat a = at->small->a;
    lr_quadratic *q = &at->q;
    memset(q->residual, 0, at->columns.length * sizeof(double));
    if (at->z)
        memcpy(q->residual, at->z, a.rows * sizeof(double));
    q->working.count = 0;
    for (size_t j = 0; j < a.cols; j++) {
        const lr_dd w = tableau->w[j];
        lr_coordinate *c = &q->coordinates[j];
        *c = (lr_coordinate){c->lasso, -w.hi, 0, tableau->lower[j] - w.hi - w.lo,
                             tableau->upper[j] - w.hi - w.lo};
        q->w[j] = 0;
        lr_axpy(lr_dd_subtract(at->start[j], w).hi, lr_col(a, j), q->residual, a.rows);
        at->set.sides[j] = lr_side(*c, w.hi != 0 ? w.hi : at->set.sides[j]);
        const double l1_slope = tableau->is_basic[j] ? at->set.sides[j] * c->lasso : 0;
        at->linear[j] = lr_dd_subtract(lr_dd_subtract(at->gradient[j], lr_dd_of(l1_slope)),
                                       lr_dd_multiply(lr_dd_of(q->ridges[j]), w));
        if (!tableau->is_basic[j] && !at->barred[j])
            q->working.features[q->working.count++] = j;
    }
    for (size_t i = 0; i < tableau->rows; i++)
        lr_precise_kernels()->axpy(lr_dd_scale(at->linear[tableau->basic[i]], -1),
                                   lr_tableau_row(tableau, i), at->linear, a.cols);
    for (size_t j = 0; j < a.cols; j++)
        q->coordinates[j].linear = at->linear[j].hi;
}

/* Only a gradient's own rounding error is allowed as a violation. */
static void find_gradient(search *at) {
    const lr_quadratic *q = &at->q;
    const double residual = lr_norm(q->residual, at->columns.length) + q->least_gain;
    lr_vectors_dot(&at->columns, (lr_subset){NULL, at->columns.count}, q->residual, q->gradient);
    for (size_t j = 0; j < at->columns.count; j++) {
        const lr_coordinate c = q->coordinates[j];
        q->allowed[j] = LR_SUM_ERROR * (q->lengths[j] * residual + fabs(c.linear) + c.lasso +
                                        q->ridges[j] * fabs(q->w[j]));
    }
}

static linreg_status move_until_pivot(lr_arena *arena, search *at) {
    lr_drop_members(&at->set);
    lr_take_members(&at->set);
    do {
        if (at->moves_left-- == 0)
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "the constraints are too nearly dependent to be solved");
        find_gradient(at);
    } while (arena->status == LINREG_OK && lr_active_set_move(&at->set) && at->set.row == SIZE_MAX);
    return arena->status;
}

/* Adds a variable's move to it, and puts it exactly on a breakpoint that it has reached. */
static void take_move(const search *at, size_t j) {
    const lr_coordinate c = at->q.coordinates[j];
    const double move = at->q.w[j];
    lr_dd *w = &at->tableau.w[j];
    *w = !lr_is_at_breakpoint(c, move)   ? lr_dd_add(*w, lr_dd_of(move))
         : move == c.zero && c.lasso > 0 ? lr_dd_of(0)
         : move == c.lower               ? lr_dd_of(at->tableau.lower[j])
                                         : lr_dd_of(at->tableau.upper[j]);
}

/* Takes all the moves, and returns whether any was more than rounding. */
static bool take_moves(search *at) {
    bool gained = false, too_low;
    for (size_t k = 0; k < at->q.working.count; k++) {
        const size_t j = at->q.working.features[k];
        gained |= fabs(at->q.w[j]) * (at->lengths[j] + sqrt(at->q.ridges[j])) > at->q.least_gain;
        take_move(at, j);
    }
    lr_tableau_follow(&at->tableau, &too_low);
    if (at->set.row != SIZE_MAX && at->set.blocked)
        take_move(at, at->tableau.basic[at->set.row]);
    return gained;
}

/* Where several breakpoints meet, pivots stall. Then the margins are no longer drawn afresh, and
   so lead the search out. */
static linreg_status descend(lr_arena *arena, search *at) {
    lr_tableau *tableau = &at->tableau;
    lr_active_set *set = &at->set;
    at->moves_left = 1000 + 100 * tableau->variables;
    size_t stalls = 0, unblocked = LINREG_NOWHERE;
    for (uint64_t random = 0;;) {
        balance(at, false);
        set->stalled = stalls > tableau->rows;
        for (size_t j = 0; j < tableau->variables && !set->stalled; j++)
            set->margins[j] = tableau->is_basic[j] ? 1 + (double)lr_random(&random) * 0x1p-64 : 0;
        eliminate_from_columns(at);
        eliminate_from_terms(at);
        LR_TRY(at->small->wide ? lr_minimise_wide(arena, &at->q) : move_until_pivot(arena, at));
        stalls = take_moves(at) ? 0 : stalls + 1;
        if (set->row == SIZE_MAX)
            return LINREG_OK;
        if (stalls == 0)
            memset(at->barred, 0, tableau->variables * sizeof(bool));
        else if (set->blocked && !set->settled && tableau->basic[set->row] == unblocked)
            at->barred[unblocked] = true;
        unblocked = set->blocked ? LINREG_NOWHERE : set->entering;
        bool too_low;
        lr_tableau_pivot(tableau, set->row, set->entering);
        lr_tableau_follow(tableau, &too_low);
    }
}

/* Prepares a first solve, or if `corrects` a correction, from a w of 0. A correction needs no
   exchange, since the first solve has made them all. The result can't be moved. */
static linreg_status open_search(lr_arena *arena, const lr_system *system, size_t target,
                                 bool corrects, search *at) {
    const program *small = system->program;
    const lr_moments *moments = &system->reduction.moments;
    const lr_column *targets = moments->columns + moments->features;
    const size_t variables = small->a.cols, ties = small->tableau.rows;
    const bool has_ridge = lr_has_ridge(&system->problem->penalty);
    const bool exchanges = lr_has_l1(&system->problem->penalty) && !corrects;
    const size_t rows = small->a.rows + (has_ridge ? ties : 0);
    const size_t most = lr_min(variables - ties, has_ridge ? variables : rows + exchanges);
    LR_TRY(lr_check_factor_size(small->wide ? 0 : most, most, 0));
    *at = (search){small, .z = corrects ? NULL : lr_col(small->z, target)};
    at->fit = lr_norm(lr_col(small->z, target), small->z.rows);
    LR_TRY(lr_tableau_copy(arena, &small->tableau,
                           ilogb(targets[target].scale) - ilogb(targets->scale), &at->tableau));
    const lr_mat values = lr_take_mat(arena, variables, 5);
    at->start = lr_take_zeros(arena, variables, 3 * sizeof(lr_dd));
    at->basics = lr_take_mat(arena, rows, ties);
    at->barred = lr_take_zeros(arena, variables, sizeof(bool));
    at->columns = lr_dense_vectors(lr_take_mat(arena, rows, variables));
    at->q = (lr_quadratic){&at->columns,
                           small->ridges,
                           .coordinates = lr_take_zeros(arena, variables, sizeof(lr_coordinate)),
                           .residual = lr_take(arena, rows, sizeof(double)),
                           .working.features = lr_take(arena, variables, sizeof(size_t)),
                           .ties = lr_take_mat(arena, ties, variables),
                           .basic = at->tableau.basic,
                           .least_gain = (corrects ? least_corrected_gain : least_gain) * at->fit,
                           .least_saving = exchanges ? least_saving : INFINITY};
    LR_TRY(lr_active_set_init(arena, &at->q, small->wide ? 0 : most, &at->set));
    at->gradient = at->start + variables;
    at->linear = at->gradient + variables;
    at->q.lengths = at->lengths = lr_col(values, 0);
    at->q.noise = at->noise = lr_col(values, 1);
    at->q.w = lr_col(values, 2);
    at->q.gradient = lr_col(values, 3);
    at->q.allowed = lr_col(values, 4);
    at->columns.arena = arena;
    at->columns.triangular = ties == 0 && rows == variables;
    at->set.careful = !(system->condition < most_gram_condition);
    for (size_t k = 0; k < variables; k++) {
        const size_t j = small->tableau.owners[k];
        if (j != LINREG_NOWHERE)
            at->q.coordinates[k].lasso = fmin(
                lr_lasso_factor(system->problem, moments, j, target) / small->units[k], LR_HUGE);
    }
    return LINREG_OK;
}

static double length_of_terms(const search *at) {
    double sum = at->fit;
    for (size_t j = 0; j < at->tableau.variables; j++)
        sum += fabs(at->tableau.w[j].hi);
    return sum;
}

/* Minimises from the tableau's w, which need not be feasible. Where there are many minima,
   dependent variables stay where they were. */
static linreg_status minimise(lr_arena *arena, search *at) {
    balance(at, true);
    LR_TRY(lr_tableau_satisfy(arena, &at->tableau));
    const double start = length_of_terms(at);
    LR_TRY(descend(arena, at));
    if (start > furthest_start * length_of_terms(at) || (at->small->solves_twice && at->z))
        LR_TRY(descend(arena, at));
    return lr_tableau_satisfy(arena, &at->tableau); /* which only rounding can have undone */
}

/* Sets a target's coefficients from the tableau, and with origins its reported ones. */
static linreg_status write_coefficients(const search *at, lr_dd *w, lr_dd *reported) {
    for (size_t k = 0; k < at->tableau.variables; k++) {
        const size_t owner = at->tableau.owners[k];
        const lr_dd value = lr_dd_scale(at->tableau.w[k], 1 / at->small->units[k]);
        LR_TRY(lr_check_forced(k < at->small->features ? k : owner, at->tableau.w[k].hi));
        if (k < at->small->features)
            w[k] = value;
        if (reported && owner != LINREG_NOWHERE)
            reported[owner] = value;
    }
    return LINREG_OK;
}

/* Shares the fit among dependent features as it is without constraints, if their bounds allow. */
static linreg_status shorten(lr_arena *arena, const lr_system *system, search *at) {
    const double *units = at->small->units;
    double *shortest = lr_take(arena, system->active, sizeof(double));
    LR_TRY(arena->status);
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        shortest[place] = at->tableau.w[j].hi / units[j] * system->lengths[j];
    }
    LR_TRY(lr_minimise_norm(arena, system, shortest));
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        shortest[place] = shortest[place] / system->lengths[j] * units[j];
        if (system->states[j] == LINREG_STATE_DEPENDENT &&
            !(shortest[place] >= at->tableau.lower[j] && shortest[place] <= at->tableau.upper[j]))
            return LINREG_OK;
    }
    for (size_t place = 0; place < system->active; place++)
        if (system->states[system->order[place]] == LINREG_STATE_DEPENDENT)
            at->tableau.w[system->order[place]] = lr_dd_of(shortest[place]);
    return minimise(arena, at);
}

/* Stacks the rows on the equalities that restrict features that vary. A constant feature takes up
   its row by itself. */
static linreg_status stack_equalities(lr_arena *arena, lr_system *system, lr_reduction *rows) {
    const program *small = system->program;
    const lr_tableau *tableau = &small->tableau;
    lr_mat more = lr_take_mat(arena, tableau->rows, rows->factor.cols);
    LR_TRY(arena->status);
    for (size_t i = 0; i < tableau->rows; i++) {
        if (tableau->basic[i] >= small->features ||
            !lr_column_varies(&rows->moments, tableau->basic[i], system->problem->design.intercept))
            continue;
        for (size_t j = 0; j < small->features; j++)
            lr_col(more, j)[system->restrictions] =
                lr_tableau_row(tableau, i)[j].hi * small->units[j];
        system->restrictions++;
    }
    more.rows = system->restrictions;
    return lr_append_rows(arena, more, rows);
}

linreg_status lr_solve_constrained(lr_arena *arena, lr_system *system,
                                   const lr_estimate *estimate) {
    const lr_problem *problem = system->problem;
    program *small = lr_take(arena, 1, sizeof *small);
    LR_TRY(arena->status);
    LR_TRY(open_program(arena, system, small));
    system->program = small;
    lr_reduction stacked = system->rows;
    if (problem->constraints.equalities > 0 && !lr_has_ridge(&problem->penalty))
        LR_TRY(stack_equalities(arena, system, &stacked));
    lr_mat unconstrained;
    LR_TRY(lr_system_factor(arena, system, stacked.factor, &unconstrained));
    LR_TRY(lr_measure_wide_ridge(arena, system));
    system->restrictions = lr_min(system->restrictions, system->basic);
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t target = 0; target < small->z.cols; target++) {
        const size_t first = target * small->features;
        search at;
        LR_TRY(open_search(arena, system, target, false, &at));
        LR_TRY(minimise(arena, &at));
        if (system->basic < system->active && !lr_has_l1(&problem->penalty))
            LR_TRY(shorten(arena, system, &at));
        LR_TRY(write_coefficients(&at, estimate->coefficients + first,
                                  estimate->reported ? estimate->reported + first : NULL));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}

/* Whether moving a variable by `distance` would show in the last digit of an equality. */
static bool is_needed(const lr_tableau *tableau, size_t j, double distance) {
    for (size_t i = 0; i < tableau->rows; i++) {
        const lr_dd *cells = lr_tableau_row(tableau, i);
        if (fabs(cells[j].hi) * distance > LR_UNSEEN * fabs(tableau->w[tableau->basic[i]].hi))
            return true;
    }
    return false;
}

/* Refinement brings a coefficient of an exact fit ever nearer to its bound, or to 0. This puts it
   there. */
static void round_off(const lr_tableau *tableau, double error) {
    for (size_t j = 0; j < tableau->variables; j++) {
        const double lower = tableau->lower[j], upper = tableau->upper[j], w = tableau->w[j].hi;
        const double marks[] = {lower, upper, fmin(fmax(0, lower), upper)};
        for (size_t k = 0; k < 3; k++) {
            const double distance = fabs(w - marks[k]);
            if (distance > 0 && distance <= error && !is_needed(tableau, j, distance))
                tableau->w[j] = lr_dd_of(marks[k]);
        }
    }
}

linreg_status lr_correct_constrained(lr_arena *arena, const lr_system *system, size_t target,
                                     const lr_dd *gradient, lr_correction *correction) {
    const program *small = system->program;
    const lr_mark mark = lr_arena_mark(arena);
    search at;
    double *change = lr_take_zeros(arena, small->a.rows, sizeof(double));
    LR_TRY(open_search(arena, system, target, true, &at));
    for (size_t k = 0; k < small->a.cols; k++) {
        const bool is_tied = k >= small->features;
        const lr_dd w = is_tied ? correction->reported[at.tableau.owners[k]] : correction->w[k];
        at.start[k] = at.tableau.w[k] = lr_dd_scale(w, small->units[k]);
        at.gradient[k] = is_tied ? lr_dd_of(0) : lr_dd_scale(gradient[k], 1 / small->units[k]);
    }
    LR_TRY(minimise(arena, &at));
    if (!lr_is_penalised(&system->problem->penalty))
        round_off(&at.tableau, round_off_gain * at.fit);
    for (size_t k = 0; k < small->a.cols; k++) {
        const double step = lr_dd_subtract(at.tableau.w[k], at.start[k]).hi;
        lr_axpy(step, lr_col(small->a, k), change, small->a.rows);
        correction->ridge_squares += small->ridges[k] * step * step;
    }
    correction->fit_squares = lr_dot(change, change, small->a.rows);
    LR_TRY(write_coefficients(&at, correction->w, correction->reported));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* The covariance under equalities. */

/* Pivots until every basic variable that varies is in the system's basis, since its dependent
   features are held at 0 here. `places` has each feature's place in the system's order. */
static bool pivot_into_basis(const lr_system *system, const size_t *places, lr_tableau *tableau) {
    for (size_t i = 0; i < tableau->rows; i++) {
        const lr_dd *cells = lr_tableau_row(tableau, i);
        const size_t basic = tableau->basic[i];
        if (basic >= system->program->features)
            continue;
        if (places[basic] >= system->active && system->problem->design.intercept &&
            system->reduction.moments.columns[basic].mean.hi != 0)
            return false; /* a constant trades its share of the equality with the intercept */
        if (places[basic] < system->basic || places[basic] >= system->active)
            continue;
        size_t best = system->order[0];
        for (size_t place = 0; place < system->basic; place++)
            if (fabs(cells[system->order[place]].hi) > fabs(cells[best].hi))
                best = system->order[place];
        if (system->basic == 0 || cells[best].hi == 0)
            return false;
        lr_tableau_pivot(tableau, i, best);
    }
    return true;
}

/* Writes N into the first columns of w, and returns them. */
static lr_mat null_space(const lr_system *system, const lr_tableau *tableau, const size_t *places,
                         lr_mat w) {
    const double *units = system->program->units;
    size_t count = 0;
    for (size_t place = 0; place < system->basic; place++) {
        const size_t j = system->order[place];
        if (tableau->is_basic[j])
            continue;
        double *move = lr_col(w, count++);
        move[place] = system->lengths[j] / units[j];
        for (size_t i = 0; i < tableau->rows; i++) {
            const size_t basic = tableau->basic[i];
            if (places[basic] < system->basic)
                move[places[basic]] =
                    -lr_tableau_row(tableau, i)[j].hi * (system->lengths[basic] / units[basic]);
        }
    }
    return lr_cols(w, 0, count);
}

linreg_status lr_restriction(lr_arena *arena, const lr_system *system, lr_mat w) {
    const lr_moments *moments = &system->reduction.moments;
    size_t *places = lr_take(arena, system->program->a.cols, sizeof(size_t));
    double *tau = lr_take(arena, system->basic, sizeof(double));
    const lr_mat room = lr_take_mat(arena, system->basic, system->basic);
    lr_tableau tableau;
    LR_TRY(lr_tableau_copy(arena, &system->program->tableau, 0, &tableau));
    for (size_t place = 0; place < tableau.variables; place++)
        places[place < moments->features ? system->order[place] : place] = place;
    const bool known = pivot_into_basis(system, places, &tableau);
    for (size_t j = 0; j < w.cols; j++)
        lr_kernels()->fill(known ? 0 : NAN, lr_col(w, j), w.rows);
    if (!known)
        return LINREG_OK;
    const lr_mat n = null_space(system, &tableau, places, w), u = lr_cols(room, 0, n.cols);
    LR_TRY(lr_progress(arena, (double)(n.rows * n.cols) * (double)n.rows));
    lr_gemm(1, lr_cols(system->factor, 0, n.rows), LR_AS_IS, n, LR_AS_IS, 0, u);
    LR_TRY(lr_qr(arena, u, tau, NULL));
    lr_solve_right(n, lr_part(u, 0, 0, n.cols, n.cols), LR_AS_IS);
    return LINREG_OK;
}
