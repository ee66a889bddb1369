/* Reading single columns of a dataset's x, without indicators. Columns are the design's. The calls
   that take no arena allocate nothing, and any thread can make them. */
#ifndef LR_VARIABLES_H
#define LR_VARIABLES_H

#include "base/parallel.h"
#include "data/dataset.h"
#include "design/parts.h"

/* Stands for a cell that is missing, or that is none of its column's levels. */
#define LR_NO_LEVEL UINT32_MAX

/* The level numbers of `count` rows from `first`, for a column that has levels. Returns false if
   any is LR_NO_LEVEL. It takes no notice of weights. */
bool lr_read_levels(const lr_dataset *data, size_t column, size_t first, size_t count,
                    uint32_t *levels);

/* The numbers whose powers are a variable's features: x - origin, log x or sqrt x. They are
   high + low exactly. `low` is 0 unless there is an origin, and may be NULL. */
void lr_read_numbers(const lr_dataset *data, lr_variable variable, size_t first, size_t count,
                     double *high, double *low);

/* A whole column's level numbers, taken from the arena. A row that is absent has LR_NO_LEVEL. It
   fails at a row that is present and has no level. */
linreg_status lr_take_ids(lr_arena *arena, const lr_dataset *data, const lr_run *run, size_t column,
                          uint32_t **ids);

/* to(i, j) = x(first + i, j), as a matrix of doubles would have it: a category is its level's
   number, a missing cell is NaN, and a column that is not in use is 0. */
void lr_read_columns(const lr_dataset *data, size_t first, lr_mat to);

#endif
