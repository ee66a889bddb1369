/* Points of feature space, as a classical model's factor sees them.

   A point x is first standardised, to u_j = (x_j - mean_j) / spread_j, and then whitened, to a =
   (1, R^-T u_B), with 0 for the 1 if there is no intercept. Over the training rows, the weighted
   mean of a a^T is the identity. So a point's *variance*, |a|^2, is the classical variance of the
   prediction there, in units of that of the mean of y. Nothing depends on the caller's units.

   A *contrast* c of the terms is a point too, with c_0 in place of the 1, and with
   u_j = (c_j - c_0 mean_j) / spread_j. Under equalities the model's restriction replaces R^-1. */
#ifndef LR_POINTS_H
#define LR_POINTS_H

#include "kernels/kernels.h"
#include "model/model.h"

/* A sum that cancels to this share of its terms, which is 900 roundings, is taken to be 0. */
#define LR_CANCELLED 1e-13

typedef struct {
    const linreg_model *model;
    size_t count;
    bool are_rows; /* of data, and not contrasts */
    /* Each has a row for each point. */
    lr_mat standardized; /* u */
    lr_mat whitened;     /* a */
    double *variances;
    int *exponents; /* a contrast was divided by this power of 2 */
} lr_points;

static inline lr_mat lr_triangle(const linreg_model *model) {
    return lr_cols(model->factor, 0, model->factor.rows);
}

/* The length of a. */
static inline size_t lr_dimensions(const linreg_model *model) {
    return 1 + model->factor.rows;
}

/* The residual degrees of freedom, or NaN for none: then all that needs them is NaN too. */
static inline double lr_residual_df(const linreg_model *model) {
    return model->residual_df > 0 ? model->residual_df : NAN;
}

/* The size that a column's rounding follows: its values' own, or if those are exact its spread. */
static inline double lr_rounded_size(const linreg_model *model, size_t j) {
    return model->exact[j] ? lr_model_spread(model, j)
                           : hypot(model->means[j], model->deviations[j]);
}

/* Whether the rows that inference reads have a column of ones. Absorbed effects take it out. */
static inline bool lr_has_constant(const linreg_model *model) {
    return model->problem.design.intercept && !model->effects;
}

/* Where a feature stands for the *anchor*, the point whose prediction a sandwich keeps in place of
   the intercept. It is 0, so that an outlier in the mean costs the intercept's error no digits,
   unless the data is over 4 deviations from there, where 0 itself would cost a digit. */
static inline double lr_anchor(const linreg_model *model, size_t j) {
    const bool far = fabs(model->means[j]) > 4 * model->deviations[j];
    return model->problem.design.intercept && far ? model->means[j] : 0;
}

/* How many spreads a feature's mean lies from the anchor. */
double lr_anchor_offset(const linreg_model *model, size_t j);

/* Whether a feature is the indicator of a level that stands in for an empty baseline. It is set
   aside as constant although it varies, or without an intercept although it isn't 0. */
bool lr_stands_in(const linreg_model *model, size_t j);

/* What a feature is divided by in u. A constant's own size stands for its spread. */
double lr_divisor(const linreg_model *model, size_t j);

/* Makes room for `capacity` points, as zeros. It borrows from the arena. */
linreg_status lr_points_init(lr_arena *arena, const linreg_model *model, size_t capacity,
                             lr_points *points);

/* Adds a contrast of the 1 + features fitted terms. */
void lr_add_contrast(lr_points *points, const double *contrast);

/* Finds a from u, and adds |a|^2 to the variances. */
linreg_status lr_whiten(lr_arena *arena, lr_points *points);

/* Makes the variance NaN for each point outside the span of the training data. It overwrites u for
   the features that aren't in the basis. */
void lr_points_mask(lr_points *points);

/* Replaces each row (1, u_B) by a. */
linreg_status lr_whiten_rows(lr_arena *arena, const linreg_model *model, lr_mat rows);

/* Replaces each row a by the bread times it: how far a y there changes the prediction at the
   anchor, and each standardised coefficient of the basis. */
linreg_status lr_apply_bread(lr_arena *arena, const linreg_model *model, lr_mat rows);

/* `to` gets the transpose of `from`. */
void lr_transpose(lr_mat from, lr_mat to);

/* Counts the work of multiplying so many points by a square matrix of the model's size. */
static inline linreg_status lr_before_product(lr_arena *arena, const linreg_model *model,
                                              size_t count) {
    return lr_progress(arena, 2 * (double)count * pow((double)lr_dimensions(model), 2));
}

#endif
