#include "solve/triangle.h"

#include "base/random.h"
#include "kernels/kernels.h"

void lr_forward_solve(lr_mat r, double *v) {
    const lr_kernel_set *kernels = lr_kernels();
    for (size_t j = 0; j < r.rows; j++)
        v[j] = (v[j] - (j ? kernels->dot(lr_col(r, j), v, j) : 0)) / lr_col(r, j)[j];
}

void lr_back_solve(lr_mat r, double *v) {
    const lr_kernel_set *kernels = lr_kernels();
    for (size_t j = r.rows; j-- > 0;) {
        v[j] /= lr_col(r, j)[j];
        if (j > 0)
            kernels->axpy(-v[j], lr_col(r, j), v, j);
    }
}

void lr_square_times(lr_mat r, double *v) {
    const lr_kernel_set *kernels = lr_kernels();
    for (size_t j = 0; j < r.rows; j++) {
        kernels->axpy(v[j], lr_col(r, j), v, j);
        v[j] *= lr_col(r, j)[j];
    }
    for (size_t j = r.rows; j-- > 0;)
        v[j] = kernels->dot(lr_col(r, j), v, j + 1);
}

double lr_operator_norm(lr_operator apply, const void *context, size_t size, double *work) {
    if (size <= 1) /* one column of length 1 */
        return 1;
    /* An irregular start is not orthogonal to the simple patterns that real dependences have. */
    uint64_t state = 1;
    for (size_t j = 0; j < size; j++)
        work[j] = (double)(int64_t)lr_random(&state) * 0x1p-63;
    double length = sqrt(lr_kernels()->dot(work, work, size)), previous = 0;
    for (int step = 0; step < 12 && (step < 3 || length > 1.05 * previous); step++) {
        const double shrink = 1 / length;
        for (size_t j = 0; j < size; j++)
            work[j] *= shrink;
        apply(context, work);
        previous = length;
        length = sqrt(lr_kernels()->dot(work, work, size));
        if (!(length < INFINITY))
            return INFINITY;
    }
    return sqrt(length);
}
