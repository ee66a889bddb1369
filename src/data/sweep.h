/* One pass over all the blocks of a dataset, on several threads where that pays. */
#ifndef LR_SWEEP_H
#define LR_SWEEP_H

#include "base/parallel.h"
#include "data/block.h"

typedef struct {
    const lr_dataset *data;
    const lr_run *run;
    size_t task_rows, tasks, workers;
    size_t slots; /* how many partial results the visitor must hold */
    lr_block *blocks;
} lr_sweep;

/* What a pass does with the blocks. `visit` adds one to a slot's partial result, and may run on any
   thread. `collect` adds a slot to the total and clears it, in an order that threads don't change.
 */
typedef struct {
    void (*visit)(void *context, lr_block *block, lr_ahead *ahead, size_t slot);
    void (*collect)(void *context, size_t slot);
    void *context;
    linreg_stage stage;
} lr_visitor;

/* Plans passes that cost about `row_cycles` a row and hold `slot_cells` doubles a slot, on at most
   `threads` threads. With 1, the visitor may call BLAS. */
linreg_status lr_sweep_init(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                            size_t threads, size_t row_cycles, size_t slot_cells, lr_sweep *sweep);

/* Makes a pass. It fails if it is cancelled, or at a value that is not a level of its category. */
linreg_status lr_sweep_run(const lr_sweep *sweep, const lr_frame *frame, const lr_visitor *visitor);

#endif
