/* The leverages of ridge regression. */
#ifndef LR_INFER_RIDGE_H
#define LR_INFER_RIDGE_H

#include "model/model.h"

/* Makes a model that has the residuals and leverages of a ridge fit, from that and the fit of the
   same rows with no penalty and no equalities. It borrows both, and from the arena. */
linreg_status lr_ridge_for_leverages(lr_arena *arena, const linreg_model *ridge,
                                     const linreg_model *plain, linreg_model *out);

#endif
