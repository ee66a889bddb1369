/* From the reduced problem's answer to a solution, and from residuals to its correction.

   Both end with a bound on the error, which gives the digits and says when refinement can stop.
   Errors are bounded first in the fitted values, where refinement shrinks them steadily, and then
   carried to the coefficients by |R^-1|. The bounds are the first-order ones of least squares, with
   constants that the property tests hold against exact arithmetic. */
#include "step/solve.h"

/* In an exact fit, no value above this fraction of y is taken for 0, whatever its error bound. */
static const double least_visible = 1e-13;

/* A residual is 0 only if it is known to this fraction of y, which takes a refined fit. */
static const double exactly_known = 0x1p-70;

enum {
    MOST_PASSES = 20
};
/* Past this condition the guarantee ends. It is 1e10, with room for the error of its estimate. */
static const double most_condition = 3e10;
static const double u = LR_ROUNDOFF;
/* One target's solution, as error bounds see it. */
typedef struct {
    const double *w; /* in unit coordinates */
    size_t target;
    double residual_squares, intercept;
} target_solution;

typedef struct {
    double digits; /* see LINREG_STAT_DIGITS */
    /* Bounds on the error of the fitted values, of a coefficient in unit coordinates, and of the
       intercept. They leave out the split among dependent features. */
    double fitted, coefficient, intercept;
    bool settled; /* it is unrefined, or another pass would gain nothing */
} error_bounds;

typedef struct {
    double y, r, w;       /* lengths */
    double unpenalised_w; /* the length of w, scaled by the features alone without the penalty */
    double data_share;    /* the most that the data makes up of a penalised column */
    double least_wanted;  /* the smallest size whose last digit matters */
    double origin;        /* the root of the leverage of x = 0 */
} sizes;

static sizes measure(const lr_system *system, const target_solution *solution) {
    const lr_moments *moments = &system->reduction.moments;
    const bool intercept = system->problem->design.intercept;
    sizes size = {.least_wanted = INFINITY};
    double leverage = 1 / moments->weight; /* of the origin, on the intercept */
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double w = fabs(solution->w[place]), shrink = 1 / system->lengths[j];
        const double share =
            system->ridge[j] > 0 ? lr_column_length(moments, j, intercept) * shrink : 1;
        const double mean = moments->columns[j].mean.hi * shrink;
        size.w += w * w;
        size.unpenalised_w += (w * share) * (w * share);
        size.data_share = share > size.data_share ? share : size.data_share;
        if (w > 0 ||
            !(system->problem->constraints.bounded ||
              lr_has_l1(&system->problem->penalty))) /* a 0 at a bound or under L1 is exact */
            size.least_wanted = w < size.least_wanted ? w : size.least_wanted;
        leverage += mean * mean;
    }
    size.origin = sqrt(leverage);
    if (intercept && !(moments->stage && moments->stage->within)) /* absorbed effects leave none */
        size.least_wanted = fmin(size.least_wanted, fabs(solution->intercept) / size.origin);
    /* Turning the powers back can cancel any number of digits. */
    if (system->problem->design.origins)
        size.least_wanted = 0;
    size.w = sqrt(size.w);
    size.unpenalised_w = sqrt(size.unpenalised_w);
    size.y = size.data_share *
             lr_column_length(moments, moments->features + solution->target, intercept);
    size.r = size.data_share * sqrt(solution->residual_squares);
    return size;
}

/* The correct digits of the coefficients, for this error in the fitted values. */
static double digits(const lr_system *system, const target_solution *solution, const sizes *size,
                     double error) {
    error = size->data_share *
            (system->inverse_norm * error + lr_minimum_norm_error(system, solution->w));
    /* A standardised penalty holds the features' spreads, which are only plain doubles. */
    const lr_penalty *penalty = &system->problem->penalty;
    const double least = lr_is_penalised(penalty) && penalty->standardize ? 16 * u : u;
    const double relative = error == 0 ? least : least + error / size->unpenalised_w;
    return relative < 1 ? -log10(relative) : 0;
}

static error_bounds accuracy_of(const lr_system *system, const target_solution *solution,
                                const sizes *size, double error) {
    const double coefficient = system->inverse_norm * error;
    return (error_bounds){digits(system, solution, size, error), error, coefficient,
                          coefficient * size->origin, true};
}

/* The first-order error in the fitted values, in units of the roundoff u. */
static double rounding(const lr_system *system, const sizes *size) {
    const double norm = system->condition / system->inverse_norm;
    return norm * size->w + size->y + system->inverse_norm * size->r;
}

static double plain_error(const lr_system *system, const sizes *size) {
    return 4 * u *
           (rounding(system, size) + sqrt(system->reduction.gram_loss) * (size->w + size->y));
}

/* For a solution straight from the factor. */
static error_bounds plain_accuracy(const lr_system *system, const target_solution *solution) {
    const sizes size = measure(system, solution);
    return accuracy_of(system, solution, &size, plain_error(system, &size));
}

/* After a correction that moved the fitted values by `step`, where the one before moved them by
   `last_step`, which is infinite if there was none. `noise` is that of the gradient. */
static error_bounds refined_accuracy(const lr_system *system, const target_solution *solution,
                                     double step, double last_step, double noise) {
    const sizes size = measure(system, solution);
    /* A step leaves the factor's own relative error of itself, or as much as the last one left. */
    const double expected = 16 * u * (system->reduction.gram_loss + system->condition) +
                            system->inverse_norm * system->misfit;
    const double contraction = step == 0 ? 0 : fmin(fmax(expected, step / last_step), 1);
    const double left = contraction * step + system->inverse_norm * noise;
    const bool settled = !(step < last_step / 2) ||
                         system->inverse_norm * left <= u / 8 * size.least_wanted ||
                         left <= u * u * (size.y + system->inverse_norm * size.r);
    double error = step == 0 && size.w == 0 ? 0 : left + 16 * u * u * rounding(system, &size);
    /* An L1 factor is rounded to a double, which moves the answer as a plain solve's errors do. */
    if (system->condition > most_condition || system->confined ||
        lr_has_l1(&system->problem->penalty))
        error = fmax(error, plain_error(system, &size));
    error_bounds accuracy = accuracy_of(system, solution, &size, error);
    accuracy.settled = settled;
    return accuracy;
}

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

/* Both sums of squares, from the reduction alone. `fitted` is scratch for a column of its
   factor. */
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

/* Whether a coefficient can become 0 without leaving its bounds, or showing in an equality's
   value. */
static bool may_vanish(const lr_system *system, size_t target, size_t j, double w) {
    const lr_constraints *constraints = &system->problem->constraints;
    if (!lr_is_constrained(system->problem))
        return true;
    const lr_column *columns = system->reduction.moments.columns;
    w = lr_unscale(w, columns[j].scale, columns[constraints->features + target].scale);
    for (size_t k = 0; k < constraints->equalities; k++) {
        const double *equality = lr_equality(constraints, k),
                     value = equality[constraints->features];
        if (value != 0 && fabs(equality[j] * w) > LR_UNSEEN * fabs(value))
            return false;
    }
    return lr_lower_bounds(constraints)[j] <= 0 && lr_upper_bounds(constraints)[j] >= 0;
}

/* Keeps a target's accuracy. In an exact fit, a coefficient that is under its own error bound
   becomes 0, though never one that would move the fitted values' 13th digit beyond their own
   rounding, or the split among dependent features. `squares_error` is what rounding may have left
   in the residual's squares. */
static void keep_accuracy(lr_solution *solution, size_t target, const error_bounds *accuracy,
                          double squares_error) {
    const lr_system *system = &solution->system;
    const lr_moments *moments = &system->reduction.moments;
    lr_estimate *estimate = &solution->estimate;
    const bool exact =
        accuracy->settled && !lr_is_penalised(&system->problem->penalty) &&
        estimate->residual_squares[target] <= accuracy->fitted * accuracy->fitted + squares_error;
    solution->digits[target] = accuracy->digits;
    estimate->bounds[target] = (lr_error_bounds){accuracy->coefficient, 0, exact};
    if (!exact)
        return;
    const double y =
        lr_column_length(moments, moments->features + target, system->problem->design.intercept);
    if (accuracy->fitted < exactly_known * y)
        set_residual(solution, target, 0);
    lr_dd *w = estimate->coefficients + target * moments->features;
    double terms = y;
    for (size_t j = 0; j < moments->features; j++)
        terms = fmax(terms, fabs(w[j].hi) * system->lengths[j]);
    for (size_t j = 0; j < moments->features; j++)
        if (system->states[j] == LINREG_STATE_INDEPENDENT &&
            fabs(w[j].hi) * system->lengths[j] <=
                fmin(accuracy->coefficient, fmax(least_visible * y, LR_SUM_ERROR * terms)) &&
            may_vanish(system, target, j, w[j].hi)) {
            w[j] = lr_dd_of(0);
            set_residual(solution, target, 0); /* so that its t is NaN */
        }
    estimate->bounds[target].intercept =
        fmin(accuracy->intercept, least_visible * y / sqrt(moments->weight));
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
        const target_solution current = {lr_col(w, target), target,
                                         solution->estimate.residual_squares[target], 0};
        const error_bounds accuracy = plain_accuracy(system, &current);
        keep_accuracy(solution, target, &accuracy, 0);
        solution->last_steps[target] = INFINITY;
    }
    return LINREG_OK;
}

linreg_status lr_solve(lr_arena *arena, const lr_reduction *reduction, const lr_problem *problem,
                       lr_solution *solution) {
    const size_t targets = reduction->moments.targets;
    const linreg_method method =
        reduction->gram_loss > 0 ? LINREG_METHOD_GRAM : LINREG_METHOD_HOUSEHOLDER;
    solution->explained_squares = lr_take(arena, 3 * targets, sizeof(double));
    LR_TRY(lr_estimate_init(arena, &reduction->moments, method, &solution->estimate));
    solution->digits = solution->explained_squares + targets;
    solution->last_steps = solution->digits + targets;
    lr_mat w;
    if (lr_needs_active_set(problem))
        LR_TRY(lr_solve_constrained(arena, reduction, problem, &solution->system, &w,
                                    solution->estimate.coefficients));
    else
        LR_TRY(lr_system_init(arena, reduction, problem, &solution->system, &w));
    solution->settled = solution->system.confined;
    return lr_solution_take(arena, w, solution);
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

/* An exact fit's residual is nothing but the error of the rows' stage. Giving that as the noise
   lets it, and the coefficients that are as small, become 0. */
static double stage_noise(const lr_moments *moments, const lr_dd *w, size_t target,
                          double squares) {
    if (!moments->stage)
        return 0;
    double bound = lr_staged_length(moments, moments->stage->errors, moments->features + target);
    for (size_t j = 0; j < moments->features; j++)
        bound += fabs(w[j].hi) * lr_staged_length(moments, moments->stage->errors, j);
    return squares <= bound * bound ? bound : 0;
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
    found->noise =
        sums->noise ? sums->noise[target] : stage_noise(moments, w, target, sums->squares[target]);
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
    const target_solution current = {unit_w, target, estimate->residual_squares[target], intercept};
    const error_bounds accuracy =
        refined_accuracy(system, &current, found->size, solution->last_steps[target], found->noise);
    solution->last_steps[target] = taken ? found->size : solution->last_steps[target];
    keep_accuracy(solution, target, &accuracy, 32 * LR_SUM_ERROR * found->size * found->size);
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
