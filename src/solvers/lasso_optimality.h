/* One target's lasso or elastic net, and when it is near enough to its minimum. */
#ifndef LR_LASSO_OPTIMALITY_H
#define LR_LASSO_OPTIMALITY_H

#include "solvers/search.h"

/* The penalty and the bounds together are linear in a coefficient between its *kinks*: 0 and the
   two bounds. `lasso` is the L1 factor, which is infinite for a coefficient that can't move. */
typedef struct {
    double lasso, lower, upper;
} lr_kinks;

typedef struct {
    const lr_search *search;
    lr_operator *op;
    lr_search_point *point; /* its gradient is A^T r, without the ridge, as of the last check */
    lr_kinks *kinks;
    /* The *running* residual: computed once, and then changed by each move of w. The operator's own
       is scratch. */
    double *residual;
    /* In rising order: the features between kinks, and those that may soon leave one. */
    lr_subset working;
    double *slacks;  /* for each feature, the violation that the tolerance allows */
    double *allowed; /* and for each working feature, the violation to allow */
    struct {
        double noise;    /* the length of the rounding errors in b - A w */
        double relative; /* d in the duality gap, or 0 if the gap doesn't matter */
        double share;    /* what each feature that has a ridge may add to the gap */
    } limits;

    /* In cells read: when the other features were last checked, and what all such checks have
       cost. */
    uint64_t checked, checking;
    bool backwards; /* alternate checks go backwards, to start with what is still in the cache */
} lr_lasso;

/* Sets the bounds and the slacks, and leaves the L1 factors to the caller. It borrows from the
   arena. */
linreg_status lr_lasso_init(lr_arena *arena, const lr_search *search, size_t target,
                            lr_lasso *lasso);

static inline double lr_soft_threshold(double value, double threshold) {
    return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

static inline bool lr_is_at_kink(const lr_lasso *lasso, size_t j) {
    const double w = lasso->point->w[j];
    return w == 0 || w == lasso->kinks[j].lower || w == lasso->kinks[j].upper;
}

/* The nearest value to w that is within the bounds, and has this sign unless that is 0. */
static inline double lr_clamp(lr_kinks kinks, double sign, double w) {
    w = w * sign < 0 ? 0 : w;
    return w < kinks.lower ? kinks.lower : w > kinks.upper ? kinks.upper : w;
}

/* How far a coefficient is from its condition for optimality, given its column's product with the
   residual. Its sign is the way to move. */
static inline double lr_violation(const lr_lasso *lasso, size_t j, double product) {
    const lr_kinks kinks = lasso->kinks[j];
    const double w = lasso->point->w[j];
    const double excess = w == 0
                              ? lr_soft_threshold(product, kinks.lasso)
                              : product - lasso->search->ridges[j] * w - copysign(kinks.lasso, w);
    return (excess > 0 ? w < kinks.upper : w > kinks.lower) && !isinf(kinks.lasso) ? excess : 0;
}

/* How many cells all the columns have. */
static inline size_t lr_lasso_cells(const lr_lasso *lasso) {
    const lr_vectors *columns = &lasso->op->vectors;
    return columns->starts ? columns->starts[columns->count]
                           : columns->count * columns->length / (columns->triangular ? 2 : 1);
}

/* Makes the working set of the features between kinks, and those that would leave one if their L1
   factors were only `share` of what they are. */
void lr_lasso_screen(lr_lasso *lasso, double share);

/* Sets the point's squares and loss, and the violations to allow. */
void lr_lasso_measure(lr_lasso *lasso);

/* Measures, and sets the gradient of the working features. Returns whether their violations are all
   allowed. */
bool lr_check_working(lr_lasso *lasso);

/* After that, the same for all the others. If one is not allowed, it joins the working set. */
bool lr_check_others(lr_lasso *lasso);

/* Computes the residual again, after w was set anew, and makes both checks. */
bool lr_check_afresh(lr_lasso *lasso);

/* For a point whose violations are all allowed: says that it has converged, unless the running
   residual has strayed from b - A w, and then it starts that afresh. */
void lr_lasso_accept(lr_lasso *lasso);

#endif
