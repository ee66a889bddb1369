/* A batch: one immutable allocation, with a few figures for each term of each fit. */
#ifndef LR_BATCH_H
#define LR_BATCH_H

#include "kernels/tiles.h"
#include "terms/problem.h"

#include <linreg/batch.h>

/* The first figures of a fit. With powers, each column's origin follows. */
enum {
    LR_FIGURE_ROWS,
    LR_FIGURE_RANK, /* NaN while the fit is still to be made */
    LR_FIGURE_ORIGINS
};

/* The numbers of one target's figures. lr_tile_figures describes them. */
typedef struct {
    size_t residual, odds, estimates, errors, size;
    size_t fitted; /* the coefficients about the origins; without powers, the estimates */
    size_t lows;   /* of those */
    size_t end;
} lr_target_figures;

struct linreg_batch {
    lr_problem problem; /* all that it points to is the batch's own */
    const char **term_names;
    size_t count, terms;
    bool errors;
    size_t figures;  /* of each fit */
    lr_lanes *tiles; /* each tile's figures in turn */
};

/* Makes a batch whose figures are still to be written. */
linreg_status lr_batch_new(const lr_problem *problem, size_t count, linreg_batch **batch);

static inline lr_target_figures lr_figures_at(const linreg_batch *batch, size_t target) {
    const lr_design *design = &batch->problem.design;
    const size_t terms = batch->terms, errors = batch->errors ? terms + 1 : 0;
    const size_t fitted = design->powers ? terms : 0, lows = design->powers ? terms : 1;
    const size_t count = 2 + terms + errors + fitted + lows;
    const size_t first =
        LR_FIGURE_ORIGINS + (design->powers ? design->columns : 0) + target * count;
    return (lr_target_figures){.residual = first,
                               .odds = first + 1,
                               .estimates = first + 2,
                               .errors = first + 2 + terms,
                               .size = first + 2 + 2 * terms,
                               .fitted = first + 2 + (design->powers ? terms + errors : 0),
                               .lows = first + count - lows,
                               .end = first + count};
}

/* The figures of the tile that holds a fit. */
static inline lr_lanes *lr_tile_of(const linreg_batch *batch, size_t fit) {
    return batch->tiles + fit / LR_TILE * batch->figures;
}

static inline double *lr_figure(const linreg_batch *batch, size_t fit, size_t figure) {
    return &lr_tile_of(batch, fit)[figure][fit % LR_TILE];
}

/* Gives a fit no rows, rank 0, origins of 0 and NaN for the rest. */
void lr_empty_fit(linreg_batch *batch, size_t fit);

#endif
