/* Bounds, equalities and an L1 penalty beside them.

   They change nothing in the pass over the rows, since |y - X w|^2 is |z - R w|^2 plus a constant
   for every w. The active-set method solves that small problem (active_set.c). A pass of refinement
   solves it again from the exact gradient, and so may still free or hold a variable.

   With origins, the ridge and the constraints are on reported coefficients w = T v, where v are
   those that are fitted (terms/origins.h). Each w that isn't its v becomes one more variable, with
   no data, which an equality ties to them. Pivoting then works in whichever of the two is better
   conditioned.

   For the rank an equality is one more row, with no noise. So it can identify what the data alone
   can't, as when the effects of all of a category's levels add up to 0.

   If the columns of N span the steps that keep the equalities, the covariance is N (N^T X^T X N)^-1
   N^T. That is W W^T for W = N U^-1, where U is the triangle of X N. N comes from elimination, not
   from a projection, so a small variance beside a large one keeps its digits. */
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/system.h"
#include "step/tableau.h"
#include "terms/origins.h"

/* The exponent of the unit of a feature that has no effect on the objective. It is tiny, so that
   such a feature is the first to take up an equality. */
enum {
    NO_EFFECT = -200
};

/* Solving on the rows' side magnifies rounding errors by the sum of each feature's squares over its
   ridge. One correction makes up for a factor as large as this. */
static const double most_wide_loss = 0x1p30;

/* Beside the length of the fit, the change that is only rounding, in a first solve and in a
   correction. */
static const double least_gain = 4 * LR_ROUNDOFF, least_corrected_gain = 512 * LR_DD_SUM_ERROR;

/* The reduced problem, as a quadratic programme. A variable is a coefficient in scaled units times
   its unit, a power of 2 that brings its column near length 1. */
typedef struct lr_program {
    size_t features, variables; /* the features' come first, and then the tied ones */
    size_t *owners, *places;    /* the tableau's owners, and the variable that each feature owns */
    lr_dd *tied;                /* their coefficients, for each target */
    lr_mat rows;                /* [A Z], with the ridge among the rows unless it is `wide` */
    bool wide;
    double *units, *noise, *ridges, *roots; /* a root is in the variable's unit */
    lr_tableau tableau;                     /* for the first target */
} program;

static lr_dd *coefficient_of(const program *small, size_t target, const lr_dd *w, size_t k) {
    return k < small->features
               ? (lr_dd *)w + k
               : small->tied + target * (small->variables - small->features) + k - small->features;
}

/* Numbers the variables, and writes the rows T v - w = 0. */
static linreg_status tie_reported(lr_arena *arena, const lr_problem *problem, program *small,
                                  lr_dd **ties) {
    const lr_design *design = &problem->design;
    const size_t features = small->variables = small->features = design->features;
    small->owners = lr_take(arena, 2 * features, sizeof(size_t));
    small->places = lr_take(arena, features, sizeof(size_t));
    LR_TRY(arena->status);
    for (size_t j = 0; j < features; j++)
        small->owners[j] = small->places[j] = j;
    for (size_t k = 0; design->origins && k < design->lowering_count; k++) {
        const lr_lowering step = design->lowerings[k];
        if (step.to == 0 || design->origins[step.column] == 0 ||
            small->places[step.to - 1] >= features)
            continue;
        small->owners[step.to - 1] = LINREG_NOWHERE;
        small->owners[small->variables] = step.to - 1;
        small->places[step.to - 1] = small->variables++;
    }
    const size_t count = small->variables - features;
    small->tied = lr_take_zeros(arena, count, problem->targets * sizeof(lr_dd));
    *ties = lr_take_zeros(arena, count, (small->variables + 1) * sizeof(lr_dd));
    LR_TRY(arena->status);
    for (size_t k = 0; k < count; k++) {
        lr_dd *row = *ties + k * (small->variables + 1);
        row[1 + small->owners[features + k]] = lr_dd_of(1);
        lr_shift_terms(design, design->origins, -1, row);
        memmove(row, row + 1, (features + 1) * sizeof *row); /* the intercept takes no part */
        row[features + k] = lr_dd_of(-1);
    }
    return LINREG_OK;
}

/* Chooses the variables and their units, and eliminates the equalities in them. */
static linreg_status choose_units(lr_arena *arena, const lr_problem *problem,
                                  const lr_moments *moments, program *small) {
    const bool intercept = problem->design.intercept;
    lr_dd *ties;
    LR_TRY(tie_reported(arena, problem, small, &ties));
    small->units = lr_take(arena, small->variables, sizeof(double));
    small->noise = lr_take(arena, small->variables, sizeof(double));
    small->ridges = lr_take(arena, small->variables, sizeof(double));
    small->roots = lr_take(arena, small->variables, sizeof(double));
    int *exponents = lr_take(arena, small->variables, sizeof(int));
    LR_TRY(arena->status);
    for (size_t k = 0; k < small->variables; k++) {
        const size_t j = k < small->features ? k : small->owners[k];
        const bool varies = k == j && lr_column_varies(moments, j, intercept);
        small->ridges[k] =
            small->places[j] == k ? fmin(lr_ridge_factor(problem, moments, j), LR_HUGE_SQUARE) : 0;
        const double root = sqrt(small->ridges[k]);
        const double length = fmax(varies ? lr_column_length(moments, j, intercept) : 0, root);
        const double noise =
            varies ? fmax(lr_column_noise(moments, j, intercept), problem->rank_tolerance * length)
                   : 0;
        const int exponent = length > 0 ? ilogb(length) : NO_EFFECT;
        exponents[k] = exponent + ilogb(moments->columns[moments->features].scale) -
                       ilogb(moments->columns[j].scale);
        small->units[k] = ldexp(1, exponent);
        small->roots[k] = root / small->units[k];
        small->noise[k] = noise / small->units[k] + LR_SUM_ERROR * small->roots[k];
    }
    small->tableau = (lr_tableau){problem, exponents, small->owners, .variables = small->variables};
    return lr_tableau_init(arena, ties, small->variables - small->features, &small->tableau);
}

/* The reduction's rows, and without an intercept one more that undoes their centring. Returns the
   sum of their features' squares, each over its ridge. */
static double gather_data(const lr_problem *problem, const lr_reduction *reduction,
                          const program *small, lr_mat rows) {
    const lr_moments *moments = &reduction->moments;
    double squares = 0;
    for (size_t j = 0; j < reduction->factor.cols; j++) {
        const bool feature = j < moments->features;
        double shrink = feature ? 1 / small->units[j] : 1,
               *column = lr_col(rows, feature ? j : j - small->features + small->variables);
        if (feature && !lr_column_varies(moments, j, problem->design.intercept))
            shrink = 0;
        lr_kernels()->copy(lr_col(reduction->factor, j), false, reduction->factor.rows, shrink, 0,
                           column);
        if (rows.rows > reduction->factor.rows)
            column[rows.rows - 1] = shrink * sqrt(moments->weight) * moments->columns[j].mean.hi;
        if (feature)
            squares += lr_dot(column, column, rows.rows) / (small->roots[j] * small->roots[j]);
    }
    return squares;
}

/* Brings rows to a triangle, if they are as many as its columns. Its first `top` rows are one
   already. */
static linreg_status triangulate(lr_arena *arena, size_t features, size_t top, lr_mat *rows) {
    const lr_mat all = *rows;
    if (all.rows < features)
        return LINREG_OK;
    *rows = top == features ? lr_part(all, 0, 0, top, all.cols)
                            : lr_take_mat(arena, features, all.cols);
    LR_TRY(arena->status);
    top = top == features ? top : 0;
    return lr_qr_update(arena, *rows, lr_part(all, top, 0, all.rows - top, all.cols), false, NULL);
}

static linreg_status open_program(lr_arena *arena, const lr_reduction *reduction,
                                  const lr_problem *problem, program *small) {
    LR_TRY(choose_units(arena, problem, &reduction->moments, small));
    const size_t variables = small->variables, targets = reduction->moments.targets;
    const lr_mat data = small->rows = lr_take_mat(
        arena, reduction->factor.rows + !problem->design.intercept, variables + targets);
    LR_TRY(arena->status);
    const double loss = gather_data(problem, reduction, small, data);
    small->wide = loss < most_wide_loss && 2 * data.rows < variables && small->tableau.rows == 0 &&
                  !lr_has_l1(&problem->penalty);
    if (small->wide || !lr_has_ridge(&problem->penalty))
        return triangulate(arena, variables, reduction->factor.rows, &small->rows);
    LR_TRY(lr_check_factor_size(variables, variables, targets));
    small->rows = lr_take_mat(arena, variables, data.cols);
    LR_TRY(arena->status);
    for (size_t k = 0; k < variables; k++)
        lr_col(small->rows, k)[k] = small->roots[k];
    return lr_qr_update(arena, small->rows, data, false, NULL);
}

/* Stacks a reduction on the equalities that restrict features that vary, and counts those. A
   constant feature takes up its row by itself. */
static linreg_status stack_equalities(lr_arena *arena, const program *small,
                                      lr_reduction *reduction, size_t *count) {
    const lr_tableau *tableau = &small->tableau;
    const lr_mat own = reduction->factor,
                 both = lr_take_mat(arena, own.rows + tableau->rows, own.cols);
    LR_TRY(arena->status);
    lr_mat_copy(own, both);
    for (size_t i = 0; i < tableau->rows; i++) {
        if (tableau->basic[i] >= small->features ||
            !lr_column_varies(&reduction->moments, tableau->basic[i],
                              tableau->problem->design.intercept))
            continue;
        for (size_t j = 0; j < reduction->moments.features; j++)
            lr_col(both, j)[own.rows + *count] = lr_tableau_row(tableau, i)[j].hi * small->units[j];
        ++*count;
    }
    reduction->factor = lr_part(both, 0, 0, own.rows + *count, own.cols);
    return triangulate(arena, reduction->moments.features, own.rows, &reduction->factor);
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
static void round_off(lr_tableau *tableau, double error) {
    for (size_t j = 0; j < tableau->variables; j++) {
        const double marks[] = {tableau->lower[j], tableau->upper[j], 0}, w = tableau->w[j].hi;
        for (size_t k = 0; k < 3; k++) {
            const double distance = fabs(w - marks[k]);
            if (distance > 0 && distance <= error && !is_needed(tableau, j, distance))
                tableau->w[j] = lr_dd_of(marks[k]);
        }
        lr_keep_in_bounds(tableau, j);
    }
}

/* Minimises from a target's coefficients, and replaces them. */
static linreg_status minimise(lr_arena *arena, const lr_system *system, size_t target,
                              lr_old_quadratic objective, lr_dd *w) {
    const program *small = system->program;
    const lr_problem *problem = system->problem;
    const lr_moments *moments = &system->reduction.moments;
    const lr_column *targets = moments->columns + moments->features;
    lr_tableau tableau;
    double *lassos = lr_take(arena, small->variables, sizeof(double));
    LR_TRY(lr_tableau_copy(arena, &small->tableau,
                           ilogb(targets[target].scale) - ilogb(targets->scale), &tableau));
    for (size_t j = 0; j < tableau.variables; j++) {
        lassos[j] =
            j < small->features
                ? fmin(lr_lasso_factor(problem, moments, j, target) / small->units[j], LR_HUGE)
                : 0;
        tableau.w[j] = lr_dd_scale(*coefficient_of(small, target, w, j), small->units[j]);
    }
    objective.a = lr_cols(small->rows, 0, tableau.variables);
    objective.noise = small->noise;
    objective.lassos = lr_has_l1(&problem->penalty) ? lassos : NULL;
    LR_TRY(small->wide ? lr_minimise_wide(arena, &objective, small->roots, &tableau)
                       : lr_minimise_within(arena, &objective, &tableau));
    if (objective.gradient && !lr_is_penalised(&problem->penalty))
        round_off(&tableau, 1024 * objective.least_gain);
    for (size_t j = 0; j < tableau.variables; j++) {
        LR_TRY(lr_check_forced(j, tableau.w[j].hi));
        *coefficient_of(small, target, w, j) = lr_dd_scale(tableau.w[j], 1 / small->units[j]);
    }
    return LINREG_OK;
}

/* A wide problem is solved only from a w of 0. */
static linreg_status solve_from(lr_arena *arena, const lr_system *system, size_t target, lr_dd *w) {
    const program *small = system->program;
    const size_t variables = small->variables, rows = small->rows.rows;
    const double *z = lr_col(small->rows, variables + target);
    double *residual = lr_take(arena, rows, sizeof(double));
    lr_dd *gradient = lr_take(arena, variables, sizeof(lr_dd));
    LR_TRY(arena->status);
    memcpy(residual, z, rows * sizeof(double));
    for (size_t j = 0; j < variables; j++) {
        lr_axpy(-coefficient_of(small, target, w, j)->hi * small->units[j], lr_col(small->rows, j),
                residual, rows);
        gradient[j] = lr_dd_of(small->wide ? lr_dot(lr_col(small->rows, j), z, rows) : 0);
    }
    const lr_old_quadratic objective = {.residual = residual,
                                        .gradient = small->wide ? gradient : NULL,
                                        .least_gain = least_gain * lr_norm(z, rows)};
    return minimise(arena, system, target, objective, w);
}

/* Shares the fit among dependent features as it is without constraints, if their bounds allow. */
static linreg_status shorten(lr_arena *arena, const lr_system *system, size_t target, lr_dd *w) {
    const lr_constraints *constraints = &system->problem->constraints;
    const lr_column *columns = system->reduction.moments.columns;
    double *shortest = lr_take(arena, system->active, sizeof(double));
    LR_TRY(arena->status);
    for (size_t place = 0; place < system->active; place++)
        shortest[place] = w[system->order[place]].hi * system->lengths[system->order[place]];
    LR_TRY(lr_minimise_norm(arena, system, shortest));
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double value = lr_unscale(shortest[place] /= system->lengths[j], columns[j].scale,
                                        columns[constraints->features + target].scale);
        if (system->states[j] == LINREG_STATE_DEPENDENT &&
            !(value >= lr_lower_bounds(constraints)[j] && value <= lr_upper_bounds(constraints)[j]))
            return LINREG_OK;
    }
    for (size_t place = 0; place < system->active; place++)
        if (system->states[system->order[place]] == LINREG_STATE_DEPENDENT)
            w[system->order[place]] = lr_dd_of(shortest[place]);
    return solve_from(arena, system, target, w);
}

linreg_status lr_solve_constrained(lr_arena *arena, const lr_reduction *reduction,
                                   const lr_problem *problem, lr_system *system, lr_mat *w,
                                   lr_dd *coefficients) {
    program *small = lr_take(arena, 1, sizeof *small);
    LR_TRY(arena->status);
    LR_TRY(open_program(arena, reduction, problem, small));
    lr_reduction stacked = *reduction;
    size_t restrictions = 0;
    if (problem->constraints.equalities > 0 && !lr_has_ridge(&problem->penalty))
        LR_TRY(stack_equalities(arena, small, &stacked, &restrictions));
    LR_TRY(lr_system_init(arena, &stacked, problem, system, w));
    system->reduction = *reduction;
    system->restrictions = lr_min(restrictions, system->basic);
    system->program = small;
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t target = 0; target < w->cols; target++) {
        lr_dd *own = coefficients + target * reduction->moments.features;
        LR_TRY(solve_from(arena, system, target, own));
        if (system->basic < system->active && !lr_has_l1(&problem->penalty))
            LR_TRY(shorten(arena, system, target, own));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}

linreg_status lr_correct_constrained(lr_arena *arena, const lr_system *system, size_t target,
                                     const lr_dd *coefficients, lr_dd *moved, double *size) {
    const program *small = system->program;
    const size_t variables = small->variables, rows = small->rows.rows;
    const lr_mark mark = lr_arena_mark(arena);
    lr_dd *gradient = lr_take(arena, 2 * variables, sizeof(lr_dd));
    double *change = lr_take_zeros(arena, rows + variables, sizeof(double));
    LR_TRY(arena->status);
    lr_dd *before = gradient + variables;
    for (size_t j = 0; j < variables; j++) {
        before[j] = *coefficient_of(small, target, coefficients, j);
        const lr_dd of_data = j < small->features ? moved[j] : lr_dd_of(0);
        gradient[j] = lr_dd_scale(
            lr_dd_subtract(of_data, lr_dd_multiply(lr_dd_of(small->ridges[j]), before[j])),
            1 / small->units[j]);
    }
    memcpy(moved, coefficients, small->features * sizeof *moved);
    const double fit = lr_norm(lr_col(small->rows, variables + target), rows);
    LR_TRY(minimise(
        arena, system, target,
        (lr_old_quadratic){.gradient = gradient, .least_gain = least_corrected_gain * fit}, moved));
    for (size_t j = 0; j < variables; j++) {
        const double step = lr_dd_subtract(*coefficient_of(small, target, moved, j), before[j]).hi *
                            small->units[j];
        lr_axpy(step, lr_col(small->rows, j), change, rows);
        change[rows + j] = small->wide ? step * small->roots[j] : 0;
    }
    *size = lr_norm(change, rows + variables);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

lr_dd lr_reported_coefficient(const lr_system *system, size_t target, const lr_dd *coefficients,
                              size_t feature) {
    return *coefficient_of(system->program, target, coefficients, system->program->places[feature]);
}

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
        lr_tableau_pivot(tableau, i, best, LR_HELD);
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
        if (tableau->roles[j] == LR_BASIC)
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
    size_t *places = lr_take(arena, system->program->variables, sizeof(size_t));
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
    LR_TRY(lr_heartbeat(arena, (double)(n.rows * n.cols) * (double)n.rows));
    lr_gemm(1, lr_cols(system->factor, 0, n.rows), LR_AS_IS, n, LR_AS_IS, 0, u);
    LR_TRY(lr_qr(arena, u, tau, NULL));
    lr_solve_right(n, lr_part(u, 0, 0, n.cols, n.cols), LR_AS_IS);
    return LINREG_OK;
}
