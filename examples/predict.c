/* Loads a saved model, and predicts one row that is given on the command line.

       predict MODEL VALUE...
       predict fares.linreg 12.5 31 airport

   The file knows which columns it uses, and their names and levels, so this works for any model. */
#include "helpers/check.h"
#include "helpers/levels.h"

#include <math.h>

static void list_inputs(const linreg_model *model) {
    size_t count;
    const size_t *inputs = linreg_model_inputs(model, &count);
    fprintf(stderr, "Give a value for each of the model's columns:\n");
    for (size_t k = 0; k < count; k++) {
        const size_t column = inputs[k];
        const size_t levels = linreg_model_levels(model, column);
        fprintf(stderr, "  %s:%s", linreg_model_column_name(model, column),
                levels ? "" : " a number");
        for (size_t level = 0; level < levels; level++)
            fprintf(stderr, "%s %s", level ? "," : "",
                    linreg_model_level_name(model, column, level));
        fprintf(stderr, "\n");
    }
}

/* What stands in x for a text: a number, or what stands for a level. It is NaN if there is none. */
static double value_of(const linreg_model *model, size_t column, const char *text) {
    if (linreg_model_levels(model, column) > 0)
        return level_value(model, column, text);
    char *end;
    const double value = strtod(text, &end);
    return end == text || *end ? NAN : value;
}

static bool read_row(const linreg_model *model, char **texts, size_t count, double *row) {
    size_t wanted;
    const size_t *inputs = linreg_model_inputs(model, &wanted);
    if (count != wanted)
        return false;
    for (size_t k = 0; k < count; k++) {
        row[k] = value_of(model, inputs[k], texts[k]);
        if (!isfinite(row[k])) {
            fprintf(stderr, "\"%s\" is not a value of %s.\n", texts[k],
                    linreg_model_column_name(model, inputs[k]));
            return false;
        }
    }
    return true;
}

static void print_prediction(const linreg_model *model, const double *row, size_t count) {
    const size_t targets = linreg_model_targets(model);
    double *predicted = allocate(targets, sizeof *predicted);
    CHECK(
        linreg_predict(model, linreg_inputs(linreg_row_major(row, 1, count)), predicted, targets));
    for (size_t target = 0; target < targets; target++)
        printf("%.12g\n", predicted[target]);
    free(predicted);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "Usage: predict MODEL VALUE...\n");
        return EXIT_FAILURE;
    }
    linreg_model *model;
    CHECK(linreg_model_load(argv[1], &model));
    const size_t count = (size_t)argc - 2;
    double *row = allocate(count, sizeof *row);
    const bool valid = read_row(model, argv + 2, count, row);
    if (valid)
        print_prediction(model, row, count);
    else
        list_inputs(model);
    free(row);
    linreg_model_free(model);
    return valid ? EXIT_SUCCESS : EXIT_FAILURE;
}
