#include "step/system.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"

linreg_status lr_system_measure(lr_arena *arena, lr_system *system) {
    double *work = lr_take(arena, system->factor.rows, sizeof(double));
    LR_TRY(arena->status);
    /* A column of length 1 bounds both norms from below. */
    const double inverse = lr_inverse_norm(system->factor, work);
    const double norm = lr_triangle_norm(system->factor, work);
    system->inverse_norm = inverse > 1 ? inverse : 1;
    system->condition = system->inverse_norm * (norm > 1 ? norm : 1);
    return LINREG_OK;
}

/* Under a tolerance all columns are equally long, and rounding would choose the first pivot, and so
   the fit. The tolerance rises a little from each feature to the next, so that the earlier wins. */
double lr_system_noise(const lr_system *system, size_t feature) {
    const double noise =
        lr_column_noise(&system->reduction.moments, feature, system->problem->design.intercept);
    return fmax(noise / system->lengths[feature],
                system->problem->rank_tolerance * (1 + 0x1p-36 * (double)feature));
}

/* The margin covers an estimate that is low, and spares the SVD on nearly all data. */
bool lr_is_clearly_independent(const lr_system *system) {
    for (size_t place = 0; place < system->active; place++)
        if (!(system->inverse_norm * lr_system_noise(system, system->order[place]) < 1.0 / 16))
            return false;
    return true;
}

/* dgels doesn't know that r is a triangle, and would spend rows^3 on it. So it gets one block of
   the diagonal at a time, from the last. */
linreg_status lr_solve_triangle(lr_arena *arena, lr_mat r, lr_mat z) {
    const size_t panel = lr_min(r.rows, 64);
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat room = lr_take_mat(arena, panel, panel);
    LR_TRY(arena->status);
    for (size_t end = r.rows, count; end > 0; end -= count) {
        count = lr_min(end, panel);
        const size_t first = end - count;
        const lr_mat block = lr_part(room, 0, 0, count, count),
                     solved = lr_part(z, first, 0, count, z.cols);
        lr_mat_copy(lr_part(r, first, first, count, count), block);
        LR_TRY(lr_dgels(arena, block, solved));
        if (first > 0)
            lr_gemm(-1, lr_part(r, 0, first, first, count), LR_AS_IS, solved, LR_AS_IS, 1,
                    lr_part(z, 0, 0, first, z.cols));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
