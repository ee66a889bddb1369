/* A baseline with no rows gives way to the first level that has some. */
#include "check.h"

#include <math.h>

static const char *const levels[] = {"none", "p", "q"};

/* The columns are x, a and b. With `unused`, a has a first level that no row is at. */
static linreg_model *fit(const char *formula, const double *cells, const double *y, size_t rows,
                         bool unused) {
    linreg_options *options;
    linreg_model *model;
    double x[3 * 24];
    for (size_t k = 0; k < 3 * rows; k++)
        x[k] = cells[k] + (unused && k % 3 == 1);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_numeric(options, "x", 0));
    assert_ok(linreg_options_add_category(options, "a", levels + !unused, 2 + unused));
    assert_ok(linreg_options_add_category(options, "b", levels, 3));
    assert_ok(linreg_options_set_formula(options, formula));
    assert_ok(linreg_fit(linreg_row_major(x, rows, 3), linreg_vector(y, rows), options, &model));
    linreg_options_free(options);
    return model;
}

/* Both levels share the intercept, so p has the slope 139 / 70. */
static void a_product_alone_drops_its_empty_baseline(void **state) {
    (void)state;
    const double x[] = {1, 0, 0, 2, 0, 0, 3, 0, 0, 1, 1, 0, 2, 1, 0, 3, 1, 0};
    linreg_model *model = fit("x + x:a", x, (double[]){2.1, 3.9, 6.1, 5, 10.1, 14.9}, 6, true);
    double errors[4];
    assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 4));
    assert_close(linreg_model_coefficients(model, 0)[0], 1.9857142857, 1e-10);
    assert_close(errors[1], 0.0637099436, 1e-9);
    linreg_model_free(model);
}

static void every_formula_fits_as_without_the_level(void **state) {
    (void)state;
    const char *const formulas[] = {"a",
                                    "x * a",
                                    "x + x:a",
                                    "b + b:a",
                                    "a * b",
                                    "x + x:a + x:b",
                                    "x + x:b + x:b:a",
                                    "0 + b + a",
                                    "x + I(x^2) + x:a + I(x^2):a"};
    double x[24][3], y[24];
    uint64_t seed = 1;
    for (size_t i = 0; i < 24; i++) {
        x[i][0] = 100 + random_normal(&seed);
        x[i][1] = (double)(i % 2);
        x[i][2] = (double)(i % 3);
        y[i] = random_normal(&seed);
    }
    for (size_t k = 0; k < sizeof formulas / sizeof *formulas; k++) {
        linreg_model *with = fit(formulas[k], (double *)x, y, 24, true);
        linreg_model *without = fit(formulas[k], (double *)x, y, 24, false);
        size_t kept = 0;
        for (size_t j = 0; j < linreg_model_features(with); j++)
            if (linreg_model_term_state(with, 1 + j) != LINREG_STATE_CONSTANT)
                assert_close(linreg_model_coefficients(with, 0)[j],
                             linreg_model_coefficients(without, 0)[kept++], 1e-9);
        assert_int_equal(kept, linreg_model_features(without));
        linreg_model_free(with);
        linreg_model_free(without);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_alone_drops_its_empty_baseline),
        cmocka_unit_test(every_formula_fits_as_without_the_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
