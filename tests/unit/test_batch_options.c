/* Batches with the options that only ordinary fits take. */
#include "arrow_arrays.h"
#include "batches.h"
#include "generator.h"

#include "run/batch/batch.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 480,
    GROUPS = 12
};

static linreg_options *options;
static linreg_batch *batch;
static generated data;
static double groups[ROWS];

/* Two numbers, and two columns of ids. The groups are interleaved. */
static int set_up(void **state) {
    (void)state;
    data = generate((data_description){3,
                                       ROWS,
                                       2,
                                       2,
                                       {9, 4},
                                       .intercept = 1,
                                       .noise = 1,
                                       .coefficients = (double[]){2, -1, 1, 3},
                                       .least_weight = 0.5,
                                       .weight_decades = 1,
                                       .zero_weights = ZERO_WEIGHTS_REGULAR});
    for (size_t i = 0; i < ROWS; i++)
        groups[i] = (double)(i % GROUPS);
    batch = NULL;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_threads(options, 3));
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    generated_free(&data);
    linreg_batch_free(batch);
    linreg_options_free(options);
    return 0;
}

static batch_case grouped(void) {
    return (batch_case){generated_x(&data),
                        generated_y(&data),
                        generated_weights(&data),
                        ROWS,
                        2,
                        groups,
                        .count = GROUPS + 1,
                        options,
                        .floor = 1,
                        .elsewhere = 4};
}

static void assert_agrees(void) {
    static const size_t starts[] = {0, 10, 10, 200}, ends[] = {90, 100, 300, 480};
    batch_case c = grouped();
    assert_batch_agrees(&c);
    c.groups = NULL;
    c.starts = starts;
    c.ends = ends;
    c.count = 4;
    assert_batch_agrees(&c);
}

static void assert_values(double *actual, const double *expected, size_t count) {
    for (size_t k = 0; k < count; k++)
        assert_close(actual[k], expected[k], 1e-6);
    free(actual);
}

/* One fit of all the rows of a small row-major table, whose last column is y. */
static void fit_table(const double *table, size_t rows, size_t cols) {
    static const size_t start = 0;
    linreg_batch_free(batch);
    assert_ok(linreg_fit_windows(linreg_strided(table, rows, cols - 1, (ptrdiff_t)cols, 1),
                                 linreg_strided(table + cols - 1, rows, 1, (ptrdiff_t)cols, 1),
                                 linreg_none(), &start, &rows, 1, options, &batch));
}

static void test_solvers_and_penalties(void **state) {
    (void)state;
    for (linreg_solver solver = LINREG_SOLVER_QR; solver <= LINREG_SOLVER_SGD; solver++) {
        assert_ok(linreg_options_set_solver(options, solver));
        assert_ok(linreg_options_set_max_iterations(options, 20));
        assert_agrees();
    }
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_AUTO));
    assert_ok(linreg_options_set_elastic_net(options, 0.5, 0.9));
    assert_agrees();
}

static void test_constraints(void **state) {
    (void)state;
    assert_ok(linreg_options_add_equality(options, (double[]){1, 1, 0, 0}, 4, 1));
    assert_agrees();
    assert_ok(linreg_options_set_bounds(options, (double[]){0, 0, 0, 0}, NULL, 4));
    assert_agrees();
}

static void test_losses(void **state) {
    (void)state;
    for (linreg_loss loss = LINREG_LOSS_HUBER; loss <= LINREG_LOSS_QUANTILE; loss++) {
        assert_ok(linreg_options_set_loss(options, loss, loss == LINREG_LOSS_QUANTILE ? 0.3 : 0));
        assert_agrees();
    }
}

static void test_covariances(void **state) {
    (void)state;
    static const linreg_covariance kinds[] = {LINREG_COVARIANCE_KNOWN, LINREG_COVARIANCE_HC0,
                                              LINREG_COVARIANCE_HC2, LINREG_COVARIANCE_HC3,
                                              LINREG_COVARIANCE_NEWEY_WEST};
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        assert_ok(linreg_options_set_covariance(options, kinds[k]));
        assert_agrees();
    }
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    assert_ok(linreg_options_add_cluster(options, "x2"));
    assert_agrees();
    assert_ok(linreg_options_add_cluster(options, "x3"));
    assert_agrees();
}

static void test_absorbed_columns(void **state) {
    (void)state;
    static const char *const formulas[] = {"x0 + x1 | x2",       "x0 * x1 | x2 + x3",
                                           "x0 + I(x0^2) | x3",  "x0 + x3 | x3",
                                           "x0:factor(x3) | x3", "x0 + offset(x1) | x2^x3"};
    for (size_t i = 0; i < ROWS; i++)
        data.x[4 * i] += 2000;
    for (size_t k = 0; k < sizeof formulas / sizeof *formulas; k++) {
        assert_ok(linreg_options_set_formula(options, formulas[k]));
        assert_agrees();
    }
    assert_ok(linreg_options_set_formula(options, formulas[0]));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    assert_ok(linreg_options_add_cluster(options, "x3"));
    assert_agrees();
}

/* Levels 0 and 1 of one column meet only 0 and 1 of the other. y is 10 a + b, and a = 4 has no
 * rows. */
static void test_levels_that_no_row_joins(void **state) {
    (void)state;
    static const char *const names[] = {"p", "q", "r", "s", "t"};
    const double table[] = {0, 0, 0, 0, 1, 1, 1, 0, 10, 3, 2, 32, 3, 3, 33, 2, 3, 23};
    assert_ok(linreg_options_add_category(options, "a", names, 5));
    assert_ok(linreg_options_add_category(options, "b", names, 4));
    assert_ok(linreg_options_set_formula(options, "1 | a + b"));
    fit_table(table, 6, 3);
    const double x[] = {1, 1, 2, 2, 0, 2, 4, 0}, fits[4] = {0};
    double *out = malloc(sizeof fits);
    assert_ok(
        linreg_batch_predict(batch, linreg_row_major(x, 4, 2), linreg_vector(fits, 4), out, 4));
    assert_values(out, (double[]){11, 22, NAN, NAN}, 4);

    const size_t start = 0, end = 2;
    linreg_batch *refused;
    assert_fails(linreg_fit_windows(linreg_row_major((double[]){0, 0, 7, 0}, 2, 2),
                                    linreg_vector(x, 2), linreg_none(), &start, &end, 1, options,
                                    &refused),
                 LINREG_ERROR_ARGUMENT, "x[1, 0], in \"a\", is 7");
}

/* A category that was fitted by its values has lost its positions, since each fit finds its own
 * levels. */
static void test_absorbed_values_then_positions(void **state) {
    (void)state;
    static const char *const names[] = {"p", "q"}, *const cells[] = {"q", "q", "p", "p"};
    const double values[] = {1, 3, 5, 7}, zeros[4] = {0};
    const linreg_matrix fits = linreg_vector(zeros, 4);
    arrow text;
    make_strings(&text, "a", "u", cells, 4);
    assert_ok(linreg_options_add_category(options, "a", names, 2));
    assert_ok(linreg_options_set_formula(options, "1 | a"));
    assert_ok(linreg_fit_groups(view_of(&text), linreg_vector(values, 4), linreg_none(), fits, 1,
                                options, &batch));
    double *out = malloc(sizeof values);
    assert_fails(linreg_batch_predict(batch, fits, fits, out, 4), LINREG_ERROR_ARGUMENT,
                 "holds positions");
    assert_ok(linreg_batch_predict(batch, view_of(&text), fits, out, 4));
    assert_values(out, (double[]){2, 2, 6, 6}, 4);
}

/* Each group has two of the table's levels, and keeps effects for only those. */
static void test_a_group_keeps_its_own_levels(void **state) {
    (void)state;
    for (size_t i = 0; i < ROWS; i++)
        data.x[4 * i + 2] = (double)(1000 * (i % ((size_t)2 * GROUPS)));
    assert_ok(linreg_options_set_formula(options, "x0 | x2"));
    const batch_case c = grouped();
    batch = batch_of(&c);
    for (size_t fit = 0; fit < GROUPS; fit++)
        assert_int_equal(linreg_model_levels(batch->kept[2 * fit].model, 2), 2);
    assert_agrees();
}

/* Group 0 has one cluster, and group 12 one row. */
static void test_too_few_clusters_or_rows(void **state) {
    (void)state;
    for (size_t i = 0; i < ROWS; i += GROUPS)
        data.x[4 * i + 3] = 1;
    groups[1] = GROUPS;
    const batch_case c = grouped();
    assert_ok(linreg_options_set_formula(options, "x0 + x1"));
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_QR));
    batch = batch_of(&c);
    double *estimates = batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
           *rows = batch_stats(batch, 0, LINREG_STAT_ROWS);
    assert_true(isfinite(estimates[0]) && isnan(estimates[(size_t)3 * GROUPS]) &&
                rows[GROUPS] == 1);
    free(estimates);
    free(rows);
    linreg_batch_free(batch);

    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_AUTO));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    assert_ok(linreg_options_add_cluster(options, "x3"));
    batch = batch_of(&c);
    double *errors = batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR);
    for (size_t k = 0; k < (size_t)3 * (GROUPS + 1); k++)
        assert_int_equal(isnan(errors[k]) != 0, k < 3 || k >= (size_t)3 * GROUPS);
    free(errors);
}

/* y = 1 + 3 x0 + 2 x2 and x1 = 2 x0, so the intercept is determined. With x1 = 2 x0 + 1 it is not.
 */
static void test_dependent_columns_under_any_method(void **state) {
    (void)state;
    double table[] = {0, 0, 0, 1, 1, 2, 0, 4, 0, 0, 1, 3, 2, 4, 1, 9, 1, 2, 3, 10};
    for (size_t k = 0; k < 8; k++) {
        for (size_t i = 0; i < 5; i++)
            table[4 * i + 1] = 2 * table[4 * i] + (double)(k % 2);
        assert_ok(linreg_options_set_solver(options, k / 2 == 0 ? LINREG_SOLVER_GRADIENT_DESCENT
                                                                : LINREG_SOLVER_AUTO));
        assert_ok(linreg_options_set_tolerance(options, 1e-14));
        assert_ok(linreg_options_set_loss(options,
                                          k / 2 == 1 ? LINREG_LOSS_QUANTILE : LINREG_LOSS_SQUARED,
                                          k / 2 == 1 ? 0.5 : 0));
        if (k == 6)
            assert_ok(linreg_options_set_bounds(options, (double[]){0, 0, 0}, NULL, 3));
        fit_table(table, 5, 4);
        assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
                      (double[]){k % 2 ? NAN : 1, NAN, NAN, 2}, 4);
    }
}

static void test_what_constraints_determine(void **state) {
    (void)state;
    /* x1 = x0 + x2 and y = 3 x0, so only (3, 0, 0) has nothing negative. The last column is 0. */
    const double bounded[] = {1, 1, 0, 0, 3, 0, 1, 1, 0, -1};
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(linreg_options_set_bounds(options, (double[]){0, 0, 0, 0}, NULL, 4));
    fit_table(bounded, 2, 5);
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE), (double[]){0, 3, 0, 0, NAN}, 5);

    /* Two indicators that add up to 1, with coefficients that add up to 0. */
    const double trap[] = {1, 0, 1, 1, 0, 3, 0, 1, 7, 0, 1, 9};
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_equality(options, (double[]){1, 1}, 2, 0));
    fit_table(trap, 4, 3);
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE), (double[]){5, -3, 3}, 3);
}

/* Descent lets no level stand in for an empty baseline, so it determines none of these. */
static void test_an_empty_baseline_under_descent(void **state) {
    (void)state;
    static const char *const names[] = {"p", "q", "r"};
    const double table[] = {1, 1, 1, 3, 2, 7, 2, 9};
    assert_ok(linreg_options_add_category(options, "a", names, 3));
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_GRADIENT_DESCENT));
    fit_table(table, 4, 2);
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE), (double[]){NAN, NAN, NAN}, 3);
    const double x[] = {0, 1, 2}, fits[3] = {0};
    double *out = malloc(sizeof fits);
    assert_ok(linreg_batch_predict(batch, linreg_vector(x, 3), linreg_vector(fits, 3), out, 3));
    assert_true(isnan(out[0]) && fabs(out[1] - 2) < 1e-3 && fabs(out[2] - 8) < 1e-3);
    free(out);
}

/* x1 is constant, and only its penalty would make it 0. */
static void test_a_feature_that_a_penalty_leaves_free(void **state) {
    (void)state;
    const double table[] = {-1, 5, 5, 0, 1, 5, 5, 4};
    assert_ok(linreg_options_set_ridge(options, 2));
    assert_ok(linreg_options_set_penalty_factors(options, (double[]){1, 0, 1}, 3));
    fit_table(table, 2, 4);
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE), (double[]){2, 1, NAN, 0}, 4);
}

/* Growing windows start with one row. Whatever the options, that gives NaN and fails nothing. */
static void test_windows_of_few_rows(void **state) {
    (void)state;
    static const char *const formulas[] = {"x0 + x1",           "x0 + x1 | x2",
                                           "x0 | x2[x1]",       "x3 + x2 + I(2 * x2) | x0 ~ x1",
                                           "x2 | x3 | x0 ~ x1", "ns(x0, 2) + factor(x3)"};
    enum {
        FEW = 25,
        KINDS = 14
    };
    size_t rows[FEW], made = 0;
    for (size_t i = 0; i < FEW; i++)
        rows[i] = i;
    const linreg_matrix x = linreg_select_rows(generated_x(&data), rows, FEW),
                        y = linreg_select_rows(generated_y(&data), rows, FEW);
    for (size_t k = 0; k < KINDS * sizeof formulas / sizeof *formulas; k++) {
        const size_t kind = k % KINDS;
        linreg_options_free(options);
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_formula(options, formulas[k / KINDS]));
        assert_ok(linreg_options_set_panel(options, NULL, NULL));
        assert_ok(linreg_options_set_max_iterations(options, 20));
        assert_ok(kind < 8 ? linreg_options_set_covariance(
                                 options, (linreg_covariance)(kind == 0 ? 0 : kind + 3))
                  : kind < 11  ? linreg_options_set_loss(options, (linreg_loss)(kind - 7),
                                                        kind == 10 ? 0.5 : 0)
                  : kind == 11 ? linreg_options_set_elastic_net(options, 0.1, 1)
                               : linreg_options_set_solver(
                                     options, kind == 12 ? LINREG_SOLVER_QR : LINREG_SOLVER_SGD));
        if (kind == 4 || kind == 7)
            assert_ok(linreg_options_add_cluster(options, "x3"));
        linreg_model *model;
        if (linreg_fit(x, y, options, &model) != LINREG_OK)
            continue;
        linreg_batch_free(batch);
        assert_ok(linreg_fit_rolling(x, y, linreg_none(), INFINITY, options, &batch));
        double *w = batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE);
        assert_close(w[(FEW - 1) * linreg_batch_terms(batch) + 1],
                     linreg_model_coefficients(model, 0)[0], 1e-12);
        assert_close(w[1], kind == 11 ? 0 : NAN, 0);
        free(w);
        linreg_model_free(model);
        made++;
    }
    assert_true(made > (size_t)3 * KINDS);
}

static void test_a_fit_that_has_not_converged(void **state) {
    (void)state;
    const batch_case c = grouped();
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 0));
    for (size_t most = 1; most <= 1000; most *= 1000) {
        assert_ok(linreg_options_set_max_iterations(options, most));
        linreg_batch_free(batch);
        batch = batch_of(&c);
        double *iterations = batch_stats(batch, 0, LINREG_STAT_ITERATIONS);
        for (size_t fit = 0; fit < GROUPS; fit++)
            assert_true(most == 1 ? isnan(iterations[fit]) : iterations[fit] > 1);
        free(iterations);
    }
}

/* Each row is a window of its own with the 40 before it, so there is work for many threads. */
static linreg_status fit_rolling(size_t threads) {
    static size_t starts[ROWS - 40], ends[ROWS - 40];
    for (size_t k = 0; k < ROWS - 40; k++) {
        starts[k] = k;
        ends[k] = k + 41;
    }
    linreg_batch_free(batch);
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3));
    assert_ok(linreg_options_set_threads(options, threads));
    return linreg_fit_windows(generated_x(&data), generated_y(&data), linreg_none(), starts, ends,
                              ROWS - 40, options, &batch);
}

static void test_threads_keep_the_bits_and_the_failure(void **state) {
    (void)state;
    assert_ok(fit_rolling(1));
    double *alone = batch_term_stats(batch, 1, LINREG_TERM_P_VALUE);
    assert_ok(fit_rolling(7));
    double *shared = batch_term_stats(batch, 1, LINREG_TERM_P_VALUE);
    assert_memory_equal(alone, shared, (size_t)5 * (ROWS - 40) * sizeof *alone);
    free(alone);
    free(shared);
    data.x[4 * 140 + 1] = INFINITY;
    data.y[(size_t)2 * 150] = NAN;
    for (size_t threads = 1; threads < 9; threads++) {
        assert_fails(fit_rolling(threads), LINREG_ERROR_NOT_FINITE,
                     "in fit 100, x[140, 1] is infinite");
        assert_int_equal(linreg_last_error_row(), 140);
    }
}

typedef struct {
    pthread_t caller;
    size_t calls, last;
    bool strayed;
} listener;

static bool listen_until_last(const linreg_progress *progress, void *context) {
    (void)progress;
    listener *heard = context;
    heard->strayed |= !pthread_equal(pthread_self(), heard->caller);
    return ++heard->calls != heard->last;
}

static void test_only_the_caller_hears_and_can_cancel(void **state) {
    (void)state;
    for (size_t last = 0; last < 2; last++) {
        listener heard = {pthread_self(), .last = last};
        assert_ok(linreg_options_set_progress(options, listen_until_last, &heard));
        assert_int_equal(fit_rolling(4), last ? LINREG_ERROR_CANCELLED : LINREG_OK);
        assert_true(!heard.strayed && (last ? heard.calls == last : heard.calls > 0));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_solvers_and_penalties),
        TEST(test_constraints),
        TEST(test_losses),
        TEST(test_covariances),
        TEST(test_absorbed_columns),
        TEST(test_levels_that_no_row_joins),
        TEST(test_absorbed_values_then_positions),
        TEST(test_a_group_keeps_its_own_levels),
        TEST(test_too_few_clusters_or_rows),
        TEST(test_dependent_columns_under_any_method),
        TEST(test_what_constraints_determine),
        TEST(test_an_empty_baseline_under_descent),
        TEST(test_a_feature_that_a_penalty_leaves_free),
        TEST(test_windows_of_few_rows),
        TEST(test_a_fit_that_has_not_converged),
        TEST(test_threads_keep_the_bits_and_the_failure),
        TEST(test_only_the_caller_hears_and_can_cancel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
