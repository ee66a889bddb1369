/* A curve of unknown shape: how far a car takes to stop, as a natural spline in its speed.
 *
 * The model keeps the spline's knots, so it predicts from the speed itself.
 *
 * Usage: spline [PICTURE]
 */
#include "helpers/check.h"
#include "helpers/plot.h"

#include <linreg.h>
#include <stdio.h>

enum {
    CARS = 50
};

/* Miles an hour and feet, from Ezekiel, Methods of Correlation Analysis (1930): R's `cars`. */
static const double speed[CARS] = {4,  4,  7,  7,  8,  9,  10, 10, 10, 11, 11, 12, 12,
                                   12, 12, 13, 13, 13, 13, 14, 14, 14, 14, 15, 15, 15,
                                   16, 16, 17, 17, 17, 18, 18, 18, 18, 19, 19, 19, 20,
                                   20, 20, 20, 20, 22, 23, 24, 24, 24, 24, 25};
static const double distance[CARS] = {2,  10, 4,  22, 16, 10, 18, 26, 34, 17,  28, 14, 20,
                                      24, 28, 26, 34, 34, 46, 26, 36, 60, 80,  20, 26, 54,
                                      32, 40, 32, 40, 50, 42, 56, 76, 84, 36,  46, 68, 32,
                                      48, 52, 56, 64, 66, 54, 70, 92, 93, 120, 85};

int main(int argc, char **argv) {
    linreg_options *options;
    linreg_model *model;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_add_numeric(options, "speed", 0));
    CHECK(linreg_options_set_formula(options, "ns(speed, 3)"));
    CHECK(linreg_fit(linreg_vector(speed, CARS), linreg_vector(distance, CARS), options, &model));
    linreg_options_free(options);

    const double wanted[] = {10, 30};
    double feet[2], lower[2], upper[2];
    CHECK(linreg_predict(model, linreg_vector(wanted, 2), feet, 2));
    CHECK(linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.95,
                                   linreg_vector(wanted, 2), linreg_none(), lower, upper, 2));
    for (size_t i = 0; i < 2; i++)
        printf("From %g mph a car stops in %.2f feet, and 95%% of them in %.2f to %.2f.\n",
               wanted[i], feet[i], lower[i], upper[i]);

    const bool drawn = argc < 2 || plot_fit(argv[1], "distance", model, speed, distance, CARS);
    linreg_model_free(model);
    return drawn ? EXIT_SUCCESS : EXIT_FAILURE;
}
