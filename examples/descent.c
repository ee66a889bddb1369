/* Gradient descent, beside the closed form. It needs no tuning, though the columns' spreads differ
 * by a factor of 17,000.
 *
 *     descent [PICTURE]    draws the loss curve
 */
#include "fit_csv/table.h"
#include "helpers/check.h"
#include "helpers/data.h"
#include "helpers/plot.h"

#include <linreg.h>
#include <stdio.h>

enum {
    MOST_ITERATIONS = 10000
};

typedef struct {
    double losses[MOST_ITERATIONS];
    size_t count;
} curve;

static bool record_loss(const linreg_progress *progress, void *context) {
    curve *history = context;
    if (progress->stage == LINREG_STAGE_ITERATE && history->count < MOST_ITERATIONS)
        history->losses[history->count++] = progress->loss;
    return true;
}

static linreg_model *fit_by(linreg_solver solver, linreg_options *options, table_data data) {
    linreg_model *model;
    CHECK(linreg_options_set_solver(options, solver));
    CHECK(linreg_fit(data.x, data.y, options, &model));
    /* Running out of iterations is not a failure, so ask. */
    if (!linreg_model_converged(model))
        fprintf(stderr, "A fit ran out of iterations.\n");
    return model;
}

static double mse(const linreg_model *model, table_data data) {
    double error;
    CHECK(linreg_model_score(model, LINREG_METRIC_MSE, data.x, data.y, linreg_none(), &error));
    return error;
}

static double iterations(const linreg_model *model) {
    double count;
    CHECK(linreg_model_stat(model, 0, LINREG_STAT_ITERATIONS, &count));
    return count;
}

int main(int argc, char **argv) {
    table *wines = table_read(data_path("wine/winequality-red.csv"), NULL);
    table_data data = table_prepare(wines, "quality");
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    table_describe(wines, options);

    linreg_model *exact = fit_by(LINREG_SOLVER_AUTO, options, data);
    linreg_model *sgd = fit_by(LINREG_SOLVER_SGD, options, data);
    static curve history;
    CHECK(linreg_options_set_progress(options, record_loss, &history));
    linreg_model *descent = fit_by(LINREG_SOLVER_GRADIENT_DESCENT, options, data);

    printf("%-20s %14s %14s %14s\n", "", "closed form", "descent", "SGD");
    for (size_t j = 0; j < linreg_model_features(exact); j++)
        printf("%-20s %14.6f %14.6f %14.6f\n", linreg_model_term_name(exact, 1 + j),
               linreg_model_coefficients(exact, 0)[j], linreg_model_coefficients(descent, 0)[j],
               linreg_model_coefficients(sgd, 0)[j]);
    printf("\n%-20s %14.10f %14.10f %14.10f\n", "MSE", mse(exact, data), mse(descent, data),
           mse(sgd, data));
    printf("%-20s %14s %14.0f %14.0f\n", "iterations", "", iterations(descent), iterations(sgd));

    bool ok = argc < 2 || plot_loss(argv[1], history.losses, history.count, mse(exact, data));

    linreg_model_free(descent);
    linreg_model_free(sgd);
    linreg_model_free(exact);
    linreg_options_free(options);
    table_free(wines);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
