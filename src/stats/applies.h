/* Which figures apply to which models and data, and saying why when one doesn't. */
#ifndef LR_APPLIES_H
#define LR_APPLIES_H

#include "model/model.h"

/* What a figure needs of its model. Each includes those before it. */
typedef enum {
    LR_ANY_MODEL,
    LR_FITTED_MODEL,
    LR_CLASSICAL_MODEL
} lr_model_kind;

static inline lr_model_kind lr_kind_of(const linreg_model *model) {
    if (model->method == LINREG_METHOD_NONE)
        return LR_ANY_MODEL;
    return lr_model_is_classical(model) ? LR_CLASSICAL_MODEL : LR_FITTED_MODEL;
}

/* Checks that there is a model, that it has this target, and that it is of the kind needed. */
linreg_status lr_check_model(const linreg_model *model, size_t target, lr_model_kind needed);

/* Checks the level of an interval. */
linreg_status lr_check_confidence(double level);

/* Opens data that has the model's columns and targets, and requires rows. */
linreg_status lr_open_labelled(const linreg_model *model, const linreg_matrix *x,
                               const linreg_matrix *y, const linreg_matrix *weights,
                               lr_dataset *data);

#endif
