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
} lr_minimum_norm;

typedef struct {
    lr_reduction reduction; /* borrowed */
    const lr_problem *problem;

    double *lengths, *ridge; /* of each feature, in scaled units */
    size_t *order;           /* a basis, then dependent features, then those set aside */
    size_t basic, active;    /* where the first two of those end */
    size_t restrictions;     /* how many directions of the basis the equalities fix */
    unsigned char *states;   /* each feature's linreg_term_state */

    /* [R C]: R^T R is the basis's Gram matrix, and the dependent features are the basis times C. */
    lr_mat factor;
    double misfit;            /* how far, at most, one of them is from that */
    lr_minimum_norm shortest; /* if there are any */
    /* For a wide ridge, `factor` and `shortest` are the data's alone, and every feature counts as
   basic. `inner` is the triangle within the row space. See wide_ridge.c. */
    lr_mat inner;
    bool wide_ridge, confined;

    const struct lr_program *program; /* with an active set: see constrained.c */
    double inverse_norm, condition;   /* of the basis */
} lr_system;

/* Below, [A Z] is the active features in unit coordinates beside the targets, and `w` their
   coefficients, a column for each target. A system borrows from the arena. */

/* system.c */

/* Factors a reduction and solves it. */
linreg_status lr_system_init(lr_arena *arena, const lr_reduction *reduction,
                             const lr_problem *problem, lr_system *system, lr_mat *w);

/* Solves the normal equations: replaces a gradient in unit coordinates by the step that zeroes it.
   `*size` gets the length of the change that the step makes to the fitted values. */
linreg_status lr_system_step(lr_arena *arena, const lr_system *system, double *v, double *size);

/* rank.c */

/* Whether the inverse norm shows every singular value of R to be well above the noise. */
bool lr_is_clearly_independent(const lr_system *system);

/* Finds the rank of [A Z], which is a triangle or has fewer rows, and solves it. It may reorder the
   features. The factor takes over the memory of [A Z]. */
linreg_status lr_solve_at_rank(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w);

/* minimum_norm.c */

/* Prepares the projection from C. */
linreg_status lr_minimum_norm_init(lr_arena *arena, lr_system *system);

/* The projection p of v onto the rows of [I M]. p comes as zeros, and all three have a value for
   each active feature. */
void lr_project_on_rows(const lr_minimum_norm *shortest, const double *v, double *p, double *work);

/* Replaces a solution by the shortest with the same fitted values. */
linreg_status lr_minimise_norm(lr_arena *arena, const lr_system *system, double *w);

/* How far the errors in C may have moved a shortest solution. */
double lr_minimum_norm_error(const lr_system *system, const double *w);

/* wide_ridge.c */

/* The penalty's entry at a place in the order. */
static inline double lr_penalty_root(const lr_system *system, size_t place) {
    const size_t j = system->order[place];
    return fmax(sqrt(system->ridge[j]) / system->lengths[j], 1 / (LR_LARGE * LR_LARGE));
}

/* Factors and solves an [A Z] with fewer rows than features. The penalty is not among the rows. */
linreg_status lr_solve_wide_ridge(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w);

/* lr_system_step(), for a system that was factored so. */
linreg_status lr_wide_ridge_step(lr_arena *arena, const lr_system *system, double *v, double *size);

/* constrained.c, for a problem that lr_needs_active_set(). Its coefficients are in scaled units, by
   feature. */

/* As lr_system_init(), but it finds features x targets `coefficients` and leaves `w` as scratch, or
   refuses constraints that can't all hold. The rank, the states and the factor are those of the
   data stacked on the equalities. */
linreg_status lr_solve_constrained(lr_arena *arena, const lr_reduction *reduction,
                                   const lr_problem *problem, lr_system *system, lr_mat *w,
                                   lr_dd *coefficients);

/* Corrects a target's coefficients. `moved` comes with X^T r, centred if there is an intercept and
   0 for a feature that is set aside, and leaves with the new ones. `*size` gets the length of the
   change in the fitted values. */
linreg_status lr_correct_constrained(lr_arena *arena, const lr_system *system, size_t target,
                                     const lr_dd *coefficients, lr_dd *moved, double *size);

/* A feature's coefficient as the constraints see it, which with origins is the one to report. */
lr_dd lr_reported_coefficient(const lr_system *system, size_t target, const lr_dd *coefficients,
                              size_t feature);

/* Fills in W, basic x basic, such that under the equalities the basis's covariance is sigma^2 W W^T
   in unit coordinates. */
linreg_status lr_restriction(lr_arena *arena, const lr_system *system, lr_mat w);

/* baseline.c */

/* Lets the first level that has rows stand in for each empty baseline, as R does by dropping unused
   levels. That level's features are marked constant, in interactions too, and so are set aside. It
   reads only the system's reduction and problem. */
linreg_status lr_mark_stand_ins(lr_arena *arena, lr_system *system);

/* Marks as constant the features of one level, counted from the first after the baseline, in every
   part that contrasts this column with its baseline. */
void lr_mark_stand_in(const lr_design *design, size_t column, size_t level, unsigned char *states);

#endif
