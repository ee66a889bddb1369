/* Scores where some held-out rows can't be predicted, and folds that keep clusters whole. */
#include "fixture.h"

#include <math.h>

static double score;

/* The levels' means are 11 and 21, so each row that has one is missed by 1 or 2. */
static void a_score_leaves_out_what_is_undetermined(void **state) {
    (void)state;
    assert_ok(linreg_options_set_formula(options, "1 | x0"));
    assert_ok(fit(LIST(1, 1, 2, 2), LIST(10, 12, 20, 22), 4, 1));
    double x[] = {1, 7, 2}, y[] = {10, 1000, 23};
    const linreg_matrix xs = linreg_vector(x, 3), ys = linreg_vector(y, 3), none = linreg_none();
    assert_ok(linreg_model_score(model, LINREG_METRIC_MSE, xs, ys, none, &score));
    assert_close(score, 2.5, 1e-14);
    assert_ok(linreg_model_score(model, LINREG_METRIC_R2, xs, ys, none, &score));
    assert_close(score, 1 - 2.5 / (6.5 * 6.5), 1e-14);
    assert_fails(linreg_model_score(model, LINREG_METRIC_MSE, xs, ys,
                                    linreg_vector(LIST(0, 1, 0), 3), &score),
                 LINREG_ERROR_UNDEFINED, "knows nothing");
    y[1] = NAN;
    assert_fails(linreg_model_score(model, LINREG_METRIC_MSE, xs, ys, none, &score),
                 LINREG_ERROR_NOT_FINITE, "y[1, 0]");
    y[1] = 0;
    x[1] = NAN;
    assert_fails(linreg_model_score(model, LINREG_METRIC_MSE, xs, ys, none, &score),
                 LINREG_ERROR_NOT_FINITE, "x[1, 0]");
}

/* Each of two rows of a level predicts the other, and the last row is alone. */
static void a_fold_lacks_a_level(void **state) {
    (void)state;
    const linreg_matrix x = linreg_vector(LIST(1, 1, 2, 2, 3), 5), none = linreg_none();
    const linreg_matrix y = linreg_vector(LIST(10, 12, 20, 24, 99), 5);
    assert_ok(linreg_options_set_formula(options, "1 | x0"));
    assert_ok(linreg_cross_validate(LINREG_METRIC_MAE, 5, x, y, none, options, &score));
    assert_close(score, 3, 1e-14);
    assert_ok(linreg_options_set_formula(options, "factor(x0)"));
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MAE, x, y, none, options, &score));
    assert_close(score, 3, 1e-14);
}

/* The lines through two of (0, 0), (1, 10) and (2, 0) miss the third by 20, 10 and 20. */
static void folds_keep_clusters_whole(void **state) {
    (void)state;
    double x[12], y[12];
    for (size_t i = 0; i < 12; i++) {
        x[i] = (double)(i % 3);
        y[i] = i % 3 == 1 ? 10 : 0;
    }
    const linreg_matrix xs = linreg_vector(x, 12), ys = linreg_vector(y, 12), none = linreg_none();
    assert_ok(linreg_options_set_formula(options, "x0"));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    assert_ok(linreg_options_add_cluster(options, "x0"));
    assert_ok(linreg_cross_validate(LINREG_METRIC_RMSE, 3, xs, ys, none, options, &score));
    assert_close(score, sqrt(300), 1e-13);
    assert_ok(linreg_cross_validate(LINREG_METRIC_MAE, 3, xs, ys, none, options, &score));
    assert_close(score, 50. / 3, 1e-13);
    assert_refused(linreg_cross_validate(LINREG_METRIC_MAE, 4, xs, ys, none, options, &score),
                   "number of clusters, 3");
}

static void a_fit_that_did_not_converge_has_no_score(void **state) {
    (void)state;
    double x[40][5], y[40], scores[2];
    uint64_t seed = 1;
    for (size_t i = 0; i < 40; i++) {
        y[i] = random_normal(&seed);
        for (size_t j = 0; j < 5; j++)
            x[i][j] = y[i] + random_normal(&seed) / 3;
    }
    const linreg_matrix xs = linreg_row_major(x[0], 40, 5), ys = linreg_vector(y, 40);
    size_t best;
    assert_ok(linreg_options_set_elastic_net(options, 0, 1));
    assert_ok(linreg_options_set_max_iterations(options, 1));
    assert_ok(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 4, xs, ys, linreg_none(), options,
                                           LIST(1e-3, 100), scores, 2, &best));
    assert_true(isnan(scores[0]) && scores[1] > 0);
    assert_int_equal(best, 1);
    assert_fails(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 4, xs, ys, linreg_none(), options,
                                              LIST(1e-3), scores, 1, &best),
                 LINREG_ERROR_UNDEFINED, "didn't converge");
}

static void leave_one_out_refuses_what_a_fit_would(void **state) {
    (void)state;
    const linreg_matrix x = linreg_vector(LIST(1, 2, 4, 7), 4);
    assert_ok(linreg_options_set_lags(options, 2));
    assert_fails(linreg_leave_one_out(LINREG_METRIC_MSE, x, x, linreg_none(), options, &score),
                 LINREG_ERROR_UNSUPPORTED, "lags");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_score_leaves_out_what_is_undetermined),
        FIXTURE_TEST(a_fold_lacks_a_level),
        FIXTURE_TEST(folds_keep_clusters_whole),
        FIXTURE_TEST(a_fit_that_did_not_converge_has_no_score),
        FIXTURE_TEST(leave_one_out_refuses_what_a_fit_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
