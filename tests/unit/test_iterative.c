/* What every iterative solver promises, in each way that it can hold the data. */
#include "trial.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    linreg_solver solver;
    double l1_ratio;
    trial shape;
} setting;

#define TALL                                                                                       \
    { 90, 6, 2, 1, 1, .weighted = true }
#define WIDE                                                                                       \
    { 14, 20, 2, 1, 1, .weighted = true }
#define SPARSE                                                                                     \
    { 70, 270, 2, 0.05, 1, .weighted = true, .sparse = true }

static const setting settings[] = {{LINREG_SOLVER_GRADIENT_DESCENT, 0, TALL},
                                   {LINREG_SOLVER_GRADIENT_DESCENT, 0, WIDE},
                                   {LINREG_SOLVER_GRADIENT_DESCENT, 0, SPARSE},
                                   {LINREG_SOLVER_SGD, 0, TALL},
                                   {LINREG_SOLVER_SGD, 0, SPARSE},
                                   {LINREG_SOLVER_AUTO, 0.1, TALL},
                                   {LINREG_SOLVER_AUTO, 0.1, WIDE},
                                   {LINREG_SOLVER_AUTO, 0.1, SPARSE},
                                   {LINREG_SOLVER_AUTO, 0, SPARSE}};

/* Each test's state is a check, which this runs in every setting. */
typedef struct {
    void (*run)(trial *t, linreg_options *options);
} check;

static void in_every_setting(void **state) {
    for (size_t k = 0; k < sizeof settings / sizeof *settings; k++) {
        trial t = trial_make(settings[k].shape);
        linreg_options *options = trial_options(settings[k].solver);
        assert_ok(linreg_options_set_elastic_net(options, 0.5, settings[k].l1_ratio));
        ((const check *)*state)->run(&t, options);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void assert_same_bits(linreg_model *a, linreg_model *b) {
    for (size_t target = 0; target < linreg_model_targets(a); target++)
        assert_memory_equal(linreg_model_coefficients(a, target),
                            linreg_model_coefficients(b, target),
                            linreg_model_features(a) * sizeof(double));
    linreg_model_free(a);
    linreg_model_free(b);
}

static void threads_and_progress_change_nothing(trial *t, linreg_options *options) {
    loss_log log = {0};
    assert_ok(linreg_options_set_threads(options, 1));
    linreg_model *alone = trial_fit(t, options);
    assert_ok(linreg_options_set_threads(options, 3));
    assert_ok(linreg_options_set_progress(options, log_loss, &log));
    assert_same_bits(alone, trial_fit(t, options));
    assert_true(log.last <= log.first);
}

static void a_selection_is_like_zero_weights(trial *t, linreg_options *options) {
    size_t rows[100], count = 0;
    for (size_t i = 0; i < t->rows; i++)
        if (t->weights[i] > 0)
            rows[count++] = i;
    assert_ok(linreg_options_set_max_iterations(options, 5));
    linreg_model *weighted = trial_fit(t, options), *selected;
    assert_ok(linreg_fit_weighted(
        linreg_select_rows(trial_x(t), rows, count), linreg_select_rows(trial_y(t), rows, count),
        linreg_select_rows(trial_weights(t), rows, count), options, &selected));
    assert_same_fit(t, selected, weighted, 1e-6);
    linreg_model_free(selected);
    linreg_model_free(weighted);
}

static void the_callback_can_cancel(trial *t, linreg_options *options) {
    loss_log log = {.cancel_at = 1};
    linreg_model *model;
    assert_ok(linreg_options_set_progress(options, log_loss, &log));
    assert_fails(trial_try(t, options, &model), LINREG_ERROR_CANCELLED, "cancelled");
    assert_null(model);
    assert_int_equal(log.count, 1);
}

static void a_short_run_gives_its_model_and_its_error(trial *t, linreg_options *options) {
    assert_ok(linreg_options_set_max_iterations(options, 1));
    assert_ok(linreg_options_set_tolerance(options, 1e-15));
    linreg_model *model = trial_fit(t, options);
    assert_false(linreg_model_converged(model));
    double r2, errors[300];
    assert_ok(linreg_model_stat(model, 1, LINREG_STAT_R2, &r2));
    const double error = trial_error(t, 1, linreg_model_coefficients(model, 1), true, NULL);
    assert_close(1 - r2, error / trial_error(t, 1, NULL, true, NULL), 1e-9);
    assert_fails(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 300),
                 LINREG_ERROR_UNSUPPORTED, "");
    linreg_model_free(model);
}

static void a_start_at_the_answer_needs_no_iteration(trial *t, linreg_options *options) {
    loss_log log = {0};
    linreg_model *first = trial_fit(t, options), *model;
    assert_ok(linreg_options_set_start(options, first));
    assert_ok(linreg_options_set_progress(options, log_loss, &log));
    assert_same_bits(first, trial_fit(t, options));
    assert_int_equal(log.count, 0);

    assert_fails(linreg_fit(trial_x(t), linreg_vector(t->y, t->rows), options, &model),
                 LINREG_ERROR_SHAPE, "starting model");
    for (size_t j = 0; j < t->cols; j++)
        trial_rescale(t, j, 1e200, 0);
    assert_fails(trial_try(t, options, &model), LINREG_ERROR_LIMIT, "starting model");
}

static void a_bad_cell_is_named(trial *t, linreg_options *options) {
    linreg_model *model;
    t->x[5 * t->cols + 2] = INFINITY;
    assert_fails(trial_try(t, options, &model), LINREG_ERROR_NOT_FINITE, "x[5, 2] is infinite");
}

static void assert_only_means(const trial *t, linreg_model *model, double mean) {
    assert_true(linreg_model_converged(model));
    assert_close(linreg_model_intercept(model, 0), mean, 1e-15);
    for (size_t j = 0; j < t->cols; j++)
        assert_true(linreg_model_coefficients(model, 0)[j] == 0);
    linreg_model_free(model);
}

static void nothing_to_fit_gives_zeros(trial *t, linreg_options *options) {
    for (size_t i = 0; i < t->rows; i++)
        t->y[i * t->targets] = 0.1;
    assert_only_means(t, trial_fit(t, options), 0.1);
    for (size_t j = 0; j < t->cols; j++)
        trial_rescale(t, j, 0, 0);
    assert_only_means(t, trial_fit(t, options), 0.1);
}

static void other_solvers_refuse_an_l1_penalty(void **state) {
    (void)state;
    trial t = trial_make((trial)TALL);
    for (int solver = LINREG_SOLVER_QR; solver <= LINREG_SOLVER_SGD; solver++) {
        linreg_options *options = trial_options((linreg_solver)solver);
        linreg_model *model;
        assert_ok(linreg_options_set_elastic_net(options, 0.1, 0.5));
        assert_fails(trial_try(&t, options, &model), LINREG_ERROR_UNSUPPORTED, "L1");
        linreg_options_free(options);
    }
    trial_free(&t);
}

static void powers_and_categories_are_like_their_columns(void **state) {
    (void)state;
    const char *const levels[] = {"a", "b", "c"};
    for (size_t k = 0; k < 6; k++) {
        trial t = trial_make((trial){k % 2 ? 40 : 4, 4, 1, 1, 1, .seed = k});
        double raw[40][2];
        for (size_t i = 0; i < t.rows; i++) {
            double *row = t.x + 4 * i;
            raw[i][0] = row[0];
            raw[i][1] = (double)(i % 3);
            row[1] = row[0] * row[0];
            row[2] = i % 3 == 1;
            row[3] = i % 3 == 2;
        }
        const setting *s = &settings[(size_t[]){0, 3, 5}[k / 2]];
        linreg_options *options = trial_options(s->solver);
        assert_ok(linreg_options_set_elastic_net(options, 0.05, s->l1_ratio));
        assert_ok(linreg_options_set_max_iterations(options, 3));
        linreg_model *expected = trial_fit(&t, options), *model;
        assert_ok(linreg_options_add_numeric(options, "x", 2));
        assert_ok(linreg_options_add_category(options, "kind", levels, 3));
        assert_ok(linreg_fit(linreg_row_major(raw[0], t.rows, 2), trial_y(&t), options, &model));
        assert_same_fit(&t, model, expected, 1e-6);
        linreg_model_free(model);
        linreg_model_free(expected);
        linreg_options_free(options);
        trial_free(&t);
    }
}

#define IN_EVERY_SETTING(function)                                                                 \
    {                                                                                              \
#function, in_every_setting, NULL, NULL, &(check) {                                        \
            function                                                                               \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_EVERY_SETTING(threads_and_progress_change_nothing),
        IN_EVERY_SETTING(a_selection_is_like_zero_weights),
        IN_EVERY_SETTING(the_callback_can_cancel),
        IN_EVERY_SETTING(a_short_run_gives_its_model_and_its_error),
        IN_EVERY_SETTING(a_start_at_the_answer_needs_no_iteration),
        IN_EVERY_SETTING(a_bad_cell_is_named),
        IN_EVERY_SETTING(nothing_to_fit_gives_zeros),
        cmocka_unit_test(other_solvers_refuse_an_l1_penalty),
        cmocka_unit_test(powers_and_categories_are_like_their_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
