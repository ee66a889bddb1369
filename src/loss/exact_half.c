/* The scale is a median, so on such data it can fall to 0. It does so by a constant factor at each
   step, and never arrives. Least squares on the nearest half of the rows goes straight there. */
#include "loss/exact_half.h"

#include "linalg/linalg.h"
#include "loss/order.h"
#include "loss/weighted_step.h"

enum {
    STEPS = 3 /* each gains up to 16 digits, of the 32 that the plane has */
};

size_t lr_list_standard_residuals(const lr_plane *plane, double *out) {
    size_t count = 0;
    for (size_t i = 0; i < plane->data.rows; i++)
        if (lr_plane_weight(plane, i) > 0)
            out[count++] = lr_standard_residual(plane, i);
    return count;
}

static void choose_rows(const lr_plane *plane, double reach, double *weights) {
    for (size_t i = 0; i < plane->data.rows; i++)
        weights[i] = lr_standard_residual(plane, i) <= reach ? lr_plane_weight(plane, i) : 0;
}

/* The largest residual of the rows that have weights. */
static double farthest(const lr_plane *plane, const double *weights) {
    double most = 0;
    for (size_t i = 0; i < plane->data.rows; i++)
        most = weights[i] > 0 ? fmax(most, lr_standard_residual(plane, i)) : most;
    return most;
}

/* Least squares on those rows, refined for as long as that brings them much nearer. `*rounding`
   gets how far rounding the data could have left them. */
static linreg_status fit_rows(lr_plane *plane, const double *weights, double *rounding) {
    const double size = lr_plane_size(plane);
    double distance = farthest(plane, weights), before = INFINITY;
    for (int steps = 0; steps < STEPS && (steps == 0 || distance < before / 1024); steps++) {
        const lr_mark mark = lr_arena_mark(plane->arena);
        lr_weighted_step step;
        LR_TRY(lr_weighted_step_find(plane, weights, &step));
        lr_plane_move(plane, step.move);
        lr_plane_round_off(plane, size);
        *rounding = 0x1p-52 * lr_weighted_step_terms(&step);
        lr_arena_rewind(plane->arena, mark);
        LR_TRY(lr_plane_update(plane));
        before = distance;
        distance = farthest(plane, weights);
    }
    return LINREG_OK;
}

static bool has_row_between(const lr_plane *plane, double least, double most) {
    for (size_t i = 0; i < plane->data.rows; i++)
        if (lr_standard_residual(plane, i) > least && lr_standard_residual(plane, i) < most)
            return true;
    return false;
}

linreg_status lr_try_exact_half(lr_plane *plane, double margin, double *work, bool *exact) {
    const size_t bytes = (plane->features + 1) * sizeof(lr_dd);
    const lr_mark mark = lr_arena_mark(plane->arena);
    lr_dd *before = lr_take(plane->arena, bytes, 1);
    LR_TRY(plane->arena->status);
    memcpy(before, plane->w, bytes);
    const size_t count = lr_list_standard_residuals(plane, work);
    choose_rows(plane, lr_select(work, count, count / 2), work);
    double rounding = 0;
    LR_TRY(fit_rows(plane, work, &rounding));
    lr_list_standard_residuals(plane, work);
    const double half = lr_select(work, count, count / 2), reach = 1024 * rounding;
    *exact = half <= rounding && !has_row_between(plane, reach, margin);
    if (*exact) {
        choose_rows(plane, reach, work);
        LR_TRY(fit_rows(plane, work, &rounding));
    } else {
        memcpy(plane->w, before, bytes);
        plane->solution->estimate.bounds[plane->target].intercept = 0;
        LR_TRY(lr_plane_update(plane));
    }
    lr_arena_rewind(plane->arena, mark);
    return LINREG_OK;
}
