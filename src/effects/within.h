/* The *within* rows: the features and targets less what the absorbed terms explain of them. By the
   theorem of Frisch, Waugh and Lovell, a fit to them has the coefficients and residuals of the
   model with the indicators written out, under any penalty or constraint on the features.

   They are a stage of the rows, and are never stored: each pass reads the caller's rows, and takes
   out the effects of their levels. */
#ifndef LR_WITHIN_H
#define LR_WITHIN_H

#include "effects/projection.h"
#include "rows/training.h"
#include "summary/moments.h"

typedef struct lr_within {
    lr_stage stage;     /* its frame has the moments' scales, and shifts that are exact */
    lr_dataset data;    /* without the stage */
    lr_moments moments; /* of that */
    lr_graph graph;
    lr_projection projection;
    lr_by_level effects; /* of each node on each column, in the frame */
    double *effects_low; /* NULL unless they were refined */
    bool *explained;     /* the columns of which only rounding is left; they are read as 0 */
    double error;        /* a bound on that of the effects' fitted values, over a column's length */
    lr_dd *kept; /* under a loss, from lr_keep_effects(): each node's effect, for each target */
} lr_within;

/* Gives a training's rows the stage that takes out its absorbed effects, or fails at the first bad
   cell. It does nothing if there are none, or if the rows have a stage. The stage borrows the
   training's controls and from the arena. */
linreg_status lr_take_out_effects(lr_arena *arena, lr_training *training);

/* The effects that a dataset's stage takes out; or NULL. */
static inline lr_within *lr_within_of(const lr_dataset *data) {
    return data->stage ? data->stage->within : NULL;
}

/* The stage itself. It needs only the graph's rows, the effects and which are explained. */
bool lr_subtract_effects(const lr_stage *stage, const lr_dataset *data, lr_block *block);

/* A column's length in the frame, before the effects are taken out. */
double lr_within_length(const lr_within *within, size_t j);

/* Writes each node's effect on a target less the features times their coefficients, in the frame.
   The coefficients are those of the first `features`, in the caller's units. With LINREG_NOWHERE
   the target is 0, with a scale of 1. `out` has room for the nodes and then the features, which get
   the coefficients in the frame. */
void lr_combine_effects(const lr_within *within, const double *coefficients, size_t features,
                        size_t target, lr_dd *out);

/* For a loss: keeps the effects that a target's model will have, which are those of y less the
   features' products under the loss's final weights. A row that is present keeps at least 2^-100 of
   the largest. Afterwards the rows have the effects under those weights taken out. */
linreg_status lr_keep_effects(lr_arena *arena, lr_within *within, size_t target,
                              const double *coefficients, const double *weights);

#endif
