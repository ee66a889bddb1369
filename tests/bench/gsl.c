/* GSL's multilarge TSQR, on OpenBLAS. Unlike gsl_multifit_linear(), it is a blocked method. */
#include "contenders.h"

#ifdef BENCH_HAS_GSL

#include <gsl/gsl_multilarge.h>
#include <stdlib.h>
#include <string.h>

/* GSL overwrites each chunk, so it gets a copy. */
static void accumulate(const problem *data, size_t first, size_t rows, double *room,
                       gsl_multilarge_linear_workspace *work) {
    const size_t cols = data->cols + 1;
    gsl_vector_view y = gsl_vector_view_array(room, rows);
    gsl_matrix_view x = gsl_matrix_view_array(room + rows, rows, cols);
    memcpy(y.vector.data, data->y + first, rows * sizeof(double));
    if (data->layout == ROW_MAJOR) {
        memcpy(x.matrix.data, data->design + first * cols, rows * cols * sizeof(double));
    } else {
        const gsl_matrix_const_view columns =
            gsl_matrix_const_view_array_with_tda(data->design + first, cols, rows, data->rows);
        gsl_matrix_transpose_memcpy(&x.matrix, &columns.matrix);
    }
    gsl_multilarge_linear_accumulate(&x.matrix, &y.vector, work);
}

static void fit(const problem *data, double *terms) {
    gsl_multilarge_linear_workspace *work =
        gsl_multilarge_linear_alloc(gsl_multilarge_linear_tsqr, data->cols + 1);
    double *room = allocate(CHUNK_ROWS * (data->cols + 2), sizeof(double));
    for (size_t pass = 0; pass < data->passes; pass++)
        for (size_t first = 0; first < data->rows; first += CHUNK_ROWS) {
            const size_t left = data->rows - first;
            accumulate(data, first, left < CHUNK_ROWS ? left : CHUNK_ROWS, room, work);
        }
    gsl_vector_view solution = gsl_vector_view_array(terms, data->cols + 1);
    double residual_norm, solution_norm;
    gsl_multilarge_linear_solve(0, &solution.vector, &residual_norm, &solution_norm, work);
    gsl_multilarge_linear_free(work);
    free(room);
}

/* The first chunk must be taller than it is wide. */
static pid_t prepare(problem *data) {
    return data->cols < data->rows && data->cols < CHUNK_ROWS ? prepare_design(data) : 0;
}

const contender gsl_tsqr = {"GSL", fit, prepare};

#else

static pid_t absent(problem *data) {
    (void)data;
    return 0;
}

const contender gsl_tsqr = {"GSL", NULL, absent};

#endif
