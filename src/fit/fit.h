/* The steps of a fit, for the calls that share them: fitting, streams and cross-validation. Options
   here are never NULL. */
#ifndef LR_FIT_H
#define LR_FIT_H

#include "direct/solve.h"
#include "fit/options.h"
#include "model/model.h"

/* Opens the caller's x, y and weights with the options' design, and requires rows. */
linreg_status lr_open_training(const linreg_options *options, const linreg_matrix *x,
                               const linreg_matrix *y, const linreg_matrix *weights,
                               lr_dataset *data);

/* Whether these options fit this data by the closed form. */
bool lr_takes_closed_form(const linreg_options *options, const lr_dataset *data);

/* Fits a dataset that has rows present, by whichever solver the options call for. */
linreg_status lr_fit_dataset(const linreg_options *options, const lr_dataset *data,
                             linreg_model **model);

/* The model of any solver's estimate. It fails if a coefficient overflows in the caller's units. */
linreg_status lr_model_of_estimate(const lr_design *design, const lr_problem *problem,
                                   const lr_moments *moments, const lr_estimate *estimate,
                                   linreg_model **model);

/* The model of a closed-form solution, with its rank, digits and factor too. */
linreg_status lr_model_of_solution(const lr_design *design, const lr_solution *solution,
                                   linreg_model **model);

#endif
