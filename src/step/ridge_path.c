/* Ridge solves (A^T A + alpha D) w = A^T z, with D diagonal. An SVD of A D^-1/2 would serve every
   alpha, but it drowns columns in small units in the rounding of those in large ones.

   So factor at one *base* alpha, U^T U = A^T A + base D, and let B = (base D)^1/2 U^-1. Then

       A^T A + alpha D = U^T (I + (alpha / base - 1) B^T B) U.

   The eigenvalues of B^T B lie between 0 and 1 in any units, so the middle matrix has a condition
   number of at most alpha / base or its inverse. Once B^T B is tridiagonal, an alpha costs a few
   products with a vector. With fewer rows than features, the same is done on the rows' side. */
#include "linalg/linalg.h"
#include "step/solve.h"

#include <float.h>

/* A base serves alphas within this factor of it, so at most 4 digits are lost. */
static const double widest_ratio = 1e4;

/* Where the bound on the relative error passes this, the rank must be decided at each alpha. */
static const double most_error = 1e-5;

enum {
    FEWEST_ALPHAS = 3 /* that are worth a base */
};

typedef struct {
    const lr_reduction *reduction;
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
static linreg_status solve_family(lr_arena *arena, const family *alphas, lr_mat u, lr_mat b,
                                  lr_mat z, lr_mat x) {
    const lr_mat square = lr_take_mat(arena, u.rows, u.rows);
    double *pivots = lr_take(arena, u.rows, sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(lr_progress(arena, pow((double)u.rows, 3)));
    lr_syrk(b, LR_TRANSPOSED, square);
    lr_tridiagonal form;
    LR_TRY(lr_tridiagonalize(arena, square, &form));
    LR_TRY(lr_tridiagonal_rotate(arena, &form, LR_TRANSPOSED, z));
    for (size_t k = 0; k < x.cols; k++)
        solve_shifted(&form, alphas->ratios[k / z.cols] - 1, lr_col(z, k % z.cols), u.rows, pivots,
                      lr_col(x, k));
    LR_TRY(lr_tridiagonal_rotate(arena, &form, LR_AS_IS, x));
    lr_solve_left(u, LR_AS_IS, x);
    return LINREG_OK;
}

/* Brings the rows under a diagonal of roots to `top`, which is [U z], and fills in B. `*norm` gets
   the Frobenius norm of U^-1 with its rows scaled. It overwrites the rows. */
static linreg_status factor_base(lr_arena *arena, const double *roots, const double *scales,
                                 lr_mat rows, lr_mat top, lr_mat b, double *norm) {
    for (size_t j = 0; j < b.cols; j++)
        lr_col(top, j)[j] = roots[j];
    LR_TRY(lr_qr_update(arena, top, rows, rows.rows == top.rows, NULL));
    LR_TRY(lr_progress(arena, pow((double)b.cols, 3)));
    lr_mat_copy(lr_cols(top, 0, b.cols), b);
    lr_invert_triangle(b);
    double squares = 0;
    for (size_t j = 0; j < b.cols; j++)
        for (size_t i = 0; i <= j; i++) {
            squares += (scales[i] * lr_col(b, j)[i]) * (scales[i] * lr_col(b, j)[i]);
            lr_col(b, j)[i] *= roots[i];
        }
    *norm = sqrt(squares);
    return LINREG_OK;
}

/* `noise` is 0 for a feature that doesn't vary, whose column counts as zeros. */
static linreg_status solve_tall(lr_arena *arena, const family *alphas, const double *roots,
                                const double *noise, lr_mat w, bool *solved) {
    const lr_mat data = alphas->reduction->factor, rows = lr_take_mat(arena, data.rows, data.cols);
    const size_t n = data.rows;
    const lr_mat top = lr_take_mat(arena, n, data.cols), b = lr_take_mat(arena, n, n);
    LR_TRY(arena->status);
    for (size_t j = 0; j < data.cols; j++)
        if (j >= n || noise[j] > 0)
            lr_mat_copy(lr_cols(data, j, 1), lr_cols(rows, j, 1));
    double error;
    LR_TRY(factor_base(arena, roots, noise, rows, top, b, &error));
    *solved = error * alphas->spread < most_error;
    if (!*solved)
        return LINREG_OK;
    return solve_family(arena, alphas, lr_cols(top, 0, n), b, lr_cols(top, n, data.cols - n), w);
}

/* With M = A (base D)^-1/2, w = (base D)^-1 A^T (M M^T + ratio I)^-1 z. */
static linreg_status solve_wide(lr_arena *arena, const family *alphas, const double *roots,
                                const double *noise, lr_mat w, bool *solved) {
    const lr_mat data = alphas->reduction->factor;
    const size_t n = data.rows, features = w.rows;
    const lr_mat u = lr_take_mat(arena, n, n), b = lr_take_mat(arena, n, n);
    const lr_mat transposed = lr_take_mat(arena, features, n), x = lr_take_mat(arena, n, w.cols);
    const lr_mat z = lr_take_mat(arena, n, data.cols - features), scales = lr_take_mat(arena, n, 2);
    LR_TRY(arena->status);
    double *ones = lr_col(scales, 0), *lengths = lr_col(scales, 1), condition;
    for (size_t j = 0; j < features; j++)
        for (size_t i = 0; noise[j] > 0 && i < n; i++)
            lr_col(transposed, i)[j] = lr_col(data, j)[i] / roots[j];
    for (size_t i = 0; i < n; i++) {
        ones[i] = 1;
        lengths[i] = lr_norm(lr_col(transposed, i), features);
    }
    if (!isfinite(lr_norm(lengths, n)))
        return LINREG_OK;
    LR_TRY(factor_base(arena, ones, lengths, transposed, u, b, &condition));
    *solved = DBL_EPSILON * condition * condition * alphas->spread < most_error;
    if (!*solved)
        return LINREG_OK;
    lr_mat_copy(lr_cols(data, features, z.cols), z);
    lr_solve_left(u, LR_TRANSPOSED, z);
    LR_TRY(solve_family(arena, alphas, u, b, z, x));
    lr_gemm(1, lr_cols(data, 0, features), LR_TRANSPOSED, x, LR_AS_IS, 0, w);
    for (size_t k = 0; k < w.cols; k++)
        for (size_t j = 0; j < features; j++)
            lr_col(w, k)[j] = noise[j] > 0 ? lr_col(w, k)[j] / (roots[j] * roots[j]) : 0;
    return LINREG_OK;
}

/* Solves all of a family from its base, unless that can't be trusted. */
static linreg_status solve_together(lr_arena *arena, const family *alphas, lr_mat coefficients) {
    const lr_moments *moments = &alphas->reduction->moments;
    const size_t features = moments->features, targets = moments->targets;
    const bool intercept = alphas->problem.design.intercept;
    const bool tall = alphas->reduction->factor.rows == features;
    const lr_mat w = lr_take_mat(arena, features, alphas->count * targets);
    double *roots = lr_take(arena, features, sizeof(double));
    double *noise = lr_take(arena, features, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < features; j++) {
        const bool varies = lr_column_varies(moments, j, intercept);
        const bool is_free = lr_penalty_factor(&alphas->problem.penalty, j) == 0;
        roots[j] = varies ? sqrt(lr_ridge_factor(&alphas->problem, moments, j)) : 1;
        noise[j] = varies ? lr_column_noise(moments, j, intercept) : 0;
        if (!isnormal(roots[j]) && !(tall && is_free))
            return LINREG_OK;
    }
    bool solved = false;
    LR_TRY((tall ? solve_tall : solve_wide)(arena, alphas, roots, noise, w, &solved));
    for (size_t k = 0; solved && k < alphas->count; k++)
        lr_mat_copy(lr_cols(w, k * targets, targets),
                    lr_cols(coefficients, alphas->members[k] * targets, targets));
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
    if (problem->rank_tolerance > 0 || lr_needs_active_set(problem) || reduction->factor.rows == 0)
        return LINREG_OK;
    const lr_mark start = lr_arena_mark(arena);
    lr_reduction rows = *reduction;
    LR_TRY(lr_undo_centring(arena, problem->design.intercept, &rows));
    family next = {.reduction = &rows, .problem = *problem};
    next.members = lr_take(arena, count, sizeof(size_t));
    next.ratios = lr_take(arena, count, sizeof(double));
    LR_TRY(arena->status);
    double done = 0;
    for (size_t left = count; left > 0; left -= next.count) {
        done = gather(alphas, count, done, &next);
        const lr_mark mark = lr_arena_mark(arena);
        if (next.count >= FEWEST_ALPHAS)
            LR_TRY(solve_together(arena, &next, coefficients));
        lr_arena_rewind(arena, mark);
    }
    lr_arena_rewind(arena, start);
    return LINREG_OK;
}
