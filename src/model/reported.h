/* Turning a model of powers from origins back into the terms that the caller asked for. */
#ifndef LR_REPORTED_H
#define LR_REPORTED_H

#include "model/model.h"
#include "step/solve.h"

/* Fills in model->reported, and lowers the digits by what that costs. The model has origins, and is
   otherwise complete. It fails if a coefficient overflows. */
linreg_status lr_report_terms(const lr_solution *solution, linreg_model *model);

#endif
