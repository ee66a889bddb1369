/* The operator's residuals and gradients, in each of its forms. */
#include "solvers/operator.h"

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
        dot(op->shifts, w, features) - (target == LR_NO_TARGET ? 0 : op->shifts[features + target]);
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
        if (!lr_pulse_add(&op->pulse, block->count * block->values.cols))
            break;
    }
    lr_kernels()->axpy(-sum, op->shifts, gradient, features);
    return squares;
}

static lr_sparse_product sparse_product(const lr_operator *op, size_t target, const double *w,
                                        double *gradient) {
    return (lr_sparse_product){
        .w = w, .factor = 1, .b = target_in(op->targets, target), .gradient = gradient};
}

double lr_operator_batch(lr_operator *op, size_t target, const size_t *rows, size_t count,
                         const double *w, double *gradient) {
    if (op->form == LR_BY_BLOCKS)
        return by_blocks(op, target, rows, count, w, gradient);
    return lr_multiply_listed(&op->multiplier, sparse_product(op, target, w, gradient), rows, count,
                              &op->pulse);
}

void lr_operator_centre(lr_operator *op, double *v) {
    const size_t rows = op->vectors.length;
    if (op->roots && lr_pulse_add(&op->pulse, rows / 2))
        lr_kernels()->axpy(-dot(op->roots, v, rows) / op->moments.weight, op->roots, v, rows);
}

static size_t member(lr_subset subset, size_t k) {
    return subset.features ? subset.features[k] : k;
}

void lr_operator_add(lr_operator *op, lr_subset subset, double factor, const double *amounts,
                     double *v) {
    for (size_t k = 0; k < subset.count; k++) {
        const size_t j = member(subset, k);
        if (amounts[k] != 0 && lr_pulse_add(&op->pulse, 1 + lr_vector_cells(&op->vectors, j)))
            lr_vector_add(&op->vectors, j, factor * amounts[k], v);
    }
    lr_operator_centre(op, v);
}

void lr_operator_dots(lr_operator *op, lr_subset subset, const double *v, double *products) {
    for (size_t k = 0; k < subset.count; k++) {
        const size_t j = member(subset, k);
        const bool goes_on = lr_pulse_add(&op->pulse, 1 + lr_vector_cells(&op->vectors, j));
        products[k] = goes_on ? lr_vector_dot(&op->vectors, j, v) : 0;
    }
}

double lr_operator_residual(lr_operator *op, size_t target, const double *w, double *r) {
    const size_t rows = op->vectors.length;
    copy_or_clear(target_in(op->targets, target), rows, r);
    lr_operator_add(op, (lr_subset){NULL, op->vectors.count}, -1, w, r);
    lr_operator_centre(op, r); /* again, since what the first took away may have dwarfed r */
    return dot(r, r, rows) + (target == LR_NO_TARGET ? 0 : op->leftover[target]);
}

double lr_operator_gradient(lr_operator *op, size_t target, const double *w, double *gradient) {
    if (op->form == LR_BY_BLOCKS)
        return by_blocks(op, target, NULL, op->data->rows, w, gradient);
    if (op->form == LR_BY_SPARSE_ROWS)
        return lr_multiply_sparse(&op->multiplier, sparse_product(op, target, w, gradient),
                                  &op->pulse);
    const double squares = lr_operator_residual(op, target, w, op->residual);
    lr_operator_dots(op, (lr_subset){NULL, op->vectors.count}, op->residual, gradient);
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
    const bool has_ten_digits = squares > 1e-4 * terms;
    return has_ten_digits ? squares : by_blocks(op, target, NULL, op->data->rows, w, gradient);
}
