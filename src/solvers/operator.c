/* Putting a dataset into one of the operator's forms, and the residuals and gradients in each. */
#include "solvers/operator.h"

#include "step/solve.h"

#include <float.h>

/* A Gram matrix's terms have about 14 digits, so squares of this share of them have 10. */
static const double least_share = 1e-4;

/* Blocks number their rows as the dataset does, while sparse rows are only the present ones. */
void lr_operator_list(const lr_operator *op, size_t *rows) {
    for (size_t row = 0, count = 0; count < op->data->present; row++)
        if (op->form == LR_BY_SPARSE_ROWS || lr_row_is_present(op->data, row))
            rows[count++] = row;
}

static linreg_status prepare_blocks(lr_arena *arena, lr_operator *op) {
    const size_t capacity = lr_block_rows(op->data);
    op->frame = lr_moments_frame(arena, &op->moments, op->intercept);
    op->sources = lr_take(arena, capacity, lr_selection_room(op->data) * sizeof(size_t));
    LR_TRY(arena->status);
    return lr_block_init(arena, op->data, capacity, &op->block);
}

/* Gives as many rows of [A b] as the block holds, of rows[first] up to rows[end]. NULL lists every
   row. The frame takes away a mean to the nearest double, and the rest matters only if it is more
   than a few roundings of the column's spread. */
static lr_mat read_rows(lr_operator *op, const size_t *rows, size_t first, size_t end) {
    lr_block *block = &op->block;
    const size_t count = lr_min(end - first, block->capacity);
    const double negligible = 8 * DBL_EPSILON / sqrt(op->moments.weight);
    const lr_dataset part =
        rows ? lr_dataset_rows(op->data, rows + first, count, op->sources) : *op->data;
    lr_block_read(block, &part, &op->frame, rows ? 0 : first, count);
    lr_block_round(block);
    if (block->weights)
        lr_kernels()->take_roots(block->weights, block->values.rows);
    for (size_t j = 0; j < block->values.cols; j++) {
        const lr_column *column = &op->moments.columns[j];
        double *values = lr_col(block->values, j);
        if (op->intercept && fabs(column->mean.lo) > negligible * column->norm)
            lr_kernels()->copy(values, false, count, 1, column->mean.lo, values);
        for (size_t i = 0; block->weights && i < count; i++)
            values[i] *= block->weights[i];
    }
    return lr_part(block->values, 0, 0, count, block->values.cols);
}

static linreg_status hold_factor(lr_arena *arena, lr_reduction reduction, lr_operator *op) {
    LR_TRY(lr_undo_centring(arena, op->intercept, &reduction));
    op->moments = reduction.moments;
    op->leftover = reduction.leftover;
    op->vectors = lr_dense_vectors(lr_cols(reduction.factor, 0, op->moments.features));
    op->vectors.triangular = op->vectors.length == op->vectors.count;
    op->targets = lr_cols(reduction.factor, op->moments.features, op->moments.targets);
    return LINREG_OK;
}

static linreg_status hold_rows(lr_arena *arena, const lr_training *training, lr_operator *op) {
    const lr_run *run = &training->controls.run;
    if (op->form == LR_BY_SPARSE_ROWS || op->form == LR_BY_SPARSE_COLUMNS) {
        LR_TRY(lr_open_sparse_rows(arena, op->data, run->threads, &op->rows, &op->targets,
                                   &op->moments));
        op->shifts = op->rows.shifts;
        return op->form == LR_BY_SPARSE_ROWS ? LINREG_OK
                                             : lr_transpose_sparse(arena, &op->rows, &op->vectors);
    }
    if (op->form == LR_BY_BLOCKS) {
        LR_TRY(lr_measure(arena, op->data, run, &op->moments, NULL));
    } else {
        lr_reduction reduction;
        LR_TRY(lr_reduce_to(arena, training, op->form, LR_FOR_ITERATION, &reduction));
        LR_TRY(hold_factor(arena, reduction, op));
    }
    return op->form == LR_BY_ROW_SPACE ? LINREG_OK : prepare_blocks(arena, op);
}

linreg_status lr_operator_init(lr_arena *arena, const lr_training *training, lr_form form,
                               const lr_reduction *summary, lr_operator *op) {
    const size_t features = training->data.design.features, targets = training->data.targets;
    *op = (lr_operator){.form = form,
                        .data = summary ? NULL : &training->data,
                        .intercept = training->data.design.intercept,
                        .arena = arena};
    double *zeros = op->shifts = op->leftover =
        lr_take_zeros(arena, features + targets, sizeof *zeros);
    LR_TRY(arena->status);
    LR_TRY(summary ? hold_factor(arena, *summary, op) : hold_rows(arena, training, op));
    op->vectors.arena = arena;
    op->lengths = lr_take_zeros(arena, features + targets, sizeof(double));
    op->residual = lr_take(arena, lr_max(op->vectors.length, op->block.capacity), sizeof(double));
    op->at_zero = lr_take_mat(arena, features, targets);
    LR_TRY(arena->status);
    for (size_t j = 0; j < features + targets; j++)
        if (j >= features || lr_column_varies(&op->moments, j, op->intercept))
            op->lengths[j] = lr_column_length(&op->moments, j, op->intercept);
    for (size_t t = 0; t < targets && arena->status == LINREG_OK; t++)
        lr_operator_gradient(op, t, zeros, lr_col(op->at_zero, t));
    return arena->status;
}

/* Sets r = b - A w, with b from the targets, and returns |r|^2. */
static double find_residual(lr_vectors *a, lr_mat targets, size_t target, const double *w,
                            double *r) {
    for (size_t i = 0; i < a->length; i++)
        r[i] = target == LR_NO_TARGET ? 0 : lr_col(targets, target)[i];
    lr_vectors_add(a, (lr_subset){NULL, a->count}, -1, w, r);
    lr_vectors_centre(a, r); /* again, since what it took away may have dwarfed r */
    return lr_kernels()->dot(r, r, a->length);
}

double lr_operator_batch(lr_operator *op, size_t target, const size_t *rows, size_t count,
                         const double *w, double *gradient) {
    const size_t features = op->moments.features;
    if (op->form == LR_BY_SPARSE_ROWS) {
        const double *b = target == LR_NO_TARGET ? NULL : lr_col(op->targets, target);
        return lr_multiply_sparse(op->arena, &op->rows,
                                  (lr_sparse_product){w, 1, b, NULL, gradient, rows, count});
    }
    double squares = 0;
    memset(gradient, 0, features * sizeof(double));
    for (size_t first = 0; first < count && op->arena->status == LINREG_OK;
         first += op->block.capacity) {
        const lr_mat both = read_rows(op, rows, first, count);
        lr_vectors a = lr_dense_vectors(lr_cols(both, 0, features));
        a.arena = op->arena;
        squares += find_residual(&a, lr_cols(both, features, op->moments.targets), target, w,
                                 op->residual);
        for (size_t j = 0; j < features; j++)
            gradient[j] += lr_vector_dot(&a, j, op->residual);
        lr_count_cells(&a, both.rows * both.cols);
    }
    return squares;
}

double lr_operator_residual(lr_operator *op, size_t target, const double *w, double *r) {
    return find_residual(&op->vectors, op->targets, target, w, r) +
           (target == LR_NO_TARGET ? 0 : op->leftover[target]);
}

double lr_operator_gradient(lr_operator *op, size_t target, const double *w, double *gradient) {
    if (op->form == LR_BY_BLOCKS || op->form == LR_BY_SPARSE_ROWS)
        return lr_operator_batch(op, target, NULL, op->data->rows, w, gradient);
    const double squares = lr_operator_residual(op, target, w, op->residual);
    lr_vectors_dot(&op->vectors, (lr_subset){NULL, op->vectors.count}, op->residual, gradient);
    return squares;
}

/* A triangle that came from a Gram matrix has its leftover as a difference of these terms. */
double lr_operator_confirm(lr_operator *op, size_t target, const double *w, double squares,
                           double *gradient) {
    if (op->form != LR_BY_TRIANGLE || !op->data)
        return squares;
    double terms = pow(op->lengths[op->moments.features + target], 2);
    for (size_t j = 0; j < op->moments.features; j++)
        terms += pow(w[j] * op->lengths[j], 2);
    const bool has_ten_digits = squares > least_share * terms;
    return has_ten_digits ? squares
                          : lr_operator_batch(op, target, NULL, op->data->rows, w, gradient);
}
