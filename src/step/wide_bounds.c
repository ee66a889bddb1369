/* Ridge within bounds, with fewer rows than features, by Newton's method on the dual. The active
   set's factor would have a row for each feature.

   Let u = A w be the fit. Given u, each variable has its own minimum, (linear_j + a_j . (b - u)) /
   ridge_j, cut off at its bounds. What is left is to solve F(u) = u - A w(u) = 0. F is piecewise
   linear, and the gradient of a convex function. Its Jacobian is I + B B^T, where B has the columns
   a_j / sqrt(ridge_j) of the variables between their bounds. So a step costs rows^2 x features, and
   one that stays on its piece ends at the answer. */
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/active_set.h"

enum {
    MOST_STEPS = 1000,
    BISECTIONS = 40
};

/* A variable whose minimum is just at a bound can change sides for ever, by steps as small as this
   beside u. */
static const double least_step = 1e-12;

/* A variable's minimum after a fraction of a step. The problem's gradient is linear + A^T (b - u),
   and `changes` is A^T times the step in u. */
static double minimum(const lr_quadratic *q, const double *changes, size_t j, double fraction) {
    return lr_clamp(q->coordinates[j], 0, (q->gradient[j] - fraction * changes[j]) / q->ridges[j]);
}

/* The fraction of the step at which step . F is 0, or 1 if that comes first. */
static double search_line(const lr_quadratic *q, const double *changes, double step_u,
                          double step_step) {
    double low = 0, high = 1;
    for (int k = 0; k < BISECTIONS && low < 1; k++) {
        const double fraction = k == 0 ? 1 : (low + high) / 2;
        double slope = step_u + fraction * step_step;
        for (size_t j = 0; j < q->columns->count; j++)
            slope -= changes[j] * minimum(q, changes, j, fraction);
        *(slope > 0 ? &high : &low) = fraction;
    }
    return high;
}

/* Fills in Newton's step from u. `b` and `jacobian` are scratch. */
static void find_step(const lr_quadratic *q, lr_mat a, const double *u, lr_mat b, lr_mat jacobian,
                      double *step) {
    lr_kernels()->copy(u, false, a.rows, -1, 0, step);
    lr_gemv(1, a, LR_AS_IS, q->w, 1, step);
    b.cols = 0;
    for (size_t j = 0; j < a.cols; j++)
        if (!lr_is_at_breakpoint(q->coordinates[j], q->w[j]))
            lr_kernels()->copy(lr_col(a, j), false, a.rows, 1 / sqrt(q->ridges[j]), 0,
                               lr_col(b, b.cols++));
    lr_mat_clear(jacobian);
    for (size_t i = 0; i < a.rows; i++)
        lr_col(jacobian, i)[i] = 1;
    lr_syrk(b, LR_AS_IS, jacobian);
    (void)lr_cholesky(jacobian); /* its eigenvalues are 1 or more */
    lr_cholesky_solve(jacobian, step);
}

static bool stays_on_piece(const lr_quadratic *q, const double *changes) {
    for (size_t j = 0; j < q->columns->count; j++) {
        const double after = minimum(q, changes, j, 1);
        if (after != q->w[j] && (lr_is_at_breakpoint(q->coordinates[j], q->w[j]) ||
                                 lr_is_at_breakpoint(q->coordinates[j], after)))
            return false;
    }
    return true;
}

linreg_status lr_minimise_wide(lr_arena *arena, const lr_quadratic *q) {
    const lr_mat a = lr_mat_of(q->columns->values, q->columns->length, q->columns->count);
    const lr_mat b = lr_take_mat(arena, a.rows, a.cols),
                 jacobian = lr_take_mat(arena, a.rows, a.rows);
    double *changes = lr_take_zeros(arena, a.cols, sizeof(double));
    double *u = lr_take_zeros(arena, a.rows, 2 * sizeof(double));
    LR_TRY(arena->status);
    double *step = u + a.rows;
    for (size_t j = 0; j < a.cols; j++) {
        q->gradient[j] = q->coordinates[j].linear + lr_dot(lr_col(a, j), q->residual, a.rows);
        q->w[j] = minimum(q, changes, j, 0);
    }
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        LR_TRY(lr_progress(arena, (double)(a.rows * a.cols) * (double)a.rows));
        find_step(q, a, u, b, jacobian, step);
        lr_gemv(1, a, LR_TRANSPOSED, step, 0, changes);
        const double squares = lr_dot(step, step, a.rows);
        const bool done =
            stays_on_piece(q, changes) || squares <= least_step * least_step * lr_dot(u, u, a.rows);
        const double fraction =
            done ? 1 : search_line(q, changes, lr_dot(step, u, a.rows), squares);
        lr_axpy(fraction, step, u, a.rows);
        lr_axpy(-fraction, changes, q->gradient, a.cols);
        for (size_t j = 0; j < a.cols; j++)
            q->w[j] = minimum(q, changes, j, 0);
        if (done)
            return LINREG_OK;
    }
    return LR_FAIL(LINREG_ERROR_LIMIT, "the constraints are too nearly dependent to be solved");
}
