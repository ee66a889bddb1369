/* The first pass over the data: each column's mean and spread, and if wanted the Gram matrix.

   Everything in this folder works in *scaled units*. Column j of [features targets] is multiplied
   by a power of two, columns[j].scale, that brings its largest values near 1, and the weights by
   another, so that no square overflows or underflows. A coefficient in scaled units is the
   caller's times the target's scale over the feature's. */
#ifndef LR_MOMENTS_H
#define LR_MOMENTS_H

#include "rows/sweep.h"
#include "summary/tolerances.h"

typedef struct {
    double scale;
    lr_dd mean;
    double norm;        /* sqrt(sum of weight * (value - mean)^2); exactly 0 for a constant */
    double least, most; /* bounds on the values, to within rounding */
    bool exact;         /* see lr_is_exact() */
} lr_column;

typedef struct lr_moments {
    size_t features, targets;
    uint64_t rows;         /* of positive weight */
    double weight_scale;   /* a power of 4 */
    double weight;         /* the sum of the scaled weights */
    double log_weights;    /* the sum of the logarithms of the caller's weights */
    lr_column *columns;    /* the features, then the targets */
    const lr_stage *stage; /* that the rows have been through; or NULL */
    /* NULL; or if a loss has reweighted the rows, their moments under the caller's weights. Those
       give a penalty its count of rows and its spreads. */
    const struct lr_moments *original;
    const double *spreads; /* NULL; or with origins, those that a standardised penalty sees */
    bool merged;           /* they are a running summary's, whose factor is solved without dgels */
} lr_moments;

/* The weighted products of the centred columns. */
typedef struct {
    lr_mat products;     /* features x (features + targets); only on and above the diagonal */
    double cancellation; /* at least 1: how much centring has magnified their rounding errors */
} lr_gram;

/* Measures a dataset that has rows present, or fails at its first bad cell. `gram` may be NULL.
   The results borrow from the arena. */
linreg_status lr_measure(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                         lr_moments *moments, lr_gram *gram);

/* An *accumulator* is the visitor of that pass, for a caller that measures several parts of a
   dataset at once and reads their blocks itself, in a frame from lr_guess_frame(). It borrows from
   the arena. */
linreg_status lr_accumulator_init(lr_arena *arena, const lr_dataset *data, size_t slots,
                                  lr_visitor *accumulator);

/* Gives what an accumulator has seen, once, without `log_weights`; or fails at the dataset's first
   bad cell. Unless it is `*sound`, the part had too few rows for a Gram matrix or the frame didn't
   suit it. */
linreg_status lr_accumulator_read(lr_arena *arena, const lr_visitor *accumulator,
                                  const lr_dataset *data, const lr_frame *frame,
                                  lr_moments *moments, lr_gram *gram, bool *sound);

/* Whether a value shows that its column has not been rounded: it is a whole number, though small
   enough to have had a fraction. Such are timestamps in microseconds, of which a difference of 1 is
   data and not noise. Under 2^36 the rounding is too small to matter, and nothing is claimed. */
static inline bool lr_is_exact(double value) {
    return fabs(value) >= 0x1p36 && fabs(value) < 0x1p52 && value == (double)(int64_t)value;
}

/* Marks the columns whose first rows that are present all pass lr_is_exact(). */
linreg_status lr_mark_exact(lr_arena *arena, const lr_dataset *data, const lr_moments *moments);

/* A column of zeros has no scale of its own. */
static inline bool lr_is_all_zero(const lr_column *column) {
    return column->least == 0 && column->most == 0;
}

/* Gives a column another scale, and returns the ratio. Its norm is lost. */
static inline double lr_rescale_column(lr_column *column, double scale) {
    const double ratio =
        scale == column->scale || lr_is_all_zero(column) ? 1 : scale / column->scale;
    *column = (lr_column){scale,
                          lr_dd_scale(column->mean, ratio),
                          0,
                          column->least * ratio,
                          column->most * ratio,
                          column->exact};
    return ratio;
}

/* The length of a column about its mean, or without an intercept about 0. */
static inline double lr_column_length(const lr_moments *moments, size_t j, bool intercept) {
    const lr_column *column = &moments->columns[j];
    const double mean = column->mean.hi;
    return intercept ? column->norm
                     : sqrt(column->norm * column->norm + moments->weight * mean * mean);
}

/* One of a stage's root mean squares, as a length in scaled units. */
static inline double lr_staged_length(const lr_moments *moments, const double *figures, size_t j) {
    return figures[j] * moments->columns[j].scale * sqrt(moments->weight);
}

/* The length that rounding alone can give to a combination of a column with others, from its length
   about 0 and its length as it is fitted. A column no longer than this is constant. */
double lr_rank_noise(size_t features, double length_from_zero, double length);

static inline double lr_column_noise(const lr_moments *moments, size_t j, bool intercept) {
    const double from_zero =
        moments->stage ? lr_staged_length(moments, moments->stage->sizes, j)
                       : lr_column_length(moments, j, intercept && moments->columns[j].exact);
    return lr_rank_noise(moments->features, from_zero, lr_column_length(moments, j, intercept));
}

static inline bool lr_column_varies(const lr_moments *moments, size_t j, bool intercept) {
    return lr_column_length(moments, j, intercept) > lr_column_noise(moments, j, intercept);
}

/* Chooses the frame of a first pass: it guesses each column's scale and centre from a few rows.
   `block` is scratch. The shifts are values that the columns really hold, so a constant column
   reads as exact zeros. To shift `exactly` is to shift only the columns that seem so far from 0
   that it won't round. */
linreg_status lr_guess_frame(lr_arena *arena, const lr_dataset *data, lr_block *block, bool exactly,
                             lr_frame *frame);

/* Widens a total's range to hold a part's, and clears the part. */
static inline void lr_move_range(lr_tally *from, lr_tally *to) {
    to->least = from->least < to->least ? from->least : to->least;
    to->most = from->most > to->most ? from->most : to->most;
    *from = (lr_tally){0};
}

/* Rescales column j if a pass showed that its squares could overflow or underflow, and says whether
   it did. */
bool lr_mend_scale(lr_frame *frame, size_t j, const lr_tally *tally);

/* The frame of scaled units, shifted by the means (to the nearest double) if `centred`. Check the
   arena's status before using it. */
lr_frame lr_moments_frame(lr_arena *arena, const lr_moments *moments, bool centred);

#endif
