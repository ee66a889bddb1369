/* A pass in which each thread keeps to one *share*: a run of the rows, with scratch of its own. */
#ifndef LR_SHARES_H
#define LR_SHARES_H

#include "base/parallel.h"
#include "rows/view.h"

/* How many shares of at least `fewest` rows the arena's run has threads for. */
static inline size_t lr_count_shares(const lr_arena *arena, size_t rows, size_t fewest) {
    const size_t threads = arena->run ? lr_min(arena->run->threads, LR_MOST_WORKERS) : 1;
    return lr_max(lr_min(threads, rows / lr_max(fewest, 1 << 16)), 1);
}

typedef void (*lr_share_step)(void *context, size_t share, size_t first, size_t count);

/* Steps through each share in order, up to LR_STEP rows at a time. The number of columns that a
   step reads sets the pace of the reports. It fails only by cancellation. */
linreg_status lr_pass_shares(lr_arena *arena, size_t rows, size_t columns, size_t shares,
                             lr_share_step step, void *context);

#endif
