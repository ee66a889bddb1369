#include "data/sweep.h"

#include <stdatomic.h>

enum {
    USUAL_TASKS = 64,       /* enough to share out evenly */
    MOST_TASK_BLOCKS = 128, /* a longer chain of additions would round too much */
    LEAST_TASK_CYCLES = 1 << 18,
    LEAST_WORKER_CYCLES = 1 << 20, /* several times what starting a thread costs */
    MOST_SCRATCH_CELLS = 1 << 25   /* 256 MiB for all workers together */
};

static size_t task_blocks(size_t blocks, size_t block_cycles, size_t slot_cells) {
    /* Collecting costs about 2 cycles a cell, which should be a hundredth of the task. */
    const size_t least = lr_divide_up(lr_max(LEAST_TASK_CYCLES, 200 * slot_cells), block_cycles);
    return lr_min(lr_max(least, blocks / USUAL_TASKS), MOST_TASK_BLOCKS);
}

linreg_status lr_sweep_init(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                            size_t threads, size_t row_cycles, size_t slot_cells, lr_sweep *sweep) {
    const size_t block_rows = lr_block_rows(data), block_cycles = block_rows * row_cycles;
    *sweep = (lr_sweep){data, run, block_rows, 1, 1, 1, NULL};
    if (data->rows > block_rows) {
        const size_t blocks = lr_divide_up(data->rows, block_rows);
        const size_t worker_cells = block_rows * lr_dataset_width(data) + 2 * slot_cells;
        const size_t worth = lr_min(blocks / lr_divide_up(LEAST_WORKER_CYCLES, block_cycles),
                                    MOST_SCRATCH_CELLS / worker_cells);
        sweep->task_rows *= task_blocks(blocks, block_cycles, slot_cells);
        sweep->tasks = lr_divide_up(data->rows, sweep->task_rows);
        sweep->workers =
            lr_max(lr_min(lr_min(threads, LR_MOST_WORKERS), lr_min(sweep->tasks, worth)), 1);
        sweep->slots = lr_loop_slots(sweep->workers);
    }
    sweep->blocks = lr_take(arena, sweep->workers, sizeof(lr_block));
    LR_TRY(arena->status);
    for (size_t worker = 0; worker < sweep->workers; worker++)
        LR_TRY(lr_block_init(arena, data, block_rows, &sweep->blocks[worker]));
    return LINREG_OK;
}

typedef struct {
    const lr_sweep *sweep;
    const lr_frame *frame;
    const lr_visitor *visitor;
    atomic_bool unknown_level;
} pass;

static void work(void *context, size_t task, size_t worker, size_t slot) {
    pass *shared = context;
    const lr_sweep *sweep = shared->sweep;
    lr_block block = sweep->blocks[worker]; /* a copy, so that workers share no cache line */
    const size_t end = lr_min((task + 1) * sweep->task_rows, sweep->data->rows);
    for (size_t first = task * sweep->task_rows; first < end; first += block.capacity) {
        const size_t count = lr_min(block.capacity, end - first);
        if (!lr_block_read(&block, sweep->data, shared->frame, first, count))
            shared->unknown_level = true;
        /* Fetch the block after the next. Copying a run of memory makes the processor fetch past
           its end, and unless that is in the cache too, the copy waits for it. */
        const size_t later = lr_min(first + 2 * block.capacity, end);
        lr_ahead ahead[3];
        lr_block_ahead(sweep->data, later, lr_min(block.capacity, end - later), ahead);
        shared->visitor->visit(shared->visitor->context, &block, ahead, slot);
    }
}

static void collect(void *context, size_t slot) {
    const lr_visitor *visitor = ((const pass *)context)->visitor;
    visitor->collect(visitor->context, slot);
}

linreg_status lr_sweep_run(const lr_sweep *sweep, const lr_frame *frame,
                           const lr_visitor *visitor) {
    pass shared = {sweep, frame, visitor, false};
    const lr_loop loop = {sweep->tasks, sweep->workers, work, collect, &shared, visitor->stage};
    LR_TRY(lr_parallel(&loop, sweep->run));
    return shared.unknown_level ? lr_find_bad_cell(sweep->data) : LINREG_OK;
}
