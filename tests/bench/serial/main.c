/* The share of a fit that no number of cores shortens, and the speed that it allows on 64.

   The fit is planned for 64 threads, but each parallel loop runs on the caller's, with a clock on
   its tasks. All else counts as serial: collecting slots, the dense algebra, and the threads. These
   start by doubling, so a fit is charged for starting and joining six in turn, and each loop for
   really waking all of its own. Memory's bandwidth is left out. */
#include "problem.h"

#include "base/crew.h"
#include "base/parallel.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    double total, tasks; /* seconds on one core */
    double wakes;        /* of threads */
    double shared_tasks; /* the tasks' time over the workers that they are planned for */
} timing;

static timing spent;
static const lr_loop *running;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void timed_work(void *context, size_t task, size_t worker, size_t slot) {
    const double start = now();
    running->work(context, task, worker, slot);
    spent.tasks += now() - start;
}

static void no_work(void *context, size_t task, size_t worker, size_t slot) {
    (void)context, (void)task, (void)worker, (void)slot;
}

__typeof__(lr_parallel) __real_lr_parallel;

linreg_status __wrap_lr_parallel(const lr_loop *loop, const lr_run *run) {
    const double start = now(), before = spent.tasks;
    (void)__real_lr_parallel(&(lr_loop){1, loop->workers, .work = no_work}, NULL);
    spent.wakes += now() - start;

    running = loop;
    const linreg_status status = __real_lr_parallel(
        &(lr_loop){loop->tasks, 1, timed_work, loop->collect, loop->context, loop->stage}, run);
    const size_t rounds = lr_divide_up(loop->tasks, loop->workers);
    spent.shared_tasks += (spent.tasks - before) * (double)rounds / (double)loop->tasks;
    return status;
}

static void no_job(void *context, size_t worker) {
    (void)context, (void)worker;
}

static double time_to_start_all(void) {
    enum {
        REPEATS = 1000
    };
    const double start = now();
    for (int k = 0; k < REPEATS; k++)
        lr_share_job(1, no_job, NULL);
    return log2(LR_MOST_WORKERS) * (now() - start) / REPEATS;
}

static timing best_fit(const problem *data, const linreg_options *options) {
    LR_KEEP_THREADS();
    lr_share_job(LR_MOST_WORKERS - 1, no_job, NULL);
    timing best = {.total = INFINITY};
    for (int round = 0; round < 5; round++) {
        linreg_model *model;
        spent = (timing){0};
        const double start = now();
        if (linreg_fit(x_of(data), y_of(data), options, &model) != LINREG_OK)
            abort();
        spent.total = now() - start;
        linreg_model_free(model);
        if (spent.total < best.total)
            best = spent;
    }
    return best;
}

int main(void) {
    static const shape shapes[] = {
        {10000000, 1}, {2000000, 10}, {500000, 50}, {200000, 200}, {60000, 784}};
    linreg_options *options;
    if (linreg_options_new(&options) != LINREG_OK ||
        linreg_options_set_threads(options, LR_MOST_WORKERS) != LINREG_OK)
        abort();
    puts("| data | one core, ms | serial | starting and waking threads | speed on 64 cores |\n"
         "| --- | ---: | ---: | ---: | ---: |");
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        problem data = dense_problem(shapes[k], ROW_MAJOR, ORDINARY);
        const timing t = best_fit(&data, options);
        const double starts = time_to_start_all() + t.wakes;
        const double alone = t.total - t.wakes, serial = alone - t.tasks;
        printf("| %zu x %zu | %.0f | %.1f%% | %.1f%% | %.0f |\n", data.rows, data.cols, alone * 1e3,
               100 * serial / alone, 100 * starts / alone,
               alone / (serial + starts + t.shared_tasks));
        free_problem(&data);
    }
    linreg_options_free(options);
    return 0;
}
