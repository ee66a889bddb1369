/* Many callers at once. Run it again with OPENBLAS_NUM_THREADS=1 to see what BLAS's threads cost.
 */
#include "choices.h"
#include "contenders.h"
#include "sections.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    MOST_CALLERS = 16
};

typedef struct {
    problem data;
    linreg_model *model; /* to predict with, or NULL to fit */
    size_t calls;        /* by each thread */
} load;

static void *call_often(void *argument) {
    const load *job = argument;
    double *out = allocate(job->data.rows, sizeof *out);
    for (size_t call = 0; call < job->calls; call++) {
        linreg_model *model = NULL;
        check(job->model ? linreg_predict(job->model, x_of(&job->data), out, job->data.rows)
                         : linreg_fit(x_of(&job->data), y_of(&job->data), NULL, &model));
        linreg_model_free(model);
    }
    free(out);
    return NULL;
}

static double clock_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The elapsed time over the calls of all the threads, at best of three. */
static double time_a_call(load *job, size_t callers, size_t calls) {
    double best = INFINITY;
    job->calls = calls / callers + 1;
    for (int round = 0; round < 3; round++) {
        pthread_t threads[MOST_CALLERS];
        const double start = clock_seconds();
        for (size_t k = 0; k < callers; k++)
            if (pthread_create(&threads[k], NULL, call_often, job))
                abort();
        for (size_t k = 0; k < callers; k++)
            pthread_join(threads[k], NULL);
        best = fmin(best, (clock_seconds() - start) / (double)(callers * job->calls));
    }
    return best;
}

static void time_crowds(const char *name, shape size, flavour kind, bool predicts) {
    load job = {dense_problem(size, ROW_MAJOR, kind), NULL, 0};
    if (predicts)
        check(linreg_fit(x_of(&job.data), y_of(&job.data), NULL, &job.model));
    const size_t calls = (size_t)(0.05 / time_a_call(&job, 1, 4000 / (size.rows + size.cols)));
    const double alone = time_a_call(&job, 1, calls);
    const double two = time_a_call(&job, 2, calls), many = time_a_call(&job, MOST_CALLERS, calls);
    printf("| %s %zu x %zu | %.4g | %.4g | %.4g | %.2f |\n", name, size.rows, size.cols,
           alone * 1e6, two * 1e6, many * 1e6, alone / two);
    linreg_model_free(job.model);
    free_problem(&job.data);
}

SECTION(threads, "fits and predictions by many callers at once") {
    puts("\n### Many callers: microseconds a call\n\n"
         "| | 1 thread | 2 threads | 16 threads | speed of 2 over 1 |\n"
         "| --- | ---: | ---: | ---: | ---: |");
    time_crowds("predict", (shape){1000, 10}, ORDINARY, true);
    time_crowds("predict", (shape){100000, 10}, ORDINARY, true);
    time_crowds("fit", (shape){20, 3}, ORDINARY, false);
    time_crowds("fit", (shape){1000, 10}, ORDINARY, false);
    time_crowds("fit", (shape){2000, 100}, ORDINARY, false);
    time_crowds("fit, dependent,", (shape){2000, 100}, DUMMY_TRAP, false);
    time_crowds("fit", (shape){2000, 300}, ORDINARY, false);
}
