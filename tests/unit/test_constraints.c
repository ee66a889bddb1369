/* Bounds and equalities: exact cases, their inference, their refusals, and the other features. */
#include "figures.h"
#include "refits.h"
#include "structured.h"

#include <string.h>

static const double d_x[] = {0, 1, 2, 3}, d_y[] = {1, 3, 2, 5};
/* Two orthogonal columns of mean 0, and a y of 1 + 2 x0 - 3 x1 + x0 x1. */
static const double square[] = {1, 1, -1, 1, 1, -1, -1, -1}, square_y[] = {1, -5, 5, 3};

static void a_coefficient_is_exactly_at_its_bound(void **state) {
    (void)state;
    assert_ok(linreg_options_set_bounds(options, NULL, LIST(0.1), 1));
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_model(2, LIST(2.6, 0.1));
    assert_true(linreg_model_coefficients(model, 0)[0] == 0.1);
    reload();
    assert_int_equal(linreg_model_term_state(model, 1), LINREG_STATE_AT_BOUND);
    assert_close(overall(LINREG_STAT_RSS), 7.7, 1e-15);

    assert_ok(linreg_options_set_bounds(options, LIST(0, 5e-324), NULL, 2));
    assert_ok(fit(square, square_y, 4, 2));
    assert_true(linreg_model_coefficients(model, 0)[1] == 5e-324);
    assert_int_equal(linreg_model_term_state(model, 1), LINREG_STATE_INDEPENDENT);
}

static void an_exact_mixture_has_exact_zeros(void **state) {
    (void)state;
    const double x[] = {1, 3, 7, 2, 1, 1, 3, 4, 8, 4, 1, 2, 5, 5, 8, 6, 9, 1};
    assert_ok(linreg_options_set_bounds(options, LIST(0, 0, 0), NULL, 3));
    assert_ok(linreg_options_add_equality(options, LIST(1, 1, 1), 3, 1));
    assert_ok(fit(x, LIST(2.5, 1.75, 4.25, 3.5, 5.75, 4.75), 6, 3));
    assert_memory_equal(of_terms(LINREG_TERM_ESTIMATE), LIST(0, 0.75, 0, 0.25), 4 * sizeof(double));
}

static void so_has_an_exact_fit_under_an_equality_alone(void **state) {
    (void)state;
    const double x[] = {1, 3, 2, 2, 1, 7, 3, 4, 1, 4, 1, 8, 5, 5, 2, 6, 9, 8, 7, 2, 1, 8, 6, 8};
    assert_ok(linreg_options_add_equality(options, LIST(1, 1, 1), 3, 1));
    assert_ok(fit(x, LIST(5, 3, 6, 3, 7, 11, 4, 8), 8, 3));
    assert_memory_equal(of_terms(LINREG_TERM_ESTIMATE), LIST(2, 0, 1, 0), 4 * sizeof(double));
    const double *p = of_terms(LINREG_TERM_P_VALUE);
    assert_true(isnan(p[1]) && p[2] == 0 && isnan(p[3]));
    /* 0.1 + 0.2 - 0.3 is only rounding. */
    assert_ok(linreg_model_contrast_stats(model, 0,
                                          linreg_row_major(LIST(0.15, 0, -0.1 - 0.2, 0), 1, 4),
                                          LINREG_TERM_P_VALUE, figures, 1));
    assert_true(isnan(figures[0]));
}

static void bounds_that_are_not_reached_change_nothing(void **state) {
    (void)state;
    assert_ok(linreg_options_set_bounds(options, LIST(0, 0), NULL, 2));
    assert_ok(fit(LIST(0, 0, 1, 1, 2, 2, 3, 3), d_y, 4, 2));
    assert_model(2, LIST(1.1, 0.55, 0.55));
    assert_ok(linreg_options_set_bounds(options, LIST(-INFINITY), LIST(INFINITY), 1));
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_close(of_terms(LINREG_TERM_STD_ERROR)[1], 0.5196152423, 1e-9);
    assert_ok(linreg_options_set_bounds(options, NULL, NULL, 0));
    assert_ok(fit(square, square_y, 4, 2));
    assert_model(3, LIST(1, 2, -3));
}

/* w0 = w1 = the slope on x0 + x1, whose error is 1 / sqrt(4e18) of sigma. */
static void an_equality_ties_coefficients_of_very_different_units(void **state) {
    (void)state;
    assert_ok(linreg_options_add_equality(options, LIST(1, -1), 2, 0));
    assert_ok(fit(LIST(1e9, 1e-9, -1e9, 1e-9, 1e9, -1e-9, -1e9, -1e-9), square_y, 4, 2));
    assert_model(2, LIST(1, 2e-9, 2e-9));
    reload();
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), sqrt(5), sqrt(5) * 1e-9, sqrt(5) * 1e-9);
    assert_close(overall(LINREG_STAT_F), 0.8, 1e-14);
}

/* The groups' means are 2 and 7, and sigma^2 is 4 / 3. */
static void effects_that_add_up_to_zero_escape_the_dummy_trap(void **state) {
    (void)state;
    assert_ok(linreg_options_add_equality(options, LIST(1, 1), 2, 0));
    assert_ok(fit(LIST(1, 0, 1, 0, 1, 0, 0, 1, 0, 1), LIST(1, 2, 3, 6, 8), 5, 2));
    assert_model(2, LIST(4.5, -2.5, 2.5));
    const double error = sqrt(4.0 / 3 * (1.0 / 3 + 1.0 / 2)) / 2;
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), error, error, error);
}

static void a_fixed_coefficient_has_no_error_and_no_test(void **state) {
    (void)state;
    assert_ok(linreg_options_add_equality(options, LIST(0, 2), 2, -4));
    assert_ok(linreg_options_add_equality(options, LIST(0, 0.1), 2, -0.2));
    assert_ok(fit(square, square_y, 4, 2));
    assert_model(2, LIST(1, 2, -2));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), 1, 1, 0);
    assert_figures(of_terms(LINREG_TERM_T_VALUE), 1, 2, NAN);
    assert_figures(LIST(overall(LINREG_STAT_DF_RESIDUAL), overall(LINREG_STAT_F)), 2, NAN);
}

static void dependent_and_constant_columns_take_part(void **state) {
    (void)state;
    assert_ok(linreg_options_add_equality(options, LIST(1, 1, 1), 3, 0));
    assert_ok(fit(LIST(1, 1, 1, -1, 1, 1, 1, -1, -1, -1, -1, -1), square_y, 4, 3));
    assert_model(2, LIST(1, 2.5, -1.25, -1.25));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), sqrt(0.75), sqrt(0.375), NAN, NAN);
    assert_ok(fit(LIST(1, 1, 0, -1, 1, 0, 1, -1, 0, -1, -1, 0), square_y, 4, 3));
    assert_model(3, LIST(1, 2, -3, 1));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), 1, 1, 1, NAN);
    assert_ok(fit(LIST(1, 1, 5, -1, 1, 5, 1, -1, 5, -1, -1, 5), square_y, 4, 3));
    assert_model(3, LIST(-4, 2, -3, 1));
    assert_true(isnan(of_terms(LINREG_TERM_STD_ERROR)[0]));
}

static void constraints_that_cannot_hold_are_named(void **state) {
    (void)state;
    assert_refused(linreg_options_set_bounds(options, LIST(0, 2), LIST(1, 1), 2), "feature 1");
    assert_ok(linreg_options_set_bounds(options, NULL, LIST(0.3, 0.6), 2));
    assert_ok(linreg_options_add_equality(options, LIST(1, 1), 2, 0.9)); /* 0.3 + 0.6 is less */
    assert_ok(fit(square, square_y, 4, 2));
    assert_model(2, LIST(1, 0.3, 0.6));
    assert_ok(linreg_options_set_bounds(options, NULL, LIST(0.3, 0.599999999), 2));
    assert_refused(fit(square, square_y, 4, 2), "equality 0 and the other bounds break the upper");
    assert_ok(linreg_options_set_bounds(options, NULL, NULL, 0));
    assert_ok(linreg_options_add_equality(options, LIST(2, 2), 2, 1));
    assert_refused(fit(square, square_y, 4, 2), "equality 1 contradicts");
}

static void bad_constraints_are_refused(void **state) {
    (void)state;
    assert_refused(linreg_options_set_bounds(options, LIST(NAN), NULL, 1), "feature 0");
    assert_refused(linreg_options_set_bounds(options, LIST(INFINITY), NULL, 1), "feature 0");
    assert_refused(linreg_options_set_bounds(options, LIST(0), NULL, 0), "0 features");
    assert_refused(linreg_options_add_equality(options, LIST(1, NAN), 2, 0), "factors[1]");
    assert_refused(linreg_options_add_equality(options, LIST(1, 1), 2, INFINITY), "value");
    assert_ok(linreg_options_set_bounds(options, LIST(1e200, 0), NULL, 2));
    assert_fails(linreg_options_add_equality(options, LIST(1), 1, 0), LINREG_ERROR_SHAPE, "have 2");
    assert_fails(fit(d_x, d_y, 4, 1), LINREG_ERROR_SHAPE, "for 2 features, but the model has 1");
    assert_fails(fit(square, square_y, 4, 2), LINREG_ERROR_LIMIT, "overflow");
}

static void what_does_not_hold_under_bounds_is_refused(void **state) {
    (void)state;
    const linreg_matrix x = linreg_vector(d_x, 4), y = linreg_vector(d_y, 4), none = linreg_none();
    assert_ok(linreg_options_set_bounds(options, LIST(0), NULL, 1));
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_unsupported(linreg_model_stat(model, 0, LINREG_STAT_AIC, figures), "bound");
    assert_unsupported(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, figures, 2),
                       "bound");
    assert_unsupported(linreg_leave_one_out(LINREG_METRIC_MSE, x, y, none, options, figures),
                       "bound");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1));
    assert_unsupported(fit(d_x, d_y, 4, 1), "bounds");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_NONE));
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_QR));
    assert_unsupported(fit(d_x, d_y, 4, 1), "LINREG_SOLVER_AUTO");
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_AUTO));
    assert_ok(linreg_options_set_elastic_net(options, 0, 1));
    assert_ok(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 2, x, y, none, options, LIST(1),
                                           figures, 1, NULL));
    assert_ok(linreg_options_set_rank_tolerance(options, 1e-3));
    assert_unsupported(fit(d_x, d_y, 4, 1), "rank tolerance");
}

static void cross_validation_is_that_of_refits(void **state) {
    (void)state;
    structured s = structured_make((structured){STRUCTURE_CORRELATED, 40, 4, 2, .seed = 3});
    const linreg_matrix x = structured_x(&s), y = structured_y(&s), none = linreg_none();
    double alphas[12], scores[12];
    for (size_t k = 0; k < 12; k++)
        alphas[k] = (double)k;
    assert_ok(linreg_options_add_equality(options, LIST(1, 1, 1, 1), 4, 1));
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MSE, x, y, none, options, scores));
    assert_close(scores[0], score_by_refits(LINREG_METRIC_MSE, 40, x, y, 40), 1e-12);
    assert_ok(linreg_options_set_bounds(options, LIST(0, 0, 0, 0), NULL, 4));
    assert_ok(linreg_options_set_ridge(options, 1));
    assert_ok(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 5, x, y, none, options, alphas,
                                           scores, 12, NULL));
    for (size_t k = 0; k < 12; k++) {
        assert_ok(linreg_options_set_ridge(options, alphas[k]));
        assert_close(scores[k], score_by_refits(LINREG_METRIC_MSE, 5, x, y, 40), 1e-12);
    }
    structured_free(&s);
}

static void a_saved_stream_keeps_its_constraints_and_is_refined(void **state) {
    (void)state;
    linreg_options_free(options);
    options = harvest_options();
    assert_ok(linreg_options_set_bounds(options, LIST(0, 0, 0, 0), NULL, 4));
    assert_ok(linreg_options_add_equality(options, LIST(0, 0, 1, -2), 4, 0));
    linreg_stream *stream = harvest_stream(options), *plain = harvest_stream(NULL);
    const saved file = saved_stream(stream);
    linreg_stream_free(stream);
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &stream));
    assert_int_not_equal(linreg_stream_merge(stream, plain), LINREG_OK);
    for (bool settled = false; !settled;) {
        assert_ok(linreg_stream_revisit(stream, harvest_x(), harvest_y(), harvest_weights()));
        assert_ok(linreg_stream_refine(stream, &settled));
    }
    assert_ok(linreg_stream_fit(stream, &model));
    linreg_model *whole = harvest_model(options);
    for (size_t k = 0; k < 8; k++)
        assert_close(linreg_model_coefficients(model, k / 4)[k % 4],
                     linreg_model_coefficients(whole, k / 4)[k % 4], 1e-15);
    linreg_model_free(whole);
    linreg_stream_free(stream);
    linreg_stream_free(plain);
    free(file.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_coefficient_is_exactly_at_its_bound),
        FIXTURE_TEST(an_exact_mixture_has_exact_zeros),
        FIXTURE_TEST(so_has_an_exact_fit_under_an_equality_alone),
        FIXTURE_TEST(bounds_that_are_not_reached_change_nothing),
        FIXTURE_TEST(an_equality_ties_coefficients_of_very_different_units),
        FIXTURE_TEST(effects_that_add_up_to_zero_escape_the_dummy_trap),
        FIXTURE_TEST(a_fixed_coefficient_has_no_error_and_no_test),
        FIXTURE_TEST(dependent_and_constant_columns_take_part),
        FIXTURE_TEST(constraints_that_cannot_hold_are_named),
        FIXTURE_TEST(bad_constraints_are_refused),
        FIXTURE_TEST(what_does_not_hold_under_bounds_is_refused),
        FIXTURE_TEST(cross_validation_is_that_of_refits),
        FIXTURE_TEST(a_saved_stream_keeps_its_constraints_and_is_refined)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
