/* Every set of weights, targets, floats, sparse views, attributes, penalties, streams and files,
   against the conditions of optimality worked out in long double; and their limits. */
#include "refusals.h"
#include "trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WEIGHTS = 1,
    TARGETS = 2,
    FLOAT32 = 4,
    SPARSE = 8,
    ATTRIBUTES = 16,
    STREAM = 32,
    FILES = 64,
    EVERY_SET = 128
};

enum {
    ROWS = 40,
    FEATURES = 4, /* a number, its square, and two levels of a category */
    MOST_TARGETS = 3
};

static const char *const levels[] = {"a", "b", "c"};
static const double alpha = 0.25;
static char path[64];

static int uses;
static trial expanded; /* what the judges see */
static trial raw;      /* its x is what the library sees if it has the attributes */
static linreg_options *options;

/* Every value is a float, and so is each square. */
static void make_data(void) {
    const size_t targets = uses & TARGETS ? MOST_TARGETS : 1;
    expanded = trial_make((trial){ROWS, FEATURES, targets, 0.7, 1, .weighted = uses & WEIGHTS,
                                  .sparse = uses & SPARSE, .seed = (uint64_t)uses});
    raw = trial_make((trial){ROWS, 2, 1, .sparse = uses & SPARSE});
    for (size_t i = 0; i < ROWS; i++) {
        double *row = expanded.x + i * FEATURES;
        raw.x[2 * i] = row[0] = round(64 * row[0]) / 64;
        raw.x[2 * i + 1] = (double)(i % 3);
        row[1] = row[0] * row[0];
        row[2] = i % 3 == 1;
        row[3] = i % 3 == 2;
        expanded.weights[i] = (float)expanded.weights[i];
        for (size_t t = 0; t < targets; t++)
            expanded.y[i * targets + t] = (float)expanded.y[i * targets + t];
    }
    options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_tolerance(options, 1e-12));
    if (uses & ATTRIBUTES) {
        assert_ok(linreg_options_add_numeric(options, "size", 2));
        assert_ok(linreg_options_add_category(options, "kind", levels, 3));
    }
}

static linreg_matrix dense(const double *values, size_t cols, float *room) {
    for (size_t k = 0; k < ROWS * cols; k++)
        room[k] = (float)values[k];
    return uses & FLOAT32 ? linreg_row_major_f32(room, ROWS, cols)
                          : linreg_row_major(values, ROWS, cols);
}

/* A sparse x holds doubles, but its y and weights may be floats. */
static void make_views(linreg_matrix *x, linreg_matrix *y, linreg_matrix *weights) {
    static float floats[3][ROWS * FEATURES];
    trial *source = uses & ATTRIBUTES ? &raw : &expanded;
    *x = uses & SPARSE ? trial_x(source) : dense(source->x, source->cols, floats[0]);
    *y = dense(expanded.y, expanded.targets, floats[1]);
    *weights = uses & WEIGHTS ? dense(expanded.weights, 1, floats[2]) : linreg_none();
}

static linreg_status new_stream(linreg_stream **stream) {
    return linreg_stream_new(uses & ATTRIBUTES ? 2 : FEATURES, expanded.targets, options, stream);
}

/* Two halves, with a checkpoint between them, and then a pass of refinement. */
static linreg_model *fit_stream(linreg_matrix x, linreg_matrix y, linreg_matrix weights) {
    linreg_stream *stream;
    assert_ok(new_stream(&stream));
    for (size_t half = 0, rows[ROWS / 2]; half < 2; half++) {
        for (size_t i = 0; i < ROWS / 2; i++)
            rows[i] = 2 * i + half;
        assert_ok(linreg_stream_add(stream, linreg_select_rows(x, rows, ROWS / 2),
                                    linreg_select_rows(y, rows, ROWS / 2),
                                    linreg_select_rows(weights, rows, ROWS / 2)));
        if (half == 0 && uses & FILES) {
            assert_ok(linreg_stream_save(stream, path));
            linreg_stream_free(stream);
            assert_ok(linreg_stream_load(path, NULL, &stream));
        }
    }
    linreg_model *model;
    assert_ok(linreg_stream_revisit(stream, x, y, weights));
    assert_ok(linreg_stream_refine(stream, &(bool){false}));
    assert_ok(linreg_stream_fit(stream, &model));
    linreg_stream_free(stream);
    return model;
}

static void assert_predictions(const linreg_model *model, linreg_matrix x) {
    double predicted[ROWS * MOST_TARGETS];
    assert_ok(linreg_predict(model, x, predicted, ROWS * expanded.targets));
    for (size_t t = 0; t < expanded.targets; t++) {
        double residuals = 0;
        for (size_t i = 0; i < ROWS; i++) {
            double sum = linreg_model_intercept(model, t);
            for (size_t j = 0; j < FEATURES; j++)
                sum += linreg_model_coefficients(model, t)[j] * expanded.x[i * FEATURES + j];
            assert_close(predicted[i * expanded.targets + t] - sum, 0, 1e-13);
            residuals += expanded.weights[i] * (expanded.y[i * expanded.targets + t] - sum);
        }
        assert_close(residuals / trial_weight(&expanded), 0, 1e-13); /* so the intercept is best */
    }
}

static void fit_and_judge(void (*judge)(const linreg_model *)) {
    linreg_matrix x, y, weights;
    linreg_model *model;
    make_views(&x, &y, &weights);
    if (uses & STREAM)
        model = fit_stream(x, y, weights);
    else
        assert_ok(linreg_fit_weighted(x, y, weights, options, &model));
    if (uses & FILES) {
        assert_ok(linreg_model_save(model, path));
        linreg_model_free(model);
        assert_ok(linreg_model_load(path, &model));
        assert_int_equal(unlink(path), 0);
    }
    assert_string_equal(linreg_model_term_name(model, 4), uses & ATTRIBUTES ? "kind[c]" : "x3");
    assert_predictions(model, x);
    judge(model);
    linreg_model_free(model);
}

/* The normal equations. */
static void assert_exact(const linreg_model *model, double ridge) {
    for (size_t t = 0; t < expanded.targets; t++) {
        const double *w = linreg_model_coefficients(model, t);
        double gradient[FEATURES];
        trial_error(&expanded, t, w, true, gradient);
        for (size_t j = 0; j < FEATURES; j++)
            assert_close(gradient[j] - ridge * w[j] / trial_weight(&expanded), 0, 1e-13);
    }
}

static void assert_no_inference(const linreg_model *model, const char *reason) {
    assert_fails(linreg_model_stat(model, 0, LINREG_STAT_SIGMA, &(double){0}),
                 LINREG_ERROR_UNSUPPORTED, reason);
}

static void judge_least_squares(const linreg_model *model) {
    assert_exact(model, 0);
    double sigma, freedom = -1 - FEATURES;
    for (size_t i = 0; i < ROWS; i++)
        freedom += expanded.weights[i] > 0;
    const double error = trial_error(&expanded, 0, linreg_model_coefficients(model, 0), true, NULL);
    assert_ok(linreg_model_stat(model, 0, LINREG_STAT_SIGMA, &sigma));
    assert_close(sigma, sqrt(error * trial_weight(&expanded) / freedom), 1e-12);
}

static void judge_ridge(const linreg_model *model) {
    assert_exact(model, alpha);
    assert_no_inference(model, "penalised");
}

static void judge_lasso(const linreg_model *model) {
    for (size_t t = 0; t < expanded.targets; t++) {
        const double *w = linreg_model_coefficients(model, t);
        double gradient[FEATURES];
        trial_error(&expanded, t, w, true, gradient);
        for (size_t j = 0; j < FEATURES; j++)
            assert_close(w[j] == 0 ? fmax(fabs(gradient[j]), alpha) : gradient[j],
                         w[j] < 0 ? -alpha : alpha, 1e-9);
    }
    assert_no_inference(model, "penalised");
}

static void least_squares(void) {
    fit_and_judge(judge_least_squares);
}

static void ridge(void) {
    assert_ok(linreg_options_set_ridge(options, alpha));
    fit_and_judge(judge_ridge);
}

static void lasso(void) {
    assert_ok(linreg_options_set_elastic_net(options, alpha, 1));
    fit_and_judge(judge_lasso);
}

static void in_every_set(void (*check)(void)) {
    snprintf(path, sizeof path, "test_combinations_optimal.%ld", (long)getpid());
    for (uses = 0; uses < EVERY_SET; uses++) {
        make_data();
        check();
        linreg_options_free(options);
        trial_free(&expanded);
        trial_free(&raw);
    }
}

static void every_set_without_a_penalty(void **state) {
    (void)state;
    in_every_set(least_squares);
}

static void every_set_with_ridge(void **state) {
    (void)state;
    in_every_set(ridge);
}

static void every_set_with_the_lasso(void **state) {
    (void)state;
    in_every_set(lasso);
}

static void sparse_attributes_stop_at_2048_features(void **state) {
    (void)state;
    options = trial_options(LINREG_SOLVER_AUTO);
    assert_ok(linreg_options_set_degree(options, 2));
    for (size_t cols = 1024; cols <= 1025; cols++) {
        trial t = trial_make((trial){5, cols, 1, 0.01, 1, .sparse = true});
        linreg_model *model;
        assert_fails(trial_try(&t, options, &model),
                     cols == 1024 ? LINREG_OK : LINREG_ERROR_UNSUPPORTED,
                     cols == 1024 ? "" : "make this sparse x dense");
        linreg_model_free(model);
        trial_free(&t);
    }
    linreg_options_free(options);
}

static void a_stream_is_dense_whatever_its_chunks(void **state) {
    (void)state;
    linreg_stream *stream;
    assert_fails(linreg_stream_new(33000, 1, NULL, &stream), LINREG_ERROR_LIMIT, "33000");
}

static void what_the_other_solvers_refuse(void **state) {
    (void)state;
    trial t = trial_make((trial){ROWS, FEATURES, 1, 1, 1, .seed = 1});
    for (linreg_solver solver = LINREG_SOLVER_QR; solver <= LINREG_SOLVER_SGD; solver++) {
        options = trial_options(solver);
        linreg_stream *stream;
        linreg_model *model = trial_fit(&t, options);
        assert_fails(linreg_stream_new(FEATURES, 1, options, &stream), LINREG_ERROR_UNSUPPORTED,
                     "all the rows at once");
        if (solver > LINREG_SOLVER_SVD) {
            assert_no_inference(model, "iterative");
            assert_fails(linreg_leave_one_out(LINREG_METRIC_MSE, trial_x(&t), trial_y(&t),
                                              linreg_none(), options, &(double){0}),
                         LINREG_ERROR_UNSUPPORTED, "no leverages");
        }
        linreg_model_free(model);
        assert_ok(linreg_options_set_elastic_net(options, alpha, 0.5));
        assert_fails(trial_try(&t, options, &model), LINREG_ERROR_UNSUPPORTED,
                     "coordinate descent");
        linreg_options_free(options);
    }
    trial_free(&t);
}

/* Only the shape of the data chooses LSMR. */
static void what_lsmr_refuses(void **state) {
    (void)state;
    trial t = trial_make((trial){ROWS, 300, 1, 0.05, 1, .sparse = true});
    options = trial_options(LINREG_SOLVER_AUTO);
    linreg_model *model = trial_fit(&t, options);
    double figure;
    assert_int_equal(linreg_model_method(model), LINREG_METHOD_LSMR);
    for (linreg_stat stat = LINREG_STAT_ROWS; stat <= LINREG_STAT_DF_TESTS; stat++)
        is_given(LR_WITH(LSMR) | ability_of_stat(stat), linreg_model_stat(model, 0, stat, &figure));
    linreg_model_free(model);
    assert_false(is_given(LR_WITH(LSMR) | LR_WITH(LEAVE_ONE_OUT),
                          linreg_leave_one_out(LINREG_METRIC_MSE, trial_x(&t), trial_y(&t),
                                               linreg_none(), options, &figure)));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC1));
    assert_false(is_given(LR_WITH(LSMR) | LR_WITH(HC1), trial_try(&t, options, &model)));
    linreg_options_free(options);
    trial_free(&t);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_set_without_a_penalty),
                                       cmocka_unit_test(every_set_with_ridge),
                                       cmocka_unit_test(every_set_with_the_lasso),
                                       cmocka_unit_test(sparse_attributes_stop_at_2048_features),
                                       cmocka_unit_test(a_stream_is_dense_whatever_its_chunks),
                                       cmocka_unit_test(what_the_other_solvers_refuse),
                                       cmocka_unit_test(what_lsmr_refuses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
