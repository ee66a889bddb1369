/* Degenerate problems. Most are small whole numbers, in columns that are copies and sums of each
   other and have mixed units. Each route must reach the objective that the closed form reaches from
   a square factor. */
#include "check.h"

#include <math.h>

enum {
    ROWS = 30,
    COLS = 14,
    PADDED_COLS = 300
};

typedef struct {
    size_t rows;
    double x[ROWS][COLS], y[ROWS];
} table;

static size_t below(uint64_t *state, size_t count) {
    return (size_t)(random_uniform(state) * (double)count) % count;
}

/* Every other column is moved by `offset`, and the units span 2^-octaves to 2^octaves. */
static table make_table(uint64_t seed, size_t rows, double offset, size_t octaves) {
    table t = {.rows = rows};
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < COLS; j++)
            t.x[i][j] = (double)below(&seed, 5) - 2;
        t.y[i] = t.x[i][0] - 2 * t.x[i][1] + random_normal(&seed);
    }
    for (size_t copies = 0; copies < 4; copies++) {
        const size_t a = below(&seed, COLS), b = below(&seed, COLS), c = below(&seed, COLS);
        for (size_t i = 0; i < rows; i++)
            t.x[i][a] = copies == 0 ? t.x[i][b] + t.x[i][c] : -t.x[i][b];
    }
    for (size_t j = 0; j < COLS; j++) {
        const int exponent = (int)below(&seed, 2 * octaves + 1) - (int)octaves;
        for (size_t i = 0; i < rows; i++)
            t.x[i][j] = ldexp(t.x[i][j] + (double)(j % 2) * offset, exponent);
    }
    return t;
}

/* Takes the coefficients of a model that must have converged, and frees it. */
static void take(linreg_model *model, double *w) {
    assert_true(linreg_model_converged(model));
    for (size_t j = 0; j < COLS; j++)
        w[j] = linreg_model_coefficients(model, 0)[j];
    linreg_model_free(model);
}

/* Rows past the table's own are zeros, which change nothing without an intercept. */
static void fit(const table *t, size_t rows, const linreg_options *options, double *w) {
    linreg_model *model;
    assert_ok(linreg_fit(linreg_row_major(t->x[0], rows, COLS), linreg_vector(t->y, rows), options,
                         &model));
    take(model, w);
}

static void fit_sparse(const table *t, const linreg_options *options, double *w) {
    int32_t starts[ROWS + 1], columns[ROWS * COLS];
    for (int32_t k = 0; k < ROWS * COLS; k++)
        columns[k] = k % COLS;
    for (int32_t i = 0; i <= ROWS; i++)
        starts[i] = i * COLS;
    linreg_model *model;
    assert_ok(linreg_fit(linreg_csr(t->x[0], starts, columns, t->rows * COLS, t->rows, PADDED_COLS),
                         linreg_vector(t->y, t->rows), options, &model));
    assert_int_equal(linreg_model_method(model), LINREG_METHOD_LSMR);
    take(model, w);
}

static double objective(const table *t, const double *w, double ridge) {
    double sum = 0;
    for (size_t i = 0; i < t->rows; i++) {
        double r = t->y[i], low = 0;
        for (size_t j = 0; j < COLS; j++) {
            const double term = t->x[i][j] * w[j];
            low -= fma(t->x[i][j], w[j], -term);
            r -= term;
        }
        sum += (r + low) * (r + low);
    }
    for (size_t j = 0; j < COLS; j++)
        sum += ridge * w[j] * w[j];
    return sum;
}

static linreg_options *without_intercept(void) {
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_intercept(options, false));
    return options;
}

static void lsmr_stays_off_a_dependence_in_mixed_units(void **state) {
    (void)state;
    linreg_options *options = without_intercept();
    for (uint64_t seed = 0; seed < 200; seed++) {
        const table t = make_table(seed, ROWS, 0, 12);
        double w[COLS], exact[COLS];
        fit(&t, ROWS, options, exact);
        fit_sparse(&t, options, w);
        assert_close(objective(&t, w, 0), objective(&t, exact, 0), 1e-8);
    }
    linreg_options_free(options);
}

static void lsmr_is_shortest_where_lengths_are_nearly_equal(void **state) {
    (void)state;
    linreg_options *options = without_intercept();
    for (uint64_t seed = 0; seed < 10; seed++) {
        const table t = make_table(seed, ROWS, 0, 0);
        double w[COLS], exact[COLS];
        fit(&t, ROWS, options, exact);
        fit_sparse(&t, options, w);
        for (size_t j = 0; j < COLS; j++)
            assert_true(fabs(w[j] - exact[j]) < 1e-8);
    }
    linreg_options_free(options);
}

static void a_wide_ridge_and_its_path_take_offsets_in_mixed_units(void **state) {
    (void)state;
    const double alphas[] = {1e4, 1e3, 100, 10, 1};
    linreg_options *options = without_intercept();
    assert_ok(linreg_options_set_ridge(options, 1));
    for (uint64_t seed = 0; seed < 100; seed++) {
        const table t = make_table(seed, 8, 1e6, 12);
        linreg_batch *path;
        assert_ok(linreg_fit_path(linreg_row_major(t.x[0], t.rows, COLS),
                                  linreg_vector(t.y, t.rows), linreg_none(), options, alphas, 5,
                                  &path));
        for (size_t k = 0; k < 5; k++) {
            double w[COLS], exact[COLS];
            linreg_model *model;
            assert_ok(linreg_options_set_ridge(options, alphas[k]));
            fit(&t, ROWS, options, exact);
            fit(&t, t.rows, options, w);
            assert_close(objective(&t, w, alphas[k]), objective(&t, exact, alphas[k]), 1e-8);
            assert_ok(linreg_batch_model(path, k, &model));
            take(model, w);
            assert_close(objective(&t, w, alphas[k]), objective(&t, exact, alphas[k]), 1e-8);
        }
        linreg_batch_free(path);
    }
    linreg_options_free(options);
}

/* The ridge is about 2^-29 of the data's squares, which is as weak as the rows' side takes. */
static void a_weak_wide_ridge_within_bounds_needs_no_refinement(void **state) {
    (void)state;
    const double lower[COLS] = {0}, ridge = 5e-7;
    linreg_options *options = without_intercept();
    assert_ok(linreg_options_set_ridge(options, ridge));
    assert_ok(linreg_options_set_bounds(options, lower, NULL, COLS));
    for (uint64_t seed = 0; seed < 50; seed++) {
        const table t = make_table(seed, 5, 0, 0);
        double w[COLS], exact[COLS];
        assert_ok(linreg_options_set_refinement(options, true));
        fit(&t, ROWS, options, exact);
        assert_ok(linreg_options_set_refinement(options, false));
        fit(&t, t.rows, options, w);
        for (size_t j = 0; j < COLS; j++)
            assert_true(fabs(w[j] - exact[j]) < 1e-10);
    }
    linreg_options_free(options);
}

/* Standardised copies tie for the same penalty. With few rows, the free features fit y exactly,
   and the bound leaves a loss that is all penalty. */
static void the_lasso_converges_on_ties_and_on_an_exact_fit(void **state) {
    (void)state;
    const double factors[COLS] = {1, 1, 1, 1, 1, 1};
    double lower[COLS] = {1}, w[COLS];
    for (size_t j = 1; j < COLS; j++)
        lower[j] = -INFINITY;
    linreg_options *options = without_intercept();
    assert_ok(linreg_options_set_standardize(options, true));
    for (uint64_t seed = 0; seed < 3000; seed++) {
        const table t = make_table(seed, 2 + seed % 5, 0, 4);
        assert_ok(linreg_options_set_elastic_net(options, pow(10, -(double)(seed % 4)), 1));
        if (seed == 2500) {
            assert_ok(linreg_options_set_penalty_factors(options, factors, COLS));
            assert_ok(linreg_options_set_bounds(options, lower, NULL, COLS));
        }
        fit(&t, t.rows, options, w);
    }
    linreg_options_free(options);
}

/* x is the identity, and y is a combination of the equalities' rows plus less than the L1 factor.
   So the answer is 0, where every breakpoint meets, and no pivot moves the point. */
static void pivots_end_where_every_breakpoint_meets(void **state) {
    (void)state;
    enum {
        SIZE = 48,
        EQUALITIES = 24
    };
    static double x[SIZE][SIZE];
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t random = seed;
        double y[SIZE], row[SIZE];
        linreg_options *options = without_intercept();
        assert_ok(linreg_options_set_elastic_net(options, 1.0 / SIZE, 1));
        for (size_t j = 0; j < SIZE; j++) {
            x[j][j] = 1;
            y[j] = 0.99 * ((double)below(&random, 2) * 2 - 1);
        }
        for (size_t k = 0; k < EQUALITIES; k++) {
            const double share = random_normal(&random);
            for (size_t j = 0; j < SIZE; j++) {
                row[j] = (double)below(&random, 3) - 1;
                y[j] += share * row[j];
            }
            assert_ok(linreg_options_add_equality(options, row, SIZE, 0));
        }
        linreg_model *model;
        assert_ok(linreg_fit(linreg_row_major(x[0], SIZE, SIZE), linreg_vector(y, SIZE), options,
                             &model));
        for (size_t j = 0; j < SIZE; j++)
            assert_true(linreg_model_coefficients(model, 0)[j] == 0);
        linreg_model_free(model);
        linreg_options_free(options);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lsmr_stays_off_a_dependence_in_mixed_units),
        cmocka_unit_test(lsmr_is_shortest_where_lengths_are_nearly_equal),
        cmocka_unit_test(a_wide_ridge_and_its_path_take_offsets_in_mixed_units),
        cmocka_unit_test(a_weak_wide_ridge_within_bounds_needs_no_refinement),
        cmocka_unit_test(the_lasso_converges_on_ties_and_on_an_exact_fit),
        cmocka_unit_test(pivots_end_where_every_breakpoint_meets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
