/* Figures of a fit's terms. */
#ifndef LR_TERMS_H
#define LR_TERMS_H

#include "model/model.h"

static inline double lr_term_estimate(const linreg_model *model, size_t target, size_t term) {
    return term == 0 ? model->intercepts[target]
                     : model->coefficients[target * model->problem.design.features + term - 1];
}

/* w sd(x) / sd(y) for a fitted model; NaN for the intercept, or if y is constant. */
double lr_term_standardized(const linreg_model *model, size_t target, size_t term);

/* Whether a classical model's data tells the coefficient in this place of the basis. */
static inline bool lr_is_estimable(const linreg_model *model, size_t place) {
    return model->states[model->order[place]] == LINREG_STATE_INDEPENDENT;
}

/* Sets each term's figure to NaN. */
static inline void lr_clear_terms(const linreg_model *model, double *out) {
    for (size_t term = 0; term <= model->problem.design.features; term++)
        out[term] = NAN;
}

/* Each term's standard error in a classical model. */
linreg_status lr_standard_errors(const linreg_model *model, size_t target, double *out);

#endif
