/* Figures of a fit's terms. */
#ifndef LR_INFER_TERMS_H
#define LR_INFER_TERMS_H

#include "infer/covariance.h"

static inline double lr_term_estimate(const linreg_model *model, size_t target, size_t term) {
    const size_t features = model->problem.design.features;
    return term == 0 ? model->reported.intercepts[target]
                     : model->reported.coefficients[target * features + term - 1];
}

/* w sd(x) / sd(y) for a fitted model; NaN for the intercept, or if y is constant. */
double lr_term_standardized(const linreg_model *model, size_t target, size_t term);

/* Each term's standard error, or NaN if it isn't estimable. */
linreg_status lr_standard_errors(lr_covariance covariance, double *out);

/* An estimate's t, its p, or its error itself. */
double lr_error_figure(const lr_covariance *covariance, linreg_term_stat stat, double estimate,
                       double error);

/* A contrast's standard error, from its variance as lr_variances() gives it. */
static inline double lr_contrast_error(const lr_covariance *covariance, double variance,
                                       int exponent) {
    int shift = 0;
    const double unit = frexp(covariance->unit, &shift);
    return ldexp(sqrt(variance) * unit, exponent + shift);
}

#endif
