/* What constraints add to a model. */
#ifndef LR_MODEL_CONSTRAINED_H
#define LR_MODEL_CONSTRAINED_H

#include "model/model.h"
#include "step/system.h"

/* Marks the coefficients that are at a bound, if there are bounds. */
void lr_mark_bounds(linreg_model *model);

/* Does that, and keeps the covariance under equalities. */
linreg_status lr_describe_constraints(const lr_system *system, linreg_model *model);

/* Whether a model has a `restriction`, and making room for it. */
static inline bool lr_is_restricted(const linreg_model *model) {
    return model->problem.constraints.equalities > 0 &&
           model->figures & (LR_GIVES_CLASSICAL | LR_GIVES_SCALED);
}

linreg_status lr_make_restriction(linreg_model *model);

#endif
