/* NIST's certified coefficients. It prints the table of docs/accuracy.md. */
#include "check.h"
#include "nist.h"
#include "oracle.h"

#include <math.h>

static double worst_digits(const nist_set *set, double intercept, const double *coefficients) {
    double digits = correct_digits(intercept, set->estimates[0]);
    for (size_t term = 1; term < set->terms; term++)
        digits = fmin(digits, correct_digits(coefficients[term - 1], set->estimates[term]));
    return digits;
}

static oracle solve_exactly(nist_set *set) {
    return oracle_solve(&(regression){.rows = set->rows,
                                      .columns = set->columns,
                                      .targets = 1,
                                      .degree = set->degree,
                                      .intercept = set->intercept,
                                      .x = set->x,
                                      .y = set->y});
}

/* Reading decimal data as doubles already costs digits. These ceilings, from rational arithmetic,
   are what is left. */
static void test_oracle_reaches_the_ceilings(void **state) {
    (void)state;
    static const double ceilings[NIST_SETS] = {14.1, 13.5, 14.7, 15, 14, 14.6,
                                               15,   13.2, 15,   15, 15};
    for (size_t index = 0; index < NIST_SETS; index++) {
        nist_set set = nist_read(index);
        oracle exact = solve_exactly(&set);
        const double digits = worst_digits(&set, exact.intercepts[0], exact.coefficients);
        assert_float_equal(digits, ceilings[index], 0.06);
        const double sigma = exact.residual_norms[0] / sqrt((double)(set.rows - exact.rank));
        assert_close(sigma, set.sigma, 1e-13);
        oracle_free(&exact);
    }
}

static void test_default_fit_reaches_the_ceilings(void **state) {
    (void)state;
    double shortfall = 0;
    for (size_t index = 0; index < NIST_SETS; index++) {
        nist_set set = nist_read(index);
        oracle exact = solve_exactly(&set);
        linreg_model *model = nist_fit(&set);
        const double ceiling = worst_digits(&set, exact.intercepts[0], exact.coefficients);
        const double digits = worst_digits(&set, linreg_model_intercept(model, 0),
                                           linreg_model_coefficients(model, 0));
        if (index == 0)
            print_message("| set | ceiling | liblinreg |\n| --- | --- | --- |\n");
        print_message("| %s | %.1f | %.1f |\n", set.name, ceiling, digits);
        shortfall = fmax(shortfall, ceiling - digits);
        assert_int_equal(linreg_model_rank(model), exact.rank);
        linreg_model_free(model);
        oracle_free(&exact);
    }
    assert_true(shortfall <= 0.3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_oracle_reaches_the_ceilings),
        cmocka_unit_test(test_default_fit_reaches_the_ceilings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
