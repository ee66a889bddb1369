/* Puts a model through every call that reads one, and holds it to the headers' promises. */
#ifndef TESTS_MODEL_CHECKS_H
#define TESTS_MODEL_CHECKS_H

#include "false_files.h"
#include "odd_problems.h"

static bool made(linreg_status status, linreg_model *const *model) {
    require((status == LINREG_OK) == (*model != NULL));
    for (size_t t = 0; t < linreg_model_targets(*model); t++) {
        require(all_finite(linreg_model_coefficients(*model, t), linreg_model_features(*model)));
        require(isfinite(linreg_model_intercept(*model, t)));
    }
    return ok(status);
}

/* Changes a few bytes of a file, most of them near its end, where the optional sections are. */
static void spoil_and_load(unsigned char *bytes, size_t length) {
    for (size_t changes = 1 + choose(3); changes > 0; changes--)
        bytes[length - 1 - (choose(256) + 256 * choose(8)) % length] = (unsigned char)choose(256);
    load_false_file(bytes, length);
}

static void check_round_trip(const problem *p, const linreg_model *model) {
    size_t length;
    require(!linreg_model_to_bytes(model, NULL, 0, &length));
    void *bytes = array(length, 1);
    linreg_model *loaded;
    require(!linreg_model_to_bytes(model, bytes, length, NULL));
    require(!linreg_model_from_bytes(bytes, length, &loaded));
    const size_t count = p->rows * linreg_model_targets(model);
    double *first = array(count, sizeof *first), *second = array(count, sizeof *second);
    const bool predicted = ok(linreg_predict(model, p->x.view, first, count));
    require(predicted == ok(linreg_predict(loaded, p->x.view, second, count)));
    require(!predicted || same(first, second, count));
    linreg_model_free(loaded);
    if (choose(4) == 1 && linreg_model_features(model) < MOST)
        spoil_and_load(bytes, length);
}

static void check_inference(const linreg_model *model, size_t target) {
    const size_t terms = 1 + linreg_model_features(model);
    double *out = array(terms, sizeof *out), *upper = array(terms, sizeof *upper);
    for (int stat = 0; stat <= LINREG_STAT_R2_WITHIN + 1; stat++)
        ok(linreg_model_stat(model, target, (linreg_stat)stat, out));
    for (int stat = 0; stat <= LINREG_TERM_SD + 1; stat++)
        if (ok(linreg_model_term_stats(model, target, (linreg_term_stat)stat, out, terms)))
            for (size_t k = 0; stat == LINREG_TERM_P_VALUE && k < terms; k++)
                require(!(out[k] < 0 || out[k] > 1));
    if (ok(linreg_model_term_intervals(model, target, odd_number(), out, upper, terms)))
        for (size_t k = 0; k < terms; k++)
            require(!(out[k] > upper[k]));
    ok(linreg_model_ranking(model, target, array(terms - 1, sizeof(size_t)), terms - 1));
    ok(linreg_model_covariance(model, target, array(terms * terms, sizeof *out), terms * terms));
    size_t length = 1 + 16 * choose(256), needed = 0;
    char *text = array(length, 1);
    if (ok(linreg_model_summary(model, target, text, length, &needed)) || needed > 0)
        require(strlen(text) < length && (needed > length || strlen(text) + 1 == needed));
}

static void check_test(linreg_test test) {
    require(!(test.f < 0 || test.df1 < 0 || test.p < 0 || test.p > 1));
}

static void check_hypotheses(const linreg_model *model, size_t target) {
    const size_t terms = 1 + linreg_model_features(model), parts = linreg_model_parts(model);
    const size_t count = 1 + choose(3);
    const linreg_matrix contrasts = make_view(count, terms, 0).view;
    const linreg_matrix values = choose(2) ? make_view(count, 1, 0).view : linreg_none();
    linreg_test test, *tests = array(parts, sizeof *tests);
    if (ok(linreg_model_test(model, target, contrasts, values, &test)))
        check_test(test);
    ok(linreg_model_contrast_stats(model, target, contrasts, (linreg_term_stat)choose(5),
                                   array(count, sizeof(double)), count));
    ok(linreg_model_compare(model, model, target, &test));
    if (ok(linreg_model_test_named(model, target, choose(2) ? "x0 = 1" : "x0 = 2 * x1, x1 = 0",
                                   &test)))
        check_test(test);
    if (ok(linreg_model_instrument_test(model, target, (linreg_instrument_test)choose(4),
                                        terms - choose(3), &test)))
        check_test(test);
    if (terms > 40) /* it would be slow */
        return;
    const linreg_anova kind = (linreg_anova)choose(4);
    if (ok(linreg_model_anova(model, target, kind, tests, array(parts, sizeof(double)), parts)))
        for (size_t k = 0; k < parts; k++)
            check_test(tests[k]);
    ok(linreg_model_anova_summary(model, target, kind, array(512, 1), 512, NULL));
}

static void check_effects(const linreg_model *model, size_t target) {
    const size_t column = linreg_model_columns(model) - 1 - choose(3);
    const size_t levels = linreg_model_levels(model, column);
    double *effects = array(levels, sizeof *effects);
    if (ok(linreg_model_fixed_effects(model, target, column, effects, levels)))
        for (size_t level = 0; level < levels; level++)
            require(!isinf(effects[level]));
    for (size_t term = 0; term <= linreg_model_absorbed_terms(model); term++) {
        const size_t count = linreg_model_levels(model, linreg_model_absorbed_column(model, term));
        const bool exists = term < linreg_model_absorbed_terms(model);
        require(exists == (linreg_model_absorbed_name(model, term) != NULL));
        if (ok(linreg_model_absorbed_effects(model, target, term, array(count, sizeof(double)),
                                             count)))
            require(exists);
    }
}

static void check_inputs(const linreg_model *model) {
    size_t count;
    const size_t *inputs = linreg_model_inputs(model, &count);
    for (size_t k = 0; k < count; k++)
        require(inputs[k] < linreg_model_columns(model) && (k == 0 || inputs[k] > inputs[k - 1]));
    require(linreg_model_endogenous(model) <= linreg_model_features(model));
}

static void check_bounds(const problem *p, const linreg_model *model) {
    for (size_t t = 0; linreg_model_method(model) != LINREG_METHOD_NONE && t < p->targets; t++)
        for (size_t j = 0; j < linreg_model_features(model); j++) {
            const double w = linreg_model_coefficients(model, t)[j];
            require((!p->lower || w >= p->lower[j]) && (!p->upper || w <= p->upper[j]));
        }
}

static void check_diagnostics(const problem *p, const linreg_model *model, size_t target) {
    const linreg_matrix x = choose(2) ? make_table(p->rows, p->cols).view : p->x.view;
    const linreg_matrix y = p->y.view, weights = p->weights.view;
    const size_t count = p->rows * p->targets, terms = 1 + linreg_model_features(model);
    double *out = array(count, sizeof *out), *upper = array(count, sizeof *upper), score;
    const linreg_interval kind = (linreg_interval)choose(3);
    if (ok(linreg_predict_intervals(model, kind, 0.9, x, weights, out, upper, count)))
        for (size_t k = 0; k < count; k++)
            require(!(out[k] > upper[k]));
    ok(linreg_model_row_stats(model, target, (linreg_row_stat)choose(6), x, y, weights,
                              array(p->rows, sizeof *out), p->rows));
    ok(linreg_model_robust_std_errors(model, target, (linreg_robust)choose(5), x, y, weights,
                                      array(terms, sizeof *out), terms));
    linreg_test test;
    if (ok(linreg_model_residual_test(model, target, (linreg_residual_test)choose(3), choose(5) - 1,
                                      x, y, weights, &test)))
        check_test(test);
    if (ok(linreg_model_score(model, (linreg_metric)choose(7), x, y, weights, &score)))
        require(isfinite(score));
    if (ok(linreg_model_loss_weights(model, x, y, weights, out, count)))
        for (size_t k = 0; k < count; k++)
            require(!(out[k] < 0 || out[k] > 1));
    ok(linreg_predict(model, choose(8) == 1 ? linreg_inputs(x) : x, out, count));
}

/* It also frees the model. */
static void check_model(const problem *p, linreg_model *model) {
    const size_t target = choose(p->targets) + rarely();
    check_round_trip(p, model);
    check_bounds(p, model);
    check_inference(model, target);
    check_diagnostics(p, model, target);
    check_hypotheses(model, target);
    check_effects(model, target);
    check_inputs(model);
    linreg_options *options;
    require(ok(linreg_model_options(model, &options)));
    linreg_options_free(options);
    linreg_model_free(model);
}

#endif
