/* Merging all but one of several reductions, for each one in turn, by adding their Gram matrices.
   Where that keeps enough digits, it is many times faster than lr_reduction_merge(). */
#ifndef LR_POOL_H
#define LR_POOL_H

#include "reduce/reduce.h"

typedef struct {
    size_t count;
    lr_moments *moments; /* of each part, all in the same scaled units */
    lr_mat *products;    /* of each part, as in lr_gram */
    bool usable;         /* no part is so small beside another that its squares would underflow */
} lr_pool;

/* Parts may be empty. The pool borrows from the arena. */
linreg_status lr_pool_init(lr_arena *arena, const lr_reduction *parts, size_t count, lr_pool *pool);

/* Reduces the rows of all parts but one, if that is good enough for LR_FOR_REFINEMENT. Nothing is
   subtracted. The result borrows from the arena. */
linreg_status lr_pool_without(lr_arena *arena, const lr_pool *pool, size_t skipped,
                              lr_reduction *reduction, bool *reduced);

#endif
