/* Threads that share a model, options or a stream each get the bits that one thread alone gets.
   It runs under ThreadSanitizer too. */
#include "saved.h"
#include "trial.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 4,
    ROOM = 1024
};

static linreg_options *options;
static linreg_model *model;
static linreg_stream *stream, *parts[THREADS];
static char path[64];

/* cmocka's assertions belong to the main thread, so work returns whether a call failed. */
typedef struct job {
    bool (*work)(struct job *self);
    size_t number;
    bool failed;
    double figures[10][ROOM];
} job;

static pthread_barrier_t barrier;

static void *run_job(void *argument) {
    job *self = argument;
    pthread_barrier_wait(&barrier);
    self->failed = self->work(self);
    return NULL;
}

/* The threads go first, so that they also meet whatever is set up on first use. */
static void assert_threads_agree(bool (*work)(job *)) {
    static job jobs[THREADS], alone;
    pthread_t threads[THREADS];
    assert_int_equal(pthread_barrier_init(&barrier, NULL, THREADS), 0);
    for (size_t k = 0; k < THREADS; k++) {
        jobs[k] = (job){.work = work, .number = k};
        assert_int_equal(pthread_create(&threads[k], NULL, run_job, &jobs[k]), 0);
    }
    for (size_t k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
    pthread_barrier_destroy(&barrier);
    for (size_t k = 0; k < THREADS; k++) {
        alone = (job){.number = k};
        assert_false(jobs[k].failed || work(&alone));
        assert_memory_equal(jobs[k].figures, alone.figures, sizeof alone.figures);
    }
}

static int set_up(void **state) {
    (void)state;
    options = harvest_options();
    model = harvest_model(options);
    stream = harvest_stream(options);
    snprintf(path, sizeof path, "test_threads_shared.%ld", (long)getpid());
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    linreg_options_free(options);
    linreg_model_free(model);
    linreg_stream_free(stream);
    return 0;
}

/* It frees the model. */
static bool record(linreg_model **made, double *figures) {
    const bool failed = linreg_model_to_bytes(*made, figures, ROOM * sizeof *figures, NULL);
    linreg_model_free(*made);
    return failed;
}

static bool read_the_model(job *self) {
    const linreg_matrix x = harvest_x(), y = harvest_y(), w = harvest_weights();
    const size_t t = self->number % 2;
    double(*out)[ROOM] = self->figures;
    return linreg_predict(model, x, out[0], ROOM) ||
           linreg_model_score(model, LINREG_METRIC_R2, x, y, w, out[1]) ||
           linreg_model_stat(model, t, LINREG_STAT_F_P_VALUE, out[1] + 1) ||
           linreg_model_stat(model, t, LINREG_STAT_AIC, out[1] + 2) ||
           linreg_model_ranking(model, t, (size_t *)(out[1] + 3), 8) ||
           linreg_model_term_stats(model, t, LINREG_TERM_P_VALUE, out[2], ROOM) ||
           linreg_model_covariance(model, t, out[3], ROOM) ||
           linreg_model_term_intervals(model, t, 0.9, out[4], out[4] + 32, 32) ||
           linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.9, x, w, out[5],
                                    out[5] + 32, 32) ||
           linreg_model_row_stats(model, t, LINREG_ROW_COOKS_DISTANCE, x, y, w, out[6], ROOM) ||
           linreg_model_robust_std_errors(model, t, LINREG_ROBUST_HC3, x, y, w, out[7], ROOM) ||
           linreg_model_summary(model, t, (char *)out[8], sizeof out[8], NULL) ||
           linreg_model_to_bytes(model, out[9], sizeof out[9], NULL);
}

static void a_model_can_be_shared(void **state) {
    (void)state;
    assert_threads_agree(read_the_model);
}

static bool save_and_load(job *self) {
    linreg_model *loaded;
    return linreg_model_save(model, path) || linreg_model_load(path, &loaded) ||
           record(&loaded, self->figures[0]);
}

static void saves_to_one_path_leave_it_whole(void **state) {
    (void)state;
    assert_threads_agree(save_and_load);
    assert_int_equal(unlink(path), 0);
}

static bool fit_and_validate(job *self) {
    const linreg_matrix x = harvest_x(), y = harvest_y(), w = harvest_weights();
    double *alphas = self->figures[1];
    linreg_model *fitted;
    return linreg_fit_weighted(x, y, w, options, &fitted) || record(&fitted, self->figures[0]) ||
           linreg_suggest_alphas(x, y, w, options, alphas, 3) ||
           linreg_cross_validate_alphas(LINREG_METRIC_MSE, 5, x, y, w, options, alphas,
                                        self->figures[2], 3, NULL);
}

static void options_can_be_shared_by_every_solver(void **state) {
    (void)state;
    assert_ok(linreg_options_set_start(options, model));
    assert_ok(linreg_options_set_max_iterations(options, 20));
    assert_ok(linreg_options_set_elastic_net(options, 0.1, 0.5));
    assert_threads_agree(fit_and_validate);
    assert_ok(linreg_options_set_ridge(options, 0.1));
    for (linreg_solver solver = LINREG_SOLVER_AUTO; solver <= LINREG_SOLVER_SGD; solver++) {
        assert_ok(linreg_options_set_solver(options, solver));
        assert_threads_agree(fit_and_validate);
    }
}

/* The shared stream's rows are still waiting to be reduced, which reading it must not do in place.
 */
static bool read_the_stream(job *self) {
    linreg_model *fitted;
    linreg_stream *own = NULL;
    const bool failed =
        linreg_stream_fit(stream, &fitted) || record(&fitted, self->figures[0]) ||
        linreg_stream_new(2, 2, options, &own) || linreg_stream_merge(own, stream) ||
        linreg_stream_to_bytes(own, self->figures[1], sizeof self->figures[1], NULL) ||
        linreg_stream_to_bytes(stream, self->figures[2], sizeof self->figures[2], NULL);
    linreg_stream_free(own);
    return failed;
}

static void a_stream_that_is_only_read_can_be_shared(void **state) {
    (void)state;
    assert_threads_agree(read_the_stream);
}

static trial table;

/* The first time that it is asked, it keeps its stream. */
static bool stream_a_share(job *self) {
    const size_t rows = table.rows / THREADS, first = self->number * rows;
    linreg_stream *own;
    const bool failed =
        linreg_stream_new(table.cols, 1, NULL, &own) ||
        linreg_stream_add(own, linreg_row_major(table.x + first * table.cols, rows, table.cols),
                          linreg_vector(table.y + first, rows), linreg_none()) ||
        linreg_stream_to_bytes(own, self->figures[0], sizeof self->figures[0], NULL);
    if (parts[self->number])
        linreg_stream_free(own);
    else
        parts[self->number] = own;
    return failed;
}

static void a_stream_for_each_thread_merges_into_the_whole_fit(void **state) {
    (void)state;
    table = trial_make((trial){20000, 5, 1, 1, 1, .seed = 1});
    assert_threads_agree(stream_a_share);
    for (size_t k = 1; k < THREADS; k++) {
        assert_ok(linreg_stream_merge(parts[0], parts[k]));
        linreg_stream_free(parts[k]);
    }
    linreg_model *merged, *whole = trial_fit(&table, NULL);
    assert_ok(linreg_stream_fit(parts[0], &merged));
    assert_same_fit(&table, merged, whole, 1e-13);
    linreg_model_free(merged);
    linreg_model_free(whole);
    linreg_stream_free(parts[0]);
    trial_free(&table);
}

/* Cross-validation has a parallel loop of its own. */
static void the_librarys_threads_share_the_folds(void **state) {
    (void)state;
    trial t = trial_make((trial){100000, 7, 1, 1, 1, .weighted = true});
    linreg_options *own = trial_options(LINREG_SOLVER_AUTO);
    double scores[2];
    for (size_t k = 0; k < 2; k++) {
        assert_ok(linreg_options_set_threads(own, 1 + 2 * k));
        assert_ok(linreg_cross_validate(LINREG_METRIC_MAE, 5, trial_x(&t), trial_y(&t),
                                        trial_weights(&t), own, &scores[k]));
    }
    assert_close(scores[1], scores[0], 0);
    linreg_options_free(own);
    trial_free(&t);
}

#define SHARING(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_for_each_thread_merges_into_the_whole_fit),
        SHARING(a_model_can_be_shared),
        SHARING(saves_to_one_path_leave_it_whole),
        SHARING(options_can_be_shared_by_every_solver),
        SHARING(a_stream_that_is_only_read_can_be_shared),
        cmocka_unit_test(the_librarys_threads_share_the_folds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
