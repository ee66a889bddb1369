/* The summary of a window that grows, from which each fit is made without reading its rows again.
 */
#ifndef LR_BATCH_GROWING_H
#define LR_BATCH_GROWING_H

#include "kernels/precise.h"
#include "run/stream/stream.h"

typedef struct {
    lr_total total;

    /* What the first rows settled. All that follows is in this frame, which only scales. */
    lr_frame frame;
    double *shifts;   /* the means; or zeros, without an intercept */
    lr_dd *reference; /* for each target, its coefficients and then its fit at the shifts */
    double *squares;  /* of each target's residuals under the reference */
    size_t basic;     /* the features' rank */

    lr_precise_gram gram; /* of the shifted features, the ones, and the reference's residuals */
    /* A total changes its scales. These are its over the frame's, and the shifts in its units. */
    double *ratios, *point;
} lr_growing;

/* Starts with a training's rows. The summary borrows from the arena. */
linreg_status lr_growing_start(lr_arena *arena, const lr_training *training, lr_growing *summary);

/* Adds rows, of which there may be none, and fits all so far. If the model is NULL they are too
   unlike the first rows, and the summary is of no more use. */
linreg_status lr_growing_fit(lr_arena *arena, lr_growing *summary, const lr_dataset *rows,
                             const lr_problem *problem, linreg_model **model);

/* Fits another problem to the same rows, for its rank and its states alone. */
linreg_status lr_growing_judge(lr_arena *arena, const lr_growing *summary,
                               const lr_problem *problem, linreg_model **model);

#endif
