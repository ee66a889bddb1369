/* The linear regressions of NIST's Statistical Reference Datasets. */
#ifndef TESTS_NIST_H
#define TESTS_NIST_H

#include <linreg.h>

enum {
    NIST_SETS = 11,
    NIST_MOST_ROWS = 82,
    NIST_MOST_COLUMNS = 6,
    NIST_MOST_TERMS = 11
};

typedef struct {
    const char *name;
    size_t columns, degree;
    bool intercept;
    size_t rows;
    double x[NIST_MOST_ROWS * NIST_MOST_COLUMNS]; /* rows x columns, row-major */
    double y[NIST_MOST_ROWS];
    /* Certified to 15 digits. Term 0 is the intercept, and holds zeros if there is none. */
    size_t terms;
    double estimates[NIST_MOST_TERMS], std_errors[NIST_MOST_TERMS];
    double sigma, r2;
} nist_set;

/* Reads the set with an index below NIST_SETS. Skips the test without the public data. */
nist_set nist_read(size_t index);

/* Fits a set's model with default options. The caller frees the result. */
linreg_model *nist_fit(const nist_set *set);

#endif
