/* A batch: a few figures for each target of each fit, as kernels/tiles.h lists them. */
#ifndef LR_BATCH_H
#define LR_BATCH_H

#include "kernels/tiles.h"
#include "model/model.h"
#include "terms/abilities.h"

#include <linreg/batch.h>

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
    size_t threads; /* that may read its figures out; 0 counts as 1 */

    lr_figure_places at;
    double *figures;      /* fits x targets x at.count */
    lr_kept_model *kept;  /* fits x targets; or NULL */
    lr_attribute *groups; /* the fits' ids, as its levels; or NULL if they go by number */

    /* The caller counts one rolling fit for each row, but rows with the same window share one. */
    size_t count;
    size_t *fit_of_row;        /* NULL where they share none, and are in the same order */
    bool *opens_unit;          /* for each rolling fit, whether it is its unit's first; else NULL */
    struct lr_path_fits *path; /* what a path keeps of its fits; else NULL */
    lr_arena store;            /* of the arrays */
};

/* Makes a batch whose figures are still to be written. If `tiled`, it has no room for those that
   only ordinary fits give. */
linreg_status lr_batch_new(const lr_problem *problem, lr_abilities abilities, size_t fits,
                           bool tiled, linreg_batch **batch);

/* Copies a fit's figures from its model, whose k-th target is the batch's targets[k], or its k-th
   if that is NULL. If the batch needs the model it takes it, and sets it to NULL. */
linreg_status lr_batch_put_model(lr_arena *arena, linreg_batch *batch, size_t fit,
                                 const size_t *targets, linreg_model **model);

/* Writes a fit that has no figures but its number of rows. */
void lr_batch_put_blank(linreg_batch *batch, size_t fit, size_t target, size_t rows);

/* The sums of some rows' decays, and of their squares. */
typedef struct {
    double decays, squares;
} lr_decay_sums;

/* Makes a fit's figures count its effective rows. */
void lr_batch_count_decayed(const linreg_batch *batch, lr_decay_sums sums, double *figures);

/* The fit that the caller calls by a number. */
static inline size_t lr_stored_fit(const linreg_batch *batch, size_t number) {
    return batch->fit_of_row ? batch->fit_of_row[number] : number;
}

static inline double *lr_figures_at(const linreg_batch *batch, size_t fit, size_t target) {
    return batch->figures + (fit * batch->problem.targets + target) * batch->at.count;
}

/* Only an independent term has an estimate. */
static inline unsigned char *lr_states_at(const linreg_batch *batch, size_t fit, size_t target) {
    return (unsigned char *)(lr_figures_at(batch, fit, target) + batch->at.states);
}

#endif
