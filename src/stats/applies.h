/* Which figures apply to which models and data, and saying why when one doesn't. */
#ifndef LR_APPLIES_H
#define LR_APPLIES_H

#include "model/model.h"

/* Checks that there is a model, that it has this target, and that it gives the figures needed. */
linreg_status lr_check_model(const linreg_model *model, size_t target, unsigned needed);

/* Checks the level of an interval. */
linreg_status lr_check_confidence(double level);

/* Opens data that has the model's columns and targets, and requires rows. */
linreg_status lr_open_labelled(const linreg_model *model, const linreg_matrix *x,
                               const linreg_matrix *y, const linreg_matrix *weights,
                               lr_dataset *data);

#endif
