#include "validate/fold_sweep.h"

#include <stdatomic.h>

enum {
    TASK_CELLS = 1 << 18,
    LISTS = 5 /* a block's places and rows, and their sources in x, y and the weights */
};

linreg_status lr_fold_sweep_init(lr_arena *arena, const lr_dataset *data,
                                 const lr_partition *partition, lr_folds folds, size_t threads,
                                 lr_fold_sweep *sweep) {
    const size_t strata = lr_min(lr_block_rows(data), lr_strata(partition));
    const size_t cells = strata * (folds.end - folds.first) * lr_dataset_width(data);
    *sweep = (lr_fold_sweep){data, *partition, folds,
                             .task_strata = strata * lr_divide_up(TASK_CELLS, cells)};
    sweep->tasks = lr_divide_up(lr_strata(partition), sweep->task_strata);
    sweep->workers = lr_min(lr_min(threads, LR_MOST_WORKERS), sweep->tasks);
    sweep->slots = lr_loop_slots(sweep->workers);
    sweep->lists = lr_take(arena, sweep->workers * LISTS * strata, sizeof(size_t));
    sweep->blocks = lr_take(arena, sweep->workers, sizeof(lr_block));
    LR_TRY(arena->status);
    for (size_t worker = 0; worker < sweep->workers; worker++)
        LR_TRY(lr_block_init(arena, data, strata, &sweep->blocks[worker]));
    return LINREG_OK;
}

/* `lists` starts with the places of the sweep's first fold in each of the strata. */
static bool read_fold(const lr_fold_sweep *sweep, const lr_frame *frame, size_t member,
                      size_t first_stratum, size_t strata, size_t *lists, lr_block *block) {
    const size_t folds = sweep->partition.folds;
    size_t *rows = lists + strata;
    for (size_t i = 0; i < strata; i++)
        rows[i] = (first_stratum + i) * folds + lr_wrap_place(&sweep->partition, lists[i] + member);
    const size_t count = strata - (rows[strata - 1] >= sweep->partition.rows);
    const lr_dataset part = lr_dataset_rows(sweep->data, rows, count, rows + strata);
    return lr_block_read(block, &part, frame, 0, count);
}

typedef struct {
    const lr_fold_sweep *sweep;
    const lr_frame *frame;
    const lr_fold_visitor *visitor;
    atomic_bool unknown_level;
} pass;

static void walk_stretch(void *context, size_t task, size_t worker, size_t slot) {
    pass *shared = context;
    const lr_fold_sweep *sweep = shared->sweep;
    lr_block block = sweep->blocks[worker];
    size_t *lists = sweep->lists + worker * LISTS * block.capacity;
    const size_t rows = sweep->data->rows;
    const size_t end = lr_min((task + 1) * sweep->task_strata, lr_strata(&sweep->partition));
    for (size_t run = task * sweep->task_strata; run < end; run += block.capacity) {
        const size_t strata = lr_min(block.capacity, end - run);
        lr_fold_places(&sweep->partition, sweep->folds.first, run, strata, lists);
        for (size_t member = 0; member < sweep->folds.end - sweep->folds.first; member++) {
            if (!read_fold(sweep, shared->frame, member, run, strata, lists, &block))
                shared->unknown_level = true;
            lr_ahead ahead[3]; /* this fold's share of fetching the next rows */
            const size_t next =
                lr_min((run + strata) * sweep->partition.folds + member * strata, rows);
            lr_block_ahead(sweep->data, next, lr_min(strata, rows - next), ahead);
            shared->visitor->visit(shared->visitor->context, member, &block, ahead, slot);
        }
    }
}

static void end_stretch(void *context, size_t slot) {
    const lr_fold_visitor *visitor = ((const pass *)context)->visitor;
    visitor->collect(visitor->context, slot);
}

linreg_status lr_fold_sweep_run(const lr_fold_sweep *sweep, const lr_frame *frame,
                                const lr_fold_visitor *visitor, const lr_run *run) {
    pass shared = {sweep, frame, visitor, false};
    LR_TRY(lr_parallel(&(lr_loop){sweep->tasks, sweep->workers, walk_stretch, end_stretch, &shared,
                                  LINREG_STAGE_REDUCE},
                       run));
    return shared.unknown_level ? lr_find_bad_cell(sweep->data) : LINREG_OK;
}
