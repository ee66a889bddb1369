/* Crowds of callers, and fork() among them. tests/blas/run runs it on each build of OpenBLAS, with
   the largest crowd. It runs under ThreadSanitizer too.

   That a call doesn't wait is shown by making it while the main thread holds the gate. If it did
   wait, the alarm would end the test. */
#include "check.h"
#include "linalg/gate.h"
#include "linalg/vendor.h"
#include "saved.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROWS = 2000,
    MOST_COLS = 200,
    TARGETS = 3,
    MOST_THREADS = 2000,
    MOST_TURNS = 64
};

/* In the first `cols` columns, of which the second repeats the first, target t is t + 1 times the
   sum of the first ten. All are small whole numbers. */
static double x[ROWS * MOST_COLS], y[ROWS * TARGETS];
static size_t crowd_size = 16, cols, targets;

static linreg_matrix x_of(size_t rows, size_t columns) {
    return linreg_strided(x, rows, columns, MOST_COLS, 1);
}

static linreg_status fit(size_t rows, const linreg_options *options, linreg_model **model) {
    return linreg_fit(x_of(rows, cols), linreg_strided(y, rows, targets, TARGETS, 1), options,
                      model);
}

static int set_up(void **state) {
    (void)state;
    const char *wanted = getenv("LINREG_TEST_CROWD");
    crowd_size = wanted ? strtoul(wanted, NULL, 10) : crowd_size;
    uint64_t seed = 1;
    for (size_t k = 0; k < (size_t)ROWS * MOST_COLS; k++) {
        x[k] = k % MOST_COLS == 1 ? x[k - 1] : round(5 * random_normal(&seed));
        for (size_t t = 0; t < TARGETS && k % MOST_COLS < 10; t++)
            y[k / MOST_COLS * TARGETS + t] += (double)(t + 1) * x[k];
    }
    alarm(280);
    return 2 * crowd_size > MOST_THREADS;
}

static bool fit_is_right(size_t rows) {
    linreg_model *model;
    bool right = fit(rows, NULL, &model) == LINREG_OK && linreg_model_rank(model) == cols;
    for (size_t k = 0; right && k < cols * targets; k++) {
        const size_t target = k / cols, j = k % cols;
        const double expected = j < 10 ? (double)(target + 1) : 0;
        right = fabs(linreg_model_coefficients(model, target)[j] - expected) < 1e-13;
    }
    linreg_model_free(model);
    return right;
}

static bool (*work)(void);
static pthread_barrier_t barrier;
static atomic_size_t failures;

static void *run_work(void *unused) {
    pthread_barrier_wait(&barrier);
    failures += !work();
    return unused;
}

/* The threads start at once. All must succeed, and print nothing. */
static void assert_crowd_succeeds(size_t count, bool (*task)(void)) {
    static pthread_t threads[MOST_THREADS];
    work = task;
    fflush(NULL);
    FILE *printed = tmpfile();
    const int out = dup(1), errors = dup(2);
    assert_false(!printed || dup2(fileno(printed), 1) < 0 || dup2(fileno(printed), 2) < 0);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (size_t k = 0; k < count; k++)
        if (pthread_create(&threads[k], NULL, run_work, NULL))
            abort();
    for (size_t k = 0; k < count; k++)
        pthread_join(threads[k], NULL);
    pthread_barrier_destroy(&barrier);
    fflush(NULL);
    assert_false(dup2(out, 1) < 0 || dup2(errors, 2) < 0 || close(out) || close(errors));
    char text[4096] = "";
    assert_true(pread(fileno(printed), text, sizeof text - 1, 0) >= 0);
    fclose(printed);
    assert_string_equal(text, "");
    assert_int_equal(atomic_exchange(&failures, 0), 0);
}

static bool fit_all_rows(void) {
    return fit_is_right(ROWS);
}

static bool fit_few_rows_often(void) {
    bool right = true;
    for (size_t round = 0; round < 2 * crowd_size && right; round++)
        right = fit_is_right(50);
    return right;
}

static void a_crowd_fits(void **state) {
    (void)state;
    cols = 100, targets = 1;
    assert_crowd_succeeds(crowd_size, fit_all_rows);
    cols = MOST_COLS; /* which needs the pool */
    assert_crowd_succeeds(crowd_size / 6, fit_all_rows);
}

/* Without the gate, the serial build gets about one of these in a thousand wrong. */
static void many_small_fits_are_right(void **state) {
    (void)state;
    cols = 14, targets = TARGETS;
    assert_crowd_succeeds(4, fit_few_rows_often);
}

static lr_mutex *turns[MOST_TURNS];

/* Takes every turn that is free, or only the pool's, and returns how many they are. */
static size_t take_turns(bool all) {
    size_t count = 0;
    while (all && (turns[count] = lr_ask_for_blas(true, false)))
        count++;
    if ((all || (lr_blas_threads() > 1 && lr_blas_is_reentrant())) &&
        (turns[count] = lr_ask_for_blas(false, false)))
        count++;
    return count;
}

static size_t give_turns_back(size_t count) {
    for (size_t k = 0; k < count; k++)
        lr_leave_blas(turns[k]);
    return count;
}

static void modest_fits_do_without_the_pool(void **state) {
    (void)state;
    /* On the OpenMP build, the repeated column needs it. */
    const size_t held = lr_blas_pools_every_trmv() ? 0 : take_turns(false);
    for (cols = 10; cols <= 100; cols += 30)
        for (targets = 1; targets <= TARGETS; targets += 2)
            assert_crowd_succeeds(1, fit_all_rows);
    give_turns_back(held);
}

static linreg_model *plain, *expanded;

static bool predict_rows(size_t rows) {
    double *out = malloc(rows * TARGETS * sizeof *out);
    bool right = out && !linreg_predict(plain, x_of(rows, cols), out, rows * TARGETS);
    for (size_t k = 0; right && k < rows * targets; k++)
        right = fabs(out[k] - y[k / targets * TARGETS + k % targets]) < 1e-11;
    free(out);
    return right;
}

static bool predict_every_size(void) {
    double out[2 * HARVEST_ROWS];
    return predict_rows(1) && predict_rows(300) && predict_rows(1000) &&
           !linreg_predict(expanded, harvest_x(), out, (size_t)2 * HARVEST_ROWS);
}

static void a_crowd_predicts_and_none_waits(void **state) {
    (void)state;
    expanded = harvest_model(NULL);
    for (cols = 100, targets = 1; targets <= TARGETS; targets += 2) {
        assert_ok(fit(ROWS, NULL, &plain));
        assert_crowd_succeeds(2 * crowd_size, predict_every_size);
        const size_t held = targets == 1 ? take_turns(true) : 0; /* dgemm needs a turn */
        assert_crowd_succeeds(2 * crowd_size, predict_every_size);
        give_turns_back(held);
        linreg_model_free(plain);
    }
    linreg_model_free(expanded);
}

static bool gate_is_empty(const linreg_progress *progress, void *all_turns) {
    (void)progress;
    return give_turns_back(take_turns(true)) == *(const size_t *)all_turns;
}

static void no_lock_is_held_during_a_callback(void **state) {
    (void)state;
    size_t all_turns = give_turns_back(take_turns(true));
    linreg_options *options;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_progress(options, gate_is_empty, &all_turns));
    cols = MOST_COLS, targets = 1;
    assert_ok(fit(ROWS, options, &model));
    linreg_model_free(model);
    linreg_options_free(options);
}

static atomic_bool stop;

static void *keep_fitting(void *unused) {
    while (!stop)
        failures += !fit_is_right(400);
    return unused;
}

static void parent_and_child_go_on_after_a_fork(void **state) {
    (void)state;
    cols = MOST_COLS, targets = 1;
    assert_true(fit_is_right(400)); /* so that the thread that forks has had BLAS's threads */
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_fitting, NULL), 0);
    for (size_t round = 0; round < 3 + crowd_size / 50; round++) {
        fflush(NULL);
        const pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(fit_is_right(400) ? EXIT_SUCCESS : EXIT_FAILURE);
        }
        int status = -1;
        failures += waitpid(child, &status, 0) != child || status != 0;
    }
    stop = true;
    pthread_join(thread, NULL);
    assert_true(fit_is_right(400));
    assert_int_equal(failures, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_crowd_fits),
                                       cmocka_unit_test(many_small_fits_are_right),
                                       cmocka_unit_test(modest_fits_do_without_the_pool),
                                       cmocka_unit_test(a_crowd_predicts_and_none_waits),
                                       cmocka_unit_test(no_lock_is_held_during_a_callback),
                                       cmocka_unit_test(parent_and_child_go_on_after_a_fork)};
    return cmocka_run_group_tests(tests, set_up, NULL);
}
