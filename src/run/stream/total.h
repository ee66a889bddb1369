/* A stream's total: the reduction of its rows, with low parts, so that adding to it a billion times
   rounds no more than adding to it once. */
#ifndef LR_TOTAL_H
#define LR_TOTAL_H

#include "summary/reduce.h"
#include "terms/layout.h"

/* givens.c: a triangular factor that can take rows for ever, without its rounding errors adding
   up. */

/* The [R Z] and the leftover of a reduction, with a low part for every value. */
typedef struct {
    size_t features, width;
    size_t padded; /* the width, rounded up to LR_PAD */
    /* A row that isn't in use stands for zeros, and its memory has never been touched. So a few
       rows of very many features cost little. */
    bool *in_use;
    double *cells; /* row by row: `padded` high parts, then as many low parts */
    lr_dd *leftover;
} lr_givens;

/* Places a factor, which must then be cleared. The memory need not be zeros. */
lr_givens lr_givens_place(lr_layout *room, size_t features, size_t targets);

void lr_givens_clear(lr_givens *factor);

/* The two have the same shape. */
void lr_givens_copy(const lr_givens *from, lr_givens *to);

/* Adds rows, which are the columns of `rows`, padded with zeros. It spoils them. Each puts at most
   one more row of the factor in use. */
void lr_givens_add(lr_givens *factor, lr_mat rows);

/* Multiplies one column by 0 or a power of two. */
void lr_givens_scale_column(lr_givens *factor, size_t j, double power);

/* Multiplies all of it. */
void lr_givens_scale(lr_givens *factor, lr_dd by);

double lr_givens_column_length(const lr_givens *factor, size_t j);

size_t lr_givens_rows_in_use(const lr_givens *factor);

/* Rounds it into a matrix of zeros. It is square but for its targets, or else has only the
   rows in use. */
void lr_givens_round(const lr_givens *factor, lr_mat to, double *leftover);

/* total.c */

enum {
    LR_BAND = 16,          /* the rows that are rotated in together */
    LR_SLOW_FEATURES = 256 /* with fewer, work on a whole factor is too short to report */
};

/* It is in scaled units, as a reduction is. */
typedef struct {
    lr_moments moments; /* their norms are not kept, since the factor has them */
    lr_givens factor;
    /* A reduction's gram_loss, plus 1 for each file that the total has come through. A file rounds
       it to doubles, and independent roundings add up as squares, just as that loss does. */
    double loss;
    bool from_file; /* and unchanged since, so that its file is not counted yet */
} lr_total;

/* Places a total, which must then be cleared or assigned. */
lr_total lr_total_place(lr_layout *room, size_t features, size_t targets);

/* The two have the same shape. */
void lr_total_assign(lr_total *to, const lr_total *from);

/* A copy that borrows from the arena. */
linreg_status lr_total_copy(lr_arena *arena, const lr_total *from, lr_total *copy);
void lr_total_clear(lr_total *total);

/* In the next two the arena gives scratch and the run, and after a failure the total is spoilt. */

/* Adds the rows of a reduction, which may have none. */
linreg_status lr_total_merge(lr_arena *arena, lr_total *total, const lr_reduction *part);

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

/* Whether every cell is finite. */
bool lr_is_finite(lr_mat a);

#endif
