/* The fast way for many more features than rows, where the rows are clearly independent. */
#ifndef LR_WIDE_H
#define LR_WIDE_H

#include "step/system.h"

/* Factors and solves [A Z], the active features in unit coordinates beside the targets, and keeps
   it. It reorders the features. Unless it is `*solved`, nothing has changed. */
linreg_status lr_solve_wide(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w,
                            bool *solved);

#endif
