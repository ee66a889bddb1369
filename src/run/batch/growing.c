/* A growing window is a stream: its rows are rotated into a total, which the step solves under any
   penalty and constraints. That alone has the digits of one pass, and the rest come from refining,
   which needs the gradient X^T r over all the rows.

   So the sums of products of [X 1 r0] are kept too, in double-double, where r0 is the residual of a
   *reference*, the solution of the first rows. A solution that is d from the reference has
   r = r0 - [X 1] d, and its gradient and squares follow from those sums. Their rounding is in
   proportion to r0 and X d, and not to y, so a fit that is exact or nearly so keeps its digits. */
#include "run/batch/growing.h"

#include "model/assemble.h"
#include "summary/sums.h"

/* The sums have about 100 bits. If r0's squares have grown by 20 bits, 80 are left for the
   residual's. And with scales within 200 bits of the frame's, no product leaves a double's range.
 */
static const double most_growth = 0x1p20, most_ratio = 0x1p200;

static linreg_status solve(lr_arena *arena, const lr_growing *summary, const lr_problem *problem,
                           lr_solution *solution) {
    lr_reduction reduction;
    LR_TRY(lr_total_round(arena, &summary->total, false, &reduction));
    return lr_solve(arena, &reduction, problem, solution);
}

/* Finds the ratios, and returns whether the frame still suits the rows. */
static bool follow_scales(lr_growing *summary) {
    const lr_moments *moments = &summary->total.moments;
    bool suits = moments->weight_scale * most_ratio > summary->frame.weight_scale;
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        const double ratio = moments->columns[j].scale / summary->frame.scales[j];
        summary->ratios[j] = ratio;
        summary->point[j] = summary->shifts[j] * ratio;
        suits &= ratio < most_ratio && ratio * most_ratio > 1;
    }
    return suits;
}

/* A solution's coefficient of a shifted feature, or after those, of the ones; in the frame. */
static lr_dd coefficient_of(const lr_growing *summary, const lr_solution *solution, size_t target,
                            size_t j) {
    const lr_moments *moments = &solution->system.reduction.moments;
    const size_t y = moments->features + target;
    if (j < moments->features)
        return lr_dd_scale(solution->estimate.coefficients[target * moments->features + j],
                           summary->ratios[j] / summary->ratios[y]);
    const lr_dd fitted =
        lr_estimate_at(&solution->estimate, moments, solution->system.problem->design.intercept,
                       target, summary->point);
    return lr_dd_scale(lr_dd_subtract(fitted, lr_dd_of(summary->point[y])), 1 / summary->ratios[y]);
}

/* Writes a block as [X 1 r0]. The ones are 0 in its padding. */
static void write_columns(const lr_growing *summary, const lr_block *block, lr_dd_mat to) {
    const size_t ones = summary->total.factor.features, rows = to.high.rows;
    for (size_t j = 0; j < block->values.cols; j++) {
        const size_t place = j < ones ? j : j + 1;
        lr_precise_kernels()->multiply(NULL, NULL, lr_col(block->values, j),
                                       j < block->low.cols ? lr_col(block->low, j) : NULL,
                                       summary->shifts[j], rows, lr_col(to.high, place),
                                       lr_col(to.low, place));
    }
    for (size_t i = 0; i < rows; i++)
        lr_col(to.high, ones)[i] = i < block->count;
    for (size_t j = ones + 1; j < to.high.cols; j++) {
        const lr_dd *w = summary->reference + (j - ones - 1) * (ones + 1);
        double *high = lr_col(to.high, j), *low = lr_col(to.low, j);
        double *r = lr_col(block->values, j - 1), *r_low = lr_col(to.low, ones);
        lr_kernels()->residuals(lr_cols(to.high, 0, ones), lr_cols(to.low, 0, ones), high, w,
                                w[ones], r, r_low, NULL);
        for (size_t i = 0; i < rows; i++) {
            const lr_dd whole = lr_two_sum(r[i], r_low[i] + low[i]);
            high[i] = whole.hi;
            low[i] = whole.lo;
        }
    }
    lr_mat_clear(lr_cols(to.low, ones, 1));
}

static linreg_status add_products(lr_arena *arena, lr_growing *summary, const lr_dataset *data) {
    const size_t capacity = lr_block_rows(data), padded = lr_round_up(capacity, LR_PAD);
    const size_t cols = summary->gram.cols;
    lr_dd_mat columns = {lr_take_mat(arena, padded, cols), lr_take_mat(arena, padded, cols)};
    double *scratch = lr_take(arena, 2 * padded + cols, sizeof *scratch);
    lr_block block;
    LR_TRY(lr_block_init(arena, data, capacity, &block));
    for (size_t first = 0; first < data->rows; first += capacity) {
        lr_block_read(&block, data, &summary->frame, first, lr_min(capacity, data->rows - first));
        columns.high.rows = columns.low.rows = block.values.rows;
        write_columns(summary, &block, columns);
        const double *ones = lr_col(columns.high, data->design.features);
        lr_precise_kernels()->gram(columns, block.weights ? block.weights : ones, &summary->gram,
                                   scratch, NULL);
        LR_TRY(lr_heartbeat(arena, 16 * (double)(block.count * cols * cols)));
    }
    return LINREG_OK;
}

linreg_status lr_growing_start(lr_arena *arena, const lr_training *training, lr_growing *summary) {
    const lr_problem *problem = &training->problem;
    const size_t features = problem->design.features, targets = problem->targets;
    const size_t terms = features + 1, width = features + targets;
    lr_layout room = {NULL, 0};
    lr_total_place(&room, features, targets);
    room = (lr_layout){lr_take(arena, room.used, 1), 0};
    summary->total = lr_total_place(&room, features, targets);
    summary->frame = lr_take_frame(arena, width);
    summary->shifts = lr_take(arena, width, sizeof(double));
    summary->reference = lr_take(arena, targets, terms * sizeof(lr_dd));
    summary->squares = lr_take(arena, targets, sizeof(double));
    summary->gram = (lr_precise_gram){terms, width + 1,
                                      lr_take_zeros(arena, terms, (width + 1) * sizeof(lr_dd)),
                                      lr_take_zeros(arena, width + 1, sizeof(lr_dd))};
    summary->ratios = lr_take(arena, width, sizeof(double));
    summary->point = lr_take(arena, width, sizeof(double));
    LR_TRY(arena->status);
    const lr_mark mark = lr_arena_mark(arena);
    lr_solution solution;
    lr_total_clear(&summary->total);
    LR_TRY(lr_total_add(arena, &summary->total, &training->data));
    LR_TRY(solve(arena, summary, problem, &solution));
    const lr_moments *moments = &summary->total.moments;
    summary->basic = solution.system.basic;
    summary->frame.weight_scale = moments->weight_scale;
    for (size_t j = 0; j < width; j++) {
        summary->frame.scales[j] = moments->columns[j].scale;
        summary->shifts[j] = problem->design.intercept ? moments->columns[j].mean.hi : 0;
    }
    follow_scales(summary);
    for (size_t k = 0; k < targets * terms; k++)
        summary->reference[k] = coefficient_of(summary, &solution, k / terms, k % terms);
    LR_TRY(add_products(arena, summary, &training->data));
    for (size_t target = 0; target < targets; target++)
        summary->squares[target] = summary->gram.squares[terms + target].hi;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static lr_dd product_of(const lr_precise_gram *gram, size_t i, size_t j) {
    return gram->cells[lr_min(i, j) * gram->cols + lr_max(i, j)];
}

/* Fills in a target's sums as a pass over the rows would, and returns their noise. With
   g = [X 1]^T r, the squares are |r0|^2 - d . ([X 1]^T r0 + g). `d` is scratch. */
static double find_residuals(const lr_growing *summary, const lr_solution *solution, size_t target,
                             lr_dd *d, lr_residuals *sums) {
    const lr_precise_gram *gram = &summary->gram;
    const size_t terms = gram->rows, ones = terms - 1, r0 = terms + target;
    lr_dd *gradient = sums->gradients + target * terms, squares = gram->squares[r0];
    double size = sqrt(squares.hi);
    for (size_t j = 0; j < terms; j++) {
        d[j] = lr_dd_subtract(coefficient_of(summary, solution, target, j),
                              summary->reference[target * terms + j]);
        size += fabs(d[j].hi) * sqrt(product_of(gram, j, j).hi);
    }
    for (size_t i = 0; i < terms; i++) {
        gradient[i] = product_of(gram, i, r0);
        for (size_t j = 0; j < terms; j++)
            gradient[i] = lr_dd_subtract(gradient[i], lr_dd_multiply(product_of(gram, i, j), d[j]));
        squares = lr_dd_subtract(
            squares, lr_dd_multiply(d[i], lr_dd_add(product_of(gram, i, r0), gradient[i])));
    }
    /* A pass has the total's units, and reads each feature less another shift than ours. */
    const lr_moments *moments = &summary->total.moments;
    const double y = summary->ratios[ones + target];
    const double weight = moments->weight_scale / summary->frame.weight_scale;
    gradient[ones] = lr_dd_scale(gradient[ones], weight * y);
    for (size_t j = 0; j < ones; j++) {
        const double shift =
            solution->system.problem->design.intercept ? lr_exact_shift(&moments->columns[j]) : 0;
        gradient[j] =
            lr_dd_add(lr_dd_scale(gradient[j], weight * y * summary->ratios[j]),
                      lr_dd_multiply(lr_two_sum(summary->point[j], -shift), gradient[ones]));
    }
    sums->squares[target] =
        squares.hi > LR_SUMS_ERROR * size * size ? squares.hi * weight * y * y : 0;
    return LR_SUMS_ERROR * size * sqrt(weight) * y;
}

static linreg_status refine(lr_arena *arena, const lr_growing *summary, lr_solution *solution) {
    const lr_moments *moments = &summary->total.moments;
    lr_dd *scratch = lr_take(arena, summary->gram.rows, sizeof *scratch);
    double *noise = lr_take(arena, moments->targets, sizeof *noise);
    lr_residuals sums;
    LR_TRY(lr_residuals_init(arena, moments, &sums));
    sums.noise = noise;
    while (!solution->settled) {
        for (size_t target = 0; target < moments->targets; target++)
            noise[target] = find_residuals(summary, solution, target, scratch, &sums);
        LR_TRY(lr_correct(arena, &sums, solution));
    }
    return LINREG_OK;
}

/* An outlier makes the reference poor, and a new rank may call for other origins. Neither can come
   often. Under an L1 penalty the rank is not the data's, and there are no origins. */
linreg_status lr_growing_fit(lr_arena *arena, lr_growing *summary, const lr_dataset *rows,
                             const lr_problem *problem, linreg_model **model) {
    *model = NULL;
    LR_TRY(rows->present > 0 ? lr_total_add(arena, &summary->total, rows) : LINREG_OK);
    LR_TRY(add_products(arena, summary, rows));
    bool serves = follow_scales(summary);
    for (size_t target = 0; target < problem->targets; target++)
        serves &= summary->gram.squares[summary->gram.rows + target].hi <=
                  most_growth * summary->squares[target];
    lr_solution solution;
    LR_TRY(serves ? solve(arena, summary, problem, &solution) : LINREG_OK);
    if (!serves || (solution.system.basic != summary->basic && !lr_has_l1(&problem->penalty)))
        return LINREG_OK;
    LR_TRY(refine(arena, summary, &solution));
    return lr_model_of_solution(&solution, model);
}

linreg_status lr_growing_judge(lr_arena *arena, const lr_growing *summary,
                               const lr_problem *problem, linreg_model **model) {
    lr_solution solution;
    LR_TRY(solve(arena, summary, problem, &solution));
    return lr_model_of_solution(&solution, model);
}
