/* Applies a model to a table, and prints a line for each of its rows.
 *
 * A model takes plain numbers. Its comment says how the reader made them from cells:
 *
 *     fit_csv decimal 0 dates 1 flags 0 as-is 0
 *     missing -99
 *     column 0 way 1 delimiter 44 unit days since 1970-01-01
 */
#include "analysis.h"

void describe_reading(const analysis *a) {
    const table_format *f = &a->c.format;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        table_stop(a->table, "there is not enough memory.");
    fprintf(out, "fit_csv decimal %d dates %d flags %d as-is %d\n", f->decimal, f->dates, f->flags,
            f->as_is);
    for (size_t k = 0; k < f->missing.count; k++)
        fprintf(out, "missing %s\n", f->missing.items[k]);
    for (size_t k = 0; k < a->data.columns; k++) {
        const table_input x = table_input_of(a->table, k);
        if (x.unit)
            fprintf(out, "column %zu way %d delimiter %d unit %s\n", k, x.way, x.delimiter, x.unit);
        if (x.unit && *x.unit && a->c.save)
            table_note("The saved model takes \"%.60s\" as a plain number, in %s.", x.name, x.unit);
    }
    CHECK(fclose(out) ? LINREG_ERROR_MEMORY : linreg_options_set_comment(a->options, text));
    free(text);
}

/* The number after a key that `*at` starts with, if it is below `limit`; or else 0. */
static int take_setting(char **at, const char *key, size_t limit) {
    const size_t value = strncmp(*at, key, strlen(key)) ? 0 : strtoul(*at + strlen(key), at, 10);
    return value < limit ? (int)value : 0;
}

/* The format and the inputs borrow from the comment. The command's own options win over it. */
static void recall_reading(char *at, table_format *f, table_input *inputs, size_t columns) {
    const int decimal = take_setting(&at, "fit_csv decimal ", WAY_EITHER);
    const int dates = take_setting(&at, " dates ", WAY_EITHER);
    f->decimal = f->decimal ? f->decimal : decimal;
    f->dates = f->dates ? f->dates : dates;
    f->flags |= take_setting(&at, " flags ", 2);
    f->as_is |= take_setting(&at, " as-is ", 2);
    for (char *rest, *line = strtok_r(at, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (strncmp(line, "missing ", 8) == 0)
            text_list_add(&f->missing, line + 8);
        table_input *x = &inputs[take_setting(&line, "column ", columns)];
        const int way = take_setting(&line, " way ", WAY_EITHER);
        const char delimiter = (char)take_setting(&line, " delimiter ", 128);
        if (strncmp(line, " unit ", 6) == 0)
            *x = (table_input){x->name, line + 6, NULL, way, delimiter};
    }
}

static linreg_matrix read_x(analysis *a) {
    static char *comment; /* static, so that they are no leaks when a refusal ends the program */
    static table_input *inputs;
    const char *text = linreg_model_comment(a->model);
    comment = text && strncmp(text, "fit_csv ", 8) == 0 ? strdup(text) : NULL;
    size_t count;
    const size_t *used = linreg_model_inputs(a->model, &count),
                 columns = linreg_model_columns(a->model);
    inputs = allocate(columns, sizeof *inputs);
    for (const size_t *k = used; k < used + count; k++)
        inputs[*k] =
            (table_input){linreg_model_column_name(a->model, *k),
                          .unit = comment || linreg_model_levels(a->model, *k) ? NULL : ""};
    if (comment)
        recall_reading(comment, &a->c.format, inputs, columns);
    a->c.format.first_line = a->table ? 0 : a->c.format.first_line;
    a->other = table_read(a->table ? a->c.predict : a->c.path, &a->c.format);
    if (a->c.id)
        table_assign(a->other, a->c.id, TABLE_CATEGORY);
    return table_match(a->other, a->model, inputs, a->table);
}

const char *transform_of(const linreg_model *model) {
    const char *target = linreg_model_target_name(model, 0), *found = NULL;
    const char *function = target && *target == 'l' ? "log" : "sqrt";
    for (size_t k = 0; target && k < linreg_model_columns(model); k++) {
        const char *name = linreg_model_column_name(model, k);
        char call[512];
        snprintf(call, sizeof call, strchr(target, '`') ? "%s(`%s`)" : "%s(%s)", function, name);
        found = strcmp(call, target) == 0 ? function : found;
        if (strcmp(name, target) == 0) /* a heading that only looks like it */
            return NULL;
    }
    return found;
}

double untransform(const char *name, double value) {
    return !name ? value : *name == 'l' ? exp(value) : value < 0 ? 0 : value * value;
}

void print_predictions(analysis *a) {
    const command *c = &a->c;
    require(NULL, c->load ? linreg_model_load(c->load, &a->model) : LINREG_OK);
    if (linreg_model_targets(a->model) != 1)
        misuse("--load needs a model of one target.");
    const linreg_matrix x = read_x(a);
    table *t = a->other;
    fputs(c->load ? page_of(a, linreg_model_warnings) : "", stderr);
    const table_choice id =
        c->id ? table_assign(t, c->id, TABLE_AS_IT_IS) : (table_choice){.name = ""};
    const size_t rows = table_rows(t), cells = (c->interval ? 3 : 1) * rows;
    double *y = table_doubles(t, cells);
    require(NULL, linreg_predict(a->model, x, y, rows));
    if (c->interval)
        require(NULL,
                linreg_predict_intervals(a->model, (linreg_interval)(c->interval - 1), c->level, x,
                                         linreg_none(), y + rows, y + 2 * rows, rows));
    if (c->interval == 1 + LINREG_INTERVAL_PREDICTION && c->weights)
        table_note("The intervals are for new rows of weight 1.");
    const char *transform = transform_of(a->model);
    if (transform)
        table_note("The predictions have the %s undone, so they are medians, not means.",
                   transform);
    printf("line\t");
    put_cell(id.name);
    printf("%sprediction%s\n", c->id ? "\t" : "", c->interval ? "\tlower\tupper" : "");
    size_t lacking = 0;
    for (size_t i = 0; i < rows; i++) {
        printf("%zu%s", table_line(t, i), c->id ? "\t" : "");
        put_cell(c->id ? table_text(t, i, id.index) : "");
        for (size_t at = i; at < cells; at += rows)
            put_number(isfinite(y[at]) ? untransform(transform, y[at]) : NAN, 17);
        putchar('\n');
        lacking += isfinite(y[i]) ? 0 : 1;
    }
    if (lacking)
        table_note(
            "Rows with no prediction: %zu. They have a gap, unseen levels, or no finite term.",
            lacking);
}
