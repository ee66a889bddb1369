/* Making the model of a fit with absorbed columns. */
#ifndef LR_ABSORBED_H
#define LR_ABSORBED_H

#include "effects/within.h"
#include "model/model.h"

/* Gives a model that was fitted to staged rows the means and spreads that they had before. */
void lr_restore_moments(const lr_moments *moments, linreg_model *model);

/* Turns a model that was fitted to a training's within rows into that of the data itself, with its
   effects. It does nothing if no effects were taken out. The arena is for scratch alone. */
linreg_status lr_restore_effects(lr_arena *arena, const lr_training *training, linreg_model *model);

#endif
