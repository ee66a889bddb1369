/* The reduced problem, factored for its intercept, penalty and rank.

   It is held in *unit coordinates*: the features come in `order`, and each is divided by its
   length, so that neither rank nor condition depends on the caller's units. A ridge penalty counts
   as one more row for each feature. */
#ifndef LR_SYSTEM_H
#define LR_SYSTEM_H

#include "step/estimate.h"
#include "summary/reduce.h"

/* The projection onto the solutions that are shortest in the caller's units. See minimum_norm.c. */
typedef struct {
    size_t *places;  /* unit coordinates: the pivots, then the others */
    double *sizes;   /* at each of those places, the feature's length in the caller's units */
    lr_mat others;   /* M, where the rows of [I M] span the solutions that are shortest */
    lr_mat cholesky; /* of I + M M^T */
    /* 0; or if `others` is the rows themselves, with no I beside them, their condition number. */
    double condition;
} lr_minimum_norm;

/* Ridge on the rows' side. See wide_ridge.c. */
typedef struct {
    lr_mat q;
    double *tau;
    size_t *places; /* the unit coordinate of each row of q */
    double *roots;  /* and the penalty's entry for it */
    bool confined;  /* steps stay in the row space, since the penalty is lost in rounding */
} lr_row_space;

typedef struct {
    lr_reduction reduction; /* borrowed */
    const lr_problem *problem;
    bool substitutes;        /* a well-conditioned triangle is solved without LAPACK */
    double *lengths, *ridge; /* of each feature, in scaled units */
    size_t *order;           /* a basis, then dependent features, then those set aside */
    size_t basic, active;    /* where the first two of those end */
    size_t restrictions;     /* how many directions of the basis the equalities fix */
    unsigned char *states;   /* each feature's linreg_term_state */

    /* [R C]: R^T R is the basis's Gram matrix, and the dependent features are the basis times C. */
    lr_mat factor;
    double misfit;            /* how far, at most, one of them is from that */
    lr_minimum_norm shortest; /* if there are any */
    lr_row_space row_space;   /* if its `tau` isn't NULL, `factor` is only the triangle within it */

    double inverse_norm, condition; /* of the basis */
} lr_system;

/* The least singular value, in unit coordinates, that is more than noise along a feature. */
double lr_system_noise(const lr_system *system, size_t feature);

/* Estimates the inverse norm and the condition from R. */
linreg_status lr_system_measure(lr_arena *arena, lr_system *system);

/* Whether that inverse norm shows every singular value of R to be well above the noise. */
bool lr_is_clearly_independent(const lr_system *system);

/* Solves by dgels for a square triangle r, which is kept. z becomes the solution. */
linreg_status lr_solve_triangle(lr_arena *arena, lr_mat r, lr_mat z);

#endif
