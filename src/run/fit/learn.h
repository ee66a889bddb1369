/* What a formula learns from the rows: levels, centres, knots and the like. */
#ifndef LR_FIT_LEARN_H
#define LR_FIT_LEARN_H

#include "rows/training.h"

/* For a training whose columns of x have their levels. It may find more rows to be absent. */
linreg_status lr_learn_bases(lr_arena *arena, lr_training *training);

#endif
