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

/* Wald's F for dropping every feature. It borrows from the arena. */
linreg_status lr_test_features(lr_arena *arena, const lr_covariance *covariance, double *f);

/* Adds `factor` times what the data tells of the feature in a place of the basis: its coefficient,
   and those of the dependent features as far as they are made of it. */
void lr_add_estimable(const linreg_model *model, size_t place, double factor, double *contrast);

#endif
