/* Wide sparse input: LSMR against the closed form on the same values, and the movie reviews. */
#include "data.h"
#include "reviews.h"
#include "trial.h"

#include <math.h>
#include <stdlib.h>

static const trial wide = {100, 300, 2, 0.05, 1, .sparse = true};

/* The closed form has a dense copy. The sparse matrix is widened with empty columns, which bring
   LSMR to a tall problem too. */
static void check_against_closed_form(trial *t, const linreg_options *options, double tolerance) {
    t->sparse = false;
    linreg_model *exact = trial_fit(t, options), *model;
    t->sparse = true;
    trial_x(t);
    const linreg_matrix x =
        linreg_csr(t->values, t->row_starts, t->columns, t->entries, t->rows, 2100);
    assert_ok(linreg_fit_weighted(x, trial_y(t), trial_weights(t), options, &model));
    assert_int_equal(linreg_model_method(model), LINREG_METHOD_LSMR);
    assert_true(linreg_model_converged(model));
    assert_same_fit(t, model, exact, tolerance);
    assert_close(linreg_model_intercept(model, 0), linreg_model_intercept(exact, 0),
                 100 * tolerance);
    assert_true(linreg_model_coefficients(model, 0)[2099] == 0);
    linreg_model_free(model);
    linreg_model_free(exact);
}

static void lsmr_has_eight_digits(void **state) {
    (void)state;
    for (unsigned variant = 0; variant < 48; variant++) {
        trial shape = variant & 1 ? wide : (trial){400, 60, 2, 0.1, .noise = 1};
        shape.weighted = variant & 2;
        shape.seed = variant;
        trial t = trial_make(shape);
        linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
        assert_ok(linreg_options_set_intercept(options, variant & 4));
        assert_ok(linreg_options_set_standardize(options, variant & 8));
        assert_ok(linreg_options_set_ridge(options, (double[]){0, 1e-4, 300}[variant / 16]));
        check_against_closed_form(&t, options, 1e-8);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void independent_columns_can_have_any_units(void **state) {
    (void)state;
    trial t = trial_make((trial){400, 60, 1, 0.1, 1, .weighted = true});
    for (size_t j = 4; j < t.cols; j++)
        trial_rescale(&t, j, pow(10, (double)j / 4 - 8), 0);
    trial_rescale(&t, 0, 1e9, 1.7e18);
    trial_rescale(&t, 1, 1e-170, 0);
    trial_rescale(&t, 2, 0, 0.1);
    trial_rescale(&t, 3, -1e160, 0);
    t.x[3 * t.cols] = t.y[3] = NAN; /* in a row of weight 0 */
    check_against_closed_form(&t, NULL, 1e-8);
    trial_free(&t);
}

static void dependent_columns_give_the_shortest_solution(void **state) {
    (void)state;
    for (size_t k = 0; k < 10; k++) {
        trial t = trial_make(k < 5 ? (trial){400, 60, 1, 0.1, 1, .seed = k} : wide);
        for (size_t i = 0; i < t.rows; i++)
            t.x[i * t.cols + 1] = 16 * t.x[i * t.cols];
        trial_rescale(&t, 3, (double[]){1, 1e3, 1e6, 1e12, 1e-9}[k % 5], 0);
        check_against_closed_form(&t, NULL, 1e-8);
        trial_free(&t);
    }
}

/* The reported loss comes from recurrences, and the expected one from the coefficients. */
static void each_iteration_reports_its_objective(void **state) {
    (void)state;
    trial t = trial_make((trial){100, 300, 1, 0.05, 1, .sparse = true});
    for (size_t iterations = 1; iterations < 8; iterations++) {
        linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
        loss_log log = {0};
        assert_ok(linreg_options_set_ridge(options, 2));
        assert_ok(linreg_options_set_max_iterations(options, iterations));
        assert_ok(linreg_options_set_progress(options, log_loss, &log));
        linreg_model *model = trial_fit(&t, options);
        const double *w = linreg_model_coefficients(model, 0);
        double expected = trial_error(&t, 0, w, true, NULL);
        for (size_t j = 0; j < t.cols; j++)
            expected += 2 * w[j] * w[j] / trial_weight(&t);
        assert_close(log.last, expected, 1e-12);
        assert_false(log.rose);
        linreg_model_free(model);
        linreg_options_free(options);
    }
    trial_free(&t);
}

static void narrow_input_takes_the_closed_form(void **state) {
    (void)state;
    trial t = trial_make((trial){600, 280, 1, 0.05, 1, .sparse = true});
    linreg_model *model = trial_fit(&t, NULL);
    assert_int_equal(linreg_model_rank(model), 281);
    linreg_model_free(model);
    trial_free(&t);
}

/* The rows are (1, 0, 0, ...) and (0, 1, 0, ...). */
static void indices_can_have_64_bits(void **state) {
    (void)state;
    const double values[] = {1, 1}, y[] = {1, 3};
    const int64_t starts[] = {0, 1, 2}, columns[] = {0, 1};
    linreg_model *model;
    assert_ok(linreg_fit(linreg_csr_i64(values, starts, columns, 2, 2, 5000), linreg_vector(y, 2),
                         NULL, &model));
    assert_close(linreg_model_intercept(model, 0), 2, 1e-14);
    assert_close(linreg_model_coefficients(model, 0)[0], -1, 1e-14);
    assert_close(linreg_model_coefficients(model, 0)[1], 1, 1e-14);
    linreg_model_free(model);
}

/* The rows are (1, 0, ...), (0, 1, ...) and all zeros, and the first cell comes in three entries.
 */
static void entries_in_one_cell_can_cancel(void **state) {
    (void)state;
    const double values[] = {1e20, -1e20, 1, 1}, y[] = {3, 7, 1};
    const int32_t starts[] = {0, 3, 4, 4}, columns[] = {0, 0, 0, 1};
    linreg_model *model;
    assert_ok(linreg_fit(linreg_csr(values, starts, columns, 4, 3, 5000), linreg_vector(y, 3), NULL,
                         &model));
    assert_close(linreg_model_coefficients(model, 0)[0], 2, 1e-13);
    assert_close(linreg_model_coefficients(model, 0)[1], 6, 1e-13);
    linreg_model_free(model);
}

static void bad_input_is_refused_with_its_place(void **state) {
    (void)state;
    double values[] = {1, 2, 1e308, 4}, y[] = {1, 2, 3};
    int32_t starts[] = {0, 1, 2, 4}, columns[] = {7, 0, 999, 5};
    const linreg_matrix x = linreg_csr(values, starts, columns, 4, 3, 1000),
                        target = linreg_vector(y, 3);
    linreg_model *model;
    for (size_t k = 0; k < 2; k++) {
        columns[3] = k ? -1 : 1000;
        assert_fails(linreg_fit(x, target, NULL, &model), LINREG_ERROR_ARGUMENT, "column");
        assert_int_equal(linreg_last_error_row(), 2);
    }
    columns[3] = 999;
    starts[2] = 0;
    assert_fails(linreg_fit(x, target, NULL, &model), LINREG_ERROR_ARGUMENT, "row");
    assert_in_range(linreg_last_error_row(), 1, 2);
    starts[2] = 2;
    values[3] = 1e308;
    assert_fails(linreg_fit(x, target, NULL, &model), LINREG_ERROR_NOT_FINITE,
                 "x[2, 999] is infinite");
    y[1] = NAN;
    assert_fails(linreg_fit(x, target, NULL, &model), LINREG_ERROR_NOT_FINITE, "y[1, 0] is NaN");
    values[0] = NAN;
    assert_fails(linreg_fit(x, target, NULL, &model), LINREG_ERROR_NOT_FINITE, "x[0, 7] is NaN");

    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_degree(options, 3));
    assert_fails(linreg_fit(x, target, options, &model), LINREG_ERROR_UNSUPPORTED, "dense");
    linreg_options_free(options);
}

static double held_out_r2(const reviews *data, const linreg_options *options,
                          linreg_model **model) {
    const linreg_matrix x = linreg_csr(data->counts, data->row_starts, data->columns, data->entries,
                                       data->rows, data->words);
    const linreg_matrix y = linreg_vector(data->ratings, data->rows);
    double *predicted = test_calloc(data->rows, sizeof(double)), r2;
    double *trains = test_calloc(data->rows, sizeof(double));
    double *tests = test_calloc(data->rows, sizeof(double));
    for (size_t row = 0; row < data->rows; row++)
        (reviews_holds_out(row) ? tests : trains)[row] = 1;
    assert_ok(linreg_fit_weighted(x, y, linreg_vector(trains, data->rows), options, model));
    assert_true(linreg_model_converged(*model));
    assert_ok(linreg_predict(*model, x, predicted, data->rows));
    assert_ok(linreg_score(LINREG_METRIC_R2, y, linreg_vector(predicted, data->rows),
                           linreg_vector(tests, data->rows), &r2));
    test_free(predicted);
    test_free(trains);
    test_free(tests);
    return r2;
}

/* The expected figures are scikit-learn's. */
static void words_predict_a_rating(void **state) {
    (void)state;
    reviews data;
    assert_true(reviews_read(data_path(REVIEWS_FILE), &data));
    assert_int_equal(data.words, 17637);
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    linreg_model *model;
    assert_ok(linreg_options_set_elastic_net(options, 5e-4, 1));
    assert_close(held_out_r2(&data, options, &model) - 0.4263, 0, 5e-5);
    linreg_model_free(model);

    assert_ok(linreg_options_set_ridge(options, 10));
    assert_close(held_out_r2(&data, options, &model) - 0.4579, 0, 5e-5);
    const double *w = linreg_model_coefficients(model, 0);
    size_t least = 0, most = 0;
    for (size_t j = 0; j < data.words; j++) {
        least = w[j] < w[least] ? j : least;
        most = w[j] > w[most] ? j : most;
    }
    assert_string_equal(data.vocabulary[least], "worst");
    assert_string_equal(data.vocabulary[most], "masterpiece");
    linreg_model_free(model);
    linreg_options_free(options);
    reviews_free(&data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lsmr_has_eight_digits),
        cmocka_unit_test(independent_columns_can_have_any_units),
        cmocka_unit_test(dependent_columns_give_the_shortest_solution),
        cmocka_unit_test(each_iteration_reports_its_objective),
        cmocka_unit_test(narrow_input_takes_the_closed_form),
        cmocka_unit_test(indices_can_have_64_bits),
        cmocka_unit_test(entries_in_one_cell_can_cancel),
        cmocka_unit_test(bad_input_is_refused_with_its_place),
        cmocka_unit_test(words_predict_a_rating),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
