/* Growing windows that the tiles don't take, which are fitted from a summary. */
#include "batches.h"
#include "structured.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 320,
    COLS = 4,
    FITS = 40
};

static linreg_options *options;
static double x[ROWS][COLS], y[ROWS][2], weights[ROWS];
static size_t starts[FITS], ends[FITS];

/* The windows step by 0 to 3 rows, and pass from one series to the next at 256. */
static int set_up(void **state) {
    (void)state;
    uint64_t seed = 5;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < COLS; j++)
            x[i][j] = 2 * random_uniform(&seed) - 0.5;
        y[i][0] = 1 + 2 * x[i][0] - x[i][1] + random_normal(&seed);
        y[i][1] = x[i][2] + x[i][3] + random_normal(&seed);
        weights[i] = i % 11 == 0 ? 0 : 1 + random_uniform(&seed);
    }
    for (size_t fit = 0; fit < FITS; fit++)
        ends[fit] = fit == 0 ? 230 : ends[fit - 1] + fit % 4;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_threads(options, 2));
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    linreg_options_free(options);
    return 0;
}

static batch_case windows(bool weighted) {
    return (batch_case){linreg_row_major(x[0], ROWS, COLS),
                        linreg_row_major(y[0], ROWS, 2),
                        weighted ? linreg_vector(weights, ROWS) : linreg_none(),
                        ROWS,
                        2,
                        NULL,
                        starts,
                        ends,
                        FITS,
                        options,
                        .floor = 1,
                        .elsewhere = 1};
}

static void assert_agrees(void) {
    for (int weighted = 0; weighted < 2; weighted++) {
        const batch_case c = windows(weighted);
        assert_batch_agrees(&c);
    }
}

static void test_penalties_and_constraints(void **state) {
    (void)state;
    assert_ok(linreg_options_set_ridge(options, 3));
    assert_ok(linreg_options_set_penalty_factors(options, (double[]){1, 0, 2, 1}, COLS));
    assert_agrees();
    assert_ok(linreg_options_add_equality(options, (double[]){1, 1, 0, 0}, COLS, 1));
    assert_agrees();
    assert_ok(linreg_options_set_elastic_net(options, 0.02, 1));
    assert_agrees();
    assert_ok(linreg_options_set_ridge(options, 0));
    assert_ok(linreg_options_set_bounds(options, (double[COLS]){0}, NULL, COLS));
    assert_agrees();
    assert_ok(linreg_options_set_intercept(options, false));
    assert_agrees();
}

/* Their single fits are not refined, and so have a digit less than the summary's. */
static void test_textbook_solvers(void **state) {
    (void)state;
    static const linreg_solver solvers[] = {LINREG_SOLVER_AUTO, LINREG_SOLVER_QR,
                                            LINREG_SOLVER_SVD};
    const batch_case c = windows(true);
    double *w[3];
    for (size_t k = 0; k < 3; k++) {
        assert_ok(linreg_options_set_solver(options, solvers[k]));
        linreg_batch *batch = batch_of(&c);
        w[k] = batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE);
        linreg_batch_free(batch);
        for (size_t cell = 0; cell < (size_t)FITS * (1 + COLS); cell++)
            assert_close(w[k][cell] + 4, w[0][cell] + 4, 1e-14);
    }
    for (size_t k = 0; k < 3; k++)
        free(w[k]);
}

/* With an instrument to spare, with none, with a timestamp's square, and with a dependent pair. */
static void test_instruments(void **state) {
    (void)state;
    for (size_t i = 0; i < ROWS; i++)
        x[i][1] += x[i][2] - 0.5 * x[i][3] + 0.3 * y[i][0];
    assert_ok(linreg_options_set_formula(options, "~ x0 | x1 ~ x2 + x3"));
    assert_agrees();
    assert_ok(linreg_options_set_formula(options, "~ x0 + I(2 * x0) | x1 ~ x2"));
    assert_agrees();
    for (size_t i = 0; i < ROWS; i++)
        x[i][0] = 1.7e9 + (double)i;
    assert_ok(linreg_options_set_formula(options, "~ x0 + I(x0^2) | x1 ~ x2 + x3"));
    assert_agrees();
}

/* The single fit's descent stops at its tolerance, while a summary's active set is exact. */
static void test_the_lasso(void **state) {
    (void)state;
    assert_ok(linreg_options_set_elastic_net(options, 0.05, 1));
    assert_ok(linreg_options_set_tolerance(options, 1e-15));
    const batch_case c = windows(false);
    linreg_batch *batch = batch_of(&c);
    double *w = batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE);
    for (size_t fit = 0; fit < FITS; fit++) {
        linreg_model *model;
        assert_ok(linreg_fit(linreg_row_major(x[0], ends[fit], COLS),
                             linreg_row_major(y[0], ends[fit], 2), options, &model));
        for (size_t j = 0; j < COLS; j++)
            assert_close(w[fit * (1 + COLS) + 1 + j], linreg_model_coefficients(model, 0)[j], 1e-9);
        linreg_model_free(model);
    }
    free(w);
    linreg_batch_free(batch);
}

/* Known variances keep these from the tiles. One pass alone would lose 4 digits or more in each. */
static void test_hard_columns(void **state) {
    (void)state;
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_KNOWN));
    for (size_t i = 0; i < ROWS; i++) {
        x[i][1] = x[i][0] + 1e-4 * x[i][1];
        x[i][3] = 1.7e9 + (double)i;
        y[i][1] = 0.3 + 1.7 * x[i][0] - x[i][2] + 1e-11 * y[i][1];
    }
    assert_agrees();
    assert_ok(linreg_options_set_formula(options, "x0 + x3 + I(x3^2) + I(x3^3)"));
    assert_agrees();
}

/* Each column is in units of its own, which the tiles can't hold, and keeps growing. */
static void test_extreme_sizes(void **state) {
    (void)state;
    static const double units[COLS] = {1e-120, 1e90, 3e-9, 700};
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < COLS; j++)
            x[i][j] *= units[j] * exp2((double)i / 16);
        y[i][0] *= 1e-30 * (double)i;
        weights[i] *= 1e20 * exp2((double)i / 8);
    }
    assert_agrees();
}

static void test_an_exact_fit(void **state) {
    (void)state;
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_KNOWN));
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < COLS; j++)
            x[i][j] = floor(100 * x[i][j]);
        y[i][0] = 3 + 2 * x[i][0] - x[i][1];
    }
    const batch_case c = windows(true);
    linreg_batch *batch = batch_of(&c);
    double *w = batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
           *squares = batch_stats(batch, 0, LINREG_STAT_RSS);
    for (size_t fit = 0; fit < FITS; fit++) {
        assert_memory_equal(w + fit * (1 + COLS), ((double[]){3, 2, -1, 0, 0}), 5 * sizeof *w);
        assert_true(squares[fit] == 0);
    }
    free(w);
    free(squares);
    linreg_batch_free(batch);
}

/* A column wakes, a dependence ends, and a value and a weight dwarf those before them. */
static void test_changes_of_rank_and_scale(void **state) {
    (void)state;
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_KNOWN));
    for (size_t i = 0; i < ROWS; i++) {
        x[i][1] = i < 245 ? 0 : x[i][1];
        x[i][2] = x[i][2] > 0.5;
        x[i][3] = i < 270 ? 1 - x[i][2] : x[i][3];
    }
    x[262][0] = 1e3;
    x[284][1] = 1e15;
    weights[279] = 1e3;
    assert_agrees();
}

/* White's errors come from the tiles' fourth moments. */
static void test_every_structure(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < (uint64_t)4 * STRUCTURE_COUNT; seed++) {
        const linreg_covariance white = seed % 2 ? LINREG_COVARIANCE_HC0 : LINREG_COVARIANCE_HC1;
        const bool known = seed < (uint64_t)2 * STRUCTURE_COUNT;
        assert_ok(linreg_options_set_covariance(options, known ? LINREG_COVARIANCE_KNOWN : white));
        structured s =
            structured_make((structured){(structure)(seed % STRUCTURE_COUNT), ROWS, 1 + seed % 7,
                                         1 + seed % 5 / 3, seed % 3 == 0, seed, .x = NULL});
        assert_ok(linreg_options_set_intercept(options, seed % 4 != 3));
        assert_batch_agrees(&(batch_case){structured_x(&s), structured_y(&s),
                                          structured_weights(&s), ROWS, s.targets, NULL, starts,
                                          ends, FITS, options, .floor = 1});
        structured_free(&s);
    }
}

/* Neither the threads nor a later row change a bit, and a bad cell names the first fit it is in. */
static void test_what_a_fit_depends_on(void **state) {
    (void)state;
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_KNOWN));
    const batch_case c = windows(false);
    double *errors[2];
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_options_set_threads(options, 1 + 4 * k));
        linreg_batch *batch = batch_of(&c);
        errors[k] = batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR);
        linreg_batch_free(batch);
        x[ends[29]][0] = 1e15;
    }
    assert_memory_equal(errors[0], errors[1], sizeof(double[30][1 + COLS]));
    free(errors[0]);
    free(errors[1]);
    linreg_batch *refused;
    x[ends[25]][2] = NAN;
    assert_fails(linreg_fit_windows(c.x, c.y, c.weights, starts, ends, FITS, options, &refused),
                 LINREG_ERROR_NOT_FINITE, "in fit 26, x[267, 2] is NaN");
}

/* Factors of 1 keep the ridge from the tiles, and change nothing. Rows leave from row 265. */
static void test_a_half_life_agrees_with_the_tiles(void **state) {
    (void)state;
    double *w[2], *squares[2];
    assert_ok(linreg_options_set_ridge(options, 0.5));
    assert_ok(linreg_options_set_half_life(options, 3));
    const batch_case c = windows(true);
    for (size_t k = 0; k < 2; k++) {
        linreg_batch *batch;
        assert_ok(linreg_fit_rolling(c.x, c.y, c.weights, INFINITY, options, &batch));
        w[k] = batch_term_stats(batch, 1, LINREG_TERM_ESTIMATE);
        squares[k] = batch_stats(batch, 1, LINREG_STAT_RSS);
        linreg_batch_free(batch);
        assert_ok(linreg_options_set_penalty_factors(options, (double[]){1, 1, 1, 1}, COLS));
    }
    for (size_t row = 10; row < ROWS; row++) {
        assert_close(w[1][row * (1 + COLS) + 3] + 10, w[0][row * (1 + COLS) + 3] + 10, 1e-14);
        assert_close(squares[1][row], squares[0][row], 1e-12);
    }
    for (size_t k = 0; k < 2; k++) {
        free(w[k]);
        free(squares[k]);
    }
}

static bool count_refinements(const linreg_progress *progress, void *count) {
    *(size_t *)count += progress->stage == LINREG_STAGE_REFINE;
    return true;
}

/* Only a fit that reads its rows reports that it refines, and it does so at least once. */
static void test_few_fits_read_their_rows(void **state) {
    (void)state;
    enum {
        MANY = 4000
    };
    static double xs[MANY], ys[MANY];
    uint64_t seed = 1;
    for (size_t i = 0; i < MANY; i++) {
        xs[i] = 1e3 * random_normal(&seed);
        ys[i] = random_normal(&seed);
    }
    size_t count = 0;
    linreg_batch *batch;
    assert_ok(linreg_options_set_threads(options, 1));
    assert_ok(linreg_options_set_progress(options, count_refinements, &count));
    assert_ok(linreg_options_set_bounds(options, (double[]){0}, NULL, 1));
    assert_ok(linreg_fit_rolling(linreg_vector(xs, MANY), linreg_vector(ys, MANY), linreg_none(),
                                 INFINITY, options, &batch));
    assert_in_range(count, 64, MANY / 4);
    linreg_batch_free(batch);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_penalties_and_constraints),
        TEST(test_textbook_solvers),
        TEST(test_instruments),
        TEST(test_the_lasso),
        TEST(test_hard_columns),
        TEST(test_extreme_sizes),
        TEST(test_an_exact_fit),
        TEST(test_changes_of_rank_and_scale),
        TEST(test_every_structure),
        TEST(test_what_a_fit_depends_on),
        TEST(test_a_half_life_agrees_with_the_tiles),
        TEST(test_few_fits_read_their_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
