/* Files that release 1.2 wrote, with each section that version 3 added or changed. They are never
   made again. tests/reference/files.R has their table, whose columns are y, t, z, firm, time, w,
   region, year and an unused category. It also gives their figures. */
#include "fixture.h"
#include "saved.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void load(const char *path, const char *tags) {
    const saved file = saved_file(path);
    assert_int_equal(file.bytes[8], 3);
    for (; *tags; tags += 4) {
        size_t at = 0;
        while (at + 4 < file.length && memcmp(file.bytes + at, tags, 4) != 0)
            at++;
        assert_true(at + 4 < file.length);
    }
    free(file.bytes);
    assert_ok(linreg_model_load(path, &model));
}

static void assert_as_in_r(const char *name, const double *values, size_t count) {
    FILE *figures = fopen(TESTS_DIR "/reference/files.txt", "r");
    char line[400] = "";
    assert_non_null(figures);
    while (strncmp(line, name, strlen(name)) != 0)
        assert_non_null(fgets(line, sizeof line, figures));
    fclose(figures);
    char *next = line + strlen(name);
    for (size_t k = 0; k < count; k++)
        assert_close(values[k], strtod(next, &next), 1e-8);
}

static void assert_terms(const char *name, linreg_term_stat stat, size_t first) {
    double values[5];
    assert_ok(linreg_model_term_stats(model, 0, stat, values, 5));
    assert_as_in_r(name, values + first, 1 + linreg_model_features(model) - first);
}

static void a_spline_with_a_lag_loads(void **state) {
    (void)state;
    load(TESTS_DIR "/fixtures/spline-v3.linreg", "ROLEINDXLERNNOTE");
    assert_string_equal(linreg_model_comment(model), "y is in tonnes");
    assert_terms("spline estimates", LINREG_TERM_ESTIMATE, 0);
    assert_terms("spline errors", LINREG_TERM_STD_ERROR, 0);
    const double rows[2][4] = {{12, 0, 1, 8}, {0, 3, 1, 7}}; /* t, z, firm and time */
    double predicted[2];
    assert_ok(linreg_predict(model, linreg_inputs(linreg_row_major(rows[0], 2, 4)), predicted, 2));
    assert_as_in_r("spline prediction", predicted, 1);
    assert_true(isnan(predicted[1]));
}

static void instruments_and_absorbed_slopes_load(void **state) {
    (void)state;
    load(TESTS_DIR "/fixtures/instruments-v3.linreg", "FIXDINST");
    assert_terms("instruments estimates", LINREG_TERM_ESTIMATE, 1);
    assert_terms("instruments errors", LINREG_TERM_STD_ERROR, 1);
    linreg_test weak;
    assert_ok(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_WEAK, 2, &weak));
    assert_as_in_r("instruments weak", &weak.f, 1);
    double predicted;
    assert_ok(linreg_predict(model, linreg_inputs(linreg_row_major(LIST(9, 3, 2, 1), 1, 4)),
                             &predicted, 1));
    assert_as_in_r("instruments prediction", &predicted, 1);
}

static void penalty_factors_load(void **state) {
    (void)state;
    load(TESTS_DIR "/fixtures/factors-v3.linreg", "PENF");
    assert_terms("factors estimates", LINREG_TERM_ESTIMATE, 0);
}

static void a_robust_sandwich_loads(void **state) {
    (void)state;
    load(TESTS_DIR "/fixtures/sandwich-v3.linreg", "SAND");
    assert_terms("sandwich errors", LINREG_TERM_STD_ERROR, 0);
}

/* Here y is exactly the difference of two columns of whole numbers near 1.7e15. */
static void whole_numbers_load(void **state) {
    (void)state;
    load(TESTS_DIR "/fixtures/whole-v3.linreg", "WHOL");
    assert_model(3, LIST(0, -1, 1));
}

static void a_stream_with_origins_loads(void **state) {
    (void)state;
    linreg_stream *stream;
    assert_ok(linreg_stream_load(TESTS_DIR "/fixtures/stream-v3.linreg", NULL, &stream));
    assert_int_equal(linreg_stream_offered(stream), 24);
    assert_int_equal(linreg_stream_rows(stream), 23);
    assert_ok(linreg_stream_fit(stream, &model));
    linreg_stream_free(stream);
    double predicted;
    assert_ok(linreg_predict(model, linreg_inputs(linreg_vector(LIST(2004), 1)), &predicted, 1));
    assert_as_in_r("powers prediction", &predicted, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_spline_with_a_lag_loads), FIXTURE_TEST(instruments_and_absorbed_slopes_load),
        FIXTURE_TEST(penalty_factors_load),      FIXTURE_TEST(a_robust_sandwich_loads),
        FIXTURE_TEST(whole_numbers_load),        FIXTURE_TEST(a_stream_with_origins_loads),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
