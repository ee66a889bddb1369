/* A stream that forgets, held against exact weighted fits. */
#include "check.h"
#include "oracle.h"
#include "saved.h"
#include "structured.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const double d_x[] = {0, 1, 2, 3}, d_y[] = {1, 3, 2, 5};

static linreg_stream *new_stream(size_t columns, const linreg_options *options) {
    linreg_stream *stream;
    assert_ok(linreg_stream_new(columns, 1, options, &stream));
    return stream;
}

static void add_row(linreg_stream *stream, const double *x, size_t columns, double y,
                    double weight) {
    assert_ok(linreg_stream_add(stream, linreg_row_major(x, 1, columns), linreg_vector(&y, 1),
                                linreg_vector(&weight, 1)));
}

static linreg_stream *stream_of_d(void) {
    linreg_stream *stream = new_stream(1, NULL);
    assert_ok(
        linreg_stream_add(stream, linreg_vector(d_x, 4), linreg_vector(d_y, 4), linreg_none()));
    return stream;
}

static linreg_model *model_of(const linreg_stream *stream) {
    linreg_model *model;
    assert_ok(linreg_stream_fit(stream, &model));
    return model;
}

static double stat_of(const linreg_model *model, linreg_stat stat) {
    double value;
    assert_ok(linreg_model_stat(model, 0, stat, &value));
    return value;
}

static double last_error(const linreg_model *model) {
    double errors[8];
    assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 8));
    return errors[linreg_model_features(model)];
}

static linreg_stream *reloaded(linreg_stream *stream) {
    const saved file = saved_stream(stream);
    linreg_stream_free(stream);
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &stream));
    assert_same_bytes(file, saved_stream(stream));
    free(file.bytes);
    return stream;
}

/* Rows come singly, so that some wait, in chunks, and by merging, with decays and files between.
   The factors are short enough in binary that the weights, which it changes, round little. */
static linreg_stream *feed(structured *s, const linreg_options *options, double *decays) {
    linreg_stream *stream = new_stream(s->cols, options);
    for (size_t first = 0, step = 0; first < s->rows; step++) {
        const size_t rows = (size_t)fmin(step % 40 == 39 ? 30 : 1, (double)(s->rows - first));
        linreg_stream *to = step % 7 == 3 ? new_stream(s->cols, options) : stream;
        assert_ok(linreg_stream_add(to, linreg_row_major(s->x + first * s->cols, rows, s->cols),
                                    linreg_vector(s->y + first, rows),
                                    linreg_vector(s->weights + first, rows)));
        if (to != stream) {
            assert_ok(linreg_stream_merge(to, stream));
            linreg_stream_free(stream);
            stream = step % 2 ? to : reloaded(to);
        }
        for (size_t i = 0; i < rows; i++, first++)
            decays[first] = s->weights[first] > 0;
        const double factor = step % 5 == 0 ? 0.75 : step % 11 == 0 ? 0.96875 : 1;
        assert_ok(linreg_stream_decay(stream, factor));
        for (size_t i = 0; i < first; i++) {
            s->weights[i] *= factor;
            decays[i] *= factor;
        }
    }
    return stream;
}

static void check_statistics(const linreg_model *model, const oracle *exact, const double *decays,
                             size_t rows) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < rows; i++) {
        sum += decays[i];
        squares += decays[i] * decays[i];
    }
    const double effective = sum * sum / squares, df = effective - (double)exact->rank;
    assert_close(stat_of(model, LINREG_STAT_DF_RESIDUAL), df, 1e-13);
    assert_close(stat_of(model, LINREG_STAT_SIGMA),
                 exact->residual_norms[0] * sqrt(effective / sum / df), 1e-8);
}

static void decay_multiplies_the_weights(void **state) {
    (void)state;
    enum {
        ROWS = 200
    };
    for (unsigned trial = 0; trial < 2 * STRUCTURE_COUNT; trial++) {
        structured s = structured_make((structured){.kind = (structure)(trial / 2),
                                                    .rows = ROWS,
                                                    .cols = 5,
                                                    .weighted = true,
                                                    .seed = trial});
        const double ridge = trial % 2 ? 3 : 0;
        double decays[ROWS] = {0};
        linreg_options *options;
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_ridge(options, ridge));
        linreg_stream *stream = feed(&s, options, decays);
        linreg_model *model = model_of(stream);
        oracle exact =
            oracle_solve(&(regression){ROWS, 5, 1, 1, true, ridge, false, s.x, s.y, s.weights});
        assert_true(oracle_digits(&exact, 0, linreg_model_coefficients(model, 0)) >=
                    stat_of(model, LINREG_STAT_DIGITS));
        assert_true(stat_of(model, LINREG_STAT_DIGITS) > 8);
        if (ridge == 0 && s.kind != STRUCTURE_EXACT_FIT)
            check_statistics(model, &exact, decays, ROWS);
        oracle_free(&exact);
        linreg_model_free(model);
        linreg_stream_free(stream);
        linreg_options_free(options);
        structured_free(&s);
    }
}

/* D at half weight and then D again: sum d = 6 and sum d^2 = 5, so there are 7.2 rows. Its line has
   Sxx = 7.5 and RSS = 4.05, which is 4.86 for d that add up to 7.2. */
static void assert_counts_effective_rows(const linreg_model *model) {
    const double log_likelihood = -3.6 * (log(2 * acos(-1) * 4.86 / 7.2) + 1);
    assert_close(stat_of(model, LINREG_STAT_ROWS), 7.2, 1e-14);
    assert_close(stat_of(model, LINREG_STAT_DF_RESIDUAL), 5.2, 1e-14);
    assert_close(stat_of(model, LINREG_STAT_RSS), 4.86, 1e-14);
    assert_close(stat_of(model, LINREG_STAT_SIGMA), sqrt(4.86 / 5.2), 1e-14);
    assert_close(last_error(model), sqrt(4.05 / 5.2 / 7.5), 1e-14);
    assert_close(stat_of(model, LINREG_STAT_LOG_LIKELIHOOD), log_likelihood, 1e-13);
    assert_close(stat_of(model, LINREG_STAT_BIC), 3 * log(7.2) - 2 * log_likelihood, 1e-13);
}

static void statistics_count_the_effective_rows(void **state) {
    (void)state;
    linreg_stream *stream = stream_of_d(), *fresh = stream_of_d();
    assert_ok(linreg_stream_decay(stream, 0.5));
    assert_ok(linreg_stream_merge(fresh, stream));
    assert_int_equal(linreg_stream_rows(fresh), 8);
    const double idle[] = {1, 0.3, 1e-200, DBL_TRUE_MIN, 1e-300, 0.9};
    for (size_t k = 0; k < sizeof idle / sizeof *idle; k++) {
        assert_ok(linreg_stream_decay(fresh, idle[k]));
        fresh = reloaded(fresh);
        linreg_model *model = model_of(fresh), *loaded;
        assert_counts_effective_rows(model);
        const saved file = saved_model(model);
        assert_ok(linreg_model_from_bytes(file.bytes, file.length, &loaded));
        assert_counts_effective_rows(loaded);
        free(file.bytes);
        linreg_model_free(loaded);
        linreg_model_free(model);
    }
    linreg_stream_free(stream);
    linreg_stream_free(fresh);
}

/* Feeds noisy rows of y = unit (2 + 3 x0 / unit - x1), where x1 is `stuck` if that isn't NaN. */
static void run_on(linreg_stream *stream, size_t steps, double unit, double weight, double stuck) {
    uint64_t seed = steps;
    for (size_t step = 0; step < steps; step++) {
        const double x0 = random_normal(&seed), x1 = isnan(stuck) ? random_normal(&seed) : stuck;
        assert_ok(linreg_stream_decay(stream, 0.5));
        add_row(stream, (double[]){unit * x0, x1}, 2,
                unit * (2 + 3 * x0 - x1 + 1e-9 * random_normal(&seed)), weight);
        linreg_model *model;
        assert_ok(linreg_stream_fit(stream, &model));
        linreg_model_free(model);
    }
}

static void assert_plane(const linreg_stream *stream, double unit, size_t rank) {
    linreg_model *model = model_of(stream);
    assert_int_equal(linreg_model_rank(model), rank);
    assert_close(linreg_model_coefficients(model, 0)[0], 3, 1e-7);
    assert_close(linreg_model_coefficients(model, 0)[1], rank == 3 ? -unit : 0, 1e-7);
    assert_close(stat_of(model, LINREG_STAT_DF_RESIDUAL), 3 - (double)rank, 1e-14);
    linreg_model_free(model);
}

static void scales_follow_the_rows_that_count(void **state) {
    (void)state;
    const double units[] = {1e150, 1e-150, 1, 1e-290, 1}, weights[] = {1e300, 1e-300, 1, 1, 1e-310};
    linreg_stream *stream = new_stream(2, NULL);
    for (size_t k = 0; k < 5; k++) {
        run_on(stream, 4500, units[k], weights[k], NAN);
        stream = reloaded(stream);
        assert_plane(stream, units[k], 3);
    }
    linreg_stream_free(stream);
}

static void a_spread_with_no_square_does_not_overflow(void **state) {
    (void)state;
    linreg_stream *stream = new_stream(1, NULL);
    add_row(stream, d_x, 1, 0, 1);
    add_row(stream, d_x + 1, 1, 1, DBL_TRUE_MIN);
    assert_ok(linreg_stream_decay(stream, 0x1p-20));
    for (int step = 0; step < 6; step++) {
        assert_ok(linreg_stream_decay(stream, 1e-300));
        const saved file = saved_stream(stream);
        linreg_stream *loaded;
        assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &loaded));
        linreg_stream_free(loaded);
        free(file.bytes);
    }
    linreg_stream_free(stream);
}

static void a_column_may_rest_and_return(void **state) {
    (void)state;
    linreg_stream *stream = new_stream(2, NULL);
    for (int stuck = 0; stuck <= 1; stuck++) {
        run_on(stream, 100, 1, 1, NAN);
        run_on(stream, 40, 1, 1, stuck);
        assert_plane(stream, 1, 3);
        run_on(stream, 3000, 1, 1, stuck);
        assert_plane(stream, 1, 2);
    }
    run_on(stream, 5, 1, 1, NAN);
    assert_plane(stream, 1, 3);
    linreg_stream_free(stream);
}

/* With f = 1 - 2^-10 the steady count is (1 + f) / (1 - f) = 2047. */
static void a_long_run_keeps_its_rank_and_count(void **state) {
    (void)state;
    linreg_stream *stream = new_stream(3, NULL);
    uint64_t seed = 1;
    for (size_t step = 0; step < 200000; step++) {
        const double a = random_uniform(&seed) < 0.3, time = 1.7e9 + (double)step;
        assert_ok(linreg_stream_decay(stream, 1 - 0x1p-10));
        add_row(stream, (double[]){a, 1 - a, time}, 3, 4 * a + (double)step / 512, 1);
    }
    linreg_model *model = model_of(stream);
    assert_int_equal(linreg_model_rank(model), 3);
    assert_close(stat_of(model, LINREG_STAT_DF_RESIDUAL), 2044, 1e-15);
    assert_close(linreg_model_coefficients(model, 0)[0], 2, 1e-14);
    assert_close(linreg_model_coefficients(model, 0)[2], 0x1p-9, 1e-14);
    linreg_model_free(model);
    linreg_stream_free(stream);
}

static void one_changes_nothing_and_zero_empties(void **state) {
    (void)state;
    linreg_stream *stream = stream_of_d(), *empty = new_stream(1, NULL);
    const saved before = saved_stream(stream);
    const double refused[] = {-0.1, 1.5, NAN, INFINITY};
    for (size_t k = 0; k < 4; k++)
        assert_fails(linreg_stream_decay(stream, refused[k]), LINREG_ERROR_ARGUMENT, "decay");
    assert_fails(linreg_stream_decay(NULL, 0.5), LINREG_ERROR_ARGUMENT, "is NULL");
    assert_ok(linreg_stream_decay(stream, 1));
    assert_same_bytes(before, saved_stream(stream));

    assert_ok(linreg_stream_decay(stream, 0.5));
    assert_ok(linreg_stream_decay(empty, 0.5));
    empty = reloaded(empty);
    const saved decayed = saved_stream(stream), decayed_nothing = saved_stream(empty);

    assert_int_equal(decayed.length, decayed_nothing.length);
    assert_fails(linreg_stream_refine(stream, &(bool){false}), LINREG_ERROR_UNSUPPORTED, "decayed");
    assert_fails(
        linreg_stream_revisit(stream, linreg_vector(d_x, 4), linreg_vector(d_y, 4), linreg_none()),
        LINREG_ERROR_UNSUPPORTED, "decayed");

    assert_ok(linreg_stream_decay(stream, 0));
    assert_int_equal(linreg_stream_rows(stream), 0);
    assert_int_equal(linreg_stream_offered(stream), 4);
    linreg_stream *weightless = new_stream(1, NULL);
    for (size_t i = 0; i < 4; i++)
        add_row(weightless, d_x, 1, 1, 0);
    const saved nothing = saved_stream(weightless);
    linreg_stream_free(weightless);
    assert_same_bytes(nothing, saved_stream(stream));
    free(before.bytes);
    free(nothing.bytes);
    free(decayed.bytes);
    free(decayed_nothing.bytes);
    linreg_stream_free(stream);
    linreg_stream_free(empty);
}

static void rows_that_wait_decay_too(void **state) {
    (void)state;
    linreg_stream *stream = new_stream(1, NULL);
    for (size_t i = 0; i < 80; i++) {
        if (i == 40)
            assert_ok(linreg_stream_decay(stream, 0.25));
        add_row(stream, d_x + i % 4, 1, d_y[i % 4] + (i < 40 ? 5 : 0), 1);
    }
    linreg_model *model = model_of(stream);
    assert_close(linreg_model_intercept(model, 0), 2.1, 1e-14);
    assert_close(stat_of(model, LINREG_STAT_DF_RESIDUAL), 50 * 50 / 42.5 - 2, 1e-14);
    linreg_model_free(model);
    linreg_stream_free(stream);
}

/* Only rows that have faded tell the columns apart, so the solve raises its rank tolerance. The
   others are d's, whose slope is 1.1. */
static void a_constrained_model_of_faded_rows_can_be_loaded(void **state) {
    (void)state;
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_bounds(options, (double[]){-9, -9}, NULL, 2));
    linreg_stream *stream = new_stream(2, options);
    add_row(stream, (double[]){1, 2}, 2, 3, 1);
    assert_ok(linreg_stream_decay(stream, 1e-20));
    for (size_t i = 0; i < 4; i++)
        add_row(stream, (double[]){d_x[i], d_x[i]}, 2, d_y[i], 1);
    linreg_model *model = model_of(stream);
    const saved file = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    const double *w = linreg_model_coefficients(model, 0);
    assert_close(w[0] + w[1], 1.1, 1e-9);
    free(file.bytes);
    linreg_model_free(model);
    linreg_stream_free(stream);
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decay_multiplies_the_weights),
        cmocka_unit_test(statistics_count_the_effective_rows),
        cmocka_unit_test(scales_follow_the_rows_that_count),
        cmocka_unit_test(a_spread_with_no_square_does_not_overflow),
        cmocka_unit_test(a_column_may_rest_and_return),
        cmocka_unit_test(a_long_run_keeps_its_rank_and_count),
        cmocka_unit_test(one_changes_nothing_and_zero_empties),
        cmocka_unit_test(rows_that_wait_decay_too),
        cmocka_unit_test(a_constrained_model_of_faded_rows_can_be_loaded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
