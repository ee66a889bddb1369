/* Refusing powers that have no origin, where rounding would decide the fit. Each call fails with
   LINREG_ERROR_DEPENDENT, and uses the arena for scratch alone. */
#ifndef LR_LOST_POWERS_H
#define LR_LOST_POWERS_H

#include "rows/training.h"
#include "summary/moments.h"

/* For a training whose origins have been chosen, at the least of some alphas. */
linreg_status lr_check_powers(lr_arena *arena, const lr_training *training, const double *alphas,
                              size_t count);

/* For rows that are gone. It knows only the columns that are features on their own. */
linreg_status lr_check_summed_powers(lr_arena *arena, const lr_problem *problem,
                                     const lr_moments *moments);

#endif
