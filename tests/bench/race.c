#include "race.h"

#include "choices.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Contenders take turns for this many rounds, but a slow one stops once it has had its budget. */
enum {
    ROUNDS = 3
};
static const double turn_seconds = 0.1, budget_seconds = 1;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* OpenBLAS's idle workers spin for 0.1 s, which would slow whoever is next. */
static void rest(void) {
    nanosleep(&(struct timespec){.tv_nsec = 130000000}, NULL);
}

/* Short calls are timed in batches of a millisecond, so that the clock doesn't count. */
double best_time(const contender *runner, const problem *data, double *out) {
    rest();
    double best = INFINITY;
    size_t batch = 1;
    for (const double end = now() + turn_seconds; now() < end;) {
        const double start = now();
        for (size_t call = 0; call < batch; call++)
            runner->run(data, out);
        const double seconds = now() - start;
        best = fmin(best, seconds / (double)batch);
        batch *= seconds < 1e-3 ? 2 : 1;
    }
    return best;
}

static FILE *open_proc(pid_t process, const char *name, const char *mode) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", (long)process, name);
    return fopen(path, mode);
}

/* The most memory that a process has had resident, in MiB. */
static double peak_memory(pid_t process) {
    FILE *status = open_proc(process, "status", "r");
    if (!status)
        return NAN;
    double peak = NAN;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtod(line + 6, NULL) / 1024;
    fclose(status);
    return peak;
}

/* Lowers the peak to what is in use now, and returns it. */
static double reset_peak_memory(pid_t process) {
    malloc_trim(0);
    FILE *control = open_proc(process, "clear_refs", "w");
    if (!control)
        return NAN;
    fputs("5", control);
    return fclose(control) == 0 ? peak_memory(process) : NAN;
}

static result first_turn(const table *results, const contender *runner, problem *data,
                         double *out) {
    const pid_t process = !wants_contender(runner->name) ? 0
                          : runner->prepare              ? runner->prepare(data)
                                                         : getpid();
    if (!process)
        return (result){NAN, NAN, NAN};
    memset(out, 0, (data->rows + data->cols) * sizeof *out);
    const double before = reset_peak_memory(process), seconds = best_time(runner, data, out);
    return (result){seconds, peak_memory(process) - before,
                    results->judge ? results->judge(data, out) : NAN};
}

static void print_head(const table *results, const char *what, bool limit) {
    printf("\n### %s: %s\n\n| data |", results->title, what);
    size_t columns = 1 + (size_t)limit;
    for (const contender *const *runner = results->contenders; *runner; runner++, columns++)
        printf(" %s |", (*runner)->name);
    printf("%s\n|", limit ? " limit |" : "");
    while (columns-- > 0)
        printf(" --- |");
    printf("\n");
}

static void print_time(double seconds, double first) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    double value = seconds;
    for (; value < 0.9995 && unit < 3; unit++)
        value *= 1000;
    if (isnan(seconds))
        printf(" - |");
    else if (isnan(first))
        printf(" %.3g %s |", value, units[unit]);
    else
        printf(" %.3g %s (%.2fx) |", value, units[unit], seconds / first);
}

static void print_times(const table *results, size_t index, double limit) {
    const result *row = results->results[index];
    if (index == 0)
        print_head(results, "time", results->limit != NULL);
    printf("| %s |", results->labels[index]);
    for (size_t k = 0; results->contenders[k]; k++)
        print_time(row[k].seconds, k ? row[0].seconds : NAN);
    if (results->limit)
        print_time(limit, row[0].seconds);
    printf("\n");
    fflush(stdout);
}

void race(table *results, const char *note, problem data) {
    static const char *const layouts[] = {"row-major", "column-major", "sparse"};
    result *row = results->results[results->races];
    snprintf(results->labels[results->races], sizeof results->labels[0], "%zu x %zu, %s%s%s",
             data.rows * data.passes, data.cols, layouts[data.layout], *note ? ", " : "", note);

    double *out = allocate(data.rows + data.cols, sizeof(double));
    for (int round = 0; round < ROUNDS; round++)
        for (size_t k = 0; results->contenders[k]; k++)
            if (round == 0)
                row[k] = first_turn(results, results->contenders[k], &data, out);
            else if (row[k].seconds * round < budget_seconds)
                row[k].seconds =
                    fmin(row[k].seconds, best_time(results->contenders[k], &data, out));
    print_times(results, results->races++, results->limit ? results->limit(&data, out) : NAN);
    free(out);
    free_problem(&data);
}

void race_layouts(table *results, const char *note, shape size, flavour kind) {
    for (layout order = ROW_MAJOR; order <= COL_MAJOR; order++)
        if (wants_data(size, order))
            race(results, note, dense_problem(size, order, kind));
}

static void print_figures(const table *results, const char *what, bool memory, int decimals) {
    print_head(results, what, false);
    for (size_t index = 0; index < results->races; index++) {
        printf("| %s |", results->labels[index]);
        for (size_t k = 0; results->contenders[k]; k++) {
            const result *cell = &results->results[index][k];
            const double figure = memory ? cell->mebibytes : cell->quality;
            if (isnan(figure))
                printf(" - |");
            else
                printf(" %.*f |", decimals, figure);
        }
        printf("\n");
    }
}

void finish(const table *results) {
    if (results->races == 0)
        return;
    if (results->memory)
        print_figures(results, "peak extra memory in MiB", true, 1);
    if (results->judge == correct_digits)
        print_figures(results, "correct digits", false, 1);
    if (results->judge == objective)
        print_figures(results, "objective", false, 10);
}
