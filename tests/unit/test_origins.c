/* Powers of timestamps, by every route that takes origins. */
#include "fixture.h"
#include "model/model.h"
#include "saved.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 60,
    COLUMNS = 4,
    MOST_TERMS = 32
};

/* t, g, u, and t as it would be without its offset. */
static double cells[ROWS][COLUMNS], y[ROWS];

static void make_rows(double offset, uint64_t seed) {
    for (size_t i = 0; i < ROWS; i++) {
        const double t = (double)(i * 7 % 20), g = (double)(i % 3),
                     u = floor(8 * random_normal(&seed));
        memcpy(cells[i], LIST(offset + t, g, u, t), sizeof *cells);
        y[i] = (t - 9) * (t - 9) * (g + 1) + u * t + random_normal(&seed);
    }
}

static void describe(void) {
    assert_ok(linreg_options_add_numeric(options, "t", 0));
    assert_ok(linreg_options_add_category(options, "g", (const char *[]){"a", "b", "c"}, 3));
    assert_ok(linreg_options_add_numeric(options, "u", 0));
    assert_ok(linreg_options_add_numeric(options, "s", 0));
}

static linreg_matrix rows_of(size_t first, size_t count) {
    return linreg_row_major(cells[first], count, COLUMNS);
}

static void add_rows(linreg_stream *stream, size_t first, size_t end, size_t step) {
    for (; first < end; first += step)
        assert_ok(linreg_stream_add(stream, rows_of(first, step), linreg_vector(y + first, step),
                                    linreg_none()));
}

static void assert_predictions(const linreg_model *fitted, const double *expected,
                               double tolerance) {
    double predicted[ROWS];
    assert_ok(linreg_predict(fitted, rows_of(0, ROWS), predicted, ROWS));
    for (size_t i = 0; i < ROWS; i++)
        assert_close(predicted[i] - expected[i], 0, tolerance);
}

/* One stream takes single rows, and goes through a file. The other takes the rest at once. */
static linreg_model *fit_streams(void) {
    linreg_stream *one, *other;
    linreg_model *fitted;
    bool converged;
    assert_ok(linreg_stream_new(COLUMNS, 1, options, &one));
    assert_ok(linreg_stream_new(COLUMNS, 1, options, &other));
    add_rows(one, 0, 20, 1);
    const saved file = saved_stream(one);
    linreg_stream_free(one);
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &one));
    free(file.bytes);
    add_rows(other, 20, ROWS, ROWS - 20);
    assert_ok(linreg_stream_merge(one, other));
    assert_ok(linreg_stream_revisit(one, rows_of(0, ROWS), linreg_vector(y, ROWS), linreg_none()));
    assert_ok(linreg_stream_refine(one, &converged));
    assert_ok(linreg_stream_fit(one, &fitted));
    linreg_stream_free(one);
    linreg_stream_free(other);
    return fitted;
}

static void fit_formula(const char *formula, char column) {
    char text[80] = {0};
    for (size_t k = 0; formula[k]; k++)
        text[k] = (char)(formula[k] == '#' ? column : formula[k]);
    assert_ok(linreg_options_set_formula(options, text));
    assert_ok(fit_views(rows_of(0, ROWS), linreg_vector(y, ROWS), linreg_none()));
}

static const char *const formulas[] = {
    "# + I(#^2)",
    "I(#^3) + I(#^2) + # + u",
    "# * u",
    "# * g",
    "(# + I(#^2)) * g",
    "g / (# + I(#^2))",
    "0 + g / poly(#, 2, raw = TRUE)",
    "(# + I(#^2)) * u * g",
    "poly(#, 2, raw = TRUE) * ns(u, knots = 0, Boundary.knots = c(-9, 9))"};

static void an_offset_changes_no_prediction(void **state) {
    (void)state;
    describe();
    for (size_t k = 0; k < sizeof formulas / sizeof *formulas; k++) {
        double expected[ROWS];
        make_rows(k % 2 ? 1.7e9 : -1e12, k);
        fit_formula(formulas[k], 's');
        const size_t rank = linreg_model_rank(model);
        assert_ok(linreg_predict(model, rows_of(0, ROWS), expected, ROWS));
        fit_formula(formulas[k], 't');
        assert_int_equal(linreg_model_rank(model), rank);
        assert_predictions(model, expected, 1e-10);
        const saved file = saved_model(model);
        linreg_model *others[2] = {fit_streams()};
        assert_ok(linreg_model_from_bytes(file.bytes, file.length, &others[1]));
        for (size_t j = 0; j < 2; j++) {
            assert_predictions(others[j], expected, 1e-9);
            linreg_model_free(others[j]);
        }
        free(file.bytes);
    }
}

static void a_slight_ridge_or_a_far_bound_changes_none(void **state) {
    (void)state;
    double expected[ROWS], lower[MOST_TERMS];
    for (size_t j = 0; j < MOST_TERMS; j++)
        lower[j] = -1e30;
    describe();
    make_rows(1.7e9, 1);
    fit_formula("(# + I(#^2)) * g", 's');
    assert_ok(linreg_predict(model, rows_of(0, ROWS), expected, ROWS));
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_options_set_ridge(options, k ? 0 : 1e-60));
        assert_ok(k ? linreg_options_set_bounds(options, lower, NULL, 8) : LINREG_OK);
        fit_formula("(# + I(#^2)) * g", 't');
        assert_predictions(model, expected, 1e-10);
        linreg_model *streamed = fit_streams();
        assert_predictions(streamed, expected, 1e-9);
        linreg_model_free(streamed);
    }
}

/* These times are near enough for the products to be written out as columns, which get no origins.
 */
static void what_is_reported_is_about_zero(void **state) {
    (void)state;
    make_rows(5000, 5);
    double written[ROWS][8], errors[2][MOST_TERMS];
    for (size_t i = 0; i < ROWS; i++) {
        const double t = cells[i][0], a = cells[i][1] == 0, b = cells[i][1] == 1,
                     c = cells[i][1] == 2;
        memcpy(written[i], LIST(b, c, a * t, b * t, c * t, a * t * t, b * t * t, c * t * t),
               sizeof *written);
    }
    linreg_model *plain;
    assert_ok(
        linreg_fit(linreg_row_major(written[0], ROWS, 8), linreg_vector(y, ROWS), NULL, &plain));
    describe();
    fit_formula("g / (# + I(#^2))", 't');
    assert_non_null(model->problem.design.origins);
    assert_close(linreg_model_intercept(model, 0), linreg_model_intercept(plain, 0), 1e-12);
    for (size_t j = 0; j < 8; j++)
        assert_close(linreg_model_coefficients(model, 0)[j], linreg_model_coefficients(plain, 0)[j],
                     1e-12);
    const linreg_term_stat stats[] = {LINREG_TERM_STD_ERROR, LINREG_TERM_STANDARDIZED};
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_model_term_stats(model, 0, stats[k], errors[0], MOST_TERMS));
        assert_ok(linreg_model_term_stats(plain, 0, stats[k], errors[1], MOST_TERMS));
        for (size_t term = 1; term <= 8; term++)
            assert_close(errors[0][term], errors[1][term], 1e-8);
    }
    linreg_model_free(plain);
}

static void a_parabola_of_five_timestamps(void **state) {
    (void)state;
    double t[5], predicted[5];
    const double *heights = LIST(4, 1, 0, 1, 4);
    linreg_stream *stream;
    assert_ok(linreg_options_set_degree(options, 2));
    assert_ok(linreg_stream_new(1, 1, options, &stream));
    for (size_t i = 0; i < 5; i++) {
        t[i] = 1.7e9 + (double)i;
        assert_ok(linreg_stream_add(stream, linreg_vector(t + i, 1), linreg_vector(heights + i, 1),
                                    linreg_none()));
    }
    for (size_t route = 0; route < 2; route++) {
        assert_ok(route ? fit(t, heights, 5, 1) : linreg_stream_fit(stream, &model));
        assert_ok(linreg_predict(model, linreg_vector(t, 5), predicted, 5));
        for (size_t i = 0; i < 5; i++)
            assert_close(predicted[i] - heights[i], 0, 1e-11);
        assert_close(linreg_model_coefficients(model, 0)[0], -2 * t[2], 1e-11);
        const saved file = route ? saved_model(model) : saved_stream(stream);
        const unsigned char *section = file.bytes;
        while (memcmp(section, "ORIG", 4) != 0)
            assert_true(++section < file.bytes + file.length - 24);
        for (size_t i = 0; i < 5; i++)
            assert_memory_not_equal(section + 16, &t[i], sizeof *t);
        free(file.bytes);
    }
    linreg_stream_free(stream);
}

/* The rows that still count end up a million times their spread from the first. */
static void a_forgetting_stream_follows_its_clock(void **state) {
    (void)state;
    linreg_stream *stream;
    double t = 0, height = 0, predicted;
    assert_ok(linreg_options_set_degree(options, 3));
    assert_ok(linreg_stream_new(1, 1, options, &stream));
    for (size_t i = 0; i < 3000; i++) {
        t += i < 2000 ? 1e4 * exp(-(double)i / 150) : 0x1p-6;
        height = i < 2000 ? 0 : pow((double)i - 2990, 2);
        assert_ok(linreg_stream_decay(stream, 0.8));
        t = round(t * 64) / 64;
        assert_ok(linreg_stream_add(stream, linreg_vector(&t, 1), linreg_vector(&height, 1),
                                    linreg_none()));
    }
    assert_ok(linreg_stream_fit(stream, &model));
    assert_ok(linreg_predict(model, linreg_vector(&t, 1), &predicted, 1));
    assert_close(predicted, height, 1e-9);
    linreg_stream_free(stream);
}

/* With two values of t, the shortest solution is that of t and t^2 themselves. */
static void dependent_powers_are_the_callers(void **state) {
    (void)state;
    const double *t = LIST(1000, 1001, 1000, 1001), *heights = LIST(1, 2, 3, 6);
    linreg_stream *stream;
    linreg_model *others[2];
    assert_ok(fit(LIST(1000, 1e6, 1001, 1002001, 1000, 1e6, 1001, 1002001), heights, 4, 2));
    assert_ok(linreg_options_set_degree(options, 2));
    assert_ok(linreg_fit(linreg_vector(t, 4), linreg_vector(heights, 4), options, &others[0]));
    assert_ok(linreg_stream_new(1, 1, options, &stream));
    assert_ok(
        linreg_stream_add(stream, linreg_vector(t, 4), linreg_vector(heights, 4), linreg_none()));
    assert_ok(linreg_stream_fit(stream, &others[1]));
    for (size_t k = 0; k < 2; k++) {
        for (size_t j = 0; j < 2; j++)
            assert_close(linreg_model_coefficients(others[k], 0)[j],
                         linreg_model_coefficients(model, 0)[j], 1e-9);
        linreg_model_free(others[k]);
    }
    linreg_stream_free(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(an_offset_changes_no_prediction),
                                       FIXTURE_TEST(a_slight_ridge_or_a_far_bound_changes_none),
                                       FIXTURE_TEST(what_is_reported_is_about_zero),
                                       FIXTURE_TEST(a_parabola_of_five_timestamps),
                                       FIXTURE_TEST(a_forgetting_stream_follows_its_clock),
                                       FIXTURE_TEST(dependent_powers_are_the_callers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
