/* A stream's total: the reduction of its rows, with low parts, so that adding to it a billion times
   rounds no more than adding to it once. */
#ifndef LR_TOTAL_H
#define LR_TOTAL_H

#include "run/stream/givens.h"

enum {
    LR_BAND = 16,          /* the rows that are rotated in together */
    LR_SLOW_FEATURES = 256 /* with fewer, work on a whole factor is too short to report */
};

/* One allocation, for free(). It is in scaled units, as a reduction is. */
typedef struct {
    lr_moments moments; /* their norms are not kept, since the factor has them */
    lr_givens factor;
    /* A reduction's gram_loss, plus 1 for each file that the total has come through. A file rounds
       it to doubles, and independent roundings add up as squares, just as that loss does. */
    double loss;
    bool from_file; /* and unchanged since, so that its file is not counted yet */
} lr_total;

/* Makes the total of no rows. */
linreg_status lr_total_new(size_t features, size_t targets, lr_total **total);
linreg_status lr_total_copy(const lr_total *from, lr_total **copy);
void lr_total_clear(lr_total *total);

/* In the next two the arena gives scratch and the run, and after a failure the total is spoilt. */

/* Adds the rows of a reduction, which may have none. */
linreg_status lr_total_absorb(lr_arena *arena, lr_total *total, const lr_reduction *part);

/* Adds a dataset that has rows present, or fails at its first bad cell. A failure spoils nothing if
   there are no more than LR_BAND rows. */
linreg_status lr_total_add(lr_arena *arena, lr_total *total, const lr_dataset *data);

/* Rounds a total to a reduction that borrows from the arena. Unless `square`, a total of no more
   rows than features gives only the rows that its factor has in use. */
linreg_status lr_total_round(lr_arena *arena, const lr_total *total, bool square,
                             lr_reduction *reduction);

/* Moves the ends of each column's range outwards by up to a quarter, so that neither is a cell's
   value. Every range that enters a total has been through this, and so can be saved. */
void lr_widen_ranges(lr_moments *moments);

/* Comes before any change to a total's sums. */
static inline void lr_total_count_file(lr_total *total) {
    total->loss += total->from_file;
    total->from_file = false;
}

#endif
