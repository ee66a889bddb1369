/* Constraints: how much of each pigment is in a paint? Shares can't be negative, and add up to 1.
 */
#include "helpers/check.h"

#include <linreg.h>
#include <stdio.h>

enum {
    BANDS = 8,
    PIGMENTS = 4
};

static const char *const pigments[PIGMENTS] = {"ochre", "sienna", "viridian", "ultramarine"};

/* Made-up absorbances in eight bands of light, from violet to red. Ochre and sienna look alike. */
static const double pure[BANDS][PIGMENTS] = {{0.92, 0.95, 0.55, 0.20}, {0.88, 0.93, 0.40, 0.12},
                                             {0.75, 0.86, 0.22, 0.35}, {0.48, 0.62, 0.15, 0.70},
                                             {0.25, 0.38, 0.38, 0.90}, {0.16, 0.24, 0.72, 0.93},
                                             {0.13, 0.19, 0.85, 0.80}, {0.12, 0.17, 0.80, 0.52}};

/* Measured, with some noise, from 60% ochre, 10% viridian and 30% ultramarine. */
static const double paint[BANDS] = {0.68, 0.61, 0.56, 0.50, 0.45, 0.44, 0.39, 0.30};

static linreg_model *unmix(const linreg_options *options) {
    linreg_model *model;
    CHECK(linreg_fit(linreg_row_major(&pure[0][0], BANDS, PIGMENTS), linreg_vector(paint, BANDS),
                     options, &model));
    return model;
}

int main(void) {
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_set_intercept(options, false));
    linreg_model *plain = unmix(options);

    /* NULL leaves the upper bounds out. */
    const double zeros[PIGMENTS] = {0}, ones[PIGMENTS] = {1, 1, 1, 1};
    CHECK(linreg_options_set_bounds(options, zeros, NULL, PIGMENTS));
    CHECK(linreg_options_add_equality(options, ones, PIGMENTS, 1));
    linreg_model *mixture = unmix(options);

    printf("pigment      least squares  mixture\n");
    for (size_t j = 0; j < PIGMENTS; j++) {
        /* Term 0 is the intercept, so feature j is term 1 + j. */
        bool absent = linreg_model_term_state(mixture, 1 + j) == LINREG_STATE_AT_BOUND;
        printf("%-12s %13.4f  %7.4f%s\n", pigments[j], linreg_model_coefficients(plain, 0)[j],
               linreg_model_coefficients(mixture, 0)[j], absent ? "  at its bound" : "");
    }

    linreg_model_free(mixture);
    linreg_model_free(plain);
    linreg_options_free(options);
    return 0;
}
