/* The fast pass for a sandwich. A row's *score* is its share of the weight, times its residual,
   times (1, x_B) as the sample's frame has it. */
#ifndef LR_SCORES_H
#define LR_SCORES_H

#include "infer/meat.h"

/* Adds all the scores of its sample's one target to a meat that has no `scratch`. It borrows from
   the arena. */
linreg_status lr_add_scores(lr_arena *arena, lr_meat *meat);

/* Turns rows that are sums of scores into those of the standardised points. */
void lr_standardize_scores(const lr_sample *sample, lr_mat rows);

/* Writes into zeros a root of the meat of the standardised scores, by the rows' entries. `squares`
   has each row's share times its residual, squared. It borrows from the arena. */
linreg_status lr_reduce_scores(lr_arena *arena, const lr_sample *sample, const double *squares,
                               lr_mat root);

#endif
