/* Losses and constraints, against what MASS, quantreg and quadprog gave to reference/robust.R. */
#include "data.h"
#include "figures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE = 1 << 14,
    MOST_NUMBERS = 1024
};

static const double nine_digits = 1e-9;

static double table[MOST_NUMBERS], numbers[MOST_NUMBERS];
static size_t rows, cols;
static linreg_matrix x, y, weights;

static void take_data(void) {
    rows = (size_t)numbers[0];
    cols = (size_t)numbers[1];
    memcpy(table, numbers + 2, rows * (cols + 2) * sizeof *table);
    const ptrdiff_t stride = (ptrdiff_t)cols + 2;
    x = linreg_strided(table, rows, cols, stride, 1);
    y = linreg_strided(table + cols, rows, 1, stride, 1);
    weights = linreg_strided(table + cols + 1, rows, 1, stride, 1);
}

/* Where the answer is 0, R has its rounding. Returns the numbers after these. */
static const double *assert_all(const double *found, const double *expected, size_t count) {
    for (size_t k = 0; k < count; k++)
        assert_close(found[k], fabs(expected[k]) < 1e-13 ? 0 : expected[k], nine_digits);
    return expected + count;
}

static void start_afresh(void) {
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
}

static void check_rlm(void) {
    start_afresh();
    assert_ok(linreg_options_set_loss(options, (linreg_loss)numbers[0], numbers[1]));
    assert_ok(fit_views(x, y, weights));
    assert_true(linreg_model_converged(model));
    const double *next = assert_all(of_terms(LINREG_TERM_ESTIMATE), numbers + 2, 1 + cols);
    next = assert_all(of_terms(LINREG_TERM_STD_ERROR), next, 1 + cols);
    assert_close(overall(LINREG_STAT_SIGMA), *next++, nine_digits);
    assert_ok(linreg_model_loss_weights(model, x, y, weights, figures, rows));
    for (size_t i = 0; i < rows; i++)
        assert_close(figures[i] - next[i], 0, nine_digits);
}

static void check_rq(void) {
    start_afresh();
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_QUANTILE, numbers[0]));
    assert_ok(fit_views(x, y, weights));
    assert_true(linreg_model_converged(model));
    if (numbers[1] != 0)
        assert_all(of_terms(LINREG_TERM_ESTIMATE), numbers + 2, 1 + cols);
    double pinball, weight = 0;
    for (size_t i = 0; i < rows; i++)
        weight += table[i * (cols + 2) + cols + 1];
    assert_ok(linreg_model_score(model, LINREG_METRIC_PINBALL, x, y, weights, &pinball));
    assert_close(pinball * weight, numbers[3 + cols], 1e-12);
}

/* A stream must agree with no refinement. */
static void check_qp(void) {
    start_afresh();
    assert_ok(linreg_options_set_ridge(options, numbers[0]));
    assert_ok(linreg_options_set_bounds(options, numbers + 2, numbers + 2 + cols, cols));
    const double *next = numbers + 2 + 2 * cols;
    for (size_t k = 0; k < (size_t)numbers[1]; k++, next += cols + 1)
        assert_ok(linreg_options_add_equality(options, next, cols, next[cols]));
    linreg_stream *stream;
    assert_ok(linreg_stream_new(cols, 1, options, &stream));
    assert_ok(linreg_stream_add(stream, x, y, weights));
    linreg_model_free(model);
    assert_ok(linreg_stream_fit(stream, &model));
    linreg_stream_free(stream);
    assert_all(of_terms(LINREG_TERM_ESTIMATE), next, 1 + cols);
    assert_ok(fit_views(x, y, weights));
    assert_all(of_terms(LINREG_TERM_ESTIMATE), next, 1 + cols);
}

static void check_errors(void) {
    const double *next = assert_all(of_terms(LINREG_TERM_STD_ERROR), numbers, 1 + cols);
    next = assert_all(
        LIST(overall(LINREG_STAT_SIGMA), overall(LINREG_STAT_R2), overall(LINREG_STAT_AIC)), next,
        3);
    assert_ok(linreg_model_row_stats(model, 0, LINREG_ROW_LEVERAGE, x, y, weights, figures, rows));
    assert_all(figures, next, rows);
}

/* Returns how many lines it checked. */
static size_t check_lines(const char *word, void (*check)(void)) {
    static char line[LINE];
    FILE *reference = fopen(TESTS_DIR "/reference/robust.txt", "r");
    assert_non_null(reference);
    size_t checked = 0;
    while (fgets(line, LINE, reference)) {
        char *next = strchr(line, ' ');
        *next++ = '\0';
        for (size_t k = 0; k < MOST_NUMBERS && *next != '\n'; k++)
            numbers[k] = strtod(next, &next);
        if (strcmp(line, "data") == 0) {
            take_data();
        } else if (strcmp(line, word) == 0) {
            check();
            checked++;
        } else if (check == check_qp && strcmp(line, "errors") == 0) {
            check_errors();
            checked++;
        }
    }
    fclose(reference);
    return checked;
}

static void huber_and_bisquare_match_mass(void **state) {
    (void)state;
    assert_int_equal(check_lines("rlm", check_rlm), 16);
}

static void quantiles_match_quantreg(void **state) {
    (void)state;
    assert_int_equal(check_lines("rq", check_rq), 12);
}

static void constraints_match_quadprog_and_lm(void **state) {
    (void)state;
    assert_int_equal(check_lines("qp", check_qp), 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(huber_and_bisquare_match_mass),
                                       FIXTURE_TEST(quantiles_match_quantreg),
                                       FIXTURE_TEST(constraints_match_quadprog_and_lm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
