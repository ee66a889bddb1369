/* The family of kernels that make a sandwich's scores and add them up. See infer/sandwich.c. */
#ifndef LR_SCORE_KERNELS_H
#define LR_SCORE_KERNELS_H

#include "kernels/kernels.h"

/* Each works on whole vectors, so the columns are padded with zeros. */
typedef struct {

    /* r = y - slopes[0] - x (slopes[1], slopes[2], ...) */
    void (*residuals)(lr_mat x, const double *y, const double *slopes, double *r);
    /* Each row of a gets t (1, x[order[0]], x[order[1]], ...), and `squares` its squared length.
       The rows of t, and the columns of a, are padded. A `lower` t is zero above its diagonal. */
    void (*whiten)(lr_mat x, const size_t *order, lr_mat t, bool lower, lr_mat a, double *squares,
                   lr_ahead *ahead);
    /* to(i, j) = from(i, j) factors[i], where `to` may be `from`. */
    void (*scale)(lr_mat from, const double *factors, lr_mat to, lr_ahead *ahead);
    /* sums[i] = values[i] + values[i - 1] + ... over `window` values. So many lie before the first.
     */
    void (*windows)(const double *values, size_t window, size_t count, double *sums,
                    lr_ahead *ahead);
    /* Adds row i's outer product, times factors[i], to the upper triangle of matrix ids[i] of those
       that lie side by side in `sums`. The rows have room for a padded number of columns. */
    void (*add_outer_products)(lr_mat rows, const double *factors, const uint32_t *ids, lr_mat sums,
                               lr_ahead *ahead);
} lr_score_kernel_set;

LR_DECLARE_KERNELS(lr_score_kernel_set, lr_score_kernels)

#endif
