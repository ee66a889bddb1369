/* Sandwiches and their relatives, on small cases that are known and on the hard ones. */
#include "figures.h"
#include "saved.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 600,
    LEVELS = 90, /* enough to go by entries */
    LONG = 60000
};

static double x[LONG][4], y[LONG];

#define X(rows) linreg_row_major(x[0], rows, 4)
#define VIEWS(rows) X(rows), linreg_vector(y, rows), linreg_none()

static void choose(const char *formula, linreg_covariance kind, const char *cluster) {
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_formula(options, formula));
    assert_ok(linreg_options_set_covariance(options, kind));
    if (cluster)
        assert_ok(linreg_options_add_cluster(options, cluster));
}

static void set_row(size_t i, double x0, double x1, double x2, double x3, double target) {
    memcpy(x[i], LIST(x0, x1, x2, x3), sizeof x[i]);
    y[i] = target;
}

/* x0 is a number, x1 a level, and x2 and x3 are a unit and a time. */
static void make_panel(size_t rows) {
    uint64_t seed = 3;
    for (size_t i = 0; i < rows; i++) {
        const double number = random_normal(&seed),
                     level = i < 2 * LEVELS ? (double)(i % LEVELS)
                                            : floor(LEVELS * random_uniform(&seed));
        set_row(i, number, level, (double)(i % 40), floor((double)i / 40),
                number + sin(level) + random_normal(&seed));
    }
}

static bool warns(const char *phrase) {
    char text[2048];
    assert_ok(linreg_model_warnings(model, 0, text, sizeof text, NULL));
    return strstr(text, phrase) != NULL;
}

static void singletons_count_for_nothing(void **state) {
    (void)state;
    for (size_t i = 0; i < 106; i++)
        set_row(i, (double)(i % 2), (double)(i < 6 ? i / 2 : i), 0, 0,
                i < 6 ? LIST(0, 1, 0, 2, 0, 6)[i] : sin((double)i));
    choose("x0 | x1", LINREG_COVARIANCE_CLUSTER, "x1");
    assert_ok(fit_views(VIEWS(106)));
    assert_close(of_terms(LINREG_TERM_STD_ERROR)[1], 1.707825128, 1e-9);
    assert_close(of_terms(LINREG_TERM_P_VALUE)[1], 0.2210638197, 1e-9);
}

/* Each tenth row is alone in its level, and in a period of its own. */
static void singletons_leave_no_gap_in_time(void **state) {
    (void)state;
    static const char *const panels[][2] = {{NULL, NULL}, {"x2", NULL}, {"x2", "x3"}, {NULL, "x3"}};
    double weights[ROWS];
    make_panel(ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        weights[i] = i % 10 != 3;
        x[i][1] = weights[i] > 0 ? (double)(i % 7) : 100 + (double)i;
        x[i][2] = (double)(i % 9);
        x[i][3] = weights[i] > 0 ? floor((double)i / 9) + 0.5 : ((double)i + 0.25) / 9;
    }
    for (size_t k = 0; k < 4; k++) {
        choose("x0 | x1", k < 3 ? LINREG_COVARIANCE_NEWEY_WEST : LINREG_COVARIANCE_DRISCOLL_KRAAY,
               NULL);
        assert_ok(linreg_options_set_panel(options, panels[k][0], panels[k][1]));
        assert_ok(fit_views(X(ROWS), linreg_vector(y, ROWS), linreg_vector(weights, ROWS)));
        const double without = of_terms(LINREG_TERM_STD_ERROR)[1];
        assert_ok(fit_views(VIEWS(ROWS)));
        assert_close(of_terms(LINREG_TERM_STD_ERROR)[1], without, 1e-12);
        assert_ok(fit_views(VIEWS(7))); /* of which every one is a singleton */
        assert_true(isnan(of_terms(LINREG_TERM_STD_ERROR)[1]));
    }
}

static void nested_effects_count_once(void **state) {
    (void)state;
    static double wide[48][5];
    for (size_t i = 0; i < 48; i++) {
        const size_t g = i / 12, a = i / 4;
        memcpy(wide[i],
               LIST((double)(i * i % 7), (double)a, (double)(2 * g + i % 2), (double)(i % 3),
                    (double)g),
               sizeof wide[i]);
        y[i] = (double)(i * i * i % 11) + wide[i][0];
    }
    choose("x0 | x1 + x2 + x3", LINREG_COVARIANCE_CLUSTER, "x4");
    assert_ok(fit(wide[0], y, 48, 5));
    assert_close(of_terms(LINREG_TERM_STD_ERROR)[1], 0.5151261061, 1e-9);
}

static void lags_stay_within_units(void **state) {
    (void)state;
    for (size_t k = 0; k < 8; k++) {
        const size_t i = k * 3 % 8;
        set_row(k, LIST(1, 2, 3, 4, 4, 3, 2, 1)[i], i >= 4, (double)(i % 4), 0,
                LIST(1, 2, 5, 8, 3, 3, 2, 2)[i]);
    }
    for (int kind = LINREG_COVARIANCE_NEWEY_WEST; kind <= LINREG_COVARIANCE_DRISCOLL_KRAAY;
         kind++) {
        choose("x0 | x1", (linreg_covariance)kind, NULL);
        assert_refused(fit_views(VIEWS(8)), "linreg_options_set_panel");
        assert_ok(linreg_options_set_panel(options, "x1", "x2"));
        assert_ok(fit_views(VIEWS(8))); /* 4 periods have 1 lag */
        assert_close(of_terms(LINREG_TERM_STD_ERROR)[1],
                     kind == LINREG_COVARIANCE_NEWEY_WEST ? 0.6668483086 : 0.1421501554, 1e-9);
        assert_true(overall(LINREG_STAT_DF_TESTS) == 3);
        assert_ok(linreg_options_set_lags(options, 4));
        assert_refused(fit_views(VIEWS(8)), "only 4 periods");
    }
    choose("x0", LINREG_COVARIANCE_NEWEY_WEST, NULL);
    assert_ok(linreg_options_set_panel(options, NULL, "x2"));
    assert_refused(fit_views(VIEWS(8)), "the same time");
}

/* The indicators' errors nearly cancel under their own clusters: each is the slope's, times how far
   its level's mean of x0 is from the baseline's. */
/* Bartlett's weights, written out for each pair of rows. No row has every third period, and the
 * first and the last periods span nearly all of 64 bits. */
static void empty_periods_count(void **state) {
    (void)state;
    make_panel(ROWS);
    double squares = 0, products = 0;
    for (size_t i = 0; i < ROWS; i++) {
        x[i][3] = i < 40 ? -9e18 : i >= ROWS - 40 ? 9e18 : floor(1.5 * x[i][3]);
        squares += x[i][0] * x[i][0];
        products += x[i][0] * y[i];
    }
    for (int within_units = 0; within_units < 2; within_units++) {
        double meat = 0;
        for (size_t i = 0; i < ROWS; i++)
            for (size_t j = 0; j < ROWS; j++)
                if (!within_units || x[i][2] == x[j][2])
                    meat += fdim(1, fabs(x[i][3] - x[j][3]) / 4) * x[i][0] *
                            (y[i] - products / squares * x[i][0]) * x[j][0] *
                            (y[j] - products / squares * x[j][0]);
        choose("0 + x0",
               within_units ? LINREG_COVARIANCE_NEWEY_WEST : LINREG_COVARIANCE_DRISCOLL_KRAAY,
               NULL);
        assert_ok(linreg_options_set_panel(options, "x2", "x3"));
        assert_ok(linreg_options_set_lags(options, 3));
        assert_ok(fit_views(VIEWS(ROWS)));
        assert_close(of_terms(LINREG_TERM_STD_ERROR)[1], sqrt(meat * 15 / 14) / squares, 1e-11);
    }
}

static void a_robust_summary_names_its_penalty(void **state) {
    (void)state;
    char text[2048];
    make_panel(ROWS);
    choose("x0", LINREG_COVARIANCE_CLASSICAL, NULL);
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 2));
    assert_ok(linreg_options_set_ridge(options, 3));
    assert_ok(fit_views(VIEWS(ROWS)));
    assert_ok(linreg_model_summary(model, 0, text, sizeof text, NULL));
    assert_non_null(strstr(text, "Ridge (alpha 3) by Huber"));
}

static void levels_in_their_own_clusters_keep_their_digits(void **state) {
    (void)state;
    double sums[LEVELS] = {0}, counts[LEVELS] = {0};
    make_panel(10 * ROWS);
    for (size_t i = 0; i < 10 * ROWS; i++) {
        sums[(size_t)x[i][1]] += x[i][0];
        counts[(size_t)x[i][1]]++;
    }
    choose("x0 + factor(x1)", LINREG_COVARIANCE_CLUSTER, "x1");
    assert_ok(fit_views(VIEWS(10 * ROWS)));
    const double *errors = of_terms(LINREG_TERM_STD_ERROR);
    for (size_t level = 1; level < LEVELS; level++)
        assert_close(errors[1 + level],
                     errors[1] * fabs(sums[level] / counts[level] - sums[0] / counts[0]), 1e-10);
}

static void sandwiches_by_entries_are_those_written_out(void **state) {
    (void)state;
    static double written[ROWS][LEVELS + 2];
    make_panel(ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        written[i][2 + (size_t)x[i][1]] = 1;
        x[i][3] = floor(x[i][3] / 2);
        memcpy(written[i], LIST(x[i][2], x[i][3], x[i][0]), 3 * sizeof(double));
    }
    for (int kind = LINREG_COVARIANCE_HC1; kind <= LINREG_COVARIANCE_CLUSTER; kind++) {
        const bool clustered = kind == LINREG_COVARIANCE_CLUSTER;
        choose(". - x0 - x1", (linreg_covariance)kind, clustered ? "x0" : NULL);
        assert_ok(clustered ? linreg_options_add_cluster(options, "x1") : LINREG_OK);
        assert_ok(fit(written[0], y, ROWS, LEVELS + 2));
        memcpy(upper_figures, of_terms(LINREG_TERM_STD_ERROR), (1 + LEVELS) * sizeof(double));
        choose("x0 + factor(x1)", (linreg_covariance)kind, clustered ? "x2" : NULL);
        assert_ok(clustered ? linreg_options_add_cluster(options, "x3") : LINREG_OK);
        assert_ok(fit_views(VIEWS(ROWS)));
        assert_true(of_terms(LINREG_TERM_STD_ERROR)[1] > 0);
        for (size_t term = 0; term <= LEVELS; term++)
            assert_close(figures[term], upper_figures[term], 1e-9);
    }
}

static void the_jackknife_knows_what_one_cluster_determines(void **state) {
    (void)state;
    make_panel(ROWS);
    choose("x0 | x3", LINREG_COVARIANCE_JACKKNIFE, "x3");
    assert_ok(fit_views(VIEWS(ROWS)));
    const double absorbed = of_terms(LINREG_TERM_STD_ERROR)[1];
    choose("x0 + factor(x3)", LINREG_COVARIANCE_JACKKNIFE, "x3");
    assert_ok(fit_views(VIEWS(ROWS)));
    const double *errors = of_terms(LINREG_TERM_STD_ERROR);
    assert_close(errors[1], absorbed, 1e-11);
    assert_true(absorbed > 0 && isnan(errors[0]) && isnan(errors[2]) && isnan(errors[15]));
    assert_ok(fit_views(VIEWS(40)));
    assert_true(isnan(of_terms(LINREG_TERM_STD_ERROR)[1]) && warns("too few clusters"));
    assert_ok(linreg_options_add_cluster(options, "x2"));
    assert_fails(fit_views(VIEWS(ROWS)), LINREG_ERROR_LIMIT, "the limit is 1");
}

/* With as many clusters as rows it is HC3, times (n - 1) / n. */
static void the_jackknife_of_rows_is_hc3(void **state) {
    (void)state;
    make_panel(ROWS);
    for (size_t i = 0; i < ROWS; i++)
        x[i][2] = (double)i;
    for (int absorbed = 0; absorbed < 2; absorbed++) {
        const char *formula = absorbed ? "x0 + x1 | x3" : "x0 + x1 + I(x0^2) + x3";
        choose(formula, LINREG_COVARIANCE_HC3, NULL);
        assert_ok(fit_views(VIEWS(ROWS)));
        const double expected = of_terms(LINREG_TERM_STD_ERROR)[2] * sqrt(1 - 1.0 / ROWS);
        choose(formula, LINREG_COVARIANCE_JACKKNIFE, "x2");
        assert_ok(fit_views(VIEWS(ROWS)));
        assert_close(of_terms(LINREG_TERM_STD_ERROR)[2], expected, 1e-11);
    }
}

static void threads_change_no_bit(void **state) {
    (void)state;
    make_panel(LONG);
    for (int kind = LINREG_COVARIANCE_HC3; kind <= LINREG_COVARIANCE_JACKKNIFE; kind++) {
        const bool clustered =
            kind == LINREG_COVARIANCE_CLUSTER || kind == LINREG_COVARIANCE_JACKKNIFE;
        choose("x0 + x1 + I(x0 * x1)", (linreg_covariance)kind, clustered ? "x2" : NULL);
        assert_ok(linreg_options_set_panel(options, "x2", "x3"));
        assert_ok(linreg_options_set_threads(options, 1));
        assert_ok(fit_views(VIEWS(LONG)));
        const saved alone = saved_model(model);
        assert_ok(linreg_options_set_threads(options, 3));
        assert_ok(fit_views(VIEWS(LONG)));
        assert_same_bytes(alone, saved_model(model));
        free(alone.bytes);
    }
}

/* A row that the bisquare sets aside has no score and no curvature, however far out it is. */
static void a_gross_row_costs_a_robust_sandwich_nothing(void **state) {
    (void)state;
    make_panel(ROWS);
    choose("x0 + x1", LINREG_COVARIANCE_HC0, NULL);
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_BISQUARE, 0));
    for (int gross = 0; gross < 2; gross++) {
        y[7] = gross ? 1e9 : 100;
        assert_ok(fit_views(VIEWS(ROWS)));
        memcpy(upper_figures + 3 * gross, of_terms(LINREG_TERM_STD_ERROR), 3 * sizeof(double));
    }
    for (size_t term = 0; term < 3; term++)
        assert_close(upper_figures[3 + term], upper_figures[term], 1e-9);
    assert_true(upper_figures[1] > 0);
}

/* Level 1 has two rows, both beyond Huber's corner, so its effect has no curvature. */
static void what_a_loss_leaves_flat_has_no_error(void **state) {
    (void)state;
    make_panel(100);
    for (size_t i = 0; i < 100; i++) {
        x[i][1] = i < 2;
        x[i][2] = 2 * x[i][0];
    }
    y[0] += 50;
    y[1] -= 50;
    choose("x0 + x3 + x1", LINREG_COVARIANCE_HC0, NULL);
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 0));
    assert_ok(fit_views(VIEWS(100)));
    memcpy(upper_figures, of_terms(LINREG_TERM_STD_ERROR), 4 * sizeof(double));
    assert_true(figures[0] > 0 && figures[1] > 0 && isnan(figures[3]));
    assert_ok(linreg_options_set_formula(options, "x0 + x3 + x1 + x2"));
    assert_ok(fit_views(VIEWS(100)));
    assert_close(of_terms(LINREG_TERM_STD_ERROR)[2], upper_figures[2], 1e-7);
    assert_true(isnan(figures[1]) && isnan(figures[4]));
}

static void tied_residuals_have_no_density(void **state) {
    (void)state;
    for (size_t i = 0; i < 20; i++)
        set_row(i, (double)i, 0, 0, 0, (double)i / 3 + (i == 4) - (i == 9));
    choose("x0", LINREG_COVARIANCE_CLASSICAL, NULL);
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_QUANTILE, 0));
    assert_ok(fit_views(VIEWS(20)));
    assert_true(isnan(of_terms(LINREG_TERM_STD_ERROR)[1]) && isnan(overall(LINREG_STAT_SIGMA)));
    assert_true(warns("density"));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3));
    assert_fails(fit_views(VIEWS(20)), LINREG_ERROR_UNSUPPORTED, "leverages");
}

static void ridge_leaves_one_out_as_refits_do(void **state) {
    (void)state;
    static const char *const formulas[] = {"x0 + x1 + x2 + x3", "0 + x0 + x1 + x2 + x3",
                                           "x2 + I(x2^2) + x0 + x1"};
    make_panel(30); /* so x3 is constant */
    for (size_t i = 0; i < 30; i++)
        x[i][2] += 1990;
    for (size_t k = 0; k < 6; k++) {
        double left_out, refitted;
        choose(formulas[k % 3], LINREG_COVARIANCE_CLASSICAL, NULL);
        assert_ok(linreg_options_set_ridge(options, 3));
        if (k >= 3)
            assert_ok(linreg_options_add_equality(options, LIST(1, 0, -2, 1), 4, 0.5));
        assert_ok(linreg_leave_one_out(LINREG_METRIC_MSE, VIEWS(30), options, &left_out));
        assert_ok(linreg_cross_validate(LINREG_METRIC_MSE, 30, VIEWS(30), options, &refitted));
        assert_close(left_out, refitted, 1e-9);
    }
}

/* Described, g has an empty baseline and one more empty level, and h an empty last one. */
static void type_three_ignores_empty_levels(void **state) {
    (void)state;
    static const char *const levels[] = {"a", "b", "c", "d"};
    linreg_test found[3], expected[3];
    make_panel(ROWS);
    for (size_t i = 0; i < ROWS; i++)
        set_row(i, x[i][0], 1 + 2 * (x[i][1] < 20), (double)(i % 7 % 3), 0, y[i]);
    choose("factor(x1) * factor(x2)", LINREG_COVARIANCE_CLASSICAL, NULL);
    assert_ok(fit_views(VIEWS(ROWS)));
    assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_PARTIAL, expected, NULL, 3));
    choose("g * h", LINREG_COVARIANCE_CLASSICAL, NULL);
    assert_ok(linreg_options_add_category(options, "g", levels, 4));
    assert_ok(linreg_options_add_category(options, "h", levels, 4));
    assert_ok(
        fit_views(linreg_strided(x[0] + 1, ROWS, 2, 4, 1), linreg_vector(y, ROWS), linreg_none()));
    assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_PARTIAL, found, NULL, 3));
    for (size_t part = 0; part < 3; part++) {
        assert_close(found[part].f, expected[part].f, 1e-11);
        assert_true(found[part].df1 == (part == 0 ? 1 : 2));
    }
    char text[2048];
    assert_ok(linreg_model_anova_summary(model, 0, LINREG_ANOVA_PARTIAL, text, sizeof text, NULL));
    assert_non_null(strstr(text, "type III"));
}

static void a_left_side_changes_no_residual_test(void **state) {
    (void)state;
    linreg_test tests[2];
    make_panel(ROWS);
    for (size_t i = 0; i < ROWS; i++)
        x[i][3] = y[i];
    for (int left = 0; left < 2; left++) {
        const linreg_matrix target = left ? linreg_none() : linreg_vector(y, ROWS);
        choose(left ? "x3 ~ x0" : "x0", LINREG_COVARIANCE_CLASSICAL, NULL);
        assert_ok(fit_views(X(ROWS), target, linreg_none()));
        assert_ok(linreg_model_residual_test(model, 0, LINREG_RESIDUALS_BREUSCH_GODFREY, 2, X(ROWS),
                                             target, linreg_none(), &tests[left]));
    }
    assert_true(tests[0].f > 0 && tests[0].f == tests[1].f);
}

static void a_second_target_of_sparse_rows_has_its_own_residuals(void **state) {
    (void)state;
    const int32_t starts[] = {0, 0, 1, 2}, columns[] = {0, 0};
    const linreg_matrix sparse = linreg_csr(LIST(1, 2), starts, columns, 2, 3, 1);
    const linreg_matrix targets = linreg_col_major(LIST(0, 1, 2, 0, 9, 6), 3, 2);
    assert_ok(fit_views(sparse, targets, linreg_none()));
    assert_ok(linreg_model_row_stats(model, 1, LINREG_ROW_RESIDUAL, sparse, targets, linreg_none(),
                                     figures, 3));
    assert_figures(figures, -2, 4, -2);
}

static void residual_tests_refuse_what_has_no_meaning(void **state) {
    (void)state;
    const linreg_residual_test lags = LINREG_RESIDUALS_BREUSCH_GODFREY;
    linreg_test test;
    make_panel(ROWS);
    choose("x0 | x2", LINREG_COVARIANCE_CLASSICAL, NULL);
    assert_ok(fit_views(VIEWS(ROWS)));
    assert_refused(linreg_model_residual_test(model, 0, lags, 1, VIEWS(ROWS), &test), "set_panel");
    assert_ok(linreg_options_set_panel(options, "x2", "x3"));
    assert_ok(fit_views(VIEWS(ROWS)));
    assert_refused(linreg_model_residual_test(model, 0, lags, 0, VIEWS(ROWS), &test), "order is 0");
    assert_refused(linreg_model_residual_test(model, 0, lags, 15, VIEWS(ROWS), &test),
                   "15 periods");
    assert_refused(
        linreg_model_residual_test(model, 0, (linreg_residual_test)2, 1, VIEWS(ROWS), &test), "2");
    assert_refused(linreg_model_residual_test(model, 0, lags, 1, VIEWS(ROWS), NULL), "NULL");
    y[5] += 9;
    assert_fails(linreg_model_residual_test(model, 0, lags, 1, VIEWS(ROWS), &test),
                 LINREG_ERROR_SHAPE, "of y");
    for (size_t i = 0; i < ROWS; i++)
        y[i] = x[i][0] / 3;
    choose("x0 + x1", LINREG_COVARIANCE_CLASSICAL, NULL);
    assert_ok(fit_views(VIEWS(ROWS)));
    for (int kind = 0; kind < 2; kind++) {
        assert_ok(linreg_model_residual_test(model, 0, (linreg_residual_test)kind, 2, VIEWS(ROWS),
                                             &test));
        assert_true(isnan(test.f) && isnan(test.p));
    }
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.9, X(0), linreg_none(),
                                       NULL, NULL, 0));
}

/* The first window has one row, which is a singleton, and so no periods. In the last, each level's
   two rows differ by 1 in x0, and by 1, 2 and 6 in y. So the slope is 3, and the scores are -1/2,
   -1/2, -1/4, -1/4, 3/4 and 3/4. With one lag their meat is 7/4 + 13/16. The bread is 2/3, and the
   factor 6/5 * 5/2. */
static void a_window_of_singletons_has_no_errors_whatever_the_lags(void **state) {
    (void)state;
    for (size_t i = 0; i < 6; i++)
        set_row(i, (double)(i % 2), floor((double)i / 2), (double)i, 0, LIST(0, 1, 0, 2, 0, 6)[i]);
    choose("x0 | x1", LINREG_COVARIANCE_DRISCOLL_KRAAY, NULL);
    assert_ok(linreg_options_set_panel(options, NULL, "x2"));
    assert_ok(linreg_options_set_lags(options, 1));
    linreg_batch *windows;
    double errors[6][2];
    assert_ok(linreg_fit_rolling(VIEWS(6), INFINITY, options, &windows));
    assert_ok(linreg_batch_term_stats(windows, 0, LINREG_TERM_STD_ERROR, errors[0], 12));
    linreg_batch_free(windows);
    assert_close(errors[0][1], NAN, 0);
    assert_close(errors[5][1], sqrt(3 * (7.0 / 4 + 13.0 / 16)) * 2 / 3, 1e-14);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(singletons_count_for_nothing),
        FIXTURE_TEST(singletons_leave_no_gap_in_time),
        FIXTURE_TEST(nested_effects_count_once),
        FIXTURE_TEST(lags_stay_within_units),
        FIXTURE_TEST(empty_periods_count),
        FIXTURE_TEST(a_robust_summary_names_its_penalty),
        FIXTURE_TEST(levels_in_their_own_clusters_keep_their_digits),
        FIXTURE_TEST(sandwiches_by_entries_are_those_written_out),
        FIXTURE_TEST(the_jackknife_knows_what_one_cluster_determines),
        FIXTURE_TEST(the_jackknife_of_rows_is_hc3),
        FIXTURE_TEST(threads_change_no_bit),
        FIXTURE_TEST(a_gross_row_costs_a_robust_sandwich_nothing),
        FIXTURE_TEST(what_a_loss_leaves_flat_has_no_error),
        FIXTURE_TEST(tied_residuals_have_no_density),
        FIXTURE_TEST(ridge_leaves_one_out_as_refits_do),
        FIXTURE_TEST(type_three_ignores_empty_levels),
        FIXTURE_TEST(a_left_side_changes_no_residual_test),
        FIXTURE_TEST(a_second_target_of_sparse_rows_has_its_own_residuals),
        FIXTURE_TEST(residual_tests_refuse_what_has_no_meaning),
        FIXTURE_TEST(a_window_of_singletons_has_no_errors_whatever_the_lags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
