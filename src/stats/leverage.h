/* The diagonal of a classical model's hat matrix. */
#ifndef LR_LEVERAGE_H
#define LR_LEVERAGE_H

#include "model/model.h"

/* The leverages of any `count` rows from `first` of the model's training data, weights included.
   A row of weight 0 gets NaN, and a leverage that can't be told from 1 is exactly 1. It fails at a
   bad cell or for memory. The arena is for scratch alone. */
linreg_status lr_leverages(lr_arena *arena, const linreg_model *model, const lr_dataset *data,
                           size_t first, size_t count, double *out);

#endif
