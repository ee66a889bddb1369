/* Suggesting alphas. */
#include "validate/alphas.h"

#include "direct/estimate.h"
#include "fit/options.h"
#include "fit/plan.h"
#include "fit/training.h"
#include "iterative/operator.h"

#include <linreg/validation.h>

enum {
    MOST_ALPHAS = 1 << 16
};

linreg_status lr_check_alphas(const linreg_options *options, const char *name, const double *list,
                              size_t count) {
    if (count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "count is 0, but there must be an alpha");
    if (count > MOST_ALPHAS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "there are %zu alphas, and the limit is %d", count,
                       MOST_ALPHAS);
    LR_TRY(lr_check_output(name, list, count, count, 1));
    if (lr_options_or_defaults(options)->problem.penalty.kind == LR_PENALTY_NONE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the options have no penalty: set ridge or the "
                                              "elastic net, with any alpha, to choose its kind");
    return LINREG_OK;
}

/* The factors of a penalty are proportional to its alpha, so here that is 1. */
static double zeroing_alpha(const lr_operator *op, const lr_problem *problem) {
    double most = 0;
    for (size_t t = 0; t < op->moments.targets; t++)
        for (size_t j = 0; j < op->moments.features; j++)
            if (op->lengths[j] > 0)
                most = fmax(most, fabs(lr_col(op->at_zero, t)[j]) /
                                      lr_lasso_factor(problem, &op->moments, j, t));
    return most;
}

static double halving_alpha(const lr_operator *op, const lr_problem *problem) {
    double sum = 0, count = 0;
    for (size_t j = 0; j < op->moments.features; j++)
        if (op->lengths[j] > 0) {
            sum += op->lengths[j] * op->lengths[j] / lr_ridge_factor(problem, &op->moments, j);
            count++;
        }
    return count > 0 ? sum / count : 0;
}

static linreg_status suggest(lr_arena *arena, lr_training *training, double *alphas, size_t count) {
    lr_problem *problem = &training->problem;
    problem->penalty.alpha = 1;
    lr_plan plan;
    lr_operator op;
    LR_TRY(lr_plan_method(training, LINREG_METHOD_SGD, &plan)); /* its form costs least */
    LR_TRY(lr_operator_init(arena, &training->data, problem->design.intercept, plan.form,
                            &training->controls.run, &op));
    const bool l1 = lr_has_l1(&problem->penalty);
    const double natural = l1 ? zeroing_alpha(&op, problem) : halving_alpha(&op, problem);
    const double first = l1 ? natural : 100 * natural, fall = l1 ? 1e-3 : 1e-8;
    if (!isnormal(first * fall))
        return LR_FAIL(LINREG_ERROR_UNDEFINED, "there are no alphas to suggest: %s",
                       natural == 0 ? "x explains nothing of y, or its units are too small"
                                    : "they are past the range of a double");
    for (size_t k = 0; k < count; k++)
        alphas[k] = first * pow(fall, (double)k / (double)lr_max(count - 1, 1));
    return LINREG_OK;
}

linreg_status linreg_suggest_alphas(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                    const linreg_options *options, double *alphas, size_t count) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_alphas(options, "alphas", alphas, count));
    lr_arena arena;
    lr_arena_init(&arena);
    lr_training training;
    linreg_status status = lr_open_training(&arena, options, &x, &y, &weights, &training);
    if (status == LINREG_OK)
        status = suggest(&arena, &training, alphas, count);
    lr_arena_free(&arena);
    return status;
}
