/* The generator's presets with the structure of real tables, which find faults that Gaussian noise
   doesn't. */
#ifndef TESTS_STRUCTURED_H
#define TESTS_STRUCTURED_H

#include <linreg.h>

typedef enum {
    STRUCTURE_GAUSSIAN,     /* independent normal columns, as a control */
    STRUCTURE_SENTINEL_ROW, /* one row has 999999 in its first five columns and in y */
    STRUCTURE_HEAVY_TAILS,  /* Cauchy cells and Cauchy noise */
    STRUCTURE_COUNTS,       /* column j is Poisson with mean 3 / (j + 1)^0.9; some may be all 0 */
    STRUCTURE_RARE_LEVELS,  /* a normal column, then indicators of levels; the last has one row */
    STRUCTURE_EXACT_FIT,    /* small integers, and a y with no noise and no rounding */
    STRUCTURE_TRENDS,       /* a timestamp in seconds, a year, then random walks with a drift */
    STRUCTURE_MIXED_UNITS,  /* each column has a unit of its own, from 1e-6 to 1e6 */
    STRUCTURE_CORRELATED,   /* every two columns have correlation 0.9 */
    STRUCTURE_COUNT
} structure;

typedef struct {
    /* Given: */
    structure kind;
    size_t rows, cols;
    size_t targets; /* 0 means 1 */
    bool weighted;  /* then weights run from 0.1 to 10, and every seventh ordinary row has 0 */
    uint64_t seed;
    /* Made by structured_make(), and free to change: */
    double *x, *y;   /* row-major */
    double *weights; /* NULL unless weighted */
    double *truth;   /* each target's `cols` coefficients, two in three of them 0 */
    size_t odd_row;  /* the sentinel, or the row that is alone in its level */
    /* Made by each structured_csr(): */
    double *values;
    int32_t *row_starts, *columns;
} structured;

/* y is 3 + x . truth + noise. The same description always gives the same data. */
structured structured_make(structured given);
void structured_free(structured *s);

const char *structure_name(structure kind);

linreg_matrix structured_x(const structured *s);
linreg_matrix structured_csr(structured *s); /* the same x, without its zeros */
linreg_matrix structured_y(const structured *s);
linreg_matrix structured_weights(const structured *s);

#endif
