/* Testing whether features can be dropped from a model. */
#ifndef LR_DROP_H
#define LR_DROP_H

#include "infer/covariance.h"

/* Drops the listed features one after another. Each that lowers the rank has an *effect*: an
   estimate as lr_decorrelate() gives it, whose square is what the fit loses by that step. */
typedef struct {
    size_t count;
    double *effects;
    size_t *steps; /* for each effect, the place of its feature in the list */
} lr_drops;

/* The result borrows from the arena. */
linreg_status lr_drop_features(lr_arena *arena, const lr_covariance *covariance,
                               const size_t *features, size_t count, lr_drops *drops);

/* Wald's F for dropping them all. It borrows from the arena. */
linreg_status lr_test_features(lr_arena *arena, const lr_covariance *covariance, double *f);

#endif
