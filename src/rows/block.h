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
    lr_mat values;       /* [features targets]; its rows are `count`, padded with zeros to LR_PAD */
    /* The low parts of the features, if there are powers, or of all the columns, if a stage has
       them; else with no values. */
    lr_mat low;
    double *weights; /* scaled, and padded with zeros; NULL if there are none */
    lr_mat scratch;  /* private: for expanding the columns */
} lr_block;

/* The rows of a block that suits the cache. It depends on the dataset's shape alone. */
size_t lr_block_rows(const lr_dataset *data);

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
