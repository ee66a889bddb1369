/* The summary's text. */
#include "fixture.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

static const double d_x[] = {0, 1, 2, 3}, d_y[] = {1, 3, 2, 5};

/* The figures are R's. */
static const char d_summary[] =
    "Least squares on 4 rows\n"
    "\n"
    "                 Estimate  Standardised    Std. error     t value   Pr(>|t|)\n"
    "(Intercept)           1.1                    0.972111       1.132      0.375\n"
    "x0                    1.1         0.832      0.519615       2.117      0.168\n"
    "---\n"
    "p below: *** 0.001, ** 0.01, * 0.05, . 0.1\n"
    "\n"
    "Residual standard error: 1.1619 on 2 degrees of freedom\n"
    "R-squared: 0.691429, adjusted: 0.537143\n"
    "F statistic: 4.48148 on 1 and 2 degrees of freedom, p-value: 0.168\n"
    "Log-likelihood: -4.88967, AIC: 15.7793, BIC: 13.9382\n";

static char text[65536];

static const char *summary(size_t target) {
    size_t needed;
    assert_ok(linreg_model_summary(model, target, text, sizeof text, &needed));
    assert_int_equal(needed, strlen(text) + 1);
    return text;
}

static void assert_says(const char *fragment) {
    if (!strstr(summary(0), fragment))
        fail_msg("\"%s\" is not in:\n%s", fragment, text);
}

static void a_plain_fit(void **state) {
    (void)state;
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_string_equal(summary(0), d_summary);
}

static void the_locale_changes_nothing(void **state) {
    (void)state;
    assert_ok(fit(d_x, d_y, 4, 1));
    if (!setlocale(LC_ALL, "de_DE.UTF-8"))
        skip();
    summary(0);
    const char point = localeconv()->decimal_point[0];
    assert_non_null(setlocale(LC_ALL, "C"));
    assert_int_equal(point, ',');
    assert_string_equal(text, d_summary);
}

static void a_short_buffer_holds_whole_characters(void **state) {
    (void)state;
    assert_ok(linreg_options_add_numeric(options, "größe", 0));
    assert_ok(fit(d_x, d_y, 4, 1));
    size_t size, needed;
    assert_ok(linreg_model_summary(model, 0, NULL, 0, &size));
    assert_int_equal(size, strlen(summary(0)) + 1);
    for (size_t length = 1; length < size; length++) {
        char *part = test_malloc(length);
        assert_fails(linreg_model_summary(model, 0, part, length, &needed), LINREG_ERROR_SHAPE,
                     "needs");
        const size_t kept = strlen(part);
        assert_int_equal(needed, size);
        assert_in_range(length - kept, 1, 2);
        assert_true(strncmp(part, text, kept) == 0 && (text[kept] & 0xC0) != 0x80);
        test_free(part);
    }
    assert_ok(linreg_model_summary(model, 0, text, size, NULL));
    assert_refused(linreg_model_summary(model, 0, NULL, 9, NULL), "text is NULL");
    assert_refused(linreg_model_summary(model, 1, text, 9, NULL), "no target 1");
}

static void names_are_aligned_and_stay_text(void **state) {
    (void)state;
    const char *const names[] = {
        "größe", "体重", "e\xcc\x81", "%s%n", "a\n\x1b[2J", "\xff\xc3", "\xe2\x80\xaa\xe2\x80\xac"};
    for (size_t j = 0; j < 7; j++)
        assert_ok(linreg_options_add_numeric(options, names[j], 0));
    assert_ok(linreg_model_from_coefficients(linreg_vector(LIST(1, 2, 3, 4, 5, 6, -0.0), 7),
                                             linreg_vector(LIST(0.5), 1), options, &model));
    assert_string_equal(summary(0), "Known coefficients\n\n"
                                    "                              Estimate\n"
                                    "(Intercept)                        0.5\n"
                                    "größe                                1\n"
                                    "体重                                 2\n"
                                    "e\xcc\x81                                    3\n"
                                    "%s%n                                 4\n"
                                    "a\\x0a\\x1b[2J                         5\n"
                                    "\\xff\\xc3                             6\n"
                                    "\\xe2\\x80\\xaa\\xe2\\x80\\xac             0\n");
}

/* An overlong slash, a surrogate, a code past U+10FFFF, a C1 control, and a cut-off character. */
static void only_well_formed_utf8_is_printed(void **state) {
    (void)state;
    assert_ok(linreg_options_add_numeric(
        options, "\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xc2\x9b \xf0\x9f\x8c\xa7 \xe4\xbd", 0));
    assert_ok(
        linreg_model_from_coefficients(linreg_vector(LIST(1), 1), linreg_none(), options, &model));
    assert_non_null(strstr(summary(0), "\\xc0\\xaf \\xed\\xa0\\x80 \\xf4\\x90\\x80\\x80 \\xc2\\x9b "
                                       "\xf0\x9f\x8c\xa7 \\xe4\\xbd"));
}

static void dependent_and_constant_terms_are_named_briefly(void **state) {
    (void)state;
    static double x[4][300];
    for (size_t i = 0; i < 4; i++)
        x[i][1] = x[i][3] = d_x[i];
    assert_ok(fit(x[0], d_y, 4, 300));
    assert_says("apart:\n  x1, x3\n");
    assert_says("set to 0:\n  x0, x2, x4, x5, x6, x7 and 292 more\n");
    assert_says("0.55         0.416            NA          NA         NA\n");
    assert_null(strstr(text, "nan"));
    assert_ok(linreg_options_add_equality(options, LIST(1, 1), 2, 5));
    assert_ok(fit(LIST(1, 0, 1, 1, 1, 2, 1, 3), d_y, 4, 2));
    assert_close(linreg_model_coefficients(model, 0)[0], 3.9, 1e-14);
    assert_says("only the constraints set their coefficients:\n  x0\n");
}

static void doubtful_figures_are_flagged(void **state) {
    (void)state;
    assert_ok(fit(d_x, d_y, 2, 1));
    assert_says("too few rows");
    assert_ok(fit(d_x, LIST(1, 3, 5, 7), 4, 1));
    assert_says("exact but for rounding");
    assert_ok(fit(d_x, LIST(1, 1e9 - 1, 2e9 - 1, 3e9 + 1), 4, 1));
    assert_says("4e-19 ***\n");
    assert_null(strstr(text, "Warning"));
    assert_ok(linreg_options_set_refinement(options, false));
    assert_ok(fit(LIST(0, 0, 1, 1, 2, 2, 3, 3 + 1e-11), d_y, 4, 2));
    assert_says("the estimates may have only");
    assert_says("the standard errors may have only");
}

static void a_p_value_past_doubles_is_a_bound(void **state) {
    (void)state;
    double x[200], y[200];
    for (size_t i = 0; i < 200; i++) {
        x[i] = (double)i;
        y[i] = (double)(1000 * i + i % 2);
    }
    assert_ok(fit(x, y, 200, 1));
    assert_says(" <1e-300 ***\n");
    assert_says("p-value: <1e-300\n");
}

static void every_kind_of_fit_has_a_summary(void **state) {
    (void)state;
    assert_ok(linreg_options_set_ridge(options, 5));
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_string_equal(summary(0), "Ridge (alpha 5) on 4 rows\n\n"
                                    "                 Estimate  Standardised\n"
                                    "(Intercept)         1.925\n"
                                    "x0                   0.55         0.416\n\n"
                                    "RMSE in training: 1.02622\n"
                                    "R-squared: 0.518571\n");
    assert_ok(linreg_options_set_elastic_net(options, 0.25, 1));
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_says("Lasso (alpha 0.25) on 4 rows, by coordinate descent in ");
    assert_ok(linreg_options_set_elastic_net(options, 0.25, 0.5));
    assert_ok(linreg_options_set_standardize(options, true));
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_says("Elastic net (alpha 0.25, L1 ratio 0.5, standardised)");

    assert_ok(linreg_options_set_ridge(options, 0));
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_GRADIENT_DESCENT));
    assert_ok(linreg_options_set_learning_rate(options, 0.01));
    assert_ok(linreg_options_set_max_iterations(options, 1));
    assert_ok(fit_views(linreg_vector(d_x, 4), linreg_strided(d_y, 4, 2, 1, 0), linreg_none()));
    assert_says("Uncentred R-squared");
    assert_says("did not converge: it ran out of iterations, or could not show");
    assert_non_null(strstr(summary(1), "in 1 iteration, with no intercept, for target 1\n"));
    assert_null(strstr(text, "(Intercept)"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_plain_fit),
        FIXTURE_TEST(the_locale_changes_nothing),
        FIXTURE_TEST(a_short_buffer_holds_whole_characters),
        FIXTURE_TEST(names_are_aligned_and_stay_text),
        FIXTURE_TEST(only_well_formed_utf8_is_printed),
        FIXTURE_TEST(dependent_and_constant_terms_are_named_briefly),
        FIXTURE_TEST(doubtful_figures_are_flagged),
        FIXTURE_TEST(a_p_value_past_doubles_is_a_bound),
        FIXTURE_TEST(every_kind_of_fit_has_a_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
