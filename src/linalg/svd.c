/* Least squares through the SVD.

   Past 25 columns dgelsd divides and conquers, which can raise a singular value of 0 to 2^-47 of
   the largest. So it is told to drop everything down there. Where that may have been too much, or
   it doesn't converge, dgelss takes over, which is accurate but slow. */
#include "linalg/gate.h"
#include "linalg/linalg.h"
#include "linalg/routines.h"

#include <float.h>
#include <math.h>

/* Relative to the largest singular value, the least that dgelsd can be trusted with. */
static const double resolution = 0x1p-45;

typedef struct {
    lr_mat a, b; /* copies for LAPACK, which leaves the solutions in b */
    double *singular_values, rcond;
    bool divides; /* dgelsd, and not dgelss */
    lapack_int rank, info;
} svd;

static lapack_int call(svd *job, double *work, lapack_int size, lapack_int *indices) {
    const lr_mat a = job->a, b = job->b;
    if (!job->divides)
        return LAPACKE_dgelss_work(LAPACK_COL_MAJOR, (int)a.rows, (int)a.cols, (int)b.cols,
                                   a.values, (int)a.stride, b.values, (int)b.stride,
                                   job->singular_values, job->rcond, &job->rank, work, size);
    return LAPACKE_dgelsd_work(LAPACK_COL_MAJOR, (int)a.rows, (int)a.cols, (int)b.cols, a.values,
                               (int)a.stride, b.values, (int)b.stride, job->singular_values,
                               job->rcond, &job->rank, work, size, indices);
}

/* The workspace queries work in 32 bits too. A tall matrix is cut to a triangle first, so its rows
   don't count. */
static linreg_status check_workspace(lr_mat a, lr_mat b) {
    const double small = (double)lr_min(a.rows, a.cols), cols = (double)a.cols;
    const double square = a.rows < a.cols ? small * small : 0;
    if (square + 256 * small + 64 * cols + (cols + 64) * (double)b.cols <= INT32_MAX)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_LIMIT, "the SVD of %zu x %zu is past LAPACK's 32-bit sizes", a.rows,
                   a.cols);
}

static linreg_status decompose(lr_arena *arena, lr_mat a, lr_mat b, svd *job) {
    LR_TRY(lr_progress(arena, lr_reflection_flops(lr_min(a.rows, a.cols) + b.cols, a)));
    double wanted = 1;
    lapack_int index_count = 1;
    call(job, &wanted, -1, &index_count);
    double *work = lr_take(arena, (size_t)wanted, sizeof(double));
    lapack_int *indices = lr_take(arena, (size_t)index_count, sizeof(lapack_int));
    LR_TRY(arena->status);
    lr_mat_copy(a, job->a);
    lr_mat_copy(b, job->b);
    /* Past 32 columns LAPACK forms blocks of reflectors. */
    lr_mutex *turn =
        lr_enter_blas(b.cols < 32 && lr_min(a.rows, a.cols) <= 32 && lr_reflects_alone(a));
    job->info = call(job, work, (lapack_int)wanted, indices);
    lr_leave_blas(turn);
    return LINREG_OK;
}

/* LAPACK's cutoff is relative to the largest singular value, which only a first run shows. So it
   runs again if it has dropped other values than those under ours. */
linreg_status lr_dgelsd(lr_arena *arena, lr_mat a, lr_mat b, double cutoff, lr_mat x,
                        size_t *rank) {
    LR_TRY(check_workspace(a, b));
    const lr_mark mark = lr_arena_mark(arena);
    const size_t count = lr_min(a.rows, a.cols);
    svd job = {lr_take_mat(arena, a.rows, a.cols),
               lr_take_mat(arena, lr_max(a.rows, a.cols), b.cols),
               lr_take(arena, count, sizeof(double)), resolution, .divides = true};
    *rank = 0;
    for (int tries = 0; count > 0 && tries < 3; tries++) {
        LR_TRY(decompose(arena, a, b, &job));
        if (job.info != 0) {
            job.divides = false;
            continue;
        }
        for (*rank = 0; *rank < count && job.singular_values[*rank] > cutoff;)
            ++*rank;
        job.rcond = fmin(cutoff / job.singular_values[0], 1 - DBL_EPSILON);
        const bool resolved = !job.divides || *rank == count || job.rcond >= DBL_EPSILON;
        if (*rank == 0 || (*rank == (size_t)job.rank && resolved))
            break;
        job.divides &= job.rcond >= resolution;
    }
    if (job.info != 0)
        return LR_FAIL(LINREG_ERROR_DIVERGED, "neither dgelsd nor dgelss converged");
    if (*rank > 0)
        lr_mat_copy(lr_part(job.b, 0, 0, x.rows, x.cols), x);
    else
        lr_mat_clear(x);
    lr_arena_rewind(arena, mark);
    return arena->status;
}
