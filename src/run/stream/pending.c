#include "run/stream/pending.h"

#include <stdlib.h>

enum {
    BATCH_CELLS = 1 << 14
};

void lr_pending_free(lr_pending *pending) {
    free(pending->cells.values);
    *pending = (lr_pending){0};
}

/* Adding a reduction to the total costs about as much as reducing `features` rows, so a batch has
   at least twice those. */
static size_t batch_rows(const lr_dataset *chunk) {
    return lr_max(BATCH_CELLS / lr_dataset_width(chunk), 2 * chunk->design.features);
}

/* The room doubles as rows come, but only as far as a batch needs. An odd number of rows keeps the
   columns from sharing cache sets. */
static linreg_status make_room(lr_pending *pending, const lr_dataset *chunk) {
    const size_t needed = pending->rows + chunk->rows, cols = lr_dataset_width(chunk) + 1;
    if (needed <= pending->cells.rows)
        return LINREG_OK;
    const size_t rows = lr_min(2 * needed, batch_rows(chunk) + chunk->rows) | 1;
    const lr_mat cells = lr_mat_of(lr_allocate(rows, cols * sizeof(double)), rows, cols);
    if (!cells.values)
        return LINREG_ERROR_MEMORY;
    lr_mat_copy(lr_part(pending->cells, 0, 0, pending->rows, pending->cells.cols), cells);
    free(pending->cells.values);
    pending->cells = cells;
    pending->features = chunk->design.features;
    return LINREG_OK;
}

static bool is_finite(lr_mat a) {
    bool finite = true;
    for (size_t j = 0; j < a.cols; j++)
        for (size_t i = 0; i < a.rows; i++)
            finite &= isfinite(lr_col(a, j)[i]) != 0;
    return finite;
}

linreg_status lr_read_checked(lr_block *block, const lr_dataset *chunk, const lr_frame *frame,
                              size_t first) {
    const size_t count = lr_min(block->capacity, chunk->rows - first);
    if (lr_block_read(block, chunk, frame, first, count) &&
        is_finite(lr_part(block->values, 0, 0, count, block->values.cols)))
        return LINREG_OK;
    LR_TRY(lr_find_bad_cell(chunk));
    return LR_FAIL(LINREG_ERROR_LIMIT, "a feature overflows: rescale x");
}

static linreg_status read_by_blocks(lr_arena *arena, const lr_dataset *chunk, const lr_frame *frame,
                                    lr_mat to) {
    lr_block block;
    LR_TRY(lr_block_init(arena, chunk, lr_block_rows(chunk), &block));
    for (size_t first = 0; first < chunk->rows; first += block.count) {
        LR_TRY(lr_read_checked(&block, chunk, frame, first));
        lr_mat_copy(lr_part(block.values, 0, 0, block.count, to.cols),
                    lr_part(to, first, 0, block.count, to.cols));
    }
    return LINREG_OK;
}

/* Plain columns need no block, which would double the cost of a single row. */
static bool read_plainly(const lr_dataset *chunk, const lr_frame *frame, lr_mat to) {
    const size_t features = chunk->design.features;
    if (!chunk->design.plain || chunk->has_absent_rows)
        return false;
    lr_view_read(&chunk->x, 0, frame->scales, frame->shifts, lr_cols(to, 0, features));
    lr_view_read(&chunk->y, 0, frame->scales, frame->shifts, lr_cols(to, features, chunk->targets));
    return is_finite(to);
}

/* A bad cell is refused here and now, while its place in the caller's chunk is known. */
static linreg_status append(lr_arena *arena, lr_pending *pending, const lr_dataset *chunk) {
    const size_t width = lr_dataset_width(chunk);
    const lr_mat to = lr_part(pending->cells, pending->rows, 0, chunk->rows, width);
    const lr_frame unchanged = lr_take_frame(arena, width);
    LR_TRY(arena->status);
    if (!read_plainly(chunk, &unchanged, to))
        LR_TRY(read_by_blocks(arena, chunk, &unchanged, to));
    lr_read_weights(chunk, 0, chunk->rows, 1, lr_col(to, width));
    pending->rows += chunk->rows;
    pending->weighted |= lr_is_weighted(chunk);
    return LINREG_OK;
}

linreg_status lr_pending_add(lr_arena *arena, lr_pending *pending, const lr_dataset *chunk,
                             lr_sink sink, void *context) {
    const size_t batch = batch_rows(chunk);
    if (chunk->rows >= batch || chunk->design.powers || chunk->design.features == 0)
        return sink(context, chunk);
    LR_TRY(make_room(pending, chunk));
    lr_pending grown = *pending;
    LR_TRY(append(arena, &grown, chunk));
    if (grown.rows >= batch) {
        LR_TRY(lr_pending_show(&grown, sink, context));
        lr_pending_clear(&grown);
    }
    *pending = grown;
    return LINREG_OK;
}

static linreg_matrix view_of(const lr_pending *pending, size_t first, size_t cols) {
    return linreg_strided(lr_col(pending->cells, first), pending->rows, cols, 1,
                          (ptrdiff_t)pending->cells.stride);
}

linreg_status lr_pending_show(const lr_pending *pending, lr_sink sink, void *context) {
    if (pending->rows == 0)
        return LINREG_OK;
    const size_t features = pending->features, last = pending->cells.cols - 1;
    const linreg_matrix x = view_of(pending, 0, features);
    const linreg_matrix y = view_of(pending, features, last - features);
    const linreg_matrix weights = pending->weighted ? view_of(pending, last, 1) : linreg_none();
    lr_design plain = {.columns = features, .degree = 1};
    lr_dataset data;
    LR_TRY(lr_design_complete(&plain));
    lr_arena arena;
    lr_arena_init(&arena);
    linreg_status status = lr_open_dataset(&arena, &plain, &x, &y, &weights, &data);
    if (status == LINREG_OK)
        status = sink(context, &data);
    lr_arena_free(&arena);
    return status;
}
