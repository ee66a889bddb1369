/* The lasso and the elastic net by an active-set method, which correlated features don't slow. */
#ifndef LR_LASSO_ACTIVE_SET_H
#define LR_LASSO_ACTIVE_SET_H

#include "solvers/lasso_optimality.h"

/* The method's factor, which it keeps from one alpha to the next. NULL before its first run. */
typedef struct lr_active_set lr_active_set;

/* About how many cells it would read to bring its factor up to date with the coefficients that are
   between kinks. Infinite if they are too many. */
double lr_active_set_cost(const lr_active_set *method, const lr_lasso *lasso);

/* Moves a point that is measured to the answer. If that needs too many features or too many steps,
   it leaves the point no worse. On its first run it takes `*method` from the arena. */
linreg_status lr_solve_by_active_set(lr_arena *arena, lr_active_set **method, lr_lasso *lasso);

#endif
