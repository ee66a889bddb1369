/* The second pass of cross-validation, for errors that the factors can't give. */
#include "fit/trial.h"
#include "linalg/linalg.h"

enum {
    GEMM_COLUMNS = 8 /* from here BLAS makes the predictions, on its own threads */
};

/* What one slot works with. */
typedef struct {
    lr_mat errors;
    double *factors; /* of each row's error */
    double *losses;
} desk;

typedef struct {
    const lr_predictor *predictors;
    linreg_metric metric;
    desk *desks;
    double *losses;
} error_pass;

static void find_errors(const lr_block *block, const lr_predictor *predictor, lr_mat errors) {
    const lr_kernel_set *kernels = lr_kernels();
    const lr_mat w = predictor->w, x = lr_part(block->values, 0, 0, errors.rows, w.rows);
    for (size_t k = 0; k < w.cols; k++) {
        const double *y = lr_col(block->values, w.rows + k % (block->values.cols - w.rows));
        kernels->copy(y, false, x.rows, 1, predictor->offsets[k], lr_col(errors, k));
        for (size_t j = 0; w.cols < GEMM_COLUMNS && j < w.rows; j++)
            kernels->axpy(-lr_col(w, k)[j], lr_col(x, j), lr_col(errors, k), x.rows);
    }
    if (w.cols >= GEMM_COLUMNS)
        lr_gemm(-1, x, LR_AS_IS, w, LR_AS_IS, 1, errors);
}

static void find_factors(const lr_block *block, const double *y, bool relative, double *factors) {
    for (size_t i = 0; i < block->count; i++)
        factors[i] = block->weights ? block->weights[i] : 1;
    for (size_t i = 0; relative && i < block->count; i++)
        factors[i] /= fabs(y[i]) + (factors[i] == 0);
}

static void add_block(void *context, size_t member, lr_block *block, size_t slot) {
    const error_pass *pass = context;
    const lr_predictor *predictor = &pass->predictors[member];
    desk own = pass->desks[slot];
    const size_t rows = own.errors.rows = block->count, features = predictor->w.rows;
    const size_t targets = block->values.cols - features;
    const bool squared = lr_is_squared(pass->metric);
    lr_block_round(block);
    find_errors(block, predictor, own.errors);
    for (size_t target = 0; target < targets; target++) {
        find_factors(block, lr_col(block->values, features + target),
                     pass->metric == LINREG_METRIC_MAPE, own.factors);
        for (size_t k = target; k < own.errors.cols; k += targets) {
            double *errors = lr_col(own.errors, k);
            for (size_t i = 0; i < rows; i++)
                errors[i] = squared ? errors[i] * errors[i] : fabs(errors[i]);
            own.losses[k] += lr_kernels()->dot(errors, own.factors, rows);
        }
    }
}

static void add_slot(void *context, size_t slot) {
    const error_pass *pass = context;
    const desk *own = &pass->desks[slot];
    lr_kernels()->axpy(1, own->losses, pass->losses, own->errors.cols);
    memset(own->losses, 0, own->errors.cols * sizeof(double));
}

linreg_status lr_add_errors(lr_arena *arena, const lr_trial *trial, lr_folds folds,
                            const lr_frame *frame, const lr_predictor *predictors, double *losses) {
    const lr_run *run = &trial->options.run;
    const size_t columns = predictors->w.cols;
    lr_fold_sweep sweep;
    LR_TRY(lr_fold_sweep_init(arena, &trial->data, &trial->deal, folds,
                              columns < GEMM_COLUMNS ? run->threads : 1, &sweep));
    error_pass pass = {predictors, trial->metric, lr_take(arena, sweep.slots, sizeof(desk)),
                       losses};
    LR_TRY(arena->status);
    for (size_t slot = 0, rows = sweep.blocks->capacity; slot < sweep.slots; slot++)
        pass.desks[slot] =
            (desk){lr_take_mat(arena, rows, columns), lr_take(arena, rows, sizeof(double)),
                   lr_take_zeros(arena, columns, sizeof(double))};
    LR_TRY(arena->status);
    return lr_fold_sweep_run(&sweep, frame, &(lr_fold_visitor){add_block, add_slot, &pass}, run);
}
