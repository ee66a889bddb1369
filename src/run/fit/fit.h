/* A fit in memory, for the calls that are built on it. */
#ifndef LR_FIT_H
#define LR_FIT_H

#include "run/fit/pipeline.h"
#include "run/fit/training.h"

/* lr_fit() after lr_choose_origins(), as linreg_fit() does it. The training is left with the
   model's origins, which it borrows from the arena. */
linreg_status lr_fit_from_origins(lr_arena *arena, lr_training *training, linreg_model **model);

#endif
