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

/* The levels of any column, which are found if the design has none, and each row's number among
   them. A row that is absent has LR_NO_LEVEL, and one that is present and has no level is refused.
   The numbers have room to be padded. */
linreg_status lr_number_rows(lr_arena *arena, const lr_dataset *data, size_t column,
                             lr_attribute *levels, uint32_t **ids);

/* Lists the levels of a table's column that an attribute lacks: the entries of its dictionaries in
   their order, or else its distinct texts in rising order. There are none for a column of numbers,
   or for one that can't be a category, which is then refused if it is used. The texts borrow from
   `store`, and the list from the arena, which may be the same. */
linreg_status lr_list_new_levels(lr_arena *arena, lr_arena *store, const lr_view *table, size_t col,
                                 const lr_attribute *attribute, const char ***names, size_t *count);

#endif
