/* The residuals and leverages of a least-squares fit with categories, in double-double, at a cost
   for each row that follows its entries and not the levels. */
#ifndef LR_LEVELS_HAT_H
#define LR_LEVELS_HAT_H

#include "summary/elimination.h"

typedef struct {
    /* Of the data. Residuals are in its scaled units, and so are weights. */
    lr_moments moments;

    /* Of the rows last read. An absent row has a residual and a leverage of 0. */
    lr_block block;      /* its first, count, capacity and weights; the columns are private */
    lr_mat residuals;    /* a column for each target */
    double *leverages;   /* these two only if they were asked for */
    double *complements; /* 1 - leverage; exactly 0 if it can't be told from 0 */

    struct lr_hat_work *work; /* private */
} lr_level_hat;

/* Fits a dataset that has rows present and a design with categories, on the design's intercept and
   the `count` features in `basis`, which must be independent. It fails at a bad cell. The result
   borrows the dataset and `run`, which may be NULL, and from the arena. */
linreg_status lr_level_hat_init(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                const size_t *basis, size_t count, lr_level_hat *hat);

/* Reads as many rows from `first` as there is room for. */
void lr_level_hat_read(lr_level_hat *hat, size_t first, bool with_leverages);

/* Makes a pass for a target's weighted sum of squared residuals, which spoils the rows last read.
   Unless `without` is LINREG_NOWHERE, it is that of the fit without that row, whose complement must
   not be 0. */
double lr_level_hat_squares(lr_level_hat *hat, size_t target, size_t without);

#endif
