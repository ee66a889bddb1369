/* Properties of inference on random data, and how its calls refuse. */
#include "figures.h"

#include <string.h>

enum {
    MOST_ROWS = 1500,
    MOST_COLS = 300
};

static double x[MOST_ROWS * MOST_COLS], y[MOST_ROWS], w[MOST_ROWS];

static size_t random_below(uint64_t *seed, size_t limit) {
    return (size_t)(random_uniform(seed) * (double)limit);
}

static void fill(uint64_t *seed, size_t rows, size_t cols) {
    for (size_t i = 0; i < rows; i++) {
        y[i] = random_normal(seed);
        w[i] = pow(10, 4 * random_uniform(seed));
        for (size_t j = 0; j < cols; j++)
            x[i * cols + j] = random_normal(seed);
    }
}

/* The last column becomes a combination of the first two. Then each gets its own unit and, with an
   intercept, an offset, which leaves the dependence true only to within rounding. */
static void entangle(uint64_t *seed, size_t rows, size_t cols, bool intercept) {
    for (size_t i = 0; i < rows; i++)
        x[i * cols + cols - 1] = 0.7 * x[i * cols] - 1.3 * x[i * cols + 1];
    for (size_t j = 0; j < cols; j++) {
        const double unit = pow(10, 8 * random_uniform(seed) - 4);
        const double offset = intercept ? pow(10, 6 * random_uniform(seed)) : 0;
        for (size_t i = 0; i < rows; i++)
            x[i * cols + j] = (x[i * cols + j] + offset) * unit;
    }
}

static void training_rows_are_estimable_and_others_not(void **state) {
    (void)state;
    for (uint64_t trial = 0; trial < 300; trial++) {
        uint64_t seed = trial;
        const size_t cols = 4 + random_below(&seed, 8), last = cols - 1;
        const size_t rows = cols + 3 + random_below(&seed, trial % 10 ? 20 : 1000);
        fill(&seed, rows, cols);
        entangle(&seed, rows, cols, trial % 3 != 0);
        assert_ok(linreg_options_set_intercept(options, trial % 3 != 0));
        assert_ok(fit_views(linreg_row_major(x, rows, cols), linreg_vector(y, rows),
                            trial % 2 ? linreg_vector(w, rows) : linreg_none()));
        const double *errors = of_terms(LINREG_TERM_STD_ERROR);
        for (size_t j = 0; j < cols; j++)
            assert_true(isnan(errors[1 + j]) == (j < 2 || j == last));
        x[last] += 1e-3 * of_terms(LINREG_TERM_SD)[1 + last];
        assert_true(isnan(reaches(x, rows)[0]));
        for (size_t i = 1; i < rows; i++)
            assert_true(figures[i] > 0);
    }
}

static void a_rank_tolerance_still_accepts_the_training_rows(void **state) {
    (void)state;
    uint64_t seed = 1;
    fill(&seed, 50, 2);
    for (size_t i = 0; i < 50; i++)
        x[2 * i + 1] = x[2 * i] + 1e-5 * x[2 * i + 1];
    assert_ok(linreg_options_set_rank_tolerance(options, 1e-4));
    assert_ok(fit(x, y, 50, 2));
    assert_int_equal(linreg_model_rank(model), 2);
    x[1] += 0.1;
    assert_true(isnan(reaches(x, 50)[0]));
    for (size_t i = 1; i < 50; i++)
        assert_true(figures[i] > 0);
}

/* Enough columns for several panels, and rows for several blocks; then more columns than rows. */
static void leverages_add_up_to_the_rank(void **state) {
    (void)state;
    const size_t sizes[] = {MOST_ROWS, 40};
    for (const size_t *rows = sizes; rows < sizes + 2; rows++) {
        uint64_t seed = 2;
        fill(&seed, *rows, MOST_COLS);
        assert_ok(fit(x, y, *rows, MOST_COLS));
        const double *leverages = of_rows(LINREG_ROW_LEVERAGE, x, y, *rows);
        double sum = 0;
        for (size_t i = 0; i < *rows; i++)
            sum += leverages[i];
        assert_close(sum, fmin((double)*rows, 1 + MOST_COLS), 1e-13);
    }
}

/* Dropping a term raises the residual sum of squares by t^2 sigma^2. */
static void t_is_what_dropping_the_term_costs(void **state) {
    (void)state;
    uint64_t seed = 3;
    fill(&seed, 400, MOST_COLS);
    assert_ok(fit(x, y, 400, MOST_COLS));
    const double *t = of_terms(LINREG_TERM_T_VALUE), ends[] = {t[MOST_COLS], t[1]};
    const double squares = overall(LINREG_STAT_RSS), sigma = overall(LINREG_STAT_SIGMA);
    for (size_t first = 0; first < 2; first++) {
        assert_ok(fit_views(linreg_strided(x + first, 400, MOST_COLS - 1, MOST_COLS, 1),
                            linreg_vector(y, 400), linreg_none()));
        assert_close(overall(LINREG_STAT_RSS), squares + pow(ends[first] * sigma, 2), 1e-12);
    }
}

static const double d_x[] = {0, 1, 2, 3}, d_y[] = {1, 3, 2, 5};
#define D_VIEWS linreg_vector(d_x, 4), linreg_vector(d_y, 4), linreg_none()

static linreg_status try_intervals(linreg_interval kind, double level, size_t length) {
    return linreg_predict_intervals(model, kind, level, linreg_vector(d_x, 4), linreg_none(),
                                    figures, upper_figures, length);
}

/* Every classical call fails in the same way, given this much room for its answer. */
static void assert_arrays_fail(size_t room, linreg_status status, const char *why) {
    double *out = figures;
    assert_fails(linreg_model_term_stats(model, 0, LINREG_TERM_VIF, out, room), status, why);
    assert_fails(linreg_model_covariance(model, 0, out, room), status, why);
    assert_fails(linreg_model_term_intervals(model, 0, 0.9, out, out + 2, room), status, why);
    assert_fails(try_intervals(LINREG_INTERVAL_CONFIDENCE, 0.9, room), status, why);
    assert_fails(linreg_model_row_stats(model, 0, LINREG_ROW_LEVERAGE, D_VIEWS, out, room), status,
                 why);
    assert_fails(linreg_model_robust_std_errors(model, 0, LINREG_ROBUST_HC0, D_VIEWS, out, room),
                 status, why);
}

static void other_models_say_why_not(void **state) {
    (void)state;
    const linreg_status no = LINREG_ERROR_UNSUPPORTED;
    assert_ok(linreg_model_from_coefficients(linreg_vector(LIST(2), 1), linreg_vector(LIST(1), 1),
                                             NULL, &model));
    assert_arrays_fail(4, no, "known coefficients");
    assert_fails(linreg_model_stat(model, 0, LINREG_STAT_R2, figures), no, "known");
    assert_fails(linreg_model_term_stats(model, 0, LINREG_TERM_MEAN, figures, 2), no, "known");
    assert_fails(linreg_model_ranking(model, 0, &(size_t){0}, 1), no, "known");
    assert_figures(of_terms(LINREG_TERM_ESTIMATE), 1, 2);
    assert_figures(of_rows(LINREG_ROW_RESIDUAL, d_x, d_y, 4), 0, 0, -3, -2);

    assert_ok(linreg_options_set_ridge(options, 5));
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_arrays_fail(4, no, "penalised");
    assert_fails(linreg_model_stat(model, 0, LINREG_STAT_AIC, figures), no, "penalised");
    assert_close(overall(LINREG_STAT_R2), 1 - (2.7 + 5 * 0.55 * 0.55) / 8.75, 1e-14);
    assert_figures(of_terms(LINREG_TERM_STANDARDIZED), NAN, 0.55 * sqrt(5 / 8.75));
    assert_true(overall(LINREG_STAT_CONDITION) >= 1 && overall(LINREG_STAT_DIGITS) > 12);

    assert_ok(linreg_options_set_ridge(options, 0));
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_GRADIENT_DESCENT));
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_arrays_fail(4, no, "iterative");
    assert_close(overall(LINREG_STAT_RSS), 2.7, 1e-9);
    assert_true(isnan(overall(LINREG_STAT_CONDITION)) && overall(LINREG_STAT_ITERATIONS) >= 1);
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    double *out = figures;
    assert_arrays_fail(4, LINREG_ERROR_ARGUMENT, "model is NULL");
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_arrays_fail(1, LINREG_ERROR_SHAPE, "room for 1");
    assert_refused(linreg_model_stat(model, 1, LINREG_STAT_R2, out), "no target 1");
    assert_refused(linreg_model_stat(model, 0, LINREG_STAT_R2, NULL), "out is NULL");
    assert_refused(linreg_model_ranking(model, 0, NULL, 1), "terms is NULL");
    assert_refused(linreg_model_stat(model, 0, (linreg_stat)99, out), "99");
    assert_refused(linreg_model_term_stats(model, 0, (linreg_term_stat)8, out, 2), "8");
    assert_refused(linreg_model_row_stats(model, 0, (linreg_row_stat)5, D_VIEWS, out, 4), "5");
    assert_refused(linreg_model_robust_std_errors(model, 0, (linreg_robust)4, D_VIEWS, out, 2),
                   "4");
    assert_refused(try_intervals((linreg_interval)2, 0.9, 4), "2");
    assert_refused(try_intervals(LINREG_INTERVAL_PREDICTION, 95, 4), "level is 95");
    assert_refused(linreg_model_term_intervals(model, 0, NAN, out, out + 2, 2), "level");
}

static linreg_status try_rows(linreg_row_stat stat, const double *xs, const double *ys,
                              size_t rows) {
    return linreg_model_row_stats(model, 0, stat, linreg_vector(xs, rows), linreg_vector(ys, rows),
                                  linreg_none(), figures, rows);
}

static void bad_data_is_refused(void **state) {
    (void)state;
    assert_ok(fit(d_x, d_y, 4, 1));
    assert_fails(try_rows(LINREG_ROW_LEVERAGE, d_x, d_y, 3), LINREG_ERROR_SHAPE, "the fit had 4");
    for (linreg_row_stat stat = LINREG_ROW_RESIDUAL; stat <= LINREG_ROW_COOKS_DISTANCE; stat++) {
        assert_fails(try_rows(stat, LIST(0, 1, INFINITY, 3), d_y, 4), LINREG_ERROR_NOT_FINITE,
                     "x[2, 0] is infinite");
        assert_fails(try_rows(stat, d_x, LIST(1, NAN, 2, 5), 4), LINREG_ERROR_NOT_FINITE,
                     "y[1, 0] is NaN");
    }
    assert_fails(try_rows(LINREG_ROW_RESIDUAL, LIST(1e308), LIST(-1e308), 1), LINREG_ERROR_LIMIT,
                 "overflows");
    assert_ok(fit(LIST(0, 1e-100, 2e-100, 3e-100), LIST(1e160, 3e160, 2e160, 5e160), 4, 1));
    assert_fails(try_rows(LINREG_ROW_LEVERAGE, LIST(0, 0, 0, 1e300), d_y, 4), LINREG_ERROR_SHAPE,
                 "not spread");
    assert_fails(linreg_model_stat(model, 0, LINREG_STAT_RSS, figures), LINREG_ERROR_LIMIT,
                 "overflows");
    assert_fails(linreg_model_covariance(model, 0, figures, 4), LINREG_ERROR_LIMIT, "overflows");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(training_rows_are_estimable_and_others_not),
        FIXTURE_TEST(a_rank_tolerance_still_accepts_the_training_rows),
        FIXTURE_TEST(leverages_add_up_to_the_rank),
        FIXTURE_TEST(t_is_what_dropping_the_term_costs),
        FIXTURE_TEST(other_models_say_why_not),
        FIXTURE_TEST(bad_arguments_are_refused),
        FIXTURE_TEST(bad_data_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
