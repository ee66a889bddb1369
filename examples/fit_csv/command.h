/* fit_csv's command line. */
#ifndef EXAMPLES_FIT_CSV_COMMAND_H
#define EXAMPLES_FIT_CSV_COMMAND_H

#include "table.h"

/* The values of an option that may be repeated. */
typedef struct {
    const char **items;
    size_t count;
} list;

/* Each text is NULL unless it was given. */
typedef struct {
    const char *path, *target;
    table_format format;
    list use, drop, categories, clusters, missing;
    const char *weights, *by, *id; /* columns */
    size_t degree, lags;
    double alpha, loss_parameter, holdout, level;
    bool lasso, choose_alpha, standardize, nonnegative;
    linreg_loss loss;
    linreg_covariance covariance;
    uint64_t seed;
    bool coefficients, json, anova, intervals;
    linreg_anova anova_kind;
    linreg_interval interval_kind;
    const char *predict, *save, *load, *plot, *plot_residuals, *plot_influence; /* paths */
} command;

/* The words of --covariance, in the order of linreg_covariance. */
extern const char *const covariance_names[];

/* It exits after --help, or with status 2 after a mistake. */
void command_read(int argc, char **argv, command *c);

/* Says what is wrong with the command, and with which `text` unless that is NULL. Then it exits. */
_Noreturn void misuse(const char *problem, const char *text);

extern const char help[];

#endif
