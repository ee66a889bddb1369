/* Bare BLAS and LAPACK, with no checks on the data. A solver that fails shows as 0 digits. */
#include "contenders.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pid_t prepare_design(problem *data) {
    LAPACKE_set_nancheck(0);
    add_design(data);
    return getpid();
}

static void solve_normal_equations(const problem *data, double *terms) {
    const int rows = (int)data->rows, cols = (int)data->cols + 1;
    const bool by_rows = data->layout == ROW_MAJOR;
    const CBLAS_TRANSPOSE op = by_rows ? CblasNoTrans : CblasTrans;
    const int height = by_rows ? cols : rows, width = by_rows ? rows : cols;
    double *gram = allocate((size_t)cols * (size_t)cols, sizeof(double));
    cblas_dsyrk(CblasColMajor, CblasUpper, op, cols, rows, 1, data->design, height, 0, gram, cols);
    cblas_dgemv(CblasColMajor, op, height, width, 1, data->design, height, data->y, 1, 0, terms, 1);
    LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', cols, 1, gram, cols, terms, cols);
    free(gram);
}

/* LAPACK overwrites its input, so this makes a column-major copy, and puts y in `out`. */
static double *copy_for_lapack(const problem *data, double *out) {
    const size_t rows = data->rows, cols = data->cols + 1, tile = 64;
    double *copy = allocate(rows * cols, sizeof(double));
    memcpy(out, data->y, rows * sizeof(double));
    if (data->layout == COL_MAJOR)
        return memcpy(copy, data->design, rows * cols * sizeof(double));
    for (size_t first = 0; first < rows; first += tile)
        for (size_t j = 0; j < cols; j++)
            for (size_t i = first; i < first + tile && i < rows; i++)
                copy[i + j * rows] = data->design[i * cols + j];
    return copy;
}

static void solve_by_dgels(const problem *data, double *out) {
    const int rows = (int)data->rows, cols = (int)data->cols + 1;
    double *copy = copy_for_lapack(data, out);
    LAPACKE_dgels(LAPACK_COL_MAJOR, 'N', rows, cols, 1, copy, rows, out, rows + cols - 1);
    free(copy);
}

static void solve_by_dgelsd(const problem *data, double *out) {
    const int rows = (int)data->rows, cols = (int)data->cols + 1;
    double *copy = copy_for_lapack(data, out), *values = allocate((size_t)cols, sizeof(double));
    int rank;
    LAPACKE_dgelsd(LAPACK_COL_MAJOR, rows, cols, 1, copy, rows, out, rows + cols - 1, values,
                   DBL_EPSILON * sqrt(rows), &rank);
    free(values);
    free(copy);
}

const contender bare_dsyrk = {"dsyrk + dposv", solve_normal_equations, prepare_design};
const contender bare_dgels = {"dgels", solve_by_dgels, prepare_design};
const contender bare_dgelsd = {"dgelsd", solve_by_dgelsd, prepare_design};

/* OpenBLAS's ddot uses all its threads, and waits only for memory. */
static void read_once(const problem *data, double *out) {
    *out = cblas_ddot((int)(data->rows * data->cols), data->x, 1, data->x, 1) +
           cblas_ddot((int)data->rows, data->y, 1, data->y, 1);
}

static void square(const problem *data, double *out) {
    const int n = (int)data->rows;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, data->x, n, data->x, n, 0,
                out, n);
}

static double seconds_a_flop(void) {
    const size_t n = 1200;
    problem data = dense_problem((shape){n, n}, COL_MAJOR, ORDINARY);
    double *product = allocate(n * n, sizeof(double)), seconds = INFINITY;
    for (int round = 0; round < 3; round++)
        seconds = fmin(seconds, best_time(&(contender){.run = square}, &data, product));
    free(product);
    free_problem(&data);
    return seconds / (2 * (double)(n * n * n));
}

double machine_limit(const problem *data, double *out) {
    static double flop;
    if (flop == 0)
        flop = seconds_a_flop();
    const double flops = (double)data->rows * (double)data->cols * (double)(data->cols + 1);
    return fmax(best_time(&(contender){.run = read_once}, data, out), flops * flop);
}
