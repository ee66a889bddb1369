/* Iterative fits that are large enough to report from inside their work, and to use threads. */
#include "fault_wrappers.h"
#include "faults.h"
#include "structured.h"
#include "trial.h"

enum {
    ROWS = 45000,
    COLS = 3000,
    ENTRIES_A_ROW = 100,
    ENTRIES = ROWS * ENTRIES_A_ROW
};

static double values[ENTRIES], y[ROWS];
static int32_t row_starts[ROWS + 1], columns[ENTRIES];

static int make_sparse(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int32_t i = 0, k = 0; i < ROWS; row_starts[++i] = k) {
        y[i] = random_uniform(&seed);
        for (; k < (i + 1) * ENTRIES_A_ROW; k++) {
            const double place = COLS * random_uniform(&seed);
            columns[k] = (int32_t)place;
            values[k] = place - columns[k];
            y[i] += values[k] * (columns[k] % 3);
        }
    }
    return 0;
}

static linreg_matrix first_rows(size_t rows) {
    return linreg_csr(values, row_starts, columns, rows * ENTRIES_A_ROW, rows, COLS);
}

static void sparse_products_have_the_same_bits_on_any_threads(void **state) {
    (void)state;
    const size_t rows = 16000; /* sixteen tasks */
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    linreg_model *models[3];
    assert_ok(linreg_options_set_max_iterations(options, 3));
    for (size_t k = 0; k < 3; k++) {
        assert_ok(linreg_options_set_threads(options, 1 + k * k));
        assert_ok(linreg_fit(first_rows(rows), linreg_vector(y, rows), options, &models[k]));
        assert_memory_equal(linreg_model_coefficients(models[k], 0),
                            linreg_model_coefficients(models[0], 0), COLS * sizeof(double));
    }
    /* The fit's own R2 is from the tasks' sums, and the score from a prediction. */
    double own, scored;
    assert_ok(linreg_model_stat(models[2], 0, LINREG_STAT_R2, &own));
    assert_ok(linreg_model_score(models[2], LINREG_METRIC_R2, first_rows(rows),
                                 linreg_vector(y, rows), linreg_none(), &scored));
    assert_close(own, scored, 1e-12);
    assert_true(own > 0.9);
    for (size_t k = 0; k < 3; k++)
        linreg_model_free(models[k]);
    linreg_options_free(options);
}

/* Cancels at the first report of a stage that comes after some iterations. */
typedef struct {
    linreg_stage stage;
    size_t after, iterations;
    bool cancelled;
} canceller;

static bool cancel_at_stage(const linreg_progress *progress, void *context) {
    canceller *c = context;
    assert_false(c->cancelled);
    assert_true(progress->fraction >= 0 && progress->fraction <= 1);
    c->iterations += progress->stage == LINREG_STAGE_ITERATE;
    c->cancelled = progress->stage == c->stage && c->iterations >= c->after;
    return !c->cancelled;
}

static void assert_cancels(linreg_matrix x, linreg_matrix target, linreg_options *options,
                           canceller c) {
    linreg_model *model;
    assert_ok(linreg_options_set_progress(options, cancel_at_stage, &c));
    assert_fails(linreg_fit(x, target, options, &model), LINREG_ERROR_CANCELLED, "cancelled");
    assert_null(model);
    assert_int_equal(c.iterations, c.after);
}

static void sparse_fits_cancel_while_preparing_and_inside_an_iteration(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        linreg_options *options = trial_options(k < 2    ? LINREG_SOLVER_AUTO
                                                : k == 2 ? LINREG_SOLVER_GRADIENT_DESCENT
                                                         : LINREG_SOLVER_SGD);
        assert_ok(linreg_options_set_elastic_net(options, 1e-4, k == 0));
        assert_ok(linreg_options_set_learning_rate(options, k == 2 ? 0.1 : 0));
        const linreg_matrix x = first_rows(ROWS), target = linreg_vector(y, ROWS);
        assert_cancels(x, target, options, (canceller){.stage = LINREG_STAGE_REDUCE});
        assert_cancels(x, target, options, (canceller){.stage = LINREG_STAGE_REFINE, .after = 1});
        linreg_options_free(options);
    }
}

static linreg_options *small_alpha(void) {
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_elastic_net(options, 1e-5, 1));
    return options;
}

static bool count_iterations(const linreg_progress *progress, void *count) {
    *(size_t *)count += progress->stage == LINREG_STAGE_ITERATE;
    return true;
}

/* The last iteration is the active-set method's. */
static void the_active_set_method_cancels(void **state) {
    (void)state;
    structured correlated =
        structured_make((structured){.kind = STRUCTURE_CORRELATED, .rows = 100, .cols = 600});
    const linreg_matrix x = structured_x(&correlated), target = structured_y(&correlated);
    linreg_options *options = small_alpha();
    linreg_model *model;
    size_t iterations = 0;
    assert_ok(linreg_options_set_progress(options, count_iterations, &iterations));
    assert_ok(linreg_fit(x, target, options, &model));
    assert_true(linreg_model_converged(model));
    assert_cancels(x, target, options,
                   (canceller){.stage = LINREG_STAGE_REFINE, .after = iterations - 1});
    linreg_model_free(model);
    linreg_options_free(options);
    structured_free(&correlated);
}

static linreg_options *fault_options;
static linreg_matrix fault_x, fault_y;

static linreg_status fit(outcome *made) {
    made->model = unset_handle();
    return linreg_fit(fault_x, fault_y, fault_options, &made->model);
}

/* These reach the active set's factor, a copy of the sparse values, and LSMR's kept directions. */
static void every_allocation_can_fail(void **state) {
    (void)state;
    for (size_t k = 0; k < 2; k++) {
        structured data = structured_make((structured){
            .kind = k ? STRUCTURE_TRENDS : STRUCTURE_CORRELATED, .rows = 12, .cols = 260});
        fault_x = structured_csr(&data);
        fault_y = structured_y(&data);
        fault_options = k ? trial_options(LINREG_SOLVER_AUTO) : small_alpha();
        assert_survives(NULL, fit);
        linreg_options_free(fault_options);
        structured_free(&data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_products_have_the_same_bits_on_any_threads),
        cmocka_unit_test(sparse_fits_cancel_while_preparing_and_inside_an_iteration),
        cmocka_unit_test(the_active_set_method_cancels),
        cmocka_unit_test(every_allocation_can_fail),
    };
    return cmocka_run_group_tests(tests, make_sparse, NULL);
}
