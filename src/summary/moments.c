/* The pass adds up d = value - shift and its products, and centres them afterwards:

       sum (d_i - mean_i)(d_j - mean_j) = sum d_i d_j - mean_j sum d_i.

   That is accurate while each shift is within a few standard deviations of its mean. The shifts are
   a guess, so the pass checks them, and on rare data is made again with the means that it found. */
#include "summary/moments.h"

#include "linalg/linalg.h"

#include <float.h>

enum {
    /* Past this width dsyrk is as fast as our kernel, and needs no copy of the matrix a thread. */
    MOST_KERNEL_FEATURES = 1600,
    LEAST_FETCHING_WIDTH = 44, /* from here the kernel has a tile for each column to fetch */
    MOST_CANCELLATION = 16,
    EXACT_SAMPLE = 64, /* rounded values are all whole by chance once in 2^64 at most */
    MOST_PASSES = 24   /* each brings a shift 16 digits nearer, and weights can span 300 */
};

/* Choosing the frame of the first pass, before anything is known about the data. */

/* A power of 3, for medians of medians of three. */
static size_t sample_size(size_t rows) {
    return rows <= 128 ? 1 : rows <= 1000 ? 3 : rows <= 10000 ? 9 : 27;
}

/* Reads a present row from each of `wanted` stretches of the data, into the columns of `sample`.
   Returns how many it found. Where the rows have not been counted yet, the cells show that one is
   absent. */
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
            bool usable = !block->weights || block->weights[0] > 0;
            for (size_t j = 0; j < sample.rows; j++) {
                lr_col(sample, found)[j] = lr_col(block->values, j)[0];
                usable &= isfinite(lr_col(sample, found)[j]) != 0;
            }
            found += usable;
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

linreg_status lr_guess_frame(lr_arena *arena, const lr_dataset *data, lr_block *block, bool exactly,
                             lr_frame *frame) {
    const size_t width = lr_dataset_width(data), wanted = sample_size(data->rows);
    *frame = lr_take_frame(arena, width);
    /* One row says nothing of the spread, and so few cost little to read again. */
    if (wanted > 1 || !exactly) {
        const lr_mat sample = lr_take_mat(arena, width, wanted);
        LR_TRY(arena->status);
        const size_t count = read_sample(data, frame, block, sample);
        for (size_t j = 0; j < width; j++)
            centre_column(sample, count, j, exactly, frame);
    }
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

/* The pass. */

typedef struct {
    _Alignas(64) double weight;
    size_t rows; /* of positive weight */
    lr_tally *tallies;
    lr_mat gram; /* with no rows if it isn't wanted */
    bool stale;  /* gram is yet to be cleared, which is left to the worker that next uses it */
} partial_sums;

typedef struct {
    size_t width;
    bool by_blas;
    partial_sums total, *slots;
    double *sums_low; /* what the total's sums lost to rounding */
} first_pass;

/* The kernel's tiles reach up to LR_PAD cells below the diagonal. */
static void clear_triangle(lr_mat gram) {
    for (size_t j = 0; j < gram.cols; j++)
        memset(lr_col(gram, j), 0,
               lr_round_up(lr_min(j + LR_PAD, gram.rows), LR_PAD) * sizeof(double));
}

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const first_pass *pass = context;
    const lr_kernel_set *kernels = lr_kernels();
    partial_sums *sums = &pass->slots[slot];
    const lr_mat a = block->values, gram = sums->gram;
    if (sums->stale)
        clear_triangle(gram);
    sums->stale = false;
    lr_block_round(block);
    size_t rows = block->count;
    for (size_t i = 0; block->weights && i < block->count; i++)
        rows -= block->weights[i] == 0;
    sums->rows += rows;
    sums->weight +=
        block->weights ? kernels->take_roots(block->weights, a.rows) : (double)block->count;
    kernels->tally(a, block->weights, sums->tallies,
                   a.cols < LEAST_FETCHING_WIDTH || gram.rows == 0 ? ahead : NULL);
    if (pass->by_blas) {
        const size_t features = gram.rows, targets = a.cols - features;
        lr_syrk(lr_cols(a, 0, features), LR_TRANSPOSED, lr_cols(gram, 0, features));
        lr_gemm(1, lr_cols(a, 0, features), LR_TRANSPOSED, lr_cols(a, features, targets), LR_AS_IS,
                1, lr_cols(gram, features, targets));
    } else if (gram.rows > 0) {
        kernels->gram(a, gram, ahead);
    }
}

static void collect(void *context, size_t slot) {
    first_pass *pass = context;
    partial_sums *total = &pass->total, *sums = &pass->slots[slot];
    total->weight += sums->weight;
    total->rows += sums->rows;
    sums->weight = 0;
    sums->rows = 0;
    for (size_t j = 0; j < pass->width; j++) {
        lr_tally *to = &total->tallies[j], *from = &sums->tallies[j];
        const lr_dd sum = lr_two_sum(to->sum, from->sum);
        pass->sums_low[j] += sum.lo;
        to->sum = sum.hi;
        to->squares += from->squares;
        lr_move_range(from, to);
    }
    if (sums->stale || sums->gram.values == total->gram.values)
        return;
    for (size_t j = 0; j < pass->width; j++)
        lr_kernels()->axpy(1, lr_col(sums->gram, j), lr_col(total->gram, j),
                           lr_min(j + 1, total->gram.rows));
    sums->stale = true;
}

static lr_mat take_gram(lr_arena *arena, size_t rows, size_t width) {
    lr_mat gram = lr_take_mat(arena, lr_round_up(rows, LR_PAD), width);
    gram.rows = rows;
    return gram;
}

/* If `direct`, the slots add their products straight into the total's. */
static linreg_status take_slots(lr_arena *arena, size_t slots, bool direct, first_pass *pass) {
    const size_t width = pass->width;
    pass->sums_low = lr_take_zeros(arena, width, sizeof(double));
    pass->total = (partial_sums){0, 0, lr_take_zeros(arena, width, sizeof(lr_tally)),
                                 pass->total.gram, false};
    pass->slots = lr_take(arena, slots, sizeof(partial_sums));
    LR_TRY(arena->status);
    for (size_t slot = 0; slot < slots; slot++) {
        lr_mat gram = pass->total.gram;
        if (!direct)
            gram.values = lr_take(arena, gram.stride * width, sizeof(double));
        pass->slots[slot] =
            (partial_sums){0, 0, lr_take_zeros(arena, width, sizeof(lr_tally)), gram, !direct};
    }
    return arena->status;
}

/* Fills in a column, and returns how much its centring cancelled. */
static double describe_column(first_pass *pass, const lr_frame *frame, size_t j,
                              lr_column *column) {
    lr_tally *tally = &pass->total.tallies[j];
    tally->sum += pass->sums_low[j];
    const double shift = frame->shifts[j], offset = tally->sum / pass->total.weight;
    const double squares = tally->squares - tally->sum * offset;
    /* Only the low part of a constant's power can lie this near the shift without being it. */
    const bool constant =
        tally->squares == 0 || tally->most - tally->least < LR_ROUNDOFF * fabs(shift);
    *column = (lr_column){frame->scales[j],
                          lr_two_sum(shift, offset),
                          constant || !(squares > 0) ? 0 : sqrt(squares),
                          shift + tally->least,
                          shift + tally->most,
                          false};
    return constant ? 1 : squares > 0 ? tally->squares / squares : INFINITY;
}

static void centre_gram(const partial_sums *total, const lr_column *columns) {
    for (size_t j = 0; j < total->gram.cols; j++) {
        const double offset = total->tallies[j].sum / total->weight;
        double *products = lr_col(total->gram, j);
        for (size_t i = 0; i < lr_min(j + 1, total->gram.rows); i++)
            products[i] = columns[i].norm == 0 || columns[j].norm == 0
                              ? 0
                              : products[i] - total->tallies[i].sum * offset;
    }
}

/* Gives what a pass has seen, in `moments` that have room for their columns. It mends the frame if
 * the pass must be made `again`. */
static linreg_status review_pass(first_pass *pass, const lr_dataset *data, lr_frame *frame,
                                 lr_moments *moments, lr_gram *gram, bool *again) {
    lr_column *columns = moments->columns;
    *moments =
        (lr_moments){data->design.features, data->targets, pass->total.rows, frame->weight_scale,
                     pass->total.weight,    NAN,           columns,          .stage = data->stage};
    *gram = (lr_gram){pass->total.gram, 1};
    bool finite = true;
    *again = false;
    for (size_t j = 0; j < pass->width; j++) {
        const double cancelled = describe_column(pass, frame, j, &columns[j]);
        finite &= isfinite(pass->total.tallies[j].squares) != 0;
        gram->cancellation = cancelled > gram->cancellation ? cancelled : gram->cancellation;
        if (lr_mend_scale(frame, j, &pass->total.tallies[j])) {
            *again = true;
        } else if (cancelled > MOST_CANCELLATION && columns[j].mean.hi != frame->shifts[j]) {
            frame->shifts[j] = columns[j].mean.hi;
            *again = true;
        }
    }
    centre_gram(&pass->total, columns);
    return finite ? LINREG_OK : lr_find_bad_cell(data);
}

linreg_status lr_mark_exact(lr_arena *arena, const lr_dataset *data, const lr_moments *moments) {
    const size_t width = lr_dataset_width(data);
    bool any = false;
    for (lr_column *column = moments->columns; column < moments->columns + width; column++)
        any |= column->exact = lr_is_exact(trunc(column->mean.hi / column->scale));
    if (!any)
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_frame unchanged = lr_take_frame(arena, width);
    lr_block block;
    LR_TRY(lr_block_init(arena, data, lr_min(lr_block_rows(data), EXACT_SAMPLE), &block));
    for (size_t first = 0, seen = 0; first < data->rows && seen < EXACT_SAMPLE;
         first += block.count) {
        lr_block_read(&block, data, &unchanged, first, lr_min(block.capacity, data->rows - first));
        for (size_t i = 0; i < block.count; i++) {
            if (block.weights && block.weights[i] == 0)
                continue;
            seen++;
            for (size_t j = 0; j < width; j++)
                moments->columns[j].exact &= lr_is_exact(lr_col(block.values, j)[i]);
        }
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_measure(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                         lr_moments *moments, lr_gram *gram) {
    const size_t width = lr_dataset_width(data), gram_rows = gram ? data->design.features : 0;
    const size_t cells = gram_rows * (width - gram_rows / 2);
    moments->columns = lr_take(arena, width, sizeof(lr_column));
    first_pass pass = {.width = width,
                       .by_blas = gram_rows > MOST_KERNEL_FEATURES,
                       .total.gram = take_gram(arena, gram_rows, width)};
    const lr_mark scratch = lr_arena_mark(arena);
    lr_sweep sweep;
    lr_frame frame;
    LR_TRY(lr_sweep_init(arena, data, run, pass.by_blas ? 1 : run->threads, 2 * width + cells / 8,
                         pass.by_blas ? width : cells + width, &sweep));
    LR_TRY(lr_guess_frame(arena, data, sweep.blocks, false, &frame));
    const lr_mark planned = lr_arena_mark(arena);
    bool again = true;
    for (int passes = 0; again && passes < MOST_PASSES; passes++) {
        if (passes > 0)
            lr_mat_clear(pass.total.gram);
        LR_TRY(take_slots(arena, sweep.slots, !gram || pass.by_blas || sweep.tasks == 1, &pass));
        LR_TRY(lr_sweep_run(&sweep, &frame,
                            &(lr_visitor){visit, collect, &pass, LINREG_STAGE_REDUCE}));
        LR_TRY(review_pass(&pass, data, &frame, moments, gram ? gram : &(lr_gram){0}, &again));
        lr_arena_rewind(arena, planned);
    }
    moments->rows = data->present; /* with those whose weights have underflowed */
    moments->log_weights = data->log_weights;
    lr_arena_rewind(arena, scratch);
    return lr_mark_exact(arena, data, moments);
}

linreg_status lr_accumulator_init(lr_arena *arena, const lr_dataset *data, size_t slots,
                                  lr_visitor *accumulator) {
    const size_t width = lr_dataset_width(data);
    first_pass *pass = lr_take(arena, 1, sizeof *pass);
    LR_TRY(arena->status);
    *pass =
        (first_pass){.width = width, .total.gram = take_gram(arena, data->design.features, width)};
    *accumulator = (lr_visitor){visit, collect, pass, LINREG_STAGE_REDUCE};
    return take_slots(arena, slots, false, pass);
}

linreg_status lr_accumulator_read(lr_arena *arena, const lr_visitor *accumulator,
                                  const lr_dataset *data, const lr_frame *frame,
                                  lr_moments *moments, lr_gram *gram, bool *sound) {
    first_pass *pass = accumulator->context;
    moments->columns = lr_take(arena, pass->width, sizeof(lr_column));
    lr_frame mended = lr_take_frame(arena, pass->width);
    LR_TRY(arena->status);
    memcpy(mended.scales, frame->scales, pass->width * sizeof(double));
    memcpy(mended.shifts, frame->shifts, pass->width * sizeof(double));
    bool again;
    mended.weight_scale = frame->weight_scale;
    LR_TRY(review_pass(pass, data, &mended, moments, gram, &again));
    *sound = !again && moments->rows > moments->features && moments->weight > 1 / LR_LARGE;
    return lr_mark_exact(arena, data, moments);
}

/* The first part is the rounding of the data itself, and the second that of the factorisation.
   Where rows repeat, so do its errors, and those of all the features can add up in one
   direction. */
double lr_rank_noise(size_t features, double length_from_zero, double length) {
    return 2 * LR_ROUNDOFF * (4 * length_from_zero + 64 * sqrt((double)features) * length);
}

lr_frame lr_moments_frame(lr_arena *arena, const lr_moments *moments, bool centred) {
    const size_t width = moments->features + moments->targets;
    lr_frame frame = lr_take_frame(arena, width);
    for (size_t j = 0; frame.scales && j < width; j++) {
        frame.scales[j] = moments->columns[j].scale;
        frame.shifts[j] = centred ? moments->columns[j].mean.hi : 0;
    }
    frame.weight_scale = moments->weight_scale;
    return frame;
}
