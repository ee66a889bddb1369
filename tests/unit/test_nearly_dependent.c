/* Tests of several terms that are dependent or nearly so. The figures for powers come from the
   normal equations in arithmetic of 200 digits. */
#include "figures.h"

enum {
    ROWS = 36,
    DEGREE = 6
};

static const char *const levels[] = {"a", "b", "c"};

/* The columns of x are a time, and a category with three levels in turn. */
static void make_trend(double start, double step, double x[2 * ROWS], double y[ROWS]) {
    for (size_t i = 0; i < ROWS; i++) {
        const double k = (double)i;
        x[2 * i] = start + step * k;
        x[2 * i + 1] = (double)(i % 3);
        y[i] = (double)(i * i % 7 + i % 3) + (k - 12) * (k - 12) / 8;
    }
}

/* The F of the terms from `first` to `last`. */
static double f_of_terms(size_t first, size_t last) {
    double contrasts[(1 + DEGREE) * (1 + DEGREE)] = {0};
    for (size_t term = first; term <= last; term++)
        contrasts[(term - first) * (1 + DEGREE) + term] = 1;
    linreg_test test;
    assert_ok(linreg_model_test(model, 0, linreg_row_major(contrasts, 1 + last - first, 1 + DEGREE),
                                linreg_none(), &test));
    return test.f;
}

static void powers_of_timestamps_are_tested_jointly(void **state) {
    (void)state;
    const linreg_covariance kinds[] = {LINREG_COVARIANCE_CLASSICAL, LINREG_COVARIANCE_HC1};
    const double f[2][4] = {{693.691645779, 339.5208851644, 1293.48575638, 339.480725137},
                            {2588.810819849, 780.8697752362, 6904.963543522, 780.7516128784}};
    double x[2 * ROWS], y[ROWS];
    make_trend(1.7e9, 3600, x, y);
    assert_ok(linreg_options_set_degree(options, DEGREE));
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_options_set_covariance(options, kinds[k]));
        assert_ok(
            fit_views(linreg_strided(x, ROWS, 1, 2, 1), linreg_vector(y, ROWS), linreg_none()));
        assert_close(f_of_terms(1, DEGREE), f[k][0], 1e-10);
        assert_close(f_of_terms(2, DEGREE), f[k][1], 1e-10);
        assert_close(f_of_terms(0, DEGREE), f[k][2], 1e-10);
        assert_close(f_of_terms(1, DEGREE - 1), f[k][3], 1e-10);
    }
}

/* The condition number is 1.5e8, so 7 digits are to be had. */
static void sums_of_squares_lose_digits_only_as_the_errors_do(void **state) {
    (void)state;
    const double expected[] = {7411.226387548, 5095.256523745, 0.3446071458455, 24.90676503906,
                               5.272697388082, 3.331390831391, 23.31973581974};
    double x[2 * ROWS], y[ROWS], squares[7];
    linreg_test tests[7];
    make_trend(1990, 1, x, y);
    assert_ok(linreg_options_add_numeric(options, "t", 1));
    assert_ok(linreg_options_add_category(options, "g", levels, 3));
    assert_ok(linreg_options_set_formula(options, "(t + I(t^2) + I(t^3)) * g"));
    assert_ok(fit(x, y, ROWS, 2));
    assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_SEQUENTIAL, tests, squares, 7));
    for (size_t part = 0; part < 7; part++)
        assert_close(squares[part], expected[part], 5e-7);
}

/* The cells' means are 2 and 6 at level b, and 11 and 21 at level c. Each has a variance of 1. */
static void a_level_stands_in_without_an_intercept(void **state) {
    (void)state;
    const double x[] = {1, 0, 1, 0, 1, 1, 1, 1, 2, 0, 2, 0, 2, 1, 2, 1};
    const double y[] = {1, 3, 5, 7, 10, 12, 20, 22};
    assert_ok(linreg_options_add_category(options, "g", levels, 3));
    assert_ok(linreg_options_add_numeric(options, "z", 1));
    assert_ok(linreg_options_set_formula(options, "0 + g * z"));
    assert_ok(fit(x, y, 8, 2));
    assert_figures(of_terms(LINREG_TERM_ESTIMATE), 0, 0, 2, 11, 4, 0, 6);
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, NAN, 1, 1, sqrt(2), NAN, 2);

    const size_t start = 0, end = 8;
    double errors[7];
    linreg_batch *batch = NULL;
    assert_ok(linreg_fit_windows(linreg_row_major(x, 8, 2), linreg_vector(y, 8), linreg_none(),
                                 &start, &end, 1, options, &batch));
    assert_ok(linreg_batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR, errors, 7));
    assert_figures(errors, NAN, NAN, 1, 1, sqrt(2), NAN, 2);
    linreg_batch_free(batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(powers_of_timestamps_are_tested_jointly),
        FIXTURE_TEST(sums_of_squares_lose_digits_only_as_the_errors_do),
        FIXTURE_TEST(a_level_stands_in_without_an_intercept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
