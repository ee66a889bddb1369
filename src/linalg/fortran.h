/* BLAS by its Fortran names, which every maker has. The cblas_ names would go to GSL's slow ones in
   a program that links both. The last arguments are the lengths of the one-letter options. */
#ifndef LR_FORTRAN_H
#define LR_FORTRAN_H

#include <stddef.h>

double dnrm2_(const int *n, const double *x, const int *x_step);

void dgemv_(const char *op, const int *m, const int *n, const double *alpha, const double *a,
            const int *a_stride, const double *x, const int *x_step, const double *beta, double *y,
            const int *y_step, size_t);

void dgemm_(const char *op_a, const char *op_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *a_stride, const double *b,
            const int *b_stride, const double *beta, double *c, const int *c_stride, size_t,
            size_t);

void dsyrk_(const char *triangle, const char *op, const int *n, const int *k, const double *alpha,
            const double *a, const int *a_stride, const double *beta, double *c,
            const int *c_stride, size_t, size_t);

void dtrsm_(const char *side, const char *triangle, const char *op, const char *diagonal,
            const int *m, const int *n, const double *alpha, const double *a, const int *a_stride,
            double *b, const int *b_stride, size_t, size_t, size_t, size_t);

/* LAPACK's unblocked routines, which LAPACKE leaves out. */
void dpotf2_(const char *triangle, const int *n, double *a, const int *stride, int *info, size_t);
void dtrti2_(const char *triangle, const char *diagonal, const int *n, double *a, const int *stride,
             int *info, size_t, size_t);

/* Fortran takes every argument by its address. */
#define LR_INT(value) (&(const int){(int)(value)})
#define LR_REAL(value) (&(const double){value})

#endif
