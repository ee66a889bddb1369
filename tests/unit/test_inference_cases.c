/* Inference on small inputs whose figures follow by hand, and on NIST's certified ones. */
#include "figures.h"
#include "nist.h"

#include <string.h>

/* The line through these is 1.1 + 1.1 x. Its residuals are -0.1, 0.8, -1.3 and 0.6, so sigma^2 is
   1.35, and x has a sum of squares of 5 about its mean. */
static const double d_x[] = {0, 1, 2, 3}, d_y[] = {1, 3, 2, 5};
static const double d_r2 = 121. / 175, t_975_of_2 = 4.302652729749464;

/* The figures of that line, for y times `y_unit` and x times `x_unit` plus anything. */
static void assert_is_d(double x_unit, double y_unit) {
    assert_close(overall(LINREG_STAT_ROWS), 4, 0);
    assert_close(overall(LINREG_STAT_R2), d_r2, 1e-14);
    assert_close(overall(LINREG_STAT_ADJUSTED_R2), 94. / 175, 1e-14);
    assert_close(overall(LINREG_STAT_F), 121. / 27, 1e-14);
    assert_close(overall(LINREG_STAT_F_P_VALUE), 1 - sqrt(d_r2), 1e-14);
    assert_close(overall(LINREG_STAT_AIC), 6 + 4 * (log(5.4 * atan(1)) + 1 + 2 * log(y_unit)),
                 1e-14);
    assert_close(of_terms(LINREG_TERM_STD_ERROR)[1], sqrt(0.27) * y_unit / x_unit, 1e-14);
    assert_close(of_terms(LINREG_TERM_P_VALUE)[1], 1 - sqrt(d_r2), 1e-14);
    assert_figures(of_terms(LINREG_TERM_STANDARDIZED), NAN, sqrt(d_r2));
    assert_figures(of_terms(LINREG_TERM_SD), NAN, sqrt(5. / 3) * x_unit);
    assert_figures(of_terms(LINREG_TERM_VIF), NAN, 1);
}

static void units_and_offsets_change_nothing(void **state) {
    (void)state;
    const double cases[][4] = {/* x's unit and offset, then y's */
                               {1, 0, 1, 0},         {1e-9, 0, 1, 0},       {1e-170, 0, 1e-170, 0},
                               {1e160, 0, 1e160, 0}, {1e-150, 0, 1e150, 0}, {1, 1.7e9, 1, 0},
                               {1e9, 1.7e18, 1, 0},  {1, 1e12, 1, 1e12}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const double x_unit = cases[k][0], y_unit = cases[k][2], mean = 1.5 + cases[k][1] / x_unit;
        double x[4], y[4];
        for (size_t i = 0; i < 4; i++) {
            x[i] = d_x[i] * x_unit + cases[k][1];
            y[i] = d_y[i] * y_unit + cases[k][3];
        }
        assert_ok(fit(x, y, 4, 1));
        assert_is_d(x_unit, y_unit);
        assert_close(overall(LINREG_STAT_SIGMA), sqrt(1.35) * y_unit, 1e-14);
        assert_figures(of_terms(LINREG_TERM_STD_ERROR),
                       sqrt(1.35 * (0.25 + mean * mean / 5)) * y_unit);
        assert_figures(of_rows(LINREG_ROW_LEVERAGE, x, y, 4), 0.7, 0.3, 0.3, 0.7);
        assert_figures(of_rows(LINREG_ROW_STANDARDIZED, x, y, 4), -0.1 / sqrt(1.35 * 0.3));
        assert_close(robust(LINREG_ROBUST_HC0, x, y, 4)[1], sqrt(1.415) / 5 * y_unit / x_unit,
                     1e-14);
        if (cases[k][3] == 0)
            assert_figures(reaches(x, 1), t_975_of_2 * sqrt(1.35 * 0.7) * y_unit);
    }
}

/* The mean, 2^46 + 1/3, is far from any double. */
static void a_mean_between_doubles(void **state) {
    (void)state;
    const double x[] = {0x1p46, 0x1p46 - 100, 0x1p46 + 101}, y[] = {1, 2, 4};
    const double squares = 20201 - 1. / 3;
    assert_ok(fit(x, y, 3, 1));
    assert_figures(of_rows(LINREG_ROW_LEVERAGE, x, y, 3), 1. / 3 + 1 / (9 * squares),
                   1. / 3 + 301 * 301 / (9 * squares));
}

static void diagnostics_refuse_other_data(void **state) {
    (void)state;
    const linreg_matrix x = linreg_vector(LIST(0, 1, 2, 3), 4);
    const linreg_matrix y = linreg_vector(LIST(1, 3, 2, 5), 4);
    const linreg_matrix weights = linreg_vector(LIST(1, 2, 1, 2), 4);
    const linreg_matrix given[3][3] = {{x, y, linreg_none()}, {y, y, weights}, {x, x, weights}};
    const char *const causes[] = {"the weights don't add up", "column 0 of x", "column 0 of y"};
    assert_ok(fit_views(x, y, weights));
    for (size_t k = 0; k < 3; k++) {
        const linreg_matrix *v = given[k];
        assert_fails(
            linreg_model_row_stats(model, 0, LINREG_ROW_STUDENTIZED, v[0], v[1], v[2], figures, 4),
            LINREG_ERROR_SHAPE, causes[k]);
        assert_fails(linreg_model_robust_std_errors(model, 0, LINREG_ROBUST_HC3, v[0], v[1], v[2],
                                                    figures, 2),
                     LINREG_ERROR_SHAPE, causes[k]);
        assert_ok(
            linreg_model_row_stats(model, 0, LINREG_ROW_RESIDUAL, v[0], v[1], v[2], figures, 4));
    }
}

static void weights_are_precisions(void **state) {
    (void)state;
    const linreg_matrix x = linreg_vector(LIST(0, 1, 2, 3, 9), 5);
    const linreg_matrix y = linreg_vector(LIST(1, 3, 2, 5, 1e6), 5);
    const double sizes[] = {1, 0.1, 1e-300, 1e300};
    for (const double *w = sizes; w < sizes + 4; w++) {
        const linreg_matrix weights = linreg_vector(LIST(*w, *w, *w, *w, 0), 5);
        assert_ok(fit_views(x, y, weights));
        assert_is_d(1, 1);
        assert_close(overall(LINREG_STAT_RSS), 2.7 * *w, 1e-14);
        assert_figures(covariance(), 0.945, -0.405, -0.405, 0.27);
        assert_ok(linreg_model_row_stats(model, 0, LINREG_ROW_LEVERAGE, x, y, weights, figures, 5));
        assert_figures(figures, 0.7, 0.3, 0.3, 0.7, NAN);
        assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.95, x, weights,
                                           figures, upper_figures, 5));
        assert_figures(upper_figures, 1.1 + t_975_of_2 * sqrt(1.35 * 1.7));
        assert_true(isnan(figures[4]) && isnan(upper_figures[4]));
    }
}

static void no_intercept_is_uncentred(void **state) {
    (void)state;
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(fit(LIST(1, 2, 3), LIST(11, 10, 12), 3, 1));
    assert_close(overall(LINREG_STAT_R2), 67. * 67 / 14 / 365, 1e-14);
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, sqrt((365 - 67. * 67 / 14) / 28));
    assert_figures(reaches(LIST(0), 1), 0);
    assert_ok(fit(LIST(1, 0, 1, 1, 1, 2, 1, 3), d_y, 4, 2));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, sqrt(0.945), sqrt(0.27));
}

static void the_far_tail_is_not_zero(void **state) {
    (void)state;
    assert_ok(fit(d_x, LIST(1, 1e9 - 1, 2e9 - 1, 3e9 + 1), 4, 1));
    assert_close(of_terms(LINREG_TERM_P_VALUE)[1], 4e-19, 1e-13);
    assert_close(overall(LINREG_STAT_F_P_VALUE), 4e-19, 1e-13);
}

static void the_dummy_trap_has_no_estimable_term(void **state) {
    (void)state;
    const double x[] = {1, 0, 1, 0, 1, 0, 0, 1, 0, 1}, y[] = {1, 2, 3, 6, 8};
    assert_ok(fit(x, y, 5, 2));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, NAN, NAN);
    assert_figures(covariance(), NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN);
    assert_figures(robust(LINREG_ROBUST_HC3, x, y, 5), NAN, NAN, NAN);
    assert_figures(reaches(LIST(1, 0, 1, 1), 2), 3.182446305283709 * 2 / 3, NAN);
    assert_close(overall(LINREG_STAT_DF_RESIDUAL), 3, 0);
}

/* A timestamp puts x = 0 very far away, which must not hide the trap from the intercept. */
static void a_timestamp_beside_the_trap_keeps_its_error(void **state) {
    (void)state;
    const double t = 1.7e12, x[] = {1, 0, t, 0, 1, t + 1, 0, 1, t + 2, 1, 0, t + 3};
    assert_ok(fit(x, d_y, 4, 3));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, NAN, NAN, 0.7);
}

static void the_intercept_is_estimable_if_zero_is_in_the_span(void **state) {
    (void)state;
    assert_ok(fit(LIST(0, 0, .1, .3, .2, .6, .3, .9), d_y, 4, 2));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), sqrt(0.945), NAN, NAN);
    assert_ok(fit(LIST(0, 1000, .1, 1000.1, .2, 1000.2, .3, 1000.3), d_y, 4, 2));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, NAN, NAN);
    assert_ok(fit(LIST(0, 0, 0, 1, 0, 2, 0, 3), d_y, 4, 2));
    assert_figures(covariance(), 0.945, NAN, -0.405, NAN, NAN, NAN, -0.405, NAN, 0.27);
    assert_true(isnan(reaches(LIST(1e-300, 1), 1)[0]));
    assert_ok(fit(LIST(.3, 0, .3, 1, .3, 2, .3, 3), d_y, 4, 2));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), sqrt(0.945), NAN, sqrt(0.27));
    assert_figures(reaches(LIST(.1 + .2, 0, .3001, 0), 2), t_975_of_2 * sqrt(0.945), NAN);
}

static void a_point_outside_the_span_has_no_interval(void **state) {
    (void)state;
    assert_ok(fit(LIST(0, 0, 1, 1, 2, 2), LIST(1, 3, 5), 3, 2));
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_CONFIDENCE, 0.95,
                                       linreg_row_major(LIST(3, 3, 1, 0, NAN, 1, 2, 2), 4, 2),
                                       linreg_none(), figures, upper_figures, 4));
    assert_figures(figures, 7, NAN, NAN, 5);
    assert_figures(upper_figures, 7, NAN, NAN, 5);
}

static void no_freedom_no_inference(void **state) {
    (void)state;
    const double x[] = {1, 3}, y[] = {2, 8};
    for (size_t rows = 1; rows <= 2; rows++) {
        assert_ok(fit(x, y, rows, 1));
        for (linreg_stat stat = LINREG_STAT_ADJUSTED_R2; stat <= LINREG_STAT_BIC; stat++)
            assert_true(isnan(overall(stat)) ==
                        (stat != LINREG_STAT_DF_MODEL && stat != LINREG_STAT_DF_RESIDUAL));
        assert_figures(of_terms(LINREG_TERM_P_VALUE), NAN, NAN);
        assert_figures(reaches(x, 1), NAN);
        assert_figures(robust(LINREG_ROBUST_HC0, x, y, rows), NAN, NAN);
        assert_figures(of_rows(LINREG_ROW_LEVERAGE, x, y, rows), 1);
        assert_figures(of_rows(LINREG_ROW_COOKS_DISTANCE, x, y, rows), NAN);
    }
}

static void nothing_to_explain_or_to_explain_it_with(void **state) {
    (void)state;
    assert_ok(fit(LIST(.1, .1, .1), LIST(1, 2, 4), 3, 1));
    assert_close(overall(LINREG_STAT_R2), 0, 0);
    assert_close(overall(LINREG_STAT_F_P_VALUE), NAN, 0);
    assert_close(overall(LINREG_STAT_SIGMA), sqrt(7. / 3), 1e-15);
    assert_figures(reaches(LIST(.1), 1), t_975_of_2 * sqrt(7. / 9));
    assert_ok(fit(d_x, LIST(.1, .1, .1, .1), 4, 1));
    assert_true(isnan(overall(LINREG_STAT_R2)) && isnan(overall(LINREG_STAT_F)));
    assert_figures(of_terms(LINREG_TERM_STANDARDIZED), NAN, NAN);
    assert_figures(of_rows(LINREG_ROW_STUDENTIZED, d_x, LIST(.1, .1, .1, .1), 4), NAN);
}

static void a_row_of_leverage_one_has_no_scaled_residual(void **state) {
    (void)state;
    const double x[] = {0, 0, 1, 0, 2, 0, 3, 0, 7, .3}, y[] = {1, 3, 2, 5, 40};
    assert_ok(fit(x, y, 5, 2));
    assert_close(of_rows(LINREG_ROW_LEVERAGE, x, y, 5)[4], 1, 0);
    assert_figures(of_rows(LINREG_ROW_COOKS_DISTANCE, x, y, 5) + 3, 0.36 * 0.7 / (1.35 * 0.27),
                   NAN);
    assert_close(robust(LINREG_ROBUST_HC0, x, y, 5)[1], sqrt(1.415) / 5, 1e-13);
    assert_figures(robust(LINREG_ROBUST_HC2, x, y, 5), NAN, NAN, NAN);
}

static void ranking_ignores_units_and_keeps_ties_in_order(void **state) {
    (void)state;
    /* y = -2000 x1 + 0.003 x3 + x4, and x0 and x2 are constant. */
    const double x[] = {7, .001, 0, 1000,  1,  7, -.001, 0, 1000,  -1,
                        7, .001, 0, -1000, -1, 7, -.001, 0, -1000, 1};
    size_t terms[5];
    assert_ok(fit(x, LIST(2, 4, -6, 0), 4, 5));
    assert_ok(linreg_model_ranking(model, 0, terms, 5));
    assert_memory_equal(terms, ((size_t[]){4, 5, 1, 3, 2}), sizeof terms);
}

static void nist_certifies_the_errors(void **state) {
    (void)state;
    for (size_t index = 0; index < NIST_SETS; index++) {
        const nist_set set = nist_read(index);
        linreg_model_free(model);
        model = nist_fit(&set);
        const double *errors = of_terms(LINREG_TERM_STD_ERROR);
        double fewest = 15;
        for (size_t term = set.intercept ? 0 : 1; term < set.terms; term++)
            fewest = fmin(fewest, correct_digits(errors[term], set.std_errors[term]));
        const double sigma = correct_digits(overall(LINREG_STAT_SIGMA), set.sigma);
        const double r2 = correct_digits(overall(LINREG_STAT_R2), set.r2);
        print_message("%-9s errors %4.1f, sigma %4.1f, R2 %4.1f\n", set.name, fewest, sigma, r2);
        assert_true(fmin(fewest, fmin(sigma, r2)) >= 13);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(units_and_offsets_change_nothing),
        FIXTURE_TEST(a_mean_between_doubles),
        FIXTURE_TEST(diagnostics_refuse_other_data),
        FIXTURE_TEST(weights_are_precisions),
        FIXTURE_TEST(no_intercept_is_uncentred),
        FIXTURE_TEST(the_far_tail_is_not_zero),
        FIXTURE_TEST(the_dummy_trap_has_no_estimable_term),
        FIXTURE_TEST(a_timestamp_beside_the_trap_keeps_its_error),
        FIXTURE_TEST(the_intercept_is_estimable_if_zero_is_in_the_span),
        FIXTURE_TEST(a_point_outside_the_span_has_no_interval),
        FIXTURE_TEST(no_freedom_no_inference),
        FIXTURE_TEST(nothing_to_explain_or_to_explain_it_with),
        FIXTURE_TEST(a_row_of_leverage_one_has_no_scaled_residual),
        FIXTURE_TEST(ranking_ignores_units_and_keeps_ties_in_order),
        FIXTURE_TEST(nist_certifies_the_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
