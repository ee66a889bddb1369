/* Batches against exact arithmetic, and what must not change their bits. */
#include "batches.h"
#include "oracle.h"
#include "run/batch/batch.h"
#include "structured.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static batch_case rolling(const structured *s, size_t length, const linreg_options *options) {
    const size_t count = s->rows - length + 1;
    size_t *starts = malloc(2 * count * sizeof *starts);
    for (size_t k = 0; k < count; k++) {
        starts[k] = k;
        starts[count + k] = k + length;
    }
    return (batch_case){
        structured_x(s), structured_y(s), structured_weights(s), s->rows, s->targets, NULL, starts,
        starts + count,  count,           .options = options};
}

static void free_case(batch_case *c, structured *s) {
    free((void *)c->starts);
    structured_free(s);
}

/* The oracle's own rounding is under this. */
static double denoised(double value) {
    return fabs(value) < 1e-100 ? 0 : value;
}

/* Every estimate has its own 15 digits. Each rank that is lost leaves at least one NaN. */
static void assert_exact(const structured *s, const batch_case *c, size_t step, double ridge) {
    linreg_batch *batch = batch_of(c);
    double *terms = batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE);
    double *ranks = batch_stats(batch, 0, LINREG_STAT_RANK);
    double *squares = batch_stats(batch, 0, LINREG_STAT_RSS);
    for (size_t fit = 0; fit < c->count; fit += step) {
        const size_t first = c->starts[fit];
        const double *w = terms + fit * (1 + s->cols);
        oracle exact = oracle_solve(&(regression){c->ends[fit] - first, s->cols, 1, 1, true, ridge,
                                                  false, s->x + first * s->cols, s->y + first,
                                                  s->weights ? s->weights + first : NULL});
        assert_close(ranks[fit], (double)exact.rank, 0);
        size_t undetermined = 0;
        for (size_t term = 0; term <= s->cols; term++) {
            const double expected = term == 0 ? exact.intercepts[0] : exact.coefficients[term - 1];
            undetermined += isnan(w[term]) != 0;
            assert_close(isnan(w[term]) ? NAN : denoised(expected), w[term], 1e-15);
        }
        assert_true(exact.rank > s->cols || ridge > 0 ? undetermined == 0
                                                      : undetermined > s->cols - exact.rank);
        assert_close(sqrt(squares[fit]), denoised(exact.residual_norms[0]), 1e-12);
        oracle_free(&exact);
    }
    free(terms);
    free(ranks);
    free(squares);
    linreg_batch_free(batch);
}

static void test_every_structure(void **state) {
    (void)state;
    linreg_options *ridge;
    assert_ok(linreg_options_new(&ridge));
    assert_ok(linreg_options_set_ridge(ridge, 0.75));
    for (uint64_t k = 0; k < 4 * STRUCTURE_COUNT; k++) {
        structured s =
            structured_make((structured){(structure)(k / 4), 150, 4, 1, k % 2 == 1, k, .x = NULL});
        batch_case c = rolling(&s, k % 4 == 2 ? 4 : 40, k % 4 == 3 ? ridge : NULL);
        assert_exact(&s, &c, 13, k % 4 == 3 ? 0.75 : 0);
        free_case(&c, &s);
    }
    linreg_options_free(ridge);
}

/* The last term's error is sigma over the length of its residual on the other terms. */
static void assert_exact_error(const structured *s, const batch_case *c, size_t step) {
    linreg_batch *batch = batch_of(c);
    double *errors = batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR);
    double *sigmas = batch_stats(batch, 0, LINREG_STAT_SIGMA);
    const size_t others = s->cols - 1;
    double *x = malloc((s->rows * s->cols + 1) * sizeof *x), *last = x + s->rows * others;
    for (size_t i = 0; i < s->rows; i++) {
        memcpy(x + i * others, s->x + i * s->cols, others * sizeof *x);
        last[i] = s->x[i * s->cols + others];
    }
    for (size_t fit = 0; fit < c->count; fit += step) {
        const size_t first = c->starts[fit];
        oracle exact = oracle_solve(&(regression){c->ends[fit] - first, others, 1, 1, true, 0,
                                                  false, x + first * others, last + first,
                                                  s->weights ? s->weights + first : NULL});
        assert_close(errors[(fit + 1) * (1 + s->cols) - 1], sigmas[fit] / exact.residual_norms[0],
                     1e-13);
        oracle_free(&exact);
    }
    free(x);
    free(errors);
    free(sigmas);
    linreg_batch_free(batch);
}

/* From a condition number of 1e2 to 1e11, in sliding and in growing windows. */
static void test_nearly_dependent_columns(void **state) {
    (void)state;
    for (int power = 2; power <= 11; power++) {
        structured s = structured_make((structured){STRUCTURE_GAUSSIAN, 300, 3, 1, power % 3 == 0,
                                                    (uint64_t)power, .x = NULL});
        for (size_t i = 0; i < s.rows; i++)
            s.x[3 * i + 2] = s.x[3 * i] + pow(10, -power) * s.x[3 * i + 2];
        batch_case c = rolling(&s, 30, NULL);
        if (power % 2 == 1)
            memset((void *)c.starts, 0, c.count * sizeof *c.starts);
        assert_int_equal(handed_over(&c), 0);
        assert_exact(&s, &c, 67, 0);
        assert_exact_error(&s, &c, 67);
        free_case(&c, &s);
    }
}

/* The tiles give up a slight ridge on such columns, and a summary then makes the growing fits. */
static void test_nearly_dependent_columns_in_a_summary(void **state) {
    (void)state;
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_ridge(options, 1e-24));
    structured s =
        structured_make((structured){STRUCTURE_GAUSSIAN, 200, 3, 1, false, 3, .x = NULL});
    for (size_t i = 0; i < s.rows; i++)
        s.x[3 * i + 2] = s.x[3 * i] + 1e-10 * s.x[3 * i + 2];
    batch_case c = rolling(&s, 100, options);
    memset((void *)c.starts, 0, c.count * sizeof *c.starts);
    assert_int_equal(handed_over(&c), c.count);
    assert_exact(&s, &c, 19, 1e-24);
    free_case(&c, &s);
    linreg_options_free(options);
}

/* HC1 of the last term, from its residual e on the others and the fit's residual r, is the root of
   n / (n - k) sum (w e r)^2, over sum w e^2. That holds in any basis, so the reference uses one in
   which long double is enough: it has the last column less the first. */
static double white_error(const structured *s, size_t first, size_t end) {
    long double(*z)[5] = malloc((end - first) * sizeof *z), meat = 0, squares = 0;
    const size_t rows = end - first;
    for (size_t i = 0; i < rows; i++) {
        const double *x = s->x + 3 * (first + i),
                     values[] = {1, x[0], x[1], x[2] - x[0], s->y[first + i]};
        for (size_t j = 0; j < 5; j++)
            z[i][j] = values[j] * sqrtl(s->weights ? s->weights[first + i] : 1);
    }
    for (size_t k = 0; k < 4; k++)
        for (size_t j = k + 1; j < 5; j++) {
            long double product = squares = 0;
            for (size_t i = 0; i < rows; i++) {
                product += z[i][k] * z[i][j];
                squares += z[i][k] * z[i][k];
            }
            for (size_t i = 0; i < rows; i++)
                z[i][j] -= product / squares * z[i][k];
        }
    size_t present = 0;
    for (size_t i = 0; i < rows; i++) {
        meat += z[i][3] * z[i][4] * z[i][3] * z[i][4];
        present += z[i][0] > 0;
    }
    free(z);
    return (double)(sqrtl(meat * (long double)present / (long double)(present - 4)) / squares);
}

/* Short windows read their rows again, and long ones take fourth moments, however long they grow.
   Neither gives up on a nearly dependent column. */
static void test_whites_errors(void **state) {
    (void)state;
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1));
    for (uint64_t k = 0; k < 12; k++) {
        const bool growing = k % 3 == 2;
        structured s = structured_make(
            (structured){STRUCTURE_GAUSSIAN, growing ? 4500 : 500, 3, 1, k % 2 == 1, k, .x = NULL});
        for (size_t i = 0; i < s.rows; i++) {
            double *x = s.x + 3 * i;
            x[0] = 4 + sin((double)(i * i)); /* so that x[2] - x[0] is exact */
            x[2] = x[0] + (k < 6 ? 0.5 : 1e-9) * cos(x[2]);
            s.y[i] = x[1] + x[0] * x[0] * sin(1e3 * s.y[i]);
        }
        batch_case c = rolling(&s, k % 3 == 1 ? 200 : 20, options);
        if (growing)
            memset((void *)c.starts, 0, c.count * sizeof *c.starts);
        assert_int_equal(handed_over(&c), 0);
        linreg_batch *batch = batch_of(&c);
        double *errors = batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR);
        for (size_t fit = 0; fit < c.count; fit += c.count / 3 - 1)
            assert_close(errors[4 * fit + 3], white_error(&s, c.starts[fit], c.ends[fit]), 1e-12);
        free(errors);
        linreg_batch_free(batch);
        free_case(&c, &s);
    }
    linreg_options_free(options);
}

/* The sum of two columns is dependent on them but for its rounding, however well a basis could tell
 * it apart. */
static void test_dependence_beside_near_dependence(void **state) {
    (void)state;
    structured s = structured_make((structured){STRUCTURE_GAUSSIAN, 60, 4, 1, false, 1, .x = NULL});
    for (size_t i = 0; i < s.rows; i++) {
        double *x = s.x + 4 * i;
        x[1] = x[0] + 1e-9 * x[1];
        x[3] = i < 30 ? x[0] + x[2] : 2 * x[2];
    }
    batch_case c = rolling(&s, 30, NULL), apart = c;
    apart.starts = (size_t[]){0, 30};
    apart.ends = (size_t[]){30, 60};
    apart.count = 2;
    assert_int_equal(handed_over(&apart), 2);
    assert_batch_agrees(&apart);
    free_case(&c, &s);
}

/* Whole numbers times whole seconds are exact, so the oracle can be given the products. */
static void test_products_and_squares_of_timestamps(void **state) {
    (void)state;
    structured s =
        structured_make((structured){STRUCTURE_GAUSSIAN, 900, 3, 1, false, 2, .x = NULL});
    for (size_t i = 0; i < s.rows; i++) {
        double *x = s.x + 3 * i;
        x[0] = round(100 * x[0]);
        x[1] = 1.7e9 + (double)i;
        x[2] = x[0] * x[1];
    }
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_formula(options, "x0 * x1"));
    batch_case c = rolling(&s, 100, options);
    assert_int_equal(handed_over(&c), 0);
    assert_exact(&s, &c, 199, 0);
    assert_exact_error(&s, &c, 199);
    free((void *)c.starts);

    assert_ok(linreg_options_set_formula(options, "x1 + I(x1^2)"));
    for (size_t i = 0; i < s.rows; i++)
        s.x[3 * i + 1] = 1.7e9 + 60 * (double)i;
    c = rolling(&s, 100, options);
    c.count = 120;
    assert_int_equal(handed_over(&c), 0);
    assert_batch_agrees(&c);
    linreg_options_free(options);
    free_case(&c, &s);
}

/* y = 2 + 3 x0 in whole numbers, so x1 has exactly 0, and nothing is left. */
static void test_exact_fits_in_growing_windows(void **state) {
    (void)state;
    structured s =
        structured_make((structured){STRUCTURE_GAUSSIAN, 200, 2, 1, false, 3, .x = NULL});
    for (size_t i = 0; i < s.rows; i++) {
        s.x[2 * i] = round(50 * s.x[2 * i]);
        s.y[i] = 2 + 3 * s.x[2 * i];
    }
    batch_case c = rolling(&s, 10, NULL);
    memset((void *)c.starts, 0, c.count * sizeof *c.starts);
    assert_int_equal(handed_over(&c), 0);
    assert_exact(&s, &c, 19, 0);
    assert_batch_agrees(&c);
    free_case(&c, &s);
}

/* The sums of a long window, and of a long run of them, don't drift. */
static void test_long_windows(void **state) {
    (void)state;
    structured s = structured_make((structured){STRUCTURE_TRENDS, 9000, 2, 1, true, 1, .x = NULL});
    batch_case c = rolling(&s, 5000, NULL);
    assert_int_equal(handed_over(&c), 0);
    assert_exact(&s, &c, 1999, 0);
    free_case(&c, &s);
}

/* The figures of target 0 that the batch keeps, each fit's together. */
static double *all_figures(const batch_case *c, size_t *each) {
    linreg_batch *batch = batch_of(c);
    const size_t terms = linreg_batch_terms(batch);
    double *parts[] = {batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE),
                       batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR),
                       batch_stats(batch, 0, LINREG_STAT_R2)};
    *each = 2 * terms + 1;
    double *all = malloc(c->count * *each * sizeof *all);
    for (size_t k = 0; k < 3; k++) {
        const size_t length = k < 2 ? terms : 1;
        for (size_t fit = 0; fit < c->count; fit++)
            memcpy(all + fit * *each + k * terms, parts[k] + fit * length, length * sizeof *all);
        free(parts[k]);
    }
    linreg_batch_free(batch);
    return all;
}

static void test_a_large_value_leaves_no_trace(void **state) {
    (void)state;
    static const size_t rows[] = {0, 29, 30, 59, 100, 256};
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++) {
        structured s =
            structured_make((structured){STRUCTURE_GAUSSIAN, 300, 3, 1, k == 4, k, .x = NULL});
        for (size_t i = 0; k % 2 == 1 && i < s.rows; i++) /* which takes a basis */
            s.x[3 * i + 2] = s.x[3 * i] + 1e-9 * s.x[3 * i + 2];
        batch_case c = rolling(&s, 30, NULL);
        size_t each;
        double *clean = all_figures(&c, &each);
        s.x[3 * rows[k] + 1] = k % 3 < 2 ? 1e15 : 0;
        s.y[rows[k]] = k % 3 > 0 ? 1e15 : 0;
        double *spiked = all_figures(&c, &each);
        for (size_t fit = 0; fit < c.count; fit++)
            if (rows[k] < c.starts[fit] || rows[k] >= c.ends[fit])
                assert_memory_equal(clean + fit * each, spiked + fit * each, each * sizeof *clean);
        if (k % 2 == 0)
            assert_batch_agrees(&c);
        free(clean);
        free(spiked);
        free_case(&c, &s);
    }
}

/* Only the fits that hold the row take a second try, which must not move the later ones that take
   it in any case: not even in the low parts, which now and then decide a last bit. */
static void test_a_second_try_leaves_no_trace(void **state) {
    (void)state;
    structured s =
        structured_make((structured){STRUCTURE_GAUSSIAN, 900, 3, 1, false, 7, .x = NULL});
    for (size_t i = 100; i < s.rows; i++)
        s.x[3 * i + 2] = s.x[3 * i] + 1e-11 * s.x[3 * i + 2];
    batch_case c = rolling(&s, 27, NULL);
    linreg_batch *clean = batch_of(&c);
    s.x[90] = s.x[92] = 1e10;
    linreg_batch *spiked = batch_of(&c);
    assert_memory_equal(lr_figures_at(clean, 31, 0), lr_figures_at(spiked, 31, 0),
                        (c.count - 31) * clean->at.count * sizeof(double));
    linreg_batch_free(clean);
    linreg_batch_free(spiked);
    free_case(&c, &s);
}

/* A fill value in x and y together is more than double-double sums can hold beside the other rows.
 */
static void test_fill_values(void **state) {
    (void)state;
    for (int power = 9; power <= 37; power += 4) {
        structured s =
            structured_make((structured){STRUCTURE_GAUSSIAN, 40, 3, 1, false, 1, .x = NULL});
        s.x[3 * 20 + 1] = s.y[20] = pow(10, power);
        batch_case c = rolling(&s, 15, NULL);
        assert_batch_agrees(&c);
        free_case(&c, &s);
    }
}

static void assert_same_for_any_threads(batch_case *c, linreg_options *options) {
    size_t each;
    assert_ok(linreg_options_set_threads(options, 1));
    double *alone = all_figures(c, &each);
    for (size_t threads = 2; threads <= 7; threads += 5) {
        assert_ok(linreg_options_set_threads(options, threads));
        double *shared = all_figures(c, &each);
        assert_memory_equal(alone, shared, c->count * each * sizeof *alone);
        free(shared);
    }
    free(alone);
}

static void test_threads_keep_the_bits(void **state) {
    (void)state;
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    structured s =
        structured_make((structured){STRUCTURE_HEAVY_TAILS, 270000, 1, 1, false, 5, .x = NULL});
    batch_case c = rolling(&s, 700, options);
    c.count = 70000;
    assert_same_for_any_threads(&c, options);
    double *groups = malloc(s.rows * sizeof *groups);
    c.groups = groups;
    c.count = 2700;
    /* In order; in order within each half of the rows; and interleaved. */
    for (size_t k = 0; k < 3; k++) {
        for (size_t i = 0; i < s.rows; i++)
            groups[i] = (double)((k == 0 ? i / 100 : k == 1 ? i / 50 : i * 7) % c.count);
        assert_ok(linreg_options_set_covariance(options, k == 1 ? LINREG_COVARIANCE_HC1
                                                                : LINREG_COVARIANCE_CLASSICAL));
        assert_same_for_any_threads(&c, options);
    }
    free(groups);
    free_case(&c, &s);
    linreg_options_free(options);
}

/* D with x as seconds and as nanoseconds since 1970, and a fit that is handed over for its size. */
static void test_predictions_from_timestamps(void **state) {
    (void)state;
    static const double y[] = {1, 3, 2, 5}, starts[] = {1.7e9, 1.7e18, 0x1p200},
                        steps[] = {1, 1e9, 0x1p170};
    double x[12], ys[12], groups[12], out[12];
    for (size_t i = 0; i < 12; i++) {
        const size_t group = i % 3, day = i / 3;
        x[i] = starts[group] + steps[group] * (double)day;
        ys[i] = y[day];
        groups[i] = (double)group;
    }
    linreg_batch *batch;
    assert_ok(linreg_fit_groups(linreg_vector(x, 12), linreg_vector(ys, 12), linreg_none(),
                                linreg_vector(groups, 12), 3, NULL, &batch));
    assert_ok(
        linreg_batch_predict(batch, linreg_vector(x, 12), linreg_vector(groups, 12), out, 12));
    for (size_t i = 0; i < 12; i++)
        assert_close(out[i], 1.1 * floor((double)i / 3 + 1), 1e-14);
    linreg_batch_free(batch);
}

/* The rows lie on y = x / 3, and the last is far from the others. */
static void test_predictions_beside_an_outlier(void **state) {
    (void)state;
    static const double x[] = {3, 6, 9, 12, 15, 18, 21, 24, 3e12},
                        y[] = {1, 2, 3, 4, 5, 6, 7, 8, 1e12};
    static const double groups[9] = {0};
    double out[9];
    linreg_batch *batch;
    assert_ok(linreg_fit_groups(linreg_vector(x, 9), linreg_vector(y, 9), linreg_none(),
                                linreg_vector(groups, 9), 1, NULL, &batch));
    assert_ok(linreg_batch_predict(batch, linreg_vector(x, 9), linreg_vector(groups, 9), out, 9));
    for (size_t i = 0; i < 9; i++)
        assert_close(out[i], y[i], 1e-14);
    linreg_batch_free(batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_structure),
        cmocka_unit_test(test_nearly_dependent_columns),
        cmocka_unit_test(test_nearly_dependent_columns_in_a_summary),
        cmocka_unit_test(test_whites_errors),
        cmocka_unit_test(test_dependence_beside_near_dependence),
        cmocka_unit_test(test_products_and_squares_of_timestamps),
        cmocka_unit_test(test_exact_fits_in_growing_windows),
        cmocka_unit_test(test_long_windows),
        cmocka_unit_test(test_a_large_value_leaves_no_trace),
        cmocka_unit_test(test_a_second_try_leaves_no_trace),
        cmocka_unit_test(test_fill_values),
        cmocka_unit_test(test_threads_keep_the_bits),
        cmocka_unit_test(test_predictions_from_timestamps),
        cmocka_unit_test(test_predictions_beside_an_outlier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
