#include "batches.h"

#include "model/model.h"
#include "run/batch/routes.h"
#include "run/fit/options.h"
#include "run/fit/training.h"

#include <stdlib.h>

linreg_batch *batch_of(const batch_case *c) {
    linreg_batch *batch;
    if (c->groups)
        assert_ok(linreg_fit_groups(c->x, c->y, c->weights, linreg_vector(c->groups, c->rows),
                                    c->count, c->options, &batch));
    else
        assert_ok(linreg_fit_windows(c->x, c->y, c->weights, c->starts, c->ends, c->count,
                                     c->options, &batch));
    return batch;
}

size_t rows_of_fit(const batch_case *c, size_t fit, size_t *rows) {
    size_t count = 0;
    for (size_t i = 0; i < c->rows; i++)
        if (c->groups ? c->groups[i] == (double)fit : i >= c->starts[fit] && i < c->ends[fit])
            rows[count++] = i;
    return count;
}

static double *take(size_t count) {
    double *values = malloc(count * sizeof *values);
    assert_non_null(values);
    return values;
}

double *batch_stats(const linreg_batch *batch, size_t target, linreg_stat stat) {
    double *out = take(linreg_batch_count(batch));
    assert_ok(linreg_batch_stats(batch, target, stat, out, linreg_batch_count(batch)));
    return out;
}

double *batch_term_stats(const linreg_batch *batch, size_t target, linreg_term_stat stat) {
    const size_t length = linreg_batch_count(batch) * linreg_batch_terms(batch);
    double *out = take(length);
    assert_ok(linreg_batch_term_stats(batch, target, stat, out, length));
    return out;
}

/* The ordinary fit of some rows, or NULL if none is present. */
static linreg_model *ordinary_fit(const batch_case *c, const linreg_options *options,
                                  const size_t *rows, size_t count) {
    const linreg_matrix none = linreg_none();
    const bool weighted = memcmp(&c->weights, &none, sizeof none) != 0;
    linreg_model *model;
    const linreg_status status = linreg_fit_weighted(
        linreg_select_rows(c->x, rows, count), linreg_select_rows(c->y, rows, count),
        weighted ? linreg_select_rows(c->weights, rows, count) : none, options, &model);
    assert_true(status == LINREG_OK || status == LINREG_ERROR_ARGUMENT);
    return model;
}

/* The same with another covariance. */
static linreg_model *fit_under(const batch_case *c, linreg_covariance covariance,
                               const size_t *rows, size_t count) {
    linreg_options options = *lr_options_or_defaults(c->options);
    options.problem.covariance = covariance;
    options.problem.lags = 0;
    return ordinary_fit(c, &options, rows, count);
}

/* What a fit of a batch is held to. */
typedef struct {
    linreg_model *model;
    bool has_errors;    /* not if its lags are as many as its rows */
    bool has_intercept; /* not if the rows leave that undetermined */
} reference;

static reference reference_of(const batch_case *c, const size_t *rows, size_t count) {
    const lr_problem *problem = &lr_options_or_defaults(c->options)->problem;
    reference made = {NULL, true, true};
    if (problem->covariance == LINREG_COVARIANCE_NONE || problem->lags > 0) {
        made.model = fit_under(c, LINREG_COVARIANCE_CLASSICAL, rows, count);
        made.has_errors = !made.model || made.model->rows > problem->lags;
    }
    if (problem->covariance != LINREG_COVARIANCE_NONE && made.has_errors) {
        linreg_model_free(made.model);
        made.model = ordinary_fit(c, c->options, rows, count);
    }
    const size_t features = linreg_model_features(made.model);
    if (!made.model || !memchr(made.model->states, LINREG_STATE_DEPENDENT, features) ||
        !made.model->problem.design.intercept || made.model->effects)
        return made;
    linreg_model *known = fit_under(c, LINREG_COVARIANCE_KNOWN, rows, count);
    double *errors = take(1 + features);
    assert_ok(linreg_model_term_stats(known, 0, LINREG_TERM_STD_ERROR, errors, 1 + features));
    made.has_intercept = !isnan(errors[0]);
    free(errors);
    linreg_model_free(known);
    return made;
}

static bool is_determined(const reference *fit, size_t term) {
    const linreg_term_state state = linreg_model_term_state(fit->model, term);
    return lr_is_penalised(&fit->model->problem.penalty) ||
           (term == 0 ? fit->has_intercept
                      : state != LINREG_STATE_CONSTANT && state != LINREG_STATE_DEPENDENT);
}

static void assert_near(double actual, double expected, double limit, const char *what, size_t fit,
                        size_t index) {
    if (actual == expected || (isnan(actual) && isnan(expected)) ||
        (isfinite(expected) && fabs(actual - expected) <= limit))
        return;
    fail_msg("in fit %zu, %s %zu is %.17g, not %.17g", fit, what, index, actual, expected);
}

/* A figure that the ordinary fit refuses, the batch must refuse. */
static void compare_stats(const linreg_batch *batch, const reference *fits, size_t target) {
    static const linreg_stat stats[] = {
        LINREG_STAT_ROWS,  LINREG_STAT_RANK,        LINREG_STAT_RSS,      LINREG_STAT_R2,
        LINREG_STAT_SIGMA, LINREG_STAT_ADJUSTED_R2, LINREG_STAT_DF_MODEL, LINREG_STAT_DF_RESIDUAL};
    double *actual = take(batch->count);
    for (size_t k = 0; k < sizeof stats / sizeof *stats; k++) {
        const linreg_status status =
            linreg_batch_stats(batch, target, stats[k], actual, batch->count);
        const bool share = stats[k] == LINREG_STAT_R2 || stats[k] == LINREG_STAT_ADJUSTED_R2;
        for (size_t fit = 0; fit < batch->count; fit++) {
            const linreg_model *model = fits[fit].model;
            double expected = k < 2 ? 0 : NAN;
            if (model)
                assert_int_equal(status, linreg_model_stat(model, target, stats[k], &expected));
            if (status != LINREG_OK)
                continue;
            /* Where there are no residuals, the ordinary fit may leave a trace of one. */
            if (stats[k] == LINREG_STAT_RSS && model && model->residual_df == 0 && actual[fit] == 0)
                expected = expected < 1e-28 ? 0 : expected;
            assert_near(actual[fit], expected, 1e-11 * fabs(expected) + (share ? 1e-14 : 0),
                        "statistic", fit, stats[k]);
        }
    }
    free(actual);
}

/* For each term, the estimate that would have as much effect as the largest has. */
static void find_scales(const linreg_model *model, size_t target, double *scales) {
    const size_t features = linreg_model_features(model);
    const double *w = linreg_model_coefficients(model, target);
    const double *means = model->reported.means, *deviations = model->reported.deviations;
    double largest = 0;
    for (size_t j = 0; j < features; j++)
        largest = fmax(largest, fabs(w[j]) * deviations[j]);
    scales[0] = largest;
    for (size_t j = 0; j < features; j++) {
        scales[1 + j] = deviations[j] > 0 ? largest / deviations[j] : fabs(w[j]);
        scales[0] += scales[1 + j] * fabs(means[j]);
    }
}

static void compare_terms(const batch_case *c, const linreg_batch *batch, const reference *fits,
                          size_t target, linreg_term_stat stat) {
    static const char *const names[] = {"estimate", "error", "t", "p"};
    static const double tolerances[] = {1e-14, 1e-11, 1e-11, 1e-8};
    const size_t terms = batch->terms;
    double *actual = take(batch->count * terms), *expected = take(2 * terms);
    const linreg_status status =
        linreg_batch_term_stats(batch, target, stat, actual, batch->count * terms);
    double *scales = expected + terms;
    for (size_t fit = 0; fit < batch->count; fit++) {
        for (size_t term = 0; term < terms; term++) {
            expected[term] = NAN;
            scales[term] = 1;
        }
        const linreg_model *model = fits[fit].model;
        if (model && (stat == LINREG_TERM_ESTIMATE || fits[fit].has_errors))
            assert_int_equal(status, linreg_model_term_stats(model, target, stat, expected, terms));
        if (model && stat == LINREG_TERM_ESTIMATE)
            find_scales(model, target, scales);
        for (size_t term = 0; model && term < terms; term++)
            expected[term] = is_determined(&fits[fit], term) ? expected[term] : NAN;
        const double floor = stat == LINREG_TERM_ESTIMATE  ? c->floor
                             : stat == LINREG_TERM_T_VALUE ? 1e-3
                                                           : 0;
        for (size_t term = 0; status == LINREG_OK && term < terms; term++)
            assert_near(actual[fit * terms + term], expected[term],
                        tolerances[stat] * fmax(fabs(expected[term]), floor * scales[term]),
                        names[stat], fit, term);
    }
    free(actual);
    free(expected);
}

static void compare_prediction(const batch_case *c, const linreg_batch *batch,
                               const linreg_model *model, size_t fit, size_t row) {
    const linreg_matrix x = linreg_select_rows(c->x, &row, 1);
    const double number = (double)fit;
    double *actual = take(2 * c->targets), *expected = actual + c->targets;
    assert_ok(linreg_batch_predict(batch, x, linreg_vector(&number, 1), actual, c->targets));
    assert_ok(linreg_predict(model, x, expected, c->targets));
    for (size_t target = 0; target < c->targets; target++) {
        const double *w = model->coefficients + target * (batch->terms - 1);
        double spread = model->deviations[batch->terms - 1 + target];
        for (size_t j = 0; j + 1 < batch->terms; j++) /* coefficients of 14 digits may cancel */
            spread += 1e-2 * fabs(w[j]) * model->deviations[j];
        assert_near(actual[target], expected[target], 1e-12 * (fabs(expected[target]) + spread),
                    "the prediction of target", fit, target);
    }
    free(actual);
}

/* Each fit predicts its own last row, and then rows that are spread over the table. */
void assert_batch_agrees(const batch_case *c) {
    linreg_batch *batch = batch_of(c);
    reference *fits = calloc(c->count, sizeof *fits);
    size_t *rows = malloc(c->rows * sizeof *rows);
    const bool errors = batch->problem.covariance != LINREG_COVARIANCE_NONE;
    for (size_t fit = 0; fit < c->count; fit++) {
        const size_t count = rows_of_fit(c, fit, rows);
        if (count > 0)
            fits[fit] = reference_of(c, rows, count);
        for (size_t k = 0; fits[fit].model && k <= c->elsewhere; k++)
            compare_prediction(c, batch, fits[fit].model, fit, (rows[count - 1] + 7 * k) % c->rows);
    }
    for (size_t target = 0; target < c->targets; target++) {
        compare_stats(batch, fits, target);
        for (unsigned stat = 0; stat <= (errors ? LINREG_TERM_P_VALUE : 0U); stat++)
            compare_terms(c, batch, fits, target, (linreg_term_stat)stat);
    }
    for (size_t fit = 0; fit < c->count; fit++)
        linreg_model_free(fits[fit].model);
    free(fits);
    free(rows);
    linreg_batch_free(batch);
}

size_t handed_over(const batch_case *c) {
    const linreg_matrix groups = linreg_vector(c->groups, c->rows);
    lr_arena arena;
    const size_t targets[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    lr_batch_job job = {
        .targets = targets, {c->count, c->starts, c->ends, .order = NULL}, .min_rows = 1};
    lr_fit_column column;
    lr_arena_init(&arena);
    assert_ok(lr_open_training(&arena, c->options, &c->x, &c->y, &c->weights, &job.training));
    if (c->groups) {
        assert_ok(lr_open_fit_column(&arena, &groups, "groups", c->rows, NULL, c->count, &column));
        assert_ok(lr_spans_of_groups(&arena, &job.training, &column, &job.spans));
    }
    assert_ok(lr_trim_spans(&arena, &job.training.data, NULL, 1, &job.spans));
    const lr_problem *problem = &job.training.problem;
    assert_ok(lr_batch_new(problem, lr_abilities_of(problem), c->count, true, &job.batch));
    job.unmade = memset(lr_take(&arena, c->count, 1), true, c->count);
    assert_ok(lr_fit_tiles(&job));
    size_t count = 0;
    for (size_t fit = 0; fit < c->count; fit++)
        count += job.unmade[fit];
    linreg_batch_free(job.batch);
    lr_arena_free(&arena);
    return count;
}
