/* A user's program, in the part of C that is also C++. */
#include <linreg.h>

#include <stdio.h>

int main(void) {
    const double x[] = {0, 1, 2, 3}, y[] = {1, 3, 2, 5};
    linreg_model *model;
    if (linreg_fit(linreg_vector(x, 4), linreg_vector(y, 4), NULL, &model))
        return 1;
    printf("%.12g %.12g\n", linreg_model_intercept(model, 0),
           linreg_model_coefficients(model, 0)[0]);
    linreg_model_free(model);
    return 0;
}
