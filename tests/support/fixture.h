/* Default options and a model that each test gets afresh, and need not free. */
#ifndef TESTS_FIXTURE_H
#define TESTS_FIXTURE_H

#include "check.h"

#define LIST(...) ((double[]){__VA_ARGS__})
#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static linreg_options *options;
static linreg_model *model;

static inline int set_up(void **state) {
    (void)state;
    model = NULL;
    return (int)linreg_options_new(&options);
}

static inline int tear_down(void **state) {
    (void)state;
    linreg_options_free(options);
    linreg_model_free(model);
    return 0;
}

/* Replaces the model. After a failure it must be NULL. */
static inline linreg_status fit_views(linreg_matrix x, linreg_matrix y, linreg_matrix weights) {
    linreg_model_free(model);
    const linreg_status status = linreg_fit_weighted(x, y, weights, options, &model);
    assert_true((status == LINREG_OK) == (model != NULL));
    return status;
}

static inline linreg_status fit(const double *x, const double *y, size_t rows, size_t cols) {
    return fit_views(linreg_row_major(x, rows, cols), linreg_vector(y, rows), linreg_none());
}

/* `terms` is a LIST of the first target's intercept, then its coefficients. */
#define assert_model(rank, terms) check_model(rank, terms, sizeof(terms) / sizeof(double) - 1)

static inline void check_model(size_t rank, const double *terms, size_t features) {
    assert_int_equal(linreg_model_features(model), features);
    assert_int_equal(linreg_model_rank(model), rank);
    assert_close(linreg_model_intercept(model, 0), terms[0], 1e-15);
    for (size_t j = 0; j < features; j++)
        assert_close(linreg_model_coefficients(model, 0)[j], terms[1 + j], 1e-15);
}

/* At most four rows of one target. */
static inline void assert_predicts(const double *x, size_t rows, const double *expected) {
    double predicted[4];
    const linreg_matrix view = linreg_row_major(x, rows, linreg_model_columns(model));
    assert_ok(linreg_predict(model, view, predicted, 4));
    for (size_t i = 0; i < rows; i++)
        assert_close(predicted[i], expected[i], 1e-14);
}

#define assert_refused(call, fragment) assert_fails(call, LINREG_ERROR_ARGUMENT, fragment)

#define assert_place(row, column)                                                                  \
    (assert_int_equal(linreg_last_error_row(), row),                                               \
     assert_int_equal(linreg_last_error_column(), column))

#endif
