/* Fits one column of your own table on the others: fit_csv FILE TARGET. See --help. */
#include "analysis.h"
#include "helpers/plot.h"

static bool draw_residuals(const analysis *a, const char *path) {
    double *predicted = allocate(a->data.rows, sizeof *predicted);
    CHECK(linreg_predict(a->model, a->data.x, predicted, a->data.rows));
    bool drawn = plot_predictions(path, a->target, a->data.y_values, predicted, a->data.rows);
    free(predicted);
    return drawn;
}

static bool draw_line(const analysis *a, const char *path) {
    const char *unit = table_input_of(a->table, 0).unit;
    const plot_hints hints = {.dates = strcmp(unit, TABLE_DAYS) == 0,
                              .weighted = a->c->weights != NULL};
    return plot_curve(path, a->target, a->model, a->data.x_values, a->data.y_values, a->data.rows,
                      hints);
}

static bool draw(const analysis *a) {
    const command *c = a->c;
    bool drawn = true;
    if (c->plot && a->data.x_values && linreg_model_levels(a->model, 0) == 0)
        drawn = draw_line(a, c->plot);
    else if (c->plot)
        drawn = draw_residuals(a, c->plot);
    if (c->plot_residuals)
        drawn &= draw_residuals(a, c->plot_residuals);
    if (c->plot_influence)
        drawn &= plot_influence(c->plot_influence, a->target, a->model);
    return drawn;
}

static void apply_saved(analysis *a) {
    require(NULL, linreg_model_load(a->c->load, &a->model));
    if (linreg_model_targets(a->model) != 1)
        misuse("--load needs a model of one target.");
    print_warnings(a->model);
    print_predictions(a->c, a->model, NULL);
}

static void analyse(analysis *a) {
    command *c = a->c;
    prepare(a);
    if (c->by) {
        fit_groups(a);
        return;
    }
    fit(a);
    print_warnings(a->model);
    if (c->coefficients)
        print_coefficients(a->model);
    else if (c->predict)
        print_predictions(c, a->model, a->table);
    else if (c->json)
        print_json(a);
    else
        print_report(a);
}

int main(int argc, char **argv) {
    static command c; /* static, so that nothing is a leak when a refusal ends the program */
    static analysis a;
    command_read(argc, argv, &c);
    a = (analysis){.c = &c, .alpha = c.alpha};
    if (c.load)
        apply_saved(&a);
    else
        analyse(&a);
    bool done = fflush(stdout) == 0 && !ferror(stdout);
    if (!done)
        perror("Can't write the output");
    if (c.save)
        save(&a);
    done &= draw(&a);

    linreg_model_free(a.model);
    free(a.target);
    table_free(a.table);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
