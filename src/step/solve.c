/* From the reduced problem's answer to a solution, and from residuals to its correction. */
#include "step/solve.h"

#include "step/accuracy.h"
#include "step/constrained.h"
#include "step/factor.h"
#include "step/restricted.h"

enum {
    MOST_PASSES = 20
};

/* The explained sum of squares is the total less the residual, unless that cancels more digits than
   the factor's own figure loses, which is usually far less than the condition. */
static void set_residual(lr_solution *solution, size_t target, double squares) {
    const lr_moments *moments = &solution->system.reduction.moments;
    const double y = lr_column_length(moments, moments->features + target,
                                      solution->system.problem->design.intercept);
    const bool interpolates =
        solution->system.basic + solution->system.problem->design.intercept >= moments->rows &&
        !lr_is_penalised(&solution->system.problem->penalty) &&
        !lr_needs_active_set(solution->system.problem);
    squares = squares > 0 && !interpolates ? squares : 0;
    solution->estimate.residual_squares[target] = squares;
    if (y * y - squares > y * y * fmin(0.5, 100 / solution->system.condition))
        solution->explained_squares[target] = y * y - squares;
}

/* Both sums of squares, from the reduction alone. `fitted` is scratch for a column of its factor.
 */
static void split_squares(lr_solution *solution, size_t target, double *fitted) {
    const lr_reduction *reduction = &solution->system.reduction;
    const lr_moments *moments = &reduction->moments;
    const lr_mat factor = reduction->factor;
    const size_t features = moments->features;
    const lr_dd *w = solution->estimate.coefficients + target * features;
    const lr_kernel_set *kernels = lr_kernels();
    double mean = 0;
    memset(fitted, 0, factor.rows * sizeof(double));
    for (size_t j = 0; j < features; j++) {
        kernels->axpy(w[j].hi, lr_col(factor, j), fitted,
                      factor.rows < features ? factor.rows : j + 1);
        mean += w[j].hi * moments->columns[j].mean.hi;
    }
    const double mean_weight = solution->system.problem->design.intercept ? 0 : moments->weight;
    const double bias = moments->columns[features + target].mean.hi - mean;
    solution->explained_squares[target] =
        kernels->dot(fitted, fitted, factor.rows) + mean_weight * mean * mean;
    kernels->axpy(-1, lr_col(factor, features + target), fitted, factor.rows);
    set_residual(solution, target,
                 reduction->leftover[target] + kernels->dot(fitted, fitted, factor.rows) +
                     mean_weight * bias * bias);
}

/* Whether a coefficient can become 0 without leaving its bounds, or showing in an equality's value.
 */
static bool may_vanish(const lr_system *system, size_t target, size_t j, double w) {
    const lr_constraints *constraints = &system->problem->constraints;
    if (!lr_is_constrained(system->problem))
        return true;
    const lr_column *columns = system->reduction.moments.columns;
    w = lr_unscale(w, columns[j].scale, columns[constraints->features + target].scale);
    for (size_t k = 0; k < constraints->equalities; k++) {
        const double *equality = lr_equality(constraints, k),
                     value = equality[constraints->features];
        if (value != 0 && fabs(equality[j] * w) > 0x1p-60 * fabs(value))
            return false;
    }
    return lr_lower_bounds(constraints)[j] <= 0 && lr_upper_bounds(constraints)[j] >= 0;
}

/* Keeps a target's accuracy. In an exact fit, a coefficient that is under its own error bound
   becomes 0, though never one that would move the fitted values' 13th digit beyond their own
   rounding, or the split among dependent features. `doubt` is what rounding may have left in the
   residual's squares. */
static void keep_accuracy(lr_solution *solution, size_t target, const lr_accuracy *accuracy,
                          double doubt) {
    const lr_system *system = &solution->system;
    const lr_moments *moments = &system->reduction.moments;
    lr_estimate *estimate = &solution->estimate;
    const bool exact =
        accuracy->settled && !lr_is_penalised(&system->problem->penalty) &&
        estimate->residual_squares[target] <= accuracy->fitted * accuracy->fitted + doubt;
    solution->digits[target] = accuracy->digits;
    estimate->bounds[target] = (lr_error_bounds){accuracy->coefficient, 0, exact};
    if (!exact)
        return;
    const double y =
        lr_column_length(moments, moments->features + target, system->problem->design.intercept);
    if (accuracy->fitted < 0x1p-70 * y)
        set_residual(solution, target, 0);
    lr_dd *w = estimate->coefficients + target * moments->features;
    double terms = y;
    for (size_t j = 0; j < moments->features; j++)
        terms = fmax(terms, fabs(w[j].hi) * system->lengths[j]);
    for (size_t j = 0; j < moments->features; j++)
        if (system->states[j] == LINREG_STATE_INDEPENDENT &&
            fabs(w[j].hi) * system->lengths[j] <=
                fmin(accuracy->coefficient, fmax(1e-13 * y, 0x1p-50 * terms)) &&
            may_vanish(system, target, j, w[j].hi)) {
            w[j] = lr_dd_of(0);
            set_residual(solution, target, 0); /* so that it has no t */
        }
    estimate->bounds[target].intercept =
        fmin(accuracy->intercept, 1e-13 * y / sqrt(moments->weight));
}

/* Each target costs a few passes over the factor. */
static linreg_status report_targets(const lr_arena *arena, const lr_system *system, size_t target) {
    const lr_mat factor = system->reduction.factor;
    return target % 64 == 63 ? lr_heartbeat(arena, 256 * (double)(factor.rows * system->active))
                             : LINREG_OK;
}

linreg_status lr_solution_take(lr_arena *arena, lr_mat w, lr_solution *solution) {
    const lr_system *system = &solution->system;
    const size_t features = system->reduction.moments.features;
    double *fitted = lr_take(arena, system->reduction.factor.rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t target = 0; target < w.cols; target++) {
        LR_TRY(report_targets(arena, system, target));
        for (size_t place = 0; place < w.rows; place++) {
            const size_t j = system->order[place];
            lr_dd *coefficient = &solution->estimate.coefficients[target * features + j];
            if (lr_needs_active_set(system->problem))
                lr_col(w, target)[place] = coefficient->hi * system->lengths[j];
            else
                *coefficient = lr_dd_of(lr_col(w, target)[place] / system->lengths[j]);
        }
        split_squares(solution, target, fitted);
        const lr_target_solution current = {lr_col(w, target), target,
                                            solution->estimate.residual_squares[target], 0};
        const lr_accuracy accuracy = lr_plain_accuracy(system, &current);
        keep_accuracy(solution, target, &accuracy, 0);
        solution->last_steps[target] = INFINITY;
    }
    return LINREG_OK;
}

static linreg_status solve(lr_arena *arena, const lr_reduction *reduction,
                           const lr_problem *problem, bool substitutes, lr_solution *solution) {
    const size_t targets = reduction->moments.targets;
    const linreg_method method =
        reduction->gram_loss > 0 ? LINREG_METHOD_GRAM : LINREG_METHOD_HOUSEHOLDER;
    lr_mat w;
    if (lr_needs_active_set(problem))
        LR_TRY(lr_restricted_system_init(arena, reduction, problem, &solution->system, &w));
    else
        LR_TRY(lr_system_init(arena, reduction, problem, substitutes, &solution->system, &w));
    solution->explained_squares = lr_take(arena, 3 * targets, sizeof(double));
    LR_TRY(lr_estimate_init(arena, &reduction->moments, method, &solution->estimate));
    solution->digits = solution->explained_squares + targets;
    solution->last_steps = solution->digits + targets;
    solution->settled = solution->system.row_space.confined;
    if (lr_needs_active_set(problem))
        LR_TRY(lr_solve_constrained(arena, &solution->system, solution->estimate.coefficients));
    return lr_solution_take(arena, w, solution);
}

linreg_status lr_solve(lr_arena *arena, const lr_reduction *reduction, const lr_problem *problem,
                       lr_solution *solution) {
    return solve(arena, reduction, problem, false, solution);
}

linreg_status lr_solve_by_substitution(lr_arena *arena, const lr_reduction *reduction,
                                       const lr_problem *problem, lr_solution *solution) {
    return solve(arena, reduction, problem, true, solution);
}

/* One target's correction. */
typedef struct {
    double *step; /* in unit coordinates */
    lr_dd *moved; /* under constraints, the coefficients after it, which are exact at a bound */
    double size, offset, noise;
    double squares; /* the residual's, after it */
} correction;

/* Replaces X^T r in `moved` by the corrected coefficients, and fills in the step. */
static linreg_status step_within(lr_arena *arena, const lr_system *system, size_t target,
                                 const lr_dd *w, const correction *found, double *size) {
    LR_TRY(lr_correct_constrained(arena, system, target, w, found->moved, size));
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        found->step[place] = lr_dd_subtract(found->moved[j], w[j]).hi * system->lengths[j];
    }
    return LINREG_OK;
}

/* Solves X^T X step = X^T r - ridge w. The right side is tiny beside its terms, so it is rounded to
   double only once they have cancelled. `gradient` is scratch. */
static linreg_status find_correction(lr_arena *arena, const lr_solution *solution,
                                     const lr_residuals *sums, size_t target, double *gradient,
                                     correction *found) {
    const lr_system *system = &solution->system;
    const lr_moments *moments = &system->reduction.moments;
    const lr_dd *w = solution->estimate.coefficients + target * moments->features;
    const lr_dd *sum = sums->gradients + target * (moments->features + 1),
                total = sum[moments->features];
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        lr_dd g = sum[j];
        if (system->problem->design.intercept) {
            const lr_column *column = &moments->columns[j];
            const lr_dd mean = lr_dd_subtract(column->mean, lr_dd_of(lr_exact_shift(column)));
            g = lr_dd_subtract(g, lr_dd_multiply(mean, total));
        }
        gradient[place] = g.hi / system->lengths[j];
        if (found->moved)
            found->moved[j] = g;
        if (system->ridge[j] > 0)
            g = lr_dd_subtract(g, lr_dd_multiply(lr_dd_of(system->ridge[j]), w[j]));
        found->step[place] = g.hi / system->lengths[j];
    }
    double size;
    LR_TRY(found->moved ? step_within(arena, system, target, w, found, &size)
                        : lr_system_step(arena, system, found->step, &size));
    found->noise = sums->noise ? sums->noise[target] : 0;
    found->offset = system->problem->design.intercept ? total.hi / moments->weight : 0;
    found->size = sqrt(size * size + found->offset * total.hi);
    /* |r - X step|^2 = |r|^2 - 2 step . X^T r + |X step|^2 */
    found->squares = sums->squares[target] - found->offset * total.hi + size * size;
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double step = found->step[place], scaled = step / system->lengths[j];
        found->squares -= 2 * step * gradient[place] + system->ridge[j] * scaled * scaled;
    }
    return LINREG_OK;
}

/* A step that is larger than the last is noise or divergence, and isn't taken. Returns whether the
   target has settled. `unit_w` is scratch. */
static bool apply_correction(lr_solution *solution, size_t target, const correction *found,
                             double *unit_w) {
    const lr_system *system = &solution->system;
    const lr_moments *moments = &system->reduction.moments;
    lr_estimate *estimate = &solution->estimate;
    lr_dd *w = estimate->coefficients + target * moments->features;
    const bool taken = found->size < solution->last_steps[target];
    double intercept = moments->columns[moments->features + target].mean.hi;
    if (taken && found->moved)
        memcpy(w, found->moved, moments->features * sizeof(lr_dd));
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        if (taken && !found->moved)
            w[j] = lr_dd_add(w[j], lr_dd_of(found->step[place] / system->lengths[j]));
        unit_w[place] = w[j].hi * system->lengths[j];
        intercept -= w[j].hi * moments->columns[j].mean.hi;
    }
    if (taken) {
        estimate->offsets[target] += found->offset;
        set_residual(solution, target, found->squares);
    }
    const lr_target_solution current = {unit_w, target, estimate->residual_squares[target],
                                        intercept};
    const lr_accuracy accuracy = lr_refined_accuracy(system, &current, found->size,
                                                     solution->last_steps[target], found->noise);
    solution->last_steps[target] = taken ? found->size : solution->last_steps[target];
    keep_accuracy(solution, target, &accuracy, 0x1p-45 * found->size * found->size);
    return accuracy.settled;
}

linreg_status lr_correct(lr_arena *arena, const lr_residuals *sums, lr_solution *solution) {
    const size_t targets = solution->system.reduction.moments.targets;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat steps = lr_take_mat(arena, solution->system.active, targets + 1);
    correction *found = lr_take(arena, targets, sizeof(correction));
    const size_t features = solution->system.reduction.moments.features;
    lr_dd *moved = lr_needs_active_set(solution->system.problem)
                       ? lr_take_zeros(arena, features * targets, sizeof(lr_dd))
                       : NULL;
    LR_TRY(arena->status);
    double *scratch = lr_col(steps, targets);
    for (size_t target = 0; target < targets; target++) {
        LR_TRY(report_targets(arena, &solution->system, target));
        found[target].step = lr_col(steps, target);
        found[target].moved = moved ? moved + target * features : NULL;
        LR_TRY(find_correction(arena, solution, sums, target, scratch, &found[target]));
    }
    solution->settled = true;
    for (size_t target = 0; target < targets; target++)
        solution->settled &= apply_correction(solution, target, &found[target], scratch);
    solution->settled |= ++solution->estimate.iterations >= MOST_PASSES;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
