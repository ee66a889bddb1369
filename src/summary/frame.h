/* Choosing the frame of the first pass, before anything is known about the data. */
#ifndef LR_FRAME_H
#define LR_FRAME_H

#include "rows/block.h"

/* Guesses each column's scale and centre from a few rows. `block` is scratch. The shifts are values
   that the columns really hold, so a constant column reads as exact zeros. */
linreg_status lr_guess_frame(lr_arena *arena, const lr_dataset *data, lr_block *block,
                             lr_frame *frame);

/* The same, but it shifts only the columns that seem so far from 0 that the shift won't round. */
linreg_status lr_guess_exact_frame(lr_arena *arena, const lr_dataset *data, lr_block *block,
                                   lr_frame *frame);

/* Rescales column j if a pass showed that its squares could overflow or underflow, and says whether
   it did. */
bool lr_mend_scale(lr_frame *frame, size_t j, const lr_tally *tally);

#endif
