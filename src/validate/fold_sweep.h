/* One pass over some folds, as data/sweep.h makes over a dataset. Each task reads a stretch of rows
   from memory once, and makes a block of each fold from it while it is in the cache. */
#ifndef LR_FOLD_SWEEP_H
#define LR_FOLD_SWEEP_H

#include "base/parallel.h"
#include "data/block.h"
#include "validate/folds.h"

typedef struct {
    const lr_dataset *data;
    lr_partition partition;
    lr_folds folds;
    size_t task_strata, tasks, workers, slots;
    lr_block *blocks;
    size_t *lists;
} lr_fold_sweep;

/* Like lr_visitor. `member` counts from the sweep's first fold. */
typedef struct {
    void (*visit)(void *context, size_t member, lr_block *block, lr_ahead *ahead, size_t slot);
    void (*collect)(void *context, size_t slot);
    void *context;
} lr_fold_visitor;

linreg_status lr_fold_sweep_init(lr_arena *arena, const lr_dataset *data,
                                 const lr_partition *partition, lr_folds folds, size_t threads,
                                 lr_fold_sweep *sweep);

/* It fails if it is cancelled, or at a value that is not a level of its category. */
linreg_status lr_fold_sweep_run(const lr_fold_sweep *sweep, const lr_frame *frame,
                                const lr_fold_visitor *visitor, const lr_run *run);

#endif
