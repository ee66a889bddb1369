/* Which figures apply to which models and data, and saying why when one doesn't. */
#ifndef LR_APPLIES_H
#define LR_APPLIES_H

#include "model/model.h"

/* Checks that a fit's figures have one of those needed, unless that is 0. */
linreg_status lr_check_figures(const lr_problem *problem, unsigned figures, unsigned needed);

/* Checks that there is a model, that it has this target, and its figures. */
linreg_status lr_check_model(const linreg_model *model, size_t target, unsigned needed);

/* Each refuses the figures that it is given the name of, such as "leverages". */
linreg_status lr_check_not_absorbed(const lr_problem *problem, const char *figures);
linreg_status lr_check_not_decayed(const linreg_model *model, const char *figures);

/* Before a fit, refuses a covariance that doesn't suit its problem or the figures of its method. */
linreg_status lr_check_covariance(const lr_problem *problem, unsigned figures);

/* Refuses something that needs lags, such as "Newey-West", unless the panel was set. */
linreg_status lr_check_panel_is_set(const lr_design *design, const char *what);

/* Checks the level of an interval. */
linreg_status lr_check_confidence(double level);

/* Opens data that has the model's columns and targets, and requires rows. */
linreg_status lr_open_labelled(lr_arena *arena, const linreg_model *model, const linreg_matrix *x,
                               const linreg_matrix *y, const linreg_matrix *weights,
                               lr_dataset *data);

#endif
