#include "loss/band.h"

#include "loss/order.h"

/* A row's chance to be in a sample is in proportion to its leverage, so rare levels get in. */
static double chance_of(const lr_quantile_fit *fit, size_t row, size_t size) {
    const double length = fit->lengths[row];
    const double leverage =
        lr_plane_weight(fit->plane, row) * length * length / lr_plane_moments(fit->plane)->weight;
    const double chance = leverage * (double)size / (double)fit->terms;
    return chance < 1 ? chance : 1;
}

linreg_status lr_fit_sample(const lr_quantile_fit *fit, size_t size) {
    lr_plane *plane = fit->plane;
    const lr_mark mark = lr_arena_mark(plane->arena);
    for (size_t i = 0; i < plane->data.rows; i++)
        fit->aside[i] = (signed char)(lr_draw(i, 1) >= chance_of(fit, i, size));
    lr_kept_rows sample;
    LR_TRY(lr_keep_rows(fit, &sample));
    for (size_t k = 0; k < sample.program.q.rows; k++)
        sample.program.costs[k] /= chance_of(fit, sample.rows[k], size);
    LR_TRY(lr_solve_kept(fit, &sample, true));
    lr_arena_rewind(plane->arena, mark);
    return lr_plane_update(plane);
}

/* How far off the fit would have to be for a row to change sides. */
static double distance_of(const lr_quantile_fit *fit, size_t row) {
    return fit->lengths[row] > 0 ? fabs(lr_jittered(fit, row)) / fit->lengths[row] : INFINITY;
}

linreg_status lr_choose_band(const lr_quantile_fit *fit, size_t size) {
    const lr_plane *plane = fit->plane;
    const lr_mark mark = lr_arena_mark(plane->arena);
    double *distances = lr_take(plane->arena, plane->data.present, sizeof(double));
    LR_TRY(plane->arena->status);
    for (size_t i = 0, k = 0; i < plane->data.rows; i++)
        if (lr_plane_weight(plane, i) > 0)
            distances[k++] = distance_of(fit, i);
    const double width = lr_select(distances, plane->data.present, size);
    for (size_t i = 0; i < plane->data.rows; i++)
        fit->aside[i] =
            (signed char)((distance_of(fit, i) > width) * (2 * (lr_jittered(fit, i) > 0) - 1));
    lr_arena_rewind(plane->arena, mark);
    return LINREG_OK;
}
