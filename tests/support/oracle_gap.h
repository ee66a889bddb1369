/* How far any coefficients are from a penalised objective's least, by duality in 512 bits. */
#ifndef TESTS_ORACLE_GAP_H
#define TESTS_ORACLE_GAP_H

#include "structured.h"

/* The weighted sum of r^2, plus ridge |w|^2 + 2 lasso |w|_1. */
typedef struct {
    bool intercept;
    double ridge, lasso;
} objective;

typedef struct {
    double value; /* at w, with the best intercept */
    double gap;   /* at least the value's excess over the least, and 0 at the answer */
    double terms; /* |y|^2 + the sum of |w_j x_j|^2, about the means: rounding grows with this */
} duality_gap;

duality_gap oracle_gap(const structured *data, size_t target, objective f, const double *w);

#endif
