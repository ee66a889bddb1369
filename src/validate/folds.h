/* Which rows are in which fold.

   The rows are cut into *strata* of as many rows as there are folds, and each stratum goes round
   the folds from a random first one. So a fold's rows are spread evenly, also through sorted data,
   a stretch of rows that fits in the cache serves all the folds, and no list of them is kept. */
#ifndef LR_FOLDS_H
#define LR_FOLDS_H

#include "data/dataset.h"

#include <stdint.h>

typedef struct {
    uint64_t seed;
    size_t folds, rows;
} lr_partition;

/* The folds from `first` up to but not including `end`. */
typedef struct {
    size_t first, end;
} lr_folds;

/* Refuses fewer than 2 folds, or more folds than rows. */
linreg_status lr_check_folds(const lr_partition *partition);

/* The last stratum may be short. */
static inline size_t lr_strata(const lr_partition *partition) {
    return lr_divide_up(partition->rows, partition->folds);
}

/* A place in a stratum that may have gone round once: place % folds, without the division. */
static inline size_t lr_wrap_place(const lr_partition *partition, size_t place) {
    return place < partition->folds ? place : place - partition->folds;
}

/* The place in each of some strata of the row that goes to `fold`. The next fold's comes next. */
void lr_fold_places(const lr_partition *partition, size_t fold, size_t first_stratum, size_t strata,
                    size_t *places);

/* The rows of some folds, as a dataset that borrows from the arena. They may go round past the last
   fold, so that all but fold f are f + 1 up to f + folds. */
linreg_status lr_select_folds(lr_arena *arena, const lr_dataset *data,
                              const lr_partition *partition, lr_folds folds, lr_dataset *subset);

#endif
