/* Which route a fit takes. Every route gives the same answer, so only these tests notice if a fast
   one is lost. The planner's choice is read, and the work that is really done is counted. */
#include "trial.h"

#include "linalg/linalg.h"
#include "model/methods.h"
#include "run/fit/fit.h"
#include "step/system.h"

static size_t passes, solves, pivotings;

__typeof__(lr_qr) __real_lr_qr;

linreg_status __wrap_lr_qr(lr_arena *arena, lr_mat a, double *tau, size_t *order) {
    pivotings += order != NULL;
    return __real_lr_qr(arena, a, tau, order);
}

__typeof__(lr_sweep_run) __real_lr_sweep_run;
__typeof__(lr_solve) __real_lr_solve;

linreg_status __wrap_lr_sweep_run(const lr_sweep *sweep, const lr_frame *frame,
                                  const lr_visitor *visitors) {
    passes++;
    return __real_lr_sweep_run(sweep, frame, visitors);
}

linreg_status __wrap_lr_solve(lr_arena *arena, const lr_reduction *reduction,
                              const lr_problem *problem, lr_solution *solution) {
    solves++;
    return __real_lr_solve(arena, reduction, problem, solution);
}

static trial data_of(size_t rows, size_t cols, bool sparse) {
    return trial_make((trial){rows, cols, 1, sparse ? 0.02 : 1, 1, .sparse = sparse});
}

static void assert_route(const linreg_options *options, linreg_matrix x, linreg_matrix y,
                         linreg_method method, lr_form form) {
    lr_arena arena;
    lr_arena_init(&arena);
    lr_training training;
    lr_plan plan;
    assert_ok(lr_open_training(&arena, options, &x, &y, NULL, &training));
    assert_ok(lr_plan_fit(&training, &plan));
    assert_int_equal(plan.method->id, method);
    assert_int_equal(plan.form, form);
    lr_arena_free(&arena);
}

#define SOLVER(name) LINREG_SOLVER_##name
#define ROUTE(method, form) LINREG_METHOD_##method, LR_BY_##form

static void the_planner_chooses_by_options_and_shape(void **state) {
    (void)state;
    const struct {
        size_t rows, cols;
        bool sparse;
        linreg_solver solver;
        double alpha, l1_ratio;
        linreg_method method;
        lr_form form;
    } cases[] = {

        {50, 12, false, SOLVER(AUTO), 0, 0, ROUTE(GRAM, TRIANGLE)},

        {20, 30, false, SOLVER(AUTO), 0, 0, ROUTE(GRAM, ROW_SPACE)},
        {50, 1, false, SOLVER(QR), 0, 0, ROUTE(QR, TRIANGLE)},
        {20, 300, true, SOLVER(SVD), 0, 0, ROUTE(SVD, ROW_SPACE)},
        {50, 3, false, SOLVER(AUTO), 1, 1, ROUTE(COORDINATE_DESCENT, TRIANGLE)},
        {20, 30, true, SOLVER(AUTO), 1, 1, ROUTE(COORDINATE_DESCENT, ROW_SPACE)},
        {50, 3, false, SOLVER(GRADIENT_DESCENT), 0, 0, ROUTE(GRADIENT_DESCENT, TRIANGLE)},
        {20, 30, false, SOLVER(AUTO), 1, 1, ROUTE(COORDINATE_DESCENT, ROW_SPACE)},
        {20, 300, true, SOLVER(AUTO), 1, 1, ROUTE(COORDINATE_DESCENT, SPARSE_COLUMNS)},
        {20, 300, true, SOLVER(AUTO), 1, 0, ROUTE(LSMR, SPARSE_ROWS)},
        {400, 300, true, SOLVER(AUTO), 0, 0, ROUTE(GRAM, TRIANGLE)},
        {50, 3, false, SOLVER(SGD), 0, 0, ROUTE(SGD, BLOCKS)},
        {20, 300, true, SOLVER(SGD), 0, 0, ROUTE(SGD, SPARSE_ROWS)},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        trial t = data_of(cases[k].rows, cases[k].cols, cases[k].sparse);
        linreg_options *options = trial_options(cases[k].solver);
        assert_ok(linreg_options_set_elastic_net(options, cases[k].alpha, cases[k].l1_ratio));
        assert_route(options, trial_x(&t), trial_y(&t), cases[k].method, cases[k].form);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void absorbed_columns_and_losses_take_the_triangle_too(void **state) {
    (void)state;
    const double cells[] = {1, 0, 2, 0, 4, 1, 3, 1};
    const linreg_matrix x = linreg_row_major(cells, 4, 2), y = linreg_vector(cells, 4);
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_formula(options, "x0 | x1"));
    assert_route(options, x, y, ROUTE(GRAM, TRIANGLE));
    assert_ok(linreg_options_set_formula(options, "x0"));
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 0));
    assert_route(options, x, y, ROUTE(REWEIGHTING, TRIANGLE));
    linreg_options_free(options);
}

static void every_method_has_a_name_and_one_entry_point(void **state) {
    (void)state;
    for (uint64_t id = 1; id < 100; id++) {
        const lr_method *method = lr_method_of(id);
        assert_true(method || id > LINREG_METHOD_LSMR);
        if (method)
            assert_true(method->name && !method->solve != !method->iterate);
    }
}

static void a_few_columns_are_read_once_and_many_twice(void **state) {
    (void)state;
    for (size_t cols = 1; cols <= 21; cols += 5) {
        trial t = data_of(1000, cols, false);
        passes = solves = 0;
        linreg_model_free(trial_fit(&t, NULL));
        assert_int_equal(passes, cols < 12 ? 1 : 2);
        assert_int_equal(solves, cols > 1); /* a line has a shorter way */
        trial_free(&t);
    }
}

/* A column that is the sum of two others costs one more pass, and one that is nearly so takes QR.
 */
static void a_plain_dependence_needs_no_qr(void **state) {
    (void)state;
    trial t = data_of(1000, 200, false);
    for (size_t nearly = 0; nearly < 2; nearly++) {
        for (size_t i = 0; i < t.rows; i++) {
            double *row = t.x + i * t.cols;
            row[170] = row[3] + row[165] + (nearly ? 1e-9 * (double)(i % 7) : 0);
        }
        pivotings = 0;
        linreg_model *model = trial_fit(&t, NULL);
        assert_int_equal(pivotings, 0);
        assert_int_equal(linreg_model_rank(model), 200 + nearly);
        assert_int_equal(linreg_model_method(model),
                         nearly ? LINREG_METHOD_HOUSEHOLDER : LINREG_METHOD_GRAM);
        for (size_t j = 0; j < t.cols; j++)
            assert_int_equal(linreg_model_term_state(model, 1 + j) == LINREG_STATE_DEPENDENT,
                             !nearly && (j == 3 || j == 165 || j == 170));
        linreg_model_free(model);
    }
    trial_free(&t);
}

static void folds_share_one_pass_and_a_second_only_for_absolute_errors(void **state) {
    (void)state;
    trial t = data_of(3000, 5, false);
    const linreg_metric metrics[] = {LINREG_METRIC_MSE, LINREG_METRIC_MAE};
    for (size_t k = 0; k < 2; k++) {
        double score;
        passes = solves = 0;
        assert_ok(linreg_cross_validate(metrics[k], 10, trial_x(&t), trial_y(&t), linreg_none(),
                                        NULL, &score));
        assert_int_equal(passes, 1 + k);
        assert_int_equal(solves, 10);
    }
    trial_free(&t);
}

static void ridge_alphas_share_a_factorisation_on_either_side(void **state) {
    (void)state;
    const double alphas[] = {0.1, 1, 10, 100, 1000};
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_ridge(options, 1));
    for (size_t wide = 0; wide < 2; wide++) {
        trial t = data_of(wide ? 20 : 300, 30, false);
        double scores[5];
        solves = 0;
        assert_ok(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 4, trial_x(&t), trial_y(&t),
                                               linreg_none(), options, alphas, scores, 5, NULL));
        assert_int_equal(solves, 0);
        trial_free(&t);
    }
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_planner_chooses_by_options_and_shape),
        cmocka_unit_test(absorbed_columns_and_losses_take_the_triangle_too),
        cmocka_unit_test(every_method_has_a_name_and_one_entry_point),
        cmocka_unit_test(a_few_columns_are_read_once_and_many_twice),
        cmocka_unit_test(a_plain_dependence_needs_no_qr),
        cmocka_unit_test(folds_share_one_pass_and_a_second_only_for_absolute_errors),
        cmocka_unit_test(ridge_alphas_share_a_factorisation_on_either_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
