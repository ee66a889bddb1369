/* Applies a model to a table, and prints a row for each of its rows. */
#include "analysis.h"

/* Only the columns that the model reads keep their names, and so are looked for. */
static linreg_matrix read_x(command *c, const linreg_model *model, const table *fitted, table **t) {
    const char *text = linreg_model_comment(model) ? linreg_model_comment(model) : "";
    const size_t columns = linreg_model_columns(model);
    static char *comment; /* static, so that nothing is a leak when a refusal ends the program */
    static table_input *inputs;
    comment = memcpy(allocate(strlen(text) + 1, 1), text, strlen(text));
    inputs = allocate(columns, sizeof *inputs);
    recall_reading(model, comment, &c->format, inputs);
    size_t count;
    const size_t *used = linreg_model_inputs(model, &count);
    for (size_t k = 0, next = 0; k < columns; k++)
        inputs[k].name = next < count && used[next] == k ? inputs[used[next++]].name : NULL;
    c->format.first_line = fitted ? 0 : c->format.first_line;
    *t = table_read(fitted ? c->predict : c->path, &c->format);
    if (c->id)
        table_assign(*t, c->id, TABLE_CATEGORY);
    return table_match(*t, model, inputs, fitted);
}

static void print_header(const command *c, const char *id) {
    printf("line\t");
    if (id) {
        put_cell(id);
        putchar('\t');
    }
    printf("prediction%s\n", c->interval ? "\tlower\tupper" : "");
}

void print_predictions(command *c, const linreg_model *model, const table *fitted) {
    static table *t; /* static, so that it is no leak when a refusal ends the program */
    const linreg_matrix x = read_x(c, model, fitted, &t);
    const table_choice id = c->id ? table_assign(t, c->id, TABLE_AS_IT_IS) : (table_choice){0};
    const size_t rows = table_rows(t), figures = c->interval ? 3 : 1;
    double *y = table_allocate(t, figures * rows, sizeof *y);
    require(NULL, linreg_predict(model, x, y, rows));
    if (c->interval)
        require(NULL, linreg_predict_intervals(model, (linreg_interval)(c->interval - 1), c->level,
                                               x, linreg_none(), y + rows, y + 2 * rows, rows));
    if (c->interval == 1 + LINREG_INTERVAL_PREDICTION && c->weights)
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
            put_number(transform && isfinite(y[at]) ? transform->back(y[at]) : y[at], 17);
        putchar('\n');
        lacking += isfinite(y[i]) ? 0 : 1;
    }
    if (lacking && linreg_model_formula(model) && strpbrk(linreg_model_formula(model), "(|:*^"))
        table_note("Rows with no prediction: %zu. A number outside the range of log or sqrt gives "
                   "none, and so do levels that no fitted rows combine or link.",
                   lacking);
    table_free(t);
}
