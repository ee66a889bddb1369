/* Constraints change nothing in the pass over the rows, since |y - X w|^2 is |z - R w|^2 plus a
   constant for every w. The active-set method solves that small problem (active_set.c). A pass of
   refinement solves it again from the exact gradient, and so may still free or hold a variable. */
#include "step/constrained.h"

#include "linalg/linalg.h"
#include "step/active_set.h"
#include "step/minimum_norm.h"
#include "step/restricted.h"

/* The small problem. A variable is a coefficient in scaled units times a power of 2, its unit. */
typedef struct {
    const lr_system *system;
    lr_mat rows; /* [A Z] */
    double *units, *noise;
    double *roots; /* of the ridge's factors */
    int *exponents;
} program;

static linreg_status choose_units(lr_arena *arena, program *small) {
    const lr_system *system = small->system;
    const lr_moments *moments = &system->reduction.moments;
    const bool intercept = system->problem->design.intercept;
    small->units = lr_take(arena, moments->features, sizeof(double));
    small->noise = lr_take(arena, moments->features, sizeof(double));
    small->roots = lr_take(arena, moments->features, sizeof(double));
    small->exponents = lr_take(arena, moments->features, sizeof(int));
    LR_TRY(arena->status);
    lr_unit_exponents(system->problem, moments, 0, small->exponents);
    const int y = ilogb(moments->columns[moments->features].scale);
    for (size_t j = 0; j < moments->features; j++) {
        const double unit = ldexp(1, small->exponents[j] - y + ilogb(moments->columns[j].scale));
        const bool varies = system->states[j] != LINREG_STATE_CONSTANT;
        small->units[j] = unit;
        small->roots[j] = sqrt(fmin(system->ridge[j], 0x1p900)) / unit;
        small->noise[j] = (varies ? lr_column_noise(moments, j, intercept) / unit : 0) +
                          0x1p-50 * small->roots[j];
    }
    return LINREG_OK;
}

/* The reduction's rows, and without an intercept one more that undoes their centring. */
static void gather_data(const program *small, lr_mat rows) {
    const lr_reduction *reduction = &small->system->reduction;
    const lr_moments *moments = &reduction->moments;
    for (size_t j = 0; j < rows.cols; j++) {
        const bool feature = j < moments->features;
        if (feature && small->system->states[j] == LINREG_STATE_CONSTANT)
            continue;
        const double shrink = feature ? 1 / small->units[j] : 1;
        lr_kernels()->copy(lr_col(reduction->factor, j), false, reduction->factor.rows, shrink, 0,
                           lr_col(rows, j));
        if (rows.rows > reduction->factor.rows)
            lr_col(rows, j)[rows.rows - 1] =
                shrink * sqrt(moments->weight) * moments->columns[j].mean.hi;
    }
}

static linreg_status open_program(lr_arena *arena, const lr_system *system, program *small) {
    const lr_mat factor = system->reduction.factor;
    const size_t features = system->reduction.moments.features;
    *small = (program){.system = system};
    LR_TRY(choose_units(arena, small));
    const lr_mat data = small->rows =
        lr_take_mat(arena, factor.rows + !system->problem->design.intercept, factor.cols);
    LR_TRY(arena->status);
    gather_data(small, data);
    if (lr_has_ridge(&system->problem->penalty)) {
        LR_TRY(lr_check_factor_size(features, features, factor.cols - features));
        small->rows = lr_take_mat(arena, features, factor.cols);
        LR_TRY(arena->status);
        for (size_t j = 0; j < features; j++)
            lr_col(small->rows, j)[j] = small->roots[j];
        return lr_absorb_rows(arena, small->rows, data, false, NULL);
    }
    if (factor.rows < features)
        return LINREG_OK;
    small->rows.rows = features;
    return lr_absorb_rows(arena, small->rows,
                          lr_part(data, features, 0, data.rows - features, data.cols), false, NULL);
}

/* Whether moving a variable by `distance` would show in the last digit of an equality. */
static bool is_needed(const lr_tableau *tableau, size_t j, double distance) {
    for (size_t i = 0; i < tableau->rows; i++) {
        const lr_dd *cells = lr_tableau_row(tableau, i);
        if (fabs(cells[j].hi) * distance > 0x1p-60 * fabs(tableau->w[tableau->basic[i]].hi))
            return true;
    }
    return false;
}

/* Refinement brings a coefficient of an exact fit ever nearer to its bound, or to 0. This puts it
   there. */
static void round_off(lr_tableau *tableau, double reach) {
    for (size_t j = 0; j < tableau->features; j++) {
        const double marks[] = {tableau->lower[j], tableau->upper[j], 0}, w = tableau->w[j].hi;
        for (size_t k = 0; k < 3; k++) {
            const double distance = fabs(w - marks[k]);
            if (distance > 0 && distance <= reach && !is_needed(tableau, j, distance))
                tableau->w[j] = lr_dd_of(marks[k]);
        }
        lr_keep_in_bounds(tableau, j);
    }
}

/* Minimises from a target's coefficients, and replaces them. */
static linreg_status minimise(lr_arena *arena, const program *small, size_t target,
                              lr_quadratic objective, lr_dd *w) {
    const lr_problem *problem = small->system->problem;
    const lr_mark mark = lr_arena_mark(arena);
    lr_tableau tableau;
    lr_unit_exponents(problem, &small->system->reduction.moments, target, small->exponents);
    double *lassos = lr_take(arena, problem->design.features, sizeof(double));
    LR_TRY(lr_tableau_init(arena, problem, small->exponents, &tableau));
    for (size_t j = 0; j < tableau.features; j++) {
        const double lasso = lr_lasso_factor(problem, &small->system->reduction.moments, j, target);
        lassos[j] = fmin(lasso / small->units[j], 0x1p500);
        tableau.w[j] = lr_dd_scale(w[j], small->units[j]);
    }
    objective.lassos = lr_has_l1(&problem->penalty) ? lassos : NULL;
    LR_TRY(lr_minimise_within(arena, &objective, &tableau));
    if (objective.gradient && !lr_is_penalised(&problem->penalty))
        round_off(&tableau, 0x1p10 * objective.least_gain);
    for (size_t j = 0; j < tableau.features; j++) {
        LR_TRY(lr_check_forced(j, tableau.w[j].hi));
        w[j] = lr_dd_scale(tableau.w[j], 1 / small->units[j]);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static linreg_status solve_from(lr_arena *arena, const program *small, size_t target, lr_dd *w) {
    const size_t features = small->system->reduction.moments.features, rows = small->rows.rows;
    const double *z = lr_col(small->rows, features + target);
    double *residual = lr_take(arena, rows, sizeof(double));
    LR_TRY(arena->status);
    memcpy(residual, z, rows * sizeof(double));
    for (size_t j = 0; j < features; j++)
        lr_kernels()->axpy(-w[j].hi * small->units[j], lr_col(small->rows, j), residual, rows);
    const lr_quadratic objective = {lr_cols(small->rows, 0, features), small->noise,
                                    .residual = residual, .least_gain = 0x1p-51 * lr_norm(z, rows)};
    return minimise(arena, small, target, objective, w);
}

/* Shares the fit among dependent features as it is without constraints, if their bounds allow. */
static linreg_status shorten(lr_arena *arena, const program *small, size_t target, lr_dd *w) {
    const lr_system *system = small->system;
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
    return solve_from(arena, small, target, w);
}

linreg_status lr_solve_constrained(lr_arena *arena, const lr_system *system, lr_dd *coefficients) {
    const lr_moments *moments = &system->reduction.moments;
    const lr_mark start = lr_arena_mark(arena);
    program small;
    LR_TRY(open_program(arena, system, &small));
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t target = 0; target < moments->targets; target++) {
        lr_dd *w = coefficients + target * moments->features;
        LR_TRY(solve_from(arena, &small, target, w));
        if (system->basic < system->active && !lr_has_l1(&system->problem->penalty))
            LR_TRY(shorten(arena, &small, target, w));
        lr_arena_rewind(arena, mark);
    }
    lr_arena_rewind(arena, start);
    return LINREG_OK;
}

linreg_status lr_correct_constrained(lr_arena *arena, const lr_system *system, size_t target,
                                     const lr_dd *coefficients, lr_dd *moved, double *size) {
    const size_t features = system->reduction.moments.features;
    const lr_mark mark = lr_arena_mark(arena);
    program small;
    LR_TRY(open_program(arena, system, &small));
    lr_dd *pulls = lr_take(arena, features, sizeof(lr_dd));
    double *change = lr_take_zeros(arena, small.rows.rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < features; j++) {
        const lr_dd ridge = lr_dd_of(fmin(system->ridge[j], 0x1p900));
        pulls[j] = lr_dd_scale(lr_dd_subtract(moved[j], lr_dd_multiply(ridge, coefficients[j])),
                               1 / small.units[j]);
        moved[j] = coefficients[j];
    }
    const double fit = lr_norm(lr_col(small.rows, features + target), small.rows.rows);
    const lr_quadratic objective = {lr_cols(small.rows, 0, features), small.noise,
                                    .gradient = pulls, .least_gain = 0x1p-92 * fit};
    LR_TRY(minimise(arena, &small, target, objective, moved));
    for (size_t j = 0; j < features; j++)
        lr_kernels()->axpy(lr_dd_subtract(moved[j], coefficients[j]).hi * small.units[j],
                           lr_col(small.rows, j), change, small.rows.rows);
    *size = lr_norm(change, small.rows.rows);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
