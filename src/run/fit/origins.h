/* Choosing the origins of powers from the rows. terms/origins.h says why. */
#ifndef LR_FIT_ORIGINS_H
#define LR_FIT_ORIGINS_H

#include "rows/training.h"
#include "terms/origins.h"

/* Locates a column of x from a sample of the rows that are present. */
lr_location lr_locate_column(const lr_dataset *data, size_t column);

/* The same for the columns that are in products, in the arena. The others are at 0. */
linreg_status lr_locate_columns(lr_arena *arena, const lr_dataset *data, lr_location **locations);

/* Gives an origin to each column that would lose digits without one, if the fit allows that. The
   problem and the dataset then borrow from the arena. */
linreg_status lr_choose_origins(lr_arena *arena, lr_training *training);

#endif
