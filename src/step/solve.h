/* The closed form: least squares or ridge from a reduction, and its refinement against the data. */
#ifndef LR_SOLVE_H
#define LR_SOLVE_H

#include "step/method.h"
#include "step/system.h"

typedef struct lr_solution {
    lr_system system;
    lr_estimate estimate;
    double *explained_squares; /* for each target; without a penalty, the total less the residual */
    double *digits;            /* for each target; see LINREG_STAT_DIGITS */
    double *last_steps;        /* the size of each target's last correction */
    bool settled;              /* another pass of refinement would gain nothing */
} lr_solution;

/* solve.c */

/* Solves a reduction that has rows, by dgels, or by dgelsd where its rank falls short. The solution
   borrows from the arena, and borrows the problem and the reduction's moments. */
linreg_status lr_solve(lr_arena *arena, const lr_reduction *reduction, const lr_problem *problem,
                       lr_solution *solution);

/* Replaces a solution's coefficients by `w`, in unit coordinates, and bounds their errors afresh.
 */
linreg_status lr_solution_take(lr_arena *arena, lr_mat w, lr_solution *solution);

/* With origins: the means and deviations of the features about 0, in the caller's units. */
linreg_status lr_reported_moments(lr_arena *arena, const lr_system *system, double *means,
                                  double *deviations);

/* refine.c, but for lr_correct() */

/* With an intercept, refinement reads a column less this: its mean if every value is within a
   factor of 2 of that, so that the subtraction is exact (Sterbenz), and otherwise 0. */
static inline double lr_exact_shift(const lr_column *column) {
    const double mean = column->mean.hi, near = mean > 0 ? column->least : -column->most;
    const double far = mean > 0 ? column->most : -column->least;
    return near > 0.51 * fabs(mean) && far < 1.99 * fabs(mean) ? mean : 0;
}

/* What one pass of refinement adds up, in scaled units and with x less its exact shifts. */
typedef struct {
    uint64_t rows;
    lr_dd *gradients; /* for each target: sum of weight * r * x_j for each j, then of weight * r */
    double *squares;  /* for each target: sum of weight * r^2 */
    /* NULL, or for each target a bound on the error of a gradient in unit coordinates, where that
       is more than a pass over the rows leaves. */
    const double *noise;
} lr_residuals;

/* Makes the sums of no rows. They borrow from the arena. */
linreg_status lr_residuals_init(lr_arena *arena, const lr_moments *moments, lr_residuals *sums);
void lr_residuals_clear(const lr_moments *moments, lr_residuals *sums);

/* Adds a solution's residuals on some rows, or fails at a bad cell and adds nothing. The arena is
   for scratch alone. */
linreg_status lr_residuals_add(lr_arena *arena, const lr_solution *solution, const lr_dataset *data,
                               const lr_run *run, lr_residuals *sums);

/* Corrects a solution by its residuals on all the rows, and updates its digits and `settled`. The
   arena is for scratch alone, and after a failure the solution is as it was. */
linreg_status lr_correct(lr_arena *arena, const lr_residuals *sums, lr_solution *solution);

/* Passes over the data until the solution has settled. */
linreg_status lr_refine(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                        lr_solution *solution);

/* closed_form.c */

/* Reduces the rows to a triangle, or for LR_BY_ROW_SPACE on their own side. The result borrows from
   the arena. */
linreg_status lr_reduce_to(lr_arena *arena, const lr_training *training, lr_form form,
                           lr_purpose purpose, lr_reduction *reduction);

/* The same, and solves that without refinement. */
linreg_status lr_reduce_and_solve(lr_arena *arena, const lr_training *training, lr_form form,
                                  lr_purpose purpose, lr_solution *solution);

/* ridge_path.c: the closed form at many alphas, for little more than the cost of one. */

/* Solves a reduction that has rows, without refinement, at each of `count` falling positive alphas,
   which
   stand in for the problem's own. `coefficients` is features x (count x targets), in scaled units,
   with the targets of each alpha side by side. They are NaN at an alpha that is left to lr_solve():
   under constraints, among too few others, or where the rank is unclear. The arena is for scratch
   alone. */
linreg_status lr_solve_alphas(lr_arena *arena, const lr_reduction *reduction,
                              const lr_problem *problem, const double *alphas, size_t count,
                              lr_mat coefficients);

/* The default method, and in textbook.c the two that LAPACK solves whole. */
lr_direct_method lr_closed_form, lr_textbook;

#endif
