/* A total takes rows by the one rule of merging (summary/merge.c). A single row brings its factor
   just the gap between the means, and a reduction brings that and the rows of its own factor. */
#include "run/stream/total.h"

lr_total lr_total_place(lr_layout *room, size_t features, size_t targets) {
    lr_column *columns = lr_place(room, features + targets, sizeof(lr_column));
    return (lr_total){.moments.columns = columns,
                      .factor = lr_givens_place(room, features, targets)};
}

void lr_total_assign(lr_total *to, const lr_total *from) {
    lr_total made = *from;
    made.moments.columns =
        memcpy(to->moments.columns, from->moments.columns, from->factor.width * sizeof(lr_column));
    made.factor = to->factor;
    lr_givens_copy(&from->factor, &made.factor);
    *to = made;
}

linreg_status lr_total_copy(lr_arena *arena, const lr_total *from, lr_total *copy) {
    lr_layout room = {NULL, 0};
    lr_total_place(&room, from->moments.features, from->moments.targets);
    room = (lr_layout){lr_take(arena, room.used, 1), 0};
    LR_TRY(arena->status);
    *copy = lr_total_place(&room, from->moments.features, from->moments.targets);
    lr_total_assign(copy, from);
    return LINREG_OK;
}

void lr_total_clear(lr_total *total) {
    const size_t features = total->factor.features, width = total->factor.width;
    *total = (lr_total){
        {features, width - features, .weight_scale = 1, .columns = total->moments.columns},
        .factor = total->factor};
    for (size_t j = 0; j < width; j++)
        total->moments.columns[j] = (lr_column){.scale = 1};
    lr_givens_clear(&total->factor);
}

linreg_status lr_total_round(lr_arena *arena, const lr_total *total, bool square,
                             lr_reduction *reduction) {
    const size_t features = total->factor.features, width = total->factor.width;
    const size_t rows =
        square || total->moments.rows > features ? features : lr_givens_rows_in_use(&total->factor);
    *reduction = (lr_reduction){total->moments, lr_take_mat(arena, rows, width),
                                lr_take(arena, width - features, sizeof(double)), total->loss};
    reduction->moments.columns = lr_take(arena, width, sizeof(lr_column));
    LR_TRY(arena->status);
    memcpy(reduction->moments.columns, total->moments.columns, width * sizeof(lr_column));
    lr_givens_round(&total->factor, reduction->factor, reduction->leftover);
    lr_measure_norms(reduction);
    return LINREG_OK;
}

/* The next number up or down whose significand is 2 bits and then a fixed tail, which is arbitrary
so that no round number has it. 0 stays. */
static double widen(double value, bool up) {
    const uint64_t step = (uint64_t)1 << 50, tail = 0x1b873593cc9e2;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const bool outwards = up == (value > 0);
    if (fabs(value) < 0x1p-1021)
        return value == 0 || !outwards ? 0 : copysign(0x1p-1021, value);
    bits = (outwards ? bits - tail + step - 1 : bits - tail) / step * step + tail;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

void lr_widen_ranges(lr_moments *moments) {
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        moments->columns[j].least = widen(moments->columns[j].least, false);
        moments->columns[j].most = widen(moments->columns[j].most, true);
    }
}

static linreg_status report(const lr_arena *arena, const lr_total *total, size_t done, size_t all) {
    if (total->factor.features < LR_SLOW_FEATURES)
        return LINREG_OK;
    return lr_report_part(arena->run, LINREG_STAGE_REDUCE, done, all);
}

/* Merges the moments, and writes their gap as the last row of a band that is yet to be added. The
   factor and the band's other rows follow any change of scale. `units` has two columns, and the
   second gets those of `part`. */
static void merge_moments(lr_total *total, const lr_moments *part, lr_mat band, lr_mat units) {
    lr_total_count_file(total);
    lr_merge_moments(&total->moments, part, lr_col(units, 0), lr_col(units, 1),
                     lr_col(band, band.cols - 1));
    for (size_t j = 0; j < units.rows; j++) {
        if (units.values[j] == 1)
            continue;
        lr_givens_scale_column(&total->factor, j, units.values[j]);
        for (size_t i = 0; i + 1 < band.cols; i++)
            lr_col(band, i)[j] *= units.values[j];
    }
}

/* Adds a factor whose column j must first be multiplied by units[j]. It reports as the last step of
   a reduction. */
static linreg_status add_factor(const lr_arena *arena, lr_total *total, lr_mat factor,
                                const double *units, lr_mat band) {
    for (size_t first = 0; first < factor.rows; first += LR_BAND) {
        const lr_mat rows = lr_cols(band, 0, lr_min(LR_BAND, factor.rows - first));
        lr_mat_clear(rows);
        for (size_t j = first; j < factor.cols; j++)
            for (size_t i = 0; i < lr_min(rows.cols, j + 1 - first); i++)
                lr_col(rows, i)[j] = lr_col(factor, j)[first + i] * units[j];
        lr_givens_add(&total->factor, rows);
        LR_TRY(report(arena, total, 1, 1));
    }
    return LINREG_OK;
}

linreg_status lr_total_merge(lr_arena *arena, lr_total *total, const lr_reduction *part) {
    const size_t features = total->factor.features, width = total->factor.width;
    if (part->moments.rows == 0)
        return LINREG_OK;
    const lr_mat band = lr_take_mat(arena, total->factor.padded, lr_min(LR_BAND, features + 1)),
                 units = lr_take_mat(arena, width, 2);
    LR_TRY(arena->status);
    merge_moments(total, &part->moments, lr_cols(band, 0, 1), units);
    total->loss = fmax(total->loss, part->gram_loss);
    const double *other = lr_col(units, 1);
    for (size_t j = features; j < width; j++) {
        lr_dd *sum = &total->factor.leftover[j - features];
        *sum = lr_dd_add(*sum, lr_dd_of(part->leftover[j - features] * other[j] * other[j]));
    }
    lr_givens_add(&total->factor, lr_cols(band, 0, 1));
    return add_factor(arena, total, part->factor, other, band);
}

bool lr_is_finite(lr_mat a) {
    bool finite = true;
    for (size_t j = 0; j < a.cols; j++)
        for (size_t i = 0; i < a.rows; i++)
            finite &= isfinite(lr_col(a, j)[i]) != 0;
    return finite;
}

/* Fills a block with rows from `first`, or fails at the first bad cell. */
static linreg_status read_checked(lr_block *block, const lr_dataset *data, const lr_frame *frame,
                                  size_t first) {
    if (lr_block_read(block, data, frame, first, lr_min(block->capacity, data->rows - first)) &&
        lr_is_finite(lr_part(block->values, 0, 0, block->count, block->values.cols)))
        return LINREG_OK;
    LR_TRY(lr_find_bad_cell(data));
    return LR_FAIL(LINREG_ERROR_LIMIT, "a feature overflows: rescale x");
}

/* Row i of a block in the caller's units, as the columns of a set of one row. */
static void describe_row(const lr_block *block, size_t i, lr_column *columns) {
    for (size_t j = 0; j < block->values.cols; j++) {
        const lr_dd value = {lr_col(block->values, j)[i],
                             j < block->low.cols ? lr_col(block->low, j)[i] : 0};
        const double scale = lr_unit_scale(value.hi), scaled = value.hi * scale;
        columns[j] = (lr_column){scale,
                                 lr_dd_scale(value, scale),
                                 0,
                                 widen(scaled, false),
                                 widen(scaled, true),
                                 lr_is_exact(value.hi)};
    }
}

static linreg_status add_singly(lr_arena *arena, lr_total *total, const lr_dataset *data) {
    const size_t width = total->factor.width, capacity = lr_min(LR_BAND, data->rows);
    const lr_frame unchanged = lr_take_frame(arena, width);
    const lr_mat room = lr_take_mat(arena, total->factor.padded, capacity),
                 units = lr_take_mat(arena, width, 2);
    lr_moments row = {.rows = 1,
                      .weight_scale = data->weight_scale,
                      .log_weights = data->log_weights,
                      .columns = lr_take(arena, width, sizeof(lr_column))};
    lr_block block;
    LR_TRY(lr_block_init(arena, data, capacity, &block));
    for (size_t first = 0; first < data->rows; first += capacity) {
        if (first > 0)
            LR_TRY(report(arena, total, first, data->rows));
        LR_TRY(read_checked(&block, data, &unchanged, first));
        lr_mat band = lr_cols(room, 0, 0);
        for (size_t i = 0; i < block.count; i++) {
            if (block.weights && block.weights[i] == 0)
                continue;
            describe_row(&block, i, row.columns);
            row.weight = (block.weights ? block.weights[i] : 1) * row.weight_scale;
            band.cols++;
            merge_moments(total, &row, band, units);
            row.log_weights = 0; /* the first row has brought those of all */
        }
        lr_givens_add(&total->factor, band);
    }
    return LINREG_OK;
}

/* A reduction has a row for each feature, so it saves nothing on fewer rows than that. */
linreg_status lr_total_add(lr_arena *arena, lr_total *total, const lr_dataset *data) {
    if (data->present <= data->design.features + LR_BAND)
        return add_singly(arena, total, data);
    lr_reduction part;
    LR_TRY(lr_reduce(arena, data, arena->run, LR_FOR_QR_DIGITS, &part));
    lr_widen_ranges(&part.moments);
    return lr_total_merge(arena, total, &part);
}
