/* Two-stage least squares, and the regressions that test it, from one summary of the features, the
   instruments and the targets. */
#ifndef LR_INSTRUMENTS_H
#define LR_INSTRUMENTS_H

#include "effects/within.h"
#include "step/solve.h"

typedef struct {
    /* Its features go on with the instruments, and its absorbed effects are taken out. */
    lr_training training;
    lr_reduction summary;
    size_t exogenous, endogenous, features; /* the last counts those two */
    /* Each has a row for each column of the summary, and is in its scaled units. */
    lr_mat fitted;    /* the combination that is each endogenous feature's first-stage fit */
    lr_mat residuals; /* and that is each target's residual, y - X b */
} lr_two_stages;

/* A regression among combinations of the summary's columns, with a stage that makes its rows. It
   can't be moved. */
typedef struct {
    lr_stage stage;
    const lr_stage *inner; /* that takes out effects first; or NULL */
    lr_mat weights;        /* of each source column in each column from `kept` on, in the frame */
    double *constants;
    size_t kept; /* the first features are as they were */
    lr_training training;
    lr_solution solution;
} lr_combined_fit;

/* Solves both stages, or refuses instruments that are too few or add nothing. Everything here
   borrows from the arena and from the training. */
linreg_status lr_solve_two_stages(lr_arena *arena, const lr_training *training,
                                  lr_two_stages *stages);

/* y - (X - fitted X) b on the fitted X. It has the coefficients b and the residuals y - X b, so all
   of its inference is that of two-stage least squares. */
linreg_status lr_second_stage(lr_arena *arena, const lr_two_stages *stages,
                              const lr_problem *problem, lr_combined_fit *fit);

/* The rest have the summary's features. Those that take no part are 0, and those that are to be
   tested have the places of the instruments. */

/* The k-th endogenous feature on the exogenous ones and the instruments. */
linreg_status lr_first_stage(lr_arena *arena, const lr_two_stages *stages, size_t k,
                             lr_combined_fit *fit);

/* The targets on the features and the first stages' residuals. */
linreg_status lr_control_function(lr_arena *arena, const lr_two_stages *stages,
                                  lr_combined_fit *fit);

/* The targets' residuals on the exogenous features and the instruments. */
linreg_status lr_explain_residuals(lr_arena *arena, const lr_two_stages *stages,
                                   lr_combined_fit *fit);

#endif
