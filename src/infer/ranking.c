/* The features' influence, in units that don't depend on theirs. */
#include "infer/applies.h"
#include "infer/terms.h"

#include <stdlib.h>

/* How far the prediction moves when a feature grows by its deviation. */
static double effect_of(const linreg_model *model, size_t target, size_t term) {
    return lr_term_estimate(model, target, term) * model->reported.deviations[term - 1];
}

double lr_term_standardized(const linreg_model *model, size_t target, size_t term) {
    const double deviation = model->deviations[model->problem.design.features + target];
    return term == 0 || deviation == 0 ? NAN : effect_of(model, target, term) / deviation;
}

typedef struct {
    double effect;
    size_t term;
} influence;

static int by_falling_effect(const void *left, const void *right) {
    const influence *a = left, *b = right;
    if (a->effect != b->effect)
        return a->effect > b->effect ? -1 : 1;
    return (a->term > b->term) - (a->term < b->term);
}

linreg_status linreg_model_ranking(const linreg_model *model, size_t target, size_t *terms,
                                   size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_WITH(TRAINING_FIGURES)));
    const size_t features = model->problem.design.features;
    LR_TRY(lr_check_output("terms", terms, length, features, 1));
    influence *ranked = lr_allocate(features, sizeof *ranked);
    if (!ranked)
        return LINREG_ERROR_MEMORY;
    for (size_t j = 0; j < features; j++)
        ranked[j] = (influence){effect_of(model, target, j + 1), j + 1};
    qsort(ranked, features, sizeof *ranked, by_falling_effect);
    for (size_t j = 0; j < features; j++)
        terms[j] = ranked[j].term;
    free(ranked);
    return LINREG_OK;
}
