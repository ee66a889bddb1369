/* Which rows are in which fold.

   The rows are cut into *strata* of as many rows as there are folds, and each stratum goes round
   the folds from a random first one. So a fold's rows are spread evenly, also through sorted data,
   a stretch of rows that fits in the cache serves all the folds, and no list of them is kept.
   Clusters and units are dealt in the same way, as wholes, and then each row's fold is listed. */
#ifndef LR_FOLDS_H
#define LR_FOLDS_H

#include "rows/sort.h"
#include "rows/sweep.h"
#include "rows/training.h"

#include <stdint.h>

typedef struct {
    uint64_t seed;
    size_t folds, rows;
    const uint32_t *listed; /* each row's fold; or NULL, for strata */
    lr_sorted_rows sorted;  /* by those folds */
} lr_folding;

/* The folds from `first` up to but not including `end`. */
typedef struct {
    size_t first, end;
} lr_folds;

/* Deals a training's rows into folds: by the caller's column of folds, or else by its first column
   of clusters, its units or its times. It refuses fewer than 2 folds, or more than it can fill. The
   result borrows from the arena. */
linreg_status lr_deal_folds(lr_arena *arena, const lr_training *training, size_t folds,
                            lr_folding *folding);

/* Some folds that go by strata, as the parts of a sweep. */
typedef struct {
    lr_partition partition;
    lr_folding folding;
    size_t first_fold;
} lr_fold_partition;

lr_fold_partition lr_partition_folds(const lr_folding *folding, lr_folds folds);

/* The rows of some folds, as a dataset that borrows from the arena. They may go round past the last
   fold, so that all but fold f are f + 1 up to f + folds. */
linreg_status lr_select_folds(lr_arena *arena, const lr_dataset *data, const lr_folding *folding,
                              lr_folds folds, lr_dataset *subset);

#endif
