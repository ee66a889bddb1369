/* Testing whether features can be dropped from a model. */
#ifndef LR_DROP_H
#define LR_DROP_H

#include "infer/covariance.h"

/* Steps that each set a contrast of the features to 0, one after another. Each that lowers the rank
   has an *effect*: an estimate as lr_decorrelate() gives it, whose square is what the fit loses by
   that step. */
typedef struct {
    lr_mat contrasts; /* a column for each step, which starts with a factor for each term */
    size_t count;
    double *effects;
    size_t *steps; /* the one that has each effect */
} lr_drops;

/* Makes room for the steps, with contrasts of zeros. It borrows from the arena. */
linreg_status lr_drops_init(lr_arena *arena, const linreg_model *model, size_t steps,
                            lr_drops *drops);

/* Takes the steps, and spoils their contrasts. */
linreg_status lr_find_effects(lr_arena *arena, const lr_covariance *covariance, lr_drops *drops);

/* Does both, for steps that drop the features from the last to the first. */
linreg_status lr_drop_every_feature(lr_arena *arena, const lr_covariance *covariance,
                                    lr_drops *drops);

#endif
