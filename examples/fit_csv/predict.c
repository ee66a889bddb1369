/* Applies a model to a table, and prints a row for each of its rows. */
#include "analysis.h"

static linreg_matrix read_x(table *t, const linreg_model *model, const table *fitted) {
    size_t count;
    const size_t *used = linreg_model_inputs(model, &count);
    table_input *inputs = table_allocate(t, linreg_model_columns(model), sizeof *inputs);
    for (const size_t *k = used; k < used + count; k++)
        inputs[*k] =
            fitted ? table_input_of(fitted, *k)
                   : saved_input(t, model, *k, table_copy(t, linreg_model_column_name(model, *k)));
    return table_match(t, model, inputs, fitted);
}

static void print_header(const command *c, const char *id) {
    printf("line\t");
    if (id) {
        put_cell(id);
        putchar('\t');
    }
    printf("prediction%s\n", c->intervals ? "\tlower\tupper" : "");
}

void print_predictions(const command *c, const linreg_model *model, const table *fitted) {
    table_format format = c->format;
    format.first_line = fitted ? 0 : format.first_line;
    static table *t; /* static, so that it is no leak when a refusal ends the program */
    t = table_read(fitted ? c->predict : c->path, &format);
    const table_choice id = c->id ? table_assign(t, c->id, TABLE_CATEGORY) : (table_choice){0};
    const linreg_matrix x = read_x(t, model, fitted);
    const size_t rows = table_rows(t), figures = c->intervals ? 3 : 1;
    double *y = table_allocate(t, figures * rows, sizeof *y);
    require(NULL, linreg_predict(model, x, y, rows));
    if (c->intervals)
        require(NULL, linreg_predict_intervals(model, c->interval_kind, c->level, x, linreg_none(),
                                               y + rows, y + 2 * rows, rows));
    if (c->intervals && c->interval_kind == LINREG_INTERVAL_PREDICTION && c->weights)
        table_note("The intervals are for new rows of weight 1.");
    const transform *transform = transform_of(linreg_model_target_name(model, 0));
    if (transform)
        table_note("The model fits %.60s. Its predictions have the %s undone, so they are medians, "
                   "not means.",
                   linreg_model_target_name(model, 0), transform->name);
    size_t lacking = 0;
    print_header(c, id.name);
    for (size_t i = 0; i < rows; i++) {
        printf("%zu", table_line(t, i));
        if (id.name) {
            putchar('\t');
            put_cell(table_text(t, i, id.index));
        }
        for (size_t at = i; at < figures * rows; at += rows)
            put_number(transform && isfinite(y[at]) ? transform->back(y[at]) : y[at]);
        putchar('\n');
        lacking += isfinite(y[i]) ? 0 : 1;
    }
    if (lacking && linreg_model_formula(model) && strpbrk(linreg_model_formula(model), "(|:*^"))
        table_note("Rows with no prediction: %zu. A number outside the range of log or sqrt gives "
                   "none, and so do levels that no fitted rows combine or link.",
                   lacking);
    table_free(t);
}
