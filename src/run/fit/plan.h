/* Choosing the route of a fit. */
#ifndef LR_PLAN_H
#define LR_PLAN_H

#include "model/model.h"
#include "step/method.h"

/* Chooses the method and its form of the data, or refuses options that don't go together. */
linreg_status lr_plan_fit(const lr_training *training, lr_plan *plan);

/* The same for a method that the caller has chosen. */
linreg_status lr_plan_method(const lr_training *training, linreg_method method, lr_plan *plan);

/* Whether powers from another origin would give the same model, by a route that can turn it back.
 */
bool lr_plan_allows_origins(const lr_training *training);

#endif
