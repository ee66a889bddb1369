/* A column is read as it is, unless it lies far from 0. Then it is read less one of its own values,
   which is exact while they are all within a factor of 2 of that (Sterbenz). The pass checks both,
   and on rare data is made again. */
#include "summary/sums.h"

enum {
    MOST_CANCELLATION = 1 << 14,
    MOST_PASSES = 3
};

typedef struct {
    size_t width, pairs;
    lr_exact_sums *slots;
    lr_tally *ranges;
    lr_dd *products;
    bool weighted; /* a skipped row is zeros, and needs no weight */
} exact_pass;

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const exact_pass *pass = context;
    lr_kernels()->exact_gram(block->values, pass->weighted ? block->weights : NULL,
                             &pass->slots[slot], ahead);
}

static void collect(void *context, size_t slot) {
    const exact_pass *pass = context;
    const lr_exact_sums *part = &pass->slots[slot];
    lr_kernels()->collect_exact(part->lanes, pass->pairs, pass->products);
    for (size_t j = 0; j < pass->width; j++) {
        lr_tally *to = &pass->ranges[j], *from = &part->ranges[j];
        to->least = from->least < to->least ? from->least : to->least;
        to->most = from->most > to->most ? from->most : to->most;
        *from = (lr_tally){0};
    }
}

static linreg_status take_slots(lr_arena *arena, const lr_sweep *sweep, exact_pass *pass) {
    const size_t rows = lr_round_up(sweep->blocks->capacity, LR_PAD), columns = pass->width + 1;
    const size_t room = pass->weighted ? 2 * columns : 0;
    double *ones = lr_take(arena, rows, sizeof(double));
    pass->slots = lr_take(arena, sweep->slots, sizeof *pass->slots);
    LR_TRY(arena->status);
    lr_kernels()->fill(1, ones, rows);
    for (size_t slot = 0; slot < sweep->slots; slot++)
        pass->slots[slot] = (lr_exact_sums){
            lr_take_zeros(arena, pass->pairs, sizeof(double[2 * LR_PAD])),
            lr_take_zeros(arena, columns, sizeof(lr_tally)), ones,
            lr_mat_of(lr_take(arena, rows + LR_PAD, room * sizeof(double)), rows + LR_PAD, room)};
    return arena->status;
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
    if (!pass->weighted)
        sums->products[pass->pairs - 1] = lr_dd_of((double)data->present);
    const lr_dd weight = sums->products[pass->pairs - 1];
    sums->moments.weight = weight.hi;
    bool served = true;
    for (size_t j = 0; j < sums->width; j++) {
        sums->offsets[j] = lr_dd_divide(lr_sum_of(sums, j, sums->width), weight);
        served &= describe_column(sums, &pass->ranges[j], j, frame);
    }
    return served;
}

static bool is_finite(const exact_pass *pass) {
    double sum = 0;
    for (size_t k = 0; k < pass->pairs; k++)
        sum += pass->products[k].hi;
    return isfinite(sum);
}

linreg_status lr_add_up(lr_arena *arena, const lr_dataset *data, const lr_run *run, lr_sums *sums,
                        bool *sound) {
    const size_t width = lr_dataset_width(data), pairs = (width + 1) * (width + 2) / 2;
    lr_dd *products = lr_take(arena, pairs + width, sizeof(lr_dd));
    lr_column *columns = lr_take(arena, width, sizeof(lr_column));
    exact_pass pass = {width,    pairs,
                       NULL,     lr_take(arena, width, sizeof(lr_tally)),
                       products, lr_has_given_weights(data)};
    lr_sweep sweep;
    lr_frame frame;
    LR_TRY(lr_sweep_init(arena, data, run, run->threads, width + pairs / 3, 16 * pairs, &sweep));
    LR_TRY(take_slots(arena, &sweep, &pass));
    LR_TRY(lr_guess_exact_frame(arena, data, sweep.blocks, &frame));
    *sums = (lr_sums){width,
                      products,
                      frame.shifts,
                      products + pairs,
                      {data->design.features, data->targets, data->present, data->weight_scale,
                       .log_weights = data->log_weights, .columns = columns, .stage = data->stage}};
    *sound = false;
    for (int passes = 0; !*sound && passes < MOST_PASSES; passes++) {
        memset(products, 0, pairs * sizeof(lr_dd));
        memset(pass.ranges, 0, width * sizeof(lr_tally));
        LR_TRY(lr_sweep_run(&sweep, &frame,
                            &(lr_visitor){visit, collect, &pass, LINREG_STAGE_REDUCE}));
        if (!is_finite(&pass))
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
