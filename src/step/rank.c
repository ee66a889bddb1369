/* The rank of features that may be dependent, and how each dependent one is made of the others.

   Each column is divided by its own noise, so that a singular value counts if it is above 1. QR
   with column pivoting (Businger and Golub, 1965) brings a basis to the front, and dgelsd on the
   triangle counts and solves. Each other feature is then written as a combination C of the basis,
   with exact zeros where it takes no part, and minimum_norm.c picks the shortest solution. */
#include "step/rank.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/minimum_norm.h"

static void scale_column(lr_mat a, size_t j, double factor) {
    for (size_t i = 0; i < a.rows; i++)
        lr_col(a, j)[i] *= factor;
}

/* Leaves [R Q^T Z] in `rows`, with each column of R over its noise, and the noises in `noise`. */
static linreg_status pivot(lr_arena *arena, lr_system *system, lr_mat rows, double *noise) {
    const lr_mat a = lr_cols(rows, 0, system->active);
    size_t *pivots = lr_take(arena, a.cols, sizeof(size_t));
    double *tau = lr_take(arena, a.rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < a.cols; j++)
        scale_column(a, j, 1 / lr_system_noise(system, system->order[j]));
    LR_TRY(lr_qr(arena, a, tau, pivots));
    LR_TRY(lr_apply_q(arena, a, tau, LR_TRANSPOSED, lr_cols(rows, a.cols, rows.cols - a.cols)));
    for (size_t j = 0; j < a.cols; j++)
        pivots[j] = system->order[pivots[j]];
    memcpy(system->order, pivots, a.cols * sizeof(size_t));
    for (size_t j = 0; j < a.cols; j++) {
        noise[j] = lr_system_noise(system, system->order[j]);
        for (size_t i = j + 1; i < a.rows; i++)
            lr_col(a, j)[i] = 0;
    }
    return LINREG_OK;
}

/* How much noise of length 1 in a dependent feature can move each of its coefficients on the basis:
   the lengths of the rows of R^-1. */
static linreg_status sensitivities(lr_arena *arena, lr_mat r, double *lengths) {
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat inverse = lr_take_mat(arena, r.rows, r.rows);
    LR_TRY(arena->status);
    lr_mat_copy(r, inverse);
    lr_invert_triangle(inverse);
    for (size_t j = 0; j < r.rows; j++)
        for (size_t i = 0; i <= j; i++)
            lengths[i] += lr_col(inverse, j)[i] * lr_col(inverse, j)[i];
    for (size_t i = 0; i < r.rows; i++)
        lengths[i] = sqrt(lengths[i]);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Fits R c again on the entries of `kept` that aren't zero, and gives the distance that is left. */
static linreg_status refit(lr_arena *arena, lr_mat r, const double *c, double *kept, size_t count,
                           double *distance) {
    const lr_mat a = lr_take_mat(arena, r.rows, count), b = lr_take_mat(arena, r.rows, 1);
    LR_TRY(arena->status);
    for (size_t i = 0, k = 0; i < r.rows; i++) {
        if (kept[i] != 0)
            lr_mat_copy(lr_cols(r, i, 1), lr_cols(a, k++, 1));
        else if (c[i] != 0)
            lr_kernels()->axpy(c[i], lr_col(r, i), b.values, i + 1);
    }
    LR_TRY(lr_dgels(arena, a, b));
    for (size_t i = 0, k = 0; i < r.rows; i++)
        if (kept[i] != 0)
            kept[i] += b.values[k++];
    *distance = lr_norm(b.values + count, r.rows - count);
    return LINREG_OK;
}

/* Zeroes the coefficients of one dependent feature that are only noise. In the caller's units such
   an entry could outweigh the real ones. Where the basis is ill-conditioned, noise in one entry
   cancels noise in others, so the rest are then fitted again. All those fits together should cost
   no more than the QR did, so a large one is made only if the combination would be lost without it.
 */
static linreg_status drop_noise(lr_arena *arena, lr_system *system, const double *sensitivity,
                                double noise, double *c) {
    const lr_mat r = lr_cols(system->factor, 0, system->basic);
    double *kept = lr_take(arena, r.rows, sizeof(double));
    double *dropped = lr_take_zeros(arena, r.rows, sizeof(double));
    LR_TRY(arena->status);
    size_t count = 0;
    for (size_t i = 0; i < r.rows; i++) {
        kept[i] = fabs(c[i]) > noise * sensitivity[i] ? c[i] : 0;
        count += kept[i] != 0;
        if (kept[i] != c[i])
            lr_kernels()->axpy(c[i], lr_col(r, i), dropped, i + 1);
    }
    const size_t affordable = 256 + r.rows * system->active / (system->active - r.rows);
    const double moved = lr_norm(dropped, r.rows);
    double distance = 0;
    if (count * count > affordable && moved <= noise / 2)
        system->misfit = fmax(system->misfit, moved);
    else if (moved > 0x1p-49 && count > 0)
        LR_TRY(refit(arena, r, c, kept, count, &distance));
    if (count > 0 && distance <= 2 * noise)
        memcpy(c, kept, r.rows * sizeof(double));
    return LINREG_OK;
}

static bool is_all_above_noise(const double *c, const double *sensitivity, double noise,
                               size_t count) {
    size_t i = 0;
    while (i < count && fabs(c[i]) > noise * sensitivity[i])
        i++;
    return i == count;
}

linreg_status lr_mark_dependents(lr_arena *arena, lr_system *system) {
    const size_t basic = system->basic;
    const lr_mat r = lr_cols(system->factor, 0, basic);
    double *sensitivity = lr_take_zeros(arena, basic, sizeof(double));
    double *noise = lr_take(arena, system->active, sizeof(double));
    double *inherited = lr_take(arena, basic, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < system->active; j++)
        noise[j] = lr_system_noise(system, system->order[j]);
    const double cells = (double)basic * (double)basic;
    LR_TRY(lr_heartbeat(arena, cells * (double)basic));
    LR_TRY(sensitivities(arena, r, sensitivity));
    for (size_t j = basic, unmarked = basic; j < system->active; j++) {
        double *c = lr_col(system->factor, j);
        for (size_t i = 0; i < basic; i++)
            inherited[i] = c[i] * noise[i];
        const double squares = noise[j] * noise[j] + lr_kernels()->dot(inherited, inherited, basic);
        if ((j - basic) % 64 == 0)
            LR_TRY(lr_heartbeat(arena, 64 * cells));
        const lr_mark mark = lr_arena_mark(arena);
        if (!is_all_above_noise(c, sensitivity, sqrt(squares), basic))
            LR_TRY(drop_noise(arena, system, sensitivity, sqrt(squares), c));
        lr_arena_rewind(arena, mark);
        system->states[system->order[j]] = LINREG_STATE_DEPENDENT;
        for (size_t i = 0; i < basic && unmarked > 0; i++) {
            if (c[i] == 0 || system->states[system->order[i]] == LINREG_STATE_DEPENDENT)
                continue;
            system->states[system->order[i]] = LINREG_STATE_DEPENDENT;
            unmarked--;
        }
    }
    return LINREG_OK;
}

/* dgelsd's error grows with the spread of the noises that it was scaled by. One step of refinement
   through R, on [R C] w = R^-1 z, takes that out. Then the solution is made the shortest. */
static linreg_status finish_solution(lr_arena *arena, const lr_system *system, double *z,
                                     double *w) {
    const size_t basic = system->basic;
    const lr_mat r = lr_cols(system->factor, 0, basic);
    lr_gemv(1, lr_cols(system->factor, basic, system->active - basic), LR_AS_IS, w + basic, 1, w);
    memset(w + basic, 0, (system->active - basic) * sizeof(double));
    lr_gemv(-1, r, LR_AS_IS, w, 1, z);
    lr_back_solve(r, z);
    lr_kernels()->axpy(1, z, w, basic);
    return lr_minimise_norm(arena, system, w);
}

/* Under a tolerance, what drop_noise() took from C can be far more than rounding. So w is refined
   on the true rows [R T z], until its residual is orthogonal to the basis or stops shrinking. */
static linreg_status fit_true_rows(lr_arena *arena, const lr_system *system, lr_mat rows,
                                   size_t target, double *w) {
    const lr_mark mark = lr_arena_mark(arena);
    double *step = lr_take(arena, system->active, sizeof(double));
    double *candidate = lr_take(arena, system->active, sizeof(double)), last = INFINITY;
    LR_TRY(arena->status);
    memcpy(candidate, w, system->active * sizeof(double));
    for (int steps = 0; steps < 200; steps++) {
        memset(step, 0, system->active * sizeof(double));
        memcpy(step, lr_col(rows, system->active + target), rows.rows * sizeof(double));
        lr_gemv(-1, lr_cols(rows, 0, system->active), LR_AS_IS, candidate, 1, step);
        const double size = lr_norm(step, rows.rows);
        if (!(size < last))
            break;
        last = size;
        memcpy(w, candidate, system->active * sizeof(double));
        lr_back_solve(system->factor, step);
        LR_TRY(lr_minimise_norm(arena, system, step));
        lr_kernels()->axpy(1, step, candidate, system->active);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* `rows` is [R T Z], cut to the basis's rows. */
static linreg_status solve_dependent(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w) {
    const bool tolerant = system->problem->rank_tolerance > 0;
    const lr_mat true_rows = lr_take_mat(arena, rows.rows, tolerant ? rows.cols : 0);
    LR_TRY(arena->status);
    lr_mat_copy(lr_cols(rows, 0, true_rows.cols), true_rows);
    LR_TRY(lr_heartbeat(arena, (double)(rows.rows * rows.cols) * (double)rows.rows));
    lr_solve_left(lr_cols(rows, 0, rows.rows), LR_AS_IS,
                  lr_cols(rows, rows.rows, system->active - rows.rows));
    LR_TRY(lr_mark_dependents(arena, system));
    LR_TRY(lr_minimum_norm_init(arena, system));
    for (size_t target = 0; target < w.cols; target++) {
        double *z = lr_col(rows, system->active + target);
        LR_TRY(finish_solution(arena, system, z, lr_col(w, target)));
        if (tolerant)
            LR_TRY(fit_true_rows(arena, system, true_rows, target, lr_col(w, target)));
    }
    return LINREG_OK;
}

linreg_status lr_solve_pivoted(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w) {
    const size_t active = system->active;
    const lr_mat z = lr_cols(rows, active, w.cols);
    double *noise = lr_take(arena, active, sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(pivot(arena, system, rows, noise));
    LR_TRY(lr_dgelsd(arena, lr_cols(rows, 0, rows.rows), z, 1, lr_part(w, 0, 0, rows.rows, w.cols),
                     &system->basic));
    for (size_t j = 0; j < active; j++) {
        scale_column(rows, j, noise[j]);
        const double misfit = lr_norm(lr_col(rows, j) + system->basic, rows.rows - system->basic);
        system->misfit = fmax(system->misfit, misfit);
        for (size_t target = 0; target < w.cols; target++)
            lr_col(w, target)[j] /= noise[j];
    }
    system->factor = lr_part(rows, 0, 0, system->basic, active);
    LR_TRY(lr_system_measure(arena, system));
    if (system->basic == active) {
        lr_mat_copy(z, w);
        return lr_solve_triangle(arena, system->factor, w);
    }
    return solve_dependent(arena, system, lr_part(rows, 0, 0, system->basic, rows.cols), w);
}
