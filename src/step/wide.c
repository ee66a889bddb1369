/* Let B be the rows in the caller's units. If B B^T is well conditioned, the rank is the number of
   rows, and the shortest solution is the projection of any other by B^T (B B^T)^-1 B.

   The model still needs a basis of features, and the others in terms of it. Gaussian elimination
   with partial pivoting, B^T = [L1; L2] U, finds one, and then C^T = L2 L1^-1. All of that runs at
   the speed of a matrix product, which the pivoted QR and the SVD of rank.c do not. */
#include "step/wide.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/minimum_norm.h"
#include "step/rank.h"

enum {
    FEWEST_ROWS = 24 /* that are worth the attempt */
};

/* Projecting twice then leaves no more error than an orthogonal factorisation would. */
static const double most_condition = 1e3;

/* to(i, j) = from(j, i) * scales[j] */
static void transpose(lr_mat from, const double *scales, const double *zeros, lr_mat to) {
    const size_t step = 64; /* so that what is being written stays in the cache */
    for (size_t j = 0; j < to.cols; j += step) {
        const lr_rows rows = {from.values + j, NULL, (ptrdiff_t)from.stride, false};
        lr_kernels()->transpose(rows, scales + j, zeros, lr_cols(to, j, lr_min(step, to.cols - j)));
    }
}

/* Fills in B^T, and the projection's factor and condition; which is infinite if it has none. */
static linreg_status factor_rows(lr_arena *arena, lr_minimum_norm *shortest, lr_mat transposed) {
    const lr_mat a = shortest->others, r = shortest->cholesky;
    const lr_frame unchanged = lr_take_frame(arena, a.rows);
    double *work = lr_take(arena, a.rows, sizeof(double));
    LR_TRY(arena->status);
    transpose(a, unchanged.scales, unchanged.shifts, transposed);
    for (size_t i = 0; i < a.rows; i++)
        for (size_t j = 0; j < a.cols; j++)
            lr_col(transposed, i)[j] *= shortest->sizes[j];
    LR_TRY(lr_heartbeat(arena, (double)(a.rows * a.cols) * (double)a.rows));
    lr_syrk(transposed, LR_TRANSPOSED, r);
    LR_TRY(lr_heartbeat(arena, (double)(a.rows * a.rows) * (double)a.rows));
    shortest->condition =
        lr_cholesky(r) ? lr_triangle_norm(r, work) * lr_inverse_norm(r, work) : INFINITY;
    return LINREG_OK;
}

/* Fills in C, in unit coordinates, from the elimination. It spoils that. */
static linreg_status express_dependents(lr_arena *arena, const double *sizes, const size_t *pivots,
                                        lr_mat lu, lr_mat c) {
    const size_t basic = lu.cols;
    const lr_mat upper = lr_take_mat(arena, basic, basic),
                 rest = lr_part(lu, basic, 0, c.cols, basic);
    const lr_frame frame = lr_take_frame(arena, c.cols);
    LR_TRY(arena->status);
    for (size_t i = 0; i < basic; i++)
        for (size_t k = 0; k <= i; k++)
            lr_col(upper, i)[k] = (k < i ? lr_col(lu, k)[i] : 1) / sizes[pivots[i]];
    LR_TRY(lr_heartbeat(arena, (double)(basic * c.cols) * (double)basic));
    lr_solve_right(rest, upper, LR_TRANSPOSED);
    for (size_t j = 0; j < c.cols; j++)
        frame.scales[j] = 1 / sizes[pivots[basic + j]];
    transpose(rest, frame.scales, frame.shifts, c);
    return LINREG_OK;
}

/* Puts the features in the pivots' order, and fills in the basis's R, and Q^T Z in `z`. */
static linreg_status factor_basis(lr_arena *arena, lr_system *system, lr_mat rows,
                                  const size_t *pivots, lr_mat z) {
    const lr_mat r = lr_cols(system->factor, 0, rows.rows);
    size_t *order = lr_take(arena, system->reduction.moments.features, sizeof(size_t));
    double *tau = lr_take(arena, rows.rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t place = 0; place < system->reduction.moments.features; place++)
        order[place] = system->order[place < system->active ? pivots[place] : place];
    system->order = order;
    for (size_t place = 0; place < system->active; place++)
        system->shortest.places[pivots[place]] = place;
    for (size_t place = 0; place < r.cols; place++)
        lr_mat_copy(lr_cols(rows, pivots[place], 1), lr_cols(r, place, 1));
    lr_mat_copy(lr_cols(rows, system->active, z.cols), z);
    LR_TRY(lr_qr(arena, r, tau, NULL));
    LR_TRY(lr_apply_q(arena, r, tau, LR_TRANSPOSED, z));
    for (size_t j = 0; j < r.cols; j++)
        memset(lr_col(r, j) + j + 1, 0, (r.rows - j - 1) * sizeof(double));
    return lr_system_measure(arena, system);
}

static linreg_status attempt(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat z,
                             bool *solved) {
    const size_t basic = system->basic = rows.rows, active = system->active;
    LR_TRY(lr_minimum_norm_of_rows(arena, system, lr_cols(rows, 0, active)));
    system->factor = lr_mat_of(lr_take(arena, basic * active, sizeof(double)), basic, active);
    const lr_mat lu = lr_mat_of(lr_take(arena, basic * active, sizeof(double)), active, basic);
    size_t *pivots = lr_take(arena, active, sizeof(size_t));
    LR_TRY(factor_rows(arena, &system->shortest, lu));
    if (!(system->shortest.condition < most_condition))
        return LINREG_OK;
    LR_TRY(lr_lu(arena, lu, pivots));
    LR_TRY(factor_basis(arena, system, rows, pivots, z));
    *solved = lr_is_clearly_independent(system);
    if (!*solved)
        return LINREG_OK;
    LR_TRY(express_dependents(arena, system->shortest.sizes, pivots, lu,
                              lr_cols(system->factor, basic, active - basic)));
    return lr_mark_dependents(arena, system);
}

linreg_status lr_solve_wide(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w,
                            bool *solved) {
    *solved = false;
    if (rows.rows < FEWEST_ROWS || system->problem->rank_tolerance > 0)
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat z = lr_part(w, 0, 0, rows.rows, w.cols);
    lr_system wide = *system;
    LR_TRY(attempt(arena, &wide, rows, z, solved));
    if (!*solved) {
        lr_mat_clear(w);
        lr_arena_rewind(arena, mark);
        return LINREG_OK;
    }
    *system = wide;
    LR_TRY(lr_solve_triangle(arena, system->factor, z));
    for (size_t target = 0; target < w.cols; target++)
        LR_TRY(lr_minimise_norm(arena, system, lr_col(w, target)));
    return LINREG_OK;
}
