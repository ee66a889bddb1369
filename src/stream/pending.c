#include "stream/pending.h"

enum {
    BATCH_CELLS = 1 << 14
};

/* Merging a reduction costs about as much as reducing `features` rows, so a batch has at least
   those. An odd number keeps the waiting columns from sharing cache sets. */
static size_t batch_rows(const lr_dataset *chunk) {
    const size_t width = chunk->design.columns + chunk->targets;
    return lr_max(BATCH_CELLS / width, chunk->design.features) | 1;
}

/* Less than a batch is ever waiting, and less than a batch joins it. */
static linreg_status make_room(lr_arena *home, lr_pending *pending, const lr_dataset *chunk) {
    const size_t width = chunk->design.columns + chunk->targets + 1;
    const lr_frame unchanged = lr_take_frame(home, width);
    const lr_mat cells = lr_take_mat(home, 2 * batch_rows(chunk), width);
    LR_TRY(home->status);
    *pending = (lr_pending){.cells = cells, .unchanged = unchanged};
    return LINREG_OK;
}

static bool is_finite(lr_mat a) {
    bool finite = true;
    for (size_t j = 0; j < a.cols; j++)
        for (size_t i = 0; i < a.rows; i++)
            finite &= isfinite(lr_col(a, j)[i]) != 0;
    return finite;
}

/* A bad cell is refused here and now, while its place in the caller's chunk is known. */
static linreg_status append(lr_pending *pending, const lr_dataset *chunk) {
    const lr_mat to = lr_part(pending->cells, pending->rows, 0, chunk->rows, pending->cells.cols);
    const lr_mat weights = lr_cols(to, to.cols - 1, 1);
    const double *ones = pending->unchanged.scales, *zeros = pending->unchanged.shifts;
    const size_t columns = chunk->design.columns;
    lr_view_read(&chunk->x, 0, ones, zeros, lr_cols(to, 0, columns));
    lr_view_read(&chunk->y, 0, ones, zeros, lr_cols(to, columns, chunk->targets));
    if (chunk->weights.kind != LR_VIEW_NONE) {
        lr_view_read(&chunk->weights, 0, ones, zeros, weights);
        pending->weighted = true;
    } else {
        lr_kernels()->fill(1, weights.values, chunk->rows);
    }
    pending->rows += chunk->rows;
    pending->present += chunk->present;
    return chunk->design.plain && is_finite(to) ? LINREG_OK : lr_find_bad_cell(chunk);
}

linreg_status lr_pending_add(lr_arena *home, lr_pending *pending, const lr_dataset *chunk,
                             lr_sink sink, void *context) {
    const size_t batch = batch_rows(chunk);
    if (chunk->present == 0)
        return LINREG_OK;
    if (chunk->rows >= batch)
        return sink(context, chunk);
    if (!pending->cells.values)
        LR_TRY(make_room(home, pending, chunk));
    lr_pending grown = *pending;
    LR_TRY(append(&grown, chunk));
    if (grown.rows >= batch) {
        LR_TRY(lr_pending_show(&grown, &chunk->design, sink, context));
        lr_pending_clear(&grown);
    }
    *pending = grown;
    return LINREG_OK;
}

static linreg_matrix view_of(const lr_pending *pending, size_t first, size_t cols) {
    return linreg_strided(lr_col(pending->cells, first), pending->rows, cols, 1,
                          (ptrdiff_t)pending->cells.stride);
}

linreg_status lr_pending_show(const lr_pending *pending, const lr_design *design, lr_sink sink,
                              void *context) {
    if (pending->rows == 0)
        return LINREG_OK;
    const size_t last = pending->cells.cols - 1;
    const linreg_matrix x = view_of(pending, 0, design->columns);
    const linreg_matrix y = view_of(pending, design->columns, last - design->columns);
    const linreg_matrix weights = pending->weighted ? view_of(pending, last, 1) : linreg_none();
    lr_dataset data;
    LR_TRY(lr_dataset_open(design, &x, &y, &weights, &data));
    return sink(context, &data);
}
