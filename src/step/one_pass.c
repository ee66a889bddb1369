/* With the Gram matrix G of [X y 1] in double-double, refinement needs no second pass. The residual
   is r = [X y 1] v for v = (-w, 1, -b), so G v holds X^T r and the sum of r, and v . G v is |r|^2.

   Their error is that of the sums, which is beside the terms that cancel and not beside r. Where it
   could reach the last digit of a coefficient or of |r|^2, the solution is left unsettled. */
#include "step/one_pass.h"

#include "step/simple_regression.h"

/* Fills in one target's sums as a pass of refinement would, and returns their noise. */
static double find_residuals(const lr_sums *sums, const lr_solution *solution, size_t target,
                             lr_residuals *out) {
    const lr_moments *moments = &sums->moments;
    const size_t features = moments->features, y = features + target, ones = sums->width;
    const bool intercept = solution->system.problem->design.intercept;
    const lr_dd *w = solution->estimate.coefficients + target * features;
    const lr_dd b = lr_dd_subtract(
        lr_estimate_at(&solution->estimate, moments, intercept, target, sums->shifts),
        lr_dd_of(sums->shifts[y]));
    lr_dd products[LR_MOST_EXACT_WIDTH + 1] = {{0}},
                                         *gradient = out->gradients + target * (features + 1);
    for (size_t i = 0; i <= ones; i++) {
        lr_dd sum =
            lr_dd_subtract(lr_sum_of(sums, i, y), lr_dd_multiply(b, lr_sum_of(sums, i, ones)));
        for (size_t j = 0; j < features; j++)
            sum = lr_dd_subtract(sum, lr_dd_multiply(w[j], lr_sum_of(sums, i, j)));
        products[i] = sum;
    }
    lr_dd squares = lr_dd_subtract(products[y], lr_dd_multiply(b, products[ones]));
    double terms = sqrt(lr_sum_of(sums, y, y).hi) + fabs(b.hi) * sqrt(moments->weight), reach = 1;
    for (size_t j = 0; j < features; j++) {
        const double length = sqrt(lr_sum_of(sums, j, j).hi),
                     shift = intercept ? lr_exact_shift(&moments->columns[j]) : 0;
        gradient[j] = lr_dd_add(
            products[j], lr_dd_multiply(lr_two_sum(sums->shifts[j], -shift), products[ones]));
        squares = lr_dd_subtract(squares, lr_dd_multiply(w[j], products[j]));
        terms += fabs(w[j].hi) * length;
        if (length > reach * solution->system.lengths[j])
            reach = length / solution->system.lengths[j];
    }
    gradient[features] = products[ones];
    out->squares[target] = squares.hi;
    return LR_SUMS_ERROR * terms * terms <= 0x1p-56 * squares.hi ? LR_SUMS_ERROR * terms * reach
                                                                 : INFINITY;
}

static linreg_status correct(lr_arena *arena, const lr_sums *sums, lr_solution *solution) {
    const size_t targets = sums->moments.targets;
    double noise[LR_MOST_EXACT_WIDTH];
    lr_residuals residuals;
    LR_TRY(lr_residuals_init(arena, &sums->moments, &residuals));
    residuals.noise = noise;
    for (size_t target = 0; target < targets; target++) {
        noise[target] = find_residuals(sums, solution, target, &residuals);
        if (isinf(noise[target]))
            return LINREG_OK;
    }
    LR_TRY(lr_correct(arena, &residuals, solution));
    for (size_t target = 0; target < targets; target++)
        solution->last_steps[target] = INFINITY; /* a step that mends the noise may be the larger */
    return LINREG_OK;
}

linreg_status lr_solve_in_one_pass(lr_arena *arena, const lr_training *training,
                                   lr_solution *solution, bool *solved) {
    const lr_run *run = &training->controls.run;
    lr_sums sums;
    LR_TRY(lr_add_up(arena, &training->data, run, &sums, solved));
    if (!*solved)
        return LINREG_OK;
    bool done = false;
    if (lr_is_simple_regression(&training->problem))
        LR_TRY(lr_simple_regression(arena, &sums, &training->problem, solution, &done));
    if (done)
        return LINREG_OK;
    lr_reduction reduction = {.moments = sums.moments};
    lr_gram gram;
    LR_TRY(lr_gram_of_sums(arena, &sums, &gram));
    LR_TRY(lr_reduce_gram(arena, &gram, LR_FOR_REFINEMENT, &reduction, solved));
    if (!*solved)
        return LINREG_OK;
    LR_TRY(lr_solve(arena, &reduction, &training->problem, solution));
    LR_TRY(correct(arena, &sums, solution));
    return solution->settled ? lr_report_part(run, LINREG_STAGE_REFINE, 1, 1) : LINREG_OK;
}
