/* Penalty factors on every route, against the conditions for optimality. */
#include "trial.h"

#include <math.h>

enum {
    MOST_COLS = 300
};

static double factors[MOST_COLS];

/* The first three features are free. */
static linreg_options *options_for(linreg_solver solver, size_t cols, double l1_ratio) {
    for (size_t j = 0; j < cols; j++)
        factors[j] = j < 3 ? 0 : 0.25 * (double)(1 + j % 7);
    linreg_options *options = trial_options(solver);
    assert_ok(linreg_options_set_penalty_factors(options, factors, cols));
    assert_ok(linreg_options_set_elastic_net(options, 0.1, l1_ratio));
    return options;
}

static void check_optimal(const trial *t, const double *w, double l1_ratio, double tolerance) {
    double gradient[MOST_COLS];
    trial_error(t, 0, w, true, gradient);
    for (size_t j = 0; j < t->cols; j++) {
        const double l1 = 0.1 * factors[j] * l1_ratio, l2 = 0.1 * factors[j] - l1;
        const double slope = gradient[j] - l2 * w[j];
        assert_close(w[j] == 0 ? fdim(fabs(slope), l1) : slope - copysign(l1, w[j]), 0, tolerance);
    }
}

static void every_solver_takes_them(void **state) {
    (void)state;
    static const trial shapes[] = {{80, 12, 1, 1, 1, .weighted = true},
                                   {20, 50, 1, 1, 1, .seed = 2},
                                   {100, 300, 1, 0.1, 1, .sparse = true}};
    static const linreg_solver solvers[] = {LINREG_SOLVER_AUTO, LINREG_SOLVER_AUTO,
                                            LINREG_SOLVER_AUTO, LINREG_SOLVER_QR,
                                            LINREG_SOLVER_SVD,  LINREG_SOLVER_GRADIENT_DESCENT};
    for (size_t k = 0; k < 36; k++) {
        const size_t route = k % 6;
        trial t = trial_make(shapes[k / 6 % 3]);
        if (k >= 18 && solvers[route] != LINREG_SOLVER_QR) /* free features that are dependent */
            for (size_t i = 0; i < t.rows; i++)
                t.x[i * t.cols + 2] = 2 * t.x[i * t.cols + 1];
        const double l1_ratio = route < 3 ? (double)route / 2 : 0;
        linreg_options *options = options_for(solvers[route], t.cols, l1_ratio);
        linreg_model *model = trial_fit(&t, options);
        assert_true(linreg_model_converged(model));
        check_optimal(&t, linreg_model_coefficients(model, 0), l1_ratio, route == 5 ? 1e-4 : 1e-7);
        linreg_model_free(model);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void so_do_streams_groups_and_slack_constraints(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        trial t = trial_make((trial){k < 2 ? 40 : 6, 8, 1, 1, 1, .seed = k});
        const double l1_ratio = (double)(k % 2), groups[40] = {0};
        double terms[9], lower[8];
        linreg_options *options = options_for(LINREG_SOLVER_AUTO, t.cols, l1_ratio);
        linreg_stream *stream, *other;
        linreg_model *model;
        linreg_batch *batch;
        assert_ok(linreg_stream_new(t.cols, 1, options, &stream));
        assert_ok(linreg_stream_add(stream, trial_x(&t), trial_y(&t), linreg_none()));
        assert_ok(linreg_stream_fit(stream, &model));
        check_optimal(&t, linreg_model_coefficients(model, 0), l1_ratio, 1e-10);
        linreg_model_free(model);
        assert_ok(linreg_fit_groups(trial_x(&t), trial_y(&t), linreg_none(),
                                    linreg_vector(groups, t.rows), 1, options, &batch));
        assert_ok(linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, terms, 9));
        check_optimal(&t, terms + 1, l1_ratio, 1e-7);
        for (size_t j = 0; j < t.cols; j++)
            lower[j] = -1e3;
        assert_ok(linreg_options_set_bounds(options, lower, NULL, t.cols));
        model = trial_fit(&t, options);
        check_optimal(&t, linreg_model_coefficients(model, 0), l1_ratio, 1e-7);

        assert_ok(linreg_options_set_penalty_factors(options, NULL, 0));
        assert_ok(linreg_stream_new(t.cols, 1, options, &other));
        assert_fails(linreg_stream_merge(stream, other), LINREG_ERROR_SHAPE, "penalt");
        linreg_stream_free(other);
        linreg_stream_free(stream);
        linreg_batch_free(batch);
        linreg_model_free(model);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void a_saved_model_refits_with_them(void **state) {
    (void)state;
    trial t = trial_make((trial){40, 8, 1, 1, 1, .seed = 5});
    linreg_options *options = options_for(LINREG_SOLVER_AUTO, t.cols, 0.5), *again;
    linreg_model *model = trial_fit(&t, options), *loaded;
    char bytes[4096];
    size_t size;
    assert_ok(linreg_model_to_bytes(model, bytes, sizeof bytes, &size));
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(bytes, size, &loaded));
    assert_ok(linreg_model_options(loaded, &again));
    linreg_model_free(loaded);
    model = trial_fit(&t, again);
    check_optimal(&t, linreg_model_coefficients(model, 0), 0.5, 1e-7);
    linreg_model_free(model);
    linreg_options_free(again);
    linreg_options_free(options);
    trial_free(&t);
}

static void the_first_suggested_alpha_keeps_just_the_free_features(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        trial t = trial_make((trial){k % 2 ? 20 : 90, 30, 1, 1, 1, .seed = k});
        linreg_options *options = options_for(LINREG_SOLVER_AUTO, t.cols, k < 2 ? 1 : 0.5);
        double top;
        size_t used[2];
        linreg_batch *path;
        assert_ok(linreg_suggest_alphas(trial_x(&t), trial_y(&t), linreg_none(), options, &top, 1));
        assert_ok(linreg_fit_path(trial_x(&t), trial_y(&t), linreg_none(), options,
                                  (double[]){top, top * (1 - 1e-5)}, 2, &path));
        assert_ok(linreg_batch_nonzero(path, 0, used, 2));
        assert_int_equal(used[0], 3);
        assert_int_equal(used[1], 4);
        linreg_batch_free(path);
        linreg_options_free(options);
        trial_free(&t);
    }
}

/* How many coefficients differ from those at a far larger alpha; or how many signs do. */
static size_t count_moved(const linreg_batch *path, size_t fit, size_t cols, bool signs) {
    linreg_model *limit, *model;
    size_t moved = 0;
    assert_ok(linreg_batch_model(path, 0, &limit));
    assert_ok(linreg_batch_model(path, fit, &model));
    const double *was = linreg_model_coefficients(limit, 0),
                 *now = linreg_model_coefficients(model, 0);
    for (size_t j = 3; j < cols; j++)
        moved +=
            signs ? (was[j] > 0) - (was[j] < 0) != (now[j] > 0) - (now[j] < 0) : was[j] != now[j];
    linreg_model_free(limit);
    linreg_model_free(model);
    return moved;
}

/* The kinds are: no coefficient negative, some held off 0, a sum of 0, and a sum of 1. */
static void the_first_suggested_alpha_heeds_constraints_and_losses(void **state) {
    (void)state;
    for (size_t k = 0; k < 16; k++) {
        trial t = trial_make((trial){60, 9, 1, 1, 1, .seed = k});
        linreg_options *options = options_for(LINREG_SOLVER_AUTO, t.cols, k & 4 ? 1 : 0.5);
        const double lower[9] = {0, 0, 0, k % 4 ? 0.25 : 0, 0, k % 4 ? 0.01 : 0};
        const double ones[9] = {0, 0, 0, 1, 1, 1, 1, 1, 1};
        assert_ok(k & 2 ? linreg_options_add_equality(options, ones, 9, (double)(k % 2))
                        : linreg_options_set_bounds(options, lower, NULL, 9));
        if (k & 8) {
            t.y[7] = 1e4;
            assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 0));
        }
        double top;
        linreg_batch *path;
        assert_ok(linreg_suggest_alphas(trial_x(&t), trial_y(&t), linreg_none(), options, &top, 1));
        assert_ok(linreg_fit_path(trial_x(&t), trial_y(&t), linreg_none(), options,
                                  (double[]){1e5 * top, 1.001 * top, 0.999 * top}, 3, &path));
        assert_int_equal(count_moved(path, 1, t.cols, k & 2), 0);
        assert_in_range(count_moved(path, 2, t.cols, k & 2), 1, 2);
        linreg_batch_free(path);
        linreg_options_free(options);
        trial_free(&t);
    }
}

static void what_is_not_valid_is_refused(void **state) {
    (void)state;
    trial t = trial_make((trial){9, 4, 1, 1, 1, .seed = 1});
    linreg_options *options = options_for(LINREG_SOLVER_AUTO, 5, 1);
    linreg_model *model;
    assert_fails(trial_try(&t, options, &model), LINREG_ERROR_SHAPE, "5 penalty factors");
    assert_fails(linreg_options_set_penalty_factors(options, (double[]){1, -1}, 2),
                 LINREG_ERROR_ARGUMENT, "factors[1]");
    assert_fails(linreg_options_set_penalty_factors(options, (double[]){INFINITY}, 1),
                 LINREG_ERROR_ARGUMENT, "factors[0]");
    assert_fails(linreg_options_set_penalty_factors(options, factors, 0), LINREG_ERROR_ARGUMENT,
                 "number of penalty factors");
    linreg_options_free(options);
    trial_free(&t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_solver_takes_them),
        cmocka_unit_test(so_do_streams_groups_and_slack_constraints),
        cmocka_unit_test(a_saved_model_refits_with_them),
        cmocka_unit_test(the_first_suggested_alpha_keeps_just_the_free_features),
        cmocka_unit_test(the_first_suggested_alpha_heeds_constraints_and_losses),
        cmocka_unit_test(what_is_not_valid_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
