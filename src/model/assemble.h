/* Making a model in the caller's units from a solver's answer in scaled ones. These calls fail if a
   coefficient overflows. */
#ifndef LR_ASSEMBLE_H
#define LR_ASSEMBLE_H

#include "model/model.h"
#include "step/solve.h"

/* The model of any solver's estimate. */
linreg_status lr_model_of_estimate(const lr_problem *problem, const lr_moments *moments,
                                   const lr_estimate *estimate, linreg_model **model);

/* Gives such a model the coefficients of another estimate for the same moments. */
linreg_status lr_model_take_estimate(const lr_moments *moments, const lr_estimate *estimate,
                                     linreg_model *model);

/* The model of a direct method's solution, with its rank, digits and factor too. */
linreg_status lr_model_of_solution(const lr_solution *solution, linreg_model **model);

#endif
