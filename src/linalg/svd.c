/* Least squares through the SVD.

   Past 25 columns dgelsd divides and conquers, which can raise a singular value of 0 to 2^-47 of
   the largest. So it is told to drop everything down there, and where that may have been too much,
   dgesvd counts the singular values again. That is cheap without the vectors. dgelss is as accurate
   but slow, and solves only if the counts differ. */
#include "linalg/gate.h"
#include "linalg/reflectors.h"
#include "linalg/routines.h"

#include <float.h>
#include <math.h>

/* Relative to the largest singular value, the least that dgelsd can be trusted with. */
static const double resolution = 0x1p-45;

typedef enum {
    DGELSD,
    DGELSS,
    DGESVD
} routine;

typedef struct {
    lr_mat a, b;           /* as given */
    lr_mat a_copy, b_copy; /* for LAPACK, which leaves the solutions in b_copy */
    double *singular_values;
    double cutoff, largest, rcond;
    size_t rank;
    bool small; /* as the gate means it */
    lapack_int lapack_rank, info;
} svd_job;

static lapack_int call(routine which, svd_job *job, double *work, lapack_int size,
                       lapack_int *indices) {
    const lr_mat a = job->a_copy, b = job->b_copy;
    const int rows = (int)a.rows, cols = (int)a.cols;
    if (which == DGESVD)
        return LAPACKE_dgesvd_work(LAPACK_COL_MAJOR, 'N', 'N', rows, cols, a.values, (int)a.stride,
                                   job->singular_values, NULL, 1, NULL, 1, work, size);
    if (which == DGELSS)
        return LAPACKE_dgelss_work(LAPACK_COL_MAJOR, rows, cols, (int)b.cols, a.values,
                                   (int)a.stride, b.values, (int)b.stride, job->singular_values,
                                   job->rcond, &job->lapack_rank, work, size);
    return LAPACKE_dgelsd_work(LAPACK_COL_MAJOR, rows, cols, (int)b.cols, a.values, (int)a.stride,
                               b.values, (int)b.stride, job->singular_values, job->rcond,
                               &job->lapack_rank, work, size, indices);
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

static linreg_status run(lr_arena *arena, routine which, svd_job *job) {
    LR_TRY(lr_heartbeat(
        arena, lr_reflection_flops(lr_min(job->a.rows, job->a.cols) + job->b.cols, job->a)));
    double wanted = 1;
    lapack_int index_count = 1;
    call(which, job, &wanted, -1, &index_count);
    const lr_mark mark = lr_arena_mark(arena);
    double *work = lr_take(arena, (size_t)wanted, sizeof(double));
    lapack_int *indices = lr_take(arena, (size_t)index_count, sizeof(lapack_int));
    LR_TRY(arena->status);
    lr_mat_copy(job->a, job->a_copy);
    if (which != DGESVD)
        lr_mat_copy(job->b, job->b_copy);
    lr_mutex *turn = lr_enter_blas(job->small);
    job->info = call(which, job, work, (lapack_int)wanted, indices);
    lr_leave_blas(turn);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static size_t count_above(const svd_job *job, double threshold) {
    size_t count = 0;
    while (count < lr_min(job->a.rows, job->a.cols) && job->singular_values[count] > threshold)
        count++;
    return count;
}

/* LAPACK's cutoff is relative to the largest singular value, which is a guess at first. So this
   runs again in the rare case that the guess moved the cutoff across a singular value. */
static linreg_status solve(lr_arena *arena, routine which, double least_rcond, svd_job *job) {
    for (int attempt = 0; attempt < 2; attempt++) {
        job->rcond = fmin(fmax(job->cutoff / job->largest, least_rcond), 1 - DBL_EPSILON);
        LR_TRY(run(arena, which, job));
        if (job->info != 0)
            break;
        job->largest = job->singular_values[0];
        job->rank = count_above(job, fmax(job->cutoff, least_rcond * job->largest));
        if (job->rank == (size_t)job->lapack_rank)
            break;
    }
    return LINREG_OK;
}

/* Whether dgelsd's own figures fail to show that all it dropped was under the cutoff. */
static bool may_have_dropped_too_many(const svd_job *job) {
    return job->rank < lr_min(job->a.rows, job->a.cols) &&
           (job->singular_values[job->rank] > job->cutoff ||
            job->cutoff < DBL_EPSILON * job->largest);
}

static linreg_status solve_and_confirm(lr_arena *arena, svd_job *job) {
    LR_TRY(solve(arena, DGELSD, resolution, job));
    bool good = job->info == 0;
    if (good && may_have_dropped_too_many(job)) {
        LR_TRY(run(arena, DGESVD, job));
        good = job->info == 0 && count_above(job, job->cutoff) == job->rank;
    }
    if (!good)
        LR_TRY(solve(arena, DGELSS, 0, job));
    if (job->info != 0)
        return LR_FAIL(LINREG_ERROR_DIVERGED, "neither dgelsd nor dgelss converged");
    return LINREG_OK;
}

/* Returns the length that it had. */
static double normalize(double *x, size_t count) {
    const double length = lr_norm(x, count);
    for (size_t i = 0; i < count; i++)
        x[i] /= length;
    return length;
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
        normalize(left, a.rows);
        lr_gemv(1, a, LR_TRANSPOSED, left, 0, right);
        largest = normalize(right, a.cols);
        lr_gemv(1, a, LR_AS_IS, right, 0, left);
    }
    return largest;
}

static linreg_status solve_by_svd(lr_arena *arena, lr_mat a, lr_mat b, double cutoff, bool small,
                                  lr_mat x, size_t *rank) {
    svd_job job = {.a = a,
                   .b = b,
                   .a_copy = lr_take_mat(arena, a.rows, a.cols),
                   .b_copy = lr_take_mat(arena, lr_max(a.rows, a.cols), b.cols),
                   .singular_values = lr_take(arena, a.cols, sizeof(double)),
                   .cutoff = cutoff,
                   .small = small};
    LR_TRY(arena->status);
    if (a.rows && a.cols)
        job.largest = largest_singular_value(a, job.a_copy.values, job.singular_values);
    if (job.largest > 0)
        LR_TRY(solve_and_confirm(arena, &job));
    *rank = job.rank;
    if (job.rank > 0)
        lr_mat_copy(lr_part(job.b_copy, 0, 0, x.rows, x.cols), x);
    else
        lr_mat_clear(x);
    return LINREG_OK;
}

/* Takes LAPACK's own first step for it, which is the only one that would enter the pool. */
static linreg_status solve_bidiagonal(lr_arena *arena, lr_mat a, lr_mat b, double cutoff, lr_mat x,
                                      size_t *rank) {
    const size_t n = a.cols;
    const lr_mat band = lr_take_mat(arena, a.rows, n), z = lr_take_mat(arena, b.rows, b.cols);
    const lr_mat right = lr_take_mat(arena, n - 1, n - 1);
    double *tau = lr_take(arena, n + a.rows, sizeof(double));
    LR_TRY(arena->status);
    lr_mat_copy(a, band);
    lr_mat_copy(b, z);
    lr_bidiagonalize(band, z, right, tau, tau + n);
    LR_TRY(solve_by_svd(arena, lr_part(band, 0, 0, n, n), lr_part(z, 0, 0, n, z.cols), cutoff, true,
                        x, rank));
    lr_apply_reflectors(right, tau, LR_AS_IS, lr_part(x, 1, 0, n - 1, x.cols));
    return LINREG_OK;
}

linreg_status lr_dgelsd(lr_arena *arena, lr_mat a, lr_mat b, double cutoff, lr_mat x,
                        size_t *rank) {
    LR_TRY(check_workspace(a, b));
    const lr_mark mark = lr_arena_mark(arena);
    /* Past 32 columns LAPACK forms blocks of reflectors, and past 128 it blocks even a band. */
    const bool few_targets = b.cols < 32,
               small = lr_min(a.rows, a.cols) <= 32 && lr_reflects_alone(a);
    if (!small && few_targets && a.rows >= a.cols && a.cols <= 128 && x.rows == a.cols &&
        lr_few_reflections(a.cols, a))
        LR_TRY(solve_bidiagonal(arena, a, b, cutoff, x, rank));
    else
        LR_TRY(solve_by_svd(arena, a, b, cutoff, small && few_targets, x, rank));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
