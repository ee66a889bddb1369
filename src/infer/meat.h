/* The middle of a sandwich. Each row of the data gives a row of numbers, such as its score, and
   every kind of meat is a sum of the outer products of

   - those rows themselves, for HC0 to HC3;
   - their sums over each cluster; with two columns, less those over each pair of clusters;
   - their sums over each window of lags + 1 periods, for Newey-West and Driscoll-Kraay. Rows j
     apart share lags + 1 - j windows, which is Bartlett's weight times lags + 1.

   It is given as a *root*, K with K^T K the sum. */
#ifndef LR_MEAT_H
#define LR_MEAT_H

#include "infer/dependence.h"

typedef struct {
    /* Given: */
    const lr_sample *sample;
    const lr_dependence *dependence;
    /* For QR. With NULL it adds up a Gram matrix, which any thread can do, to half the digits. */
    lr_arena *scratch;
    /* Private: */
    lr_mat total;
    double *sums[LR_MOST_CLUSTERINGS + 1]; /* for each grouping, a padded row for each id */
    lr_mat history;                        /* the rows of the window, as a ring */
    size_t oldest;                         /* the place in the ring of the next to leave */
    double *running, *changes;             /* the window's sum, and scratch */
} lr_meat;

/* Starts with no rows. It borrows from the arena. */
linreg_status lr_meat_init(lr_arena *arena, lr_meat *meat);

/* Adds the next block's rows, which are finite, and zeros where the block's are absent. It spoils
   them and their padding. Rows that only lead in enter the window, and add nothing. It fails only
   by QR. */
linreg_status lr_meat_add(lr_meat *meat, const lr_block *block, lr_mat rows, bool is_lead_in,
                          lr_ahead *ahead);

/* Moves all that a part has added up, by its Gram matrix or by groups, into the whole. */
void lr_meat_collect(lr_meat *whole, lr_meat *part);

/* Writes the root, and with two columns of clusters below it the root of what is taken away, into
   zeros. A Gram matrix that is too near to singular for that is not `*found`. */
linreg_status lr_meat_roots(lr_arena *arena, const lr_meat *meat, lr_mat roots, bool *found);

#endif
