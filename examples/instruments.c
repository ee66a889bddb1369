/* Instruments: how much does demand fall when the price rises?
 *
 * Sellers raise prices when demand is high, so least squares understates the effect. Costs move the
 * price and nothing else, which makes them an instrument. The markets are made up, with an
 * elasticity of -1.5.
 */
#include "helpers/check.h"

#include <linreg.h>
#include <math.h>
#include <stdio.h>

enum {
    TOWNS = 40,
    WEEKS = 50,
    ROWS = TOWNS * WEEKS,
    COLUMNS = 5
};

/* Between -1 and 1, from a linear congruential generator. */
static double draw(void) {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return state / 2147483648.0 - 1;
}

static void make_markets(double rows[ROWS][COLUMNS]) {
    for (size_t i = 0; i < ROWS; i++) {
        const double town = floor((double)i / WEEKS), week = (double)(i % WEEKS);
        const double cost = draw(), mood = draw();
        const double log_price = 0.3 * cost + 0.2 * mood + 0.1 * draw();
        const double trend = sin(town) * week / 100;
        rows[i][0] = town;
        rows[i][1] = week;
        rows[i][2] = cost;
        rows[i][3] = exp(log_price);
        rows[i][4] = exp(5 + cos(town) + trend - 1.5 * log_price + 0.5 * mood);
    }
}

static linreg_model *fit(linreg_matrix table, linreg_options *options, const char *formula) {
    linreg_model *model;
    CHECK(linreg_options_set_formula(options, formula));
    CHECK(linreg_fit(table, linreg_none(), options, &model));
    return model;
}

int main(void) {
    static const char *const names[COLUMNS] = {"town", "week", "cost", "price", "sales"};
    static double rows[ROWS][COLUMNS];
    make_markets(rows);
    const linreg_matrix table = linreg_row_major(rows[0], ROWS, COLUMNS);

    linreg_options *options;
    CHECK(linreg_options_new(&options));
    for (size_t j = 0; j < COLUMNS; j++)
        CHECK(linreg_options_add_numeric(options, names[j], 1));
    CHECK(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    CHECK(linreg_options_add_cluster(options, "town"));

    /* town[week] absorbs a level and a trend for each town. */
    linreg_model *plain = fit(table, options, "log(sales) ~ log(price) | town[week]");
    linreg_model *model = fit(table, options, "log(sales) ~ 1 | town[week] | log(price) ~ cost");
    printf("elasticity by least squares: %.2f\n", linreg_model_coefficients(plain, 0)[0]);
    printf("elasticity with the instrument: %.2f\n", linreg_model_coefficients(model, 0)[0]);

    linreg_test weak, exogenous;
    CHECK(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_WEAK, 1, &weak));
    CHECK(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_WU_HAUSMAN, 0, &exogenous));
    printf("first-stage F: %.0f, where under 10 would be weak\n", weak.f);
    printf("p that least squares would do: %.1g\n", exogenous.p);

    linreg_model_free(plain);
    linreg_model_free(model);
    linreg_options_free(options);
    return EXIT_SUCCESS;
}
