/* Reading single columns of a dataset's x, without indicators. Columns are the design's. The calls
   that take no arena allocate nothing, and any thread can make them. */
#ifndef LR_VARIABLES_H
#define LR_VARIABLES_H

#include "base/parallel.h"
#include "rows/dataset.h"
#include "terms/parts.h"

/* Whether a column's cells are its levels' positions, as binding has decided. */
static inline bool lr_holds_positions(const lr_dataset *data, size_t column) {
    if (column >= data->design.columns)
        return lr_is_category(&data->design, column);
    return lr_levels_of(&data->design, column) > 0 && !data->design.attributes[column].keys &&
           !(data->by_value && data->by_value[column]);
}

/* The level numbers of `count` rows from `first`, for a column that has levels. Returns false if
   any is LR_NO_LEVEL. It takes no notice of weights. */
bool lr_read_levels(const lr_dataset *data, size_t column, size_t first, size_t count,
                    uint32_t *levels);

/* A variable's cells less its origin, which are high + low exactly; `low` may be NULL. For a basis
   that has features of its own, they are the first of those. */
void lr_read_numbers(const lr_dataset *data, lr_variable variable, size_t first, size_t count,
                     double *high, double *low);

/* A whole column's level numbers, taken from the arena with room to pad them. A row that is absent
   has LR_NO_LEVEL. It fails at a row that is present and has no level. */
linreg_status lr_take_ids(lr_arena *arena, const lr_dataset *data, const lr_run *run, size_t column,
                          uint32_t **ids);

#endif
