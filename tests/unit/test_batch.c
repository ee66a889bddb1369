/* The calls of a batch: known answers, every kind of view, and what they refuse. */
#include "batches.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 9
};

/* Group 0 has the slope and the intercept 1.1, group 1 no rows, group 2 a constant x, and group 3
   two points. */
static const double xs[ROWS] = {0, 0.1, 1, 1, 2, 0.1, 3, 3, 0.1};
static const double ys[ROWS] = {1, 1, 3, 2, 2, 2, 8, 5, 4};
static const double ids[ROWS] = {0, 2, 0, 3, 0, 2, 3, 0, 2};

static linreg_matrix column(const double *values) {
    return linreg_vector(values, ROWS);
}

static linreg_status fit_groups(const double *x, const double *groups,
                                const linreg_options *options, linreg_batch **batch) {
    return linreg_fit_groups(column(x), column(ys), linreg_none(), column(groups), 4, options,
                             batch);
}

static void assert_values(double *actual, const double *expected, size_t count) {
    for (size_t k = 0; k < count; k++)
        assert_close(actual[k], expected[k], 1e-9);
    free(actual);
}

static void test_known_answers(void **state) {
    (void)state;
    linreg_batch *batch;
    assert_ok(fit_groups(xs, ids, NULL, &batch));
    assert_int_equal(linreg_batch_count(batch), 4);
    assert_int_equal(linreg_batch_terms(batch), 2);
    assert_string_equal(linreg_batch_term_name(batch, 0), "(Intercept)");
    assert_string_equal(linreg_batch_term_name(batch, 1), "x0");
    assert_null(linreg_batch_term_name(batch, 2));
    assert_values(batch_stats(batch, 0, LINREG_STAT_ROWS), (double[]){4, 0, 3, 2}, 4);
    assert_values(batch_stats(batch, 0, LINREG_STAT_RANK), (double[]){2, 0, 1, 2}, 4);
    assert_values(batch_stats(batch, 0, LINREG_STAT_R2), (double[]){0.6914285714, NAN, 0, 1}, 4);
    assert_values(batch_stats(batch, 0, LINREG_STAT_SIGMA),
                  (double[]){sqrt(1.35), NAN, sqrt(7.0 / 3), NAN}, 4);
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
                  (double[]){1.1, 1.1, NAN, NAN, 7.0 / 3, NAN, -1, 3}, 8);
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR),
                  (double[]){sqrt(0.945), 0.5196152423, NAN, NAN, sqrt(7.0 / 9), NAN, NAN, NAN}, 8);
    double *p = batch_term_stats(batch, 0, LINREG_TERM_P_VALUE);
    assert_close(p[1], 0.1684781594, 1e-9);
    free(p);

    const double x[] = {10, 10, 10, 10, 10, INFINITY}, fits[] = {0, 1, 2, 3, NAN, 0};
    double *out = malloc(sizeof x);
    assert_ok(linreg_batch_predict(batch, linreg_vector(x, 6), linreg_vector(fits, 6), out, 6));
    assert_values(out, (double[]){12.1, NAN, 7.0 / 3, 29, NAN, NAN}, 6);
    linreg_batch_free(batch);
}

static void test_an_exact_fit(void **state) {
    (void)state;
    const double x[] = {1, 3, 2, 1, 3, 4, 4, 1, 5, 5, 6, 9, 7, 2}, y[] = {5, 8, 11, 14, 17, 20, 23};
    const size_t starts[] = {0, 1}, ends[] = {7, 7};
    linreg_batch *batch;
    assert_ok(linreg_fit_windows(linreg_row_major(x, 7, 2), linreg_vector(y, 7), linreg_none(),
                                 starts, ends, 2, NULL, &batch));
    double *terms = batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE);
    assert_memory_equal(terms, ((double[]){2, 3, 0, 2, 3, 0}), 6 * sizeof *terms);
    free(terms);
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_P_VALUE), (double[]){0, 0, NAN}, 3);
    linreg_batch_free(batch);
}

static void test_every_kind_of_view(void **state) {
    (void)state;
    static const size_t backwards[ROWS] = {8, 7, 6, 5, 4, 3, 2, 1, 0};
    static const int32_t starts[ROWS + 1] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, zeros[ROWS];
    static const float floats[ROWS] = {3, 1, 4, 1, 5, 9, 2, 6, 5};
    static const double weights[ROWS] = {1, 2, 3, 0, 5, 6, 0, 8, 9};
    const linreg_matrix parts[] = {column(xs),
                                   linreg_column(LINREG_TYPE_F32, floats, ROWS, sizeof *floats)};
    const linreg_matrix views[] = {linreg_join(parts, 2),
                                   linreg_csr(xs, starts, zeros, ROWS, ROWS, 1),
                                   linreg_select_rows(column(xs), backwards, ROWS)};
    for (size_t k = 0; k < 6; k++)
        assert_batch_agrees(&(batch_case){views[k / 2], column(ys),
                                          k % 2 ? column(weights) : linreg_none(), ROWS, 1, ids,
                                          .count = 4, .floor = 1});
}

/* A group so large that the ordinary fit is the better way, beside small ones. */
static void test_one_large_group(void **state) {
    (void)state;
    const size_t rows = 9000, cols = 30;
    double *x = malloc(rows * (cols + 2) * sizeof *x), *y = x + rows * cols, *groups = y + rows;
    uint64_t seed = 1;
    for (size_t k = 0; k < rows * (cols + 1); k++)
        x[k] = random_uniform(&seed);
    for (size_t i = 0; i < rows; i++)
        groups[i] = i % 100 < 2 ? (double)(i % 100) : 2;
    const batch_case c = {linreg_col_major(x, rows, cols),
                          linreg_vector(y, rows),
                          linreg_none(),
                          rows,
                          1,
                          groups,
                          .count = 3};
    assert_int_equal(handed_over(&c), 1);
    assert_batch_agrees(&c);
    free(x);
}

static void test_bad_groups(void **state) {
    (void)state;
    static const double bad[] = {4, -1, 0.5, 1e300, NAN, INFINITY};
    double groups[ROWS] = {0};
    linreg_batch *batch;
    for (size_t k = 0; k < 6; k++) {
        groups[5] = bad[k];
        assert_fails(fit_groups(xs, groups, NULL, &batch),
                     k < 4 ? LINREG_ERROR_ARGUMENT : LINREG_ERROR_NOT_FINITE, "groups[5, 0] is");
        assert_int_equal(linreg_last_error_row(), 5);
        assert_null(batch);
    }
    const linreg_matrix x = column(xs), y = column(ys), none = linreg_none();
    assert_fails(linreg_fit_groups(x, y, none, linreg_vector(ids, 8), 4, NULL, &batch),
                 LINREG_ERROR_SHAPE, "one column of 9 rows");
    assert_fails(linreg_fit_groups(x, y, none, none, 4, NULL, &batch), LINREG_ERROR_SHAPE,
                 "groups");

    assert_fails(linreg_fit_groups(x, y, none, column(ids), SIZE_MAX, NULL, &batch),
                 LINREG_ERROR_LIMIT, "limit of 16777216 groups");
    assert_fails(linreg_fit_groups(x, y, none, column(ids), 1 << 28, NULL, &batch),
                 LINREG_ERROR_LIMIT, "limit of 16777216 groups");
    assert_fails(fit_groups(xs, ids, NULL, NULL), LINREG_ERROR_ARGUMENT, "batch is NULL");
}

/* An absent row may hold anything, and a missing group is skipped like any missing cell. */
static void test_rows_in_no_group(void **state) {
    (void)state;
    const double groups[ROWS] = {0, 0, 0, 1, 1, 1, 1, NAN, -7},
                 weights[ROWS] = {1, 1, 1, 1, 1, 1, 1, 1, 0};
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_batch_agrees(&(batch_case){column(xs), column(ys), column(weights), ROWS, 1, groups,
                                      .count = 2, .options = options});
    linreg_options_free(options);
}

static void test_bad_windows(void **state) {
    (void)state;
    static const struct {
        size_t starts[2], ends[2];
        const char *message;
    } bad[] = {{{0, 5}, {4, 4}, "window 1 is from row 5 up to 4"},
               {{0, 1}, {4, 10}, "no span of the 9 rows"},
               {{1, 0}, {4, 5}, "window 1 starts before window 0"},
               {{0, 1}, {5, 4}, "window 1 ends before window 0"}};
    const linreg_matrix x = column(xs), y = column(ys), none = linreg_none();
    linreg_batch *batch;
    for (size_t k = 0; k < 4; k++)
        assert_fails(linreg_fit_windows(x, y, none, bad[k].starts, bad[k].ends, 2, NULL, &batch),
                     LINREG_ERROR_ARGUMENT, bad[k].message);
    assert_fails(linreg_fit_windows(x, y, none, bad->ends, bad->ends, 0, NULL, &batch),
                 LINREG_ERROR_ARGUMENT, "count is 0");
    assert_fails(linreg_fit_windows(x, y, none, NULL, bad->ends, 2, NULL, &batch),
                 LINREG_ERROR_ARGUMENT, "starts is NULL");
    assert_fails(linreg_fit_windows(x, y, none, bad->ends, NULL, 2, NULL, &batch),
                 LINREG_ERROR_ARGUMENT, "ends is NULL");
}

/* A bad cell fails the call only if its row is in a fit. */
static void test_bad_cells(void **state) {
    (void)state;
    static const char *const levels[] = {"a", "b"};
    const double x[ROWS] = {0, 1, 1, 0, 7, 0, 1, 0, 1}, fits[ROWS] = {0};
    const size_t starts[] = {0, 5}, ends[] = {4, 9};
    double spoilt[ROWS] = {0, 1, 2, 3, 4, 5, INFINITY, 7, 8}, out[ROWS];
    linreg_batch *batch;
    assert_fails(fit_groups(spoilt, ids, NULL, &batch), LINREG_ERROR_NOT_FINITE,
                 "in fit 3, x[6, 0] is infinite");
    assert_int_equal(linreg_last_error_row(), 6);
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_category(options, "kind", levels, 2));
    assert_fails(fit_groups(x, ids, options, &batch), LINREG_ERROR_ARGUMENT,
                 "in fit 0, x[4, 0] is 7");
    const batch_case c = {column(x), column(ys), linreg_none(), ROWS, 1,
                          NULL,      starts,     ends,          2,    .options = options};
    assert_batch_agrees(&c);
    batch = batch_of(&c);
    assert_string_equal(linreg_batch_term_name(batch, 1), "kind[b]");
    assert_fails(linreg_batch_predict(batch, column(x), column(fits), out, ROWS),
                 LINREG_ERROR_ARGUMENT, "x[4, 0] is 7");
    linreg_batch_free(batch);
    linreg_options_free(options);
}

/* What a single fit refuses, whichever route the batch would take. */
static void test_refused_options(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        linreg_options *options;
        linreg_batch *batch;
        linreg_model *model;
        assert_ok(linreg_options_new(&options));
        assert_ok(k == 0   ? linreg_options_set_bounds(options, (double[]){0, 0, 0}, NULL, 3)
                  : k == 1 ? linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER)
                  : k == 2 ? linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1)
                           : linreg_options_set_solver(options, LINREG_SOLVER_SVD));
        if (k >= 2)
            assert_ok(linreg_options_set_elastic_net(options, 1, k == 3));
        const linreg_status single = linreg_fit(column(xs), column(ys), options, &model);
        assert_int_equal(single, k == 0   ? LINREG_ERROR_SHAPE
                                 : k == 1 ? LINREG_ERROR_ARGUMENT
                                          : LINREG_ERROR_UNSUPPORTED);
        assert_int_equal(fit_groups(xs, ids, options, &batch), single);
        linreg_options_free(options);
    }
}

/* LSMR makes these fits, so there is no rank. Only the first column has entries. */
static void test_a_wide_sparse_x(void **state) {
    (void)state;
    static const int32_t starts[ROWS + 1] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, columns[ROWS];
    linreg_batch *batch;
    double ranks[4];
    assert_ok(linreg_fit_groups(linreg_csr(xs, starts, columns, ROWS, ROWS, 300), column(ys),
                                linreg_none(), column(ids), 4, NULL, &batch));
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE), (double[]){1.1, 1.1, NAN}, 3);
    assert_fails(linreg_batch_stats(batch, 0, LINREG_STAT_RANK, ranks, 4), LINREG_ERROR_UNSUPPORTED,
                 "iterative");
    linreg_batch_free(batch);
}

/* The slope of x1 is 0 but for the rounding of y, so it has no p. */
static void test_a_true_zero(void **state) {
    (void)state;
    const double x[] = {-3, -3, -9, -7, 5, -3, -4, -1};
    const size_t start = 0, end = 4;
    double y[4];
    for (size_t i = 0; i < 4; i++)
        y[i] = 2.5 + 1.1 * x[2 * i];
    linreg_batch *batch;
    assert_ok(linreg_fit_windows(linreg_row_major(x, 4, 2), linreg_vector(y, 4), linreg_none(),
                                 &start, &end, 1, NULL, &batch));
    double *p = batch_term_stats(batch, 0, LINREG_TERM_P_VALUE);
    assert_true(p[0] < 1e-12 && p[1] < 1e-12 && isnan(p[2]));
    free(p);
    linreg_batch_free(batch);
}

/* The third window's x is constant, and the last window has one row. Each predicts its mean. */
static void test_a_constant_window(void **state) {
    (void)state;
    const double x[] = {1, 2, 3, 3, 3, 4}, y[] = {2, 4, 6, 7, 5, 8}, fits[] = {2, 4};
    const size_t starts[] = {0, 1, 2, 3, 5}, ends[] = {3, 4, 5, 6, 6};
    linreg_batch *batch;
    assert_ok(linreg_fit_windows(linreg_vector(x, 6), linreg_vector(y, 6), linreg_none(), starts,
                                 ends, 5, NULL, &batch));
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
                  (double[]){0, 2, -1, 2.5, 6, NAN, 0, 2, 8, NAN}, 10);
    double *out = malloc(sizeof fits);
    assert_ok(linreg_batch_predict(batch, linreg_vector(x, 2), linreg_vector(fits, 2), out, 2));
    assert_values(out, (double[]){6, 8}, 2);
    linreg_batch_free(batch);
}

/* The levels are those of all the rows. Group 0 lacks the baseline, 10, and group 1 the level 30.
 */
static void test_levels_that_are_found(void **state) {
    (void)state;
    const double x[ROWS] = {20, 10, 20, 10, 30, 20, 30, 20, 20},
                 groups[ROWS] = {0, 1, 0, 1, 0, 1, 0, 1, 1};
    linreg_options *options;
    linreg_batch *batch;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_formula(options, "factor(x0)"));
    assert_ok(linreg_fit_groups(column(x), column(ys), linreg_none(), column(groups), 2, options,
                                &batch));
    linreg_options_free(options);
    assert_string_equal(linreg_batch_term_name(batch, 2), "factor(x0)[30]");
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
                  (double[]){2, NAN, 3, 1.5, 13.0 / 6, NAN}, 6);
    double *out = malloc(sizeof x);
    assert_ok(linreg_batch_predict(batch, column(x), column(groups), out, ROWS));
    assert_values(out, (double[]){2, 1.5, 2, 1.5, 5, 11.0 / 3}, 6);
    out = malloc(sizeof x);
    assert_ok(linreg_batch_predict(batch, linreg_vector((double[]){10, 30}, 2),
                                   linreg_vector(groups, 2), out, 2));
    assert_values(out, (double[]){NAN, NAN}, 2);
    linreg_batch_free(batch);
}

static void test_refused_figures(void **state) {
    (void)state;
    linreg_options *options;
    linreg_batch *batch;
    double out[2 * ROWS];
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_NONE));
    assert_ok(fit_groups(xs, ids, options, &batch));
    assert_ok(linreg_batch_stats(batch, 0, LINREG_STAT_SIGMA, out, 4));
    assert_fails(linreg_batch_term_stats(batch, 0, LINREG_TERM_P_VALUE, out, 8),
                 LINREG_ERROR_UNSUPPORTED, "LINREG_COVARIANCE_NONE");
    assert_fails(linreg_batch_term_stats(batch, 0, LINREG_TERM_VIF, out, 8),
                 LINREG_ERROR_UNSUPPORTED, "doesn't keep");
    assert_fails(linreg_batch_stats(batch, 0, LINREG_STAT_AIC, out, 4), LINREG_ERROR_UNSUPPORTED,
                 "doesn't keep");
    assert_fails(linreg_batch_stats(batch, 1, LINREG_STAT_R2, out, 4), LINREG_ERROR_ARGUMENT,
                 "no target 1");
    assert_fails(linreg_batch_stats(batch, 0, LINREG_STAT_R2, out, 3), LINREG_ERROR_SHAPE, "out");
    assert_fails(linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, out, 7),
                 LINREG_ERROR_SHAPE, "out");
    assert_fails(linreg_batch_predict(batch, column(xs), column(ids), out, 8), LINREG_ERROR_SHAPE,
                 "out");
    assert_fails(linreg_batch_predict(batch, column(xs), column(ys), out, 9), LINREG_ERROR_ARGUMENT,
                 "fits[6, 0] is 8");
    assert_fails(linreg_batch_predict(batch, linreg_row_major(xs, 3, 3), column(ids), out, 9),
                 LINREG_ERROR_SHAPE, "columns");
    linreg_batch_free(batch);

    assert_ok(linreg_options_set_ridge(options, 5));
    assert_ok(fit_groups(xs, ids, options, &batch));
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE), (double[]){1.925, 0.55}, 2);
    assert_fails(linreg_batch_stats(batch, 0, LINREG_STAT_SIGMA, out, 4), LINREG_ERROR_UNSUPPORTED,
                 "penalised");
    linreg_batch_free(batch);
    linreg_options_free(options);

    const double huge[ROWS] = {1e200, 0, 3e200, 0, 2e200, 0, 0, 5e200, 0};
    assert_ok(
        linreg_fit_groups(column(xs), column(huge), linreg_none(), column(ids), 4, NULL, &batch));
    assert_fails(linreg_batch_stats(batch, 0, LINREG_STAT_RSS, out, 4), LINREG_ERROR_LIMIT,
                 "of fit 0 overflows");
    assert_values(batch_stats(batch, 0, LINREG_STAT_R2), (double[]){0.6914285714}, 1);
    linreg_batch_free(batch);
}

static void test_no_batch(void **state) {
    (void)state;
    double out[ROWS];
    assert_int_equal(linreg_batch_count(NULL), 0);
    assert_int_equal(linreg_batch_terms(NULL), 0);
    assert_null(linreg_batch_term_name(NULL, 0));
    assert_fails(linreg_batch_stats(NULL, 0, LINREG_STAT_R2, out, 1), LINREG_ERROR_ARGUMENT,
                 "NULL");
    assert_fails(linreg_batch_predict(NULL, column(xs), column(ids), out, ROWS),
                 LINREG_ERROR_ARGUMENT, "NULL");
    linreg_batch_free(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_known_answers),      cmocka_unit_test(test_an_exact_fit),
        cmocka_unit_test(test_every_kind_of_view), cmocka_unit_test(test_one_large_group),
        cmocka_unit_test(test_bad_groups),         cmocka_unit_test(test_rows_in_no_group),
        cmocka_unit_test(test_bad_windows),        cmocka_unit_test(test_bad_cells),
        cmocka_unit_test(test_refused_options),    cmocka_unit_test(test_refused_figures),
        cmocka_unit_test(test_a_wide_sparse_x),    cmocka_unit_test(test_levels_that_are_found),
        cmocka_unit_test(test_no_batch),           cmocka_unit_test(test_a_true_zero),
        cmocka_unit_test(test_a_constant_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
