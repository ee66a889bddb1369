/* The default solver, for least squares and ridge.

   1. Reduce. One pass turns the rows into their means and a small factor R: by Cholesky's method on
      the Gram matrix where that keeps 12 digits, and otherwise by Householder's QR. (summary/)
   2. Solve. dgels on R gives the coefficients, or dgelsd if its columns are dependent. (system.c)
   3. Refine. A pass takes the residual r and X^T r in double-double, and R^T R step = X^T r
      corrects the coefficients. It repeats until a bound on the error says that no digit is left
      to gain, which on ordinary data is at once. (refine.c, solve.c)

   For a few columns the first pass is itself in double-double, and serves for both.

   That is the corrected seminormal equations of Bjorck, "Numerical Methods for Least Squares
   Problems" (1996), with the residual in extra precision. */
#include "linalg/linalg.h"
#include "step/solve.h"
#include "summary/sums.h"

/* A figure from the sums has every digit if it is at least this fraction of the terms that made
   it. */
static const double sums_margin = 8 * LR_SUMS_ERROR / LR_ROUNDOFF;

/* A mean of this many deviations leaves the residuals' rounding within the bound of the manual. */
static const double harmless_offset = 8;

/* All that the solution of a straight line points to. */
typedef struct {
    lr_dd slope;
    double residual_squares, explained_squares, digits, factor, offset;
    lr_error_bounds bounds;
    size_t order;
    unsigned char state;
} line_fit;

/* A straight line has w = Sxy / Sxx, for the centred sums. Its reduced problem is R w = z with R =
   |x| and z = x.y / |x|. One correction from the sums gives the last digit, so it needs no estimate
   of rank or error.

   Unless it is `*solved`, the general route should take over. The solution serves only to make a
   model. */
static linreg_status fit_line(lr_arena *arena, const lr_sums *sums, const lr_problem *problem,
                              lr_solution *solution, bool *solved) {
    if (!lr_column_varies(&sums->moments, 0, true))
        return LINREG_OK;
    const lr_dd xx = lr_centred_sum(sums, 0, 0), xy = lr_centred_sum(sums, 0, 1);
    double r = sqrt(xx.hi), w = xy.hi / r;
    line_fit *fit = lr_take(arena, 1, sizeof(line_fit));
    LR_TRY(arena->status);
    LR_TRY(lr_dgels(arena, lr_mat_of(&r, 1, 1), lr_mat_of(&w, 1, 1)));
    const lr_dd gradient = lr_dd_subtract(xy, lr_dd_multiply(xx, lr_dd_of(w)));
    const lr_dd slope = lr_two_sum(w, gradient.hi / xx.hi), explained = lr_dd_multiply(slope, xy);
    const double squares = lr_dd_subtract(lr_centred_sum(sums, 1, 1), explained).hi;
    /* The residual is a difference, so an all but exact fit needs the pass that sums it directly.
     * And the slope must stand clear of the sums' error. */
    const double x = sqrt(lr_sum_of(sums, 0, 0).hi);
    const double terms = sqrt(lr_sum_of(sums, 1, 1).hi) + fabs(slope.hi) * x;
    *solved = squares > sums_margin * terms * terms && fabs(xy.hi) > sums_margin * x * terms;
    *fit = (line_fit){
        slope, squares, explained.hi, -log10(LR_ROUNDOFF), 1, .state = LINREG_STATE_INDEPENDENT};
    *solution = (lr_solution){.system = {.reduction.moments = sums->moments,
                                         .problem = problem,
                                         .order = &fit->order,
                                         .basic = 1,
                                         .active = 1,
                                         .states = &fit->state,
                                         .factor = lr_mat_of(&fit->factor, 1, 1),
                                         .condition = 1},
                              .estimate = {.method = LINREG_METHOD_GRAM,
                                           .iterations = 1,
                                           .converged = true,
                                           .coefficients = &fit->slope,
                                           .offsets = &fit->offset,
                                           .residual_squares = &fit->residual_squares,
                                           .bounds = &fit->bounds},
                              .explained_squares = &fit->explained_squares,
                              .digits = &fit->digits,
                              .settled = true};
    return LINREG_OK;
}

/* Fills in one target's sums as a pass of refinement would, from the Gram matrix G of [X y 1]. The
   residual is r = [X y 1] v for v = (-w, 1, -b), so G v holds X^T r and the sum of r, and v . G v
   is |r|^2. Returns their noise, which is in proportion to the terms that cancel and not to r. It
   is infinite if it could change the last digit of |r|^2. */
static double find_residuals(const lr_sums *sums, const lr_solution *solution, size_t target,
                             lr_residuals *out) {
    const lr_moments *moments = &sums->moments;
    const size_t features = moments->features, y = features + target, ones = sums->width;
    const bool intercept = solution->system.problem->design.intercept;
    const lr_dd *w = solution->estimate.coefficients + target * features;
    const lr_dd b = lr_dd_subtract(
        lr_estimate_at(&solution->estimate, moments, intercept, target, sums->shifts),
        lr_dd_of(sums->shifts[y]));
    lr_dd v[LR_MOST_EXACT_WIDTH + 1], products[LR_MOST_EXACT_WIDTH + 1];
    lr_dd *gradient = out->gradients + target * (features + 1);
    uint32_t columns[LR_MOST_EXACT_WIDTH + 1], at[LR_MOST_EXACT_WIDTH + 1];
    for (size_t j = 0; j < features + 2; j++) {
        v[j] = j < features    ? lr_dd_scale(w[j], -1)
               : j == features ? lr_dd_of(1)
                               : lr_dd_scale(b, -1);
        columns[j] = (uint32_t)(j < features ? j : j == features ? y : ones);
    }
    for (size_t i = 0; i < features + 2; i++) {
        for (size_t j = 0; j < features + 2; j++)
            at[j] = (uint32_t)(lr_gram_cell(&sums->products, columns[i], columns[j]) -
                               sums->products.cells);
        products[columns[i]] = lr_precise_kernels()->dot(sums->products.cells, at, v, features + 2);
    }
    const lr_dd squares = lr_precise_kernels()->dot(products, columns, v, features + 2);
    double terms = sqrt(lr_sum_of(sums, y, y).hi) + fabs(b.hi) * sqrt(moments->weight), stretch = 1;
    for (size_t j = 0; j < features; j++) {
        const double length = sqrt(lr_sum_of(sums, j, j).hi),
                     shift = intercept ? lr_exact_shift(&moments->columns[j]) : 0;
        gradient[j] = lr_dd_add(
            products[j], lr_dd_multiply(lr_two_sum(sums->shifts[j], -shift), products[ones]));
        terms += fabs(w[j].hi) * length;
        if (length > stretch * solution->system.lengths[j])
            stretch = length / solution->system.lengths[j];
    }
    gradient[features] = products[ones];
    out->squares[target] = squares.hi;
    return sums_margin * terms * terms <= squares.hi ? LR_SUMS_ERROR * terms * stretch : INFINITY;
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

/* The sums know only loose bounds on a column that they didn't shift. A pass of refinement would
   then read it with its mean, and round the residuals in proportion to that. */
static bool has_exact_shifts(const lr_moments *moments) {
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        const lr_column *column = &moments->columns[j];
        if (fabs(column->mean.hi) * sqrt(moments->weight) > harmless_offset * column->norm &&
            lr_exact_shift(column) == 0)
            return false;
    }
    return true;
}

/* Solves from the sums of one pass, and corrects the solution once, which nearly always settles it.
   Unless it is `*solved`, the sums were not sound, or the data needs QR or measuring. */
static linreg_status solve_in_one_pass(lr_arena *arena, const lr_training *training,
                                       lr_solution *solution, bool *solved) {
    const lr_run *run = &training->controls.run;
    lr_sums sums;
    LR_TRY(lr_add_up(arena, &training->data, run, &sums, solved));
    if (!*solved)
        return LINREG_OK;
    bool done = false;
    const lr_problem *problem = &training->problem;
    if (sums.width == 2 && problem->targets == 1 && problem->design.intercept &&
        !lr_is_penalised(&problem->penalty) && !lr_is_constrained(problem))
        LR_TRY(fit_line(arena, &sums, problem, solution, &done));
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
    *solved = solution->settled || !problem->design.intercept || has_exact_shifts(&sums.moments);
    return solution->settled ? lr_report_part(run, LINREG_STAGE_REFINE, 1, 1) : LINREG_OK;
}

linreg_status lr_reduce_to(lr_arena *arena, const lr_training *training, lr_form form,
                           lr_purpose purpose, lr_reduction *reduction) {
    const lr_run *run = &training->controls.run;
    if (form == LR_BY_ROW_SPACE)
        return lr_reduce_wide(arena, &training->data, run, reduction);
    return lr_reduce(arena, &training->data, run, purpose, reduction);
}

linreg_status lr_reduce_and_solve(lr_arena *arena, const lr_training *training, lr_form form,
                                  lr_purpose purpose, lr_solution *solution) {
    lr_reduction reduction;
    LR_TRY(lr_reduce_to(arena, training, form, purpose, &reduction));
    return lr_solve(arena, &reduction, &training->problem, solution);
}

linreg_status lr_closed_form(lr_arena *arena, const lr_training *training, lr_form form,
                             lr_solution *solution) {
    const lr_dataset *data = &training->data;
    if (!training->controls.refine)
        return lr_reduce_and_solve(arena, training, form, LR_FOR_ESTIMATES, solution);
    const lr_mark mark = lr_arena_mark(arena);
    bool solved = false;
    if (form == LR_BY_TRIANGLE && lr_suits_sums(data))
        LR_TRY(solve_in_one_pass(arena, training, solution, &solved));
    if (!solved) {
        lr_arena_rewind(arena, mark);
        LR_TRY(lr_reduce_and_solve(arena, training, form, LR_FOR_REFINEMENT, solution));
    }
    return lr_refine(arena, data, &training->controls.run, solution);
}
