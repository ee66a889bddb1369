/* One cross-validation, and the two ways to carry it out. Each gives a score for each alpha, and
   leaves it to the caller to free the arena. */
#ifndef LR_VALIDATION_H
#define LR_VALIDATION_H

#include "run/fit/fit.h"
#include "run/validate/folds.h"

#include <linreg/score.h>

typedef struct {
    lr_training training; /* of all the rows, at the largest alpha */
    lr_folding folding;
    linreg_metric metric;
    const double *alphas;
    size_t count;
} lr_validation;

/* Fits the other folds' rows afresh for each fold. It serves every solver and any shape. An alpha
   at which some fold's fit didn't converge scores NaN. */
linreg_status lr_validate_by_refits(lr_arena *arena, const lr_validation *cv, double *scores);

/* Merges the factors of the other folds, for the default closed form on tall data. Where a score is
   undefined or out of range it is not finite, and refits will tell why. */
linreg_status lr_validate_by_factors(lr_arena *arena, const lr_validation *cv, double *scores);

/* Checks a list of `count` values that has one for each alpha, and that the options, which may be
   NULL, have a kind of penalty. */
linreg_status lr_check_alphas(const linreg_options *options, const char *name, const double *list,
                              size_t count);

/* No score depends on the covariance, but one that the fit itself would refuse is refused. This
   checks the options as a fit would, and then puts `kind` in its place. */
linreg_status lr_replace_covariance(lr_training *training, linreg_covariance kind);

static inline linreg_status lr_report_fold(const lr_validation *cv, size_t fold) {
    return lr_report_part(&cv->training.controls.run, LINREG_STAGE_VALIDATE, fold + 1,
                          cv->folding.folds);
}

static inline linreg_status lr_refuse_fold(size_t fold) {
    return LR_FAIL(LINREG_ERROR_ARGUMENT,
                   "fold %zu has every row of positive weight, which leaves none to fit", fold);
}

#endif
