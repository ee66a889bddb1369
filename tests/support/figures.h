/* Shorthands for the statistics of the fixture's model, for its first target. An array that one
   returns lasts until the next call. */
#ifndef TESTS_FIGURES_H
#define TESTS_FIGURES_H

#include "fixture.h"

#include <math.h>

enum {
    MOST_FIGURES = 4096
};

static double figures[MOST_FIGURES], upper_figures[MOST_FIGURES];

static inline double overall(linreg_stat stat) {
    double value;
    assert_ok(linreg_model_stat(model, 0, stat, &value));
    return value;
}

static inline const double *of_terms(linreg_term_stat stat) {
    assert_ok(linreg_model_term_stats(model, 0, stat, figures, MOST_FIGURES));
    return figures;
}

static inline const double *covariance(void) {
    assert_ok(linreg_model_covariance(model, 0, figures, MOST_FIGURES));
    return figures;
}

/* Half the width of each row's 95% confidence interval. */
static inline const double *reaches(const double *x, size_t rows) {
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_CONFIDENCE, 0.95,
                                       linreg_row_major(x, rows, linreg_model_columns(model)),
                                       linreg_none(), figures, upper_figures, MOST_FIGURES));
    for (size_t i = 0; i < rows; i++)
        figures[i] = (upper_figures[i] - figures[i]) / 2;
    return figures;
}

static inline const double *of_rows(linreg_row_stat stat, const double *x, const double *y,
                                    size_t rows) {
    const linreg_matrix view = linreg_row_major(x, rows, linreg_model_columns(model));
    assert_ok(linreg_model_row_stats(model, 0, stat, view, linreg_vector(y, rows), linreg_none(),
                                     figures, MOST_FIGURES));
    return figures;
}

static inline const double *robust(linreg_robust kind, const double *x, const double *y,
                                   size_t rows) {
    const linreg_matrix view = linreg_row_major(x, rows, linreg_model_columns(model));
    assert_ok(linreg_model_robust_std_errors(model, 0, kind, view, linreg_vector(y, rows),
                                             linreg_none(), figures, MOST_FIGURES));
    return figures;
}

/* An array starts with these values, to 13 digits. */
#define assert_figures(actual, ...)                                                                \
    do {                                                                                           \
        const double expected[] = {__VA_ARGS__}, *found = (actual);                                \
        for (size_t at = 0; at < sizeof expected / sizeof *expected; at++)                         \
            assert_close(found[at], expected[at], 1e-13);                                          \
    } while (0)

#endif
