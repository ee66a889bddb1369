/* A plane: which way does a field slope? Also strided views, weights and a failure. */
#include "helpers/check.h"

#include <linreg.h>
#include <math.h>
#include <stdio.h>

enum {
    EAST,
    NORTH,
    HEIGHT,
    READINGS,
    COLUMNS
};

enum {
    PEGS = 8
};

static void print_plane(const char *title, const linreg_model *model) {
    const double *w = linreg_model_coefficients(model, 0);
    printf("%-12s height = %.4f %+.6f * east %+.6f * north\n", title,
           linreg_model_intercept(model, 0), w[EAST], w[NORTH]);
}

int main(void) {
    /* A made-up survey, in metres. Each peg's height is the mean of its readings. */
    double survey[PEGS][COLUMNS] = {
        {0, 0, 12.02, 4},   {40, 0, 13.17, 4},  {80, 0, 14.43, 2},  {0, 30, 11.38, 4},
        {40, 30, 12.91, 1}, {80, 30, 13.79, 4}, {20, 60, 11.42, 2}, {60, 60, 12.58, 4},
    };

    /* Three views of one table: from a row to the next is COLUMNS steps, and across it is 1. */
    linreg_matrix x = linreg_strided(&survey[0][EAST], PEGS, 2, COLUMNS, 1);
    linreg_matrix y = linreg_strided(&survey[0][HEIGHT], PEGS, 1, COLUMNS, 1);
    linreg_matrix weights = linreg_strided(&survey[0][READINGS], PEGS, 1, COLUMNS, 1);

    linreg_model *model;
    CHECK(linreg_fit(x, y, NULL, &model));
    print_plane("Unweighted:", model);
    linreg_model_free(model);

    /* The mean of four readings has a quarter of the variance, so it gets four times the weight. */
    CHECK(linreg_fit_weighted(x, y, weights, NULL, &model));
    print_plane("Weighted:", model);
    linreg_model_free(model);

    /* Bad data is refused, with its place. */
    survey[4][NORTH] = NAN;
    if (linreg_fit_weighted(x, y, weights, NULL, &model) == LINREG_ERROR_NOT_FINITE) {
        printf("%-12s %s\n", "Refused:", linreg_last_error());
        survey[linreg_last_error_row()][READINGS] = 0;
    }

    /* A row of weight 0 is absent, whatever it holds. */
    CHECK(linreg_fit_weighted(x, y, weights, NULL, &model));
    print_plane("Without it:", model);
    linreg_model_free(model);
    return 0;
}
