/* Attributes and inference: what goes with a baby's weight, and how strong is the evidence?
 *
 *     birth_weight [PICTURE]    draws predicted against true weights
 */
#include "fit_csv/table.h"
#include "helpers/check.h"
#include "helpers/data.h"
#include "helpers/plot.h"

#include <linreg.h>
#include <stdio.h>

/* The intercept, four numbers, and each race but the first. */
enum {
    TERMS = 7
};

/* Says once what the columns of x are. The model keeps this, and expands the category itself. */
static linreg_options *describe_columns(void) {
    const char *const races[] = {"white", "black", "other"};
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_add_numeric(options, "age", 1));
    CHECK(linreg_options_add_numeric(options, "lwt", 1)); /* the mother's weight in pounds */
    CHECK(linreg_options_add_category(options, "race", races, 3));
    CHECK(linreg_options_add_numeric(options, "smoke", 1));
    CHECK(linreg_options_add_numeric(options, "ftv", 1)); /* visits to a doctor */
    return options;
}

static void print_summary(const linreg_model *model) {
    size_t size;
    CHECK(linreg_model_summary(model, 0, NULL, 0, &size));
    char *text = allocate(size, 1);
    CHECK(linreg_model_summary(model, 0, text, size, NULL));
    puts(text);
    free(text);
}

/* Each figure of the summary can be had as a number too. */
static void print_terms(const linreg_model *model) {
    double estimate[TERMS], error[TERMS], p[TERMS], lower[TERMS], upper[TERMS];
    CHECK(linreg_model_term_stats(model, 0, LINREG_TERM_ESTIMATE, estimate, TERMS));
    CHECK(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, error, TERMS));
    CHECK(linreg_model_term_stats(model, 0, LINREG_TERM_P_VALUE, p, TERMS));
    CHECK(linreg_model_term_intervals(model, 0, 0.95, lower, upper, TERMS));

    printf("%-12s %15s %15s %16s %18s\n", "term", "grams", "standard error", "p", "95% interval");
    for (size_t term = 0; term < TERMS; term++)
        printf("%-12s %15.9f %15.9f %16.9e %7.1f to %7.1f\n", linreg_model_term_name(model, term),
               estimate[term], error[term], p[term], lower[term], upper[term]);
}

/* Prediction takes the raw columns, with a category as its level's number. */
static void print_prediction(const linreg_model *model) {
    size_t race;
    CHECK(linreg_model_find_level(model, 2, "other", &race));
    const double mothers[2][5] = {{25, 130, (double)race, 0, 1}, {25, 130, (double)race, 1, 1}};
    double grams[2];
    CHECK(linreg_predict(model, linreg_row_major(mothers[0], 2, 5), grams, 2));
    printf("\nFor a mother of 25, expect %.0f g, or %.0f g if she smokes.\n", grams[0], grams[1]);
}

static bool draw(const char *path, const linreg_model *model, table_data data) {
    double *predicted = allocate(data.rows, sizeof *predicted);
    CHECK(linreg_predict(model, data.x, predicted, data.rows));
    bool ok = plot_predictions(path, "birth weight (g)", data.y_values, predicted, data.rows);
    free(predicted);
    return ok;
}

int main(int argc, char **argv) {
    table *births = table_read(data_path("birthwt/birthwt.csv"), NULL);
    table_use(births, "age,lwt,race,smoke,ftv");
    table_categorize(births, "race"); /* The codes 1, 2 and 3 become the levels 0, 1 and 2. */
    table_data data = table_prepare(births, "bwt");

    linreg_options *options = describe_columns();
    linreg_model *model;
    CHECK(linreg_fit(data.x, data.y, options, &model));

    print_summary(model);
    print_terms(model);
    print_prediction(model);
    bool ok = argc < 2 || draw(argv[1], model, data);

    linreg_model_free(model);
    linreg_options_free(options);
    table_free(births);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
