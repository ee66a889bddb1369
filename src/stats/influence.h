/* Each training row's residual, its leverage, and how far it moves the estimates.

   A pass works in double from the model's factor, and notes any figure that may have under 10
   digits. If there was one, the pass is made again in double-double, unless the model has
   absorbed effects or equalities. */
#ifndef LR_INFLUENCE_H
#define LR_INFLUENCE_H

#include "stats/exact_hat.h"
#include "stats/points.h"

typedef struct {
    const lr_sample *sample;
    bool needs_leverages;
    lr_exact_hat *exact; /* NULL in the first pass */
    bool in_doubt;       /* a pass may set this for reasons of its own */
    double mean_square;  /* of the first target's residuals, weighted, in the frame's units */

    /* Of the rows last read. Residuals are in the frame's units. */
    const lr_block *read;
    size_t count;
    double *shares; /* of the training weight; NaN for a row that is absent */
    lr_mat residuals;
    double *leverages;
    double *complements; /* 1 - leverage; exactly 0 if the other rows say nothing about this one */

    /* Private: */
    lr_block block;
    lr_points points;
    lr_mat slopes;        /* of each target on the standardised features */
    double *blurs;        /* of each target's residuals */
    size_t blurred;       /* how many residuals are near their blur */
    double *mean_squares; /* so far, of each column of a block and then of 1 */
} lr_influence;

/* A pass must start afresh when it is called again, and read all the rows in order. */
typedef linreg_status (*lr_influence_pass)(lr_arena *arena, lr_influence *rows, void *context);

/* Makes the pass, once or twice. It fails with LINREG_ERROR_SHAPE if the sample isn't the model's
   training data. It gives back what it takes from the arena. */
linreg_status lr_pass_over_influence(lr_arena *arena, const lr_sample *sample, bool needs_leverages,
                                     lr_influence_pass pass, void *context);

/* Reads as many rows from `first` as there is room for. */
linreg_status lr_influence_read(lr_influence *rows, size_t first);

/* How far each of those rows moves the estimates by its residual for the first target, as
   lr_to_moves() has them. For HC2 and HC3, the residual is divided by the root of the complement or
   by all of it. An absent row moves nothing. Call it once for each read. */
lr_mat lr_influence_moves(lr_influence *rows, linreg_covariance kind);

#endif
