/* The generator's preset for panels, and their models with every indicator written out. */
#ifndef TESTS_PANELS_H
#define TESTS_PANELS_H

#include "check.h"
#include "generator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The columns of x: two numbers, then three ids. */
enum {
    COLUMN_X,
    COLUMN_Z,
    COLUMN_A,
    COLUMN_B,
    COLUMN_C,
    PANEL_COLUMNS,
    PANEL_TARGETS = 2
};

static const char panel_names[] = "xzabc";

typedef struct {
    size_t rows, levels[3];
    double weight_decades; /* over which the weights spread, with 0 for every seventh row; or 0 */
    uint64_t seed;
    double (*x)[PANEL_COLUMNS], (*y)[PANEL_TARGETS], *weights;
} panel;

/* The numbers have few bits, so that their products are exact. z is far enough from 0 for its
   powers to get an origin, and the second target is in other units. */
static inline data_description panel_description(const panel *p, double noise) {
    static const double coefficients[] = {2, -1, 0.5, 1};
    return (data_description){p->seed,
                              p->rows,
                              2,
                              PANEL_TARGETS,
                              {p->levels[0], p->levels[1], p->levels[2]},
                              .grid = 1.0 / 256,
                              .intercept = 3,
                              .noise = noise,
                              .coefficients = coefficients,
                              .least_weight = p->weight_decades > 0,
                              .weight_decades = p->weight_decades,
                              .zero_weights = ZERO_WEIGHTS_REGULAR};
}

/* Makes y afresh, from the columns as they now are. */
static inline void panel_respond(panel *p, double noise) {
    const generated data = {p->rows, PANEL_COLUMNS, PANEL_TARGETS, .x = p->x[0], .y = p->y[0]};
    generate_targets(panel_description(p, noise), &data);
    for (size_t i = 0; i < p->rows; i++)
        p->y[i][1] *= 1e6;
}

static inline panel panel_make(panel p) {
    const generated data = generate(panel_description(&p, 1));
    free(data.coefficients);
    p.x = (double(*)[PANEL_COLUMNS])data.x;
    p.y = (double(*)[PANEL_TARGETS])data.y;
    p.weights = data.weights;
    for (size_t i = 0; i < p.rows; i++)
        p.x[i][COLUMN_Z] += 5;
    panel_respond(&p, 1);
    return p;
}

static inline void panel_free(panel *p) {
    free(p->x);
    free(p->y);
    free(p->weights);
}

static inline linreg_matrix panel_x(const panel *p) {
    return linreg_row_major(p->x[0], p->rows, PANEL_COLUMNS);
}

static inline linreg_matrix panel_y(const panel *p) {
    return linreg_row_major(p->y[0], p->rows, PANEL_TARGETS);
}

static inline linreg_matrix panel_weights(const panel *p) {
    return p->weights ? linreg_vector(p->weights, p->rows) : linreg_none();
}

static inline void panel_describe(linreg_options *options, const char *formula) {
    for (size_t j = 0; j < PANEL_COLUMNS; j++)
        assert_ok(linreg_options_add_numeric(options, (char[]){panel_names[j], 0}, 1));
    assert_ok(linreg_options_set_formula(options, formula));
}

static inline linreg_options *panel_options(const char *formula) {
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    panel_describe(options, formula);
    return options;
}

static inline linreg_model *panel_fit_with(const panel *p, const linreg_options *options) {
    linreg_model *model;
    assert_ok(linreg_fit_weighted(panel_x(p), panel_y(p), panel_weights(p), options, &model));
    return model;
}

static inline linreg_model *panel_fit(const panel *p, const char *formula) {
    linreg_options *options = panel_options(formula);
    linreg_model *model = panel_fit_with(p, options);
    linreg_options_free(options);
    return model;
}

/* A row's value of the feature that has a name such as factor(a)[3]:I(x^2). */
static inline double value_by_name(const char *name, const double *row) {
    const size_t length = strcspn(name, ":");
    const char *wrapped = memchr(name, '(', length), *letter = wrapped ? wrapped + 1 : name;
    const char *level = memchr(name, '[', length), *power = memchr(name, '^', length);
    double value = row[strchr(panel_names, *letter) - panel_names];
    if (level)
        value = value == strtod(level + 1, NULL);
    else if (power)
        value = pow(value, strtod(power + 1, NULL));
    return name[length] ? value * value_by_name(name + length + 1, row) : value;
}

/* A model's features, then the indicators of the columns in `absorbed` but for their level 0. */
typedef struct {
    double *cells;
    size_t cols;
    linreg_matrix view;
} written_out;

static inline written_out write_out(const panel *p, const linreg_model *model,
                                    const char *absorbed) {
    const size_t features = linreg_model_features(model);
    written_out all = {.cols = features};
    for (const char *name = absorbed; *name; name++)
        all.cols += p->levels[*name - 'a'] - 1;
    all.cells = calloc(p->rows * all.cols, sizeof(double));
    for (size_t i = 0; i < p->rows; i++) {
        double *cell = all.cells + i * all.cols;
        for (size_t j = 0; j < features; j++)
            *cell++ = value_by_name(linreg_model_term_name(model, 1 + j), p->x[i]);
        for (const char *name = absorbed; *name; name++)
            for (size_t level = 1; level < p->levels[*name - 'a']; level++)
                *cell++ = p->x[i][COLUMN_A + (size_t)(*name - 'a')] == (double)level;
    }
    all.view = linreg_row_major(all.cells, p->rows, all.cols);
    return all;
}

static inline double stat_of(const linreg_model *model, size_t target, linreg_stat stat) {
    double value;
    assert_ok(linreg_model_stat(model, target, stat, &value));
    return value;
}

/* The same to a share of the largest, with NaN in the same places. */
static inline void assert_alike(const double *actual, const double *expected, size_t count,
                                double tolerance) {
    double most = 0;
    for (size_t k = 0; k < count; k++)
        most = fmax(most, fabs(expected[k]));
    for (size_t k = 0; k < count; k++)
        if (!(fabs(actual[k] - expected[k]) <= tolerance * most))
            assert_close(actual[k], expected[k], tolerance);
}

/* A figure of the terms from `first` up to `end`. */
static inline void assert_same_terms(const linreg_model *model, const linreg_model *expected,
                                     linreg_term_stat stat, size_t first, size_t end,
                                     double tolerance) {
    const size_t room = 1 + linreg_model_features(model) + linreg_model_features(expected);
    double *figures = calloc(2 * room, sizeof *figures);
    for (size_t target = 0; target < PANEL_TARGETS; target++) {
        assert_ok(linreg_model_term_stats(model, target, stat, figures, room));
        assert_ok(linreg_model_term_stats(expected, target, stat, figures + room, room));
        for (size_t term = first; term < end; term++)
            assert_close(figures[term], figures[room + term], tolerance);
    }
    free(figures);
}

static inline void assert_same_overall(const linreg_model *model, const linreg_model *expected,
                                       double tolerance) {
    static const linreg_stat stats[] = {
        LINREG_STAT_ROWS, LINREG_STAT_DF_RESIDUAL, LINREG_STAT_DF_MODEL,    LINREG_STAT_SIGMA,
        LINREG_STAT_R2,   LINREG_STAT_F,           LINREG_STAT_ADJUSTED_R2, LINREG_STAT_AIC};
    assert_int_equal(linreg_model_rank(model), linreg_model_rank(expected));
    for (size_t target = 0; target < PANEL_TARGETS; target++)
        for (size_t k = 0; k < sizeof stats / sizeof *stats; k++)
            assert_close(stat_of(model, target, stats[k]), stat_of(expected, target, stats[k]),
                         tolerance);
}

static inline void assert_same_rows(const panel *p, const linreg_model *model,
                                    const linreg_model *expected, linreg_matrix written,
                                    linreg_row_stat stat, double tolerance) {
    double *figures = calloc(2 * p->rows + 1, sizeof *figures);
    for (size_t target = 0; target < PANEL_TARGETS; target++) {
        assert_ok(linreg_model_row_stats(model, target, stat, panel_x(p), panel_y(p),
                                         panel_weights(p), figures, p->rows));
        assert_ok(linreg_model_row_stats(expected, target, stat, written, panel_y(p),
                                         panel_weights(p), figures + p->rows, p->rows));
        assert_alike(figures, figures + p->rows, p->rows, tolerance);
    }
    free(figures);
}

#endif
