/* Formulas' mistakes and limits, ids, and options that are copied. */
#include "figures.h"
#include "saved.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void mistakes_have_their_place(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "character 1 of the formula, its end"},
        {"a +", "character 4 of the formula, its end: a column's name"},
        {"y ~ a ~ b", "character 7 of the formula, \"~ b\": instruments come after a bar"},
        {"a b", "character 3 of the formula, \"b\": one of the operators"},
        {"sale price ~ a", "a name with spaces needs backticks"},
        {"log(sale price)", "a name with spaces needs backticks"},
        {"größe ? b", "character 7 "},
        {"(a + b", "character 7 of the formula, its end: an operator or a )"},
        {"a + b)", "never opened"},
        {"a + `b", "character 5 of the formula, \"`b\": this backtick is never closed"},
        {"I(a == 'b)", "this quote is never closed"},
        {"sqr(a)", "there is no function \"sqr\": did you mean \"sqrt\"?"},
        {"ln(a)", "did you mean \"log\"?"},
        {"ploy(a, 2)", "did you mean \"poly\"?"},
        {"log(.)", "a column's name"},
        {"log(a, 2, 3)", "log() doesn't take 3 arguments"},
        {"poly(2, 2, raw = TRUE)", "this is a constant"},
        {"log(2)", "this is a constant"},
        {"I(a * log(-1))", "character 7 of the formula, \"log(-1))\": this is not a number"},
        {"I(2nd)", "a name that starts with a digit needs backticks"},
        {"I(a + 1 = 2)", "to compare, write =="},
        {"I(0 < a < 1)", "join them with &"},
        {"I(a + 'b')", "text can only be compared"},
        {"I(a + c(1, 2))", "\"c\" can't be used like this"},
        {"a | b ~ c[d]", "\"[\" can't be used like this"},
        {"I(factor(a) == c('b', 'c'))", "use %in%"},
        {"I(a %in% c())", "this list is empty"},
        {"I(a %in% c(1, 'b'))", "both numbers and texts"},
        {"I(a %in% seq(1, 5, -1))", "never reach the end"},
        {"I(a %in% seq(1))", "needs from and to"},
        {"I(2 * ns(a, 2))", "not what ns() makes"},
        {"(a + b)^0", "whole number"},
        {"a + 2", "character 5 "},
        {"x + x^2", "character 5 of the formula, \"x^2\": ^ crosses terms, and leaves one variable "
                    "as it is: for arithmetic, write I(x^2)"},
        {"log(x)^-0.5 + b", "write I(log(x)^-0.5)"},
        {"b + 0 * a",
         "0 and 1 stand for the intercept, and are added with +: for arithmetic, write I(0 * a)"},
        {"1 * a + b", "write I(1 * a)"},
        {"a:1", "write I(a:1)"},
        {"b + 2 * a | f", "write I(2 * a)"},
        {"a / 1000", "write I(a / 1000)"},
        {"b + year >= 1985", "write I(year >= 1985)"},
        {"a:offset(b)", "an offset can only be added"},
        {"a - offset(b)", "an offset can only be added"},
        {"ns()", "ns() needs a column"},
        {"ns(a, dff = 2)", "ns() has no argument \"dff\": did you mean \"df\"?"},
        {"ns(a, df = 2, df = 3)", "given twice"},
        {"scale(a, 1, 2, 3)", "at most 3 arguments"},
        {"ns(a, b)", "a constant should be here"},
        {"bs(a, 2)", "the df of bs() must be a whole number from 3"},
        {"bs(a, knots = 'b')", "the knots of bs()"},
        {"bs(a, Boundary.knots = 1)", "two numbers"},
        {"ns(a, knots = 2, Boundary.knots = c(0, 1))", "strictly between its boundary knots"},
        {"poly(a, 1.5)", "the degree of poly()"},
        {"poly(a, 2, raw = 'yes')", "TRUE or FALSE"},
        {"poly(a, 2, coefs = 1)", "as R has it"},
        {"poly(a, 1, coefs = c(0, 1, 0, 1))", "no norm of 0"},
        {"scale(a, scale = 0)", "other than 0"},
        {"scale(a, 'b')", "TRUE, FALSE or a number"},
        {"cut(a)", "the breaks of cut()"},
        {"cut(a, c(1, 2, 1))", "breaks that all differ"},
        {"cut(a, 1:3, labels = 'b')", "a text for each interval"},
        {"relevel(a)", "one level"},
        {"relevel(a, west)", "a level's name needs quotes"},
        {"factor(a, ref = 1, levels = 1:2)", "with no ref"},
        {"C(a, helmert)", "must be sum"},
        {"lag(a, 0.5)", "whole number of periods"},
        {"a | i(b)", "i() makes terms"},
        {"a | (b)", "a column's name"},
        {"a | b:c", "write a^b for their pairs"},
        {"a | b[c", "a ] should be here"},
        {"a | b[[c]", "]] should be here"},
        {"a | b | c", "character 7 "},
        {"a | b ~ a", "their own instruments"},
        {"a | b ~ 0 + c", "the intercept belongs"},
        {"a | b - b ~ c", "leaves no term"},
        {"(a | b)", "character 4 "},
        {"a |", "its end"}};
    assert_ok(linreg_options_set_formula(options, "x0"));
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        assert_refused(linreg_options_set_formula(options, cases[k][0]), cases[k][1]);
    assert_ok(fit(LIST(0, 9, 1, 8, 2, 1, 3, NAN), LIST(1, 3, 2, 5), 4, 2));
    assert_model(2, LIST(1.1, 1.1));
    assert_string_equal(linreg_model_formula(model), "x0");
}

static linreg_status fit_harvest(const char *formula) {
    assert_ok(linreg_options_set_formula(options, formula));
    return fit_views(harvest_x(), harvest_y(), linreg_none());
}

static void use_harvest_options(void) {
    linreg_options_free(options);
    options = harvest_options();
}

static void names_are_found_at_the_fit(void **state) {
    (void)state;
    assert_refused(fit_harvest("x0 + x2"), "not described, so they are x0, x1");
    use_harvest_options();
    assert_refused(fit_harvest("rain + snow"), "8 of the formula, \"snow\": no column is named");
    assert_refused(fit_harvest("sqrt(soil)"), "not the category \"soil\"");
    assert_refused(fit_harvest("0"), "no term and no intercept");
    assert_ok(fit_harvest("-rain * soil + log(rain)"));
    assert_int_equal(linreg_model_features(model), 1);
    assert_ok(fit_harvest("rain:soil"));
    assert_string_equal(linreg_model_term_name(model, 4), "rain^2:soil[clay]");
    assert_ok(linreg_options_add_cluster(options, "farm"));
    assert_refused(linreg_options_add_cluster(options, "farm"), "already");
    assert_refused(fit_harvest(NULL), "no column is named \"farm\"");
}

static const char *repeat(const char *head, const char *item, size_t count, const char *tail) {
    static char text[80000];
    size_t length = (size_t)sprintf(text, "%s", head);
    for (size_t k = 0; k < count; k++)
        length += (size_t)sprintf(text + length, "%s%zu", item, k);
    sprintf(text + length, "%s", tail);
    return text;
}

#define assert_limit(text, fragment)                                                               \
    assert_fails(linreg_options_set_formula(options, text), LINREG_ERROR_LIMIT, fragment)

static void limits(void **state) {
    (void)state;
    assert_limit(repeat("(a", "+b", 25, ")^26"), "100,000 terms");
    assert_limit(repeat("(a:b", "+c:d", 500, ")^2"), "100,000 terms");
    assert_limit(repeat("(a", "+b", 12, ")^64"), "2^22");
    assert_limit(repeat("a", ":b", 16, ""), "16 variables");
    assert_limit(repeat("a", "*b", 25, ""), "limit");
    assert_limit(repeat("a", "+b", 12000, ""), "65536 bytes");
    assert_limit("((((((((((((((((((((((((((((((((((a", "nest");
    assert_limit(repeat("a | b", "^c", 65, ""), "64 deep");
    assert_limit("(a + b)^65", "1 to 64");
    assert_limit("poly(a, 65)", "1 to 64");
    assert_limit("ns(a, 252)", "1 to 251");
    assert_limit("cut(a, 1:10001)", "10000 items");
    assert_limit(repeat("I(a", "+b", 256, ")"), "256 operations");
    assert_limit(repeat("I(a", "^b", 130, ")"), "128 operands");
    assert_limit("diff(diff(diff(diff(diff(diff(diff(diff(diff(diff(diff(diff(diff(diff(diff(diff("
                 "diff(diff(diff(diff(a))))))))))))))))))))",
                 "2^20");
    assert_ok(linreg_options_set_formula(options, repeat("a", "+b", 10000, "")));

    size_t count;
    assert_ok(linreg_options_set_degree(options, 64));
    for (char name[] = "a"; *name < 'f'; name[0]++)
        assert_ok(linreg_options_add_numeric(options, name, 0));
    assert_ok(linreg_options_set_formula(options, "a:b:c:d:e"));
    assert_fails(linreg_options_features(options, &count, NULL), LINREG_ERROR_LIMIT, "features");
    static char name[4001];
    assert_ok(linreg_options_add_numeric(options, memset(name, 'z', 4000), 0));
    assert_ok(linreg_options_set_formula(options, repeat(name, "", 0, ":a:b:c")));
    assert_fails(linreg_options_features(options, &count, NULL), LINREG_ERROR_LIMIT, "names");
}

static void bad_cells_are_named(void **state) {
    (void)state;
    const double *x = LIST(1, 1, 2, 1e200, 0, -1, 1e200, 1e200), *y = LIST(1, 2, 3, 4);
    assert_ok(linreg_options_set_formula(options, "log(x0)"));
    assert_refused(fit(x, y, 4, 2), "x[2, 0] is 0, which has no logarithm");
    assert_place(2, 0);
    assert_ok(fit_views(linreg_row_major(x, 4, 2), linreg_vector(y, 4),
                        linreg_vector(LIST(1, 1, 0, 1), 4)));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_options_set_formula(options, "x0:sqrt(x1)"));
    assert_refused(fit(x, y, 4, 2), "x[2, 1] is -1, which has no square root");
    assert_ok(linreg_options_set_formula(options, "x0:x1"));
    assert_fails(fit(x, y, 4, 2), LINREG_ERROR_LIMIT, "x[3, 1] is 1e+200, whose product");
    assert_ok(linreg_options_set_formula(options, "factor(x1)"));
    assert_ok(fit(LIST(0, 1e200, 0, 0.5), y, 2, 2));
    assert_string_equal(linreg_model_level_name(model, 1, 0), "0.5");
    assert_fails(fit(LIST(0, 1, 0, INFINITY), y, 2, 2), LINREG_ERROR_NOT_FINITE, "infinite");
    assert_ok(linreg_options_set_formula(options, "x0 + I(x0)"));
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_QR));
    assert_fails(fit(LIST(1, 2, 4, 8), y, 4, 1), LINREG_ERROR_DEPENDENT, "the term \"I(x0)\"");
}

/* (2^30 + i)(2^30 - i) is 2^60 - i^2, and a double would round all of these to 2^60. */
static void products_are_exact(void **state) {
    (void)state;
    double x[1000][2], y[1000];
    for (size_t i = 0; i < 1000; i++) {
        const double step = 1001 * (double)i;
        x[i][0] = 0x1p30 + step;
        x[i][1] = 0x1p30 - step;
        y[i] = step * step;
    }
    assert_ok(linreg_options_set_formula(options, "x0:x1"));
    assert_ok(fit(x[0], y, 1000, 2));
    assert_model(2, LIST(0x1p60, -1));
    assert_true(overall(LINREG_STAT_SIGMA) < 1e-3);
    assert_ok(linreg_predict(model, linreg_row_major(x[1], 1, 2), figures, 1));
    assert_close(figures[0], y[1], 1e-9);
}

static void reload(void) {
    const saved bytes = saved_model(model);
    linreg_model_free(model);

    assert_ok(linreg_model_from_bytes(bytes.bytes, bytes.length, &model));
    assert_same_bytes(bytes, saved_model(model));
    free(bytes.bytes);
}

static void ids_are_exact_and_sorted(void **state) {
    (void)state;
    const int64_t big = (int64_t)1 << 53, ids[] = {big + 1, -5, big, INT64_MIN, big + 1, INT64_MAX};
    const linreg_matrix y = linreg_vector(LIST(3, 1, 2, 0, 5, 7), 6);
    assert_ok(linreg_options_set_formula(options, "0 + factor(x0)"));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(fit_views(linreg_column(LINREG_TYPE_I64, ids, 6, 8), y, linreg_none()));
    reload();
    assert_model(5, LIST(0, 0, 1, 2, 4, 7));
    assert_string_equal(linreg_model_level_name(model, 0, 0), "-9223372036854775808");
    assert_string_equal(linreg_model_term_name(model, 4), "factor(x0)[9007199254740993]");
    size_t level;
    assert_fails(linreg_model_find_level(model, 0, "-5", &level), LINREG_ERROR_LIMIT, "id -5");
    assert_ok(linreg_model_find_level(model, 0, "9007199254740992", &level));
    assert_int_equal(level, big);
    assert_refused(linreg_model_find_level(model, 0, "-05", &level), "no level");
    assert_predicts(LIST(-5, 0x1p53, 1), 3, LIST(1, 2, NAN));
    assert_ok(linreg_predict(model, linreg_column(LINREG_TYPE_U64, ids, 2, 8), figures, 2));
    assert_figures(figures, 4, NAN);

    assert_ok(fit_views(linreg_column(LINREG_TYPE_U64, ids, 6, 8), y, linreg_none()));
    reload();
    assert_model(5, LIST(0, 2, 4, 7, 0, 1));
    assert_string_equal(linreg_model_level_name(model, 0, 4), "18446744073709551611");
    assert_predicts(LIST(-5, 0x1p53), 2, LIST(NAN, 2));
}

/* A row of weight 0 brings no level, and a column can be both an id and a number. */
static void many_ids_close_or_scattered(void **state) {
    (void)state;
    enum {
        LEVELS = 150,
        ROWS = 3 * LEVELS
    };
    double x[ROWS], y[ROWS], weights[ROWS];
    assert_ok(linreg_options_add_numeric(options, "id", 2));
    assert_ok(linreg_options_set_formula(options, "factor(id)"));
    for (size_t step = 1; step < 2000000000; step *= 1001) {
        for (size_t i = 0; i < ROWS; i++) {
            y[i] = (double)(i * 7 % LEVELS);
            x[i] = i == 300 ? 0.5 : (y[i] - 20) * (double)step;
            weights[i] = i != 300;
        }
        assert_ok(fit_views(linreg_vector(x, ROWS), linreg_vector(y, ROWS),
                            linreg_vector(weights, ROWS)));
        reload();
        assert_int_equal(linreg_model_levels(model, 0), LEVELS);
        for (size_t k = 1; k < LEVELS; k++)
            assert_close(linreg_model_coefficients(model, 0)[k - 1], (double)k, 1e-13);
        assert_predicts(x + 1, 2, y + 1);
    }
    linreg_stream *stream;
    size_t count;
    assert_fails(linreg_stream_new(1, 1, options, &stream), LINREG_ERROR_UNSUPPORTED, "\"id\"");
    linreg_options_free(options);
    assert_ok(linreg_model_options(model, &options));
    assert_fails(linreg_options_features(options, &count, NULL), LINREG_ERROR_UNSUPPORTED, "find");
    assert_ok(linreg_options_set_formula(options, "id | id"));
    assert_ok(linreg_options_features(options, &count, NULL));
    assert_int_equal(count, 2);
}

/* Threads tick them off, within a range that a sample suggests. An id may lie outside it. */
static void ids_of_many_rows(void **state) {
    (void)state;
    enum {
        ROWS = 300000
    };
    static int32_t ids[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        ids[i] = 2000 + (int32_t)(i % 3);
    const linreg_matrix x = linreg_column(LINREG_TYPE_I32, ids, ROWS, sizeof *ids);
    assert_ok(linreg_options_set_formula(options, "factor(x0)"));
    assert_ok(linreg_options_set_threads(options, 2));
    for (size_t far = 0; far < 2; far++) {
        ids[1000] = far ? 999999 : 2050;
        assert_ok(fit_views(x, x, linreg_none()));
        assert_model(4, LIST(2000, 1, 2, ids[1000] - 2000));
    }
}

static void options_name_their_features(void **state) {
    (void)state;
    size_t count;
    const char *const *names;
    assert_refused(linreg_options_features(options, &count, &names), "describe no columns");
    use_harvest_options();
    for (size_t k = 0; k < 3; k++) {
        assert_ok(fit_harvest((const char *[]){NULL, "0 + soil * log(rain)", "1"}[k]));
        assert_ok(linreg_options_features(options, &count, &names));
        assert_int_equal(count, ((size_t[]){4, 6, 0}[k]));
        for (size_t j = 0; j < count; j++)
            assert_string_equal(names[j], linreg_model_term_name(model, 1 + j));
    }
}

static void copies_fit_the_same_model(void **state) {
    (void)state;
    use_harvest_options();
    assert_ok(linreg_options_add_target(options, "wheat"));
    assert_fails(fit_harvest(NULL), LINREG_ERROR_SHAPE, "2 targets, but the options name 1");
    assert_ok(linreg_options_add_target(options, "barley"));
    assert_ok(linreg_options_set_ridge(options, 0.5));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_options_set_bounds(options, NULL, LIST(1, 1, 1, 1), 4));
    assert_ok(linreg_options_add_equality(options, LIST(1, -1, 0, 0), 4, 0));
    assert_ok(fit_harvest("0 + soil + log(rain)"));
    const saved bytes = saved_model(model);
    for (int from_model = 0; from_model < 2; from_model++) {
        linreg_options *copy;
        reload();
        assert_ok(from_model ? linreg_model_options(model, &copy)
                             : linreg_options_copy(options, &copy));
        linreg_options_free(options);
        options = copy;
        assert_ok(fit_views(harvest_x(), harvest_y(), linreg_none()));
        assert_same_bytes(bytes, saved_model(model));
    }
    free(bytes.bytes);
    assert_string_equal(linreg_model_target_name(model, 1), "barley");
    assert_ok(fit_harvest("soil + rain")); /* the 0 went with the old formula */
    assert_true(linreg_model_intercept(model, 0) != 0);
}

static void known_coefficients_take_a_formula(void **state) {
    (void)state;
    const linreg_matrix w = linreg_vector(LIST(2, 3), 2), b = linreg_vector(LIST(1), 1);
    assert_ok(linreg_options_set_formula(options, "1 + sqrt(a) + a:b"));
    assert_refused(linreg_model_from_coefficients(w, b, options, &model), "described");
    assert_ok(linreg_options_add_numeric(options, "a", 0));
    assert_ok(linreg_options_add_category(options, "b", (const char *[]){"only"}, 1));
    assert_fails(linreg_model_from_coefficients(w, linreg_none(), options, &model),
                 LINREG_ERROR_SHAPE, "has an intercept");
    assert_ok(linreg_model_from_coefficients(w, b, options, &model));
    assert_predicts(LIST(4, 0), 1, LIST(17));
    linreg_model_free(model);
    assert_ok(linreg_options_set_formula(options, "a + log(a) | b"));
    assert_fails(linreg_model_from_coefficients(w, b, options, &model), LINREG_ERROR_UNSUPPORTED,
                 "absorbed");
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(mistakes_have_their_place),
                                       FIXTURE_TEST(names_are_found_at_the_fit),
                                       FIXTURE_TEST(limits),
                                       FIXTURE_TEST(bad_cells_are_named),
                                       FIXTURE_TEST(products_are_exact),
                                       FIXTURE_TEST(ids_are_exact_and_sorted),
                                       FIXTURE_TEST(many_ids_close_or_scattered),
                                       FIXTURE_TEST(ids_of_many_rows),
                                       FIXTURE_TEST(options_name_their_features),
                                       FIXTURE_TEST(copies_fit_the_same_model),
                                       FIXTURE_TEST(known_coefficients_take_a_formula)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
