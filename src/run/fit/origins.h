/* Choosing the origins of powers. terms/origins.h says why. */
#ifndef LR_FIT_ORIGINS_H
#define LR_FIT_ORIGINS_H

#include "rows/training.h"

/* Gives an origin to each polynomial that would lose digits without one, if the fit allows that.
   The problem and the dataset then borrow from the arena. */
linreg_status lr_choose_origins(lr_arena *arena, lr_training *training);

#endif
