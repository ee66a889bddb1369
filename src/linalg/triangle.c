#include "linalg/triangle.h"

#include "base/random.h"

/* The reciprocals don't wait for v, so they are ready when it is. */
void lr_forward_solve(lr_mat r, double *v) {
    for (size_t j = 0; j < r.rows; j++)
        v[j] = (v[j] - lr_dot(lr_col(r, j), v, j)) * (1 / lr_col(r, j)[j]);
}

void lr_back_solve(lr_mat r, double *v) {
    for (size_t j = r.rows; j-- > 0;) {
        v[j] *= 1 / lr_col(r, j)[j];
        lr_axpy(-v[j], lr_col(r, j), v, j);
    }
}

void lr_square_times(lr_mat r, double *v) {
    for (size_t j = 0; j < r.rows; j++) {
        lr_axpy(v[j], lr_col(r, j), v, j);
        v[j] *= lr_col(r, j)[j];
    }
    for (size_t j = r.rows; j-- > 0;)
        v[j] = lr_dot(lr_col(r, j), v, j + 1);
}

double lr_power_norm(lr_apply apply, const void *context, size_t size, double *work) {
    if (size <= 1) /* one column of length 1 */
        return 1;
    /* An irregular start is not orthogonal to the simple patterns that real dependences have. */
    uint64_t state = 1;
    for (size_t j = 0; j < size; j++)
        work[j] = (double)(int64_t)lr_random(&state) * 0x1p-63;
    double squares = lr_dot(work, work, size), growth = 0, previous = 0;
    for (int step = 0; step < 12 && (step < 3 || growth > 1.1 * previous); step++) {
        const double shrink = squares < 0x1p200 ? 1 : 1 / sqrt(squares);
        const double before = squares * shrink * shrink;
        for (size_t j = 0; shrink != 1 && j < size; j++)
            work[j] *= shrink;
        apply(context, work);
        squares = lr_dot(work, work, size);
        if (!(squares < INFINITY))
            return INFINITY;
        previous = growth;
        growth = squares / before;
    }
    return sqrt(sqrt(growth));
}

static void apply_square(const void *r, double *v) {
    lr_square_times(*(const lr_mat *)r, v);
}

static void apply_inverse(const void *r, double *v) {
    lr_cholesky_solve(*(const lr_mat *)r, v);
}

double lr_triangle_norm(lr_mat r, double *work) {
    return lr_power_norm(apply_square, &r, r.rows, work);
}

double lr_inverse_norm(lr_mat r, double *work) {
    return lr_power_norm(apply_inverse, &r, r.rows, work);
}
