/* Least squares on whole numbers in exact arithmetic, so that rank and estimability need no
   tolerance. It holds one problem at a time. */
#ifndef TESTS_EXACT_ORACLE_H
#define TESTS_EXACT_ORACLE_H

#include <stdbool.h>
#include <stddef.h>

enum {
    EXACT_ROWS = 40,
    EXACT_TERMS = 20
};

/* Every value is a whole number. A row of weight 0 is never read. */
typedef struct {
    size_t rows, terms;
    double z[EXACT_ROWS][EXACT_TERMS], y[EXACT_ROWS], weights[EXACT_ROWS];
} exact_problem;

typedef struct {
    size_t rank;
    double rss; /* 0 only for an exact fit */
} exact_fit;

/* It borrows the problem until the next call. */
exact_fit exact_solve(const exact_problem *problem);

/* What the data says of c . w. The variances are for noise of variance 1, and by HC0. */
typedef struct {
    bool estimable;
    double value, variance, hc0_variance;
} exact_estimate;

exact_estimate exact_combination(const double *c, bool with_hc0);

#endif
