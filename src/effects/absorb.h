/* Least squares with absorbed fixed effects. */
#ifndef LR_ABSORB_H
#define LR_ABSORB_H

#include "effects/within.h"
#include "step/solve.h"

/* Solves a training that has absorbed columns, or refuses what can't go with them. The solution is
   that of the within data, but its moments keep the data's own means. Both results borrow the
   training and from the arena. */
linreg_status lr_absorb(lr_arena *arena, const lr_training *training, lr_within *within,
                        lr_solution *solution);

#endif
