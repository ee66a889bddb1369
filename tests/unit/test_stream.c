/* What streams accept and refuse, and that their models are those of an in-memory fit. */
#include "check.h"
#include "saved.h"

#include <math.h>
#include <stdlib.h>

static const double d_x[] = {0, 1, 2, 3}, d_y[] = {1, 3, 2, 5};
static const size_t row_numbers[HARVEST_ROWS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

typedef linreg_status offer(linreg_stream *, linreg_matrix, linreg_matrix, linreg_matrix);

static linreg_status offer_harvests(offer *call, linreg_stream *stream, size_t first,
                                    size_t count) {
    const size_t *rows = row_numbers + first;
    return call(stream, linreg_select_rows(harvest_x(), rows, count),
                linreg_select_rows(harvest_y(), rows, count),
                linreg_select_rows(harvest_weights(), rows, count));
}

static linreg_status offer_vectors(offer *call, linreg_stream *stream, const double *x,
                                   const double *y, size_t rows) {
    return call(stream, linreg_vector(x, rows), linreg_vector(y, rows), linreg_none());
}

static linreg_stream *new_stream(size_t columns, size_t targets, const linreg_options *options) {
    linreg_stream *stream;
    assert_ok(linreg_stream_new(columns, targets, options, &stream));
    return stream;
}

static void assert_same_figures(const linreg_model *actual, const linreg_model *expected,
                                size_t target) {
    double a[8] = {0}, e[8] = {0};
    for (linreg_stat stat = 0; stat <= LINREG_STAT_BIC; stat++) {
        assert_int_equal(linreg_model_stat(actual, target, stat, a),
                         linreg_model_stat(expected, target, stat, e));
        assert_close(a[0], e[0], 1e-11);
    }
    for (linreg_term_stat stat = 0; stat <= LINREG_TERM_SD; stat++) {
        assert_int_equal(linreg_model_term_stats(actual, target, stat, a, 8),
                         linreg_model_term_stats(expected, target, stat, e, 8));
        for (size_t term = 0; term <= linreg_model_features(expected); term++) {
            assert_close(a[term], e[term], 1e-11);
            assert_string_equal(linreg_model_term_name(actual, term),
                                linreg_model_term_name(expected, term));
        }
    }
}

static void assert_fits_harvests(const linreg_stream *stream, const linreg_options *options) {
    linreg_model *actual, *expected = harvest_model(options);
    assert_ok(linreg_stream_fit(stream, &actual));
    assert_same_figures(actual, expected, 0);
    assert_same_figures(actual, expected, 1);
    linreg_model_free(actual);
    linreg_model_free(expected);
}

static void assert_line(const linreg_stream *stream, double intercept, double slope) {
    linreg_model *model;
    assert_ok(linreg_stream_fit(stream, &model));
    assert_close(linreg_model_intercept(model, 0), intercept, 1e-14);
    assert_close(linreg_model_coefficients(model, 0)[0], slope, 1e-14);
    linreg_model_free(model);
}

static void a_model_is_there_at_any_time(void **state) {
    (void)state;
    const double intercepts[] = {1, 1, 1.5, 1.1}, slopes[] = {0, 2, 0.5, 1.1};
    linreg_stream *stream = new_stream(1, 1, NULL);
    linreg_model *model;
    assert_fails(linreg_stream_fit(stream, &model), LINREG_ERROR_ARGUMENT, "has no rows");
    for (size_t i = 0; i < 4; i++) {
        assert_ok(offer_vectors(linreg_stream_add, stream, d_x + i, d_y + i, 1));
        assert_int_equal(linreg_stream_rows(stream), i + 1);
        assert_line(stream, intercepts[i], slopes[i]);
    }
    linreg_stream_free(stream);
}

static void check_options(const linreg_options *options) {
    linreg_stream *stream = new_stream(2, 2, options);
    for (size_t i = 0; i < HARVEST_ROWS; i++)
        assert_ok(offer_harvests(linreg_stream_add, stream, i, 1));
    assert_fits_harvests(stream, options);
    bool converged = false;
    for (int passes = 0; passes < 4 && !converged; passes++) {
        assert_ok(offer_harvests(linreg_stream_revisit, stream, 4, 6));
        assert_ok(offer_harvests(linreg_stream_revisit, stream, 0, 4));
        assert_ok(linreg_stream_refine(stream, &converged));
    }
    assert_true(converged);
    assert_fits_harvests(stream, options);
    linreg_stream_free(stream);
}

static void options_shape_the_model_as_in_memory(void **state) {
    (void)state;
    linreg_options *options = harvest_options();
    check_options(options);
    assert_ok(linreg_options_set_rank_tolerance(options, 0.3));
    check_options(options);
    assert_ok(linreg_options_set_rank_tolerance(options, 0));
    assert_ok(linreg_options_set_intercept(options, false));
    check_options(options);
    assert_ok(linreg_options_set_ridge(options, 5));
    check_options(options);
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_degree(options, 3)); /* soil^3 depends on soil and soil^2 */
    check_options(options);
    assert_ok(linreg_options_set_elastic_net(options, 0.5, 0));
    assert_ok(linreg_options_set_standardize(options, true));
    check_options(options);
    linreg_options_free(options);
}

static void chunks_may_differ_in_form(void **state) {
    (void)state;
    const float floats[] = {1, 3};
    const double entries[] = {1, 2}, absent[] = {NAN, 2}, weights[] = {0, 1};
    const int32_t starts[] = {0, 0, 2}, columns[] = {0, 0};
    linreg_stream *stream = new_stream(1, 1, NULL);
    assert_ok(linreg_stream_add(stream, linreg_csr(entries, starts, columns, 2, 2, 1),
                                linreg_strided(d_y, 2, 1, 3, 1), linreg_none()));
    assert_ok(linreg_stream_add(stream, linreg_row_major_f32(floats, 1, 1),
                                linreg_row_major_f32(floats + 1, 1, 1), linreg_none()));
    for (size_t rows = 0; rows <= 2; rows++)
        assert_ok(linreg_stream_add(stream, linreg_vector(absent, rows),
                                    linreg_vector(absent, rows), linreg_vector(weights, rows)));
    assert_int_equal(linreg_stream_rows(stream), 4);
    assert_line(stream, 1.1, 1.1);
    linreg_stream_free(stream);
}

static void a_refused_chunk_changes_nothing(void **state) {
    (void)state;
    enum {
        LARGE = 6000
    };
    static double x[LARGE][2], y[LARGE][2];
    const struct {
        double *cell, value;
        linreg_status status;
        const char *message;
    } cases[] = {{&x[2][0], INFINITY, LINREG_ERROR_NOT_FINITE, "x[2, 0] is infinite"},
                 {&y[2][1], NAN, LINREG_ERROR_NOT_FINITE, "y[2, 1] is NaN"},
                 {&x[2][1], 3, LINREG_ERROR_ARGUMENT, "x[2, 1] is 3"},
                 {&x[2][0], 1e200, LINREG_ERROR_LIMIT, "overflows"}};
    linreg_stream *stream = harvest_stream(NULL);
    saved before = saved_stream(stream);
    for (size_t i = 0; i < 8; i++) {
        const size_t rows = i < 4 ? 3 : LARGE;
        *cases[i % 4].cell = cases[i % 4].value;
        assert_fails(linreg_stream_add(stream, linreg_row_major(x[0], rows, 2),
                                       linreg_row_major(y[0], rows, 2), linreg_none()),
                     cases[i % 4].status, cases[i % 4].message);
        assert_int_equal(linreg_last_error_row(), 2);
        *cases[i % 4].cell = 0;
    }
    assert_fails(linreg_stream_add(stream, harvest_weights(), harvest_y(), linreg_none()),
                 LINREG_ERROR_SHAPE, "x has 1 column");
    assert_fails(linreg_stream_add(stream, harvest_x(), harvest_weights(), linreg_none()),
                 LINREG_ERROR_SHAPE, "y has 1 column");
    assert_same_bytes(before, saved_stream(stream));
    free(before.bytes);
    linreg_stream_free(stream);

    stream = new_stream(1, 1, NULL);
    assert_fails(offer_vectors(linreg_stream_add, stream, d_x, (double[]){1, NAN}, 2),
                 LINREG_ERROR_NOT_FINITE, "y[1, 0] is NaN");
    assert_int_equal(linreg_stream_rows(stream), 0);
    linreg_stream_free(stream);
}

static void what_cannot_stream_is_refused_at_once(void **state) {
    (void)state;
    linreg_options *options = harvest_options();
    linreg_stream *stream;
    assert_fails(linreg_stream_new(3, 1, options, &stream), LINREG_ERROR_SHAPE, "3");

    for (linreg_solver solver = LINREG_SOLVER_QR; solver <= LINREG_SOLVER_SGD; solver++) {
        assert_ok(linreg_options_set_solver(options, solver));
        assert_fails(linreg_stream_new(2, 1, options, &stream), LINREG_ERROR_UNSUPPORTED, "AUTO");
    }
    assert_fails(linreg_stream_new(0, 1, NULL, &stream), LINREG_ERROR_ARGUMENT, "one column");
    assert_fails(linreg_stream_new(1, 0, NULL, &stream), LINREG_ERROR_ARGUMENT, "one target");
    assert_fails(linreg_stream_new(1, SIZE_MAX, NULL, &stream), LINREG_ERROR_LIMIT, "targets");
    assert_fails(linreg_stream_new(40000, 1, NULL, &stream), LINREG_ERROR_LIMIT, "");
    assert_null(stream);
    assert_int_equal(linreg_stream_rows(NULL), 0);
    assert_fails(offer_harvests(linreg_stream_add, NULL, 0, 1), LINREG_ERROR_ARGUMENT, "is NULL");
    linreg_options_free(options);
}

static void streams_merge_in_any_order(void **state) {
    (void)state;
    linreg_options *options = harvest_options();
    uint64_t seed = 1;
    for (int trial = 0; trial < 20; trial++) {
        linreg_stream *parts[6];
        for (size_t i = 0; i < 6; i++)
            parts[i] = new_stream(2, 2, options);
        for (size_t i = 0; i < HARVEST_ROWS; i++)
            assert_ok(offer_harvests(linreg_stream_add, parts[(size_t)(6 * random_uniform(&seed))],
                                     i, 1));
        for (size_t last = 5; last > 0; last--) {
            linreg_stream *into = parts[(size_t)((double)last * random_uniform(&seed))];
            assert_ok(linreg_stream_merge(into, parts[last]));
            linreg_stream_free(parts[last]);
        }
        assert_fits_harvests(parts[0], options);
        linreg_stream_free(parts[0]);
    }
    linreg_options_free(options);
}

static void a_stream_merged_into_itself_has_each_row_twice(void **state) {
    (void)state;
    linreg_stream *stream = new_stream(1, 1, NULL);
    assert_ok(offer_vectors(linreg_stream_add, stream, d_x, d_y, 4));
    for (int doubling = 1; doubling <= 60; doubling++) {
        assert_ok(linreg_stream_merge(stream, stream));
        assert_int_equal(linreg_stream_rows(stream), (uint64_t)4 << doubling);
    }
    assert_fails(linreg_stream_merge(stream, stream), LINREG_ERROR_LIMIT, "2^62 rows");
    assert_line(stream, 1.1, 1.1);
    linreg_stream_free(stream);
}

/* Frees the options. */
static void assert_mismatch(size_t columns, size_t targets, linreg_options *options,
                            const char *message) {
    linreg_stream *a = harvest_stream(NULL), *b = new_stream(columns, targets, options);
    assert_fails(linreg_stream_merge(a, b), LINREG_ERROR_SHAPE, message);
    assert_fails(linreg_stream_merge(b, a), LINREG_ERROR_SHAPE, message);
    linreg_stream_free(a);
    linreg_stream_free(b);
    linreg_options_free(options);
}

static linreg_options *describe(const char *name, size_t degree, const char *last_level) {
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_numeric(options, name, degree));
    assert_ok(linreg_options_add_category(options, "soil",
                                          (const char *[]){"sand", "clay", last_level}, 3));
    return options;
}

static void streams_that_differ_do_not_merge(void **state) {
    (void)state;
    assert_mismatch(3, 2, NULL, "number of columns");
    assert_mismatch(2, 1, harvest_options(), "number of targets");
    assert_mismatch(2, 2, NULL, "only one describes");
    assert_mismatch(2, 2, describe("sun", 2, "loam"), "column 0");
    assert_mismatch(2, 2, describe("rain", 1, "loam"), "column 0");
    assert_mismatch(2, 2, describe("rain", 2, "peat"), "column 1");
    linreg_options *options[] = {harvest_options(), harvest_options(), harvest_options()};
    assert_ok(linreg_options_set_intercept(options[0], false));
    assert_ok(linreg_options_set_ridge(options[1], 1));
    assert_ok(linreg_options_set_rank_tolerance(options[2], 0.1));
    assert_mismatch(2, 2, options[0], "intercept");
    assert_mismatch(2, 2, options[1], "penalty");
    assert_mismatch(2, 2, options[2], "rank tolerance");
}

static void a_pass_over_other_rows_is_refused_and_forgotten(void **state) {
    (void)state;
    linreg_stream *stream = new_stream(1, 1, NULL);
    bool converged;
    assert_fails(linreg_stream_refine(stream, &converged), LINREG_ERROR_ARGUMENT, "has no rows");
    assert_ok(offer_vectors(linreg_stream_add, stream, d_x, d_y, 4));
    assert_ok(offer_vectors(linreg_stream_revisit, stream, d_x, d_y, 3));
    assert_fails(linreg_stream_refine(stream, &converged), LINREG_ERROR_SHAPE, "had 3 rows");
    assert_ok(offer_vectors(linreg_stream_revisit, stream, d_x, (double[]){1, 3, 2, 5.00001}, 4));
    assert_fails(linreg_stream_refine(stream, &converged), LINREG_ERROR_SHAPE, "other rows");
    assert_fails(offer_vectors(linreg_stream_revisit, stream, d_x, (double[]){1, 3, 2, 1e308}, 4),
                 LINREG_ERROR_SHAPE, "other rows");
    assert_line(stream, 1.1, 1.1);
    assert_ok(offer_vectors(linreg_stream_revisit, stream, d_x, d_y, 4));
    assert_ok(linreg_stream_refine(stream, &converged));
    assert_true(converged);

    assert_ok(offer_vectors(linreg_stream_add, stream, (double[]){1.5}, (double[]){7.75}, 1));
    assert_line(stream, 2.1, 1.1);
    linreg_stream_free(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_is_there_at_any_time),
        cmocka_unit_test(options_shape_the_model_as_in_memory),
        cmocka_unit_test(chunks_may_differ_in_form),
        cmocka_unit_test(a_refused_chunk_changes_nothing),
        cmocka_unit_test(what_cannot_stream_is_refused_at_once),
        cmocka_unit_test(streams_merge_in_any_order),
        cmocka_unit_test(a_stream_merged_into_itself_has_each_row_twice),
        cmocka_unit_test(streams_that_differ_do_not_merge),
        cmocka_unit_test(a_pass_over_other_rows_is_refused_and_forgotten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
