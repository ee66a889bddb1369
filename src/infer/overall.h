/* Figures of a target's fit as a whole. */
#ifndef LR_OVERALL_H
#define LR_OVERALL_H

#include "model/model.h"

#include <linreg/hypothesis.h>

/* linreg_model_stat(), for a figure that is known to apply, and is not F or its p. */
double lr_overall(const linreg_model *model, size_t target, linreg_stat stat);

/* The test that every coefficient but the intercept is 0. A sandwich's leaves out absorbed
   effects. */
linreg_status lr_overall_test(const linreg_model *model, size_t target, linreg_test *out);

#endif
