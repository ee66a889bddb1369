/* Tables, formulas, covariances and constraints through a stream, against the fit in memory. */
#include "check.h"
#include "rows/arrow.h"
#include "saved.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 120
};

static const char *const soils[] = {"a", "b", "c"};

/* Rain, soil, sun and a yield. Every eleventh row has no sun. */
static double table[ROWS][4];

static int make_table(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++) {
        const double rain = floor(1 + 20 * random_uniform(&seed)), sun = random_normal(&seed);
        const double soil = floor(3 * random_uniform(&seed));
        const double row[] = {rain, soil, i % 11 == 5 ? NAN : sun,
                              rain * (1 + soil) - 2 * sun + random_normal(&seed)};
        memcpy(table[i], row, sizeof row);
    }
    return 0;
}

static linreg_options *describe(const char *formula) {
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_numeric(options, "rain", 0));
    assert_ok(linreg_options_add_category(options, "soil", soils, 3));
    assert_ok(linreg_options_add_numeric(options, "sun", 0));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_options_set_formula(options, formula));
    return options;
}

typedef linreg_status offer(linreg_stream *, linreg_matrix, linreg_matrix, linreg_matrix);

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

/* One row as an Arrow struct, with its columns in another order, and a dictionary that is turned by
   the row's number. All of it is gone after the call. */
static void offer_arrow(offer *call, linreg_stream *stream, size_t row) {
    const char text[] = {soils[row % 3][0], soils[(row + 1) % 3][0], soils[(row + 2) % 3][0]};
    const int32_t offsets[] = {0, 1, 2, 3}, rain = (int32_t)table[row][0];
    const int8_t code = (int8_t)(((size_t)table[row][1] + 3 - row % 3) % 3);
    const unsigned char valid = (unsigned char)!isnan(table[row][2]);
    const double sun = valid ? table[row][2] : 0;
    const void *buffers[][3] = {
        {&valid, &sun}, {NULL, &code}, {NULL, &rain}, {NULL, offsets, text}, {NULL}};
    const char *formats[] = {"g", "c", "i", "u", "+s"}, *names[] = {"sun", "soil", "rain", "", ""};
    struct ArrowSchema schemas[5], *fields[] = {schemas, schemas + 1, schemas + 2};
    struct ArrowArray arrays[5], *columns[] = {arrays, arrays + 1, arrays + 2};
    for (size_t k = 0; k < 5; k++) {
        schemas[k] = (struct ArrowSchema){formats[k], names[k], .release = release_schema};
        arrays[k] = (struct ArrowArray){.length = k == 3 ? 3 : 1,
                                        .null_count = k == 0 && !valid,
                                        .n_buffers = k < 3    ? 2
                                                     : k == 3 ? 3
                                                              : 1,
                                        .buffers = buffers[k],
                                        .release = release_array};
    }
    schemas[1].dictionary = schemas + 3;
    arrays[1].dictionary = arrays + 3;
    schemas[4].n_children = arrays[4].n_children = 3;
    schemas[4].children = fields;
    arrays[4].children = columns;
    assert_ok(call(stream, linreg_arrow(schemas + 4, arrays + 4), linreg_vector(&table[row][3], 1),
                   linreg_none()));
}

/* Rows take turns as Arrow, as typed columns, and as a matrix. */
static void offer_rows(offer *call, linreg_stream *stream, size_t first, size_t end) {
    for (size_t row = first; row < end; row++) {
        const int16_t rain = (int16_t)table[row][0];
        const linreg_matrix parts[] = {linreg_column(LINREG_TYPE_I16, &rain, 1, sizeof rain),
                                       linreg_row_major(&table[row][1], 1, 2)};
        if (row % 4 < 2)
            offer_arrow(call, stream, row);
        else
            assert_ok(call(stream,
                           row % 2 ? linreg_join(parts, 2) : linreg_row_major(table[row], 1, 3),
                           linreg_vector(&table[row][3], 1), linreg_none()));
    }
}

static void assert_same_model(const linreg_model *model, const linreg_model *expected) {
    assert_int_equal(linreg_model_skipped_rows(model), linreg_model_skipped_rows(expected));
    for (linreg_term_stat stat = 0; stat <= LINREG_TERM_STD_ERROR; stat++) {
        double a[16] = {0}, e[16] = {0};
        assert_int_equal(linreg_model_term_stats(model, 0, stat, a, 16),
                         linreg_model_term_stats(expected, 0, stat, e, 16));
        for (size_t term = 0; term <= linreg_model_features(expected); term++) {
            assert_close(a[term], e[term], 1e-10);
            assert_string_equal(linreg_model_term_name(model, term),
                                linreg_model_term_name(expected, term));
        }
    }
}

static void assert_fits_as(const linreg_stream *stream, const linreg_model *expected) {
    linreg_model *model, *loaded;
    assert_ok(linreg_stream_fit(stream, &model));
    const saved file = saved_model(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &loaded));
    assert_same_model(model, expected);
    assert_same_model(loaded, expected);
    free(file.bytes);
    linreg_model_free(model);
    linreg_model_free(loaded);
}

/* Frees the options. */
static void check(linreg_options *options) {
    linreg_model *expected;
    linreg_stream *stream, *other;
    assert_ok(linreg_fit(linreg_strided(table[0], ROWS, 3, 4, 1),
                         linreg_strided(&table[0][3], ROWS, 1, 4, 1), options, &expected));
    assert_ok(linreg_stream_new(3, 1, options, &stream));
    assert_ok(linreg_stream_new(3, 1, options, &other));
    linreg_options_free(options);
    const saved empty = saved_stream(other);
    offer_rows(linreg_stream_add, stream, 0, 70);
    offer_rows(linreg_stream_add, other, 70, ROWS);
    const saved file = saved_stream(other);
    assert_int_equal(file.length, empty.length);
    linreg_stream_free(other);
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &other));
    assert_ok(linreg_stream_merge(stream, other));
    assert_fits_as(stream, expected);

    for (bool converged = false; !converged;) {
        offer_rows(linreg_stream_revisit, stream, 0, ROWS);
        assert_ok(linreg_stream_refine(stream, &converged));
    }
    assert_fits_as(stream, expected);
    assert_ok(linreg_stream_decay(stream, 0.25)); /* alone, it changes no figure */
    assert_fits_as(stream, expected);
    free(empty.bytes);
    free(file.bytes);
    linreg_stream_free(stream);
    linreg_stream_free(other);
    linreg_model_free(expected);
}

static void any_view_goes_through_any_formula(void **state) {
    (void)state;
    const char *const formulas[] = {NULL,       "rain * soil + sun",      "log(rain) + I(sun^2)",
                                    "rain:sun", "0 + factor(soil) + sun", "rain + sun",
                                    "1"};
    for (size_t k = 0; k < sizeof formulas / sizeof *formulas; k++)
        check(describe(formulas[k]));
}

static linreg_options *with_covariance(linreg_covariance kind) {
    linreg_options *options = describe(NULL);
    assert_ok(linreg_options_set_covariance(options, kind));
    return options;
}

static linreg_options *with_bounds(void) {
    linreg_options *options = describe(NULL);
    assert_ok(linreg_options_set_bounds(options, (double[]){0, 0, 0, 0}, NULL, 4));
    return options;
}

static linreg_options *with_equality(double value) {
    linreg_options *options = describe(NULL);
    assert_ok(linreg_options_add_equality(options, (double[]){1, 0, 0, 1}, 4, value));
    return options;
}

static void covariances_and_constraints_need_no_rows(void **state) {
    (void)state;
    check(with_covariance(LINREG_COVARIANCE_KNOWN));
    check(with_covariance(LINREG_COVARIANCE_NONE));
    check(with_bounds());
    check(with_equality(1));
}

/* Frees the options. */
static void assert_refused(linreg_options *options, const char *reason) {
    linreg_stream *stream;
    assert_fails(linreg_stream_new(3, 1, options, &stream), LINREG_ERROR_UNSUPPORTED, reason);
    linreg_options_free(options);
}

static void what_needs_the_rows_is_refused(void **state) {
    (void)state;
    for (linreg_covariance kind = LINREG_COVARIANCE_HC0; kind <= LINREG_COVARIANCE_NEWEY_WEST;
         kind++)
        assert_refused(with_covariance(kind), "every row's residual");
    assert_refused(describe("sun | soil"), "absorbed");
    assert_refused(describe("sun | rain"), "absorbed");
    assert_refused(describe("factor(rain)"), "describe it as a category");
    linreg_options *options[] = {describe(NULL), describe(NULL),
                                 with_covariance(LINREG_COVARIANCE_KNOWN)};
    assert_ok(linreg_options_set_loss(options[0], LINREG_LOSS_HUBER, 0));
    assert_ok(linreg_options_add_cluster(options[1], "soil"));
    assert_ok(linreg_options_set_ridge(options[2], 1));
    assert_refused(options[0], "keeps no rows");
    assert_refused(options[1], "cluster");
    assert_refused(options[2], "penalised");
}

/* Frees the options. */
static void assert_differ(linreg_options *first, linreg_options *second, const char *what) {
    linreg_stream *a, *b;
    assert_ok(linreg_stream_new(3, 1, first, &a));
    assert_ok(linreg_stream_new(3, 1, second, &b));
    assert_fails(linreg_stream_merge(a, b), LINREG_ERROR_SHAPE, what);
    assert_fails(linreg_stream_merge(b, a), LINREG_ERROR_SHAPE, what);
    linreg_stream_free(a);
    linreg_stream_free(b);
    linreg_options_free(first);
    linreg_options_free(second);
}

static void merging_compares_the_whole_problem(void **state) {
    (void)state;
    assert_differ(describe("log(rain)"), describe("sqrt(rain)"), "formula");
    assert_differ(describe(NULL), with_covariance(LINREG_COVARIANCE_KNOWN), "covariance");
    assert_differ(describe(NULL), with_bounds(), "bounds");
    assert_differ(with_equality(1), with_equality(2), "equalities");
    linreg_options *named = describe(NULL), *strict = describe(NULL);
    assert_ok(linreg_options_add_target(named, "yield"));
    assert_ok(linreg_options_set_skip_missing(strict, false));
    assert_differ(describe(NULL), named, "differ");
    assert_differ(describe(NULL), strict, "missing cells");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_view_goes_through_any_formula),
                                       cmocka_unit_test(covariances_and_constraints_need_no_rows),
                                       cmocka_unit_test(what_needs_the_rows_is_refused),
                                       cmocka_unit_test(merging_compares_the_whole_problem)};
    return cmocka_run_group_tests(tests, make_table, NULL);
}
