/* A growing window is a stream: its rows are rotated into a summary, which the step solves under
   any penalty and constraints. That alone has the digits of one pass, and the rest come from
   refining, which needs the gradient X^T r over all the rows.

   So the sums of products of [1 Z r0] are kept too, in double-double. Z has the features in a basis
   in which the first rows are orthogonal, and r0 is the residual of those rows' solution. Any other
   solution has r = r0 - [1 Z] d, and its gradient and squares follow from the sums. Their rounding
   is in proportion to r0 and Z d, in which nothing cancels. So a fit keeps its digits even if it is
   exact, or its features are nearly dependent. */
#include "run/batch/growing.h"

#include "model/assemble.h"
#include "run/fit/instruments.h"
#include "summary/sums.h"

/* The sums have about 100 bits. If r0's squares have grown by 20 bits, 80 are left for the
   residual's. */
static const double most_growth = 0x1p20;

/* A pivot under this share of its column's length may be only rounding. */
static const double least_pivot = 0x1p-46;

/* A summary changes a scale for any value over those before. So each scale is lowered beforehand,
   if it can be, and only a value 2^32 times as large starts the sums afresh. */
static double headroom(double scale) {
    return scale > 0x1p-900 ? 0x1p-32 : 1;
}

/* Instruments are summed as features, and r0 is that of least squares on them all. */
static linreg_status solve(lr_arena *arena, const lr_growing *summary, const lr_problem *problem,
                           lr_reduction *reduction, lr_solution *solution) {
    lr_problem *wide = lr_take(arena, 1, sizeof *wide);
    LR_TRY(lr_running_round(arena, &summary->running, false, reduction));
    *wide = *problem;
    wide->design = summary->design;
    return lr_solve(arena, reduction, wide, solution);
}

/* The sum of the products of columns i and j of [1 Z r0], where i is a term or is j. */
static lr_dd sum_of(const lr_growing *summary, size_t i, size_t j) {
    const size_t features = summary->plan.features;
    const double *cell = summary->record + lr_first_cell(features, lr_max(i, j)) +
                         lr_min(lr_min(i, j), features + 1);
    return (lr_dd){*cell, cell[summary->plan.cells]};
}

/* Writes a target's coefficients of the ones and the shifted features. */
static void write_terms(const lr_growing *summary, const lr_solution *solution, size_t target,
                        lr_dd *to) {
    const size_t features = summary->plan.features;
    const lr_dd fitted = lr_estimate_at(&solution->estimate, &solution->system.reduction.moments,
                                        summary->plan.intercept, target, summary->shifts);
    to[0] = lr_dd_subtract(fitted, lr_dd_of(summary->shifts[features + target]));
    memcpy(to + 1, solution->estimate.coefficients + target * features, features * sizeof *to);
}

/* Regresses each feature on those before it, by back substitution in the summary's factor. The
   basis need not be accurate, since whatever it does is undone in double-double. */
static linreg_status find_basis(lr_arena *arena, const lr_growing *summary,
                                const lr_column *columns) {
    const lr_running *running = &summary->running;
    const size_t features = summary->plan.features;
    double *a = lr_take(arena, features, sizeof *a);
    for (size_t j = 0; j < features && lr_progress(arena, (double)(j * j)) == LINREG_OK; j++)
        for (size_t k = j; k-- > 0;) {
            const double *row = lr_col(running->factor, k);
            a[k] = 0;
            if (running->in_use[k] && fabs(row[k]) > least_pivot * columns[k].norm)
                a[k] = (row[j] - lr_kernels()->dot(row + k + 1, a + k + 1, j - k - 1)) / row[k];
            summary->basis[lr_first_cell(features, 1 + j) + 1 + k] = lr_dd_of(a[k]);
        }
    return arena->status;
}

static linreg_status add_products(lr_arena *arena, const lr_growing *summary,
                                  const lr_dataset *data) {
    const lr_tile_kernel_set *kernels = lr_tile_kernels();
    const lr_tile_plan *plan = &summary->plan;
    const size_t capacity = lr_min(LR_MOST_ADDED, data->rows);
    void *scratch = lr_take(arena, lr_scratch_size(plan, false), 1);
    lr_tile_block block;
    LR_TRY(lr_tile_block_init(arena, data, capacity, scratch, &block));
    block.rows.origin = lr_take_zeros(arena, lr_dataset_width(data), sizeof(lr_dd));
    LR_TRY(arena->status);
    for (size_t first = 0; first < data->rows; first += capacity) {
        lr_tile_block_read(&block, data, &summary->frame, first,
                           lr_min(capacity, data->rows - first));
        kernels->change_basis(plan, summary->shifted, &block.rows, block.low);
        kernels->change_basis(plan, summary->basis, &block.rows, block.low);
        kernels->add_rows(plan, &block.rows, summary->record);
        LR_TRY(lr_progress(arena, (double)(8 * capacity * plan->cells)));
    }
    return LINREG_OK;
}

linreg_status lr_growing_start(lr_arena *arena, const lr_training *training, lr_growing *summary) {
    const lr_problem *problem = &training->problem;
    lr_dataset data = training->data;
    data.design = summary->design = lr_with_instruments(&problem->design);
    const size_t features = data.design.features, targets = problem->targets,
                 width = features + targets;
    lr_running *running = &summary->running;
    lr_moments *moments = &running->moments;
    lr_tile_plan *plan = &summary->plan;
    *plan =
        (lr_tile_plan){features, targets, .weighted = true, .intercept = problem->design.intercept};
    LR_TRY(lr_plan_cells(arena, false, plan));
    summary->frame = lr_take_frame(arena, width);
    summary->shifts = lr_take(arena, width, sizeof(double));
    summary->shifted = lr_take_zeros(arena, plan->products, sizeof(lr_dd));
    summary->basis = lr_take_zeros(arena, plan->products, sizeof(lr_dd));
    summary->first_squares = lr_take(arena, targets, sizeof(double));
    summary->step = lr_take(arena, 1 + features, sizeof(lr_dd));
    summary->noise = lr_take(arena, targets, sizeof(double));
    summary->record = lr_take_zeros(arena, plan->cells, sizeof(lr_dd));
    LR_TRY(lr_running_init(arena, features, targets, running));
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(lr_running_add(arena, running, &data));
    const double lower = lr_has_given_weights(&data) ? headroom(moments->weight_scale) : 1;
    lr_running_scale(running, lr_dd_of(sqrt(lower)));
    summary->frame.weight_scale = moments->weight_scale *= lower;
    for (size_t j = 0; j < width; j++) {
        const lr_column *column = &moments->columns[j];
        summary->frame.scales[j] = column->scale * headroom(column->scale);
        lr_running_rescale(running, j, summary->frame.scales[j]);
        summary->shifts[j] = column->mean.hi;
        summary->shifted[lr_first_cell(features, 1 + j)] = lr_dd_of(summary->shifts[j]);
    }
    lr_reduction reduction;
    lr_solution solution;
    LR_TRY(solve(arena, summary, problem, &reduction, &solution));
    summary->basic = solution.system.basic;
    LR_TRY(find_basis(arena, summary, reduction.moments.columns));
    for (size_t target = 0; target < targets; target++)
        write_terms(summary, &solution, target,
                    summary->basis + lr_first_cell(features, 1 + features + target));
    LR_TRY(add_products(arena, summary, &data));
    for (size_t target = 0, j = 1 + features; target < targets; target++, j++)
        summary->first_squares[target] = sum_of(summary, j, j).hi;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_growing_add(lr_arena *arena, lr_growing *summary, lr_dataset *rows) {
    rows->design = summary->design;
    LR_TRY(rows->present > 0 ? lr_running_add(arena, &summary->running, rows) : LINREG_OK);
    return add_products(arena, summary, rows);
}

/* Fills in a target's sums as a pass over the rows would, and returns their noise. With g = [1 Z]^T
 * r, the squares are |r0|^2 - d . ([1 Z]^T r0 + g). Feature j is z_j + sum a_ij x_i, which takes d
 * into the basis and g out of it. */
static double find_target_residuals(const lr_growing *summary, const lr_solution *solution,
                                    size_t target, lr_residuals *sums) {
    lr_dd *d = summary->step;
    const size_t features = summary->plan.features, r0 = 1 + features + target;
    lr_dd *gradient = sums->gradients + target * (1 + features), squares = sum_of(summary, r0, r0);
    double size = sqrt(squares.hi);
    write_terms(summary, solution, target, d);
    for (size_t j = 0; j <= features; j++)
        d[j] = lr_dd_subtract(d[j], summary->basis[lr_first_cell(features, r0) + j]);
    for (size_t j = 1 + features; j-- > 0;) {
        const lr_dd *a = summary->basis + lr_first_cell(features, j);
        for (size_t i = 1; i < j; i++)
            d[i] = lr_dd_add(d[i], lr_dd_multiply(a[i], d[j]));
        size += fabs(d[j].hi) * sqrt(sum_of(summary, j, j).hi);
    }
    for (size_t j = 0; j <= features; j++) {
        const lr_dd *a = summary->basis + lr_first_cell(features, j),
                    first = sum_of(summary, j, r0);
        lr_dd g = first;
        for (size_t i = 0; i <= features; i++)
            g = lr_dd_subtract(g, lr_dd_multiply(sum_of(summary, i, j), d[i]));
        squares = lr_dd_subtract(squares, lr_dd_multiply(d[j], lr_dd_add(first, g)));
        for (size_t i = 1; i < j; i++)
            g = lr_dd_add(g, lr_dd_multiply(a[i], gradient[i - 1]));
        gradient[j == 0 ? features : j - 1] = g;
    }
    /* A pass reads each feature less another shift than ours. */
    for (size_t j = 0; j < features; j++) {
        const double shift =
            summary->plan.intercept ? lr_exact_shift(&summary->running.moments.columns[j]) : 0;
        gradient[j] = lr_dd_add(gradient[j], lr_dd_multiply(lr_two_sum(summary->shifts[j], -shift),
                                                            gradient[features]));
    }
    sums->squares[target] = squares.hi > LR_SUMS_ERROR * size * size ? squares.hi : 0;
    return LR_SUMS_ERROR * size;
}

static void find_residuals(const void *context, const lr_solution *solution, lr_residuals *sums) {
    const lr_growing *summary = context;
    for (size_t target = 0; target < summary->plan.targets; target++)
        summary->noise[target] = find_target_residuals(summary, solution, target, sums);
    sums->noise = summary->noise;
}

/* An outlier changes a scale or makes the basis poor, and a new rank may call for other
   origins. None of that can come often. Under an L1 penalty the rank is not the data's, and there
   are no origins. */
static bool still_serves(const lr_growing *summary, const lr_solution *solution) {
    const lr_moments *moments = &summary->running.moments;
    bool serves =
        moments->weight_scale == summary->frame.weight_scale &&
        (solution->system.basic == summary->basic || lr_has_l1(&solution->system.problem->penalty));
    for (size_t j = 0; j < moments->features + moments->targets; j++)
        serves &= moments->columns[j].scale == summary->frame.scales[j];
    for (size_t target = 0, j = 1 + moments->features; target < moments->targets; target++, j++)
        serves &= sum_of(summary, j, j).hi <= most_growth * summary->first_squares[target];
    return serves;
}

linreg_status lr_growing_fit(lr_arena *arena, const lr_growing *summary,
                             const lr_training *training, bool refines, linreg_model **model) {
    lr_reduction reduction;
    lr_solution solution;
    lr_residuals sums;
    *model = NULL;
    LR_TRY(solve(arena, summary, &training->problem, &reduction, &solution));
    if (refines && !still_serves(summary, &solution))
        return LINREG_OK;
    if (training->problem.design.endogenous > 0) {
        lr_training own = *training;
        return lr_fit_instrumented(arena, &own,
                                   &(lr_summed_rows){&reduction, find_residuals, summary}, model);
    }
    LR_TRY(lr_residuals_init(arena, &reduction.moments, &sums));
    while (refines && !solution.settled) {
        find_residuals(summary, &solution, &sums);
        LR_TRY(lr_correct(arena, &sums, &solution));
    }
    return lr_model_of_solution(&solution, model);
}
