#include "loss/kept_rows.h"

#include "loss/interior_point.h"
#include "loss/whitened.h"

linreg_status lr_keep_rows(const lr_quantile_fit *fit, lr_kept_rows *kept) {
    lr_plane *plane = fit->plane;
    lr_arena *arena = plane->arena;
    size_t count = 0;
    for (size_t i = 0; i < plane->data.rows; i++)
        count += fit->aside[i] == 0 && lr_plane_weight(plane, i) > 0;
    LR_TRY(lr_check_factor_size(count, fit->terms, 1));
    lr_program *program = &kept->program;
    *program = (lr_program){plane, fit->limit, .quantile = plane->training->problem.loss.parameter};
    program->q = lr_take_mat(arena, ((count / LR_PAD + 1) | 1) * LR_PAD, fit->terms);
    program->q.rows = count;
    program->y = lr_take(arena, count, sizeof(double));
    program->costs = lr_take(arena, count, sizeof(double));
    program->pull = lr_take_zeros(arena, fit->terms, sizeof(double));
    program->d = lr_take_zeros(arena, fit->terms, sizeof(double));
    kept->rows = lr_take(arena, count, sizeof(size_t));
    kept->vertex =
        (lr_vertex){lr_take(arena, fit->terms, sizeof(size_t)),
                    lr_take_mat(arena, fit->terms, fit->terms), lr_take(arena, count, 1), false};
    LR_TRY(arena->status);
    for (size_t i = 0, k = 0; i < plane->data.rows; i++) {
        if (fit->aside[i] != 0 || lr_plane_weight(plane, i) == 0)
            continue;
        program->y[k] = lr_jittered(fit, i);
        program->costs[k] = lr_plane_weight(plane, i);
        kept->rows[k++] = i;
    }
    return count > 0 ? lr_whiten_rows(plane, (lr_some_rows){kept->rows, count}, program->q)
                     : LINREG_OK;
}

static size_t place_of(const lr_kept_rows *kept, size_t row) {
    size_t first = 0;
    for (size_t count = kept->program.q.rows; count > 1; count -= count / 2)
        first += kept->rows[first + count / 2] <= row ? count / 2 : 0;
    return first;
}

linreg_status lr_solve_kept(const lr_quantile_fit *fit, lr_kept_rows *kept, bool afresh) {
    lr_vertex *vertex = &kept->vertex;
    if (kept->program.q.rows < fit->terms)
        return LINREG_OK;
    if (afresh) {
        LR_TRY(lr_interior_point(&kept->program));
        LR_TRY(lr_nearest_vertex(&kept->program, vertex));
    }
    for (size_t k = 0; !afresh && k < fit->terms; k++)
        vertex->basis[k] = place_of(kept, fit->basis[k]);
    if (vertex->found || !afresh)
        LR_TRY(lr_simplex(&kept->program, vertex));
    for (size_t k = 0; vertex->found && k < fit->terms; k++)
        fit->basis[k] = kept->rows[vertex->basis[k]];
    return lr_move_whitened(fit->plane, kept->program.d);
}
