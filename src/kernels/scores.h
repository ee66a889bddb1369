/* The family of kernels that make a sandwich's scores and add them up. See infer/meat.h. */
#ifndef LR_SCORE_KERNELS_H
#define LR_SCORE_KERNELS_H

#include "kernels/kernels.h"

/* What turns a block into scores. */
typedef struct {
    const double *slopes; /* the residual is y - constant - slopes . x */
    double constant;
    double share;        /* of a weight of 1 */
    const size_t *order; /* the column of x for each score but the first */
} lr_score_rule;

typedef struct {
    size_t lanes;
    /* The first column of `scores` gets share * weight * residual, and the others that times a
       column of x. The rows are padded, and the weights may be NULL. */
    void (*score)(const lr_score_rule *rule, lr_mat x, const double *y, const double *weights,
                  lr_mat scores, lr_ahead *ahead);
    /* to = a - b */
    void (*subtract)(const double *a, const double *b, size_t count, double *to);
    /* sums[i] = start + changes[0] + ... + changes[i]. Returns the last. */
    double (*running_sums)(double start, const double *changes, size_t count, double *sums);
    /* Adds row i to row ids[i] of `sums`, whose rows are `stride` apart. That is a multiple of
     * `lanes`. There are `listed` ids, and the sums of the later ones are fetched for the next
     * call. */
    void (*scatter)(lr_mat rows, const uint32_t *ids, size_t listed, double *sums, size_t stride,
                    lr_ahead *ahead);
} lr_score_kernel_set;

LR_DECLARE_KERNELS(lr_score_kernel_set, lr_score_kernels)

#endif
