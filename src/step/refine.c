/* The pass of refinement: the residuals and X^T r, in double-double from the caller's own values.
   The sums are exact enough to show the error of a solution in double, which solve.c then corrects.
 */
#include "rows/sweep.h"
#include "step/refine_categories.h"
#include "step/solve.h"

linreg_status lr_residuals_init(lr_arena *arena, const lr_moments *moments, lr_residuals *sums) {
    sums->rows = 0;
    sums->noise = NULL;
    sums->gradients =
        lr_take_zeros(arena, (moments->features + 1) * moments->targets, sizeof(lr_dd));
    sums->squares = lr_take_zeros(arena, moments->targets, sizeof(double));
    return arena->status;
}

void lr_residuals_clear(const lr_moments *moments, lr_residuals *sums) {
    sums->rows = 0;
    memset(sums->gradients, 0, (moments->features + 1) * moments->targets * sizeof(lr_dd));
    memset(sums->squares, 0, moments->targets * sizeof(double));
}

static void add_sums(const lr_moments *moments, const lr_residuals *from, lr_residuals *to) {
    for (size_t k = 0; k < (moments->features + 1) * moments->targets; k++)
        to->gradients[k] = lr_dd_add(to->gradients[k], from->gradients[k]);
    for (size_t target = 0; target < moments->targets; target++)
        to->squares[target] += from->squares[target];
}

typedef struct {
    lr_residuals sums;
    double *r, *r_low; /* of one block */
} partial_sums;

typedef struct {
    const lr_moments *moments;
    const lr_dd *coefficients;
    lr_dd *intercepts; /* in the pass's frame */
    partial_sums *slots;
    lr_residuals total;
} refining_pass;

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const refining_pass *pass = context;
    const lr_kernel_set *kernels = lr_kernels();
    const partial_sums *part = &pass->slots[slot];
    const size_t features = pass->moments->features;
    const lr_mat x = lr_cols(block->values, 0, features);
    for (size_t target = 0; target < pass->moments->targets; target++) {
        lr_dd *gradient = part->sums.gradients + target * (features + 1);
        kernels->residuals(x, block->low, lr_col(block->values, features + target),
                           pass->coefficients + target * features, pass->intercepts[target],
                           part->r, part->r_low, ahead);
        for (size_t i = block->count; i < x.rows; i++)
            part->r[i] = part->r_low[i] = 0;
        part->sums.squares[target] += kernels->weigh_residuals(
            block->weights, x.rows, part->r, part->r_low, &gradient[features], ahead);
        kernels->gradient(x, block->low, part->r, part->r_low, gradient, ahead);
    }
}

static void collect(void *context, size_t slot) {
    refining_pass *pass = context;
    add_sums(pass->moments, &pass->slots[slot].sums, &pass->total);
    lr_residuals_clear(pass->moments, &pass->slots[slot].sums);
}

static linreg_status frame_pass(lr_arena *arena, const lr_solution *solution, refining_pass *pass,
                                lr_frame *frame) {
    const lr_moments *moments = pass->moments;
    const bool intercept = solution->system.problem->design.intercept;
    *frame = lr_moments_frame(arena, moments, false);
    pass->intercepts = lr_take(arena, moments->targets, sizeof(lr_dd));
    LR_TRY(arena->status);
    for (size_t j = 0; intercept && j < moments->features + moments->targets; j++)
        frame->shifts[j] = lr_exact_shift(&moments->columns[j]);
    for (size_t target = 0; target < moments->targets; target++)
        pass->intercepts[target] = lr_dd_subtract(
            lr_estimate_at(&solution->estimate, moments, intercept, target, frame->shifts),
            lr_dd_of(frame->shifts[moments->features + target]));
    return LINREG_OK;
}

static linreg_status plan_pass(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                               refining_pass *pass, lr_sweep *sweep) {
    const size_t cells = (pass->moments->features + 1) * pass->moments->targets;
    /* A pass does little to a cell, so a wide block is kept short enough for the second cache. */
    const size_t width = lr_dataset_width(data);
    const size_t block_rows = lr_min(lr_block_rows(data), width > 512  ? 64
                                                          : width > 96 ? 128
                                                                       : SIZE_MAX);
    const size_t rows = lr_round_up(block_rows, LR_PAD);
    LR_TRY(lr_sweep_blocks_of(arena, data, block_rows, run, run->threads, 2 * cells + width,
                              4 * cells, sweep));
    pass->slots = lr_take(arena, sweep->slots, sizeof(partial_sums));
    LR_TRY(arena->status);
    for (partial_sums *part = pass->slots; part < pass->slots + sweep->slots; part++) {
        part->r = lr_take(arena, 2 * rows, sizeof(double));
        LR_TRY(lr_residuals_init(arena, pass->moments, &part->sums));
        part->r_low = part->r + rows;
    }
    return LINREG_OK;
}

static linreg_status sweep_blocks(lr_arena *arena, const lr_solution *solution,
                                  const lr_dataset *data, const lr_run *run, refining_pass *pass) {
    lr_frame frame;
    lr_sweep sweep;
    LR_TRY(frame_pass(arena, solution, pass, &frame));
    LR_TRY(plan_pass(arena, data, run, pass, &sweep));
    return lr_sweep_run(&sweep, &frame, &(lr_visitor){visit, collect, pass, LINREG_STAGE_REFINE});
}

linreg_status lr_residuals_add(lr_arena *arena, const lr_solution *solution, const lr_dataset *data,
                               const lr_run *run, lr_residuals *sums) {
    if (data->present == 0)
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    refining_pass pass = {.moments = &solution->system.reduction.moments,
                          .coefficients = solution->estimate.coefficients};
    LR_TRY(lr_residuals_init(arena, pass.moments, &pass.total));
    LR_TRY(lr_suits_entries(data) ? lr_category_residuals(arena, solution, data, run, &pass.total)
                                  : sweep_blocks(arena, solution, data, run, &pass));
    for (size_t target = 0; target < data->targets; target++) {
        if (isfinite(pass.total.squares[target]))
            continue;
        LR_TRY(lr_find_bad_cell(data));
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "these are other rows than were fitted: their residuals overflow");
    }
    add_sums(pass.moments, &pass.total, sums);
    sums->rows += data->present;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_refine(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                        lr_solution *solution) {
    while (!solution->settled) {
        const lr_mark mark = lr_arena_mark(arena);
        lr_residuals sums;
        LR_TRY(lr_residuals_init(arena, &solution->system.reduction.moments, &sums));
        LR_TRY(lr_residuals_add(arena, solution, data, run, &sums));
        LR_TRY(lr_correct(arena, &sums, solution));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}
