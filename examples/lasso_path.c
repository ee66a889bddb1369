/* The lasso's path: which of 60 measurements matter, when there are only 120 rows?
 *
 * Usage: lasso_path [PICTURE], which is lasso_path.svg if none is named. The data is simulated: the
 * first five measurements have an effect, and the rest are noise.
 */
#include "helpers/check.h"
#include "helpers/gnuplot.h"

#include <linreg.h>
#include <stdio.h>

enum {
    ROWS = 120,
    FEATURES = 60,
    EFFECTS = 5,
    ALPHAS = 60
};

static double x[ROWS][FEATURES], y[ROWS];
static double alphas[ALPHAS], terms[ALPHAS][1 + FEATURES];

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

static void mark(FILE *script, double alpha, const char *name, const char *side) {
    fprintf(script,
            "set arrow from %g, graph 0 to %g, graph 1 nohead dashtype 2 linecolor 'gray40'\n"
            "set label '%s' at %g, graph 1.04 %s\n",
            alpha, alpha, name, alpha, side);
}

static bool draw(const char *path, const linreg_validation *cv) {
    FILE *script = gnuplot_begin(path, 800, 640);
    if (!script)
        return false;
    fputs("$path << END\n", script);
    for (size_t k = 0; k < ALPHAS; k++) {
        fprintf(script, "%g %g %g", alphas[k], linreg_validation_scores(cv)[k],
                linreg_validation_errors(cv)[k]);
        for (size_t j = 1; j <= FEATURES; j++)
            fprintf(script, " %g", terms[k][j]);
        fputc('\n', script);
    }
    fputs("END\n", script);
    mark(script, alphas[linreg_validation_best(cv)], "best", "left");
    mark(script, alphas[linreg_validation_simplest(cv)], "simplest", "right");
    fprintf(script,
            "set multiplot layout 2, 1; set border 3; set tics nomirror out; unset key\n"
            "set lmargin 10; set tmargin 2; set logscale x; set xrange [%g:%g]\n"
            "set ylabel 'coefficient (true effects in blue)'\n"
            "plot for [j = %d:%d] $path using 1:j with lines linecolor rgb '#bbbbbb',"
            " for [j = 4:%d] $path using 1:j with lines linewidth 2 linecolor rgb '#2166ac'\n"
            "unset label; set xlabel 'alpha'; set ylabel 'held-out MSE, with its standard error'\n"
            "plot $path using 1:($2 - $3):($2 + $3) with filledcurves fillcolor rgb '#d1e5f0',"
            " $path using 1:2 with lines linewidth 2 linecolor rgb '#2166ac'\n"
            "unset multiplot\n",
            alphas[0], alphas[ALPHAS - 1], 4 + EFFECTS, 3 + FEATURES, 3 + EFFECTS);
    return gnuplot_end(script, path);
}

int main(int argc, char **argv) {
    static const double effects[EFFECTS] = {3, -2, 1.5, -1, 0.7};
    for (size_t i = 0; i < ROWS; i++) {
        y[i] = 2 * noise();
        for (size_t j = 0; j < FEATURES; j++) {
            x[i][j] = noise();
            y[i] += j < EFFECTS ? effects[j] * x[i][j] : 0;
        }
    }
    const linreg_matrix features = linreg_row_major((double *)x, ROWS, FEATURES);
    const linreg_matrix target = linreg_vector(y, ROWS), none = linreg_none();

    /* An L1 ratio of 1 is the lasso. The list of alphas takes the place of this one. */
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_set_elastic_net(options, 0, 1));
    CHECK(linreg_options_set_standardize(options, true));
    CHECK(linreg_suggest_alphas(features, target, none, options, alphas, ALPHAS));

    linreg_batch *path;
    linreg_validation *cv;
    size_t used[ALPHAS];
    CHECK(linreg_fit_path(features, target, none, options, alphas, ALPHAS, &path));
    CHECK(linreg_validate(LINREG_METRIC_MSE, 10, features, target, none, options, alphas, ALPHAS,
                          &cv));
    CHECK(linreg_batch_term_stats(path, 0, LINREG_TERM_ESTIMATE, (double *)terms,
                                  sizeof terms / sizeof(double)));
    CHECK(linreg_batch_nonzero(path, 0, used, ALPHAS));

    const size_t chosen[] = {linreg_validation_best(cv), linreg_validation_simplest(cv)};
    printf("           alpha  features  held-out MSE\n");
    for (size_t k = 0; k < 2; k++)
        printf("%-8s  %6.3f  %8zu  %5.2f +- %.2f\n", k == 0 ? "best" : "simplest",
               alphas[chosen[k]], used[chosen[k]], linreg_validation_scores(cv)[chosen[k]],
               linreg_validation_errors(cv)[chosen[k]]);

    /* Any fit of the path is an ordinary model, to predict with, save or explain. */
    linreg_model *model;
    CHECK(linreg_batch_model(path, chosen[1], &model));
    printf("\nThe simplest within one standard error of the best keeps:\n");
    for (size_t j = 0; j < FEATURES; j++)
        if (linreg_model_coefficients(model, 0)[j] != 0)
            printf("%4s  %6.3f\n", linreg_model_term_name(model, 1 + j),
                   linreg_model_coefficients(model, 0)[j]);

    const bool drawn = draw(argc > 1 ? argv[1] : "lasso_path.svg", cv);
    linreg_model_free(model);
    linreg_validation_free(cv);
    linreg_batch_free(path);
    linreg_options_free(options);
    return drawn ? 0 : 1;
}
