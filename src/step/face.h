/* Least squares in the free variables of a tableau: a QR factorisation that follows them. */
#ifndef LR_FACE_H
#define LR_FACE_H

#include "base/mat.h"
#include "step/tableau.h"

/* Column j of t is what a unit of variable j does to the fit, once the basic variables have
   followed, and the last column is the residual. Its rows are rotated so that the columns in `free`
   make an upper triangle, U. */
typedef struct {
    lr_mat t;
    double *noise; /* the length that rounding can give to each column */
    size_t *free, count;
} lr_face;

static inline double *lr_face_residual(const lr_face *face) {
    return lr_col(face->t, face->t.cols - 1);
}

/* Fills in the columns, all but the residual, from those of the features. None is free yet. */
void lr_face_start(lr_face *face, const lr_tableau *tableau, lr_mat a, const double *noise);

/* The length of the part of column j that the free columns can't make; or 0 if that is only
   rounding. `work` has room for a value for each free column. */
double lr_face_novelty(const lr_face *face, size_t j, double *work);

/* Frees column j, which has some such part. */
void lr_face_add(lr_face *face, const lr_tableau *tableau, size_t j);

/* Takes the column at a place in `free` out of the triangle. */
void lr_face_drop(lr_face *face, size_t place);

/* v = U^-1 v, and v = U^-T v. */
void lr_face_back_solve(const lr_face *face, double *v);
void lr_face_forward_solve(const lr_face *face, double *v);

#endif
