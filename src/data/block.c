#include "data/block.h"

lr_frame lr_take_frame(lr_arena *arena, size_t width) {
    double *values = lr_take(arena, 2 * width, sizeof(double));
    for (size_t j = 0; values && j < width; j++) {
        values[j] = 1;
        values[width + j] = 0;
    }
    return (lr_frame){values, values ? values + width : NULL, 1};
}

size_t lr_block_rows(const lr_dataset *data) {
    const size_t width = lr_max(lr_dataset_width(data), data->design.columns);
    const size_t rows = width <= 3 ? 1024 : width <= 7 ? 512 : 256;
    const size_t most = lr_round_up(((size_t)1 << 23) / lr_max(width, 1) + 1, LR_PAD); /* 64 MiB */
    return lr_min(lr_min(rows, most), lr_max(data->rows, 1));
}

/* Columns lie an odd number of cache lines apart, so that they don't compete for the same sets. */
static lr_mat take_columns(lr_arena *arena, size_t capacity, size_t cols) {
    const size_t stride = (lr_divide_up(capacity, LR_PAD) | 1) * LR_PAD;
    return (lr_mat){lr_take(arena, stride, cols * sizeof(double)), 0, cols, stride};
}

linreg_status lr_block_init(lr_arena *arena, const lr_dataset *data, size_t capacity,
                            lr_block *block) {
    const lr_design *design = &data->design;
    *block = (lr_block){.capacity = capacity};
    block->values = take_columns(arena, capacity, lr_dataset_width(data));
    if (design->powers)
        block->low = take_columns(arena, capacity, design->features);
    if (data->weights.kind != LR_VIEW_NONE)
        block->weights = take_columns(arena, capacity, 1).values;
    if (!design->plain) {
        block->raw = take_columns(arena, capacity, design->columns);
        block->unchanged = lr_take_frame(arena, design->columns);
    }
    return arena->status;
}

static void write_powers(lr_block *block, const lr_frame *frame, const double *raw, size_t feature,
                         size_t degree) {
    for (size_t i = 0; i < block->count; i++) {
        lr_dd power = lr_dd_of(raw[i]);
        for (size_t j = feature; j < feature + degree; j++) {
            lr_col(block->values, j)[i] = power.hi * frame->scales[j] - frame->shifts[j];
            if (block->low.values)
                lr_col(block->low, j)[i] = power.lo * frame->scales[j];
            if (j + 1 < feature + degree)
                power = lr_dd_multiply(power, lr_dd_of(raw[i]));
        }
    }
}

static bool write_indicators(lr_block *block, const lr_frame *frame, const double *raw,
                             size_t feature, lr_expansion category) {
    for (size_t j = feature; j < feature + category.count; j++)
        for (size_t i = 0; i < block->count; i++)
            lr_col(block->values, j)[i] = 0 - frame->shifts[j];
    if (block->low.values)
        lr_mat_clear(lr_cols(block->low, feature, category.count));
    bool known = true;
    for (size_t i = 0; i < block->count; i++) {
        if (!lr_is_level(raw[i], category.levels)) {
            known &= block->weights && block->weights[i] == 0;
            for (size_t j = feature; j < feature + category.count; j++)
                lr_col(block->values, j)[i] = NAN;
        } else if (raw[i] >= (double)category.first_level) {
            const size_t j = feature + (size_t)raw[i] - category.first_level;
            lr_col(block->values, j)[i] = frame->scales[j] - frame->shifts[j];
        }
    }
    return known;
}

static bool expand(lr_block *block, const lr_dataset *data, const lr_frame *frame, size_t first) {
    block->raw.rows = block->count;
    lr_view_read(&data->x, first, block->unchanged.scales, block->unchanged.shifts, block->raw);
    bool known = true;
    for (size_t col = 0, feature = 0; col < data->design.columns; col++) {
        const lr_expansion expansion = lr_design_expansion(&data->design, col);
        if (expansion.levels > 0)
            known &= write_indicators(block, frame, lr_col(block->raw, col), feature, expansion);
        else
            write_powers(block, frame, lr_col(block->raw, col), feature, expansion.count);
        feature += expansion.count;
    }
    return known;
}

static void clear_row(lr_block *block, size_t row) {
    for (size_t j = 0; j < block->values.cols; j++)
        lr_col(block->values, j)[row] = 0;
    for (size_t j = 0; j < block->low.cols; j++)
        lr_col(block->low, j)[row] = 0;
    if (block->weights)
        block->weights[row] = 0;
}

bool lr_block_read(lr_block *block, const lr_dataset *data, const lr_frame *frame, size_t first,
                   size_t count) {
    const size_t features = data->design.features;
    const double no_shift = 0;
    bool known = true;
    block->first = first;
    block->count = count;
    block->values.rows = block->low.rows = lr_round_up(count, LR_PAD);
    if (block->weights)
        lr_view_read(&data->weights, first, &frame->weight_scale, &no_shift,
                     lr_mat_of(block->weights, count, 1));
    if (data->design.plain)
        lr_view_read(&data->x, first, frame->scales, frame->shifts,
                     lr_part(block->values, 0, 0, count, features));
    else
        known = expand(block, data, frame, first);
    lr_view_read(&data->y, first, frame->scales + features, frame->shifts + features,
                 lr_part(block->values, 0, features, count, data->targets));

    for (size_t i = 0; block->weights && data->has_absent_rows && i < count; i++)
        if (block->weights[i] == 0 && !lr_row_is_present(data, first + i))
            clear_row(block, i);
    for (size_t i = count; i < block->values.rows; i++)
        clear_row(block, i);
    return known;
}

void lr_block_round(lr_block *block) {
    for (size_t j = 0; j < block->low.cols; j++)
        lr_kernels()->axpy(1, lr_col(block->low, j), lr_col(block->values, j), block->count);
}

static lr_ahead view_ahead(const lr_view *view, size_t first, size_t count) {
    if (count == 0 || view->depth > 0 || (view->kind != LR_VIEW_F64 && view->kind != LR_VIEW_F32))
        return (lr_ahead){0};
    const ptrdiff_t size = view->kind == LR_VIEW_F32 ? sizeof(float) : sizeof(double);
    const char *start = (const char *)view->values + (ptrdiff_t)first * view->row_stride * size;
    const size_t row_bytes = (size_t)view->row_stride * (size_t)size;
    if (view->row_stride == 1 && view->cols > 1)
        return (lr_ahead){start, view->col_stride * size, view->cols, count * row_bytes, 0, NULL};
    if ((view->col_stride == 1 || view->cols == 1) && view->row_stride > 0 &&
        (size_t)view->row_stride <= 2 * view->cols)
        return (lr_ahead){start, 0, 1, count * row_bytes, 0, NULL};
    return (lr_ahead){0};
}

void lr_block_ahead(const lr_dataset *data, size_t first, size_t count, lr_ahead chain[3]) {
    const lr_view *views[] = {&data->x, &data->y, &data->weights};
    for (size_t v = 0, links = 0; v < 3; v++) {
        chain[links] = view_ahead(views[v], first, count);
        if (chain[links].spans > 0 && links++ > 0)
            chain[links - 2].then = &chain[links - 1];
    }
}
