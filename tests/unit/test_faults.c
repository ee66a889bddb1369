/* Every allocation, thread start, file write and progress report fails in turn, across the API.
   Under AddressSanitizer each scratch array is an allocation, so that build tries the most. */
#include "fault_wrappers.h"
#include "saved.h"
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The calls to try on a route, beside the fit and those that every model has. */
enum {
    CLASSICAL = 1,
    FOLDS = 2,
    STREAM = 4,
    FILES = 8
};

typedef struct {
    const char *name;
    linreg_method method;
    int calls;
    size_t rows, cols;
    linreg_solver solver;
    double alpha, l1_ratio, rank_tolerance;
    double twin;                   /* unless 0, column 1 is column 0 plus this much of itself */
    bool sparse, described, plain; /* plain: one target and no weights */
} route;

#define METHOD(name) LINREG_METHOD_##name
#define SOLVER(name) .solver = LINREG_SOLVER_##name

static route routes[] = {
    {"a line", METHOD(GRAM), CLASSICAL | FOLDS, 30, 1, .plain = true},
    {"tall", METHOD(GRAM), STREAM | FILES, 800, 50, .plain = true},
    {"attributes", METHOD(GRAM), CLASSICAL | FOLDS | STREAM | FILES, 60, 5, .described = true},
    {"near dependence", METHOD(HOUSEHOLDER), CLASSICAL | FOLDS, 60, 12, .twin = 1e-9},
    {"dependence", METHOD(GRAM), CLASSICAL | FOLDS | STREAM, 60, 12, .twin = 1e-300},
    {"a rank tolerance", METHOD(HOUSEHOLDER), CLASSICAL | FOLDS, 60, 12, .rank_tolerance = 1e-3,
     .twin = 1e-6},
    {"wide", METHOD(HOUSEHOLDER), FOLDS, 10, 20, .described = true},
    {"ridge", METHOD(GRAM), FOLDS | STREAM, 60, 12, .alpha = 1},
    {"wide ridge", METHOD(HOUSEHOLDER), FOLDS, 10, 20, .alpha = 1},
    {"narrow sparse", METHOD(GRAM), CLASSICAL | FOLDS, 200, 10, .sparse = true},
    {"QR", METHOD(QR), CLASSICAL | FOLDS, 60, 12, SOLVER(QR)},
    {"SVD", METHOD(SVD), CLASSICAL, 60, 12, SOLVER(SVD), .twin = 1e-300},
    {"SVD with ridge", METHOD(SVD), FOLDS, 10, 20, SOLVER(SVD), .alpha = 1},
    {"lasso", METHOD(COORDINATE_DESCENT), FOLDS, 60, 12, .alpha = 0.1, .l1_ratio = 1},
    {"wide lasso", METHOD(COORDINATE_DESCENT), FOLDS, 10, 20, .alpha = 0.1, .l1_ratio = 0.5},
    {"sparse lasso", METHOD(COORDINATE_DESCENT), FOLDS, 12, 260, .alpha = 0.1, .l1_ratio = 1,
     .sparse = true},
    {"descent", METHOD(GRADIENT_DESCENT), FOLDS, 60, 12, SOLVER(GRADIENT_DESCENT)},
    {"wide descent", METHOD(GRADIENT_DESCENT), 0, 10, 20, SOLVER(GRADIENT_DESCENT)},
    {"SGD", METHOD(SGD), FOLDS, 30, 4, SOLVER(SGD), .described = true},
    {"sparse SGD", METHOD(SGD), 0, 12, 260, SOLVER(SGD), .sparse = true},
    {"LSMR", METHOD(LSMR), FOLDS, 12, 260, .sparse = true},
};

/* What the calls below are given. */
static trial data;
static linreg_matrix x, y, weights;
static linreg_options *options;
static linreg_model *model;
static char path[64];
static size_t step;

static const char *const levels[] = {"a", "b", "c"};

static void set_up_route(const route *r) {
    data = trial_make((trial){r->rows, r->cols, r->plain ? 1 : 2, r->sparse ? 0.2 : 1, 1,
                              .weighted = !r->plain, .sparse = r->sparse});
    for (double *row = data.x; row < data.x + r->rows * r->cols; row += r->cols) {
        if (r->twin != 0)
            row[1] = row[0] + r->twin * row[1];
        if (r->described)
            row[0] = (double)(int)(3 * random_uniform(&data.seed));
    }
    x = trial_x(&data);
    y = trial_y(&data);
    weights = trial_weights(&data);
    options = trial_options(r->solver);
    assert_ok(linreg_options_set_elastic_net(options, r->alpha, r->l1_ratio));
    assert_ok(linreg_options_set_rank_tolerance(options, r->rank_tolerance));
    assert_ok(linreg_options_set_max_iterations(options, 3));
    assert_ok(linreg_options_set_threads(options, 3));
    for (size_t j = 0; r->described && j < r->cols; j++) {
        char name[32];
        snprintf(name, sizeof name, "c%zu", j);
        assert_ok(j == 0 ? linreg_options_add_category(options, name, levels, 3)
                         : linreg_options_add_numeric(options, name, 1 + j % 2));
    }
    model = trial_fit(&data, options);
    assert_int_equal(linreg_model_method(model), r->method);
}

static int tear_down(void **state) {
    (void)state;
    linreg_model_free(model);
    linreg_options_free(options);
    trial_free(&data);
    return 0;
}

/* Defines a call that gives `figures` numbers in `out`, or one that makes an object. */
#define GIVES(name, figures_, call)                                                                \
    static linreg_status name(outcome *made) {                                                     \
        void *out = made->figures;                                                                 \
        const size_t count = made->count = (figures_);                                             \
        (void)count;                                                                               \
        return call;                                                                               \
    }
#define MAKES(name, object, call)                                                                  \
    static linreg_status name(outcome *made) {                                                     \
        __typeof__(made->object) *out = &made->object;                                             \
        *out = unset_handle();                                                                     \
        return call;                                                                               \
    }
#define TERMS (1 + linreg_model_features(model))
#define CELLS (data.rows * data.targets)
#define HALVES out, made->figures + count / 2, count / 2
#define MAE LINREG_METRIC_MAE

/* clang-format off */
MAKES(fit, model, linreg_fit_weighted(x, y, weights, options, out))
MAKES(build, model, linreg_model_from_coefficients(
    linreg_vector(linreg_model_coefficients(model, 0), TERMS - 1),
    linreg_vector(data.y, 1), options, out))
GIVES(predict, CELLS, linreg_predict(model, x, out, count))
GIVES(score, 1, linreg_score(LINREG_METRIC_R2, y, y, weights, out))
GIVES(score_model, 1, linreg_model_score(model, MAE, x, y, weights, out))
GIVES(ranking, TERMS, linreg_model_ranking(model, 0, out, count))
GIVES(summary, 8192, linreg_model_summary(model, 0, out, 8 * count, NULL))
GIVES(residuals, data.rows,
      linreg_model_row_stats(model, 0, LINREG_ROW_RESIDUAL, x, y, weights, out, count))
GIVES(one_stat, 1, linreg_model_stat(model, 0, (linreg_stat)step, out))
GIVES(term_stats, TERMS, linreg_model_term_stats(model, 0, (linreg_term_stat)step, out, count))
GIVES(covariance, (TERMS * TERMS), linreg_model_covariance(model, 0, out, count))
GIVES(term_intervals, 2 * TERMS, linreg_model_term_intervals(model, 0, 0.9, HALVES))
GIVES(intervals, 2 * CELLS,
      linreg_predict_intervals(model, (linreg_interval)step, 0.9, x, weights, HALVES))
GIVES(row_stats, data.rows,
      linreg_model_row_stats(model, 0, (linreg_row_stat)step, x, y, weights, out, count))
GIVES(robust_errors, TERMS,
      linreg_model_robust_std_errors(model, 0, (linreg_robust)step, x, y, weights, out, count))
GIVES(leave_one_out, 1, linreg_leave_one_out(MAE, x, y, weights, options, out))
GIVES(validate, 1, linreg_cross_validate(LINREG_METRIC_MSE, 3, x, y, weights, options, out))
GIVES(suggest_alphas, 4, linreg_suggest_alphas(x, y, weights, options, out, count))
GIVES(validate_alphas, 4, linreg_cross_validate_alphas(
    MAE, 2, x, y, weights, options, (double[]){0, 1, 2, 3}, out, count, NULL))
MAKES(new_options, options, linreg_options_new(out))
MAKES(new_stream, stream, linreg_stream_new(data.cols, data.targets, options, out))
MAKES(load_model, model, linreg_model_load(path, out))
MAKES(load_stream, stream, linreg_stream_load(path, options, out))
static saved bytes;
MAKES(read_model, model, linreg_model_from_bytes(bytes.bytes, bytes.length, out))
MAKES(read_stream, stream, linreg_stream_from_bytes(bytes.bytes, bytes.length, options, out))
GIVES(write_model, 8192, linreg_model_to_bytes(model, out, 8 * count, NULL))
GIVES(write_stream, 8192, linreg_stream_to_bytes(made->stream, out, 8 * count, NULL))
MAKES(fit_stream, model, linreg_stream_fit(made->stream, out))
/* clang-format on */

/* A stream's life: chunks that wait and chunks that don't, a merge, and a pass of refinement. */
enum {
    STREAM_STEPS = 9
};

static linreg_status stream_step(linreg_stream *stream, size_t number) {
    static const size_t eighths[STREAM_STEPS][2] = {{0, 2}, {2, 4}, {4, 8}, {0, 0},
                                                    {0, 2}, {2, 4}, {4, 8}, {0, 8}};
    const size_t first = data.rows * eighths[number][0] / 8;
    const size_t rows = data.rows * eighths[number][1] / 8 - first;
    const linreg_matrix xs = linreg_row_major(data.x + first * data.cols, rows, data.cols);
    const linreg_matrix ys = linreg_row_major(data.y + first * data.targets, rows, data.targets);
    const linreg_matrix ws = data.weighted ? linreg_vector(data.weights + first, rows) : weights;
    if (number == 3)
        return linreg_stream_merge(stream, stream);
    if (number == 8)
        return linreg_stream_refine(stream, &(bool){false});
    return (number < 3 ? linreg_stream_add : linreg_stream_revisit)(stream, xs, ys, ws);
}

static void stream_so_far(outcome *made) {
    assert_ok(new_stream(made));
    for (size_t number = 0; number < step; number++)
        assert_ok(stream_step(made->stream, number));
}

static linreg_status next_stream_step(outcome *made) {
    return stream_step(made->stream, step);
}

static void old_file(outcome *made) {
    stream_so_far(made);
    FILE *file = fopen(made->path = path, "w");
    assert_true(file && fputs("old", file) >= 0 && fclose(file) == 0);
}

static linreg_status save_model(outcome *made) {
    return linreg_model_save(model, made->path);
}

static linreg_status save_stream(outcome *made) {
    return linreg_stream_save(made->stream, made->path);
}

/* The folder can be removed only if no temporary file is left in it. */
static void try_files(void) {
    char folder[] = "test_faults.XXXXXX";
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/file", folder);
    step = 1;
    for (int of_stream = 0; of_stream < 2; of_stream++) {
        assert_survives(old_file, of_stream ? save_stream : save_model);
        assert_survives(NULL, of_stream ? load_stream : load_model);
        assert_survives(stream_so_far, of_stream ? write_stream : write_model);
        bytes = saved_file(path);
        assert_survives(NULL, of_stream ? read_stream : read_model);
        free(bytes.bytes);
    }
    assert_int_equal(unlink(path) || rmdir(folder), 0);
}

#define TRY_ALL(...) try_all((linreg_status(*[])(outcome *)){__VA_ARGS__, NULL})

static void try_all(linreg_status (**calls)(outcome *)) {
    while (*calls)
        assert_survives(NULL, *calls++);
}

static void try_steps(size_t last, void (*prepare)(outcome *), linreg_status (*call)(outcome *)) {
    for (step = 0; step <= last; step++)
        assert_survives(prepare, call);
}

static void try_route(void **state) {
    const route *r = *state;
    set_up_route(r);
    assert_ok(linreg_options_set_progress(options, go_on, NULL));
    TRY_ALL(fit, build, predict, score, score_model, ranking, summary, residuals);
    if (r->calls & CLASSICAL) {
        TRY_ALL(covariance, term_intervals, leave_one_out);
        try_steps(LINREG_STAT_ITERATIONS, NULL, one_stat);
        try_steps(LINREG_TERM_SD, NULL, term_stats);
        try_steps(LINREG_INTERVAL_PREDICTION, NULL, intervals);
        try_steps(LINREG_ROW_COOKS_DISTANCE, NULL, row_stats);
        try_steps(LINREG_ROBUST_HC3, NULL, robust_errors);
    }
    if (r->calls & FOLDS)
        TRY_ALL(validate, suggest_alphas, validate_alphas);
    if (r->calls & STREAM) {
        TRY_ALL(new_stream);
        try_steps(STREAM_STEPS - 1, stream_so_far, next_stream_step);
        for (step = 1; step <= STREAM_STEPS; step += STREAM_STEPS - 1)
            assert_survives(stream_so_far, fit_stream);
    }
    if (r->calls & FILES)
        try_files();
}

static linreg_status add_all_rows(outcome *made) {
    return linreg_stream_add(made->stream, x, y, weights);
}

static void with_threads(void **state) {
    (void)state;
    set_up_route(&(route){"", METHOD(GRAM), 0, 150000, 7, .plain = true});
    step = 0;
    for (size_t k = 0; k < 3; k++) {
        const size_t before = faults_struck[FAULT_THREAD];
        assert_survives(k == 2 ? stream_so_far : NULL, k == 2 ? add_all_rows : k ? validate : fit);
        assert_true(faults_struck[FAULT_THREAD] > before);
    }
}

/* One step of descent shows where it started. */
static linreg_status option_step(linreg_options *changed, size_t number) {
    return number == 0   ? linreg_options_add_numeric(changed, "rain", 2)
           : number == 1 ? linreg_options_add_category(changed, "soil", levels, 3)
                         : linreg_options_set_start(changed, model);
}

static void options_so_far(outcome *made) {
    made->options = trial_options(LINREG_SOLVER_GRADIENT_DESCENT);
    assert_ok(linreg_options_set_max_iterations(made->options, 1));
    for (size_t number = 0; number < step; number++)
        assert_ok(option_step(made->options, number));
}

static linreg_status next_option_step(outcome *made) {
    return option_step(made->options, step);
}

static void setting_options(void **state) {
    (void)state;
    model = harvest_model(NULL);
    TRY_ALL(new_options);
    try_steps(3, options_so_far, next_option_step);
    linreg_model_free(model);
}

static void every_kind_of_fault_struck(void **state) {
    (void)state;
    print_message("faults: %zu of memory, %zu of threads, %zu of files, %zu cancellations\n",
                  faults_struck[0], faults_struck[1], faults_struck[2], faults_struck[3]);
    for (size_t kind = 0; kind < FAULT_KINDS; kind++)
        assert_true(faults_struck[kind] > 0);
}

int main(void) {
    enum {
        ROUTES = sizeof routes / sizeof *routes
    };
    struct CMUnitTest tests[ROUTES + 3] = {[ROUTES] =
                                               cmocka_unit_test_teardown(with_threads, tear_down),
                                           cmocka_unit_test(setting_options),
                                           cmocka_unit_test(every_kind_of_fault_struck)};
    for (size_t k = 0; k < ROUTES; k++)
        tests[k] = (struct CMUnitTest){routes[k].name, try_route, NULL, tear_down, &routes[k]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
