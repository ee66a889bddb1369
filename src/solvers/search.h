/* What the iterative solvers share: the objective, the stopping rule, the loop, and paths of
 * alphas. */
#ifndef LR_SEARCH_H
#define LR_SEARCH_H

#include "solvers/operator.h"
#include "step/estimate.h"

/* "Converged" promises an objective within this fraction of its minimum. */
#define LR_MOST_EXCESS 1e-8

/* To show that, the gradient must fall to sqrt(LR_MOST_EXCESS * e) of the residual, where e is the
   Hessian's least eigenvalue for features of length 1. For an e under this, that is below 1e-14,
   and is lost in the gradient's rounding error. */
#define LR_LEAST_EIGENVALUE 1e-20

/* A loss is a long sum, so a rise by this fraction may be only its rounding error. */
#define LR_LOSS_ERROR 1e-13

/* Where the search for one target's coefficients stands. */
typedef struct {
    size_t target;
    double *w;
    double *gradient; /* A^T r - ridge * w: half the smooth part's, and pointing downhill */
    double squares;   /* |r|^2 */
    double loss;      /* that and the penalty, as in estimate.h */
    bool converged;
} lr_search_point;

typedef struct lr_search {
    lr_operator *op;
    const lr_problem *problem;
    const lr_controls *controls;
    size_t features, targets;
    /* For each feature: its ridge factor, 1 / its length, and 1 / (length^2 + ridge). All are 0 if
       its coefficient is held at 0, because it doesn't vary or its penalty is infinite. */
    double *ridges, *per_length, *per_curvature;
    lr_search_point *points; /* one a target */
    size_t iterations;
    void *kept; /* NULL, or what the method has taken from the arena to use at the next alpha */
} lr_search;

/* Brings a point's gradient, squares and loss up to date with its w, but for an L1 penalty. */
void lr_evaluate(const lr_search *search, lr_search_point *point);

/* The last part of that, for a point whose squares are |r|^2 and whose gradient is A^T r. */
void lr_add_ridge(const lr_search *search, lr_search_point *point);

/* The lengths by which a point is judged. Those of gradients are for features of length 1. */
typedef struct {
    double gradient, first_gradient;       /* there, and at w = 0 */
    double residual_noise, gradient_noise; /* of the rounding of b - A w, and of what that causes */
    double callers_goal; /* the gradient that meets the caller's tolerance, or else its noise */
} lr_norms;

lr_norms lr_measure_point(const lr_search *search, const lr_search_point *point);

/* The shares that the ridge has of the features' curvatures. With every curvature scaled to 1, no
   eigenvalue of the loss's Hessian is below the least. */
typedef struct {
    double least, mean;
} lr_shares;

lr_shares lr_ridge_shares(const lr_search *search);

/* Moves a point by one iteration, and says whether it has converged. */
typedef linreg_status (*lr_step)(void *solver, lr_search_point *point);

/* Steps every target that has not converged and reports the loss, until none is left or the
   caller's iterations, or else the `usual` ones, are used up. */
linreg_status lr_search_run(lr_search *search, size_t usual, lr_step step, void *solver);

/* Sees the answer at alphas[index], which it must not keep. A failure ends the path. */
typedef linreg_status (*lr_path_visitor)(void *context, size_t index, const lr_problem *problem,
                                         const lr_moments *moments, const lr_estimate *estimate);

/* Fits at each of `count` falling alphas, which stand in for the problem's own. It prepares the
   data once, and starts each fit from the last. A single fit is a path of
   one. Unless `summary` is NULL it stands for the training's rows. It takes
   scratch from the arena. */
linreg_status lr_follow_path(lr_arena *arena, const lr_training *training, lr_plan plan,
                             const lr_reduction *summary, const double *alphas, size_t count,
                             lr_path_visitor visit, void *context);

lr_iterative_method lr_gradient_descent, lr_stochastic_descent, lr_coordinate_descent, lr_lsmr;

#endif
