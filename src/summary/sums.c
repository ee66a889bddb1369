/* A column is read as it is, unless it lies far from 0. Then it is read less one of its own values,
   which is exact while they are all within a factor of 2 of that (Sterbenz). The pass checks both,
   and on rare data is made again.

   It does little more to a row than counting the weights or looking for missing cells would, so it
   can do those too, and spare them a pass of their own. */
#include "summary/sums.h"

enum {
    MOST_CANCELLATION = 1 << 14,
    MOST_PASSES = 3
};

typedef struct {
    _Alignas(64) lr_precise_gram products;
    lr_tally ranges[LR_MOST_EXACT_WIDTH + 1];
    lr_weight_tally rows;
} partial_sums;

typedef struct {
    bool weighted;   /* a skipped row is zeros, and needs no weight */
    bool counts;     /* the rows have not been counted yet */
    uint64_t *marks; /* then for those that have a missing cell, if they are skipped */
    partial_sums total, *slots;
    lr_frame frame;
} exact_pass;

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const exact_pass *pass = context;
    const lr_kernel_set *kernels = lr_kernels();
    partial_sums *own = &pass->slots[slot];
    double scratch[(LR_MOST_EXACT_WIDTH + 1) * LR_PAD];
    const lr_dd_mat columns = {.high = lr_cols(block->values, 0, own->products.cols)};
    const double all_present = own->rows.present + (double)block->count;
    if (pass->marks) /* blocks start on a word of them */
        own->rows.skipped +=
            kernels->clear_absent(block->values, block->weights, pass->marks + block->first / 64);
    if (pass->counts && pass->weighted)
        kernels->tally_weights(block->weights, block->values.rows, &own->rows, ahead);
    if (pass->counts && !pass->marks && own->rows.present < all_present)
        kernels->clear_absent(block->values, block->weights, NULL);
    kernels->fill(1, lr_col(columns.high, block->values.cols), block->values.rows);
    lr_precise_kernels()->gram(&columns, pass->weighted ? block->weights : NULL, &own->products,
                               own->ranges, scratch, ahead);
}

static void collect(void *context, size_t slot) {
    exact_pass *pass = context;
    partial_sums *total = &pass->total, *own = &pass->slots[slot];
    lr_move_sums(own->products.cells, total->products.cells, total->products.count);
    lr_move_tally(&own->rows, &total->rows);
    for (size_t j = 0; j < total->products.rows; j++)
        lr_move_range(&own->ranges[j], &total->ranges[j]);
}

/* Without weights, the last cell is only a count, and is left out. */
static void take_sums(lr_arena *arena, const lr_dataset *data, partial_sums *sums) {
    const size_t width = lr_dataset_width(data);
    sums->products = lr_take_precise_gram(arena, width, width + 1);
    sums->products.count -= !lr_has_given_weights(data);
    sums->rows = (lr_weight_tally){0};
    memset(sums->ranges, 0, (width + 1) * sizeof(lr_tally));
}

/* Makes the pass, for the first time unless it has a frame. A lone task adds straight into the
 * total. */
static linreg_status make_pass(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                               exact_pass *pass) {
    pass->weighted = lr_has_given_weights(data);
    take_sums(arena, data, &pass->total);
    const size_t pairs = pass->total.products.count;
    lr_sweep sweep;
    LR_TRY(lr_sweep_plan(arena, data, NULL, lr_short_block_rows(data), run, run->threads,
                         2 + 2 * lr_dataset_width(data) + pairs / 4, 4 * pairs, &sweep));
    const bool alone = sweep.tasks == 1;
    pass->slots = alone ? &pass->total : lr_take(arena, sweep.slots, sizeof *pass->slots);
    for (size_t slot = 0; !alone && pass->slots && slot < sweep.slots; slot++)
        take_sums(arena, data, &pass->slots[slot]);
    LR_TRY(arena->status);
    if (!pass->frame.scales)
        LR_TRY(lr_guess_frame(arena, data, sweep.blocks, true, &pass->frame));
    return lr_sweep_run(&sweep, &pass->frame,
                        &(lr_visitor){visit, alone ? NULL : collect, pass, LINREG_STAGE_REDUCE});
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

static bool is_finite(const lr_precise_gram *products) {
    double sum = 0;
    for (size_t k = 0; k < products->count; k++)
        sum += products->cells[k].hi;
    return isfinite(sum);
}

/* Describes what a pass has added up, and says whether it is sound. */
static linreg_status review_pass(lr_arena *arena, const lr_dataset *data, exact_pass *pass,
                                 lr_sums *sums, bool *sound) {
    const size_t width = lr_dataset_width(data);
    lr_dd *weight = lr_gram_cell(&pass->total.products, width, width);
    if (!pass->weighted)
        *weight = lr_dd_of((double)data->present);
    *sums = (lr_sums){width, pass->total.products, pass->frame.shifts,
                      .moments = {data->design.features, data->targets, data->present,
                                  data->weight_scale, weight->hi, data->log_weights,
                                  .stage = data->stage}};
    sums->offsets = lr_take(arena, width, sizeof(lr_dd));
    sums->moments.columns = lr_take(arena, width, sizeof(lr_column));
    LR_TRY(arena->status);
    *sound = true;
    for (size_t j = 0; j < width; j++) {
        sums->offsets[j] = lr_dd_divide(lr_sum_of(sums, j, width), *weight);
        *sound &= describe_column(sums, &pass->total.ranges[j], j, &pass->frame);
    }
    return *sound ? lr_mark_exact(arena, data, &sums->moments) : LINREG_OK;
}

linreg_status lr_add_up(lr_arena *arena, const lr_dataset *data, const lr_run *run, lr_sums *sums,
                        bool *sound) {
    *sound = data->sums != NULL;
    if (data->sums)
        *sums = *data->sums;
    exact_pass pass;
    pass.counts = false;
    pass.marks = NULL;
    pass.frame.scales = NULL;
    for (int passes = 0; !*sound && passes < MOST_PASSES; passes++) {
        LR_TRY(make_pass(arena, data, run, &pass));
        if (!is_finite(&pass.total.products))
            break;
        LR_TRY(review_pass(arena, data, &pass, sums, sound));
    }
    return LINREG_OK;
}

/* Whether a block has every cell that is in use, as it stands, so that NaN there means missing. */
static bool shows_missing_cells(const lr_design *design) {
    size_t used = 0;
    for (size_t j = 0; j < design->columns; j++) {
        if (lr_use_of(design, j) & ~(unsigned)(LR_USE_NUMBER | LR_USE_TARGET | LR_USE_FIT_ONLY))
            return false;
        used += lr_use_of(design, j) != 0;
    }
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        if (!lr_part_is_column(design, &part))
            return false;
    return design->derived_count == 0 && !design->own_gaps &&
           used == design->features + design->left.count;
}

linreg_status lr_count_and_add_up(lr_arena *arena, lr_dataset *data) {
    if (data->rows <= LR_FEW_ROWS || !(lr_has_given_weights(data) || data->design.skip_missing) ||
        data->x.depth > 0 || !lr_suits_sums(data) || !shows_missing_cells(&data->design))
        return lr_count_and_mark_rows(arena, data);
    exact_pass pass = {.counts = true};
    lr_sums *sums = lr_take(arena, 1, sizeof *sums);
    LR_TRY(lr_begin_count(arena, data, &pass.marks));
    LR_TRY(make_pass(arena, data, arena->run, &pass));
    LR_TRY(lr_end_count(data, &pass.total.rows));
    /* The weights were read as they are, which is as good unless they are far from 1. */
    const lr_precise_gram *products = &pass.total.products;
    for (size_t k = 0; k < products->count; k++)
        products->cells[k] = lr_dd_scale(products->cells[k], data->weight_scale);
    bool sound = data->present > 0 && is_finite(products) && data->weight_scale < LR_LARGE &&
                 data->weight_scale > 1 / LR_LARGE;
    if (sound)
        LR_TRY(review_pass(arena, data, &pass, sums, &sound));
    data->sums = sound ? sums : NULL;
    return LINREG_OK;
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
