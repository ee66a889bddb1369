/* How many digits a solution has, and whether refinement can add any. */
#ifndef LR_ACCURACY_H
#define LR_ACCURACY_H

#include "direct/system.h"

/* One target's solution, as error bounds see it. */
typedef struct {
    const double *w; /* in unit coordinates */
    size_t target;
    double residual_squares, intercept;
} lr_target_solution;

/* The digits of a solution straight from the factor. */
double lr_plain_digits(const lr_system *system, const lr_target_solution *solution);

/* The digits after a correction that moved the fitted values by `step`, where the one before moved
   them by `last_step`, which is infinite if there was none. `*settled` says that another would gain
   nothing. */
double lr_refined_digits(const lr_system *system, const lr_target_solution *solution, double step,
                         double last_step, bool *settled);

#endif
