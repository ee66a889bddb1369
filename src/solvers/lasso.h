/* The objective of the lasso and the elastic net, and when a point is near enough to its least. */
#ifndef LR_LASSO_H
#define LR_LASSO_H

#include "solvers/search.h"

typedef struct {
    const lr_search *search;
    /* For each feature and target: the L1 factor, and the violation that the tolerance allows. */
    lr_mat lassos, slacks;
    lr_mat lower, upper; /* and the bounds, in scaled units */
    double *allowed;     /* for each feature, the violation to allow at the point last measured */
    double *fresh;       /* scratch, as long as the residual */
} lr_lasso;

/* Also brings each coefficient within its bounds, and as near to 0 as they allow if its penalty is
   infinite. It borrows from the arena. */
linreg_status lr_lasso_init(lr_arena *arena, const lr_search *search, lr_lasso *lasso);

static inline double lr_soft_threshold(double value, double threshold) {
    return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

/* The penalty and the bounds together are linear in a coefficient between its *kinks*: 0 and the
   two bounds. */
typedef struct {
    double lasso, lower, upper;
} lr_kinks;

static inline lr_kinks lr_kinks_of(const lr_lasso *lasso, const lr_search_point *point, size_t j) {
    const size_t t = point->target;
    return (lr_kinks){lr_col(lasso->lassos, t)[j], lr_col(lasso->lower, t)[j],
                      lr_col(lasso->upper, t)[j]};
}

static inline bool lr_is_at_kink(lr_kinks kinks, double w) {
    return w == 0 || w == kinks.lower || w == kinks.upper;
}

/* The nearest value to w that is within the bounds, and has this sign unless that is 0. */
static inline double lr_clamp(lr_kinks kinks, double sign, double w) {
    w = w * sign < 0 ? 0 : w;
    return w < kinks.lower ? kinks.lower : w > kinks.upper ? kinks.upper : w;
}

/* How far a coefficient is from its condition for optimality. Its sign is the way to move. */
static inline double lr_violation(lr_kinks kinks, double w, double gradient) {
    const double excess =
        w == 0 ? lr_soft_threshold(gradient, kinks.lasso) : gradient - copysign(kinks.lasso, w);
    return (excess > 0 ? w < kinks.upper : w > kinks.lower) ? excess : 0;
}

/* Whether a coefficient of an evaluated point is between kinks, or should be. */
static inline bool lr_is_active(const lr_lasso *lasso, const lr_search_point *point, size_t j) {
    const lr_kinks kinks = lr_kinks_of(lasso, point, j);
    return lasso->search->per_length[j] > 0 && !isinf(kinks.lasso) &&
           (!lr_is_at_kink(kinks, point->w[j]) ||
            lr_violation(kinks, point->w[j], point->gradient[j]) != 0);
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
