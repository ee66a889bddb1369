/* Refusing powers and products whose fit rounding would decide. Each check fails with
   LINREG_ERROR_DEPENDENT, and uses the arena for scratch alone. */
#ifndef LR_LOST_POWERS_H
#define LR_LOST_POWERS_H

#include "model/model.h"
#include "step/solve.h"

/* Whether a model's powers and products cancel so much that its predictions lose half their digits.
 */
bool lr_curves_cancel(const linreg_model *model);

/* After a fit that has ended with `status`, which it passes on. If it fails, it frees the model. */
linreg_status lr_check_fitted_powers(lr_arena *arena, const lr_training *training,
                                     linreg_status status, linreg_model **model);

/* Before fits at some alphas, or with none at the problem's own. */
linreg_status lr_check_powers(lr_arena *arena, const lr_training *training, const double *alphas,
                              size_t count);

/* After a solution from rows that are gone. */
linreg_status lr_check_summed_powers(lr_arena *arena, const lr_solution *solution);

#endif
