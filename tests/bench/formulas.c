/* Expressions in a formula, against the same columns made beforehand. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"

#include <stdlib.h>

enum {
    COLUMNS = 5
};

static problem made;

static void fit_formula(const problem *data, const char *formula, double *out) {
    linreg_options *options;
    linreg_model *model;
    check(linreg_options_new(&options));
    check(linreg_options_set_formula(options, formula));
    check(linreg_fit(x_of(data), y_of(data), options, &model));
    *out = linreg_model_intercept(model, 0);
    linreg_model_free(model);
    linreg_options_free(options);
}

static void beforehand(const problem *data, double *out) {
    (void)data;
    fit_formula(&made, NULL, out);
}

static void expressions(const problem *data, double *out) {
    fit_formula(data, "I(x0/(x1 + 1)) + I(x1 * x2) + I(x2 - x3) + I(2 * x3 + 1) + I((x4 + x0)/2)",
                out);
}

static void spline(const problem *data, double *out) {
    fit_formula(data, "ns(x0, 5)", out);
}

static void polynomial(const problem *data, double *out) {
    fit_formula(data, "poly(x0, 5)", out);
}

static void make_columns(const problem *data) {
    made = *data;
    made.x = allocate(data->rows * COLUMNS, sizeof(double));
    for (size_t i = 0; i < data->rows; i++) {
        double x[COLUMNS];
        for (size_t j = 0; j < COLUMNS; j++)
            x[j] = data->x[cell_index(data, COLUMNS, i, j)];
        const double row[COLUMNS] = {x[0] / (x[1] + 1), x[1] * x[2], x[2] - x[3], 2 * x[3] + 1,
                                     (x[4] + x[0]) / 2};
        for (size_t j = 0; j < COLUMNS; j++)
            made.x[cell_index(data, COLUMNS, i, j)] = row[j];
    }
}

SECTION(formulas, "five expressions, a spline and a polynomial, against columns made beforehand") {
    const shape size = {2000000, COLUMNS};
    const contender contenders[] = {{"made beforehand", beforehand, NULL},
                                    {"five expressions", expressions, NULL},
                                    {"ns(x, 5)", spline, NULL},
                                    {"poly(x, 5)", polynomial, NULL}};
    table results = {.title = "Formulas",
                     .contenders = {&contenders[0], &contenders[1], &contenders[2], &contenders[3]},
                     .memory = true};
    for (layout order = ROW_MAJOR; order <= COL_MAJOR; order++) {
        if (!wants_data(size, order))
            continue;
        const problem data = dense_problem(size, order, ORDINARY);
        make_columns(&data);
        race(&results, "", data);
        free(made.x);
    }
    finish(&results);
}
