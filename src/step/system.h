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
    lr_mat cholesky; /* of I + M M^T, or of I + M^T M if that is smaller */
    double
        *amplifications; /* how far an error of 1 in C moves the solution, for a 1 at each pivot */
} lr_minimum_norm;

typedef struct {
    const lr_problem *problem;
    lr_reduction reduction; /* borrowed */
    lr_reduction rows;      /* the same; but without an intercept, not centred */

    double tolerance;                /* for the rank */
    double *lengths, *ridge, *noise; /* of each feature, in scaled units */
    size_t *order;                   /* a basis, then dependent features, then those set aside */
    size_t basic, active;            /* where the first two of those end */
    size_t restrictions;             /* how many directions of the basis the equalities fix */
    unsigned char *states;           /* each feature's linreg_term_state */

    /* [R C]: R^T R is the basis's Gram matrix, and the dependent features are the basis times C. */
    lr_mat factor;
    double misfit;            /* how far, at most, one of them is from that */
    lr_minimum_norm shortest; /* if there are any */
    /* Under a ridge, [U z] is the triangle of the data and the penalty, beside the targets. For a
       wide ridge it is that within the row space, `factor` and `shortest` are the data's alone, and
       every feature counts as basic. See wide_ridge.c. */
    lr_mat inner;
    bool wide_ridge, confined;

    const struct lr_program *program; /* with an active set: see constrained.c */
    double inverse_norm, condition;   /* of the basis */
} lr_system;

/* Below, [A Z] is the active features in unit coordinates beside the targets, and `w` their
   coefficients, a column for each target. A system borrows from the arena. */

/* system.c */

/* Counts the penalty's rows in the lengths, which were the data's alone. */
void lr_lengthen_by_ridge(const lr_system *system);

/* Puts more rows under a reduction's, in a copy from the arena. They become a triangle if they are
   as many as the features. */
linreg_status lr_append_rows(lr_arena *arena, lr_mat more, lr_reduction *reduction);

/* Without an intercept, turns a copy of a reduction into that of rows that are not centred. */
linreg_status lr_undo_centring(lr_arena *arena, bool intercept, lr_reduction *reduction);

/* Completes a system that has its problem and reductions, by factoring these rows of scaled units,
   and solves it. A wide ridge has yet to be measured. */
linreg_status lr_system_factor(lr_arena *arena, lr_system *system, lr_mat data, lr_mat *w);

/* One target's correction. */
typedef struct {
    lr_dd *w, *reported; /* as in lr_estimate: they come as they were, and are corrected in place */
    double fit_squares, ridge_squares; /* of the step: |X step|^2, and its ridge penalty */
} lr_correction;

/* Solves the normal equations for a step, given X^T r in scaled units and by feature. That is
   centred if there is an intercept, and 0 for a feature that is set aside. */
linreg_status lr_system_correct(lr_arena *arena, const lr_system *system, const lr_dd *gradient,
                                lr_correction *correction);

/* rank.c */

/* By the inverse norm, the most that the columns' noise can be of a singular value of R. */
double lr_noise_share(const lr_system *system);

/* Whether that shows every singular value to be well above the noise. The inverse norm is an
   estimate that can be low, so this leaves a margin. */
static inline bool lr_is_clearly_independent(const lr_system *system) {
    return 16 * lr_noise_share(system) < 1;
}

/* Finds the rank of [A Z], which is a triangle or has fewer rows, and solves it. It may reorder the
   features. The factor takes over the memory of [A Z]. */
linreg_status lr_solve_at_rank(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w);

/* minimum_norm.c */

/* Prepares the projection from C. */
linreg_status lr_minimum_norm_init(lr_arena *arena, lr_system *system);

/* The projection p of each column of v onto the rows of [I M]. p comes as zeros, and all three have
   a row for each active feature. */
void lr_project_on_rows(const lr_minimum_norm *shortest, lr_mat v, lr_mat p, lr_mat work);

/* Replaces a solution by the shortest with the same fitted values. */
linreg_status lr_minimise_norm(lr_arena *arena, const lr_system *system, double *w);

/* How far, in unit coordinates, the errors in C may have moved a shortest solution. It takes the
   coefficients in scaled units and by feature, and their length in unit coordinates. */
double lr_minimum_norm_error(const lr_system *system, const lr_dd *w, double length);

/* wide_ridge.c */

/* The penalty's entry at a place in the order. */
static inline double lr_penalty_root(const lr_system *system, size_t place) {
    const size_t j = system->order[place];
    return fmax(sqrt(system->ridge[j]) / system->lengths[j], 1 / (LR_LARGE * LR_LARGE));
}

/* Factors and solves an [A Z] with fewer rows than features. The penalty is not among the rows,
   nor yet in the lengths. */
linreg_status lr_solve_wide_ridge(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w);

/* If a system was factored so, finds its inverse norm and condition, and whether it is confined. */
linreg_status lr_measure_wide_ridge(lr_arena *arena, lr_system *system);

/* Multiplies an upper triangle from the left by the square of rows that is the penalty in `inner`.
 */
void lr_apply_penalty(const lr_system *system, lr_mat b);

/* Turns solutions q in the coordinates of a wide ridge's `inner` into w, in unit coordinates. */
linreg_status lr_leave_row_space(lr_arena *arena, const lr_system *system, lr_mat q, lr_mat w);

/* For a wide ridge, replaces a gradient in unit coordinates by the step that
   zeroes it. `*size` gets the length of the change in the fitted values, the penalty's rows
   included. */
linreg_status lr_wide_ridge_step(lr_arena *arena, const lr_system *system, double *v, double *size);

#endif
