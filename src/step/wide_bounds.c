/* Ridge within bounds, with fewer rows than features, by Newton's method on the dual.

   Let u = a d be the change in the fit. Given u, each variable has its own minimum,
   d_j = (gradient_j - a_j . u) / root_j^2, cut off at its bounds. What is left is to solve
   F(u) = u - a d(u) = 0. F is piecewise linear, and the gradient of a convex function. Its Jacobian
   is I + B B^T, where B has the columns a_j / root_j of the variables between their bounds. So a
   step costs rows^2 x features, and one that stays on its piece ends at the answer. */
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/tableau.h"

enum {
    MOST_STEPS = 1000,
    BISECTIONS = 40
};

/* A variable whose minimum is just at a bound can change sides for ever, by steps as small as this
   beside u. */
static const double least_step = 1e-12;

typedef struct {
    const lr_tableau *tableau;
    const double *roots;
    double *slopes, *changes; /* gradient - a^T u, and a^T times the step in u */
} dual;

/* A variable's minimum after a fraction of the step, were it not for its bounds. */
static double unbounded_move(const dual *at, size_t j, double fraction) {
    return (at->slopes[j] - fraction * at->changes[j]) / (at->roots[j] * at->roots[j]);
}

/* The same within them. `*side` gets -1 or 1 at a bound, and otherwise 0. */
static double bounded_move(const dual *at, size_t j, double fraction, int *side) {
    const lr_dd w = at->tableau->w[j];
    const double down = at->tableau->lower[j] - w.hi - w.lo,
                 up = at->tableau->upper[j] - w.hi - w.lo;
    const double move = unbounded_move(at, j, fraction);
    *side = move <= down ? -1 : move >= up;
    return *side < 0 ? down : *side > 0 ? up : move;
}

/* The fraction of the step at which step . F is 0, or 1 if that comes first. */
static double search_line(const dual *at, double step_u, double step_step) {
    double low = 0, high = 1;
    for (int k = 0; k < BISECTIONS && low < 1; k++) {
        const double fraction = k == 0 ? 1 : (low + high) / 2;
        double slope = step_u + fraction * step_step;
        int side;
        for (size_t j = 0; j < at->tableau->variables; j++)
            slope -= at->changes[j] * bounded_move(at, j, fraction, &side);
        *(slope > 0 ? &high : &low) = fraction;
    }
    return high;
}

/* Fills in Newton's step from u. `b` and `jacobian` are scratch. */
static void find_step(const dual *at, lr_mat a, const double *u, lr_mat b, lr_mat jacobian,
                      double *step) {
    lr_kernels()->copy(u, false, a.rows, -1, 0, step);
    b.cols = 0;
    for (size_t j = 0; j < a.cols; j++) {
        int side;
        lr_axpy(bounded_move(at, j, 0, &side), lr_col(a, j), step, a.rows);
        if (side == 0)
            lr_kernels()->copy(lr_col(a, j), false, a.rows, 1 / at->roots[j], 0,
                               lr_col(b, b.cols++));
    }
    lr_mat_clear(jacobian);
    for (size_t i = 0; i < a.rows; i++)
        lr_col(jacobian, i)[i] = 1;
    lr_syrk(b, LR_AS_IS, jacobian);
    (void)lr_cholesky(jacobian); /* its eigenvalues are 1 or more */
    lr_cholesky_solve(jacobian, step);
    lr_gemv(1, a, LR_TRANSPOSED, step, 0, at->changes);
}

static bool stays_on_piece(const dual *at) {
    int before = 0, after = 0;
    for (size_t j = 0; j < at->tableau->variables && before == after; j++) {
        bounded_move(at, j, 0, &before);
        bounded_move(at, j, 1, &after);
    }
    return before == after;
}

linreg_status lr_minimise_wide(lr_arena *arena, const lr_old_quadratic *objective,
                               const double *roots, lr_tableau *tableau) {
    const lr_mat a = objective->a, b = lr_take_mat(arena, a.rows, a.cols);
    const lr_mat jacobian = lr_take_mat(arena, a.rows, a.rows);
    const dual at = {tableau, roots, lr_take(arena, a.cols, sizeof(double)),
                     lr_take_zeros(arena, a.cols, sizeof(double))};
    double *u = lr_take_zeros(arena, a.rows, sizeof(double)),
           *step = lr_take(arena, a.rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < a.cols; j++)
        at.slopes[j] = objective->gradient[j].hi;
    bool done = false;
    for (int steps = 0; !done; steps++) {
        if (steps == MOST_STEPS)
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "the constraints are too nearly dependent to be solved");
        LR_TRY(lr_heartbeat(arena, (double)(a.rows * a.cols) * (double)a.rows));
        find_step(&at, a, u, b, jacobian, step);
        const double squares = lr_dot(step, step, a.rows);
        done = stays_on_piece(&at) || squares <= least_step * least_step * lr_dot(u, u, a.rows);
        const double fraction = done ? 1 : search_line(&at, lr_dot(step, u, a.rows), squares);
        lr_axpy(fraction, step, u, a.rows);
        lr_axpy(-fraction, at.changes, at.slopes, a.cols);
    }
    for (size_t j = 0; j < a.cols; j++) {
        int side;
        const lr_dd moved = lr_dd_add(tableau->w[j], lr_dd_of(bounded_move(&at, j, 0, &side)));
        tableau->w[j] =
            side == 0 ? moved : lr_dd_of(side < 0 ? tableau->lower[j] : tableau->upper[j]);
    }
    return LINREG_OK;
}
