/* fit_csv's command line. */
#ifndef EXAMPLES_FIT_CSV_COMMAND_H
#define EXAMPLES_FIT_CSV_COMMAND_H

#include "table.h"

/* Each text is NULL unless it was given. A choice of words is the word's place from 1, or 0. */
typedef struct {
    const char *path, *target;
    table_format format;
    text_list use, drop, categories, clusters, hypotheses;
    const char *weights, *by, *id, *unit, *time; /* columns */
    const char *where;
    size_t degree, lags, seed, min_rows, residual_order;
    double alpha, loss_parameter, holdout, level, span, half_life;
    bool lasso, choose_alpha, has_lags, standardize, nonnegative, coefficients, json;
    int loss, covariance, anova, interval;
    const char *predict, *save, *load, *plot, *plot_residuals, *plot_influence; /* paths */
} command;

/* The words of --covariance, in the order of linreg_covariance. */
extern const char *const covariance_names[];

/* It exits after --help, or with status 2 after a mistake. */
void command_read(int argc, char **argv, command *c);

/* Says what is wrong with the command, as by printf. Then it exits. */
__attribute__((format(printf, 1, 2))) _Noreturn void misuse(const char *format, ...);

#endif
