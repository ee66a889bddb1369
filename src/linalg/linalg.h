/* BLAS and LAPACKE, on lr_mat. Nothing outside this folder calls them.

   LAPACK counts in 32 bits, prints on bad input and passes NaN and infinity along. So callers keep
   every size under LR_MOST_CELLS and every value finite, and any matrix may be empty. Calls with an
   arena borrow workspace from it and give it back, and start by reporting progress to it. They may
   wait their turn at gate.h. A worker may make only calls that are small in its sense. */
#ifndef LR_LINALG_H
#define LR_LINALG_H

#include "base/mat.h"
#include "base/parallel.h"
#include "linalg/vendor.h"

#define LR_MOST_CELLS ((size_t)1 << 30)

/* Past this many cells, OpenBLAS's pool is faster at dgemv than tiles on one thread. */
#define LR_MOST_TILED_CELLS ((size_t)1 << 16)

typedef enum {
    LR_AS_IS,
    LR_TRANSPOSED
} lr_op;

/* Roughly the operations of applying so many Householder reflectors to a. */
static inline double lr_reflection_flops(size_t reflectors, lr_mat a) {
    return 4 * (double)reflectors * (double)a.rows * (double)a.cols;
}

/* Makes sure that BLAS has its first buffer, which it keeps, or refuses for lack of memory. */
linreg_status lr_prepare_blas(void);

/* The length of a vector, without overflow or underflow. */
double lr_norm(const double *x, size_t count);

/* y = alpha op(a) x + beta y. */
void lr_gemv(double alpha, lr_mat a, lr_op op, const double *x, double beta, double *y);

/* y[k y_step] += (op(a) x)[k], by calls of dgemv so small that OpenBLAS uses neither its threads
   nor its buffers. So this and lr_gemv_row() never wait or allocate, and any thread may call
   them. */
void lr_gemv_tiled(lr_mat a, lr_op op, const double *x, double *y, size_t y_step);

/* One row's product with x. */
double lr_gemv_row(const double *row, const double *x, size_t count);

/* c = alpha op(a) op(b) + beta c. */
void lr_gemm(double alpha, lr_mat a, lr_op op_a, lr_mat b, lr_op op_b, double beta, lr_mat c);

/* The upper triangle of c += alpha op(a) op(a)^T. */
void lr_add_square(double alpha, lr_mat a, lr_op op, lr_mat c);

static inline void lr_syrk(lr_mat a, lr_op op, lr_mat c) {
    lr_add_square(1, a, op, c);
}

/* Below, r is square and only its upper triangle is used. */

/* b = op(r)^-1 b. */
void lr_solve_left(lr_mat r, lr_op op, lr_mat b);

/* b = b op(r)^-1. */
void lr_solve_right(lr_mat b, lr_mat r, lr_op op);

/* r = r^-1. Its diagonal has no zero. */
void lr_invert_triangle(lr_mat r);

/* Replaces a symmetric matrix by the r with r^T r equal to it. A column whose pivot isn't above its
   floor is skipped, as a combination of those before it: its row of r is 1 on the diagonal and 0
   beyond. Returns how many were. `floors` may be NULL for zeros, and so may `skipped`. */
size_t lr_cholesky_skipping(lr_mat r, const double *floors, bool *skipped);

/* The same, but false if a pivot isn't positive. */
static inline bool lr_cholesky(lr_mat r) {
    return lr_cholesky_skipping(r, NULL, NULL) == 0;
}

/* z = r^-1 z, by dgels. */
linreg_status lr_solve_triangle(lr_arena *arena, lr_mat r, lr_mat z);

/* Householder QR of `top` stacked on `bottom`, where top is [r z] and r its first top.rows columns.
   Afterwards top is the new [r z] and bottom is spoilt. What r can't explain of each column of z is
   added to `leftover` as a sum of squares, unless that is NULL. If `triangular`, the last rows of
   bottom have the same shape as top. */
linreg_status lr_qr_update(lr_arena *arena, lr_mat top, lr_mat bottom, bool triangular,
                           double *leftover);

/* a = QR, in LAPACK's form with min(rows, cols) factors in `tau`. Unless `order` is NULL the
   columns are pivoted, and order[j] is the one that came to place j. */
linreg_status lr_qr(lr_arena *arena, lr_mat a, double *tau, size_t *order);

/* b = op(Q) b, for the Q of lr_qr(). */
linreg_status lr_apply_q(lr_arena *arena, lr_mat a, const double *tau, lr_op op, lr_mat b);

/* Least squares by dgels, for an a of full column rank. The solutions replace the first rows of b,
   and a is spoilt. */
linreg_status lr_dgels(lr_arena *arena, lr_mat a, lr_mat b);

/* The shortest least-squares solutions, by dgelsd, or by dgelss if that fails or miscounts.
   Singular values up to `cutoff` count as zero, and `*rank` gets the number of the others. The
   solutions go in x, and a and b are kept. */
linreg_status lr_dgelsd(lr_arena *arena, lr_mat a, lr_mat b, double cutoff, lr_mat x, size_t *rank);

/* A symmetric a as Q T Q^T. T has `diagonal`, and `beside` on either side of it. */
typedef struct {
    lr_mat reflectors;
    double *tau, *diagonal, *beside;
} lr_tridiagonal;

/* Takes a square matrix's upper triangle, with one row at least. The result borrows from the arena
   and from a, which is spoilt. */
linreg_status lr_tridiagonalize(lr_arena *arena, lr_mat a, lr_tridiagonal *form);

/* b = op(Q) b. */
linreg_status lr_tridiagonal_rotate(lr_arena *arena, const lr_tridiagonal *form, lr_op op,
                                    lr_mat b);

#endif
