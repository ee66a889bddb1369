/* With gradient g and Hessian H, the excess is g^T H^-1 g. Conjugate gradients on H d = g add that
   up term by term (Hestenes and Stiefel, 1952), and what they have yet to add is at most
   |their residual|^2 over H's least eigenvalue. A ridge gives a bound on that eigenvalue. Without
   one it is taken as 1e-20, for features of length 1, far below where descent can still move. */
#include "solvers/excess.h"

enum {
    MOST_STEPS = 1000
};

static const double least_eigenvalue = 1e-20;

static double squared_length(const lr_search *search, const double *slopes) {
    double squares = 0;
    for (size_t j = 0; j < search->features; j++)
        squares += slopes[j] * slopes[j] * search->per_curvature[j];
    return squares;
}

bool lr_excess_is_within(const lr_search *search, const lr_search_point *point, double allowed,
                         lr_mat work) {
    const size_t features = search->features;
    const double eigenvalue = fmax(lr_least_ridge_share(search), least_eigenvalue);
    double *slopes = lr_col(work, 0), *direction = lr_col(work, 1), *changes = lr_col(work, 2);
    double before = INFINITY;
    memcpy(slopes, point->gradient, features * sizeof(double));
    memset(direction, 0, features * sizeof(double));
    for (size_t done = 0; done < MOST_STEPS && allowed >= 0; done++) {
        const double squares = squared_length(search, slopes);
        if (squares <= eigenvalue * allowed || search->op->pulse.status != LINREG_OK)
            return true;
        for (size_t j = 0; j < features; j++)
            direction[j] = slopes[j] * search->per_curvature[j] + squares / before * direction[j];
        lr_search_point along = {.target = LR_NO_TARGET, .w = direction, .gradient = changes};
        lr_evaluate(search, &along); /* its loss is the curvature, and its gradient -H direction */
        lr_kernels()->axpy(squares / along.loss, changes, slopes, features);
        allowed -= squares / along.loss * squares;
        before = squares;
    }
    return false;
}
