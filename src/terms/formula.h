/* From a design's formula, clusters and targets to its table of terms. The work is in this order:

       syntax.c   text -> trees             formula.c  trees -> sections, and the columns' uses
       terms.c    sections -> the table     compile.c  variables -> derived columns and nodes

   A fit applies the formula, finds the levels that it lacks, and applies it again. Then it has the
   bases learn, in as many rounds as they are nested. A loaded file has all that, and takes one. */
#ifndef LR_FORMULA_H
#define LR_FORMULA_H

#include "terms/compile.h"

/* Makes the table in the arena, with the derived columns and the lists of columns. Without a
   formula it takes ".", and makes nothing if that is every column. A column whose levels a fit has
   yet to find counts as having none, so call it again afterwards, and then lr_design_complete().
   What the derived columns have learnt is kept. */
linreg_status lr_apply_formula(lr_arena *arena, lr_design *design);

/* The same, and each column for which lr_wants_sample() learns from one. */
linreg_status lr_learn_formula(lr_arena *arena, const lr_sampler *sampler, lr_design *design);

/* The names that a formula has, and their uses. */
typedef struct {
    size_t count;
    const lr_text *names; /* within the formula */
    const unsigned char *uses;
} lr_formula_names;

/* Refuses a mistake that shows without knowing the columns, and if `strict` also valid text that is
   likely to be one, such as x^2 for I(x^2). */
linreg_status lr_check_formula(lr_arena *arena, const char *text, bool strict,
                               lr_formula_names *found);

#endif
