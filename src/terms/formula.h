/* From a design's formula, clusters and targets to its table of terms. */
#ifndef LR_FORMULA_H
#define LR_FORMULA_H

#include "terms/design.h"

/* Refuses a mistake that shows without knowing the columns. */
linreg_status lr_check_formula(const char *text);

/* Makes the table in the arena, and the lists of columns. Without a formula it takes ".", and makes
   nothing if that is every column. A column whose levels a fit has yet to find counts as having
   none, so call it again afterwards, and then lr_design_complete(). */
linreg_status lr_apply_formula(lr_arena *arena, lr_design *design);

#endif
