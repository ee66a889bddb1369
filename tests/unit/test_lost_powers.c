/* Powers of timestamps by the routes that take no origin: right, or refused. */
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    ROWS = 60,
    WIDE = 260
};

static const double timestamp = 1.7e9;
static double x[ROWS][3], y[ROWS];

/* y is a parabola with a mean of 0 and no trend, and z is an instrument for its curvature. */
static void make_rows(double offset) {
    for (size_t i = 0; i < ROWS; i++) {
        const double d = (double)(i % 20) - 9.5;
        memcpy(x[i], LIST(offset + d, (double)(i % 3), d * d + (double)(i % 2)), sizeof *x);
        y[i] = (d * d - 33.25) / 57;
    }
}

static void describe(const char *formula) {
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_numeric(options, "t", 0));
    assert_ok(linreg_options_add_category(options, "g", (const char *[]){"a", "b", "c"}, 3));
    assert_ok(linreg_options_add_numeric(options, "z", 0));
    assert_ok(linreg_options_set_formula(options, formula));
}

#define VIEWS linreg_row_major(x[0], ROWS, 3), linreg_vector(y, ROWS), linreg_none()
#define assert_lost(call) assert_fails(call, LINREG_ERROR_DEPENDENT, "centre it, or use poly()")

/* The fit is the parabola times `share`. */
static void assert_fits(double share, double tolerance) {
    double predicted[ROWS];
    assert_ok(fit_views(VIEWS));
    assert_ok(linreg_predict(model, linreg_row_major(x[0], ROWS, 3), predicted, ROWS));
    for (size_t i = 0; i < ROWS; i++)
        assert_close(predicted[i] - share * y[i], 0, tolerance);
}

/* From 10 to 1e10 away from 0, no fit is wrong. The near ones are made, and the far ones refused.
 */
static void assert_right_or_refused(void) {
    for (int half_digits = 2; half_digits <= 20; half_digits++) {
        make_rows(floor(pow(10, half_digits / 2.0)));
        if (half_digits <= 8 || (half_digits < 18 && fit_views(VIEWS) == LINREG_OK)) {
            assert_fits(1, 1e-4);
        } else {
            assert_lost(fit_views(VIEWS));
            assert_place(LINREG_NOWHERE, 0);
        }
    }
}

static void a_slight_penalty_or_a_far_bound_decides_nothing(void **state) {
    (void)state;
    for (int route = 0; route < 6; route++) {
        describe("t + I(t^2)");
        assert_ok(route < 3   ? linreg_options_set_elastic_net(options, 1e-60, route ? 1 : 0.5)
                  : route < 5 ? linreg_options_set_ridge(options, 1e-60)
                              : linreg_options_set_bounds(options, LIST(-1e30, -1e30), NULL, 2));
        assert_ok(linreg_options_set_standardize(options, route == 2 || route == 3));
        assert_ok(linreg_options_set_loss(options,
                                          route < 4 ? LINREG_LOSS_SQUARED : LINREG_LOSS_HUBER, 0));
        for (int digits = 1; digits <= 10; digits++) {
            make_rows(pow(10, digits));
            assert_fits(1, digits < 4 ? 1e-4 : 1e-12);
        }
    }
}

static void instrumented_absorbed_and_computed_powers(void **state) {
    (void)state;
    const char *const formulas[] = {"t | I(t^2) ~ z",
                                    "g:t + g:I(t^2) | g",
                                    "I(t^2) | g[t]",
                                    "z | g[t, I(2 * t * t)]",
                                    "t + I(2 * t * t)",
                                    "I(t / 60) + I(0.5 * t^2)",
                                    "t + I((t + 1)^2)",
                                    "I(t * (t - 3) / 7) + I(2 - t)",
                                    "abs(t) + I(abs(t)^2)",
                                    "t + t:I(t + 1)",
                                    "z | g[I(t / 7), I((t / 7)^2)]"};
    for (size_t k = 0; k < sizeof formulas / sizeof *formulas; k++) {
        describe(formulas[k]);
        assert_right_or_refused();
    }
    describe("z | g[t, I(t^2)]");
    assert_fits(1, 1e-13);
    describe("t | z ~ I(t^2)");
    assert_lost(fit_views(VIEWS));
    describe("t + I(t^3)");
    assert_lost(fit_views(VIEWS));
}

static void over_256_features(void **state) {
    (void)state;
    static double wide[WIDE + ROWS][WIDE], heights[WIDE + ROWS];
    for (size_t i = 0; i < WIDE + ROWS; i++) {
        wide[i][0] = timestamp + (double)(i % 5);
        heights[i] = pow((double)(i % 5) - 2, 2);
    }
    assert_ok(linreg_options_set_formula(options, ". + I(x0^2)"));
    assert_ok(linreg_options_set_ridge(options, 1e-30));
    assert_lost(fit(wide[0], heights, WIDE + ROWS, WIDE));
    assert_ok(linreg_options_set_ridge(options, 1));
    assert_ok(fit(wide[0], heights, WIDE + ROWS, WIDE));
}

/* The parabola needs a coefficient of 6e7 for t, unless t^2 and t^3 can make it between them. */
static void a_penalty_that_forbids_the_curve_is_no_refusal(void **state) {
    (void)state;
    make_rows(timestamp);
    for (int cubic = 0; cubic < 2; cubic++) {
        describe(cubic ? "t + I(t^2) + I(t^3)" : "t + I(t^2)");
        assert_ok(linreg_options_set_elastic_net(options, 1e-3, 1));
        assert_fits(cubic, cubic ? 1e-4 : 1e-8); /* the cubic is shrunk by 6.5e-5 */
        assert_true(linreg_model_coefficients(model, 0)[0] == 0);
        assert_ok(linreg_options_set_standardize(options, true));
        assert_fits(0, 1e-8);
        assert_ok(linreg_options_set_ridge(options, 1e-3));
        assert_fits(0, 1e-8);
    }
    describe("t + I(t^2)");
    assert_ok(linreg_options_set_elastic_net(options, 1e-60, 1));
    assert_ok(linreg_options_set_bounds(options, LIST(0, 0), NULL, 2));
    assert_fits(0, 1e-8);
}

static void what_loses_nothing_is_fitted(void **state) {
    (void)state;
    make_rows(timestamp);
    describe("I(t^2) | g");
    assert_fits(0, 1e-7);
    describe("t + I(t * t) + I(t * t^2)");
    assert_fits(1, 1e-12);
    describe("t + I((t - 1.7e9)^2)");
    assert_fits(1, 1e-7);
    describe("poly(t, 2)");
    assert_ok(linreg_options_set_elastic_net(options, 1e-60, 1));
    assert_fits(1, 1e-7);
    describe("I(t^2) | g[t]");
    for (size_t i = 0; i < ROWS; i++) { /* two times have no curvature to lose */
        x[i][0] = timestamp + (double)(i % 2);
        y[i] = (double)(i % 2);
    }
    assert_ok(fit_views(VIEWS));
    assert_int_equal(linreg_model_rank(model), 6);
}

static linreg_status stream_views(linreg_matrix rows, linreg_matrix targets,
                                  linreg_matrix weights) {
    linreg_stream *stream;
    assert_ok(linreg_stream_new(3, 1, options, &stream));
    assert_ok(linreg_stream_add(stream, rows, targets, weights));
    linreg_model_free(model);
    const linreg_status status = linreg_stream_fit(stream, &model);
    linreg_stream_free(stream);
    return status;
}

/* No one origin is near all the levels' times. */
static void times_that_are_close_only_within_each_level(void **state) {
    (void)state;
    const char *const formulas[] = {"g * (t + I(t^2))", "g:t + g:I(t^2) | g", "I(t^2) | g[t]"};
    for (size_t k = 0; k < 3; k++)
        for (int digits = 1; digits <= 10; digits++) {
            make_rows(0);
            for (size_t i = 0; i < ROWS; i++)
                x[i][0] += pow(10, digits) * (1 + x[i][1]);
            describe(formulas[k]);
            if (digits <= 4 || (digits < 9 && fit_views(VIEWS) == LINREG_OK))
                assert_fits(1, 1e-4);
            else
                assert_lost(fit_views(VIEWS));
            if (k == 0 && digits >= 9)
                assert_lost(stream_views(VIEWS));
        }
}

static void lagged_and_streamed_expressions(void **state) {
    (void)state;
    make_rows(timestamp);
    describe("I(t + 1) + I(2 * t * t)");
    assert_lost(stream_views(VIEWS));
    describe("I(t^2) + I(t^3)");
    assert_lost(stream_views(VIEWS));
    describe("t + I(2 * t^2) + as.numeric(g == 'a') + as.numeric(0.1 * (g == 'a'))");
    assert_lost(fit_views(VIEWS)); /* though there is a coincidence as well */
    describe("lag(t) + I(lag(t)^2)");
    assert_ok(linreg_options_set_panel(options, NULL, NULL));
    assert_lost(fit_views(VIEWS));
}

/* These are dependent in exact arithmetic too, and have the rank that it gives them. */
static void true_dependence_is_no_refusal(void **state) {
    (void)state;
    static const struct {
        const char *formula;
        size_t rank;
    } cases[] = {{"t * z + I(t^2) + I(z^2)", 3},
                 {"t + I(t^2) + I(2 * t * t)", 3},
                 {"I(t^2) + factor(t)", 20},
                 {"t + I(t^2) + I(t * (t > 1e6))", 3},
                 {"I(z^2) | t", 20},
                 {"I(2 * t * t) | g[t, I(t^2)]", 9}};
    make_rows(100);
    for (size_t i = 0; i < ROWS; i++)
        x[i][2] = 0.1 * x[i][0] + 3;
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        describe(cases[k].formula);
        assert_ok(fit_views(VIEWS));
        assert_int_equal(linreg_model_rank(model), cases[k].rank);
    }
    for (size_t i = 0; i < ROWS; i++)
        x[i][0] = 1 + (double)i / ROWS;
    for (int degree = 6; degree <= 40; degree++) { /* here it is the degree that costs digits */
        char formula[40];
        (void)snprintf(formula, sizeof formula, "poly(I(t - 1), %d, raw = TRUE)", degree);
        describe(formula);
        assert_ok(fit_views(VIEWS));
    }
}

/* The year and experience are each the trend plus a constant, and a slight jitter may not part
   them. That says nothing against the curves. */
static void a_dependent_line_beside_curves_is_no_refusal(void **state) {
    (void)state;
    for (uint64_t k = 0; k < 40; k++) {
        uint64_t seed = k;
        double panel[36][5];
        for (size_t i = 0; i < 36; i++) {
            const size_t unit = i / 3;
            const double trend = (double)(i % 3);
            const double experience =
                i % 3 ? panel[i - 1][3] + 1 : floor(40 * random_uniform(&seed));
            memcpy(panel[i],
                   LIST((double)unit, trend + 1, 2001 + trend, experience, random_uniform(&seed)),
                   sizeof *panel);
            y[i] = random_uniform(&seed);
        }
        assert_ok(
            linreg_options_set_formula(options, "x4 * x2 + poly(x3, 3, raw = TRUE) | x0[x1]"));
        assert_ok(fit(panel[0], y, 36, 5));
        assert_int_equal(linreg_model_rank(model), 28);
    }
}

/* Each of these spans the same model wherever t lies, so the fit near 0 is the answer. */
static void ugly_rows_are_right_or_refused(void **state) {
    (void)state;
    const char *const formulas[] = {"t + I((t + 1)^2) + z",
                                    "g * (t + I(t^2)) + z",
                                    "g:t + g:I(t^2) | g",
                                    "z + I(t^2) | g[t]",
                                    "z | g[t, I(t^2 / 4)]",
                                    "t + z + I(t * z) + I(2 * z)",
                                    "poly(I(t + 2), 3, raw = TRUE) + g"};
    for (uint64_t k = 0; k < 700; k++) {
        uint64_t seed = k;
        const size_t rows = 3 + (size_t)(38 * random_uniform(&seed));
        const double values = floor(2 + 6 * random_uniform(&seed)),
                     offset = floor(pow(10, 12 * random_uniform(&seed)));
        double expected[ROWS], predicted[ROWS];
        for (size_t i = 0; i < rows; i++) {
            memcpy(x[i],
                   LIST(floor(values * random_uniform(&seed)), floor(3 * random_uniform(&seed)),
                        floor(3 * random_uniform(&seed))),
                   sizeof *x);
            y[i] = floor(5 * random_uniform(&seed));
        }
        const linreg_matrix view = linreg_row_major(x[0], rows, 3);
        describe(formulas[k % 7]);
        assert_ok(fit_views(view, linreg_vector(y, rows), linreg_none()));
        assert_ok(linreg_predict(model, view, expected, rows));
        for (size_t i = 0; i < rows; i++)
            x[i][0] += offset;
        const linreg_status status = k % 2 && !strchr(formulas[k % 7], '|')
                                         ? stream_views(view, linreg_vector(y, rows), linreg_none())
                                         : fit_views(view, linreg_vector(y, rows), linreg_none());
        if (status == LINREG_ERROR_DEPENDENT && offset > 300)
            continue;
        assert_ok(status);
        assert_ok(linreg_predict(model, view, predicted, rows));
        for (size_t i = 0; i < rows; i++)
            assert_close(predicted[i] - expected[i], 0, 1e-3);
    }
}

static void paths_folds_streams_and_groups(void **state) {
    (void)state;
    const double *alphas = LIST(1, 1e-3, 1e-30);
    double scores[3], groups[ROWS] = {0}, predicted[ROWS];
    linreg_batch *batch;
    make_rows(timestamp);
    describe("t + I(t^2)");
    assert_ok(linreg_options_set_elastic_net(options, 1, 1));
    assert_ok(linreg_fit_path(VIEWS, options, alphas, 3, &batch));
    assert_ok(linreg_batch_stats(batch, 0, LINREG_STAT_R2, scores, 3));
    linreg_batch_free(batch);
    assert_true(scores[1] < 1e-8);
    assert_close(scores[2], 1, 1e-12);
    assert_ok(
        linreg_cross_validate_alphas(LINREG_METRIC_R2, 3, VIEWS, options, alphas, scores, 3, NULL));
    assert_true(scores[1] < 1e-8);
    assert_close(scores[2], 1, 1e-12);
    assert_ok(linreg_options_set_elastic_net(options, alphas[2], 1));
    assert_ok(stream_views(VIEWS));
    assert_ok(linreg_predict(model, linreg_row_major(x[0], ROWS, 3), predicted, ROWS));
    assert_close(predicted[0], y[0], 1e-12);
    for (int computed = 0; computed < 2; computed++) {
        assert_ok(linreg_fit_groups(VIEWS, linreg_vector(groups, ROWS), 1, options, &batch));
        assert_ok(linreg_batch_predict(batch, linreg_row_major(x[0], ROWS, 3),
                                       linreg_vector(groups, ROWS), predicted, ROWS));
        assert_true(computed ? isnan(predicted[0]) : fabs(predicted[0] - y[0]) < 1e-12);
        linreg_batch_free(batch);
        describe("t + I(2 * t * t)");
        assert_ok(linreg_options_set_elastic_net(options, alphas[2], 1));
    }
    assert_lost(linreg_fit_path(VIEWS, options, alphas, 3, &batch));
    assert_lost(
        linreg_cross_validate_alphas(LINREG_METRIC_R2, 3, VIEWS, options, alphas, scores, 3, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_slight_penalty_or_a_far_bound_decides_nothing),
        FIXTURE_TEST(instrumented_absorbed_and_computed_powers),
        FIXTURE_TEST(over_256_features),
        FIXTURE_TEST(a_penalty_that_forbids_the_curve_is_no_refusal),
        FIXTURE_TEST(what_loses_nothing_is_fitted),
        FIXTURE_TEST(times_that_are_close_only_within_each_level),
        FIXTURE_TEST(lagged_and_streamed_expressions),
        FIXTURE_TEST(true_dependence_is_no_refusal),
        FIXTURE_TEST(a_dependent_line_beside_curves_is_no_refusal),
        FIXTURE_TEST(ugly_rows_are_right_or_refused),
        FIXTURE_TEST(paths_folds_streams_and_groups)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
