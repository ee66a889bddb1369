/* Ridge with fewer rows than features, in time rows^2 x features.

   rank.c and minimum_norm.c write the rows as B [I M], in coordinates v where the penalty is |v|^2.
   The fit depends on p = [I M] v alone, and the least penalty that gives p is |U^-T p|^2, where
   U^T U = I + M M^T. So inside the row space the problem is [U^-T; B], which is small. Outside it
   there is only the penalty.

   A penalty can be so weak that it is lost in the rounding of some features. Then steps are
   *confined* to the row space: outside, the rounding of a gradient would be divided by the
   penalty. */
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/system.h"

void lr_apply_penalty(const lr_system *system, lr_mat b) {
    for (size_t k = 0; k < b.rows; k++) {
        const double root =
            lr_penalty_root(system, system->wide_ridge ? system->shortest.places[k] : k);
        for (size_t j = k; j < b.cols; j++)
            lr_col(b, j)[k] *= root;
    }
    if (system->wide_ridge)
        lr_solve_left(system->shortest.cholesky, LR_TRANSPOSED, b);
}

/* q is p times the pivots' sizes. */
linreg_status lr_leave_row_space(lr_arena *arena, const lr_system *system, lr_mat q, lr_mat w) {
    const lr_minimum_norm *shortest = &system->shortest;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat v = lr_take_mat(arena, w.rows, w.cols), p = lr_take_mat(arena, w.rows, w.cols);
    LR_TRY(lr_progress(arena, 8 * (double)(w.rows * w.cols) * (double)q.rows));
    for (size_t j = 0; j < w.cols; j++)
        for (size_t k = 0; k < q.rows; k++)
            lr_col(v, j)[k] = lr_col(q, j)[k] / shortest->sizes[k];
    lr_project_on_rows(shortest, v, p, w);
    for (size_t j = 0; j < w.cols; j++)
        for (size_t k = 0; k < w.rows; k++)
            lr_col(w, j)[shortest->places[k]] = lr_col(p, j)[k] * shortest->sizes[k];
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* The gradient's part outside is found from g_D - M^T g_B, so that the rounding error of a large
   pivot doesn't enter it. */
linreg_status lr_wide_ridge_step(lr_arena *arena, const lr_system *system, double *v,
                                 double *size) {
    const lr_minimum_norm *shortest = &system->shortest;
    const lr_mat m = shortest->others;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat room = lr_take_mat(arena, system->active, 4);
    LR_TRY(arena->status);
    double *inside = lr_col(room, 0), *outside = lr_col(room, 1);
    for (size_t k = 0; k < room.rows; k++)
        (k < m.rows ? inside : outside)[k] = v[shortest->places[k]] * shortest->sizes[k];
    lr_gemv(-1, m, LR_TRANSPOSED, inside, 1, outside + m.rows);
    lr_project_on_rows(shortest, lr_cols(room, 1, 1), lr_cols(room, 2, 1), lr_cols(room, 3, 1));
    lr_axpy(-1, lr_col(room, 2), outside, room.rows);
    for (size_t k = 0; k < m.rows; k++)
        inside[k] = (inside[k] - outside[k]) / shortest->sizes[k];
    lr_forward_solve(system->inner, inside);
    *size = hypot(lr_norm(inside, m.rows), system->confined ? 0 : lr_norm(outside, room.rows));
    lr_back_solve(system->inner, inside);
    LR_TRY(lr_leave_row_space(arena, system, lr_mat_of(inside, m.rows, 1),
                              lr_mat_of(v, room.rows, 1)));
    for (size_t k = 0; k < room.rows && !system->confined; k++)
        v[shortest->places[k]] += outside[k] * shortest->sizes[k];
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* The two operators whose norms make the condition. */
typedef struct {
    lr_arena *arena;
    const lr_system *system;
    double *fitted;
} penalised_rows;

static void apply_square(const void *context, double *v) {
    const penalised_rows *rows = context;
    const lr_mat factor = rows->system->factor,
                 c = lr_cols(factor, factor.rows, factor.cols - factor.rows);
    memcpy(rows->fitted, v, factor.rows * sizeof(double));
    lr_gemv(1, c, LR_AS_IS, v + factor.rows, 1, rows->fitted);
    lr_square_times(factor, rows->fitted);
    for (size_t k = 0; k < factor.cols; k++)
        v[k] *= pow(lr_penalty_root(rows->system, k), 2);
    lr_axpy(1, rows->fitted, v, factor.rows);
    lr_gemv(1, c, LR_TRANSPOSED, rows->fitted, 1, v + factor.rows);
}

/* It can fail only for memory or by cancellation, which the arena remembers. */
static void apply_inverse(const void *context, double *v) {
    const penalised_rows *rows = context;
    double size;
    lr_wide_ridge_step(rows->arena, rows->system, v, &size);
}

linreg_status lr_measure_wide_ridge(lr_arena *arena, lr_system *system) {
    if (!system->wide_ridge)
        return LINREG_OK;
    const penalised_rows rows = {arena, system,
                                 lr_take(arena, system->factor.rows, sizeof(double))};
    double *work = lr_take(arena, system->active, sizeof(double));
    LR_TRY(arena->status);
    system->inverse_norm = fmax(lr_power_norm(apply_inverse, &rows, system->active, work), 1);
    system->confined = !lr_is_clearly_independent(system);
    if (system->confined)
        system->inverse_norm = fmax(lr_power_norm(apply_inverse, &rows, system->active, work), 1);
    system->condition =
        system->inverse_norm * fmax(lr_power_norm(apply_square, &rows, system->active, work), 1);
    return arena->status;
}

/* Brings [U^-T 0; B z] to a triangle, in the pivots' unit coordinates. The penalty goes in
   first. */
static linreg_status factor_inner(lr_arena *arena, const lr_system *system, lr_mat z,
                                  lr_mat inner) {
    const lr_minimum_norm *shortest = &system->shortest;
    const lr_mat r = lr_cols(system->factor, 0, inner.rows),
                 below = lr_take_mat(arena, inner.rows, inner.cols);
    LR_TRY(arena->status);
    for (size_t k = 0; k < inner.rows; k++)
        lr_col(below, k)[k] = 1;
    lr_apply_penalty(system, lr_cols(below, 0, inner.rows));
    LR_TRY(lr_qr_update(arena, inner, below, false, NULL));
    for (size_t k = 0; k < inner.rows; k++) {
        const lr_mat column = lr_cols(system->factor, shortest->places[k], 1);
        if (shortest->places[k] < inner.rows)
            lr_mat_copy(column, lr_cols(below, k, 1));
        else
            lr_gemv(1, r, LR_AS_IS, column.values, 0, lr_col(below, k));
    }
    lr_mat_copy(z, lr_cols(below, inner.rows, z.cols));
    return lr_qr_update(arena, inner, below, false, NULL);
}

/* The part of a feature's length that is the data's. */
static double data_share(const lr_system *system, size_t place) {
    const size_t j = system->order[place];
    return lr_column_length(&system->reduction.moments, j, system->problem->design.intercept) /
           system->lengths[j];
}

/* Brings [R C] and the sizes to the unit coordinates that count the penalty. `stretch` is scratch.
 */
static void count_penalty(const lr_system *system, double *stretch) {
    const lr_mat factor = system->factor;
    lr_lengthen_by_ridge(system);
    for (size_t i = 0; i < factor.rows; i++)
        stretch[i] = 1 / data_share(system, i);
    for (size_t j = 0; j < factor.cols; j++) {
        const double share = data_share(system, j);
        for (size_t i = 0; i < factor.rows; i++)
            lr_col(factor, j)[i] *= j < factor.rows ? share : share * stretch[i];
        system->shortest.sizes[j] = 1 / lr_penalty_root(system, system->shortest.places[j]);
    }
}

/* The data's own rank goes without the penalty, which would make a short column look like noise;
   and without a tolerance, which is about the penalised problem. */
linreg_status lr_solve_wide_ridge(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w) {
    system->tolerance = 0;
    system->wide_ridge = true;
    LR_TRY(lr_solve_at_rank(arena, system, rows, w));
    system->tolerance = system->problem->rank_tolerance;
    count_penalty(system, w.values);
    const size_t rank = system->basic;
    const lr_mat q = lr_part(rows, 0, system->active, rank, w.cols);
    system->inner = lr_take_mat(arena, rank, rank + w.cols);
    LR_TRY(factor_inner(arena, system, q, system->inner));
    lr_mat_copy(lr_cols(system->inner, rank, w.cols), q);
    LR_TRY(lr_solve_triangle(arena, lr_cols(system->inner, 0, rank), q));
    LR_TRY(lr_leave_row_space(arena, system, q, w));
    system->basic = system->active;
    system->misfit = 0;
    for (size_t place = 0; place < system->active; place++)
        system->states[system->order[place]] = LINREG_STATE_INDEPENDENT;
    return LINREG_OK;
}
