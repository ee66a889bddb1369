/* What the parts of fit_csv share: a command, its table, and the fit. */
#ifndef EXAMPLES_FIT_CSV_ANALYSIS_H
#define EXAMPLES_FIT_CSV_ANALYSIS_H

#include "helpers/check.h"
#include "table.h"

#include <math.h>
#include <string.h>

#define METRICS 4       /* MSE, RMSE, MAE and MAPE */
#define BATCH_FIGURES 4 /* a term's estimate, error, t and p */

/* Each text is NULL unless it was given. A choice of words is the word's place from 1, or 0. */
typedef struct {
    const char *path, *target, *where;
    table_format format;
    text_list use, drop, categories, clusters, hypotheses;
    const char *weights, *by, *id, *unit, *time; /* columns */
    size_t degree, lags, seed, min_rows, residual_order;
    double alpha, loss_parameter, holdout, level, span, half_life;
    bool lasso, choose_alpha, has_lags, standardize, nonnegative, coefficients, json;
    int loss, anova, interval, covariance; /* the last is settled as a linreg_covariance */
    const char *predict, *save, *load, *plot, *plot_residuals, *plot_influence; /* paths */
} command;

typedef struct {
    command c;
    table *table, *other; /* the fitted one, and that of the predictions */
    table_data data;
    linreg_options *options;
    linreg_model *model;
    const char *target; /* such as "price" or "log(price)" */
} analysis;

/* command.c. Reading exits after --help. A mistake is told as by printf, and exits with 2. */
extern const char *const covariance_names[];
void command_read(int argc, char **argv, command *c);
_Noreturn void exit_with_usage(void);
#define misuse(...) (table_note(__VA_ARGS__), exit_with_usage())

/* columns.c: reads the table, and makes the data and the options. It returns `a`. */
analysis *prepare(analysis *a);

/* fit.c. A failure is about the user's data, so it names a line and no place in the source. */
void require(const analysis *a, linreg_status status);
void set_options(const analysis *a);
void fit(analysis *a);

/* The error on held-out rows, of a fit to the others, in the units of the target's column. */
typedef struct {
    size_t train, test, unpredicted;
    const char *transform;
    double errors[METRICS];       /* NaN where undefined */
    const char *reasons[METRICS]; /* for those */
} held_out;
bool hold_out(const analysis *a, held_out *result); /* false if there are too few rows */

/* The tests that the command asks for. The list ends with no name. */
typedef struct {
    const char *name;
    linreg_test test;
} named_test;
const named_test *run_tests(const analysis *a);

/* print.c. A figure for each term, the intercept's first, is NaN if the model refuses it. */
double *term_stats(const analysis *a, linreg_term_stat stat);
typedef linreg_status page_writer(const linreg_model *, size_t, char *, size_t, size_t *);
char *page_of(const analysis *a, page_writer *write);
void print_coefficients(const analysis *a);
void print_report(const analysis *a);
void put_cell(const char *text);           /* of a table with tabs */
void put_number(double value, int digits); /* after a tab */

/* batches.c: one fit for each group, or for each row's window. */
typedef struct {
    linreg_batch *batch;
    size_t count, terms;
    double *figures[BATCH_FIGURES], *rows, *r2; /* the first are fits x terms */
} batch_figures;
void fit_batch(const analysis *a);

/* json.c. `fits` is NULL for one model. */
void print_json(const analysis *a, const batch_figures *fits);

/* predict.c. A model's comment says how its table was read. */
void describe_reading(const analysis *a);
void print_predictions(analysis *a);
const char *transform_of(const linreg_model *model); /* "log" or "sqrt" of a column, or NULL */
double untransform(const char *transform, double value);

#endif
