#include "solve/triangle.h"

#include "base/random.h"
#include "kernels/kernels.h"

enum { SHORT = 8 }; /* below this, a kernel's call costs more than its work */

static inline double dot(const double *a, const double *b, size_t count) {
    if (count >= SHORT)
        return lr_kernels()->dot(a, b, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static inline void axpy(double a, const double *x, double *y, size_t count) {
    if (count >= SHORT)
        lr_kernels()->axpy(a, x, y, count);
    else
        for (size_t i = 0; i < count; i++)
            y[i] += a * x[i];
}

/* The reciprocals don't wait for v, so they are ready when it is. */
void lr_forward_solve(lr_mat r, double *v) {
    for (size_t j = 0; j < r.rows; j++)
        v[j] = (v[j] - dot(lr_col(r, j), v, j)) * (1 / lr_col(r, j)[j]);
}

void lr_back_solve(lr_mat r, double *v) {
    for (size_t j = r.rows; j-- > 0;) {
        v[j] *= 1 / lr_col(r, j)[j];
        axpy(-v[j], lr_col(r, j), v, j);
    }
}

void lr_square_times(lr_mat r, double *v) {
    for (size_t j = 0; j < r.rows; j++) {
        axpy(v[j], lr_col(r, j), v, j);
        v[j] *= lr_col(r, j)[j];
    }
    for (size_t j = r.rows; j-- > 0;)
        v[j] = dot(lr_col(r, j), v, j + 1);
}

double lr_operator_norm(lr_operator apply, const void *context, size_t size, double *work) {
    if (size <= 1) /* one column of length 1 */
        return 1;
    /* An irregular start is not orthogonal to the simple patterns that real dependences have. */
    uint64_t state = 1;
    for (size_t j = 0; j < size; j++)
        work[j] = (double)(int64_t)lr_random(&state) * 0x1p-63;
    double length = sqrt(dot(work, work, size)), previous = 0;
    for (int step = 0; step < 12 && (step < 3 || length > 1.05 * previous); step++) {
        const double shrink = 1 / length;
        for (size_t j = 0; j < size; j++)
            work[j] *= shrink;
        apply(context, work);
        previous = length;
        length = sqrt(dot(work, work, size));
        if (!(length < INFINITY))
            return INFINITY;
    }
    return sqrt(length);
}
