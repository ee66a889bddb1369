/* An A/B test with an interaction: does a new checkout raise spending, and on which device?
 *
 * Few visitors saw the new one, and their spending varies far more than the others'. Classical
 * errors pool the two and overstate the evidence. HC3 errors don't.
 */
#include "helpers/check.h"

#include <linreg.h>
#include <stdio.h>

/* Made-up spending, for each checkout and device. */
static const double old_desktop[] = {31, 34, 29, 33, 30, 35, 32, 28,
                                     33, 31, 36, 30, 32, 34, 29, 33};
static const double old_phone[] = {24, 27, 22, 26, 25, 23, 28, 24, 26, 21, 25, 27, 23, 26, 24, 25};
static const double new_desktop[] = {52, 24, 47, 30, 58, 27};
static const double new_phone[] = {18, 41, 22, 36, 15, 33};

enum {
    VISITORS = 44,
    TERMS = 4 /* (Intercept), checkout[new], device[phone], checkout[new]:device[phone] */
};

static double x[VISITORS][2], y[VISITORS];

static void add_visitors(const double *spending, size_t count, double checkout, double device) {
    static size_t row;
    for (size_t i = 0; i < count; i++, row++) {
        x[row][0] = checkout;
        x[row][1] = device;
        y[row] = spending[i];
    }
}

static linreg_model *fit(linreg_covariance covariance) {
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    CHECK(linreg_options_add_category(options, "checkout", (const char *[]){"old", "new"}, 2));
    CHECK(linreg_options_add_category(options, "device", (const char *[]){"desktop", "phone"}, 2));
    CHECK(linreg_options_set_formula(options, "checkout * device"));
    CHECK(linreg_options_set_covariance(options, covariance));
    linreg_model *model;
    CHECK(linreg_fit(linreg_row_major(x[0], VISITORS, 2), linreg_vector(y, VISITORS), options,
                     &model));
    linreg_options_free(options);
    return model;
}

/* The effect on a desktop is one term, and on a phone it is the sum of two. */
static void print_effects(const char *title, const linreg_model *model) {
    static const double effects[2][TERMS] = {{0, 1, 0, 0}, {0, 1, 0, 1}};
    const linreg_matrix contrasts = linreg_row_major(effects[0], 2, TERMS);
    double estimate[2], error[2], p[2];
    CHECK(linreg_model_contrast_stats(model, 0, contrasts, LINREG_TERM_ESTIMATE, estimate, 2));
    CHECK(linreg_model_contrast_stats(model, 0, contrasts, LINREG_TERM_STD_ERROR, error, 2));
    CHECK(linreg_model_contrast_stats(model, 0, contrasts, LINREG_TERM_P_VALUE, p, 2));
    printf("With %s errors:\n", title);
    for (size_t device = 0; device < 2; device++)
        printf("  on a %-8s %+.3f, error %.4f, p = %.4f\n",
               linreg_model_level_name(model, 1, device), estimate[device], error[device],
               p[device]);

    linreg_test test;
    CHECK(linreg_model_test(model, 0, contrasts, linreg_none(), &test));
    printf("  no effect on either: F = %.4f on %g and %g, p = %.4f\n\n", test.f, test.df1, test.df2,
           test.p);
}

int main(void) {
    add_visitors(old_desktop, 16, 0, 0);
    add_visitors(old_phone, 16, 0, 1);
    add_visitors(new_desktop, 6, 1, 0);
    add_visitors(new_phone, 6, 1, 1);

    linreg_model *classical = fit(LINREG_COVARIANCE_CLASSICAL),
                 *robust = fit(LINREG_COVARIANCE_HC3);
    print_effects("classical", classical);
    print_effects("HC3", robust);

    char text[4096];
    CHECK(linreg_model_anova_summary(robust, 0, LINREG_ANOVA_MARGINAL, text, sizeof text, NULL));
    fputs(text, stdout);

    linreg_model_free(classical);
    linreg_model_free(robust);
    return EXIT_SUCCESS;
}
