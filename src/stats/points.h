/* Points of feature space, as a classical model's factor sees them.

   A point x is first standardised, to u_j = (x_j - mean_j) / spread_j, and then whitened, to
   v = R^-T u_B. Its *variance* is |v|^2, plus 1 with an intercept. That is the variance of the
   prediction at x, in units of lr_error_of_mean()^2. Nothing here depends on the caller's units. */
#ifndef LR_POINTS_H
#define LR_POINTS_H

#include "model/model.h"

typedef struct {
    const linreg_model *model;
    size_t capacity;
    lr_frame frame;
    lr_block block;    /* the rows last read; their features hold u, and their targets y - mean */
    lr_mat whitened;   /* v, with a row for each point */
    double *variances; /* for each point */
} lr_points;

static inline lr_mat lr_triangle(const linreg_model *model) {
    return lr_cols(model->factor, 0, model->factor.rows);
}

/* Makes room for a block of a dataset's rows, though for no more than `most`. */
linreg_status lr_points_init(lr_arena *arena, const linreg_model *model, const lr_dataset *data,
                             size_t most, lr_points *points);

/* Reads and whitens the rows from `first`: as many as there is room for before `end`. A bad cell
   makes its point's variance NaN, and then this returns false. */
bool lr_points_read(lr_points *points, const lr_dataset *data, size_t first, size_t end);

/* The same for rows that must be good, as the training rows are. */
linreg_status lr_points_read_training(lr_points *points, const lr_dataset *data, size_t first,
                                      size_t end);

/* Makes the variance NaN for each point outside the span of the training data. It spoils u. */
void lr_points_mask(lr_points *points);

/* The one point x = 0, where the prediction is the intercept. Its variance is NaN unless the
   intercept is fitted and estimable. */
linreg_status lr_points_origin(lr_arena *arena, const linreg_model *model, lr_points *origin);

/* A row's weight, over the sum of the training weights. */
double lr_point_share(const lr_points *points, size_t row);

/* A training row's leverage, as lr_leverages() defines it. */
double lr_point_leverage(const lr_points *points, size_t row);

#endif
