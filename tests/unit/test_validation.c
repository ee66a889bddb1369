/* Cross-validation against scikit-learn's figures, from tests/reference/validation.py, and how it
   fails. */
#include "data.h"
#include "fixture.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 40
};

static double xs[ROWS][2], ys[ROWS], ws[ROWS], score;
static linreg_matrix x, y, weights;

static void make_data(void) {
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++) {
        xs[i][0] = random_normal(&seed);
        xs[i][1] = (double)(i % 2);
        ys[i] = 9 + xs[i][0] + random_normal(&seed);
        ws[i] = 1;
    }
    x = linreg_row_major(xs[0], ROWS, 2);
    y = linreg_vector(ys, ROWS);
    weights = linreg_vector(ws, ROWS);
}

static linreg_status validate(linreg_metric metric, size_t folds) {
    return linreg_cross_validate(metric, folds, x, y, weights, options, &score);
}

static linreg_status leave_one_out(linreg_metric metric) {
    return linreg_leave_one_out(metric, x, y, weights, options, &score);
}

static linreg_status validate_alphas(const double *alphas, double *scores, size_t count,
                                     size_t *best) {
    return linreg_cross_validate_alphas(LINREG_METRIC_MSE, 10, x, y, weights, options, alphas,
                                        scores, count, best);
}

static void wine(void **state) {
    (void)state;
    const data_table table = data_read(data_path("wine/winequality-red.csv"), 1);
    x = linreg_strided(table.values, table.rows, 11, 12, 1);
    y = linreg_strided(table.values + 11, table.rows, 1, 12, 1);
    weights = linreg_none();
    const double *ten =
        LIST(0.4251613305663, 0.652043963676, 0.5046154268872, 0.09246902902889, 0.3476724892295);
    const double *one =
        LIST(0.4247753064517, 0.6517478856519, 0.5046835224228, 0.09247313470837, 0.3482647682814);
    for (linreg_metric metric = LINREG_METRIC_MSE; metric <= LINREG_METRIC_R2; metric++) {
        assert_ok(validate(metric, 10));
        assert_close(score, ten[metric], 1e-12);
        assert_ok(leave_one_out(metric));
        assert_close(score, one[metric], 1e-12);
    }
    assert_ok(validate(LINREG_METRIC_MSE, table.rows));
    assert_close(score, one[0], 1e-12);

    double scores[3];
    size_t best;
    assert_ok(linreg_options_set_ridge(options, 0));
    assert_ok(validate_alphas(LIST(100, 0.01, 1), scores, 3, &best));
    assert_close(scores[0], 0.4548328561748, 1e-12);
    assert_close(scores[1], 0.4243608978395, 1e-12);
    assert_close(scores[2], 0.4247812595569, 1e-12);
    assert_int_equal(best, 1);

    assert_ok(linreg_options_set_elastic_net(options, 0, 1));
    assert_ok(linreg_options_set_tolerance(options, 1e-12));
    assert_ok(validate_alphas(LIST(1e-3, 0.1), scores, 2, NULL));
    assert_close(scores[0], 0.4252998065863, 1e-10);
    assert_close(scores[1], 0.4998940092296, 1e-10);
    free(table.values);
}

static void the_seed_deals_the_folds(void **state) {
    (void)state;
    make_data();
    double by_default;
    assert_ok(linreg_cross_validate(LINREG_METRIC_MSE, 4, x, y, weights, NULL, &by_default));
    assert_ok(validate(LINREG_METRIC_MSE, 4));
    assert_true(score == by_default);
    assert_ok(linreg_options_set_seed(options, 1));
    assert_ok(validate(LINREG_METRIC_MSE, 4));
    assert_true(score != by_default);
}

/* For x = (0, 1, 2, 3) and y = (1, 3, 2, 5), the centred x.x is 5 and x.y is 5.5. */
static void suggested_alphas(void **state) {
    (void)state;
    double alphas[4];
    x = linreg_vector(LIST(0, 1, 2, 3), 4);
    y = linreg_vector(LIST(1, 3, 2, 5), 4);
    weights = linreg_none();
    assert_refused(linreg_suggest_alphas(x, y, weights, NULL, alphas, 4), "no penalty");
    assert_ok(linreg_options_set_elastic_net(options, 0, 0.5));
    assert_ok(linreg_suggest_alphas(x, y, weights, options, alphas, 4));
    for (size_t k = 0; k < 4; k++)
        assert_close(alphas[k], 2.75 / pow(10, (double)k), 1e-14);
    assert_ok(linreg_options_set_ridge(options, 0));
    assert_ok(linreg_suggest_alphas(x, y, weights, options, alphas, 3));
    for (size_t k = 0; k < 3; k++)
        assert_close(alphas[k], 500 / pow(1e4, (double)k), 1e-14);
    assert_ok(linreg_suggest_alphas(x, y, weights, options, alphas + 1, 1));
    assert_close(alphas[1], 500, 1e-14);
    assert_fails(
        linreg_suggest_alphas(linreg_vector(LIST(2, 2, 2, 2), 4), y, weights, options, alphas, 4),
        LINREG_ERROR_UNDEFINED, "no alphas");
}

static void a_tie_goes_to_the_largest_alpha(void **state) {
    (void)state;
    make_data();
    double scores[3];
    size_t best;
    assert_ok(linreg_options_set_elastic_net(options, 0, 1));
    assert_ok(validate_alphas(LIST(100, 300, 200), scores, 3, &best));
    assert_int_equal(best, 1);
}

static void bad_arguments(void **state) {
    (void)state;
    make_data();
    double scores[2];
    assert_refused(validate(LINREG_METRIC_MSE, 1), "folds is 1");
    assert_refused(validate(LINREG_METRIC_MSE, ROWS + 1), "number of rows, 40");
    assert_refused(validate((linreg_metric)7, 2), "no metric 7");
    assert_refused(leave_one_out((linreg_metric)7), "no metric 7");
    assert_refused(linreg_cross_validate(LINREG_METRIC_MSE, 2, x, y, weights, NULL, NULL), "NULL");
    assert_refused(linreg_leave_one_out(LINREG_METRIC_MSE, x, y, weights, NULL, NULL), "NULL");
    assert_refused(validate_alphas(LIST(1), scores, 1, NULL), "no penalty");
    assert_ok(linreg_options_set_ridge(options, 1));

    assert_refused(validate_alphas(NULL, scores, 1, NULL), "alphas is NULL");
    assert_refused(validate_alphas(LIST(1), NULL, 1, NULL), "scores is NULL");
    assert_refused(validate_alphas(LIST(1), scores, 0, NULL), "count is 0");
    assert_refused(validate_alphas(LIST(1, -1), scores, 2, NULL), "alphas[1] is -1");
    assert_refused(validate_alphas(LIST(NAN, 1), scores, 2, NULL), "alphas[0]");
    assert_fails(validate_alphas(LIST(1), scores, SIZE_MAX, NULL), LINREG_ERROR_LIMIT, "alphas");
    y = linreg_strided(ys, ROWS, 1 << 24, 1, 0);
    assert_fails(validate_alphas(LIST(1, 2), scores, 2, NULL), LINREG_ERROR_LIMIT, "16777216 fits");
}

/* Through a selection that turns the rows round, and by merging as well as by refits. */
static void errors_name_the_callers_row(void **state) {
    (void)state;
    size_t reversed[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        reversed[i] = ROWS - 1 - i;
    for (linreg_solver solver = LINREG_SOLVER_AUTO; solver <= LINREG_SOLVER_QR; solver++) {
        make_data();
        x = linreg_select_rows(x, reversed, ROWS);
        y = linreg_select_rows(y, reversed, ROWS);
        assert_ok(linreg_options_set_solver(options, solver));
        score = 123;
        ys[7] = 0;
        assert_fails(validate(LINREG_METRIC_MAPE, 4), LINREG_ERROR_UNDEFINED, "y[7, 0] is 0");
        for (size_t i = 0; i < 12; i++) {
            xs[i][1] = INFINITY;
            assert_fails(validate(LINREG_METRIC_MSE, 4), LINREG_ERROR_NOT_FINITE, "is infinite");
            assert_place(i, 1);
        }
        assert_true(score == 123);
    }
}

static void an_unknown_level(void **state) {
    (void)state;
    make_data();
    assert_ok(linreg_options_add_numeric(options, "size", 1));
    assert_ok(linreg_options_add_category(options, "kind", (const char *[]){"a", "b"}, 2));
    xs[13][1] = 2;
    assert_refused(validate(LINREG_METRIC_MSE, 4), "\"kind\"");
    assert_place(13, 1);
}

static void undefined_scores(void **state) {
    (void)state;
    make_data();
    for (size_t i = 0; i < ROWS; i++)
        xs[i][1] = i == 21;
    assert_fails(leave_one_out(LINREG_METRIC_MSE), LINREG_ERROR_UNDEFINED, "row 21 has leverage 1");
    for (size_t i = 0; i < ROWS; i++)
        ys[i] *= 1e200;
    assert_fails(validate(LINREG_METRIC_MSE, 4), LINREG_ERROR_LIMIT, "overflows");
    y = linreg_strided(LIST(0.1), ROWS, 1, 0, 0);
    assert_fails(validate(LINREG_METRIC_R2, 4), LINREG_ERROR_UNDEFINED, "constant");
    assert_ok(validate(LINREG_METRIC_MSE, 4));
    assert_true(score == 0);
}

static void one_fold_has_all_the_weight(void **state) {
    (void)state;
    make_data();
    size_t folds[ROWS];
    assert_ok(linreg_assign_folds(0, 4, folds, ROWS));
    for (size_t i = 0; i < ROWS; i++)
        ws[i] = folds[i] == 2;
    assert_refused(validate(LINREG_METRIC_MSE, 4), "fold 2 has every row");
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_SVD));
    assert_refused(validate(LINREG_METRIC_MSE, 4), "fold 2 has every row");
}

static size_t reports, allowed, folds_done;

static bool watch(const linreg_progress *progress, void *context) {
    (void)context;
    if (progress->stage == LINREG_STAGE_VALIDATE)
        assert_true(progress->fraction == (double)++folds_done / ROWS);
    return ++reports <= allowed;
}

static void progress_and_cancelling(void **state) {
    (void)state;
    make_data();
    assert_ok(linreg_options_set_progress(options, watch, NULL));
    for (linreg_solver solver = LINREG_SOLVER_AUTO; solver <= LINREG_SOLVER_QR; solver++) {
        assert_ok(linreg_options_set_solver(options, solver));
        linreg_status status = LINREG_ERROR_CANCELLED;
        for (allowed = 0; status == LINREG_ERROR_CANCELLED; allowed++) {
            reports = folds_done = 0;
            status = validate(LINREG_METRIC_MAE, ROWS);
            assert_int_equal(reports, allowed + (status != LINREG_OK));
        }
        assert_ok(status);
        assert_int_equal(folds_done, ROWS);
    }
    allowed = 0;
    assert_fails(leave_one_out(LINREG_METRIC_MSE), LINREG_ERROR_CANCELLED, "cancelled");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(wine),
        FIXTURE_TEST(the_seed_deals_the_folds),
        FIXTURE_TEST(suggested_alphas),
        FIXTURE_TEST(a_tie_goes_to_the_largest_alpha),
        FIXTURE_TEST(bad_arguments),
        FIXTURE_TEST(errors_name_the_callers_row),
        FIXTURE_TEST(an_unknown_level),
        FIXTURE_TEST(undefined_scores),
        FIXTURE_TEST(one_fold_has_all_the_weight),
        FIXTURE_TEST(progress_and_cancelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
