/* Putting a dataset into one of the operator's forms. */
#include "iterative/operator.h"

/* Blocks are shifted by the means to the nearest double, and the rest is left to the shifts. */
static linreg_status prepare_blocks(lr_arena *arena, lr_operator *op) {
    const size_t capacity = lr_block_rows(op->data);
    op->frame = lr_moments_frame(arena, &op->moments, op->intercept);
    op->sources = lr_take(arena, capacity, 3 * sizeof(size_t));
    for (size_t j = 0; op->intercept && j < lr_dataset_width(op->data); j++)
        op->shifts[j] = op->moments.columns[j].mean.lo;
    LR_TRY(arena->status);
    return lr_block_init(arena, op->data, capacity, &op->block);
}

/* Fills in the lower triangle, and without an intercept undoes the centring. */
static void complete_gram(const lr_operator *op, lr_mat products) {
    const lr_column *columns = op->moments.columns;
    const double weight = op->intercept ? 0 : op->moments.weight;
    for (size_t j = 0; j < products.cols; j++)
        for (size_t i = 0; i < lr_min(j + 1, products.rows); i++) {
            lr_col(products, j)[i] += weight * columns[i].mean.hi * columns[j].mean.hi;
            if (j < products.rows)
                lr_col(products, i)[j] = lr_col(products, j)[i];
        }
}

static void hold_dense(lr_operator *op, lr_mat both) {
    op->vectors = lr_dense_vectors(lr_cols(both, 0, op->moments.features));
    op->targets = lr_cols(both, op->moments.features, op->moments.targets);
}

static linreg_status measure_gram(lr_arena *arena, const lr_run *run, lr_operator *op) {
    lr_gram gram;
    LR_TRY(lr_measure(arena, op->data, run, &op->moments, &gram));
    complete_gram(op, gram.products);
    hold_dense(op, gram.products);
    op->cancellation = gram.cancellation;
    return prepare_blocks(arena, op);
}

static linreg_status measure_blocks(lr_arena *arena, const lr_run *run, lr_operator *op) {
    LR_TRY(lr_measure(arena, op->data, run, &op->moments, NULL));
    return prepare_blocks(arena, op);
}

static linreg_status copy_columns(lr_arena *arena, const lr_run *run, lr_operator *op) {
    const lr_dataset *data = op->data;
    lr_block *block = &op->block;
    LR_TRY(measure_blocks(arena, run, op));
    const lr_mat copy = lr_take_mat(arena, data->present, lr_dataset_width(data));
    size_t *rows = lr_take(arena, data->present, sizeof *rows);
    LR_TRY(arena->status);
    lr_list_present(data, rows);
    for (size_t first = 0; first < copy.rows; first += block->count) {
        lr_operator_read(op, rows, first, copy.rows);
        for (size_t j = 0; j < copy.cols; j++)
            for (size_t i = 0; i < block->count; i++)
                lr_col(copy, j)[first + i] = (lr_col(block->values, j)[i] - op->shifts[j]) *
                                             (block->weights ? sqrt(block->weights[i]) : 1);
    }
    hold_dense(op, copy);
    return LINREG_OK;
}

static linreg_status hold(lr_arena *arena, const lr_run *run, lr_operator *op) {
    switch (op->form) {
    case LR_BY_BLOCKS:
        return measure_blocks(arena, run, op);
    case LR_BY_GRAM:
        return measure_gram(arena, run, op);
    case LR_BY_DENSE_COLUMNS:
        return copy_columns(arena, run, op);
    case LR_BY_SPARSE_COLUMNS:
        LR_TRY(lr_operator_copy_sparse(arena, run, op));
        return lr_transpose_vectors(arena, op->vectors, &op->vectors);
    default:
        return lr_operator_copy_sparse(arena, run, op);
    }
}

linreg_status lr_operator_init(lr_arena *arena, const lr_dataset *data, bool intercept,
                               lr_form form, const lr_run *run, lr_operator *op) {
    const size_t features = data->design.features, width = lr_dataset_width(data);
    *op = (lr_operator){.form = form, .data = data, .intercept = intercept};
    op->shifts = lr_take_zeros(arena, width, sizeof(double));
    op->lengths = lr_take_zeros(arena, width, sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(hold(arena, run, op));

    const double *zeros = lr_take_zeros(arena, features, sizeof(double));
    op->residual = lr_take(arena, lr_max(op->targets.rows, op->block.capacity), sizeof(double));
    op->at_zero = lr_take_mat(arena, features, data->targets);
    LR_TRY(arena->status);
    for (size_t j = 0; j < width; j++)
        if (j >= features || lr_column_varies(&op->moments, j, intercept))
            op->lengths[j] = lr_column_length(&op->moments, j, intercept);
    for (size_t t = 0; t < data->targets; t++)
        lr_operator_gradient(op, t, zeros, lr_col(op->at_zero, t));
    return LINREG_OK;
}
