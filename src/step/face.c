#include "step/face.h"

#include "kernels/kernels.h"
#include "linalg/linalg.h"

void lr_face_start(lr_face *face, const lr_tableau *tableau, lr_mat a, const double *noise) {
    lr_mat_copy(a, face->t);
    face->count = 0;
    for (size_t j = 0; j < a.cols; j++) {
        face->noise[j] = noise[j];
        for (size_t i = 0; i < tableau->rows; i++) {
            const double factor = lr_tableau_row(tableau, i)[j].hi;
            if (factor == 0)
                continue;
            lr_kernels()->axpy(-factor, lr_col(a, tableau->basic[i]), lr_col(face->t, j), a.rows);
            face->noise[j] = hypot(face->noise[j], factor * noise[tableau->basic[i]]);
        }
    }
}

void lr_face_back_solve(const lr_face *face, double *v) {
    for (size_t k = face->count; k-- > 0;) {
        const double *column = lr_col(face->t, face->free[k]);
        v[k] /= column[k];
        lr_kernels()->axpy(-v[k], column, v, k);
    }
}

void lr_face_forward_solve(const lr_face *face, double *v) {
    for (size_t k = 0; k < face->count; k++) {
        const double *column = lr_col(face->t, face->free[k]);
        v[k] = (v[k] - lr_kernels()->dot(column, v, k)) / column[k];
    }
}

/* A combination of the free columns brings their rounding with it. */
double lr_face_novelty(const lr_face *face, size_t j, double *work) {
    const double *column = lr_col(face->t, j);
    const double length = lr_norm(column + face->count, face->t.rows - face->count);
    if (!(length > face->noise[j]))
        return 0;
    memcpy(work, column, face->count * sizeof(double));
    lr_face_back_solve(face, work);
    for (size_t k = 0; k < face->count; k++)
        work[k] *= face->noise[face->free[k]];
    return length > hypot(face->noise[j], lr_norm(work, face->count)) ? length : 0;
}

/* Householder's reflection, on no more rows than the column reaches. The features' own factor is a
   triangle, so freeing them in their order costs nothing. */
void lr_face_add(lr_face *face, const lr_tableau *tableau, size_t j) {
    const lr_kernel_set *kernels = lr_kernels();
    const size_t first = face->count;
    double *v = lr_col(face->t, j) + first;
    size_t rows = face->t.rows - first;
    face->free[face->count++] = j;
    while (rows > 1 && v[rows - 1] == 0)
        rows--;
    if (rows == 1)
        return;
    const double length = copysign(lr_norm(v, rows), v[0]);
    for (size_t i = 0; i < rows; i++)
        v[i] /= length;
    v[0] += 1;
    for (size_t other = 0; other < face->t.cols; other++) {
        if (other == j || (other < tableau->features && tableau->roles[other] == LR_BASIC))
            continue;
        double *column = lr_col(face->t, other) + first;
        const double product = kernels->dot(v, column, rows);
        if (product != 0)
            kernels->axpy(-product / v[0], v, column, rows);
    }
    memset(v, 0, rows * sizeof(double));
    v[0] = -length;
}

/* Givens' rotation of rows k and k + 1 that zeroes the second in column j. */
static void rotate(lr_mat t, size_t k, size_t j) {
    double *pair = lr_col(t, j) + k;
    const double length = hypot(pair[0], pair[1]), c = pair[0] / length, s = pair[1] / length;
    for (size_t other = 0; other < t.cols; other++) {
        double *cells = lr_col(t, other) + k;
        const double upper = cells[0];
        cells[0] = c * upper + s * cells[1];
        cells[1] = c * cells[1] - s * upper;
    }
    pair[1] = 0;
}

void lr_face_drop(lr_face *face, size_t place) {
    face->count--;
    for (size_t k = place; k < face->count; k++) {
        face->free[k] = face->free[k + 1];
        rotate(face->t, k, face->free[k]);
    }
}
