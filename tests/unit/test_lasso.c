/* The lasso and the elastic net, against their conditions for optimality. */
#include "trial.h"

#include "run/fit/fit.h"
#include "solvers/search.h"

#include <math.h>

enum {
    MOST_COLS = 400
};

/* One for each way of holding the data: a Gram matrix, dense columns and sparse columns. */
static const trial shapes[] = {{150, 12, 2, 1, 1, .seed = 1},
                               {150, 30, 2, 0.2, 1, .sparse = true},
                               {25, 60, 2, 1, 1, .seed = 2},
                               {120, 300, 2, 0.05, 1, .sparse = true}};

static linreg_options *options_for(lr_problem problem) {
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_intercept(options, problem.design.intercept));
    assert_ok(linreg_options_set_standardize(options, problem.penalty.standardize));
    assert_ok(
        linreg_options_set_elastic_net(options, problem.penalty.alpha, problem.penalty.l1_ratio));
    return options;
}

/* Returns the objective, and counts the coefficients that are not 0. */
static double check_optimal(const trial *t, const lr_problem *problem, const linreg_model *model,
                            size_t target, size_t *used) {
    const lr_penalty *penalty = &problem->penalty;
    const double l1 = penalty->alpha * penalty->l1_ratio, l2 = penalty->alpha - l1;
    const double *w = linreg_model_coefficients(model, target);
    double at_zero[MOST_COLS], gradient[MOST_COLS], largest = 0, worst = 0;
    trial_error(t, target, NULL, problem->design.intercept, at_zero);
    double objective = trial_error(t, target, w, problem->design.intercept, gradient) / 2;
    for (size_t j = 0; j < t->cols; j++) {
        const double spread = trial_spread(t, j, problem->design.intercept);
        if (spread == 0) {
            assert_true(w[j] == 0);
            continue;
        }
        const double unit = penalty->standardize ? spread : 1, v = w[j] * unit;
        const double pull = gradient[j] / unit - l2 * v;
        largest = fmax(largest, fabs(at_zero[j]) / unit);
        worst = fmax(worst, v == 0 ? fabs(pull) - l1 : fabs(pull - copysign(l1, v)));
        objective += l1 * fabs(v) + l2 * v * v / 2;
        *used += v != 0;
    }
    assert_close(worst / largest, 0, 1e-7);
    assert_true(linreg_model_converged(model));
    return objective;
}

static size_t check_fit(trial *t, lr_problem problem) {
    linreg_options *options = options_for(problem);
    loss_log log = {0};
    assert_ok(linreg_options_set_progress(options, log_loss, &log));
    linreg_model *model = trial_fit(t, options);
    assert_int_equal(linreg_model_method(model), LINREG_METHOD_COORDINATE_DESCENT);
    size_t used = 0;
    double mean = 0;
    for (size_t target = 0; target < t->targets; target++)
        mean += check_optimal(t, &problem, model, target, &used) / (double)t->targets;
    assert_close(log.last, mean, 1e-9);
    assert_false(log.rose);
    linreg_model_free(model);
    linreg_options_free(options);
    return used;
}

static lr_problem lasso(double alpha) {
    return (lr_problem){.design.intercept = true, .penalty = {.alpha = alpha, .l1_ratio = 1}};
}

static void every_variant_is_optimal_with_exact_zeros(void **state) {
    (void)state;
    for (unsigned variant = 0; variant < 64; variant++) {
        trial shape = shapes[variant / 16];
        shape.weighted = variant & 1;
        shape.seed = variant;
        trial t = trial_make(shape);
        const lr_penalty penalty = {
            .alpha = 0.2, .l1_ratio = variant & 2 ? 1 : 0.6, .standardize = variant & 4};
        const size_t used =
            check_fit(&t, (lr_problem){.design.intercept = variant & 8, .penalty = penalty});
        assert_in_range(used, 2, 2 * t.cols - 2);
        trial_free(&t);
    }
}

static void offsets_and_units_do_no_harm(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        trial t = trial_make(shapes[k]);
        trial_rescale(&t, 0, 1, 1e12);
        trial_rescale(&t, 1, 1e-170, 0);
        trial_rescale(&t, 2, 0, 0.1);
        trial_rescale(&t, 4, 1e6, 0);
        check_fit(&t, lasso(0.05));
        trial_rescale(&t, 3, 1e160, 0);
        lr_problem standardised = lasso(0.05);
        standardised.penalty.standardize = true;
        check_fit(&t, standardised);
        trial_free(&t);
    }
}

static void nearly_equal_columns_converge(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        trial t = trial_make(shapes[k]);
        for (size_t i = 0; i < t.rows; i++)
            for (size_t j = 1; j < 8; j++)
                t.x[i * t.cols + j] =
                    t.x[i * t.cols] + t.x[i * t.cols + j] * 1e-3 * (double)(j - 1);
        check_fit(&t, lasso(1e-4));
        trial_free(&t);
    }
}

/* The slope is (cov - alpha l1_ratio) / (var + alpha (1 - l1_ratio)), with cov 1.375, var 1.25. */
static void one_feature_has_a_closed_form_at_any_size(void **state) {
    (void)state;
    for (size_t k = 0; k < 3; k++) {
        const double size = (double[]){1, 1e-150, 1e150}[k];
        const double x[] = {0, size, 2 * size, 3 * size},
                     y[] = {size, 3 * size, 2 * size, 5 * size};
        linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
        assert_ok(linreg_options_set_elastic_net(options, size * size, 0.25));
        linreg_model *model;
        assert_ok(linreg_fit(linreg_vector(x, 4), linreg_vector(y, 4), options, &model));
        assert_close(linreg_model_coefficients(model, 0)[0], 0.5625, 1e-14);
        assert_close(linreg_model_intercept(model, 0), 1.90625 * size, 1e-14);
        linreg_model_free(model);
        linreg_options_free(options);
    }
}

typedef struct {
    const trial *t;
    double alphas[4];
    size_t used[4], visits, order[4];
} path_log;

static linreg_status visit(void *context, size_t index, const lr_problem *fitted,
                           const lr_moments *moments, const lr_estimate *estimate) {
    path_log *log = context;
    linreg_model *model;
    assert_ok(lr_model_of_estimate(fitted, moments, estimate, &model));
    const lr_problem problem = lasso(log->alphas[index]);
    for (size_t target = 0; target < log->t->targets; target++)
        check_optimal(log->t, &problem, model, target, &log->used[index]);
    log->order[log->visits++] = index;
    linreg_model_free(model);
    return LINREG_OK;
}

static void a_path_starts_where_the_first_coefficient_enters(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        trial t = trial_make(shapes[k]);
        const linreg_matrix x = trial_x(&t), y = trial_y(&t);
        linreg_options *options = options_for(lasso(0));
        double top;
        assert_ok(linreg_suggest_alphas(x, y, linreg_none(), options, &top, 1));
        assert_ok(linreg_options_set_elastic_net(options, top, 1));
        lr_arena arena;
        lr_arena_init(&arena);
        lr_training training;
        lr_plan plan;
        assert_ok(lr_open_training(&arena, options, &x, &y, NULL, &training));
        assert_ok(lr_plan_fit(&training, &plan));
        path_log log = {.t = &t, .alphas = {top, top * (1 - 1e-5), top / 100, 0}};
        assert_ok(lr_follow_path(&arena, &training, plan, NULL, log.alphas, 4, visit, &log));
        lr_arena_free(&arena);
        assert_memory_equal(log.order, ((size_t[]){0, 1, 2, 3}), sizeof log.order);
        assert_int_equal(log.used[0], 0);
        assert_int_equal(log.used[1], 1);

        double mean_squares = 0;
        size_t varying = 0;
        for (size_t j = 0; j < t.cols; j++) {
            mean_squares += pow(trial_spread(&t, j, true), 2);
            varying += trial_spread(&t, j, true) > 0;
        }
        assert_ok(linreg_options_set_ridge(options, 0));
        assert_ok(linreg_suggest_alphas(x, y, linreg_none(), options, &top, 1));
        assert_close(top, 100 * (double)t.rows * mean_squares / (double)varying, 1e-12);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void suggested_alphas_reach_a_column_in_small_units(void **state) {
    (void)state;
    double x[] = {210, 340, 150, 480, 260, 390, 120, 300, 440, 180,
                  .1,  .9,  .5,  .3,  .7,  .2,  .8,  .4,  .6,  0};
    const double y[] = {4.2, 21.3, 11.6, 10.7, 16.7, 7.8, 17.1, 11.1, 16.5, 1.7};
    const linreg_matrix features = linreg_col_major(x, 10, 2), target = linreg_vector(y, 10);
    for (size_t k = 0; k < 9; k++) {
        for (size_t i = 0; i < 10 && k % 3 == 0; i++)
            x[i] *= 1000;
        linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
        assert_ok(k % 3 == 0 ? linreg_options_set_ridge(options, 0)
                             : linreg_options_set_elastic_net(options, 0, k % 3 == 1 ? 1 : 0.5));
        double alphas[30], scores[30];
        size_t best;
        assert_ok(linreg_suggest_alphas(features, target, linreg_none(), options, alphas, 30));
        assert_ok(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 5, features, target,
                                               linreg_none(), options, alphas, scores, 30, &best));
        assert_true(scores[best] < 0.03);
        assert_true(scores[0] > 30); /* about the variance of y */
        linreg_options_free(options);
    }
}

/* The column in large units makes nearly all of y, and the other's variance is about 1. */
static void and_one_that_explains_little_beside_it(void **state) {
    (void)state;
    double x[200], y[100], alphas[30], scores[30];
    uint64_t seed = 1;
    for (size_t i = 0; i < 100; i++) {
        x[i] = 1e4 * random_normal(&seed);
        x[100 + i] = random_normal(&seed);
        y[i] = x[i] + x[100 + i] + 0.1 * random_normal(&seed);
    }
    const linreg_matrix features = linreg_col_major(x, 100, 2), target = linreg_vector(y, 100);
    linreg_options *options = trial_options(LINREG_SOLVER_AUTO);
    size_t best;
    assert_ok(linreg_options_set_elastic_net(options, 0, 1));
    assert_ok(linreg_suggest_alphas(features, target, linreg_none(), options, alphas, 30));
    assert_ok(linreg_cross_validate_alphas(LINREG_METRIC_MSE, 5, features, target, linreg_none(),
                                           options, alphas, scores, 30, &best));
    assert_true(scores[best] < 0.015); /* the noise's variance is 0.01 */
    linreg_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_is_optimal_with_exact_zeros),
        cmocka_unit_test(offsets_and_units_do_no_harm),
        cmocka_unit_test(nearly_equal_columns_converge),
        cmocka_unit_test(one_feature_has_a_closed_form_at_any_size),
        cmocka_unit_test(a_path_starts_where_the_first_coefficient_enters),
        cmocka_unit_test(suggested_alphas_reach_a_column_in_small_units),
        cmocka_unit_test(and_one_that_explains_little_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
