/* The careful way to a reduction: orthogonal transformations of the rows themselves. */
#ifndef LR_HOUSEHOLDER_H
#define LR_HOUSEHOLDER_H

#include "summary/reduction.h"

/* Fills in the factor and the leftover of a reduction that has room for them and its moments. */
linreg_status lr_householder(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_reduction *reduction);

/* Reduces on the rows' side a dataset that has rows present, and no more rows than features. R is a
   full matrix with one row less than the data, and can't be merged. */
linreg_status lr_reduce_wide(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_reduction *reduction);

/* Writes each present row of the data as sqrt(weight) [1, features, targets], in scaled units and
   less the means' high parts if `centred`. `rows` has data->present rows. */
linreg_status lr_weighted_rows(lr_arena *arena, const lr_dataset *data, const lr_moments *moments,
                               bool centred, lr_mat rows);

#endif
