/* Choosing the frame of the first pass, before anything is known about the data. */
#include "summary/moments.h"

#include <float.h>

/* A power of 3. */
static size_t sample_size(size_t rows) {
    return rows <= 128 ? 1 : rows <= 1000 ? 3 : rows <= 10000 ? 9 : 27;
}

/* Reads a present row from each of `wanted` stretches of the data, into the columns of `sample`.
   Returns how many it found, which is at least 1. */
static size_t read_sample(const lr_dataset *data, const lr_frame *frame, lr_block *block,
                          lr_mat sample) {
    const size_t stretch = lr_divide_up(data->rows, sample.cols);
    size_t found = 0;
    for (size_t first = 0; first < data->rows; first += stretch) {
        const size_t count = lr_min(stretch, data->rows - first);
        for (size_t tried = 0; tried < count; tried++) {
            /* Start further into each stretch, so as not to keep step with periodic data. */
            const size_t row = first + (count / 2 + found * found + tried) % count;
            if (!lr_row_is_present(data, row))
                continue;
            lr_block_read(block, data, frame, row, 1);
            for (size_t j = 0; j < sample.rows; j++)
                lr_col(sample, found)[j] = lr_col(block->values, j)[0];
            found++;
            break;
        }
    }
    return found;
}

static double median_of_three(double a, double b, double c) {
    const double least = a < b ? a : b, most = a < b ? b : a;
    return c < least ? least : c > most ? most : c;
}

/* A column's median is within one standard deviation of its mean, however skewed it is. Medians of
   medians come near enough to it. */
static void centre_column(lr_mat sample, size_t count, size_t j, bool exactly, lr_frame *frame) {
    double values[27] = {0}, largest = 0, spread = 0;
    for (size_t k = 0; k < count; k++) {
        values[k] = lr_col(sample, k)[j];
        spread = fabs(values[k] - values[0]) > spread ? fabs(values[k] - values[0]) : spread;
        largest = fabs(values[k]) > largest ? fabs(values[k]) : largest;
    }
    for (; count >= 3; count /= 3)
        for (size_t k = 0; k < count / 3; k++)
            values[k] = median_of_three(values[3 * k], values[3 * k + 1], values[3 * k + 2]);
    frame->scales[j] = lr_unit_scale(largest);
    frame->shifts[j] = exactly && !(spread < largest / 32) ? 0 : values[0] * frame->scales[j];
}

static linreg_status guess(lr_arena *arena, const lr_dataset *data, lr_block *block, bool exactly,
                           lr_frame *frame) {
    const size_t width = lr_dataset_width(data);
    *frame = lr_take_frame(arena, width);
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat sample = lr_take_mat(arena, width, sample_size(data->rows));
    LR_TRY(arena->status);
    const size_t count = read_sample(data, frame, block, sample);
    for (size_t j = 0; j < width; j++)
        centre_column(sample, count, j, exactly, frame);
    frame->weight_scale = data->weight_scale;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_guess_frame(lr_arena *arena, const lr_dataset *data, lr_block *block,
                             lr_frame *frame) {
    return guess(arena, data, block, false, frame);
}

linreg_status lr_guess_exact_frame(lr_arena *arena, const lr_dataset *data, lr_block *block,
                                   lr_frame *frame) {
    if (sample_size(data->rows) > 1)
        return guess(arena, data, block, true, frame);
    /* One row says nothing of the spread, and so few cost little to read again. */
    *frame = lr_take_frame(arena, lr_dataset_width(data));
    frame->weight_scale = data->weight_scale;
    return arena->status;
}

bool lr_mend_scale(lr_frame *frame, size_t j, const lr_tally *tally) {
    const double low = fabs(tally->least + frame->shifts[j]);
    const double high = fabs(tally->most + frame->shifts[j]), largest = low > high ? low : high;
    if (largest == 0 || (largest > 1 / LR_LARGE && largest < LR_LARGE))
        return false;
    const double scale = fmax(frame->scales[j] * lr_unit_scale(largest), DBL_MIN);
    frame->shifts[j] *= scale / frame->scales[j];
    frame->scales[j] = scale;
    return true;
}
