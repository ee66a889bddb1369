/* Losses: least squares, Huber's loss and three quantiles, through data with gross errors.
 *
 *     outliers [PICTURE.svg]
 */
#include "helpers/check.h"
#include "helpers/plot.h"

#include <linreg.h>
#include <math.h>
#include <stdio.h>

enum {
    TRIPS = 120,
    FITS = 5,
    HUBER = 1
};

static const char *const names[FITS] = {"least squares", "Huber", "10%", "median", "90%"};
static const linreg_loss losses[FITS] = {LINREG_LOSS_SQUARED, LINREG_LOSS_HUBER,
                                         LINREG_LOSS_QUANTILE, LINREG_LOSS_QUANTILE,
                                         LINREG_LOSS_QUANTILE};
static const double parameters[FITS] = {0, 0, 0.1, 0.5, 0.9}; /* 0 is the loss's default */

/* Made-up trips take 5 minutes and 2 more for each km, and the longer ones vary more. On four of
   them the clock was left running. */
static void make_trips(double *km, double *minutes) {
    for (int i = 0; i < TRIPS; i++) {
        km[i] = 1 + 0.2 * i;
        minutes[i] = 5 + 2 * km[i] + (1 + 0.4 * km[i]) * sin(i * i);
        if (i < 60 && i % 15 == 7)
            minutes[i] += 70;
    }
}

int main(int argc, char **argv) {
    double km[TRIPS], minutes[TRIPS], weights[TRIPS];
    make_trips(km, minutes);
    linreg_matrix x = linreg_vector(km, TRIPS), y = linreg_vector(minutes, TRIPS);

    linreg_options *options;
    linreg_model *models[FITS];
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_add_numeric(options, "km", 1));
    for (size_t k = 0; k < FITS; k++) {
        CHECK(linreg_options_set_loss(options, losses[k], parameters[k]));
        CHECK(linreg_fit(x, y, options, &models[k]));
        printf("%-13s  minutes = %7.4f + %.4f * km\n", names[k],
               linreg_model_intercept(models[k], 0), linreg_model_coefficients(models[k], 0)[0]);
    }

    CHECK(linreg_model_loss_weights(models[HUBER], x, y, linreg_none(), weights, TRIPS));
    printf("\nHuber's loss gives a weight under 0.2 to rows");
    for (int i = 0; i < TRIPS; i++)
        if (weights[i] < 0.2)
            printf(" %d", i);
    printf("\n");

    bool drawn =
        argc < 2 || plot_lines(argv[1], "minutes", models, names, FITS, km, minutes, TRIPS);
    for (size_t k = 0; k < FITS; k++)
        linreg_model_free(models[k]);
    linreg_options_free(options);
    return drawn ? 0 : 1;
}
