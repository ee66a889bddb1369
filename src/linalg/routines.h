/* The routines that the library calls. They are declared here since each maker names and places its
   headers differently, and some ship none. */
#ifndef LR_ROUTINES_H
#define LR_ROUTINES_H

#include <stddef.h>

/* BLAS goes by its Fortran names, since the cblas_ ones would go to GSL's slow versions in a
   program that links both. The last arguments are the lengths of the one-letter options. */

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

/* LAPACK's unblocked inverse, which LAPACKE leaves out. */

void dtrti2_(const char *triangle, const char *diagonal, const int *n, double *a, const int *stride,
             int *info, size_t, size_t);

/* Fortran takes every argument by its address. */
#define LR_INT(value) (&(const int){(int)(value)})
#define LR_REAL(value) (&(const double){value})

typedef int lapack_int;
#define LAPACK_COL_MAJOR 102

int LAPACKE_dgels_work(int layout, char op, int m, int n, int targets, double *a, int a_stride,
                       double *b, int b_stride, double *work, int size);
int LAPACKE_dgelsd_work(int layout, int m, int n, int targets, double *a, int a_stride, double *b,
                        int b_stride, double *values, double rcond, int *rank, double *work,
                        int size, int *indices);
int LAPACKE_dgelss_work(int layout, int m, int n, int targets, double *a, int a_stride, double *b,
                        int b_stride, double *values, double rcond, int *rank, double *work,
                        int size);
int LAPACKE_dgeqp3_work(int layout, int m, int n, double *a, int stride, int *pivots, double *tau,
                        double *work, int size);
int LAPACKE_dgeqrf_work(int layout, int m, int n, double *a, int stride, double *tau, double *work,
                        int size);

int LAPACKE_dormqr_work(int layout, char side, char op, int m, int n, int k, const double *a,
                        int a_stride, const double *tau, double *c, int c_stride, double *work,
                        int size);

int LAPACKE_dsytrd_work(int layout, char triangle, int n, double *a, int stride, double *diagonal,
                        double *beside, double *tau, double *work, int size);
int LAPACKE_dtpmqrt_work(int layout, char side, char op, int m, int n, int k, int l, int panel,
                         const double *v, int v_stride, const double *t, int t_stride, double *a,
                         int a_stride, double *b, int b_stride, double *work);
int LAPACKE_dtpqrt_work(int layout, int m, int n, int l, int panel, double *a, int a_stride,
                        double *b, int b_stride, double *t, int t_stride, double *work);
int LAPACKE_dtrtri_work(int layout, char triangle, char diagonal, int n, double *a, int stride);

#endif
