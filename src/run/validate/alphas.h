/* Lists of alphas. */
#ifndef LR_ALPHAS_H
#define LR_ALPHAS_H

#include <linreg/options.h>

/* Checks a list of `count` values that has one for each alpha, and that the options, which may be
   NULL, have a kind of penalty. */
linreg_status lr_check_alphas(const linreg_options *options, const char *name, const double *list,
                              size_t count);

#endif
