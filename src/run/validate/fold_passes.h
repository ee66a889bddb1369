/* The passes over the rows that lr_validate_by_factors() makes. */
#ifndef LR_FOLD_PASSES_H
#define LR_FOLD_PASSES_H

#include "run/validate/validation.h"

/* A pass serves at most this many folds. */
enum {
    LR_LARGEST_GROUP = 32
};

/* Merges the rows of some folds into a reduction. The arena is for scratch alone. */
linreg_status lr_absorb_folds(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                              lr_reduction *into);

/* Reduces each of some folds. The results borrow from the arena. */
linreg_status lr_reduce_folds(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                              lr_reduction *reductions);

/* What the other folds predict for one: offsets + x w, with a column for each alpha and target. */
typedef struct {
    lr_mat w;
    double *offsets;
} lr_predictor;

static inline bool lr_is_squared(linreg_metric metric) {
    return metric != LINREG_METRIC_MAE && metric != LINREG_METRIC_MAPE;
}

/* Adds each column's weighted errors on some folds to `losses`, squared, absolute or relative as
   the metric has them. It makes one pass, and all of it is in the frame's units. */
linreg_status lr_add_errors(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                            const lr_frame *frame, const lr_predictor *predictors, double *losses);

#endif
