/* The one place that says what a model's covariance is, and what standard errors and t follow. */
#ifndef LR_COVARIANCE_H
#define LR_COVARIANCE_H

#include "infer/points.h"
#include "terms/covariance_kinds.h"

#include <linreg/hypothesis.h>

enum {
    LR_POINTS_AT_ONCE = 128 /* enough for BLAS to run at its full speed */
};

/* A covariance that was estimated from the rows' scores: one allocation, which the model owns. */
typedef struct lr_sandwich {
    size_t roots;    /* for each target: 2 with two columns of clusters, and otherwise 1 */
    size_t groups;   /* the clusters or periods that set the degrees of freedom; or 0 */
    size_t lone_row; /* the caller's first with leverage 1, under HC2 or HC3; or LINREG_NOWHERE */
    double values[];
} lr_sandwich;

/* Whether a problem's fit has one. A quantile has no other covariance. */
static inline bool lr_has_sandwich(const lr_problem *problem) {
    return lr_is_sandwich(problem->covariance) || (problem->loss.kind == LINREG_LOSS_QUANTILE &&
                                                   problem->covariance != LINREG_COVARIANCE_NONE);
}

/* Gives a model a sandwich of zeros. */
linreg_status lr_sandwich_new(linreg_model *model, size_t roots);

/* A target's roots: a square P, and with two columns of clusters a square M below it. The next
   target's lie to their right. The column of an estimate that has no variance is NaN. */
static inline lr_mat lr_sandwich_roots(const linreg_model *model, size_t target) {
    const size_t size = lr_dimensions(model), rows = model->sandwich->roots * size;
    return lr_mat_of(model->sandwich->values + target * rows * size, rows, size);
}

/* A point's variance is unit^2 |a|^2; or under a sandwich, unit^2 (|P g|^2 - |M g|^2), where g is
   the point as a combination of the prediction at the anchor and the basis's coefficients. */
typedef struct {
    const linreg_model *model;
    size_t target;
    double unit;     /* the classical standard error of the mean of y */
    double df;       /* of t, and below in F; infinite for known variances, and NaN for none */
    lr_mat roots;    /* with no values, unless it is a sandwich */
    bool is_certain; /* the fit is exact in whole numbers, so no rounding has made an estimate */
} lr_covariance;

static inline double lr_term_estimate(const linreg_model *model, size_t target, size_t term) {
    const size_t features = model->problem.design.features;
    return term == 0 ? model->reported.intercepts[target]
                     : model->reported.coefficients[target * features + term - 1];
}

/* The model's own, for a model that keeps its factor. */
lr_covariance lr_covariance_of(const linreg_model *model, size_t target);

/* The one that it would have by default. */
lr_covariance lr_classical_covariance(const linreg_model *model, size_t target);

/* The fraction of a classical standard error under which a sandwich's is only rounding. */
double lr_least_error(const linreg_model *model);

/* The roots times each point's g, as a column, which is NaN if the point involves a column of NaN.
   The result borrows from the arena. */
linreg_status lr_apply_roots(lr_arena *arena, lr_mat roots, const lr_points *points, lr_mat *out);

/* The standard errors of whitened points. One is NaN if a sandwich leaves its variance negative, or
   at 0 but for rounding. */
linreg_status lr_find_errors(lr_arena *arena, lr_covariance covariance, const lr_points *points,
                             double *errors);

/* Writes the upper triangle of their covariance matrix into zeros. */
linreg_status lr_find_covariances(lr_arena *arena, lr_covariance covariance,
                                  const lr_points *points, lr_mat out);

/* Whether P^T P - M^T M has no eigenvalue that is negative by more than rounding. */
linreg_status lr_is_definite(lr_arena *arena, lr_covariance covariance, bool *definite);

/* The covariance whose errors lr_t_value() takes. It differs only for an exact fit. Errors of 0
   would make any trace of rounding significant, so they are the classical ones of that rounding. */
lr_covariance lr_covariance_for_t(lr_covariance covariance);

/* An estimate over its error; or NaN if the fit is exact, and rounding could have made it. */
double lr_t_value(const lr_covariance *covariance, double estimate, double error);

/* One term's or contrast's t, its p, its error, or its estimate. */
double lr_error_figure(const lr_covariance *covariance, linreg_term_stat stat, double estimate,
                       double error);

/* A statistic with its degrees of freedom and its p. */
linreg_test lr_f_test(const lr_covariance *covariance, double f, double df1);

static inline linreg_test lr_chi_square_test(double statistic, double df) {
    return lr_f_test(&(lr_covariance){.df = INFINITY}, df > 0 ? statistic / df : NAN, df);
}

/* Whether the residuals are no larger than `roundings` times the rounding of y. */
bool lr_is_exact_fit(const linreg_model *model, size_t target, double roundings);

/* terms.c: each term's standard error, or NaN if it isn't estimable. */
linreg_status lr_standard_errors(lr_covariance covariance, double *out);

#endif
