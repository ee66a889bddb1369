/* Suggesting alphas. Features in different units feel a penalty at different alphas, so the range
   runs from where the largest is all but removed to where the smallest is all but free. */

#include "base/crew.h"
#include "effects/within.h"
#include "run/path/alphas.h"
#include "solvers/operator.h"
#include "step/estimate.h"

#include <float.h>
#include <linreg/validation.h>

/* Below, the penalty's alpha is 1, since its factors are proportional to that. */

typedef struct {
    double first, last;
} alpha_range;

/* The length that stands for a feature's unit. A rare indicator is short without having a small
   unit, so it counts as a normal column of the same range would. */
static double unit_length(const lr_operator *op, size_t j) {
    const lr_column *column = &op->moments.columns[j];
    return fmax(op->lengths[j], sqrt(op->moments.weight) * (column->most - column->least) / 6);
}

static bool is_penalised(const lr_operator *op, const lr_problem *problem, size_t j) {
    return op->lengths[j] > 0 && lr_penalty_factor(&problem->penalty, j) > 0;
}

/* Lowers the end of a range, unless that would be past what a double holds. */
static void lower_end(alpha_range *range, double alpha) {
    if (isnormal(alpha) && alpha < range->last)
        range->last = alpha;
}

/* A ridge halves a coefficient when it equals the feature's squared length. */
static double halving_alpha(const lr_operator *op, const lr_problem *problem, size_t j,
                            double length) {
    return length * length / lr_ridge_factor(problem, &op->moments, j);
}

static alpha_range ridge_range(const lr_operator *op, const lr_problem *problem) {
    double sum = 0, count = 0, most = 0;
    alpha_range range = {0, INFINITY};
    for (size_t j = 0; j < op->moments.features; j++)
        if (is_penalised(op, problem, j)) {
            const double halving = halving_alpha(op, problem, j, op->lengths[j]);
            sum += halving;
            count++;
            most = fmax(most, halving);
            lower_end(&range, 1e-4 * halving_alpha(op, problem, j, unit_length(op, j)));
        }
    range.first = fmax(100 * sum / fmax(count, 1), 10 * most);
    range.last = fmin(range.last, 1e-8 * range.first);
    return range;
}

/* A coefficient leaves 0 when its gradient passes its L1 factor. The end of the range is 1e-3 of
   where each would do so if it were as well correlated with the target as the best feature is. With
   no larger a coefficient than that one, it is less so by the ratio of their units: 1e-2 of
   that. */
static void add_target_range(const lr_operator *op, const lr_problem *problem, size_t target,
                             alpha_range *range) {
    const double *gradient = lr_col(op->at_zero, target);
    double steepest = 0, its_unit = 0;
    for (size_t j = 0; j < op->moments.features; j++)
        if (is_penalised(op, problem, j) && fabs(gradient[j]) / op->lengths[j] > steepest) {
            steepest = fabs(gradient[j]) / op->lengths[j];
            its_unit = unit_length(op, j) / lr_lasso_factor(problem, &op->moments, j, target);
        }
    for (size_t j = 0; j < op->moments.features; j++)
        if (is_penalised(op, problem, j)) {
            const double lasso = lr_lasso_factor(problem, &op->moments, j, target);
            range->first = fmax(range->first, fabs(gradient[j]) / lasso);
            const double unit = unit_length(op, j) / lasso;
            lower_end(range, 1e-3 * steepest * unit);
            lower_end(range, 1e-2 * steepest * unit * (unit / its_unit));
            lower_end(range, 2e-3 * halving_alpha(op, problem, j, unit_length(op, j)));
        }
}

static alpha_range lasso_range(const lr_operator *op, const lr_problem *problem) {
    alpha_range range = {0, INFINITY};
    for (size_t target = 0; target < op->moments.targets; target++)
        add_target_range(op, problem, target, &range);
    range.last = fmin(range.last, 1e-3 * range.first);
    return range;
}

/* The fit at an alpha, to the default accuracy. Its coefficients are in the caller's units. */
static linreg_status fit_at(lr_arena *arena, lr_training training, double alpha, lr_mat w) {
    linreg_model *model;
    training.problem.penalty.alpha = alpha;
    training.controls.iterations = 0;
    training.controls.tolerance = 0;
    LR_TRY(arena->status);
    LR_TRY(lr_fit_from_origins(arena, &training, &model));
    lr_mat_copy(lr_mat_of(model->reported.coefficients, w.rows, w.cols), w);
    linreg_model_free(model);
    return LINREG_OK;
}

/* A path starts from the fit in which only free features and bounds move a coefficient from 0. So
   the gradient there takes the place of that at 0, but where a bound blocks it. The ridge of a
   coefficient that a bound holds off 0 takes a share of its gradient. */
static linreg_status move_to_start(lr_arena *arena, lr_training training, lr_operator *op) {
    const lr_problem *problem = &training.problem;
    const lr_constraints *bounds = &problem->constraints;
    const lr_column *columns = op->moments.columns;
    const size_t features = op->moments.features;
    if (!problem->penalty.factors && !bounds->bounded)
        return LINREG_OK;
    const lr_mat start = lr_take_mat(arena, features, op->moments.targets);
    double *w = lr_take(arena, features, sizeof *w);
    LR_TRY(fit_at(arena, training, DBL_MAX, start));
    for (size_t target = 0; target < start.cols; target++) {
        double *given = lr_col(start, target), *gradient = lr_col(op->at_zero, target);
        for (size_t j = 0; j < features; j++)
            w[j] = lr_unscale(given[j], columns[features + target].scale, columns[j].scale);
        lr_operator_gradient(op, target, w, gradient);
        for (size_t j = 0; bounds->bounded && j < features; j++)
            if (given[j] ==
                (gradient[j] > 0 ? lr_upper_bounds(bounds) : lr_lower_bounds(bounds))[j])
                gradient[j] = 0;
            else if (is_penalised(op, problem, j))
                gradient[j] /= 1 + fabs(w[j]) * lr_ridge_factor(problem, &op->moments, j) /
                                       lr_lasso_factor(problem, &op->moments, j, target);
    }
    return arena->status;
}

/* A robust loss has another gradient, which gross errors can make far smaller, and equalities take
   a part of it. So the range is moved to where a penalised coefficient first leaves its value at
   a huge alpha, by steps of 16 and then by bisection. One that equalities hold off 0 may never
   stop moving, so under those only signs count. */
static linreg_status search_for_start(lr_arena *arena, const lr_training *training,
                                      alpha_range *range) {
    const int most_steps = 64;
    const double huge = 0x1p24, precision = 1e-4;
    const lr_problem *problem = &training->problem;
    const lr_mat start = lr_take_mat(arena, problem->design.features, problem->targets);
    const lr_mat w = lr_take_mat(arena, start.rows, start.cols);
    double low = 0, high = INFINITY, alpha = range->first;
    LR_TRY(fit_at(arena, *training, fmin(huge * alpha, DBL_MAX), start));
    for (int step = 0; step < most_steps && isnormal(alpha) && high > low * (1 + precision);
         step++) {
        LR_TRY(fit_at(arena, *training, alpha, w));
        bool moved = false;
        for (size_t t = 0; t < w.cols; t++)
            for (size_t j = 0; j < w.rows; j++) {
                const double now = lr_col(w, t)[j], was = lr_col(start, t)[j];
                const bool same_sign = (now > 0) == (was > 0) && (now < 0) == (was < 0);
                moved |= lr_penalty_factor(&problem->penalty, j) > 0 &&
                         (problem->constraints.equalities > 0 ? !same_sign : now != was);
            }
        *(moved ? &low : &high) = alpha;
        alpha = low == 0 ? high / 16 : isinf(high) ? 16 * low : sqrt(low) * sqrt(high);
    }
    if (low > 0 && isfinite(high))
        *range = (alpha_range){high, range->last * (high / range->first)};
    return LINREG_OK;
}

static linreg_status suggest(lr_arena *arena, lr_training *training, double *alphas, size_t count) {
    lr_problem *problem = &training->problem;
    problem->penalty.alpha = 1;
    training->controls.solver = LINREG_SOLVER_AUTO; /* no alpha depends on it */
    lr_plan plan;
    lr_operator op;
    LR_TRY(lr_plan_fit(training, &plan)); /* for what can't go with the penalty */
    LR_TRY(lr_plan_method(training, LINREG_METHOD_SGD, &plan)); /* its form costs least */
    const lr_training whole = *training;
    LR_TRY(lr_take_out_effects(arena, training));
    LR_TRY(lr_operator_init(arena, training, plan.form, NULL, &op));
    const bool has_l1 = lr_has_l1(&problem->penalty);
    const bool searches = lr_is_robust(problem) || problem->constraints.equalities > 0;
    if (has_l1 && !searches)
        LR_TRY(move_to_start(arena, whole, &op));
    alpha_range range = has_l1 ? lasso_range(&op, problem) : ridge_range(&op, problem);
    if (has_l1 && searches && isnormal(range.first))
        LR_TRY(search_for_start(arena, &whole, &range));
    if (!isnormal(range.first) || !isnormal(range.last))
        return LR_FAIL(
            LINREG_ERROR_UNDEFINED, "there are no alphas to suggest: %s",
            range.first == 0
                ? "x explains nothing of y that any bounds allow, or its units are too small"
                : "they are past the range of a double");
    for (size_t k = 0; k < count; k++) {
        const double share = (double)k / (double)lr_max(count - 1, 1);
        alphas[k] = pow(range.first, 1 - share) * pow(range.last, share);
    }
    return LINREG_OK;
}

linreg_status linreg_suggest_alphas(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                    const linreg_options *options, double *alphas, size_t count) {
    LR_HOLD_FLOATS();
    LR_KEEP_THREADS();
    LR_TRY(lr_check_alphas(options, "alphas", alphas, count));
    LR_ARENA(arena);
    lr_training training;
    LR_TRY(lr_open_training(arena, options, &x, &y, &weights, &training));
    return suggest(arena, &training, alphas, count);
}
