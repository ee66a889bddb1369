/* Ridge with fewer rows than features, in time rows^2 x features.

   In coordinates v where the penalty is |v|^2, let the rows be B, and B^T = Q U. Outside the first
   columns of Q there is only the penalty. Inside them the problem is [U^T; I], which is small.

   A penalty can be so weak that it is lost in the rounding of some features. Then what rounding
   leaves of a dependence would be fitted as if it were data, so that is first taken out of the
   rows. And the solution, which lies inside those first columns, is *confined* to them: outside,
   the rounding of a gradient would be divided by the penalty. */
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/system.h"

#include <stdlib.h>

typedef struct {
    double root;
    size_t place;
} ranked_feature;

static int weakest_penalty_first(const void *a, const void *b) {
    const ranked_feature *p = a, *q = b;
    return p->root != q->root ? (p->root > q->root) - (p->root < q->root)
                              : (p->place > q->place) - (p->place < q->place);
}

/* The penalty's entry for a feature, in unit coordinates. */
static double root_of(const lr_system *system, size_t place) {
    const size_t j = system->order[place];
    return fmax(sqrt(system->ridge[j]) / system->lengths[j], 1 / (LR_LARGE * LR_LARGE));
}

/* Zeroes what each feature has in these rows, if that is only noise. Returns the place of the one
   with the most left beside its penalty, or SIZE_MAX if none has any. */
static size_t deflate(const lr_system *system, lr_mat rest, const double *noise) {
    size_t best = SIZE_MAX;
    double most = 0;
    for (size_t place = 0; place < system->active; place++) {
        double *column = lr_col(rest, place);
        const double length = sqrt(lr_kernels()->dot(column, column, rest.rows));
        if (length <= noise[place]) {
            memset(column, 0, rest.rows * sizeof(double));
        } else if (length > most * root_of(system, place)) {
            most = length / root_of(system, place);
            best = place;
        }
    }
    return best;
}

static void swap(double *a, double *b) {
    const double first = *a;
    *a = *b;
    *b = first;
}

static void swap_features(lr_system *system, lr_mat rows, double *noise, size_t a, size_t b) {
    const size_t first = system->order[a];
    system->order[a] = system->order[b];
    system->order[b] = first;
    swap(&noise[a], &noise[b]);
    for (size_t i = 0; i < rows.rows; i++)
        swap(&lr_col(rows, a)[i], &lr_col(rows, b)[i]);
}

/* Rotates [A Z] so that its last rows hold only the noise of A, and cuts those off. It is
   Householder's QR with the least penalised features as its first pivots. A feature inherits noise
   from each pivot that it is made of. */
static linreg_status cut_to_rank(lr_arena *arena, lr_system *system, lr_mat *rows) {
    double *noise = lr_take(arena, system->active, sizeof(double));
    double *reflector = lr_take(arena, rows->rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t place = 0; place < system->active; place++)
        noise[place] = lr_system_noise(system, place);
    size_t rank = 0;
    for (; rank < rows->rows; rank++) {
        const lr_mat rest = lr_part(*rows, rank, 0, rows->rows - rank, rows->cols);
        LR_TRY(lr_heartbeat(arena, 100 * (double)rest.rows * (double)rest.cols));
        const size_t pivot = deflate(system, rest, noise);
        if (pivot == SIZE_MAX)
            break;
        const lr_mat column = lr_mat_of(reflector, rest.rows, 1);
        double tau;
        lr_mat_copy(lr_cols(rest, pivot, 1), column);
        LR_TRY(lr_qr(arena, column, &tau, NULL));
        LR_TRY(lr_apply_q(arena, column, &tau, LR_TRANSPOSED, rest));
        const double inherited = lr_system_noise(system, pivot) / reflector[0];
        for (size_t place = 0; place < system->active; place++)
            noise[place] = fmax(noise[place], fabs(lr_col(rest, place)[0] * inherited));
        swap_features(system, *rows, noise, rank, pivot);
    }
    rows->rows = rank;
    return LINREG_OK;
}

/* Fills in B^T. With its longest rows first and its columns pivoted, Householder QR is accurate in
   every row, however they differ in size (Cox and Higham). cut_to_rank() leaves both in order.
 */
static linreg_status transpose_rows(lr_arena *arena, const lr_system *system, lr_mat rows,
                                    lr_row_space *space) {
    ranked_feature *ranked = lr_take(arena, system->active, sizeof(ranked_feature));
    LR_TRY(arena->status);
    for (size_t place = 0; place < system->active; place++) {
        ranked[place] = (ranked_feature){root_of(system, place), place};
    }
    if (!space->confined)
        qsort(ranked, system->active, sizeof *ranked, weakest_penalty_first);
    for (size_t k = 0; k < system->active; k++) {
        space->places[k] = ranked[k].place;
        space->roots[k] = ranked[k].root;
        for (size_t i = 0; i < rows.rows; i++)
            lr_col(space->q, i)[k] = lr_col(rows, ranked[k].place)[i] / ranked[k].root;
    }
    return LINREG_OK;
}

/* Goes from the coordinates of Q to unit ones. It spoils v. */
static linreg_status leave_row_space(lr_arena *arena, const lr_row_space *space, lr_mat v,
                                     lr_mat w) {
    LR_TRY(lr_apply_q(arena, space->q, space->tau, LR_AS_IS, v));
    for (size_t target = 0; target < w.cols; target++)
        for (size_t k = 0; k < w.rows; k++)
            lr_col(w, target)[space->places[k]] = lr_col(v, target)[k] / space->roots[k];
    return LINREG_OK;
}

linreg_status lr_wide_ridge_step(lr_arena *arena, const lr_system *system, double *v,
                                 double *size) {
    const lr_row_space *space = &system->row_space;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat inner = lr_take_mat(arena, system->active, 1);
    LR_TRY(arena->status);
    for (size_t k = 0; k < inner.rows; k++)
        inner.values[k] = v[space->places[k]] / space->roots[k];
    LR_TRY(lr_apply_q(arena, space->q, space->tau, LR_TRANSPOSED, inner));
    for (size_t k = system->factor.rows; space->confined && k < inner.rows; k++)
        inner.values[k] = 0;
    lr_forward_solve(system->factor, inner.values);
    *size = lr_norm(inner.values, inner.rows);
    lr_back_solve(system->factor, inner.values);
    LR_TRY(leave_row_space(arena, space, inner, lr_mat_of(v, inner.rows, 1)));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* The two operators whose norms make the condition. */
typedef struct {
    lr_arena *arena;
    const lr_system *system;
    lr_mat a;
    double *fitted;
} penalised_rows;

static void apply_square(const void *context, double *v) {
    const penalised_rows *rows = context;
    const lr_row_space *space = &rows->system->row_space;
    lr_gemv(1, rows->a, LR_AS_IS, v, 0, rows->fitted);
    for (size_t k = 0; k < rows->a.cols; k++)
        v[space->places[k]] *= space->roots[k] * space->roots[k];
    lr_gemv(1, rows->a, LR_TRANSPOSED, rows->fitted, 1, v);
}

/* It can fail only for memory, which the arena remembers. */
static void apply_inverse(const void *context, double *v) {
    const penalised_rows *rows = context;
    double size;
    lr_wide_ridge_step(rows->arena, rows->system, v, &size);
}

static linreg_status measure(lr_arena *arena, lr_system *system, lr_mat a) {
    const penalised_rows rows = {arena, system, a, lr_take(arena, a.rows, sizeof(double))};
    double *work = lr_take(arena, a.cols, sizeof(double));
    LR_TRY(arena->status);
    system->inverse_norm = fmax(lr_power_norm(apply_inverse, &rows, a.cols, work), 1);
    system->condition =
        system->inverse_norm * fmax(lr_power_norm(apply_square, &rows, a.cols, work), 1);
    return arena->status;
}

/* Absorbs [U^T Z] into [I 0]. Pivoting the columns of B^T has reordered the rows. */
static linreg_status factor_inner(lr_arena *arena, lr_mat u, lr_mat z, const size_t *pivots,
                                  lr_mat inner) {
    const lr_mat below = lr_take_mat(arena, inner.rows, inner.cols);
    LR_TRY(arena->status);
    for (size_t i = 0; i < inner.rows; i++) {
        lr_col(inner, i)[i] = 1;
        for (size_t j = 0; j <= i; j++)
            lr_col(below, j)[i] = lr_col(u, i)[j];
        for (size_t target = 0; target < z.cols; target++)
            lr_col(below, inner.rows + target)[i] = lr_col(z, target)[pivots[i]];
    }
    return lr_absorb_rows(arena, inner, below, false, NULL);
}

static linreg_status solve_rows(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w) {
    const size_t count = rows.rows, active = system->active;
    lr_row_space *space = &system->row_space;
    space->q = lr_take_mat(arena, active, count);
    space->tau = lr_take(arena, count, sizeof(double));
    space->places = lr_take(arena, active, sizeof(size_t));
    space->roots = lr_take(arena, active, sizeof(double));
    const lr_mat inner = lr_take_mat(arena, count, count + w.cols);
    const lr_mark scratch = lr_arena_mark(arena);
    const lr_mat v = lr_take_mat(arena, active, w.cols), v_inner = lr_part(v, 0, 0, count, w.cols);
    size_t *pivots = lr_take(arena, count, sizeof(size_t));
    LR_TRY(transpose_rows(arena, system, rows, space));
    for (size_t i = 0; i < count; i++)
        pivots[i] = i;
    LR_TRY(lr_qr(arena, space->q, space->tau, space->confined ? NULL : pivots));
    LR_TRY(factor_inner(arena, space->q, lr_cols(rows, active, w.cols), pivots, inner));
    system->factor = lr_cols(inner, 0, count);
    lr_mat_copy(lr_cols(inner, count, w.cols), v_inner);
    LR_TRY(lr_solve_triangle(arena, system->factor, v_inner));
    LR_TRY(leave_row_space(arena, space, v, w));
    LR_TRY(measure(arena, system, lr_cols(rows, 0, active)));
    lr_arena_rewind(arena, scratch);
    return LINREG_OK;
}

linreg_status lr_solve_wide_ridge(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w) {
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(solve_rows(arena, system, rows, w));
    if (lr_is_clearly_independent(system))
        return LINREG_OK;
    lr_arena_rewind(arena, mark);
    system->row_space.confined = true;
    LR_TRY(cut_to_rank(arena, system, &rows));
    return solve_rows(arena, system, rows, w);
}
