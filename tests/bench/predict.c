/* Prediction against a bare dgemv, which adds no intercept. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"

#include <cblas.h>

static linreg_model *model;
static const double *coefficients;

static void multiply(const problem *data, double *out) {
    const int rows = (int)data->rows, cols = (int)data->cols;
    const bool by_rows = data->layout == ROW_MAJOR;
    cblas_dgemv(by_rows ? CblasRowMajor : CblasColMajor, CblasNoTrans, rows, cols, 1, data->x,
                by_rows ? cols : rows, coefficients, 1, 0, out, 1);
}

static void predict(const problem *data, double *out) {
    check(linreg_predict(model, x_of(data), out, data->rows));
}

SECTION(predict, "prediction against dgemv") {
    static const shape shapes[] = {{1, 10},      {10000000, 1}, {2000000, 10},
                                   {500000, 50}, {60000, 784},  {0, 0}};
    const contender bare = {"dgemv", multiply, NULL}, library = {"liblinreg", predict, NULL};
    table results = {.title = "Prediction", .contenders = {&bare, &library}};
    for (const shape *size = chosen_shapes(shapes); size->rows; size++) {
        problem terms = dense_problem((shape){size->cols, 1}, ROW_MAJOR, ORDINARY);
        check(
            linreg_model_from_coefficients(x_of(&terms), linreg_vector(terms.y, 1), NULL, &model));
        coefficients = linreg_model_coefficients(model, 0);
        race_layouts(&results, "", *size, ORDINARY);
        linreg_model_free(model);
        free_problem(&terms);
    }
}
