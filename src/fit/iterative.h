/* Fits that don't take the closed form: gradient descent, SGD, coordinate descent and LSMR. */
#ifndef LR_ITERATIVE_H
#define LR_ITERATIVE_H

#include "fit/options.h"

/* Whether x is sparse, and so wide that LSMR beats the closed form. */
bool lr_prefers_lsmr(const lr_dataset *data);

/* Takes the model at alphas[index] and owns it, whatever it returns. A failure ends the path. */
typedef linreg_status (*lr_path_visitor)(void *context, size_t index, linreg_model *model);

/* Fits a dataset that has rows present at each of `count` alphas, which stand in for the options'
   own. It prepares the data once, and goes from the largest alpha down, starting each fit from the
   last. A single fit is a path of one. */
linreg_status lr_fit_path(const linreg_options *options, const lr_dataset *data,
                          const double *alphas, size_t count, lr_path_visitor visit, void *context);

#endif
