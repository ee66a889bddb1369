/* Ridge solves (A^T A + alpha D) w = A^T z, with D diagonal. An SVD of A D^-1/2 would serve every
   alpha, but it drowns columns in small units in the rounding of those in large ones.

   So factor at one *base* alpha, U^T U = A^T A + base D, and let B = (base D)^1/2 U^-1. Then

       A^T A + alpha D = U^T (I + (alpha / base - 1) B^T B) U.

   The eigenvalues of B^T B lie between 0 and 1 in any units, so the middle matrix has a condition
   number of at most alpha / base or its inverse. Once B^T B is tridiagonal, an alpha costs a few
   products with a vector. With fewer rows than features, the same is done within the
   row space (wide_ridge.c), where every alpha's solution lies. */
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/solve.h"

/* A base lies in the middle of alphas that span up to this ratio, so about 4 digits are lost. */
static const double widest_ratio = 2e8;

/* Where the bound on the relative error passes this, the rank must be decided at each alpha. */
static const double most_error = 1e-6;

enum {
    FEWEST_ALPHAS = 3 /* that are worth a base */
};

/* Solves (I + shift T) x = b, which is positive definite, by elimination. */
static void solve_shifted(const lr_tridiagonal *form, double shift, const double *b, size_t n,
                          double *pivots, double *x) {
    for (size_t i = 0; i < n; i++) {
        const double beside = i ? shift * form->beside[i - 1] : 0;
        const double multiplier = i ? beside / pivots[i - 1] : 0;
        pivots[i] = 1 + shift * form->diagonal[i] - multiplier * beside;
        x[i] = b[i] - (i ? multiplier * x[i - 1] : 0);
    }
    for (size_t i = n; i-- > 0;)
        x[i] = (x[i] - (i + 1 < n ? shift * form->beside[i] * x[i + 1] : 0)) / pivots[i];
}

/* x = U^-1 (I + (alpha / base - 1) B^T B)^-1 z for each alpha. It overwrites z. */
static linreg_status solve_from_base(lr_arena *arena, const lr_system *system, const double *alphas,
                                     lr_mat x) {
    const size_t n = x.rows;
    const lr_mat u = lr_cols(system->inner, 0, n),
                 z = lr_cols(system->inner, n, system->inner.cols - n);
    const lr_mat b = lr_take_mat(arena, n, n), square = lr_take_mat(arena, n, n);
    double *pivots = lr_take(arena, n, sizeof(double));
    LR_TRY(lr_progress(arena, pow((double)n, 3)));
    lr_mat_copy(u, b);
    lr_invert_triangle(b);
    lr_apply_penalty(system, b);
    LR_TRY(lr_progress(arena, pow((double)n, 3)));
    lr_syrk(b, LR_TRANSPOSED, square);
    lr_tridiagonal form;
    LR_TRY(lr_tridiagonalize(arena, square, &form));
    LR_TRY(lr_tridiagonal_rotate(arena, &form, LR_TRANSPOSED, z));
    for (size_t k = 0; k < x.cols; alphas++)
        for (size_t t = 0; t < z.cols; t++, k++)
            solve_shifted(&form, *alphas / system->problem->penalty.alpha - 1, lr_col(z, t), n,
                          pivots, lr_col(x, k));
    LR_TRY(lr_tridiagonal_rotate(arena, &form, LR_AS_IS, x));
    lr_solve_left(u, LR_AS_IS, x);
    return LINREG_OK;
}

/* Solves some falling alphas from the base that a system's problem has, unless that can't be
   trusted. */
static linreg_status solve_range(lr_arena *arena, lr_system system, const double *alphas,
                                 lr_mat coefficients) {
    const double spread = alphas[0] / system.problem->penalty.alpha;
    lr_mat w;
    LR_TRY(lr_system_factor(arena, &system, system.rows.factor, &w));
    const lr_mat x = lr_take_mat(arena, system.inner.rows, coefficients.cols);
    w = system.wide_ridge ? lr_take_mat(arena, system.active, x.cols) : x;
    if (arena->status != LINREG_OK || x.rows == 0 || system.basic < system.active)
        return arena->status;
    system.inverse_norm = lr_inverse_norm(system.inner, x.values);
    if (!(lr_noise_share(&system) * spread < most_error))
        return LINREG_OK;
    LR_TRY(solve_from_base(arena, &system, alphas, x));
    if (system.wide_ridge)
        LR_TRY(lr_leave_row_space(arena, &system, x, w));
    for (size_t k = 0; k < w.cols; k++)
        for (size_t place = 0; place < coefficients.rows; place++) {
            const size_t j = system.order[place];
            lr_col(coefficients, k)[j] =
                place < w.rows ? lr_col(w, k)[place] / system.lengths[j] : 0;
        }
    return LINREG_OK;
}

linreg_status lr_solve_alphas(lr_arena *arena, const lr_reduction *reduction,
                              const lr_problem *problem, const double *alphas, size_t count,
                              lr_mat coefficients) {
    lr_kernels()->fill(NAN, coefficients.values, coefficients.rows * coefficients.cols);
    if (lr_needs_active_set(problem))
        return LINREG_OK;
    const size_t targets = problem->targets;
    const lr_mark start = lr_arena_mark(arena);
    lr_problem base = *problem;
    lr_system system = {&base, *reduction, .rows = *reduction};
    LR_TRY(lr_undo_centring(arena, problem->design.intercept, &system.rows));
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && alphas[first] / alphas[end] <= widest_ratio)
            end++;
        base.penalty.alpha = sqrt(alphas[first]) * sqrt(alphas[end - 1]);
        if (end - first >= FEWEST_ALPHAS)
            LR_TRY(solve_range(arena, system, alphas + first,
                               lr_cols(coefficients, first * targets, (end - first) * targets)));
        lr_arena_rewind(arena, mark);
    }
    lr_arena_rewind(arena, start);
    return LINREG_OK;
}
