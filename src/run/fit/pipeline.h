/* The steps of a fit in memory, about the origins that its training has. */
#ifndef LR_PIPELINE_H
#define LR_PIPELINE_H

#include "model/assemble.h"
#include "run/fit/plan.h"

/* Plans a fit and carries it out. The arena is for scratch alone. */
linreg_status lr_fit(lr_arena *arena, const lr_training *given, linreg_model **model);

#endif
