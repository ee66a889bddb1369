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

/* The path starts from the fit of the features that have no penalty, so its gradient takes the
   place of that at 0. Constraints are left out, since they could force a penalised feature in. */
static linreg_status fit_free_features(lr_arena *arena, lr_training training, lr_operator *op) {
    const lr_column *columns = op->moments.columns;
    const size_t features = op->moments.features;
    size_t free = 0;
    for (size_t j = 0; j < features; j++)
        free += op->lengths[j] > 0 && !is_penalised(op, &training.problem, j);
    if (free == 0 || !lr_has_l1(&training.problem.penalty))
        return LINREG_OK;
    double *w = lr_take(arena, features, sizeof *w);
    LR_TRY(arena->status);
    linreg_model *model;
    training.problem.penalty.alpha = DBL_MAX;
    training.problem.loss = (lr_loss){LINREG_LOSS_SQUARED, 0};
    training.problem.constraints = (lr_constraints){0};
    training.controls.iterations = 0;
    training.controls.tolerance = 0;
    LR_TRY(lr_fit(arena, &training, &model));
    for (size_t target = 0; target < op->moments.targets; target++) {
        for (size_t j = 0; j < features; j++)
            w[j] = lr_unscale(model->coefficients[target * features + j],
                              columns[features + target].scale, columns[j].scale);
        lr_operator_gradient(op, target, w, lr_col(op->at_zero, target));
    }
    linreg_model_free(model);
    return arena->status;
}

static linreg_status keeps_a_feature(lr_arena *arena, lr_training training, double alpha,
                                     bool *keeps) {
    const size_t features = training.problem.design.features;
    linreg_model *model;
    training.problem.penalty.alpha = alpha;
    LR_TRY(lr_fit(arena, &training, &model));
    *keeps = false;
    for (size_t cell = 0; cell < features * training.problem.targets; cell++)
        *keeps |= model->coefficients[cell] != 0 &&
                  lr_penalty_factor(&training.problem.penalty, cell % features) > 0;
    linreg_model_free(model);
    return LINREG_OK;
}

/* A robust loss has another gradient, which gross errors can make far smaller. So the range is
   moved to where a fit first keeps a feature, by steps of 16 and then by bisection. */
static linreg_status move_for_loss(lr_arena *arena, const lr_training *training,
                                   alpha_range *range) {
    enum {
        MOST_STEPS = 64
    };
    double low = 0, high = INFINITY, alpha = range->first;
    for (int step = 0; step < MOST_STEPS && isnormal(alpha) && high > low * (1 + 1e-4); step++) {
        bool keeps;
        LR_TRY(keeps_a_feature(arena, *training, alpha, &keeps));
        *(keeps ? &low : &high) = alpha;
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
    LR_TRY(lr_operator_init(arena, &training->data, problem->design.intercept, plan.form,
                            &training->controls.run, &op));
    LR_TRY(fit_free_features(arena, whole, &op));
    alpha_range range =
        lr_has_l1(&problem->penalty) ? lasso_range(&op, problem) : ridge_range(&op, problem);
    if (lr_has_l1(&problem->penalty) && lr_is_robust(problem) && !lr_is_constrained(problem))
        LR_TRY(move_for_loss(arena, &whole, &range));
    if (!isnormal(range.first) || !isnormal(range.last))
        return LR_FAIL(LINREG_ERROR_UNDEFINED, "there are no alphas to suggest: %s",
                       range.first == 0 ? "x explains nothing of y, or its units are too small"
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
