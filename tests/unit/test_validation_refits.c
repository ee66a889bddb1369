/* Cross-validation against its definition: fit the other folds, predict, and score. */
#include "fixture.h"

#include <math.h>

enum {
    MOST_ROWS = 60000,
    MOST_CELLS = 400000,
    MOST_ALPHAS = 12
};

static double xs[MOST_CELLS], ys[3 * MOST_ROWS], ws[MOST_ROWS];
static linreg_matrix x, y, weights;
static size_t rows, targets;
static uint64_t seed;
static bool weighted;

static size_t below(size_t bound) {
    return (size_t)(random_uniform(&seed) * (double)bound);
}

static void make_data(size_t height, size_t cols, size_t width) {
    rows = height;
    targets = width;
    for (size_t i = 0; i < rows; i++) {
        double sum = 40;
        for (size_t j = 0; j < cols; j++)
            sum += (xs[i * cols + j] = 1 + random_normal(&seed)) / (double)(j + 1);
        for (size_t t = 0; t < targets; t++)
            ys[i * targets + t] = (sum + random_normal(&seed)) * (double)(t + 1);
    }
    x = linreg_row_major(xs, rows, cols);
    y = linreg_row_major(ys, rows, targets);
    weights = linreg_none();
    weighted = false;
}

/* A row of weight 0 may hold anything. */
static void add_weights(size_t cols) {
    for (size_t i = 0; i < rows; i++) {
        ws[i] = below(6) ? exp(random_normal(&seed)) : 0;
        if (ws[i] == 0)
            xs[i * cols] = ys[i * targets] = NAN;
    }
    weights = linreg_vector(ws, rows);
    weighted = true;
}

static double by_definition(linreg_metric metric, size_t folds) {
    static size_t fold_of_row[MOST_ROWS], train[MOST_ROWS];
    static double predicted[3 * MOST_ROWS];
    assert_ok(linreg_assign_folds(0, folds, fold_of_row, rows));
    for (size_t fold = 0; fold < folds; fold++) {
        size_t count = 0;
        for (size_t i = 0; i < rows; i++)
            if (fold_of_row[i] != fold)
                train[count++] = i;
        assert_ok(fit_views(linreg_select_rows(x, train, count),
                            linreg_select_rows(y, train, count),
                            linreg_select_rows(weights, train, count)));
        for (size_t i = 0; i < rows; i++)
            if (fold_of_row[i] == fold)
                assert_ok(linreg_predict(model, linreg_select_rows(x, &i, 1),
                                         predicted + i * targets, targets));
    }
    static double kept[MOST_ROWS];
    for (size_t i = 0; i < rows; i++)
        kept[i] = isnan(predicted[i * targets]) ? 0 : weighted ? ws[i] : 1;
    double score;
    assert_ok(linreg_score(metric, y, linreg_row_major(predicted, rows, targets),
                           linreg_vector(kept, rows), &score));
    return score;
}

/* R2 can be near 0, where only its distance from 1 has relative accuracy. */
static void assert_score(linreg_metric metric, double actual, double expected, double tolerance) {
    const double origin = metric == LINREG_METRIC_R2;
    assert_close(actual - origin, expected - origin, tolerance);
}

static void check_metric(linreg_metric metric, size_t folds, double tolerance) {
    double score;
    assert_ok(linreg_cross_validate(metric, folds, x, y, weights, options, &score));
    assert_score(metric, score, by_definition(metric, folds), tolerance);
}

static void check_metrics(size_t folds, double tolerance) {
    for (linreg_metric metric = LINREG_METRIC_MSE; metric <= LINREG_METRIC_R2; metric++)
        check_metric(metric, folds, tolerance);
}

/* A negative ratio stands for ridge. */
static void set_penalty(double alpha, double l1_ratio) {
    assert_ok(l1_ratio < 0 ? linreg_options_set_ridge(options, alpha)
                           : linreg_options_set_elastic_net(options, alpha, l1_ratio));
}

static void check_alphas(linreg_metric metric, size_t folds, double l1_ratio, const double *alphas,
                         size_t count, double tolerance) {
    double scores[MOST_ALPHAS];
    size_t best;
    set_penalty(0, l1_ratio);
    assert_ok(linreg_cross_validate_alphas(metric, folds, x, y, weights, options, alphas, scores,
                                           count, &best));
    for (size_t k = 0; k < count; k++) {
        set_penalty(alphas[k], l1_ratio);
        assert_score(metric, scores[k], by_definition(metric, folds), tolerance);
        assert_true(metric == LINREG_METRIC_R2 ? scores[best] >= scores[k]
                                               : scores[best] <= scores[k]);
    }
}

/* Each choice is made at random: shape, weights, intercept, scaling of the penalty. */
static void make_random_case(size_t least_rows, size_t least_cols) {
    const size_t cols = least_cols + below(6);
    make_data(least_rows + below(least_rows), cols, 1 + below(3));
    if (below(2))
        add_weights(cols);
    assert_ok(linreg_options_set_intercept(options, below(3) > 0));
    assert_ok(linreg_options_set_standardize(options, below(2) > 0));
}

static void least_squares_and_ridge(void **state) {
    (void)state;
    for (size_t trial = 0; trial < 150; trial++) {
        make_random_case(40, 1);
        set_penalty(below(2) ? 0 : 3, -1);
        check_metric((linreg_metric)(trial % 5), 2 + below(trial % 2 ? 9 : rows - 1), 1e-11);
    }
}

static void lists_of_ridge_alphas(void **state) {
    (void)state;
    const double *alphas = LIST(1, 1e-3, 0, 1e4, 30, 1, 1e12, 1e9, 1e15, 1e-300, 1e300);
    for (size_t trial = 0; trial < 30; trial++) {
        make_random_case(40, 1);
        check_alphas((linreg_metric)(trial % 5), trial % 7 ? 4 : 35, trial % 3 ? -1 : 0, alphas, 11,
                     1e-10);
    }
}

static void more_columns_than_rows(void **state) {
    (void)state;
    for (size_t trial = 0; trial < 20; trial++) {
        make_random_case(12, 25);
        check_alphas((linreg_metric)(trial % 5), 3, -1, LIST(0.01, 10, 0, 1, 1000), 5, 1e-10);
    }
}

/* Timestamps, and columns whose sizes differ by 1e18, in tall data and in wide. */
static void ridge_in_mixed_units(void **state) {
    (void)state;
    for (size_t cols = 4; cols <= 40; cols += 36) {
        make_data(30, cols, 1);
        for (double *row = xs; row < xs + rows * cols; row += cols) {
            row[0] *= 1e9;
            row[1] = 1.7e9 + 100 * row[1];
            row[2] *= 1e-9;
        }
        const double *alphas = LIST(1e-18, 1e-17, 1e-15, 0.1, 1, 1e5, 1e18, 1e19, 1e21);
        const size_t first = cols < rows ? 0 : 3;
        check_alphas(LINREG_METRIC_MSE, 5, -1, alphas + first, 9 - first, 1e-10);
        check_alphas(LINREG_METRIC_MAE, 5, -1, alphas + first, 9 - first, 1e-10);
    }
}

static void extreme_sizes(void **state) {
    (void)state;
    for (int power = -170; power <= 170; power += 340) {
        make_data(50, 2, 1);
        add_weights(2);
        for (size_t i = 0; i < rows; i++) {
            xs[2 * i] *= pow(10, power / 2.0);
            ys[i] *= pow(10, power);
            ws[i] *= pow(10, power);
        }
        for (linreg_metric metric = LINREG_METRIC_RMSE; metric <= LINREG_METRIC_R2; metric++)
            check_metric(metric, 5, 1e-11);
    }
}

static void dependent_and_constant_columns(void **state) {
    (void)state;
    make_data(300, 5, 2);
    for (size_t i = 0; i < rows; i++) {
        xs[5 * i + 2] = (double)below(2);
        xs[5 * i + 3] = 1 - xs[5 * i + 2];
        xs[5 * i + 4] = 0.1;
    }
    check_metrics(10, 1e-11);
    check_alphas(LINREG_METRIC_MSE, 10, -1, LIST(0.1, 1, 10, 1e-30, 1e-29, 1e-28), 6, 1e-10);
}

/* One row alone has the last level, so one fit has never seen it. */
static void attributes(void **state) {
    (void)state;
    make_data(200, 2, 1);
    for (size_t i = 0; i < rows; i++)
        xs[2 * i + 1] = i == 77 ? 3 : (double)below(3);
    assert_ok(linreg_options_add_numeric(options, "age", 3));
    assert_ok(
        linreg_options_add_category(options, "kind", (const char *[]){"a", "b", "c", "d"}, 4));
    check_metrics(5, 1e-11);
    assert_ok(linreg_options_set_standardize(options, true));
    check_alphas(LINREG_METRIC_MAE, 5, -1, LIST(0.1, 1, 10), 3, 1e-10);
}

/* A category of one level has no term, which leaves the intercept alone. */
static void no_features(void **state) {
    (void)state;
    make_data(30, 1, 2);
    x = linreg_strided(LIST(0), rows, 1, 0, 0);
    assert_ok(linreg_options_add_category(options, "kind", (const char *[]){"a"}, 1));
    check_metrics(4, 1e-12);
    check_alphas(LINREG_METRIC_MSE, 4, -1, LIST(0.1, 1, 10), 3, 1e-12);
}

static void two_rows(void **state) {
    (void)state;
    make_data(2, 1, 1);
    check_metrics(2, 1e-12);
    check_alphas(LINREG_METRIC_MSE, 2, -1, LIST(0.1, 1, 10), 3, 1e-12);
}

static void selections_and_sparse_input(void **state) {
    (void)state;
    static size_t picked[150];
    static int32_t starts[101], columns[300];
    make_data(100, 3, 1);
    for (size_t i = 0; i < 150; i++)
        picked[i] = below(100);
    for (int32_t k = 0; k < 300; k++) {
        starts[k / 3 + 1] = k + 1;
        columns[k] = (k + k / 3) % 4;
    }
    rows = 150;
    x = linreg_select_rows(linreg_csr(xs, starts, columns, 300, 100, 4), picked, rows);
    y = linreg_select_rows(y, picked, rows);
    check_metrics(7, 1e-11);
}

/* Sorted data, long enough for many tasks, whose scores must not depend on the threads. */
static void many_rows(void **state) {
    (void)state;
    make_data(MOST_ROWS - 3, 5, 1);
    for (size_t i = 0; i < rows; i++)
        xs[i] = (double)i;
    x = linreg_col_major(xs, rows, 5);
    for (linreg_metric metric = LINREG_METRIC_RMSE; metric <= LINREG_METRIC_MAE; metric++) {
        double scores[2];
        for (size_t k = 0; k < 2; k++) {
            assert_ok(linreg_options_set_threads(options, 1 + 2 * k));
            assert_ok(linreg_cross_validate(metric, 10, x, y, weights, options, &scores[k]));
        }
        assert_true(scores[0] == scores[1]);
        assert_close(scores[0], by_definition(metric, 10), 1e-12);
    }
}

/* The errors are too small for a Gram matrix to give. Rounding the predictions costs 8 digits. */
static void a_nearly_exact_fit(void **state) {
    (void)state;
    make_data(500, 2, 1);
    for (size_t i = 0; i < rows; i++)
        ys[i] = 1 + xs[2 * i] - xs[2 * i + 1] + 1e-8 * random_normal(&seed);
    add_weights(2);
    for (linreg_metric metric = LINREG_METRIC_MSE; metric <= LINREG_METRIC_MAE; metric++)
        check_metric(metric, 10, 1e-7);
}

/* These need QR, whose error is the condition number, 2e6, times a few units of roundoff. */
static void nearly_dependent_columns(void **state) {
    (void)state;
    make_data(500, 3, 1);
    for (size_t i = 0; i < rows; i++)
        xs[3 * i + 1] = xs[3 * i] + 1e-6 * xs[3 * i + 1];
    check_metrics(10, 1e-9);
    check_metric(LINREG_METRIC_MSE, 70, 1e-9);
}

/* Fold 0 has no weight, fold 1 nearly all of it, and fold 2 a column far larger than the others'.
 */
static void unlike_folds(void **state) {
    (void)state;
    size_t folds[100];
    for (int power = 3; power <= 40; power += 37) {
        make_data(100, 2, 1);
        assert_ok(linreg_assign_folds(0, 5, folds, rows));
        for (size_t i = 0; i < rows; i++) {
            ws[i] = folds[i] == 0 ? 0 : folds[i] == 1 ? pow(10, 2 * power) : 1;
            xs[2 * i] *= folds[i] == 2 ? pow(10, power) : 1;
        }
        check_metrics(5, 1e-11);
        weights = linreg_vector(ws, rows);
        weighted = true;
        check_metrics(5, 1e-11);
    }
}

static void many_columns(void **state) {
    (void)state;
    make_data(900, 260, 1);
    check_metric(LINREG_METRIC_R2, 4, 1e-11);
    check_alphas(LINREG_METRIC_MAE, 3, -1, LIST(1, 10, 100), 3, 1e-10);
}

static void other_solvers(void **state) {
    (void)state;
    assert_ok(linreg_options_set_tolerance(options, 1e-12));
    for (size_t trial = 0; trial < 10; trial++) {
        make_random_case(40, 1);
        check_alphas((linreg_metric)(trial % 5), 4, trial % 2 ? 1 : 0.5, LIST(0.01, 0.5, 0, 0.1), 4,
                     1e-8);
    }
    for (linreg_solver solver = LINREG_SOLVER_QR; solver <= LINREG_SOLVER_GRADIENT_DESCENT;
         solver++) {
        make_data(60, 3, 2);
        assert_ok(linreg_options_set_solver(options, solver));
        check_alphas(LINREG_METRIC_MSE, 3, -1, LIST(0, 5), 2, 1e-8);
        check_metric(LINREG_METRIC_MAE, 3, 1e-12);
    }
}

static void leave_one_out(void **state) {
    (void)state;
    for (size_t trial = 0; trial < 30; trial++) {
        const linreg_metric metric = (linreg_metric)(trial % 5);
        make_random_case(25, 1);
        double score;
        assert_ok(linreg_leave_one_out(metric, x, y, weights, options, &score));
        assert_score(metric, score, by_definition(metric, rows), 1e-11);
        check_metric(metric, rows, 1e-11);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(least_squares_and_ridge),
        FIXTURE_TEST(lists_of_ridge_alphas),
        FIXTURE_TEST(more_columns_than_rows),
        FIXTURE_TEST(ridge_in_mixed_units),
        FIXTURE_TEST(extreme_sizes),
        FIXTURE_TEST(dependent_and_constant_columns),
        FIXTURE_TEST(attributes),
        FIXTURE_TEST(no_features),
        FIXTURE_TEST(two_rows),
        FIXTURE_TEST(selections_and_sparse_input),
        FIXTURE_TEST(many_rows),
        FIXTURE_TEST(a_nearly_exact_fit),
        FIXTURE_TEST(nearly_dependent_columns),
        FIXTURE_TEST(unlike_folds),
        FIXTURE_TEST(many_columns),
        FIXTURE_TEST(other_solvers),
        FIXTURE_TEST(leave_one_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
