/* Fits one column of your own table on the others: fit_csv FILE TARGET. See --help. */
#include "fit_csv/command.h"
#include "fit_csv/table_report.h"
#include "helpers/check.h"
#include "helpers/plot.h"

#include <math.h>
#include <string.h>

static bool show_progress(const linreg_progress *progress, void *context) {
    (void)context;
    table_progress(progress->stage == LINREG_STAGE_REFINE ? "Refining" : "Fitting",
                   progress->fraction);
    return true;
}

/* Here a failure is about the user's data, so it needs no place in the source. */
static void require(linreg_status status) {
    table_progress("", 1);
    if (status == LINREG_OK)
        return;
    table_note("%s", linreg_last_error());
    exit(EXIT_FAILURE);
}

/* A figure for each term, the intercept's first. */
static double *term_stats(const linreg_model *model, linreg_term_stat stat) {
    size_t terms = 1 + linreg_model_features(model);
    double *values = allocate(terms, sizeof *values);
    CHECK(linreg_model_term_stats(model, 0, stat, values, terms));
    return values;
}

static void print_coefficients(const linreg_model *model) {
    double *estimates = term_stats(model, LINREG_TERM_ESTIMATE);
    for (size_t term = 0; term <= linreg_model_features(model); term++) {
        table_put_text(linreg_model_term_name(model, term), stdout);
        printf("\t%.17g\n", estimates[term]);
    }
    free(estimates);
}

static void print_summary(const linreg_model *model, const char *target) {
    size_t size;
    CHECK(linreg_model_summary(model, 0, NULL, 0, &size));
    char *summary = allocate(size, 1);
    CHECK(linreg_model_summary(model, 0, summary, size, NULL));
    printf("Target: ");
    table_put_text(target, stdout);
    printf("\n\n%s", summary);
    free(summary);
}

static void print_influence(const linreg_model *model) {
    size_t features = linreg_model_features(model);
    size_t *ranking = allocate(features, sizeof *ranking);
    double *influence = term_stats(model, LINREG_TERM_STANDARDIZED);
    CHECK(linreg_model_ranking(model, 0, ranking, features));
    printf("\nTerms by influence (standardised coefficients):\n");
    for (size_t k = 0; k < features; k++) {
        if (isnan(influence[ranking[k]]))
            printf("%10s  ", "NA");
        else
            printf("%10.4f  ", influence[ranking[k]]);
        table_put_text(linreg_model_term_name(model, ranking[k]), stdout);
        printf("\n");
    }
    free(influence);
    free(ranking);
}

static void print_errors(const linreg_model *model, table_data data, const size_t *rows,
                         size_t count) {
    static const char *const names[] = {"MSE", "RMSE", "MAE", "MAPE"};
    linreg_matrix x = linreg_select_rows(data.x, rows, count);
    linreg_matrix y = linreg_select_rows(data.y, rows, count);
    for (linreg_metric metric = LINREG_METRIC_MSE; metric <= LINREG_METRIC_MAPE; metric++) {
        double error;
        linreg_status status = linreg_model_score(model, metric, x, y, linreg_none(), &error);
        printf("  %-5s ", names[metric]);
        if (status == LINREG_ERROR_UNDEFINED && metric == LINREG_METRIC_MAPE)
            printf("undefined: it divides by the target, which is 0 in a held-out row\n");
        else if (status != LINREG_OK)
            printf("undefined: %s\n", linreg_last_error());
        else if (metric == LINREG_METRIC_MAPE)
            printf("%.6g (%.3g%%)\n", error, 100 * error);
        else
            printf("%.6g\n", error);
    }
}

/* Fits again without some rows, and measures the error on those. */
static void print_held_out(const command *c, table_data data, const linreg_options *options,
                           size_t full_rank) {
    size_t test = (size_t)lround(c->holdout * (double)data.rows), train = data.rows - test;
    if (test == 0 || train < 2) {
        printf(
            "\nMSE, RMSE, MAE and MAPE are undefined: there are too few rows to hold out %g%%.\n",
            100 * c->holdout);
        return;
    }
    size_t *rows = allocate(data.rows, sizeof *rows);
    CHECK(linreg_split(c->seed, rows, train, rows + train, test));
    linreg_model *model;
    require(linreg_fit(linreg_select_rows(data.x, rows, train),
                       linreg_select_rows(data.y, rows, train), options, &model));
    printf("\nError on %zu held-out row%s, of a fit to the other %zu:\n", test, plural(test),
           train);
    print_errors(model, data, rows + train, test);
    if (linreg_model_rank(model) < full_rank)
        printf("That fit could not learn %zu of the terms, such as levels that only held-out rows "
               "have.\n",
               full_rank - linreg_model_rank(model));
    linreg_model_free(model);
    free(rows);
}

static void print_predictions(const command *c, const table *fitted, const linreg_model *model) {
    table_format format = c->format;
    format.first_line = 0;
    table *other = table_read(c->predict, &format);
    size_t columns = linreg_model_columns(model);
    bool *needed = allocate(columns, sizeof *needed);
    double *x = allocate(columns, sizeof *x);
    memset(needed, true, columns);
    const double *const *values = table_match(other, model, needed, fitted);
    printf("line\tprediction\n");
    for (size_t i = 0; i < table_rows(other); i++) {
        bool complete = true;
        for (size_t j = 0; j < columns; j++)
            complete &= !isnan(x[j] = values[j][i]);
        double y;
        if (complete) {
            CHECK(linreg_predict(model, linreg_row_major(x, 1, columns), &y, 1));
            printf("%zu\t%.17g\n", table_line(other, i), y);
        } else {
            printf("%zu\tNA\n", table_line(other, i));
        }
    }
    free(x);
    free(needed);
    table_free(other);
}

static bool draw_residuals(const char *path, table_data data, const linreg_model *model) {
    double *predicted = allocate(data.rows, sizeof *predicted);
    CHECK(linreg_predict(model, data.x, predicted, data.rows));
    bool drawn = plot_predictions(path, data.target, data.y_values, predicted, data.rows);
    free(predicted);
    return drawn;
}

static bool draw(const command *c, table_data data, const linreg_model *model) {
    bool drawn = true;
    if (c->plot && data.columns == 1 && linreg_model_levels(model, 0) == 0)
        drawn = plot_fit(c->plot, data.target, model, data.x_values, data.y_values, data.rows);
    else if (c->plot)
        drawn = draw_residuals(c->plot, data, model);
    if (c->plot_residuals)
        drawn &= draw_residuals(c->plot_residuals, data, model);
    if (c->plot_influence)
        drawn &= plot_influence(c->plot_influence, data.target, model);
    return drawn;
}

static linreg_options *make_options(const command *c, const table *t) {
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    table_describe(t, options);
    CHECK(linreg_options_set_degree(options, c->degree));
    CHECK(linreg_options_set_ridge(options, c->ridge));
    CHECK(linreg_options_set_progress(options, show_progress, NULL));
    return options;
}

/* Whoever loads the model has only its names to tell that a date is a count of days. A model's
 * names are fixed, so new ones take a second fit. */
static void save(const command *c, table *t, table_data data, const linreg_model *model) {
    linreg_model *renamed = NULL;
    if (table_name_units(t)) {
        linreg_options *options = make_options(c, t);
        require(linreg_fit(data.x, data.y, options, &renamed));
        linreg_options_free(options);
    }
    require(linreg_model_save(renamed ? renamed : model, c->save));
    linreg_model_free(renamed);
}

int main(int argc, char **argv) {
    command c;
    table *t = command_read(argc, argv, &c);
    table_data data = table_prepare(t, c.target);

    linreg_options *options = make_options(&c, t);
    linreg_model *model;
    require(linreg_fit(data.x, data.y, options, &model));

    if (c.coefficients) {
        print_coefficients(model);
    } else if (c.predict) {
        print_predictions(&c, t, model);
    } else {
        print_summary(model, data.target);
        print_influence(model);
        if (c.holdout > 0)
            print_held_out(&c, data, options, linreg_model_rank(model));
    }
    bool done = fflush(stdout) == 0 && !ferror(stdout);
    if (!done)
        perror("Can't write the output");
    if (c.save)
        save(&c, t, data, model);
    done &= draw(&c, data, model);

    linreg_model_free(model);
    linreg_options_free(options);
    table_free(t);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
