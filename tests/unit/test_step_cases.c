/* The ways through the step that only larger problems take, held to the conditions for a least. */
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double *normals(size_t count, uint64_t seed) {
    double *values = malloc(count * sizeof *values);
    for (size_t k = 0; k < count; k++)
        values[k] = random_normal(&seed);
    return values;
}

/* X^T r - alpha w for row-major x and y, in long double. */
static void find_gradient(const linreg_model *model, size_t target, const double *x,
                          const double *y, size_t rows, double alpha, double *gradient) {
    const size_t cols = linreg_model_columns(model), targets = linreg_model_targets(model);
    const double *w = linreg_model_coefficients(model, target);
    for (size_t j = 0; j < cols; j++)
        gradient[j] = -alpha * w[j];
    for (size_t i = 0; i < rows; i++) {
        long double r =
            (long double)y[i * targets + target] - linreg_model_intercept(model, target);
        for (size_t j = 0; j < cols; j++)
            r -= (long double)w[j] * x[i * cols + j];
        for (size_t j = 0; j < cols; j++)
            gradient[j] += (double)(r * x[i * cols + j]);
    }
}

/* The least alpha is past what the rows' side can take. */
static void a_wide_ridge_within_bounds(void **state) {
    (void)state;
    enum {
        ROWS = 12,
        COLS = 90
    };
    double lower[COLS], upper[COLS], gradient[COLS];
    for (uint64_t seed = 0; seed < 10; seed++) {
        const double alpha = pow(10, 2 - 2.5 * (double)(seed % 5));
        double *x = normals((size_t)ROWS * COLS, seed), *y = normals(2 * (size_t)ROWS, seed + 100);
        for (size_t k = 0; seed % 3 == 0 && k < (size_t)ROWS * COLS; k++)
            x[k] = k % COLS == 5 ? 1 : round(x[k]);
        for (size_t j = 0; j < COLS; j++) {
            lower[j] = j % 9 == 0 ? 0.001 : j % 9 == 1 ? -INFINITY : 0;
            upper[j] = seed % 4 == 1 || j % 4 == 0 ? 0.01 : INFINITY;
        }
        linreg_options *options;
        linreg_model *model;
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_ridge(options, alpha));
        assert_ok(linreg_options_set_intercept(options, seed % 2));
        assert_ok(linreg_options_set_bounds(options, lower, upper, COLS));
        assert_ok(linreg_fit(linreg_row_major(x, ROWS, COLS), linreg_row_major(y, ROWS, 2), options,
                             &model));
        for (size_t target = 0; target < 2; target++) {
            const double *w = linreg_model_coefficients(model, target);
            find_gradient(model, target, x, y, ROWS, alpha, gradient);
            for (size_t j = 0; j < COLS; j++) {
                assert_true(w[j] >= lower[j] && w[j] <= upper[j]);
                assert_close(w[j] == lower[j]   ? fmax(gradient[j], 0)
                             : w[j] == upper[j] ? fmin(gradient[j], 0)
                                                : gradient[j],
                             0, 1e-13);
            }
        }
        linreg_model_free(model);
        linreg_options_free(options);
        free(x);
        free(y);
    }
}

/* h = g mod 5, so the fit is each g's mean, and the four features of h add nothing. */
static void nested_categories_have_the_rank_of_the_finer(void **state) {
    (void)state;
    enum {
        LEVELS = 200,
        ROWS = 3 * LEVELS
    };
    double x[ROWS][2], y[ROWS], out[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        x[i][0] = (double)(i % LEVELS);
        x[i][1] = (double)(i % 5);
        y[i] = 1 + fmod(x[i][0] * x[i][0], 11) + (i < LEVELS ? 2 : -1);
    }
    const char *formulas[] = {"factor(x0) + factor(x1)", "factor(x1) + factor(x0)"};
    for (size_t k = 0; k < 2; k++) {
        linreg_options *options;
        linreg_model *model;
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_formula(options, formulas[k]));
        assert_ok(
            linreg_fit(linreg_row_major(*x, ROWS, 2), linreg_vector(y, ROWS), options, &model));
        assert_int_equal(linreg_model_rank(model), LEVELS);
        for (size_t g = 1; g < LEVELS; g++) /* the levels within h's baseline take no part */
            assert_int_equal(linreg_model_term_state(model, g + 4 * k),
                             g % 5 ? LINREG_STATE_DEPENDENT : LINREG_STATE_INDEPENDENT);
        assert_ok(linreg_predict(model, linreg_row_major(*x, ROWS, 2), out, ROWS));
        for (size_t i = 0; i < ROWS; i++)
            assert_close(out[i], 1 + fmod(x[i][0] * x[i][0], 11), 1e-13);
        linreg_model_free(model);
        linreg_options_free(options);
    }
}

/* A row's prediction in a large batch can't depend on who shares the work, so a part of the batch
 * that is too small for threads gives the same bits. */
static void threads_change_no_bit_of_a_prediction(void **state) {
    (void)state;
    enum {
        ROWS = 40000,
        COLS = 40,
        PART = 8192
    };
    double *x = normals((size_t)ROWS * COLS, 1), *y = normals(300, 2),
           *out = malloc(4 * (size_t)ROWS * sizeof *out);
    for (size_t targets = 1; targets <= 3; targets += 2) {
        linreg_model *model;
        assert_ok(linreg_fit(linreg_row_major(x, 100, COLS), linreg_row_major(y, 100, targets),
                             NULL, &model));
        assert_ok(linreg_predict(model, linreg_row_major(x, ROWS, COLS), out, ROWS * targets));
        for (size_t i = 0; i < ROWS; i += 97) {
            double expected = linreg_model_intercept(model, targets - 1);
            for (size_t j = 0; j < COLS; j++)
                expected += linreg_model_coefficients(model, targets - 1)[j] * x[i * COLS + j];
            assert_close(out[(i + 1) * targets - 1] - expected, 0, 1e-14);
        }
        assert_ok(linreg_predict(model, linreg_row_major(x, PART, COLS), out + ROWS * targets,
                                 PART * targets));
        assert_memory_equal(out, out + ROWS * targets, PART / 2 * targets * sizeof *out);
        linreg_model_free(model);
    }
    free(x);
    free(y);
    free(out);
}

/* y = (t - t2)^2, where t2 is the third timestamp, so w = (-2 t2, 1). The last case forbids that
   curvature, and the least squares of y - 0.5 (t - t2)^2 then has no slope and a mean of 1. */
static void a_parabola_in_timestamps_under_ridge_and_constraints(void **state) {
    (void)state;
    const double t[] = {1.7e9, 1.7e9 + 1, 1.7e9 + 2, 1.7e9 + 3, 1.7e9 + 4}, y[] = {4, 1, 0, 1, 4};
    enum {
        RIDGE,
        LOOSE_BOUND,
        EQUALITY,
        TIGHT_BOUND,
        CASES
    };
    for (int kind = 0; kind < CASES; kind++) {
        linreg_options *options;
        linreg_stream *stream;
        linreg_model *models[2];
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_degree(options, 2));
        assert_ok(
            kind == RIDGE ? linreg_options_set_ridge(options, 1e-30)
            : kind == EQUALITY
                ? linreg_options_add_equality(options, (double[]){1, 0}, 2, -2 * t[2])
                : linreg_options_set_bounds(
                      options, (double[]){kind == TIGHT_BOUND ? -t[2] : -1e30, -1e30}, NULL, 2));
        assert_ok(linreg_fit(linreg_vector(t, 5), linreg_vector(y, 5), options, &models[0]));
        assert_ok(linreg_stream_new(1, 1, options, &stream));
        for (size_t i = 0; i < 5; i++)
            assert_ok(linreg_stream_add(stream, linreg_vector(t + i, 1), linreg_vector(y + i, 1),
                                        linreg_none()));
        assert_ok(linreg_stream_fit(stream, &models[1]));
        for (size_t k = 0; k < 2; k++) {
            double out[5];
            const bool tight = kind == TIGHT_BOUND;
            assert_ok(linreg_predict(models[k], linreg_vector(t, 5), out, 5));
            for (size_t i = 0; i < 5; i++)
                assert_close(out[i] - (tight ? 1 + y[i] / 2 : y[i]), 0, tight ? 1e-9 : 1e-11);
            assert_close(linreg_model_coefficients(models[k], 0)[0], tight ? -t[2] : -2 * t[2],
                         kind >= EQUALITY ? 0 : 1e-11);
            assert_int_equal(linreg_model_term_state(models[k], 1),
                             tight ? LINREG_STATE_AT_BOUND : LINREG_STATE_INDEPENDENT);
            linreg_model_free(models[k]);
        }
        linreg_stream_free(stream);
        linreg_options_free(options);
    }
}

/* A cubic in 12 timestamps. The figures come from exact fractions, by trying every pattern of
 * signs.
 */
static void a_cubic_in_timestamps_under_an_elastic_net(void **state) {
    (void)state;
    static const struct {
        double alpha, l1_ratio;
        bool standardize;
        double w[3];
    } cases[] = {
        {0.001, 1, false, {0.0, 0.15608491526370336, -6.12097704303006e-11}},
        {1e-20, 1, false, {3.6636577445759584e+17, -215509278.23937362, 0.04225672105608702}},
        {0.001, 0.5, false, {0.0, 0.1560887090707073, -6.121125819774832e-11}},
        {1e-12, 1, true, {265180245.2672344, 0.0, -3.058595651700244e-11}},
        {1e-20, 0.5, true, {264540523.84263462, -7.646736275323205e-09, -3.0512167887318055e-11}},
        {1e-20, 0, true, {263726428.08434293, -3.824859040231173e-09, -3.041827137536402e-11}}};
    double t[12], y[12];
    for (size_t i = 0; i < 12; i++) {
        t[i] = 1.7e9 + (double)i;
        y[i] = (double)(i * i * i % 17);
    }
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        linreg_options *options;
        linreg_model *model;
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_degree(options, 3));
        assert_ok(linreg_options_set_elastic_net(options, cases[k].alpha, cases[k].l1_ratio));
        assert_ok(linreg_options_set_standardize(options, cases[k].standardize));
        assert_ok(linreg_fit(linreg_vector(t, 12), linreg_vector(y, 12), options, &model));
        /* Spreads are plain doubles, so standardised digits are those of the largest term. */
        const double *exact = cases[k].w;
        for (size_t j = 0; j < 3; j++) {
            const double size = cases[k].standardize ? exact[0] / pow(t[0], (double)j) : exact[j];
            assert_true(fabs(linreg_model_coefficients(model, 0)[j] - exact[j]) <=
                        1e-13 * fabs(size));
        }
        linreg_model_free(model);
        linreg_options_free(options);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cubic_in_timestamps_under_an_elastic_net),
        cmocka_unit_test(a_parabola_in_timestamps_under_ridge_and_constraints),
        cmocka_unit_test(a_wide_ridge_within_bounds),
        cmocka_unit_test(nested_categories_have_the_rank_of_the_finer),
        cmocka_unit_test(threads_change_no_bit_of_a_prediction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
