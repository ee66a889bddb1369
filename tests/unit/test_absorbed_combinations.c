/* Absorbed effects with the library's other abilities, and on many tiny, odd panels. */
#include "panels.h"

static linreg_model *reloaded(linreg_model *model) {
    static char bytes[1 << 16];
    size_t length;
    assert_ok(linreg_model_to_bytes(model, bytes, sizeof bytes, &length));
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(bytes, length, &model));
    return model;
}

/* So few rows leave parts, lone levels, explained features and no freedom, in every mixture. */
static void tiny_panels_have_the_rank_and_residuals_of_lm(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 600; seed++) {
        panel p = panel_make((panel){
            1 + seed % 24, {1 + seed % 11, 1 + seed % 7, 2}, seed % 5 ? 0 : 3, .seed = seed});
        for (size_t i = 0; i < p.rows; i++) {
            p.x[i][COLUMN_X] = seed % 3 ? p.x[i][COLUMN_X] : p.x[i][COLUMN_C];
            p.x[i][COLUMN_Z] = seed % 4 ? p.x[i][COLUMN_Z] : 0.1;
        }
        linreg_model *model = reloaded(panel_fit(&p, seed % 2 ? "x + z | a + b" : "x + z | b + a"));
        linreg_model *expected = panel_fit(&p, "x + z + factor(a) + factor(b)");
        assert_true(linreg_model_converged(model));
        assert_int_equal(linreg_model_rank(model), linreg_model_rank(expected));
        double predicted[2][24 * PANEL_TARGETS];
        for (size_t i = 0; p.weights && i < p.rows; i++)
            if (p.weights[i] == 0)
                memcpy(p.x[i], p.x[0], sizeof p.x[0]);
        assert_ok(linreg_predict(model, panel_x(&p), predicted[0], 24 * PANEL_TARGETS));
        assert_ok(linreg_predict(expected, panel_x(&p), predicted[1], 24 * PANEL_TARGETS));
        assert_alike(predicted[0], predicted[1], p.rows * PANEL_TARGETS, 1e-11);
        for (size_t term = 1; term < 3; term++) {
            const bool estimable =
                linreg_model_term_state(expected, term) == LINREG_STATE_INDEPENDENT;
            assert_int_equal(linreg_model_term_state(model, term) == LINREG_STATE_INDEPENDENT,
                             estimable);
            if (estimable)
                assert_same_terms(model, expected, LINREG_TERM_STD_ERROR, term, term + 1, 1e-10);
        }
        char text[4000];
        assert_ok(linreg_model_summary(model, 0, text, sizeof text, NULL));
        linreg_model_free(model);
        linreg_model_free(expected);
        panel_free(&p);
    }
}

/* Each level has two rows. With D their differences, w = D' (D D' + 2 alpha I)^-1 d for y's d. Here
   D is [I I I] and d is (5, 10), so with an alpha of 1 the coefficients are 1 and 2 in turn. */
static void a_ridge_with_more_features_than_rows_can_be_loaded(void **state) {
    (void)state;
    const double x[4][7] = {{0}, {1, 0, 1, 0, 1, 0, 0}, {[6] = 1}, {0, 1, 0, 1, 0, 1, 1}};
    const double y[] = {0, 5, 20, 30}, expected[] = {1, 4, 22, 28};
    const linreg_matrix rows = linreg_row_major(x[0], 4, 7);
    linreg_options *options;
    linreg_model *model;
    double predicted[4];
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_formula(options, ". | x6"));
    assert_ok(linreg_options_set_ridge(options, 1));
    assert_ok(linreg_fit(rows, linreg_vector(y, 4), options, &model));
    assert_int_equal(linreg_model_rank(model), 6 + 2);
    model = reloaded(model);
    assert_int_equal(linreg_model_rank(model), 6 + 2);
    assert_ok(linreg_predict(model, rows, predicted, 4));
    assert_alike(predicted, expected, 4, 1e-14);
    linreg_model_free(model);
    linreg_options_free(options);
}

static void assert_same_test(linreg_test actual, linreg_test expected) {
    assert_close(actual.f, expected.f, 1e-11);
    assert_close(actual.df1, expected.df1, 0);
    assert_close(actual.df2, expected.df2, 0);
}

static void tests_take_the_effects_first(void **state) {
    (void)state;
    panel p = panel_make((panel){400, {15, 4, 3}, 1, .seed = 1});
    linreg_model *model = panel_fit(&p, "x * z + factor(c) | a + b"),
                 *smaller = panel_fit(&p, "x | a");
    linreg_model *expected = panel_fit(&p, "factor(a) + factor(b) + x * z + factor(c)");
    linreg_model *expected_smaller = panel_fit(&p, "x + factor(a)");
    linreg_test tests[6], wanted[6];
    for (int kind = 0; kind < 2; kind++) {
        assert_ok(linreg_model_anova(model, 1, (linreg_anova)kind, tests, NULL, 6));
        assert_ok(linreg_model_anova(expected, 1, (linreg_anova)kind, wanted, NULL, 6));
        for (size_t part = 0; part < 4; part++)
            assert_same_test(tests[part], wanted[2 + part]);
    }
    assert_ok(linreg_model_compare(smaller, model, 0, tests));
    assert_ok(linreg_model_compare(expected_smaller, expected, 0, wanted));
    assert_same_test(tests[0], wanted[0]);
    double errors[2];
    const double contrasts[2][6] = {{0, 1, -1}, {1, 1}};
    assert_ok(linreg_model_contrast_stats(model, 0, linreg_row_major(contrasts[0], 2, 6),
                                          LINREG_TERM_STD_ERROR, errors, 2));
    assert_true(errors[0] > 0 && isnan(errors[1]));
    linreg_model_free(model);
    linreg_model_free(smaller);
    linreg_model_free(expected);
    linreg_model_free(expected_smaller);
    panel_free(&p);
}

static void covariances_are_those_written_out(void **state) {
    static const linreg_covariance kinds[] = {LINREG_COVARIANCE_NONE, LINREG_COVARIANCE_KNOWN,
                                              LINREG_COVARIANCE_HC0, LINREG_COVARIANCE_HC1};
    (void)state;
    panel p = panel_make((panel){500, {15, 4, 3}, 1, .seed = 2});
    for (size_t i = 0; i < p.rows; i++)
        p.x[i][COLUMN_Z] += 2000;
    for (size_t k = 0; k < 4; k++) {
        linreg_model *models[2];
        for (size_t m = 0; m < 2; m++) {
            linreg_options *options = panel_options(m ? "x + z + I(z^2) + factor(a) + factor(b)"
                                                      : "x + z + I(z^2) | a + b");
            assert_ok(linreg_options_set_covariance(options, kinds[k]));
            models[m] = reloaded(panel_fit_with(&p, options));
            linreg_options_free(options);
        }
        assert_int_equal(linreg_model_rank(models[0]), linreg_model_rank(models[1]));
        assert_same_terms(models[0], models[1], k ? LINREG_TERM_T_VALUE : LINREG_TERM_ESTIMATE, 1,
                          4, 1e-10);
        assert_close(stat_of(models[0], 0, LINREG_STAT_R2), stat_of(models[1], 0, LINREG_STAT_R2),
                     1e-13);
        linreg_model_free(models[0]);
        linreg_model_free(models[1]);
    }
    panel_free(&p);
}

static void units_and_views_change_nothing(void **state) {
    (void)state;
    panel p = panel_make((panel){5000, {40, 6, 2}, .seed = 3});
    linreg_model *expected = panel_fit(&p, "x + z | a + b"), *model;
    int64_t *ids = calloc(p.rows, sizeof *ids);
    for (size_t i = 0; i < p.rows; i++)
        ids[i] = (INT64_C(1) << 60) + (int64_t)p.x[i][COLUMN_A];
    const linreg_matrix parts[] = {linreg_select_columns(panel_x(&p), (size_t[]){0, 1}, 2),
                                   linreg_column(LINREG_TYPE_I64, ids, p.rows, sizeof *ids),
                                   linreg_select_columns(panel_x(&p), (size_t[]){3, 4}, 2)};
    linreg_options *options;
    assert_ok(linreg_model_options(expected, &options));
    assert_ok(linreg_fit(linreg_join(parts, 3), panel_y(&p), options, &model));
    assert_same_terms(model, expected, LINREG_TERM_T_VALUE, 0, 3, 0);
    linreg_model_free(model);
    for (size_t k = 0; k < 2; k++) {
        const double unit = k ? 0x1p-1000 : 0x1p500;
        for (size_t i = 0; i < p.rows; i++) {
            p.x[i][COLUMN_X] *= unit;
            p.y[i][0] *= unit;
            p.y[i][1] *= unit;
        }
        model = panel_fit_with(&p, options);
        assert_same_terms(model, expected, LINREG_TERM_T_VALUE, 0, 3, 1e-14);
        assert_close(stat_of(model, 1, LINREG_STAT_R2_WITHIN),
                     stat_of(expected, 1, LINREG_STAT_R2_WITHIN), 1e-14);
        linreg_model_free(model);
    }
    linreg_model_free(expected);
    linreg_options_free(options);
    free(ids);
    panel_free(&p);
}

/* Sums of repeated values round the same way again and again, and here they aren't refined. */
static void long_sums_leave_the_coefficients_exact(void **state) {
    (void)state;
    panel p = panel_make((panel){150000, {30, 2, 2}, .seed = 4});
    for (size_t i = 0; i < p.rows; i++) {
        p.x[i][COLUMN_Z] = 0.1 * p.x[i][COLUMN_C] + 7.7 * p.x[i][COLUMN_B];
        p.y[i][1] = 0.3 * round(p.y[i][0]) + 33.3 * p.x[i][COLUMN_B];
    }
    for (size_t k = 0; k < 2; k++) {
        linreg_model *model = panel_fit(&p, k ? "x + z | a + b" : "x + z | b");
        linreg_model *expected = panel_fit(&p, k ? "x + z + factor(a) + factor(b)" : "x + z + b");
        assert_same_terms(model, expected, LINREG_TERM_ESTIMATE, 1, 3, 1e-15);
        assert_same_rows(&p, model, expected, panel_x(&p), LINREG_ROW_RESIDUAL, 1e-10);
        linreg_model_free(model);
        linreg_model_free(expected);
    }
    panel_free(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_panels_have_the_rank_and_residuals_of_lm),
        cmocka_unit_test(a_ridge_with_more_features_than_rows_can_be_loaded),
        cmocka_unit_test(tests_take_the_effects_first),
        cmocka_unit_test(covariances_are_those_written_out),
        cmocka_unit_test(units_and_views_change_nothing),
        cmocka_unit_test(long_sums_leave_the_coefficients_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
