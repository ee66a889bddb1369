/* One pass over the rows of a dataset, as blocks, on several threads where that pays. */
#ifndef LR_SWEEP_H
#define LR_SWEEP_H

#include "base/parallel.h"
#include "rows/block.h"

/* A partition of the rows into parts, such as folds. The rows are cut into *strata* of consecutive
   rows, each of which gives at most one to each part. So a stretch of strata is read from memory
   once, and makes a block for every part while it is in the cache. */
typedef struct lr_partition {
    size_t parts, stratum_rows;
    /* Lists a part's rows in `count` strata from `first`, and returns how many there are. Parts are
       asked for in order, and `state` holds `count` numbers from one call to the next. */
    size_t (*list)(const struct lr_partition *partition, size_t part, size_t first, size_t count,
                   size_t *state, size_t *rows);
} lr_partition;

typedef struct {
    const lr_dataset *data;
    const lr_partition *partition; /* or NULL, for one part with all the rows */
    const lr_run *run;
    size_t strata, task_strata, tasks, workers;
    size_t slots; /* how many partial results each visitor must hold */
    lr_block *blocks;
    size_t *lists;
} lr_sweep;

/* What a pass does with the blocks. `visit` adds one to a slot's partial result, and may run on any
   thread. `collect` adds a slot to the total and clears it, in an order that threads don't change.
 */
typedef struct {
    void (*visit)(void *context, lr_block *block, lr_ahead *ahead, size_t slot);
    void (*collect)(void *context, size_t slot); /* or NULL */
    void *context;
    linreg_stage stage;
} lr_visitor;

/* Plans passes that cost about `row_cycles` a row and hold `slot_cells` doubles in each slot of
   each part, on at most `threads` threads. With 1, the visitors may call BLAS. */
linreg_status lr_sweep_plan(lr_arena *arena, const lr_dataset *data, const lr_partition *partition,
                            size_t block_rows, const lr_run *run, size_t threads, size_t row_cycles,
                            size_t slot_cells, lr_sweep *sweep);

/* The same with no partition, and the usual blocks. */
static inline linreg_status lr_sweep_init(lr_arena *arena, const lr_dataset *data,
                                          const lr_run *run, size_t threads, size_t row_cycles,
                                          size_t slot_cells, lr_sweep *sweep) {
    return lr_sweep_plan(arena, data, NULL, lr_block_rows(data), run, threads, row_cycles,
                         slot_cells, sweep);
}

/* Gives each block a `room` of so many columns, as long as its own. They start as zeros, and no
   other thread uses them during a visit. */
linreg_status lr_sweep_room(lr_arena *arena, const lr_sweep *sweep, size_t cols);

/* Makes a pass, with a visitor for each part. It fails if it is cancelled, or at a value that is
   not a level of its category. */
linreg_status lr_sweep_run(const lr_sweep *sweep, const lr_frame *frame,
                           const lr_visitor *visitors);

#endif
