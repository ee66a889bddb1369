/* Paths: against an exact duality gap on ugly data, and against single fits. */
#include "generator.h"
#include "oracle.h"
#include "oracle_gap.h"
#include "trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifndef SEEDS
#define SEEDS 1
#endif

enum {
    ALPHAS = 7
};

static void check_gaps(structured *data, bool sparse, bool intercept, double l1_ratio) {
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_intercept(options, intercept));
    assert_ok(linreg_options_set_elastic_net(options, 0, l1_ratio));
    linreg_matrix x = structured_x(data);
    if (sparse) {
        structured_csr(data);
        x = linreg_csr(data->values, data->row_starts, data->columns,
                       (size_t)data->row_starts[data->rows], data->rows, data->cols + 257);
    }
    double alphas[30], weight = 0;
    for (size_t k = 0; k < 30; k++)
        alphas[k] = 3 * pow(0.6, (double)k);
    for (size_t i = 0; i < data->rows; i++)
        weight += data->weights ? data->weights[i] : 1;
    linreg_batch *path;
    assert_ok(linreg_fit_path(x, structured_y(data), structured_weights(data), options, alphas, 30,
                              &path));
    for (size_t k = data->seed % 7; k < 30; k += 7) {
        linreg_model *model;
        assert_ok(linreg_batch_model(path, k, &model));
        const objective f = {intercept, alphas[k] * weight * (1 - l1_ratio),
                             alphas[k] * weight * l1_ratio};
        for (size_t t = 0; t < data->targets; t++) {
            const duality_gap d = oracle_gap(data, t, f, linreg_model_coefficients(model, t));
            if (!linreg_model_converged(model) || !(d.gap <= 1e-8 * d.value + 1e-27 * d.terms))
                fail_msg("%s, seed %d, alpha %g, l1 %g: converged %d with a gap of %g in %g",
                         structure_name(data->kind), (int)data->seed, alphas[k], l1_ratio,
                         linreg_model_converged(model), d.gap, d.value);
        }
        linreg_model_free(model);
    }
    linreg_batch_free(path);
    linreg_options_free(options);
}

static void every_fit_is_within_its_bound_on_ugly_data(void **state) {
    (void)state;
    for (unsigned k = 0; k < SEEDS * STRUCTURE_COUNT * 4; k++) {
        uint64_t seed = k;
        const bool wide = k & 1;
        structured data = structured_make((structured){.kind = k / 4 % STRUCTURE_COUNT,
                                                       .rows = wide ? 14 : 50,
                                                       .cols = wide ? 30 : 9,
                                                       .targets = 1 + (k % 5 == 0),
                                                       .weighted = random_uniform(&seed) < 0.4,
                                                       .seed = k});
        const bool intercept = random_uniform(&seed) < 0.7;
        check_gaps(&data, k & 2, intercept, random_uniform(&seed) < 0.6 ? 1 : 0.7);
        structured_free(&data);
    }
}

/* The fit's model goes through a file, and predicts as the batch and a single fit do. */
static void check_fit(const generated *data, const linreg_options *options,
                      const linreg_batch *path, size_t fit) {
    const size_t cells = data->rows * data->targets, terms = linreg_batch_terms(path);
    double *single = zeroed_array(3 * cells + data->rows + ALPHAS * terms, sizeof(double));
    double *loaded = single + cells, *batched = loaded + cells, *fits = batched + cells;
    double *estimates = fits + data->rows;
    linreg_model *alone, *model, *copy;
    assert_ok(linreg_fit_weighted(generated_x(data), generated_y(data), generated_weights(data),
                                  options, &alone));
    assert_ok(linreg_batch_model(path, fit, &model));
    static char bytes[1 << 16];
    size_t size, nonzero[ALPHAS];
    assert_ok(linreg_model_to_bytes(model, bytes, sizeof bytes, &size));
    assert_ok(linreg_model_from_bytes(bytes, size, &copy));
    for (size_t i = 0; i < data->rows; i++)
        fits[i] = (double)fit;
    assert_ok(linreg_predict(alone, generated_x(data), single, cells));
    assert_ok(linreg_predict(copy, generated_x(data), loaded, cells));
    assert_ok(linreg_batch_predict(path, generated_x(data), linreg_vector(fits, data->rows),
                                   batched, cells));
    for (size_t cell = 0; cell < cells; cell++) {
        assert_close(10 + loaded[cell], 10 + single[cell], 1e-5);
        assert_close(10 + batched[cell], 10 + loaded[cell], 1e-9);
    }
    for (size_t t = 0; t < data->targets; t++) {
        size_t count = 0;
        assert_ok(linreg_batch_nonzero(path, t, nonzero, ALPHAS));
        assert_ok(
            linreg_batch_term_stats(path, t, LINREG_TERM_ESTIMATE, estimates, ALPHAS * terms));
        for (size_t j = 0; j + 1 < terms; j++) {
            const double w = linreg_model_coefficients(copy, t)[j],
                         given = estimates[fit * terms + 1 + j];
            count += w != 0;
            assert_true(w == given || isnan(given));
        }
        assert_int_equal(nonzero[fit], count);
        const linreg_stat stats[] = {LINREG_STAT_ROWS, LINREG_STAT_R2, LINREG_STAT_RANK};
        for (size_t k = 0; k < 3; k++) {
            double expected = 0, actual = 0;
            assert_int_equal(linreg_model_stat(copy, t, stats[k], &actual),
                             linreg_model_stat(alone, t, stats[k], &expected));
            assert_close(1 + actual, 1 + expected, 1e-5);
        }
    }
    linreg_model_free(alone);
    linreg_model_free(model);
    linreg_model_free(copy);
    free(single);
}

enum {
    PLAIN,
    WIDE,
    EXACT,
    NO_INTERCEPT,
    FREE_FEATURES,
    WIDE_FREE_FEATURES,
    BOUNDS,
    EQUALITY,
    HUBER,
    LEVELS,
    ABSORBED,
    MISSING,
    SETTINGS
};

static void apply_setting(int setting, size_t features, linreg_options *options) {
    double values[30];
    for (size_t j = 0; j < features; j++)
        values[j] = (double)(j % 8) / 4;
    assert_ok(linreg_options_set_intercept(options, setting != NO_INTERCEPT));
    assert_ok(linreg_options_set_standardize(options, setting % 2));
    if (setting == FREE_FEATURES || setting == WIDE_FREE_FEATURES)
        assert_ok(linreg_options_set_penalty_factors(options, values, features));
    if (setting == BOUNDS)
        assert_ok(linreg_options_set_bounds(options, NULL, values, features));
    if (setting == EQUALITY)
        assert_ok(linreg_options_add_equality(options, values, features, 1));
    if (setting == HUBER)
        assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 0));
    if (setting == LEVELS || setting == ABSORBED)
        assert_ok(linreg_options_set_formula(options, setting == LEVELS ? "x0 + x1 * factor(x5)"
                                                                        : "x0 + x1 + x2 | x5"));
    if (setting == MISSING)
        assert_ok(linreg_options_set_skip_missing(options, true));
}

static void a_path_is_its_single_fits(void **state) {
    (void)state;
    const double alphas[ALPHAS] = {0.03, 2, 0, 0.3, 0.3, 0.01, 1};
    for (int variant = 0; variant < 3 * SETTINGS; variant++) {
        const int setting = variant / 3;
        const bool wide = setting == WIDE || setting == WIDE_FREE_FEATURES;
        generated data = generate((data_description){
            (uint64_t)variant, wide ? 16 : 60, wide ? 30 : 5, 2,
            .levels = {setting == LEVELS || setting == ABSORBED ? 4 : 0}, .correlation = 0.5,
            .intercept = 3, .noise = setting == EXACT ? 0 : 1, .least_weight = variant % 2,
            .weight_decades = 1, .missing = setting == MISSING ? 0.02 : 0});
        linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
        const double l1_ratio = variant % 3 / 2.0, scale = setting == EXACT ? 1e-3 : 1;
        double scaled[ALPHAS];
        for (size_t k = 0; k < ALPHAS; k++)
            scaled[k] = scale * alphas[k];
        apply_setting(setting, data.cols, options);
        assert_ok(linreg_options_set_elastic_net(options, 99, l1_ratio));
        linreg_batch *path;
        assert_ok(linreg_fit_path(generated_x(&data), generated_y(&data), generated_weights(&data),
                                  options, scaled, ALPHAS, &path));
        assert_int_equal(linreg_batch_count(path), ALPHAS);
        for (size_t k = 0; k < ALPHAS && setting != MISSING; k++) {
            assert_ok(linreg_options_set_elastic_net(options, scaled[k], l1_ratio));
            check_fit(&data, options, path, k);
        }
        for (size_t k = 0; k < ALPHAS && setting == MISSING; k++) {
            linreg_model *model;
            double rows;
            assert_ok(linreg_batch_model(path, k, &model));
            assert_ok(linreg_model_stat(model, 0, LINREG_STAT_ROWS, &rows));
            const double skipped = (double)linreg_model_skipped_rows(model);
            assert_true(skipped > 0 && rows + skipped == 60);
            linreg_model_free(model);
        }
        linreg_batch_free(path);
        linreg_options_free(options);
        generated_free(&data);
    }
}

/* It has enough cells for several threads to check the features. */
static void threads_change_no_bit(void **state) {
    (void)state;
    trial t = trial_make((trial){100, 4000, 1, 1, 1, .seed = 3});
    const size_t length = 3 * (1 + t.cols);
    double *terms = zeroed_array(2 * length, sizeof *terms), top;
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_elastic_net(options, 0, 1));
    assert_ok(linreg_suggest_alphas(trial_x(&t), trial_y(&t), linreg_none(), options, &top, 1));
    for (size_t k = 0; k < 2; k++) {
        linreg_batch *path;
        assert_ok(linreg_options_set_threads(options, 1 + 2 * k));
        assert_ok(linreg_fit_path(trial_x(&t), trial_y(&t), linreg_none(), options,
                                  (double[]){top, top / 2, top / 3}, 3, &path));
        assert_ok(
            linreg_batch_term_stats(path, 0, LINREG_TERM_ESTIMATE, terms + k * length, length));
        linreg_batch_free(path);
    }
    assert_memory_equal(terms, terms + length, length * sizeof *terms);
    linreg_options_free(options);
    free(terms);
    trial_free(&t);
}

static void a_fit_that_runs_out_of_iterations_says_so(void **state) {
    (void)state;
    structured data =
        structured_make((structured){.kind = STRUCTURE_CORRELATED, .rows = 30, .cols = 90});
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_elastic_net(options, 0, 1));
    assert_ok(linreg_options_set_max_iterations(options, 1));
    linreg_batch *path;
    linreg_model *model;
    double iterations[2];
    assert_ok(linreg_fit_path(structured_x(&data), structured_y(&data), linreg_none(), options,
                              (double[]){1e-4, 1e9}, 2, &path));
    assert_ok(linreg_batch_stats(path, 0, LINREG_STAT_ITERATIONS, iterations, 2));
    assert_ok(linreg_batch_model(path, 0, &model));
    assert_true(isnan(iterations[0]) && iterations[1] == 0 && !linreg_model_converged(model));
    linreg_model_free(model);
    linreg_batch_free(path);
    linreg_options_free(options);
    structured_free(&data);
}

static void what_is_not_valid_is_refused(void **state) {
    (void)state;
    const double cells[] = {1, 2, 4}, ids[] = {0, 0, 0};
    const linreg_matrix x = linreg_vector(cells, 3), none = linreg_none();
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    linreg_batch *path;
    linreg_model *model;
    size_t counts[3];
    assert_fails(linreg_fit_path(x, x, none, options, cells, 3, &path), LINREG_ERROR_ARGUMENT,
                 "no penalty");
    assert_ok(linreg_options_set_ridge(options, 0));
    assert_fails(linreg_fit_path(x, x, none, options, cells, 0, &path), LINREG_ERROR_ARGUMENT,
                 "count is 0");
    assert_fails(linreg_fit_path(x, x, none, options, NULL, 3, &path), LINREG_ERROR_ARGUMENT,
                 "alphas");
    assert_fails(linreg_fit_path(x, x, none, options, (double[]){1, NAN}, 2, &path),
                 LINREG_ERROR_ARGUMENT, "alphas[1]");
    assert_fails(
        linreg_fit_path(x, linreg_vector((double[]){1, NAN, 2}, 3), none, options, cells, 3, &path),
        LINREG_ERROR_NOT_FINITE, "y[1");
    assert_null(path);
    assert_ok(linreg_fit_path(x, x, none, options, cells, 3, &path));
    assert_fails(linreg_batch_model(path, 3, &model), LINREG_ERROR_ARGUMENT, "no fit 3");
    assert_fails(linreg_batch_nonzero(path, 1, counts, 3), LINREG_ERROR_ARGUMENT, "no target 1");
    assert_fails(linreg_batch_nonzero(path, 0, counts, 2), LINREG_ERROR_SHAPE, "out");
    linreg_batch_free(path);
    assert_ok(linreg_fit_groups(x, x, none, linreg_vector(ids, 3), 1, options, &path));
    assert_fails(linreg_batch_model(path, 0, &model), LINREG_ERROR_UNSUPPORTED, "not a path");
    linreg_batch_free(path);
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fit_is_within_its_bound_on_ugly_data),
        cmocka_unit_test(a_path_is_its_single_fits),
        cmocka_unit_test(threads_change_no_bit),
        cmocka_unit_test(a_fit_that_runs_out_of_iterations_says_so),
        cmocka_unit_test(what_is_not_valid_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
