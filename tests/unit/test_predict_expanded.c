/* Prediction from expanded designs, against each coefficient times the feature that it names. */
#include "panels.h"

static void check_predictions(const panel *p, const linreg_model *model, size_t step) {
    double *predicted = calloc(p->rows * PANEL_TARGETS, sizeof *predicted);
    assert_ok(linreg_predict(model, panel_x(p), predicted, p->rows * PANEL_TARGETS));
    for (size_t i = 0; i < p->rows; i += step) {
        double alone[PANEL_TARGETS];
        assert_ok(linreg_predict(model, linreg_row_major(p->x[i], 1, PANEL_COLUMNS), alone,
                                 PANEL_TARGETS));
        for (size_t target = 0; target < PANEL_TARGETS; target++) {
            double sum = linreg_model_intercept(model, target), size = fabs(sum);
            for (size_t j = 0; j < linreg_model_features(model); j++) {
                const double term = linreg_model_coefficients(model, target)[j] *
                                    value_by_name(linreg_model_term_name(model, 1 + j), p->x[i]);
                sum += term;
                size += fabs(term);
            }
            assert_true(fabs(predicted[i * PANEL_TARGETS + target] - sum) <= 1e-14 * size);
            assert_true(fabs(alone[target] - sum) <= 1e-14 * size);
        }
    }
    free(predicted);
}

static void every_kind_of_part_is_added(void **state) {
    static const char *const formulas[] = {
        "1",
        "z + x",
        "x + z + b + c + I(x^2) + I(x^3) + a + x:z + I(z^2) + a:b",
        "0 + factor(a) + x",
        "x * z * factor(b) * factor(c)",
        "factor(c):I(x^2):factor(b):z + a"};
    (void)state;
    for (size_t k = 0; k < 2 * sizeof formulas / sizeof *formulas; k++) {
        panel p = panel_make((panel){600, {9, 4, 3}, .seed = k});
        for (size_t i = 0; k % 2 && i < p.rows; i++)
            p.x[i][COLUMN_X] += 100; /* so the model predicts about the means */
        linreg_model *model = panel_fit(&p, formulas[k / 2]);
        check_predictions(&p, model, 7);
        linreg_model_free(model);
        panel_free(&p);
    }
}

static void a_large_batch_is_shared_out_and_checked(void **state) {
    (void)state;
    panel p = panel_make((panel){120001, {30, 4, 3}, .seed = 20});
    linreg_model *model = panel_fit(&(panel){2000, .x = p.x, .y = p.y}, "x + z + factor(a)");
    check_predictions(&p, model, 1000);
    p.x[70000][COLUMN_A] = p.x[110000][COLUMN_A] = 30;
    assert_fails(linreg_predict(model, panel_x(&p), p.y[0], p.rows * PANEL_TARGETS),
                 LINREG_ERROR_ARGUMENT, "x[70000, 2]");
    linreg_model_free(model);
    panel_free(&p);
}

static void a_bad_cell_spoils_its_own_row(void **state) {
    (void)state;
    panel p = panel_make((panel){200, {5, 4, 3}, .seed = 30});
    for (size_t skip = 0; skip < 2; skip++) {
        linreg_options *options = panel_options("log(z) + factor(a) + x:factor(a) + x");
        assert_ok(linreg_options_set_skip_missing(options, skip));
        linreg_model *model = panel_fit_with(&p, options);
        /* A good row, a missing level, a missing number, a new level and no logarithm. */
        const double rows[5][PANEL_COLUMNS] = {
            {1, 2, 3, NAN, NAN}, {1, 2, NAN}, {NAN, 2, 0}, {1, 2, 9}, {1, 0, 3}};
        double out[5 * PANEL_TARGETS];
        assert_ok(
            linreg_predict(model, linreg_row_major(rows[0], skip ? 5 : 3, PANEL_COLUMNS), out, 10));
        for (size_t cell = 0; cell < (skip ? 10 : 6); cell++)
            assert_int_equal(isnan(out[cell]) != 0, cell >= PANEL_TARGETS);
        for (size_t i = 3; !skip && i < 5; i++) {
            assert_int_not_equal(
                linreg_predict(model, linreg_row_major(rows[i], 1, PANEL_COLUMNS), out, 2),
                LINREG_OK);
            assert_int_equal(linreg_last_error_column(), i == 3 ? COLUMN_A : COLUMN_Z);
        }
        linreg_model_free(model);
        linreg_options_free(options);
    }
    panel_free(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_part_is_added),
                                       cmocka_unit_test(a_large_batch_is_shared_out_and_checked),
                                       cmocka_unit_test(a_bad_cell_spoils_its_own_row)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
