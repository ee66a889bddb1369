/* Fits one column of your own table on the others: fit_csv FILE TARGET. See --help. */
#include "analysis.h"
#include "helpers/plot.h"

static bool draw_residuals(const analysis *a, const char *path) {
    double *predicted = table_doubles(a->table, a->data.rows);
    CHECK(linreg_predict(a->model, a->data.x, predicted, a->data.rows));
    return plot_predictions(path, a->target, a->data.y_values, predicted, a->data.rows);
}

/* There is a curve if the prediction depends on one number of a row, and on no other row. */
static bool draw_fit(const analysis *a, const char *path) {
    size_t count;
    const size_t *inputs = linreg_model_inputs(a->model, &count);
    const char *formula = linreg_model_formula(a->model) ? linreg_model_formula(a->model) : "";
    if (count != 1 || linreg_model_levels(a->model, *inputs) || strstr(formula, "lag(") ||
        strstr(formula, "diff("))
        return draw_residuals(a, path);
    const table_input x = table_input_of(a->table, *inputs);
    const plot_hints hints = {.dates = !strcmp(x.unit, TABLE_DAYS), .weighted = a->c.weights};
    return plot_curve(path, a->target, a->model, x.values, a->data.y_values, a->data.rows, hints);
}

static void fit_one(analysis *a) {
    fit(a);
    fputs(page_of(a, linreg_model_warnings), stderr);
    if (a->c.coefficients)
        print_coefficients(a);
    else if (a->c.predict)
        print_predictions(a);
    else if (a->c.json)
        print_json(a, NULL);
    else
        print_report(a);
}

int main(int argc, char **argv) {
    static analysis a; /* static, so that nothing is a leak when a refusal ends the program */
    const command *c = &a.c;
    command_read(argc, argv, &a.c);
    if (c->load)
        print_predictions(&a);
    else if (c->by || c->span > 0)
        fit_batch(prepare(&a));
    else
        fit_one(prepare(&a));
    bool done = fflush(stdout) == 0 && !ferror(stdout);
    if (!done)
        perror("Can't write the output");
    require(&a, c->save ? linreg_model_save(a.model, c->save) : LINREG_OK);
    done &= !c->plot || draw_fit(&a, c->plot);
    done &= !c->plot_residuals || draw_residuals(&a, c->plot_residuals);
    done &= !c->plot_influence || plot_influence(c->plot_influence, a.target, a.model);
    linreg_model_free(a.model);
    linreg_options_free(a.options);
    table_free(a.table);
    table_free(a.other);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
