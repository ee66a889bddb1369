/* Which rows are in which fold.

   The rows are cut into *runs* of as many rows as there are folds, and each run is dealt round the
   folds from a random first one. So a fold's rows are spread evenly, also through sorted data, a
   stretch of rows that fits in the cache serves all the folds, and no list of them is kept. */
#ifndef LR_FOLDS_H
#define LR_FOLDS_H

#include "base/parallel.h"
#include "data/block.h"

typedef struct {
    uint64_t seed;
    size_t folds, rows;
} lr_deal;

/* The folds from `first` up to but not including `end`. */
typedef struct {
    size_t first, end;
} lr_folds;

/* Refuses fewer than 2 folds, or more folds than rows. */
linreg_status lr_check_deal(const lr_deal *deal);

/* The last run may be short. */
static inline size_t lr_deal_runs(const lr_deal *deal) {
    return lr_divide_up(deal->rows, deal->folds);
}

/* The rows of some folds, as a dataset that borrows from the arena. They may go round past the last
   fold, so that all but fold f are f + 1 up to f + folds. */
linreg_status lr_select_folds(lr_arena *arena, const lr_dataset *data, const lr_deal *deal,
                              lr_folds folds, lr_dataset *subset);

/* One pass over some folds, as data/sweep.h makes over a dataset. Each task reads a stretch of rows
   from memory once, and makes a block of each fold from it while it is in the cache. */
typedef struct {
    const lr_dataset *data;
    lr_deal deal;
    lr_folds folds;
    size_t task_runs, tasks, workers, slots;
    lr_block *blocks;
    size_t *lists;
} lr_fold_sweep;

/* Like lr_visitor. `member` counts from the sweep's first fold. */
typedef struct {
    void (*visit)(void *context, size_t member, lr_block *block, lr_ahead *ahead, size_t slot);
    void (*fold)(void *context, size_t slot);
    void *context;
} lr_fold_visitor;

linreg_status lr_fold_sweep_init(lr_arena *arena, const lr_dataset *data, const lr_deal *deal,
                                 lr_folds folds, size_t threads, lr_fold_sweep *sweep);

/* It fails if it is cancelled, or at a value that is not a level of its category. */
linreg_status lr_fold_sweep_run(const lr_fold_sweep *sweep, const lr_frame *frame,
                                const lr_fold_visitor *visitor, const lr_run *run);

#endif
