/* What a model remembers of its table. */
#include "model/model.h"

#include <linreg/table.h>

const char *linreg_model_target_name(const linreg_model *model, size_t target) {
    const lr_attribute_list *names = model ? &model->problem.design.target_names : NULL;
    return names && target < names->count ? names->items[target].name : NULL;
}

const char *linreg_model_formula(const linreg_model *model) {
    return model ? model->problem.design.formula : NULL;
}

uint64_t linreg_model_skipped_rows(const linreg_model *model) {
    return model ? model->skipped : 0;
}
