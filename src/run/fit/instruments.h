/* The model of a fit with instruments. */
#ifndef LR_FIT_INSTRUMENTS_H
#define LR_FIT_INSTRUMENTS_H

#include "model/model.h"
#include "step/solve.h"

/* Rows that have been added up already, with their instruments, and are not to be read. */
typedef struct {
    const lr_reduction *summary;
    /* Fills in sums as lr_residuals_add() would. */
    void (*find_residuals)(const void *context, const lr_solution *solution, lr_residuals *sums);
    const void *context;
} lr_summed_rows;

/* Fits both stages and tests the instruments. The training's rows become those of the second stage,
   which borrow from the arena, and the model is that of least squares on them. `summed` is
   NULL, or stands for the rows, and then there are no tests. */
linreg_status lr_fit_instrumented(lr_arena *arena, lr_training *training,
                                  const lr_summed_rows *summed, linreg_model **model);

#endif
