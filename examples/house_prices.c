/* Prediction: what will a house sell for, and how sure can we be?
 *
 *     house_prices [PICTURE]    draws the line in its prediction band
 */
#include "fit_csv/table.h"
#include "helpers/check.h"
#include "helpers/data.h"
#include "helpers/plot.h"

#include <linreg.h>
#include <stdio.h>

static void print_offers(const linreg_model *model) {
    enum {
        OFFERS = 3
    };
    const double sizes[OFFERS] = {1000, 1650, 4000};
    linreg_matrix x = linreg_vector(sizes, OFFERS);

    /* A prediction interval holds one house's price. The narrower confidence interval would hold
     * the mean price of all houses of that size. */
    double price[OFFERS], lower[OFFERS], upper[OFFERS];
    CHECK(linreg_predict(model, x, price, OFFERS));
    CHECK(linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.95, x, linreg_none(), lower,
                                   upper, OFFERS));

    printf("square feet   price   95%% sell between\n");
    for (size_t i = 0; i < OFFERS; i++)
        printf("%11.0f  %6.0f  %6.0f and %6.0f\n", sizes[i], price[i], lower[i], upper[i]);
}

int main(int argc, char **argv) {
    /* The file has no header. Its columns are square feet, bedrooms and price. */
    table *houses = table_read(data_path("housing/ex1data2.txt"), &(table_format){.header = 'n'});
    table_use(houses, "1");
    table_data data = table_prepare(houses, "3");

    linreg_options *options;
    linreg_model *model;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_add_numeric(options, "square feet", 1));
    CHECK(linreg_fit(data.x, data.y, options, &model));

    printf("price = %.7f + %.7f * square feet\n\n", linreg_model_intercept(model, 0),
           linreg_model_coefficients(model, 0)[0]);
    print_offers(model);

    /* The error to expect on a new house: predict each one from all the others. */
    double error;
    CHECK(linreg_leave_one_out(LINREG_METRIC_MAPE, data.x, data.y, linreg_none(), NULL, &error));
    printf("\nA house that the fit hasn't seen is missed by %.1f%% on average.\n", 100 * error);

    bool ok =
        argc < 2 || plot_fit(argv[1], "price ($)", model, data.x_values, data.y_values, data.rows);

    linreg_model_free(model);
    linreg_options_free(options);
    table_free(houses);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
