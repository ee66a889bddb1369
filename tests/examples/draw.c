/* Draws one picture of made-up data, for plots.sh.
 *
 *     draw fit|predictions|influence|loss PATH NAME ROWS COLUMNS [SCALE]
 *
 * NAME is the target's and the first column's. Every value is multiplied by SCALE.
 */
#include "helpers/check.h"
#include "helpers/plot.h"

#include <string.h>

typedef struct {
    size_t rows, cols;
    double *x, *y;
} sample;

/* Bell-shaped numbers around 0, the same in every run. */
static double noise(void) {
    static uint64_t state;
    double sum = -2;
    for (int i = 0; i < 4; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        sum += (double)(state >> 11) * 0x1p-53;
    }
    return sum;
}

static sample make_sample(size_t rows, size_t cols, double scale) {
    sample s = {rows, cols, allocate(rows * cols, sizeof *s.x), allocate(rows, sizeof *s.y)};
    for (size_t i = 0; i < rows; i++) {
        s.y[i] = scale * noise();
        for (size_t j = 0; j < cols; j++) {
            s.x[i * cols + j] = scale * (3 + noise());
            s.y[i] += s.x[i * cols + j] * (j % 3 == 1 ? -2 : 2) / (double)(1 + j);
        }
    }
    return s;
}

static linreg_model *fit(sample s, const char *name) {
    linreg_options *options;
    linreg_model *model;
    CHECK(linreg_options_new(&options));
    for (size_t j = 0; j < s.cols; j++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "column_%zu", j);
        CHECK(linreg_options_add_numeric(options, j ? numbered : name, 1));
    }
    CHECK(linreg_fit(linreg_row_major(s.x, s.rows, s.cols), linreg_vector(s.y, s.rows), options,
                     &model));
    linreg_options_free(options);
    return model;
}

int main(int argc, char **argv) {
    if (argc < 6)
        return 2;
    const char *kind = argv[1], *path = argv[2], *name = argv[3];
    sample s = make_sample(strtoul(argv[4], NULL, 10), strtoul(argv[5], NULL, 10),
                           argc > 6 ? strtod(argv[6], NULL) : 1);
    linreg_model *model = fit(s, name);
    double *values = allocate(s.rows, sizeof *values);
    bool ok;
    if (strcmp(kind, "fit") == 0) {
        ok = plot_fit(path, name, model, s.x, s.y, s.rows);
    } else if (strcmp(kind, "predictions") == 0) {
        CHECK(linreg_predict(model, linreg_row_major(s.x, s.rows, s.cols), values, s.rows));
        ok = plot_predictions(path, name, s.y, values, s.rows);
    } else if (strcmp(kind, "influence") == 0) {
        ok = plot_influence(path, name, model);
    } else {
        for (size_t i = 0; i < s.rows; i++)
            values[i] = 1 + 10 / (double)(5 + i);
        ok = plot_loss(path, values, s.rows, 1);
    }
    free(values);
    linreg_model_free(model);
    free(s.y);
    free(s.x);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
