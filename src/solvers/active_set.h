/* The lasso and the elastic net by an active-set method, which correlated features don't slow. */
#ifndef LR_ACTIVE_SET_H
#define LR_ACTIVE_SET_H

#include "solvers/lasso.h"

/* About how many cells it would read to factor the columns of an evaluated point's active features.
   Infinite if they are too many. */
double lr_active_set_cost(const lr_lasso *lasso, const lr_search_point *point);

/* Moves a point that is evaluated to the answer. If that needs too many features or too many steps,
   it leaves the point no worse. It takes scratch from the arena. */
linreg_status lr_solve_by_active_set(lr_arena *arena, const lr_lasso *lasso,
                                     lr_search_point *point);

#endif
