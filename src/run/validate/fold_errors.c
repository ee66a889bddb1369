/* The second pass of cross-validation, for errors that the factors can't give. */
#include "linalg/linalg.h"
#include "run/validate/fold_passes.h"

enum {
    GEMM_COLUMNS = 8 /* from here BLAS makes the predictions, on its own threads */
};

/* What one slot works with. It has a tally for each column of errors. */
typedef struct {
    lr_mat errors;
    lr_tally *tallies;
} slot_errors;

/* One fold's visitor. The slots and the losses are shared by all the folds. */
typedef struct {
    const lr_predictor *predictor;
    linreg_metric metric;
    slot_errors *slots;
    double *losses;
} error_pass;

static const double *target_of(const lr_block *block, const lr_predictor *predictor,
                               size_t column) {
    const size_t features = predictor->w.rows;
    return lr_col(block->values, features + column % (block->values.cols - features));
}

static void find_errors(const lr_block *block, const lr_predictor *predictor, lr_mat errors) {
    const lr_kernel_set *kernels = lr_kernels();
    const lr_mat w = predictor->w, x = lr_part(block->values, 0, 0, errors.rows, w.rows);
    for (size_t k = 0; k < w.cols; k++) {
        kernels->copy(target_of(block, predictor, k), false, x.rows, 1, predictor->offsets[k],
                      lr_col(errors, k));
        for (size_t j = 0; w.cols < GEMM_COLUMNS && j < w.rows; j++)
            kernels->axpy(-lr_col(w, k)[j], lr_col(x, j), lr_col(errors, k), x.rows);
    }
    if (w.cols >= GEMM_COLUMNS)
        lr_gemm(-1, x, LR_AS_IS, w, LR_AS_IS, 1, errors);
}

/* Turns a column of errors into weighted losses, with zeros as the padding. */
static void weigh_errors(linreg_metric metric, const lr_block *block, const double *y,
                         double *errors) {
    const size_t rows = block->count;
    const double *weights = block->weights;
    const bool squared = lr_is_squared(metric);
    for (size_t i = 0; i < rows; i++)
        errors[i] =
            (squared ? errors[i] * errors[i] : fabs(errors[i])) * (weights ? weights[i] : 1);
    for (size_t i = 0; metric == LINREG_METRIC_MAPE && i < rows; i++)
        errors[i] /= weights && weights[i] == 0 ? 1 : fabs(y[i]);
    memset(errors + rows, 0, (block->values.rows - rows) * sizeof(double));
}

static void add_block(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const error_pass *pass = context;
    const lr_predictor *predictor = pass->predictor;
    slot_errors own = pass->slots[slot];
    own.errors.rows = block->values.rows;
    lr_block_round(block);
    find_errors(block, predictor, own.errors);
    for (size_t k = 0; k < own.errors.cols; k++)
        weigh_errors(pass->metric, block, target_of(block, predictor, k), lr_col(own.errors, k));
    lr_kernels()->tally(own.errors, NULL, own.tallies, ahead);
}

static void add_slot(void *context, size_t slot) {
    const error_pass *pass = context;
    const slot_errors *own = &pass->slots[slot];
    for (size_t k = 0; k < own->errors.cols; k++) {
        pass->losses[k] += own->tallies[k].sum;
        own->tallies[k] = (lr_tally){0};
    }
}

linreg_status lr_add_errors(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                            const lr_frame *frame, const lr_predictor *predictors, double *losses) {
    const lr_run *run = &cv->training.controls.run;
    const size_t columns = predictors->w.cols;
    const lr_fold_partition parts = lr_partition_folds(&cv->folding, folds);
    lr_sweep sweep;
    LR_TRY(lr_sweep_parts(arena, &cv->training.data, &parts.partition, run,
                          columns < GEMM_COLUMNS ? run->threads : 1,
                          (4 + columns) * (1 + predictors->w.rows), columns, &sweep));
    slot_errors *slots = lr_take(arena, sweep.slots, sizeof *slots);
    LR_TRY(arena->status);
    const size_t rows = lr_round_up(sweep.blocks->capacity, LR_PAD);
    for (size_t slot = 0; slot < sweep.slots; slot++)
        slots[slot] = (slot_errors){lr_take_mat(arena, rows, columns),
                                    lr_take_zeros(arena, columns, sizeof(lr_tally))};
    LR_TRY(arena->status);
    error_pass passes[LR_LARGEST_GROUP];
    lr_visitor visitors[LR_LARGEST_GROUP];
    for (size_t k = 0; k < parts.partition.parts; k++) {
        passes[k] = (error_pass){&predictors[k], cv->metric, slots, losses};
        visitors[k] = (lr_visitor){add_block, add_slot, &passes[k], LINREG_STAGE_REDUCE};
    }
    return lr_sweep_run(&sweep, frame, visitors);
}
