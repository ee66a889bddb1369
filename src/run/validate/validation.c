/* The calls that cross-validate, and the choice of how. */
#include "run/validate/validation.h"

#include "infer/metrics.h"
#include "rows/entries.h"
#include "run/fit/options.h"
#include "run/fit/origins.h"

#include <linreg/validation.h>

enum {
    MOST_FITS = 1 << 24 /* so that LAPACK can count them */
};

static linreg_status find_largest(const double *alphas, size_t count, double *largest) {
    *largest = 0;
    for (size_t k = 0; k < count; k++) {
        if (!isfinite(alphas[k]) || alphas[k] < 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "alphas[%zu] is %g, but must be finite and at least 0", k, alphas[k]);
        *largest = fmax(*largest, alphas[k]);
    }
    return LINREG_OK;
}

static linreg_status check_validation(const lr_validation *cv) {
    if (cv->count * cv->training.data.targets > MOST_FITS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "%zu alphas for %zu targets make more than %d fits a fold", cv->count,
                       cv->training.data.targets, MOST_FITS);
    return lr_check_metric(cv->metric, &cv->training.problem);
}

linreg_status lr_replace_covariance(lr_training *training, linreg_covariance kind) {
    lr_plan plan;
    LR_TRY(lr_plan_fit(training, &plan));
    training->problem.covariance = kind;
    training->problem.lags = training->problem.design.clusters.count = 0;
    return LINREG_OK;
}

/* A square factor suits data that has more training rows than features. With many levels it costs
   more than the rows do. */
static bool suits_factors(const lr_validation *cv, lr_plan plan) {
    const lr_dataset *data = &cv->training.data;
    return plan.method->abilities & LR_TAKES_MERGES && !lr_suits_entries(data) &&
           data->design.absorbed.count == 0 &&
           data->present - data->present / cv->folding.folds > data->design.features;
}

static linreg_status score_alphas(lr_arena *arena, const lr_validation *cv, double *out) {
    double *scores = lr_take(arena, cv->count, sizeof(double));
    LR_TRY(arena->status);
    lr_plan plan;
    LR_TRY(lr_plan_fit(&cv->training, &plan));
    bool scored = suits_factors(cv, plan);
    bool unpenalised = false, *undetermined = NULL; /* only refits can leave rows out */
    for (size_t k = 0; k < cv->count; k++)
        unpenalised |= cv->alphas[k] == 0;
    if (scored && unpenalised)
        LR_TRY(lr_mark_undetermined(arena, &cv->training.data, &cv->folding, &undetermined));
    scored &= !undetermined;
    if (scored)
        LR_TRY(lr_validate_by_factors(arena, cv, scores));
    for (size_t k = 0; scored && k < cv->count; k++)
        scored = isfinite(scores[k]);
    if (!scored)
        LR_TRY(lr_validate_by_refits(arena, cv, scores));
    memcpy(out, scores, cv->count * sizeof(double));
    return LINREG_OK;
}

static linreg_status open_and_score(lr_arena *arena, lr_validation *cv,
                                    const linreg_options *options, const linreg_matrix views[3],
                                    double *scores) {
    double largest;
    LR_TRY(find_largest(cv->alphas, cv->count, &largest));
    LR_TRY(lr_open_training(arena, options, &views[0], &views[1], &views[2], &cv->training));
    cv->training.problem.penalty.alpha = largest;
    LR_TRY(check_validation(cv));
    LR_TRY(lr_replace_covariance(&cv->training, LINREG_COVARIANCE_NONE));
    LR_TRY(lr_deal_folds(arena, &cv->training, cv->folding.folds, &cv->folding));
    LR_TRY(lr_choose_origins(arena, &cv->training));
    const linreg_status status = score_alphas(arena, cv, scores);
    /* A fold names its own first bad cell, which need not be the first of all. */
    if (status != LINREG_OK && linreg_last_error_row() != LINREG_NOWHERE)
        LR_TRY(lr_find_bad_cell(&cv->training.data));
    return status;
}

/* The views are x, y and the weights. */
static linreg_status validate(lr_validation *cv, const linreg_options *options,
                              const linreg_matrix views[3], double *scores) {
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = open_and_score(&arena, cv, options, views, scores);
    lr_arena_free(&arena);
    return status;
}

linreg_status linreg_cross_validate(linreg_metric metric, size_t folds, linreg_matrix x,
                                    linreg_matrix y, linreg_matrix weights,
                                    const linreg_options *options, double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    const double *alpha = &lr_options_or_defaults(options)->problem.penalty.alpha;
    lr_validation cv = {.folding.folds = folds, .metric = metric, .alphas = alpha, .count = 1};
    return validate(&cv, options, (linreg_matrix[]){x, y, weights}, out);
}

/* Of equal scores, the best is the simplest model's. */
static size_t best_of(const lr_validation *cv, const double *scores) {
    const double sign = cv->metric == LINREG_METRIC_R2 ? -1 : 1;
    size_t best = 0;
    for (size_t k = 1; k < cv->count; k++)
        if (scores[k] == scores[best]
                ? cv->alphas[k] > cv->alphas[best]
                : isnan(scores[best]) || sign * scores[k] < sign * scores[best])
            best = k;
    return best;
}

linreg_status linreg_cross_validate_alphas(linreg_metric metric, size_t folds, linreg_matrix x,
                                           linreg_matrix y, linreg_matrix weights,
                                           const linreg_options *options, const double *alphas,
                                           double *scores, size_t count, size_t *best) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(alphas);
    LR_TRY(lr_check_alphas(options, "scores", scores, count));
    lr_validation cv = {.folding.folds = folds, .metric = metric, .alphas = alphas, .count = count};
    LR_TRY(validate(&cv, options, (linreg_matrix[]){x, y, weights}, scores));
    if (!best)
        return LINREG_OK;
    *best = best_of(&cv, scores);
    if (isnan(scores[*best]))
        return LR_FAIL(LINREG_ERROR_UNDEFINED, "no alpha is best, because at each some fold's fit "
                                               "didn't converge: allow more iterations");
    return LINREG_OK;
}
