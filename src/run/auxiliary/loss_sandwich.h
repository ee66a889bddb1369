/* The sandwich of a fit with a robust loss. */
#ifndef LR_LOSS_SANDWICH_H
#define LR_LOSS_SANDWICH_H

#include "infer/sample.h"

/* As lr_add_sandwich(). A quantile fit has one unless it keeps no covariance. */
linreg_status lr_add_loss_sandwich(lr_arena *arena, const lr_training *training,
                                   linreg_model *model);

#endif
