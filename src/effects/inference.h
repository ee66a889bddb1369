/* What covariances and diagnostics need to know of the absorbed effects. */
#ifndef LR_EFFECTS_INFERENCE_H
#define LR_EFFECTS_INFERENCE_H

#include "effects/within.h"

/* Marks the *singletons*: the rows that are alone in a level, or left alone by taking those out.
   Each takes 1 from the rank with it. `*alone` is NULL if there are none. */
linreg_status lr_find_singletons(lr_arena *arena, const lr_within *within, const bool **alone,
                                 size_t *count);

/* The parameters that a sandwich counts for the effects, without the rows that are `alone` (or
   NULL): their rank, less all but 1 of the joint rank of the constants that are nested in a cluster
   column. Slopes always count, as in fixest. `clusters` has each row's level in the design's first
   `count` columns of them. */
linreg_status lr_absorbed_parameters(lr_arena *arena, const lr_within *within,
                                     const uint32_t *const *clusters, size_t count,
                                     const bool *alone, size_t *parameters);

/* The levels of all the terms but the largest column's, whose Gram matrix is written out. */
enum {
    LR_MOST_OTHER_LEVELS = 4096
};

/* Writes w d^T (D^T W D)^+ d for the graph's rows, in its scaled weights. They may be new points of
   weight 1, and not the rows that its cells were made of. It is 0 for one with a spare node, and
   means nothing for one that the effects leave open. It fails past LR_MOST_OTHER_LEVELS. */
linreg_status lr_effect_leverages(lr_arena *arena, const lr_graph *graph, double *out);

/* For the jackknife: D^T W D with the groups eliminated. If it is `inverted`, leaving out the rows
   of a few groups costs far less. It borrows the graph, and from the arena. */
typedef struct lr_schur lr_schur;
linreg_status lr_schur_new(lr_arena *arena, const lr_graph *graph, bool inverted, lr_schur **schur);

/* Each column of `z` has the within values of a row that is present, times the root of its weight
   in any scale. The rows of one group are adjacent. With B = D^T sqrt(W) z^T on those rows, it adds
   B^T A^+ B to all of `out`, where A is D^T W D without them. The arena is for scratch alone. */
linreg_status lr_add_without_rows(lr_arena *arena, lr_schur *schur, const size_t *rows, lr_mat z,
                                  lr_mat out);

#endif
