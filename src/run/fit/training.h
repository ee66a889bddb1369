/* From the caller's options and views to what a solver is given. */
#ifndef LR_FIT_TRAINING_H
#define LR_FIT_TRAINING_H

#include "rows/training.h"

/* Opens x, y and the weights for these options, and requires rows. The options and the weights may
   be NULL. The result borrows from them all, and from the arena. For `one_fit` of all the rows, the
   pass that counts them may add them up too. */
linreg_status lr_open_training_for(lr_arena *arena, const linreg_options *options,
                                   const linreg_matrix *x, const linreg_matrix *y,
                                   const linreg_matrix *weights, bool one_fit,
                                   lr_training *training);

/* The same for any other use. */
static inline linreg_status lr_open_training(lr_arena *arena, const linreg_options *options,
                                             const linreg_matrix *x, const linreg_matrix *y,
                                             const linreg_matrix *weights, lr_training *training) {
    return lr_open_training_for(arena, options, x, y, weights, false, training);
}

#endif
