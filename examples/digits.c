/* Several targets: read handwritten digits, with one regression for each digit in a single fit. */
#include "fit_csv/table.h"
#include "helpers/check.h"
#include "helpers/classes.h"
#include "helpers/data.h"

#include <linreg.h>
#include <stdio.h>

enum {
    SIDE = 8,
    PIXELS = SIDE * SIDE,
    TRAINS = 1200
};

/* Pixels that are blank in every image say nothing. The fit sets them aside, and tells which. */
static void print_blank_pixels(const linreg_model *model) {
    printf("Rank %zu of %d terms. The pixels marked . never vary:\n\n", linreg_model_rank(model),
           1 + PIXELS);
    for (size_t term = 1; term <= PIXELS; term++)
        printf(" %c%s", linreg_model_term_state(model, term) == LINREG_STATE_CONSTANT ? '.' : '#',
               term % SIDE ? "" : "\n");
}

int main(void) {
    /* Each row is 64 pixels, then the digit that they show. */
    table *images = table_read(data_path("digits/digits.csv"), &(table_format){.header = 'n'});
    table_data data = table_prepare(images, "65");
    if (data.rows <= TRAINS || data.columns != PIXELS) {
        fprintf(stderr, "This is not the table of digits.\n");
        exit(EXIT_FAILURE);
    }

    size_t *rows = allocate(data.rows, sizeof *rows);
    for (size_t i = 0; i < data.rows; i++)
        rows[i] = i;

    /* y has a column for each digit. All ten share one factorisation of x. */
    double *targets = one_hot(data.y_values, TRAINS);
    linreg_model *model;
    CHECK(linreg_fit(linreg_select_rows(data.x, rows, TRAINS),
                     linreg_row_major(targets, TRAINS, CLASSES), NULL, &model));
    printf("Fitted %zu targets to %d images: %s, %s kernels.\n", linreg_model_targets(model),
           TRAINS, method_name(model), linreg_kernels());
    print_blank_pixels(model);

    /* Each of the other images gets ten predictions, and the largest wins. */
    size_t tests = data.rows - TRAINS;
    linreg_matrix unseen = linreg_select_rows(data.x, rows + TRAINS, tests);
    double *predicted = allocate(tests * CLASSES, sizeof *predicted);
    CHECK(linreg_predict(model, unseen, predicted, tests * CLASSES));
    printf("\nAccuracy on %zu other images: %.4f\n", tests,
           accuracy(predicted, data.y_values + TRAINS, tests));

    free(predicted);
    free(targets);
    free(rows);
    linreg_model_free(model);
    table_free(images);
    return 0;
}
