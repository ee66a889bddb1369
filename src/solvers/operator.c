/* Putting a dataset into one of the operator's forms. */
#include "solvers/operator.h"

#include "linalg/linalg.h"
#include "solvers/sparse_moments.h"
#include "summary/reduce.h"

void lr_list_present(const lr_dataset *data, size_t *rows) {
    for (size_t row = 0; row < data->rows; row++)
        if (lr_row_is_present(data, row))
            *rows++ = row;
}

/* Blocks are shifted by the means to the nearest double, and the rest is left to the shifts. */
static linreg_status prepare_blocks(lr_arena *arena, lr_operator *op) {
    const size_t capacity = lr_block_rows(op->data), width = lr_dataset_width(op->data);
    op->frame = lr_moments_frame(arena, &op->moments, op->intercept);
    op->sources = lr_take(arena, capacity, 3 * sizeof(size_t));
    op->shifts = lr_take_zeros(arena, width, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; op->intercept && j < width; j++)
        op->shifts[j] = op->moments.columns[j].mean.lo;
    return lr_block_init(arena, op->data, capacity, &op->block);
}

static linreg_status measure_blocks(lr_arena *arena, lr_operator *op) {
    LR_TRY(lr_measure(arena, op->data, op->pulse.run, &op->moments, NULL));
    return prepare_blocks(arena, op);
}

static void hold_dense(lr_operator *op, lr_mat both) {
    op->vectors = lr_dense_vectors(lr_cols(both, 0, op->moments.features));
    op->targets = lr_cols(both, op->moments.features, op->moments.targets);
}

/* A reduction is of centred rows. Without an intercept, a row of the means undoes that. */
static linreg_status absorb_means(lr_arena *arena, const lr_reduction *reduction) {
    const lr_mat means = lr_take_mat(arena, 1, reduction->factor.cols);
    LR_TRY(arena->status);
    for (size_t j = 0; j < means.cols; j++)
        *lr_col(means, j) = sqrt(reduction->moments.weight) * reduction->moments.columns[j].mean.hi;
    return lr_absorb_rows(arena, reduction->factor, means, false, reduction->leftover);
}

static linreg_status hold_triangle(lr_arena *arena, const lr_reduction *reduction,
                                   lr_operator *op) {
    if (!op->intercept)
        LR_TRY(absorb_means(arena, reduction));
    op->moments = reduction->moments;
    op->leftover = reduction->leftover;
    hold_dense(op, reduction->factor);
    op->vectors.triangular = true;
    return LINREG_OK;
}

static linreg_status reduce_to_triangle(lr_arena *arena, lr_operator *op) {
    lr_reduction reduction;
    LR_TRY(lr_reduce(arena, op->data, op->pulse.run, LR_FOR_ITERATION, &reduction));
    LR_TRY(hold_triangle(arena, &reduction, op));
    return prepare_blocks(arena, op);
}

static linreg_status copy_dense_columns(lr_arena *arena, lr_operator *op) {
    const lr_dataset *data = op->data;
    const lr_block *block = &op->block;
    LR_TRY(lr_check_factor_size(data->present, data->design.features, data->targets));
    LR_TRY(measure_blocks(arena, op));
    const size_t width = lr_dataset_width(data);
    const lr_mat copy =
        lr_mat_of(lr_take(arena, data->present, width * sizeof(double)), data->present, width);
    size_t *rows = lr_take(arena, data->present, sizeof *rows);
    LR_TRY(arena->status);
    lr_list_present(data, rows);
    for (size_t first = 0; first < copy.rows; first += block->count) {
        lr_operator_read(op, rows, first, copy.rows);
        for (size_t j = 0; j < copy.cols; j++)
            for (size_t i = 0; i < block->count; i++)
                lr_col(copy, j)[first + i] = (lr_col(block->values, j)[i] - op->shifts[j]) *
                                             (block->weights ? sqrt(block->weights[i]) : 1);
        if (!lr_pulse_row(&op->pulse, block->count * width, first + block->count, copy.rows))
            break;
    }
    hold_dense(op, copy);
    return op->pulse.status;
}

static linreg_status measure_sparse(lr_arena *arena, lr_operator *op) {
    LR_TRY(lr_open_sparse_rows(arena, op->data, &op->pulse, &op->rows, &op->targets));
    op->shifts = op->rows.shifts;
    return lr_measure_sparse(arena, op->data, op->intercept, &op->pulse, &op->rows, op->targets,
                             &op->moments);
}

static linreg_status copy_sparse_columns(lr_arena *arena, lr_operator *op) {
    LR_TRY(measure_sparse(arena, op));
    if (op->intercept) {
        op->roots = lr_take(arena, op->rows.rows, sizeof(double));
        LR_TRY(arena->status);
        for (size_t i = 0; i < op->rows.rows; i++)
            op->roots[i] = lr_sparse_root(&op->rows, i);
    }
    return lr_transpose_rows(arena, &op->rows, &op->pulse, &op->vectors);
}

static linreg_status hold(lr_arena *arena, lr_operator *op) {
    switch (op->form) {
    case LR_BY_BLOCKS:
        return measure_blocks(arena, op);
    case LR_BY_TRIANGLE:
        return reduce_to_triangle(arena, op);
    case LR_BY_DENSE_COLUMNS:
        return copy_dense_columns(arena, op);
    case LR_BY_SPARSE_COLUMNS:
        return copy_sparse_columns(arena, op);
    default:
        LR_TRY(measure_sparse(arena, op));
        return lr_sparse_multiplier_init(arena, &op->rows, op->pulse.run->threads, &op->multiplier);
    }
}

/* Finds the lengths, and the gradient at 0. */
static linreg_status complete(lr_arena *arena, lr_operator *op) {
    const size_t features = op->moments.features, targets = op->moments.targets;
    const size_t width = features + targets;
    const bool intercept = op->intercept;
    op->lengths = lr_take_zeros(arena, width, sizeof(double));

    const double *zeros = lr_take_zeros(arena, features, sizeof(double));
    op->residual = lr_take(arena, lr_max(op->vectors.length, op->block.capacity), sizeof(double));
    op->at_zero = lr_take_mat(arena, features, targets);
    LR_TRY(arena->status);
    for (size_t j = 0; j < width; j++)
        if (j >= features || lr_column_varies(&op->moments, j, intercept))
            op->lengths[j] = lr_column_length(&op->moments, j, intercept);
    for (size_t t = 0; t < targets && op->pulse.status == LINREG_OK; t++) {
        op->pulse.fraction = (double)t / (double)targets;
        lr_operator_gradient(op, t, zeros, lr_col(op->at_zero, t));
    }
    return op->pulse.status;
}

linreg_status lr_operator_init(lr_arena *arena, const lr_dataset *data, bool intercept,
                               lr_form form, const lr_run *run, lr_operator *op) {
    *op = (lr_operator){.form = form,
                        .data = data,
                        .intercept = intercept,
                        .pulse = {.run = run, .stage = LINREG_STAGE_REDUCE}};
    op->leftover = lr_take_zeros(arena, data->targets, sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(hold(arena, op));
    return complete(arena, op);
}

linreg_status lr_operator_of_reduction(lr_arena *arena, const lr_reduction *reduction,
                                       bool intercept, const lr_run *run, lr_operator *op) {
    *op = (lr_operator){.form = LR_BY_TRIANGLE,
                        .intercept = intercept,
                        .pulse = {.run = run, .stage = LINREG_STAGE_REDUCE}};
    op->shifts = lr_take_zeros(arena, reduction->factor.cols, sizeof(double));
    LR_TRY(hold_triangle(arena, reduction, op));
    return complete(arena, op);
}
