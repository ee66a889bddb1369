/* A program that also links GSL, whose CBLAS would lose a NaN under a zero coefficient. */
#include <gsl/gsl_cblas.h>
#include <linreg.h>

#include <math.h>

int main(void) {
    const double w[] = {0, 1}, x[] = {NAN, 1, 2, 3};
    double predicted[2];
    linreg_model *model;
    if (linreg_model_from_coefficients(linreg_vector(w, 2), linreg_vector(w, 1), NULL, &model))
        return 1;
    const linreg_status status = linreg_predict(model, linreg_col_major(x, 2, 2), predicted, 2);
    linreg_model_free(model);
    return status || !isnan(predicted[0]) || predicted[1] != cblas_ddot(2, w, 1, x + 2, 1);
}
