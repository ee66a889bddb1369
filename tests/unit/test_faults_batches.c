/* Batches when memory runs out, a thread doesn't start, or the callback cancels. */
#include "fault_wrappers.h"

#include <math.h>

enum {
    ROWS = 6000,
    WINDOWS = 5900,
    GROUPS = 40
};

static double x[ROWS], y[ROWS], weights[ROWS], groups[ROWS];
static size_t starts[WINDOWS], ends[WINDOWS];
static linreg_options *options;

/* The last group is in units that only the ordinary fit can take, and has no row in a window. */
static int make_data(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++) {
        const bool last = i >= ROWS - 10;
        x[i] = random_normal(&seed);
        y[i] = (x[i] + random_normal(&seed)) * (last ? 1e-100 : 1);
        weights[i] = (double)(i % 9);
        groups[i] = (double)(last ? GROUPS - 1 : i % (GROUPS - 1));
    }
    for (size_t k = 0; k < WINDOWS; k++) {
        starts[k] = k;
        ends[k] = k + 30;
    }
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_degree(options, 2));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1));
    assert_ok(linreg_options_set_threads(options, 2));
    assert_ok(linreg_options_set_progress(options, go_on, NULL));
    return 0;
}

static int free_data(void **state) {
    (void)state;
    linreg_options_free(options);
    return 0;
}

static linreg_status predict_and_free(linreg_status status, linreg_batch *batch, outcome *made) {
    if (status != LINREG_OK) {
        assert_null(batch);
        return status;
    }
    status = linreg_batch_predict(batch, linreg_vector(x, ROWS), linreg_vector(groups, ROWS),
                                  made->figures, ROWS);
    made->count = status == LINREG_OK ? ROWS : 0;
    linreg_batch_free(batch);
    return status;
}

static linreg_status fit_groups(outcome *made) {
    linreg_batch *batch = unset_handle();
    const linreg_status status = linreg_fit_groups(
        linreg_vector(x, ROWS), linreg_vector(y, ROWS), linreg_vector(weights, ROWS),
        linreg_vector(groups, ROWS), GROUPS, options, &batch);
    return predict_and_free(status, batch, made);
}

static linreg_status fit_windows(outcome *made) {
    linreg_batch *batch = unset_handle();
    const linreg_status status =
        linreg_fit_windows(linreg_vector(x, ROWS), linreg_vector(y, ROWS),
                           linreg_vector(weights, ROWS), starts, ends, WINDOWS, options, &batch);
    return predict_and_free(status, batch, made);
}

static void test_batches_survive(void **state) {
    (void)state;
    assert_survives(NULL, fit_groups);
    assert_survives(NULL, fit_windows);
    assert_true(faults_struck[FAULT_MEMORY] > 0);
    assert_true(faults_struck[FAULT_THREAD] > 0);
    assert_true(faults_struck[FAULT_CANCEL] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_batches_survive)};
    return cmocka_run_group_tests(tests, make_data, free_data);
}
