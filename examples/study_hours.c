/* A line: how do a student's marks rise with the hours studied? */
#include "helpers/check.h"

#include <linreg.h>
#include <stdio.h>

enum {
    STUDENTS = 7
};

static const double hours[STUDENTS] = {1, 2, 3, 4, 5, 6, 7};
static const double marks[STUDENTS] = {55.9, 59.7, 66.2, 73.0, 74.5, 79.5, 88.1};

int main(void) {
    /* A view tells the library how an array is laid out. Nothing is copied. */
    linreg_matrix x = linreg_vector(hours, STUDENTS);
    linreg_matrix y = linreg_vector(marks, STUDENTS);

    /* NULL asks for the default options. CHECK prints linreg_last_error() if a call fails. */
    linreg_model *model;
    CHECK(linreg_fit(x, y, NULL, &model));

    /* The 0 is the target: y has one column here, but it may have several. */
    double intercept = linreg_model_intercept(model, 0);
    double slope = linreg_model_coefficients(model, 0)[0];
    printf("marks = %.12f + %.12f * hours\n\n", intercept, slope);

    double fitted[STUDENTS];
    CHECK(linreg_predict(model, x, fitted, STUDENTS));
    printf("hours  marks  fitted\n");
    for (size_t i = 0; i < STUDENTS; i++)
        printf("%5.0f  %5.1f  %6.1f\n", hours[i], marks[i], fitted[i]);

    double r2;
    CHECK(linreg_score(LINREG_METRIC_R2, y, linreg_vector(fitted, STUDENTS), linreg_none(), &r2));
    printf("\nR2 = %.11f\n", r2);

    double longer = 8, mark;
    CHECK(linreg_predict(model, linreg_vector(&longer, 1), &mark, 1));
    printf("%.0f hours should earn %.12f marks\n", longer, mark);

    linreg_model_free(model);
    return 0;
}
