#include "plot.h"

#include "check.h"
#include "gnuplot.h"

#include <math.h>

enum {
    MOST_DOTS = 3000, /* More points than this are counted in a grid of cells. */
    GRID = 120,
    CURVE_POINTS = 101,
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

typedef struct {
    double low, high;
} range;

static const range nothing = {INFINITY, -INFINITY};

/* The least range that holds both `r` and the finite values. */
static range cover(range r, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            r = (range){fmin(r.low, values[i]), fmax(r.high, values[i])};
    return r;
}

/* Adds a margin, which also gives a single value, or none, some room. */
static range pad(range r) {
    if (r.low > r.high)
        return (range){-1, 1};
    double margin = 0.05 * r.high - 0.05 * r.low, size = fmax(fabs(r.low), fabs(r.high));
    if (margin <= 1e-14 * size)
        margin = size > 0 ? 0.05 * size : 1;
    return (range){r.low - margin, r.high + margin};
}

/* Sets an axis, with a few ticks at round numbers: fewer where long ones would collide. */
static void set_axis(FILE *script, char axis, range r) {
    double size = fmax(fabs(r.low), fabs(r.high)), span = r.high - r.low;
    bool wide = axis == 'x' && (size >= 1e4 || span < 0.02 * fmax(size, 1));
    double least = span / (wide ? 5 : 8);
    double unit = pow(10, floor(log10(least)));
    double step = unit * (least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
    fprintf(script, "set %crange [%.17e:%.17e]; set %ctics %.17e\n", axis, r.low, r.high, axis,
            step);
}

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
    range across = pad(cover(nothing, x, rows));
    double at[CURVE_POINTS], fit[CURVE_POINTS], lower[CURVE_POINTS], upper[CURVE_POINTS];
    for (int i = 0; i < CURVE_POINTS; i++)
        at[i] = across.low + (across.high - across.low) / (CURVE_POINTS - 1) * i;
    linreg_matrix curve = linreg_vector(at, CURVE_POINTS);
    if (linreg_model_levels(model, 0) || linreg_predict(model, curve, fit, CURVE_POINTS)) {
        fprintf(stderr, "Can't draw %s: a line needs one numeric column and one target.\n", path);
        return false;
    }
    bool band = !linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.95, curve,
                                          linreg_none(), lower, upper, CURVE_POINTS) &&
                isfinite(lower[0]);
    FILE *script = begin(path, 720, 440);
    if (!script)
        return false;
    /* A polynomial may run off in the margins, so only the curve's inner part must be in sight. */
    enum {
        OUTER = 5,
        INNER = CURVE_POINTS - 2 * OUTER
    };
    range up = cover(cover(nothing, y, rows), fit + OUTER, INNER);
    if (band)
        up = cover(cover(up, lower + OUTER, INNER), upper + OUTER, INNER);
    set_points(script, across, pad(up), x, y, rows);
    fputs("$curve << END\n", script);
    for (int i = 0; i < CURVE_POINTS; i++)
        fprintf(script, "%.17g %.17g %.17g %.17g\n", at[i], fit[i], band ? lower[i] : 0,
                band ? upper[i] : 0);
    gnuplot_text(script, "END\nset xlabel \"", linreg_model_column_name(model, 0), "\"\n");
    gnuplot_text(script, "set ylabel \"", target_name, "\"\n");
    fputs("@legend\nplot ", script);
    if (band)
        fputs("$curve using 1:3:4 with filledcurves fillcolor rgb red "
              "fillstyle transparent solid 0.14 noborder title '95% prediction band', ",
              script);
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

/* Draws the `bars` largest of `values`, which `ranking` lists from most positive to most negative.
 * The names are labels, since gnuplot would read a tick's text as a format. */
static void write_bars(FILE *script, const linreg_model *model, const double *values,
                       const size_t *ranking, size_t bars) {
    size_t features = linreg_model_features(model), first = 0, last = 0;
    while (first + last < bars)
        if (values[ranking[first]] >= -values[ranking[features - 1 - last]])
            first++;
        else
            last++;
    int widest = 0;
    for (size_t bar = 0; bar < bars; bar++) {
        size_t term = ranking[bar < first ? bar : features - bars + bar];
        int width = gnuplot_text(script, "set label \"", linreg_model_term_name(model, term), "\"");
        widest = width > widest ? width : widest;
        fprintf(script, " at graph 0, first %zu right offset -1, 0\n", bar);
        fprintf(script,
                "set object rectangle from 0, %zu - 0.35 to %.17e, %zu + 0.35 front "
                "fillcolor rgb %s fillstyle solid noborder\n",
                bar, isfinite(values[term]) ? values[term] : 0, bar,
                values[term] < 0 ? "red" : "blue");
    }
    set_axis(script, 'x', pad(cover((range){0, 0}, values + 1, features)));
    fprintf(script, "set yrange [%zu - 0.3:-0.7]; set lmargin at screen %.3f\n", bars,
            0.06 + 0.0105 * widest);
    fputs("set xlabel 'standardised coefficient", script);
    if (bars < features)
        fprintf(script, " (the largest %zu of %zu)", bars, features);
    fputs("'\nunset ytics; set border 1; set yzeroaxis linetype 1 linecolor rgb grey\nplot -9\n",
          script);
}

bool plot_influence(const char *path, const char *target_name, const linreg_model *model) {
    size_t features = linreg_model_features(model);
    size_t bars = features < MOST_BARS ? features : MOST_BARS;
    double *values = allocate(1 + features, sizeof *values);
    size_t *ranking = allocate(features, sizeof *ranking);
    FILE *script = NULL;
    if (linreg_model_term_stats(model, 0, LINREG_TERM_STANDARDIZED, values, 1 + features) ||
        linreg_model_ranking(model, 0, ranking, features))
        fprintf(stderr, "Can't draw %s: %s\n", path, linreg_last_error());
    else
        script = begin(path, 760, 140 + 24 * (int)bars);
    if (script) {
        gnuplot_text(script, "set label \"Influence on ", target_name, "\" center font ',16' ");
        fputs("at screen 0.5, graph 1 offset 0, 1.3\n", script);
        write_bars(script, model, values, ranking, bars);
    }
    free(ranking);
    free(values);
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
