/* The middle of a sandwich. Each row of the data gives a row of numbers, such as its score, and
   every kind of meat is a sum of the outer products of

   - those rows themselves, for HC0 to HC3;
   - their sums over each cluster; with two columns, less those over each pair of clusters;
   - their sums over each window of lags + 1 rows, for Newey-West. Rows j apart share lags + 1 - j
     windows, which is Bartlett's weight times lags + 1.

   It is given as a *root*, K with K^T K the sum. */
#ifndef LR_MEAT_H
#define LR_MEAT_H

#include "stats/clusters.h"

typedef struct {
    const lr_clusters *clusters;
    size_t window;
    lr_arena *arena; /* for QR; or NULL to add up a Gram matrix, which any thread can do */
    size_t rows;     /* so far */
    lr_mat total, pending;
    double *sums[LR_MOST_CLUSTERINGS + 1]; /* for each grouping, row-major */
    lr_mat history;                        /* the rows of the window, as a ring */
    double *running;                       /* their sum */
} lr_meat;

/* Starts a meat of `size` columns. It borrows from the arena, and uses that for scratch too unless
   it goes `by_gram`, which is faster than QR and has half the digits. */
linreg_status lr_meat_init(lr_arena *arena, size_t size, const lr_clusters *clusters, size_t window,
                           bool by_gram, lr_meat *meat);

/* Adds the next rows, which must be finite. It fails only without clusters and by QR. */
linreg_status lr_meat_add(lr_meat *meat, lr_mat rows);

/* Writes the root, and with two columns of clusters below it the root of what is taken away, into
   zeros. A Gram matrix that is too near to singular for that is not `*found`. */
linreg_status lr_meat_roots(lr_meat *meat, lr_mat roots, bool *found);

#endif
