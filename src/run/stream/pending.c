#include "run/stream/stream.h"

#include "rows/variables.h"

#include <stdlib.h>

enum {
    BATCH_CELLS = 1 << 14
};

/* Adding a reduction to the total costs about as much as reducing `features` dense rows, so a batch
   has the cells of twice those. Where a category is one cell, that is many more rows. */
size_t lr_batch_rows(const lr_dataset *chunk) {
    return lr_max(BATCH_CELLS, 2 * chunk->design.features * lr_dataset_width(chunk)) /
           (chunk->x.cols + chunk->targets);
}

/* The room doubles as rows come, but only as far as a batch needs. An odd number of rows keeps the
   columns from sharing cache sets. */
static linreg_status make_room(lr_pending *pending, const lr_dataset *chunk) {
    const size_t needed = pending->rows + chunk->rows, cols = chunk->x.cols + chunk->targets + 1;
    if (needed <= pending->cells.rows)
        return LINREG_OK;
    const size_t rows = lr_min(2 * needed, lr_batch_rows(chunk)) | 1;
    const lr_mat cells = lr_mat_of(lr_allocate(rows, cols * sizeof(double)), rows, cols);
    if (!cells.values)
        return LINREG_ERROR_MEMORY;
    lr_mat_copy(lr_part(pending->cells, 0, 0, pending->rows, pending->cells.cols), cells);
    free(pending->cells.values);
    pending->cells = cells;
    pending->columns = chunk->x.cols;
    return LINREG_OK;
}

/* A column that isn't used may not be readable, and becomes zeros. */
static void copy_column(const lr_dataset *chunk, size_t j, double *to) {
    const bool used = lr_use_of(&chunk->design, j) != 0;
    if (used && lr_levels_of(&chunk->design, j) == 0) {
        lr_view_read_column(&chunk->x, j, 0, chunk->rows, to);
        return;
    }
    for (size_t first = 0; first < chunk->rows; first += LR_STEP) {
        uint32_t levels[LR_STEP];
        const size_t count = lr_min(LR_STEP, chunk->rows - first);
        if (used)
            lr_read_levels(chunk, j, first, count, levels);
        for (size_t i = 0; i < count; i++)
            to[first + i] = used ? levels[i] : 0;
    }
}

/* A bad cell is refused here and now, while its place in the caller's chunk is known. */
linreg_status lr_pending_add(lr_pending *pending, const lr_dataset *chunk) {
    LR_TRY(make_room(pending, chunk));
    const size_t columns = pending->columns;
    const lr_mat to =
        lr_part(pending->cells, pending->rows, 0, chunk->rows, columns + chunk->targets);
    const bool as_is = chunk->design.plain || (lr_view_is_numeric(&chunk->x) && !chunk->by_value);
    if (as_is)
        lr_view_copy(&chunk->x, 0, 0, lr_cols(to, 0, columns));
    for (size_t j = 0; !as_is && j < columns; j++)
        copy_column(chunk, j, lr_col(to, j));
    lr_view_copy(&chunk->y, 0, 0, lr_cols(to, columns, chunk->targets));
    if (!chunk->design.plain || !lr_is_finite(to))
        LR_TRY(lr_find_bad_cell(chunk));
    lr_read_weights(chunk, 0, chunk->rows, 1, lr_col(to, to.cols));
    pending->rows += chunk->rows;
    pending->weighted |= lr_is_weighted(chunk);
    return LINREG_OK;
}

static lr_view view_of(const lr_pending *pending, size_t first, size_t cols) {
    lr_view view = lr_view_of_doubles(lr_col(pending->cells, first), pending->rows, cols);
    view.col_stride = (ptrdiff_t)pending->cells.stride;
    return view;
}

linreg_status lr_pending_give(lr_arena *arena, const lr_pending *pending, const lr_design *design,
                              lr_total *total) {
    if (pending->rows == 0)
        return LINREG_OK;
    const size_t columns = pending->columns, targets = pending->cells.cols - 1 - columns;
    lr_dataset data = {view_of(pending, 0, columns), view_of(pending, columns, targets),
                       .design = *design, .rows = pending->rows, .targets = targets};
    data.design.skip_missing = false; /* rows that were skipped have weight 0 */
    if (pending->weighted)
        data.weights = view_of(pending, columns + targets, 1);
    LR_TRY(lr_count_rows(&data, NULL));
    return lr_total_add(arena, total, &data);
}
