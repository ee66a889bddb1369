/* A batch: a few figures for each term of each target of each fit. Those of LR_TILE successive fits
   lie together, so that a tile writes each figure as whole vectors. */
#ifndef LR_BATCH_H
#define LR_BATCH_H

#include "kernels/tiles.h"
#include "model/model.h"
#include "terms/abilities.h"

#include <linreg/batch.h>

/* The figures that every batch has. */
enum {
    LR_FIGURE_ROWS, /* NaN while the fit is still to be made */
    LR_FIGURE_RANK,
    LR_FIGURE_RESIDUAL, /* the root of the residual squares */
    LR_FIGURE_R2,
    LR_FIGURE_ESTIMATES /* one a term, even where the rows don't determine it, for prediction */
};

/* The numbers of the other figures. Those that a batch has no use for are 0. */
typedef struct {
    size_t lows;              /* of the estimates; without powers, one for their sum at the means */
    size_t errors;            /* negated for a term that has no t */
    size_t means, deviations; /* of each feature, which show the cells that had no rows */
    size_t sigma, df_tests, iterations; /* where tiles don't apply */
    size_t count;
} lr_figure_numbers;

/* A fit with absorbed effects or origins keeps its model, to predict with. Targets that were fitted
   together share one, which belongs to its target 0. */
typedef struct {
    linreg_model *model;
    size_t target;
} lr_kept_model;

struct linreg_batch {
    linreg_model *names; /* never fitted: it holds what the problem borrows, and the terms' names */
    lr_problem problem;
    _Atomic lr_abilities abilities; /* of the problem, and of every fit's solver */

    size_t fits, terms;

    lr_figure_numbers at;
    lr_lanes *figures;     /* each tile's in turn, and within it each target's */
    unsigned char *states; /* fits x targets x terms; only an independent term has an estimate */
    lr_kept_model *kept;   /* fits x targets; or NULL */
    lr_attribute *groups;  /* the fits' ids, as its levels; or NULL if they go by number */

    /* The caller counts one rolling fit for each row, but rows with the same window share one. */
    size_t count;
    size_t *fit_of_row;        /* NULL where they share none, and are in the same order */
    bool *opens_unit;          /* for each rolling fit, whether it is its unit's first; else NULL */
    struct lr_path_fits *path; /* what a path keeps of its fits; else NULL */
    lr_arena store;            /* of the arrays */
};

/* What a batch is made for. Only the first three are needed. */
typedef struct {
    const lr_problem *problem;
    lr_abilities abilities;
    size_t fits;

    bool tiled;
    const lr_attribute *groups;
    size_t rolling_rows;
    bool shuffled; /* it needs `fit_of_row` */
} lr_batch_shape;

/* Makes a batch whose figures are still to be written, and whose terms are all independent. */
linreg_status lr_batch_new(const lr_batch_shape *shape, linreg_batch **batch);

/* Copies a fit's figures from its model, whose k-th target is the batch's targets[k], or its k-th
   if that is NULL. If the batch needs the model it takes it, and sets it to NULL. */
linreg_status lr_batch_put_model(lr_arena *arena, linreg_batch *batch, size_t fit,
                                 const size_t *targets, linreg_model **model);

/* Writes a fit that has no figures but its number of rows. */
void lr_batch_put_blank(linreg_batch *batch, size_t fit, size_t target, size_t rows);

/* Makes a fit's figures count its effective rows, given the sums of its rows' decays and of their
   squares. */
void lr_batch_count_decayed(linreg_batch *batch, size_t fit, size_t target, double sum,
                            double squares);

/* The fit that the caller calls by a number. */
static inline size_t lr_stored_fit(const linreg_batch *batch, size_t number) {
    return batch->fit_of_row ? batch->fit_of_row[number] : number;
}

/* A target's figures in the tile that holds a fit. */
static inline lr_lanes *lr_tile_of(const linreg_batch *batch, size_t fit, size_t target) {
    return batch->figures + (fit / LR_TILE * batch->problem.targets + target) * batch->at.count;
}

static inline double *lr_figure(const linreg_batch *batch, size_t fit, size_t target,
                                size_t figure) {
    return &lr_tile_of(batch, fit, target)[figure][fit % LR_TILE];
}

static inline unsigned char *lr_states_of(const linreg_batch *batch, size_t fit, size_t target) {
    return batch->states + (fit * batch->problem.targets + target) * batch->terms;
}

#endif
