/* What a path keeps of its fits, so that each can be had as a model. */
#ifndef LR_PATH_FITS_H
#define LR_PATH_FITS_H

#include "run/path/alphas.h"

typedef struct lr_path_fits lr_path_fits;

/* Makes room for `count` fits of a problem, which it borrows, that skipped so many rows. Free it
   even after a failure. */
linreg_status lr_path_fits_new(const lr_problem *problem, size_t skipped, size_t count,
                               lr_path_fits **fits);
void lr_path_fits_free(lr_path_fits *fits);

/* Keeps a fit, whose model this is. */
linreg_status lr_keep_path_fit(lr_path_fits *fits, const lr_alpha_fit *fit,
                               const linreg_model *model);

linreg_status lr_path_model(const lr_path_fits *fits, size_t index, linreg_model **model);
size_t lr_path_nonzero(const lr_path_fits *fits, size_t index, size_t target);

#endif
