/* The same at scale: sort 60,000 pictures of clothes, as floats, with progress on a terminal.
 *
 *     fashion_mnist [FOLDER]    reads the .gz files from there, instead of Debian's copy
 */
#include "helpers/check.h"
#include "helpers/classes.h"
#include "helpers/fashion.h"

#include <linreg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static bool show_progress(const linreg_progress *progress, void *terminal) {
    fprintf(terminal, "%-8s %3.0f%%\r",
            progress->stage == LINREG_STAGE_REDUCE ? "reducing" : "refining",
            100 * progress->fraction);
    return true; /* false would cancel the fit */
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Floats take half the memory. The library reads them where they lie, and computes in double. */
static linreg_matrix pixels_of(fashion images) {
    return linreg_row_major_f32(images.pixels, images.rows, FASHION_PIXELS);
}

static linreg_model *fit(fashion train) {
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    if (isatty(STDERR_FILENO))
        CHECK(linreg_options_set_progress(options, show_progress, stderr));

    double *targets = one_hot(train.labels, train.rows);
    linreg_matrix y = linreg_row_major(targets, train.rows, CLASSES);
    linreg_model *model;
    double start = seconds();
    CHECK(linreg_fit(pixels_of(train), y, options, &model));
    printf("Fitted %d targets to %zu x %d pixels in %.1f s: %s, %s kernels.\n", CLASSES, train.rows,
           FASHION_PIXELS, seconds() - start, method_name(model), linreg_kernels());

    free(targets);
    linreg_options_free(options);
    return model;
}

int main(int argc, char **argv) {
    const char *folder = argc > 1 ? argv[1] : NULL;
    fashion train = fashion_read(folder, "train");
    fashion test = fashion_read(folder, "t10k");
    linreg_model *model = fit(train);

    double *predicted = allocate(test.rows * CLASSES, sizeof *predicted);
    CHECK(linreg_predict(model, pixels_of(test), predicted, test.rows * CLASSES));
    printf("Accuracy on %zu other pictures: %.4f\n", test.rows,
           accuracy(predicted, test.labels, test.rows));

    free(predicted);
    linreg_model_free(model);
    fashion_free(&test);
    fashion_free(&train);
    return 0;
}
