/* A model takes plain numbers. How the reader made them from cells is kept in the model's comment,
 * with a line for each setting, each mark of a missing cell and each column of numbers:
 *
 *     fit_csv decimal 0 dates 1 flags 0 as-is 0 delimiter 44
 *     missing -99
 *     column 0 way 1 unit days since 1970-01-01
 */
#include "analysis.h"

void describe_reading(const analysis *a, linreg_options *options) {
    const table_format *f = &a->c->format;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        table_stop(a->table, "there is not enough memory.");
    fprintf(out, "fit_csv decimal %d dates %d flags %d as-is %d delimiter %d\n", f->decimal,
            f->dates, f->flags, f->as_is, table_input_of(a->table, 0).delimiter);
    for (size_t k = 0; k < f->missing.count; k++)
        fprintf(out, "missing %s\n", f->missing.items[k]);
    for (size_t k = 0; k < a->data.columns; k++) {
        const table_input input = table_input_of(a->table, k);
        if (input.unit)
            fprintf(out, "column %zu way %d unit %s\n", k, input.way, input.unit);
    }
    const linreg_status status =
        fclose(out) ? LINREG_ERROR_MEMORY : linreg_options_set_comment(options, text);
    free(text);
    require(a, status);
}

void save(const analysis *a) {
    require(a, linreg_model_save(a->model, a->c->save));
    for (size_t k = 0; k < a->data.columns; k++) {
        const table_input input = table_input_of(a->table, k);
        if (input.unit && *input.unit)
            table_note(
                "The saved model takes \"%.60s\" as a plain number, in %.60s. --load converts it.",
                input.name, input.unit);
    }
}

/* The number after a key that `*at` starts with, if it is below `limit`; or else 0. */
static size_t take_setting(char **at, const char *key, size_t limit) {
    const size_t value = strncmp(*at, key, strlen(key)) ? 0 : strtoul(*at + strlen(key), at, 10);
    return value < limit ? value : 0;
}

/* The command's own options win over the comment's. */
void recall_reading(const linreg_model *model, char *comment, table_format *f,
                    table_input *inputs) {
    const size_t columns = linreg_model_columns(model);
    for (size_t k = 0; k < columns; k++)
        inputs[k] = (table_input){linreg_model_column_name(model, k),
                                  .unit = linreg_model_levels(model, k) ? NULL : ""};
    if (strncmp(comment, "fit_csv ", 8) != 0)
        return;
    const int decimal = (int)take_setting(&comment, "fit_csv decimal ", WAY_EITHER);
    const int dates = (int)take_setting(&comment, " dates ", WAY_EITHER);
    f->decimal = f->decimal ? f->decimal : decimal;
    f->dates = f->dates ? f->dates : dates;
    f->flags |= take_setting(&comment, " flags ", 2);
    f->as_is |= take_setting(&comment, " as-is ", 2);
    const char delimiter = (char)take_setting(&comment, " delimiter ", 128);
    for (char *rest, *line = strtok_r(comment, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        if (strncmp(line, "missing ", 8) == 0)
            text_list_add(&f->missing, line + 8);
        table_input *input = &inputs[take_setting(&line, "column ", columns)];
        const int way = (int)take_setting(&line, " way ", WAY_EITHER);
        if (strncmp(line, " unit ", 6) == 0)
            *input = (table_input){input->name, line + 6, way, delimiter};
    }
}
