/* Callers' threads, the library's own, fork() and progress. It runs under ThreadSanitizer too.
   cmocka's assertions belong to the main thread, so the others return whether all was well. */
#include "check.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 8,
    ROWS = 150000, /* enough for the library to start threads */
    COLUMNS = 7
};

static double x[ROWS * COLUMNS], y[ROWS];
static linreg_model *shared_model;
static linreg_options *shared_options;

static linreg_status fit_large(const linreg_options *options, linreg_model **model) {
    return linreg_fit(linreg_row_major(x, ROWS, COLUMNS), linreg_vector(y, ROWS), options, model);
}

/* The shared model is fitted on one thread, and the shared options ask for three. */
static int set_up(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t k = 0; k < (size_t)ROWS * COLUMNS; k++) {
        x[k] = random_uniform(&seed);
        y[k / COLUMNS] += x[k] * random_uniform(&seed);
    }
    return linreg_options_new(&shared_options) || linreg_options_set_threads(shared_options, 1) ||
           fit_large(shared_options, &shared_model) ||
           linreg_options_set_threads(shared_options, 3);
}

static int tear_down(void **state) {
    (void)state;
    linreg_model_free(shared_model);
    linreg_options_free(shared_options);
    return 0;
}

typedef struct {
    bool (*work)(size_t number);
    size_t number;
    bool succeeded;
} job;

static pthread_barrier_t barrier;

static void *run_job(void *argument) {
    job *self = argument;
    pthread_barrier_wait(&barrier);
    self->succeeded = self->work(self->number);
    return NULL;
}

static void assert_all_succeed(size_t count, bool (*work)(size_t)) {
    pthread_t threads[THREADS];
    job jobs[THREADS];
    assert_int_equal(pthread_barrier_init(&barrier, NULL, (unsigned)count), 0);
    for (size_t k = 0; k < count; k++) {
        jobs[k] = (job){work, k, false};
        assert_int_equal(pthread_create(&threads[k], NULL, run_job, &jobs[k]), 0);
    }
    for (size_t k = 0; k < count; k++)
        pthread_join(threads[k], NULL);
    pthread_barrier_destroy(&barrier);
    for (size_t k = 0; k < count; k++)
        assert_true(jobs[k].succeeded);
}

static bool small_fits_are_right(size_t number) {
    (void)number;
    static const double four_x[] = {0, 1, 2, 3}, four_y[] = {1, 3, 2, 5};
    bool right = true;
    for (int round = 0; round < 100 && right; round++) {
        linreg_model *model;
        right = !linreg_fit(linreg_vector(four_x, 4), linreg_vector(four_y, 4), NULL, &model) &&
                linreg_model_intercept(model, 0) == 1.1 &&
                linreg_model_coefficients(model, 0)[0] == 1.1;
        linreg_model_free(model);
    }
    return right;
}

static bool large_fit_is_the_same(size_t number) {
    (void)number;
    linreg_model *model;
    bool same = fit_large(shared_options, &model) == LINREG_OK;
    for (size_t j = 0; j < COLUMNS && same; j++)
        same =
            linreg_model_coefficients(model, 0)[j] == linreg_model_coefficients(shared_model, 0)[j];
    linreg_model_free(model);
    return same;
}

static void test_concurrent_fits(void **state) {
    (void)state;
    assert_all_succeed(THREADS, small_fits_are_right);
    assert_all_succeed(3, large_fit_is_the_same);
}

static void test_fit_after_fork(void **state) {
    (void)state;
    assert_true(large_fit_is_the_same(0));
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        alarm(120);
        _exit(small_fits_are_right(0) && large_fit_is_the_same(0) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool shared_model_predicts(size_t number) {
    const double *rows = x + number * 1000 * COLUMNS;
    const double *w = linreg_model_coefficients(shared_model, 0);
    double predicted[1000];
    bool right =
        !linreg_predict(shared_model, linreg_row_major(rows, 1000, COLUMNS), predicted, 1000);
    for (size_t i = 0; i < 1000 && right; i++) {
        double expected = linreg_model_intercept(shared_model, 0);
        for (size_t j = 0; j < COLUMNS; j++)
            expected += w[j] * rows[i * COLUMNS + j];
        right = fabs(predicted[i] - expected) < 1e-14;
    }
    return right && strcmp(linreg_model_term_name(shared_model, 1), "x0") == 0;
}

static void test_shared_model(void **state) {
    (void)state;
    assert_all_succeed(THREADS, shared_model_predicts);
}

static bool error_is_its_own(size_t number) {
    const bool clean = !*linreg_last_error() && linreg_last_error_row() == LINREG_NOWHERE &&
                       linreg_last_error_column() == LINREG_NOWHERE;
    double column[THREADS] = {0};
    column[number] = NAN;
    linreg_model *model;
    linreg_fit(linreg_vector(column, THREADS), linreg_vector(y, THREADS), NULL, &model);
    pthread_barrier_wait(&barrier);
    char expected[32];
    snprintf(expected, sizeof expected, "x[%zu, 0] is NaN", number);
    return clean && linreg_last_error_row() == number && strstr(linreg_last_error(), expected);
}

static void test_errors_are_per_thread(void **state) {
    (void)state;
    assert_fails(linreg_options_set_degree(shared_options, 65), LINREG_ERROR_ARGUMENT, "65");
    assert_all_succeed(THREADS, error_is_its_own);
    assert_non_null(strstr(linreg_last_error(), "65"));
}

typedef struct {
    pthread_t caller;
    int cancelled_stage; /* or -1 */
    size_t calls[2], calls_after_cancelling;
    bool cancelled, wrong;
} observer;

static bool observe(const linreg_progress *progress, void *context) {
    observer *seen = context;
    seen->wrong |= !pthread_equal(pthread_self(), seen->caller) ||
                   !(progress->fraction >= 0 && progress->fraction <= 1) ||
                   progress->stage > LINREG_STAGE_REFINE || progress->iteration != 0 ||
                   !isnan(progress->loss);
    seen->calls[progress->stage == LINREG_STAGE_REFINE]++;
    seen->calls_after_cancelling += seen->cancelled;
    seen->cancelled |= (int)progress->stage == seen->cancelled_stage;
    return !seen->cancelled;
}

static void check_progress(size_t threads, int cancelled_stage) {
    observer seen = {.caller = pthread_self(), .cancelled_stage = cancelled_stage};
    linreg_options *options;
    linreg_model *model = shared_model;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_threads(options, threads));
    assert_ok(linreg_options_set_progress(options, observe, &seen));
    if (cancelled_stage < 0) {
        assert_ok(fit_large(options, &model));
        assert_true(seen.calls[LINREG_STAGE_REDUCE] > 0 && seen.calls[LINREG_STAGE_REFINE] > 0);
    } else {
        assert_fails(fit_large(options, &model), LINREG_ERROR_CANCELLED, "cancel");
        assert_null(model);
    }
    assert_false(seen.wrong);
    assert_int_equal(seen.calls_after_cancelling, 0);
    linreg_model_free(model);
    linreg_options_free(options);
}

static void test_progress_and_cancellation(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 4; threads += 3)
        for (int stage = -1; stage <= LINREG_STAGE_REFINE; stage++)
            check_progress(threads, stage);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_concurrent_fits),
        cmocka_unit_test(test_fit_after_fork),
        cmocka_unit_test(test_shared_model),
        cmocka_unit_test(test_errors_are_per_thread),
        cmocka_unit_test(test_progress_and_cancellation),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
