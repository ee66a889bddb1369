#include "stats/applies.h"

linreg_status lr_check_model(const linreg_model *model, size_t target, unsigned needed) {
    LR_REQUIRE(model);
    if (target >= model->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the model has %zu, from 0",
                       target, model->problem.targets);
    if ((model->figures & needed) == needed)
        return LINREG_OK;
    if (model->method == LINREG_METHOD_NONE)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a model built from known coefficients has no statistics");
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED, "classical inference doesn't apply to %s",
                   lr_is_penalised(&model->problem.penalty)
                       ? "a penalised fit, whose coefficients are biased"
                       : "an iterative fit, which has no factor of the data");
}

linreg_status lr_check_confidence(double level) {
    if (level > 0 && level < 1)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "the level is %g, but must lie between 0 and 1", level);
}

linreg_status lr_open_labelled(const linreg_model *model, const linreg_matrix *x,
                               const linreg_matrix *y, const linreg_matrix *weights,
                               lr_dataset *data) {
    LR_TRY(lr_dataset_open(&model->problem.design, x, y, weights, data));
    LR_TRY(lr_require_rows(data));
    if (data->targets != model->problem.targets)
        return LR_FAIL(LINREG_ERROR_SHAPE, "y has %zu columns, but the model has %zu targets",
                       data->targets, model->problem.targets);
    return LINREG_OK;
}
