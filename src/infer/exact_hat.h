/* Residuals and leverages in double-double, for data whose outliers leave no digits in double. */
#ifndef LR_EXACT_HAT_H
#define LR_EXACT_HAT_H

#include "infer/sample.h"

typedef struct lr_exact_hat lr_exact_hat;

/* Makes one pass over a sample of the training rows. It borrows the sample, and from the arena. */
linreg_status lr_exact_hat_new(lr_arena *arena, const lr_sample *sample, lr_exact_hat **hat);

/* The weighted mean of the squares of a target's residuals, in the frame's units. */
double lr_exact_mean_square(const lr_exact_hat *hat, size_t target);

/* Reads as many rows from `first` as there is room for, and returns their block. The next three
   calls are about those rows. */
const lr_block *lr_exact_read(lr_exact_hat *hat, size_t first);

double lr_exact_residual(const lr_exact_hat *hat, size_t row, size_t target);

/* Gives each row's leverage, and 1 less that, which is 0 if it can't be told from 0. */
void lr_exact_leverages(lr_exact_hat *hat, double *leverages, double *complements);

/* How far each row's y moves the estimates, as lr_to_moves() has them. The rows are then spent. */
void lr_exact_moves(lr_exact_hat *hat, lr_mat moves);

/* Makes a pass for the first target's mean square in a fit without one of the data's rows, whose
   leverage is under 1. The mean is still over all the weight. */
double lr_exact_mean_square_without(lr_exact_hat *hat, size_t row);

#endif
