#include "linalg/gate.h"
#include "linalg/linalg.h"
#include "linalg/routines.h"

#include <stdatomic.h>

/* A small dgemv whose rows and columns add up to no more than this keeps its buffer on the stack,
   even on Windows. It then touches nothing that other threads do, and needn't pass the gate. */
enum {
    TILE_SIDES = 220
};

static const char *flag(lr_op op) {
    return op == LR_TRANSPOSED ? "T" : "N";
}

static size_t inner_size(lr_mat a, lr_op op) {
    return op == LR_TRANSPOSED ? a.rows : a.cols;
}

double lr_norm(const double *x, size_t count) {
    if (count <= LR_SMALL_VECTOR)
        return dnrm2_(LR_INT(count), x, LR_INT(1));
    lr_mutex *turn = lr_enter_blas(false);
    const double norm = dnrm2_(LR_INT(count), x, LR_INT(1));
    lr_leave_blas(turn);
    return norm;
}

static void gemv(double alpha, lr_mat a, lr_op op, const double *x, double beta, double *y,
                 size_t y_step) {
    dgemv_(flag(op), LR_INT(a.rows), LR_INT(a.cols), &alpha, a.values, LR_INT(a.stride), x,
           LR_INT(1), &beta, y, LR_INT(y_step), 1);
}

/* Tiles are as tall as they can be beside a few columns, since memory is fastest read along a few
   long runs. Their sides are multiples of 4, which is what the kernels work in. */
static void add_tiles(double alpha, lr_mat a, lr_op op, const double *x, double *y, size_t y_step) {
    const size_t few = lr_min(a.cols, op == LR_AS_IS ? 8 : 4);
    const size_t height = lr_min(a.rows, (TILE_SIDES - few) / 8 * 8);
    const size_t width = lr_min(TILE_SIDES - height, LR_SMALL_GEMV_CELLS / lr_max(height, 1));
    const size_t step = width < 4 ? width : width / 4 * 4;
    for (size_t j = 0; j < a.cols; j += step) {
        for (size_t i = 0; i < a.rows; i += height) {
            const lr_mat tile = {lr_col(a, j) + i, lr_min(height, a.rows - i),
                                 lr_min(step, a.cols - j), a.stride};
            gemv(alpha, tile, op, x + (op == LR_AS_IS ? j : i), 1,
                 y + (op == LR_AS_IS ? i : j) * y_step, y_step);
        }
    }
}

void lr_gemv(double alpha, lr_mat a, lr_op op, const double *x, double beta, double *y) {
    if (a.rows * a.cols > LR_MOST_TILED_CELLS) {
        lr_mutex *turn = lr_enter_blas(false);
        gemv(alpha, a, op, x, beta, y, 1);
        lr_leave_blas(turn);
        return;
    }
    for (size_t i = 0; beta != 1 && i < (op == LR_TRANSPOSED ? a.cols : a.rows); i++)
        y[i] = beta == 0 ? 0 : beta * y[i];
    add_tiles(alpha, a, op, x, y, 1);
}

void lr_gemv_tiled(lr_mat a, lr_op op, const double *x, double *y, size_t y_step) {
    add_tiles(1, a, op, x, y, y_step);
    /* A BLAS that skips a column whose factor is 0 has left out 0, or NaN where a isn't finite. */
    for (size_t j = 0; op == LR_AS_IS && j < a.cols; j++)
        for (size_t i = 0; x[j] == 0 && i < a.rows && lr_blas_may_skip_zeros(); i++)
            y[i * y_step] += 0 * lr_col(a, j)[i];
}

double lr_gemv_row(const double *row, const double *x, size_t count) {
    const lr_mat a = lr_mat_of((double *)row, count, 1);
    double y = 0;
    if (count < TILE_SIDES - 8)
        gemv(1, a, LR_TRANSPOSED, x, 1, &y, 1);
    else
        lr_gemv_tiled(a, LR_TRANSPOSED, x, &y, 1);
    return y;
}

void lr_gemm(double alpha, lr_mat a, lr_op op_a, lr_mat b, lr_op op_b, double beta, lr_mat c) {
    if (!c.rows || !c.cols)
        return;
    const size_t inner = inner_size(a, op_a);
    lr_mutex *turn = lr_enter_blas(c.rows * c.cols * inner <= LR_SMALL_PRODUCTS);
    dgemm_(flag(op_a), flag(op_b), LR_INT(c.rows), LR_INT(c.cols), LR_INT(inner), &alpha, a.values,
           LR_INT(a.stride), b.values, LR_INT(b.stride), &beta, c.values, LR_INT(c.stride), 1, 1);
    lr_leave_blas(turn);
}

void lr_add_square(double alpha, lr_mat a, lr_op op, lr_mat c) {
    if (!a.rows || !a.cols)
        return;
    const size_t inner = inner_size(a, op);
    lr_mutex *turn = lr_enter_blas(c.rows < 100 && c.rows * c.rows * inner <= LR_SMALL_PRODUCTS);
    dsyrk_("U", flag(op), LR_INT(c.rows), LR_INT(inner), &alpha, a.values, LR_INT(a.stride),
           LR_REAL(1), c.values, LR_INT(c.stride), 1, 1);
    lr_leave_blas(turn);
}

static void solve(const char *side, lr_mat r, lr_op op, lr_mat b) {
    if (!b.rows || !b.cols)
        return;
    lr_mutex *turn = lr_enter_blas(b.rows * b.cols <= LR_SMALL_TRIANGULAR_CELLS);
    dtrsm_(side, "U", flag(op), "N", LR_INT(b.rows), LR_INT(b.cols), LR_REAL(1), r.values,
           LR_INT(r.stride), b.values, LR_INT(b.stride), 1, 1, 1, 1);
    lr_leave_blas(turn);
}

void lr_solve_left(lr_mat r, lr_op op, lr_mat b) {
    solve("L", r, op, b);
}

void lr_solve_right(lr_mat b, lr_mat r, lr_op op) {
    solve("R", r, op, b);
}

linreg_status lr_prepare_blas(void) {
    static atomic_bool prepared;
    if (prepared)
        return LINREG_OK;
    if (!lr_blas_has_room())
        return LR_FAIL(LINREG_ERROR_MEMORY,
                       "OpenBLAS needs 128 MiB of address space for its buffer, and there is no "
                       "room: raise the limit (ulimit -v)");
    lr_solve_left(lr_mat_of(&(double){1}, 1, 1), LR_AS_IS, lr_mat_of(&(double){1}, 1, 1));
    prepared = true;
    return LINREG_OK;
}
