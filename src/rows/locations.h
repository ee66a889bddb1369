/* Where the columns of x lie, from a sample of the rows. Origins are chosen by that. */
#ifndef LR_LOCATIONS_H
#define LR_LOCATIONS_H

#include "rows/dataset.h"
#include "terms/origins.h"

/* Locates a column of x from a sample of the rows that are present. */
lr_location lr_locate_column(const lr_dataset *data, size_t column);

/* The same for the columns that are in products. The others are at 0. The result borrows from the
   arena. */
linreg_status lr_locate_columns(lr_arena *arena, const lr_dataset *data, lr_location **locations);

#endif
