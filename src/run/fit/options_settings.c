/* The setters that take a number, a flag or a text. */
#include "loss/loss.h"
#include "model/methods.h"
#include "run/fit/options.h"

#include <linreg.h>
#include <math.h>

linreg_status lr_check_range(const char *name, double value, double least, double most) {
    if (value >= least && value <= most && isfinite(value))
        return LINREG_OK;
    if (isinf(most))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s is %g, but must be finite and at least %g", name,
                       value, least);
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s is %g, but must be from %g to %g", name, value, least,
                   most);
}

linreg_status linreg_options_set_intercept(linreg_options *options, bool fit_intercept) {
    LR_REQUIRE(options);
    options->problem.design.intercept = fit_intercept;
    return LINREG_OK;
}

linreg_status linreg_options_set_degree(linreg_options *options, size_t degree) {
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("the degree", (double)degree, 1, LR_MOST_DEGREE));
    options->problem.design.degree = degree;
    return LINREG_OK;
}

static linreg_status set_penalty(linreg_options *options, lr_penalty_kind kind, double alpha,
                                 double l1_ratio) {
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("alpha", alpha, 0, INFINITY));
    LR_TRY(lr_check_range("l1_ratio", l1_ratio, 0, 1));
    lr_penalty *penalty = &options->problem.penalty;
    penalty->kind = kind;
    penalty->alpha = alpha;
    penalty->l1_ratio = l1_ratio;
    return LINREG_OK;
}

linreg_status linreg_options_set_ridge(linreg_options *options, double alpha) {
    LR_HOLD_FLOATS();
    return set_penalty(options, LR_PENALTY_RIDGE, alpha, 0);
}

linreg_status linreg_options_set_elastic_net(linreg_options *options, double alpha,
                                             double l1_ratio) {
    LR_HOLD_FLOATS();
    return set_penalty(options, LR_PENALTY_ELASTIC_NET, alpha, l1_ratio);
}

linreg_status linreg_options_set_standardize(linreg_options *options, bool standardize) {
    LR_REQUIRE(options);
    options->problem.penalty.standardize = standardize;
    return LINREG_OK;
}

linreg_status linreg_options_set_solver(linreg_options *options, linreg_solver solver) {
    LR_REQUIRE(options);
    if (!lr_method_for(solver))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no solver %d", (int)solver);
    options->controls.solver = solver;
    return LINREG_OK;
}

linreg_status linreg_options_set_refinement(linreg_options *options, bool refine) {
    LR_REQUIRE(options);
    options->controls.refine = refine;
    return LINREG_OK;
}

linreg_status linreg_options_set_rank_tolerance(linreg_options *options, double tolerance) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    if (!(tolerance >= 0 && tolerance < 1))
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the rank tolerance is %g, but must be at least 0 and below 1", tolerance);
    options->problem.rank_tolerance = tolerance;
    return LINREG_OK;
}

linreg_status linreg_options_set_threads(linreg_options *options, size_t threads) {
    LR_REQUIRE(options);
    options->controls.run.threads = threads;
    return LINREG_OK;
}

linreg_status linreg_options_set_learning_rate(linreg_options *options, double rate) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("the learning rate", rate, 0, INFINITY));
    options->controls.learning_rate = rate;
    return LINREG_OK;
}

linreg_status linreg_options_set_batch_size(linreg_options *options, size_t rows) {
    LR_REQUIRE(options);
    options->controls.batch_size = rows;
    return LINREG_OK;
}

linreg_status linreg_options_set_max_iterations(linreg_options *options, size_t iterations) {
    LR_REQUIRE(options);
    options->controls.iterations = iterations;
    return LINREG_OK;
}

linreg_status linreg_options_set_tolerance(linreg_options *options, double tolerance) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("the tolerance", tolerance, 0, INFINITY));
    options->controls.tolerance = tolerance;
    return LINREG_OK;
}

linreg_status linreg_options_set_seed(linreg_options *options, uint64_t seed) {
    LR_REQUIRE(options);
    options->controls.seed = seed;
    return LINREG_OK;
}

linreg_status linreg_options_set_start(linreg_options *options, const linreg_model *model) {
    LR_REQUIRE(options);
    const size_t features = linreg_model_features(model), targets = linreg_model_targets(model);
    lr_mat *start = &options->controls.start;
    LR_TRY(lr_keep_reals(options, LR_START_BUFFER, linreg_model_coefficients(model, 0),
                         features * targets, &start->values));
    *start = lr_mat_of(start->values, features, targets);
    return LINREG_OK;
}

linreg_status linreg_options_set_progress(linreg_options *options,
                                          linreg_progress_callback callback, void *context) {
    LR_REQUIRE(options);
    options->controls.run.progress = callback;
    options->controls.run.context = context;
    return LINREG_OK;
}

linreg_status linreg_options_set_covariance(linreg_options *options, linreg_covariance kind) {
    LR_REQUIRE(options);
    if ((unsigned)kind > LINREG_COVARIANCE_JACKKNIFE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no kind of covariance %d", (int)kind);
    options->problem.covariance = kind;
    return LINREG_OK;
}

linreg_status linreg_options_set_lags(linreg_options *options, size_t lags) {
    LR_REQUIRE(options);
    options->problem.lags = lags;
    options->problem.has_lags = true;
    return LINREG_OK;
}

linreg_status linreg_options_set_penalty_factors(linreg_options *options, const double *factors,
                                                 size_t features) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    if (factors)
        LR_TRY(
            lr_check_range("the number of penalty factors", (double)features, 1, LR_MOST_FEATURES));
    for (size_t j = 0; factors && j < features; j++)
        if (!isfinite(factors[j]) || factors[j] < 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "factors[%zu] is %g, but must be finite and at least 0", j, factors[j]);
    LR_TRY(lr_keep_reals(options, LR_FACTORS_BUFFER, factors, features,
                         &options->problem.penalty.factors));
    options->problem.penalty.features = factors ? features : 0;
    return LINREG_OK;
}

linreg_status linreg_options_set_loss(linreg_options *options, linreg_loss loss, double parameter) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    return lr_make_loss((uint64_t)loss, parameter, &options->problem.loss);
}

linreg_status linreg_options_set_skip_missing(linreg_options *options, bool skip) {
    LR_REQUIRE(options);
    options->problem.design.skip_missing = skip;
    return LINREG_OK;
}

linreg_status linreg_options_set_comment(linreg_options *options, const char *text) {
    LR_REQUIRE(options);
    return lr_keep_text(options, LR_COMMENT_BUFFER, text, &options->problem.comment);
}

linreg_status linreg_options_set_folds(linreg_options *options, const char *column) {
    LR_REQUIRE(options);
    return lr_keep_text(options, LR_FOLD, column, &options->problem.design.index_names[LR_FOLD]);
}

linreg_status linreg_options_set_panel(linreg_options *options, const char *unit,
                                       const char *time) {
    LR_REQUIRE(options);
    const char **names = options->problem.design.index_names;
    if (unit && time && strcmp(unit, time) == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "\"%.200s\" can't be both the unit and the time",
                       unit);
    if (unit &&
        !lr_options_buffer(options, LR_UNIT, strlen(unit) + 1)) /* so that both change or neither */
        return LINREG_ERROR_MEMORY;
    LR_TRY(lr_keep_text(options, LR_TIME, time, &names[LR_TIME]));
    options->problem.design.is_panel = true;
    return lr_keep_text(options, LR_UNIT, unit, &names[LR_UNIT]);
}
