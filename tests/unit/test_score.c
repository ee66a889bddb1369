/* The metrics, on two matrices and on a model with its test data. */
#include "fixture.h"

#include <math.h>
#include <stdlib.h>

static const double truth[] = {1, 3, 2, 5}, predicted[] = {1.5, 2, 3, 4.5};
/* By hand: the errors are -0.5, 1, -1 and 0.5, and the truth's variance is 35/16. */
static const double by_hand[] = {0.625, 0.79056941504209483, 0.75, 43. / 120, 5. / 7};

#define EACH_METRIC(m) for (linreg_metric m = LINREG_METRIC_MSE; (m) <= LINREG_METRIC_R2; (m)++)

static double result;

static linreg_status try_score(linreg_metric metric, const double *t, const double *p,
                               const double *w, size_t rows) {
    return linreg_score(metric, linreg_vector(t, rows), linreg_vector(p, rows),
                        w ? linreg_vector(w, rows) : linreg_none(), &result);
}

static double score(linreg_metric metric, const double *t, const double *p, const double *w,
                    size_t rows) {
    assert_ok(try_score(metric, t, p, w, rows));
    return result;
}

static void each_metric_by_hand(void **state) {
    (void)state;
    EACH_METRIC(m) {
        assert_close(score(m, truth, predicted, NULL, 4), by_hand[m], 1e-15);
        assert_close(score(m, truth, truth, NULL, 4), m == LINREG_METRIC_R2, 0);
    }
}

static void a_weight_counts_as_repeated_rows(void **state) {
    (void)state;
    const double units[] = {1, 1e-300, 1e300};
    EACH_METRIC(m) {
        const double repeated = score(m, LIST(1, 3, 3, 3, 5), LIST(2, 2, 2, 2, 9), NULL, 5);
        for (const double *u = units; u < units + 3; u++)
            assert_close(score(m, LIST(NAN, 1, 3, 0, 5), LIST(1, 2, 2, INFINITY, 9),
                               LIST(0, *u, 3 * *u, 0, *u), 5),
                         repeated, 1e-15);
    }
}

static void any_view_and_several_targets(void **state) {
    (void)state;
    /* The second target is twice the first, and row 4 isn't selected. */
    const float t[] = {1, 2, 3, 6, 2, 4, 5, 10, 0, 0};
    const double p[] = {1.5, 3, 4, 2, 3, 6, 4.5, 9}, growth[] = {2.5, 1.5, 1.5, 1, 1};
    const int32_t starts[] = {0, 2, 4, 6, 8, 8}, columns[] = {0, 1, 1, 0, 0, 1, 0, 1};
    const size_t rows[] = {3, 1, 0, 2};
    EACH_METRIC(m) {
        assert_ok(linreg_score(m, linreg_select_rows(linreg_row_major_f32(t, 5, 2), rows, 4),
                               linreg_select_rows(linreg_csr(p, starts, columns, 8, 5, 2), rows, 4),
                               linreg_none(), &result));
        assert_close(result, by_hand[m] * growth[m], 1e-15);
    }
}

static void extreme_sizes_keep_their_digits(void **state) {
    (void)state;
    const double sizes[] = {1e-300, 1e-170, 1e160, 1e300};
    double t[4], p[4];
    for (const double *size = sizes; size < sizes + 4; size++) {
        for (size_t i = 0; i < 4; i++) {
            t[i] = truth[i] * *size;
            p[i] = predicted[i] * *size;
        }
        for (linreg_metric m = LINREG_METRIC_RMSE; m <= LINREG_METRIC_R2; m++)
            assert_close(score(m, t, p, NULL, 4), by_hand[m] * (m <= LINREG_METRIC_MAE ? *size : 1),
                         2e-15);
    }
    assert_fails(try_score(LINREG_METRIC_MSE, t, p, NULL, 4), LINREG_ERROR_LIMIT, "overflows");
    assert_fails(try_score(LINREG_METRIC_MAE, LIST(1e308), LIST(-1e308), NULL, 1),
                 LINREG_ERROR_LIMIT, "truth[0, 0] overflows");
}

/* Evenly spaced timestamps have the variance step^2 (n^2 - 1) / 12. */
static void many_rows_with_an_offset(void **state) {
    (void)state;
    const size_t rows = 1000003;
    const double n = (double)rows, step = 256, error = step * 200000;
    double *t = test_malloc(3 * rows * sizeof *t), *p = t + rows, *w = p + rows;
    for (size_t i = 0; i < rows; i++) {
        t[i] = 1.7e18 + step * (double)i;
        p[i] = t[i] + (i % 2 ? error : -error);
        w[i] = 0.1;
    }
    const double r2 = 1 - error * error * 12 / (step * step * (n * n - 1));
    assert_close(score(LINREG_METRIC_R2, t, p, NULL, rows), r2, 2e-15);
    assert_close(score(LINREG_METRIC_R2, t, p, w, rows), r2, 2e-15);
    for (size_t i = 0; i < rows; i++) {
        t[i] = 0.1;
        p[i] = 0;
        w[i] = i < rows / 2 ? 0 : 0.3;
    }
    assert_close(score(LINREG_METRIC_MAE, t, p, w, rows), 0.1, 5e-16);
    assert_close(score(LINREG_METRIC_RMSE, t, p, w, rows), 0.1, 5e-16);
    assert_fails(try_score(LINREG_METRIC_R2, t, p, w, rows), LINREG_ERROR_UNDEFINED, "constant");
    test_free(t);
}

static void undefined_metrics_say_why(void **state) {
    (void)state;
    assert_fails(try_score(LINREG_METRIC_R2, LIST(.1, .1, .1), LIST(.1, .1, .2), NULL, 3),
                 LINREG_ERROR_UNDEFINED, "constant");
    assert_fails(try_score(LINREG_METRIC_MAPE, LIST(0, 2, 4), LIST(1, 1, 5), NULL, 3),
                 LINREG_ERROR_UNDEFINED, "truth[0, 0] is 0");
    assert_place(0, 0);
    const linreg_matrix some = linreg_select_rows(linreg_vector(LIST(1, 2, 0), 3), &(size_t){2}, 1);
    assert_fails(linreg_score(LINREG_METRIC_MAPE, some, some, linreg_none(), &result),
                 LINREG_ERROR_UNDEFINED, "truth[2, 0] is 0");
    assert_place(2, 0);
}

static void bad_input_is_refused(void **state) {
    (void)state;
    const linreg_metric m = LINREG_METRIC_MSE;
    const linreg_matrix four = linreg_vector(truth, 4), none = linreg_none();
    assert_fails(try_score(m, LIST(1, NAN), truth, NULL, 2), LINREG_ERROR_NOT_FINITE,
                 "truth[1, 0] is NaN");
    assert_fails(try_score(m, truth, LIST(1, INFINITY), NULL, 2), LINREG_ERROR_NOT_FINITE,
                 "predicted[1, 0] is infinite");
    assert_refused(try_score(m, truth, truth, LIST(1, -1), 2), "weights[1");
    assert_refused(try_score(m, truth, truth, LIST(0, 0), 2), "weight");
    assert_refused(try_score(m, truth, truth, NULL, 0), "truth");
    assert_refused(try_score(m, truth, NULL, NULL, 4), "predicted");
    assert_refused(try_score((linreg_metric)6, truth, truth, NULL, 4), "no metric 6");
    assert_refused(linreg_score(m, four, four, none, NULL), "out is NULL");
    assert_refused(linreg_model_score(NULL, m, four, four, none, &result), "model is NULL");
    assert_fails(linreg_score(m, four, linreg_row_major(truth, 2, 2), none, &result),
                 LINREG_ERROR_SHAPE, "predicted is 2 x 2");
    assert_fails(linreg_score(m, four, four, linreg_vector(truth, 3), &result), LINREG_ERROR_SHAPE,
                 "weights");
    const linreg_matrix wide = linreg_strided(truth, 1, (size_t)1 << 25, 0, 0);
    assert_fails(linreg_score(m, wide, wide, none, &result), LINREG_ERROR_LIMIT, "columns");
}

static void a_model_scores_as_its_predictions_do(void **state) {
    (void)state;
    enum {
        ROWS = 10000
    };
    static double table[ROWS][6], predictions[ROWS * 2];
    uint64_t seed = 3;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < 5; j++)
            table[i][j] = random_normal(&seed) + (j > 2 ? table[i][j - 3] : 0);
        table[i][5] = (double)(i % 3);
    }
    const linreg_matrix x = linreg_strided(table[0], ROWS, 3, 6, 1);
    const linreg_matrix y = linreg_strided(table[0] + 3, ROWS, 2, 6, 1);
    const linreg_matrix weights = linreg_strided(table[0] + 5, ROWS, 1, 6, 1);
    table[9000][1] = NAN;
    assert_ok(fit_views(x, y, weights));
    assert_ok(linreg_predict(model, x, predictions, (size_t)ROWS * 2));
    EACH_METRIC(m) {
        double direct;
        assert_ok(linreg_score(m, y, linreg_row_major(predictions, ROWS, 2), weights, &direct));
        assert_ok(linreg_model_score(model, m, x, y, weights, &result));
        assert_close(result, direct, 1e-14);
    }
    assert_fails(linreg_model_score(model, LINREG_METRIC_R2, x, y, linreg_none(), &result),
                 LINREG_ERROR_NOT_FINITE, "x[9000, 1] is NaN");
    assert_fails(linreg_model_score(model, LINREG_METRIC_R2, x, x, weights, &result),
                 LINREG_ERROR_SHAPE, "2 targets");
}

/* As a dense matrix this x would have 2 x 10^11 cells. */
static void wide_sparse_rows_stay_sparse(void **state) {
    (void)state;
    enum {
        ROWS = 400000,
        COLS = 500000
    };
    static double residuals[ROWS], ones[ROWS];
    static int32_t counting[ROWS + 1];
    for (int32_t i = 0; i < ROWS; i++) {
        ones[i] = 1;
        counting[i + 1] = i + 1;
    }
    assert_ok(linreg_model_from_coefficients(linreg_strided(LIST(3), COLS, 1, 0, 0), linreg_none(),
                                             NULL, &model));
    const linreg_matrix x = linreg_csr(ones, counting, counting, ROWS, ROWS, COLS);
    const linreg_matrix y = linreg_vector(ones, ROWS);
    assert_ok(linreg_model_score(model, LINREG_METRIC_MAE, x, y, linreg_none(), &result));
    assert_close(result, 2, 0);
    assert_ok(linreg_model_row_stats(model, 0, LINREG_ROW_RESIDUAL, x, y, linreg_none(), residuals,
                                     ROWS));
    assert_close(residuals[ROWS - 1], -2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_metric_by_hand),
        cmocka_unit_test(a_weight_counts_as_repeated_rows),
        cmocka_unit_test(any_view_and_several_targets),
        cmocka_unit_test(extreme_sizes_keep_their_digits),
        cmocka_unit_test(many_rows_with_an_offset),
        cmocka_unit_test(undefined_metrics_say_why),
        cmocka_unit_test(bad_input_is_refused),
        FIXTURE_TEST(a_model_scores_as_its_predictions_do),
        FIXTURE_TEST(wide_sparse_rows_stay_sparse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
