/* An upper triangle against one vector, and the size of such an operator. On small matrices these
   loops finish before a BLAS call has begun. */
#ifndef LR_TRIANGLE_H
#define LR_TRIANGLE_H

#include "kernels/kernels.h"

/* a . b, and y += a x. On less than a vector, a kernel's call costs more than its work. Those few
 * cells are read one at a time, as volatile, since a load of two would wait for the stores that
 * made them. */
static inline double lr_dot(const double *a, const double *b, size_t count) {
    if (count >= LR_PAD)
        return lr_kernels()->dot(a, b, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * ((const volatile double *)b)[i];
    return sum;
}

static inline void lr_axpy(double a, const double *x, double *y, size_t count) {
    if (count >= LR_PAD)
        lr_kernels()->axpy(a, x, y, count);
    else
        for (size_t i = 0; i < count; i++)
            y[i] = ((volatile double *)y)[i] + a * x[i];
}

static inline bool lr_is_zero(const double *values, size_t count) {
    while (count > 0 && values[count - 1] == 0)
        count--;
    return count == 0;
}

/* v = r^-T v */
void lr_forward_solve(lr_mat r, double *v);

/* v = r^-1 v */
void lr_back_solve(lr_mat r, double *v);

/* v = (r^T r)^-1 v */
static inline void lr_cholesky_solve(lr_mat r, double *v) {
    lr_forward_solve(r, v);
    lr_back_solve(r, v);
}

/* v = r^T r v */
void lr_square_times(lr_mat r, double *v);

/* Replaces v by A v, where A is the Gram matrix of columns of length 1, or its inverse. */
typedef void (*lr_apply)(const void *context, double *v);

/* The square root of A's largest eigenvalue, by the power method: a little low, and infinite if A
   overflows. `work` holds `size` values. */
double lr_power_norm(lr_apply apply, const void *context, size_t size, double *work);

/* By that method, the norms of a triangle and of its inverse. */
double lr_triangle_norm(lr_mat r, double *work);
double lr_inverse_norm(lr_mat r, double *work);

#endif
