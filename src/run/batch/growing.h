/* The summary of a window that grows, from which each fit is made without reading its rows again.
 */
#ifndef LR_BATCH_GROWING_H
#define LR_BATCH_GROWING_H

#include "model/model.h"
#include "rows/training.h"
#include "run/batch/cells.h"
#include "summary/merge.h"

typedef struct {
    lr_running running;

    /* What the first rows settled. */
    lr_design design;      /* with their origins, and any instruments as features */
    lr_frame frame;        /* the summary's scales, which all that follows is in */
    double *shifts;        /* the means */
    lr_dd *shifted;        /* the basis that takes those from the columns */
    lr_dd *basis;          /* and then, the one in which they are orthogonal */
    double *first_squares; /* of the targets in that basis */
    size_t basic;          /* the features' rank */

    lr_tile_plan plan;
    double *record; /* the sums of products in that basis */
    lr_dd *step;    /* scratch: a solution less that of the first rows */
    double *noise;  /* and one value for each target */
} lr_growing;

/* Starts with a training's rows. The summary borrows from the arena. */
linreg_status lr_growing_start(lr_arena *arena, const lr_training *training, lr_growing *summary);

/* Adds rows, of which there may be none, and gives them its design. */
linreg_status lr_growing_add(lr_arena *arena, lr_growing *summary, lr_dataset *rows);

/* Fits a training's problem to the rows so far. Unless it `refines`, the model serves only for its
   rank and its states. Otherwise it is NULL if the rows are too unlike the first, and the summary
   is of no more use. */
linreg_status lr_growing_fit(lr_arena *arena, const lr_growing *summary,
                             const lr_training *training, bool refines, linreg_model **model);

#endif
