/* Reducing any number of rows to a small matrix with the same least-squares solution. */
#ifndef LR_REDUCE_H
#define LR_REDUCE_H

#include "reduce/reduction.h"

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

/* A sum of very many reductions. Each merge rounds, so merging them all into one would lose digits
   as the rows grow. Here each tier takes a few merges and is then carried into the next. */
enum {
    LR_CASCADE_TIERS = 4
};

typedef struct {
    lr_arena *home; /* where the tiers come from, as they are needed */
    size_t features, targets;
    size_t depth;
    lr_reduction tiers[LR_CASCADE_TIERS];
    unsigned merges[LR_CASCADE_TIERS];
} lr_cascade;

static inline lr_cascade lr_cascade_of(lr_arena *home, size_t features, size_t targets) {
    return (lr_cascade){.home = home, .features = features, .targets = targets};
}

/* After a failure the cascade holds the rows that it did. The arena may be its home. */
linreg_status lr_cascade_add(lr_arena *arena, lr_cascade *cascade, const lr_reduction *part);

/* Merges all that a cascade holds into `total`. */
linreg_status lr_cascade_total(lr_arena *arena, const lr_cascade *cascade, lr_reduction *total);

#endif
