/* The objective of the lasso and the elastic net, and when a point is near enough to its least. */
#ifndef LR_LASSO_H
#define LR_LASSO_H

#include "solvers/search.h"

typedef struct {
    const lr_search *search;
    /* For each feature and target: the L1 factor, and the violation that the tolerance allows. */
    lr_mat lassos, slacks;
    double *allowed; /* for each feature, the violation to allow at the point last measured */
    double *fresh;   /* scratch, as long as the residual */
} lr_lasso;

/* Also sets to 0 each coefficient whose penalty is infinite. It borrows from the arena. */
linreg_status lr_lasso_init(lr_arena *arena, const lr_search *search, lr_lasso *lasso);

static inline double lr_soft_threshold(double value, double threshold) {
    return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

/* How far a coefficient is from its condition for optimality. */
static inline double lr_violation(double w, double gradient, double lasso) {
    return w == 0 ? lr_soft_threshold(gradient, lasso) : gradient - copysign(lasso, w);
}

/* Whether a feature is in an evaluated point's model, or should be. */
static inline bool lr_is_active(const lr_lasso *lasso, const lr_search_point *point, size_t j) {
    return lasso->search->per_length[j] > 0 &&
           (point->w[j] != 0 || fabs(point->gradient[j]) > lr_col(lasso->lassos, point->target)[j]);
}

/* The calls below take op->residual as the point's. It should be the *running* residual: computed
   once, and then changed by each move of w. See lasso.c. */

/* Sets the point's squares and loss, and the violations to allow. */
void lr_lasso_measure(const lr_lasso *lasso, lr_search_point *point);

/* For a subset of coefficients that keep their signs, sets the slopes of the objective, halved and
   pointing downhill. Returns whether all are well within what is allowed. */
bool lr_lasso_slopes(const lr_lasso *lasso, const lr_search_point *point, lr_subset subset,
                     const double *signs, double *slopes);

/* Measures the point, sets its gradient, and says whether it has converged. */
void lr_lasso_evaluate(const lr_lasso *lasso, lr_search_point *point);

/* For a point whose violations are all allowed: says that it has converged, unless the running
   residual has strayed from b - A w. */
void lr_lasso_accept(const lr_lasso *lasso, lr_search_point *point);

#endif
