/* Named columns, powers and categories, and models from known coefficients. */
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define NAMES(...) ((const char *[]){__VA_ARGS__, NULL})

enum {
    ROWS = 600
};

static double x[ROWS][3], y[ROWS];

static void assert_terms(const char *const *names) {
    assert_string_equal(linreg_model_term_name(model, 0), "(Intercept)");
    size_t count = 0;
    for (; names[count]; count++)
        assert_string_equal(linreg_model_term_name(model, 1 + count), names[count]);
    assert_int_equal(linreg_model_features(model), count);
}

/* y = 7 + 2 age - age^2 / 2 + (0, 10 or -20 by colour) + (0 or 3 by size). */
static void describe_and_generate(void) {
    assert_ok(linreg_options_add_numeric(options, "age", 2));
    assert_ok(linreg_options_add_category(options, "colour", NAMES("red", "green", "blue"), 3));
    assert_ok(linreg_options_add_category(options, "size", NAMES("small", "large"), 2));
    for (size_t i = 0; i < ROWS; i++) {
        const double age = x[i][0] = (double)(i % 11);
        x[i][1] = (double)(i % 3);
        x[i][2] = (double)(i % 2);
        y[i] = 7 + 2 * age - age * age / 2 + LIST(0, 10, -20)[i % 3] + 3 * x[i][2];
    }
}

static void test_expansion(void **state) {
    (void)state;
    describe_and_generate();
    assert_ok(fit(*x, y, ROWS, 3));
    assert_terms(NAMES("age", "age^2", "colour[green]", "colour[blue]", "size[large]"));
    assert_model(6, LIST(7, 2, -0.5, 10, -20, 3));
    assert_int_equal(linreg_model_columns(model), 3);
    assert_predicts(LIST(20, 2, 1, 0.5, 0, 0, NAN, 1, 1), 3, LIST(-170, 7.875, NAN));
    double predicted[ROWS];
    assert_ok(linreg_predict(model, linreg_row_major(*x, ROWS, 3), predicted, ROWS));
    for (size_t i = 0; i < ROWS; i++)
        assert_close(predicted[i] - y[i], 0, 1e-13);
}

static void test_first_category_stands_in_for_the_intercept(void **state) {
    (void)state;
    describe_and_generate();
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(fit(*x, y, ROWS, 3));
    assert_terms(
        NAMES("age", "age^2", "colour[red]", "colour[green]", "colour[blue]", "size[large]"));
    assert_model(6, LIST(0, 2, -0.5, 7, 17, -13, 3));
    assert_predicts(LIST(20, 2, 1), 1, LIST(-170));
}

static void test_degrees_and_default_names(void **state) {
    (void)state;
    const double rows[] = {1, 2, 3, 5};
    assert_ok(linreg_options_set_degree(options, 2));
    assert_ok(fit(rows, rows, 2, 2));
    assert_terms(NAMES("x0", "x0^2", "x1", "x1^2"));
    assert_string_equal(linreg_model_column_name(model, 1), "x1");
    assert_ok(linreg_options_add_numeric(options, "a", 1));
    assert_ok(linreg_options_add_numeric(options, "b", 0));
    assert_ok(linreg_options_set_degree(options, 3));
    assert_ok(fit(rows, rows, 2, 2));
    assert_terms(NAMES("a", "b", "b^2", "b^3"));
}

static void test_levels(void **state) {
    (void)state;
    describe_and_generate();
    assert_ok(fit(*x, y, ROWS, 3));
    assert_string_equal(linreg_model_column_name(model, 1), "colour");
    assert_int_equal(linreg_model_levels(model, 0), 0);
    assert_int_equal(linreg_model_levels(model, 1), 3);
    assert_null(linreg_model_level_name(model, 1, 3));
    size_t found;
    for (size_t level = 0; level < 3; level++) {
        const char *text = NAMES("red", "green", "blue")[level];
        assert_string_equal(linreg_model_level_name(model, 1, level), text);
        assert_ok(linreg_model_find_level(model, 1, text, &found));
        assert_int_equal(found, level);
    }
    assert_refused(linreg_model_find_level(model, 1, "Red", &found), "Red");
    assert_non_null(strstr(linreg_last_error(), "colour"));
    assert_refused(linreg_model_find_level(model, 0, "red", &found), "age");
    assert_refused(linreg_model_find_level(model, 3, "red", &found), "3");
    assert_refused(linreg_model_find_level(NULL, 1, "red", &found), "NULL");
    assert_refused(linreg_model_find_level(model, 1, NULL, &found), "NULL");
    assert_refused(linreg_model_find_level(model, 1, "red", NULL), "NULL");
}

static void test_unknown_level(void **state) {
    (void)state;
    describe_and_generate();
    const double values[] = {3, -1, 0.5, 1e30};
    for (size_t k = 0; k < 4; k++) {
        char message[64];
        snprintf(message, sizeof message, "is %g, but the levels of \"colour\"", values[k]);
        x[555][1] = values[k];
        assert_refused(fit(*x, y, ROWS, 3), message);
        assert_place(555, 1);
        assert_ok(fit(*x, y, 555, 3));
        double predicted[ROWS];
        assert_refused(linreg_predict(model, linreg_row_major(*x, ROWS, 3), predicted, ROWS),
                       message);
        assert_place(555, 1);
    }
}

static void test_missing_level_spoils_its_row_alone(void **state) {
    (void)state;
    assert_ok(linreg_options_add_category(options, "group", NAMES("a", "b"), 2));
    assert_ok(linreg_options_add_category(options, "alone", NAMES("only"), 1));
    assert_ok(fit(LIST(0, 0, 0, 0, 1, 0, 1, 0), LIST(1, 3, 6, 8), 4, 2));
    double points[] = {NAN, 0, 1, 0, -INFINITY, 0, 0, NAN}, lower[4], upper[4];
    const linreg_matrix view = linreg_row_major(points, 4, 2);
    assert_predicts(points, 4, LIST(NAN, 7, NAN, NAN));
    /* The error of a group's mean is 1, and half of t on 2 degrees is within sqrt(2 / 3). */
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_CONFIDENCE, 0.5, view, linreg_none(),
                                       lower, upper, 4));
    for (size_t i = 0; i < 4; i++) {
        assert_close(lower[i], i == 1 ? 7 - sqrt(2.0 / 3) : NAN, 1e-13);
        assert_close(upper[i], i == 1 ? 7 + sqrt(2.0 / 3) : NAN, 1e-13);
    }
    assert_fails(linreg_model_score(model, LINREG_METRIC_MSE, view,
                                    linreg_vector(LIST(1, 2, 3, 4), 4), linreg_none(), lower),
                 LINREG_ERROR_NOT_FINITE, "x[0, 0]");
    points[5] = 2;
    assert_refused(linreg_predict(model, view, lower, 4), "x[2, 1] is 2");
}

static void test_absent_row_may_hold_any_level(void **state) {
    (void)state;
    assert_ok(linreg_options_add_category(options, "group", NAMES("a", "b", "unseen"), 3));
    assert_ok(fit_views(linreg_vector(LIST(0, 0, 1, 9, 2), 5),
                        linreg_vector(LIST(1, 3, 7, 0, 0), 5),
                        linreg_vector(LIST(1, 1, 1, 0, 0), 5)));
    assert_model(2, LIST(2, 5, 0));
    assert_int_equal(linreg_model_term_state(model, 2), LINREG_STATE_CONSTANT);
}

static void test_qr_names_the_dependent_column_of_x(void **state) {
    (void)state;
    const double *targets = LIST(1, 3, 2, 5);
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_QR));
    assert_ok(linreg_options_set_degree(options, 2));
    assert_fails(fit(LIST(0, 1, 0, 1), targets, 4, 1), LINREG_ERROR_DEPENDENT,
                 "power 2 of column 0 of x is a combination");
    assert_place(LINREG_NOWHERE, 0);
    assert_ok(linreg_options_add_numeric(options, "a", 2));
    assert_ok(linreg_options_add_category(options, "b", NAMES("p", "q", "r"), 3));
    assert_fails(fit(LIST(0, 0, 1, 1, 2, 0, 3, 0), targets, 4, 2), LINREG_ERROR_DEPENDENT,
                 "level \"r\" of column 1 (\"b\") of x is constant");
    assert_place(LINREG_NOWHERE, 1);
}

static void test_single_level_leaves_only_the_intercept(void **state) {
    (void)state;
    assert_ok(linreg_options_add_category(options, "group", NAMES("only"), 1));
    assert_ok(fit(LIST(0, 0, 0), LIST(1, 2, 6), 3, 1));
    assert_int_equal(linreg_model_features(model), 0);
    assert_model(1, LIST(3));
    assert_predicts(LIST(0), 1, LIST(3));
}

static void test_names_are_copied_as_they_are(void **state) {
    (void)state;
    char name[] = "100%s größe", level[] = "%n";
    assert_ok(linreg_options_add_category(options, name, NAMES("", level), 2));
    name[0] = level[0] = '?';
    assert_ok(fit(LIST(0, 1), LIST(1, 2), 2, 1));
    linreg_options_free(options);
    options = NULL;
    assert_terms(NAMES("100%s größe[%n]"));
}

static void test_bad_descriptions_add_nothing(void **state) {
    (void)state;
    assert_refused(linreg_options_add_numeric(options, NULL, 1), "NULL");
    assert_refused(linreg_options_add_numeric(options, "a", 65), "65");
    assert_refused(linreg_options_add_category(options, NULL, NAMES("p"), 1), "NULL");
    assert_refused(linreg_options_add_category(options, "a", NULL, 1), "NULL");
    assert_refused(linreg_options_add_category(options, "a", NAMES("p"), 0), "level");
    assert_refused(linreg_options_add_category(options, "a", NAMES("p"), 2), "NULL");
    assert_refused(linreg_options_add_category(options, "a", NAMES("twin", "q", "twin"), 3),
                   "twin");
    assert_ok(linreg_options_add_numeric(options, "a", 0));
    assert_fails(fit(LIST(0, 1, 2, 3), LIST(1, 2), 2, 2), LINREG_ERROR_SHAPE, "2 columns");
    assert_ok(fit(LIST(0, 1), LIST(1, 2), 2, 1));
    assert_terms(NAMES("a"));
}

static linreg_status build(const double *w, size_t features, size_t targets, const double *b) {
    linreg_model_free(model);
    return linreg_model_from_coefficients(linreg_row_major(w, features, targets),
                                          b ? linreg_vector(b, targets) : linreg_none(), options,
                                          &model);
}

static void test_known_coefficients(void **state) {
    (void)state;
    assert_ok(build(LIST(1, 10, 2, 20, 3, 30), 3, 2, LIST(0.5, 5)));
    assert_int_equal(linreg_model_targets(model), 2);
    assert_int_equal(linreg_model_method(model), LINREG_METHOD_NONE);
    assert_model(0, LIST(0.5, 1, 2, 3));
    assert_memory_equal(linreg_model_coefficients(model, 1), LIST(10, 20, 30), 3 * sizeof(double));
    assert_close(linreg_model_intercept(model, 1), 5, 0);

    assert_ok(linreg_options_set_degree(options, 2));
    assert_ok(build(LIST(1, 2, 3, 4), 4, 1, NULL));
    assert_terms(NAMES("x0", "x0^2", "x1", "x1^2"));
    assert_predicts(LIST(2, 10), 1, LIST(440));
    assert_fails(build(LIST(1, 2, 3), 3, 1, NULL), LINREG_ERROR_SHAPE, "3");
}

static void test_only_the_closed_form_knows_independence(void **state) {
    (void)state;
    assert_ok(build(LIST(2), 1, 1, LIST(1)));
    assert_int_equal(linreg_model_term_state(model, 0), LINREG_STATE_UNKNOWN);
    assert_int_equal(linreg_model_term_state(model, 1), LINREG_STATE_UNKNOWN);
    assert_ok(fit(LIST(0, 1, 2), LIST(1, 3, 2), 3, 1));
    assert_int_equal(linreg_model_term_state(model, 1), LINREG_STATE_INDEPENDENT);
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_GRADIENT_DESCENT));
    assert_ok(fit(LIST(0, 7, 1, 7, 2, 7), LIST(1, 3, 2), 3, 2));
    assert_int_equal(linreg_model_term_state(model, 0), LINREG_STATE_INDEPENDENT);
    assert_int_equal(linreg_model_term_state(model, 1), LINREG_STATE_UNKNOWN);
    assert_int_equal(linreg_model_term_state(model, 2), LINREG_STATE_CONSTANT);
}

static void test_known_coefficients_of_described_columns(void **state) {
    (void)state;
    describe_and_generate();
    assert_ok(build(LIST(2, -0.5, 10, -20, 3), 5, 1, LIST(7)));
    assert_predicts(LIST(20, 2, 1), 1, LIST(-170));
    assert_ok(build(LIST(2, -0.5, 7, 17, -13, 3), 6, 1, NULL));
    assert_predicts(LIST(20, 2, 1), 1, LIST(-170));
    assert_fails(build(LIST(2, -0.5, 10, -20), 4, 1, LIST(7)), LINREG_ERROR_SHAPE, "5");
}

static void test_known_intercepts_match_the_targets(void **state) {
    (void)state;
    const linreg_matrix row = linreg_row_major(LIST(2, 3), 1, 2);
    const linreg_matrix wrong[] = {linreg_vector(y, 1), linreg_vector(y, 0), linreg_vector(y, 3),
                                   linreg_row_major(y, 2, 2)};
    for (size_t k = 0; k < 4; k++)
        assert_fails(linreg_model_from_coefficients(row, wrong[k], NULL, &model),
                     LINREG_ERROR_SHAPE, "a row for each feature and a column for each target");
    assert_refused(linreg_model_from_coefficients(row, linreg_vector(NULL, 2), NULL, &model),
                   "intercepts");
    assert_ok(linreg_model_from_coefficients(row, linreg_row_major_f32((float[]){5, 7}, 1, 2), NULL,
                                             &model));
    assert_close(linreg_model_intercept(model, 0), 5, 0);
    assert_close(linreg_model_intercept(model, 1), 7, 0);
    assert_ok(linreg_options_set_degree(options, 2));
    assert_fails(build(LIST(2, 3), 1, 2, NULL), LINREG_ERROR_SHAPE, "a row for each feature");
}

static void test_bad_known_coefficients(void **state) {
    (void)state;
    assert_refused(build(NULL, 1, 1, NULL), "NULL");
    assert_refused(build(LIST(1), 0, 1, NULL), "empty");
    assert_refused(build(LIST(1), 1, 0, NULL), "empty");
    assert_fails(build(LIST(1, 2, NAN, 4), 2, 2, NULL), LINREG_ERROR_NOT_FINITE, "[1, 0]");
    assert_fails(build(LIST(1, 2), 1, 2, LIST(0, INFINITY)), LINREG_ERROR_NOT_FINITE,
                 "intercepts[1, 0]");
    assert_null(model);
    const linreg_matrix endless = linreg_strided(y, (1 << 24) + 1, 1, 0, 0);
    assert_fails(linreg_model_from_coefficients(endless, linreg_none(), NULL, &model),
                 LINREG_ERROR_LIMIT, "");
    assert_refused(linreg_model_from_coefficients(linreg_vector(y, 1), linreg_none(), NULL, NULL),
                   "NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_expansion),
        FIXTURE_TEST(test_first_category_stands_in_for_the_intercept),
        FIXTURE_TEST(test_degrees_and_default_names),
        FIXTURE_TEST(test_levels),
        FIXTURE_TEST(test_unknown_level),
        FIXTURE_TEST(test_missing_level_spoils_its_row_alone),
        FIXTURE_TEST(test_absent_row_may_hold_any_level),
        FIXTURE_TEST(test_qr_names_the_dependent_column_of_x),
        FIXTURE_TEST(test_single_level_leaves_only_the_intercept),
        FIXTURE_TEST(test_names_are_copied_as_they_are),
        FIXTURE_TEST(test_bad_descriptions_add_nothing),
        FIXTURE_TEST(test_known_coefficients),
        FIXTURE_TEST(test_only_the_closed_form_knows_independence),
        FIXTURE_TEST(test_known_coefficients_of_described_columns),
        FIXTURE_TEST(test_known_intercepts_match_the_targets),
        FIXTURE_TEST(test_bad_known_coefficients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
