/* A reflector is I - tau v v^T, where v starts with a 1 that isn't stored. The algorithms are those
   of Golub and Van Loan, Matrix Computations, chapter 5. */
#include "linalg/reflectors.h"

#include "kernels/kernels.h"
#include "linalg/routines.h"

#include <math.h>

/* Turns x into the reflector that sends it to a multiple of the first axis. That multiple is left
   in x[0]. Returns tau. */
static double make_reflector(double *x, size_t count) {
    double tau;
    LAPACKE_dlarfg_work((int)count, x, x + 1, 1, &tau);
    return tau;
}

static void reflect_columns(const double *v, double tau, lr_mat a) {
    const lr_kernel_set *kernels = lr_kernels();
    for (size_t j = 0; tau != 0 && j < a.cols; j++) {
        double *column = lr_col(a, j);
        const double along = tau * (column[0] + kernels->dot(v + 1, column + 1, a.rows - 1));
        column[0] -= along;
        kernels->axpy(-along, v + 1, column + 1, a.rows - 1);
    }
}

static void reflect_rows(const double *v, double tau, lr_mat a, double *along) {
    const lr_kernel_set *kernels = lr_kernels();
    memcpy(along, a.values, a.rows * sizeof(double));
    for (size_t j = 1; j < a.cols; j++)
        kernels->axpy(v[j], lr_col(a, j), along, a.rows);
    for (size_t j = 0; j < a.cols; j++)
        kernels->axpy(j ? -tau * v[j] : -tau, along, lr_col(a, j), a.rows);
}

static lr_mat corner(lr_mat a, size_t row, size_t col) {
    return lr_part(a, row, col, a.rows - row, a.cols - col);
}

static size_t longest_column(lr_mat a) {
    size_t longest = 0;
    double most = 0;
    for (size_t j = 0; j < a.cols; j++) {
        const double squares = lr_kernels()->dot(lr_col(a, j), lr_col(a, j), a.rows);
        const bool in_range = squares > 0x1p-900 && squares < 0x1p900;
        const double length = in_range ? sqrt(squares) : lr_norm(lr_col(a, j), a.rows);
        longest = length > most ? j : longest;
        most = fmax(most, length);
    }
    return longest;
}

static void swap_columns(lr_mat a, size_t *order, size_t j, size_t k) {
    for (size_t i = 0; i < a.rows; i++) {
        const double value = lr_col(a, j)[i];
        lr_col(a, j)[i] = lr_col(a, k)[i];
        lr_col(a, k)[i] = value;
    }
    const size_t place = order[j];
    order[j] = order[k];
    order[k] = place;
}

void lr_reflect_to_triangle(lr_mat a, double *tau, size_t *order) {
    for (size_t j = 0; order && j < a.cols; j++)
        order[j] = j;
    for (size_t j = 0; j < lr_min(a.rows, a.cols); j++) {
        if (order)
            swap_columns(a, order, j, j + longest_column(corner(a, j, j)));
        tau[j] = make_reflector(lr_col(a, j) + j, a.rows - j);
        reflect_columns(lr_col(a, j) + j, tau[j], corner(a, j, j + 1));
    }
}

void lr_apply_reflectors(lr_mat a, const double *tau, lr_op op, lr_mat b) {
    const size_t count = lr_min(a.rows, a.cols);
    for (size_t step = 0; step < count; step++) {
        const size_t j = op == LR_TRANSPOSED ? step : count - 1 - step;
        reflect_columns(lr_col(a, j) + j, tau[j], corner(b, j, 0));
    }
}

void lr_bidiagonalize(lr_mat a, lr_mat b, lr_mat right, double *tau, double *work) {
    for (size_t j = 0; j < a.cols; j++) {
        double *u = lr_col(a, j) + j;
        const double left_tau = make_reflector(u, a.rows - j);
        reflect_columns(u, left_tau, corner(a, j, j + 1));
        reflect_columns(u, left_tau, corner(b, j, 0));
        memset(u + 1, 0, (a.rows - j - 1) * sizeof(double));
        if (j + 1 == a.cols)
            return;

        double *v = lr_col(right, j) + j;
        for (size_t k = j + 1; k < a.cols; k++) {
            v[k - j - 1] = lr_col(a, k)[j];
            lr_col(a, k)[j] = 0;
        }
        tau[j] = make_reflector(v, a.cols - j - 1);
        lr_col(a, j + 1)[j] = v[0];
        reflect_rows(v, tau[j], corner(a, j + 1, j + 1), work);
    }
}
