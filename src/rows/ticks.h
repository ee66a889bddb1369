/* Finding the distinct values of integer ids that lie close together, by ticking them off. */
#ifndef LR_TICKS_H
#define LR_TICKS_H

#include "rows/dataset.h"

#include <stdatomic.h>

typedef struct {
    size_t column;
    lr_id_type type;
    uint64_t least; /* the key of the first tick */
    size_t span;
    atomic_bool *ticks;
    atomic_bool failed; /* the column holds text, or a cell that has no tick */
} lr_ticks;

/* Ticks off the present rows of several columns in one pass. Each needs only its `column`. */
linreg_status lr_tick_off(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                          lr_ticks *columns, size_t count);

#endif
