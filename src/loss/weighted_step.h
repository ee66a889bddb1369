/* The correction to a plane that weighted least squares makes from its residuals. */
#ifndef LR_WEIGHTED_STEP_H
#define LR_WEIGHTED_STEP_H

#include "loss/plane.h"

typedef struct {
    const lr_plane *plane;
    lr_problem problem;
    lr_solution solution; /* in scaled units of its own */
    double *move;         /* of each of the plane's terms */
} lr_weighted_step;

/* Solves with a weight for each row, of which some are positive. A direction that those rows can't
   tell isn't moved in. The step borrows from the plane's arena, and can't be moved. */
linreg_status lr_weighted_step_find(const lr_plane *plane, const double *weights,
                                    lr_weighted_step *step);

/* The length of lr_weighted_step_effect()'s result. */
static inline size_t lr_effect_length(const lr_weighted_step *step) {
    return step->solution.system.reduction.factor.rows + 1;
}

/* What any move does to the fitted values, in the step's own weights: a short vector whose length
   is the root of the mean of weight * change^2 over the plane's rows. */
void lr_weighted_step_effect(const lr_weighted_step *step, const double *move, double *effect);

/* The same measure of the sizes of the plane's terms, added up, which sets the data's rounding. */
double lr_weighted_step_terms(const lr_weighted_step *step);

static inline void lr_plane_move(lr_plane *plane, const double *move) {
    for (size_t j = 0; j <= plane->features; j++)
        plane->w[j] = lr_dd_add(plane->w[j], lr_dd_of(move[j]));
}

#endif
