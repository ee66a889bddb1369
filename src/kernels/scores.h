/* The family of kernels that make a sandwich's scores and add them up. See infer/sandwich.c. */
#ifndef LR_SCORE_KERNELS_H
#define LR_SCORE_KERNELS_H

#include "kernels/kernels.h"

typedef struct {
    size_t lanes;
    /* The first four take padded numbers of rows. */

    /* r = y - slopes[0] - x (slopes[1], slopes[2], ...) */
    void (*residuals)(lr_mat x, const double *y, const double *slopes, double *r);
    /* Each row of a gets t (1, x[order[0]], x[order[1]], ...), and `squares` its squared length.
       The rows of t, and the columns of a, are padded. A `lower` t is zero above its diagonal. */
    void (*whiten)(lr_mat x, const size_t *order, lr_mat t, bool lower, lr_mat a, double *squares,
                   lr_ahead *ahead);
    /* to[i] = from[i] factors[i], where `to` may be either of them. */
    void (*scale)(const double *from, const double *factors, size_t count, double *to,
                  lr_ahead *ahead);
    /* sums[i] = values[i] + values[i - 1] + ... over `window` values. So many lie before the first.
     */
    void (*windows)(const double *values, size_t window, size_t count, double *sums,
                    lr_ahead *ahead);
    /* Adds row i to row ids[i] of `sums`, whose rows are `stride` apart. That is a multiple of
     * `lanes`. There are `listed` ids, and the sums of the later ones are fetched for the next
     * call. */
    void (*scatter)(lr_mat rows, const uint32_t *ids, size_t listed, double *sums, size_t stride,
                    lr_ahead *ahead);
    /* Adds row i's outer product, times factors[i], to the upper triangle of matrix ids[i] of the
       `count` in `sums`. The rows and the columns are padded, and so are those of each matrix. It
       overwrites the rows. `links` is scratch for a number for each row and each matrix. */
    void (*scatter_products)(lr_mat rows, const double *factors, const uint32_t *ids, size_t count,
                             uint32_t *links, double *sums, lr_ahead *ahead);
} lr_score_kernel_set;

LR_DECLARE_KERNELS(lr_score_kernel_set, lr_score_kernels)

#endif
