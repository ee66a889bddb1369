/* Loads a saved model, and predicts one row that is given on the command line.

       predict MODEL VALUE...
       predict fares.linreg 12.5 31 airport

   The file knows its columns' names and levels, so this works for any model. */
#include "helpers/check.h"

#include <math.h>

static void list_columns(const linreg_model *model) {
    fprintf(stderr, "Give a value for each of the model's columns:\n");
    for (size_t column = 0; column < linreg_model_columns(model); column++) {
        const size_t levels = linreg_model_levels(model, column);
        fprintf(stderr, "  %s:%s", linreg_model_column_name(model, column),
                levels ? "" : " a number");
        for (size_t level = 0; level < levels; level++)
            fprintf(stderr, "%s %s", level ? "," : "",
                    linreg_model_level_name(model, column, level));
        fprintf(stderr, "\n");
    }
}

/* What stands in x for a text: a number, or a level's number. It is NaN if there is none. */
static double value_of(const linreg_model *model, size_t column, const char *text) {
    size_t level;
    if (linreg_model_levels(model, column) > 0)
        return linreg_model_find_level(model, column, text, &level) ? NAN : (double)level;
    char *end;
    const double value = strtod(text, &end);
    return end == text || *end ? NAN : value;
}

static bool read_row(const linreg_model *model, char **texts, size_t count, double *row) {
    if (count != linreg_model_columns(model))
        return false;
    for (size_t column = 0; column < count; column++) {
        row[column] = value_of(model, column, texts[column]);
        if (!isfinite(row[column])) {
            fprintf(stderr, "\"%s\" is not a value of %s.\n", texts[column],
                    linreg_model_column_name(model, column));
            return false;
        }
    }
    return true;
}

static void print_prediction(const linreg_model *model, const double *row) {
    const size_t targets = linreg_model_targets(model);
    double *predicted = allocate(targets, sizeof *predicted);
    CHECK(linreg_predict(model, linreg_row_major(row, 1, linreg_model_columns(model)), predicted,
                         targets));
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
    double *row = allocate(linreg_model_columns(model), sizeof *row);
    const bool valid = read_row(model, argv + 2, (size_t)argc - 2, row);
    if (valid)
        print_prediction(model, row);
    else
        list_columns(model);
    free(row);
    linreg_model_free(model);
    return valid ? EXIT_SUCCESS : EXIT_FAILURE;
}
