/* Formulas at their smallest and widest, in the routes that they share with other features. */
#include "fixture.h"

/* The columns are a timestamp t, a constant, a count, and (t - the middle t)^2. */
static const double rows[5][4] = {{1.7e9, 1, 0, 4},
                                  {1.7e9 + 1, 1, 1, 1},
                                  {1.7e9 + 2, 1, 3, 0},
                                  {1.7e9 + 3, 1, 2, 1},
                                  {1.7e9 + 4, 1, 4, 4}};

static linreg_matrix first_rows(size_t count) {
    return linreg_row_major(rows[0], count, 4);
}

static linreg_status fit_formula(const char *formula, size_t count) {
    assert_ok(linreg_options_set_formula(options, formula));
    return fit_views(first_rows(count), linreg_none(), linreg_none());
}

/* A stream takes its number of targets from the left side. */
static void fit_by_stream(void) {
    linreg_stream *stream;
    assert_ok(linreg_stream_new(4, 0, options, &stream));
    assert_ok(linreg_stream_add(stream, first_rows(5), linreg_none(), linreg_none()));
    linreg_model_free(model);
    assert_ok(linreg_stream_fit(stream, &model));
    linreg_stream_free(stream);
}

static void a_parabola_in_timestamps_with_no_more_rows_than_features(void **state) {
    (void)state;
    const char *const formulas[] = {"x3 ~ x0 + I(x0^2) + x1", "x3 ~ (x0 + I(x0^2)) * x1",
                                    "x3 ~ (x0 + I(x0^2)) * x2", "x3 ~ poly(x0, 4, raw = TRUE)"};
    double predicted[5];
    for (size_t k = 0; k < sizeof formulas / sizeof *formulas; k++)
        for (size_t count = 3; count <= 5; count++) {
            assert_ok(fit_formula(formulas[k], count));
            assert_ok(linreg_predict(model, first_rows(count), predicted, 5));
            for (size_t i = 0; i < count; i++)
                assert_close(predicted[i] - rows[i][3], 0, 1e-11);
        }
}

static void a_lasso_of_no_features_is_the_mean(void **state) {
    (void)state;
    assert_ok(linreg_options_set_elastic_net(options, 1, 1));
    assert_ok(linreg_options_set_formula(options, "x3 ~ 1"));
    fit_by_stream();
    assert_close(linreg_model_intercept(model, 0), 2, 1e-15);
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 0));
    assert_ok(fit_formula("x2 ~ 1", 5));
    assert_close(linreg_model_intercept(model, 0), 2, 1e-12);
}

static void a_left_side_gives_the_number_of_targets(void **state) {
    (void)state;
    assert_ok(linreg_options_set_formula(options, "cbind(x1, x3) ~ 1"));
    fit_by_stream();
    assert_int_equal(linreg_model_targets(model), 2);
    assert_close(linreg_model_intercept(model, 1), 2, 1e-15);
    linreg_batch *batch;
    assert_ok(linreg_fit_rolling(first_rows(5), linreg_none(), linreg_none(), 2, options, &batch));
    assert_int_equal(linreg_batch_targets(batch), 2);
    assert_int_equal(linreg_batch_targets(NULL), 0);
    linreg_batch_free(batch);
}

static void a_lag_past_every_row_is_named_as_the_cause(void **state) {
    (void)state;
    assert_ok(linreg_options_set_panel(options, NULL, "x0"));
    assert_refused(fit_formula("x3 ~ lag(x2, 5)", 5), "no row for a lag");
}

static void a_power_of_two_stars_is_shown_its_spelling(void **state) {
    (void)state;
    assert_refused(linreg_options_set_formula(options, "I(x0**2)"), "a power is written with ^");
}

static void known_coefficients_keep_the_formula_and_the_comment(void **state) {
    (void)state;
    assert_ok(linreg_options_add_numeric(options, "a", 1));
    assert_ok(linreg_options_add_numeric(options, "b", 1));
    assert_ok(linreg_options_set_formula(options, "a + offset(b)"));
    assert_ok(linreg_options_set_comment(options, "in metres"));
    assert_ok(linreg_model_from_coefficients(linreg_vector(LIST(2), 1), linreg_vector(LIST(1), 1),
                                             options, &model));
    assert_predicts(LIST(10, 100), 1, LIST(121));
    assert_string_equal(linreg_model_comment(model), "in metres");
}

static void an_id_past_the_digits_of_a_double_takes_quotes(void **state) {
    (void)state;
    const int64_t first = (int64_t)1 << 62, ids[] = {first, first + 1, first + 2};
    const linreg_matrix x = linreg_column(LINREG_TYPE_I64, ids, 3, sizeof *ids),
                        y = linreg_vector(LIST(1, 10, 3), 3);
    const char *const rounded[] = {"I(x0 == 4611686018427387905)", "I(4611686018427387905 != x0)",
                                   "I(x0 %in% c(1, 4611686018427387905))",
                                   "factor(x0, ref = 4611686018427387905)",
                                   "i(x0, 4611686018427387905)"};
    for (size_t k = 0; k < sizeof rounded / sizeof *rounded; k++)
        assert_refused(linreg_options_set_formula(options, rounded[k]), "put it in quotes");
    assert_ok(linreg_options_set_formula(options, "I(x0 == '4611686018427387905')"));
    assert_ok(fit_views(x, y, linreg_none()));
    assert_model(2, LIST(2, 8));
    assert_ok(linreg_options_set_formula(options, "factor(x0, ref = '4611686018427387905')"));
    assert_ok(fit_views(x, y, linreg_none()));
    assert_model(3, LIST(10, -9, -7));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_parabola_in_timestamps_with_no_more_rows_than_features),
        FIXTURE_TEST(a_lasso_of_no_features_is_the_mean),
        FIXTURE_TEST(an_id_past_the_digits_of_a_double_takes_quotes),
        FIXTURE_TEST(a_left_side_gives_the_number_of_targets),
        FIXTURE_TEST(a_lag_past_every_row_is_named_as_the_cause),
        FIXTURE_TEST(a_power_of_two_stars_is_shown_its_spelling),
        FIXTURE_TEST(known_coefficients_keep_the_formula_and_the_comment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
