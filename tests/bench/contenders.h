/* Who fits. All fit the same model, with an intercept. The C peers have no notion of one, so they
   are handed x with a column of ones, which is made before the clock starts. */
#ifndef BENCH_CONTENDERS_H
#define BENCH_CONTENDERS_H

#include "race.h"

/* ours.c */
extern const contender ours, ours_weighted, ours_one_thread, ours_streamed;

/* Exits with the library's message if a call failed. */
void check(linreg_status status);

/* lapack.c */
extern const contender bare_dsyrk, bare_dgels, bare_dgelsd;

/* Prepares a contender that reads the design. */
pid_t prepare_design(problem *data);

/* The longer of one read of the data, and the Gram matrix's flops at dgemm's rate. */
double machine_limit(const problem *data, double *out);

/* gsl.c */
extern const contender gsl_tsqr;

/* python.c */
extern const contender scikit_learn, scikit_learn_gram, scikit_learn_lars, onedal;

/* The rows that a stream is given at a time. */
enum {
    CHUNK_ROWS = 10000
};

#endif
