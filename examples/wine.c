/* Held-out error and influence: what makes a red wine good?
 *
 *     wine [PICTURE]    draws each term's influence
 */
#include "fit_csv/table.h"
#include "helpers/check.h"
#include "helpers/data.h"
#include "helpers/plot.h"

#include <linreg.h>
#include <stdio.h>

enum {
    WINES = 1599,
    TESTS = 400,
    TRAINS = WINES - TESTS,
    FEATURES = 10
};

/* A split is two lists of rows. linreg_split() deals them at random, but these come from a file,
 * so that the results can be held against scikit-learn's. */
static void read_split(size_t train[TRAINS], size_t test[TESTS]) {
    table *list = table_read(data_path("wine/red-test-rows.txt"), &(table_format){.header = 'n'});
    for (size_t i = 0; i < TESTS; i++)
        test[i] = i < table_rows(list) ? strtoul(table_text(list, i, 0), NULL, 10) : WINES;
    table_free(list);

    for (size_t row = 0, tests = 0, trains = 0; trains < TRAINS; row++)
        if (tests < TESTS && test[tests] == row)
            tests++;
        else
            train[trains++] = row;
}

static double rmse(const linreg_model *model, table_data data, const size_t *rows, size_t count) {
    double error;
    CHECK(linreg_model_score(model, LINREG_METRIC_RMSE, linreg_select_rows(data.x, rows, count),
                             linreg_select_rows(data.y, rows, count), linreg_none(), &error));
    return error;
}

/* A term's place among the features, from 1 for the most positive. */
static size_t place(const double values[1 + FEATURES], size_t term) {
    size_t above = 0;
    for (size_t other = 1; other <= FEATURES; other++)
        above += values[other] > values[term];
    return 1 + above;
}

/* A coefficient is the effect of one unit. One unit of density is hundreds of times as much as
 * wines differ, so its coefficient is large though it hardly matters. Standardised coefficients
 * measure everything in standard deviations, and can be compared. */
static void print_influence(const linreg_model *model) {
    double raw[1 + FEATURES], sd[1 + FEATURES], standardized[1 + FEATURES];
    size_t ranking[FEATURES];
    CHECK(linreg_model_term_stats(model, 0, LINREG_TERM_ESTIMATE, raw, 1 + FEATURES));
    CHECK(linreg_model_term_stats(model, 0, LINREG_TERM_SD, sd, 1 + FEATURES));
    CHECK(linreg_model_term_stats(model, 0, LINREG_TERM_STANDARDIZED, standardized, 1 + FEATURES));
    CHECK(linreg_model_ranking(model, 0, ranking, FEATURES));

    printf("%-20s %12s %6s %9s %13s %6s\n", "term", "coefficient", "place", "sd", "standardised",
           "place");
    for (size_t i = 0; i < FEATURES; i++) {
        size_t term = ranking[i];
        printf("%-20s %12.6f %6zu %9.4f %13.4f %6zu\n", linreg_model_term_name(model, term),
               raw[term], place(raw, term), sd[term], standardized[term], 1 + i);
    }
}

int main(int argc, char **argv) {
    size_t train[TRAINS], test[TESTS];
    read_split(train, test);
    table *wines = table_read(data_path("wine/winequality-red.csv"), NULL);
    table_drop(wines, "residual sugar");
    table_data data = table_prepare(wines, "quality");

    linreg_options *options;
    linreg_model *model;
    CHECK(linreg_options_new(&options));
    table_describe(wines, options);
    CHECK(linreg_fit(linreg_select_rows(data.x, train, TRAINS),
                     linreg_select_rows(data.y, train, TRAINS), options, &model));

    /* One split can be lucky. Cross-validation holds out every row in turn. */
    double folded;
    CHECK(linreg_cross_validate(LINREG_METRIC_RMSE, 10, data.x, data.y, linreg_none(), options,
                                &folded));
    printf("RMSE in training    %.6f\n", rmse(model, data, train, TRAINS));
    printf("RMSE held out       %.6f\n", rmse(model, data, test, TESTS));
    printf("RMSE over 10 folds  %.6f\n\n", folded);

    print_influence(model);
    bool ok = argc < 2 || plot_influence(argv[1], data.target, model);

    linreg_model_free(model);
    linreg_options_free(options);
    table_free(wines);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
