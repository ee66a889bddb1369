/* The same values give the same bits: in any layout, as doubles or floats, on any threads. */
#include "check.h"
#include "oracle.h"
#include "oracle_layout.h"

#include <string.h>

static void round_to_floats(double *values, size_t count) {
    for (size_t k = 0; values && k < count; k++)
        values[k] = (float)values[k];
}

static void generate_floats(trial *t) {
    regression *problem = &t->problem;
    t->decades = trial_one_in(t, 2) ? 0 : 6;
    t->offset = trial_magnitude(t, -1, 4);
    if (t->weighting == WEIGHTS_HUGE)
        t->weighting = WEIGHTS_MILD;
    trial_generate(t);
    round_to_floats(problem->x, problem->rows * problem->columns);
    round_to_floats(problem->y, problem->rows * problem->targets);
    round_to_floats(problem->weights, problem->rows);
    assert_ok(linreg_options_set_intercept(t->options, problem->intercept));
    assert_ok(linreg_options_set_degree(t->options, trial_one_in(t, 4) ? 2 : 1));
    assert_ok(linreg_options_set_ridge(t->options, trial_one_in(t, 4) ? 0.1 : 0));
    /* Refinement would hide most differences. */
    assert_ok(linreg_options_set_refinement(t->options, trial_one_in(t, 2)));
}

/* For each target: the terms, the residual's squares and the digits. */
static double *figures_of(trial *t, size_t *size) {
    const size_t terms = 1 + linreg_model_features(t->model), each = terms + 2;
    double *figures = trial_array(t, t->problem.targets * each, sizeof *figures);
    for (size_t k = 0; k < t->problem.targets; k++) {
        double *row = figures + k * each;
        assert_ok(linreg_model_term_stats(t->model, k, LINREG_TERM_ESTIMATE, row, terms));
        row[terms] = trial_stat(t, k, LINREG_STAT_RSS);
        row[terms + 1] = trial_stat(t, k, LINREG_STAT_DIGITS);
    }
    *size = t->problem.targets * each * sizeof *figures;
    return figures;
}

static layout dense_layout(trial *t) {
    return (layout)(trial_one_in(t, 2) ? trial_between(t, 0, LAYOUT_SELECTED_TWICE)
                                       : trial_between(t, DOUBLE_LAYOUTS, LAYOUTS - 1));
}

static void expect_same_bits(trial *t, size_t layouts) {
    const regression *p = &t->problem;
    assert_ok(linreg_options_set_threads(t->options, 1));
    if (!trial_fit(t))
        return;
    size_t size;
    const double *first = figures_of(t, &size);
    for (size_t k = 0; k < layouts; k++) {
        const layout kind = (layout)((t->seed * layouts + k) % LAYOUTS);
        const size_t threads = trial_between(t, 0, 5);
        const linreg_matrix x = lay_out(t, kind, p->x, p->rows, p->columns);
        const linreg_matrix y = lay_out(t, dense_layout(t), p->y, p->rows, p->targets);
        assert_ok(linreg_options_set_threads(t->options, threads));
        if (trial_fit_views(t, x, y, lay_out(t, dense_layout(t), p->weights, p->rows, 1)))
            trial_expect(t, memcmp(figures_of(t, &size), first, size) == 0,
                         "layout %u on %zu threads gives other bits", kind, threads);
    }
}

static bool layouts_agree(trial *t) {
    if (trial_one_in(t, 6))
        t->problem.rows = trial_between(t, 2, t->problem.columns + 2);
    generate_floats(t);
    expect_same_bits(t, 8);
    return true;
}

static void test_layouts(void **state) {
    (void)state;
    run_trials(100, layouts_agree);
}

static bool threads_agree(trial *t) {
    t->problem.columns = t->seed % 3 ? trial_between(t, 1, 12) : trial_between(t, 30, 60);
    t->problem.targets = trial_between(t, 1, 2);
    t->problem.rows = trial_between(t, 600000, 900000) / (t->problem.columns + 2);
    generate_floats(t);
    expect_same_bits(t, 3);
    return true;
}

static void test_threads(void **state) {
    (void)state;
    run_trials(6, threads_agree);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_layouts),
        cmocka_unit_test(test_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
