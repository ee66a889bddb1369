/* Choosing the origins of powers from the rows. terms/origins.h says why. */
#ifndef LR_FIT_ORIGINS_H
#define LR_FIT_ORIGINS_H

#include "run/fit/lost_powers.h"
#include "terms/origins.h"

/* Gives an origin to each column that would lose digits without one, if the fit allows that. The
   problem and the dataset then borrow from the arena. */
linreg_status lr_choose_origins(lr_arena *arena, lr_training *training);

#endif
