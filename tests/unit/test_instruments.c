/* Instruments and absorbed slopes against R's AER and fixest, and the edges of instruments.
   tests/reference/instruments.R describes the file. */
#include "check.h"
#include "saved.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    X,
    U,
    Z1,
    Z2,
    Z3,
    P,
    Q,
    ID,
    T,
    G,
    H,
    Y,
    W,
    WIDTH,
    ROWS = 240,
    MOST = 32
};

static double cells[ROWS][WIDTH];

static FILE *read_rows(void) {
    FILE *file = fopen(TESTS_DIR "/reference/instruments.txt", "r");
    assert_non_null(file);
    char line[400];
    for (size_t i = 0; i < ROWS; i++) {
        char *next = fgets(line, sizeof line, file);
        assert_non_null(next);
        for (size_t j = 0; j < WIDTH; j++)
            cells[i][j] = strtod(next, &next);
    }
    return file;
}

static int load_rows(void **state) {
    (void)state;
    return fclose(read_rows());
}

static linreg_options *options_for(const char *formula, const char *covariance) {
    static const char *const names[] = {"x",  "u", "z1", "z2", "z3", "p", "q",
                                        "id", "t", "g",  "h",  "y",  "w"};
    static const struct {
        const char *name;
        linreg_covariance kind;
    } kinds[] = {{"HC0", LINREG_COVARIANCE_HC0},          {"HC1", LINREG_COVARIANCE_HC1},
                 {"HC3", LINREG_COVARIANCE_HC3},          {"cluster", LINREG_COVARIANCE_CLUSTER},
                 {"twoway", LINREG_COVARIANCE_CLUSTER},   {"NW", LINREG_COVARIANCE_NEWEY_WEST},
                 {"DK", LINREG_COVARIANCE_DRISCOLL_KRAAY}};
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    for (size_t j = 0; j < WIDTH; j++)
        assert_ok(linreg_options_add_numeric(options, names[j], 1));
    assert_ok(linreg_options_set_formula(options, formula));
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++)
        if (strcmp(covariance, kinds[k].name) == 0)
            assert_ok(linreg_options_set_covariance(options, kinds[k].kind));
    if (strcmp(covariance, "cluster") == 0 || strcmp(covariance, "twoway") == 0)
        assert_ok(linreg_options_add_cluster(options, "id"));
    if (strcmp(covariance, "twoway") == 0)
        assert_ok(linreg_options_add_cluster(options, "t"));
    if (strcmp(covariance, "NW") == 0 || strcmp(covariance, "DK") == 0) {
        assert_ok(linreg_options_set_panel(options, "id", "t"));
        assert_ok(linreg_options_set_lags(options, 2));
    }
    return options;
}

static linreg_matrix all_rows(void) {
    return linreg_row_major(cells[0], ROWS, WIDTH);
}

static linreg_status try_fit(const char *formula, const char *covariance, bool weighted,
                             linreg_model **model) {
    double weights[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        weights[i] = cells[i][W];
    linreg_options *options = options_for(formula, covariance);
    const linreg_status status = linreg_fit_weighted(
        all_rows(), linreg_none(), weighted ? linreg_vector(weights, ROWS) : linreg_none(), options,
        model);
    linreg_options_free(options);
    return status;
}

static linreg_model *reloaded(linreg_model *model) {
    const saved file = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    assert_same_bytes(file, saved_model(model));
    free(file.bytes);
    return model;
}

/* The figures in the file's order. It frees the model. */
static size_t list_figures(linreg_model *model, size_t target, bool intercept, double *out) {
    const size_t terms = 1 + linreg_model_features(model),
                 endogenous = linreg_model_endogenous(model);
    size_t count = 0;
    for (size_t k = 0; k < 2; k++) {
        double figures[MOST];
        assert_ok(linreg_model_term_stats(
            model, target, k ? LINREG_TERM_STD_ERROR : LINREG_TERM_ESTIMATE, figures, MOST));
        for (size_t term = !intercept; term < terms; term++)
            out[count++] = figures[term];
    }
    static const linreg_stat stats[] = {LINREG_STAT_DF_RESIDUAL, LINREG_STAT_SIGMA, LINREG_STAT_R2};
    for (size_t k = 0; k < (endogenous > 0 ? 3U : 1U); k++)
        assert_ok(linreg_model_stat(model, target, stats[k], &out[count++]));
    for (size_t k = 0; endogenous > 0 && k < endogenous + 2; k++) {
        const linreg_instrument_test kind = k < endogenous    ? LINREG_INSTRUMENTS_WEAK
                                            : k == endogenous ? LINREG_INSTRUMENTS_WU_HAUSMAN
                                                              : LINREG_INSTRUMENTS_SARGAN;
        linreg_test test;
        assert_ok(linreg_model_instrument_test(model, target, kind, terms - endogenous + k, &test));
        out[count++] = test.f * (kind == LINREG_INSTRUMENTS_SARGAN ? test.df1 : 1);
    }
    linreg_model_free(model);
    return count;
}

static size_t figures_of(const char *formula, const char *covariance, size_t target, double *out) {
    linreg_model *model;
    assert_ok(try_fit(formula, covariance, true, &model));
    return list_figures(model, target, false, out);
}

static void figures_are_those_of_r(void **state) {
    (void)state;
    FILE *file = read_rows();
    size_t cases = 0;
    double worst = 15;
    for (char head[200], line[1000];
         fgets(head, sizeof head, file) && fgets(line, sizeof line, file); cases++) {
        char *covariance = strchr(head, ';'), *rest = strchr(covariance + 1, ';'), *next = line;
        *covariance = *rest = 0;
        linreg_model *model;
        assert_ok(try_fit(head, covariance + 2, rest[2] == '1', &model));
        const bool intercept = linreg_model_absorbed_terms(model) == 0 && !strstr(head, "0 +");
        double figures[MOST];
        const size_t count = list_figures(reloaded(model), 0, intercept, figures);
        assert_int_equal(count, strtoul(rest + 4, NULL, 10));
        for (size_t k = 0; k < count; k++) {
            const double expected = strtod(next, &next),
                         digits = isnan(expected) ? 15 : correct_digits(figures[k], expected);
            if (digits < 9)
                print_message("%s, %s, weighted %c: figure %zu is %.12g, not %.12g\n", head,
                              covariance + 2, rest[2], k, figures[k], expected);
            worst = fmin(worst, digits);
        }
    }
    fclose(file);
    print_message("the worst figure has %.1f digits\n", worst);
    assert_true(worst >= 9);
    assert_int_equal(cases, 116);
}

static void assert_same_figures(const char *formula, size_t target, const char *other,
                                double tolerance) {
    static const char *const covariances[] = {"classical", "HC1", "cluster"};
    for (size_t c = 0; c < 3; c++) {
        double figures[MOST], expected[MOST];
        const size_t count = figures_of(other, covariances[c], 0, expected);
        assert_int_equal(figures_of(formula, covariances[c], target, figures), count);
        for (size_t k = 0; k < count; k++)
            assert_close(figures[k], expected[k], tolerance);
    }
}

static void targets_units_and_offsets_change_nothing(void **state) {
    (void)state;
    assert_same_figures("cbind(u, y) ~ x | p + q ~ z1 + z2 + z3", 1, "y ~ x | p + q ~ z1 + z2 + z3",
                        1e-11);
    assert_same_figures("cbind(u, y) ~ x | id + h | p ~ z1 + z2", 1, "y ~ x | id + h | p ~ z1 + z2",
                        1e-11);
    assert_same_figures("y ~ x | p ~ I(z1 * 1e150) + I(z2 / 1e150)", 0, "y ~ x | p ~ z1 + z2",
                        1e-11);
    assert_same_figures("I(h + 1e12) ~ x | I(id + 1e14) ~ I(g - 1e13) + p", 0, "h ~ x | id ~ g + p",
                        1e-10);
    assert_same_figures("I(h + 1e12) ~ x | t | I(id + 1e14) ~ I(g - 1e13) + p", 0,
                        "h ~ x | t | id ~ g + p", 1e-10);
    assert_same_figures("y ~ x + I(x^2) | h | p ~ z1 + z1:x", 0,
                        "y ~ x + I(x * x) | h | p ~ z1 + I(z1 * x)", 1e-11);
}

/* As in Card's returns to schooling, where experience is age less schooling. */
static void dependent_residuals_lose_a_degree_of_freedom(void **state) {
    (void)state;
    linreg_model *model;
    linreg_test test;
    assert_ok(try_fit("y ~ x | h + I(t - h) ~ t + z1", "classical", false, &model));
    assert_ok(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_WU_HAUSMAN, 0, &test));
    assert_close(test.df1, 1, 0);
    assert_close(test.df2, ROWS - 5, 0);
    assert_ok(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_SARGAN, 0, &test));
    assert_true(isnan(test.f) && isnan(test.p) && test.df1 == 0);
    linreg_model_free(model);
}

static void prediction_needs_no_instruments(void **state) {
    (void)state;
    linreg_model *model;
    assert_ok(try_fit("y ~ x | h | p ~ z1 + z2", "classical", false, &model));
    model = reloaded(model);
    for (size_t i = 0; i < ROWS; i++)
        cells[i][Z1] = cells[i][Z2] = NAN;
    double predicted[ROWS], effects[5], squares = 0, sigma;
    const double *w = linreg_model_coefficients(model, 0);
    assert_ok(linreg_predict(model, all_rows(), predicted, ROWS));
    assert_ok(linreg_model_fixed_effects(model, 0, H, effects, 5));
    for (size_t i = 0; i < ROWS; i++) {
        const double *row = cells[i];
        assert_close(predicted[i], w[0] * row[X] + w[1] * row[P] + effects[(size_t)row[H] - 1],
                     1e-12);
        squares += pow(row[Y] - predicted[i], 2);
    }
    assert_ok(linreg_model_stat(model, 0, LINREG_STAT_SIGMA, &sigma));
    assert_close(sigma, sqrt(squares / (ROWS - 7)), 1e-12);
    char text[4000];
    assert_ok(linreg_model_summary(model, 0, text, sizeof text, NULL));
    assert_true(strstr(text, "Two-stage") && strstr(text, "Weak instruments") &&
                strstr(text, "Wu-Hausman") && strstr(text, "Sargan"));
    linreg_model_free(model);
    assert_fails(try_fit("y ~ x | p ~ z1", "classical", false, &model), LINREG_ERROR_NOT_FINITE,
                 "x[0, 2]");
}

static void useless_instruments_are_refused_by_name(void **state) {
    (void)state;
    linreg_model *model;
    const linreg_status undefined = LINREG_ERROR_UNDEFINED;
    assert_fails(try_fit("y ~ x | p + q ~ z1", "", false, &model), undefined,
                 "too few instruments: \"q\"");
    assert_fails(try_fit("y ~ x | p ~ z1 + I(2 * z1 - x)", "", false, &model), undefined,
                 "\"I(2 * z1 - x)\" adds nothing");
    assert_fails(try_fit("y ~ x | id | p ~ g + z1", "", false, &model), undefined,
                 "\"g\" adds nothing");
    for (size_t i = 0; i < ROWS; i++) { /* p and z1 are orthogonal, and q has the same fit as u */
        cells[i][P] = (double)(i % 2);
        cells[i][Z1] = (double)(i / 2 % 3);
        cells[i][Z2] = (double)(i / 6 % 2);
        cells[i][U] = cells[i][Z1] + cells[i][Z2];
        cells[i][Q] = cells[i][U] + cells[i][P];
    }
    assert_fails(try_fit("y ~ 1 | p ~ z1", "", false, &model), undefined,
                 "explain nothing of \"p\"");
    for (size_t i = 0; i < ROWS; i++) { /* this first stage is rounding, and not exactly 0 */
        cells[i][H] = i % 3 == 0;
        cells[i][G] = (double)(i / 3 % 7);
    }
    assert_fails(try_fit("y ~ 1 | h ~ factor(g)", "", false, &model), undefined,
                 "explain nothing of \"h\"");
    assert_fails(try_fit("y ~ 1 | u + q ~ z1 + z2", "", false, &model), undefined,
                 "explain nothing of \"q\"");
    assert_fails(try_fit("y ~ x | q ~ z1", "HC3", false, &model), LINREG_ERROR_UNSUPPORTED,
                 "instruments");

    linreg_test test;
    assert_ok(try_fit("y ~ x | q ~ z1", "", false, &model));
    assert_fails(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_WEAK, 1, &test),
                 LINREG_ERROR_ARGUMENT, "not endogenous");
    assert_fails(linreg_model_instrument_test(model, 0, (linreg_instrument_test)3, 2, &test),
                 LINREG_ERROR_ARGUMENT, "no test");
    linreg_model_free(model);
    assert_ok(try_fit("y ~ x", "", false, &model));
    assert_fails(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_SARGAN, 0, &test),
                 LINREG_ERROR_UNSUPPORTED, "no instruments");
    linreg_model_free(model);
}

static void exogenous_powers_have_an_origin(void **state) {
    (void)state;
    static const char *const formulas[] = {"y ~ t + I(t^2) | p ~ z1 + z2",
                                           "y ~ t + I(t^2) | h | p ~ z1 + z2"};
    for (size_t k = 0; k < 4; k++) {
        double near[MOST], far[MOST];
        const size_t count = figures_of(formulas[k % 2], k < 2 ? "" : "HC1", 0, near);
        for (size_t i = 0; i < ROWS; i++)
            cells[i][T] += 1e6;
        figures_of(formulas[k % 2], k < 2 ? "" : "HC1", 0, far);
        for (size_t i = 0; i < ROWS; i++)
            cells[i][T] -= 1e6;
        assert_close(far[0], near[0] - 2e6 * near[1], 1e-10);
        for (size_t j = 1; j < count; j += j == 2 ? 2 : 1) /* all but the error of t */
            assert_close(far[j], near[j], 1e-10);
    }
}

static void an_exact_fit_has_no_tests(void **state) {
    (void)state;
    static const char *const formulas[] = {"I(3 * id - 2 * h + 1) ~ h | id ~ p + z2",
                                           "I(3 * id - 2 * h + t) ~ h + g | t | id ~ p + z2"};
    for (size_t k = 0; k < 4; k++) {
        double figures[MOST];
        const size_t count = figures_of(formulas[k % 2], k < 2 ? "" : "HC1", 0, figures);
        assert_close(figures[0], -2, 1e-13);
        assert_close(figures[count - 5], 0, 0); /* sigma */
        assert_true(figures[count - 3] > 0 && isnan(figures[count - 2]) &&
                    isnan(figures[count - 1]));
    }
}

/* A fold, a group and a window are each a fit of their own. */
/* Walsh's functions w0 to w3 are at right angles. The instruments span w0 and w1, the first stage
   leaves w2, and the residual w1 + w2 has no product with the fitted p. So the coefficients are
   whole numbers, however nearly the columns depend on each other. */
static void coefficients_have_every_digit(void **state) {
    (void)state;
    for (size_t i = 0; i < ROWS; i++) {
        double *row = cells[i], w[4];
        for (size_t k = 0; k < 4; k++)
            w[k] = i >> k & 1 ? 1 : -1;
        row[ID] = floor((double)i / 16);
        row[X] = 1000 + 37 * w[3];
        row[Z1] = w[0] + 91 * row[X];
        row[Z2] = 13 * row[Z1] + w[1] + 7;
        row[P] = w[0] + w[2] + 999 * row[X];
        row[Y] = 5 - 7 * row[X] + 3 * row[P] + w[1] + w[2];
    }
    static const char *const formulas[] = {"y ~ x | p ~ z1", "y ~ x | p ~ z1 + z2",
                                           "y ~ x | id | p ~ z1 + z2"};
    for (size_t k = 0; k < 3; k++) {
        linreg_model *model;
        double sigma;
        assert_ok(try_fit(formulas[k], "", false, &model));
        assert_close(linreg_model_intercept(model, 0), k < 2 ? 5 : 0, 1e-14);
        assert_close(linreg_model_coefficients(model, 0)[0], -7, 1e-15);
        assert_close(linreg_model_coefficients(model, 0)[1], 3, 1e-15);
        assert_ok(linreg_model_stat(model, 0, LINREG_STAT_SIGMA, &sigma));
        assert_close(sigma, sqrt(2.0 * ROWS / (ROWS - (k < 2 ? 3 : 17))), 1e-15);
        linreg_model_free(model);
    }
}

static void batches_and_folds_use_the_instruments(void **state) {
    (void)state;
    linreg_options *options = options_for("y ~ x | p ~ z1 + z2", "");
    assert_ok(linreg_options_set_folds(options, "g"));
    double groups[ROWS], weights[ROWS], predicted[ROWS], squares = 0, score, estimates[4];
    for (size_t fold = 0; fold < 4; fold++) {
        linreg_model *model;
        for (size_t i = 0; i < ROWS; i++)
            weights[i] = cells[i][G] != (double)fold;
        assert_ok(linreg_fit_weighted(all_rows(), linreg_none(), linreg_vector(weights, ROWS),
                                      options, &model));
        assert_ok(linreg_predict(model, all_rows(), predicted, ROWS));
        for (size_t i = 0; i < ROWS; i++)
            squares += (1 - weights[i]) * pow(cells[i][Y] - predicted[i], 2);
        estimates[0] = linreg_model_coefficients(model, 0)[1];
        linreg_model_free(model);
    }
    assert_ok(linreg_cross_validate(LINREG_METRIC_MSE, 4, all_rows(), linreg_none(), linreg_none(),
                                    options, &score));
    assert_close(score, squares / ROWS, 1e-12);
    for (size_t i = 0; i < ROWS; i++)
        groups[i] = weights[i];
    linreg_batch *batch;
    assert_ok(linreg_fit_groups(all_rows(), linreg_none(), linreg_none(),
                                linreg_vector(groups, ROWS), 2, options, &batch));
    assert_ok(linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, predicted, ROWS));
    assert_close(predicted[5], estimates[0], 1e-12);
    linreg_batch_free(batch);
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_those_of_r),
        cmocka_unit_test_setup(targets_units_and_offsets_change_nothing, load_rows),
        cmocka_unit_test_setup(dependent_residuals_lose_a_degree_of_freedom, load_rows),
        cmocka_unit_test_setup(prediction_needs_no_instruments, load_rows),
        cmocka_unit_test_setup(useless_instruments_are_refused_by_name, load_rows),
        cmocka_unit_test_setup(batches_and_folds_use_the_instruments, load_rows),
        cmocka_unit_test_setup(exogenous_powers_have_an_origin, load_rows),
        cmocka_unit_test(coefficients_have_every_digit),
        cmocka_unit_test_setup(an_exact_fit_has_no_tests, load_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
