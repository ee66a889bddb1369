/* Absorbed fixed effects, against the model with its indicators written out. */
#include "panels.h"

#include <stdio.h>

/* Checks "features | absorbed", where each letter of `absorbed` is a column. */
static void check_absorbed(const panel *p, const char *features, const char *absorbed,
                           double tolerance) {
    char formula[80];
    int length = snprintf(formula, sizeof formula, "%s", features);
    for (const char *name = absorbed; *name; name++)
        length += snprintf(formula + length, 8, " %c %c", name == absorbed ? '|' : '+', *name);
    linreg_model *model = panel_fit(p, formula), *expected;
    written_out all = write_out(p, model, absorbed);
    assert_ok(linreg_fit_weighted(all.view, panel_y(p), panel_weights(p), NULL, &expected));
    const size_t terms = 1 + linreg_model_features(model);
    assert_true(linreg_model_converged(model));
    assert_same_terms(model, expected, LINREG_TERM_ESTIMATE, 1, terms, tolerance);
    assert_same_terms(model, expected, LINREG_TERM_STD_ERROR, 1, terms, 1e4 * tolerance);
    assert_same_terms(model, expected, LINREG_TERM_VIF, 1, terms, 1e4 * tolerance);
    assert_same_terms(model, expected, LINREG_TERM_SD, 1, terms, 1e-13);
    assert_same_overall(model, expected, 1e-12);
    assert_same_rows(p, model, expected, all.view, LINREG_ROW_RESIDUAL, 1e4 * tolerance);
    linreg_model_free(model);
    linreg_model_free(expected);
    free(all.cells);
}

/* The larger panels take the way that doesn't refine the effects. */
static void figures_are_those_written_out(void **state) {
    static const char *const absorbed[] = {"a", "ab", "ba", "cab"};
    static const char *const features[] = {"x + z", "x * z + I(x^2)", "1", "x + factor(c) * z"};
    (void)state;
    for (size_t k = 0; k < 4 * 4; k++) {
        panel p = panel_make((panel){k / 8 ? 9000 : 300, {30, 7, 3}, k / 4 % 2 ? 2 : 0, .seed = k});
        check_absorbed(&p, features[k % 4 == 3 ? k / 4 % 3 : (k + k / 4) % 4], absorbed[k % 4],
                       1e-15);
        panel_free(&p);
    }
}

static void ugly_columns_keep_their_digits(void **state) {
    (void)state;
    for (size_t k = 0; k < 10; k++) {
        panel p = panel_make(
            (panel){k % 2 ? 5000 : 400, {25, 6, 2}, k / 2 == 4 ? 12 : 0, .seed = 20 + k});
        for (size_t i = 0; i < p.rows; i++) {
            double *x = p.x[i];
            if (k / 2 == 0) /* nearly all of it is between the levels */
                x[COLUMN_Z] += 1e7 * sin(x[COLUMN_A]) + 1e6 * x[COLUMN_B];
            if (k / 2 == 1)
                x[COLUMN_Z] = x[COLUMN_X] + 1e-7 * x[COLUMN_Z] + x[COLUMN_A];
            if (k / 2 == 2)
                x[COLUMN_Z] = i == 3 ? 0 : 1e150 * (1.7e9 + x[COLUMN_Z]);
            if (k / 2 == 3)
                x[COLUMN_X] = i == 17 ? 999999 : x[COLUMN_X];
        }
        linreg_model *model = panel_fit(&p, "x + z | a + b"), *expected;
        written_out all = write_out(&p, model, "ab");
        assert_ok(linreg_fit_weighted(all.view, panel_y(&p), panel_weights(&p), NULL, &expected));
        assert_true(linreg_model_converged(model));
        assert_same_terms(model, expected, LINREG_TERM_ESTIMATE, 1, 3, 1e-15);
        assert_same_terms(model, expected, LINREG_TERM_STD_ERROR, 1, 3, 1e-6);
        assert_same_overall(model, expected, 1e-11);
        linreg_model_free(model);
        linreg_model_free(expected);
        free(all.cells);
        panel_free(&p);
    }
}

static void powers_of_years_are_fitted_about_an_origin(void **state) {
    (void)state;
    panel p = panel_make((panel){300, {12, 4, 2}, .seed = 30});
    for (size_t i = 0; i < p.rows; i++)
        p.x[i][COLUMN_Z] = 2000 + round(4 * p.x[i][COLUMN_Z]);
    linreg_model *model = panel_fit(&p, "z + I(z^2) + I(z^3) + x | a");
    linreg_model *expected = panel_fit(&p, "z + I(z^2) + I(z^3) + x + factor(a)");
    assert_same_terms(model, expected, LINREG_TERM_ESTIMATE, 1, 5, 1e-14);
    assert_same_terms(model, expected, LINREG_TERM_STD_ERROR, 1, 5, 1e-11);
    assert_same_terms(model, expected, LINREG_TERM_SD, 1, 5, 1e-13);
    assert_same_rows(&p, model, expected, panel_x(&p), LINREG_ROW_RESIDUAL, 1e-12);
    double effects[12];
    assert_ok(linreg_model_fixed_effects(model, 1, COLUMN_A, effects, 12));
    assert_close(effects[0], linreg_model_intercept(expected, 1), 1e-14);
    linreg_model_free(model);
    linreg_model_free(expected);
    panel_free(&p);
}

static void effects_are_the_indicators_coefficients(void **state) {
    (void)state;
    for (size_t k = 0; k < 3; k++) {
        panel p = panel_make((panel){k ? 6000 : 200, {20, 5, 2}, 1, .seed = 40});
        for (size_t i = 0; k == 2 && i < p.rows; i++)
            p.x[i][COLUMN_Z] += 1e9; /* so the model predicts about the means */
        linreg_model *model = panel_fit(&p, "x + z | b + a");
        linreg_model *expected = panel_fit(&p, "x + z + factor(b) + factor(a)");
        const double *w = linreg_model_coefficients(expected, 1);
        double of_a[20], of_b[5], errors[3];
        assert_ok(linreg_model_fixed_effects(model, 1, COLUMN_A, of_a, 20));
        assert_ok(linreg_model_fixed_effects(model, 1, COLUMN_B, of_b, 5));
        assert_true(of_a[0] == 0 && linreg_model_intercept(model, 1) == 0);
        assert_alike(of_a + 1, w + 6, 19, 1e-12);
        for (size_t level = 0; level < 5; level++)
            assert_close(of_b[level],
                         linreg_model_intercept(expected, 1) + (level ? w[1 + level] : 0), 1e-11);
        assert_same_rows(&p, model, expected, panel_x(&p), LINREG_ROW_RESIDUAL, 1e-12);
        assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 3));
        assert_true(isnan(errors[0]));
        assert_fails(linreg_model_fixed_effects(model, 0, COLUMN_X, of_a, 20),
                     LINREG_ERROR_ARGUMENT, "not absorbed");
        assert_fails(linreg_model_fixed_effects(expected, 0, COLUMN_A, of_a, 20),
                     LINREG_ERROR_ARGUMENT, "not absorbed");
        assert_fails(linreg_model_fixed_effects(model, 2, COLUMN_A, of_a, 20),
                     LINREG_ERROR_ARGUMENT, "no target 2");
        assert_int_not_equal(linreg_model_fixed_effects(model, 0, COLUMN_A, of_a, 19), LINREG_OK);
        linreg_model_free(model);
        linreg_model_free(expected);
        panel_free(&p);
    }
}

static void explained_features_are_dependent(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        panel p = panel_make((panel){k % 2 ? 6000 : 300, {30, 6, 2}, .seed = 50 + k});
        for (size_t i = 0; i < p.rows; i++)
            p.x[i][COLUMN_Z] = 1e3 * sin(p.x[i][COLUMN_A]) + 0.1 * p.x[i][COLUMN_B] +
                               (k / 2 ? p.x[i][COLUMN_X] : 0);
        linreg_model *model = panel_fit(&p, "x + z | a + b"),
                     *expected = panel_fit(&p, "x | a + b");
        const double *w = linreg_model_coefficients(model, 0);
        assert_int_equal(linreg_model_term_state(model, 2), LINREG_STATE_DEPENDENT);
        assert_int_equal(linreg_model_term_state(model, 1),
                         k / 2 ? LINREG_STATE_DEPENDENT : LINREG_STATE_INDEPENDENT);
        assert_close(w[1], k / 2 ? w[0] : 0, k / 2 ? 1e-10 : 0);
        assert_close(w[0] + w[1], linreg_model_coefficients(expected, 0)[0], 1e-12);
        assert_same_overall(model, expected, 1e-12);
        if (k < 2)
            assert_same_terms(model, expected, LINREG_TERM_STD_ERROR, 1, 2, 1e-13);
        assert_same_rows(&p, model, expected, panel_x(&p), LINREG_ROW_RESIDUAL, 1e-11);
        linreg_model_free(model);
        linreg_model_free(expected);
        panel_free(&p);
    }
}

static void an_exact_fit_has_no_residual(void **state) {
    (void)state;
    panel p = panel_make((panel){5000, {30, 6, 2}, .seed = 60});
    for (size_t i = 0; i < p.rows; i++) {
        p.y[i][1] = p.x[i][COLUMN_A] + 8 * p.x[i][COLUMN_B];
        p.y[i][0] = 3 * p.x[i][COLUMN_X] + p.y[i][1];
    }
    linreg_model *model = panel_fit(&p, "x + z | a + b");
    for (size_t target = 0; target < 2; target++) {
        assert_close(linreg_model_coefficients(model, target)[0], target ? 0 : 3, 0);
        assert_close(linreg_model_coefficients(model, target)[1], 0, 0);
        assert_close(stat_of(model, target, LINREG_STAT_RSS), 0, 0);
        assert_close(stat_of(model, target, LINREG_STAT_R2), 1, 0);
    }
    linreg_model_free(model);
    panel_free(&p);
}

static double predict_at(const linreg_model *model, double a, double b, double c) {
    double predicted[PANEL_TARGETS];
    assert_ok(linreg_predict(model, linreg_row_major((double[]){1, 1, a, b, c}, 1, PANEL_COLUMNS),
                             predicted, PANEL_TARGETS));
    assert_int_equal(isnan(predicted[0]), isnan(predicted[1]));
    return predicted[0];
}

/* Levels are joined only to those with the same remainder by 3, and one row is alone in both. */
static panel make_islands(size_t rows) {
    panel p = panel_make((panel){rows, {31, 10, 3}, .seed = 70});
    for (size_t i = 0; i < p.rows; i++) {
        double *x = p.x[i];
        x[COLUMN_A] = i ? fmod(x[COLUMN_A], 30) : 30;
        x[COLUMN_B] = i ? 3 * fmod(x[COLUMN_B], 3) + fmod(x[COLUMN_A], 3) : 9;
    }
    return p;
}

static void connected_parts_are_counted(void **state) {
    (void)state;
    for (size_t k = 0; k < 2; k++) {
        panel p = make_islands(k ? 5000 : 400);
        check_absorbed(&p, "x + z", "ab", 1e-13);
        check_absorbed(&p, "x + z", "cba", 1e-13);
        linreg_model *model = panel_fit(&p, k ? "x + z | c + a + b" : "x + z | a + b");
        double effects[10];
        assert_ok(linreg_model_fixed_effects(model, 0, COLUMN_B, effects, 10));
        for (size_t level = 0; level < 10; level++)
            assert_int_equal(effects[level] == 0, level < 3 || level == 9);
        assert_true(isfinite(predict_at(model, 4, 7, 0)));
        assert_true(isnan(predict_at(model, 4, 8, 0)));
        assert_true(isnan(predict_at(model, 31, 7, 0)));
        assert_true(isnan(predict_at(model, 4, 0.5, 0)));
        assert_true(isnan(predict_at(model, NAN, 7, 0)));
        linreg_model_free(model);
        panel_free(&p);
    }
}

/* Age, period and cohort have a dependence that no pair of them shows. */
static void three_columns_have_exact_degrees_of_freedom(void **state) {
    (void)state;
    panel p = panel_make((panel){6000, {20, 12, 31}, .seed = 80});
    for (size_t i = 0; i < p.rows; i++)
        p.x[i][COLUMN_C] = p.x[i][COLUMN_A] + p.x[i][COLUMN_B];
    linreg_model *model = panel_fit(&p, "x + z | a + b + c");
    linreg_model *expected = panel_fit(&p, "x + z + factor(a) + factor(b) + factor(c)");
    assert_true(linreg_model_converged(model));
    assert_int_equal(linreg_model_rank(model), linreg_model_rank(expected));
    assert_same_terms(model, expected, LINREG_TERM_ESTIMATE, 1, 3, 1e-13);
    assert_same_rows(&p, model, expected, panel_x(&p), LINREG_ROW_RESIDUAL, 1e-11);
    linreg_model_free(model);
    linreg_model_free(expected);
    panel_free(&p);
}

/* Each of `a` has a few neighbouring levels of `b`, which so form a chain. */
static panel make_chain(size_t links, double weight_decades) {
    panel p = panel_make((panel){16 * links, {links, links + 3, 3}, weight_decades, .seed = 90});
    for (size_t i = 0; i < p.rows; i++) {
        p.x[i][COLUMN_A] = floor((double)i / 16);
        p.x[i][COLUMN_B] = p.x[i][COLUMN_A] + (double)(i % 4);
        p.x[i][COLUMN_X] += p.x[i][COLUMN_A] / 8;
    }
    panel_respond(&p, 1);
    return p;
}

static void a_poorly_mixed_panel_converges(void **state) {
    (void)state;
    for (size_t k = 0; k < 3; k++) {
        panel p = make_chain(150, k == 1 ? 8 : 0);
        linreg_model *model = panel_fit(&p, k < 2 ? "x + z | a + b" : "x + z | a + b + c");
        linreg_model *expected = panel_fit(&p, k < 2 ? "x + z + factor(a) + factor(b)"
                                                     : "x + z + factor(a) + factor(b) + factor(c)");
        assert_true(linreg_model_converged(model));
        assert_true(stat_of(model, 0, LINREG_STAT_ITERATIONS) < 150);
        assert_same_terms(model, expected, LINREG_TERM_ESTIMATE, 1, 3, 1e-15);
        assert_same_overall(model, expected, 1e-12);
        assert_same_rows(&p, model, expected, panel_x(&p), LINREG_ROW_RESIDUAL, 1e-11);
        linreg_model_free(model);
        linreg_model_free(expected);
        panel_free(&p);
    }
}

static void a_model_says_if_it_stopped_short(void **state) {
    (void)state;
    panel p = make_chain(400, 0);
    linreg_options *options = panel_options("x + z | a + b");
    assert_ok(linreg_options_set_max_iterations(options, 3));
    linreg_model *model = panel_fit_with(&p, options);
    assert_false(linreg_model_converged(model));
    assert_true(stat_of(model, 0, LINREG_STAT_DIGITS) < 1);
    char text[4000];
    assert_ok(linreg_model_summary(model, 0, text, sizeof text, NULL));
    assert_non_null(strstr(text, "converge"));
    linreg_model_free(model);
    linreg_options_free(options);
    panel_free(&p);
}

static void threads_and_files_keep_the_bits(void **state) {
    (void)state;
    for (size_t k = 0; k < 2; k++) {
        panel p = k ? make_islands(300) : panel_make((panel){200000, {30000, 200, 3}, .seed = 100});
        linreg_options *options = panel_options("x + z | a + b");
        linreg_model *models[3];
        for (size_t threads = 0; threads < 2; threads++) {
            assert_ok(linreg_options_set_threads(options, 1 + 2 * threads));
            models[threads] = panel_fit_with(&p, options);
        }
        size_t length;
        assert_ok(linreg_model_to_bytes(models[0], NULL, 0, &length));
        char *bytes = malloc(length);
        assert_ok(linreg_model_to_bytes(models[0], bytes, length, NULL));
        assert_ok(linreg_model_from_bytes(bytes, length, &models[2]));
        for (size_t other = 1; other < 3; other++) {
            assert_same_terms(models[other], models[0], LINREG_TERM_T_VALUE, 0, 3, 0);
            assert_same_overall(models[other], models[0], 0);
            assert_same_rows(&p, models[other], models[0], panel_x(&p), LINREG_ROW_RESIDUAL, 0);
            assert_close(predict_at(models[other], 4, 8, 0), predict_at(models[0], 4, 8, 0), 0);
            linreg_model_free(models[other]);
        }
        linreg_model_free(models[0]);
        linreg_options_free(options);
        free(bytes);
        panel_free(&p);
    }
}

static void missing_cells_are_refused_or_skipped(void **state) {
    (void)state;
    panel p = panel_make((panel){300, {12, 4, 2}, 1, .seed = 110});
    p.x[20][COLUMN_A] = 12; /* a level that only a skipped row has */
    p.weights[20] = p.weights[21] = p.weights[23] = 0;
    linreg_model *expected = panel_fit(&p, "x + z | a + b"), *model;
    p.weights[20] = p.weights[21] = p.weights[23] = 1;
    p.x[21][COLUMN_B] = NAN;
    linreg_options *options = panel_options("x + z | a + b");
    assert_fails(linreg_fit(panel_x(&p), panel_y(&p), options, &model), LINREG_ERROR_NOT_FINITE,
                 "x[21, 3]");
    p.x[20][COLUMN_X] = p.y[23][1] = NAN;
    assert_ok(linreg_options_set_skip_missing(options, true));
    model = panel_fit_with(&p, options);
    assert_same_terms(model, expected, LINREG_TERM_T_VALUE, 0, 3, 1e-14);
    assert_same_overall(model, expected, 1e-14);
    assert_true(isnan(predict_at(model, 12, 1, 0)));
    linreg_model_free(model);
    linreg_model_free(expected);
    linreg_options_free(options);
    panel_free(&p);
}

static void described_levels_need_not_be_seen(void **state) {
    static const char *const firms[] = {"none", "p", "q"};
    static const double x[] = {0, 1, 1, 1, 2, 1, 0, 2, 1, 2, 2, 2}, y[] = {1, 3, 5, 11, 13, 15};
    (void)state;
    linreg_options *options;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_numeric(options, "x", 1));
    assert_ok(linreg_options_add_category(options, "firm", firms, 3));
    assert_ok(linreg_options_set_formula(options, "x | firm"));
    assert_ok(linreg_fit(linreg_row_major(x, 6, 2), linreg_vector(y, 6), options, &model));
    double out[3];
    assert_ok(linreg_model_fixed_effects(model, 0, 1, out, 3));
    assert_alike(out, (double[]){NAN, 1, 11}, 3, 1e-15);
    assert_close(stat_of(model, 0, LINREG_STAT_DF_RESIDUAL), 3, 0);
    assert_ok(linreg_predict(model, linreg_row_major((double[]){5, 0, 5, 2, 5, 7}, 3, 2), out, 3));
    assert_alike(out, (double[]){NAN, 21, NAN}, 3, 1e-15);
    linreg_model_free(model);
    assert_fails(linreg_fit(linreg_row_major((double[]){1, 1, 2, 7}, 2, 2), linreg_vector(y, 2),
                            options, &model),
                 LINREG_ERROR_ARGUMENT, "x[1, 1]");
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_those_written_out),
        cmocka_unit_test(ugly_columns_keep_their_digits),
        cmocka_unit_test(powers_of_years_are_fitted_about_an_origin),
        cmocka_unit_test(effects_are_the_indicators_coefficients),
        cmocka_unit_test(explained_features_are_dependent),
        cmocka_unit_test(an_exact_fit_has_no_residual),
        cmocka_unit_test(connected_parts_are_counted),
        cmocka_unit_test(three_columns_have_exact_degrees_of_freedom),
        cmocka_unit_test(a_poorly_mixed_panel_converges),
        cmocka_unit_test(a_model_says_if_it_stopped_short),
        cmocka_unit_test(threads_and_files_keep_the_bits),
        cmocka_unit_test(missing_cells_are_refused_or_skipped),
        cmocka_unit_test(described_levels_need_not_be_seen),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
