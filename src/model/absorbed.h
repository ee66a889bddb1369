/* Making the model of a fit with absorbed columns. */
#ifndef LR_ABSORBED_H
#define LR_ABSORBED_H

#include "effects/within.h"
#include "model/model.h"

/* Fits a training that has absorbed columns. `*within` gets the data with their effects taken out,
   for a sandwich. It borrows the training and from the arena. */
linreg_status lr_fit_absorbed(lr_arena *arena, const lr_training *training, linreg_model **model,
                              const lr_within **within);

#endif
