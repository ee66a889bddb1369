/* The one place that says what a model's covariance is. Every standard error, interval and test is
   worked out here, for points or contrasts. */
#ifndef LR_COVARIANCE_H
#define LR_COVARIANCE_H

#include "infer/points.h"
#include "terms/covariance_kinds.h"

#include <linreg/hypothesis.h>

typedef struct {
    double f;      /* Wald's test that every feature's coefficient is 0 */
    bool definite; /* false if two columns of clusters leave a matrix that isn't positive */
    double unit;   /* under a robust loss, that of the roots */
} lr_sandwich_fit;

/* A covariance that was estimated from the rows' scores: one allocation, which the model owns. */
typedef struct lr_sandwich {
    size_t roots;    /* for each target: 2 with two columns of clusters, and otherwise 1 */
    size_t groups;   /* the clusters or periods that set the degrees of freedom; or 0 */
    size_t lone_row; /* the caller's first with leverage 1, under HC2 or HC3; or LINREG_NOWHERE */
    double *values;
    lr_sandwich_fit fits[];
} lr_sandwich;

/* Whether a problem's fit has one. A quantile has no other covariance. */
static inline bool lr_has_sandwich(const lr_problem *problem) {
    return lr_is_sandwich(problem->covariance) || (problem->loss.kind == LINREG_LOSS_QUANTILE &&
                                                   problem->covariance != LINREG_COVARIANCE_NONE);
}

/* Gives a model a sandwich of zeros. */
linreg_status lr_sandwich_new(linreg_model *model, size_t roots);

/* A target's roots, `plus` above `minus`. The column of an estimate that has no variance is NaN. */
static inline lr_mat lr_sandwich_roots(const linreg_model *model, size_t target) {
    const size_t size = lr_dimensions(model), rows = model->sandwich->roots * size;
    return lr_mat_of(model->sandwich->values + target * rows * size, rows, size);
}

/* A point's variance is unit^2 |a|^2; or under a sandwich, unit^2 (|plus g|^2 - |minus g|^2), where
   g is the point as a combination of the prediction at the anchor and the basis's coefficients. */
typedef struct {
    const linreg_model *model;
    size_t target;
    double unit;        /* the classical standard error of the mean of y */
    double df;          /* of t, and below in F; infinite for known variances, and NaN for none */
    lr_mat plus, minus; /* square, or with no values */
} lr_covariance;

/* The model's own, for a model that keeps its factor. */
lr_covariance lr_covariance_of(const linreg_model *model, size_t target);

/* The one that it would have by default. */
lr_covariance lr_classical_covariance(const linreg_model *model, size_t target);

/* The fraction of a classical standard error under which a sandwich's is only rounding. */
double lr_least_error(const linreg_model *model);

/* Each point's root g, as a column, which is NaN if the point involves a column of NaN. The result
   borrows from the arena. */
linreg_status lr_apply_root(lr_arena *arena, lr_mat root, const lr_points *points, lr_mat *out);

/* Sets each point's variance, in units of unit^2, from the classical one that it has. That is NaN
   if the sandwich leaves it negative, or at 0 but for rounding. */
linreg_status lr_variances(lr_arena *arena, const lr_covariance *covariance,
                           const lr_points *points, double *variances);

/* The upper triangle of the points' covariance matrix in those units, added to `out`. */
linreg_status lr_covariances(lr_arena *arena, const lr_covariance *covariance,
                             const lr_points *points, lr_mat out);

/* Replaces the estimates of some contrasts by uncorrelated ones, each with the standard error
   `unit`. Each is what its contrast adds to those before it. If their covariance matrix isn't
   positive definite, all are NaN. `whitened` is NULL, or whitened coefficients whose products with
   the contrasts are the estimates. It is spoilt. */
linreg_status lr_decorrelate(lr_arena *arena, const lr_covariance *covariance,
                             const lr_points *contrasts, double *whitened, double *estimates);

/* A statistic with its degrees of freedom and its p. */
linreg_test lr_f_test(const lr_covariance *covariance, double f, double df1);

/* Wald's test that such estimates are all 0. */
linreg_test lr_wald_test(const lr_covariance *covariance, const double *estimates, size_t count);

/* The covariance whose errors lr_t_value() takes. It differs only for an exact fit. Errors of 0
 would make any trace of rounding significant, so they are the classical ones of that rounding. */
lr_covariance lr_covariance_for_t(lr_covariance covariance);

/* An estimate over its error; or NaN if the fit is exact, and rounding could have made it. */
double lr_t_value(const lr_covariance *covariance, double estimate, double error);

/* Whether the residuals are no larger than `roundings` times the rounding of y. */
bool lr_is_exact_fit(const linreg_model *model, size_t target, double roundings);

#endif
