/* Gradient descent and SGD, against the textbook update and the closed form. */
#include "data.h"
#include "trial.h"

#include <math.h>
#include <stdlib.h>

static const linreg_solver solvers[] = {LINREG_SOLVER_GRADIENT_DESCENT, LINREG_SOLVER_SGD};
static const double promised_excess[] = {1e-8, 1e-2};

static double ridge_loss(const trial *t, size_t target, const linreg_model *model, bool intercept,
                         double alpha) {
    const double *w = linreg_model_coefficients(model, target);
    double loss = trial_error(t, target, w, intercept, NULL);
    for (size_t j = 0; alpha > 0 && j < t->cols; j++)
        loss += alpha * w[j] * w[j] / trial_weight(t);
    return loss;
}

/* With their defaults both come as near to the closed form as promised, and never go uphill. */
static void check_defaults(trial *t, bool intercept, double alpha) {
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_intercept(options, intercept));
    assert_ok(linreg_options_set_ridge(options, alpha));
    linreg_model *exact = trial_fit(t, options);
    for (size_t s = 0; s < 2; s++) {
        loss_log log = {0};
        assert_ok(linreg_options_set_solver(options, solvers[s]));
        assert_ok(linreg_options_set_progress(options, log_loss, &log));
        linreg_model *model = trial_fit(t, options);
        double mean = 0;
        for (size_t k = 0; k < t->targets; k++) {
            const double loss = ridge_loss(t, k, model, intercept, alpha);
            assert_close(loss, ridge_loss(t, k, exact, intercept, alpha), promised_excess[s]);
            double r2;
            assert_ok(linreg_model_stat(model, k, LINREG_STAT_R2, &r2));
            assert_close(r2,
                         1 - ridge_loss(t, k, model, intercept, 0) /
                                 trial_error(t, k, NULL, intercept, NULL),
                         1e-9);
            mean += loss / (double)t->targets;
        }
        assert_true(linreg_model_converged(model));
        assert_int_equal(linreg_model_method(model), LINREG_METHOD_GRADIENT_DESCENT + s);
        if (t->noise > 0.1) {
            assert_close(log.last, mean, 1e-9);
            assert_false(log.rose);
        }
        linreg_model_free(model);
    }
    linreg_model_free(exact);
    linreg_options_free(options);
}

static void defaults_reach_the_closed_form_on_wine(void **state) {
    (void)state;
    const data_table wine = data_read(data_path("wine/winequality-red.csv"), 1);
    trial t = trial_make((trial){wine.rows, wine.cols - 1, 1, .noise = 1});
    for (size_t i = 0; i < t.rows; i++) {
        for (size_t j = 0; j < t.cols; j++)
            t.x[i * t.cols + j] = wine.values[i * wine.cols + j];
        t.y[i] = wine.values[i * wine.cols + t.cols];
    }
    check_defaults(&t, true, 0);
    trial_free(&t);
    free(wine.values);
}

static void defaults_work_with_any_weights_intercept_and_ridge(void **state) {
    (void)state;
    for (unsigned seed = 0; seed < 32; seed++) {
        trial t = trial_make((trial){20 + 13 * seed, 2 + seed % 7, 2, 1, seed & 8 ? 1e-6 : 2,
                                     .weighted = seed & 1, .seed = seed});
        check_defaults(&t, seed & 2, seed & 4 ? 300 : 0);
        trial_free(&t);
    }
}

static void defaults_work_in_any_units(void **state) {
    (void)state;
    trial t = trial_make((trial){300, 6, 1, 1, 1, .weighted = true});
    trial_rescale(&t, 0, 1e9, 1.7e18);
    trial_rescale(&t, 1, 1e-170, 0);
    trial_rescale(&t, 2, 1e160, 0);
    trial_rescale(&t, 3, 1, 1e13);
    trial_rescale(&t, 4, 0, 0.1);
    t.x[3 * t.cols] = NAN; /* in a row of weight 0 */
    check_defaults(&t, true, 0);
    check_defaults(&t, true, 5);
    trial_free(&t);
}

static void defaults_work_when_few_rows_hold_the_weight(void **state) {
    (void)state;
    for (unsigned seed = 0; seed < 8; seed++) {
        trial t = trial_make((trial){500, 8, 1, 1, 1, .weighted = true, .seed = seed});
        for (size_t i = 0; i < t.rows; i++)
            t.weights[i] = exp(3 * random_normal(&t.seed));
        check_defaults(&t, true, 0);
        trial_free(&t);
    }
}

static void defaults_work_on_sparse_and_wide_data(void **state) {
    (void)state;
    const trial shapes[] = {{900, 260, 2, 0.04, 1, .weighted = true, .sparse = true},
                            {200, 12, 1, 0.3, 1, .sparse = true},
                            {20, 50, 2, 1, 1, .weighted = true}};
    for (size_t k = 0; k < 3; k++) {
        trial t = trial_make(shapes[k]);
        check_defaults(&t, true, t.rows < t.cols ? 2000 : 0);
        check_defaults(&t, false, 2000);
        trial_free(&t);
    }
}

/* v -= rate * dMSE/dv, where v = w * spread. */
static void a_given_rate_is_the_textbook_update(void **state) {
    (void)state;
    for (unsigned variant = 0; variant < 8; variant++) {
        const bool intercept = variant & 1;
        const double rate = 0.11, alpha = variant & 2 ? 900 : 0;
        trial t = trial_make((trial){40, 4, 1, 1, 1, .weighted = true, .seed = variant});
        trial_rescale(&t, 1, 1000, 50);
        linreg_options *options = trial_options(solvers[variant / 4]);
        assert_ok(linreg_options_set_intercept(options, intercept));
        assert_ok(linreg_options_set_ridge(options, alpha));
        assert_ok(linreg_options_set_learning_rate(options, rate));
        assert_ok(linreg_options_set_batch_size(options, 1000));
        double w[4] = {0}, gradient[4];
        for (size_t steps = 1; steps <= 6; steps++) {
            trial_error(&t, 0, w, intercept, gradient);
            for (size_t j = 0; j < 4; j++)
                w[j] += rate * 2 * (gradient[j] - alpha * w[j] / trial_weight(&t)) /
                        pow(trial_spread(&t, j, intercept), 2);
            assert_ok(linreg_options_set_max_iterations(options, steps));
            linreg_model *model = trial_fit(&t, options);
            for (size_t j = 0; j < 4; j++)
                assert_close(linreg_model_coefficients(model, 0)[j], w[j], 1e-11);
            assert_false(linreg_model_converged(model));
            linreg_model_free(model);
        }
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void each_batch_takes_the_textbook_update(void **state) {
    (void)state;
    const double x[] = {0, 1, 2, 3, 9}, y[] = {1, 3, 2, 5, 9}, x_mean = 3, y_mean = 4,
                 variance = 10;
    linreg_options *options = trial_options(LINREG_SOLVER_SGD);
    assert_ok(linreg_options_set_learning_rate(options, 0.05));
    assert_ok(linreg_options_set_batch_size(options, 2));
    assert_ok(linreg_options_set_seed(options, 42));
    uint64_t random = 42;
    double w = 0;
    for (size_t passes = 1; passes <= 3; passes++) {
        size_t order[] = {0, 1, 2, 3, 4};
        random_shuffle(&random, order, 5);
        for (size_t first = 0; first < 5; first += 2) {
            const size_t count = first < 4 ? 2 : 1;
            double sum = 0;
            for (const size_t *i = order + first; i < order + first + count; i++)
                sum += (y[*i] - y_mean - w * (x[*i] - x_mean)) * (x[*i] - x_mean);
            w += 0.05 * 2 * sum / (double)count / variance;
        }
        linreg_model *model;
        assert_ok(linreg_options_set_max_iterations(options, passes));
        assert_ok(linreg_fit(linreg_vector(x, 5), linreg_vector(y, 5), options, &model));
        assert_close(linreg_model_coefficients(model, 0)[0], w, 1e-14);
        assert_close(linreg_model_intercept(model, 0), y_mean - w * x_mean, 1e-14);
        linreg_model_free(model);
    }
    linreg_options_free(options);
}

static void a_large_rate_fails_and_says_what_to_change(void **state) {
    (void)state;
    trial t = trial_make((trial){2000, 4, 1, 1, 1, .seed = 1});
    for (size_t k = 0; k < 6; k++) {
        linreg_options *options = trial_options(solvers[k % 2]);
        assert_ok(linreg_options_set_learning_rate(options, (double[]){0.5, 50, 1e300}[k / 2]));
        linreg_model *model;
        assert_fails(trial_try(&t, options, &model), LINREG_ERROR_DIVERGED, "lower it");
        assert_null(model);
        linreg_options_free(options);
    }
    trial_free(&t);
}

static void the_tolerance_is_a_fraction_of_the_first_gradient(void **state) {
    (void)state;
    trial t = trial_make((trial){200, 5, 1, 1, 1, .seed = 2});
    for (size_t s = 0; s < 2; s++) {
        linreg_options *options = trial_options(solvers[s]);
        assert_ok(linreg_options_set_tolerance(options, 1e-4));
        linreg_model *model = trial_fit(&t, options);
        double first[5], last[5], before = 0, after = 0;
        trial_error(&t, 0, NULL, true, first);
        trial_error(&t, 0, linreg_model_coefficients(model, 0), true, last);
        for (size_t j = 0; j < 5; j++) {
            before = hypot(before, first[j] / trial_spread(&t, j, true));
            after = hypot(after, last[j] / trial_spread(&t, j, true));
        }
        assert_true(after <= 1e-4 * before && after > 1e-6 * before);
        linreg_model_free(model);
        linreg_options_free(options);
    }
    trial_free(&t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_reach_the_closed_form_on_wine),
        cmocka_unit_test(defaults_work_with_any_weights_intercept_and_ridge),
        cmocka_unit_test(defaults_work_in_any_units),
        cmocka_unit_test(defaults_work_when_few_rows_hold_the_weight),
        cmocka_unit_test(defaults_work_on_sparse_and_wide_data),
        cmocka_unit_test(a_given_rate_is_the_textbook_update),
        cmocka_unit_test(each_batch_takes_the_textbook_update),
        cmocka_unit_test(a_large_rate_fails_and_says_what_to_change),
        cmocka_unit_test(the_tolerance_is_a_fraction_of_the_first_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
