/* Random settings of the generator, for holding the library to the oracle.

   LINREG_TRIALS=100 runs a hundred times as many as usual, and LINREG_SEED=7 only that one. */
#ifndef TESTS_ORACLE_TRIAL_H
#define TESTS_ORACLE_TRIAL_H

#include "generator.h"
#include "oracle.h"

typedef enum {
    WEIGHTS_NONE,
    WEIGHTS_MILD,
    WEIGHTS_ZEROS, /* single rows and a long run are absent, and hold NaN and infinity */
    WEIGHTS_HUGE,  /* over 12 orders of magnitude, and anywhere from 1e-100 to 1e100 */
    WEIGHT_PATTERNS
} weight_pattern;

enum {
    TRIAL_MOST_ARRAYS = 256
};

typedef struct {
    uint64_t seed, random;
    /* The settings. They start at random, and a test may change them before trial_generate(). */
    regression problem;
    double condition; /* roughly, before any powers */
    double offset;    /* the most that a mean is, in standard deviations */
    double decades;   /* units go from 10^-decades to 10^decades */
    double noise;     /* over the signal */
    row_pattern order;
    weight_pattern weighting;
    /* What is freed after the trial. */
    oracle exact;
    linreg_options *options;
    linreg_model *model;
    void *arrays[TRIAL_MOST_ARRAYS];
    size_t array_count;
    bool failed;
} trial;

/* Runs a property on `count` seeds, and fails the test if it fails on any. A property returns false
   if its problem turned out to be outside its range, which at most half may do. */
void run_trials(size_t count, bool (*property)(trial *));

/* Unless `holds`, fails the trial and prints the message with the settings. Returns `holds`. */
bool trial_expect(trial *t, bool holds, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Zeroed memory that lasts until the trial ends. */
void *trial_array(trial *t, size_t count, size_t size);

size_t trial_between(trial *t, size_t least, size_t most);
bool trial_one_in(trial *t, size_t count);
/* 10 to a power between the two. */
double trial_magnitude(trial *t, double least, double most);

/* Makes data by the settings. */
void trial_generate(trial *t);

/* Fills `exact`, and sets `options` to fit the same model. */
void trial_solve(trial *t);

/* Fits the data with `options`, and replaces `model`. A failure fails the trial. */
bool trial_fit(trial *t);
bool trial_fit_views(trial *t, linreg_matrix x, linreg_matrix y, linreg_matrix weights);

/* The largest mean of a feature, in standard deviations; at least 1. */
double trial_offset(const trial *t);

double trial_stat(const trial *t, size_t target, linreg_stat stat);

/* Expects the model's estimate of its digits to be at most one too many. */
void trial_expect_honesty(trial *t);

#endif
