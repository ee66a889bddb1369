/* The calls that cross-validate, and the choice of an alpha. */
#include "run/validate/validation.h"

#include "base/crew.h"
#include "run/fit/lost_powers.h"
#include "run/fit/options.h"
#include "run/fit/origins.h"

#include <linreg/validation.h>
#include <stdlib.h>

struct linreg_validation {
    size_t count, folds, best, simplest;
    double figures[]; /* `count` scores, their standard errors, and then each fold's scores */
};

/* The views are x, y and the weights. With no alphas, it takes the options' own. */
static linreg_status open_validation(lr_arena *arena, const linreg_options *options,
                                     const linreg_matrix views[3], lr_validation *cv) {
    lr_training *training = &cv->training;
    if (!cv->alphas) {
        cv->alphas = &lr_options_or_defaults(options)->problem.penalty.alpha;
        cv->count = 1;
    }
    LR_TRY(lr_open_training(arena, options, &views[0], &views[1], &views[2], training));
    LR_TRY(lr_take_largest_alpha(cv->alphas, cv->count, &training->problem));
    LR_TRY(lr_check_metric(cv->metric, &training->problem));
    LR_TRY(lr_replace_covariance(training, LINREG_COVARIANCE_NONE));
    LR_TRY(lr_deal_folds(arena, training, cv->folding.folds, &cv->folding));
    LR_TRY(lr_choose_origins(arena, training));
    return lr_check_powers(arena, training, cv->alphas, cv->count);
}

static linreg_status find_scores(lr_arena *arena, lr_validation *cv, double *out) {
    double *scores = lr_take(arena, cv->count, sizeof(double));
    LR_TRY(arena->status);
    const linreg_status status = lr_score_folds(arena, cv);
    /* A fold names its own first bad cell, which need not be the first of all. */
    if (status != LINREG_OK && linreg_last_error_row() != LINREG_NOWHERE)
        LR_TRY(lr_find_bad_cell(&cv->training.data));
    LR_TRY(status);
    for (size_t k = 0; k < cv->count; k++) {
        scores[k] = NAN;
        if (!cv->unconverged[k])
            LR_TRY(lr_scorer_result(&cv->scorers[k], &scores[k]));
    }
    memcpy(out, scores, cv->count * sizeof(double));
    return LINREG_OK;
}

/* A score as an error: the less, the better. */
static double as_error(const lr_validation *cv, double score) {
    return cv->metric == LINREG_METRIC_R2 ? -score : score;
}

/* Of the scores that are no worse than `limit`, the one at the largest alpha. */
static size_t simplest_within(const lr_validation *cv, const double *scores, double limit) {
    size_t simplest = LINREG_NOWHERE;
    for (size_t k = 0; k < cv->count; k++)
        if (as_error(cv, scores[k]) <= limit &&
            (simplest == LINREG_NOWHERE || cv->alphas[k] > cv->alphas[simplest]))
            simplest = k;
    return simplest;
}

static linreg_status find_best(const lr_validation *cv, const double *scores, size_t *best) {
    double least = NAN;
    for (size_t k = 0; k < cv->count; k++)
        least = fmin(least, as_error(cv, scores[k]));
    if (isnan(least))
        return LR_FAIL(LINREG_ERROR_UNDEFINED, "no alpha is best, because at each some fold's fit "
                                               "didn't converge: allow more iterations");
    *best = simplest_within(cv, scores, least);
    return LINREG_OK;
}

/* Of the weighted mean of the folds' scores, as glmnet has it. */
static double standard_error(const lr_validation *cv, size_t k) {
    double weight = 0, mean = 0, length = 0, folds = 0;
    for (size_t fold = 0; fold < cv->folding.folds; fold++) {
        const double score = lr_col(cv->fold_scores, fold)[k];
        const double own = lr_col(cv->fold_weights, fold)[k];
        if (isnan(score))
            continue;
        const double share = own / (weight + own);
        length = hypot(length, sqrt(weight * share) * (score - mean));
        mean += share * (score - mean);
        weight += own;
        folds++;
    }
    return folds > 1 && !cv->unconverged[k] ? length / sqrt(weight * (folds - 1)) : NAN;
}

static linreg_status describe(lr_arena *arena, lr_validation *cv, linreg_validation *result) {
    double *scores = result->figures, *errors = scores + cv->count;
    *result = (linreg_validation){cv->count, cv->folding.folds, 0, 0};
    cv->fold_scores = lr_mat_of(errors + cv->count, cv->count, result->folds);
    cv->fold_weights = lr_take_mat(arena, cv->count, result->folds);
    LR_TRY(find_scores(arena, cv, scores));
    for (size_t k = 0; k < cv->count; k++)
        errors[k] = standard_error(cv, k);
    LR_TRY(find_best(cv, scores, &result->best));
    const double margin = isnan(errors[result->best]) ? 0 : errors[result->best];
    result->simplest = simplest_within(cv, scores, as_error(cv, scores[result->best]) + margin);
    return LINREG_OK;
}

linreg_status linreg_validate(linreg_metric metric, size_t folds, linreg_matrix x, linreg_matrix y,
                              linreg_matrix weights, const linreg_options *options,
                              const double *alphas, size_t count, linreg_validation **validation) {
    LR_HOLD_FLOATS();
    LR_KEEP_THREADS();
    LR_REQUIRE(validation);
    *validation = NULL;
    LR_ARENA(arena);
    lr_validation cv = {.folding.folds = folds, .metric = metric, .alphas = alphas, .count = count};
    if (alphas || count > 0)
        LR_TRY(lr_check_alphas(options, "alphas", alphas, count));
    LR_TRY(open_validation(arena, options, (linreg_matrix[]){x, y, weights}, &cv));
    /* The header takes no more than four figures' room for each alpha. */
    linreg_validation *result = lr_allocate(cv.folding.folds + 6, cv.count * sizeof(double));
    const linreg_status status = result ? describe(arena, &cv, result) : LINREG_ERROR_MEMORY;
    if (status == LINREG_OK)
        *validation = result;
    else
        free(result);
    return status;
}

size_t linreg_validation_folds(const linreg_validation *validation) {
    return validation ? validation->folds : 0;
}

const double *linreg_validation_scores(const linreg_validation *validation) {
    return validation ? validation->figures : NULL;
}

const double *linreg_validation_errors(const linreg_validation *validation) {
    return validation ? validation->figures + validation->count : NULL;
}

const double *linreg_validation_fold_scores(const linreg_validation *validation) {
    return validation ? validation->figures + 2 * validation->count : NULL;
}

size_t linreg_validation_best(const linreg_validation *validation) {
    return validation ? validation->best : 0;
}

size_t linreg_validation_simplest(const linreg_validation *validation) {
    return validation ? validation->simplest : 0;
}

void linreg_validation_free(linreg_validation *validation) {
    free(validation);
}

linreg_status linreg_cross_validate(linreg_metric metric, size_t folds, linreg_matrix x,
                                    linreg_matrix y, linreg_matrix weights,
                                    const linreg_options *options, double *out) {
    LR_HOLD_FLOATS();
    LR_KEEP_THREADS();
    LR_REQUIRE(out);
    LR_ARENA(arena);
    lr_validation cv = {.folding.folds = folds, .metric = metric};
    LR_TRY(open_validation(arena, options, (linreg_matrix[]){x, y, weights}, &cv));
    return find_scores(arena, &cv, out);
}

linreg_status linreg_cross_validate_alphas(linreg_metric metric, size_t folds, linreg_matrix x,
                                           linreg_matrix y, linreg_matrix weights,
                                           const linreg_options *options, const double *alphas,
                                           double *scores, size_t count, size_t *best) {
    LR_HOLD_FLOATS();
    LR_KEEP_THREADS();
    LR_REQUIRE(alphas);
    LR_TRY(lr_check_alphas(options, "scores", scores, count));
    LR_ARENA(arena);
    lr_validation cv = {.folding.folds = folds, .metric = metric, .alphas = alphas, .count = count};
    LR_TRY(open_validation(arena, options, (linreg_matrix[]){x, y, weights}, &cv));
    LR_TRY(find_scores(arena, &cv, scores));
    return best ? find_best(&cv, scores, best) : LINREG_OK;
}
