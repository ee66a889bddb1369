#include "rows/shares.h"

enum {
    CELLS_A_ROUND = 1 << 20 /* of each share, between two reports */
};

typedef struct {
    lr_share_step step;
    void *context;
    size_t rows, length; /* of all, and of a share */
    size_t from, to;     /* the rows of this round, within each share */
} pass;

static void do_round(void *context, size_t share, size_t worker, size_t slot) {
    (void)worker, (void)slot;
    const pass *job = context;
    const size_t start = share * job->length, end = lr_min(start + job->to, job->rows);
    for (size_t first = start + job->from; first < end; first += LR_STEP)
        job->step(job->context, share, first, lr_min(LR_STEP, end - first));
}

linreg_status lr_pass_shares(lr_arena *arena, size_t rows, size_t columns, size_t shares,
                             lr_share_step step, void *context) {
    pass job = {step, context, rows, .length = lr_round_up(lr_divide_up(rows, shares), LR_STEP)};
    const lr_loop loop = {shares, shares, do_round, .context = &job};
    for (; job.from < job.length; job.from = job.to) {
        job.to = lr_min(job.from + lr_round_up(CELLS_A_ROUND / columns + 1, LR_STEP), job.length);
        LR_TRY(lr_parallel(&loop, NULL));
        LR_TRY(lr_progress(arena, 10 * (double)((job.to - job.from) * columns)));
    }
    return LINREG_OK;
}
