/* For two sets of rows with weights a and b, the centred Gram matrix of their union is the sum of
   theirs plus d d^T, where d = sqrt(a b / (a + b)) times the difference of their means (Chan, Golub
   and LeVeque). So a single row brings the factor just d, and a reduction brings d and the rows of
   its own factor.

   Rows enter the factor by Givens rotations (Golub and Van Loan, "Matrix Computations", 6.5.3). For
   each k in turn, a rotation with row k of the factor zeroes the new row's kth value. What is left
   of its targets goes to the leftover. In plain doubles each new row would round the whole factor,
   and after n rows a column that depends on others would stand sqrt(n) roundings or more away from
   them. Here the factor keeps what each addition rounds off, so a row brings only errors of its own
   size. */
#include "summary/merge.h"

#include "kernels/rotations.h"

/* A value below this has no square to speak of, beside columns whose largest values are near 1. */
static const double negligible = 0x1p-500;

static size_t width_of(const lr_running *sum) {
    return sum->moments.features + sum->moments.targets;
}

/* The kernels work on whole vectors, so row k is kept from here. Nothing reads the values that this
   puts before the diagonal. */
static size_t start_of(size_t k) {
    return k / LR_PAD * LR_PAD;
}

static double *low_of(const lr_running *sum, size_t k) {
    return lr_col(sum->factor, k) + sum->factor.rows;
}

linreg_status lr_reduction_init(lr_arena *arena, size_t features, size_t targets,
                                lr_reduction *reduction) {
    LR_TRY(lr_check_factor_size(features, features, targets));
    *reduction =
        (lr_reduction){.moments = {.features = features, .targets = targets, .weight_scale = 1}};
    reduction->moments.columns = lr_take(arena, features + targets, sizeof(lr_column));
    reduction->factor = lr_take_mat(arena, features, features + targets);
    reduction->leftover = lr_take_zeros(arena, targets, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < features + targets; j++)
        reduction->moments.columns[j] = (lr_column){.scale = 1};
    return LINREG_OK;
}

lr_running lr_running_place(lr_layout *room, size_t features, size_t targets) {
    const size_t padded = lr_round_up(features + targets, LR_PAD);
    lr_running sum = {.moments = {.features = features, .targets = targets}};
    sum.moments.columns = lr_place(room, features + targets, sizeof(lr_column));
    sum.in_use = lr_place(room, features, sizeof(bool));
    sum.leftover = lr_place(room, targets, sizeof(lr_dd));
    double *cells = lr_place(room, 2 * features * padded + LR_PAD, sizeof(double));
    if (cells) { /* no vector should straddle two cache lines */
        cells += -(uintptr_t)cells / sizeof(double) % LR_PAD;
        sum.factor = (lr_mat){cells, padded, features, 2 * padded};
        lr_running_clear(&sum);
    }
    return sum;
}

linreg_status lr_running_init(lr_arena *arena, size_t features, size_t targets, lr_running *sum) {
    LR_TRY(lr_check_factor_size(features, features, targets));
    lr_layout room = {NULL, 0};
    lr_running_place(&room, features, targets);
    room = (lr_layout){lr_take(arena, room.used, 1), 0};
    *sum = lr_running_place(&room, features, targets);
    return arena->status;
}

void lr_running_clear(lr_running *sum) {
    const lr_moments none = {.features = sum->moments.features,
                             .targets = sum->moments.targets,
                             .weight_scale = 1,
                             .columns = sum->moments.columns};
    *sum = (lr_running){none, .factor = sum->factor, sum->in_use, .leftover = sum->leftover};
    for (size_t j = 0; j < width_of(sum); j++)
        none.columns[j] = (lr_column){.scale = 1};
    memset(sum->in_use, false, none.features * sizeof(bool));
    memset(sum->leftover, 0, none.targets * sizeof(lr_dd));
}

void lr_running_assign(lr_running *to, const lr_running *from) {
    lr_running made = *from;
    made.moments.columns =
        memcpy(to->moments.columns, from->moments.columns, width_of(to) * sizeof(lr_column));
    made.in_use = memcpy(to->in_use, from->in_use, to->moments.features * sizeof(bool));
    made.leftover = memcpy(to->leftover, from->leftover, to->moments.targets * sizeof(lr_dd));
    made.factor = to->factor;
    for (size_t k = 0; k < from->height; k++)
        if (from->in_use[k])
            memcpy(lr_col(to->factor, k), lr_col(from->factor, k),
                   to->factor.stride * sizeof(double));
    *to = made;
}

linreg_status lr_running_round(lr_arena *arena, const lr_running *sum, bool square,
                               lr_reduction *reduction) {
    const size_t features = sum->moments.features, width = width_of(sum);
    const lr_kernel_set *kernels = lr_kernels();
    size_t rows = 0;
    for (size_t k = 0; k < features; k++)
        rows += sum->in_use[k] || square || sum->moments.rows > features;
    *reduction = (lr_reduction){sum->moments, lr_take_mat(arena, rows, width),
                                lr_take(arena, width - features, sizeof(double)), sum->loss};
    lr_column *columns = reduction->moments.columns = lr_take(arena, width, sizeof *columns);
    LR_TRY(arena->status);
    reduction->moments.merged = true;
    reduction->moments.weight = sum->weight.hi;
    reduction->moments.log_weights = sum->log_weights.hi;
    for (size_t k = 0, i = 0; k < sum->height; i += sum->in_use[k++] || rows == features)
        for (size_t j = k; sum->in_use[k] && j < width; j++)
            lr_col(reduction->factor, j)[i] = lr_col(sum->factor, k)[j];
    for (size_t j = 0; j < width; j++) {
        const double *column = lr_col(reduction->factor, j);
        double squares = kernels->dot(column, column, lr_min(j + 1, rows));
        if (j >= features)
            squares += reduction->leftover[j - features] = sum->leftover[j - features].hi;
        columns[j] = sum->moments.columns[j];
        columns[j].norm = sqrt(squares);
    }
    return LINREG_OK;
}

double lr_running_spread(const lr_running *sum, size_t j) {
    double squares = j < sum->moments.features ? 0 : sum->leftover[j - sum->moments.features].hi;
    for (size_t k = 0; k < lr_min(j + 1, sum->height); k++)
        if (sum->in_use[k])
            squares += lr_col(sum->factor, k)[j] * lr_col(sum->factor, k)[j];
    return sqrt(squares / sum->weight.hi);
}

/* Scaling. */

static void count_file(lr_running *sum) {
    sum->loss += sum->from_file;
    sum->from_file = false;
}

void lr_running_scale(lr_running *sum, lr_dd by) {
    const lr_rotation_set *kernels = lr_rotations();
    count_file(sum);
    sum->weight = lr_dd_multiply(lr_dd_multiply(sum->weight, by), by);
    for (size_t k = 0; k < sum->height; k++)
        if (sum->in_use[k])
            kernels->multiply(by, lr_col(sum->factor, k) + start_of(k),
                              low_of(sum, k) + start_of(k), sum->factor.rows - start_of(k));
    for (size_t target = 0; target < sum->moments.targets; target++)
        sum->leftover[target] = lr_dd_multiply(lr_dd_multiply(sum->leftover[target], by), by);
}

void lr_running_scale_column(lr_running *sum, size_t j, double power) {
    for (size_t k = 0; k < lr_min(j + 1, sum->height); k++) {
        if (!sum->in_use[k])
            continue;
        lr_col(sum->factor, k)[j] *= power;
        low_of(sum, k)[j] *= power;
    }
    if (j < sum->moments.features)
        return;
    lr_dd *leftover = &sum->leftover[j - sum->moments.features];
    *leftover = lr_dd_scale(lr_dd_scale(*leftover, power), power);
}

void lr_running_rescale(lr_running *sum, size_t j, double scale) {
    const double ratio = lr_rescale_column(&sum->moments.columns[j], scale);
    if (ratio != 1)
        lr_running_scale_column(sum, j, ratio);
}

/* Weights take the scale of the largest. */
static void share_weight_scale(lr_running *sum, double scale) {
    count_file(sum);
    if (sum->moments.rows > 0 && scale < sum->moments.weight_scale)
        lr_running_scale(sum, lr_dd_of(sqrt(scale) / sqrt(sum->moments.weight_scale)));
    if (sum->moments.rows == 0 || scale < sum->moments.weight_scale)
        sum->moments.weight_scale = scale;
}

/* So do columns. This takes in the range of other rows, and returns what turns their units into the
   summary's. */
static double share_scale(lr_running *sum, size_t j, lr_column other) {
    lr_column *own = &sum->moments.columns[j];
    const bool empty = sum->moments.rows == 0;
    if (!lr_is_all_zero(&other) && (other.scale < own->scale || lr_is_all_zero(own)))
        lr_running_rescale(sum, j, other.scale);
    const double ratio = lr_rescale_column(&other, own->scale);
    own->least = empty || other.least < own->least ? other.least : own->least;
    own->most = empty || other.most > own->most ? other.most : own->most;
    own->exact = other.exact && (empty || own->exact);
    return ratio;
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

/* Adding. */

/* Takes in the means of rows of some weight, and writes d. Moving from the heavier mean keeps the
   step, and so its rounding, small. */
static void join_means(lr_running *sum, const lr_dd *means, double weight, double *d) {
    const bool heavier = weight > sum->weight.hi;
    const double light = heavier ? sum->weight.hi : weight;
    sum->weight = lr_dd_add(sum->weight, lr_dd_of(weight));
    const double share = light > 0 ? light / sum->weight.hi : 0, root = sqrt(light * (1 - share));
    for (size_t j = 0; j < width_of(sum); j++) {
        lr_dd *mean = &sum->moments.columns[j].mean;
        const double gap = lr_dd_subtract(means[j], *mean).hi;
        d[j] = root * gap;
        *mean = heavier ? lr_dd_add(means[j], lr_dd_of(-share * gap))
                        : lr_dd_add(*mean, lr_dd_of(share * gap));
    }
}

/* Rotates in the rows that are the columns of `band`. They all meet one row of the factor before
   the next, while that is in the cache. A row that finds an unused one takes its place. */
static void rotate_in(lr_running *sum, lr_mat band) {
    const lr_rotation_set *kernels = lr_rotations();
    const size_t features = sum->moments.features, bytes = band.rows * sizeof(double);
    for (size_t k = 0; k < features; k++)
        for (size_t i = 0; i < band.cols; i++) {
            double *row = lr_col(band, i);
            if (fabs(row[k]) < negligible)
                continue;
            if (sum->in_use[k]) {
                kernels->rotate(lr_col(sum->factor, k), low_of(sum, k), row, k, band.rows);
                continue;
            }
            memcpy(lr_col(sum->factor, k), row, bytes);
            memset(low_of(sum, k), 0, bytes);
            memset(row, 0, bytes);
            sum->in_use[k] = true;
            sum->height = lr_max(sum->height, k + 1);
        }
    for (size_t target = 0; target < sum->moments.targets; target++)
        for (size_t i = 0; i < band.cols; i++) {
            const double left = lr_col(band, i)[features + target];
            sum->leftover[target] = lr_dd_add(sum->leftover[target], lr_dd_of(left * left));
        }
}

/* A rotation takes 8 operations for each value. */
static double band_operations(const lr_running *sum) {
    return 8.0 * LR_BAND * (double)(sum->moments.features * width_of(sum));
}

linreg_status lr_running_merge(lr_arena *arena, lr_running *sum, const lr_reduction *part) {
    const size_t features = sum->moments.features, width = width_of(sum);
    const lr_moments *moments = &part->moments;
    if (moments->rows == 0)
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat room = lr_take_mat(arena, sum->factor.rows, lr_min(LR_BAND, features + 1));
    lr_dd *means = lr_take(arena, width, sizeof *means);
    double *units = lr_take(arena, width, sizeof *units);
    LR_TRY(arena->status);
    share_weight_scale(sum, moments->weight_scale);
    const double root = sqrt(sum->moments.weight_scale) / sqrt(moments->weight_scale);
    for (size_t j = 0; j < width; j++) {
        const double ratio = share_scale(sum, j, moments->columns[j]);
        means[j] = lr_dd_scale(moments->columns[j].mean, ratio);
        units[j] = ratio * root;
    }
    for (size_t j = features; j < width; j++)
        sum->leftover[j - features] =
            lr_dd_add(sum->leftover[j - features],
                      lr_dd_of(part->leftover[j - features] * units[j] * units[j]));
    sum->moments.rows += moments->rows;
    sum->loss = fmax(sum->loss, part->gram_loss);
    sum->log_weights = lr_dd_add(sum->log_weights, lr_dd_of(moments->log_weights));
    join_means(sum, means, moments->weight * root * root, room.values);
    rotate_in(sum, lr_cols(room, 0, 1));
    for (size_t first = 0; first < part->factor.rows; first += LR_BAND) {
        const lr_mat band = lr_cols(room, 0, lr_min(LR_BAND, part->factor.rows - first));
        LR_TRY(lr_progress(arena, band_operations(sum)));
        for (size_t j = 0; j < width; j++)
            for (size_t i = 0; i < band.cols; i++)
                lr_col(band, i)[j] = lr_col(part->factor, j)[first + i] * units[j];
        rotate_in(sum, band);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Takes in the range of a column in some of its rows. Once a summary has many, that is seldom new.
 */
static void share_range(lr_running *sum, size_t j, const double *values, const size_t *rows,
                        size_t count) {
    const lr_column *own = &sum->moments.columns[j];
    double least = values[*rows], most = least;
    for (size_t i = 1; i < count; i++) {
        least = values[rows[i]] < least ? values[rows[i]] : least;
        most = values[rows[i]] > most ? values[rows[i]] : most;
    }
    if (!own->exact && least * own->scale > own->least && most * own->scale < own->most)
        return;
    const double scale = lr_unit_scale(most > -least ? most : least);
    lr_column other = {scale, .least = widen(least * scale, false), widen(most * scale, true),
                       true};
    for (size_t i = 0; i < count; i++)
        other.exact &= lr_is_exact(values[rows[i]]);
    share_scale(sum, j, other);
}

/* The block is in the caller's units. `row` and `band` are scratch. */
static void add_block(lr_running *sum, const lr_block *block, lr_dd *row, lr_mat band) {
    size_t present[LR_BAND], count = 0;
    for (size_t i = 0; i < block->count; i++)
        if (!block->weights || block->weights[i] > 0)
            present[count++] = i;
    for (size_t j = 0; count > 0 && j < width_of(sum); j++)
        share_range(sum, j, lr_col(block->values, j), present, count);
    for (size_t k = 0; k < count; k++) {
        const size_t i = present[k];
        for (size_t j = 0; j < width_of(sum); j++) {
            const double low = j < block->low.cols ? lr_col(block->low, j)[i] : 0;
            row[j] = lr_dd_scale((lr_dd){lr_col(block->values, j)[i], low},
                                 sum->moments.columns[j].scale);
        }
        const double weight = block->weights ? block->weights[i] : 1;
        join_means(sum, row, weight * sum->moments.weight_scale, lr_col(band, k));
    }
    sum->moments.rows += count;
    rotate_in(sum, lr_cols(band, 0, count));
}

static linreg_status add_singly(lr_arena *arena, lr_running *sum, const lr_dataset *data) {
    const size_t capacity = lr_min(LR_BAND, data->rows);
    const lr_frame unchanged = lr_take_frame(arena, width_of(sum));
    const lr_mat band = lr_take_mat(arena, sum->factor.rows, capacity);
    lr_dd *row = lr_take(arena, width_of(sum), sizeof *row);
    lr_block block;
    LR_TRY(lr_block_init(arena, data, capacity, &block));
    for (size_t first = 0; first < data->rows; first += capacity) {
        LR_TRY(first > 0 ? lr_progress(arena, band_operations(sum)) : LINREG_OK);
        if (!lr_block_read(&block, data, &unchanged, first, lr_min(capacity, data->rows - first)) ||
            !lr_is_finite(lr_part(block.values, 0, 0, block.count, block.values.cols))) {
            LR_TRY(lr_find_bad_cell(data));
            return LR_FAIL(LINREG_ERROR_LIMIT, "a feature overflows: rescale x");
        }
        share_weight_scale(sum, data->weight_scale);
        add_block(sum, &block, row, band);
    }
    sum->log_weights = lr_dd_add(sum->log_weights, lr_dd_of(data->log_weights));
    return LINREG_OK;
}

/* A reduction has a row for each feature, so it saves nothing on fewer rows than that. */
linreg_status lr_running_add(lr_arena *arena, lr_running *sum, const lr_dataset *data) {
    if (data->present <= data->design.features + LR_BAND)
        return add_singly(arena, sum, data);
    lr_reduction part;
    LR_TRY(lr_reduce(arena, data, arena->run, LR_FOR_QR_DIGITS, &part));
    lr_widen_ranges(&part.moments);
    return lr_running_merge(arena, sum, &part);
}
