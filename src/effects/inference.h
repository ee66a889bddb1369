/* What covariances and diagnostics need to know of the absorbed effects. */
#ifndef LR_EFFECTS_INFERENCE_H
#define LR_EFFECTS_INFERENCE_H

#include "effects/within.h"

/* As lr_take_ids(), but without weights a column that is absorbed is not read again. */
linreg_status lr_within_ids(lr_arena *arena, const lr_within *within, size_t column,
                            uint32_t **ids);

/* Marks the *singletons*: the rows that are alone in a level, or left alone by taking those out.
   Each takes 1 from the rank with it. `*alone` is NULL if there are none. */
linreg_status lr_find_singletons(lr_arena *arena, const lr_within *within, const bool **alone,
                                 size_t *count);

/* The parameters that a sandwich counts for the effects, without the rows that are `alone` (or
   NULL): their rank, less all but 1 of the joint rank of the constants that are nested in a cluster
   column. Slopes always count, as in fixest. `clusters` has each row's level in `count` columns. */
linreg_status lr_absorbed_parameters(lr_arena *arena, const lr_within *within,
                                     const uint32_t *const *clusters, size_t count,
                                     const bool *alone, size_t *parameters);

/* The levels of all the terms but the largest column's, whose Gram matrix is written out. */
enum {
    LR_MOST_OTHER_LEVELS = 4096
};

/* The Gram matrix D^T W D of a panel's terms, with the groups eliminated. Its calls share scratch,
   so only one thread can use it. */
typedef struct {
    const lr_panel *panel;
    lr_mat schur;   /* the Schur complement on the other nodes */
    lr_mat work;    /* of the same size */
    lr_mat inverse; /* of the Schur complement, once lr_invert_effects_hat() has made it */
    /* The group at hand: the other nodes that it has, and their products with its block. */
    uint32_t *touched;
    bool *is_touched;
    size_t count;
    double *products;
    double *floors;  /* the least pivots that are more than rounding */
    bool *dependent; /* the nodes whose pivots were not */
    double flops;    /* of leaving out rows, since the last report */
} lr_effects_hat;

/* It borrows the panel, and from the arena. It fails past LR_MOST_OTHER_LEVELS. */
linreg_status lr_effects_hat_init(lr_arena *arena, const lr_panel *panel, lr_effects_hat *hat);

/* Gives it its inverse, from the arena. Leaving out rows of a few groups then costs far less. */
linreg_status lr_invert_effects_hat(lr_arena *arena, lr_effects_hat *hat);

/* Writes d^T (D^T W D)^+ d, in the panel's scaled weights, for `points.length` points. It is 0 for
   one with a spare node, and means nothing for one that the effects leave open. */
linreg_status lr_effect_variances(lr_arena *arena, lr_effects_hat *hat, lr_row_levels points,
                                  double *out);

/* Writes the effects' part of each row's leverage, which includes its weight. */
linreg_status lr_effect_leverages(lr_arena *arena, const lr_within *within, double *out);

/* For the jackknife. `z` has the within values of some rows that are present, times the roots of
   their weights in any scale. With S = D^T sqrt(W) z on those rows, it adds S^T A^+ S to all of
   `out`, where A is D^T W D without them. The arena is for scratch alone. */
linreg_status lr_add_without_rows(lr_arena *arena, lr_effects_hat *hat, const size_t *rows,
                                  lr_mat z, lr_mat out);

#endif
