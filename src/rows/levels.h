/* Finding the levels of a column in its cells. */
#ifndef LR_DATA_LEVELS_H
#define LR_DATA_LEVELS_H

#include "base/parallel.h"
#include "rows/dataset.h"

/* Gives each column that lacks levels the distinct ids of its present rows, in rising order. There
   must be such a row. The levels go into a copy of the design's attributes, and borrow from the
   arena. */
linreg_status lr_find_levels(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_attribute *attributes);

/* Adds to an attribute the levels of a table's column that it lacks: a dictionary's in its order,
   or else the distinct texts in rising order. It adds none for a column of numbers, or for one that
   can't be a category, which is then refused if it is used. */
linreg_status lr_add_levels(lr_arena *arena, const lr_view *table, size_t col,
                            lr_attribute *attribute);

#endif
