/* Simple regression: y = b + w x, with w = Sxy / Sxx for the centred sums of products.

   With one feature there are only six sums, so they can all be taken in double-double at once. The
   residual of the normal equation then comes from the sums, and the data is read only once. */
#include "direct/simple_regression.h"

#include "data/sweep.h"
#include "linalg/linalg.h"
#include "reduce/frame.h"

typedef struct {
    double shifts[2]; /* of x and y. The kernel takes them off exactly, which a frame can't. */
    lr_line_sums total, *slots;
} line_pass;

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const line_pass *pass = context;
    for (size_t i = block->count; i < block->values.rows; i++)
        for (size_t j = 0; j < 2; j++)
            lr_col(block->values, j)[i] = pass->shifts[j];
    lr_kernels()->line_sums(block->values, block->weights, pass->shifts, &pass->slots[slot], ahead);
}

static void collect(void *context, size_t slot) {
    line_pass *pass = context;
    for (size_t k = 0; k < LR_LINE_SUMS; k++)
        pass->total.of[k] = lr_dd_add(pass->total.of[k], pass->slots[slot].of[k]);
    pass->slots[slot] = (lr_line_sums){0};
}

static linreg_status add_up(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                            line_pass *pass, lr_frame *frame) {
    lr_sweep sweep;
    LR_TRY(lr_sweep_init(arena, data, run, run->threads, 6, 0, &sweep));
    pass->slots = lr_take_zeros(arena, sweep.slots, sizeof(lr_line_sums));
    LR_TRY(lr_guess_frame(arena, data, sweep.blocks, frame));
    for (size_t j = 0; j < 2; j++) {
        pass->shifts[j] = frame->shifts[j];
        frame->shifts[j] = 0;
    }
    LR_TRY(lr_sweep_run(&sweep, frame, &(lr_visitor){visit, collect, pass, LINREG_STAGE_REDUCE}));
    if (!lr_is_weighted(data))
        pass->total.of[LR_SUM_1] = lr_dd_of((double)data->rows);
    return LINREG_OK;
}

/* Everything that a solution points to. */
typedef struct {
    lr_column columns[2];
    lr_dd xx, xy, yy; /* centred */
    lr_dd slope;
    double factor, offset, residual_squares, explained_squares, digits;
    lr_error_bounds bounds;
    size_t order;
    unsigned char state;
} line_fit;

/* Whether a centred sum of squares is far from overflow, underflow and cancellation. */
static bool is_ordinary(lr_dd centred, lr_dd shifted) {
    return centred.hi > 0x1p-300 && shifted.hi < 0x1p300 && shifted.hi < 64 * centred.hi;
}

static bool centre(const line_pass *pass, const lr_frame *frame, line_fit *fit) {
    const lr_dd *sum = pass->total.of;
    const lr_dd x = lr_dd_divide(sum[LR_SUM_X], sum[LR_SUM_1]),
                y = lr_dd_divide(sum[LR_SUM_Y], sum[LR_SUM_1]);
    fit->xx = lr_dd_subtract(sum[LR_SUM_XX], lr_dd_multiply(x, sum[LR_SUM_X]));
    fit->xy = lr_dd_subtract(sum[LR_SUM_XY], lr_dd_multiply(x, sum[LR_SUM_Y]));
    fit->yy = lr_dd_subtract(sum[LR_SUM_YY], lr_dd_multiply(y, sum[LR_SUM_Y]));
    if (!is_ordinary(fit->xx, sum[LR_SUM_XX]) || !is_ordinary(fit->yy, sum[LR_SUM_YY]))
        return false;
    fit->columns[0] = (lr_column){
        .scale = frame->scales[0], lr_dd_add(x, lr_dd_of(pass->shifts[0])), sqrt(fit->xx.hi)};
    fit->columns[1] = (lr_column){
        .scale = frame->scales[1], lr_dd_add(y, lr_dd_of(pass->shifts[1])), sqrt(fit->yy.hi)};
    return true;
}

/* The reduced problem is R w = z with R = |x| and z = x.y / |x|. One correction refines it. */
static linreg_status solve(lr_arena *arena, line_fit *fit) {
    double r = fit->columns[0].norm, w = fit->xy.hi / r;
    LR_TRY(lr_dgels(arena, lr_mat_of(&r, 1, 1), lr_mat_of(&w, 1, 1)));
    const lr_dd gradient = lr_dd_subtract(fit->xy, lr_dd_multiply(fit->xx, lr_dd_of(w)));
    fit->slope = lr_two_sum(w, gradient.hi / fit->xx.hi);
    const lr_dd explained = lr_dd_multiply(fit->slope, fit->xy);
    fit->explained_squares = explained.hi;
    fit->residual_squares = lr_dd_subtract(fit->yy, explained).hi;
    /* The sums are good to about 2^-100 of |x| |y|. */
    const double error = fit->xy.hi == 0 ? 0 : 0x1p-100 * sqrt(fit->yy.hi / explained.hi);
    fit->digits = error < 0x1p-60 ? -log10(0x1p-53) : fmax(-log10(0x1p-53 + error), 0);
    return LINREG_OK;
}

linreg_status lr_simple_regression(lr_arena *arena, const lr_dataset *data,
                                   const lr_problem *problem, const lr_run *run,
                                   lr_solution *solution, bool *solved) {
    *solved = false;
    line_fit *fit = lr_take_zeros(arena, 1, sizeof(line_fit));
    line_pass pass = {0};
    lr_frame frame;
    LR_TRY(add_up(arena, data, run, &pass, &frame));
    if (!centre(&pass, &frame, fit))
        return LINREG_OK;
    LR_TRY(solve(arena, fit));
    const lr_moments moments = {1,
                                1,
                                data->present,
                                data->weight_scale,
                                pass.total.of[LR_SUM_1].hi,
                                data->log_weights,
                                .columns = fit->columns};
    /* The residual is a difference, so an all but exact fit needs the pass that sums it directly.
     */
    *solved = lr_column_varies(&moments, 0, true) && fit->residual_squares > 0x1p-52 * fit->yy.hi;
    fit->factor = 1;
    fit->state = LINREG_STATE_INDEPENDENT;
    *solution = (lr_solution){.system = {.reduction.moments = moments,
                                         .problem = problem,
                                         .order = &fit->order,
                                         .basic = 1,
                                         .active = 1,
                                         .states = &fit->state,
                                         .factor = lr_mat_of(&fit->factor, 1, 1),
                                         .condition = 1},
                              .estimate = {LINREG_METHOD_GRAM, 1, true, &fit->slope, &fit->offset,
                                           &fit->residual_squares, &fit->bounds},
                              .explained_squares = &fit->explained_squares,
                              .digits = &fit->digits,
                              .settled = true};
    return LINREG_OK;
}
