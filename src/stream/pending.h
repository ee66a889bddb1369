/* Gathering small chunks of rows into batches. A reduction has a fixed cost and a fixed rounding
   error, and this way a single row pays only its share of them. */
#ifndef LR_PENDING_H
#define LR_PENDING_H

#include "data/block.h"

/* All zeros is an empty one. */
typedef struct {
    lr_mat cells;       /* [x y weights], with as many rows as there is room for */
    lr_frame unchanged; /* for reading into it */
    size_t rows, present;
    bool weighted;
} lr_pending;

/* Takes a batch that has rows present, or fails and takes none. */
typedef linreg_status (*lr_sink)(void *context, const lr_dataset *batch);

/* Hands a large chunk to the sink. A small one waits until there are enough rows for a batch, in
   room that comes from `home` when it is first needed. After a failure all is as it was. */
linreg_status lr_pending_add(lr_arena *home, lr_pending *pending, const lr_dataset *chunk,
                             lr_sink sink, void *context);

/* Shows the sink the rows that are waiting, if any, and keeps them. */
linreg_status lr_pending_show(const lr_pending *pending, const lr_design *design, lr_sink sink,
                              void *context);

static inline void lr_pending_clear(lr_pending *pending) {
    pending->rows = pending->present = 0;
    pending->weighted = false;
}

#endif
