/* QR by Givens rotations, a row at a time (Golub and Van Loan, "Matrix Computations", 6.5.3). For
   each k in turn, a rotation of the new row with row k of the factor zeroes its kth value. What is
   left of its targets goes to the leftover.

   In plain doubles each new row would round the whole factor, and after n rows a column that
   depends on others would stand sqrt(n) roundings or more away from them. Here the factor keeps
   what each addition rounds off, so a row brings only errors of its own size. */
#include "kernels/rotations.h"
#include "run/stream/total.h"

/* A value below this has no square to speak of, beside columns whose largest values are near 1. */
static const double negligible = 0x1p-500;

/* The kernels work on whole vectors, so a row is kept from here. Nothing reads the values that this
   puts before the diagonal. */
static size_t start_of(size_t row) {
    return row / LR_PAD * LR_PAD;
}

static double *high_of(const lr_givens *factor, size_t row) {
    return factor->cells + 2 * row * factor->padded;
}

static double *low_of(const lr_givens *factor, size_t row) {
    return high_of(factor, row) + factor->padded;
}

static size_t targets_of(const lr_givens *factor) {
    return factor->width - factor->features;
}

lr_givens lr_givens_place(lr_layout *room, size_t features, size_t targets) {
    lr_givens factor = {.features = features, .width = features + targets};
    factor.padded = lr_round_up(factor.width, LR_PAD);
    factor.in_use = lr_place(room, features, sizeof(bool));
    factor.leftover = lr_place(room, targets, sizeof(lr_dd));
    double *cells = lr_place(room, 2 * features * factor.padded + LR_PAD, sizeof(double));
    if (cells) /* no vector should straddle two cache lines */
        factor.cells = cells + -(uintptr_t)cells / sizeof(double) % LR_PAD;
    return factor;
}

void lr_givens_clear(lr_givens *factor) {
    memset(factor->in_use, 0, factor->features * sizeof(bool));
    memset(factor->leftover, 0, targets_of(factor) * sizeof(lr_dd));
}

void lr_givens_copy(const lr_givens *from, lr_givens *to) {
    memcpy(to->in_use, from->in_use, from->features * sizeof(bool));
    memcpy(to->leftover, from->leftover, targets_of(from) * sizeof(lr_dd));
    for (size_t k = 0; k < from->features; k++) {
        const size_t start = start_of(k), bytes = (from->padded - start) * sizeof(double);
        if (!from->in_use[k])
            continue;
        memcpy(high_of(to, k) + start, high_of(from, k) + start, bytes);
        memcpy(low_of(to, k) + start, low_of(from, k) + start, bytes);
    }
}

/* The rotation that turns (r, x) into (length, 0). Its cosine is not negative. */
static lr_rotation rotation_for(double r, double x) {
    const double length = copysign(sqrt(r * r + x * x), r);
    const double sine = x / length;
    return (lr_rotation){r / length, sine, sine * (x / (length + r))};
}

static void move_in(lr_givens *factor, size_t k, double *row) {
    const size_t start = start_of(k), bytes = (factor->padded - start) * sizeof(double);
    memcpy(high_of(factor, k) + start, row + start, bytes);
    memset(low_of(factor, k) + start, 0, bytes);
    memset(row + start, 0, bytes);
    factor->in_use[k] = true;
}

/* All the new rows meet one row of the factor before the next, while that is in the cache. */
void lr_givens_add(lr_givens *factor, lr_mat rows) {
    const lr_rotation_set *kernels = lr_rotations();
    for (size_t k = 0; k < factor->features; k++) {
        double *high = high_of(factor, k), *low = low_of(factor, k);
        const size_t start = start_of(k);
        for (size_t i = 0; i < rows.cols; i++) {
            double *row = lr_col(rows, i);
            if (fabs(row[k]) < negligible)
                continue;
            if (!factor->in_use[k]) {
                move_in(factor, k, row);
                continue;
            }
            const lr_rotation by = rotation_for(high[k], row[k]);
            kernels->rotate(&by, high + start, low + start, row + start, factor->padded - start);
        }
    }
    for (size_t target = 0; target < targets_of(factor); target++) {
        for (size_t i = 0; i < rows.cols; i++) {
            const double left = lr_col(rows, i)[factor->features + target];
            factor->leftover[target] = lr_dd_add(factor->leftover[target], lr_dd_of(left * left));
        }
    }
}

void lr_givens_scale_column(lr_givens *factor, size_t j, double power) {
    for (size_t k = 0; k < lr_min(j + 1, factor->features); k++) {
        if (!factor->in_use[k])
            continue;
        high_of(factor, k)[j] *= power;
        low_of(factor, k)[j] *= power;
    }
    if (j < factor->features)
        return;
    lr_dd *leftover = &factor->leftover[j - factor->features];
    *leftover = lr_dd_scale(lr_dd_scale(*leftover, power), power);
}

void lr_givens_scale(lr_givens *factor, lr_dd by) {
    const lr_rotation_set *kernels = lr_rotations();
    for (size_t k = 0; k < factor->features; k++) {
        const size_t start = start_of(k);
        if (factor->in_use[k])
            kernels->multiply(by, high_of(factor, k) + start, low_of(factor, k) + start,
                              factor->padded - start);
    }
    for (size_t target = 0; target < targets_of(factor); target++)
        factor->leftover[target] = lr_dd_multiply(lr_dd_multiply(factor->leftover[target], by), by);
}

double lr_givens_column_length(const lr_givens *factor, size_t j) {
    double squares = j < factor->features ? 0 : factor->leftover[j - factor->features].hi;
    for (size_t k = 0; k < lr_min(j + 1, factor->features); k++)
        if (factor->in_use[k])
            squares += high_of(factor, k)[j] * high_of(factor, k)[j];
    return sqrt(squares);
}

size_t lr_givens_rows_in_use(const lr_givens *factor) {
    size_t count = 0;
    for (size_t k = 0; k < factor->features; k++)
        count += factor->in_use[k];
    return count;
}

void lr_givens_round(const lr_givens *factor, lr_mat to, double *leftover) {
    for (size_t k = 0, used = 0; k < factor->features; k++) {
        if (!factor->in_use[k])
            continue;
        const double *high = high_of(factor, k);
        const size_t i = to.rows == factor->features ? k : used++;
        for (size_t j = k; j < factor->width; j++)
            lr_col(to, j)[i] = high[j];
    }
    for (size_t target = 0; target < targets_of(factor); target++)
        leftover[target] = factor->leftover[target].hi;
}
