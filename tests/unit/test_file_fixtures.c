/* Files that earlier releases wrote must load for good. Never make these again. */
#include "check.h"
#include "saved.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

/* Both version 1 files hold the harvests of saved.h. The figures are R 4.2's, from
   lm(y ~ rain + I(rain^2) + soil, weights = weight). */
static const struct {
    double estimates[5], errors[5], r2, aic, prediction;
} expected[] = {
    {{0.37186404494999, 1.6549563373378, -0.101597268475547, 1.18745697866689, 2.81231157211334},
     {0.387238256395831, 0.169986434260598, 0.0158469664967892, 0.242861376893683,
      0.245294508556511},
     0.9932677234469,
     9.80904558489067,
     5.06172893898921},
    {{33.1489184382153, -1.60468530017897, -0.0948812276056068, -2.80674067480503,
      -7.28803579675665},
     {2.35456439287278, 1.03358590937432, 0.0963559318639402, 1.47669487968513, 1.49148929909448},
     0.979301886234895,
     45.9104628841909,
     25.7374568404278}};

static void assert_terms(const linreg_model *model, size_t target, linreg_term_stat stat,
                         const double values[5]) {
    double actual[5];
    assert_ok(linreg_model_term_stats(model, target, stat, actual, 5));
    for (size_t term = 0; term < 5 && term <= linreg_model_features(model); term++)
        assert_close(actual[term], values[term], 1e-12);
}

static void assert_stat(const linreg_model *model, size_t target, linreg_stat stat, double value) {
    double actual;
    assert_ok(linreg_model_stat(model, target, stat, &actual));
    assert_close(actual, value, 1e-12);
}

static void assert_harvests(const linreg_model *model) {
    assert_string_equal(linreg_model_term_name(model, 2), "rain^2");
    assert_string_equal(linreg_model_term_name(model, 4), "soil[loam]");
    assert_string_equal(linreg_model_level_name(model, 1, 0), "sand");
    assert_int_equal(linreg_model_term_state(model, 4), LINREG_STATE_INDEPENDENT);
    double predicted[2];
    assert_ok(linreg_predict(model, linreg_row_major((double[]){2.5, 1}, 1, 2), predicted, 2));
    for (size_t target = 0; target < 2; target++) {
        assert_close(predicted[target], expected[target].prediction, 1e-12);
        assert_terms(model, target, LINREG_TERM_ESTIMATE, expected[target].estimates);
        assert_terms(model, target, LINREG_TERM_STD_ERROR, expected[target].errors);
        assert_stat(model, target, LINREG_STAT_R2, expected[target].r2);
        assert_stat(model, target, LINREG_STAT_AIC, expected[target].aic);
    }
}

static void a_version_1_model_loads(void **state) {
    (void)state;
    linreg_model *model;
    assert_ok(linreg_model_load(TESTS_DIR "/fixtures/model-v1.linreg", &model));
    assert_harvests(model);
    linreg_model_free(model);
}

static void a_version_1_stream_loads_and_goes_on(void **state) {
    (void)state;
    linreg_stream *stream, *again = harvest_stream(NULL);
    linreg_model *model;
    assert_ok(linreg_stream_load(TESTS_DIR "/fixtures/stream-v1.linreg", NULL, &stream));
    assert_ok(linreg_stream_fit(stream, &model));
    assert_harvests(model);
    linreg_model_free(model);

    assert_ok(linreg_stream_merge(stream, again));
    assert_ok(linreg_stream_fit(stream, &model));
    assert_stat(model, 0, LINREG_STAT_ROWS, 2 * HARVEST_ROWS);
    assert_terms(model, 1, LINREG_TERM_ESTIMATE, expected[1].estimates);
    linreg_model_free(model);
    linreg_stream_free(stream);
    linreg_stream_free(again);
}

/* The version 2 files hold every section between them. Their data is in tests/reference/files.R,
   and their figures are R's.  */
static linreg_model *load_whole(const char *path) {
    linreg_model *model;
    const saved file = saved_file(path);
    assert_int_equal(file.bytes[8], 2);
    assert_ok(linreg_model_load(path, &model));
    free(file.bytes);
    /* Its figures are checked after it has been through the newest format too. */
    const saved again = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(again.bytes, again.length, &model));
    assert_same_bytes(again, saved_model(model));
    free(again.bytes);
    return model;
}

/* TARG, MISS, FORM, ORIG, COVA, SKIP, TERM, FIXD and SAND. */
static void a_version_2_panel_loads(void **state) {
    (void)state;
    linreg_model *model = load_whole(TESTS_DIR "/fixtures/panel-v2.linreg");
    assert_string_equal(linreg_model_target_name(model, 0), "y");
    assert_string_equal(linreg_model_formula(model), "year + I(year^2) + z | firm + shop");
    assert_int_equal(linreg_model_skipped_rows(model), 1);
    assert_terms(model, 0, LINREG_TERM_ESTIMATE,
                 (double[5]){0, -471.592690163134, 0.117934846046877, 0.168064645219167});
    assert_terms(model, 0, LINREG_TERM_STD_ERROR,
                 (double[5]){NAN, 140.087920373969, 0.0349232489272025, 0.112899698477669});
    assert_stat(model, 0, LINREG_STAT_DF_RESIDUAL, 14);
    assert_stat(model, 0, LINREG_STAT_DF_TESTS, 4);
    /* A training row; one that spans two parts; and one with an unknown firm. */
    const double x[3][5] = {{2007, 5, 1, 0}, {2007, 5, 1, 2}, {2007, 5, 9, 0}};
    double predicted[3];
    assert_ok(linreg_predict(model, linreg_row_major(x[0], 3, 5), predicted, 3));
    assert_close(predicted[0], 9.05316977400305, 1e-12);
    assert_true(isnan(predicted[1]) && isnan(predicted[2]));
    linreg_model_free(model);
}

/* LOSS and SCAL. The fit stopped short of the fixed point, at the default tolerance. */
static void a_version_2_huber_model_loads(void **state) {
    (void)state;
    linreg_model *model = load_whole(TESTS_DIR "/fixtures/huber-v2.linreg");
    const double figures[2][3] = {{0.0444544019218743, 1.31497020736683, 0.17353704972206},
                                  {0.896117708217081, 0.128702032807134, 0.159134428864866}};
    for (int stat = LINREG_TERM_ESTIMATE; stat <= LINREG_TERM_STD_ERROR; stat++) {
        double actual[3];
        assert_ok(linreg_model_term_stats(model, 0, (linreg_term_stat)stat, actual, 3));
        for (size_t term = 0; term < 3; term++)
            assert_close(actual[term], figures[stat][term], 1e-7);
    }
    linreg_model_free(model);
}

/* CONS and REST. */
static void a_version_2_model_with_an_equality_loads(void **state) {
    (void)state;
    linreg_model *model = load_whole(TESTS_DIR "/fixtures/equality-v2.linreg");
    assert_terms(model, 0, LINREG_TERM_ESTIMATE,
                 (double[5]){2.29209558823529, 1.12977941176471, -0.129779411764706});
    assert_terms(model, 0, LINREG_TERM_STD_ERROR,
                 (double[5]){0.449134145242228, 0.115327002000799, 0.115327002000799});
    linreg_model_free(model);
}

/* A model's FADE. */
static void a_version_2_model_of_decayed_rows_loads(void **state) {
    (void)state;
    linreg_model *model = load_whole(TESTS_DIR "/fixtures/decayed-v2.linreg");
    assert_terms(model, 0, LINREG_TERM_ESTIMATE,
                 (double[5]){0.377058689583966, 1.26708147994017, 0.180509043511717});
    assert_stat(model, 0, LINREG_STAT_DF_RESIDUAL, 18.6);
    linreg_model_free(model);
}

/* MISS, CONS with a bound, a stream's FADE, and GAPS. */
static void a_version_2_stream_loads_and_goes_on(void **state) {
    (void)state;
    linreg_stream *stream;
    linreg_model *model;
    const linreg_matrix x = linreg_row_major((double[]){1, NAN}, 1, 2);
    const linreg_matrix y = linreg_vector((double[]){1}, 1);
    assert_ok(linreg_stream_load(TESTS_DIR "/fixtures/stream-v2.linreg", NULL, &stream));
    assert_fails(linreg_stream_revisit(stream, x, y, linreg_none()), LINREG_ERROR_UNSUPPORTED,
                 "decayed");
    assert_ok(linreg_stream_add(stream, x, y, linreg_none()));
    assert_ok(linreg_stream_fit(stream, &model));
    assert_int_equal(linreg_stream_rows(stream), 23);
    assert_int_equal(linreg_model_skipped_rows(model), 2);
    assert_terms(model, 0, LINREG_TERM_ESTIMATE,
                 (double[5]){-2.08796221540449, 1.12685693524948, 1});
    assert_int_equal(linreg_model_term_state(model, 2), LINREG_STATE_AT_BOUND);
    linreg_model_free(model);
    linreg_stream_free(stream);
}

static void the_locale_changes_nothing(void **state) {
    (void)state;
    if (!setlocale(LC_ALL, "de_DE.UTF-8"))
        skip();
    setlocale(LC_ALL, "C");
    const double x[] = {0, 1, 2, 3}, y[] = {1, 3, 2, 5}, ten = 10;
    linreg_model *model, *loaded;
    char before[2048], after[2048];
    assert_ok(linreg_fit(linreg_vector(x, 4), linreg_vector(y, 4), NULL, &model));
    assert_ok(linreg_model_summary(model, 0, before, sizeof before, NULL));
    const saved file = saved_model(model);

    setlocale(LC_ALL, "de_DE.UTF-8");
    assert_string_equal(localeconv()->decimal_point, ",");
    double predicted;
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &loaded));
    assert_ok(linreg_predict(loaded, linreg_vector(&ten, 1), &predicted, 1));
    assert_ok(linreg_model_summary(loaded, 0, after, sizeof after, NULL));
    assert_same_bytes(file, saved_model(loaded));
    setlocale(LC_ALL, "C");
    assert_close(predicted, 12.1, 1e-15);
    assert_string_equal(after, before);
    free(file.bytes);
    linreg_model_free(model);
    linreg_model_free(loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_version_1_model_loads),
                                       cmocka_unit_test(a_version_1_stream_loads_and_goes_on),
                                       cmocka_unit_test(a_version_2_panel_loads),
                                       cmocka_unit_test(a_version_2_huber_model_loads),
                                       cmocka_unit_test(a_version_2_model_with_an_equality_loads),
                                       cmocka_unit_test(a_version_2_model_of_decayed_rows_loads),
                                       cmocka_unit_test(a_version_2_stream_loads_and_goes_on),
                                       cmocka_unit_test(the_locale_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
