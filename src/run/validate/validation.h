/* One cross-validation. */
#ifndef LR_VALIDATION_H
#define LR_VALIDATION_H

#include "infer/metrics.h"
#include "run/path/alphas.h"
#include "run/validate/folds.h"

typedef struct {
    lr_training training; /* of all the rows, at the largest alpha */
    lr_folding folding;
    linreg_metric metric;
    const double *alphas;
    size_t count;

    /* For each alpha: all the held-out rows, and whether some fold's fit didn't converge. */
    lr_scorer *scorers;
    bool *unconverged;
    /* Unless they have no values, count x folds: each fold's score or NaN, and the weight that it
       has scored. Both start as 0. */
    lr_mat fold_scores, fold_weights;
} lr_validation;

/* Predicts each fold from the others at every alpha. The scorers borrow from the arena. */
linreg_status lr_score_folds(lr_arena *arena, lr_validation *cv);

/* No score depends on the covariance, but one that the fit itself would refuse is refused. This
   checks the options as a fit would, and then puts `kind` in its place. */
static inline linreg_status lr_replace_covariance(lr_training *training, linreg_covariance kind) {
    lr_plan plan;
    LR_TRY(lr_plan_fit(training, &plan));
    training->problem.covariance = kind;
    training->problem.lags = training->problem.design.clusters.count = 0;
    return LINREG_OK;
}

#endif
