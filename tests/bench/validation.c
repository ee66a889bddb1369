/* What cross-validation costs in fits, and a list of alphas in cross-validations. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"

enum {
    FOLDS = 10,
    ALPHAS = 50
};

static void validate(const problem *data, double *out) {
    check(linreg_cross_validate(LINREG_METRIC_MSE, FOLDS, x_of(data), y_of(data), linreg_none(),
                                NULL, out));
}

static void validate_mae(const problem *data, double *out) {
    check(linreg_cross_validate(LINREG_METRIC_MAE, FOLDS, x_of(data), y_of(data), linreg_none(),
                                NULL, out));
}

static void validate_ridge(const problem *data, size_t count, double *out) {
    double alphas[ALPHAS], scores[ALPHAS];
    for (size_t k = 0; k < count; k++)
        alphas[k] = (double)((k + 1) * (k + 1));
    linreg_options *options;
    check(linreg_options_new(&options));
    check(linreg_options_set_ridge(options, 1));
    check(linreg_cross_validate_alphas(LINREG_METRIC_MSE, FOLDS, x_of(data), y_of(data),
                                       linreg_none(), options, alphas, scores, count, NULL));
    linreg_options_free(options);
    *out = scores[0];
}

static void validate_one_alpha(const problem *data, double *out) {
    validate_ridge(data, 1, out);
}

static void validate_all_alphas(const problem *data, double *out) {
    validate_ridge(data, ALPHAS, out);
}

SECTION(validation, "cross-validation, and a list of ridge alphas") {
    static const shape shapes[] = {{10000000, 1}, {2000000, 10}, {500000, 50},
                                   {20000, 200},  {80000, 784},  {0, 0}};
    const contender mse = {"10 folds, MSE", validate, NULL};
    const contender mae = {"10 folds, MAE", validate_mae, NULL};
    table folds = {.title = "Cross-validation", .contenders = {&ours, &mse, &mae}};
    for (const shape *size = chosen_shapes(shapes); size->rows; size++)
        race_layouts(&folds, "", *size, ORDINARY);

    const contender one = {"1 alpha", validate_one_alpha, NULL};
    const contender all = {"50 alphas", validate_all_alphas, NULL};
    table alphas = {.title = "Ridge in 10 folds", .contenders = {&one, &all}};
    for (const shape *size = chosen_shapes(shapes + 1); size->rows; size++)
        if (wants_data(*size, ROW_MAJOR))
            race(&alphas, "", dense_problem(*size, ROW_MAJOR, ORDINARY));
}
