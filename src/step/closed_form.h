/* The first two steps of the closed form, which the textbook solvers share. */
#ifndef LR_CLOSED_FORM_H
#define LR_CLOSED_FORM_H

#include "step/method.h"
#include "step/solve.h"

/* Reduces the rows to a triangle, or for LR_BY_ROW_SPACE on their own side. The result borrows from
   the arena. */
linreg_status lr_reduce_to(lr_arena *arena, const lr_training *training, lr_form form,
                           lr_purpose purpose, lr_reduction *reduction);

/* The same, and solves that without refinement. */
linreg_status lr_reduce_and_solve(lr_arena *arena, const lr_training *training, lr_form form,
                                  lr_purpose purpose, lr_solution *solution);

#endif
