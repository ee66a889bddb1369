/* Small inputs of the kinds that regression libraries get wrong. */
#include "fixture.h"
#include "linalg/routines.h"

#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Most cases vary these four points, whose slope and intercept are both 1.1. */
static const double base_x[] = {0, 1, 2, 3}, base_y[] = {1, 3, 2, 5};
static const double base_r2 = 121.0 / 175;

static linreg_status fit_weighted(const double *x, const double *y, const double *weights,
                                  size_t rows) {
    return fit_views(linreg_vector(x, rows), linreg_vector(y, rows), linreg_vector(weights, rows));
}

static double figure(linreg_stat stat) {
    double value;
    assert_ok(linreg_model_stat(model, 0, stat, &value));
    return value;
}

static void assert_base_figures(void) {
    assert_model(2, LIST(1.1, 1.1));
    assert_close(figure(LINREG_STAT_R2), base_r2, 1e-14);
    assert_close(figure(LINREG_STAT_ROWS), 4, 0);
}

static void test_dummy_trap(void **state) {
    (void)state;
    const double x[] = {1, 0, 1, 0, 1, 0, 0, 1, 0, 1}, y[] = {1, 2, 3, 6, 8};
    assert_ok(fit(x, y, 5, 2));
    assert_model(2, LIST(4.5, -2.5, 2.5));
    for (size_t term = 0; term < 3; term++)
        assert_int_equal(linreg_model_term_state(model, term),
                         term ? LINREG_STATE_DEPENDENT : LINREG_STATE_INDEPENDENT);
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_QR));
    assert_fails(fit(x, y, 5, 2), LINREG_ERROR_DEPENDENT, "");
}

/* Adding 1000 rounds away the last four digits of the second column. */
static void test_dependent_up_to_rounding(void **state) {
    (void)state;
    assert_ok(fit(LIST(0, 1000, .1, .1 + 1000, .2, .2 + 1000, .3, .3 + 1000), base_y, 4, 2));
    assert_int_equal(linreg_model_rank(model), 2);
    assert_close(linreg_model_coefficients(model, 0)[0], 5.5, 1e-11);
    assert_close(linreg_model_coefficients(model, 0)[1], 5.5, 1e-11);
}

static void test_callers_own_ones(void **state) {
    (void)state;
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(fit(LIST(1, 0, 1, 1, 1, 2, 1, 3), base_y, 4, 2));
    assert_model(2, LIST(0, 1.1, 1.1));
}

static void test_constant_column(void **state) {
    (void)state;
    assert_ok(fit(LIST(.1, .1, .1), LIST(1, 2, 4), 3, 1));
    assert_model(1, LIST(7.0 / 3, 0));
    assert_int_equal(linreg_model_term_state(model, 1), LINREG_STATE_CONSTANT);
}

static void test_constant_target(void **state) {
    (void)state;
    assert_ok(fit(base_x, LIST(.1, .1, .1, .1), 4, 1));
    assert_model(2, LIST(.1, 0));
    assert_true(isnan(figure(LINREG_STAT_R2)));
}

static void test_timestamps(void **state) {
    (void)state;
    const double units[] = {1, 1e9};
    for (size_t k = 0; k < 2; k++) {
        double x[4];
        for (size_t i = 0; i < 4; i++)
            x[i] = (1.7e9 + base_x[i]) * units[k];
        assert_ok(fit(x, base_y, 4, 1));
        assert_model(2, LIST(1.1 - 1.87e9, 1.1 / units[k]));
        assert_predicts(x, 4, LIST(1.1, 2.2, 3.3, 4.4));
    }
}

static void test_mixed_units(void **state) {
    (void)state;
    static size_t rows[200000];
    for (size_t i = 0; i < 200000; i++)
        rows[i] = i % 4;
    const double x[] = {1e9, 1e-9, -1e9, 1e-9, 1e9, -1e-9, -1e9, -1e-9}, y[] = {5, 1, -1, -5};
    for (size_t count = 4; count <= 200000; count *= 50000) {
        assert_ok(fit_views(linreg_select_rows(linreg_row_major(x, 4, 2), rows, count),
                            linreg_select_rows(linreg_vector(y, 4), rows, count), linreg_none()));
        assert_model(3, LIST(0, 2e-9, 3e9));
    }
}

/* The last two sizes make the smallest values subnormal, and the largest nearly overflow. */
static void test_extreme_sizes(void **state) {
    (void)state;
    const double sizes[] = {1e-170, 1e160, 0x1p-1024, 0x1.8p1021};
    for (size_t k = 0; k < 4; k++) {
        const double s = sizes[k];
        assert_ok(fit(LIST(0, s, 2 * s, 3 * s), LIST(s, 3 * s, 2 * s, 5 * s), 4, 1));
        assert_model(2, LIST(1.1 * s, 1.1));
        assert_close(figure(LINREG_STAT_R2), base_r2, 1e-14);
        assert_predicts(LIST(s), 1, LIST(2.2 * s));
    }
}

static void test_floats(void **state) {
    (void)state;
    const float x[] = {10000, 10001, 10002, 10003}, y[] = {1, 3, 2, 5};
    assert_ok(
        fit_views(linreg_row_major_f32(x, 4, 1), linreg_row_major_f32(y, 4, 1), linreg_none()));
    assert_model(2, LIST(-10998.9, 1.1));
}

static void test_zero_weight(void **state) {
    (void)state;
    const double absent[] = {1e6, DBL_MAX, INFINITY, NAN};
    for (size_t k = 0; k < 4; k++) {
        assert_ok(
            fit_weighted(LIST(0, 1, 2, 3, 9), LIST(1, 3, 2, 5, absent[k]), LIST(1, 1, 1, 1, 0), 5));
        assert_base_figures();
        assert_ok(
            fit_weighted(LIST(absent[k], 0, 1, 2, 3), LIST(9, 1, 3, 2, 5), LIST(0, 1, 1, 1, 1), 5));
        assert_base_figures();
    }
}

static void test_scaled_weights(void **state) {
    (void)state;
    const double weights[] = {0.1, 5e-324, 1e-300, DBL_MAX};
    for (size_t k = 0; k < 4; k++) {
        const double w = weights[k];
        assert_ok(fit_weighted(base_x, base_y, LIST(w, w, w, w), 4));
        assert_base_figures();
    }
}

static void test_no_intercept(void **state) {
    (void)state;
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(fit(LIST(1, 2, 3), LIST(11, 10, 12), 3, 1));
    assert_model(1, LIST(0, 67.0 / 14));
    assert_close(figure(LINREG_STAT_R2), 0.8784735812, 1e-10);
}

static void test_more_columns_than_rows(void **state) {
    (void)state;
    const double x[] = {1, 0, 0, 0, 1, 0}, y[] = {1, 3};
    assert_ok(fit(x, y, 2, 3));
    assert_model(2, LIST(2, -1, 1, 0));
    assert_ok(linreg_options_set_intercept(options, false));
    assert_ok(fit(x, y, 2, 3));
    assert_model(2, LIST(0, 1, 3, 0));
}

static void test_no_residual_freedom(void **state) {
    (void)state;
    assert_ok(fit(LIST(1, 3), LIST(2, 8), 2, 1));
    assert_model(2, LIST(-1, 3));
    assert_ok(fit(LIST(2), LIST(5), 1, 1));
    assert_model(1, LIST(5, 0));
}

static void test_outside_the_span(void **state) {
    (void)state;
    assert_ok(fit(LIST(0, 0, 1, 1, 2, 2), LIST(1, 3, 5), 3, 2));
    assert_predicts(LIST(3, 3), 1, LIST(7));
}

static void test_ridge(void **state) {
    (void)state;
    assert_ok(linreg_options_set_ridge(options, 5));
    assert_ok(fit(base_x, base_y, 4, 1));
    assert_model(2, LIST(1.925, 0.55));
    assert_close(figure(LINREG_STAT_RSS), 4.2125, 1e-14);
}

/* The penalty in the library's own scaled units is past a double's range, in either direction. */
static void test_ridge_in_extreme_units(void **state) {
    (void)state;
    assert_ok(linreg_options_set_ridge(options, 5));
    assert_ok(fit(LIST(0, 1e-170, 2e-170, 3e-170), base_y, 4, 1));
    assert_close(linreg_model_intercept(model, 0), 2.75, 1e-15);
    assert_predicts(LIST(3e-170), 1, LIST(2.75));
    assert_ok(fit(LIST(0, 1e170, 2e170, 3e170), base_y, 4, 1));
    assert_model(2, LIST(1.1, 1.1e-170));
}

/* LAPACK would complain on stdout or stderr. */
static void test_infinity_is_named_in_silence(void **state) {
    (void)state;
    const char *const messages[] = {"x[2, 0] is infinite", "y[2, 0] is infinite",
                                    "weights[2, 0] is infinite"};
    FILE *capture = tmpfile();
    assert_non_null(capture);
    const int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
    for (size_t k = 0; k < 9; k++) {
        double columns[3][4] = {{0, 1, 2, 3}, {1, 3, 2, 5}, {1, 1, 1, 1}};
        columns[k % 3][2] = INFINITY;
        assert_ok(linreg_options_set_solver(options, (linreg_solver)(k / 3)));
        fflush(NULL);
        dup2(fileno(capture), STDOUT_FILENO);
        dup2(fileno(capture), STDERR_FILENO);
        const linreg_status status = fit_weighted(columns[0], columns[1], columns[2], 4);
        fflush(NULL);
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        assert_fails(status, LINREG_ERROR_NOT_FINITE, messages[k % 3]);
    }
    assert_int_equal(lseek(fileno(capture), 0, SEEK_END), 0);
    close(out);
    close(err);
    fclose(capture);
}

static size_t failures_to_inject;

__typeof__(LAPACKE_dgelsd_work) __real_LAPACKE_dgelsd_work, __wrap_LAPACKE_dgelsd_work;

/* A run that fails has spoilt its matrices too. */
lapack_int __wrap_LAPACKE_dgelsd_work(int layout, lapack_int m, lapack_int n, lapack_int targets,
                                      double *a, lapack_int lda, double *b, lapack_int ldb,
                                      double *s, double rcond, lapack_int *rank, double *work,
                                      lapack_int size, lapack_int *indices) {
    if (failures_to_inject == 0 || size == -1)
        return __real_LAPACKE_dgelsd_work(layout, m, n, targets, a, lda, b, ldb, s, rcond, rank,
                                          work, size, indices);
    failures_to_inject--;
    a[0] = b[0] = s[0] = NAN;
    return 1;
}

static void test_dgelsd_does_not_converge(void **state) {
    (void)state;
    const linreg_solver solvers[] = {LINREG_SOLVER_AUTO, LINREG_SOLVER_SVD};
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_options_set_solver(options, solvers[k]));
        failures_to_inject = 100;
        assert_ok(fit(LIST(0, 0, 1, 1, 2, 2, 3, 3), base_y, 4, 2));
        assert_true(failures_to_inject < 100);
        failures_to_inject = 0;
        /* The SVD solver is unrefined, and promises 14 digits at most. */
        const double tolerance = solvers[k] == LINREG_SOLVER_SVD ? 1e-14 : 1e-15;
        assert_int_equal(linreg_model_rank(model), 2);
        assert_close(linreg_model_intercept(model, 0), 1.1, tolerance);
        for (size_t j = 0; j < 2; j++)
            assert_close(linreg_model_coefficients(model, 0)[j], 0.55, tolerance);
    }
}

/* Address space that takes no memory, and faults when touched. */
static double *reserve(size_t bytes) {
    const int zeros = open("/dev/zero", O_RDONLY);
    void *pages = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE, zeros, 0);
    close(zeros);
    assert_ptr_not_equal(pages, MAP_FAILED); /* NOLINT(performance-no-int-to-ptr) */
    return pages;
}

/* Puts values at the start of a page, which then becomes read-only. */
static void engrave(double *page, const double *values, size_t count) {
    assert_int_equal(mprotect(page, count * sizeof *page, PROT_READ | PROT_WRITE), 0);
    memcpy(page, values, count * sizeof *page);
    assert_int_equal(mprotect(page, count * sizeof *page, PROT_READ), 0);
}

static void test_large_strides(void **state) {
    (void)state;
    for (ptrdiff_t stride = 1L << 30; stride <= 1L << 31; stride *= 2) {
        const size_t bytes = 4 * (size_t)stride * sizeof(double);
        double *table = reserve(bytes), predicted[4];
        for (ptrdiff_t i = 0; i < 4; i++)
            engrave(table + i * stride, LIST(base_x[i], base_y[i]), 2);
        const linreg_matrix x = linreg_strided(table, 4, 1, stride, 1);
        assert_ok(fit_views(x, linreg_strided(table + 1, 4, 1, stride, 1), linreg_none()));
        assert_base_figures();
        assert_ok(linreg_predict(model, x, predicted, 4));
        assert_close(predicted[3], 4.4, 1e-15);
        munmap(table, bytes);
    }
    const size_t huge = (size_t)1 << 32;
    assert_fails(fit(base_x, base_y, huge, huge), LINREG_ERROR_LIMIT, "4294967296");
}

static void test_read_only_input(void **state) {
    (void)state;
    double *page = reserve(12 * sizeof *page);
    engrave(page, LIST(0, 1, 2, 3, 1, 3, 2, 5, 2, 2, 2, 2), 12);
    for (int round = 0; round < 6; round++) {
        assert_ok(linreg_options_set_solver(options, (linreg_solver)(round / 2)));
        assert_ok(fit_weighted(page, page + 4, page + 8, 4));
        assert_base_figures();
    }
    munmap(page, 12 * sizeof *page);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_dummy_trap),
        FIXTURE_TEST(test_dependent_up_to_rounding),
        FIXTURE_TEST(test_callers_own_ones),
        FIXTURE_TEST(test_constant_column),
        FIXTURE_TEST(test_constant_target),
        FIXTURE_TEST(test_timestamps),
        FIXTURE_TEST(test_mixed_units),
        FIXTURE_TEST(test_extreme_sizes),
        FIXTURE_TEST(test_floats),
        FIXTURE_TEST(test_zero_weight),
        FIXTURE_TEST(test_scaled_weights),
        FIXTURE_TEST(test_no_intercept),
        FIXTURE_TEST(test_more_columns_than_rows),
        FIXTURE_TEST(test_no_residual_freedom),
        FIXTURE_TEST(test_outside_the_span),
        FIXTURE_TEST(test_ridge),
        FIXTURE_TEST(test_ridge_in_extreme_units),
        FIXTURE_TEST(test_infinity_is_named_in_silence),
        FIXTURE_TEST(test_dgelsd_does_not_converge),
        FIXTURE_TEST(test_large_strides),
        FIXTURE_TEST(test_read_only_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
