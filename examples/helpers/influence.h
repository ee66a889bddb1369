/* A model's most influential terms. */
#ifndef EXAMPLES_INFLUENCE_H
#define EXAMPLES_INFLUENCE_H

#include "check.h"

#include <math.h>

/* Gives the first target's `count` strongest terms of either sign, strongest first, and their
 * standardised coefficients. The model must have that many features. */
static inline linreg_status strongest_terms(const linreg_model *model, size_t count, size_t *terms,
                                            double *values) {
    const size_t features = linreg_model_features(model);
    size_t *ranking = allocate(features, sizeof *ranking);
    double *all = allocate(1 + features, sizeof *all);
    linreg_status status = linreg_model_ranking(model, 0, ranking, features);
    if (status == LINREG_OK)
        status = linreg_model_term_stats(model, 0, LINREG_TERM_STANDARDIZED, all, 1 + features);
    /* The ranking runs from most positive to most negative, so the strongest is at an end. */
    for (size_t k = 0, first = 0, end = features; k < count; k++) {
        terms[k] = fabs(all[ranking[end - 1]]) > fabs(all[ranking[first]]) ? ranking[--end]
                                                                           : ranking[first++];
        values[k] = all[terms[k]];
    }
    free(all);
    free(ranking);
    return status;
}

#endif
