/* Quantile regression. Some minimum passes exactly through as many rows as it has terms, and of the
   other rows it only matters which side they are on.

   1. An interior point method comes near the minimum, and the simplex method goes on to its vertex.
   2. The coefficients are refined on that vertex's rows, from the caller's own values.
   3. The residuals then show whether every row is on the side that the simplex method took it to
   be. If so this is the minimum, and if not the method goes on from there.

   Ties would stall the simplex method, so it sees y with a tiny jitter. Step 3 has none, and if the
   jitter misled the method, the next round has far less.

   With many rows, a sample is fitted first. Only a band of rows near that fit is kept, and the rest
   are set aside on their sides, as one sum, until step 3 finds one on the other side. That is the
   preprocessing of Portnoy and Koenker (1997). */
#include "linalg/linalg.h"
#include "loss/band.h"
#include "loss/order.h"
#include "loss/whitened.h"

enum {
    MOST_ROUNDS = 16,
    REFINEMENTS = 4
};

/* Gross values can't move the median, or the lower quartile of the distances from it. */
static void measure_y(lr_quantile_fit *fit) {
    const lr_plane *plane = fit->plane;
    double *values = plane->residuals;
    size_t count = 0, others = 0;
    for (size_t i = 0; i < plane->data.rows; i++)
        if (lr_plane_weight(plane, i) > 0)
            values[count++] = plane->y[i];
    fit->centre = plane->data.design.intercept ? lr_select(values, count, count / 2) : 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != fit->centre)
            values[others++] = fabs(values[i] - fit->centre);
    fit->spread = others > 0 ? lr_select(values, others, others / 4) : 0;
}

static void start_at_centre(lr_quantile_fit *fit) {
    lr_plane *plane = fit->plane;
    memset(plane->w, 0, plane->features * sizeof(lr_dd));
    plane->w[plane->features] = lr_dd_of(fit->centre);
    for (size_t i = 0; i < plane->data.rows; i++)
        plane->residuals[i] = lr_plane_weight(plane, i) > 0 ? plane->y[i] - fit->centre : 0;
    fit->jitter = 0x1p-26 * fit->spread;
}

static linreg_status refine_vertex(const lr_quantile_fit *fit, const lr_kept_rows *kept) {
    lr_plane *plane = fit->plane;
    double *residuals = kept->program.y, *d = kept->program.d;
    for (int steps = 0; steps < REFINEMENTS; steps++) {
        LR_TRY(lr_plane_residuals(plane, (lr_some_rows){fit->basis, fit->terms}, residuals));
        lr_gemv(1, kept->vertex.inverse, LR_AS_IS, residuals, 0, d);
        LR_TRY(lr_move_whitened(plane, d));
    }
    lr_plane_round_off(plane, fmax(lr_plane_size(plane), fit->spread));
    return LINREG_OK;
}

/* Whether a row is not on a side, or for 0 on the fit, by more than rounding. */
static bool is_astray(const lr_quantile_fit *fit, size_t row, int side) {
    const double r = fit->plane->residuals[row];
    return side * r <= 0 &&
           fabs(r) > 0x1p-46 * (fit->spread + fabs(fit->plane->y[row] - fit->centre));
}

/* One round. It keeps the rows that it finds wrongly set aside, and counts them; or gives
   LINREG_NOWHERE if it finds no vertex. */
static linreg_status solve_round(lr_quantile_fit *fit, bool afresh, size_t *strays) {
    lr_plane *plane = fit->plane;
    const double quantile = plane->training->problem.loss.parameter;
    const lr_mark mark = lr_arena_mark(plane->arena);
    lr_kept_rows kept;
    LR_TRY(lr_keep_rows(fit, &kept));
    if (kept.program.q.rows < plane->data.present)
        LR_TRY(lr_whitened_sum(plane, fit->aside, (double[]){quantile - 1, 0, quantile},
                               kept.program.pull));
    LR_TRY(lr_solve_kept(fit, &kept, afresh));
    if (kept.vertex.found)
        LR_TRY(refine_vertex(fit, &kept));
    LR_TRY(lr_plane_update(plane));
    *strays = kept.vertex.found ? 0 : LINREG_NOWHERE;
    bool misled = false;
    for (size_t k = 0; kept.vertex.found && k < kept.program.q.rows; k++)
        misled |= kept.vertex.sides[k] != 0 && is_astray(fit, kept.rows[k], kept.vertex.sides[k]);
    for (size_t i = 0; kept.vertex.found && i < plane->data.rows; i++)
        if (is_astray(fit, i, fit->aside[i]) && fit->aside[i] != 0) {
            fit->aside[i] = 0;
            ++*strays;
        }
    if (misled)
        fit->jitter = fmax(0x1p-22 * fit->jitter, 0x1p-70 * fit->spread);
    plane->converged = *strays == 0 && !misled;
    lr_arena_rewind(plane->arena, mark);
    return LINREG_OK;
}

/* Tries a sample and a band of `size` rows each, or all the rows if that is 0. */
static linreg_status attempt(lr_quantile_fit *fit, size_t size) {
    start_at_centre(fit);
    memset(fit->aside, 0, fit->plane->data.rows);
    if (size > 0) {
        LR_TRY(lr_fit_sample(fit, size));
        LR_TRY(lr_choose_band(fit, size));
    }
    size_t strays = 0;
    for (int round = 0; round < MOST_ROUNDS && strays <= size / 4 && !fit->plane->converged;
         round++)
        LR_TRY(solve_round(fit, round == 0, &strays));
    return LINREG_OK;
}

static linreg_status fit_plane(lr_plane *plane) {
    const size_t terms = lr_whitened_terms(plane), present = plane->data.present;
    lr_quantile_fit fit = {plane, terms, .limit = lr_plane_limit(plane, 10000 + 1000 * terms)};
    fit.aside = lr_take(plane->arena, plane->data.rows, 1);
    fit.basis = lr_take(plane->arena, terms, sizeof(size_t));
    fit.lengths = lr_take(plane->arena, plane->data.rows, sizeof(float));
    LR_TRY(plane->arena->status);
    measure_y(&fit);
    start_at_centre(&fit);
    plane->converged = terms == 0 || fit.spread == 0;
    /* A sample of m rows leaves about n sqrt(terms / m) in doubt, and the two costs balance. */
    size_t size = 500 + (size_t)pow((double)present * (double)terms, 2.0 / 3);
    if (!plane->converged && 3 * size < present)
        LR_TRY(lr_whitened_lengths(plane, fit.lengths));
    for (; !plane->converged && plane->iterations < fit.limit; size *= 2) {
        LR_TRY(attempt(&fit, 3 * size < present ? size : 0));
        if (3 * size >= present)
            break;
    }
    return LINREG_OK;
}

static linreg_status fit_quantile(lr_arena *arena, const lr_training *training, lr_form form,
                                  lr_solution *solution) {
    return lr_fit_planes(arena, training, form, LINREG_METHOD_INTERIOR_POINT, fit_plane, solution);
}

const lr_method lr_quantile_regression = {
    .id = LINREG_METHOD_INTERIOR_POINT,
    .name = "an interior point method",
    .solver = LINREG_SOLVER_AUTO,
    .abilities = LR_FINDS_RANK,
    .tall = LR_BY_TRIANGLE,
    .wide = LR_BY_ROW_SPACE,
    .solve = fit_quantile,
};
