/* What the parts of fit_csv share: a command, its table, and the fit. */
#ifndef EXAMPLES_FIT_CSV_ANALYSIS_H
#define EXAMPLES_FIT_CSV_ANALYSIS_H

#include "command.h"
#include "helpers/check.h"

#include <math.h>
#include <string.h>

/* A function that a formula's left side applies to its column. */
typedef struct {
    const char *name;
    double (*forward)(double), (*back)(double);
} transform;

typedef struct {
    command *c;
    table *table;
    table_data data;
    const char *right;          /* side of the formula, as it was typed; or NULL */
    const transform *transform; /* of the target, or NULL */
    char *target;               /* such as "price" or "log(price)" */
    double alpha;               /* of the penalty, as given or chosen */
    linreg_model *model;
} analysis;

/* formula.c: reads the table, and makes x and y of the columns that the command names. */
void prepare(analysis *a);
/* Gives the options the formula and the clusters, by the names that the columns now have. */
void set_formula(const analysis *a, linreg_options *options);
/* The function in a text such as "log(price)", or NULL. */
const transform *transform_of(const char *text);

/* fit.c. A failure is about the user's data, so it names a line and no place in the source. */
void require(const analysis *a, linreg_status status);
linreg_options *make_options(const analysis *a);
void fit(analysis *a);

/* The error on held-out rows, of a fit to the others, in the units of the target's column. */
enum {
    METRICS = 4
};
extern const char *const metric_names[METRICS];
typedef struct {
    size_t train, test, unpredicted, unlearned;
    double errors[METRICS];     /* NaN where undefined */
    char reasons[METRICS][256]; /* for those */
} held_out;
/* False if there are too few rows. */
bool hold_out(const analysis *a, held_out *result);

/* print.c. A figure for each term, the intercept's first, is for free(), and NaN if it is refused.
 */
double *term_stats(const linreg_model *model, linreg_term_stat stat);
void print_warnings(const linreg_model *model);
void print_coefficients(const linreg_model *model);
void print_report(const analysis *a);
/* A cell of a table with tabs: the user's text, or a tab and a number. */
void put_cell(const char *text);
void put_number(double value, int digits);

/* groups.c: one fit for each group. */
enum {
    GROUP_FIGURES = 4
}; /* a term's estimate, error, t and p */
typedef struct {
    linreg_batch *batch;
    size_t terms;
    double *figures[GROUP_FIGURES]; /* groups x terms, or NaN */
    double *rows, *r2;
} group_fits;
void fit_groups(const analysis *a);

/* json.c */
void print_json(const analysis *a);
void print_groups_json(const analysis *a, const group_fits *fits);

/* predict.c: `fitted` is the model's table, or NULL for a saved model. */
void print_predictions(command *c, const linreg_model *model, const table *fitted);

/* saved.c: a model's comment says how its table was read. The inputs, one for each of the model's
 * columns, and the format borrow from `comment`, which is a copy of it. */
void describe_reading(const analysis *a, linreg_options *options);
void recall_reading(const linreg_model *model, char *comment, table_format *f, table_input *inputs);
void save(const analysis *a);

#endif
