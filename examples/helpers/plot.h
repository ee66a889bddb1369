/* Pictures of a fit, drawn by gnuplot.
 *
 * Each call writes `path`, as SVG or PNG by its ending, and says so on stderr. Where gnuplot is not
 * installed it leaves a note there instead, which is not a failure. On a failure it says why and
 * returns false. An old file is untouched until gnuplot has finished. Names and paths may hold any
 * bytes.
 */
#ifndef EXAMPLES_PLOT_H
#define EXAMPLES_PLOT_H

#include <linreg.h>

/* The points and the fitted curve of a model that reads one numeric column and has one target, in
 * its 95% prediction band if the fit has one. The curve spans the points. */
bool plot_fit(const char *path, const char *target_name, const linreg_model *model, const double *x,
              const double *y, size_t rows);

/* The same, where x may be days since 1970-01-01. Weighted rows have no one prediction band, so
 * they get the confidence band, as does a fit that has only that. */
typedef struct {
    bool dates, weighted;
} plot_hints;
bool plot_curve(const char *path, const char *target_name, const linreg_model *model,
                const double *x, const double *y, size_t rows, plot_hints hints);

/* The points, and the named lines of up to five models with one numeric column and one target. */
bool plot_lines(const char *path, const char *target_name, linreg_model *const *models,
                const char *const *names, size_t count, const double *x, const double *y,
                size_t rows);

/* Predicted against true values, beside the residuals. */
bool plot_predictions(const char *path, const char *target_name, const double *truth,
                      const double *predicted, size_t rows);

/* The first target's standardised coefficients as bars: of many terms, the most influential. */
bool plot_influence(const char *path, const char *target_name, const linreg_model *model);

/* The mean squared error after each iteration, falling towards `least`, the closed form's. */
bool plot_loss(const char *path, const double *losses, size_t iterations, double least);

#endif
