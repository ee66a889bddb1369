/* Faults in fits with losses and constraints, and in their setters and files. */
#include "fault_wrappers.h"
#include "saved.h"
#include "structured.h"

static const double zeros[60], ones[] = {1, 1, 1, 1};
static structured data;
static linreg_options *chosen;
static saved file;

static void describe(outcome *made) {
    made->options = harvest_options();
}

static linreg_status bound(outcome *made) {
    return linreg_options_set_bounds(made->options, zeros, NULL, 4);
}

static linreg_status equate(outcome *made) {
    return linreg_options_add_equality(made->options, ones, 4, 1);
}

static void no_setter_loses_the_options(void **state) {
    (void)state;
    assert_survives(describe, bound);
    assert_survives(describe, equate);
}

static bool goes_on(const linreg_progress *progress, void *context) {
    (void)progress;
    (void)context;
    return !fault_strikes(FAULT_CANCEL);
}

static linreg_status fit(outcome *made) {
    made->model = unset_handle();
    return linreg_fit(structured_x(&data), structured_y(&data), chosen, &made->model);
}

static linreg_status load(outcome *made) {
    made->model = unset_handle();
    return linreg_model_from_bytes(file.bytes, file.length, &made->model);
}

static void start(structure kind, size_t rows, size_t cols) {
    data = structured_make((structured){kind, rows, cols, .seed = 1});
    assert_ok(linreg_options_new(&chosen));
    assert_ok(linreg_options_set_progress(chosen, goes_on, NULL));
}

static void assert_fit_survives(void) {
    const size_t before = faults_struck[FAULT_MEMORY];
    outcome made = {0};
    assert_survives(NULL, fit);
    assert_true(faults_struck[FAULT_MEMORY] > before + 2);
    assert_ok(fit(&made));
    file = saved_model(made.model);
    assert_survives(NULL, load);
    free(file.bytes);
    linreg_model_free(made.model);
    linreg_options_free(chosen);
    structured_free(&data);
}

static void constrained_fits_survive(void **state) {
    (void)state;
    for (int bounded = 0; bounded < 2; bounded++) {
        start(STRUCTURE_GAUSSIAN, 40, 60);
        assert_ok(linreg_options_add_equality(chosen, data.x, 60, 1));
        assert_ok(linreg_options_set_bounds(chosen, bounded ? zeros : NULL, NULL, 60));
        assert_fit_survives();
    }
    start(STRUCTURE_GAUSSIAN, 25, 60); /* on the rows' side */
    assert_ok(linreg_options_set_ridge(chosen, 1));
    assert_ok(linreg_options_set_bounds(chosen, zeros, NULL, 60));
    assert_fit_survives();
    start(STRUCTURE_GAUSSIAN, 50, 8); /* about origins */
    for (size_t k = 0; k < data.rows * data.cols; k++)
        data.x[k] += 2000;
    assert_ok(linreg_options_set_degree(chosen, 3));
    assert_ok(linreg_options_set_ridge(chosen, 1));
    assert_fit_survives();
    start(STRUCTURE_GAUSSIAN, 70, 60); /* with a plain dependence */
    for (size_t i = 0; i < data.rows; i++)
        data.x[i * data.cols + 7] = data.x[i * data.cols];
    assert_fit_survives();
}

static void robust_fits_survive(void **state) {
    (void)state;
    start(STRUCTURE_EXACT_FIT, 600, 3);
    data.y[5] += 100;
    assert_ok(linreg_options_set_loss(chosen, LINREG_LOSS_BISQUARE, 0));
    assert_fit_survives();
    start(STRUCTURE_GAUSSIAN, 3500, 2);
    assert_ok(linreg_options_set_loss(chosen, LINREG_LOSS_QUANTILE, 0));
    assert_fit_survives();
}

/* The last column becomes ids. */
static void start_with_levels(size_t rows, size_t levels, linreg_loss loss, const char *formula) {
    start(STRUCTURE_GAUSSIAN, rows, 3);
    for (size_t i = 0; i < rows; i++)
        data.x[3 * i + 2] = (double)(i % levels);
    assert_ok(linreg_options_set_formula(chosen, formula));
    assert_ok(linreg_options_set_loss(chosen, loss, 0));
}

static void losses_with_other_features_survive(void **state) {
    (void)state;
    start_with_levels(700, 9, LINREG_LOSS_HUBER, "x0 + x1 | x2");
    assert_ok(linreg_options_set_ridge(chosen, 1));
    assert_ok(linreg_options_set_max_iterations(chosen, 2));
    assert_fit_survives();
    start_with_levels(400, 40, LINREG_LOSS_QUANTILE, "x0 + factor(x2)");
    assert_fit_survives();
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_setter_loses_the_options),
                                       cmocka_unit_test(constrained_fits_survive),
                                       cmocka_unit_test(robust_fits_survive),
                                       cmocka_unit_test(losses_with_other_features_survive)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
