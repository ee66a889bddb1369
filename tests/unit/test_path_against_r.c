/* The table in docs/penalties.md that maps glmnet's arguments to ours. tests/reference/paths.R
   describes the lines. */
#include "trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 80,
    COLS = 6,
    FITS = 48,
    LAMBDAS = 12
};

static double x[ROWS][COLS + 1], y[ROWS], weights[ROWS]; /* the last column of x is the fold */
static double lines[FITS + LAMBDAS][12];

static int read_lines(void **state) {
    (void)state;
    for (uint64_t i = 0; i < ROWS; i++) {
        for (uint64_t j = 1; j <= COLS; j++)
            x[i][j - 1] = ((double)((i * i * (2 * j + 1) + j * i) % 101) - 40) * (double)j / 16;
        x[i][COLS] = (double)(i * i * i % 11 % 4);
        y[i] = x[i][0] - x[i][1] / 2 + x[i][4] / 16 + (double)((i * i * i * 31 + i) % 89) / 8;
        weights[i] = (double)(1 + i % 4);
    }
    FILE *file = fopen(TESTS_DIR "/reference/paths.txt", "r");
    assert_non_null(file);
    for (size_t k = 0; k < FITS + LAMBDAS; k++) {
        char line[400], *next = line;
        assert_non_null(fgets(line, sizeof line, file));
        for (size_t field = 0; field < 12; field++)
            lines[k][field] = strtod(next, &next);
    }
    return fclose(file);
}

static double spread_of_y(bool weighted) {
    double total = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < ROWS; i++) {
        const double weight = weighted ? weights[i] : 1;
        total += weight;
        sum += weight * y[i];
        squares += weight * y[i] * y[i];
    }
    return sqrt(squares / total - pow(sum / total, 2));
}

static void fits_are_those_of_glmnet(void **state) {
    (void)state;
    double cells[ROWS][COLS], factors[COLS] = {0, 1, 2, 0.5, 1, 3};
    for (size_t j = 0; j < COLS; j++) {
        factors[j] *= COLS / 7.5; /* glmnet makes them add up to the number of features */
        for (size_t i = 0; i < ROWS; i++)
            cells[i][j] = x[i][j];
    }
    for (size_t k = 0; k < FITS; k++) {
        const double *line = lines[k], a = line[0], lambda = line[1];
        const bool weighted = line[3] != 0;
        const double share = a + (1 - a) / spread_of_y(weighted), alpha = lambda * share;
        linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
        assert_ok(linreg_options_set_elastic_net(options, 0, a / share));
        assert_ok(linreg_options_set_standardize(options, line[2] != 0));
        assert_ok(linreg_options_set_penalty_factors(options, line[4] != 0 ? factors : NULL, COLS));
        linreg_batch *path;
        double terms[3][1 + COLS];
        assert_ok(linreg_fit_path(linreg_row_major(cells[0], ROWS, COLS), linreg_vector(y, ROWS),
                                  weighted ? linreg_vector(weights, ROWS) : linreg_none(), options,
                                  (double[]){alpha / 2, alpha, 2 * alpha}, 3, &path));
        assert_ok(linreg_batch_term_stats(path, 0, LINREG_TERM_ESTIMATE, (double *)terms, 21));
        for (size_t term = 0; term <= COLS; term++) {
            assert_close(terms[1][term] - line[5 + term], 0, 1e-7);
            assert_true((terms[1][term] == 0) == (line[5 + term] == 0));
        }
        linreg_batch_free(path);
        linreg_options_free(options);
    }
}

static void scores_and_choices_are_those_of_cv_glmnet(void **state) {
    (void)state;
    double alphas[LAMBDAS];
    for (size_t k = 0; k < LAMBDAS; k++)
        alphas[k] = lines[FITS + k][0];
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_elastic_net(options, 0, 1));
    assert_ok(linreg_options_set_standardize(options, true));
    assert_ok(linreg_options_set_folds(options, "x6"));
    linreg_validation *cv;
    assert_ok(linreg_validate(LINREG_METRIC_MSE, 0, linreg_row_major(x[0], ROWS, COLS + 1),
                              linreg_vector(y, ROWS), linreg_vector(weights, ROWS), options, alphas,
                              LAMBDAS, &cv));
    assert_int_equal(linreg_validation_folds(cv), 4);
    for (size_t k = 0; k < LAMBDAS; k++) {
        assert_close(linreg_validation_scores(cv)[k], lines[FITS + k][1], 1e-7);
        assert_close(linreg_validation_errors(cv)[k], lines[FITS + k][2], 1e-6);
        assert_true((linreg_validation_best(cv) == k) == (lines[FITS + k][3] != 0));
        assert_true((linreg_validation_simplest(cv) == k) == (lines[FITS + k][4] != 0));
    }
    linreg_validation_free(cv);
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fits_are_those_of_glmnet),
                                       cmocka_unit_test(scores_and_choices_are_those_of_cv_glmnet)};
    return cmocka_run_group_tests(tests, read_lines, NULL);
}
