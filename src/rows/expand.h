/* Writing out the features of a design that is not plain. */
#ifndef LR_EXPAND_H
#define LR_EXPAND_H

#include "rows/block.h"

/* The columns of scratch that a block needs for it. */
size_t lr_expansion_room(const lr_design *design);

/* Fills the features of the block's rows. Returns false if a row that has weight has a bad cell
   which its features may not show, such as a value that is not a level. */
bool lr_expand(lr_block *block, const lr_dataset *data, const lr_frame *frame);

#endif
