/* The objective as every solver sees it, and what a solver answers. */
#ifndef LR_ESTIMATE_H
#define LR_ESTIMATE_H

#include "summary/moments.h"
#include "terms/problem.h"

#include <linreg/model.h>

/* In scaled units every penalty makes the objective of a target

       sum of weight * r^2  +  sum over j of (ridge_j * w_j^2  +  2 * lasso_j * |w_j|).

   These give the two factors. They are infinite where the penalty is too strong for a double, and
   then the coefficient is 0. */
double lr_ridge_factor(const lr_problem *problem, const lr_moments *moments, size_t feature);
double lr_lasso_factor(const lr_problem *problem, const lr_moments *moments, size_t feature,
                       size_t target);

static inline bool lr_has_ridge(const lr_penalty *penalty) {
    return penalty->alpha > 0 && penalty->l1_ratio < 1;
}

/* Whether the objective has corners, or a penalty on other coefficients than those that are
   fitted. */
static inline bool lr_needs_active_set(const lr_problem *problem) {
    return lr_is_constrained(problem) || lr_has_l1(&problem->penalty) ||
           (problem->design.origins && lr_is_penalised(&problem->penalty));
}

/* What the closed form knows of one target's errors. All zeros claims nothing. */
typedef struct {
    double coefficient; /* a bound on the error of a coefficient times its feature's length */
    double intercept;   /* an intercept no larger than this is 0 */
    bool exact;         /* the residual is 0 but for rounding */
} lr_error_bounds;

/* An M-estimator's scale, and the deviation that takes sigma's place in its standard errors. */
typedef struct {
    double scale, deviation;
} lr_scale;

/* A solver's answer, in scaled units. */
typedef struct {
    linreg_method method;
    size_t iterations;
    bool converged;
    lr_dd *coefficients; /* features x targets */
    lr_dd *reported;     /* the same about 0, if an active set has solved for those; or NULL */
    /* For each target, the weighted mean of y - w.x less its value at the columns' means. It is 0
       but for the rounding of those means, which refinement finds, and without an intercept. */
    double *offsets;
    double *residual_squares; /* for each target, weighted */
    lr_error_bounds *bounds;  /* for each target */
    /* NULL, or for each target of a robust fit. Its intercept takes the place of the offset, since
       a gross y can put the mean too far from the fit to measure from. */
    lr_dd *intercepts;
    lr_scale *scales;
} lr_estimate;

/* Makes an estimate of zeros that borrows from the arena. */
linreg_status lr_estimate_init(lr_arena *arena, const lr_moments *moments, linreg_method method,
                               lr_estimate *estimate);

/* What an estimate predicts for a target where each feature j is point[j]; at 0 if it is NULL. */
lr_dd lr_estimate_at(const lr_estimate *estimate, const lr_moments *moments, bool intercept,
                     size_t target, const double *point);

/* Refuses a coefficient, in scaled units, that constraints have forced so far that its square could
   overflow. */
linreg_status lr_check_forced(size_t feature, double w);

/* A coefficient in the caller's units. The ratio of the scales may itself be out of range. */
static inline double lr_unscale(double w, double feature_scale, double target_scale) {
    const double ratio = feature_scale / target_scale;
    return isnormal(ratio) ? w * ratio : ldexp(w, ilogb(feature_scale) - ilogb(target_scale));
}

/* A feature's bounds in scaled units, which is exact unless they underflow. */
static inline void lr_scaled_bounds(const lr_problem *problem, const lr_moments *moments,
                                    size_t feature, size_t target, double *lower, double *upper) {
    const lr_constraints *given = &problem->constraints;
    const double x = moments->columns[feature].scale;
    const double y = moments->columns[moments->features + target].scale;
    *lower = given->bounded ? lr_unscale(lr_lower_bounds(given)[feature], y, x) : -INFINITY;
    *upper = given->bounded ? lr_unscale(lr_upper_bounds(given)[feature], y, x) : INFINITY;
}

#endif
