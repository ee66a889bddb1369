/* How many digits a solution has, and whether refinement can add any. */
#ifndef LR_ACCURACY_H
#define LR_ACCURACY_H

#include "step/system.h"

/* One target's solution, as error bounds see it. */
typedef struct {
    const double *w; /* in unit coordinates */
    size_t target;
    double residual_squares, intercept;
} lr_target_solution;

typedef struct {
    double digits; /* see LINREG_STAT_DIGITS */
    /* Bounds on the error of the fitted values, of a coefficient in unit coordinates, and of the
       intercept. They leave out the split among dependent features. */
    double fitted, coefficient, intercept;
    bool settled; /* it is unrefined, or another pass would gain nothing */
} lr_accuracy;

/* For a solution straight from the factor. */
lr_accuracy lr_plain_accuracy(const lr_system *system, const lr_target_solution *solution);

/* After a correction that moved the fitted values by `step`, where the one before moved them by
   `last_step`, which is infinite if there was none. `noise` is that of the gradient. */
lr_accuracy lr_refined_accuracy(const lr_system *system, const lr_target_solution *solution,
                                double step, double last_step, double noise);

#endif
