/* The data that the contenders fit, and how their answers are judged. */
#ifndef BENCH_PROBLEM_H
#define BENCH_PROBLEM_H

#include <linreg.h>

typedef struct {
    size_t rows, cols;
} shape;

typedef enum {
    ROW_MAJOR,
    COL_MAJOR,
    SPARSE
} layout;

typedef enum {
    ORDINARY,        /* independent columns, uniform between 0 and 3 */
    ILL_CONDITIONED, /* columns that differ by 2^-24 of their size */
    DUMMY_TRAP,      /* the first two columns are indicators that add up to 1 */
    BLANK_COLUMNS,   /* every tenth column is all zeros */
    FEW_EFFECTS      /* only every tenth coefficient is not 0 */
} flavour;

/* An answer is a list of *terms*: the intercept, then the coefficients. */
typedef struct {
    size_t rows, cols;
    layout layout;
    double *x, *y, *weights;
    int32_t *row_starts, *columns; /* if x is sparse */
    double *design;                /* [1 x] in the layout of x, once add_design() has made it */
    long double *exact;            /* the least-squares terms; NaN where they aren't unique */
    double ridge, lasso;           /* at most one is not 0 */
    size_t passes;                 /* how many times a stream is given the rows */
} problem;

/* calloc(), or exit. */
void *allocate(size_t count, size_t size);

problem dense_problem(shape size, layout order, flavour kind);
problem sparse_problem(shape size, size_t entries_a_row);
void add_design(problem *data);
void free_problem(problem *data);

linreg_matrix x_of(const problem *data);
linreg_matrix y_of(const problem *data);

/* Where cell (i, j) is in a dense matrix that has the problem's rows and layout. */
static inline size_t cell_index(const problem *data, size_t cols, size_t i, size_t j) {
    return data->layout == ROW_MAJOR ? i * cols + j : i + j * data->rows;
}

/* The correct digits of the worst term, up to 16. */
double correct_digits(const problem *data, const double *terms);

/* What the problem's penalty minimises, as scikit-learn defines it. */
double objective(const problem *data, const double *terms);

#endif
