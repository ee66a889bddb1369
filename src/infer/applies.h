/* Which figures apply to which models and data, and saying why when one doesn't. */
#ifndef LR_APPLIES_H
#define LR_APPLIES_H

#include "model/model.h"
#include "rows/training.h"
#include "terms/abilities.h"

/* Checks that there is a model, that it has this target, and that it offers what is `needed`. */
linreg_status lr_check_model(const linreg_model *model, size_t target, lr_abilities needed);

/* Before a fit, refuses clusters, lags or a panel that don't suit the covariance. */
linreg_status lr_check_covariance(const lr_problem *problem);

/* Refuses something that needs lags, such as "Newey-West", unless the panel was set. */
linreg_status lr_check_panel_is_set(const lr_design *design, const char *what);

/* Opens data that has the model's columns and targets, and requires rows. */
linreg_status lr_open_labelled(lr_arena *arena, const linreg_model *model, const linreg_matrix *x,
                               const linreg_matrix *y, const linreg_matrix *weights,
                               lr_dataset *data);

/* The same, as a training with one target, and any absorbed effects taken out. It fails with
   LINREG_ERROR_SHAPE unless x, the weights and this target are the fit's. The result borrows from
   the arena, and can't be moved. */
linreg_status lr_reopen_training(lr_arena *arena, const linreg_model *model, size_t target,
                                 const linreg_matrix *x, const linreg_matrix *y,
                                 const linreg_matrix *weights, lr_training *training);

#endif
