/* The model of a fit with instruments. */
#ifndef LR_FIT_INSTRUMENTS_H
#define LR_FIT_INSTRUMENTS_H

#include "model/model.h"
#include "rows/training.h"

/* Fits both stages and tests the instruments. The training's rows become those of the second stage,
   which borrow from the arena, and the model is that of least squares on them. */
linreg_status lr_fit_instrumented(lr_arena *arena, lr_training *training, linreg_model **model);

#endif
