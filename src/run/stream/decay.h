/* Forgetting. A row's *decay* d is the product of the factors that came after it. */
#ifndef LR_DECAY_H
#define LR_DECAY_H

#include "model/model.h"
#include "run/stream/total.h"

/* Until it has begun every d is 1, and the rest is not kept. With no rows the sums are 0. */
typedef struct {
    bool begun;
    lr_dd sum;           /* of d */
    lr_dd concentration; /* sum d^2 / (sum d)^2, which no factor changes */
} lr_decay;

/* The sum of d never falls below this, so that its low part stays a normal number. */
#define LR_LEAST_DECAY 0x1p-960

/* That of two sets of rows together. */
lr_decay lr_decay_join(const lr_decay *a, uint64_t a_rows, const lr_decay *b, uint64_t b_rows);

/* Multiplies the weights of a total's rows by a factor between 0 and 1. */
void lr_decay_apply(lr_decay *decay, lr_total *total, double factor);

/* Makes the model of rows that have decayed count their effective number. */
void lr_decay_describe(const lr_decay *decay, const lr_moments *moments, linreg_model *model);

#endif
