/* Choosing the origins of powers from the rows. terms/origins.h says why. */
#ifndef LR_FIT_ORIGINS_H
#define LR_FIT_ORIGINS_H

#include "rows/training.h"
#include "terms/origins.h"

/* Locates the columns of x that are in products, from a sample of the rows that are present. The
   others are at 0. The result borrows from the arena. */
linreg_status lr_locate_columns(lr_arena *arena, const lr_dataset *data, lr_location **locations);

/* Gives an origin to each column that would lose digits without one, if the fit allows that. The
   problem and the dataset then borrow from the arena. */
linreg_status lr_choose_origins(lr_arena *arena, lr_training *training);

#endif
