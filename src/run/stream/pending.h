/* Gathering small chunks of rows into batches, so that a row pays only its share of a reduction's
   fixed cost. Rows wait as copies of their cells, with a category as its level's position. */
#ifndef LR_PENDING_H
#define LR_PENDING_H

#include "rows/block.h"

/* All zeros is an empty one. */
typedef struct {
    lr_mat cells; /* [x y weights], with as many rows as there is room for */
    size_t columns, rows;
    bool weighted;
} lr_pending;

void lr_pending_free(lr_pending *pending);

/* Takes a batch that has rows present, or fails and takes none. */
typedef linreg_status (*lr_sink)(lr_arena *arena, void *context, const lr_dataset *batch);

/* Takes a chunk that has rows present. A small one waits until there are enough rows for a batch,
   and the sink gets a large one at once. After a failure the same rows are waiting as before. */
linreg_status lr_pending_add(lr_arena *arena, lr_pending *pending, const lr_dataset *chunk,
                             lr_sink sink, void *context);

/* Shows the sink the rows that are waiting, if any, and keeps them. */
linreg_status lr_pending_show(lr_arena *arena, const lr_pending *pending, const lr_design *design,
                              lr_sink sink, void *context);

static inline void lr_pending_clear(lr_pending *pending) {
    pending->rows = 0;
    pending->weighted = false;
}

bool lr_is_finite(lr_mat a);

#endif
