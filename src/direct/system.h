/* The reduced problem, factored for its intercept, penalty and rank.

   It is held in *unit coordinates*: the features come in `order`, and each is divided by its
   length, so that neither rank nor condition depends on the caller's units. A ridge penalty counts
   as one more row for each feature. */
#ifndef LR_SYSTEM_H
#define LR_SYSTEM_H

#include "direct/estimate.h"
#include "reduce/reduce.h"

/* The projection onto the solutions that are shortest in the caller's units. See minimum_norm.c. */
typedef struct {
    size_t *places;  /* unit coordinates: the pivots, then the others */
    double *sizes;   /* at each of those places, the feature's length in the caller's units */
    lr_mat others;   /* M, where the rows of [I M] span the solutions that are shortest */
    lr_mat cholesky; /* of I + M M^T */
} lr_minimum_norm;

/* Ridge on the rows' side. See wide_ridge.c. */
typedef struct {
    lr_mat q;
    double *tau;
    size_t *places; /* the unit coordinate of each row of q */
    double *roots;  /* and the penalty's entry for it */
} lr_row_space;

typedef struct {
    lr_reduction reduction; /* borrowed */
    const lr_problem *problem;
    double *lengths, *ridge; /* of each feature, in scaled units */
    size_t *order;           /* a basis, then dependent features, then those set aside */
    size_t basic, active;    /* where the first two of those end */
    unsigned char *states;   /* each feature's linreg_term_state */

    /* [R C]: R^T R is the basis's Gram matrix, and the dependent features are the basis times C. */
    lr_mat factor;
    double misfit;            /* how far, at most, one of them is from that */
    lr_minimum_norm shortest; /* if there are any */
    lr_row_space row_space;   /* if its `tau` isn't NULL, `factor` is only the triangle within it */

    double inverse_norm, condition; /* of the basis */
} lr_system;

/* Factors a reduction and solves it. `w` gets the active coefficients in unit coordinates, a column
   for each target. All of it borrows from the arena. */
linreg_status lr_system_init(lr_arena *arena, const lr_reduction *reduction,
                             const lr_problem *problem, lr_system *system, lr_mat *w);

/* Solves the normal equations: replaces a gradient in unit coordinates by the step that zeroes it.
   `*size` gets the length of the change that the step makes to the fitted values. */
linreg_status lr_system_step(lr_arena *arena, const lr_system *system, double *v, double *size);

/* The least singular value, in unit coordinates, that is more than noise along a feature. */
double lr_system_noise(const lr_system *system, size_t feature);

/* Estimates the inverse norm and the condition from R. */
linreg_status lr_system_measure(lr_arena *arena, lr_system *system);

/* Solves by dgels for a square triangle r, which is kept. z becomes the solution. */
linreg_status lr_solve_triangle(lr_arena *arena, lr_mat r, lr_mat z);

/* The rest are the routes of lr_system_init(). Each takes [A Z], the active features in unit
   coordinates beside the targets, and may reorder the features. */

/* rank.c: finds the rank, and solves by dgelsd. It spoils [A Z] and keeps its memory. */
linreg_status lr_solve_pivoted(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w);

/* wide_ridge.c: for fewer rows than features, with the penalty not among the rows. */
linreg_status lr_solve_wide_ridge(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w);
linreg_status lr_wide_ridge_step(lr_arena *arena, const lr_system *system, double *v, double *size);

/* minimum_norm.c: prepares the projection from C. */
linreg_status lr_minimum_norm_init(lr_arena *arena, lr_system *system);

/* Replaces a solution in unit coordinates by the shortest with the same fitted values. */
linreg_status lr_minimise_norm(lr_arena *arena, const lr_system *system, double *w);

/* How far the errors in C may have moved a shortest solution, in unit coordinates. */
double lr_minimum_norm_error(const lr_system *system, const double *w);

#endif
