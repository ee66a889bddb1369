/* Where a model keeps the tests of its instruments: one for each endogenous term, then Wu-Hausman's
   for each target, then Sargan's for each. */
#ifndef LR_MODEL_INSTRUMENTS_H
#define LR_MODEL_INSTRUMENTS_H

#include "model/model.h"

#include <linreg/instruments.h>

static inline size_t lr_instrument_test_count(const linreg_model *model) {
    return model->problem.design.endogenous + 2 * model->problem.targets;
}

static inline linreg_test *lr_instrument_test(const linreg_model *model, size_t target,
                                              linreg_instrument_test kind, size_t term) {
    const lr_design *design = &model->problem.design;
    if (kind == LINREG_INSTRUMENTS_WEAK)
        return model->instrument_tests + (term + design->endogenous - 1 - design->features);
    return model->instrument_tests + design->endogenous + target +
           (kind == LINREG_INSTRUMENTS_SARGAN ? model->problem.targets : 0);
}

#endif
