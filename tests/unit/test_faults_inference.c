/* Faults in sandwiches, tests and diagnostics. */
#include "fault_wrappers.h"
#include "saved.h"

#include <math.h>

/* Wide enough that scratch memory doesn't fit in an arena's own room. */
enum {
    ROWS = 300,
    NUMBERS = 24,
    COLUMNS = NUMBERS + 2,
    TERMS = 1 + NUMBERS
};

static double x[ROWS][COLUMNS], y[ROWS];
static linreg_options *own;
static linreg_model *given;

#define VIEWS linreg_row_major(x[0], ROWS, COLUMNS), linreg_vector(y, ROWS), linreg_none()

static void make_data(double gross) {
    uint64_t seed = 5;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < NUMBERS; j++)
            x[i][j] = random_normal(&seed);
        x[i][NUMBERS] = (double)(i % 60);
        x[i][NUMBERS + 1] = floor((double)i / 7);
        y[i] = i == 3 ? gross : random_normal(&seed);
    }
}

static void choose(linreg_covariance covariance, const char *right_side) {
    linreg_options_free(own);
    assert_ok(linreg_options_new(&own));
    assert_ok(linreg_options_set_covariance(own, covariance));
    assert_ok(linreg_options_set_lags(own, covariance == LINREG_COVARIANCE_NEWEY_WEST ? 3 : 0));
    assert_ok(linreg_options_set_formula(own, right_side));
    assert_ok(linreg_options_set_progress(own, go_on, NULL));
    if (covariance == LINREG_COVARIANCE_CLUSTER) {
        assert_ok(linreg_options_add_cluster(own, "x24"));
        assert_ok(linreg_options_add_cluster(own, "x25"));
    }
}

static linreg_status fit(outcome *made) {
    made->model = unset_handle();
    return linreg_fit_weighted(VIEWS, own, &made->model);
}

static void sandwiches_survive(void **state) {
    (void)state;
    for (int trial = 0; trial < 6; trial++) {
        make_data(trial < 3 ? 1 : 1e9);
        choose((linreg_covariance)(LINREG_COVARIANCE_HC3 + trial % 3), ". - x24 - x25");
        assert_survives(NULL, fit);
    }
    make_data(1);
    choose(LINREG_COVARIANCE_HC1, "x0 + factor(x24)");
    assert_survives(NULL, fit);
}

static void other_sandwiches_survive(void **state) {
    (void)state;
    make_data(1);
    for (int kind = LINREG_COVARIANCE_NEWEY_WEST; kind <= LINREG_COVARIANCE_DRISCOLL_KRAAY;
         kind++) {
        choose((linreg_covariance)kind, "x0 + x1 | x24");
        assert_ok(linreg_options_set_panel(own, "x24", "x25"));
        assert_survives(NULL, fit);
    }
    choose(LINREG_COVARIANCE_JACKKNIFE, "x0 + I(x25 < 1) | x24");
    assert_ok(linreg_options_add_cluster(own, "x25"));
    assert_survives(NULL, fit);
    choose(LINREG_COVARIANCE_CLUSTER, "x0 + factor(x24)");
    assert_survives(NULL, fit);
    for (int loss = LINREG_LOSS_HUBER; loss <= LINREG_LOSS_QUANTILE; loss += 2) {
        choose(loss == LINREG_LOSS_HUBER ? LINREG_COVARIANCE_HC3 : LINREG_COVARIANCE_CLUSTER,
               "x0 + x1");
        assert_ok(linreg_options_set_loss(own, (linreg_loss)loss, 0));
        assert_survives(NULL, fit);
    }
}

static linreg_status test_residuals(outcome *made) {
    linreg_test tests[2] = {{0}};
    linreg_status status = LINREG_OK;
    for (int kind = 0; kind < 2 && status == LINREG_OK; kind++)
        status = linreg_model_residual_test(given, 0, (linreg_residual_test)kind, 2, VIEWS,
                                            &tests[kind]);
    made->figures[0] = tests[0].f + tests[1].f;
    made->count = status == LINREG_OK;
    return status;
}

static linreg_status leave_one_out(outcome *made) {
    const linreg_status status = linreg_leave_one_out(LINREG_METRIC_MSE, VIEWS, own, made->figures);
    made->count = status == LINREG_OK;
    return status;
}

static linreg_status analyse_partially(outcome *made) {
    (void)made;
    return linreg_model_anova_summary(given, 0, LINREG_ANOVA_PARTIAL, NULL, 0, NULL);
}

static void auxiliary_fits_survive(void **state) {
    (void)state;
    make_data(1);
    choose(LINREG_COVARIANCE_CLASSICAL, "x0 * factor(x25) | x24");
    assert_ok(linreg_options_set_panel(own, NULL, NULL));
    assert_ok(linreg_fit_weighted(VIEWS, own, &given));
    assert_survives(NULL, test_residuals);
    assert_survives(NULL, analyse_partially);
    linreg_model_free(given);
    assert_ok(linreg_options_set_ridge(own, 1));
    assert_survives(NULL, leave_one_out);
}

static linreg_status test_jointly(outcome *made) {
    linreg_test test = {0};
    const linreg_status status = linreg_model_test(
        given, 0, linreg_strided(x[0], 20, TERMS, COLUMNS, 1), linreg_none(), &test);
    made->figures[0] = test.f;
    made->count = status == LINREG_OK;
    return status;
}

static linreg_status contrast(outcome *made) {
    const linreg_status status =
        linreg_model_contrast_stats(given, 0, linreg_strided(x[0], ROWS, TERMS, COLUMNS, 1),
                                    LINREG_TERM_P_VALUE, made->figures, ROWS);
    made->count = status == LINREG_OK ? ROWS : 0;
    return status;
}

static linreg_status analyse(outcome *made) {
    linreg_test tests[NUMBERS];
    const linreg_status status =
        linreg_model_anova(given, 0, LINREG_ANOVA_SEQUENTIAL, tests, made->figures, NUMBERS);
    made->count = status == LINREG_OK ? NUMBERS : 0;
    return status;
}

static linreg_status tabulate(outcome *made) {
    (void)made;
    return linreg_model_anova_summary(given, 0, LINREG_ANOVA_SEQUENTIAL, NULL, 0, NULL);
}

static linreg_status studentize(outcome *made) {
    const linreg_status status =
        linreg_model_row_stats(given, 0, LINREG_ROW_STUDENTIZED, VIEWS, made->figures, ROWS);
    made->count = status == LINREG_OK ? ROWS : 0;
    return status;
}

static void figures_survive(void **state) {
    (void)state;
    make_data(1e9);
    choose(LINREG_COVARIANCE_CLASSICAL, ". - x24 - x25");
    assert_ok(linreg_fit_weighted(VIEWS, own, &given));
    linreg_status (*const calls[])(outcome *) = {test_jointly, contrast, analyse, tabulate,
                                                 studentize};
    for (size_t k = 0; k < sizeof calls / sizeof *calls; k++) {
        const size_t before = faults_struck[FAULT_MEMORY];
        assert_survives(NULL, calls[k]);
        assert_true(faults_struck[FAULT_MEMORY] > before);
    }
    linreg_model_free(given);
    linreg_options_free(own);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sandwiches_survive), cmocka_unit_test(other_sandwiches_survive),
        cmocka_unit_test(auxiliary_fits_survive), cmocka_unit_test(figures_survive)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
