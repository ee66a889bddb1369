/* Each training row's residual, its leverage, and how far it moves the estimates.

   A pass works in double from the model's factor, and notes any figure that may have under 10
   digits. If there was one, the pass is made again in double-double, unless the model has absorbed
   effects or equalities. With many levels of categories, a single pass in double-double goes by the
   rows' entries, which costs less than either. */
#ifndef LR_INFLUENCE_H
#define LR_INFLUENCE_H

#include "infer/exact_hat.h"
#include "infer/level_hat.h"
#include "infer/points.h"

/* What a pass needs beside the residuals. */
enum {
    LR_NEEDS_LEVERAGES = 1 << 0,
    LR_NEEDS_MOVES = 1 << 1
};

typedef struct {
    const lr_sample *sample;
    unsigned needs;
    size_t capacity;    /* the most rows that are read at once */
    bool in_doubt;      /* a pass may set this for reasons of its own */
    double mean_square; /* of the first target's residuals, weighted, in the frame's units */

    /* Of the rows last read. Residuals are in the frame's units. */
    const lr_block *read;
    size_t count;
    double *shares; /* of the training weight; NaN for a row that is absent */
    lr_mat residuals;
    double *leverages;
    double *complements; /* 1 - leverage; exactly 0 if the other rows say nothing about this one */

    /* Private: */
    lr_exact_hat *exact;  /* for the second pass */
    lr_level_hat *levels; /* for the pass by entries */
    lr_block block;
    lr_points points;
    lr_mat slopes;        /* of each target on the standardised features */
    double *blurs;        /* of each target's residuals */
    size_t blurred;       /* how many residuals are near their blur */
    double *mean_squares; /* so far, of each column of a block and then of 1 */
} lr_influence;

/* A pass must start afresh when it is called again, and read all the rows in order. */
typedef linreg_status (*lr_influence_pass)(lr_arena *arena, lr_influence *rows, void *context);

/* Whether a pass that needs no moves goes by entries. */
bool lr_goes_by_entries(const lr_sample *sample);

/* Makes the pass, once or twice. It fails with LINREG_ERROR_SHAPE if the sample isn't the model's
   training data. It gives back what it takes from the arena. */
linreg_status lr_pass_over_influence(lr_arena *arena, const lr_sample *sample, unsigned needs,
                                     lr_influence_pass pass, void *context);

/* Reads as many rows from `first` as there is room for. */
linreg_status lr_influence_read(lr_influence *rows, size_t first);

/* A row's residual for the first target, which HC2 divides by the root of its complement, and HC3
   by all of it. It is 0 for an absent row. */
double lr_influence_noise(const lr_influence *rows, linreg_covariance kind, size_t i);

/* How far each row moves the estimates by that, as lr_to_moves() has them. Call it once a read. */
lr_mat lr_influence_moves(lr_influence *rows, linreg_covariance kind);

/* The share of the first target's squared residuals that is left in a fit without one of the data's
   rows, whose complement isn't 0. It makes a pass, but in double it gives NaN at once. */
double lr_share_left_without(lr_influence *rows, size_t row);

#endif
