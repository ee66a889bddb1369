/* The pass of refinement for data that lr_suits_entries(). */
#ifndef LR_REFINE_CATEGORIES_H
#define LR_REFINE_CATEGORIES_H

#include "rows/entries.h"
#include "step/solve.h"

/* Writes the sums of a solution's residuals on some rows into `total`, which is all zeros. A bad
   cell makes its squares NaN. It takes scratch from the arena. */
linreg_status lr_category_residuals(lr_arena *arena, const lr_solution *solution,
                                    const lr_dataset *data, const lr_run *run, lr_residuals *total);

#endif
