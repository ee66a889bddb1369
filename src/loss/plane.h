/* One target's fit as a robust method moves it, and its residuals.

   Those methods only ever solve for a correction, from residuals that are taken in double-double.
   So the rounding of one step is mended by the next, and the size of y costs no digits. */
#ifndef LR_PLANE_H
#define LR_PLANE_H

#include "step/method.h"
#include "step/solve.h"

/* All is in the scaled units of the least-squares solution, less the exact shifts of solve.h. */
typedef struct {
    lr_arena *arena;
    const lr_training *training;
    lr_solution *solution;
    size_t target, features;
    lr_frame frame;
    lr_dataset data; /* the training's x, with the two arrays below */
    double *y;
    double *weights;   /* NULL if every row has 1; an absent row has 0 */
    lr_dd *w;          /* the coefficients, then the intercept */
    double *residuals; /* of each row; 0 for an absent one */
    size_t iterations;
    bool converged;
} lr_plane;

/* A method's entry point. It solves least squares for the rank and the factor, and has `fit` move
   each target's plane from there. That must leave the residuals up to date. */
linreg_status lr_fit_planes(lr_arena *arena, const lr_training *training, lr_form form,
                            linreg_method method, linreg_status (*fit)(lr_plane *plane),
                            lr_solution *solution);

static inline double lr_plane_weight(const lr_plane *plane, size_t row) {
    return plane->weights ? plane->weights[row] : 1;
}

static inline const lr_moments *lr_plane_moments(const lr_plane *plane) {
    return &plane->solution->system.reduction.moments;
}

/* Some of the rows, or all of them if `rows` is NULL. */
typedef struct {
    const size_t *rows;
    size_t count;
} lr_some_rows;

/* Plans a pass over those rows. It borrows from the plane's arena, and a block's `first` counts in
   the list. */
linreg_status lr_plane_sweep(const lr_plane *plane, lr_some_rows list, size_t row_cycles,
                             lr_sweep *sweep);

/* For a visitor that writes each row's result in its place. */
void lr_collect_nothing(void *context, size_t slot);

/* Writes the residuals of those rows. */
linreg_status lr_plane_residuals(const lr_plane *plane, lr_some_rows list, double *out);

static inline linreg_status lr_plane_update(const lr_plane *plane) {
    return lr_plane_residuals(plane, (lr_some_rows){0}, plane->residuals);
}

/* The intercept where x is 0, and y is not shifted. */
lr_dd lr_plane_intercept(const lr_plane *plane);

/* The size of the largest term of a typical prediction. */
double lr_plane_size(const lr_plane *plane);

/* Zeroes the terms that are no more than what double-double leaves of one of this size. */
void lr_plane_round_off(lr_plane *plane, double size);

/* The most iterations that the options allow, or `usual`. */
static inline size_t lr_plane_limit(const lr_plane *plane, size_t usual) {
    return plane->training->controls.iterations ? plane->training->controls.iterations : usual;
}

/* Counts an iteration, and reports it. */
linreg_status lr_plane_count(lr_plane *plane, size_t limit);

/* A view of one of the arrays. */
linreg_status lr_view_of(const double *values, size_t rows, lr_view *view);

#endif
