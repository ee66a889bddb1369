#include "linalg/linalg.h"

#include <cblas.h>

static enum CBLAS_TRANSPOSE flag(lr_op op) {
    return op == LR_TRANSPOSED ? CblasTrans : CblasNoTrans;
}

static size_t inner_size(lr_mat a, lr_op op) {
    return op == LR_TRANSPOSED ? a.rows : a.cols;
}

size_t lr_blas_threads(void) {
    return lr_max((size_t)openblas_get_num_threads(), 1);
}

double lr_norm(const double *x, size_t count) {
    return cblas_dnrm2((int)count, x, 1);
}

void lr_gemv(double alpha, lr_mat a, lr_op op, const double *x, double beta, double *y) {
    if (a.rows && a.cols) {
        cblas_dgemv(CblasColMajor, flag(op), (int)a.rows, (int)a.cols, alpha, a.values,
                    (int)a.stride, x, 1, beta, y, 1);
        return;
    }
    /* For an empty sum, dgemv would leave y unscaled. */
    for (size_t i = 0; i < (op == LR_TRANSPOSED ? a.cols : a.rows); i++)
        y[i] = beta == 0 ? 0 : beta * y[i];
}

double lr_gemv_row(const double *row, const double *x, size_t count) {
    double y = 0;
    cblas_dgemv(CblasColMajor, CblasTrans, (int)count, 1, 1, row, (int)count, x, 1, 1, &y, 1);
    return y;
}

void lr_gemm(double alpha, lr_mat a, lr_op op_a, lr_mat b, lr_op op_b, double beta, lr_mat c) {
    if (c.rows && c.cols)
        cblas_dgemm(CblasColMajor, flag(op_a), flag(op_b), (int)c.rows, (int)c.cols,
                    (int)inner_size(a, op_a), alpha, a.values, (int)a.stride, b.values,
                    (int)b.stride, beta, c.values, (int)c.stride);
}

void lr_syrk(lr_mat a, lr_op op, lr_mat c) {
    if (a.rows && a.cols)
        cblas_dsyrk(CblasColMajor, CblasUpper, flag(op), (int)c.rows, (int)inner_size(a, op), 1,
                    a.values, (int)a.stride, 1, c.values, (int)c.stride);
}

static void solve(enum CBLAS_SIDE side, lr_mat r, lr_op op, lr_mat b) {
    if (b.rows && b.cols)
        cblas_dtrsm(CblasColMajor, side, CblasUpper, flag(op), CblasNonUnit, (int)b.rows,
                    (int)b.cols, 1, r.values, (int)r.stride, b.values, (int)b.stride);
}

void lr_solve_left(lr_mat r, lr_op op, lr_mat b) {
    solve(CblasLeft, r, op, b);
}

void lr_solve_right(lr_mat b, lr_mat r, lr_op op) {
    solve(CblasRight, r, op, b);
}
