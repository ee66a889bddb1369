/* R's figures for some well-known data sets, from a model that has been saved and loaded.
   tests/reference/datasets.R writes the data. */
#include "data.h"
#include "figures.h"
#include "saved.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static data_table data;

static linreg_matrix table(void) {
    return linreg_row_major(data.values, data.rows, data.cols);
}

static void read_table(const char *name) {
    char path[4096], header[200];
    (void)snprintf(path, sizeof path, "%s/reference/dataset_%s.txt", TESTS_DIR, name);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_non_null(fgets(header, sizeof header, file));
    assert_int_equal(fclose(file), 0);
    for (const char *word = strtok(header, " \r\n"); word; word = strtok(NULL, " \r\n"))
        assert_ok(linreg_options_add_numeric(options, word, 1));
    free(data.values);
    data = data_read(path, 1);
}

static void fit_formula(const char *formula) {
    assert_ok(linreg_options_set_formula(options, formula));
    assert_ok(fit_views(table(), linreg_none(), linreg_none()));
    const saved file = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    free(file.bytes);
}

/* R's figures are given to so many decimals. */
#define assert_decimals(actual, decimals, ...)                                                     \
    check_decimals(actual, decimals, LIST(__VA_ARGS__), sizeof LIST(__VA_ARGS__) / sizeof(double))

static void check_decimals(const double *actual, int decimals, const double *expected,
                           size_t count) {
    for (size_t k = 0; k < count; k++)
        assert_close(actual[k] - expected[k], 0, pow(10, -decimals));
}

static void curves_of_stopping_distances(void **state) {
    (void)state;
    read_table("cars");
    fit_formula("dist ~ ns(speed, 3)");
    assert_decimals(of_terms(LINREG_TERM_ESTIMATE), 8, 2.593670412, 35.95916296, 96.44419346,
                    72.98599789);
    assert_ok(linreg_predict(model, linreg_inputs(linreg_vector(LIST(10, 30), 2)), figures, 2));
    assert_decimals(figures, 10, 23.7269642388, 125.1023499553);
    fit_formula("dist ~ poly(speed, 2)");
    assert_decimals(of_terms(LINREG_TERM_ESTIMATE), 7, 42.98, 145.552255, 22.9957636);
}

static void residuals_of_stopping_distances(void **state) {
    (void)state;
    read_table("cars");
    fit_formula("dist ~ speed");
    linreg_test pagan, godfrey;
    assert_ok(linreg_model_residual_test(model, 0, LINREG_RESIDUALS_BREUSCH_PAGAN, 0, table(),
                                         linreg_none(), linreg_none(), &pagan));
    assert_ok(linreg_model_residual_test(model, 0, LINREG_RESIDUALS_BREUSCH_GODFREY, 2, table(),
                                         linreg_none(), linreg_none(), &godfrey));
    assert_decimals(LIST(pagan.f * pagan.df1, pagan.p, godfrey.f * godfrey.df1, godfrey.p), 7,
                    3.2148799, 0.07297155, 2.7845728, 0.2485065);
}

static void type_three_tests_of_fuel_use(void **state) {
    (void)state;
    read_table("mtcars");
    fit_formula("mpg ~ factor(cyl) * factor(am)");
    linreg_test tests[3];
    assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_PARTIAL, tests, figures, 3));
    assert_decimals(figures, 6, 410.463892, 29.867350, 25.436511);
}

static void demand_for_cigarettes(void **state) {
    (void)state;
    const char *formula = "log(packs) ~ log(income / population / cpi) | "
                          "log(price / cpi) ~ I((taxs - tax) / cpi) + I(tax / cpi)";
    read_table("cigarettes");
    fit_formula(formula);
    assert_decimals(of_terms(LINREG_TERM_ESTIMATE), 10, 9.8949555412, 0.2804048251, -1.2774241334);
    assert_decimals(of_terms(LINREG_TERM_STD_ERROR) + 2, 10, 0.2631985903);
    linreg_test weak, hausman, sargan;
    assert_ok(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_WEAK, 2, &weak));
    assert_ok(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_WU_HAUSMAN, 0, &hausman));
    assert_ok(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_SARGAN, 0, &sargan));
    assert_decimals(LIST(weak.f, weak.df1, weak.df2, hausman.f, sargan.f), 9, 244.7337535559, 2, 44,
                    3.0678162729, 0.3326221419);
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1));
    fit_formula(formula);
    assert_decimals(of_terms(LINREG_TERM_STD_ERROR) + 2, 10, 0.2496100004);
}

static void median_spending_on_food(void **state) {
    (void)state;
    read_table("engel");
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_QUANTILE, 0.5));
    fit_formula("foodexp ~ income");
    assert_decimals(of_terms(LINREG_TERM_ESTIMATE), 10, 81.482247416936, 0.560180551209);
    assert_decimals(of_terms(LINREG_TERM_STD_ERROR), 9, 30.2153158528, 0.0373170355);
}

static void jackknife_of_petersens_years(void **state) {
    (void)state;
    read_table("petersen");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_JACKKNIFE));
    assert_ok(linreg_options_add_cluster(options, "year"));
    fit_formula("y ~ x");
    assert_decimals(of_terms(LINREG_TERM_STD_ERROR), 12, 0.0234017733304, 0.0334071278711);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(curves_of_stopping_distances), FIXTURE_TEST(residuals_of_stopping_distances),
        FIXTURE_TEST(type_three_tests_of_fuel_use), FIXTURE_TEST(demand_for_cigarettes),
        FIXTURE_TEST(median_spending_on_food),      FIXTURE_TEST(jackknife_of_petersens_years),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    free(data.values);
    return failed;
}
