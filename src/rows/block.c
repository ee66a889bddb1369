#include "rows/block.h"

#include "rows/entries.h"
#include "rows/expand.h"

/* A block's scratch holds the rows' places and which are spoilt, and then the variables' room. */
enum {
    SHARED_COLUMNS = 2,
    SHORT_CELLS = 3328 /* 26 KiB */
};

typedef struct {
    lr_block *block;
    const lr_frame *frame;
    uint32_t *places; /* NULL for a part with no category */
} expansion;

/* Writes a product as the feature, or in each row as the one that its levels choose. */
static void store(void *context, const double *high, const double *low, size_t feature) {
    const expansion *job = context;
    const lr_block *block = job->block;
    const double *scales = job->frame->scales, *shifts = job->frame->shifts;
    if (!job->places) {
        lr_kernels()->copy(high, false, block->count, scales[feature], shifts[feature],
                           lr_col(block->values, feature));
        if (block->low.values && low)
            lr_kernels()->copy(low, false, block->count, scales[feature], 0,
                               lr_col(block->low, feature));
        else if (block->low.values)
            lr_mat_clear(lr_cols(block->low, feature, 1));
        return;
    }
    for (size_t i = 0; i < block->count; i++) {
        if (job->places[i] == LR_NO_PLACE)
            continue;
        const size_t j = feature + job->places[i];
        lr_col(block->values, j)[i] = (high ? high[i] : 1) * scales[j] - shifts[j];
        if (block->low.values && low)
            lr_col(block->low, j)[i] = low[i] * scales[j];
    }
}

/* The rows that have no level, or a bad number in a product or a function, become NaN. */
static bool expand_part(lr_block *block, const lr_dataset *data, const lr_frame *frame,
                        const lr_design_part *part) {
    expansion job = {block, frame, NULL};
    bool *spoilt = memset(lr_col(block->scratch, 1), false, block->count), sound = true,
         known = true;
    if (lr_part_has_levels(&data->design, part)) {
        job.places = (uint32_t *)block->scratch.values;
        sound = lr_read_places(data, part, block->first, block->count, job.places, spoilt);
        for (size_t j = part->first; j < part->first + part->count; j++)
            lr_kernels()->fill(0 - frame->shifts[j], lr_col(block->values, j), block->count);
        if (block->low.values)
            lr_mat_clear(lr_cols(block->low, part->first, part->count));
    }
    const lr_mat room = lr_part(block->scratch, 0, SHARED_COLUMNS, block->count,
                                block->scratch.cols - SHARED_COLUMNS);
    sound &= lr_multiply_out(data, part, block->first, room, spoilt, store, &job);
    for (size_t i = 0; !sound && i < block->count; i++) {
        known &= !spoilt[i] || (block->weights && block->weights[i] == 0);
        for (size_t j = part->first; spoilt[i] && j < part->first + part->count; j++)
            lr_col(block->values, j)[i] = NAN;
    }
    return known;
}

/* Columns that are features as they stand, and that follow each other in both. */
typedef struct {
    size_t column, feature, count;
} stretch;

static void read_stretch(lr_block *block, const lr_dataset *data, const lr_frame *frame,
                         stretch run) {
    lr_view_read_columns(&data->x, block->first, run.column, frame->scales + run.feature,
                         frame->shifts + run.feature,
                         lr_part(block->values, 0, run.feature, block->count, run.count));
    if (block->low.values)
        lr_mat_clear(lr_cols(block->low, run.feature, run.count));
}

/* Fills the features of a design that is not plain. Returns false if a row that has weight has a
   bad cell which its features may not show, such as a value that is not a level. */
static bool expand(lr_block *block, const lr_dataset *data, const lr_frame *frame) {
    const lr_design *design = &data->design;
    bool known = true;
    stretch run = {0};
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (!lr_part_is_column(design, &part)) {
            known &= expand_part(block, data, frame, &part);
        } else if (variable.column == run.column + run.count &&
                   part.first == run.feature + run.count) {
            run.count++;
        } else {
            read_stretch(block, data, frame, run);
            run = (stretch){variable.column, part.first, 1};
        }
    }
    read_stretch(block, data, frame, run);
    return known;
}

lr_frame lr_take_frame(lr_arena *arena, size_t width) {
    double *values = lr_take(arena, 2 * width, sizeof(double));
    for (size_t j = 0; values && j < width; j++) {
        values[j] = 1;
        values[width + j] = 0;
    }
    return (lr_frame){values, values ? values + width : NULL, 1};
}

size_t lr_block_rows(const lr_dataset *data) {
    const size_t width = lr_max(lr_dataset_width(data), data->design.parts);
    const size_t rows = width <= 3 ? 1024 : width <= 7 ? 512 : width <= 400 ? 256 : 384;
    const size_t most =
        width < 1 << 14 ? rows : lr_round_up(((size_t)1 << 23) / width + 1, LR_PAD); /* 64 MiB */
    return lr_min(lr_min(rows, most), lr_max(data->rows, 1));
}

size_t lr_short_block_rows(const lr_dataset *data) {
    const size_t rows = SHORT_CELLS / lr_max(lr_dataset_width(data), 1) / 64 * 64;
    return lr_min(lr_max(lr_min(rows, 512), 32), lr_block_rows(data));
}

/* Columns lie an odd number of cache lines apart, so that they don't compete for the same sets. */
static lr_mat take_columns(lr_arena *arena, size_t capacity, size_t cols) {
    const size_t stride = (lr_divide_up(capacity, LR_PAD) | 1) * LR_PAD;
    return (lr_mat){lr_take(arena, stride, cols * sizeof(double)), 0, cols, stride};
}

linreg_status lr_block_init(lr_arena *arena, const lr_dataset *data, size_t capacity,
                            lr_block *block) {
    const lr_stage *stage = data->stage;
    const lr_design *design = stage && stage->source ? stage->source : &data->design;
    const size_t width = design->features + data->targets;
    *block = (lr_block){.capacity = capacity};
    block->values = take_columns(arena, capacity, width + lr_max(stage ? stage->spare : 0, 1));
    block->values.cols = lr_dataset_width(data);
    if (stage && stage->has_low) {
        block->low = take_columns(arena, capacity, width);
        block->low.cols = block->values.cols;
    } else if (design->powers) {
        block->low = take_columns(arena, capacity, design->features);
    }
    if (lr_is_weighted(data))
        block->weights = take_columns(arena, capacity, 1).values;
    if (!design->plain)
        block->scratch =
            take_columns(arena, capacity,
                         SHARED_COLUMNS + LR_COLUMNS_A_VARIABLE * lr_max(design->highest_order, 1));
    block->scratch.rows = capacity;
    return arena->status;
}

static void clear_padding(const lr_block *block) {
    for (size_t i = block->count; i < block->values.rows; i++) {
        for (size_t j = 0; j < block->values.cols; j++)
            lr_col(block->values, j)[i] = 0;
        for (size_t j = 0; j < block->low.cols; j++)
            lr_col(block->low, j)[i] = 0;
        if (block->weights)
            block->weights[i] = 0;
    }
}

/* The targets' scales and shifts start at `y` in the frame. */
static bool read_values(lr_block *block, const lr_dataset *data, const lr_frame *frame, size_t y) {
    const size_t features = data->design.features, count = block->count;
    bool known = true;
    if (data->design.plain)
        lr_view_read(&data->x, block->first, frame->scales, frame->shifts,
                     lr_part(block->values, 0, 0, count, features));
    else
        known = expand(block, data, frame);
    lr_view_read_columns(&data->y, block->first, data->first_target, frame->scales + y,
                         frame->shifts + y,
                         lr_part(block->values, 0, features, count, data->targets));
    return known;
}

/* Reads the rows in a stage's frame, applies it, and brings its results into the reader's. */
static bool read_staged(lr_block *block, const lr_dataset *data, const lr_frame *frame) {
    const lr_stage *stage = data->stage;
    const lr_frame *own = stage->frame.scales ? &stage->frame : frame;
    lr_dataset source = *data;
    source.design = stage->source ? *stage->source : data->design;
    const size_t features = data->design.features,
                 with_low = source.design.powers ? source.design.features : 0;
    const size_t y =
        source.design.features + (own == frame ? 0 : data->first_target - stage->first_target);
    lr_block wide = *block;
    wide.values.cols = lr_dataset_width(&source);
    wide.low = with_low ? lr_cols(block->low, 0, with_low) : (lr_mat){0};
    bool known = read_values(&wide, &source, own, y);
    if (stage->has_low) {
        wide.low = lr_cols(block->low, 0, wide.values.cols);
        lr_mat_clear(lr_cols(wide.low, with_low, wide.low.cols - with_low));
    }
    clear_padding(&wide);
    known &= stage->apply(stage, &source, &wide);
    for (size_t j = 0; own != frame && j < block->values.cols; j++) {
        const size_t from = j < features ? j : y + j - features;
        const double ratio = frame->scales[j] / own->scales[from];
        const double shift =
            frame->shifts[j] - (stage->removes_shifts ? 0 : own->shifts[from] * ratio);
        if (ratio != 1 || shift != 0)
            lr_kernels()->copy(lr_col(block->values, j), false, block->count, ratio, shift,
                               lr_col(block->values, j));
        if (ratio != 1 && j < block->low.cols)
            lr_kernels()->copy(lr_col(block->low, j), false, block->count, ratio, 0,
                               lr_col(block->low, j));
    }
    return known;
}

bool lr_block_read(lr_block *block, const lr_dataset *data, const lr_frame *frame, size_t first,
                   size_t count) {
    block->first = first;
    block->count = count;
    block->values.rows = block->low.rows = lr_round_up(count, LR_PAD);
    if (block->weights)
        lr_read_weights(data, first, count, 1, block->weights);
    const bool known = data->stage ? read_staged(block, data, frame)
                                   : read_values(block, data, frame, data->design.features);
    clear_padding(block);
    if (block->weights && data->has_absent_rows) {
        lr_kernels()->clear_absent(block->values, block->weights, NULL);
        if (block->low.values)
            lr_kernels()->clear_absent(block->low, block->weights, NULL);
    }
    /* This comes last, since a row whose weight underflows is still present. */
    if (block->weights && frame->weight_scale != 1)
        lr_kernels()->copy(block->weights, false, count, frame->weight_scale, 0, block->weights);
    return known;
}

void lr_block_round(lr_block *block) {
    for (size_t j = 0; j < block->low.cols; j++)
        lr_kernels()->axpy(1, lr_col(block->low, j), lr_col(block->values, j), block->count);
}

void lr_block_ahead(const lr_dataset *data, size_t first, size_t count,
                    lr_ahead chain[LR_AHEAD_LINKS]) {
    const lr_view *views[] = {&data->x, &data->y, &data->weights};
    size_t links = 0;
    chain[0] = (lr_ahead){0};
    const bool most_unused =
        data->design.table &&
        lr_variable_count(&data->design) + data->design.node_count < data->design.columns / 2;
    for (size_t v = most_unused; v < 3; v++)
        links += lr_view_ahead(views[v], first, count, chain + links, LR_AHEAD_LINKS - links);
    for (size_t link = 1; link < links; link++)
        chain[link - 1].then = &chain[link];
}
