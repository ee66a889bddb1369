/* The tolerances that the summary and the step share. One that serves a single algorithm stands at
   the top of its file. What counts as a dependence is lr_rank_noise(), in moments.h. */
#ifndef LR_TOLERANCES_H
#define LR_TOLERANCES_H

/* u, the largest relative error of rounding to a double. */
#define LR_ROUNDOFF 0x1p-53

/* The error of a sum of products in double, beside the sum of the terms' sizes. */
#define LR_SUM_ERROR (8 * LR_ROUNDOFF)

/* A change of this relative size alters a value's last digit only once in a hundred times. */
#define LR_UNSEEN (LR_ROUNDOFF / 128)

/* The error of a sum in double-double, where 5 of the 106 bits go to the length of the sum. */
#define LR_DD_SUM_ERROR 0x1p-101

/* Scaled units bring the data near 1. A value past this, or under its inverse, is out of all
   proportion to the data, but its square and sums of such squares are still in range. */
#define LR_HUGE 0x1p450
#define LR_HUGE_SQUARE (LR_HUGE * LR_HUGE)

/* Scales are kept as they are while the largest values lie between this and its inverse, which
   leaves room for products of four of them. */
#define LR_LARGE 0x1p100

#endif
