/* The t and F distributions, against mpmath's figures and closed forms. */
#include "check.h"
#include "infer/distributions.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void compare_lines(char kind, size_t expected_lines) {
    FILE *file = fopen(TESTS_DIR "/reference/tails.txt", "r");
    assert_non_null(file);
    char line[128];
    size_t lines = 0;
    double fewest = 15;
    while (fgets(line, sizeof line, file)) {
        if (line[0] != kind)
            continue;
        char *rest = line + 1;
        const double below = strtod(rest, &rest), above = strtod(rest, &rest);
        const double at = strtod(rest, &rest), expected = strtod(rest, &rest);
        const double actual = kind == 'f'   ? lr_f_tail(at, above, below)
                              : kind == 't' ? lr_t_tails(-at, below)
                                            : lr_t_critical(at, below);
        if (correct_digits(actual, expected) < 12)
            fail_msg("%.17g for %s", actual, line);
        fewest = fmin(fewest, correct_digits(actual, expected));
        lines++;
    }
    fclose(file);
    assert_int_equal(lines, expected_lines);
    print_message("%.1f digits at worst\n", fewest);
}

static void t_tails_match_mpmath(void **state) {
    (void)state;
    compare_lines('t', 121);
}

static void f_tails_match_mpmath(void **state) {
    (void)state;
    compare_lines('f', 252);
}

static void t_quantiles_match_mpmath(void **state) {
    (void)state;
    compare_lines('q', 77);
}

static void ends_and_nonsense(void **state) {
    (void)state;
    assert_true(lr_t_tails(0, 5) == 1 && lr_t_tails(-INFINITY, 5) == 0);
    assert_true(lr_f_tail(0, 3, 5) == 1 && lr_f_tail(INFINITY, 3, 5) == 0);
    assert_true(lr_f_tail(1e-320, 1e9, 1e9) == 1 && lr_f_tail(1e308, 1e9, 1e9) == 0);
    assert_true(isnan(lr_t_tails(NAN, 5)) && isnan(lr_t_tails(1, 0)) && isnan(lr_t_tails(1, NAN)));
    assert_true(isnan(lr_f_tail(-1, 3, 5)) && isnan(lr_f_tail(1, 0, 5)));
    assert_true(isnan(lr_t_critical(0.95, NAN)));
}

/* Chi-square on 2 and 4 degrees of freedom has closed forms too. */
static void infinite_freedom_gives_normal_and_chi_square(void **state) {
    (void)state;
    for (int step = 1; step < 100; step++) {
        const double t = 0.37 * step, f = t * t / 4;
        assert_close(lr_t_tails(t, INFINITY), erfc(t / sqrt(2)), 1e-12);
        assert_close(lr_f_tail(f, 2, INFINITY), exp(-f), 1e-12);
        assert_close(lr_f_tail(f, 4, INFINITY), exp(-2 * f) * (1 + 2 * f), 1e-12);
    }
    assert_close(lr_t_critical(0.95, INFINITY), 1.959963984540054, 1e-14);
    assert_true(lr_t_tails(0, INFINITY) == 1 && lr_t_tails(INFINITY, INFINITY) == 0);
}

/* With 2 degrees of freedom above, the tail is (1 + 2 f / df)^(-df / 2). */
static void freedom_may_be_a_fraction(void **state) {
    (void)state;
    const double dfs[] = {0.01, 0.3, 1.5, 7.25};
    for (size_t k = 0; k < 4; k++) {
        for (int power = -4; power <= 4; power++) {
            const double f = pow(7, power);
            assert_close(lr_f_tail(f, 2, dfs[k]), pow(1 + 2 * f / dfs[k], -dfs[k] / 2), 1e-12);
        }
        assert_close(lr_t_tails(lr_t_critical(0.95, dfs[k]), dfs[k]), 0.05, 1e-12);
    }
}

static void identities_hold_at_random(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 2000; trial++) {
        const double df = floor(pow(1e9, random_uniform(&seed))), level = random_uniform(&seed);
        assert_close(lr_t_tails(lr_t_critical(level, df), df), 1 - level, 1e-12);
        assert_close(lr_f_tail(1, df, df), 0.5, 1e-12);
        const double t = pow(1e300, random_uniform(&seed));
        assert_close(lr_t_tails(t, 1), atan(1 / t) / atan(1) / 2, 1e-12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(t_tails_match_mpmath),
        cmocka_unit_test(f_tails_match_mpmath),
        cmocka_unit_test(t_quantiles_match_mpmath),
        cmocka_unit_test(ends_and_nonsense),
        cmocka_unit_test(infinite_freedom_gives_normal_and_chi_square),
        cmocka_unit_test(freedom_may_be_a_fraction),
        cmocka_unit_test(identities_hold_at_random),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
