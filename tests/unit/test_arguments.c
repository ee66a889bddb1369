/* Bad input gets a status, and a message with the cause and the place. */
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double x[] = {0, 1, 1, 0, 2, 4, 3, 2}, y[] = {1, 3, 2, 5};

static linreg_status fit_x(linreg_matrix view) {
    return fit_views(view, linreg_vector(y, 4), linreg_none());
}

static linreg_status fit_weights(linreg_matrix weights) {
    return fit_views(linreg_row_major(x, 4, 2), linreg_vector(y, 4), weights);
}

static void test_null_and_empty(void **state) {
    (void)state;
    assert_refused(fit(NULL, y, 4, 2), "of x are NULL");
    assert_place(LINREG_NOWHERE, LINREG_NOWHERE);
    assert_refused(fit(x, NULL, 4, 2), "of y are NULL");
    assert_refused(fit_weights(linreg_vector(NULL, 4)), "of weights are NULL");
    assert_refused(fit(x, y, 0, 2), "no rows");
    assert_refused(fit(x, y, 4, 0), "no columns");
    assert_refused(fit_x(linreg_none()), "x is empty");
    const linreg_matrix view = linreg_row_major(x, 4, 2);
    assert_refused(fit_views(view, linreg_none(), linreg_none()), "y is empty");
    assert_refused(fit_views(view, linreg_row_major(y, 4, 0), linreg_none()), "y is empty");
    assert_refused(linreg_fit(view, linreg_vector(y, 4), NULL, NULL), "NULL");
    linreg_matrix scribbled;
    memset(&scribbled, 0x55, sizeof scribbled);
    assert_refused(fit_x(scribbled), "x was not made");
    linreg_model_free(NULL);
    linreg_options_free(NULL);
}

static void test_mismatched_shapes(void **state) {
    (void)state;
    assert_fails(fit_x(linreg_row_major(x, 3, 2)), LINREG_ERROR_SHAPE, "3 rows");
    assert_fails(fit_weights(linreg_vector(y, 3)), LINREG_ERROR_SHAPE, "weights");
    assert_fails(fit_weights(linreg_row_major(x, 4, 2)), LINREG_ERROR_SHAPE, "weights");
}

static void test_bad_weights(void **state) {
    (void)state;
    assert_refused(fit_weights(linreg_vector(LIST(1, 1, -1e-300, 1), 4)), "negative");
    assert_place(2, 0);
    assert_fails(fit_weights(linreg_vector(LIST(1, NAN, -1, 1), 4)), LINREG_ERROR_NOT_FINITE,
                 "weights[1, 0] is NaN");
    assert_refused(fit_weights(linreg_vector(LIST(0, 0, -0.0, 0), 4)), "zero");
}

/* One bad cell among [x y], which is a single table with two targets. */
static void check_bad_cell(size_t rows, size_t cols, uint64_t *seed) {
    const size_t width = cols + 2, at = (size_t)(random_uniform(seed) * (double)(rows * width));
    const size_t row = at / width, col = at % width < cols ? at % width : at % width - cols;
    double *table = malloc(rows * width * sizeof *table);
    assert_non_null(table);
    for (size_t k = 0; k < rows * width; k++)
        table[k] = k == at ? LIST(NAN, INFINITY, -INFINITY)[at % 3] : random_uniform(seed);
    char message[64];
    snprintf(message, sizeof message, "%s[%zu, %zu] is %s", at % width < cols ? "x" : "y", row, col,
             at % 3 ? "infinite" : "NaN");
    assert_fails(fit_views(linreg_strided(table, rows, cols, (ptrdiff_t)width, 1),
                           linreg_strided(table + cols, rows, 2, (ptrdiff_t)width, 1),
                           linreg_none()),
                 LINREG_ERROR_NOT_FINITE, message);
    assert_place(row, col);
    free(table);
}

static void test_non_finite_cells(void **state) {
    (void)state;
    const size_t shapes[][2] = {{1, 1}, {9, 1}, {33, 2}, {3, 11}, {3000, 5}, {300, 140}};
    uint64_t seed = 1;
    for (size_t round = 0; round < 108; round++) {
        assert_ok(linreg_options_set_solver(options, (linreg_solver)(round / 6 % 3)));
        assert_ok(linreg_options_set_intercept(options, round / 18 % 2));
        check_bad_cell(shapes[round % 6][0], shapes[round % 6][1], &seed);
    }
}

static void test_first_bad_cell_is_named_by_the_callers_row(void **state) {
    (void)state;
    const double spoilt[] = {0, 1, 2, NAN, 1, INFINITY, 2, 3};
    assert_fails(fit_x(linreg_col_major(spoilt, 4, 2)), LINREG_ERROR_NOT_FINITE, "x[1, 1]");
    assert_fails(
        fit_x(linreg_select_rows(linreg_col_major(spoilt, 4, 2), (size_t[]){3, 0, 2, 0}, 4)),
        LINREG_ERROR_NOT_FINITE, "x[3, 0] is NaN");
    assert_place(3, 0);
    assert_fails(fit_x(linreg_row_major_f32((float[]){0, 1, -INFINITY, 3}, 4, 1)),
                 LINREG_ERROR_NOT_FINITE, "x[2, 0] is infinite");
}

static void test_bad_selections(void **state) {
    (void)state;
    const size_t rows[] = {3, 2, 1, 0, 4};
    const linreg_matrix view = linreg_row_major(x, 4, 2), once = linreg_select_rows(view, rows, 4);
    assert_refused(fit_x(linreg_select_rows(view, NULL, 4)), "NULL");
    assert_refused(fit_x(linreg_select_rows(view, rows + 1, 4)), "is row 4");
    assert_refused(fit_x(linreg_select_rows(once, rows + 1, 4)), "is row 4");
    assert_fails(fit_x(linreg_select_rows(view, rows, SIZE_MAX)), LINREG_ERROR_LIMIT, "select");
    assert_fails(fit_x(linreg_select_rows(linreg_select_rows(once, rows, 4), rows, 4)),
                 LINREG_ERROR_LIMIT, "twice");
    assert_ok(fit_weights(linreg_select_rows(linreg_none(), rows, 4)));
}

static void test_bad_sparse_structure(void **state) {
    (void)state;
    const int32_t starts[] = {0, 1, 2, 3, 4}, columns[] = {0, 1, 0, 1};
    assert_refused(fit_x(linreg_csr(NULL, starts, columns, 4, 4, 2)), "values");
    assert_refused(fit_x(linreg_csr(y, NULL, columns, 4, 4, 2)), "row starts");
    assert_refused(fit_x(linreg_csr(y, starts, NULL, 4, 4, 2)), "columns");
    assert_refused(fit_x(linreg_csr(y, starts, columns, 3, 4, 2)), "row 3");
    assert_refused(fit_x(linreg_csr(y, (int32_t[]){0, 2, 1, 3, 4}, columns, 4, 4, 2)), "row 1");
    assert_refused(fit_x(linreg_csr(y, (int32_t[]){-1, 1, 2, 3, 4}, columns, 4, 4, 2)), "row 0");
    assert_refused(fit_x(linreg_csr(y, starts, (int32_t[]){0, -1, 0, 1}, 4, 4, 2)), "column -1");
    assert_refused(fit_x(linreg_csr(y, starts, (int32_t[]){0, 1, 2, 1}, 4, 4, 2)), "column 2");
    assert_int_equal(linreg_last_error_row(), 2);
    assert_fails(fit_x(linreg_csr(y, starts, columns, SIZE_MAX, 4, 2)), LINREG_ERROR_LIMIT, "x");
    assert_fails(fit_x(linreg_csr(LIST(1, 2, 3, NAN), starts, columns, 4, 4, 2)),
                 LINREG_ERROR_NOT_FINITE, "x[3, 1] is NaN");
}

static void test_overflowing_sizes(void **state) {
    (void)state;
    const linreg_matrix views[] = {linreg_row_major(x, SIZE_MAX, 2),
                                   linreg_row_major(x, 4, SIZE_MAX),
                                   linreg_col_major(x, SIZE_MAX / 8, 16),
                                   linreg_strided(x, 4, 2, PTRDIFF_MAX, 1),
                                   linreg_strided(x, 4, 2, 1, PTRDIFF_MIN),
                                   linreg_strided_f32((float[]){0}, 4, 2, PTRDIFF_MAX / 4, 1)};
    for (size_t k = 0; k < sizeof views / sizeof *views; k++)
        assert_fails(fit_x(views[k]), LINREG_ERROR_LIMIT, "x");
}

/* Strides of 0 make a matrix of any size from one cell. Reading these would take hours. */
static linreg_status fit_repeated(size_t rows, size_t cols, size_t targets) {
    return fit_views(linreg_strided(x, rows, cols, 0, 0), linreg_strided(y, rows, targets, 0, 0),
                     linreg_none());
}

static void test_limits_are_refused_before_reading(void **state) {
    (void)state;
    const size_t rows = (size_t)1 << 34, most = 1 << 24;
    assert_fails(fit_repeated(rows, most + 1, 1), LINREG_ERROR_LIMIT, "16777216");
    assert_fails(fit_repeated(rows, 1, most + 1), LINREG_ERROR_LIMIT, "16777216");
    assert_fails(fit_repeated(rows, 32768, 1), LINREG_ERROR_LIMIT, "32768");
    assert_fails(fit_repeated(20000, 60000, 1), LINREG_ERROR_LIMIT, "60000");
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_QR));
    assert_fails(fit_repeated(rows, 100, 1), LINREG_ERROR_LIMIT, "");
    assert_ok(linreg_options_set_degree(options, 64));
    assert_fails(fit_repeated(rows, most / 64 + 1, 1), LINREG_ERROR_LIMIT, "16777280");
}

static void test_results_past_a_double(void **state) {
    (void)state;
    assert_fails(fit(LIST(0, 1e-200, 2e-200), LIST(0, 1e200, 2e200), 3, 1), LINREG_ERROR_LIMIT,
                 "overflow");
    assert_ok(linreg_options_set_degree(options, 2));
    assert_fails(fit(LIST(1, 2, 3, 1e200), y, 4, 1), LINREG_ERROR_LIMIT, "x[3, 0]");
}

/* Row i has ones in the columns that are i modulo 5, so the shortest w shares y[i] among them. */
static void test_twenty_thousand_columns(void **state) {
    (void)state;
    static double wide[5 * 20000];
    for (size_t j = 0; j < 20000; j++)
        wide[j % 5 * 20000 + j] = 1;
    const double targets[] = {1, 3, 2, 5, 9};
    assert_ok(fit(wide, targets, 5, 20000));
    assert_int_equal(linreg_model_rank(model), 5);
    for (size_t j = 0; j < 20000; j++)
        assert_close(linreg_model_coefficients(model, 0)[j], (targets[j % 5] - 4) / 4000, 1e-13);
    double predicted[5];
    assert_ok(linreg_predict(model, linreg_row_major(wide, 5, 20000), predicted, 5));
    for (size_t i = 0; i < 5; i++)
        assert_close(predicted[i], targets[i], 1e-12);
}

static void test_bad_predictions_write_nothing(void **state) {
    (void)state;
    const linreg_matrix view = linreg_row_major(x, 4, 2);
    double out[8] = {0};
    assert_ok(fit_views(view, view, linreg_none()));
    assert_refused(linreg_predict(NULL, view, out, 8), "NULL");
    assert_refused(linreg_predict(model, view, NULL, 8), "NULL");
    assert_refused(linreg_predict(model, linreg_row_major(NULL, 4, 2), out, 8), "NULL");
    assert_fails(linreg_predict(model, view, out, 7), LINREG_ERROR_SHAPE, "8");
    assert_fails(linreg_predict(model, linreg_vector(x, 4), out, 8), LINREG_ERROR_SHAPE, "columns");
    /* rows x targets wraps round to 0. */
    const linreg_matrix endless = linreg_strided(x, SIZE_MAX / 2 + 1, 2, 0, 1);
    assert_int_not_equal(linreg_predict(model, endless, out, 8), LINREG_OK);
    assert_memory_equal(out, (double[8]){0}, sizeof out);
}

static void test_getters_answer_bad_arguments(void **state) {
    (void)state;
    assert_int_equal(linreg_model_columns(NULL) + linreg_model_targets(NULL), 0);
    assert_int_equal(linreg_model_features(NULL) + linreg_model_rank(NULL), 0);
    assert_int_equal(linreg_model_method(NULL), LINREG_METHOD_NONE);
    assert_false(linreg_model_converged(NULL));
    assert_ok(fit(x, y, 4, 2));
    assert_true(linreg_model_converged(model));
    const linreg_model *const models[] = {NULL, model};
    for (size_t k = 0; k < 2; k++) {
        assert_null(linreg_model_coefficients(models[k], k));
        assert_true(isnan(linreg_model_intercept(models[k], k)));
        assert_null(linreg_model_term_name(models[k], 3 * k));
        assert_null(linreg_model_column_name(models[k], 2 * k));
        assert_null(linreg_model_level_name(models[k], 0, 0));
        assert_int_equal(linreg_model_levels(models[k], 2 * k), 0);
        assert_int_equal(linreg_model_term_state(models[k], 3 * k), LINREG_STATE_UNKNOWN);
    }
}

/* Calls each setter with a value in its range. */
static void set_everything(linreg_options *target, linreg_status expected) {
    const linreg_status statuses[] = {
        linreg_options_set_intercept(target, true),
        linreg_options_set_degree(target, 1),
        linreg_options_add_numeric(target, "a", 1),
        linreg_options_add_category(target, "b", (const char *[]){"p", "q"}, 2),
        linreg_options_set_ridge(target, 1),
        linreg_options_set_elastic_net(target, 0, 1),
        linreg_options_set_standardize(target, true),
        linreg_options_set_solver(target, LINREG_SOLVER_AUTO),
        linreg_options_set_refinement(target, true),
        linreg_options_set_rank_tolerance(target, 1e-9),
        linreg_options_set_threads(target, SIZE_MAX),
        linreg_options_set_learning_rate(target, 0.1),
        linreg_options_set_batch_size(target, 1),
        linreg_options_set_max_iterations(target, 1),
        linreg_options_set_tolerance(target, 0.5),
        linreg_options_set_seed(target, UINT64_MAX),
        linreg_options_set_start(target, NULL),
        linreg_options_set_progress(target, NULL, NULL)};
    for (size_t k = 0; k < sizeof statuses / sizeof *statuses; k++)
        assert_int_equal(statuses[k], expected);
}

/* The last penalty holds, and the closed form ignores what is meant for iterative solvers. */
static void test_setters(void **state) {
    (void)state;
    assert_refused(linreg_options_new(NULL), "NULL");
    set_everything(NULL, LINREG_ERROR_ARGUMENT);
    set_everything(options, LINREG_OK);
    assert_ok(fit(LIST(0, 0, 1, 1, 2, 0, 3, 1), y, 4, 2));
    assert_model(3, LIST(0.75, 0.75, 1.75));
}

static void test_refused_values_change_nothing(void **state) {
    (void)state;
    assert_ok(linreg_options_set_ridge(options, 5));
    const double bad[] = {-1e-300, NAN, INFINITY};
    for (size_t k = 0; k < 3; k++) {
        assert_refused(linreg_options_set_ridge(options, bad[k]), "alpha");
        assert_refused(linreg_options_set_elastic_net(options, bad[k], 0.5), "alpha");
        assert_refused(linreg_options_set_elastic_net(options, 1, bad[k]), "l1_ratio");
        assert_refused(linreg_options_set_rank_tolerance(options, bad[k]), "tolerance");
        assert_refused(linreg_options_set_tolerance(options, bad[k]), "tolerance");
        assert_refused(linreg_options_set_learning_rate(options, bad[k]), "rate");
    }
    assert_refused(linreg_options_set_elastic_net(options, 1, 1.5), "1.5");
    assert_refused(linreg_options_set_rank_tolerance(options, 1), "tolerance");
    assert_refused(linreg_options_set_degree(options, 0), "degree");
    assert_refused(linreg_options_set_degree(options, 65), "65");
    assert_refused(linreg_options_set_solver(options, (linreg_solver)7), "7");
    assert_ok(fit(LIST(0, 1, 2, 3), y, 4, 1));
    assert_model(2, LIST(1.925, 0.55));
}

static void test_textbook_solvers_refuse_the_lasso(void **state) {
    (void)state;
    assert_ok(linreg_options_set_elastic_net(options, 0.1, 1));
    for (linreg_solver solver = LINREG_SOLVER_QR; solver <= LINREG_SOLVER_SVD; solver++) {
        assert_ok(linreg_options_set_solver(options, solver));
        assert_fails(fit(x, y, 4, 2), LINREG_ERROR_UNSUPPORTED, "L1");
    }
}

static void test_version(void **state) {
    (void)state;
    char numbers[32];
    snprintf(numbers, sizeof numbers, "%d.%d.%d", LINREG_VERSION_MAJOR, LINREG_VERSION_MINOR,
             LINREG_VERSION_PATCH);
    assert_string_equal(LINREG_VERSION, numbers);
    assert_string_equal(linreg_version(), numbers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_null_and_empty),
        FIXTURE_TEST(test_mismatched_shapes),
        FIXTURE_TEST(test_bad_weights),
        FIXTURE_TEST(test_non_finite_cells),
        FIXTURE_TEST(test_first_bad_cell_is_named_by_the_callers_row),
        FIXTURE_TEST(test_bad_selections),
        FIXTURE_TEST(test_bad_sparse_structure),
        FIXTURE_TEST(test_overflowing_sizes),
        FIXTURE_TEST(test_limits_are_refused_before_reading),
        FIXTURE_TEST(test_results_past_a_double),
        FIXTURE_TEST(test_twenty_thousand_columns),
        FIXTURE_TEST(test_bad_predictions_write_nothing),
        FIXTURE_TEST(test_getters_answer_bad_arguments),
        FIXTURE_TEST(test_setters),
        FIXTURE_TEST(test_refused_values_change_nothing),
        FIXTURE_TEST(test_textbook_solvers_refuse_the_lasso),
        FIXTURE_TEST(test_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
