/* The matrix that is factored is sqrt(weight) [1 X Y], shifted by the means. Its first column takes
   out whatever the rounded means left, so the rest of the factor is that of the centred data. */
#include "linalg/linalg.h"
#include "summary/reduce.h"

typedef struct {
    const lr_dataset *data;
    lr_frame frame;
    lr_block block;
    size_t next; /* the first row not yet read */
} row_reader;

static linreg_status open_reader(lr_arena *arena, const lr_dataset *data, const lr_moments *moments,
                                 bool centred, row_reader *reader) {
    *reader = (row_reader){data, lr_moments_frame(arena, moments, centred), {0}, 0};
    return lr_block_init(arena, data, lr_block_rows(data), &reader->block);
}

/* Writes a block's present rows from row `at` of `to`, and returns how many they are. */
static size_t write_block(lr_block *block, lr_mat to, size_t at) {
    size_t count = 0;
    if (!block->weights) {
        lr_mat_copy(lr_part(block->values, 0, 0, block->count, to.cols - 1),
                    lr_part(to, at, 1, block->count, to.cols - 1));
        while (count < block->count)
            to.values[at + count++] = 1;
        return count;
    }
    lr_kernels()->take_roots(block->weights, block->values.rows);
    for (size_t j = 0; j < to.cols; j++) {
        count = 0;
        for (size_t i = 0; i < block->count; i++)
            if (block->weights[i] > 0)
                lr_col(to, j)[at + count++] =
                    block->weights[i] * (j ? lr_col(block->values, j - 1)[i] : 1);
    }
    return count;
}

/* Reads on for `count` rows or to the end, and returns the part of `to` that they filled. */
static lr_mat read_rows(row_reader *reader, size_t count, lr_mat to) {
    const size_t end = lr_min(reader->next + count, reader->data->rows);
    size_t filled = 0;
    for (; reader->next < end; reader->next += reader->block.count) {
        lr_block_read(&reader->block, reader->data, &reader->frame, reader->next,
                      lr_min(reader->block.capacity, end - reader->next));
        lr_block_round(&reader->block);
        filled += write_block(&reader->block, to, filled);
    }
    return lr_part(to, 0, 0, filled, to.cols);
}

linreg_status lr_weighted_rows(lr_arena *arena, const lr_dataset *data, const lr_moments *moments,
                               bool centred, lr_mat rows) {
    const lr_mark mark = lr_arena_mark(arena);
    row_reader reader;
    LR_TRY(open_reader(arena, data, moments, centred, &reader));
    read_rows(&reader, data->rows, rows);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Each QR update rounds the whole triangle. So the steps go in batches of about the square root of
   their number, each into a triangle of its own, and no chain of roundings is long. */
static linreg_status factor_rows(lr_arena *arena, row_reader *reader, const lr_run *run,
                                 lr_mat total, double *leftover) {
    const size_t rows = reader->data->rows;
    const size_t step = lr_min(rows, lr_max(reader->block.capacity, lr_min(4 * total.rows, 1024)));
    const size_t steps = lr_divide_up(rows, step),
                 batch_steps = lr_max(32, (size_t)sqrt((double)steps));
    const lr_mat room = lr_take_mat(arena, step + LR_PAD, total.cols);
    const lr_mat part = steps > batch_steps ? lr_take_mat(arena, total.rows, total.cols) : total;
    LR_TRY(arena->status);
    for (size_t done = 1; done <= steps; done++) {
        LR_TRY(lr_qr_update(arena, part, read_rows(reader, step, room), false, leftover));
        if (part.values != total.values && (done % batch_steps == 0 || done == steps)) {
            LR_TRY(lr_qr_update(arena, total, part, true, leftover));
            lr_mat_clear(part);
        }
        LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, done, steps));
    }
    return LINREG_OK;
}

void lr_clear_constants(lr_reduction *reduction) {
    const lr_moments *moments = &reduction->moments;
    for (size_t j = 0; j < reduction->factor.cols; j++)
        if (moments->columns[j].norm == 0)
            lr_mat_clear(lr_cols(reduction->factor, j, 1));
    for (size_t target = 0; target < moments->targets; target++)
        if (moments->columns[moments->features + target].norm == 0)
            reduction->leftover[target] = 0;
    reduction->gram_loss = 0;
}

linreg_status lr_householder(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_reduction *reduction) {
    const lr_mat factor = reduction->factor;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat total = lr_take_mat(arena, 1 + factor.rows, 1 + factor.cols);
    row_reader reader;
    LR_TRY(open_reader(arena, data, &reduction->moments, true, &reader));
    memset(reduction->leftover, 0, data->targets * sizeof(double));
    LR_TRY(factor_rows(arena, &reader, run, total, reduction->leftover));
    lr_mat_copy(lr_part(total, 1, 1, factor.rows, factor.cols), factor);
    lr_clear_constants(reduction);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_reduce_wide(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_reduction *reduction) {
    const size_t width = lr_dataset_width(data);
    LR_TRY(lr_check_factor_size(data->present, data->design.features, data->targets));
    LR_TRY(lr_measure(arena, data, run, &reduction->moments, NULL));
    const lr_mat room =
        lr_take_mat(arena, lr_round_up(data->present + LR_PAD - 1, LR_PAD), 1 + width);
    reduction->leftover = lr_take_zeros(arena, data->targets, sizeof(double));
    LR_TRY(arena->status);
    /* The factor starts at the second row, which is aligned for the kernels. */
    const lr_mat rows = {room.values + LR_PAD - 1, data->present, room.cols, room.stride};
    const lr_mat ones = {rows.values, rows.rows, 1, rows.stride};
    double tau;
    LR_TRY(lr_weighted_rows(arena, data, &reduction->moments, true, rows));
    LR_TRY(lr_qr(arena, ones, &tau, NULL));
    /* BLAS would wake its threads for this one reflector, and they spin for long afterwards. */
    ones.values[0] = 1;
    for (size_t j = 1; j <= width; j++) {
        LR_TRY(lr_progress(arena, 4 * (double)rows.rows));
        const double share = tau * lr_kernels()->dot(ones.values, lr_col(rows, j), rows.rows);
        lr_kernels()->axpy(-share, ones.values, lr_col(rows, j), rows.rows);
    }
    reduction->factor = lr_part(rows, 1, 1, data->present - 1, width);
    lr_clear_constants(reduction);
    return LINREG_OK;
}
