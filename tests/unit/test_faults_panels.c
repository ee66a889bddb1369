/* Faults in fits with many levels, and that predicting from them meets none. */
#include "base/memory.h"
#include "fault_wrappers.h"
#include "panels.h"

static panel data;
static const char *formula;

static void describe(outcome *made) {
    made->model = panel_fit(&data, formula);
}

static linreg_options *watched;

static linreg_status fit(outcome *made) {
    made->model = unset_handle();
    return linreg_fit_weighted(panel_x(&data), panel_y(&data), panel_weights(&data), watched,
                               &made->model);
}

static linreg_status leverages(outcome *made) {
    made->count = data.rows;
    return linreg_model_row_stats(made->model, 0, LINREG_ROW_LEVERAGE, panel_x(&data),
                                  panel_y(&data), panel_weights(&data), made->figures,
                                  MOST_FIGURES);
}

static unsigned char bytes[1 << 15];
static size_t length;

static linreg_status load(outcome *made) {
    made->model = unset_handle();
    return linreg_model_from_bytes(bytes, length, &made->model);
}

static void survive_fit(const char *text) {
    const size_t memory = faults_struck[FAULT_MEMORY], cancels = faults_struck[FAULT_CANCEL];
    watched = panel_options(formula = text);
    assert_ok(linreg_options_set_progress(watched, go_on, NULL));
    assert_survives(NULL, fit);
    assert_true(faults_struck[FAULT_MEMORY] > memory && faults_struck[FAULT_CANCEL] > cancels);
    linreg_options_free(watched);
}

static void categories_survive(void **state) {
    (void)state;
    data = panel_make((panel){500, {70, 4, 2}, 1, .seed = 1});
    survive_fit("x + factor(a) + factor(b):z");
    assert_survives(describe, leverages);
    panel_free(&data);
}

/* The levels form two chains, so the fit needs its approximate factor, and the model its parts. */
static void absorbed_effects_survive(void **state) {
    (void)state;
    data = panel_make((panel){480, {1, 1, 2}, .seed = 2});
    for (size_t i = 0; i < data.rows; i++) {
        data.x[i][COLUMN_A] = floor((double)i / 6);
        data.x[i][COLUMN_B] = data.x[i][COLUMN_A] + (double)(i % 2 + (i >= 240));
    }
    survive_fit("x + z | a + b");
    linreg_model *model = panel_fit(&data, formula);
    assert_ok(linreg_model_to_bytes(model, bytes, sizeof bytes, &length));
    assert_survives(NULL, load);
    linreg_model_free(model);
    panel_free(&data);
}

/* Each cluster has few levels of b. The penalty forbids the curve in z, so the fit is not refused.
 */
static void a_local_jackknife_and_remote_powers_survive(void **state) {
    (void)state;
    data = panel_make((panel){120, {1, 1, 2}, .seed = 5});
    for (size_t i = 0; i < data.rows; i++) {
        data.x[i][COLUMN_A] = floor((double)i / 6);
        data.x[i][COLUMN_B] = floor((double)(i + 3) / 8);
        data.x[i][COLUMN_Z] = 1.7e9 + (double)(i % 5);
    }
    for (int jackknife = 0; jackknife < 2; jackknife++) {
        watched = panel_options(formula = jackknife ? "x | a + b" : "z + I(z^2)");
        assert_ok(linreg_options_set_progress(watched, go_on, NULL));
        assert_ok(jackknife ? linreg_options_set_covariance(watched, LINREG_COVARIANCE_JACKKNIFE)
                            : linreg_options_set_elastic_net(watched, 1, 1));
        assert_ok(jackknife ? linreg_options_add_cluster(watched, "a") : LINREG_OK);
        assert_survives(NULL, fit);
        linreg_options_free(watched);
    }
    panel_free(&data);
}

static linreg_status intervals(outcome *made) {
    made->count = 2 * data.rows * PANEL_TARGETS;
    return linreg_predict_intervals(made->model, LINREG_INTERVAL_CONFIDENCE, 0.9, panel_x(&data),
                                    linreg_none(), made->figures, made->figures + made->count / 2,
                                    made->count / 2);
}

static void slopes_and_instruments_survive(void **state) {
    (void)state;
    data = panel_make((panel){90, {12, 4, 3}, 1, .seed = 4});
    survive_fit("1 | a[b] + b | x ~ z + c");
    linreg_model *model = panel_fit(&data, formula);
    assert_ok(linreg_model_to_bytes(model, bytes, sizeof bytes, &length));
    assert_survives(NULL, load);
    linreg_model_free(model);
    formula = "x | a[z] + b";
    assert_survives(describe, leverages);
    assert_survives(describe, intervals);
    panel_free(&data);
}

static linreg_status predict(outcome *made) {
    made->count = data.rows * PANEL_TARGETS;
    return linreg_predict(made->model, panel_x(&data), made->figures, MOST_FIGURES);
}

static void a_prediction_allocates_nothing(void **state) {
    static const char *const formulas[] = {"x + I(x^2) + log(z)", "x * z * factor(b) + factor(a)",
                                           "x + factor(c) | a + b"};
    (void)state;
    data = panel_make((panel){2000, {50, 4, 2}, .seed = 3});
    for (size_t k = 0; k < sizeof formulas / sizeof *formulas; k++) {
        const size_t before = faults_struck[FAULT_MEMORY] + faults_struck[FAULT_THREAD];
        formula = formulas[k];
        assert_survives(describe, predict);
        if (LR_ARENAS_USE_ROOM)
            assert_int_equal(faults_struck[FAULT_MEMORY] + faults_struck[FAULT_THREAD], before);
    }
    panel_free(&data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(categories_survive), cmocka_unit_test(absorbed_effects_survive),
        cmocka_unit_test(a_local_jackknife_and_remote_powers_survive),
        cmocka_unit_test(slopes_and_instruments_survive),
        cmocka_unit_test(a_prediction_allocates_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
