/* Figures of a target's fit as a whole. */
#ifndef LR_OVERALL_H
#define LR_OVERALL_H

#include "model/model.h"

#include <linreg/inference.h>

/* linreg_model_stat(), for a figure that is known to apply. */
double lr_overall(const linreg_model *model, size_t target, linreg_stat stat);

/* The residual degrees of freedom, or NaN for none: then all that needs them is NaN too. */
static inline double lr_residual_df(const linreg_model *model) {
    return model->residual_df > 0 ? model->residual_df : NAN;
}

/* The standard error of the target's weighted mean: sigma / sqrt(sum of the weights). Every other
   standard error is a multiple of it. */
static inline double lr_error_of_mean(const linreg_model *model, size_t target) {
    return model->fits[target].residual / sqrt(lr_residual_df(model));
}

#endif
