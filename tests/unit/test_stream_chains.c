/* A stream keeps its rank, and knows its digits, however often it is saved, loaded or merged. */
#include "check.h"
#include "oracle.h"
#include "saved.h"

#include <math.h>
#include <stdlib.h>

/* The manual's figures come from setting both to a million. */
#ifndef RANK_LINKS
#define RANK_LINKS 130000
#define DIGITS_LINKS 8000
#endif

enum {
    COLUMNS = 4
};

typedef enum {
    FILES,          /* add a row, save, and load */
    INTO_THE_TOTAL, /* merge a stream of one row into the total */
    INTO_THE_ROW,   /* merge the total into a stream of one row */
    CHAINS
} chain;

typedef enum {
    DUMMY_TRAP,
    PERIODIC_TRAP,
    ORDINARY,
    HUGE_FIRST_ROW,
    DRIFTING_AND_CORRELATED,
    KINDS
} data_kind;

static void make_row(data_kind kind, size_t row, uint64_t *seed, double *x, double *y) {
    const size_t level = kind == PERIODIC_TRAP ? row % 3 : (size_t)(3 * random_uniform(seed));
    const double shared = random_normal(seed), time = (double)row / DIGITS_LINKS;
    *y = random_normal(seed);
    for (size_t j = 0; j < COLUMNS; j++) {
        const double noise = random_normal(seed);
        x[j] = kind <= PERIODIC_TRAP && j < 3    ? j == level
               : kind == DRIFTING_AND_CORRELATED ? shared + 1e-4 * noise
                                                 : noise;
        *y += (kind == DRIFTING_AND_CORRELATED ? (time - 0.5) * noise * 1e3 : 0) +
              (double)(j + 1) * x[j];
    }
    if (kind == HUGE_FIRST_ROW && row == 0)
        x[0] = -(*y = 2e8);
}

static regression make(data_kind kind, size_t rows) {
    regression made = {rows, COLUMNS, 1, .degree = 1, .intercept = true};
    made.x = malloc(rows * (COLUMNS + 2) * sizeof(double));
    made.y = made.x + rows * COLUMNS;
    made.weights = made.y + rows;
    uint64_t seed = kind;
    for (size_t i = 0; i < rows; i++) {
        make_row(kind, i, &seed, made.x + i * COLUMNS, made.y + i);
        made.weights[i] = kind == PERIODIC_TRAP ? 0.1 : 1;
    }
    return made;
}

static void add_row(linreg_stream *stream, const regression *data, size_t i) {
    assert_ok(linreg_stream_add(stream, linreg_row_major(data->x + i * COLUMNS, 1, COLUMNS),
                                linreg_vector(data->y + i, 1),
                                linreg_vector(data->weights + i, 1)));
}

/* Every file is  of one length. */
static linreg_stream *through_a_file(linreg_stream *stream) {
    unsigned char bytes[4 * COLUMNS * COLUMNS + 60 * COLUMNS + 228];
    assert_ok(linreg_stream_to_bytes(stream, bytes, sizeof bytes, NULL));

    linreg_stream_free(stream);
    assert_ok(linreg_stream_from_bytes(bytes, sizeof bytes, NULL, &stream));
    return stream;
}

static linreg_stream *follow(chain way, const regression *data) {
    linreg_stream *total, *single;
    assert_ok(linreg_stream_new(COLUMNS, 1, NULL, &total));
    for (size_t i = 0; i < data->rows && way == FILES; i++) {
        add_row(total, data, i);
        total = through_a_file(total);
    }
    for (size_t i = 0; i < data->rows && way != FILES; i++) {
        assert_ok(linreg_stream_new(COLUMNS, 1, NULL, &single));
        add_row(single, data, i);
        linreg_stream *into = way == INTO_THE_ROW ? single : total;
        linreg_stream *from = way == INTO_THE_ROW ? total : single;
        assert_ok(linreg_stream_merge(into, from));
        linreg_stream_free(from);
        total = into;
    }
    return total;
}

static void check_rank(data_kind kind, chain way, size_t rows) {
    const regression data = make(kind, rows);
    linreg_stream *stream = follow(way, &data);
    linreg_model *model, *expected;
    assert_ok(linreg_stream_fit(stream, &model));
    assert_ok(linreg_fit(linreg_row_major(data.x, rows, COLUMNS), linreg_vector(data.y, rows), NULL,
                         &expected));
    assert_int_equal(linreg_model_rank(model), 4);
    for (size_t j = 0; j < COLUMNS; j++) {
        assert_int_equal(linreg_model_term_state(model, 1 + j),
                         j < 3 ? LINREG_STATE_DEPENDENT : LINREG_STATE_INDEPENDENT);
        assert_close(linreg_model_coefficients(model, 0)[j] -
                         linreg_model_coefficients(expected, 0)[j],
                     0, way == FILES ? 1e-11 : 1e-14);
    }
    double lower[9], upper[9];
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_CONFIDENCE, 0.95,
                                       linreg_row_major(data.x, 9, COLUMNS), linreg_none(), lower,
                                       upper, 9));
    for (size_t i = 0; i < 9; i++)
        assert_true(lower[i] < upper[i]);
    linreg_model_free(model);
    linreg_model_free(expected);
    linreg_stream_free(stream);
    free(data.x);
}

static void dependent_columns_stay_dependent(void **state) {
    (void)state;
    for (chain way = 0; way < CHAINS; way++) {
        check_rank(DUMMY_TRAP, way, RANK_LINKS);
        check_rank(PERIODIC_TRAP, way, DIGITS_LINKS);
    }
}

/* Returns the true digits. The claim may not pass them, nor fall far short. */
static double check_claim(const linreg_stream *stream, const oracle *exact) {
    linreg_model *model;
    double claimed;
    assert_ok(linreg_stream_fit(stream, &model));
    assert_ok(linreg_model_stat(model, 0, LINREG_STAT_DIGITS, &claimed));
    const double digits = fmin(oracle_digits(exact, 0, linreg_model_coefficients(model, 0)), 16);
    print_message("%.1f digits, claiming %.1f\n", digits, claimed);
    assert_true(claimed <= digits && claimed > digits - 4);
    assert_int_equal(linreg_model_rank(model), COLUMNS + 1);
    linreg_model_free(model);
    return digits;
}

static void refine(linreg_stream *stream, const regression *data) {
    for (bool converged = false; !converged;) {
        assert_ok(linreg_stream_revisit(stream, linreg_row_major(data->x, data->rows, COLUMNS),
                                        linreg_vector(data->y, data->rows), linreg_none()));
        assert_ok(linreg_stream_refine(stream, &converged));
    }
}

static void the_estimate_of_digits_is_honest(void **state) {
    (void)state;
    for (data_kind kind = ORDINARY; kind < KINDS; kind++) {
        const regression data = make(kind, DIGITS_LINKS);
        oracle exact = oracle_solve(&data);
        for (chain way = 0; way < CHAINS; way++) {
            linreg_stream *stream = follow(way, &data);
            const double digits = check_claim(stream, &exact);
            assert_true(kind != ORDINARY || digits > (way == FILES ? 12 : 15));
            if (way == FILES) {
                refine(stream, &data);
                assert_true(check_claim(stream, &exact) > 15);
            }
            linreg_stream_free(stream);
        }
        oracle_free(&exact);
        free(data.x);
    }
}

/* Returns the digits that a stream claims for y on the powers of x - origin. */
static double digits_for_years(double origin, size_t *rank) {
    double x[30], y[30], digits;
    for (size_t i = 0; i < 30; i++) {
        const double year = 1995 + (double)i;
        x[i] = year - origin;
        y[i] = fmod(year, 7) + (year - 2010) * (year - 2010) / 10;
    }
    linreg_options *options;
    linreg_stream *stream;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_degree(options, 6));
    assert_ok(linreg_stream_new(1, 1, options, &stream));
    assert_ok(linreg_stream_add(stream, linreg_vector(x, 30), linreg_vector(y, 30), linreg_none()));
    assert_ok(linreg_stream_fit(stream, &model));
    assert_ok(linreg_model_stat(model, 0, LINREG_STAT_DIGITS, &digits));
    *rank = linreg_model_rank(model);
    linreg_model_free(model);
    linreg_stream_free(stream);
    linreg_options_free(options);
    return digits;
}

static void powers_of_years_keep_their_digits(void **state) {
    (void)state;
    size_t rank;
    assert_true(digits_for_years(0, &rank) > 11);
    assert_int_equal(rank, 7);
    assert_true(digits_for_years(2010, &rank) > 11);
    assert_int_equal(rank, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(dependent_columns_stay_dependent),
                                       cmocka_unit_test(the_estimate_of_digits_is_honest),
                                       cmocka_unit_test(powers_of_years_keep_their_digits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
