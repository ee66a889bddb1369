/* Rolling windows: how does a share's beta, its slope on the market, change over the years?
 *
 * Usage: rolling_beta [PICTURE], which is rolling_beta.svg if none is named. The returns are
 * simulated, and the true beta steps from 0.8 to 1.4 halfway through.
 */
#include "helpers/check.h"
#include "helpers/gnuplot.h"

#include <linreg.h>
#include <stdio.h>

enum {
    DAYS = 2500,
    YEAR = 250
};

static double market[DAYS], share[DAYS], forecasts[DAYS];
static double estimates[DAYS][2], errors[DAYS][2]; /* the intercept's, then the slope's */

static double true_beta(size_t day) {
    return day < DAYS / 2 ? 0.8 : 1.4;
}

/* Nearly normal, and the same on every system. */
static double noise(void) {
    static uint64_t state = 1;
    double sum = -6;
    for (int k = 0; k < 12; k++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        sum += 0x1p-64 * (double)state;
    }
    return sum;
}

static bool draw(const char *path) {
    FILE *script = gnuplot_begin(path, 800, 450);
    if (!script)
        return false;
    fputs("$betas << END\n", script);
    for (size_t day = YEAR - 1; day < DAYS; day++)
        fprintf(script, "%zu %.6f %.6f %.1f\n", day, estimates[day][1], errors[day][1],
                true_beta(day));
    fputs("END\n"
          "set border 3; set tics nomirror out; set key top left Left reverse\n"
          "set xlabel 'day'; set ylabel 'beta'\n"
          "plot $betas using 1:($2 - 2 * $3):($2 + 2 * $3) with filledcurves"
          " fillcolor rgb '#d1e5f0' title 'two standard errors',"
          " $betas using 1:2 with lines linecolor rgb '#2166ac' title 'over the last year',"
          " $betas using 1:4 with lines linecolor rgb '#d6604d' title 'true'\n",
          script);
    return gnuplot_end(script, path);
}

int main(int argc, char **argv) {
    for (size_t day = 0; day < DAYS; day++) {
        market[day] = 0.01 * noise();
        share[day] = true_beta(day) * market[day] + 0.01 * noise();
    }

    /* Newey-West errors allow for days that are correlated with the week around them. */
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_set_covariance(options, LINREG_COVARIANCE_NEWEY_WEST));
    CHECK(linreg_options_set_lags(options, 5));
    CHECK(linreg_options_set_min_rows(options, YEAR));

    /* Each day gets the fit of the year up to it. For many shares in one table, name its columns of
     * tickers and dates with linreg_options_set_panel(). */
    const linreg_matrix x = linreg_vector(market, DAYS), y = linreg_vector(share, DAYS);
    linreg_batch *batch;
    CHECK(linreg_fit_rolling(x, y, linreg_none(), YEAR, options, &batch));
    const size_t length = DAYS * linreg_batch_terms(batch);
    CHECK(linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, (double *)estimates, length));
    CHECK(linreg_batch_term_stats(batch, 0, LINREG_TERM_STD_ERROR, (double *)errors, length));
    printf("year   beta  error  true\n");
    for (size_t day = YEAR - 1; day < DAYS; day += YEAR)
        printf("%4zu  %5.3f  %5.3f  %4.1f\n", 1 + day / YEAR, estimates[day][1], errors[day][1],
               true_beta(day));

    /* Each day's forecast is from the window before it, so never from a fit that saw it. */
    double r2;
    CHECK(linreg_batch_forecast(batch, x, forecasts, DAYS));
    CHECK(linreg_score(LINREG_METRIC_R2, linreg_vector(share + YEAR, DAYS - YEAR),
                       linreg_vector(forecasts + YEAR, DAYS - YEAR), linreg_none(), &r2));
    printf("\nR2 on each next day: %.3f\n", r2);

    linreg_batch_free(batch);
    linreg_options_free(options);
    return draw(argc > 1 ? argv[1] : "rolling_beta.svg") ? 0 : 1;
}
