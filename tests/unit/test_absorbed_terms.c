/* Absorbed slopes and pairs, the exact rank and open predictions, against the model written out. */
#include "panels.h"
#include "saved.h"

#include <stdio.h>

/* Absorbed terms, and the same as features. */
static const char *const cases[][2] = {
    {"a[z]", "factor(a) + factor(a):z"},
    {"a[[z]]", "factor(a):z"},
    {"a[z] + b", "factor(a) + factor(b) + factor(a):z"},
    {"a + b[z]", "factor(a) + factor(b) + factor(b):z"},
    {"a[b] + b", "factor(a) + factor(b) + factor(a):b"},
    {"a[b, z]", "factor(a) + factor(a):b + factor(a):z"},
    {"a[z, I(z^2)] + b", "factor(a) + factor(b) + factor(a):z + factor(a):I(z^2)"},
    {"a[[b]] + c[[z]]", "factor(a):b + factor(c):z"},
    {"a[c] + b[c] + c", "factor(a) + factor(b) + factor(c) + factor(a):c + factor(b):c"},
    {"a + b + c", "factor(a) + factor(b) + factor(c)"},
    {"a^b + a^c + b^c", "factor(a):factor(b) + factor(a):factor(c) + factor(b):factor(c)"},
    {"a^c[z] + b", "factor(b) + factor(a):factor(c) + factor(a):factor(c):z"}};

static linreg_model *fit_with(const panel *p, const char *left, const char *right) {
    char formula[200];
    (void)snprintf(formula, sizeof formula, "%s%s", left, right);
    return panel_fit(p, formula);
}

static linreg_model *loaded_copy(const linreg_model *model) {
    const saved file = saved_model(model);
    linreg_model *copy;
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &copy));
    free(file.bytes);
    return copy;
}

static linreg_model *fit_loaded(const panel *p, const char *left, const char *right) {
    linreg_model *model = fit_with(p, left, right), *copy = loaded_copy(model);
    linreg_model_free(model);
    return copy;
}

/* A confidence interval is NaN just where the data doesn't determine the prediction. */
static void compare_at(const panel *points, const linreg_model *model,
                       const linreg_model *expected) {
    const size_t count = points->rows * PANEL_TARGETS;
    double *own = calloc(6 * count + 1, sizeof *own), *other = own + 3 * count;
    linreg_model *copy = loaded_copy(model);
    assert_ok(linreg_predict(copy, panel_x(points), own, count));
    assert_fails(linreg_predict_intervals(copy, LINREG_INTERVAL_CONFIDENCE, 0.9, panel_x(points),
                                          linreg_none(), other, other + count, count),
                 LINREG_ERROR_LIMIT, "no file holds");
    linreg_model_free(copy);
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_CONFIDENCE, 0.9, panel_x(points),
                                       linreg_none(), own + count, own + 2 * count, count));
    assert_ok(linreg_predict_intervals(expected, LINREG_INTERVAL_CONFIDENCE, 0.9, panel_x(points),
                                       linreg_none(), other + count, other + 2 * count, count));
    for (size_t k = 0; k < count; k++)
        other[k] = (other[count + k] + other[2 * count + k]) / 2;
    assert_alike(own, other, 3 * count, 1e-8);
    free(own);
}

/* Points at the rows' levels in new combinations, with old and new numbers. */
static panel mix_rows(const panel *p, uint64_t seed) {
    panel points = panel_make((panel){p->rows, {1, 1, 1}, .seed = seed});
    for (size_t i = 0; i < p->rows; i++)
        for (size_t j = COLUMN_Z; j < PANEL_COLUMNS; j++) {
            size_t row =
                random_uniform(&seed) < 0.7 ? i : (size_t)(random_uniform(&seed) * (double)p->rows);
            while (p->weights && p->weights[row] == 0)
                row = (row + 1) % p->rows;
            points.x[i][j] = p->x[row][j];
        }
    return points;
}

/* With few rows for each level there are lone rows, constant numbers and many dependences. */
static void terms_are_those_written_out(void **state) {
    (void)state;
    const char *asked = getenv("PANEL_SEEDS");
    const size_t seeds = asked ? strtoul(asked, NULL, 10) : 6;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        panel p =
            panel_make((panel){40 + 30 * (seed % 3), {14, 5, 3}, (double)(seed % 2), .seed = seed});
        for (size_t i = 0; i < p.rows; i++)
            p.x[i][COLUMN_Z] = seed % 4 < 2 ? round(p.x[i][COLUMN_Z]) : p.x[i][COLUMN_Z] / 10;
        panel points = mix_rows(&p, seed);
        for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
            linreg_model *model = fit_with(&p, "x | ", cases[k][0]),
                         *expected = fit_loaded(&p, "x + ", cases[k][1]);
            if (linreg_model_rank(model) != linreg_model_rank(expected))
                print_message("%s, seed %d\n", cases[k][0], (int)seed);
            assert_int_equal(linreg_model_rank(model), linreg_model_rank(expected));
            assert_true(linreg_model_converged(model));
            if (stat_of(model, 0, LINREG_STAT_DF_RESIDUAL) > 0) {
                assert_same_overall(model, expected, 1e-9);
                assert_same_terms(model, expected, LINREG_TERM_P_VALUE, 1, 2, 1e-8);
                assert_same_rows(&p, model, expected, panel_x(&p), LINREG_ROW_LEVERAGE, 1e-8);
                compare_at(&points, model, expected);
            }
            linreg_model_free(model);
            linreg_model_free(expected);
        }
        panel_free(&points);
        panel_free(&p);
    }
}

static void slopes_can_be_read(void **state) {
    (void)state;
    panel p = panel_make((panel){13, {1, 1, 1}, .seed = 1});
    for (size_t i = 0; i < p.rows; i++) { /* the last level has one row */
        const double a = floor((double)i / 4), z = 2000 + (double)(i % 4), x = (double)(i * i % 7);
        memcpy(p.x[i], (double[]){x, z, a, 7, 0}, sizeof p.x[i]);
        p.y[i][0] = 2 * x + 10 * a + (a - 1) * z;
    }
    linreg_model *model = fit_loaded(&p, "x | ", "a^b[z]");
    double out[4];
    assert_int_equal(linreg_model_absorbed_terms(model), 2);
    assert_string_equal(linreg_model_absorbed_name(model, 1), "a^b[[z]]");
    assert_string_equal(linreg_model_level_name(model, linreg_model_absorbed_column(model, 1), 2),
                        "2_7");
    assert_null(linreg_model_absorbed_name(model, 2));
    assert_ok(linreg_model_absorbed_effects(model, 0, 0, out, 4));
    assert_alike(out, (double[]){0, 10, 20, 4030}, 4, 1e-15);
    assert_ok(linreg_model_absorbed_effects(model, 0, 1, out, 4));
    assert_alike(out, (double[]){-1, 0, 1, NAN}, 4, 1e-15);
    assert_close(stat_of(model, 0, LINREG_STAT_SIGMA), 0, 0);
    assert_fails(linreg_model_absorbed_effects(model, 0, 2, out, 4), LINREG_ERROR_ARGUMENT,
                 "no absorbed term 2");
    linreg_model_free(model);

    model = fit_loaded(&p, "x | ", "a[[z]]");
    linreg_model *expected = fit_loaded(&p, "x + ", "factor(a):z");
    assert_int_equal(linreg_model_absorbed_terms(model), 1);
    assert_close(linreg_model_intercept(model, 0), linreg_model_intercept(expected, 0), 1e-10);
    linreg_model_free(model);
    linreg_model_free(expected);
    model = fit_with(&p, "0 + x | ", "a[[z]]");
    expected = fit_loaded(&p, "0 + x + ", "factor(a):z");
    assert_same_terms(model, expected, LINREG_TERM_T_VALUE, 1, 2, 1e-10);
    compare_at(&p, model, expected);
    linreg_model_free(model);
    linreg_model_free(expected);
    p.x[3][COLUMN_Z] = INFINITY;
    linreg_options *options = panel_options("x | a[z]");
    assert_fails(linreg_fit(panel_x(&p), panel_y(&p), options, &model), LINREG_ERROR_NOT_FINITE,
                 "x[3, 1]");
    linreg_options_free(options);
    panel_free(&p);
}

/* Each level has the curve (a - 1) d^2 + d in the time d since its own start. */
static void powers_of_a_slope_are_about_each_level(void **state) {
    (void)state;
    panel p = panel_make((panel){24, {1, 1, 1}, .seed = 1});
    static const double starts[] = {1000, 1.7e9, 1.7e9};
    static const char *const terms[] = {"a[z, I(z^2)]", "a[z, I(z^2)]", "a[z, I(z * z)]"};
    for (size_t k = 0; k < 3; k++) {
        for (size_t i = 0; i < p.rows; i++) {
            const double a = floor((double)i / 8), d = (double)(i % 8), x = (double)(i * i * i % 7);
            memcpy(p.x[i], (double[]){x, starts[k] * (1 + a) + d, a, 7, 0}, sizeof p.x[i]);
            p.y[i][0] = 2 * x + (a - 1) * d * d + d;
        }
        linreg_model *model = fit_loaded(&p, "x | ", terms[k]);
        double out[24 * PANEL_TARGETS];
        assert_int_equal(linreg_model_rank(model), 10);
        assert_close(linreg_model_coefficients(model, 0)[0], 2, 1e-15);
        assert_ok(linreg_predict(model, panel_x(&p), out, p.rows * PANEL_TARGETS));
        for (size_t i = 0; i < p.rows; i++)
            assert_true(fabs(out[i * PANEL_TARGETS] - p.y[i][0]) < 1e-13);
        const double t = 3 * starts[k], of_last[] = {t * t - t, 1 - 2 * t, 1};
        for (size_t term = 0; term < 3; term++) {
            assert_ok(linreg_model_absorbed_effects(model, 0, term, out, 3));
            assert_close(out[2], of_last[term], 1e-14);
        }
        linreg_model_free(model);
    }
    linreg_model *model;
    linreg_options *options = panel_options("x | a[z, I(z * (z + 1))]");
    assert_fails(linreg_fit(panel_x(&p), panel_y(&p), options, &model), LINREG_ERROR_DEPENDENT,
                 "rounding would decide");
    linreg_options_free(options);
    panel_free(&p);
}

static double p_value_of(size_t rows, const double (*cells)[6], const char *absorbed, double df) {
    panel p = panel_make((panel){rows, {1, 1, 1}, .seed = 1});
    for (size_t i = 0; i < rows; i++) {
        memcpy(p.x[i], cells[i], sizeof p.x[i]);
        p.y[i][0] = cells[i][PANEL_COLUMNS];
    }
    linreg_model *model = fit_loaded(&p, "x | ", absorbed);
    double values[2];
    assert_close(stat_of(model, 0, LINREG_STAT_DF_RESIDUAL), df, 0);
    assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_P_VALUE, values, 2));
    linreg_model_free(model);
    panel_free(&p);
    return values[1];
}

/* With t = 6.5 / 2.5980762114 on 1 degree of freedom, p follows from Cauchy's distribution. */
static void dependences_among_three_columns_are_counted(void **state) {
    (void)state;
    static const double sums[][6] = {{1, 0, 0, 0, 0, 2},  {4, 0, 0, 1, 1, 9}, {2, 0, 1, 1, 0, 3},
                                     {7, 0, 1, 2, 1, 14}, {3, 0, 0, 0, 0, 7}, {9, 0, 0, 1, 1, 17},
                                     {5, 0, 1, 1, 0, 10}, {8, 0, 1, 2, 1, 17}};
    assert_close(p_value_of(8, sums, "a + b + c", 3), 0.0040837565, 1e-7);
    static const double pairs[][6] = {{1, 0, 0, 0, 0, 3}, {0, 0, 0, 0, 1, 1}, {0, 0, 0, 0, 2, 4},
                                      {0, 0, 0, 1, 0, 1}, {0, 0, 0, 1, 1, 5}, {0, 0, 0, 1, 2, 9},
                                      {0, 0, 1, 0, 0, 2}, {0, 0, 1, 0, 1, 6}, {0, 0, 1, 0, 2, 5},
                                      {0, 0, 1, 1, 0, 3}, {0, 0, 1, 1, 1, 5}, {0, 0, 1, 1, 2, 8}};
    assert_close(p_value_of(12, pairs, "a^c + b^c + a^b", 1),
                 atan(2.5980762114 / 6.5) / atan(1) / 2, 1e-9);
}

static size_t count_levels(const linreg_model *model) {
    size_t levels = 0;
    for (size_t term = 0; term < linreg_model_absorbed_terms(model); term++)
        levels += linreg_model_levels(model, linreg_model_absorbed_column(model, term));
    return levels;
}

/* Random levels make the elimination's expressions long. Each level of c has the sum of the classes
   of its rows' a and b, so that one dependence is beyond the pairs. */
static void a_large_random_panel_has_its_exact_rank(void **state) {
    (void)state;
    panel p = panel_make((panel){30000, {3000, 3000, 1000}, .seed = 5});
    for (size_t i = 0; i < p.rows; i++)
        p.x[i][COLUMN_C] =
            3 * p.x[i][COLUMN_C] + fmod(p.x[i][COLUMN_A], 2) + fmod(p.x[i][COLUMN_B], 2);
    linreg_model *model = panel_fit(&p, "x | a + b + c");
    assert_int_equal(linreg_model_rank(model), 1 + count_levels(model) - 3);
    p.x[0][COLUMN_C] = p.x[0][COLUMN_C] + (fmod(p.x[0][COLUMN_C], 3) == 1 ? 1 : -1);
    double out[4];
    assert_ok(linreg_predict(model, linreg_row_major(p.x[0], 2, PANEL_COLUMNS), out, 4));
    assert_true(isnan(out[0]) && isnan(out[1]) && isfinite(out[2]));
    linreg_model_free(model);
    panel_free(&p);
}

static void explained_features_leave_predictions_open(void **state) {
    (void)state;
    panel p = panel_make((panel){60, {6, 1, 1}, .seed = 6});
    for (size_t i = 0; i < p.rows; i++) {
        p.x[i][COLUMN_B] = p.x[i][COLUMN_A] * p.x[i][COLUMN_A] + 1e9;
        p.x[i][COLUMN_C] = p.x[i][COLUMN_X] + p.x[i][COLUMN_A];
        p.x[i][COLUMN_Z] = 2 * p.x[i][COLUMN_X] + 1;
    }
    static const struct {
        const char *features;
        size_t moved;
        bool open;
    } trials[] = {{"x + b", COLUMN_B, true},
                  {"x + b", COLUMN_X, false},
                  {"x + c", COLUMN_C, true},
                  {"x + z", COLUMN_Z, false},
                  {"x + z + b", COLUMN_Z, false},
                  {"b", COLUMN_B, true},
                  {"x + offset(z) + b", COLUMN_B, true}};
    for (size_t k = 0; k < sizeof trials / sizeof *trials; k++) {
        linreg_model *model = fit_loaded(&p, trials[k].features, " | a");
        double out[60 * PANEL_TARGETS];
        p.x[0][trials[k].moved] += 1;
        assert_ok(linreg_predict(model, panel_x(&p), out, p.rows * PANEL_TARGETS));
        p.x[0][trials[k].moved] -= 1;
        for (size_t cell = 0; cell < p.rows * PANEL_TARGETS; cell++)
            assert_int_equal(isnan(out[cell]) != 0, trials[k].open && cell < PANEL_TARGETS);
        linreg_model_free(model);
    }
    panel_free(&p);
}

/* Level 0 of c has rows of weight 0 alone, so level 1 stands in for it. */
static void an_empty_baseline_is_replaced(void **state) {
    (void)state;
    panel p = panel_make((panel){120, {6, 1, 4}, 1, .seed = 7});
    for (size_t i = 0; i < p.rows; i++)
        p.weights[i] *= p.x[i][COLUMN_C] > 0;
    linreg_model *models[2];
    for (size_t k = 0; k < 2; k++) {
        linreg_options *options;
        assert_ok(linreg_options_new(&options));
        for (size_t j = 0; j < COLUMN_C; j++)
            assert_ok(linreg_options_add_numeric(options, (char[]){panel_names[j], 0}, 1));
        assert_ok(
            linreg_options_add_category(options, "c", (const char *[]){"p", "q", "r", "s"}, 4));
        assert_ok(linreg_options_set_formula(options, k ? "x + c + factor(a)" : "x + c | a"));
        models[k] = panel_fit_with(&p, options);
        linreg_options_free(options);
    }
    assert_same_terms(models[0], models[1], LINREG_TERM_ESTIMATE, 1, 5, 1e-12);
    assert_same_terms(models[0], models[1], LINREG_TERM_STD_ERROR, 1, 5, 1e-11);
    double out[120 * PANEL_TARGETS];
    assert_ok(linreg_predict(models[0], panel_x(&p), out, p.rows * PANEL_TARGETS));
    for (size_t i = 0; i < p.rows; i++)
        assert_int_equal(isnan(out[i * PANEL_TARGETS]) != 0, p.x[i][COLUMN_C] == 0);
    linreg_model_free(models[0]);
    linreg_model_free(models[1]);
    panel_free(&p);
}

/* Stochastic descent reads rows in any order, and each must lose its own effects. */
static void selected_rows_lose_their_own_effects(void **state) {
    (void)state;
    panel p = panel_make((panel){400, {20, 5, 1}, 1, .seed = 8});
    linreg_options *options = panel_options("x | a[z] + b");
    linreg_model *expected = panel_fit_with(&p, options);
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_SGD));
    linreg_model *model = panel_fit_with(&p, options);
    assert_same_terms(model, expected, LINREG_TERM_ESTIMATE, 1, 2, 1e-2);
    linreg_model_free(model);
    linreg_model_free(expected);
    linreg_options_free(options);
    panel_free(&p);
}

static void large_terms_are_refused(void **state) {
    (void)state;
    panel p = panel_make((panel){12000, {6000, 6000, 1}, .seed = 9});
    for (size_t i = 0; i < p.rows; i++)
        p.x[i][COLUMN_A] = p.x[i][COLUMN_B] = floor((double)i / 2);
    linreg_model *model;
    linreg_options *options = panel_options("x | a + b");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3));
    assert_fails(linreg_fit(panel_x(&p), panel_y(&p), options, &model), LINREG_ERROR_LIMIT,
                 "6000 levels");
    char formula[400] = "x | c[z";
    for (int power = 2; power <= 16; power++)
        (void)snprintf(formula + strlen(formula), 20, ", I(z + %d)%s", power,
                       power == 16 ? "]" : "");
    assert_ok(linreg_options_set_formula(options, formula));
    assert_fails(linreg_fit(panel_x(&p), panel_y(&p), options, &model), LINREG_ERROR_LIMIT,
                 "17 effects");
    linreg_options_free(options);
    panel_free(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_are_those_written_out),
        cmocka_unit_test(slopes_can_be_read),
        cmocka_unit_test(powers_of_a_slope_are_about_each_level),
        cmocka_unit_test(dependences_among_three_columns_are_counted),
        cmocka_unit_test(a_large_random_panel_has_its_exact_rank),
        cmocka_unit_test(explained_features_leave_predictions_open),
        cmocka_unit_test(an_empty_baseline_is_replaced),
        cmocka_unit_test(selected_rows_lose_their_own_effects),
        cmocka_unit_test(large_terms_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
