/* The operator's residuals and gradients, in each of its forms. */
#include "iterative/operator.h"

static double dot(const double *a, const double *b, size_t count) {
    return lr_kernels()->dot(a, b, count);
}

static double shift_of(const lr_operator *op, const double *w) {
    return dot(op->shifts, w, op->moments.features);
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

void lr_operator_read(lr_operator *op, const size_t *rows, size_t first, size_t end) {
    const size_t count = lr_min(end - first, op->block.capacity);
    const lr_dataset part =
        rows ? lr_dataset_rows(op->data, rows + first, count, op->sources) : *op->data;
    lr_block_read(&op->block, &part, &op->frame, rows ? 0 : first, count);
    lr_block_round(&op->block);
}

static double by_blocks(lr_operator *op, size_t target, const size_t *rows, size_t count,
                        const double *w, double *gradient) {
    const size_t features = op->moments.features;
    const lr_block *block = &op->block;
    const double shift =
        shift_of(op, w) - (target == LR_NO_TARGET ? 0 : op->shifts[features + target]);
    double *r = op->residual, sum = 0, squares = 0;
    copy_or_clear(NULL, features, gradient);
    for (size_t first = 0; first < count; first += block->count) {
        lr_operator_read(op, rows, first, count);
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
    }
    lr_kernels()->axpy(-sum, op->shifts, gradient, features);
    return squares;
}

/* r = factor * b - A w, and A^T r, from one reading of each row. r is kept unless it is NULL. */
static double by_sparse_rows(const lr_operator *op, const size_t *rows, size_t count,
                             const double *w, double factor, const double *b, double *r,
                             double *gradient) {
    const lr_vectors x = op->vectors;
    const double shift = shift_of(op, w);
    double sum = 0, squares = 0;
    copy_or_clear(NULL, x.length, gradient);
    for (size_t k = 0; k < count; k++) {
        const size_t i = rows ? rows[k] : k;
        const double residual =
            (b ? factor * b[i] : 0) + shift * op->roots[i] - lr_vector_dot(&x, i, w);
        lr_vector_add(&x, i, residual, gradient);
        sum += op->roots[i] * residual;
        squares += residual * residual;
        if (r)
            r[i] = residual;
    }
    lr_kernels()->axpy(-sum, op->shifts, gradient, x.length);
    return squares;
}

double lr_operator_exchange(const lr_operator *op, const double *w, double factor, double *u,
                            double *product) {
    return by_sparse_rows(op, NULL, op->vectors.count, w, factor, u, u, product);
}

double lr_operator_batch(lr_operator *op, size_t target, const size_t *rows, size_t count,
                         const double *w, double *gradient) {
    if (op->form == LR_BY_BLOCKS)
        return by_blocks(op, target, rows, count, w, gradient);
    return by_sparse_rows(op, rows, count, w, 1, target_in(op->targets, target), NULL, gradient);
}

double lr_operator_residual(lr_operator *op, size_t target, const double *w) {
    const size_t length = op->vectors.length;
    const double *b = target_in(op->targets, target);
    double *r = op->residual;
    subtract_vectors(&op->vectors, b, w, r);
    if (op->roots)
        lr_kernels()->axpy(shift_of(op, w), op->roots, r, length);
    if (op->form != LR_BY_GRAM)
        return dot(r, r, length);
    /* |r|^2 = |b|^2 - w . A^T b - w . A^T r */
    const double total = b ? pow(op->lengths[length + target], 2) - dot(w, b, length) : 0;
    const double squares = total - dot(w, r, length);
    return squares < 0 ? 0 : squares;
}

double lr_operator_gradient(lr_operator *op, size_t target, const double *w, double *gradient) {
    if (op->form == LR_BY_BLOCKS)
        return lr_operator_batch(op, target, NULL, op->data->rows, w, gradient);
    if (op->form == LR_BY_SPARSE_ROWS)
        return lr_operator_batch(op, target, NULL, op->vectors.count, w, gradient);
    /* The shifts play no part here, since a centred residual is orthogonal to the roots. */
    const double squares = lr_operator_residual(op, target, w);
    for (size_t j = 0; j < op->vectors.count; j++)
        gradient[j] =
            op->form == LR_BY_GRAM ? op->residual[j] : lr_vector_dot(&op->vectors, j, op->residual);
    return squares;
}

double lr_operator_confirm(lr_operator *op, size_t target, const double *w, double squares,
                           double *gradient) {
    if (op->form != LR_BY_GRAM)
        return squares;
    double terms = pow(op->lengths[op->moments.features + target], 2);
    for (size_t j = 0; j < op->moments.features; j++)
        terms += pow(w[j] * op->lengths[j], 2);
    const bool has_ten_digits = squares > 1e-5 * op->cancellation * terms;
    return has_ten_digits ? squares : by_blocks(op, target, NULL, op->data->rows, w, gradient);
}
