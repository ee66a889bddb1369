/* Reading a dataset as blocks of design rows. Layouts, floats, sparse rows, selections, powers and
   categories end here: the same values give the same block, and so the same bits in a fit. */
#ifndef LR_BLOCK_H
#define LR_BLOCK_H

#include "kernels/kernels.h"
#include "rows/dataset.h"

/* The coordinates that blocks are read in: column j of [features targets] becomes
   value * scales[j] - shifts[j]. Scales are powers of two, so that only the shift can round. */
typedef struct {
    double *scales, *shifts;
    double weight_scale;
} lr_frame;

/* A frame that changes nothing. Check the arena's status before using it. */
lr_frame lr_take_frame(lr_arena *arena, size_t width);

typedef struct {
    size_t capacity;
    size_t first, count; /* the rows read */
    /* [features targets], with room for one column more. Its rows are `count`, padded with zeros to
     * LR_PAD. */
    lr_mat values;
    /* The low parts of the features, if there are powers, or of all the columns, if a stage has
       them; else with no values. */
    lr_mat low;
    double *weights; /* scaled, and padded with zeros; NULL if there are none */
    lr_mat scratch;  /* private: for expanding the columns */
    lr_mat room;     /* its reader's scratch, if lr_sweep_room() has given it any */
} lr_block;

/* A stage changes the rows on their way into a block, so that all that reads blocks works on the
   changed rows. Taking out absorbed effects is one, and fitting endogenous features another. */
typedef struct lr_stage {
    /* Changes a block in place, and its low parts if it has any. Any thread can call it. Returns
       false at a value that it can't use. */
    bool (*apply)(const struct lr_stage *stage, const lr_dataset *data, lr_block *block);
    /* NULL, or the design that rows are read by, if it has more features than the stage leaves. */
    const lr_design *source;
    /* The coordinates that it works in, for the source's features and all the targets. With no
       scales, they are the reader's own. */
    lr_frame frame;
    size_t first_target; /* the column of y that the frame's targets start at */
    size_t spare;        /* columns that it needs in a block, after those of the source */
    bool removes_shifts; /* the frame's shifts cancel in its results */
    bool has_low;        /* blocks have low parts for all their columns, the targets too */

    /* For each feature and target, in the caller's units. `means` is NULL if the stage keeps them.
     */
    const double *means; /* before the stage */
    const double *sizes; /* the root mean square before the stage, which sets its rounding error */
    const double *spreads;    /* the same about the mean, if there is an intercept */
    const double *errors;     /* a bound on the root mean square of the stage's own error */
    struct lr_within *within; /* the absorbed effects that it takes out; or NULL */
} lr_stage;

/* The rows of a block that suits the cache. It depends on the dataset's shape alone. */
size_t lr_block_rows(const lr_dataset *data);

/* The same for a pass that does little to each cell. Its blocks should stay in the first cache,
   beside the memory that they are copied from. */
size_t lr_short_block_rows(const lr_dataset *data);

/* Makes room for `capacity` rows. */
linreg_status lr_block_init(lr_arena *arena, const lr_dataset *data, size_t capacity,
                            lr_block *block);

/* Reads `count` rows from `first`. A row of weight 0 becomes all zeros, and a value that is not a
   level of its category becomes NaN. Any thread can call it. Returns false if there was such a
   value. */
bool lr_block_read(lr_block *block, const lr_dataset *data, const lr_frame *frame, size_t first,
                   size_t count);

/* Adds the low parts into the values, for work that is done in plain double. After the shift they
   can be much more than a rounding error. */
void lr_block_round(lr_block *block);

enum {
    LR_AHEAD_LINKS = 16
};

/* Links the memory that reading `count` rows from `first` will touch, starting at chain[0]. */
void lr_block_ahead(const lr_dataset *data, size_t first, size_t count,
                    lr_ahead chain[LR_AHEAD_LINKS]);

#endif
