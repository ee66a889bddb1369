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
static linreg_options *options, *panel_options, *bounded_options;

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
    assert_ok(linreg_options_new(&bounded_options));
    assert_ok(linreg_options_set_bounds(bounded_options, (double[]){0}, NULL, 1));
    assert_ok(linreg_options_set_progress(bounded_options, go_on, NULL));
    assert_ok(linreg_options_new(&panel_options));
    assert_ok(linreg_options_set_formula(panel_options, "x0"));
    assert_ok(linreg_options_set_panel(panel_options, NULL, "x2"));
    assert_ok(linreg_options_set_skip_missing(panel_options, true));
    assert_ok(linreg_options_set_half_life(panel_options, 20));
    assert_ok(linreg_options_set_progress(panel_options, go_on, NULL));
    return 0;
}

static int free_data(void **state) {
    (void)state;
    linreg_options_free(options);
    linreg_options_free(panel_options);
    linreg_options_free(bounded_options);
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

static linreg_status fit_by_ids(outcome *made) {
    linreg_batch *batch = unset_handle();
    const linreg_status status =
        linreg_fit_groups(linreg_vector(x, ROWS), linreg_vector(y, ROWS), linreg_none(),
                          linreg_vector(groups, ROWS), 0, options, &batch);
    return predict_and_free(status, batch, made);
}

/* Two targets with their own gaps, of which the second is an exact fit and so takes a basis. */
static linreg_status fit_rolling(outcome *made) {
    enum {
        FEW = 200
    };
    double targets[FEW][2], times[FEW];
    for (size_t i = 0; i < FEW; i++) {
        targets[i][0] = i % 7 == 0 ? NAN : y[i];
        targets[i][1] = 2 * x[i];
        times[i] = (double)(i * 37 % FEW);
    }
    const linreg_matrix parts[] = {linreg_vector(x, FEW), linreg_vector(groups, FEW),
                                   linreg_vector(times, FEW)};
    const linreg_matrix table = linreg_join(parts, 3), both = linreg_row_major(targets[0], FEW, 2);
    linreg_batch *batch = unset_handle();
    linreg_status status =
        linreg_fit_rolling(table, both, linreg_none(), 150, panel_options, &batch);
    if (status != LINREG_OK) {
        assert_null(batch);
        return status;
    }
    const size_t cells = (size_t)2 * FEW;
    status = linreg_batch_forecast(batch, table, made->figures, cells);
    if (status == LINREG_OK)
        status =
            linreg_batch_residuals(batch, table, both, linreg_none(), made->figures + cells, cells);
    made->count = status == LINREG_OK ? 2 * cells : 0;
    linreg_batch_free(batch);
    return status;
}

/* Bounds keep these from the tiles, so most are fitted from a summary. */
static linreg_status fit_growing(outcome *made) {
    static const size_t zeros[6] = {0}, lengths[] = {130, 131, 133, 133, 134, 160};
    linreg_batch *batch = unset_handle();
    linreg_status status =
        linreg_fit_windows(linreg_vector(x, ROWS), linreg_vector(y, ROWS), linreg_none(), zeros,
                           lengths, 6, bounded_options, &batch);
    if (status != LINREG_OK) {
        assert_null(batch);
        return status;
    }
    made->count = 12;
    status = linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, made->figures, made->count);
    linreg_batch_free(batch);
    return status;
}

static void test_batches_survive(void **state) {
    (void)state;
    assert_survives(NULL, fit_groups);
    assert_survives(NULL, fit_windows);
    assert_survives(NULL, fit_by_ids);
    assert_survives(NULL, fit_rolling);
    assert_survives(NULL, fit_growing);
    assert_true(faults_struck[FAULT_MEMORY] > 0);
    assert_true(faults_struck[FAULT_THREAD] > 0);
    assert_true(faults_struck[FAULT_CANCEL] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_batches_survive)};
    return cmocka_run_group_tests(tests, make_data, free_data);
}
