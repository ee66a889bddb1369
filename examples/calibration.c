/* A calibration with known sigmas: a thermometer's readings at seven reference temperatures.
 *
 * Each reading's uncertainty is known, so the errors come from those and not from the scatter, and
 * chi-square says whether the curve fits.
 */
#include "helpers/check.h"

#include <linreg.h>
#include <stdio.h>

enum {
    POINTS = 7
};

/* Made-up readings of a platinum resistor, in ohms. */
static const double celsius[POINTS] = {0, 30, 60, 100, 150, 200, 250};
static const double ohms[POINTS] = {100.01, 111.66, 123.26, 138.49, 157.36, 175.81, 194.14};
static const double sigma[POINTS] = {0.01, 0.02, 0.02, 0.03, 0.04, 0.05, 0.08};

static linreg_model *fit(size_t degree) {
    double weights[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        weights[i] = 1 / (sigma[i] * sigma[i]);

    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_add_numeric(options, "celsius", degree));
    CHECK(linreg_options_set_covariance(options, LINREG_COVARIANCE_KNOWN));
    linreg_model *model;
    CHECK(linreg_fit_weighted(linreg_vector(celsius, POINTS), linreg_vector(ohms, POINTS),
                              linreg_vector(weights, POINTS), options, &model));
    linreg_options_free(options);
    return model;
}

static void print_agreement(const char *curve, const linreg_model *model) {
    double chi_square, df, p;
    CHECK(linreg_model_stat(model, 0, LINREG_STAT_CHI_SQUARE, &chi_square));
    CHECK(linreg_model_stat(model, 0, LINREG_STAT_DF_RESIDUAL, &df));
    CHECK(linreg_model_stat(model, 0, LINREG_STAT_CHI_SQUARE_P_VALUE, &p));
    printf("A %s has chi-square %.4f on %g degrees of freedom, p = %.3g.\n", curve, chi_square, df,
           p);
}

int main(void) {
    linreg_model *line = fit(1), *parabola = fit(2);
    print_agreement("line", line);
    print_agreement("parabola", parabola);

    char text[4096];
    CHECK(linreg_model_summary(parabola, 0, text, sizeof text, NULL));
    printf("\n%s\n", text);

    const double body = 37;
    double lower, upper;
    CHECK(linreg_predict_intervals(parabola, LINREG_INTERVAL_CONFIDENCE, 0.95,
                                   linreg_vector(&body, 1), linreg_none(), &lower, &upper, 1));
    printf("At %g C, expect %.4f to %.4f ohms.\n", body, lower, upper);

    linreg_model_free(line);
    linreg_model_free(parabola);
    return EXIT_SUCCESS;
}
