/* A column is read as it is, unless it lies far from 0. Then it is read less one of its own values,
   which is exact while they are all within a factor of 2 of that (Sterbenz). The pass checks both,
   and on rare data is made again. */
#include "summary/sums.h"

enum {
    MOST_CANCELLATION = 1 << 14,
    MOST_PASSES = 3
};

typedef struct {
    _Alignas(64) lr_precise_gram products;
    lr_tally ranges[LR_MOST_EXACT_WIDTH + 1];
} partial_sums;

typedef struct {
    bool weighted; /* a skipped row is zeros, and needs no weight */
    partial_sums total, *slots;
} exact_pass;

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const exact_pass *pass = context;
    partial_sums *own = &pass->slots[slot];
    double scratch[(LR_MOST_EXACT_WIDTH + 1) * LR_PAD];
    const lr_dd_mat columns = {.high = lr_cols(block->values, 0, own->products.cols)};
    lr_kernels()->fill(1, lr_col(columns.high, block->values.cols), block->values.rows);
    lr_precise_kernels()->gram(&columns, pass->weighted ? block->weights : NULL, &own->products,
                               own->ranges, scratch, ahead);
}

static void collect(void *context, size_t slot) {
    partial_sums *total = &((exact_pass *)context)->total,
                 *own = &((exact_pass *)context)->slots[slot];
    lr_move_sums(own->products.cells, total->products.cells, total->products.count);
    for (size_t j = 0; j < total->products.rows; j++)
        lr_move_range(&own->ranges[j], &total->ranges[j]);
}

/* Without weights, the last cell is only a count, and is left out. */
static partial_sums take_sums(lr_arena *arena, size_t width, bool weighted) {
    partial_sums sums = {.products = lr_take_precise_gram(arena, width, width + 1)};
    sums.products.count -= !weighted;
    return sums;
}

/* Describes a column, and says whether its sums are accurate. If not, it changes the frame for
   another pass. */
static bool describe_column(const lr_sums *sums, const lr_tally *range, size_t j, lr_frame *frame) {
    const double shift = frame->shifts[j], shifted = lr_sum_of(sums, j, j).hi;
    const double squares = lr_centred_sum(sums, j, j).hi;
    const lr_dd mean = lr_dd_add(sums->offsets[j], lr_dd_of(shift));
    sums->moments.columns[j] = (lr_column){
        frame->scales[j],    mean, squares > 0 ? sqrt(squares) : 0, shift + range->least,
        shift + range->most, false};
    const double furthest = range->most > -range->least ? range->most : -range->least;
    if (lr_mend_scale(frame, j, range))
        return false;
    if (furthest == 0)
        return true;
    const bool exact = shift == 0 || furthest < fabs(shift) / 2;
    const bool served = exact && shifted < MOST_CANCELLATION * squares &&
                        squares > 1 / (LR_LARGE * LR_LARGE * LR_LARGE);
    if (!served)
        frame->shifts[j] = exact ? mean.hi : 0;
    return served;
}

static bool describe_columns(const lr_dataset *data, const exact_pass *pass, lr_frame *frame,
                             lr_sums *sums) {
    lr_dd *weight = lr_gram_cell(&sums->products, sums->width, sums->width);
    if (!pass->weighted)
        *weight = lr_dd_of((double)data->present);
    sums->moments.weight = weight->hi;
    bool served = true;
    for (size_t j = 0; j < sums->width; j++) {
        sums->offsets[j] = lr_dd_divide(lr_sum_of(sums, j, sums->width), *weight);
        served &= describe_column(sums, &pass->total.ranges[j], j, frame);
    }
    return served;
}

static bool is_finite(const lr_precise_gram *products) {
    double sum = 0;
    for (size_t k = 0; k < products->count; k++)
        sum += products->cells[k].hi;
    return isfinite(sum);
}

linreg_status lr_add_up(lr_arena *arena, const lr_dataset *data, const lr_run *run, lr_sums *sums,
                        bool *sound) {
    const size_t width = lr_dataset_width(data);
    lr_dd *offsets = lr_take(arena, width, sizeof(lr_dd));
    lr_column *columns = lr_take(arena, width, sizeof(lr_column));
    exact_pass pass = {lr_has_given_weights(data),
                       take_sums(arena, width, lr_has_given_weights(data)), &pass.total};
    const size_t pairs = pass.total.products.count;
    lr_sweep sweep;
    lr_frame frame;
    LR_TRY(lr_sweep_blocks_of(arena, data, lr_short_block_rows(data), run, run->threads,
                              width + pairs / 3, 4 * pairs, &sweep));
    if (sweep.tasks > 1)
        pass.slots = lr_take(arena, sweep.slots, sizeof *pass.slots);
    for (size_t slot = 0; sweep.tasks > 1 && pass.slots && slot < sweep.slots; slot++)
        pass.slots[slot] = take_sums(arena, width, pass.weighted);
    LR_TRY(arena->status);
    LR_TRY(lr_guess_exact_frame(arena, data, sweep.blocks, &frame));
    *sums = (lr_sums){width,
                      pass.total.products,
                      frame.shifts,
                      offsets,
                      {data->design.features, data->targets, data->present, data->weight_scale,
                       .log_weights = data->log_weights, .columns = columns, .stage = data->stage}};
    *sound = false;
    for (int passes = 0; !*sound && passes < MOST_PASSES; passes++) {
        if (passes > 0) {
            memset(sums->products.cells, 0, pairs * sizeof(lr_dd));
            memset(pass.total.ranges, 0, sizeof pass.total.ranges);
        }
        LR_TRY(lr_sweep_run(
            &sweep, &frame,
            &(lr_visitor){visit, sweep.tasks > 1 ? collect : NULL, &pass, LINREG_STAGE_REDUCE}));
        if (!is_finite(&sums->products))
            break;
        *sound = describe_columns(data, &pass, &frame, sums);
    }
    return *sound ? lr_mark_exact(arena, data, &sums->moments) : LINREG_OK;
}

linreg_status lr_gram_of_sums(lr_arena *arena, const lr_sums *sums, lr_gram *gram) {
    const size_t features = sums->moments.features;
    *gram = (lr_gram){lr_take_mat(arena, features, sums->width), 1};
    LR_TRY(arena->status);
    for (size_t j = 0; j < sums->width; j++)
        for (size_t i = 0; i < lr_min(j + 1, features); i++)
            lr_col(gram->products, j)[i] = lr_centred_sum(sums, i, j).hi;
    return LINREG_OK;
}
