/* A model takes plain numbers, and has only its names to say what the reader made them from. So a
 * saved column's name ends in its unit, as in "sold (days since 1970-01-01)" or "cut (%)". A column
 * of numbers that is also an id has levels, like a category, so its name ends in "(number)". */
#include "analysis.h"

static const char *const units[] = {TABLE_DAYS, "number", TABLE_SIGNS};

static bool name_units(table *t, size_t columns) {
    bool any = false;
    for (size_t k = 0; k < columns; k++) {
        const table_input input = table_input_of(t, k);
        if (!input.unit || (!*input.unit && !input.is_id))
            continue;
        const size_t size = strlen(input.name) + sizeof " (" TABLE_DAYS ")";
        char *name = allocate(size, 1);
        snprintf(name, size, "%s (%s)", input.name, *input.unit ? input.unit : "number");
        table_rename(t, k, name);
        if (*input.unit)
            table_note("The saved model takes \"%.90s\" as a plain number: for \"%.60s\", give "
                       "%.15g. --load does so itself.",
                       name, input.example, input.example_value);
        free(name);
        any = true;
    }
    return any;
}

/* A model's names are fixed, so new ones take a second fit. */
void save(analysis *a) {
    linreg_model *renamed = NULL;
    if (name_units(a->table, a->data.columns)) {
        linreg_options *options = make_options(a);
        require(a, linreg_fit_weighted(a->data.x, a->data.y, a->data.weights, options, &renamed));
        linreg_options_free(options);
    }
    const linreg_status status = linreg_model_save(renamed ? renamed : a->model, a->c->save);
    linreg_model_free(renamed);
    require(a, status);
}

table_input saved_input(table *t, const linreg_model *model, size_t column, char *name) {
    table_input input = {.name = name, .unit = linreg_model_levels(model, column) ? NULL : ""};
    char *open = strrchr(name, '(');
    if (!open || open == name || open[-1] != ' ' || table_has(t, name))
        return input;
    for (size_t k = 0; k < sizeof units / sizeof *units; k++) {
        const size_t length = strlen(units[k]);
        if (strncmp(open + 1, units[k], length) == 0 && strcmp(open + 1 + length, ")") == 0) {
            input.unit = strcmp(units[k], "number") == 0 ? "" : units[k];
            open[-1] = '\0';
        }
    }
    return input;
}
