#include "rows/sweep.h"

#include <stdatomic.h>

enum {
    USUAL_TASKS = 64, /* enough to share out evenly */
    LEAST_TASK_BLOCKS =
        16, /* since nothing fetches a task's first blocks ahead; unless each is much work */
    MOST_TASK_BLOCKS = 128, /* a longer chain of additions would round too much */
    LEAST_TASK_CYCLES = 1 << 18,
    MOST_TASK_CYCLES = 1 << 29, /* so that progress is reported several times a second */
    LEAST_WORKER_CYCLES = 1 << 20,
    SMALL_BLOCK = 3072,          /* cells */
    HUGE_BLOCK = 100000,         /* which would leave the second cache before it was used */
    MOST_SCRATCH_CELLS = 1 << 25 /* 256 MiB for all workers together */
};

static size_t task_blocks(size_t blocks, size_t block_cycles, size_t slot_cells) {
    /* Collecting costs about 2 cycles a cell, which should be a hundredth of the task. */
    const size_t least = lr_divide_up(lr_max(LEAST_TASK_CYCLES, 200 * slot_cells), block_cycles);
    const size_t fetched =
        block_cycles < LEAST_WORKER_CYCLES ? lr_min(blocks / 16, LEAST_TASK_BLOCKS) : 1;
    const size_t usual = lr_max(lr_divide_up(blocks, USUAL_TASKS), fetched);
    const size_t most = lr_min(MOST_TASK_BLOCKS, lr_divide_up(MOST_TASK_CYCLES, block_cycles));
    const size_t length = lr_min(lr_max(least, usual), most), tasks = lr_divide_up(blocks, length);
    /* A few tasks past a whole round would leave most workers idle. */
    return tasks <= USUAL_TASKS ? length : lr_divide_up(blocks, lr_round_up(tasks, USUAL_TASKS));
}

static size_t parts_of(const lr_sweep *sweep) {
    return sweep->partition ? sweep->partition->parts : 1;
}

/* The tasks depend on the shape of the work alone, and never on the threads. */
static void plan_tasks(lr_sweep *sweep, size_t capacity, size_t threads, size_t block_cycles,
                       size_t slot_cells) {
    const size_t blocks = lr_divide_up(sweep->strata, capacity);
    sweep->task_strata *= task_blocks(blocks, block_cycles, slot_cells);
    sweep->tasks = lr_divide_up(sweep->strata, sweep->task_strata);
    /* A worker has two slots, but no more are used than there are tasks. */
    const size_t task_cells = capacity * lr_dataset_width(sweep->data) + slot_cells;
    const size_t fit = sweep->tasks <= MOST_SCRATCH_CELLS / task_cells
                           ? sweep->tasks
                           : MOST_SCRATCH_CELLS / (task_cells + slot_cells);
    const size_t worth = blocks / lr_divide_up(LEAST_WORKER_CYCLES, block_cycles);
    sweep->workers = lr_max(lr_min(lr_min(threads, LR_MOST_WORKERS), lr_min(fit, worth)), 1);
    sweep->slots = lr_min(lr_loop_slots(sweep->workers), sweep->tasks);
}

/* For each row of a block: the partition's state, the row, and what selecting it takes. */
static size_t list_length(const lr_sweep *sweep) {
    return sweep->partition ? 2 + lr_selection_room(sweep->data) : 0;
}

linreg_status lr_sweep_plan(lr_arena *arena, const lr_dataset *data, const lr_partition *partition,
                            size_t block_rows, const lr_run *run, size_t threads, size_t row_cycles,
                            size_t slot_cells, lr_sweep *sweep) {
    const size_t strata =
        partition ? lr_divide_up(data->rows, partition->stratum_rows) : data->rows;
    const size_t capacity = lr_max(lr_min(block_rows, strata), 1);
    *sweep =
        (lr_sweep){data, partition, run, strata, capacity, .tasks = 1, .workers = 1, .slots = 1};
    if (strata > capacity)
        plan_tasks(sweep, capacity, threads, parts_of(sweep) * capacity * row_cycles,
                   parts_of(sweep) * slot_cells);
    sweep->blocks = lr_take(arena, sweep->workers, sizeof(lr_block));
    if (partition)
        sweep->lists =
            lr_take(arena, sweep->workers * capacity, list_length(sweep) * sizeof(size_t));
    LR_TRY(arena->status);
    for (size_t worker = 0; worker < sweep->workers; worker++)
        LR_TRY(lr_block_init(arena, data, capacity, &sweep->blocks[worker]));
    return LINREG_OK;
}

linreg_status lr_sweep_room(lr_arena *arena, const lr_sweep *sweep, size_t cols) {
    for (lr_block *block = sweep->blocks; block < sweep->blocks + sweep->workers; block++)
        block->room = lr_take_mat(arena, block->values.stride, cols);
    return arena->status;
}

typedef struct {
    const lr_sweep *sweep;
    const lr_frame *frame;
    const lr_visitor *visitors;
    atomic_bool unknown_level;
} pass;

/* Reads a part's rows in `count` strata from `first`, and says what to fetch meanwhile. */
static bool read_part(const pass *shared, size_t worker, size_t part, size_t first, size_t count,
                      lr_block *block, lr_ahead ahead[LR_AHEAD_LINKS]) {
    const lr_sweep *sweep = shared->sweep;
    const lr_partition *partition = sweep->partition;
    const size_t all = sweep->data->rows;
    const size_t next = lr_min((first + count) * partition->stratum_rows + part * count, all);
    lr_block_ahead(sweep->data, next, lr_min(count, all - next), ahead);
    size_t *state = sweep->lists + worker * block->capacity * list_length(sweep),
           *rows = state + count;
    const size_t listed = partition->list(partition, part, first, count, state, rows);
    const lr_dataset subset = lr_dataset_rows(sweep->data, rows, listed, rows + count);
    return lr_block_read(block, &subset, shared->frame, 0, listed);
}

/* The same with no partition. Of small blocks it fetches the one after the next: copying memory
   makes the processor fetch past its end, and unless that is in the cache too, the copy waits. */
static bool read_all(const pass *shared, size_t first, size_t end, lr_block *block,
                     lr_ahead ahead[LR_AHEAD_LINKS]) {
    const lr_dataset *data = shared->sweep->data;
    const size_t cells = block->capacity * block->values.cols;
    const size_t later = lr_min(first + (cells > SMALL_BLOCK ? 1 : 2) * block->capacity, end);
    if (later < end && cells < HUGE_BLOCK)
        lr_block_ahead(data, later, lr_min(block->capacity, end - later), ahead);
    else
        ahead[0] = (lr_ahead){0};
    return lr_block_read(block, data, shared->frame, first, lr_min(block->capacity, end - first));
}

static void work(void *context, size_t task, size_t worker, size_t slot) {
    pass *shared = context;
    const lr_sweep *sweep = shared->sweep;
    lr_block block = sweep->blocks[worker]; /* a copy, so that workers share no cache line */
    const size_t end = lr_min((task + 1) * sweep->task_strata, sweep->strata);
    for (size_t first = task * sweep->task_strata; first < end; first += block.capacity) {
        const size_t count = lr_min(block.capacity, end - first);
        for (size_t part = 0; part < parts_of(sweep); part++) {
            lr_ahead ahead[LR_AHEAD_LINKS];
            if (sweep->partition ? !read_part(shared, worker, part, first, count, &block, ahead)
                                 : !read_all(shared, first, end, &block, ahead))
                shared->unknown_level = true;
            shared->visitors[part].visit(shared->visitors[part].context, &block, ahead, slot);
        }
    }
}

static void collect(void *context, size_t slot) {
    const pass *shared = context;
    for (size_t part = 0; part < parts_of(shared->sweep); part++)
        shared->visitors[part].collect(shared->visitors[part].context, slot);
}

linreg_status lr_sweep_run(const lr_sweep *sweep, const lr_frame *frame,
                           const lr_visitor *visitors) {
    pass shared = {sweep, frame, visitors, false};
    const lr_loop loop = {sweep->tasks, sweep->workers, work, visitors->collect ? collect : NULL,
                          &shared,      visitors->stage};
    LR_TRY(lr_parallel(&loop, sweep->run));
    return shared.unknown_level ? lr_find_bad_cell(sweep->data) : LINREG_OK;
}
