/* The closed form on data with structure: exact fits, empty levels, powers far from 0, and wide
   tables of counts or with a penalty that rounding hides. */
#include "figures.h"
#include "oracle.h"
#include "saved.h"
#include "structured.h"

#include <stdlib.h>
#include <string.h>

static void an_exact_fit_has_exact_zeros(void **state) {
    (void)state;
    const double x[] = {1, 3, 2, 1, 3, 4, 4, 1, 5, 5, 6, 9, 7, 2}, y[] = {5, 8, 11, 14, 17, 20, 23};
    for (int route = 0; route < 4; route++) {
        assert_ok(linreg_options_set_solver(options,
                                            route < 3 ? (linreg_solver)route : LINREG_SOLVER_AUTO));
        assert_ok(linreg_options_set_refinement(options, route < 3));
        assert_ok(fit(x, y, 7, 2));
        assert_true(linreg_model_coefficients(model, 0)[1] == 0);
        assert_false(of_terms(LINREG_TERM_P_VALUE)[2] < 0.05);
        assert_true(route > 0 || isnan(of_terms(LINREG_TERM_T_VALUE)[2]));
    }
}

static void exact_fits_find_every_true_zero(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        structured s = structured_make((structured){
            STRUCTURE_EXACT_FIT, 30 + 7 * seed, 2 + seed % 11, 2, seed % 3 == 0, seed, .x = NULL});
        for (size_t i = 0; i < s.rows; i++)
            s.y[2 * i + 1] -= 3; /* the second target has no intercept */
        assert_ok(fit_views(structured_x(&s), structured_y(&s), structured_weights(&s)));
        for (size_t t = 0; t < 2; t++) {
            assert_true(linreg_model_intercept(model, t) == (t ? 0 : 3));
            for (size_t j = 0; j < s.cols; j++)
                assert_true(linreg_model_coefficients(model, t)[j] == s.truth[t * s.cols + j]);
        }
        structured_free(&s);
    }
}

static void the_first_level_with_rows_stands_in(void **state) {
    (void)state;
    const char *levels[] = {"a", "b", "c", "d", "e"};
    const double y[] = {10, 11, 12, 20, 21, 23, 30, 32, 33};
    assert_ok(linreg_options_add_category(options, "kind", levels, 5));
    assert_ok(fit(LIST(1, 1, 1, 2, 2, 2, 3, 3, 3), y, 9, 1));
    assert_model(3, LIST(11, 0, 31. / 3, 62. / 3, 0));
    const double error = sqrt(17. / 27);
    assert_figures(of_terms(LINREG_TERM_STD_ERROR), error, NAN, sqrt(2) * error, sqrt(2) * error,
                   NAN);
    assert_ok(fit(LIST(2, 2, 2, 3, 3, 3, 4, 4, 4), y, 9, 1));
    assert_model(3, LIST(11, 0, 0, 31. / 3, 62. / 3));
    /* A baseline with one row of very little weight is not empty. */
    assert_ok(fit_views(linreg_vector(LIST(0, 1, 1, 2, 2, 2, 3, 3, 3), 9), linreg_vector(y, 9),
                        linreg_vector(LIST(1e-12, 1, 1, 1, 1, 1, 1, 1, 1), 9)));
    assert_int_equal(linreg_model_rank(model), 4);
    assert_close(linreg_model_intercept(model, 0), 10, 1e-9);
}

enum {
    YEARS = 30
};

static void powers_far_from_zero_keep_their_rank_and_digits(void **state) {
    (void)state;
    const double starts[] = {1995, 1.7e9, -1.7e18}, steps[] = {1, 3600, 1e9};
    double years[YEARS], x[YEARS], y[YEARS], centred[YEARS], predicted[YEARS];
    for (size_t i = 0; i < YEARS; i++) {
        years[i] = 1995 + (double)i;
        centred[i] = (double)i - 15;
        y[i] = fmod(years[i], 7) + centred[i] * centred[i] / 10;
    }
    for (size_t degree = 2; degree <= 10; degree++) {
        oracle near = oracle_solve(&(regression){YEARS, 1, 1, degree, true, .x = centred, .y = y});
        for (size_t k = 0; k < 3; k++) {
            for (size_t i = 0; i < YEARS; i++)
                x[i] = starts[k] + steps[k] * (double)i;
            assert_ok(linreg_options_set_degree(options, degree));
            assert_ok(fit(x, y, YEARS, 1));
            const saved file = saved_model(model);
            linreg_model_free(model);
            assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
            free(file.bytes);
            assert_int_equal(linreg_model_rank(model), degree + 1);
            if (degree == 6)
                assert_close(overall(LINREG_STAT_F), 47.09361159, 1e-9);
            assert_ok(linreg_predict(model, linreg_vector(x, YEARS), predicted, YEARS));
            for (size_t i = 0; i < YEARS; i++) {
                double value = 0;
                for (size_t power = degree; power > 0; power--)
                    value = (value + near.coefficients[power - 1]) * centred[i];
                assert_close(predicted[i], value + near.intercepts[0], 1e-12);
            }
            if (k > 0)
                continue;
            oracle far = oracle_solve(&(regression){YEARS, 1, 1, degree, true, .x = years, .y = y});
            assert_close(linreg_model_intercept(model, 0), far.intercepts[0], 1e-15);
            for (size_t j = 0; j < degree; j++)
                assert_close(linreg_model_coefficients(model, 0)[j], far.coefficients[j], 1e-15);
            oracle_free(&far);
        }
        oracle_free(&near);
    }
    for (size_t i = 0; i < YEARS; i++)
        y[i] = years[i] * years[i];
    assert_ok(linreg_options_set_degree(options, 3));
    assert_ok(fit(years, y, YEARS, 1));
    assert_model(4, LIST(0, 0, 1, 0));
}

/* Returns the digits that the fit has, and holds it to those that it claims. */
static double digits_against_oracle(structured *s, double ridge) {
    assert_ok(linreg_options_set_ridge(options, ridge));
    assert_ok(fit_views(structured_x(s), structured_y(s), structured_weights(s)));
    oracle exact = oracle_solve(
        &(regression){s->rows, s->cols, 1, 1, true, ridge, false, s->x, s->y, s->weights});
    const double digits = oracle_digits(&exact, 0, linreg_model_coefficients(model, 0));
    assert_true(overall(LINREG_STAT_DIGITS) < digits + 1);
    if (ridge == 0) {
        assert_int_equal(linreg_model_rank(model), exact.rank);
        for (size_t j = 0; j < s->cols; j++)
            assert_int_equal(linreg_model_term_state(model, 1 + j), exact.states[j]);
    }
    oracle_free(&exact);
    structured_free(s);
    return digits;
}

static void wide_ridge_survives_a_penalty_that_rounding_hides(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        structured s = structured_make(
            (structured){STRUCTURE_GAUSSIAN, 4 + seed % 9, 24, 1, seed % 5 == 0, seed, .x = NULL});
        const size_t large = seed % 3 ? s.cols : 4;
        for (size_t i = 0; i < s.rows; i++) {
            double *row = s.x + i * s.cols;
            for (size_t j = 0; j < large; j++)
                row[j] = (double)(int)(1e9 * row[j] / 4);
            row[1] = row[0];
        }
        if (seed % 2) /* the same row again, with another y */
            memcpy(s.x, s.x + s.cols, s.cols * sizeof(double));
        assert_true(digits_against_oracle(&s, 1e-9 * pow(1e-3, (double)(seed % 4))) > 11);
    }
}

static void every_structure_has_its_digits(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 8 * STRUCTURE_COUNT; seed++) {
        const bool wide = seed / STRUCTURE_COUNT < 2;
        structured s = structured_make((structured){(structure)(seed % STRUCTURE_COUNT),
                                                    wide ? 20 + seed : 50 + seed, wide ? 80 : 7, 1,
                                                    seed % 4 == 0, seed, .x = NULL});
        assert_true(digits_against_oracle(&s, 0) > (wide ? 8 : 14));
    }
}

static void a_tiny_alpha_in_a_list_scores_as_it_does_alone(void **state) {
    (void)state;
    const char digits[] = "680845629023541000191672242918781364666095923810";
    const double y[] = {3, 6, 1, 8, 3, 2};
    double x[48], scores[3], alone;
    for (size_t k = 0; k < 48; k++)
        x[k] = 1000 * (digits[k] - '0');
    assert_ok(linreg_options_set_ridge(options, 1));
    assert_ok(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 3, linreg_row_major(x, 6, 8),
                                           linreg_vector(y, 6), linreg_none(), options,
                                           LIST(1e-18, 1), scores, 2, NULL));
    assert_close(scores[0], 20.48104226, 1e-9);

    /* Tall, where one row alone tells two columns apart. */
    structured s = structured_make((structured){STRUCTURE_GAUSSIAN, 40, 3, .seed = 1});
    for (size_t i = 1; i < s.rows; i++)
        s.x[3 * i + 1] = s.x[3 * i];
    const double alphas[] = {1e-18, 1e-14, 1e-10};
    assert_ok(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 4, structured_x(&s), structured_y(&s),
                                           linreg_none(), options, alphas, scores, 3, NULL));
    assert_ok(linreg_options_set_ridge(options, 0));
    assert_ok(linreg_cross_validate(LINREG_METRIC_MSE, 4, structured_x(&s), structured_y(&s),
                                    linreg_none(), options, &alone));
    for (size_t k = 0; k < 3; k++)
        assert_close(scores[k], alone, 1e-7);
    structured_free(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_exact_fit_has_exact_zeros),
        FIXTURE_TEST(exact_fits_find_every_true_zero),
        FIXTURE_TEST(the_first_level_with_rows_stands_in),
        FIXTURE_TEST(powers_far_from_zero_keep_their_rank_and_digits),
        FIXTURE_TEST(wide_ridge_survives_a_penalty_that_rounding_hides),
        FIXTURE_TEST(every_structure_has_its_digits),
        FIXTURE_TEST(a_tiny_alpha_in_a_list_scores_as_it_does_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
