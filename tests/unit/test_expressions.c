/* Derived columns beyond their values: bad cells, the other routes, files, and the calls of
   linreg/formula.h. test_expressions_against_r.c has the values. */
#include "arrow_arrays.h"
#include "fixture.h"
#include "saved.h"

#include "model/model.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 400,
    COLUMNS = 5,
    GROUPS = 4
};

static double cells[ROWS][COLUMNS];

static linreg_matrix rows_of(size_t first, size_t count) {
    return linreg_row_major(cells[first], count, COLUMNS);
}

/* Level "d" has no rows. */
static void use_table(void) {
    uint64_t seed = 28;
    for (size_t i = 0; i < ROWS; i++) {
        const double a = random_normal(&seed), b = 0.5 + random_uniform(&seed);
        memcpy(cells[i],
               LIST(a, b, (double)(i % 3), floor((double)i / 100),
                    exp(a * b / 4 + random_uniform(&seed))),
               sizeof *cells);
    }
    assert_ok(linreg_options_add_numeric(options, "age", 0));
    assert_ok(linreg_options_add_numeric(options, "b", 0));
    assert_ok(linreg_options_add_category(options, "region",
                                          (const char *[]){"east", "west", "north", "d"}, 4));
    assert_ok(linreg_options_add_numeric(options, "k", 0));
    assert_ok(linreg_options_add_numeric(options, "sale-price", 0));
}

static linreg_status fit_formula(const char *formula) {
    assert_ok(linreg_options_set_formula(options, formula));
    return fit_views(rows_of(0, ROWS), linreg_none(), linreg_none());
}

static linreg_status predict_row(const double *row, double *out) {
    return linreg_predict(model, linreg_row_major(row, 1, COLUMNS), out, 1);
}

static void assert_same_fit(const linreg_model *other, double tolerance) {
    double own[ROWS], theirs[ROWS];
    assert_ok(linreg_predict(model, rows_of(0, ROWS), own, ROWS));
    assert_ok(linreg_predict(other, rows_of(0, ROWS), theirs, ROWS));
    for (size_t i = 0; i < ROWS; i++)
        assert_close(theirs[i] - own[i], 0, tolerance);
}

static void mistakes_that_need_the_columns(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"b ~ log(Age)",
         "character 9 of the formula, \"Age)\": no column is named \"Age\": did you mean \"age\"?"},
        {"b ~ regoin", "did you mean \"region\"?"},
        {"sale-price ~ b", "this name needs backticks: `sale-price`"},
        {"region ~ b", "not the category \"region\""},
        {"b ~ I(region == 'wset')", "\"region\" has no level \"wset\": did you mean \"west\"?"},
        {"b ~ i(k, ref = -1)", "\"k\" has no level \"-1\""},
        {"b ~ relevel(region, 5)", "from 1 to 4"},
        {"b ~ poly(k, 4)", "more distinct values"},
        {"b ~ scale(k * 0)", "more distinct values"},
        {"b ~ ns(pmax(age, 9), 2)", "more distinct values"},
        {"b ~ bs(age, knots = 50)", "strictly between"},
        {"b ~ lag(age)", "call linreg_options_set_panel()"}};
    use_table();
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        assert_fails(fit_formula(cases[k][0]), k == 6 ? LINREG_ERROR_LIMIT : LINREG_ERROR_ARGUMENT,
                     cases[k][1]);
    assert_ok(fit_formula("b ~ age"));
    assert_refused(fit_views(rows_of(0, ROWS), linreg_vector(cells[0], ROWS), linreg_none()),
                   "y must be linreg_none()");
    assert_ok(linreg_options_add_target(options, "b"));
    assert_refused(linreg_options_features(options, &(size_t){0}, NULL), "can't name targets too");
}

static void a_bad_value_names_its_cell(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"log(b) ~ age", "x[7, 1], in \"b\", is 0, which has no logarithm"},
        {"age ~ log(b - 0.25)", "where log(b - 0.25) needs log(-0.25), which has no finite value"},
        {"k ~ I(age/b)", "x[7, 1], in \"b\", is 0, where I(age/b) needs 2 / 0"},
        {"k ~ offset(log(b, 2))", "needs log(0, 2)"},
        {"k ~ ns(log(b), 2):region", "is 0, which has no logarithm"},
        {"k ~ poly(scale(1/b), 2)", "needs 1 / 0"},
        {"k ~ ifelse(b > 0, 1, Inf)", "an infinite constant"},
        {"k ~ cut(b, c(0, 1, 2))", "where cut(b, c(0, 1, 2)) has no interval"},
        {"k ~ age | cut(b, c(0, 1, 2))", "has no interval"}};
    use_table();
    memcpy(cells[7], LIST(2, 0), 2 * sizeof(double));
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        assert_refused(fit_formula(cases[k][0]), cases[k][1]);
        assert_place(7, 1);
    }
    assert_refused(fit_formula("k ~ factor(region, levels = c('east', 'west'))"),
                   "x[2, 2], in \"region\", is \"north\", where");
    assert_ok(linreg_options_set_formula(options, "k ~ sqrt(b - 0.1)"));
    assert_refused(fit_views(linreg_select_rows(rows_of(0, ROWS), (size_t[]){9, 3, 7}, 3),
                             linreg_none(), linreg_none()),
                   "x[7, 1]");
    cells[7][1] = NAN;
    assert_fails(fit_formula("k ~ I(age * b)"), LINREG_ERROR_NOT_FINITE,
                 "x[7, 1], in \"b\", is NaN");
    assert_fails(fit_formula("b ~ age"), LINREG_ERROR_NOT_FINITE, "x[7, 1]");
    cells[7][2] = 9;
    assert_refused(fit_formula("k ~ relevel(region, 'west')"), "levels of \"region\" are 0 to 3");
}

static void a_prediction_is_refused_or_undetermined(void **state) {
    (void)state;
    double out;
    use_table();
    assert_ok(fit_formula("age ~ offset(log(b)) + C(region, sum) + factor(k %/% 2)"));
    assert_int_equal(linreg_model_features(model), 3);
    assert_refused(predict_row(LIST(0, -1, 0, 0, 0), &out), "no logarithm");
    assert_refused(predict_row(LIST(0, 1, 0, 4, 0), &out), "has no such level");
    const double *undetermined[] = {LIST(0, NAN, 0, 0, 0), LIST(0, 1, 3, 0, 0)};
    for (size_t k = 0; k < 2; k++) {
        assert_ok(predict_row(undetermined[k], &out));
        assert_true(isnan(out));
    }
    assert_ok(predict_row(LIST(NAN, 1, 0, 0, NAN), &out));
    assert_true(isfinite(out));
    assert_int_equal(model->input_count, 3);
}

/* Whatever the coding, just the cells that had no rows are NaN, and the others have their means. */
static void an_empty_cell_is_undetermined_under_sum_coding(void **state) {
    (void)state;
    const char *const formulas[] = {"C(x0, sum) * C(x1, sum) * C(x2, sum)",
                                    "C(x0, sum) * factor(x1) * C(x2, sum)",
                                    "factor(x0) / C(x1, sum) * C(x2, sum)"};
    double all[18][3], x[36][3], y[36], out[18];
    for (size_t cell = 0; cell < 18; cell++)
        memcpy(all[cell], LIST((double)(cell % 3), (double)(cell / 3 % 3), floor((double)cell / 9)),
               sizeof *all);
    for (size_t empty = 0; empty < 18; empty++) {
        for (size_t i = 0; i < 36; i++) {
            const size_t cell = i / 2 == empty ? (empty + 5) % 18 : i / 2;
            memcpy(x[i], all[cell], sizeof *x);
            y[i] = (double)(cell * cell % 11) + (i % 2 ? 1 : -1);
        }
        for (size_t k = 0; k < 3; k++) {
            assert_ok(linreg_options_set_formula(options, formulas[k]));
            assert_ok(fit(x[0], y, 36, 3));
            assert_ok(linreg_predict(model, linreg_row_major(all[0], 18, 3), out, 18));
            for (size_t cell = 0; cell < 18; cell++)
                assert_close(out[cell] + 1, cell == empty ? NAN : (double)(cell * cell % 11) + 1,
                             1e-12);
        }
    }
}

static const char given[] = "log(`sale-price`) ~ offset(b/9) + C(factor(region, levels = c('west', "
                            "'east', 'north')), sum) * I(age/b) + "
                            "ns(age, knots = 0, Boundary.knots = c(-2, 2)) + cut(b, 0:2) + "
                            "scale(k, 1, 2) + I(region == 'east'):b";

static void streams_take_what_is_given(void **state) {
    (void)state;
    linreg_stream *streams[2];
    linreg_model *streamed;
    use_table();
    assert_ok(fit_formula(given));
    assert_fails(linreg_stream_new(COLUMNS, 2, options, streams), LINREG_ERROR_SHAPE,
                 "left side has 1");
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_stream_new(COLUMNS, 1, options, &streams[k]));
        for (size_t row = 200 * k; row < 200 * (k + 1); row += 4)
            assert_ok(linreg_stream_add(streams[k], rows_of(row, 4), linreg_none(), linreg_none()));
    }
    assert_refused(linreg_stream_add(streams[0], linreg_row_major(LIST(1, 1, 0, 0, -1), 1, COLUMNS),
                                     linreg_none(), linreg_none()),
                   "no logarithm");
    const saved file = saved_stream(streams[1]);
    linreg_stream_free(streams[1]);
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &streams[1]));
    assert_ok(linreg_stream_merge(streams[0], streams[1]));
    assert_ok(linreg_stream_fit(streams[0], &streamed));
    assert_same_fit(streamed, 1e-12);
    assert_string_equal(linreg_model_target_name(streamed, 0), "log(`sale-price`)");
    linreg_stream_free(streams[1]);

    static const char *const learnt[][2] = {
        {"b ~ ns(age, 2)", "give knots and Boundary.knots"},
        {"b ~ poly(age, 2)", "raw = TRUE"},
        {"b ~ I(scale(age)^2)", "centre and scale of \"scale(age)\""},
        {"b ~ cut(age, 3)", "list them"},
        {"b ~ factor(k %% 2)", "levels"}};
    for (size_t k = 0; k < sizeof learnt / sizeof *learnt; k++) {
        assert_ok(linreg_options_set_formula(options, learnt[k][0]));
        assert_fails(linreg_stream_new(COLUMNS, 1, options, &streams[1]), LINREG_ERROR_UNSUPPORTED,
                     learnt[k][1]);
    }
    char other[sizeof given];
    *strchr((char *)memcpy(other, given, sizeof given), '9') = '8';
    assert_ok(linreg_options_set_formula(options, other));
    assert_ok(linreg_stream_new(COLUMNS, 1, options, &streams[1]));
    assert_fails(linreg_stream_merge(streams[0], streams[1]), LINREG_ERROR_SHAPE, "formula");
    linreg_stream_free(streams[0]);
    linreg_stream_free(streams[1]);
    linreg_model_free(streamed);
    free(file.bytes);
}

/* Level 7 has no rows. */
static void listed_numbers_need_no_rows_to_be_levels(void **state) {
    (void)state;
    const char *const *names;
    size_t count;
    linreg_stream *stream;
    linreg_model *streamed;
    use_table();
    assert_ok(fit_formula("b ~ age + factor(k)"));
    assert_ok(linreg_options_set_formula(options, "b ~ age + factor(k, levels = c(2, 0:3, 7))"));
    assert_ok(linreg_options_features(options, &count, &names));
    assert_int_equal(count, 5);
    assert_string_equal(names[3], "factor(k, levels = c(2, 0:3, 7))[3]");
    assert_ok(linreg_stream_new(COLUMNS, 1, options, &stream));
    assert_ok(linreg_stream_add(stream, rows_of(0, ROWS), linreg_none(), linreg_none()));
    assert_refused(linreg_stream_add(stream, linreg_row_major(LIST(1, 1, 0, 5, 1), 1, COLUMNS),
                                     linreg_none(), linreg_none()),
                   "has no such level");
    assert_ok(linreg_stream_fit(stream, &streamed));
    assert_same_fit(streamed, 1e-12);
    linreg_model_free(streamed);
    linreg_stream_free(stream);
}

/* A raw polynomial spans what the orthogonal one does, whichever rows that was learnt from. */
static void batches_and_folds_share_what_is_learnt(void **state) {
    (void)state;
    use_table();
    assert_ok(linreg_options_set_formula(
        options, "log(`sale-price`) ~ poly(age, 2) * I(b > 1) + offset(b)"));
    const linreg_matrix groups = linreg_strided(&cells[0][3], ROWS, 1, COLUMNS, 1);
    linreg_batch *batch;
    double predicted[ROWS], own[100];
    assert_ok(linreg_fit_groups(rows_of(0, ROWS), linreg_none(), linreg_none(), groups, GROUPS,
                                options, &batch));
    assert_ok(linreg_batch_predict(batch, rows_of(0, ROWS), groups, predicted, ROWS));
    linreg_batch_free(batch);
    for (size_t group = 0; group < GROUPS; group++) {
        assert_ok(fit_views(rows_of(100 * group, 100), linreg_none(), linreg_none()));
        assert_ok(linreg_predict(model, rows_of(100 * group, 100), own, 100));
        for (size_t i = 0; i < 100; i++)
            assert_close(predicted[100 * group + i] - own[i], 0, 1e-11);
    }
    double written[ROWS][3], rest[ROWS], errors[2];
    for (size_t i = 0; i < ROWS; i++) {
        memcpy(written[i], LIST(cells[i][0], cells[i][0] * cells[i][0], cells[i][0] / cells[i][1]),
               sizeof *written);
        rest[i] = log(cells[i][4]) - cells[i][1];
    }
    assert_ok(linreg_options_set_formula(
        options, "log(`sale-price`) ~ poly(age, 2) + I(age/b) + offset(b)"));
    assert_ok(linreg_cross_validate(LINREG_METRIC_RMSE, 5, rows_of(0, ROWS), linreg_none(),
                                    linreg_none(), options, &errors[1]));
    assert_ok(linreg_cross_validate(LINREG_METRIC_RMSE, 5, linreg_row_major(written[0], ROWS, 3),
                                    linreg_vector(rest, ROWS), linreg_none(), NULL, &errors[0]));
    assert_close(errors[1], errors[0], 1e-12);
}

static void an_offset_is_taken_from_a_given_y(void **state) {
    (void)state;
    const double *x = LIST(0, 10, 1, 30, 2, 20, 3, NAN), *y = LIST(11, 10, 33, 29, 25, 18, 0, 0);
    double out[2], lower, upper;
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_options_set_formula(options, "x0 + offset(x1)"));
    assert_ok(fit_views(linreg_row_major(x, 4, 2), linreg_row_major(y, 4, 2), linreg_none()));
    assert_model(2, LIST(1, 2));
    assert_ok(linreg_predict(model, linreg_row_major(LIST(5, 100), 1, 2), out, 2));
    assert_close(out[0], 111, 1e-15);
    assert_close(out[1], 95, 1e-15);
    assert_ok(fit(x, LIST(11, 34, 25, 0), 4, 2));
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_CONFIDENCE, 0.9,
                                       linreg_row_major(LIST(1, 100), 1, 2), linreg_none(), &lower,
                                       &upper, 1));
    assert_close((lower + upper) / 2, 100 + 10.0 / 3, 1e-14);
    assert_ok(linreg_options_set_formula(options, "cbind(x1, x1 - x0) ~ x0"));
    assert_ok(fit_views(linreg_row_major(x, 4, 2), linreg_none(), linreg_none()));
    assert_string_equal(linreg_model_target_name(model, 1), "x1 - x0");
    assert_close(linreg_model_coefficients(model, 1)[0], 4, 1e-15);
}

/* Orthonormal features all have the error sigma. */
static void polynomials_stay_orthogonal_beside_an_outlier(void **state) {
    (void)state;
    double errors[8], sigma;
    use_table();
    cells[0][0] = 1e4;
    assert_ok(fit_formula("b ~ poly(age, 5)"));
    assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 8));
    sigma = errors[0] * sqrt(ROWS);
    for (size_t term = 1; term <= 5; term++)
        assert_close(errors[term], sigma, 1e-12);
    assert_refused(fit_formula("b ~ poly(age, 9)"), "a lower degree");
}

static void pairs_are_absorbed(void **state) {
    (void)state;
    use_table();
    assert_ok(
        fit_formula("b ~ age + factor(3 * k + (region == 'west') + 2 * (region == 'north'))"));
    linreg_model *written = model;
    model = NULL;
    assert_ok(fit_formula("b ~ age | region^k + k^region"));
    assert_same_fit(written, 1e-12);
    const saved file = saved_model(model);
    linreg_model_free(written);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &written));
    assert_same_fit(written, 0);
    assert_string_equal(linreg_model_column_name(written, COLUMNS), "region^k");
    assert_int_equal(linreg_model_levels(written, COLUMNS), 12);
    assert_string_equal(linreg_model_level_name(written, COLUMNS, 5), "west_1");
    linreg_model_free(written);
    free(file.bytes);
}

static void lags_follow_the_panel(void **state) {
    (void)state;
    /* Unit, time and x, in no order. y is twice the x before. */
    const double *x = LIST(1, 3, 5, 2, 2, 7, 1, 1, 1, 2, 1, 4, 1, 2, 3, 2, 3, 0, 2, 5, 9),
                 *y = LIST(6, 8, NAN, NAN, 2, 14, NAN);
    double out[3];
    linreg_stream *stream;
    assert_ok(linreg_options_set_panel(options, "x0", "x1"));
    assert_ok(linreg_options_set_formula(options, "lag(x2)"));
    assert_ok(fit(x, y, 7, 3));
    assert_model(2, LIST(0, 2));
    assert_int_equal(linreg_model_skipped_rows(model), 3);
    /* Times that step by 2 are two periods apart, as they were in the fit. */
    assert_predicts(LIST(7, 10, 1, 7, 12, 2), 2, LIST(NAN, NAN));
    assert_predicts(LIST(7, 11, 1, 7, NAN, 5, 7, 10, 2), 3, LIST(4, NAN, NAN));
    assert_refused(linreg_predict(model, linreg_row_major(LIST(7, 1, 1, 7, 1, 2), 2, 3), out, 3),
                   "same unit and time");
    assert_fails(fit(LIST(1, 1, 1, 1, 2, 3, 1, NAN, 2), LIST(1, 2, 3), 3, 3),
                 LINREG_ERROR_NOT_FINITE, "x[2, 1]");
    assert_fails(linreg_stream_new(3, 1, options, &stream), LINREG_ERROR_UNSUPPORTED, "lag()");
    assert_ok(linreg_options_set_formula(options, "x2 - diff(x2) ~ x2"));
    assert_ok(fit_views(linreg_row_major(x, 7, 3), linreg_none(), linreg_none()));
    assert_int_equal(model->input_count, 1); /* only the fit needs the panel */
    assert_ok(linreg_predict(model, linreg_row_major(LIST(7, 1, 1, 7, 1, 2), 2, 3), out, 3));
    assert_ok(linreg_options_set_panel(options, NULL, NULL));
    assert_ok(linreg_evaluate("diff(x0)", linreg_vector(LIST(1, 4, 9), 3), options, out, 3));
    assert_true(isnan(out[0]) && out[1] == 3 && out[2] == 5);
}

static void expressions_are_evaluated_on_a_table(void **state) {
    (void)state;
    static arrow pi, town, paid, table;
    const linreg_matrix x =
        MAKE_STRUCT(&table, make_array(&pi, "pi", "g", LIST(1, -1, NAN, 4), 4),
                    make_strings(&town, "town", "u", (const char *[]){"Ur", "Kish", "Ur", NULL}, 4),
                    make_array(&paid, "paid", "b", (unsigned char[]){5}, 4));
    static const struct {
        const char *text;
        double values[4];
    } cases[] = {{"log(pi, 2)", {0, NAN, NAN, 2}},
                 {"town == 'Ur' | pi < 0", {1, 1, 1, NAN}},
                 {"paid * 3 + (paid == TRUE)", {4, 0, 4, 0}},
                 {"pi", {1, -1, NAN, 4}},
                 {"is.na(pi) && !!paid", {0, 0, 1, 0}},
                 {"100e-1 %/% (pi + 1L)", {5, NAN, NAN, 2}}};
    double out[4];
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        assert_ok(linreg_evaluate(cases[k].text, x, NULL, out, 4));
        for (size_t i = 0; i < 4; i++)
            assert_close(out[i], cases[k].values[i], 0);
    }
    assert_ok(linreg_evaluate("x0", linreg_vector(LIST(NAN), 1), NULL, out, 1));
    assert_true(isnan(out[0]));
    assert_ok(linreg_evaluate("x0", linreg_vector(out, 0), NULL, NULL, 0));
    assert_refused(
        linreg_evaluate("pi = 1", x, NULL, out, 4),
        "character 4 of the expression, \"= 1\": an operator should be here: to compare");
    assert_fails(linreg_evaluate("pi", x, NULL, out, 3), LINREG_ERROR_SHAPE, "room for 3");

    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_options_set_formula(options, "paid ~ 0 + as.numeric(town != 'Kish')"));
    assert_ok(fit_views(x, linreg_none(), linreg_none()));
    assert_ok(linreg_predict(
        model, MAKE_STRUCT(&table, make_strings(&town, "town", "u", (const char *[]){"Uruk"}, 1)),
        out, 1));
    assert_close(out[0], 1, 1e-15);
}

static void a_formula_lists_its_names(void **state) {
    (void)state;
    const char *const *names;
    const unsigned *uses;
    size_t count;
    assert_ok(linreg_options_formula_names(options, &count, &names, &uses));
    assert_int_equal(count, 0);
    assert_ok(linreg_options_set_formula(
        options, "log(`a b`) ~ . - id + I(g == 'x'):w | firm[t] | d ~ ns(z, 2 * 1)"));
    assert_ok(linreg_options_formula_names(options, &count, &names, &uses));
    const char *const expected[] = {"a b", "firm", "t", ".", "id", "g", "w", "d", "z"};
    const unsigned bits[] = {5, 2, 1, 0, 0, 2, 1, 1, 1};
    assert_int_equal(count, 9);
    for (size_t k = 0; k < count; k++) {
        assert_string_equal(names[k], expected[k]);
        assert_int_equal(uses[k], bits[k]);
    }
}

static void hypotheses_go_by_name(void **state) {
    (void)state;
    linreg_test named, numbered;
    use_table();
    assert_ok(fit_formula("`sale-price` ~ age * b + log(b+1) + I(region == 'west')"));
    assert_ok(linreg_model_test(
        model, 0,
        linreg_row_major(LIST(0, 1, -2, 0, 0, 0, -1, 0, 0, 0.25, 0, 0, 0, 0, 0, 0, 1, -3), 3, 6),
        linreg_vector(LIST(0, log(2), 0), 3), &numbered));
    assert_ok(
        linreg_model_test_named(model, 0,
                                "age = 2 * b, log(b+1)/4 == (Intercept) + log((2)), -(age:b * "
                                "3 - `I(region == \"west\")[true]`)",
                                &named));
    assert_memory_equal(&named, &numbered, sizeof named);
    static const char *const cases[][2] = {
        {"age = 0, aeg = 1", "character 10 of the hypotheses, \"aeg = 1\": no term is named "
                             "\"aeg\": did you mean \"age\"?"},
        {"I(region == \"west\")[true] = 0", "this name needs backticks"},
        {"age * b = 0", "must be linear"},
        {"1 / age = 0", "must be linear"},
        {"age / 0", "not finite"},
        {"age = 1/0", "not finite"},
        {"1 = 2", "has no term"},
        {"age = 'b'", "a number should be here"},
        {"age b", "a comma should be here"},
        {"age,", "its end"},
        {"age = 0, age = 1", "its value doesn't"}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        assert_refused(linreg_model_test_named(model, 0, cases[k][0], &named), cases[k][1]);
    assert_ok(fit_formula("b ~ 0 + age"));
    assert_refused(linreg_model_test_named(model, 0, "(Intercept)", &named), "no intercept");
}

/* What was learnt is checked as it is loaded: a changed byte is refused, or gives a usable model.
 */
static void files_are_checked(void **state) {
    (void)state;
    use_table();
    assert_ok(fit_formula(
        "b ~ ns(age, 2) + poly(b, 2) + scale(k) + cut(age, 2) + C(region, sum) | k^region"));
    const saved file = saved_model(model);
    unsigned char *section = file.bytes;
    while (memcmp(section, "LERN", 4) != 0)
        section++;
    size_t refused = 0, length = section[8] + 256U * section[9];
    for (size_t at = 16; at < 16 + length; at += at % 8 == 0 ? 7 : 1) {
        linreg_model *loaded;
        double out;
        section[at] ^= 0xc1;
        reseal(file);
        refused += linreg_model_from_bytes(file.bytes, file.length, &loaded) != LINREG_OK;
        if (loaded)
            assert_in_range(linreg_predict(loaded, rows_of(0, 1), &out, 1), LINREG_OK,
                            LINREG_ERROR_ARGUMENT);
        linreg_model_free(loaded);
        section[at] ^= 0xc1;
    }
    assert_true(refused > 30);
    free(file.bytes);
}

/* Release 1.1 took x^2 as x, and its files say so. */
static void a_saved_slip_still_opens(void **state) {
    (void)state;
    linreg_options *again;
    assert_ok(linreg_options_set_formula(options, "x0^1"));
    assert_ok(fit(LIST(0, 1, 2), LIST(1, 3, 5), 3, 1));
    const saved file = saved_model(model);
    unsigned char *text = file.bytes;
    while (memcmp(text, "x0^1", 4) != 0)
        text++;
    text[3] = '2';
    reseal(file);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    assert_model(2, LIST(1, 2));
    assert_ok(linreg_model_options(model, &again));
    linreg_options_free(again);
    free(file.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(mistakes_that_need_the_columns),
                                       FIXTURE_TEST(a_bad_value_names_its_cell),
                                       FIXTURE_TEST(a_prediction_is_refused_or_undetermined),
                                       FIXTURE_TEST(an_empty_cell_is_undetermined_under_sum_coding),
                                       FIXTURE_TEST(streams_take_what_is_given),
                                       FIXTURE_TEST(listed_numbers_need_no_rows_to_be_levels),
                                       FIXTURE_TEST(batches_and_folds_share_what_is_learnt),
                                       FIXTURE_TEST(an_offset_is_taken_from_a_given_y),
                                       FIXTURE_TEST(polynomials_stay_orthogonal_beside_an_outlier),
                                       FIXTURE_TEST(pairs_are_absorbed),
                                       FIXTURE_TEST(lags_follow_the_panel),
                                       FIXTURE_TEST(expressions_are_evaluated_on_a_table),
                                       FIXTURE_TEST(a_formula_lists_its_names),
                                       FIXTURE_TEST(hypotheses_go_by_name),
                                       FIXTURE_TEST(files_are_checked),
                                       FIXTURE_TEST(a_saved_slip_still_opens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
