/* Fits that don't take the closed form: gradient descent, SGD, coordinate descent and LSMR. */
#ifndef LR_PATH_H
#define LR_PATH_H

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

/* Where a list of alphas starts for the options' kind of penalty, whatever its own alpha is. With
   an l1_ratio above 0 it is the least alpha that makes every coefficient 0. Otherwise it is the
   mean, over the features that vary, of the alpha that would halve the coefficient of that feature
   alone. It is 0 if there is nothing to fit, and 0 or infinite past the range of a double. */
linreg_status lr_natural_alpha(const linreg_options *options, const lr_dataset *data,
                               double *alpha);

#endif
