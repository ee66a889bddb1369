/* From the trees of a formula's terms to a design's table of parts. */
#ifndef LR_TERMS_H
#define LR_TERMS_H

#include "terms/compile.h"

/* The lists of a formula's terms, in the order of the design's table. */
enum {
    LR_EXOGENOUS,
    LR_ENDOGENOUS,
    LR_INSTRUMENTS,
    LR_TERM_LISTS
};

/* Gives the compiler's design its table, offset and intercept. It has its absorbed columns already.
   A list may be NULL. */
linreg_status lr_make_table(lr_compiler *c, lr_tree *const lists[LR_TERM_LISTS]);

#endif
