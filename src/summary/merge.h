/* A summary that goes on taking rows and other summaries, as streams, folds and growing windows do.
   It is a reduction with low parts, so adding to it a billion times rounds no more than once. */
#ifndef LR_MERGE_H
#define LR_MERGE_H

#include "summary/reduce.h"
#include "terms/layout.h"

enum {
    LR_BAND = 16 /* the rows that are rotated in together */
};

typedef struct {
    lr_moments moments; /* but for the norms, which the factor has, and these two sums: */
    lr_dd weight, log_weights;

    /* Column k is row k of [R Z], padded, and its low parts follow it. A row that isn't in use
       stands for zeros, and its memory is never touched. So a few very wide rows cost little. */
    lr_mat factor;
    bool *in_use;
    size_t height; /* no row from here on is in use */
    lr_dd *leftover;

    /* A reduction's gram_loss, plus 1 for each file that the summary has come through. A file
       rounds it to doubles, and independent roundings add up as squares, just as that loss does. */
    double loss;
    bool from_file; /* and unchanged since, so that its file is not counted yet */
} lr_running;

/* Each makes the summary of no rows: in a layout, in an arena, or where there was one already. */
lr_running lr_running_place(lr_layout *room, size_t features, size_t targets);
linreg_status lr_running_init(lr_arena *arena, size_t features, size_t targets, lr_running *sum);
void lr_running_clear(lr_running *sum);

/* The two have the same shape. */
void lr_running_assign(lr_running *to, const lr_running *from);

/* Adds the rows of a reduction, which may have none, and whose factor need not be triangular. The
   arena is for scratch, and after a failure the summary is of no use. */
linreg_status lr_running_merge(lr_arena *arena, lr_running *sum, const lr_reduction *part);

/* The same for a dataset that has rows present. It fails at the first bad cell. With no more than
   LR_BAND rows, a failure leaves the summary as it was. */
linreg_status lr_running_add(lr_arena *arena, lr_running *sum, const lr_dataset *data);

/* Multiplies every row's weight by the square of a factor. It leaves their logarithms. */
void lr_running_scale(lr_running *sum, lr_dd by);

/* Multiplies a column's deviations from its mean by 0 or a power of two. */
void lr_running_scale_column(lr_running *sum, size_t j, double power);

/* Gives a column another scale. */
void lr_running_rescale(lr_running *sum, size_t j, double scale);

/* A column's standard deviation, in scaled units. */
double lr_running_spread(const lr_running *sum, size_t j);

/* Rounds it to a reduction that borrows from the arena. Unless `square`, a summary of no more rows
   than features gives only the rows that its factor has in use. */
linreg_status lr_running_round(lr_arena *arena, const lr_running *sum, bool square,
                               lr_reduction *reduction);

/* Moves the ends of each column's range outwards by up to a quarter, so that neither is a cell's
   value. lr_running_add() does that, so that a summary can be saved. */
void lr_widen_ranges(lr_moments *moments);

/* Whether every cell is finite. */
static inline bool lr_is_finite(lr_mat a) {
    bool finite = true;
    for (size_t i = 0; i < a.rows; i++)
        for (size_t j = 0; j < a.cols; j++)
            finite &= isfinite(lr_col(a, j)[i]) != 0;
    return finite;
}

#endif
