/* The calls that cross-validate, and the choice of how. */
#include "validate/validation.h"
#include "iterative/path.h"
#include "stats/metrics.h"

#include <linreg/validation.h>

enum {
    MOST_ALPHAS = 1 << 16,
    MOST_FITS = 1 << 24 /* so that LAPACK can count them */
};

static linreg_status require_penalty(const linreg_options *options) {
    if (options->problem.penalty.kind == LR_PENALTY_NONE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the options have no penalty: set ridge or the "
                                              "elastic net, with any alpha, to choose its kind");
    return LINREG_OK;
}

static linreg_status open_validation(lr_validation *cv, size_t folds, const linreg_matrix *x,
                                     const linreg_matrix *y, const linreg_matrix *weights) {
    double largest = 0;
    for (size_t k = 0; k < cv->count; k++) {
        if (!isfinite(cv->alphas[k]) || cv->alphas[k] < 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "alphas[%zu] is %g, but must be finite and at least 0", k,
                           cv->alphas[k]);
        largest = fmax(largest, cv->alphas[k]);
    }
    cv->options.problem.penalty.alpha = largest;
    cv->options.run = lr_options_run(&cv->options);
    LR_TRY(lr_open_training(&cv->options, x, y, weights, &cv->data));
    cv->partition = (lr_partition){cv->options.seed, folds, cv->data.rows};
    LR_TRY(lr_check_folds(&cv->partition));
    if (cv->count * cv->data.targets > MOST_FITS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "%zu alphas for %zu targets make more than %d fits a fold", cv->count,
                       cv->data.targets, MOST_FITS);
    return lr_check_metric(cv->metric);
}

/* A square factor suits data that has more training rows than features. */
static bool suits_factors(const lr_validation *cv) {
    const lr_dataset *data = &cv->data;
    return lr_is_default_closed_form(&cv->options, data) &&
           data->present - data->present / cv->partition.folds > data->design.features;
}

static linreg_status score_alphas(lr_arena *arena, const lr_validation *cv, double *out) {
    double *scores = lr_take(arena, cv->count, sizeof(double));
    LR_TRY(arena->status);
    bool scored = suits_factors(cv);
    if (scored)
        LR_TRY(lr_validate_by_factors(arena, cv, scores));
    for (size_t k = 0; scored && k < cv->count; k++)
        scored = isfinite(scores[k]);
    if (!scored)
        LR_TRY(lr_validate_by_refits(arena, cv, scores));
    memcpy(out, scores, cv->count * sizeof(double));
    return LINREG_OK;
}

static linreg_status validate(const lr_validation *cv, double *scores) {
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = score_alphas(&arena, cv, scores);
    lr_arena_free(&arena);
    /* A fold names its own first bad cell, which need not be the first of all. */
    if (status != LINREG_OK && linreg_last_error_row() != LINREG_NOWHERE)
        LR_TRY(lr_find_bad_cell(&cv->data));
    return status;
}

linreg_status linreg_cross_validate(linreg_metric metric, size_t folds, linreg_matrix x,
                                    linreg_matrix y, linreg_matrix weights,
                                    const linreg_options *options, double *out) {
    LR_REQUIRE(out);
    options = lr_options_or_defaults(options);
    lr_validation cv = {.options = *options,
                        .metric = metric,
                        .alphas = &options->problem.penalty.alpha,
                        .count = 1};
    LR_TRY(open_validation(&cv, folds, &x, &y, &weights));
    return validate(&cv, out);
}

/* Of equal scores, the best is the simplest model's. */
static size_t best_of(const lr_validation *cv, const double *scores) {
    const double sign = cv->metric == LINREG_METRIC_R2 ? -1 : 1;
    size_t best = 0;
    for (size_t k = 1; k < cv->count; k++)
        if (scores[k] == scores[best] ? cv->alphas[k] > cv->alphas[best]
                                      : sign * scores[k] < sign * scores[best])
            best = k;
    return best;
}

static linreg_status check_list(const char *name, const double *list, size_t count) {
    if (count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "count is 0, but there must be an alpha");
    if (count > MOST_ALPHAS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "there are %zu alphas, and the limit is %d", count,
                       MOST_ALPHAS);
    return lr_check_output(name, list, count, count, 1);
}

linreg_status linreg_cross_validate_alphas(linreg_metric metric, size_t folds, linreg_matrix x,
                                           linreg_matrix y, linreg_matrix weights,
                                           const linreg_options *options, const double *alphas,
                                           double *scores, size_t count, size_t *best) {
    LR_REQUIRE(alphas);
    LR_TRY(check_list("scores", scores, count));
    options = lr_options_or_defaults(options);
    LR_TRY(require_penalty(options));
    lr_validation cv = {.options = *options, .metric = metric, .alphas = alphas, .count = count};
    LR_TRY(open_validation(&cv, folds, &x, &y, &weights));
    LR_TRY(validate(&cv, scores));
    if (best)
        *best = best_of(&cv, scores);
    return LINREG_OK;
}

linreg_status linreg_suggest_alphas(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                    const linreg_options *options, double *alphas, size_t count) {
    LR_TRY(check_list("alphas", alphas, count));
    options = lr_options_or_defaults(options);
    LR_TRY(require_penalty(options));
    lr_dataset data;
    LR_TRY(lr_open_training(options, &x, &y, &weights, &data));
    double natural;
    LR_TRY(lr_natural_alpha(options, &data, &natural));
    const bool l1 = options->problem.penalty.l1_ratio > 0;
    const double first = l1 ? natural : 100 * natural, fall = l1 ? 1e-3 : 1e-8;
    if (!isnormal(first * fall))
        return LR_FAIL(LINREG_ERROR_UNDEFINED, "there are no alphas to suggest: %s",
                       natural == 0 ? "x explains nothing of y, or its units are too small"
                                    : "they are past the range of a double");
    for (size_t k = 0; k < count; k++)
        alphas[k] = first * pow(fall, (double)k / (double)lr_max(count - 1, 1));
    return LINREG_OK;
}
