/* A batch: a few figures for each term of each fit. Those of LR_TILE successive fits lie together,
   so that a tile writes each figure as whole vectors. */
#ifndef LR_BATCH_H
#define LR_BATCH_H

#include "kernels/tiles.h"
#include "terms/abilities.h"

#include <linreg/batch.h>

/* The first two figures of a fit. */
enum {
    LR_FIGURE_ROWS, /* NaN while the fit is still to be made */
    LR_FIGURE_RANK
};

/* The numbers of the other figures. Those that a batch has no use for are 0. */
typedef struct {
    size_t origins;           /* of each column's powers */
    size_t means, deviations; /* of each feature, which show the cells that had no rows */
    /* Each target has the rest, `stride` after the one before. */
    size_t residual; /* the root of the residual squares */
    size_t r2;
    size_t estimates; /* with those that the rows don't determine, as a model has them */
    size_t errors;    /* negated for a term that has no t */
    size_t fitted;    /* the coefficients that predict; often these are the estimates */
    size_t lows;      /* of those; without powers, one for their sum at the means */
    size_t sigma, df_tests, iterations; /* where tiles don't apply */
    size_t stride, count;
} lr_figure_numbers;

/* A fit numbers the levels of its absorbed columns among its own rows. Each of `levels` has the
   batch's number for a level in its high half, and the fit's in its low half. The columns come in
   turn, and each one's are sorted. */
typedef struct {
    struct lr_effects *effects;
    uint64_t *levels;
} lr_fit_effects;

/* It is one allocation, but for what `absorbed` points to. */
struct linreg_batch {
    lr_problem problem;
    _Atomic lr_abilities abilities; /* of the problem, and of every fit's solver */
    const char **term_names;
    size_t count, terms;
    lr_figure_numbers at;
    lr_lanes *figures;        /* each tile's in turn */
    unsigned char *states;    /* count x terms; an estimate is NaN unless its term is independent */
    lr_fit_effects *absorbed; /* one for each fit; or NULL */
};

/* Makes a batch whose figures are still to be written, and whose terms are all independent. */
linreg_status lr_batch_new(const lr_problem *problem, lr_abilities abilities, bool tiled,
                           size_t count, linreg_batch **batch);

/* The figures of the tile that holds a fit, moved along to a target's. */
static inline lr_lanes *lr_tile_of(const linreg_batch *batch, size_t fit, size_t target) {
    return batch->figures + fit / LR_TILE * batch->at.count + target * batch->at.stride;
}

/* A figure that is not a target's takes a target of 0. */
static inline double *lr_figure(const linreg_batch *batch, size_t fit, size_t target,
                                size_t figure) {
    return &lr_tile_of(batch, fit, target)[figure][fit % LR_TILE];
}

#endif
