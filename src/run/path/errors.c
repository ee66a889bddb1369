#include "run/path/errors.h"

#include "linalg/linalg.h"

enum {
    GEMM_COLUMNS = 8 /* from here BLAS makes the predictions, on its own threads */
};

/* Squared errors from a Gram matrix are a difference, which may lose this much to cancellation. */
static const double most_cancellation = 1e5;

/* The sum has three parts: |z - R w|^2, the residual squares of the rows' own fit, and the total
   weight times the squared error at their means. */
bool lr_squared_errors(const lr_reduction *rows, const lr_moments *fitted,
                       const lr_estimate *estimate, bool intercept, double *work, double *squares) {
    const lr_column *own = rows->moments.columns, *theirs = fitted->columns;
    const size_t features = fitted->features, length = rows->factor.rows;
    bool has_digits = true;
    for (size_t t = 0; t < fitted->targets; t++) {
        const size_t y = features + t;
        double at_means = 0, terms = 0;
        memset(work, 0, length * sizeof(double));
        for (size_t k = 0; k <= features; k++) {
            const size_t j = k < features ? k : y;
            const double given = j == y ? -1 : estimate->coefficients[t * features + j].hi;
            if (given == 0)
                continue;
            const double ratio = own[j].scale / theirs[j].scale;
            const double w = given / ratio * (own[y].scale / theirs[y].scale);
            const lr_dd pivot = intercept ? lr_dd_scale(theirs[j].mean, ratio) : lr_dd_of(0);
            lr_kernels()->axpy(w, lr_col(rows->factor, j), work,
                               length == features ? lr_min(j + 1, length) : length);
            at_means += w * lr_dd_subtract(own[j].mean, pivot).hi;
            terms += (w * own[j].norm) * (w * own[j].norm);
        }
        squares[t] = lr_kernels()->dot(work, work, length) + rows->leftover[t] +
                     rows->moments.weight * at_means * at_means;
        has_digits &= isfinite(squares[t]) &&
                      (rows->gram_loss == 0 || terms <= most_cancellation * squares[t]);
    }
    return has_digits;
}

/* Where a fit passes through column j, in the frame. */
static double pivot_of(const lr_moments *fitted, bool intercept, const lr_frame *frame, size_t j) {
    const lr_column *column = &fitted->columns[j];
    const lr_dd pivot =
        intercept ? lr_dd_scale(column->mean, frame->scales[j] / column->scale) : lr_dd_of(0);
    return lr_dd_subtract(pivot, lr_dd_of(frame->shifts[j])).hi;
}

void lr_set_predictors(const lr_moments *fitted, const lr_estimate *estimate, bool intercept,
                       const lr_frame *frame, size_t first, const lr_predictors *predictors) {
    const size_t features = fitted->features;
    for (size_t t = 0; t < fitted->targets; t++) {
        const double unit = frame->scales[features + t] / fitted->columns[features + t].scale;
        double *w = lr_col(predictors->w, first + t), *offset = &predictors->offsets[first + t];
        *offset = pivot_of(fitted, intercept, frame, features + t);
        for (size_t j = 0; j < features; j++) {
            const double given = estimate->coefficients[t * features + j].hi;
            w[j] = given == 0 ? 0 : given * unit * (fitted->columns[j].scale / frame->scales[j]);
            *offset -= given == 0 ? 0 : w[j] * pivot_of(fitted, intercept, frame, j);
        }
    }
}

/* One part's visitor. Each slot has its own tallies, and room for errors that all the parts
   share. */
typedef struct {
    const lr_predictors *predictors;
    linreg_metric metric;
    lr_mat errors;
    lr_tally *tallies;
} part_errors;

static void add_block(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const part_errors *part = context;
    const lr_kernel_set *kernels = lr_kernels();
    const lr_mat w = part->predictors->w, x = lr_cols(block->values, 0, w.rows);
    const lr_mat y = lr_cols(block->values, w.rows, lr_max(block->values.cols - w.rows, 1));
    const lr_mat errors = lr_part(part->errors, 0, slot * w.cols, x.rows, w.cols);
    const bool squared = part->metric != LINREG_METRIC_MAE && part->metric != LINREG_METRIC_MAPE;
    const double *weights = block->weights;
    lr_block_round(block);
    for (size_t k = 0; k < w.cols; k++) {
        kernels->copy(lr_col(y, k % y.cols), false, x.rows, 1, part->predictors->offsets[k],
                      lr_col(errors, k));
        for (size_t j = 0; w.cols < GEMM_COLUMNS && j < w.rows; j++)
            kernels->axpy(-lr_col(w, k)[j], lr_col(x, j), lr_col(errors, k), x.rows);
    }
    if (w.cols >= GEMM_COLUMNS)
        lr_gemm(-1, x, LR_AS_IS, w, LR_AS_IS, 1, errors);
    for (size_t k = 0; k < w.cols; k++) {
        double *e = lr_col(errors, k);
        for (size_t i = 0; i < block->count; i++)
            e[i] = (squared ? e[i] * e[i] : fabs(e[i])) * (weights ? weights[i] : 1);
        for (size_t i = 0; part->metric == LINREG_METRIC_MAPE && i < block->count; i++)
            e[i] /= weights && weights[i] == 0 ? 1 : fabs(lr_col(y, k % y.cols)[i]);
        memset(e + block->count, 0, (x.rows - block->count) * sizeof(double));
    }
    kernels->tally(errors, NULL, part->tallies + slot * w.cols, ahead);
}

static void add_slot(void *context, size_t slot) {
    const part_errors *part = context;
    lr_tally *tallies = part->tallies + slot * part->predictors->w.cols;
    for (size_t k = 0; k < part->predictors->w.cols; k++) {
        part->predictors->losses[k] += tallies[k].sum;
        tallies[k] = (lr_tally){0};
    }
}

linreg_status lr_add_losses(lr_arena *arena, const lr_dataset *data, const lr_partition *partition,
                            const lr_run *run, const lr_frame *frame, linreg_metric metric,
                            const lr_predictors *predictors) {
    const size_t columns = predictors->w.cols, count = partition ? partition->parts : 1;
    lr_sweep sweep;
    LR_TRY(lr_sweep_parts(arena, data, partition, run, columns < GEMM_COLUMNS ? run->threads : 1,
                          (4 + columns) * (1 + predictors->w.rows), columns, &sweep));
    const size_t rows = lr_round_up(sweep.blocks->capacity, LR_PAD);
    const lr_mat errors = lr_take_mat(arena, rows, sweep.slots * columns);
    lr_tally *tallies = lr_take_zeros(arena, count * sweep.slots, columns * sizeof *tallies);
    part_errors *parts = lr_take(arena, count, sizeof *parts);
    lr_visitor *visitors = lr_take(arena, count, sizeof *visitors);
    LR_TRY(arena->status);
    for (size_t k = 0; k < count; k++) {
        parts[k] =
            (part_errors){&predictors[k], metric, errors, tallies + k * sweep.slots * columns};
        visitors[k] = (lr_visitor){add_block, add_slot, &parts[k], LINREG_STAGE_REDUCE};
    }
    return lr_sweep_run(&sweep, frame, visitors);
}
