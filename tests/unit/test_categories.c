/* Categories that are fitted by their entries, against the same indicators as plain columns. */
#include "panels.h"

#include "rows/entries.h"
#include "run/fit/training.h"

#include <stdio.h>

static bool goes_by_entries(const panel *p, const linreg_options *options) {
    const linreg_matrix x = panel_x(p), y = panel_y(p), weights = panel_weights(p);
    lr_arena arena;
    lr_training training;
    lr_arena_init(&arena);
    assert_ok(lr_open_training(&arena, options, &x, &y, &weights, &training));
    const bool suits = lr_suits_entries(&training.data);
    lr_arena_free(&arena);
    return suits;
}

typedef struct {
    linreg_options *options, *plain;
    linreg_model *model, *expected;
    written_out all;
} pair;

static pair fit_both(const panel *p, const char *formula, void (*set)(linreg_options *)) {
    pair both = {.options = panel_options(formula)};
    assert_ok(linreg_options_new(&both.plain));
    assert_ok(linreg_options_set_intercept(both.plain, formula[0] != '0'));
    if (set) {
        set(both.options);
        set(both.plain);
    }
    assert_true(goes_by_entries(p, both.options));
    both.model = panel_fit_with(p, both.options);
    both.all = write_out(p, both.model, "");
    assert_ok(linreg_fit_weighted(both.all.view, panel_y(p), panel_weights(p), both.plain,
                                  &both.expected));
    return both;
}

static void free_both(pair *both) {
    linreg_options_free(both->options);
    linreg_options_free(both->plain);
    linreg_model_free(both->model);
    linreg_model_free(both->expected);
    free(both->all.cells);
}

static void assert_same_coefficients(const pair *both, double tolerance) {
    for (size_t target = 0; target < PANEL_TARGETS; target++)
        assert_alike(linreg_model_coefficients(both->model, target),
                     linreg_model_coefficients(both->expected, target), both->all.cols, tolerance);
}

/* Dependent features share their coefficients in plain double, so those have fewer digits. */
static void check_formula(const panel *p, const char *formula, bool dependent) {
    pair both = fit_both(p, formula, NULL);
    const size_t terms = 1 + both.all.cols;
    if (dependent)
        assert_same_coefficients(&both, 1e-10);
    else
        assert_same_terms(both.model, both.expected, LINREG_TERM_ESTIMATE, 0, terms, 1e-15);
    for (size_t term = 0; term < terms; term++)
        assert_int_equal(linreg_model_term_state(both.model, term),
                         linreg_model_term_state(both.expected, term));
    assert_same_terms(both.model, both.expected, LINREG_TERM_STD_ERROR, 0, terms, 1e-11);
    assert_same_terms(both.model, both.expected, LINREG_TERM_SD, 0, terms, 1e-13);
    assert_same_overall(both.model, both.expected, 1e-12);
    for (int stat = 0; stat <= LINREG_ROW_COOKS_DISTANCE; stat++)
        assert_same_rows(p, both.model, both.expected, both.all.view, (linreg_row_stat)stat, 1e-10);
    free_both(&both);
}

static void formulas_keep_every_figure(void **state) {
    static const char *const formulas[] = {
        "x + z + factor(a)",          "factor(a) + x + factor(b) + z",
        "factor(b) + factor(a)",      "0 + x + factor(a) + factor(b)",
        "x * factor(a) + z",          "factor(b) * factor(c) + factor(a)",
        "x:z + factor(a):x + I(z^2)", "factor(a) + factor(c):x:z + factor(c):I(x^2)"};
    (void)state;
    for (size_t k = 0; k < 2 * sizeof formulas / sizeof *formulas; k++) {
        panel p = panel_make((panel){1100, {44, 5, 3}, k % 2 ? 3 : 0, .seed = k});
        check_formula(&p, formulas[k / 2], false);
        panel_free(&p);
    }
}

static void dependent_and_lone_levels_are_found(void **state) {
    (void)state;
    for (size_t k = 0; k < 2; k++) {
        panel p = panel_make((panel){700, {40, 5, 3}, k ? 2 : 0, .seed = 20 + k});
        for (size_t i = 0; i < p.rows; i++) {
            p.x[i][COLUMN_B] = fmod(p.x[i][COLUMN_A], 5); /* nested */
            p.x[i][COLUMN_Z] = 0.1 * p.x[i][COLUMN_A];    /* the same within a level */
        }
        p.x[0][COLUMN_A] = 40; /* alone, with leverage 1 */
        check_formula(&p, "x + factor(a)", false);
        check_formula(&p, "x + z + factor(a) + factor(b)", true);
        check_formula(&p, "x + factor(a):factor(c)", true); /* with empty cells */
        panel_free(&p);
    }
}

static void offsets_outliers_and_rare_baselines_cost_no_digits(void **state) {
    (void)state;
    panel p = panel_make((panel){900, {40, 4, 2}, .seed = 30});
    for (size_t i = 0; i < p.rows; i++) {
        p.x[i][COLUMN_A] += i > 1; /* two rows are the whole baseline */
        p.x[i][COLUMN_Z] = 1.7e9 + 1e5 * p.x[i][COLUMN_B] + p.x[i][COLUMN_Z];
    }
    p.x[0][COLUMN_A] = p.x[1][COLUMN_A] = 0;
    p.x[7][COLUMN_X] = 999999;
    p.y[9][0] = 999999999;
    pair both = fit_both(&p, "x + z + factor(a) + factor(b)", NULL);
    assert_same_terms(both.model, both.expected, LINREG_TERM_ESTIMATE, 0, 1 + both.all.cols, 1e-15);
    assert_same_terms(both.model, both.expected, LINREG_TERM_STD_ERROR, 0, 1 + both.all.cols, 1e-9);
    assert_same_rows(&p, both.model, both.expected, both.all.view, LINREG_ROW_STUDENTIZED, 1e-10);
    assert_same_rows(&p, both.model, both.expected, both.all.view, LINREG_ROW_RESIDUAL, 1e-10);
    free_both(&both);
    panel_free(&p);
}

static void set_ridge(linreg_options *options) {
    assert_ok(linreg_options_set_ridge(options, 3));
}

static void set_lasso(linreg_options *options) {
    assert_ok(linreg_options_set_elastic_net(options, 0.003, 1));
    assert_ok(linreg_options_set_tolerance(options, 1e-12));
}

static void penalties_and_validation_agree(void **state) {
    (void)state;
    panel p = panel_make((panel){800, {40, 5, 3}, 1, .seed = 40});
    void (*const settings[])(linreg_options *) = {NULL, set_ridge, set_lasso};
    for (size_t k = 0; k < 3; k++) {
        pair both = fit_both(&p, "x + factor(a) + factor(b) * z", settings[k]);
        double score, expected;
        assert_same_coefficients(&both, k < 2 ? 1e-15 : 1e-5);
        assert_ok(linreg_cross_validate(LINREG_METRIC_MAE, 3, panel_x(&p), panel_y(&p),
                                        panel_weights(&p), both.options, &score));
        assert_ok(linreg_cross_validate(LINREG_METRIC_MAE, 3, both.all.view, panel_y(&p),
                                        panel_weights(&p), both.plain, &expected));
        assert_close(score, expected, k < 2 ? 1e-11 : 1e-5);
        if (k == 0) {
            assert_ok(linreg_leave_one_out(LINREG_METRIC_MSE, panel_x(&p), panel_y(&p),
                                           panel_weights(&p), both.options, &score));
            assert_ok(linreg_leave_one_out(LINREG_METRIC_MSE, both.all.view, panel_y(&p),
                                           panel_weights(&p), both.plain, &expected));
            assert_close(score, expected, 1e-11);
        }
        free_both(&both);
    }
    panel_free(&p);
}

enum {
    FIRMS = 40
};

/* The panel's columns, with `a` as a described category that has two levels more than it uses. */
static linreg_options *describe_firms(void) {
    char texts[FIRMS + 2][4];
    const char *levels[FIRMS + 2];
    for (size_t k = 0; k < FIRMS + 2; k++) {
        snprintf(texts[k], sizeof texts[k], "%zu", k);
        levels[k] = texts[k];
    }
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    for (size_t j = 0; j < PANEL_COLUMNS; j++)
        assert_ok(j == COLUMN_A ? linreg_options_add_category(options, "a", levels, FIRMS + 2)
                                : linreg_options_add_numeric(options, (char[]){panel_names[j], 0},
                                                             j == COLUMN_Z ? 2 : 1));
    return options;
}

static void empty_levels_and_baselines_are_set_aside(void **state) {
    (void)state;
    panel p = panel_make((panel){600, {FIRMS, 5, 3}, .seed = 50});
    linreg_model *expected = panel_fit(&p, "x + z + I(z^2) + factor(a) + b + c");
    for (size_t i = 0; i < p.rows; i++)
        p.x[i][COLUMN_A] += 1;
    linreg_options *options = describe_firms();
    assert_true(goes_by_entries(&p, options));
    linreg_model *model = panel_fit_with(&p, options);
    assert_same_overall(model, expected, 1e-13);
    const double *w = linreg_model_coefficients(model, 0);
    assert_true(w[3] == 0 && w[3 + FIRMS] == 0);
    assert_alike(w + 4, linreg_model_coefficients(expected, 0) + 3, FIRMS - 1, 1e-15);
    assert_int_equal(linreg_model_term_state(model, 4 + FIRMS), LINREG_STATE_CONSTANT);
    linreg_model_free(model);

    p.x[77][COLUMN_A] = 2.5;
    p.x[300][COLUMN_X] = NAN;
    assert_fails(linreg_fit(panel_x(&p), panel_y(&p), options, &model), LINREG_ERROR_ARGUMENT,
                 "x[77, 2]");
    p.x[300][COLUMN_X] = 0;
    assert_fails(linreg_fit(panel_x(&p), panel_y(&p), options, &model), LINREG_ERROR_ARGUMENT,
                 "x[77, 2]");
    p.x[77][COLUMN_A] = p.y[5][1] = NAN;
    assert_ok(linreg_options_set_skip_missing(options, true));
    model = panel_fit_with(&p, options);
    assert_close(stat_of(model, 0, LINREG_STAT_ROWS), 598, 0);
    linreg_model_free(model);
    linreg_model_free(expected);
    linreg_options_free(options);
    panel_free(&p);
}

static void streams_and_threads_agree(void **state) {
    (void)state;
    panel p = panel_make((panel){60000, {FIRMS, 5, 3}, 1, .seed = 60});
    linreg_options *options = describe_firms();
    assert_ok(linreg_options_set_formula(options, "a * x + z"));
    linreg_model *models[3];
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_options_set_threads(options, 1 + 2 * k));
        models[k] = panel_fit_with(&p, options);
    }
    const size_t terms = 1 + linreg_model_features(models[0]);
    assert_same_terms(models[0], models[1], LINREG_TERM_T_VALUE, 0, terms, 0);
    linreg_stream *stream;
    assert_ok(linreg_stream_new(PANEL_COLUMNS, PANEL_TARGETS, options, &stream));
    for (size_t first = 0; first < p.rows; first += 20000) {
        const panel chunk = {20000, .x = p.x + first, .y = p.y + first,
                             .weights = p.weights + first};
        assert_ok(
            linreg_stream_add(stream, panel_x(&chunk), panel_y(&chunk), panel_weights(&chunk)));
    }
    assert_ok(linreg_stream_fit(stream, &models[2]));
    assert_same_terms(models[2], models[0], LINREG_TERM_STD_ERROR, 0, terms, 1e-12);
    assert_alike(linreg_model_coefficients(models[2], 1), linreg_model_coefficients(models[0], 1),
                 terms - 1, 1e-12);
    for (size_t k = 0; k < 3; k++)
        linreg_model_free(models[k]);
    linreg_stream_free(stream);
    linreg_options_free(options);
    panel_free(&p);
}

/* So many pairs of levels that one thread adds straight into the total, and no row-sized step may
   cost by them. The same model with those columns absorbed has another route altogether. */
static void many_levels_match_their_absorption(void **state) {
    (void)state;
    panel p = panel_make((panel){8000, {700, 160, 2}, .seed = 70});
    linreg_model *model = panel_fit(&p, "x + z + factor(a) + factor(b)");
    linreg_model *absorbed = panel_fit(&p, "x + z | a + b");
    assert_same_terms(absorbed, model, LINREG_TERM_ESTIMATE, 1, 3, 1e-15);
    assert_same_terms(absorbed, model, LINREG_TERM_STD_ERROR, 1, 3, 1e-13);
    assert_same_overall(absorbed, model, 1e-13);
    linreg_model_free(model);
    linreg_model_free(absorbed);
    panel_free(&p);
}

static void a_level_that_would_underflow_is_refused(void **state) {
    (void)state;
    double x[400][2], y[400];
    linreg_options *options;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_formula(options, "x0:factor(x1)"));
    for (size_t i = 0; i < 400; i++) {
        y[i] = (double)(2 + i * 14 % 26);
        x[i][0] = y[i] / 2 * (i % 40 ? 1 : 1e100);
        x[i][1] = (double)(i % 40);
    }
    assert_ok(linreg_fit(linreg_row_major(x[0], 400, 2), linreg_vector(y, 400), options, &model));
    assert_close(linreg_model_coefficients(model, 0)[3], 2, 1e-14);
    linreg_model_free(model);
    x[0][0] = 1e200;
    assert_fails(linreg_fit(linreg_row_major(x[0], 400, 2), linreg_vector(y, 400), options, &model),
                 LINREG_ERROR_LIMIT, "feature 1 ");
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_keep_every_figure),
        cmocka_unit_test(dependent_and_lone_levels_are_found),
        cmocka_unit_test(offsets_outliers_and_rare_baselines_cost_no_digits),
        cmocka_unit_test(penalties_and_validation_agree),
        cmocka_unit_test(empty_levels_and_baselines_are_set_aside),
        cmocka_unit_test(streams_and_threads_agree),
        cmocka_unit_test(a_level_that_would_underflow_is_refused),
        cmocka_unit_test(many_levels_match_their_absorption),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
