/* Folds from a column, of units and of times, and each fold's score, against a loop of fits. */
#include "generator.h"
#include "trial.h"

#include <math.h>

enum {
    ROWS = 96,
    FOLDS = 4,
    ALPHAS = 3
};

typedef enum {
    BY_COLUMN,
    BY_UNITS,
    BY_TIMES,
    BY_ORDER,
    BY_CLUSTERS,
    DEALS
} deal;

/* x has two numbers, and then the unit, the time and the caller's fold. Units come in order. */
static generated make_rows(deal by, uint64_t seed, linreg_options *options, size_t *fold_of_row) {
    generated data =
        generate((data_description){seed, ROWS, 5, 2, .intercept = 5, .noise = 1,
                                    .least_weight = (double)(seed % 2), .weight_decades = 1});
    size_t fold_of_unit[12];
    assert_ok(linreg_assign_folds(0, FOLDS, fold_of_unit, 12));
    for (size_t i = 0; i < ROWS; i++) {
        const size_t unit = i / 8, time = i * 5 % 8, own = i * i * i % 11 % FOLDS;
        data.x[5 * i + 2] = 100 - (double)unit;
        data.x[5 * i + 3] = (double)(time * time);
        data.x[5 * i + 4] = (double)own / 2 - 1;
        fold_of_row[i] = by == BY_COLUMN  ? own
                         : by == BY_TIMES ? time / 2
                         : by == BY_ORDER ? i / 24
                                          : fold_of_unit[unit];
    }
    static const char *const formulas[] = {"x0 + x1", "x0 + I(x0 * x1) + offset(x1)",
                                           "x0 + x1 | x4", "x0 + x1 + factor(x4)"};
    assert_ok(linreg_options_set_formula(
        options,
        formulas[seed / DEALS % 2 + (by == BY_UNITS || by == BY_ORDER ? 2U * (seed > 10) : 0U)]));
    assert_ok(linreg_options_set_folds(options, by == BY_COLUMN ? "x4" : NULL));
    assert_ok(linreg_options_set_panel(options,
                                       by == BY_CLUSTERS ? "x4"
                                       : by <= BY_UNITS  ? "x2"
                                                         : NULL,
                                       by == BY_ORDER ? NULL : "x3"));
    if (by == BY_CLUSTERS) {
        assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
        assert_ok(linreg_options_add_cluster(options, "x2"));
    }
    return data;
}

/* Predicts a fold's rows from a fit to the others, and returns its score. */
static double predict_fold(const generated *data, const linreg_options *options,
                           linreg_metric metric, const size_t *fold_of_row, size_t fold,
                           double *predicted) {
    double training[ROWS], held_out[ROWS], all[ROWS][2], score;
    for (size_t i = 0; i < ROWS; i++) {
        const double weight = data->weights ? data->weights[i] : 1;
        training[i] = fold_of_row[i] == fold ? 0 : weight;
        held_out[i] = weight - training[i];
    }
    linreg_model *model;
    assert_ok(linreg_fit_weighted(generated_x(data), generated_y(data),
                                  linreg_vector(training, ROWS), options, &model));
    assert_ok(linreg_predict(model, generated_x(data), (double *)all, (size_t)2 * ROWS));
    assert_ok(linreg_model_score(model, metric, generated_x(data), generated_y(data),
                                 linreg_vector(held_out, ROWS), &score));
    for (size_t cell = 0; cell < (size_t)2 * ROWS; cell++)
        predicted[cell] = fold_of_row[cell / 2] == fold ? all[cell / 2][cell % 2] : predicted[cell];
    linreg_model_free(model);
    return score;
}

static void folds_are_as_promised_under_every_metric(void **state) {
    (void)state;
    const double alphas[ALPHAS] = {0.2, 0, 1};
    for (uint64_t variant = 0; variant < (uint64_t)2 * DEALS * LINREG_METRIC_PINBALL; variant++) {
        const deal by = (deal)(variant % DEALS);
        const linreg_metric metric = (linreg_metric)(variant / DEALS % LINREG_METRIC_PINBALL);
        const double l1_ratio = variant % 3 > 0;
        const size_t count = by == BY_CLUSTERS ? 1 : ALPHAS; /* clusters take no penalty */
        size_t fold_of_row[ROWS];
        linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
        generated data = make_rows(by, variant, options, fold_of_row);
        assert_ok(linreg_options_set_elastic_net(options, 0, l1_ratio));
        linreg_validation *cv;
        assert_ok(linreg_validate(metric, by == BY_COLUMN ? 0 : FOLDS, generated_x(&data),
                                  generated_y(&data), generated_weights(&data), options,
                                  count > 1 ? alphas : NULL, count > 1 ? count : 0, &cv));
        assert_int_equal(linreg_validation_folds(cv), FOLDS);
        for (size_t k = 0; k < count; k++) {
            double predicted[2 * ROWS] = {0}, pooled;
            assert_ok(linreg_options_set_elastic_net(options, count > 1 ? alphas[k] : 0, l1_ratio));
            for (size_t fold = 0; fold < FOLDS; fold++)
                assert_close(linreg_validation_fold_scores(cv)[fold * count + k],
                             predict_fold(&data, options, metric, fold_of_row, fold, predicted),
                             1e-6);
            assert_ok(linreg_score(metric, generated_y(&data), linreg_row_major(predicted, ROWS, 2),
                                   generated_weights(&data), &pooled));
            assert_close(linreg_validation_scores(cv)[k], pooled, 1e-6);
        }
        assert_true(alphas[linreg_validation_simplest(cv)] >= alphas[linreg_validation_best(cv)]);
        linreg_validation_free(cv);
        linreg_options_free(options);
        generated_free(&data);
    }
}

/* With x constant, each row is predicted by the others' mean: the errors are -3, -1.5 and 4.5. */
static void folds_of_one_row_have_an_error_but_no_r2(void **state) {
    (void)state;
    const linreg_matrix x = linreg_vector((double[]){1, 1, 1}, 3),
                        y = linreg_vector((double[]){1, 2, 6}, 3);
    linreg_validation *cv;
    assert_ok(linreg_validate(LINREG_METRIC_MAE, 3, x, y, linreg_none(), NULL, NULL, 0, &cv));
    assert_close(linreg_validation_scores(cv)[0], 3, 1e-15);
    assert_close(linreg_validation_errors(cv)[0], sqrt(0.75), 1e-14);
    linreg_validation_free(cv);
    assert_ok(linreg_validate(LINREG_METRIC_R2, 3, x, y, linreg_none(), NULL, NULL, 0, &cv));
    assert_close(linreg_validation_scores(cv)[0], 1 - 31.5 / 14, 1e-14);
    assert_true(isnan(linreg_validation_errors(cv)[0]) &&
                isnan(linreg_validation_fold_scores(cv)[2]));
    assert_int_equal(linreg_validation_simplest(cv), 0);
    linreg_validation_free(cv);
}

static void folds_that_cannot_be_filled_are_refused(void **state) {
    (void)state;
    static const char *const messages[] = {"one id", "number of units, 12", "number of times, 8"};
    for (deal by = BY_COLUMN; by <= BY_TIMES; by++) {
        size_t fold_of_row[ROWS];
        linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
        generated data = make_rows(by, 0, options, fold_of_row);
        for (size_t i = 0; i < ROWS; i++)
            data.x[5 * i + 4] = 7;
        linreg_validation *cv;
        assert_fails(linreg_validate(LINREG_METRIC_MSE, 13, generated_x(&data), generated_y(&data),
                                     linreg_none(), options, NULL, 0, &cv),
                     LINREG_ERROR_ARGUMENT, messages[by]);
        assert_null(cv);
        assert_null(linreg_validation_scores(cv));
        linreg_options_free(options);
        generated_free(&data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_are_as_promised_under_every_metric),
        cmocka_unit_test(folds_of_one_row_have_an_error_but_no_r2),
        cmocka_unit_test(folds_that_cannot_be_filled_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
