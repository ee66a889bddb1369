/* Robust losses: exact and gross data, their refusals, and the other features. */
#include "figures.h"
#include "refits.h"
#include "structured.h"

#include <string.h>

enum {
    ROWS = 40
};

static const linreg_loss losses[] = {LINREG_LOSS_HUBER, LINREG_LOSS_BISQUARE, LINREG_LOSS_QUANTILE};
static double x[2 * ROWS], y[ROWS], before[3];

/* y = 2 + 3 x0 on integers, with noise in quarters. */
static void make_data(double noise) {
    uint64_t seed = 4;
    for (size_t i = 0; i < ROWS; i++) {
        x[2 * i] = (double)i;
        x[2 * i + 1] = round(5 * random_normal(&seed));
        y[i] = 2 + 3 * x[2 * i] + noise * round(40 * random_normal(&seed)) / 4;
    }
}

static void fit_loss(linreg_loss loss) {
    assert_ok(linreg_options_set_loss(options, loss, 0));
    assert_ok(fit(x, y, ROWS, 2));
    assert_true(linreg_model_converged(model));
}

static void remember(void) {
    memcpy(before, of_terms(LINREG_TERM_ESTIMATE), sizeof before);
}

static void assert_as_before(size_t first) {
    for (size_t term = first; term < 3; term++)
        assert_close(of_terms(LINREG_TERM_ESTIMATE)[term], before[term], 1e-11);
}

static const double *loss_weights(void) {
    assert_ok(linreg_model_loss_weights(model, linreg_row_major(x, ROWS, 2), linreg_vector(y, ROWS),
                                        linreg_none(), figures, ROWS));
    return figures;
}

static void more_than_half_may_fit_exactly(void **state) {
    (void)state;
    const double lines[][2] = {{2, 3}, {0, 0}, {0.1, 0.3}};
    for (size_t k = 0; k < 9; k++) {
        const double *line = lines[k / 3];
        make_data(0);
        for (size_t i = 0; i < ROWS; i++)
            y[i] = line[0] + line[1] * x[2 * i] + (i % 5 == 1 ? (i % 2 ? 50 : -7.5) : 0);
        fit_loss(losses[k % 3]);
        assert_figures(of_terms(LINREG_TERM_ESTIMATE), line[0], line[1], 0);
        assert_true(k >= 6 || of_terms(LINREG_TERM_ESTIMATE)[2] == 0);
        if (losses[k % 3] == LINREG_LOSS_QUANTILE)
            continue;
        assert_true(overall(LINREG_STAT_SIGMA) == 0 && isnan(of_terms(LINREG_TERM_STD_ERROR)[1]));
        for (size_t i = 0; i < ROWS; i++)
            assert_true(loss_weights()[i] == (i % 5 != 1));
    }
}

static void so_may_all_the_rows(void **state) {
    (void)state;
    for (size_t k = 0; k < 3; k++) {
        make_data(0);
        fit_loss(losses[k]);
        assert_memory_equal(of_terms(LINREG_TERM_ESTIMATE), LIST(2, 3, 0), 3 * sizeof(double));
        assert_ok(fit(LIST(1, 2, 3), LIST(7, 7, 7), 3, 1));
        assert_model(2, LIST(7, 0));
        assert_ok(fit(LIST(2), LIST(5), 1, 1));
        assert_model(1, LIST(5, 0));
    }
}

static void only_the_side_of_a_gross_value_matters(void **state) {
    (void)state;
    for (size_t k = 0; k < 3; k++) {
        make_data(1);
        y[17] = 1e4;
        fit_loss(losses[k]);
        remember();
        for (size_t size = 0; size < 3; size++) {
            y[17] = LIST(999999999, 1e20, 1e300)[size];
            fit_loss(losses[k]);
            assert_as_before(0);
        }
    }
}

/* Least squares spreads one gross value over its rare level, so all three rows are set aside. */
static void a_level_that_is_set_aside_comes_back(void **state) {
    (void)state;
    const double noise[] = {.3, -.5, .1, .7, -.2, -.4};
    for (size_t i = 0; i < 23; i++) {
        x[2 * i] = (double)i;
        x[2 * i + 1] = i >= 20;
        y[i] = i == 22 ? 99 : (double)i + noise[i % 6];
    }
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_BISQUARE, 0));
    assert_ok(fit(x, y, 23, 2));
    assert_close(of_terms(LINREG_TERM_ESTIMATE)[2], 0.510636218658, 1e-9); /* from rlm */
    assert_close(of_terms(LINREG_TERM_STD_ERROR)[2], 0.36670030725, 1e-9);
    y[20] += 1000, y[21] += 1000;
    assert_ok(fit(x, y, 23, 2));
    assert_close(of_terms(LINREG_TERM_ESTIMATE)[2], 1000.510636218658, 1e-9);
    y[21] = 2000, y[22] = 22, x[45] = 0; /* two rows that disagree are left */
    assert_ok(fit(x, y, 23, 2));
    assert_true(linreg_model_converged(model) && isnan(of_terms(LINREG_TERM_STD_ERROR)[2]));
    char warnings[400];
    assert_ok(linreg_model_warnings(model, 0, warnings, sizeof warnings, NULL));
    assert_non_null(strstr(warnings, "can't tell every coefficient"));
}

static void offsets_and_units_cost_no_digits(void **state) {
    (void)state;
    for (size_t k = 0; k < 3; k++) {
        make_data(1);
        fit_loss(losses[k]);
        remember();
        for (size_t i = 0; i < ROWS; i++) {
            x[2 * i] = ldexp(x[2 * i] + 1.7e9, -600);
            x[2 * i + 1] = ldexp(x[2 * i + 1], -600);
            y[i] = ldexp(y[i] + 1.7e15, -600);
        }
        fit_loss(losses[k]);
        assert_as_before(1);
    }
}

static void formulas_missing_cells_and_files_work(void **state) {
    (void)state;
    assert_ok(linreg_options_set_skip_missing(options, true));
    for (size_t k = 0; k < 3; k++) {
        make_data(1);
        double written_out[2 * ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            written_out[2 * i] = sqrt(x[2 * i]);
            written_out[2 * i + 1] = x[2 * i + 1] = i % 3 == 0;
        }
        linreg_options *plain;
        assert_ok(linreg_options_new(&plain));
        assert_ok(linreg_options_set_loss(plain, losses[k], 0));
        linreg_model_free(model);
        assert_ok(linreg_fit(linreg_row_major(written_out + 4, ROWS - 2, 2),
                             linreg_vector(y + 2, ROWS - 2), plain, &model));
        linreg_options_free(plain);
        remember();
        const double error = k < 2 ? of_terms(LINREG_TERM_STD_ERROR)[2] : 0;
        x[0] = y[1] = NAN;
        assert_ok(linreg_options_set_formula(options, "sqrt(x0) + factor(x1)"));
        fit_loss(losses[k]);
        reload();
        assert_as_before(0);
        assert_true(k == 2 || (isnan(loss_weights()[0]) && isnan(figures[1]) && figures[2] > 0));
        assert_close(k < 2 ? of_terms(LINREG_TERM_STD_ERROR)[2] : 0, error, 1e-11);
    }
}

static void threads_change_no_bit(void **state) {
    (void)state;
    structured s = structured_make((structured){STRUCTURE_HEAVY_TAILS, 60000, 12, .seed = 1});
    for (size_t k = 1; k < 3; k++) {
        assert_ok(linreg_options_set_loss(options, losses[k], 0));
        assert_ok(linreg_options_set_threads(options, 1));
        assert_ok(fit_views(structured_x(&s), structured_y(&s), linreg_none()));
        const saved alone = saved_model(model);
        assert_ok(linreg_options_set_threads(options, 3));
        assert_ok(fit_views(structured_x(&s), structured_y(&s), linreg_none()));
        assert_same_bytes(alone, saved_model(model));
        free(alone.bytes);
    }
    structured_free(&s);
}

static void the_pinball_metric_takes_the_quantile_of_the_fit(void **state) {
    (void)state;
    const linreg_matrix ones = linreg_vector(LIST(1, 1, 1, 1, 1), 5), none = linreg_none();
    const linreg_matrix five = linreg_vector(LIST(1, 2, 4, 8, 16), 5);
    const linreg_metric pinball = LINREG_METRIC_PINBALL;
    double score;
    assert_unsupported(linreg_score(pinball, five, ones, none, &score), "quantile");
    assert_unsupported(linreg_cross_validate(pinball, 2, ones, five, none, options, &score),
                       "quantile");
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_QUANTILE, 0.75));
    assert_ok(fit_views(ones, five, none));
    assert_model(1, LIST(8, 0));
    assert_ok(linreg_model_score(model, pinball, ones, five, none, &score));
    assert_close(score, (0.25 * (7 + 6 + 4) + 0.75 * 8) / 5, 1e-15);
    make_data(1);
    const linreg_matrix table = linreg_row_major(x, ROWS, 2), truth = linreg_vector(y, ROWS);
    assert_ok(linreg_cross_validate(pinball, 4, table, truth, none, options, &score));
    assert_close(score, score_by_refits(pinball, 4, table, truth, ROWS), 1e-13);
    fit_loss(LINREG_LOSS_HUBER);
    assert_unsupported(linreg_model_score(model, pinball, table, truth, none, &score), "quantile");
}

static void running_out_of_iterations_is_said(void **state) {
    (void)state;
    make_data(1);
    assert_ok(linreg_options_set_max_iterations(options, 2));
    for (size_t k = 0; k < 3; k++) {
        assert_ok(linreg_options_set_loss(options, losses[k], 0));
        assert_ok(fit(x, y, ROWS, 2));
        assert_false(linreg_model_converged(model));
        assert_close(overall(LINREG_STAT_ITERATIONS), 2, 0);
    }
}

static void figures_of_least_squares_are_refused(void **state) {
    (void)state;
    const linreg_matrix table = linreg_row_major(x, ROWS, 2), truth = linreg_vector(y, ROWS);
    const linreg_matrix none = linreg_none();
    make_data(1);
    for (size_t k = 0; k < 3; k++) {
        fit_loss(losses[k]);
        assert_true(isnan(overall(LINREG_STAT_DIGITS)));
        assert_unsupported(linreg_model_stat(model, 0, LINREG_STAT_F, figures), "");
        assert_unsupported(linreg_model_stat(model, 0, LINREG_STAT_AIC, figures), "");
        assert_unsupported(linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.9, table,
                                                    none, figures, upper_figures, ROWS),
                           "");
        assert_unsupported(linreg_model_row_stats(model, 0, LINREG_ROW_LEVERAGE, table, truth, none,
                                                  figures, ROWS),
                           "");
        assert_unsupported(linreg_model_robust_std_errors(model, 0, LINREG_ROBUST_HC1, table, truth,
                                                          none, figures, 3),
                           "");
        assert_unsupported(
            linreg_leave_one_out(LINREG_METRIC_MAE, table, truth, none, options, figures), "");
    }

    assert_unsupported(linreg_model_loss_weights(model, table, truth, none, figures, ROWS),
                       "quantile");
}

static void bad_losses_and_combinations_are_refused(void **state) {
    (void)state;
    assert_refused(linreg_options_set_loss(options, (linreg_loss)4, 0), "no loss 4");
    assert_refused(linreg_options_set_loss(options, LINREG_LOSS_SQUARED, 1), "no parameter");
    assert_refused(linreg_options_set_loss(options, LINREG_LOSS_QUANTILE, 1), "below 1");
    assert_refused(linreg_options_set_loss(options, LINREG_LOSS_HUBER, NAN), "above 0");
    make_data(1);
    fit_loss(LINREG_LOSS_BISQUARE);
    y[3] = INFINITY;
    assert_fails(linreg_model_loss_weights(model, linreg_row_major(x, ROWS, 2),
                                           linreg_vector(y, ROWS), linreg_none(), figures, ROWS),
                 LINREG_ERROR_NOT_FINITE, "y[3, 0]");
    assert_ok(linreg_options_set_start(options, model));
    assert_fails(fit(x, y, ROWS, 2), LINREG_ERROR_NOT_FINITE, "y[3, 0]");
    make_data(1);
    assert_unsupported(fit(x, y, ROWS, 2), "start");
    assert_ok(linreg_options_set_start(options, NULL));
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_BISQUARE, 1e-9));
    assert_fails(fit(x, y, ROWS, 2), LINREG_ERROR_UNDEFINED, "every row");
    linreg_stream *stream;
    assert_unsupported(linreg_stream_new(2, 1, options, &stream), "");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_KNOWN));
    assert_unsupported(fit(x, y, ROWS, 2), "covariance");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(more_than_half_may_fit_exactly),
        FIXTURE_TEST(so_may_all_the_rows),
        FIXTURE_TEST(only_the_side_of_a_gross_value_matters),
        FIXTURE_TEST(a_level_that_is_set_aside_comes_back),
        FIXTURE_TEST(offsets_and_units_cost_no_digits),
        FIXTURE_TEST(formulas_missing_cells_and_files_work),
        FIXTURE_TEST(threads_change_no_bit),
        FIXTURE_TEST(the_pinball_metric_takes_the_quantile_of_the_fit),
        FIXTURE_TEST(running_out_of_iterations_is_said),
        FIXTURE_TEST(figures_of_least_squares_are_refused),
        FIXTURE_TEST(bad_losses_and_combinations_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
