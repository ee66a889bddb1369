/* The closed form: least squares or ridge from a reduction, and its refinement against the data. */
#ifndef LR_SOLVE_H
#define LR_SOLVE_H

#include "solve/estimate.h"
#include "solve/reduce.h"
#include "solve/system.h"

typedef struct {
    lr_system system;
    lr_estimate estimate;
    double *explained_squares; /* for each target; without a penalty, the total less the residual */
    double *digits;            /* for each target; see LINREG_STAT_DIGITS */
    double *last_steps;        /* private: the size of each target's last correction */
    bool settled;              /* another pass of refinement would gain nothing */
} lr_solution;

/* Solves a reduction that has rows, by dgels, or by dgelsd where its rank falls short. The solution
   borrows from the arena, and borrows the reduction's moments. */
linreg_status lr_solve(lr_arena *arena, const lr_reduction *reduction, const lr_problem *problem,
                       lr_solution *solution);

/* Replaces a solution's coefficients by those of dgels (LINREG_METHOD_QR) or dgelsd
   (LINREG_METHOD_SVD) on the whole centred matrix. */
linreg_status lr_solve_textbook(lr_arena *arena, const lr_dataset *data, linreg_method method,
                                lr_solution *solution);

/* What one pass of refinement adds up, in scaled units. */
typedef struct {
    uint64_t rows;
    lr_dd *gradients; /* for each target: sum of weight * r * x_j for each j, then of weight * r */
    double *squares;  /* for each target: sum of weight * r^2 */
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

#endif
