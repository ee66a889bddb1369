/* Rows that no other row shares a level with. */
#ifndef LR_LONE_ROWS_H
#define LR_LONE_ROWS_H

#include "rows/dataset.h"

/* Flags the rows that are alone in a level or a cell of an interaction, so that a fit to the others
   doesn't determine their predictions. The flags borrow from the arena. */
linreg_status lr_mark_lone_rows(lr_arena *arena, const lr_dataset *data, bool **marks);

#endif
