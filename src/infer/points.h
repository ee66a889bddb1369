/* Points of feature space, as a classical model's factor sees them.

   A point x is first standardised, to u_j = (x_j - mean_j) / spread_j, and then whitened, to a =
   (1, R^-T u_B), with 0 for the 1 if there is no intercept. Over the training rows, the weighted
   mean of a a^T is the identity. So a point's *variance*, |a|^2, is the classical variance of the
   prediction there, in units of that of the mean of y. Nothing depends on the caller's units.

   A *contrast* c of the terms is a point too, with c_0 in place of the 1, and with
   u_j = (c_j - c_0 mean_j) / spread_j. Under equalities the model's restriction replaces R^-1. */
#ifndef LR_POINTS_H
#define LR_POINTS_H

#include "infer/sample.h"

typedef struct {
    const linreg_model *model;
    size_t count;
    /* Each has a row for each point. */
    lr_mat standardized; /* u */
    lr_mat whitened;     /* a */
    double *variances;
    int *exponents; /* of contrasts alone: each was divided by this power of 2 */
    lr_mat scratch;
} lr_points;

static inline lr_mat lr_triangle(const linreg_model *model) {
    return lr_cols(model->factor, 0, model->factor.rows);
}

/* The length of a. */
static inline size_t lr_dimensions(const linreg_model *model) {
    return 1 + model->factor.rows;
}

/* Whether a feature is the indicator of a level that stands in for an empty baseline. It is set
   aside as constant although it varies, or without an intercept although it isn't 0. */
static inline bool lr_stands_in(const linreg_model *model, size_t j) {
    return model->states[j] == LINREG_STATE_CONSTANT &&
           (model->deviations[j] > 1e-8 * fabs(model->means[j]) ||
            (!model->problem.design.intercept && model->means[j] != 0));
}

/* What a feature is divided by in u. A constant's own size stands for its spread. */
double lr_divisor(const linreg_model *model, size_t j);

/* Makes room for the whitened points alone, as zeros. */
linreg_status lr_points_room(lr_arena *arena, const linreg_model *model, size_t capacity,
                             lr_points *points);

/* The same with a point along each axis: the identity, but for a 0 where there is no constant. */
linreg_status lr_take_axes(lr_arena *arena, const linreg_model *model, lr_points *axes);

/* Makes room for contrasts. Add up to `capacity`, whiten them, and set the count to 0 for more. */
linreg_status lr_contrasts_init(lr_arena *arena, const linreg_model *model, size_t capacity,
                                lr_points *points);

/* Adds a contrast of the 1 + features fitted terms. */
void lr_add_contrast(lr_points *points, const double *contrast);

void lr_whiten(lr_points *points);

/* The same for rows of `whitened` that hold (1, x_B) in a sample's frame, or sums of those. It sets
   no variances. */
linreg_status lr_whiten_sums(const lr_arena *arena, const lr_sample *sample, lr_points *points);

/* Replaces each row of `whitened` by the bread times it: how far a y there changes the prediction
   at the anchor, and each standardised coefficient of the basis. */
linreg_status lr_apply_bread(const lr_arena *arena, lr_points *points);

/* `to` gets the transpose of `from`. */
void lr_transpose(lr_mat from, lr_mat to);

/* Reports before this many points are multiplied by a square matrix of the model's size. */
static inline linreg_status lr_before_product(const lr_arena *arena, const linreg_model *model,
                                              size_t count) {
    return lr_heartbeat(arena, 2 * (double)count * pow((double)lr_dimensions(model), 2));
}

/* Makes the variance NaN for each point outside the span of the training data. It spoils u
   for the features that aren't in the basis. */
void lr_points_mask(lr_points *points);

#endif
