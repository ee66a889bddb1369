/* Figures of a fit's terms. */
#ifndef LR_INFER_TERMS_H
#define LR_INFER_TERMS_H

#include "infer/covariance.h"

/* w sd(x) / sd(y) for a fitted model; NaN for the intercept, or if y is constant. */
double lr_term_standardized(const linreg_model *model, size_t target, size_t term);

/* Each term's standard error, or NaN if it isn't estimable. */
linreg_status lr_standard_errors(lr_covariance covariance, double *out);

#endif
