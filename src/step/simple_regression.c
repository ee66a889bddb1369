/* Simple regression: y = b + w x, with w = Sxy / Sxx for the centred sums of products.

   The sums are in double-double, so one correction from them gives the last digit, and none of the
   general route's estimates of rank and error are needed. */
#include "step/simple_regression.h"

#include "linalg/linalg.h"

/* Everything that a solution points to. */
typedef struct {
    lr_dd xx, xy, yy; /* centred */
    lr_dd slope;
    double factor, offset, residual_squares, explained_squares, digits;
    lr_error_bounds bounds;
    size_t order;
    unsigned char state;
} line_fit;

/* The reduced problem is R w = z with R = |x| and z = x.y / |x|. One correction refines it. */
static linreg_status solve(lr_arena *arena, line_fit *fit) {
    double r = sqrt(fit->xx.hi), w = fit->xy.hi / r;
    LR_TRY(lr_dgels(arena, lr_mat_of(&r, 1, 1), lr_mat_of(&w, 1, 1)));
    const lr_dd gradient = lr_dd_subtract(fit->xy, lr_dd_multiply(fit->xx, lr_dd_of(w)));
    fit->slope = lr_two_sum(w, gradient.hi / fit->xx.hi);
    const lr_dd explained = lr_dd_multiply(fit->slope, fit->xy);
    fit->explained_squares = explained.hi;
    fit->residual_squares = lr_dd_subtract(fit->yy, explained).hi;
    return LINREG_OK;
}

/* The residual is a difference, so an all but exact fit needs the pass that sums it directly. And
   the slope must stand clear of the sums' error. */
static bool has_every_digit(const lr_sums *sums, const line_fit *fit) {
    const double x = sqrt(lr_sum_of(sums, 0, 0).hi), y = sqrt(lr_sum_of(sums, 1, 1).hi);
    const double terms = y + fabs(fit->slope.hi) * x, margin = LR_SUMS_ERROR * 0x1p56;
    return fit->residual_squares > margin * terms * terms && fabs(fit->xy.hi) > margin * x * terms;
}

linreg_status lr_simple_regression(lr_arena *arena, const lr_sums *sums, const lr_problem *problem,
                                   lr_solution *solution, bool *solved) {
    const lr_moments moments = sums->moments;
    *solved = false;
    if (!lr_column_varies(&moments, 0, true))
        return LINREG_OK;
    line_fit *fit = lr_take_zeros(arena, 1, sizeof(line_fit));
    LR_TRY(arena->status);
    fit->xx = lr_centred_sum(sums, 0, 0);
    fit->xy = lr_centred_sum(sums, 0, 1);
    fit->yy = lr_centred_sum(sums, 1, 1);
    LR_TRY(solve(arena, fit));
    *solved = has_every_digit(sums, fit);
    fit->digits = -log10(0x1p-53);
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
