/* Reducing any number of rows to a small matrix with the same least-squares solution. */
#ifndef LR_REDUCE_H
#define LR_REDUCE_H

#include "summary/reduction.h"

/* What a factor must be good enough for. It sets when the Gram matrix gives way to QR. */
typedef enum {

    LR_FOR_ITERATION,  /* 8 digits, which is more than an iterative solver's objective shows */
    LR_FOR_REFINEMENT, /* 12 digits in standard errors; refinement will mend the rest */
    LR_FOR_ESTIMATES,  /* 12 digits in the coefficients and the residual too */
    LR_FOR_QR_DIGITS   /* coefficients within a digit of what QR gives */
} lr_purpose;

/* Makes the reduction of no rows, with a square R. It borrows from the arena. */
linreg_status lr_reduction_init(lr_arena *arena, size_t features, size_t targets,
                                lr_reduction *reduction);

/* Forgets all rows. */
void lr_reduction_clear(lr_reduction *reduction);

/* Completes a reduction that has its moments by factoring their Gram matrix in place, if that is
   good enough for the purpose. */
linreg_status lr_reduce_gram(lr_arena *arena, const lr_gram *gram, lr_purpose purpose,
                             lr_reduction *reduction, bool *reduced);

/* Reduces a dataset that has rows present, or fails at its first bad cell. The result borrows from
   the arena. */
linreg_status lr_reduce(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                        lr_purpose purpose, lr_reduction *reduction);

/* Adds the rows of `from` to `into`. Either may be empty. The arena is for scratch alone, and after
   a failure `into` is as it was. */
linreg_status lr_reduction_merge(lr_arena *arena, lr_reduction *into, const lr_reduction *from);

#endif
