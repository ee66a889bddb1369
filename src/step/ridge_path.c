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

/* A base serves alphas within this factor of it, so at most 4 digits are lost. */
static const double widest_ratio = 1e4;

/* Where the bound on the relative error passes this, the rank must be decided at each alpha. */
static const double most_error = 1e-5;

enum {
    FEWEST_ALPHAS = 3 /* that are worth a base */
};

typedef struct {
    lr_problem problem; /* at the base */
    size_t count, *members;
    double *ratios; /* each member's alpha over the base */
    double spread;  /* the largest ratio */
} family;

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

/* x = U^-1 (I + (ratio - 1) B^T B)^-1 z for each ratio. It overwrites z. */
static linreg_status solve_ratios(lr_arena *arena, const lr_system *system, const family *alphas,
                                  lr_mat x) {
    const size_t n = x.rows;
    const lr_mat u = lr_cols(system->inner, 0, n),
                 z = lr_cols(system->inner, n, system->inner.cols - n);
    const lr_mat b = lr_take_mat(arena, n, n), square = lr_take_mat(arena, n, n);
    double *pivots = lr_take(arena, n, sizeof(double));
    LR_TRY(lr_progress(arena, pow((double)n, 3)));
    lr_write_penalty(system, b);
    lr_solve_right(b, u, LR_AS_IS);
    LR_TRY(lr_progress(arena, pow((double)n, 3)));
    lr_syrk(b, LR_TRANSPOSED, square);
    lr_tridiagonal form;
    LR_TRY(lr_tridiagonalize(arena, square, &form));
    LR_TRY(lr_tridiagonal_rotate(arena, &form, LR_TRANSPOSED, z));
    for (size_t k = 0; k < x.cols; k++)
        solve_shifted(&form, alphas->ratios[k / z.cols] - 1, lr_col(z, k % z.cols), n, pivots,
                      lr_col(x, k));
    LR_TRY(lr_tridiagonal_rotate(arena, &form, LR_AS_IS, x));
    lr_solve_left(u, LR_AS_IS, x);
    return LINREG_OK;
}

/* Solves all of a family from its base, unless that can't be trusted. */
static linreg_status solve_family(lr_arena *arena, lr_system system, const family *alphas,
                                  lr_mat coefficients) {
    const size_t targets = system.reduction.moments.targets;
    lr_mat w;
    LR_TRY(lr_system_factor(arena, &system, system.rows.factor, &w));
    const lr_mat x = lr_take_mat(arena, system.inner.rows, alphas->count * targets);
    w = system.wide_ridge ? lr_take_mat(arena, system.active, x.cols) : x;
    if (arena->status != LINREG_OK || x.rows == 0 || system.basic < system.active)
        return arena->status;
    system.inverse_norm = lr_inverse_norm(system.inner, x.values);
    if (!(lr_noise_share(&system) * alphas->spread < most_error))
        return LINREG_OK;
    LR_TRY(solve_ratios(arena, &system, alphas, x));
    if (system.wide_ridge)
        LR_TRY(lr_leave_row_space(arena, &system, x, w));
    for (size_t k = 0; k < w.cols; k++) {
        double *to = lr_col(coefficients, alphas->members[k / targets] * targets + k % targets);
        for (size_t place = 0; place < coefficients.rows; place++) {
            const size_t j = system.order[place];
            to[j] = place < w.rows ? lr_col(w, k)[place] / system.lengths[j] : 0;
        }
    }
    return LINREG_OK;
}

/* Makes a family of the least alpha above `done`, and all that one base can serve with it.
   Returns the largest. */
static double gather(const double *alphas, size_t count, double done, family *next) {
    double least = INFINITY, most = 0;
    for (size_t k = 0; k < count; k++)
        least = alphas[k] > done ? fmin(least, alphas[k]) : least;
    next->count = 0;
    for (size_t k = 0; k < count; k++)
        if (alphas[k] >= least && alphas[k] <= 2 * widest_ratio * widest_ratio * least) {
            next->members[next->count++] = k;
            most = fmax(most, alphas[k]);
        }
    const double base = next->problem.penalty.alpha = sqrt(least) * sqrt(most);
    for (size_t k = 0; k < next->count; k++)
        next->ratios[k] = alphas[next->members[k]] / base;
    next->spread = most / base;
    return most;
}

linreg_status lr_solve_alphas(lr_arena *arena, const lr_reduction *reduction,
                              const lr_problem *problem, const double *alphas, size_t count,
                              lr_mat coefficients) {
    lr_kernels()->fill(NAN, coefficients.values, coefficients.rows * coefficients.cols);
    if (lr_needs_active_set(problem))
        return LINREG_OK;
    const lr_mark start = lr_arena_mark(arena);
    family next = {.problem = *problem};
    lr_system base = {&next.problem, *reduction, .rows = *reduction};
    LR_TRY(lr_undo_centring(arena, problem->design.intercept, &base.rows));
    next.members = lr_take(arena, count, sizeof(size_t));
    next.ratios = lr_take(arena, count, sizeof(double));
    LR_TRY(arena->status);
    double done = 0;
    for (size_t left = count; left > 0; left -= next.count) {
        done = gather(alphas, count, done, &next);
        const lr_mark mark = lr_arena_mark(arena);
        if (next.count >= FEWEST_ALPHAS)
            LR_TRY(solve_family(arena, base, &next, coefficients));
        lr_arena_rewind(arena, mark);
    }
    lr_arena_rewind(arena, start);
    return LINREG_OK;
}
