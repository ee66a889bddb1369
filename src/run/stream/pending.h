/* Gathering small chunks of rows into batches, so that a row pays only its share of a reduction's
   fixed cost. Rows wait as their features, so nothing of a chunk's views outlives its call. */
#ifndef LR_PENDING_H
#define LR_PENDING_H

#include "rows/block.h"

/* All zeros is an empty one. */
typedef struct {
    lr_mat cells; /* [features targets weights], with as many rows as there is room for */
    size_t features, rows;
    bool weighted;
} lr_pending;

void lr_pending_free(lr_pending *pending);

/* Takes a batch that has rows present, or fails and takes none. */
typedef linreg_status (*lr_sink)(void *context, const lr_dataset *batch);

/* Takes a chunk that has rows present. A small one waits until there are enough rows for a batch.
   The sink gets a large one at once, and any whose features have low parts. The arena is for
   scratch alone, and after a failure the same rows are waiting as before. */
linreg_status lr_pending_add(lr_arena *arena, lr_pending *pending, const lr_dataset *chunk,
                             lr_sink sink, void *context);

/* Shows the sink the rows that are waiting, if any, and keeps them. */
linreg_status lr_pending_show(const lr_pending *pending, lr_sink sink, void *context);

static inline void lr_pending_clear(lr_pending *pending) {
    pending->rows = 0;
    pending->weighted = false;
}

/* Fills a block with rows from `first`, or fails at the chunk's first bad cell. */
linreg_status lr_read_checked(lr_block *block, const lr_dataset *chunk, const lr_frame *frame,
                              size_t first);

#endif
