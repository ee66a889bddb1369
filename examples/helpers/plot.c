#include "plot.h"

#include "axis.h"
#include "check.h"
#include "gnuplot.h"
#include "influence.h"

#include <math.h>

enum {
    MOST_DOTS = 3000, /* More points than this are counted in a grid of cells. */
    GRID = 120,
    CURVE_POINTS = 241,
    MOST_BARS = 24,
    MOST_LOSSES = 1000
};

static const char style[] =
    "blue = '#2166ac'; red = '#d6604d'; grey = '#8a919a'\n"
    "set border 3 linecolor rgb grey\n"
    "set tics nomirror out scale 0.5 textcolor rgb '#4a5058'\n"
    "set format '%.10g'\n"
    "set grid back linetype 1 linewidth 0.6 linecolor rgb '#e4e7eb'\n"
    "set palette defined (0 '#b4d2ec', 1 '#4a8ec6', 2 '#08306b'); set cbrange [0:1]\n"
    "unset colorbox; unset key\n"
    "set title font ',16'\n"
    "set tmargin 3; set rmargin 5; set bmargin 4\n"
    "legend = 'set key at graph 0, screen 0.97 top left horizontal Left reverse samplen 2'\n";

static FILE *begin(const char *path, int width, int height) {
    FILE *script = gnuplot_begin(path, width, height);
    if (script)
        fputs(style, script);
    return script;
}

static const range nothing = {INFINITY, -INFINITY};

/* Where a value lies on an axis, as a cell of the grid; and the middle of that cell. */
static size_t cell_of(range r, double value) {
    return (size_t)fmin(fmax((value - r.low) / (r.high - r.low) * GRID, 0), GRID - 1);
}

static double middle_of(range r, size_t cell) {
    return r.low + (r.high - r.low) / GRID * ((double)cell + 0.5);
}

/* One dot for each cell that holds any points, darker for more. Lone outliers stay in sight. */
static void write_cells(FILE *script, range across, range up, const double *x, const double *y,
                        size_t rows) {
    double(*counts)[GRID] = allocate(GRID, sizeof *counts), most = 2;
    for (size_t i = 0; i < rows; i++)
        if (isfinite(x[i]) && isfinite(y[i]))
            most = fmax(most, ++counts[cell_of(across, x[i])][cell_of(up, y[i])]);
    for (size_t i = 0; i < GRID; i++)
        for (size_t j = 0; j < GRID; j++)
            if (counts[i][j] > 0)
                fprintf(script, "%.17g %.17g %.3f\n", middle_of(across, i), middle_of(up, j),
                        log(counts[i][j]) / log(most));
    free(counts);
}

/* Sets both axes, and defines @dots, which plots the points. */
static void set_points(FILE *script, range across, range up, const double *x, const double *y,
                       size_t rows) {
    set_axis(script, 'x', across);
    set_axis(script, 'y', up);
    if (rows > 200)
        fputs("set bmargin 4.6; set label 1 'Darker dots stand for more rows.' at screen 0.99, "
              "character 0.6 right font ',10' textcolor rgb '#4a5058'\n",
              script);
    fputs("$points << END\n", script);
    if (rows > MOST_DOTS)
        write_cells(script, across, up, x, y, rows);
    else
        for (size_t i = 0; i < rows; i++)
            fprintf(script, "%.17g %.17g\n", x[i], y[i]);
    fprintf(script, "END\ndots = \"$points %s pointtype 7 notitle\"\n",
            rows > MOST_DOTS ? "using 1:2:3 with points palette pointsize 0.5"
            : rows > 200     ? "with points linecolor rgb '#902166ac' pointsize 0.5"
                             : "with points linecolor rgb blue pointsize 0.85");
}

bool plot_fit(const char *path, const char *target_name, const linreg_model *model, const double *x,
              const double *y, size_t rows) {
    return plot_curve(path, target_name, model, x, y, rows, (plot_hints){0});
}

static bool find_band(const linreg_model *model, linreg_interval kind, linreg_matrix curve,
                      double *lower, double *upper) {
    return !linreg_predict_intervals(model, kind, 0.95, curve, linreg_none(), lower, upper,
                                     CURVE_POINTS) &&
           isfinite(lower[CURVE_POINTS / 2]);
}

bool plot_curve(const char *path, const char *target_name, const linreg_model *model,
                const double *x, const double *y, size_t rows, plot_hints hints) {
    const range span = cover(nothing, x, rows), across = pad(span);
    double at[CURVE_POINTS], fit[CURVE_POINTS], lower[CURVE_POINTS], upper[CURVE_POINTS];
    for (int i = 0; i < CURVE_POINTS; i++)
        at[i] = fmin(span.low + (span.high - span.low) / (CURVE_POINTS - 1) * i, span.high);
    linreg_matrix curve = linreg_inputs(linreg_vector(at, CURVE_POINTS));
    size_t count;
    const size_t *column = linreg_model_inputs(model, &count);
    if (count != 1 || linreg_model_levels(model, *column) ||
        linreg_predict(model, curve, fit, CURVE_POINTS)) {
        fprintf(stderr, "Can't draw %s: a line needs one numeric column and one target.\n", path);
        return false;
    }
    const char *band =
        !hints.weighted && find_band(model, LINREG_INTERVAL_PREDICTION, curve, lower, upper)
            ? "prediction"
        : find_band(model, LINREG_INTERVAL_CONFIDENCE, curve, lower, upper) ? "confidence"
                                                                            : NULL;
    FILE *script = begin(path, 720, 440);
    if (!script)
        return false;
    range up = cover(cover(nothing, y, rows), fit, CURVE_POINTS);
    if (band)
        up = cover(cover(up, lower, CURVE_POINTS), upper, CURVE_POINTS);
    set_points(script, across, pad(up), x, y, rows);
    if (hints.dates)
        set_date_ticks(script, across);
    fputs("$curve << END\n", script);
    for (int i = 0; i < CURVE_POINTS; i++)
        fprintf(script, "%.17g %.17g %.17g %.17g\n", at[i], fit[i], band ? lower[i] : 0,
                band ? upper[i] : 0);
    gnuplot_text(script, "END\nset xlabel \"", linreg_model_column_name(model, *column), "\"\n");
    gnuplot_text(script, "set ylabel \"", target_name, "\"\n");
    fputs("@legend\nplot ", script);
    if (band)
        fprintf(script,
                "$curve using 1:3:4 with filledcurves fillcolor rgb red "
                "fillstyle transparent solid 0.14 noborder title '95%% %s band', ",
                band);
    fputs("@dots, ", script);
    if (band)
        fputs("for [i=3:4] $curve using 1:i with lines linecolor rgb '#eaa79c' notitle, ", script);
    fputs("$curve with lines linewidth 2.5 linecolor rgb red title 'fit'\n", script);
    return gnuplot_end(script, path);
}

bool plot_lines(const char *path, const char *target_name, linreg_model *const *models,
                const char *const *names, size_t count, const double *x, const double *y,
                size_t rows) {
    static const char *const pens[] = {"red", "'#1b7837'", "grey dashtype 2",
                                       "'#4a5058' dashtype 4", "grey dashtype 3"};
    FILE *script = begin(path, 720, 440);
    if (!script)
        return false;
    set_points(script, pad(cover(nothing, x, rows)), pad(cover(nothing, y, rows)), x, y, rows);
    gnuplot_text(script, "set xlabel \"", linreg_model_column_name(models[0], 0), "\"\n");
    gnuplot_text(script, "set ylabel \"", target_name, "\"\n");
    fputs("@legend\nplot @dots", script);
    for (size_t k = 0; k < count && k < sizeof pens / sizeof *pens; k++) {
        fprintf(script, ", %.17e + %.17e * x linewidth 2.5 linecolor rgb %s",
                linreg_model_intercept(models[k], 0), linreg_model_coefficients(models[k], 0)[0],
                pens[k]);
        gnuplot_text(script, " title \"", names[k], "\"");
    }
    fputs("\n", script);
    return gnuplot_end(script, path);
}

bool plot_predictions(const char *path, const char *target_name, const double *truth,
                      const double *predicted, size_t rows) {
    FILE *script = begin(path, 960, 460);
    if (!script)
        return false;
    range both = pad(cover(cover(nothing, truth, rows), predicted, rows));
    fputs("set multiplot layout 1,2; set title 'Predicted against true'\n", script);
    gnuplot_text(script, "set xlabel \"true ", target_name, "\"\n");
    gnuplot_text(script, "set ylabel \"predicted ", target_name, "\"\n");
    set_points(script, both, both, truth, predicted, rows);
    fputs("plot @dots, x linewidth 2 linecolor rgb red\n", script);

    double *residuals = allocate(rows, sizeof *residuals);
    for (size_t i = 0; i < rows; i++)
        residuals[i] = truth[i] - predicted[i];
    fputs("set title 'Residuals'; set ylabel 'true less predicted'\n", script);
    gnuplot_text(script, "set xlabel \"predicted ", target_name, "\"\n");
    set_points(script, pad(cover(nothing, predicted, rows)),
               pad(cover((range){0, 0}, residuals, rows)), predicted, residuals, rows);
    fputs("plot @dots, 0 linewidth 2 linecolor rgb red\nunset multiplot\n", script);
    free(residuals);
    return gnuplot_end(script, path);
}

/* The names are labels, since gnuplot would read a tick's text as a format. */
static void write_bars(FILE *script, const linreg_model *model, const size_t *terms,
                       const double *values, size_t bars) {
    const size_t features = linreg_model_features(model);
    int widest = 0;
    for (size_t bar = 0; bar < bars; bar++) {
        const size_t term = terms[bar];
        int width = gnuplot_text(script, "set label \"", linreg_model_term_name(model, term), "\"");
        widest = width > widest ? width : widest;
        fprintf(script, " at graph 0, first %zu right offset -1, 0\n", bar);
        fprintf(script,
                "set object rectangle from 0, %zu - 0.35 to %.17e, %zu + 0.35 front "
                "fillcolor rgb %s fillstyle solid noborder\n",
                bar, isfinite(values[bar]) ? values[bar] : 0, bar,
                values[bar] < 0 ? "red" : "blue");
    }
    set_axis(script, 'x', pad(cover((range){0, 0}, values, bars)));
    fprintf(script, "set yrange [%zu - 0.3:-0.7]; set lmargin at screen %.3f\n", bars,
            0.06 + 0.0105 * widest);
    fputs("set label 'Blue terms raise the prediction, and red ones lower it.' at screen 0.99, "
          "character 0.6 right font ',10' textcolor rgb '#4a5058'\nset bmargin 5\n",
          script);
    fputs("set xlabel 'standardised coefficient", script);
    if (bars < features)
        fprintf(script, " (the largest %zu of %zu)", bars, features);
    fputs("'\nunset ytics; set border 1; set yzeroaxis linetype 1 linecolor rgb grey\nplot -9\n",
          script);
}

bool plot_influence(const char *path, const char *target_name, const linreg_model *model) {
    size_t features = linreg_model_features(model);
    size_t bars = features < MOST_BARS ? features : MOST_BARS;
    size_t terms[MOST_BARS];
    double values[MOST_BARS];
    FILE *script = NULL;
    if (strongest_terms(model, bars, terms, values) != LINREG_OK)
        fprintf(stderr, "Can't draw %s: %s\n", path, linreg_last_error());
    else
        script = begin(path, 760, 160 + 24 * (int)bars);
    if (script) {
        gnuplot_text(script, "set label \"Influence on ", target_name, "\" center font ',16' ");
        fputs("at screen 0.5, graph 1 offset 0, 1.3\n", script);
        write_bars(script, model, terms, values, bars);
    }
    return script && gnuplot_end(script, path);
}

bool plot_loss(const char *path, const double *losses, size_t iterations, double least) {
    FILE *script = begin(path, 720, 440);
    if (!script)
        return false;
    /* The iterations are on a log scale, so the late ones can be drawn further apart. */
    fputs("$loss << END\n", script);
    for (size_t i = 1; i < iterations; i += 1 + i / MOST_LOSSES)
        fprintf(script, "%zu %.17g\n", i, losses[i - 1]);
    fprintf(script, "%zu %.17g\nEND\n", iterations, iterations ? losses[iterations - 1] : least);
    set_axis(script, 'y', pad(cover((range){least, least}, losses, iterations)));
    fprintf(script,
            "set logscale x; set xrange [1:%zu]; set xlabel 'iteration'\n"
            "set ylabel 'mean squared error'; @legend\n"
            "plot $loss with lines linewidth 2.5 linecolor rgb blue title 'descent', "
            "%.17e linewidth 1.5 dashtype 2 linecolor rgb red title 'closed form'\n",
            iterations > 10 ? iterations : 10, least);
    return gnuplot_end(script, path);
}
