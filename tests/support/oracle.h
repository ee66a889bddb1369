/* Least squares in 1024-bit arithmetic, sharing no code and no method with the library. */
#ifndef TESTS_ORACLE_H
#define TESTS_ORACLE_H

#include <linreg.h>

typedef struct {
    size_t rows, columns, targets;
    size_t degree; /* at least 1; the powers are exact */
    bool intercept;
    double ridge;
    bool standardize;
    double *x, *y;   /* row-major */
    double *weights; /* or NULL; a row of weight 0 is never read */
} regression;

/* Exact figures, rounded to doubles. Norms are weighted, and centred if there is an intercept. */
typedef struct {
    size_t features;
    double weight; /* of all the rows */
    size_t rank;   /* counts the intercept; only exact dependence lowers it */
    /* The 2-norm condition number of the centred features scaled to length 1, with any ridge. A
       feature that is a combination of earlier ones is left out. */
    double condition;
    linreg_term_state *states; /* for each feature */
    double *means, *norms;     /* for each feature, then each target; means are 0 if not centred */
    double *coefficients;      /* for each target, the shortest w that is best */
    double *intercepts, *residual_norms;
} oracle;

oracle oracle_solve(const regression *problem);
void oracle_free(oracle *exact);

/* The correct digits, from 0 to 17, of a target's w as a vector, with each coefficient scaled by
   its feature's norm. */
double oracle_digits(const oracle *exact, size_t target, const double *coefficients);

#endif
