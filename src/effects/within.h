/* The *within* data: the features and targets less what the absorbed columns explain of them. It is
   never stored. Each pass reads the caller's rows, and takes out the effects of their levels. */
#ifndef LR_WITHIN_H
#define LR_WITHIN_H

#include "effects/projection.h"
#include "rows/training.h"
#include "summary/moments.h"

typedef struct lr_within {
    const lr_dataset *data;
    lr_moments moments; /* of the data as it is */
    lr_frame frame;     /* its scaled units, and shifts that are exact */
    lr_panel panel;
    lr_projection projection;
    lr_by_level effects; /* of each node on each column, in the frame */
    double *effects_low; /* NULL until they are refined */
    bool *explained;     /* the columns of which only rounding is left; they are read as 0 */
    double error;        /* a bound on that of the effects' fitted values, over a column's length */
    lr_block block;      /* private */
} lr_within;

/* Measures the data and finds the effects in plain double, or fails at the first bad cell. The
   result borrows the training and from the arena, and can't be moved. */
linreg_status lr_within_init(lr_arena *arena, const lr_training *training, lr_within *within);

/* Refines the effects in double-double, until they are right to far more than a double holds. */
linreg_status lr_within_refine(lr_arena *arena, lr_within *within);

/* A column's length in the frame, before the effects are taken out. */
double lr_within_length(const lr_within *within, size_t j);

/* Turns a block that was read in the frame, and starts at a multiple of LR_PAD, into the within
   data. block->low is used up, and becomes 0. `low` gets the low parts of all the columns, unless
   it has no values. Any thread can call it. */
void lr_within_take_out(const lr_within *within, lr_block *block, lr_mat low);

/* As lr_take_ids(), but without weights a column that is absorbed is not read again. */
linreg_status lr_within_ids(lr_arena *arena, const lr_within *within, size_t column,
                            uint32_t **ids);

/* The parameters that clustered errors count for the absorbed columns: their rank, less all but one
   level of each that is nested in a cluster column. Those are the design's, as each row's level. */
size_t lr_within_parameters(const lr_within *within, const uint32_t *const *clusters, size_t count);

#endif
