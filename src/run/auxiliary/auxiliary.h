/* Figures of a model that need another least-squares fit on its features. */
#ifndef LR_AUXILIARY_H
#define LR_AUXILIARY_H

#include "infer/sample.h"

/* Such a fit, with other targets and weights. Start it as zeros, and don't move it. */
typedef struct {
    lr_training training; /* with any absorbed effects taken out */
    linreg_model *model;
} lr_auxiliary;

/* Declares one whose model is freed when its block is left. */
#define LR_AUXILIARY(name) lr_auxiliary name __attribute__((cleanup(lr_free_auxiliary))) = {0}

void lr_free_auxiliary(lr_auxiliary *fit);

/* Fits the columns of `y` on a training's features and absorbed effects, with its equalities. The
   result borrows `y`, the weights, and from the arena. */
linreg_status lr_fit_auxiliary(lr_arena *arena, const lr_training *training, lr_mat y,
                               const double *weights, lr_auxiliary *fit);

/* loss_sandwich.c: as lr_add_sandwich(), for a fit with a robust loss. A quantile fit has one
 * unless it keeps no covariance. */
linreg_status lr_add_loss_sandwich(lr_arena *arena, const lr_training *training,
                                   linreg_model *model);

#endif
