/* The fast way to a reduction. One pass adds up the centred Gram matrix, and Cholesky's method
   gives its R. That squares the condition number, so the loss is estimated from R itself, and where
   it is too much for the purpose the rows are read again by Householder's QR.

   A Gram matrix can't tell a dependence from one that holds to 8 digits. So where Cholesky's method
   finds no pivot, a second pass takes that column's residual on those before it from the rows. If
   that is only noise, as for a dummy trap, QR is spared. */
#include "summary/reduce.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "rows/entries.h"

#include <stdatomic.h>

/* A pivot under this fraction of its column's squares may be all rounding. That is 8,192 roundoffs,
   for sums of any length. */
static const double least_pivot = 0x1p-40;

/* How many times a Gram matrix may magnify the roundoff. The first leaves 8 digits, the second 12.6
   in the factor, and the third 12 in the residual's squares. */
static const double most_loss_for_iteration = 1e8, most_loss = 2000, most_residual_loss = 1e4;

/* How many times QR's error is still within a digit of it. */
static const double most_beyond_qr = 5;

linreg_status lr_check_factor_size(size_t rows, size_t features, size_t targets) {
    if ((double)rows * ((double)features + (double)targets) <= (double)LR_MOST_CELLS)
        return LINREG_OK;
    return LR_FAIL(
        LINREG_ERROR_LIMIT,
        "%zu features and %zu targets need a matrix of %zu x %zu, past the limit of 2^30 "
        "cells",
        features, targets, rows, features + targets);
}

/* For the triangle of a reduction, with its columns scaled to length 1. */
static void apply_inverse(const void *context, double *v) {
    const lr_reduction *reduction = context;
    const lr_column *columns = reduction->moments.columns;
    for (size_t j = 0; j < reduction->factor.rows; j++)
        v[j] *= columns[j].norm;
    lr_cholesky_solve(reduction->factor, v);
    for (size_t j = 0; j < reduction->factor.rows; j++)
        v[j] *= columns[j].norm;
}

/* |R^-1| for those columns. The eigenvalues of R^T R add up to their number, so the least is above
   det / e. Where that bound is good enough it spares the power method. */
static double inverse_norm(const lr_reduction *reduction, double enough, double *work) {
    double determinant = 1;
    for (size_t j = 0; j < reduction->factor.rows && determinant > 0x1p-20; j++) {
        const double norm = reduction->moments.columns[j].norm;
        const double pivot = norm > 0 ? lr_col(reduction->factor, j)[j] / norm : 1;
        determinant *= pivot * pivot;
    }
    const double bound = sqrt(exp(1) / determinant);
    return bound <= enough ? bound
                           : lr_power_norm(apply_inverse, reduction, reduction->factor.rows, work);
}

/* A Gram matrix gives the residual as a difference, whose error is about u (|y|^2 + |w|^2) for
   columns of length 1. Returns how many times larger that is than u |r|^2. */
static double residual_loss(const lr_reduction *reduction, size_t target, double *work) {
    const size_t features = reduction->factor.rows;
    const lr_column *columns = reduction->moments.columns;
    double error = columns[features + target].norm * columns[features + target].norm;
    memcpy(work, lr_col(reduction->factor, features + target), features * sizeof(double));
    lr_back_solve(reduction->factor, work);
    for (size_t j = 0; j < features; j++)
        error += (work[j] * columns[j].norm) * (work[j] * columns[j].norm);
    return error == 0 ? 0 : error / reduction->leftover[target];
}

/* Completes the reduction, unless the Gram matrix has lost too much for the purpose. Its rounding
   perturbs the inverse by u |R^-1|^2, relatively, where QR would by only u |R^-1|. */
static bool is_accurate_enough(lr_reduction *reduction, double cancellation, lr_purpose purpose,
                               double *work) {
    const bool mended_later = purpose == LR_FOR_REFINEMENT || purpose == LR_FOR_ITERATION;
    const double inverse = inverse_norm(reduction, mended_later ? 10 : 0, work);
    reduction->gram_loss = cancellation * fmax(inverse * inverse, 1);
    if (!(reduction->gram_loss <=
          (purpose == LR_FOR_ITERATION ? most_loss_for_iteration : most_loss)) ||
        (purpose == LR_FOR_QR_DIGITS && cancellation * inverse > most_beyond_qr))
        return false;
    /* Z = R^-T X^T Y, and what it leaves of each target. */
    const size_t features = reduction->factor.rows;
    for (size_t target = 0; target < reduction->moments.targets; target++) {
        double *z = lr_col(reduction->factor, features + target);
        const double norm = reduction->moments.columns[features + target].norm;
        lr_forward_solve(reduction->factor, z);
        reduction->leftover[target] = fmax(norm * norm - lr_kernels()->dot(z, z, features), 0);
        if (!mended_later &&
            !(cancellation * residual_loss(reduction, target, work) <= most_residual_loss))
            return false;
    }
    return true;
}

/* The pass that takes each dependent column's residual e, and sums X^T e and |e|^2. */
typedef struct {
    size_t *columns;
    lr_mat combinations; /* for each, its coefficients on the columns before it, and in its own
                            place the constant */
    lr_mat total, slots; /* for each, X^T e with |e|^2 in its own place */
    const lr_moments *moments;
    atomic_bool refuted; /* some |e| is too long already, so the rest of the pass can't matter */
} dependence_pass;

static bool is_noise(const lr_moments *moments, size_t j, double squares) {
    return 4 * sqrt(squares) <= lr_column_noise(moments, j, true);
}

static void visit_dependents(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    dependence_pass *pass = context;
    const lr_kernel_set *kernels = lr_kernels();
    const size_t rows = block->count;
    double *e = lr_col(block->room, 0), *weighted = lr_col(block->room, block->weights != NULL);
    (void)ahead;
    lr_block_round(block);
    for (size_t k = 0; k < pass->total.cols && !pass->refuted; k++) {
        const size_t j = pass->columns[k];
        const double *c = lr_col(pass->combinations, k);
        double *sums = lr_col(pass->slots, slot * pass->total.cols + k);
        kernels->copy(lr_col(block->values, j), false, rows, 1, c[j], e);
        for (size_t i = 0; i < j; i++)
            kernels->axpy(-c[i], lr_col(block->values, i), e, rows);
        for (size_t i = 0; block->weights && i < rows; i++)
            weighted[i] = block->weights[i] * e[i];
        for (size_t i = 0; i <= j; i++)
            sums[i] += kernels->dot(i < j ? lr_col(block->values, i) : e, weighted, rows);
        if (!is_noise(pass->moments, j, sums[j]))
            pass->refuted = true;
    }
}

static void collect_dependents(void *context, size_t slot) {
    const dependence_pass *pass = context;
    const lr_mat own = lr_cols(pass->slots, slot * pass->total.cols, pass->total.cols);
    lr_kernels()->axpy(1, own.values, pass->total.values, own.rows * own.cols);
    lr_mat_clear(own);
}

static void find_combinations(const lr_reduction *reduction, const bool *skipped,
                              const dependence_pass *pass) {
    const lr_column *columns = reduction->moments.columns;
    for (size_t j = 0, k = 0; j < reduction->factor.rows; j++) {
        if (!skipped[j] || columns[j].norm == 0)
            continue;
        double *c =
            memcpy(lr_col(pass->combinations, k), lr_col(reduction->factor, j), j * sizeof(double));
        lr_back_solve(lr_part(reduction->factor, 0, 0, j, j), c);
        c[j] = columns[j].mean.lo;
        for (size_t i = 0; i < j; i++)
            c[j] -= c[i] * columns[i].mean.lo;
        pass->columns[k++] = j;
    }
}

/* Says whether the dependent columns' residuals are well under their noise. It also corrects those
   columns of R by R^-T X^T e, which makes them as accurate as QR's. */
static linreg_status confirm_dependents(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                        const bool *skipped, size_t count,
                                        const lr_reduction *reduction, bool *confirmed) {
    const size_t features = data->design.features;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_frame frame = lr_moments_frame(arena, &reduction->moments, true);
    lr_sweep sweep;
    LR_TRY(lr_sweep_init(arena, data, run, run->threads, features * (2 + count), features * count,
                         &sweep));
    dependence_pass pass = {lr_take(arena, count, sizeof(size_t)),
                            lr_take_mat(arena, features, count),
                            lr_take_mat(arena, features, count),
                            lr_take_mat(arena, features, sweep.slots * count),
                            &reduction->moments,
                            false};
    LR_TRY(lr_sweep_room(arena, &sweep, 2));
    find_combinations(reduction, skipped, &pass);
    LR_TRY(lr_sweep_run(
        &sweep, &frame,
        &(lr_visitor){visit_dependents, collect_dependents, &pass, LINREG_STAGE_REDUCE}));
    for (size_t k = 0; k < count; k++) {
        const size_t j = pass.columns[k];
        double *sums = lr_col(pass.total, k);
        *confirmed &= !pass.refuted && is_noise(pass.moments, j, sums[j]);
        lr_forward_solve(lr_part(reduction->factor, 0, 0, j, j), sums);
        for (size_t i = 0; i < j; i++)
            lr_col(reduction->factor, j)[i] += skipped[i] ? 0 : sums[i];
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Factors the Gram matrix in place, if it is accurate enough for the purpose. A column that is
 * skipped keeps its length as its pivot until the end. Unless it is constant it must be confirmed
 * from the rows, so with no `data` it leaves `*reduced` false. */
static linreg_status reduce_gram(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                 const lr_gram *gram, lr_purpose purpose, lr_reduction *reduction,
                                 bool *reduced) {
    const lr_mat r = lr_cols(gram->products, 0, gram->products.rows);
    const lr_column *columns = reduction->moments.columns;
    reduction->factor = gram->products;
    reduction->leftover = lr_take(arena, reduction->moments.targets, sizeof(double));
    double *work = lr_take(arena, r.cols, sizeof(double));
    bool *skipped = lr_take(arena, r.cols, sizeof(bool));
    LR_TRY(lr_progress(arena, (double)(r.rows * r.cols) * (double)r.rows));
    for (size_t j = 0; j < r.cols; j++) {
        work[j] = least_pivot * columns[j].norm * columns[j].norm;
        for (size_t i = j + 1; i < lr_min(j + LR_PAD, r.rows); i++)
            lr_col(r, j)[i] = 0; /* the kernel's tiles reach this far below the diagonal */
    }
    size_t dependent = lr_cholesky_skipping(r, work, skipped);
    for (size_t j = 0; j < r.cols; j++) {
        dependent -= columns[j].norm == 0;
        if (skipped[j] && columns[j].norm > 0)
            lr_col(r, j)[j] = columns[j].norm;
    }
    *reduced = is_accurate_enough(reduction, gram->cancellation, purpose, work) &&
               (dependent == 0 || data);
    if (*reduced && dependent > 0)
        LR_TRY(confirm_dependents(arena, data, run, skipped, dependent, reduction, reduced));
    for (size_t j = 0; j < r.cols; j++)
        if (skipped[j])
            lr_mat_clear(lr_part(reduction->factor, j, j, 1, reduction->factor.cols - j));
    return LINREG_OK;
}

linreg_status lr_reduce_gram(lr_arena *arena, const lr_gram *gram, lr_purpose purpose,
                             lr_reduction *reduction, bool *reduced) {
    return reduce_gram(arena, NULL, NULL, gram, purpose, reduction, reduced);
}

linreg_status lr_reduce(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                        lr_purpose purpose, lr_reduction *reduction) {
    const size_t features = data->design.features;
    const bool try_gram = data->present > features || data->present == 1;
    LR_TRY(lr_check_factor_size(features, features, data->targets));
    if (lr_suits_entries(data))
        return lr_reduce_categories(arena, data, run, reduction);
    lr_gram gram;
    LR_TRY(lr_measure(arena, data, run, &reduction->moments, try_gram ? &gram : NULL));
    bool reduced = false;
    if (try_gram) {
        LR_TRY(reduce_gram(arena, data, run, &gram, purpose, reduction, &reduced));
    } else {
        reduction->factor = lr_take_mat(arena, features, lr_dataset_width(data));
        reduction->leftover = lr_take(arena, data->targets, sizeof(double));
    }
    return reduced ? LINREG_OK : lr_householder(arena, data, run, reduction);
}
