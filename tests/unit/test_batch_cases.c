/* Groups and windows against the ordinary fit, on seeded data of every structure. */
#include "batches.h"
#include "structured.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 600,
    MOST_FITS = 600
};

static size_t starts[MOST_FITS], ends[MOST_FITS];
static double groups[ROWS];

static batch_case case_of(const structured *s, const linreg_options *options) {
    return (batch_case){structured_x(s), structured_y(s), structured_weights(s),
                        s->rows,         s->targets,      .options = options};
}

static batch_case in_groups(batch_case c, size_t count, bool shuffled, uint64_t seed) {
    for (size_t i = 0; i < c.rows; i++)
        groups[i] =
            floor((double)count * (shuffled ? random_uniform(&seed) : (double)i / (double)c.rows));
    c.groups = groups;
    c.count = count;
    return c;
}

static batch_case in_windows(batch_case c, size_t length, size_t step) {
    for (c.count = 0; c.count * step + length <= c.rows; c.count++) {
        starts[c.count] = c.count * step;
        ends[c.count] = starts[c.count] + length;
    }
    c.starts = starts;
    c.ends = ends;
    return c;
}

/* Either end may stand still or leap, so some windows repeat, some are empty, and some rows are in
   none. */
static batch_case in_ragged_windows(batch_case c, uint64_t seed) {
    size_t start = 0, end = 0;
    for (c.count = 0; c.count < MOST_FITS && end < c.rows; c.count++) {
        end += (size_t)(20 * pow(random_uniform(&seed), 2));
        start += (size_t)(50 * pow(random_uniform(&seed), 8));
        end = end < start ? start : end;
        ends[c.count] = end < c.rows ? end : c.rows;
        starts[c.count] = start < c.rows ? start : c.rows;
    }
    c.starts = starts;
    c.ends = ends;
    return c;
}

static linreg_options *options_with(linreg_covariance covariance, bool intercept) {
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_covariance(options, covariance));
    assert_ok(linreg_options_set_intercept(options, intercept));
    if (covariance == LINREG_COVARIANCE_NEWEY_WEST)
        assert_ok(linreg_options_set_lags(options, 4));
    return options;
}

static void check_structures(const linreg_options *options, uint64_t seed) {
    for (structure kind = 0; kind < STRUCTURE_COUNT; kind++, seed++) {
        structured s = structured_make((structured){kind, ROWS, 1 + seed % 6, 1 + seed % 5 / 3,
                                                    seed % 2 == 0, seed, .x = NULL});
        batch_case c = case_of(&s, options);
        c.floor = kind == STRUCTURE_GAUSSIAN ? 0 : 1;
        const batch_case grouped = in_groups(c, 19, seed % 3 == 0, seed);
        const batch_case rolling = seed % 4 < 2 ? in_windows(c, 60, 19) : in_windows(c, 580, 1);
        assert_batch_agrees(&grouped);
        assert_batch_agrees(&rolling);
        structured_free(&s);
    }
}

static void test_every_covariance(void **state) {
    (void)state;
    static const linreg_covariance kinds[] = {LINREG_COVARIANCE_CLASSICAL, LINREG_COVARIANCE_NONE,
                                              LINREG_COVARIANCE_HC1, LINREG_COVARIANCE_NEWEY_WEST};
    for (size_t k = 0; k < 8; k++) {
        linreg_options *options = options_with(kinds[k / 2], k % 2 == 0);
        check_structures(options, 10 * k + k / 2);
        linreg_options_free(options);
    }
}

static void test_ridge(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        linreg_options *options = options_with(LINREG_COVARIANCE_CLASSICAL, k != 3);
        assert_ok(k == 2 ? linreg_options_set_elastic_net(options, 0.125, 0)
                         : linreg_options_set_ridge(options, 2.5));
        assert_ok(linreg_options_set_standardize(options, k % 2 == 1));
        check_structures(options, 100 + 11 * k);
        linreg_options_free(options);
    }
}

/* Every width of a packed row and of a strip, and then too many features for a tile. */
static void test_every_width(void **state) {
    (void)state;
    static const size_t widths[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 64, 65};
    for (size_t k = 0; k < 2 * sizeof widths / sizeof *widths; k++) {
        structured s = structured_make((structured){STRUCTURE_GAUSSIAN, 300, widths[k / 2],
                                                    1 + k % 3 * (k % 5), k % 2 == 1, k, .x = NULL});
        const batch_case c = in_windows(case_of(&s, NULL), 200, 99);
        assert_batch_agrees(&c);
        if (s.cols <= 64)
            assert_int_equal(handed_over(&c), 0);
        structured_free(&s);
    }
}

/* Wide windows stay in the tiles where they overlap much. */
static void test_wide_windows(void **state) {
    (void)state;
    structured s =
        structured_make((structured){STRUCTURE_GAUSSIAN, 170, 70, 1, false, 1, .x = NULL});
    batch_case c = in_windows(case_of(&s, NULL), 160, 1);
    c.floor = 1;
    assert_batch_agrees(&c);
    assert_int_equal(handed_over(&c), 0);
    structured_free(&s);
}

static void test_ragged_windows(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        structured s = structured_make(
            (structured){STRUCTURE_GAUSSIAN, ROWS, 3, 1, seed % 2 == 1, seed, .x = NULL});
        batch_case c = in_ragged_windows(case_of(&s, NULL), seed);
        c.floor = 1;
        assert_batch_agrees(&c);
        assert_int_equal(handed_over(&c), 0);
        structured_free(&s);
    }
}

/* With 20 columns a chunk has fewer fits than these runs, so they start from checkpoints. */
static void test_long_and_growing_windows(void **state) {
    (void)state;
    structured s =
        structured_make((structured){STRUCTURE_GAUSSIAN, ROWS, 20, 1, false, 1, .x = NULL});
    const batch_case c = in_windows(case_of(&s, NULL), 490, 1);
    assert_batch_agrees(&c);
    for (size_t k = 0; k < c.count; k++)
        starts[k] = 0;
    assert_batch_agrees(&c);
    assert_int_equal(handed_over(&c), 0);
    structured_free(&s);
}

/* Groups with too few rows, constant columns and a dummy trap all stay in the tiles. */
static void test_dependent_columns(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        linreg_options *options = options_with(
            seed < 6 ? LINREG_COVARIANCE_CLASSICAL : LINREG_COVARIANCE_HC1, seed % 4 != 3);
        structured s = structured_make(
            (structured){STRUCTURE_GAUSSIAN, ROWS, 6, 2, seed % 2 == 1, seed, .x = NULL});
        batch_case c = in_groups(case_of(&s, options), seed < 4 ? 150 : 25, true, seed);
        for (size_t i = 0; seed >= 2 && i < ROWS; i++) {
            double *x = s.x + i * s.cols;
            x[0] = 0.1 * groups[i];
            x[2] = x[2] > 0;
            x[4] = seed == 5 ? x[1] + x[3] : 1 - x[2];
        }
        c.floor = 10;
        c.elsewhere = 1;
        assert_batch_agrees(&c);
        assert_int_equal(handed_over(&c), 0);
        structured_free(&s);
        linreg_options_free(options);
    }
}

static void test_formulas_and_empty_levels(void **state) {
    (void)state;
    static const char *const formulas[] = {"a + f",     "a * f",   "f + g + I(a^2)",    "0 + g + f",
                                           "f * g + a", "a + a:b", "log(b) + factor(g)"};
    static const char *const levels[] = {"p", "q", "r", "s"};
    double x[ROWS][4], y[ROWS];
    uint64_t seed = 7;
    for (size_t i = 0; i < ROWS; i++) {
        x[i][0] = random_normal(&seed);
        x[i][1] = 0.5 + random_uniform(&seed);
        x[i][2] = floor(4 * pow(random_uniform(&seed), 0.5));
        x[i][3] = floor(3 * random_uniform(&seed));
        y[i] = x[i][0] + x[i][2] - x[i][3] + random_normal(&seed);
        x[i][0] = i % 17 == 0 ? NAN : x[i][0];
        y[i] = i % 23 == 0 ? NAN : y[i];
    }
    for (size_t k = 0; k < sizeof formulas / sizeof *formulas; k++) {
        linreg_options *options = options_with(
            k % 3 == 2 ? LINREG_COVARIANCE_NEWEY_WEST : LINREG_COVARIANCE_CLASSICAL, true);
        assert_ok(linreg_options_add_numeric(options, "a", 1));
        assert_ok(linreg_options_add_numeric(options, "b", 1));
        assert_ok(linreg_options_add_category(options, "f", levels, 4));
        assert_ok(linreg_options_add_category(options, "g", levels, 3));
        assert_ok(linreg_options_set_formula(options, formulas[k]));
        assert_ok(linreg_options_set_skip_missing(options, true));
        const batch_case c = {linreg_row_major(x[0], ROWS, 4),
                              linreg_vector(y, ROWS),
                              linreg_none(),
                              ROWS,
                              1,
                              .options = options,
                              .floor = 10,
                              .elsewhere = 3};
        const batch_case grouped = in_groups(c, 40, true, k), rolling = in_windows(c, 25, 9);
        assert_batch_agrees(&grouped);
        assert_batch_agrees(&rolling);
        assert_int_equal(handed_over(&grouped) + handed_over(&rolling), 0);
        linreg_options_free(options);
    }
}

/* The highest powers go to the ordinary fit. */
static void test_powers_of_years_and_timestamps(void **state) {
    (void)state;
    double x[ROWS], y[ROWS];
    for (size_t k = 0; k < 10; k++) {
        uint64_t seed = k;
        for (size_t i = 0; i < ROWS; i++) {
            x[i] = k % 2 ? 1.7e9 + 60.0 * (double)i : 1900 + 0.3 * (double)i;
            y[i] = sin((double)i / 30) + 0.1 * random_normal(&seed);
        }
        linreg_options *options = options_with(LINREG_COVARIANCE_CLASSICAL, true);
        assert_ok(linreg_options_set_degree(options, 1 + k / 2));
        const batch_case c = in_windows((batch_case){linreg_vector(x, ROWS), linreg_vector(y, ROWS),
                                                     linreg_none(), ROWS, 1, .options = options},
                                        100, 25);
        assert_batch_agrees(&c);
        linreg_options_free(options);
    }
}

static void test_rank_tolerance(void **state) {
    (void)state;
    structured s =
        structured_make((structured){STRUCTURE_GAUSSIAN, ROWS, 3, 1, false, 3, .x = NULL});
    for (size_t i = 0; i < ROWS / 2; i++)
        s.x[3 * i + 2] = s.x[3 * i] + 1e-4 * s.x[3 * i + 2];
    linreg_options *options = options_with(LINREG_COVARIANCE_CLASSICAL, true);
    assert_ok(linreg_options_set_rank_tolerance(options, 1e-3));
    const batch_case c = in_groups(case_of(&s, options), 10, false, 0);
    assert_batch_agrees(&c);
    assert_int_equal(handed_over(&c), 5);
    linreg_options_free(options);
    structured_free(&s);
}

/* Each group has units of its own, some past what squares can hold. */
static void test_extreme_sizes(void **state) {
    (void)state;
    static const double units[] = {1, 1e-170, 1e140, 1e-40, 1e40, 1e-60, 1e-300, 1e9};
    for (size_t k = 0; k < 3; k++) {
        structured s =
            structured_make((structured){STRUCTURE_GAUSSIAN, 160, 1, 1, true, k, .x = NULL});
        for (size_t i = 0; i < s.rows; i++) {
            s.x[i] *= k < 2 ? units[i / 20] : 1;
            s.y[i] *= k == 0 ? units[i / 20] : 1;
            s.weights[i] *= k == 2 ? units[i / 20] : 1;
        }
        const batch_case c = in_groups(case_of(&s, NULL), 8, false, 0);
        assert_batch_agrees(&c);
        structured_free(&s);
    }
}

/* A target that is a rounded line has residuals that the sums can't show. */
static void test_nearly_exact_fits(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        structured s =
            structured_make((structured){STRUCTURE_GAUSSIAN, ROWS, 2, 2, k % 2 == 1, k, .x = NULL});
        for (size_t i = 0; i < ROWS; i++)
            s.y[2 * i + 1] =
                0.3 + 1.7 * s.x[2 * i] - s.x[2 * i + 1] + (k < 2 ? 1e-11 * s.y[2 * i] : 0);
        const batch_case c = in_windows(case_of(&s, NULL), 50, 10);
        assert_batch_agrees(&c);
        assert_int_equal(handed_over(&c), 0);
        structured_free(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_covariance),
        cmocka_unit_test(test_ridge),
        cmocka_unit_test(test_every_width),
        cmocka_unit_test(test_wide_windows),
        cmocka_unit_test(test_ragged_windows),
        cmocka_unit_test(test_long_and_growing_windows),
        cmocka_unit_test(test_dependent_columns),
        cmocka_unit_test(test_formulas_and_empty_levels),
        cmocka_unit_test(test_powers_of_years_and_timestamps),
        cmocka_unit_test(test_rank_tolerance),
        cmocka_unit_test(test_extreme_sizes),
        cmocka_unit_test(test_nearly_exact_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
