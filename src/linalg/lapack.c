/* Only the column-major _work calls are used: the others allocate, and copy row-major input. */
#include "linalg/linalg.h"

#include "kernels/kernels.h"

#include <lapacke.h>
#include <math.h>

/* LAPACK's block size. Each routine below runs blocked in this much workspace a column, and a
   query would cost a small fit as much as the work itself. */
enum {
    PANEL = 32
};

/* Workspace for a routine that applies blocks of reflectors to `cols` columns, of which dormqr also
   keeps one triangle of 65 x 64. */
static lapack_int workspace_size(size_t reflectors, size_t cols) {
    const size_t blocked = cols * PANEL + (size_t)65 * 64;
    return (lapack_int)(2 * lr_max(reflectors, cols) + cols + 1 +
                        (reflectors > PANEL ? blocked : 0));
}

void lr_invert_triangle(lr_mat r) {
    if (r.rows)
        LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)r.rows, r.values, (int)r.stride);
}

/* Column by column, for matrices so small that dpotrf's locks and buffers cost more. */
static bool small_cholesky(lr_mat r) {
    for (size_t j = 0; j < r.cols; j++) {
        double *column = lr_col(r, j);
        for (size_t i = 0; i <= j; i++) {
            double rest = column[i];
            for (size_t k = 0; k < i; k++)
                rest -= lr_col(r, i)[k] * column[k];
            if (i == j && !(rest > 0))
                return false;
            column[i] = i == j ? sqrt(rest) : rest / lr_col(r, i)[i];
        }
    }
    return true;
}

bool lr_cholesky(lr_mat r) {
    if (r.rows <= 12)
        return small_cholesky(r);
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)r.rows, r.values, (int)r.stride) == 0;
}

static linreg_status reflect_rows(lr_arena *arena, lr_mat top, lr_mat bottom, bool triangular) {
    /* A panel is factored one column at a time, so narrow ones are faster on narrow matrices. */
    const size_t panel = lr_min(top.rows, top.rows < 100 ? 4 : top.rows < 400 ? 16 : PANEL);
    const int rows = (int)bottom.rows, cols = (int)top.rows, others = (int)(top.cols - top.rows);
    const int triangle = triangular ? cols : 0;
    const lr_mark mark = lr_arena_mark(arena);
    double *reflectors = lr_take(arena, panel * top.rows, sizeof(double));
    double *work = lr_take(arena, panel * top.cols, sizeof(double));
    LR_TRY(arena->status);
    LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, rows, cols, triangle, (int)panel, top.values,
                        (int)top.stride, bottom.values, (int)bottom.stride, reflectors, (int)panel,
                        work);
    if (others > 0)
        LAPACKE_dtpmqrt_work(LAPACK_COL_MAJOR, 'L', 'T', rows, others, cols, triangle, (int)panel,
                             bottom.values, (int)bottom.stride, reflectors, (int)panel,
                             lr_col(top, top.rows), (int)top.stride, lr_col(bottom, top.rows),
                             (int)bottom.stride, work);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_absorb_rows(lr_arena *arena, lr_mat top, lr_mat bottom, bool triangular,
                             double *leftover) {
    if (top.rows && bottom.rows)
        LR_TRY(reflect_rows(arena, top, bottom, triangular));
    for (size_t j = top.rows; leftover && j < top.cols; j++)
        leftover[j - top.rows] +=
            lr_kernels()->dot(lr_col(bottom, j), lr_col(bottom, j), bottom.rows);
    return LINREG_OK;
}

linreg_status lr_qr(lr_arena *arena, lr_mat a, double *tau, size_t *order) {
    const lr_mark mark = lr_arena_mark(arena);
    const lapack_int size = workspace_size(lr_min(a.rows, a.cols), a.cols);
    double *work = lr_take(arena, (size_t)size, sizeof(double));
    lapack_int *pivots = lr_take_zeros(arena, order ? a.cols : 0, sizeof(lapack_int));
    LR_TRY(arena->status);
    if (a.rows && a.cols && order)
        LAPACKE_dgeqp3_work(LAPACK_COL_MAJOR, (int)a.rows, (int)a.cols, a.values, (int)a.stride,
                            pivots, tau, work, size);
    else if (a.rows && a.cols)
        LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, (int)a.rows, (int)a.cols, a.values, (int)a.stride,
                            tau, work, size);
    for (size_t j = 0; order && j < a.cols; j++)
        order[j] = a.rows ? (size_t)pivots[j] - 1 : j;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_apply_q(lr_arena *arena, lr_mat a, const double *tau, lr_op op, lr_mat b) {
    const size_t reflectors = lr_min(a.rows, a.cols);
    if (reflectors == 0 || b.cols == 0)
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    /* Forming blocks doesn't pay for a few columns, and with less room dormqr doesn't. */
    const lapack_int size = b.cols < 8 ? (lapack_int)b.cols : workspace_size(reflectors, b.cols);
    double *work = lr_take(arena, (size_t)size, sizeof(double));
    LR_TRY(arena->status);
    LAPACKE_dormqr_work(LAPACK_COL_MAJOR, 'L', op == LR_TRANSPOSED ? 'T' : 'N', (int)b.rows,
                        (int)b.cols, (int)reflectors, a.values, (int)a.stride, tau, b.values,
                        (int)b.stride, work, size);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_dgels(lr_arena *arena, lr_mat a, lr_mat b) {
    if (a.cols == 0 || b.cols == 0)
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    const lapack_int size = workspace_size(a.cols, lr_max(a.cols, b.cols));
    double *work = lr_take(arena, (size_t)size, sizeof(double));
    LR_TRY(arena->status);
    const lapack_int info =
        LAPACKE_dgels_work(LAPACK_COL_MAJOR, 'N', (int)a.rows, (int)a.cols, (int)b.cols, a.values,
                           (int)a.stride, b.values, (int)b.stride, work, size);
    lr_arena_rewind(arena, mark);
    return info == 0 ? LINREG_OK : LR_FAIL(LINREG_ERROR_DEPENDENT, "dgels met a pivot of 0");
}

/* One run of dgelsd or dgelss, on copies. */
typedef struct {
    lr_mat a, b;
    double *singular_values;
    double rcond;
    lapack_int rank, info;
} svd_run;

static void call_svd(svd_run *run, bool divide, double *work, lapack_int size,
                     lapack_int *indices) {
    const lr_mat a = run->a, b = run->b;
    run->info =
        divide
            ? LAPACKE_dgelsd_work(LAPACK_COL_MAJOR, (int)a.rows, (int)a.cols, (int)b.cols, a.values,
                                  (int)a.stride, b.values, (int)b.stride, run->singular_values,
                                  run->rcond, &run->rank, work, size, indices)
            : LAPACKE_dgelss_work(LAPACK_COL_MAJOR, (int)a.rows, (int)a.cols, (int)b.cols, a.values,
                                  (int)a.stride, b.values, (int)b.stride, run->singular_values,
                                  run->rcond, &run->rank, work, size);
}

static linreg_status run_svd(lr_arena *arena, lr_mat a, lr_mat b, bool divide, svd_run *run) {
    /* The query works in 32 bits too, so bound it first. */
    const double small = (double)lr_min(a.rows, a.cols), large = (double)lr_max(a.rows, a.cols);
    const double square = a.rows < a.cols ? small * small : 0;
    if (square + 256 * small + 64 * large + (small + 64) * (double)b.cols > INT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT, "the SVD of %zu x %zu is past LAPACK's 32-bit sizes",
                       a.rows, a.cols);
    double wanted = 1;
    lapack_int index_count = 1;
    call_svd(run, divide, &wanted, -1, &index_count);
    const lr_mark mark = lr_arena_mark(arena);
    double *work = lr_take(arena, (size_t)wanted, sizeof(double));
    lapack_int *indices = lr_take(arena, (size_t)index_count, sizeof(lapack_int));
    LR_TRY(arena->status);
    lr_mat_copy(a, run->a);
    lr_mat_copy(b, run->b);
    call_svd(run, divide, work, (lapack_int)wanted, indices);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static linreg_status converge_svd(lr_arena *arena, lr_mat a, lr_mat b, svd_run *run) {
    LR_TRY(run_svd(arena, a, b, true, run));
    if (run->info != 0)
        LR_TRY(run_svd(arena, a, b, false, run));
    if (run->info != 0)
        return LR_FAIL(LINREG_ERROR_DIVERGED, "neither dgelsd nor dgelss converged");
    return LINREG_OK;
}

/* Within a small factor of the largest singular value, by three steps of the power method from the
   longest column. */
static double largest_singular_value(lr_mat a, double *left, double *right) {
    double largest = 0;
    for (size_t j = 0; j < a.cols; j++) {
        const double length = lr_norm(lr_col(a, j), a.rows);
        if (length > largest)
            memcpy(left, lr_col(a, j), a.rows * sizeof(double));
        largest = fmax(largest, length);
    }
    for (int step = 0; step < 3 && largest > 0; step++) {
        lr_gemv(1 / lr_norm(left, a.rows), a, LR_TRANSPOSED, left, 0, right);
        largest = lr_norm(right, a.cols);
        lr_gemv(1 / largest, a, LR_AS_IS, right, 0, left);
    }
    return largest;
}

linreg_status lr_dgelsd(lr_arena *arena, lr_mat a, lr_mat b, double cutoff, lr_mat x,
                        size_t *rank) {
    const lr_mark mark = lr_arena_mark(arena);
    const size_t count = lr_min(a.rows, a.cols);
    svd_run run = {.a = lr_take_mat(arena, a.rows, a.cols),
                   .b = lr_take_mat(arena, lr_max(a.rows, a.cols), b.cols),
                   .singular_values = lr_take(arena, a.cols, sizeof(double))};
    LR_TRY(arena->status);
    *rank = 0;
    /* LAPACK's cutoff is relative to the largest singular value. Guess that, and run again in the
       rare case that the guess moved the cutoff across a singular value. */
    double largest = count ? largest_singular_value(a, run.a.values, run.singular_values) : 0;
    for (int attempt = 0; attempt < 2 && largest > 0; attempt++) {
        run.rcond = fmin(cutoff / largest, 0.999);
        LR_TRY(converge_svd(arena, a, b, &run));
        largest = run.singular_values[0];
        for (*rank = 0; *rank < count && run.singular_values[*rank] > cutoff;)
            ++*rank;
        if (*rank == (size_t)run.rank)
            break;
    }
    if (*rank > 0)
        lr_mat_copy(lr_part(run.b, 0, 0, x.rows, x.cols), x);
    else
        lr_mat_clear(x);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
