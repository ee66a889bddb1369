/* Adding rows to a total. For two sets of rows with weights a and b, the centred Gram matrix of
   their union is the sum of theirs plus d d^T, where d = sqrt(a b / (a + b)) times the difference
   of their means (Chan, Golub and LeVeque). So a single row brings the factor just d, and a
   reduction brings d and the rows of its own factor. Many rows are reduced first. */
#include "run/stream/pending.h"
#include "run/stream/total.h"
#include "summary/reduce.h"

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

/* Weights and columns take the scale of their largest values. */
static void share_weight_scale(lr_total *total, double weight_scale) {
    if (total->rows == 0)
        total->weight_scale = weight_scale;
    if (weight_scale >= total->weight_scale)
        return;
    const double root = sqrt(weight_scale) / sqrt(total->weight_scale);
    lr_givens_scale(&total->factor, lr_dd_of(root));
    total->weight = lr_dd_scale(lr_dd_scale(total->weight, root), root);
    total->weight_scale = weight_scale;
}

/* Makes room in column j for values from `least` to `most`, which have been multiplied by `scale`.
   Returns what turns them into the column's units. */
static double share_scale(lr_total *total, size_t j, double scale, double least, double most) {
    lr_column *column = &total->columns[j];
    if (least == 0 && most == 0)
        scale = column->scale;
    else if (scale < column->scale || lr_is_all_zero(column))
        lr_total_rescale(total, j, scale);
    const double ratio = column->scale / scale;
    least *= ratio;
    most *= ratio;
    column->least = total->rows == 0 || least < column->least ? least : column->least;
    column->most = total->rows == 0 || most > column->most ? most : column->most;
    return ratio;
}

/* Moves the means to take in others of this weight, and writes d. Starting from the heavier keeps
   the step, and so its rounding, small. */
static void join_means(lr_total *total, const lr_dd *means, double weight, double *d) {
    const bool heavier = weight > total->weight.hi;
    const double light = heavier ? total->weight.hi : weight;
    total->weight = lr_dd_add(total->weight, lr_dd_of(weight));
    const double share = light > 0 ? light / total->weight.hi : 0;
    const double root = sqrt(light * (1 - share));
    for (size_t j = 0; j < total->factor.width; j++) {
        lr_dd *mean = &total->columns[j].mean;
        const double gap = lr_dd_subtract(means[j], *mean).hi;
        d[j] = root * gap;
        *mean = heavier ? lr_dd_add(means[j], lr_dd_of(-share * gap))
                        : lr_dd_add(*mean, lr_dd_of(share * gap));
    }
}

static linreg_status report(const lr_arena *arena, const lr_total *total, size_t done, size_t all) {
    if (total->factor.features < LR_SLOW_FEATURES)
        return LINREG_OK;
    return lr_report_part(arena->run, LINREG_STAGE_REDUCE, done, all);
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

linreg_status lr_total_absorb(lr_arena *arena, lr_total *total, const lr_reduction *part) {
    const lr_moments *moments = &part->moments;
    const size_t features = moments->features, width = total->factor.width;
    if (moments->rows == 0)
        return LINREG_OK;
    const lr_mat band = lr_take_mat(arena, total->factor.padded, lr_min(LR_BAND, features + 1));
    lr_dd *means = lr_take(arena, width, sizeof(lr_dd));
    double *units = lr_take(arena, width, sizeof(double));
    LR_TRY(arena->status);
    lr_total_count_file(total);
    share_weight_scale(total, moments->weight_scale);
    const double root = sqrt(total->weight_scale) / sqrt(moments->weight_scale);
    for (size_t j = 0; j < width; j++) {
        const lr_column *column = &moments->columns[j];
        const double ratio = share_scale(total, j, column->scale, column->least, column->most);
        total->columns[j].exact = column->exact && (total->rows == 0 || total->columns[j].exact);
        means[j] = lr_dd_scale(column->mean, ratio);
        units[j] = ratio * root;
    }
    for (size_t j = features; j < width; j++) {
        lr_dd *sum = &total->factor.leftover[j - features];
        *sum = lr_dd_add(*sum, lr_dd_of(part->leftover[j - features] * units[j] * units[j]));
    }
    total->rows += moments->rows;
    total->log_weights = lr_dd_add(total->log_weights, lr_dd_of(moments->log_weights));
    total->loss = fmax(total->loss, part->gram_loss);
    join_means(total, means, moments->weight * root * root, band.values);
    lr_givens_add(&total->factor, lr_cols(band, 0, 1));
    return add_factor(arena, total, part->factor, units, band);
}

static bool is_present(const lr_block *block, size_t i) {
    return !block->weights || block->weights[i] > 0;
}

/* The block is in the caller's units, and `values` is scratch for one of its rows. */
static void add_block(lr_total *total, const lr_block *block, lr_dd *values, lr_mat band) {
    size_t count = 0;
    for (size_t i = 0; i < block->count; i++) {
        if (!is_present(block, i))
            continue;
        for (size_t j = 0; j < total->factor.width; j++) {
            const double low = j < block->low.cols ? lr_col(block->low, j)[i] : 0;
            total->columns[j].exact = (total->rows + count == 0 || total->columns[j].exact) &&
                                      lr_is_exact(lr_col(block->values, j)[i]);
            values[j] =
                lr_dd_scale((lr_dd){lr_col(block->values, j)[i], low}, total->columns[j].scale);
        }
        const double weight = block->weights ? block->weights[i] : 1;
        join_means(total, values, weight * total->weight_scale, lr_col(band, count++));
    }
    lr_givens_add(&total->factor, lr_cols(band, 0, count));
    total->rows += count;
}

static void share_block_scales(lr_total *total, const lr_block *block) {
    for (size_t j = 0; j < total->factor.width; j++) {
        const double *values = lr_col(block->values, j);
        double least = INFINITY, most = -INFINITY;
        for (size_t i = 0; i < block->count; i++) {
            least = is_present(block, i) && values[i] < least ? values[i] : least;
            most = is_present(block, i) && values[i] > most ? values[i] : most;
        }
        if (least > most)
            return; /* no row is present */
        const double scale = lr_unit_scale(most > -least ? most : least);
        share_scale(total, j, scale, widen(least * scale, false), widen(most * scale, true));
    }
}

static linreg_status add_singly(lr_arena *arena, lr_total *total, const lr_dataset *data) {
    const size_t width = total->factor.width, capacity = lr_min(LR_BAND, data->rows);
    const lr_frame unchanged = lr_take_frame(arena, width);
    const lr_mat band = lr_take_mat(arena, total->factor.padded, capacity);
    lr_dd *values = lr_take(arena, width, sizeof(lr_dd));
    lr_block block;
    LR_TRY(lr_block_init(arena, data, capacity, &block));
    for (size_t first = 0; first < data->rows; first += capacity) {
        if (first > 0)
            LR_TRY(report(arena, total, first, data->rows));
        LR_TRY(lr_read_checked(&block, data, &unchanged, first));
        lr_total_count_file(total);
        share_weight_scale(total, data->weight_scale);
        share_block_scales(total, &block);
        add_block(total, &block, values, band);
    }
    total->log_weights = lr_dd_add(total->log_weights, lr_dd_of(data->log_weights));
    return LINREG_OK;
}

/* A reduction has a row for each feature, so it saves nothing on fewer rows than that. */
linreg_status lr_total_add(lr_arena *arena, lr_total *total, const lr_dataset *data) {
    if (data->present <= data->design.features + LR_BAND)
        return add_singly(arena, total, data);
    lr_reduction part;
    LR_TRY(lr_reduce(arena, data, arena->run, LR_FOR_QR_DIGITS, &part));
    lr_widen_ranges(&part.moments);
    return lr_total_absorb(arena, total, &part);
}
