/* Batches on a panel as it is: ids, rolling fits, half-lives, and each target's own gaps. */
#include "arrow_arrays.h"
#include "batches.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 150,
    UNIT = 2,
    TIME = 3
};

static linreg_options *options;
static linreg_batch *batch;
static double x[ROWS][4], y[ROWS][3], weights[ROWS];

static int set_up(void **state) {
    (void)state;
    batch = NULL;
    assert_ok(linreg_options_new(&options));
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    linreg_batch_free(batch);
    linreg_options_free(options);
    return 0;
}

static void assert_values(double *actual, const double *expected, size_t count) {
    for (size_t k = 0; k < count; k++)
        assert_close(actual[k], expected[k], 1e-12);
    free(actual);
}

/* Three units, in no order, with gaps and ties in time. Targets 0 and 2 lack the same rows. */
static void make_panel(uint64_t seed, double time_step, bool gaps) {
    for (size_t i = 0; i < ROWS; i++) {
        x[i][0] = random_normal(&seed);
        x[i][1] = gaps && i % 31 == 5 ? NAN : random_normal(&seed);
        x[i][UNIT] = gaps && i == 40 ? NAN : 7 * floor(3 * random_uniform(&seed));
        x[i][TIME] = gaps && i == 41 ? NAN : time_step * floor(60 * random_uniform(&seed) - 9);
        for (size_t k = 0; k < 3; k++)
            y[i][k] = gaps && i % 9 == k % 2 ? NAN : x[i][0] * (double)k + random_normal(&seed);
        weights[i] = gaps && i % 13 == 0 ? 0 : 0.5 + random_uniform(&seed);
    }
    assert_ok(linreg_options_set_skip_missing(options, gaps));
}

typedef struct {
    double span, half_life;
    size_t min_rows;
    bool timed, weighted;
} rolling_case;

/* With no time column, a row's time is the number of its unit's rows before it. */
static double time_of(const rolling_case *c, size_t row) {
    double before = 0;
    for (size_t i = 0; i < row; i++)
        before += x[i][UNIT] == x[row][UNIT];
    return c->timed ? x[row][TIME] : before;
}

/* The fit of a unit's window that ends at a time, from a search of all the rows. Its weights are 0
   outside the window. `counts` gets its rows, and the sums of their decays and of their squares. */
static linreg_model *fit_by_search(const rolling_case *c, double unit, double now, size_t target,
                                   double counts[3]) {
    double own[ROWS];
    counts[0] = counts[1] = counts[2] = 0;
    for (size_t i = 0; i < ROWS; i++) {
        const double time = x[i][UNIT] == unit ? time_of(c, i) : NAN;
        const bool inside = time > now - c->span && time <= now && !isnan(x[i][1] + y[i][target]) &&
                            (!c->weighted || weights[i] > 0);
        const double decay = !inside            ? 0
                             : c->half_life > 0 ? pow(0.5, (now - time) / c->half_life)
                                                : 1;
        own[i] = c->weighted ? decay * weights[i] : decay;
        counts[0] += inside;
        counts[1] += decay;
        counts[2] += decay * decay;
    }
    linreg_model *model = NULL;
    if (counts[0] > 0 && counts[0] >= (double)c->min_rows)
        assert_ok(linreg_fit_weighted(linreg_row_major(x[0], ROWS, 4),
                                      linreg_strided(y[0] + target, ROWS, 1, 3, 1),
                                      linreg_vector(own, ROWS), options, &model));
    return model;
}

static double predict_row(const linreg_model *model, size_t row) {
    double value = NAN;
    if (model)
        assert_ok(linreg_predict(model, linreg_row_major(x[row], 1, 4), &value, 1));
    return value;
}

static void assert_near(double actual, double expected) {
    assert_close(actual + copysign(1, expected), expected + copysign(1, expected), 1e-10);
}

static void check_terms(const linreg_model *model, const double counts[3], const double *estimates,
                        const double *errors, bool hc1) {
    double expected[3] = {NAN, NAN, NAN};
    for (size_t term = 0; (!model || counts[0] > 3) && term < 3; term++) {
        if (model)
            assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_ESTIMATE, expected, 3));
        assert_near(estimates[term], expected[term]);
    }
    if (!errors || !model || counts[0] <= 3)
        return;
    const double n = counts[1] * counts[1] / counts[2];
    const double factor = sqrt((counts[0] - 3) / (n - 3) * (hc1 ? n / counts[0] : 1));
    assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, expected, 3));
    for (size_t term = 0; term < 3; term++)
        assert_near(errors[term], factor * expected[term]);
}

/* `errors` is 0 for none, 1 for classical and 2 for HC1. */
static void check_rolling(const rolling_case *c, int errors_kind) {
    const linreg_matrix table = linreg_row_major(x[0], ROWS, 4),
                        targets = linreg_row_major(y[0], ROWS, 3);
    static double residuals[ROWS][3], forecasts[ROWS][3];
    assert_ok(linreg_options_set_formula(options, "x0 + x1"));
    assert_ok(linreg_options_set_panel(options, "x2", c->timed ? "x3" : NULL));
    assert_ok(linreg_options_set_half_life(options, c->half_life));
    assert_ok(linreg_options_set_min_rows(options, c->min_rows));
    linreg_batch_free(batch);
    linreg_options *copy; /* which must have all those settings */
    assert_ok(linreg_options_copy(options, &copy));
    assert_ok(linreg_fit_rolling(table, targets,
                                 c->weighted ? linreg_vector(weights, ROWS) : linreg_none(),
                                 c->span, copy, &batch));
    linreg_options_free(copy);
    assert_int_equal(linreg_batch_count(batch), ROWS);
    assert_ok(linreg_batch_residuals(batch, table, targets, linreg_none(), residuals[0],
                                     (size_t)3 * ROWS));
    assert_ok(linreg_batch_forecast(batch, table, forecasts[0], (size_t)3 * ROWS));
    assert_ok(linreg_options_set_half_life(options, 0));
    for (size_t target = 0; target < 3; target++) {
        double *estimates = batch_term_stats(batch, target, LINREG_TERM_ESTIMATE);
        double *errors =
            errors_kind ? batch_term_stats(batch, target, LINREG_TERM_STD_ERROR) : NULL;
        double *rows = batch_stats(batch, target, LINREG_STAT_ROWS), counts[3];
        for (size_t row = target; row < ROWS; row += 2) {
            const double now = time_of(c, row);
            linreg_model *model = fit_by_search(c, x[row][UNIT], now, target, counts);
            assert_close(rows[row], model ? counts[1] * counts[1] / counts[2] : counts[0], 1e-13);
            check_terms(model, counts, estimates + 3 * row, errors ? errors + 3 * row : NULL,
                        errors_kind == 2);
            assert_near(residuals[row][target], y[row][target] - predict_row(model, row));
            linreg_model_free(model);
            double before = -INFINITY;
            for (size_t i = 0; i < ROWS; i++)
                if (x[i][UNIT] == x[row][UNIT] && time_of(c, i) < now)
                    before = fmax(before, time_of(c, i));
            model = fit_by_search(c, x[row][UNIT], before, target, counts);
            assert_near(forecasts[row][target], predict_row(model, row));
            linreg_model_free(model);
        }
        free(estimates);
        free(errors);
        free(rows);
    }
}

static void test_panels_in_any_order(void **state) {
    (void)state;
    for (uint64_t k = 0; k < 8; k++) {
        make_panel(k, k == 5 ? 0.375 : 1, k % 2 == 1);
        check_rolling(&(rolling_case){k == 2   ? INFINITY
                                      : k == 3 ? 10.5
                                               : 12,
                                      0, k % 3 * 3, k < 6, k % 4 == 3},
                      1);
    }
}

/* The tiles make the first fits, and the chosen solver sends the others to the ordinary fit. */
static void test_half_lives(void **state) {
    (void)state;
    for (uint64_t k = 0; k < 12; k++) {
        const int errors = k % 3 == 2 ? 0 : 1 + (int)(k % 3);
        make_panel(k, 1, k % 2 == 1);
        assert_ok(
            linreg_options_set_solver(options, k < 6 ? LINREG_SOLVER_AUTO : LINREG_SOLVER_SVD));
        assert_ok(linreg_options_set_covariance(
            options, errors == 2 ? LINREG_COVARIANCE_HC1 : LINREG_COVARIANCE_CLASSICAL));
        assert_ok(linreg_options_set_ridge(options, errors == 0 ? 0.5 : 0));
        check_rolling(&(rolling_case){k % 4 == 0 ? INFINITY : 25, 8, 6, k != 4, k % 4 == 3},
                      errors);
    }
}

/* Over 3,000 half-lives, every figure is that of a stream that decays before each row. */
static void test_a_half_life_agrees_with_a_stream(void **state) {
    (void)state;
    enum {
        DAYS = 9000
    };
    static double xs[DAYS], ys[DAYS];
    uint64_t seed = 1;
    for (size_t i = 0; i < DAYS; i++) {
        xs[i] = random_normal(&seed);
        ys[i] = xs[i] * sin((double)i / 50) + random_normal(&seed);
    }
    linreg_stream *stream;
    assert_ok(linreg_stream_new(1, 1, NULL, &stream));
    assert_ok(linreg_options_set_half_life(options, 3));
    assert_ok(linreg_fit_rolling(linreg_vector(xs, DAYS), linreg_vector(ys, DAYS), linreg_none(),
                                 INFINITY, options, &batch));
    static const linreg_stat stats[] = {LINREG_STAT_ROWS, LINREG_STAT_RSS, LINREG_STAT_ADJUSTED_R2,
                                        LINREG_STAT_SIGMA, LINREG_STAT_DF_RESIDUAL};
    for (size_t i = 0; i < DAYS; i++) {
        assert_ok(linreg_stream_decay(stream, exp2(-1.0 / 3)));
        assert_ok(linreg_stream_add(stream, linreg_vector(xs + i, 1), linreg_vector(ys + i, 1),
                                    linreg_none()));
        if (i % 1000 != 7)
            continue;
        linreg_model *model;
        double expected[2];
        assert_ok(linreg_stream_fit(stream, &model));
        for (size_t k = 0; k < sizeof stats / sizeof *stats; k++) {
            double *actual = batch_stats(batch, 0, stats[k]);
            assert_ok(linreg_model_stat(model, 0, stats[k], expected));
            assert_close(actual[i], *expected, 1e-11);
            free(actual);
        }
        for (linreg_term_stat stat = 0; stat <= LINREG_TERM_P_VALUE; stat++) {
            double *actual = batch_term_stats(batch, 0, stat);
            assert_ok(linreg_model_term_stats(model, 0, stat, expected, 2));
            assert_close(actual[2 * i + 1], expected[1], 1e-10);
            free(actual);
        }
        linreg_model_free(model);
    }
    linreg_stream_free(stream);
}

/* Nanoseconds that a double can't tell apart, dates, and a span that is a decimal fraction. */
static void test_times_are_exact(void **state) {
    (void)state;
    const int64_t start = 1700000000000000000,
                  nanoseconds[] = {start + 3, start, start + 1, start + 2};
    const int64_t milliseconds[] = {1100, 0, 1, 1099};
    const int32_t days[] = {19003, 19000, 19001, 19002};
    const double values[] = {8, 1, 2, 4}, spans[] = {2e-9, 1.1, 2 * 86400};
    const double counts[][4] = {{2, 1, 2, 2}, {3, 1, 2, 3}, {2, 1, 2, 2}};
    assert_ok(linreg_options_set_panel(options, NULL, "t"));
    for (size_t k = 0; k < 3; k++) {
        arrow a, t, table;
        make_array(&t, "t",
                   k == 0   ? "tsn:"
                   : k == 1 ? "tsm:"
                            : "tdD",
                   k == 0   ? (const void *)nanoseconds
                   : k == 1 ? (const void *)milliseconds
                            : days,
                   4);
        linreg_batch_free(batch);
        assert_ok(linreg_fit_rolling(MAKE_STRUCT(&table, make_array(&a, "a", "g", values, 4), &t),
                                     linreg_vector(values, 4), linreg_none(), spans[k], options,
                                     &batch));
        assert_int_equal(linreg_batch_terms(batch), 2);
        assert_values(batch_stats(batch, 0, LINREG_STAT_ROWS), counts[k], 4);
    }
}

/* Shop b has y = 1 + 2 x, shop a has y = 5 - x, and shop c has no y. */
static void test_groups_by_text(void **state) {
    (void)state;
    static const char *const shops[] = {"b", "a", "c", "b", NULL, "a"}, *const asked[] = {
                                                                            "a", "b",  "c",
                                                                            "d", NULL, "b"};
    const double xs[] = {1, 1, 1, 2, 3, 3}, ys[] = {3, 4, NAN, 5, 9, 2};
    const linreg_matrix a = linreg_vector(xs, 6), b = linreg_vector(ys, 6), none = linreg_none();
    arrow ids;
    make_strings(&ids, "shop", "u", shops, 6);
    assert_fails(linreg_fit_groups(a, a, none, view_of(&ids), 0, NULL, &batch),
                 LINREG_ERROR_NOT_FINITE, "groups[4, 0] is NaN or null");
    assert_fails(linreg_fit_groups(a, b, linreg_vector((double[]){1, 1, 1, 1, 0, 1}, 6),
                                   view_of(&ids), 0, NULL, &batch),
                 LINREG_ERROR_NOT_FINITE, "in group \"c\", y[2, 0] is NaN");
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_fit_groups(a, b, none, view_of(&ids), 0, options, &batch));
    assert_int_equal(linreg_batch_count(batch), 3);
    assert_string_equal(linreg_batch_group_name(batch, 0), "a");
    assert_string_equal(linreg_batch_group_name(batch, 2), "c");
    assert_null(linreg_batch_group_name(batch, 3));
    assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
                  (double[]){5, -1, 1, 2, NAN, NAN}, 6);
    make_strings(&ids, "shop", "vu", asked, 6);
    double *out = malloc(sizeof xs);
    assert_ok(linreg_batch_predict(batch, a, view_of(&ids), out, 6));
    assert_values(out, (double[]){4, 3, NAN, NAN, NAN, 7}, 6);
    out = malloc(sizeof xs);
    assert_ok(linreg_batch_residuals(batch, a, b, view_of(&ids), out, 6));
    assert_values(out, (double[]){-1, 1, NAN, NAN, NAN, -5}, 6);
}

/* Enough rows for several threads' tables. The texts are short, or long with a common start, and
   each row's y is its id's number. */
static void test_many_ids_on_many_threads(void **state) {
    (void)state;
    enum {
        MANY = 140000,
        IDS = 3000
    };
    static char names[IDS][40];
    static char bytes[MANY * sizeof *names];
    static int32_t offsets[MANY + 1];
    static double numbers[MANY], zeros[MANY], predicted[MANY];
    for (size_t k = 0; k < IDS; k++)
        snprintf(names[k], sizeof *names, k % 3 ? "a rather long name, \xc3\xa9 %zu" : "%zx", k);
    uint64_t seed = 1;
    for (size_t i = 0; i < MANY; i++) {
        const size_t k = i + IDS >= MANY ? MANY - 1 - i : (size_t)(IDS * random_uniform(&seed));
        memcpy(bytes + offsets[i], names[k], sizeof *names);
        offsets[i + 1] = offsets[i] + (int32_t)strlen(names[k]);
        numbers[i] = k == 7 ? 7.5 : (double)k;
    }
    arrow text;
    make_array(&text, "id", "u", offsets, MANY)->array.n_buffers = 3;
    text.buffers[2] = bytes;
    const linreg_matrix constant = linreg_vector(zeros, MANY),
                        values = linreg_vector(numbers, MANY);
    assert_ok(linreg_options_set_threads(options, 4));
    for (size_t kind = 0; kind < 2; kind++) {
        const linreg_matrix ids = kind == 0 ? view_of(&text) : values;
        linreg_batch_free(batch);
        assert_ok(linreg_fit_groups(constant, values, linreg_none(), ids, 0, options, &batch));
        assert_int_equal(linreg_batch_count(batch), IDS);
        for (size_t k = 1; k < IDS; k++) {
            const char *a = linreg_batch_group_name(batch, k - 1),
                       *b = linreg_batch_group_name(batch, k);
            assert_true(kind == 0 ? strcmp(a, b) < 0 : strtod(a, NULL) < strtod(b, NULL));
        }
        assert_ok(linreg_batch_predict(batch, constant, ids, predicted, MANY));
        assert_memory_equal(predicted, numbers, sizeof numbers);
    }
    linreg_batch *refused;
    numbers[40000] = numbers[130000] = INFINITY;
    assert_fails(linreg_fit_groups(constant, constant, linreg_none(), values, 0, options, &refused),
                 LINREG_ERROR_NOT_FINITE, "[40000, 0]");
}

/* Ids that differ only past a double's digits, and fractions. They sort as numbers. */
static void test_groups_by_number(void **state) {
    (void)state;
    const int64_t large[] = {INT64_MAX, -3, INT64_MAX - 1, 10, 9};
    const double fractions[] = {2.5, -0.125, 2.25, 1, 0}, ys[] = {1, 2, 3, 4, 5};
    const linreg_matrix ids[] = {linreg_column(LINREG_TYPE_I64, large, 5, sizeof *large),
                                 linreg_vector(fractions, 5)};
    const linreg_matrix values = linreg_vector(ys, 5);
    for (size_t k = 0; k < 2; k++) {
        linreg_batch_free(batch);
        assert_ok(linreg_fit_groups(values, values, linreg_none(), ids[k], 0, NULL, &batch));
        assert_string_equal(linreg_batch_group_name(batch, 0), k == 0 ? "-3" : "-0.125");
        assert_string_equal(linreg_batch_group_name(batch, 3),
                            k == 0 ? "9223372036854775806" : "2.25");
        assert_values(batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
                      (double[]){2, NAN, 5, NAN, 4, NAN, 3, NAN, 1, NAN}, 10);
        double *out = malloc(sizeof ys);
        assert_ok(linreg_batch_predict(batch, values, ids[k], out, 5));
        assert_values(out, ys, 5);
    }
}

/* No row has both targets, and a third has none at all. The effects are each target's own. */
static void test_targets_with_no_row_in_common(void **state) {
    (void)state;
    const double table[] = {1, 0, 2, 0, 1, 1, 2, 1, 3, 0, 4, 0, 3, 2, 5, 2}, zeros[8] = {0};
    const double targets[] = {2, 4, 12, 14, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN,
                              3, 4, 23, 25, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_options_set_formula(options, "x0 | x1"));
    assert_ok(linreg_fit_groups(linreg_row_major(table, 8, 2), linreg_col_major(targets, 8, 3),
                                linreg_none(), linreg_vector(zeros, 8), 1, options, &batch));
    assert_null(linreg_batch_group_name(batch, 0));
    for (size_t k = 0; k < 3; k++)
        assert_values(batch_stats(batch, k, LINREG_STAT_ROWS), (double[]){k < 2 ? 4 : 0}, 1);
    double *out = malloc(9 * sizeof *out);
    assert_ok(linreg_batch_predict(batch, linreg_row_major((double[]){9, 0, 9, 1, 9, 2}, 3, 2),
                                   linreg_vector(zeros, 3), out, 9));
    assert_values(out, (double[]){18, 9, NAN, 28, NAN, NAN, NAN, 29, NAN}, 9);
}

/* The same targets, as a formula's left side and as y. */
static void test_a_left_side_has_its_own_gaps(void **state) {
    (void)state;
    make_panel(1, 1, true);
    for (size_t i = 0; i < ROWS; i++)
        y[i][2] = 2 * y[i][1];
    const linreg_matrix parts[] = {linreg_row_major(x[0], ROWS, 4),
                                   linreg_row_major(y[0], ROWS, 3)};
    const linreg_matrix table = linreg_join(parts, 2), none = linreg_none();
    static double residuals[2][ROWS][3];
    for (size_t k = 0; k < 4; k++) {
        assert_ok(
            linreg_options_set_solver(options, k < 2 ? LINREG_SOLVER_AUTO : LINREG_SOLVER_SVD));
        assert_ok(linreg_options_set_formula(
            options, k % 2 ? "cbind(x4, x5, 2 * x5) ~ x0 + offset(x1)" : "x0 + offset(x1)"));
        linreg_batch_free(batch);
        assert_ok(linreg_fit_rolling(table, k % 2 ? none : parts[1], none, 20, options, &batch));
        assert_ok(linreg_batch_residuals(batch, table, k % 2 ? none : parts[1], none,
                                         residuals[k > 0][0], (size_t)3 * ROWS));
        assert_values(batch_stats(batch, 0, LINREG_STAT_ROWS), (double[]){0, 1, 2, 3}, 4);
        assert_values(batch_stats(batch, 2, LINREG_STAT_ROWS), (double[]){1, 1, 2, 3}, 4);
        for (size_t cell = 0; k > 0 && cell < (size_t)3 * ROWS; cell++)
            assert_near(residuals[1][cell / 3][cell % 3], residuals[0][cell / 3][cell % 3]);
    }
    /* Rows 0, 2 and 3 are all that target 1 has by then. */
    const double z[] = {x[0][0], x[2][0], x[3][0]};
    const double less[] = {y[0][1] - x[0][1], y[2][1] - x[2][1], y[3][1] - x[3][1]};
    linreg_model *model;
    double fitted;
    assert_ok(linreg_fit(linreg_vector(z, 3), linreg_vector(less, 3), NULL, &model));
    assert_ok(linreg_predict(model, linreg_vector(z + 2, 1), &fitted, 1));
    assert_near(residuals[0][3][1], less[2] - fitted);
    linreg_model_free(model);
}

/* In unit 0 each y is 1 + 2 times the one before, and in unit 1 it is 10 less it. A lag reaches
 * back outside its window. */
static void test_lags_in_rolling_fits(void **state) {
    (void)state;
    const double table[] = {1, 0, 1, 3, 1, 1, 3,  0, 2, 7, 1, 2,
                            7, 0, 3, 3, 1, 3, 15, 0, 4, 7, 1, 4};
    assert_ok(linreg_options_set_formula(options, "x0 ~ lag(x0)"));
    assert_ok(linreg_options_set_panel(options, "x1", "x2"));
    assert_ok(linreg_options_set_min_rows(options, 2));
    assert_ok(linreg_fit_rolling(linreg_row_major(table, 8, 3), linreg_none(), linreg_none(), 2,
                                 options, &batch));
    double *estimates = batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
           *out = malloc(8 * sizeof *out);
    assert_values(estimates,
                  (double[]){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, 1, 2, 10, -1, 1, 2, 10, -1},
                  16);
    assert_ok(linreg_batch_forecast(batch, linreg_row_major(table, 8, 3), out, 8));
    assert_values(out, (double[]){NAN, NAN, NAN, NAN, NAN, NAN, 15, 7}, 8);
}

/* The first windows have no more periods than lags, though they have more rows. */
static void test_too_few_periods_for_the_lags(void **state) {
    (void)state;
    static const size_t starts[] = {0, 0}, ends[] = {10, ROWS};
    make_panel(2, 1, false);
    for (size_t i = 0; i < ROWS; i++) {
        x[i][UNIT] = (double)(i % 5);
        x[i][TIME] = floor((double)i / 5);
    }
    assert_ok(linreg_options_set_panel(options, "x2", "x3"));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_DRISCOLL_KRAAY));
    assert_ok(linreg_options_set_lags(options, 2));
    batch_case c = {linreg_row_major(x[0], ROWS, 4),
                    linreg_strided(y[0], ROWS, 1, 3, 1),
                    linreg_none(),
                    ROWS,
                    1,
                    NULL,
                    starts,
                    ends,
                    2,
                    .options = options};
    batch = batch_of(&c);
    double *errors = batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR);
    assert_true(isnan(errors[1]) && errors[4] > 0);
    free(errors);
    c.ends++;
    c.count = 1;
    assert_batch_agrees(&c);
}

/* A dummy that was last 1 long ago has faded out of its window, and an absent row keeps the last
 * fit. */
static void test_faded_rows(void **state) {
    (void)state;
    make_panel(3, 1, false);
    for (size_t i = 0; i < ROWS; i++) {
        x[i][1] = i == 3;
        x[i][TIME] = i + 1 < ROWS ? (double)i : 1e9;
        weights[i] = i + 1 < ROWS;
    }
    assert_ok(linreg_options_set_formula(options, "x0 + x1"));
    assert_ok(linreg_options_set_panel(options, NULL, "x3"));
    assert_ok(linreg_options_set_half_life(options, 1));
    assert_ok(linreg_fit_rolling(linreg_row_major(x[0], ROWS, 4),
                                 linreg_strided(y[0], ROWS, 1, 3, 1), linreg_vector(weights, ROWS),
                                 INFINITY, options, &batch));
    double(*w)[3] = (double(*)[3])batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE);
    for (size_t i = 5; i < ROWS; i++) /* its one row is fitted exactly, for as long as it counts */
        if (i > 88 || !isnan(w[i][2]) || i < 60)
            assert_near(w[i][0] + w[i][1] * x[3][0] + w[i][2], i > 88 ? NAN : y[3][0]);
    assert_near(w[ROWS - 1][1], w[ROWS - 2][1]);
    free(w);
}

static void test_refusals(void **state) {
    (void)state;
    const double values[] = {1, 2, 4, 8}, gaps[] = {NAN, NAN, NAN, NAN};
    const linreg_matrix v = linreg_vector(values, 4), none = linreg_none();
    double out[8];
    linreg_model *model;
    assert_fails(linreg_fit_rolling(v, v, none, 0, NULL, &batch), LINREG_ERROR_ARGUMENT,
                 "span is 0");
    assert_fails(linreg_fit_rolling(v, v, none, NAN, NULL, &batch), LINREG_ERROR_ARGUMENT,
                 "span is");
    assert_fails(linreg_fit_groups(v, v, none, linreg_vector(gaps, 4), 0, NULL, &batch),
                 LINREG_ERROR_ARGUMENT, "all 4 ids");
    assert_fails(linreg_options_set_half_life(options, -1), LINREG_ERROR_ARGUMENT, "half_life");
    assert_fails(linreg_options_set_half_life(NULL, 1), LINREG_ERROR_ARGUMENT, "NULL");
    assert_fails(linreg_options_set_min_rows(NULL, 1), LINREG_ERROR_ARGUMENT, "NULL");
    assert_ok(linreg_options_set_half_life(options, 2));
    assert_fails(linreg_fit(v, v, options, &model), LINREG_ERROR_UNSUPPORTED, "half-life");
    assert_fails(linreg_fit_groups(v, v, none, v, 0, options, &batch), LINREG_ERROR_UNSUPPORTED,
                 "half-life");

    assert_ok(linreg_fit_groups(v, v, none, v, 0, NULL, &batch));
    assert_fails(linreg_batch_forecast(batch, v, out, 4), LINREG_ERROR_UNSUPPORTED,
                 "linreg_fit_rolling()");
    assert_fails(linreg_batch_predict(batch, v, none, out, 4), LINREG_ERROR_SHAPE, "fits");
    linreg_batch_free(batch);
    assert_ok(linreg_fit_rolling(v, v, none, 2, NULL, &batch));
    assert_fails(linreg_batch_forecast(batch, linreg_vector(values, 3), out, 4), LINREG_ERROR_SHAPE,
                 "a fit for each of 4");
    assert_fails(linreg_batch_residuals(batch, v, linreg_strided(values, 4, 2, 1, 0), none, out, 8),
                 LINREG_ERROR_SHAPE, "1 targets");
}

/* A fit is named by its row, wherever that was sorted to. */
static void test_a_failure_names_the_row(void **state) {
    (void)state;
    const double table[] = {INFINITY, 2, 3, 1}, ys[] = {1, 2};
    assert_ok(linreg_options_set_panel(options, NULL, "x1"));
    assert_fails(linreg_fit_rolling(linreg_row_major(table, 2, 2), linreg_vector(ys, 2),
                                    linreg_none(), 5, options, &batch),
                 LINREG_ERROR_NOT_FINITE, "in fit 0, x[0, 0]");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_panels_in_any_order),
        TEST(test_half_lives),
        TEST(test_a_half_life_agrees_with_a_stream),
        TEST(test_times_are_exact),
        TEST(test_groups_by_text),
        TEST(test_groups_by_number),
        TEST(test_many_ids_on_many_threads),
        TEST(test_targets_with_no_row_in_common),
        TEST(test_a_left_side_has_its_own_gaps),
        TEST(test_lags_in_rolling_fits),
        TEST(test_too_few_periods_for_the_lags),
        TEST(test_faded_rows),
        TEST(test_refusals),
        TEST(test_a_failure_names_the_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
