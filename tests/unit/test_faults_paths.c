/* Paths and their cross-validation when memory runs out or the callback cancels. */
#include "fault_wrappers.h"
#include "generator.h"

static const double alphas[] = {1, 0.1, 0, 0.01}, factors[] = {0, 1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 3};
static generated data;
static linreg_options *options;

static linreg_status fit_path(outcome *made) {
    linreg_batch *path = unset_handle();
    made->model = NULL;
    linreg_status status = linreg_fit_path(generated_x(&data), generated_y(&data), linreg_none(),
                                           options, alphas, 4, &path);
    if (status != LINREG_OK)
        assert_null(path);
    else
        status = linreg_batch_model(path, 1, &made->model);
    linreg_batch_free(path);
    return status;
}

static linreg_status validate(outcome *made) {
    linreg_validation *cv = unset_handle();
    const linreg_status status = linreg_validate(
        data.rows % 2 ? LINREG_METRIC_MAE : LINREG_METRIC_MSE, 2, generated_x(&data),
        generated_y(&data), linreg_none(), options, alphas, 4, &cv);
    assert_true((status == LINREG_OK) == (cv != NULL));
    for (made->count = 0; cv && made->count < 4; made->count++)
        made->figures[made->count] = linreg_validation_errors(cv)[made->count];
    linreg_validation_free(cv);
    return status;
}

static linreg_status suggest(outcome *made) {
    const linreg_status status = linreg_suggest_alphas(generated_x(&data), generated_y(&data),
                                                       linreg_none(), options, made->figures, 3);
    made->count = status == LINREG_OK ? 3 : 0;
    return status;
}

static linreg_status copy_and_fit(outcome *made) {
    linreg_options *copy = unset_handle();
    linreg_status status = linreg_options_copy(options, &copy);
    if (status == LINREG_OK)
        status = linreg_fit(generated_x(&data), generated_y(&data), copy, &made->model);
    linreg_options_free(copy);
    return status;
}

static void paths_survive(void **state) {
    (void)state;
    for (size_t k = 0; k < 6; k++) {
        data = generate((data_description){k, (size_t[]){8, 40, 41}[k % 3], 12, 1, .noise = 1});
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_elastic_net(options, 0.1, k < 3));
        assert_ok(linreg_options_set_penalty_factors(options, factors, 12));
        assert_ok(linreg_options_set_progress(options, go_on, NULL));
        if (k == 1)
            assert_ok(linreg_options_set_panel(options, NULL, NULL));
        assert_survives(NULL, fit_path);
        assert_survives(NULL, validate);
        assert_survives(NULL, k % 2 ? copy_and_fit : suggest);
        linreg_options_free(options);
        generated_free(&data);
    }
    assert_true(faults_struck[FAULT_MEMORY] > 0 && faults_struck[FAULT_CANCEL] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(paths_survive)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
