/* Putting a dataset into one of the operator's forms, and the residuals and gradients in each. */
#include "solvers/operator.h"

#include "linalg/linalg.h"
#include "summary/reduce.h"

/* A Gram matrix's terms have about 14 digits, so squares of this share of them have 10. */
static const double least_share = 1e-4;

/* Blocks number their rows as the dataset does, while sparse rows are only those that are present.
 */
void lr_operator_list(const lr_operator *op, size_t *rows) {
    for (size_t row = 0, count = 0; count < op->data->present; row++)
        if (op->form == LR_BY_SPARSE_ROWS || lr_row_is_present(op->data, row))
            rows[count++] = row;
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
    LR_TRY(lr_measure(arena, op->data, op->run, &op->moments, NULL));
    return prepare_blocks(arena, op);
}

/* Reads into op->block as many as fit of rows[first] to rows[end - 1]. NULL lists every row. */
static void read_block(lr_operator *op, const size_t *rows, size_t first, size_t end) {
    const size_t count = lr_min(end - first, op->block.capacity);
    const lr_dataset part =
        rows ? lr_dataset_rows(op->data, rows + first, count, op->sources) : *op->data;
    lr_block_read(&op->block, &part, &op->frame, rows ? 0 : first, count);
    lr_block_round(&op->block);
}

static void hold_dense(lr_operator *op, lr_mat both) {
    op->vectors = lr_dense_vectors(lr_cols(both, 0, op->moments.features));
    op->targets = lr_cols(both, op->moments.features, op->moments.targets);
}

/* A reduction is of centred rows. Without an intercept, a row of the means undoes that. */
static linreg_status undo_centring(lr_arena *arena, const lr_reduction *reduction) {
    const lr_mat means = lr_take_mat(arena, 1, reduction->factor.cols);
    LR_TRY(arena->status);
    for (size_t j = 0; j < means.cols; j++)
        *lr_col(means, j) = sqrt(reduction->moments.weight) * reduction->moments.columns[j].mean.hi;
    return lr_qr_update(arena, reduction->factor, means, false, reduction->leftover);
}

static linreg_status hold_triangle(lr_arena *arena, const lr_reduction *reduction,
                                   lr_operator *op) {
    if (!op->intercept)
        LR_TRY(undo_centring(arena, reduction));
    op->moments = reduction->moments;
    op->leftover = reduction->leftover;
    hold_dense(op, reduction->factor);
    op->vectors.triangular = true;
    return LINREG_OK;
}

static linreg_status reduce_to_triangle(lr_arena *arena, lr_operator *op) {
    lr_reduction reduction;
    LR_TRY(lr_reduce(arena, op->data, op->run, LR_FOR_ITERATION, &reduction));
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
    lr_operator_list(op, rows);
    for (size_t first = 0; first < copy.rows; first += block->count) {
        read_block(op, rows, first, copy.rows);
        for (size_t j = 0; j < copy.cols; j++)
            for (size_t i = 0; i < block->count; i++)
                lr_col(copy, j)[first + i] = (lr_col(block->values, j)[i] - op->shifts[j]) *
                                             (block->weights ? sqrt(block->weights[i]) : 1);
        LR_TRY(lr_progress_at(arena, 10 * (double)(block->count * width), first, copy.rows));
    }
    hold_dense(op, copy);
    return LINREG_OK;
}

static linreg_status open_sparse(lr_arena *arena, lr_operator *op) {
    LR_TRY(lr_open_sparse_rows(arena, op->data, op->intercept, op->run->threads, &op->rows,
                               &op->targets, &op->moments));
    op->shifts = op->rows.shifts;
    return LINREG_OK;
}

static linreg_status copy_sparse_columns(lr_arena *arena, lr_operator *op) {
    LR_TRY(open_sparse(arena, op));
    const lr_sparse_rows *x = &op->rows;
    double *roots = op->intercept ? lr_take(arena, x->rows, sizeof *roots) : NULL;
    for (size_t i = 0; roots && i < x->rows; i++)
        roots[i] = x->roots ? x->roots[i] : 1;
    op->vectors = (lr_vectors){.count = x->cols, .length = x->rows, .roots = roots};
    return lr_transpose_sparse(arena, x, &op->vectors.starts, &op->vectors.indices,
                               &op->vectors.values);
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
        return open_sparse(arena, op);
    }
}

/* Finds the lengths, and the gradient at 0. */
static linreg_status complete(lr_arena *arena, lr_operator *op) {
    const size_t features = op->moments.features, targets = op->moments.targets;
    const size_t width = features + targets;
    const bool intercept = op->intercept;

    op->vectors.weight = op->moments.weight;
    op->vectors.arena = arena;
    op->lengths = lr_take_zeros(arena, width, sizeof(double));
    const double *zeros = lr_take_zeros(arena, features, sizeof(double));
    op->residual = lr_take(arena, lr_max(op->vectors.length, op->block.capacity), sizeof(double));
    op->at_zero = lr_take_mat(arena, features, targets);
    LR_TRY(arena->status);
    for (size_t j = 0; j < width; j++)
        if (j >= features || lr_column_varies(&op->moments, j, intercept))
            op->lengths[j] = lr_column_length(&op->moments, j, intercept);
    for (size_t t = 0; t < targets && op->arena->status == LINREG_OK; t++) {
        arena->fraction = (double)t / (double)targets;
        lr_operator_gradient(op, t, zeros, lr_col(op->at_zero, t));
    }
    return op->arena->status;
}

linreg_status lr_operator_init(lr_arena *arena, const lr_dataset *data, bool intercept,
                               lr_form form, const lr_run *run, lr_operator *op) {
    *op = (lr_operator){
        .form = form, .data = data, .intercept = intercept, .arena = arena, .run = run};
    op->leftover = lr_take_zeros(arena, data->targets, sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(hold(arena, op));
    return complete(arena, op);
}

linreg_status lr_operator_of_reduction(lr_arena *arena, const lr_reduction *reduction,
                                       bool intercept, const lr_run *run, lr_operator *op) {
    *op = (lr_operator){.form = LR_BY_TRIANGLE, .intercept = intercept, .arena = arena, .run = run};
    op->shifts = lr_take_zeros(arena, reduction->factor.cols, sizeof(double));
    LR_TRY(hold_triangle(arena, reduction, op));
    return complete(arena, op);
}

static double dot(const double *a, const double *b, size_t count) {
    return lr_kernels()->dot(a, b, count);
}

static void copy_or_clear(const double *from, size_t count, double *to) {
    if (from)
        memcpy(to, from, count * sizeof *to);
    else
        memset(to, 0, count * sizeof *to);
}

static const double *target_in(lr_mat targets, size_t target) {
    return target == LR_NO_TARGET ? NULL : lr_col(targets, target);
}

/* r = b - the sum of w_j * vector j */
static void subtract_vectors(const lr_vectors *vectors, const double *b, const double *w,
                             double *r) {
    copy_or_clear(b, vectors->length, r);
    for (size_t j = 0; j < vectors->count; j++)
        if (w[j] != 0)
            lr_vector_add(vectors, j, -w[j], r);
}

static double by_blocks(lr_operator *op, size_t target, const size_t *rows, size_t count,
                        const double *w, double *gradient) {
    const size_t features = op->moments.features;
    const lr_block *block = &op->block;
    const double shift =
        dot(op->shifts, w, features) - (target == LR_NO_TARGET ? 0 : op->shifts[features + target]);
    double *r = op->residual, sum = 0, squares = 0;
    copy_or_clear(NULL, features, gradient);
    for (size_t first = 0; first < count; first += block->count) {
        read_block(op, rows, first, count);
        const lr_vectors x = lr_dense_vectors(lr_part(block->values, 0, 0, block->count, features));
        subtract_vectors(
            &x, target_in(lr_cols(block->values, features, op->moments.targets), target), w, r);
        for (size_t i = 0; i < block->count; i++) {
            const double residual = r[i] + shift;
            r[i] = block->weights ? block->weights[i] * residual : residual;
            sum += r[i];
            squares += r[i] * residual;
        }
        for (size_t j = 0; j < features; j++)
            gradient[j] += lr_vector_dot(&x, j, r);
        if (!lr_operator_count(op, block->count * block->values.cols))
            break;
    }
    lr_kernels()->axpy(-sum, op->shifts, gradient, features);
    return squares;
}

double lr_operator_batch(lr_operator *op, size_t target, const size_t *rows, size_t count,
                         const double *w, double *gradient) {
    if (op->form == LR_BY_BLOCKS)
        return by_blocks(op, target, rows, count, w, gradient);
    return lr_multiply_sparse(
        op->arena, &op->rows,
        (lr_sparse_product){w, 1, target_in(op->targets, target), NULL, gradient, rows, count});
}

double lr_operator_residual(lr_operator *op, size_t target, const double *w, double *r) {
    const size_t rows = op->vectors.length;
    copy_or_clear(target_in(op->targets, target), rows, r);
    lr_vectors_add(&op->vectors, (lr_subset){NULL, op->vectors.count}, -1, w, r);
    lr_vectors_centre(&op->vectors, r); /* again, since what it took away may have dwarfed r */
    return dot(r, r, rows) + (target == LR_NO_TARGET ? 0 : op->leftover[target]);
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
    return has_ten_digits ? squares : by_blocks(op, target, NULL, op->data->rows, w, gradient);
}
