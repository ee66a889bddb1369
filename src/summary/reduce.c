/* The fast way to a reduction. One pass adds up the centred Gram matrix, and Cholesky's method
   gives its R. That squares the condition number, so the loss is estimated from R itself, and where
   it is too much for the purpose the rows are read again by Householder's QR. */
#include "summary/reduce.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "summary/categories.h"
#include "summary/householder.h"

/* For the triangle of a reduction, with its columns scaled to length 1. */
static void apply_inverse(const void *context, double *v) {
    const lr_reduction *reduction = context;
    const lr_column *columns = reduction->moments.columns;
    for (size_t j = 0; j < reduction->factor.rows; j++)
        v[j] *= columns[j].norm;
    lr_forward_solve(reduction->factor, v);
    lr_back_solve(reduction->factor, v);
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

/* Z = R^-T X^T Y, and what it leaves of each target. */
static void project_targets(lr_reduction *reduction) {
    const size_t features = reduction->factor.rows;
    for (size_t target = 0; target < reduction->moments.targets; target++) {
        double *z = lr_col(reduction->factor, features + target);
        const double norm = reduction->moments.columns[features + target].norm;
        lr_forward_solve(reduction->factor, z);
        const double leftover = norm * norm - lr_kernels()->dot(z, z, features);
        reduction->leftover[target] = leftover > 0 ? leftover : 0;
    }
}

/* Rounding the Gram matrix perturbs the inverse by u |R^-1|^2, relatively, where QR would by only
   u |R^-1|. A loss of 2000 leaves 12.6 digits. */
static bool factor_is_fit(lr_reduction *reduction, double cancellation, lr_purpose purpose,
                          double *work) {

    const bool mended_later = purpose == LR_FOR_REFINEMENT || purpose == LR_FOR_ITERATION;
    const double inverse = inverse_norm(reduction, mended_later ? 10 : 0, work);
    reduction->gram_loss = cancellation * fmax(inverse * inverse, 1);
    if (!(reduction->gram_loss <= (purpose == LR_FOR_ITERATION ? 1e8 : 2000)) ||
        (purpose == LR_FOR_QR_DIGITS && cancellation * inverse > 5))
        return false;
    project_targets(reduction);
    for (size_t target = 0; !mended_later && target < reduction->moments.targets; target++)
        if (!(cancellation * residual_loss(reduction, target, work) <= 1e4))
            return false;
    return true;
}

/* Factors the Gram matrix in place. A constant column stands aside with a 1 on the diagonal. */
static bool factor_gram(lr_reduction *reduction, double cancellation, lr_purpose purpose,
                        double *work) {
    const lr_mat r = lr_cols(reduction->factor, 0, reduction->factor.rows);
    const lr_column *columns = reduction->moments.columns;
    for (size_t j = 0; j < r.cols; j++) {
        if (columns[j].norm == 0)
            lr_col(r, j)[j] = 1;
        for (size_t i = j + 1; i < lr_min(j + LR_PAD, r.rows); i++)
            lr_col(r, j)[i] = 0; /* the kernel's tiles reach this far below the diagonal */
    }
    if (!lr_cholesky(r) || !factor_is_fit(reduction, cancellation, purpose, work))
        return false;
    for (size_t j = 0; j < r.cols; j++)
        if (columns[j].norm == 0)
            lr_col(r, j)[j] = 0;
    return true;
}

linreg_status lr_reduce_gram(lr_arena *arena, const lr_gram *gram, lr_purpose purpose,
                             lr_reduction *reduction, bool *reduced) {
    reduction->factor = gram->products;
    reduction->leftover = lr_take(arena, reduction->moments.targets, sizeof(double));
    double *work = lr_take(arena, reduction->moments.features, sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(lr_heartbeat(arena, (double)(gram->products.rows * gram->products.cols) *
                                   (double)gram->products.rows));
    *reduced = factor_gram(reduction, gram->cancellation, purpose, work);
    return LINREG_OK;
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
        LR_TRY(lr_reduce_gram(arena, &gram, purpose, reduction, &reduced));
    } else {
        reduction->factor = lr_take_mat(arena, features, lr_dataset_width(data));
        reduction->leftover = lr_take(arena, data->targets, sizeof(double));
    }
    return reduced ? LINREG_OK : lr_householder(arena, data, run, reduction);
}
