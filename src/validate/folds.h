/* Which rows are in which fold.

   The rows are cut into *runs* of as many rows as there are folds, and each run is dealt round the
   folds from a random first one. So a fold's rows are spread evenly, also through sorted data, a
   stretch of rows that fits in the cache serves all the folds, and no list of them is kept. */
#ifndef LR_FOLDS_H
#define LR_FOLDS_H

#include "data/dataset.h"

#include <stdint.h>

typedef struct {
    uint64_t seed;
    size_t folds, rows;
} lr_deal;

/* The folds from `first` up to but not including `end`. */
typedef struct {
    size_t first, end;
} lr_folds;

/* Refuses fewer than 2 folds, or more folds than rows. */
linreg_status lr_check_deal(const lr_deal *deal);

/* The last run may be short. */
static inline size_t lr_deal_runs(const lr_deal *deal) {
    return lr_divide_up(deal->rows, deal->folds);
}

/* A place in a run that may have gone round once: place % folds, without the division. */
static inline size_t lr_deal_wrap(const lr_deal *deal, size_t place) {
    return place < deal->folds ? place : place - deal->folds;
}

/* The place in each of some runs of the row that goes to `fold`. The next fold's comes next. */
void lr_deal_places(const lr_deal *deal, size_t fold, size_t first_run, size_t runs,
                    size_t *places);

/* The rows of some folds, as a dataset that borrows from the arena. They may go round past the last
   fold, so that all but fold f are f + 1 up to f + folds. */
linreg_status lr_select_folds(lr_arena *arena, const lr_dataset *data, const lr_deal *deal,
                              lr_folds folds, lr_dataset *subset);

#endif
