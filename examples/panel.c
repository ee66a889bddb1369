/* Fixed effects: y on x in a panel of firms over years, with an effect for each firm and each year.
 *
 *     panel FILE    a CSV file with the columns firm, year, x and y
 *
 * Petersen's simulated panel has 500 firms for 10 years. R's sandwich package writes it out:
 *
 *     Rscript -e 'data(PetersenCL, package = "sandwich")' \
 *             -e 'write.csv(PetersenCL, "petersen.csv", row.names = FALSE)'
 */
#include "fit_csv/table.h"
#include "helpers/check.h"

#include <linreg.h>
#include <stdio.h>
#include <string.h>

static void print_summary(const linreg_model *model) {
    size_t size;
    CHECK(linreg_model_summary(model, 0, NULL, 0, &size));
    char *text = allocate(size, 1);
    CHECK(linreg_model_summary(model, 0, text, size, NULL));
    puts(text);
    free(text);
}

static double stat_of(const linreg_model *model, linreg_stat stat) {
    double value;
    CHECK(linreg_model_stat(model, 0, stat, &value));
    return value;
}

/* The levels are no terms, so x is the only one after the intercept. */
static double error_of_slope(const linreg_model *model) {
    double errors[2];
    CHECK(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 2));
    return errors[1];
}

static void print_effects(const linreg_model *model, const char *name) {
    size_t column = 0;
    while (strcmp(linreg_model_column_name(model, column), name) != 0)
        column++;
    const size_t levels = linreg_model_levels(model, column);
    double *effects = allocate(levels, sizeof *effects);
    CHECK(linreg_model_fixed_effects(model, 0, column, effects, levels));
    for (size_t level = 0; level < levels && level < 3; level++)
        printf("effect of %s %s: %.9f\n", name, linreg_model_level_name(model, column, level),
               effects[level]);
    free(effects);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: panel FILE, with the columns firm, year, x and y\n");
        return EXIT_FAILURE;
    }
    table *file = table_read(argv[1], NULL);
    table_use(file, "firm,year,x");
    const table_data data = table_prepare(file, "y");

    /* The columns after the | are absorbed. The fit finds their levels itself. */
    linreg_options *options;
    linreg_model *model, *clustered;
    CHECK(linreg_options_new(&options));
    table_describe(file, options);
    CHECK(linreg_options_set_formula(options, "x | firm + year"));
    CHECK(linreg_fit(data.x, data.y, options, &model));

    /* A firm's errors may be correlated from year to year, which clustering allows for. */
    CHECK(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    CHECK(linreg_options_add_cluster(options, "firm"));
    CHECK(linreg_fit(data.x, data.y, options, &clustered));

    print_summary(clustered);
    printf("slope: %.12g\n", linreg_model_coefficients(model, 0)[0]);
    printf("classical error: %.12g on %.0f degrees of freedom\n", error_of_slope(model),
           stat_of(model, LINREG_STAT_DF_RESIDUAL));
    printf("clustered by firm: %.12g\n", error_of_slope(clustered));
    printf("R2: %.12g, within %.12g\n", stat_of(model, LINREG_STAT_R2),
           stat_of(model, LINREG_STAT_R2_WITHIN));
    print_effects(model, "firm");
    print_effects(model, "year");

    linreg_model_free(model);
    linreg_model_free(clustered);
    linreg_options_free(options);
    table_free(file);
    return EXIT_SUCCESS;
}
