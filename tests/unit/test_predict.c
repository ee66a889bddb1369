/* Prediction keeps its digits in every layout, and allocates nothing for plain columns. */
#include "check.h"
#include "oracle.h"
#include "oracle_layout.h"

#include <float.h>
#include <math.h>
#include <string.h>

static size_t allocations;

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

void *__wrap_malloc(size_t size) {
    allocations++;
    return __real_malloc(size);
}

/* Shifting x by its own first row is exact when the means dwarf the spread. The exact fit to those
   differences then predicts without cancellation, so plain arithmetic can check the library's. */
static double *solve_shifted(trial *t) {
    regression *p = &t->problem;
    double *raw = p->x;
    p->x = trial_array(t, p->rows * p->columns, sizeof *p->x);
    for (size_t k = 0; k < p->rows * p->columns; k++)
        p->x[k] = raw[k] - (p->intercept && t->offset > 0 ? raw[k % p->columns] : 0);
    trial_solve(t);
    double *shifted = p->x;
    p->x = raw;
    return shifted;
}

static void expect_predictions(trial *t, layout kind, const double *shifted,
                               const double *predicted) {
    const regression *p = &t->problem;
    for (size_t k = 0; k < p->rows * p->targets; k++) {
        const size_t row = k / p->targets, target = k % p->targets;
        const double *w = t->exact.coefficients + target * p->columns;
        double expected = t->exact.intercepts[target], size = fabs(expected);
        for (size_t j = 0; j < p->columns; j++) {
            const double x = shifted[row * p->columns + j];
            expected += w[j] * x;
            size += fabs(w[j]) * (fabs(x) + t->exact.norms[j] / sqrt((double)p->rows));
        }
        trial_expect(t, fabs(predicted[k] - expected) <= 1e-13 * size,
                     "layout %u, row %zu gives %.17g, not %.17g", kind, row, predicted[k],
                     expected);
    }
}

static bool prediction_keeps_digits(trial *t) {
    const regression *p = &t->problem;
    t->condition = trial_magnitude(t, 0, 2);
    t->offset = trial_one_in(t, 3) ? 0 : trial_magnitude(t, 3, 10);
    t->order = ROWS_SHUFFLED;
    t->weighting = WEIGHTS_NONE;
    trial_generate(t);
    const double *shifted = solve_shifted(t);
    if (!trial_fit(t))
        return true;
    double *predicted = trial_array(t, p->rows * p->targets, sizeof *predicted);
    for (layout kind = 0; kind < DOUBLE_LAYOUTS; kind++) {
        const linreg_matrix x = lay_out(t, kind, p->x, p->rows, p->columns);
        memset(predicted, 0xff, p->rows * p->targets * sizeof *predicted);
        const size_t before = allocations;
        assert_ok(linreg_predict(t->model, x, predicted, p->rows * p->targets));
        trial_expect(t, allocations == before, "layout %u allocates", kind);
        expect_predictions(t, kind, shifted, predicted);
    }
    return true;
}

static void test_digits_in_every_layout(void **state) {
    (void)state;
    run_trials(80, prediction_keeps_digits);
}

static double *whole_numbers(trial *t, size_t count) {
    double *values = trial_array(t, count, sizeof *values);
    for (size_t k = 0; k < count; k++)
        values[k] = round(10 * random_normal(&t->random));
    return values;
}

/* Whole numbers make every order of adding exact. One row holds a NaN, which stays in that row. */
static bool known_coefficients_are_exact(trial *t) {
    const size_t columns = trial_one_in(t, 4) ? trial_between(t, 200, 9000) : t->problem.columns;
    const size_t rows = columns < 200 ? t->problem.rows : trial_between(t, 1, 12);
    const size_t targets = t->problem.targets, spoilt = trial_between(t, 0, rows - 1);
    const double *w = whole_numbers(t, columns * targets), *b = whole_numbers(t, targets);
    double *x = whole_numbers(t, rows * columns), *predicted = whole_numbers(t, rows * targets + 1);
    x[spoilt * columns + trial_between(t, 0, columns - 1)] = NAN;
    const layout kind = (layout)(t->seed % LAYOUTS),
                 w_kind = (layout)trial_between(t, 0, LAYOUT_SELECTED_TWICE);
    assert_ok(linreg_model_from_coefficients(lay_out(t, w_kind, w, columns, targets),
                                             linreg_vector(b, targets), NULL, &t->model));
    const linreg_matrix view = lay_out(t, kind, x, rows, columns);
    const size_t before = allocations;
    const double beyond = predicted[rows * targets];
    assert_ok(linreg_predict(t->model, view, predicted, rows * targets + 1));
    trial_expect(t, allocations == before, "layout %u allocates", kind);
    trial_expect(t, predicted[rows * targets] == beyond, "it wrote past its results");
    for (size_t i = 0; i < rows; i++) {
        for (size_t k = 0; k < targets; k++) {
            double expected = b[k];
            for (size_t j = 0; j < columns; j++)
                expected += x[i * columns + j] * w[j * targets + k];
            assert_close(predicted[i * targets + k], expected, 0);
        }
    }
    return true;
}

static void test_known_coefficients_in_every_layout(void **state) {
    (void)state;
    run_trials(160, known_coefficients_are_exact);
}

/* y = (year - 2000)^3 exactly. In powers of the year its terms reach 2.4e10. */
static void test_powers_keep_their_digits(void **state) {
    (void)state;
    double years[41], y[41], predicted[41];
    for (size_t i = 0; i < 41; i++) {
        years[i] = 1990 + (double)i / 2;
        y[i] = pow(years[i] - 2000, 3);
    }
    linreg_options *options;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_degree(options, 3));
    assert_ok(linreg_fit(linreg_vector(years, 41), linreg_vector(y, 41), options, &model));
    for (size_t i = 0; i < 41; i++)
        years[i] += 0.1;
    assert_ok(linreg_predict(model, linreg_vector(years, 41), predicted, 41));
    /* About the means the terms are at most 2.4e8. */
    for (size_t i = 0; i < 41; i++)
        assert_close(predicted[i] - pow(years[i] - 2000, 3), 0, 2 * DBL_EPSILON * 2.4e8);
    linreg_model_free(model);
    linreg_options_free(options);
}

/* Each of these shapes takes whole calls of BLAS. */
static void test_large_batches(void **state) {
    (void)state;
    enum {
        CELLS = 300000
    };
    static double x[CELLS], w[3 * 300], predicted[3 * CELLS];
    for (size_t k = 0; k < CELLS; k++)
        x[k] = w[k % (3 * 300)] = (double)(k * k % 17);
    for (size_t trial = 0; trial < 12; trial++) {
        const size_t cols = (size_t[]){1, 10, 300}[trial % 3], rows = CELLS / cols;
        const size_t targets = trial / 3 % 2 ? 3 : 1;
        const size_t row_step = trial / 6 ? cols : 1, col_step = trial / 6 ? 1 : rows;
        linreg_model *model;
        assert_ok(linreg_model_from_coefficients(linreg_col_major(w, cols, targets),
                                                 linreg_vector(x + 1, targets), NULL, &model));
        assert_ok(linreg_predict(
            model, linreg_strided(x, rows, cols, (ptrdiff_t)row_step, (ptrdiff_t)col_step),
            predicted, rows * targets));
        for (size_t k = 0; k < rows * targets; k++) {
            double expected = x[1 + k % targets];
            for (size_t j = 0; j < cols; j++)
                expected += x[k / targets * row_step + j * col_step] * w[k % targets * cols + j];
            assert_close(predicted[k], expected, 0);
        }
        linreg_model_free(model);
    }
}

static void test_an_empty_batch_is_accepted(void **state) {
    (void)state;
    const double w[] = {1, 2};
    double untouched = 7;
    linreg_model *model;
    assert_ok(
        linreg_model_from_coefficients(linreg_vector(w, 2), linreg_vector(w, 1), NULL, &model));
    assert_ok(linreg_predict(model, linreg_row_major(w, 0, 2), &untouched, 1));
    assert_ok(linreg_predict(model, linreg_col_major(NULL, 0, 2), NULL, 0));
    assert_close(untouched, 7, 0);
    assert_fails(linreg_predict(model, linreg_row_major(w, 0, 3), NULL, 0), LINREG_ERROR_SHAPE,
                 "3 columns");
    linreg_model_free(model);
}

/* y is exactly 2^30 + 7 u / 3 - 5 v / 3, for x = 2^31 + (u, v). Its intercept is no larger than 16
   times y, but b + w.x would still cost several of its last places. */
static void test_a_target_that_is_far_from_0_too(void **state) {
    (void)state;
    enum {
        ROWS = 64
    };
    double x[2 * ROWS], y[ROWS], predicted[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        const double u = (double)(i % 8) * 0.375, v = (double)(i * i % 11) * 0.375;
        x[2 * i] = 0x1p31 + u;
        x[2 * i + 1] = 0x1p31 + v;
        y[i] = 0x1p30 + (7 * u - 5 * v) / 3;
    }
    linreg_model *model;
    assert_ok(linreg_fit(linreg_row_major(x, ROWS, 2), linreg_vector(y, ROWS), NULL, &model));
    assert_ok(linreg_predict(model, linreg_row_major(x, ROWS, 2), predicted, ROWS));
    for (size_t i = 0; i < ROWS; i++)
        assert_true(fabs(predicted[i] - y[i]) <= DBL_EPSILON * y[i]);
    linreg_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_digits_in_every_layout),
        cmocka_unit_test(test_known_coefficients_in_every_layout),
        cmocka_unit_test(test_powers_keep_their_digits),
        cmocka_unit_test(test_a_target_that_is_far_from_0_too),
        cmocka_unit_test(test_large_batches),
        cmocka_unit_test(test_an_empty_batch_is_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
