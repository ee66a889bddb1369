/* The closed form for a few columns, from one pass over the rows. */
#ifndef LR_ONE_PASS_H
#define LR_ONE_PASS_H

#include "rows/training.h"
#include "step/solve.h"

/* Solves a training whose data suits summary/sums.h, and corrects the solution once. That nearly
   always settles it. Unless it is `*solved`, the sums were not sound or the data needs QR, and the
   general route should take over. The solution borrows from the arena. */
linreg_status lr_solve_in_one_pass(lr_arena *arena, const lr_training *training,
                                   lr_solution *solution, bool *solved);

#endif
