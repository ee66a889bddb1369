/* What a stream counts and saves, and fits that rounding could decide. */
#include "check.h"
#include "saved.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_row(linreg_stream *stream, const double *x, size_t columns, double y,
                    double weight) {
    assert_ok(linreg_stream_add(stream, linreg_row_major(x, 1, columns), linreg_vector(&y, 1),
                                linreg_vector(&weight, 1)));
}

static linreg_stream *reloaded(linreg_stream *stream) {
    const saved file = saved_stream(stream);
    linreg_stream_free(stream);
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &stream));
    free(file.bytes);
    return stream;
}

static double predict(const linreg_stream *stream, const double *x, size_t columns) {
    linreg_model *model;
    double y;
    assert_ok(linreg_stream_fit(stream, &model));
    assert_ok(linreg_predict(model, linreg_row_major(x, 1, columns), &y, 1));
    linreg_model_free(model);
    return y;
}

static void every_accepted_row_is_offered(void **state) {
    (void)state;
    linreg_options *options;
    linreg_stream *stream;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_stream_new(1, 1, options, &stream));
    const double x[] = {1, NAN, 3, 4, 5}, y[] = {2, 3, 5, 7, 11}, weights[] = {1, 1, 0, 1, -1};
    assert_ok(linreg_stream_add(stream, linreg_vector(x, 4), linreg_vector(y, 4),
                                linreg_vector(weights, 4)));
    assert_fails(linreg_stream_add(stream, linreg_vector(x, 5), linreg_vector(y, 5),
                                   linreg_vector(weights, 5)),
                 LINREG_ERROR_ARGUMENT, "weight");
    add_row(stream, x, 1, 1, 0);
    stream = reloaded(stream);
    assert_int_equal(linreg_stream_rows(stream), 2);
    assert_int_equal(linreg_stream_offered(stream), 5);
    assert_ok(linreg_stream_decay(stream, 0));
    assert_ok(linreg_stream_merge(stream, stream));
    stream = reloaded(stream);
    assert_int_equal(linreg_stream_rows(stream), 0);
    assert_int_equal(linreg_stream_offered(stream), 10);
    assert_int_equal(linreg_stream_offered(NULL), 0);
    linreg_stream_free(stream);
    linreg_options_free(options);
}

/* A file's reals are scaled by powers of 2, so only the first 40 bits of the fractions are
 * compared. */
static bool holds_value(saved file, double value) {
    int exponent;
    for (size_t at = 0; at + sizeof value <= file.length; at++) {
        double real;
        memcpy(&real, file.bytes + at, sizeof real);
        if (fabs(fabs(frexp(real, &exponent)) - fabs(frexp(value, &exponent))) < 0x1p-40)
            return true;
    }
    return false;
}

/* In one chunk, and singly so that some rows are still waiting. */
static void a_file_holds_no_cell(void **state) {
    (void)state;
    enum {
        ROWS = 60
    };
    double cells[ROWS][3];
    uint64_t seed = 1;
    for (size_t k = 0; k < 3 * (size_t)ROWS; k++)
        cells[k / 3][k % 3] = random_normal(&seed) + (k % 3 == 1 ? 1e4 : 0);
    for (size_t step = 1; step <= ROWS; step *= ROWS) {
        linreg_stream *stream;
        assert_ok(linreg_stream_new(2, 1, NULL, &stream));
        for (size_t i = 0; i < ROWS; i += step)
            assert_ok(linreg_stream_add(stream, linreg_strided(cells[i], step, 2, 3, 1),
                                        linreg_strided(cells[i] + 2, step, 1, 3, 1),
                                        linreg_none()));
        const saved file = saved_stream(stream);
        for (size_t k = 0; k < 3 * (size_t)ROWS; k++)
            assert_false(holds_value(file, cells[k / 3][k % 3]));
        free(file.bytes);
        linreg_stream_free(stream);
    }
}

/* Only the first row is at the baseline, whose prediction is that row's y for as long as it counts.
 */
static void a_faded_level_does_not_wind_up(void **state) {
    (void)state;
    linreg_options *options;
    linreg_stream *stream;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_category(options, "g", (const char *[]){"a", "b", "c"}, 3));
    assert_ok(linreg_stream_new(1, 1, options, &stream));
    add_row(stream, &(double){0}, 1, 1, 1);
    for (size_t i = 0; i < 200; i++) {
        assert_ok(linreg_stream_decay(stream, 0.5));
        add_row(stream, &(double){(double)(1 + i % 2)}, 1, (double[]){3, 5, 4, 6}[i % 4], 1);
        const double at_baseline = predict(stream, &(double){0}, 1);
        if (i < 16)
            assert_close(at_baseline, 1, 1e-7);
        else
            assert_true(isnan(at_baseline) || (i <= 53 && fabs(at_baseline - 1) < 1e-6));
        if (i > 30 && i % 4 == 3) /* b's rows are 4, 3, 4, ..., each a quarter of the next */
            assert_close(predict(stream, &(double){1}, 1), 3.8, 1e-7);
    }
    linreg_stream_free(stream);
    linreg_options_free(options);
}

/* The columns differ only in the first row. Where they differ, y is 1 or else the shortest
 * solution's. */
static void nor_do_columns_that_stop_differing(void **state) {
    (void)state;
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    for (int bounded = 0; bounded < 2; bounded++) {
        linreg_stream *stream;
        assert_ok(
            linreg_options_set_bounds(options, bounded ? (double[]){-1e9, -1e9} : NULL, NULL, 2));
        assert_ok(linreg_stream_new(2, 1, options, &stream));
        add_row(stream, (double[]){1, 0}, 2, 1, 1);
        uint64_t seed = 1;
        for (size_t i = 0; i < 1000; i++) {
            const double x = random_normal(&seed);
            assert_ok(linreg_stream_decay(stream, 0.9));
            add_row(stream, (double[]){x, x}, 2, 6 * x + 0.1 * random_normal(&seed), 1);
            const double y = predict(stream, (double[]){1, 0}, 2);
            if (!(i < 10 || fabs(y - 1) < 1e-6 || (i > 100 && fabs(y - 3) < 0.2)))
                fail_msg("%g after %zu rows", y, i);
        }
        linreg_stream_free(stream);
    }
    linreg_options_free(options);
}

static void a_true_zero_has_no_p_value(void **state) {
    (void)state;
    const double y[] = {2, 1, 0, 0, 2, 0}, x0[] = {4, 3, 6, 4, 7, 6}, x2[] = {3, 4, 0, 3, 2, 2};
    linreg_stream *stream;
    linreg_model *model;
    assert_ok(linreg_stream_new(3, 1, NULL, &stream));
    for (size_t i = 0; i < 6; i++)
        add_row(stream, (double[]){1e6 * x0[i], 1e6 * x0[i] + y[i], x2[i]}, 3, y[i], 1);
    assert_ok(linreg_stream_fit(stream, &model));
    double p[4];
    assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_P_VALUE, p, 4));
    assert_close(linreg_model_coefficients(model, 0)[1], 1, 1e-8);
    assert_true(linreg_model_coefficients(model, 0)[2] == 0);
    assert_true(isnan(p[3]));
    linreg_model_free(model);
    linreg_stream_free(stream);
}

/* Microseconds near 1.7e15 have a last place of 0.25, but whole numbers have not been rounded. */
static void whole_numbers_are_exact(void **state) {
    (void)state;
    const double y[] = {3, 1, 4, 1, 5};
    double x[5][2];
    for (int whole = 0; whole < 2; whole++) {
        linreg_stream *stream;
        linreg_model *models[2];
        assert_ok(linreg_stream_new(2, 1, NULL, &stream));
        for (size_t i = 0; i < 5; i++) {
            x[i][0] = 1.7e15 + 1e6 * (double)i + (whole ? 0 : 0.25);
            x[i][1] = x[i][0] + y[i];
            add_row(stream, x[i], 2, y[i], 1);
            stream = reloaded(stream);
        }
        assert_ok(linreg_stream_fit(stream, &models[0]));
        assert_ok(linreg_fit(linreg_row_major(*x, 5, 2), linreg_vector(y, 5), NULL, &models[1]));
        for (size_t k = 0; k < 2; k++) {
            assert_int_equal(linreg_model_rank(models[k]), whole ? 3 : 2);
            for (size_t j = 0; whole && j < 2; j++)
                assert_close(linreg_model_coefficients(models[k], 0)[j], j ? 1 : -1,
                             k ? 1e-15 : 1e-8);
            linreg_model_free(models[k]);
        }
        linreg_stream_free(stream);
    }
}

/* They wait from the first chunk, as positions. Each level's rows are its number plus and minus 1.
 */
static void small_chunks_of_a_large_category(void **state) {
    (void)state;
    enum {
        LEVELS = 300
    };
    char names[LEVELS][8];
    const char *levels[LEVELS];
    for (size_t k = 0; k < LEVELS; k++) {
        snprintf(names[k], sizeof *names, "l%zu", k);
        levels[k] = names[k];
    }
    linreg_options *options;
    linreg_stream *stream;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_category(options, "g", levels, LEVELS));
    assert_ok(linreg_stream_new(1, 1, options, &stream));
    for (size_t i = 0; i < 2 * (size_t)LEVELS; i++) {
        const double level = (double)(i * 7 % LEVELS);
        add_row(stream, &level, 1, level + (i < LEVELS ? 1 : -1), 1);
        add_row(stream, &(double){NAN}, 1, NAN, 0);
    }
    assert_fails(linreg_stream_add(stream, linreg_vector((double[]){0, LEVELS}, 2),
                                   linreg_vector((double[]){0, 0}, 2), linreg_none()),
                 LINREG_ERROR_ARGUMENT, "x[1, 0]");
    for (size_t k = 1; k < LEVELS; k += 149) {
        assert_close(predict(stream, &(double){(double)k}, 1), (double)k, 1e-11);
        assert_ok(linreg_stream_decay(stream, 0.5));
    }
    linreg_stream_free(stream);
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_are_exact),
        cmocka_unit_test(small_chunks_of_a_large_category),
        cmocka_unit_test(every_accepted_row_is_offered),
        cmocka_unit_test(a_file_holds_no_cell),
        cmocka_unit_test(a_faded_level_does_not_wind_up),
        cmocka_unit_test(nor_do_columns_that_stop_differing),
        cmocka_unit_test(a_true_zero_has_no_p_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
