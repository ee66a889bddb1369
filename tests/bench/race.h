/* Timing contenders against each other, and printing the results as Markdown tables. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include "problem.h"

#include <sys/types.h>

typedef struct {
    const char *name;
    /* The work that is timed. A fit leaves its terms in `out`, which holds rows + cols values. */
    void (*run)(const problem *data, double *out);
    /* Untimed preparation, or NULL. Returns the process that does the work, or 0 if it can't. */
    pid_t (*prepare)(problem *data);
} contender;

enum {
    MOST_CONTENDERS = 8,
    MOST_RACES = 64
};

/* NaN for a contender that didn't run. */
typedef struct {
    double seconds, mebibytes, quality;
} result;

/* A row for each race, and a column for each contender. */
typedef struct {
    const char *title;
    const contender *contenders[MOST_CONTENDERS + 1];
    /* Each of the next three adds a column or a table, if it is set. */
    double (*limit)(const problem *data, double *out);
    bool memory;
    double (*judge)(const problem *data, const double *terms);

    size_t races;
    char labels[MOST_RACES][80];
    result results[MOST_RACES][MOST_CONTENDERS];
} table;

/* The least time of one call. */
double best_time(const contender *runner, const problem *data, double *out);

/* Races the table's contenders on a problem, prints their times, and frees the problem. */
void race(table *results, const char *note, problem data);

/* Races on a dense problem in each layout that the command line asks for. */
void race_layouts(table *results, const char *note, shape size, flavour kind);

/* Prints the tables of memory and quality. */
void finish(const table *results);

#endif
