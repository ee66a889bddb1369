/* The first pass of cross-validation: a reduction of each fold. */
#include "run/validate/fold_passes.h"
#include "summary/frame.h"

/* On wider rows the arithmetic outweighs reading the data again for each fold. */
enum {
    MOST_SHARED_WIDTH = 256
};

linreg_status lr_absorb_folds(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                              lr_reduction *into) {
    const lr_mark mark = lr_arena_mark(arena);
    lr_dataset rows;
    lr_reduction part;
    LR_TRY(lr_select_folds(arena, &cv->training.data, &cv->folding, folds, &rows));
    if (rows.present > 0) {
        LR_TRY(lr_reduce(arena, &rows, &cv->training.controls.run, LR_FOR_REFINEMENT, &part));
        LR_TRY(lr_reduction_merge(arena, into, &part));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

typedef struct {
    size_t count;
    lr_visitor accumulators[LR_LARGEST_GROUP];
    lr_frame frame;
} shared_pass;

static linreg_status measure_together(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                                      shared_pass *pass) {
    const lr_dataset *data = &cv->training.data;
    const lr_run *run = &cv->training.controls.run;
    const lr_fold_partition parts = lr_partition_folds(&cv->folding, folds);
    const size_t width = lr_dataset_width(data), cells = width * width / 2;
    lr_sweep sweep;
    LR_TRY(lr_sweep_parts(arena, data, &parts.partition, run, run->threads, 4 * width + cells / 8,
                          cells, &sweep));
    LR_TRY(lr_guess_frame(arena, data, sweep.blocks, &pass->frame));
    for (size_t k = 0; k < pass->count; k++)
        LR_TRY(lr_accumulator_init(arena, data, sweep.slots, &pass->accumulators[k]));
    return lr_sweep_run(&sweep, &pass->frame, pass->accumulators);
}

/* A fold that the shared pass doesn't serve well is read again by itself. */
linreg_status lr_reduce_folds(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                              lr_reduction *reductions) {
    const lr_dataset *data = &cv->training.data;
    shared_pass pass = {.count = folds.end - folds.first};
    const bool together = lr_dataset_width(data) <= MOST_SHARED_WIDTH &&
                          data->rows / cv->folding.folds > data->design.features;
    if (together)
        LR_TRY(measure_together(arena, cv, folds, &pass));
    for (size_t k = 0; k < pass.count; k++) {
        bool reduced = false;
        lr_gram gram;
        if (together)
            LR_TRY(lr_accumulator_read(arena, &pass.accumulators[k], data, &pass.frame,
                                       &reductions[k].moments, &gram, &reduced));
        if (reduced)
            LR_TRY(lr_reduce_gram(arena, &gram, LR_FOR_REFINEMENT, &reductions[k], &reduced));
        if (reduced)
            continue;
        LR_TRY(lr_reduction_init(arena, data->design.features, data->targets, &reductions[k]));
        LR_TRY(lr_absorb_folds(arena, cv, (lr_folds){folds.first + k, folds.first + k + 1},
                               &reductions[k]));
    }
    return LINREG_OK;
}
