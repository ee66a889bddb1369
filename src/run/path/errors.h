/* The errors of the fits at many alphas, from a summary of rows or from one pass over them. */
#ifndef LR_PATH_ERRORS_H
#define LR_PATH_ERRORS_H

#include "step/estimate.h"
#include "summary/reduce.h"

#include <linreg/score.h>

/* Sets each target's weighted sum of squared errors, in the scaled units of `rows`, for an estimate
   from those rows or from others, whose moments are `fitted`. Returns false if cancellation has
   left fewer than 10 digits in one. `work` has room for a column of the factor. */
bool lr_squared_errors(const lr_reduction *rows, const lr_moments *fitted,
                       const lr_estimate *estimate, bool intercept, double *work, double *squares);

/* Predictions offsets + x w, in a frame, with a column for each alpha and target. */
typedef struct {
    lr_mat w;
    double *offsets;
    double *losses; /* of each column: the weighted sum of what the metric adds up */
} lr_predictors;

/* Writes an estimate into the columns from `first`. */
void lr_set_predictors(const lr_moments *fitted, const lr_estimate *estimate, bool intercept,
                       const lr_frame *frame, size_t first, const lr_predictors *predictors);

/* Adds up the losses of each part's predictors on its rows. With no partition there is one part.
   The metric is not the pinball loss, and for MAPE the frame must not shift the targets. */
linreg_status lr_add_losses(lr_arena *arena, const lr_dataset *data, const lr_partition *partition,
                            const lr_run *run, const lr_frame *frame, linreg_metric metric,
                            const lr_predictors *predictors);

#endif
