/* Small inputs with known answers: outliers, exact fits, empty levels and the edges of sandwiches.
 */
#include "figures.h"

#include <stdlib.h>
#include <string.h>

static const double e_y[] = {1.1, 1.9, 3.2, 3.9, 5.2, 6.1, 6.8, 8.1};
static const double counting[] = {1, 2, 3, 4, 5, 6, 7, 8};

static char text[4096];

static bool warns(const char *fragment) {
    assert_ok(linreg_model_warnings(model, 0, text, sizeof text, NULL));
    return strstr(text, fragment);
}

static bool says(const char *fragment) {
    assert_ok(linreg_model_summary(model, 0, text, sizeof text, NULL));
    return strstr(text, fragment);
}

static void assert_left_out_is_folds(const double *x, const double *y, size_t rows) {
    const linreg_matrix xs = linreg_vector(x, rows), ys = linreg_vector(y, rows);
    double one, folds;
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MSE, xs, ys, linreg_none(), NULL, &one));
    assert_ok(linreg_cross_validate(LINREG_METRIC_MSE, rows, xs, ys, linreg_none(), NULL, &folds));
    assert_close(one, folds, 1e-8);
}

static void leverage_near_1_is_not_1(void **state) {
    (void)state;
    double x[] = {1, 2, 3, 4, 5, 6, 7, 9999999};
    assert_ok(fit(x, e_y, 8, 1));
    assert_close(of_rows(LINREG_ROW_STUDENTIZED, x, e_y, 8)[7], -30.480375, 2e-8);
    assert_left_out_is_folds(x, e_y, 8);
    x[7] = 1e11;
    assert_ok(fit(x, e_y, 8, 1));
    assert_true(of_rows(LINREG_ROW_LEVERAGE, x, e_y, 8)[7] < 1);
    assert_left_out_is_folds(x, e_y, 8);
}

/* The other rows' fit doesn't depend on the gross value, so its studentised residual is linear. */
static void a_gross_y_is_studentised(void **state) {
    (void)state;
    double y[8];
    memcpy(y, e_y, sizeof y);
    y[4] = 999999999;
    assert_ok(fit(counting, y, 8, 1));
    assert_close(of_rows(LINREG_ROW_STUDENTIZED, counting, y, 8)[4], 5.878234076e9, 1e-9);
    y[4] = 1e18;
    assert_ok(fit(counting, y, 8, 1));
    assert_close(of_rows(LINREG_ROW_STUDENTIZED, counting, y, 8)[4], 5.878234111e18, 1e-8);
}

static void an_offset_in_y_leaves_the_errors_of_leave_one_out(void **state) {
    (void)state;
    double y[8], far[8], near_score, far_score;
    for (size_t i = 0; i < 8; i++) {
        far[i] = 1.7e15 + 3 * e_y[i];
        y[i] = far[i] - 1.7e15;
    }
    const linreg_matrix x = linreg_vector(counting, 8);
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MAE, x, linreg_vector(y, 8), linreg_none(), NULL,
                                   &near_score));
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MAE, x, linreg_vector(far, 8), linreg_none(), NULL,
                                   &far_score));
    assert_close(far_score, near_score, 1e-12);
    assert_left_out_is_folds(counting, far, 8);
}

static void the_row_of_leverage_1_is_named(void **state) {
    (void)state;
    const double x[] = {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 1, 7, 0, 8, 0};
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3));
    assert_ok(fit(x, e_y, 8, 2));
    assert_figures(of_terms(LINREG_TERM_P_VALUE), NAN, NAN, NAN);
    assert_true(isnan(overall(LINREG_STAT_F)) && warns("row 5 has leverage 1"));
    assert_true(of_rows(LINREG_ROW_LEVERAGE, x, e_y, 8)[5] == 1);
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1));
    assert_ok(fit(x, e_y, 8, 2));
    assert_true(of_terms(LINREG_TERM_STD_ERROR)[1] > 0 && says("Covariance: HC1\n"));
    assert_true(!warns("Warning") && text[0] == '\0');
}

static void the_callers_own_ones(void **state) {
    (void)state;
    const double x[] = {1, 1, 1, 2, 1, 3, 1, 4, 1, 5, 1, 6}, y[] = {101, 99, 102, 100, 103, 100};
    assert_ok(fit(x, y, 6, 2));
    assert_close(of_terms(LINREG_TERM_STD_ERROR)[0], 1.506599, 1e-6);
    assert_false(warns("about 0"));
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(fit(x, y, 6, 2));
    assert_true(warns("R-squared and F are measured about 0"));
    assert_ok(fit(LIST(1, 0, 1, 0, 1, 0, 0, 2, 0, 2, 0, 2), y, 6, 2));
    assert_true(warns("R-squared and F are measured about 0"));
    assert_ok(fit(counting, y, 6, 1));
    assert_false(warns("about 0"));
}

static void an_exact_fit_calls_no_zero_significant(void **state) {
    (void)state;
    const double x[] = {1, 3, 2, 1, 3, 4, 4, 1, 5, 5, 6, 9, 7, 2};
    const linreg_covariance kinds[] = {LINREG_COVARIANCE_CLASSICAL, LINREG_COVARIANCE_HC1};
    for (int trial = 0; trial < 200; trial++) {
        double y[7];
        for (size_t i = 0; i < 7; i++)
            y[i] = 2 + (3 + 0.1 * (trial >> 1)) * x[2 * i]; /* which rounds after the first */
        assert_ok(linreg_options_set_covariance(options, kinds[trial % 2]));
        assert_ok(fit(x, y, 7, 2));
        assert_true(isnan(of_terms(LINREG_TERM_T_VALUE)[2]));
        assert_true(isnan(of_terms(LINREG_TERM_P_VALUE)[2]) && figures[1] < 1e-50);
        linreg_test tests[2];
        assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_MARGINAL, tests, NULL, 2));
        assert_true(isnan(tests[1].p) && warns("exact"));
    }
}

/* Whole numbers were never rounded, so an intercept of 2 is there even 1e15 from the data. The
   slope is rounded, and its distance from a third is not significant. */
static void an_exact_fit_of_whole_numbers_is_certain(void **state) {
    (void)state;
    double x[5], y[5];
    for (int intercept = 0; intercept <= 2; intercept += 2) {
        for (size_t i = 0; i < 5; i++) {
            x[i] = 3 * (1e15 + counting[i]);
            y[i] = 1e15 + counting[i] + intercept;
        }
        assert_ok(fit(x, y, 5, 1));
        assert_figures(of_terms(LINREG_TERM_P_VALUE), intercept ? 0 : NAN, 0);
    }
    for (size_t i = 0; i < 5; i++)
        y[i] = 1 + (x[i] = 1e9 + counting[i]);
    assert_ok(fit(x, y, 5, 1));
    assert_figures(of_terms(LINREG_TERM_P_VALUE), 0, 0);
    /* Here the rounding of y is a straight line, and has made all of the intercept. */
    for (size_t i = 0; i < 5; i++)
        y[i] = (1 + 1e-9) * (x[i] += 0.5);
    assert_ok(fit(x, y, 5, 1));
    assert_figures(of_terms(LINREG_TERM_P_VALUE), NAN, 0);
    for (size_t i = 0; i < 5; i++) {
        x[i] = 3 * counting[i];
        y[i] = counting[i] - 1;
    }
    assert_ok(fit(x, y, 5, 1));
    assert_ok(linreg_model_contrast_stats(model, 0, linreg_row_major(LIST(1, 3, 1, 4), 2, 2),
                                          LINREG_TERM_P_VALUE, figures, 2));
    assert_figures(figures, NAN, 0);
}

static void empty_levels_are_named(void **state) {
    (void)state;
    const char *const levels[] = {"a", "b", "c", "d", "e"};
    const double x[] = {1, 1, 1, 2, 2, 2, 3, 3, 3}, y[] = {10, 11, 12, 20, 21, 23, 30, 32, 33};
    assert_ok(linreg_options_add_category(options, "g", levels, 5));
    assert_ok(fit(x, y, 9, 1));
    const double mean = sqrt(17. / 27), gap = sqrt(34. / 27);
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), mean, NAN, gap, gap, NAN);
    assert_true(warns("empty, so nothing is known of them:\n  g[a], g[e]\n"));
    assert_true(warns("coefficients are 0:\n  g[b]\n") && !warns("constant"));
    const double t = 2.446911851144970; /* R's qt(0.975, 6) */
    assert_figures(reaches(LIST(0, 1, 3, 4), 4), NAN, t * mean, t * mean, NAN);
    assert_ok(linreg_model_contrast_stats(model, 0, linreg_row_major(LIST(0, -1, 1, 0, 0), 1, 5),
                                          LINREG_TERM_STD_ERROR, figures, 1));
    assert_figures(figures, gap);
    linreg_test test;
    assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_SEQUENTIAL, &test, NULL, 1));
    assert_true(test.df1 == 2 && test.df2 == 6);
    assert_close(test.f, overall(LINREG_STAT_F), 1e-13);
}

static void a_lone_level_stands_in_without_an_intercept(void **state) {
    (void)state;
    const char *const levels[] = {"a", "b"};
    assert_ok(linreg_options_add_category(options, "h", levels, 2));
    assert_ok(linreg_options_add_category(options, "g", levels, 2));
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(fit(LIST(0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1, 1), LIST(1, 2, 4, 5, 7, 9), 6, 2));
    const double reach = 2.776445105197794 * sqrt(19. / 18); /* R's qt(0.975, 4) */
    assert_figures(reaches(LIST(0, 1, 1, 1, 1, 0), 3), reach, reach, NAN);
}

/* One column is a copy of another but for one cell. The gap runs across the rank's threshold. */
static void every_training_row_has_an_interval(void **state) {
    (void)state;
    enum {
        ROWS = 2000,
        MOST_COLS = 400
    };
    double *x = test_calloc(ROWS * (MOST_COLS + 1), sizeof *x), *y = x + ROWS * MOST_COLS;
    uint64_t seed = 14;
    for (size_t cell = 0; cell < ROWS * (MOST_COLS + 1); cell++)
        x[cell] = random_normal(&seed);
    size_t dependent = 0;
    for (int step = 0; step < 14; step++) {
        const size_t cols = step == 13 ? MOST_COLS : 20;
        for (size_t i = 0; i < ROWS; i++)
            x[i * cols + 1] = x[i * cols];
        x[7 * cols + 1] += step == 13 ? 2e-12 : ldexp(1e-14, step);
        assert_ok(fit(x, y, ROWS, cols));
        dependent += linreg_model_rank(model) == cols;
        const double *reach = reaches(x, ROWS);
        for (size_t i = 0; i < ROWS; i++)
            assert_true(reach[i] > 0);
    }
    assert_true(dependent > 1 && dependent < 13);
    test_free(x);
}

static void known_variances_need_no_residuals(void **state) {
    (void)state;
    const linreg_matrix x = linreg_vector(LIST(1, 3, 5), 3), y = linreg_vector(LIST(2, 8, 13), 3);
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_KNOWN));
    assert_ok(fit_views(x, y, linreg_vector(LIST(4, 4, 0), 3)));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), sqrt(0.625), sqrt(0.125));
    assert_figures(of_terms(LINREG_TERM_P_VALUE), erfc(sqrt(0.8)), erfc(6));
    assert_close(overall(LINREG_STAT_F), 72, 1e-14);
    assert_true(isnan(overall(LINREG_STAT_CHI_SQUARE_P_VALUE)) && !warns("Warning"));
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, erf(sqrt(0.5)),
                                       linreg_vector(LIST(2), 1), linreg_vector(LIST(8), 1),
                                       figures, upper_figures, 1));
    assert_figures(upper_figures, 5.5);
    assert_ok(fit_views(x, y, linreg_vector(LIST(4, 4, 4), 3)));
    assert_close(overall(LINREG_STAT_CHI_SQUARE), 2. / 3, 1e-14);
    assert_close(overall(LINREG_STAT_CHI_SQUARE_P_VALUE), erfc(sqrt(1. / 3)), 1e-13);
    assert_true(says("Pr(>|z|)") &&
                says("Chi-square: 0.666667 on 1 degree of freedom, p-value: 0.414"));
}

/* x0 is the feature, and x1 and x2 are clusters. */
static void fit_clustered(const double *x, const double *y, size_t rows, size_t clusters) {
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    for (size_t k = 0; k < clusters; k++)
        assert_ok(linreg_options_add_cluster(options, k == 0 ? "x1" : "x2"));
    assert_ok(fit(x, y, rows, 1 + clusters));
}

static void too_few_clusters_give_no_false_figure(void **state) {
    (void)state;
    fit_clustered(LIST(1, 7, 2, 7, 3, 7, 4, 7), e_y, 4, 1);
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, NAN);
    assert_true(isnan(overall(LINREG_STAT_F)) && overall(LINREG_STAT_DF_TESTS) == 0);
    assert_true(warns("too few clusters") && says("clustered by x1 (1 cluster)"));
    /* A treatment given to one of two clusters has scores that add up to exactly 0. */
    fit_clustered(LIST(0, 7, 0, 7, 0, 7, 1, 9, 1, 9, 1, 9), e_y, 6, 1);
    assert_figures(of_terms(LINREG_TERM_P_VALUE), NAN, NAN);
    assert_true(isnan(overall(LINREG_STAT_F)) && warns("too few clusters"));
    fit_clustered(LIST(1, 7, 2, 7, 5, 7, 1, 9, 3, 9, 4, 9), e_y, 6, 1);
    linreg_test test;
    assert_ok(linreg_model_test(model, 0, linreg_row_major(LIST(1, 0, 0, 1), 2, 2), linreg_none(),
                                &test));
    assert_true(isnan(test.f) && isnan(test.p) && test.df1 == 2 && test.df2 == 1);
}

/* On a chessboard the residuals cancel in every row and column, but not in its squares. */
static void a_two_way_matrix_may_not_be_positive(void **state) {
    (void)state;
    double x[144][3], y[144];
    for (size_t i = 0; i < 144; i++) {
        const size_t row = i / 12, column = i % 12;
        memcpy(x[i], LIST((double)row, (double)row, (double)column), sizeof x[i]);
        y[i] = (double)((row + column) % 2 + row);
    }
    fit_clustered(x[0], y, 144, 2);
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, NAN);
    assert_figures(covariance(), NAN, NAN, NAN, NAN);
    assert_true(isnan(overall(LINREG_STAT_F)) && warns("not positive definite"));
    assert_true(says("by x1 and x2 (12 clusters in the one with fewer)"));
}

static void a_sandwich_knows_dependent_columns(void **state) {
    (void)state;
    double x[8][3], apart[8][2];
    for (size_t i = 0; i < 8; i++) {
        memcpy(x[i], LIST(i % 3 == 0, 1.7e9 + counting[i], i % 3 != 0), sizeof x[i]);
        memcpy(apart[i], x[i], sizeof apart[i]);
    }
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_NEWEY_WEST));
    assert_ok(linreg_options_set_lags(options, 2));
    assert_ok(fit(apart[0], e_y, 8, 2));
    const double f = overall(LINREG_STAT_F), group = of_terms(LINREG_TERM_STD_ERROR)[1],
                 trend = figures[2];
    assert_ok(fit(x[0], e_y, 8, 3));
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), NAN, NAN, trend, NAN);
    assert_close(overall(LINREG_STAT_F), f, 1e-12);
    assert_ok(linreg_model_contrast_stats(model, 0, linreg_row_major(LIST(0, 1, 0, -1), 1, 4),
                                          LINREG_TERM_STD_ERROR, figures, 1));
    assert_figures(figures, group);
    assert_true(says("Covariance: Newey-West, with 2 lags\n"));
}

/* One row is gross in both columns. A heavy row then makes the sandwich so nearly singular that the
   rounding of its root would decide F. The first F is from exact arithmetic. */
static void a_test_is_not_made_of_a_sandwichs_rounding(void **state) {
    (void)state;
    const double x[] = {1, 3, 2, 1, 3, 4, 4, 1, 5, 5, 6, 9, 7, 2, 1e8, 1e8};
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1));
    assert_ok(fit(x, e_y, 8, 2));
    assert_close(overall(LINREG_STAT_F), 11.199803782793072, 1e-7);
    assert_ok(fit_views(linreg_row_major(x, 8, 2), linreg_vector(e_y, 8),
                        linreg_vector(LIST(1e6, 1, 1, 1, 1, 1, 1, 1), 8)));
    assert_true(of_terms(LINREG_TERM_STD_ERROR)[1] > 0 && isnan(overall(LINREG_STAT_F)));
}

static void lags_have_a_default_and_a_limit(void **state) {
    (void)state;
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_NEWEY_WEST));
    assert_ok(fit(counting, e_y, 8, 1));
    assert_true(says("with 2 lags"));
    const double error = of_terms(LINREG_TERM_STD_ERROR)[1];
    assert_ok(linreg_options_set_lags(options, 2));
    assert_ok(fit(counting, e_y, 8, 1));
    assert_close(of_terms(LINREG_TERM_STD_ERROR)[1], error, 0);
    assert_ok(linreg_options_set_lags(options, 7));
    assert_ok(fit(counting, e_y, 8, 1));
    assert_ok(linreg_options_set_lags(options, 8));
    assert_refused(fit(counting, e_y, 8, 1), "only 8 periods");
}

static void what_does_not_apply_is_refused(void **state) {
    (void)state;
    const linreg_status no = LINREG_ERROR_UNSUPPORTED;
    const linreg_matrix x = linreg_vector(counting, 8);
    assert_refused(linreg_options_set_covariance(options, (linreg_covariance)11), "11");
    assert_refused(linreg_options_set_covariance(NULL, LINREG_COVARIANCE_HC0), "NULL");
    assert_refused(linreg_options_set_lags(NULL, 1), "NULL");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_NONE));
    assert_ok(fit(counting, e_y, 8, 1));
    assert_fails(linreg_model_covariance(model, 0, figures, 4), no, "kept no covariance");
    assert_true(says("Covariance: none") && !says("Std. error") && overall(LINREG_STAT_RANK) == 2);
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    assert_refused(fit(counting, e_y, 8, 1), "linreg_options_add_cluster");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC0));
    assert_ok(fit(counting, e_y, 8, 1));
    assert_fails(linreg_model_stat(model, 0, LINREG_STAT_CHI_SQUARE, figures), no, "variances");
    assert_fails(linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.9, x, linreg_none(),
                                          figures, upper_figures, 8),
                 no, "HC0");
    assert_ok(linreg_options_set_ridge(options, 1));
    assert_fails(fit(counting, e_y, 8, 1), no, "penalised");
    assert_ok(linreg_options_set_ridge(options, 0));
    assert_ok(linreg_options_set_lags(options, 1));
    assert_fails(fit(counting, e_y, 8, 1), no, "lags need");
    assert_ok(linreg_options_add_cluster(options, "x1"));
    assert_fails(fit(counting, e_y, 4, 2), no, "needs LINREG_COVARIANCE_CLUSTER");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(leverage_near_1_is_not_1),
        FIXTURE_TEST(a_gross_y_is_studentised),
        FIXTURE_TEST(an_offset_in_y_leaves_the_errors_of_leave_one_out),
        FIXTURE_TEST(the_row_of_leverage_1_is_named),
        FIXTURE_TEST(the_callers_own_ones),
        FIXTURE_TEST(an_exact_fit_calls_no_zero_significant),
        FIXTURE_TEST(an_exact_fit_of_whole_numbers_is_certain),
        FIXTURE_TEST(empty_levels_are_named),
        FIXTURE_TEST(a_lone_level_stands_in_without_an_intercept),
        FIXTURE_TEST(every_training_row_has_an_interval),
        FIXTURE_TEST(known_variances_need_no_residuals),
        FIXTURE_TEST(too_few_clusters_give_no_false_figure),
        FIXTURE_TEST(a_two_way_matrix_may_not_be_positive),
        FIXTURE_TEST(a_sandwich_knows_dependent_columns),
        FIXTURE_TEST(a_test_is_not_made_of_a_sandwichs_rounding),
        FIXTURE_TEST(lags_have_a_default_and_a_limit),
        FIXTURE_TEST(what_does_not_apply_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
