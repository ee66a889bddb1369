/* Finding the roots of one target's sandwich. */
#ifndef LR_ROOTS_H
#define LR_ROOTS_H

#include "infer/clusters.h"
#include "infer/sample.h"

typedef struct {
    linreg_covariance kind;
    lr_clusters clusters;
    size_t window;
    double factor;     /* of the meat */
    double *classical; /* the error of each coordinate, in units of that of the mean */
    /* For each target: */
    const lr_sample *sample;
    lr_mat roots;    /* room for the result, as lr_sandwich_roots() has it */
    size_t lone_row; /* gets the caller's first row with leverage 1, if that leaves the roots NaN */
} lr_recipe;

/* Starts a recipe with no clusters. It borrows from the arena. */
linreg_status lr_recipe_init(lr_arena *arena, const linreg_model *model, linreg_covariance kind,
                             lr_recipe *recipe);

/* Unless the sample is `trusted` to be the training data, it fails for any other. The arena is for
   scratch alone. */
linreg_status lr_find_roots(lr_arena *arena, lr_recipe *recipe, bool trusted);

#endif
