/* A narrow fit of many rows checks its weights and finds its missing cells in the pass that adds it
   up. It must give what the present rows alone give, which as a selection are counted beforehand.
 */
#include "fixture.h"

#include <math.h>
#include <string.h>

enum {
    ROWS = 70003,
    WIDTH = 4 /* two features, y and the weight */
};

static double cells[ROWS][WIDTH];
static size_t kept[ROWS];

static void make_rows(double weight_unit) {
    uint64_t seed = 7;
    for (size_t i = 0; i < ROWS; i++) {
        const double a = random_uniform(&seed), b = 1e9 + floor(1000 * random_uniform(&seed));
        const double y = 3 * a - (b - 1e9) / 100 + random_uniform(&seed);
        const double row[WIDTH] = {a, b, y, weight_unit * (double)(1 + i % 5)};
        memcpy(cells[i], row, sizeof row);
    }
}

static linreg_matrix columns(size_t first, size_t count) {
    return linreg_strided(cells[0] + first, ROWS, count, WIDTH, 1);
}

static linreg_status fit_all(bool weighted) {
    return fit_views(columns(0, 2), columns(2, 1), weighted ? columns(3, 1) : linreg_none());
}

static void assert_fits_present_rows(bool weighted, bool skips) {
    size_t present = 0, missing = 0;
    for (size_t i = 0; i < ROWS; i++) {
        bool gap = false;
        for (size_t j = 0; skips && j < 3u + weighted; j++)
            gap |= isnan(cells[i][j]) != 0;
        missing += gap;
        if (!gap && (!weighted || cells[i][3] > 0))
            kept[present++] = i;
    }
    linreg_model *expected;
    assert_ok(linreg_options_set_skip_missing(options, skips));
    assert_ok(linreg_fit_weighted(linreg_select_rows(columns(0, 2), kept, present),
                                  linreg_select_rows(columns(2, 1), kept, present),
                                  weighted ? linreg_select_rows(columns(3, 1), kept, present)
                                           : linreg_none(),
                                  options, &expected));
    assert_ok(fit_all(weighted));
    const double *w = linreg_model_coefficients(expected, 0);
    assert_model(3, LIST(linreg_model_intercept(expected, 0), w[0], w[1]));
    assert_int_equal(linreg_model_skipped_rows(model), missing);
    for (linreg_stat stat = LINREG_STAT_ROWS; stat <= LINREG_STAT_BIC; stat++) {
        double value = 0, wanted = 0;
        assert_int_equal(linreg_model_stat(model, 0, stat, &value),
                         linreg_model_stat(expected, 0, stat, &wanted));
        assert_close(value, wanted, 1e-11);
    }
    linreg_model_free(expected);
}

static void weights_of_any_size(void **state) {
    (void)state;
    const double units[] = {1, 1e-20, 1e300, 1e-310};
    for (size_t k = 0; k < 4; k++) {
        make_rows(units[k]);
        for (size_t i = k; i < ROWS; i += 9) {
            cells[i][3] = 0;
            cells[i][i % 3] = i % 2 ? NAN : -INFINITY;
        }
        assert_fits_present_rows(true, false);
    }
}

/* The sandwich reads the rows again, by the marks that the first pass left. */
static void missing_cells(void **state) {
    (void)state;
    make_rows(1);
    for (size_t i = 0; i < ROWS; i += 1 + i % 13) {
        cells[i][3] = i % 3 ? -1 : 0;
        cells[i][i % WIDTH] = NAN;
    }
    cells[ROWS - 1][2] = NAN;
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1));
    assert_fits_present_rows(false, true);
    assert_fits_present_rows(true, true);
}

static void a_column_that_leaves_its_shift(void **state) {
    (void)state;
    make_rows(1);
    cells[1][1] = 0.1;
    cells[2][0] = NAN;
    assert_fits_present_rows(true, true);
}

static void refusals_name_the_row(void **state) {
    (void)state;
    make_rows(1);
    cells[69000][3] = -2;
    assert_refused(fit_all(true), "weights[69000, 0] is negative");
    cells[68000][3] = INFINITY;
    assert_fails(fit_all(true), LINREG_ERROR_NOT_FINITE, "weights[68000, 0] is infinite");
    cells[5][3] = NAN;
    assert_fails(fit_all(true), LINREG_ERROR_NOT_FINITE, "weights[5, 0] is NaN");
    assert_ok(linreg_options_set_skip_missing(options, true));
    cells[68000][0] = NAN;
    assert_refused(fit_all(true), "weights[69000, 0] is negative");
    cells[69500][1] = INFINITY;
    assert_fails(fit_all(false), LINREG_ERROR_NOT_FINITE, "x[69500, 1] is infinite");
    for (size_t i = 0; i < ROWS; i++)
        cells[i][2] = NAN;
    assert_refused(fit_all(false), "all 70003 rows have a missing cell");
}

/* The rows come round often enough to give every thread some. */
static void the_same_bits_on_any_threads(void **state) {
    (void)state;
    make_rows(0.3);
    for (size_t i = 0; i < ROWS; i += 11)
        cells[i][i % WIDTH] = NAN;
    linreg_matrix views[3];
    linreg_matrix parts[3][8];
    for (size_t v = 0; v < 3; v++) {
        for (size_t k = 0; k < 8; k++)
            parts[v][k] = v == 0 ? columns(0, 2) : columns(1 + v, 1);
        views[v] = linreg_stack(parts[v], 8);
    }
    double found[2][3];
    assert_ok(linreg_options_set_skip_missing(options, true));
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_options_set_threads(options, 1 + 2 * k));
        assert_ok(fit_views(views[0], views[1], views[2]));
        assert_int_equal(linreg_model_skipped_rows(model), 8 * (ROWS / 11 + 1));
        memcpy(found[k], linreg_model_coefficients(model, 0), 2 * sizeof(double));
        assert_ok(linreg_model_stat(model, 0, LINREG_STAT_BIC, &found[k][2]));
    }
    assert_memory_equal(found[0], found[1], sizeof *found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(weights_of_any_size), FIXTURE_TEST(missing_cells),
        FIXTURE_TEST(a_column_that_leaves_its_shift), FIXTURE_TEST(refusals_name_the_row),
        FIXTURE_TEST(the_same_bits_on_any_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
