/* Only the column-major _work calls are used: the others allocate, and copy row-major input. */
#include "linalg/gate.h"
#include "linalg/linalg.h"
#include "linalg/routines.h"
#include "linalg/triangle.h"

#include <math.h>

/* LAPACK's block size. Each routine below runs blocked in this much workspace a column, and a
   query would cost a small fit as much as the work itself. */
enum {
    PANEL = 32
};

/* OpenBLAS takes its blocked routines to the pool from 64 columns, but up to this many the
   unblocked ones are as fast, and callers needn't take turns at them. */
enum {
    UNBLOCKED = 160
};

/* Workspace for a routine that applies blocks of reflectors to `cols` columns, of which dormqr also
   keeps one triangle of 65 x 64. */
static lapack_int workspace_size(size_t reflectors, size_t cols) {
    const size_t blocked = cols * PANEL + (size_t)65 * 64;
    return (lapack_int)(2 * lr_max(reflectors, cols) + cols + 1 +
                        (reflectors > PANEL ? blocked : 0));
}

void lr_invert_triangle(lr_mat r) {
    if (!r.rows)
        return;
    int info;
    lr_mutex *turn = lr_enter_blas(r.rows <= UNBLOCKED);
    if (r.rows <= UNBLOCKED)
        dtrti2_("U", "N", LR_INT(r.rows), r.values, LR_INT(r.stride), &info, 1, 1);
    else
        LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)r.rows, r.values, (int)r.stride);
    lr_leave_blas(turn);
}

/* Factors a block of the diagonal column by column, and returns how many it has skipped. */
static size_t factor_block(lr_mat r, const double *floors, bool *skipped) {
    size_t count = 0;
    for (size_t j = 0; j < r.cols; j++) {
        double *column = lr_col(r, j), pivot = column[j];
        for (size_t i = 0; i < j; i++) {
            column[i] =
                skipped[i] ? 0 : (column[i] - lr_dot(lr_col(r, i), column, i)) / lr_col(r, i)[i];
            pivot -= column[i] * column[i];
        }
        skipped[j] = !(pivot > (floors ? floors[j] : 0));
        column[j] = skipped[j] ? 1 : sqrt(pivot);
        count += skipped[j];
    }
    return count;
}

/* dpotrf would stop at the first pivot that isn't positive, and takes NaN for a positive one. */
size_t lr_cholesky_skipping(lr_mat r, const double *floors, bool *skipped) {
    size_t count = 0;
    bool unreported[UNBLOCKED];
    const size_t panel =
        r.rows <= UNBLOCKED ? UNBLOCKED : (size_t)2 * PANEL; /* dtrsm is slower than dsyrk */
    for (size_t first = 0; first < r.rows; first += panel) {
        const size_t size = lr_min(panel, r.rows - first), end = first + size, rest = r.rows - end;
        const lr_mat block = lr_part(r, first, first, size, size),
                     beside = lr_part(r, first, end, size, rest);
        bool *own = skipped ? skipped + first : unreported;
        count += factor_block(block, floors ? floors + first : NULL, own);
        lr_solve_left(block, LR_TRANSPOSED, beside);
        for (size_t i = 0; i < size; i++)
            if (own[i])
                lr_mat_clear(lr_part(beside, i, 0, 1, rest));
        lr_add_square(-1, beside, LR_TRANSPOSED, lr_part(r, end, end, rest, rest));
    }
    return count;
}

/* A panel is factored one column at a time, so narrow ones are faster on narrow matrices. */
static size_t panel_width(lr_mat top) {
    return lr_min(top.rows, top.rows < 100 ? 4 : top.rows < 128 ? 8 : top.rows < 400 ? 16 : PANEL);
}

static bool updates_alone(lr_mat top, size_t rows) {
    const size_t panel = panel_width(top);
    return panel * rows <= LR_SMALL_GER_CELLS && panel * top.cols <= LR_SMALL_TRIANGULAR_CELLS &&
           panel * top.cols * rows <= LR_SMALL_PRODUCTS;
}

static linreg_status reflect_rows(lr_arena *arena, lr_mat top, lr_mat bottom, bool triangular) {
    LR_TRY(lr_progress(arena, lr_reflection_flops(top.rows, bottom)));
    const size_t panel = panel_width(top);
    const int rows = (int)bottom.rows, cols = (int)top.rows, others = (int)(top.cols - top.rows);
    const int triangle = triangular ? cols : 0;
    const lr_mark mark = lr_arena_mark(arena);
    double *reflectors = lr_take(arena, panel * top.rows, sizeof(double));
    double *work = lr_take(arena, panel * top.cols, sizeof(double));
    LR_TRY(arena->status);
    lr_mutex *turn = lr_enter_blas(updates_alone(top, bottom.rows) && !lr_blas_pools_every_trmv());
    LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, rows, cols, triangle, (int)panel, top.values,
                        (int)top.stride, bottom.values, (int)bottom.stride, reflectors, (int)panel,
                        work);
    if (others > 0)
        LAPACKE_dtpmqrt_work(LAPACK_COL_MAJOR, 'L', 'T', rows, others, cols, triangle, (int)panel,
                             bottom.values, (int)bottom.stride, reflectors, (int)panel,
                             lr_col(top, top.rows), (int)top.stride, lr_col(bottom, top.rows),
                             (int)bottom.stride, work);
    lr_leave_blas(turn);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_qr_update(lr_arena *arena, lr_mat top, lr_mat bottom, bool triangular,
                           double *leftover) {
    /* Two small calls are better than one that only just enters the pool. */
    const size_t half = lr_divide_up(bottom.rows, 2);
    const bool halve = !triangular && !updates_alone(top, bottom.rows) && updates_alone(top, half);
    const size_t step = halve ? half : bottom.rows;
    for (size_t done = 0; top.rows && done < bottom.rows; done += step) {
        const lr_mat rows = lr_part(bottom, done, 0, lr_min(step, bottom.rows - done), bottom.cols);
        LR_TRY(reflect_rows(arena, top, rows, triangular));
    }
    for (size_t j = top.rows; leftover && j < top.cols; j++)
        leftover[j - top.rows] +=
            lr_kernels()->dot(lr_col(bottom, j), lr_col(bottom, j), bottom.rows);
    return LINREG_OK;
}

linreg_status lr_qr(lr_arena *arena, lr_mat a, double *tau, size_t *order) {
    LR_TRY(lr_progress(arena, lr_reflection_flops(lr_min(a.rows, a.cols), a)));

    const lr_mark mark = lr_arena_mark(arena);
    const lapack_int size = workspace_size(lr_min(a.rows, a.cols), a.cols);
    double *work = lr_take(arena, (size_t)size, sizeof(double));
    lapack_int *pivots = lr_take_zeros(arena, order ? a.cols : 0, sizeof(lapack_int));
    LR_TRY(arena->status);
    lr_mutex *turn = lr_enter_blas(lr_reflects_alone(a));
    if (a.rows && a.cols && order)
        LAPACKE_dgeqp3_work(LAPACK_COL_MAJOR, (int)a.rows, (int)a.cols, a.values, (int)a.stride,
                            pivots, tau, work, size);
    else if (a.rows && a.cols)
        LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, (int)a.rows, (int)a.cols, a.values, (int)a.stride,
                            tau, work, size);
    lr_leave_blas(turn);
    for (size_t j = 0; order && j < a.cols; j++)
        order[j] = a.rows ? (size_t)pivots[j] - 1 : j;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_apply_q(lr_arena *arena, lr_mat a, const double *tau, lr_op op, lr_mat b) {
    const size_t reflectors = lr_min(a.rows, a.cols);
    if (reflectors == 0 || b.cols == 0)
        return LINREG_OK;
    LR_TRY(lr_progress(arena, lr_reflection_flops(reflectors, b)));
    const bool small = lr_reflects_alone(b) && (b.cols < 8 || reflectors <= PANEL);

    const lr_mark mark = lr_arena_mark(arena);
    /* Forming blocks doesn't pay for a few columns, and with less room dormqr doesn't. */
    const lapack_int size = b.cols < 8 ? (lapack_int)b.cols : workspace_size(reflectors, b.cols);
    double *work = lr_take(arena, (size_t)size, sizeof(double));
    LR_TRY(arena->status);
    lr_mutex *turn = lr_enter_blas(small);
    LAPACKE_dormqr_work(LAPACK_COL_MAJOR, 'L', op == LR_TRANSPOSED ? 'T' : 'N', (int)b.rows,
                        (int)b.cols, (int)reflectors, a.values, (int)a.stride, tau, b.values,
                        (int)b.stride, work, size);
    lr_leave_blas(turn);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_dgels(lr_arena *arena, lr_mat a, lr_mat b) {
    if (a.cols == 0 || b.cols == 0)
        return LINREG_OK;
    LR_TRY(lr_progress(arena, lr_reflection_flops(a.cols + b.cols, a)));
    const lr_mark mark = lr_arena_mark(arena);
    const lapack_int size = workspace_size(a.cols, lr_max(a.cols, b.cols));
    double *work = lr_take(arena, (size_t)size, sizeof(double));
    LR_TRY(arena->status);
    lr_mutex *turn = lr_enter_blas(b.cols == 1 && a.cols <= PANEL && lr_reflects_alone(a));
    const lapack_int info =
        LAPACKE_dgels_work(LAPACK_COL_MAJOR, 'N', (int)a.rows, (int)a.cols, (int)b.cols, a.values,
                           (int)a.stride, b.values, (int)b.stride, work, size);
    lr_leave_blas(turn);
    lr_arena_rewind(arena, mark);
    return info == 0 ? LINREG_OK : LR_FAIL(LINREG_ERROR_DEPENDENT, "dgels met a pivot of 0");
}

/* dgels doesn't know that r is a triangle, and would spend rows^3 on it. So it gets one block of
   the diagonal at a time, from the last. OpenBLAS takes even two tiny right sides to its pool,
   which costs more than a call for each of a few. */
linreg_status lr_solve_triangle(lr_arena *arena, lr_mat r, lr_mat z) {
    const size_t panel = lr_min(r.rows, PANEL), step = z.cols <= 6 ? 1 : z.cols;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat room = lr_take_mat(arena, panel, panel);
    LR_TRY(arena->status);
    for (size_t end = r.rows, count; end > 0; end -= count) {
        count = lr_min(end, panel);
        const size_t first = end - count;
        const lr_mat block = lr_part(room, 0, 0, count, count),
                     solved = lr_part(z, first, 0, count, z.cols);
        for (size_t j = 0; j < z.cols; j += step) {
            lr_mat_copy(lr_part(r, first, first, count, count), block);
            LR_TRY(lr_dgels(arena, block, lr_cols(solved, j, step)));
        }
        lr_gemm(-1, lr_part(r, 0, first, first, count), LR_AS_IS, solved, LR_AS_IS, 1,
                lr_part(z, 0, 0, first, z.cols));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* From the lower triangle, dsytrd leaves Q in the form that a QR factorisation has, one row
   down. */
linreg_status lr_tridiagonalize(lr_arena *arena, lr_mat a, lr_tridiagonal *form) {
    LR_TRY(lr_progress(arena, lr_reflection_flops(a.rows, a)));
    const size_t n = a.rows, size = PANEL * n;
    double *vectors = lr_take_zeros(arena, 3 * n + size, sizeof(double));
    LR_TRY(arena->status);
    *form = (lr_tridiagonal){lr_part(a, 1, 0, n - 1, n - 1), vectors, vectors + n, vectors + 2 * n};
    for (size_t j = 0; j < n; j++)
        for (size_t i = j + 1; i < n; i++)
            lr_col(a, j)[i] = lr_col(a, i)[j];
    lr_mutex *turn = lr_enter_blas(false); /* dsymv uses the pool at any size */
    LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', (int)n, a.values, (int)a.stride, form->diagonal,
                        form->beside, form->tau, vectors + 3 * n, (int)size);
    lr_leave_blas(turn);
    return LINREG_OK;
}

linreg_status lr_tridiagonal_rotate(lr_arena *arena, const lr_tridiagonal *form, lr_op op,
                                    lr_mat b) {
    return lr_apply_q(arena, form->reflectors, form->tau, op, lr_part(b, 1, 0, b.rows - 1, b.cols));
}
